"""A study's sagittal and axial series, read together."""

from datetime import date, time

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from cordseg.errors import RefusedError
from cordseg.image import AngledImage, Image
from cordseg.io import read_scan
from cordseg.io.listed import read_diffusion_files, read_neck_files
from cordseg.io.options import DiffusionOptions, StudyOptions
from cordseg.io.stored import PICTURE_AXES, affine
from cordseg.results.volumes import nifti
from cordseg.workflows import CERVICAL
from Testing.io.dicoms import enhanced, frames_of, save
from Testing.io.scans import assert_same, axial_diffusion

RANDOM = np.random.default_rng(0)
SAGITTAL = Image(
    voxels=RANDOM.integers(1, 99, (30, 40, 3)).astype("f4"), to_ras=affine(PICTURE_AXES * [4, 4, 3.3], [-3, 60, 80])
)
T2_STAR = {"ScanningSequence": "GR", "EchoTime": 14, "RepetitionTime": 600}


def slab(height_mm, degrees=0, count=3):
    axes = Rotation.from_euler("x", degrees, degrees=True).as_matrix() * [-0.5, -0.5, 3.3]
    voxels = RANDOM.integers(1, 99, (8, 6, count)).astype("f4")
    return Image(voxels=voxels, to_ras=affine(axes, [2, 1, height_mm]))


SLABS = [slab(40, 5), slab(20, 15, count=1), slab(0, 25), slab(-25, 50)]


def axial(slabs, number=3, name="", **tags):
    tags = {"SeriesDescription": name or "t2_tse_tra", "SliceThickness": 3, "SpacingBetweenSlices": 3.3} | tags
    frames = [frame for own in slabs for frame in frames_of(own, number, **tags)]
    for n, frame in enumerate(frames, 1):
        frame.InstanceNumber, frame.SOPInstanceUID = n, f"{frame.SeriesInstanceUID}.{frame.EchoTime:.0f}.{n}"
    return frames


def read(folder, *series, **options):
    if series:
        save([frame for frames in series for frame in frames], folder)
    return CERVICAL.read(folder, options)


def assert_slabs(image, slabs, warnings=0):
    assert len(image.slabs) == len(slabs)
    for found, true in zip(image.slabs, slabs, strict=True):
        assert_same(found, true, warnings=warnings)


@settings(max_examples=15)
@given(st.lists(st.tuples(st.sampled_from([0, 0, 10, 30]), st.integers(1, 3)), min_size=1, max_size=4))
def test_slabs_at_any_angles_are_one_image_from_the_head_down(tmp_path_factory, layout):
    slabs = [slab(40 - 22 * n, degrees, count) for n, (degrees, count) in enumerate(layout)]
    images = read(tmp_path_factory.mktemp("study"), frames_of(SAGITTAL), axial(slabs[::-1]))
    assert list(images) == ["scan", "axial"]
    assert_same(images["scan"], SAGITTAL)
    assert_slabs(images["axial"], slabs)
    assert isinstance(images["axial"], AngledImage) == (len(slabs) > 1)


def test_each_slab_knows_its_frames_and_its_patient(tmp_path):
    tags = {"StudyDate": "20200131", "StudyTime": "0930", "FrameOfReferenceUID": "2.25.7"}
    images = read(tmp_path, frames_of(SAGITTAL, **tags), axial(SLABS, **tags))
    origins = [own.origin for own in images["axial"].slabs]
    assert [len(origin.frames) for origin in origins] == [3, 1, 3, 3]
    assert origins[1].frames[0][0].sop_instance_uid == "2.25.1.3.95.4"
    assert (origins[0].date, origins[0].time) == (date(2020, 1, 31), time(9, 30))
    assert origins[0].patient.key == images["scan"].origin.patient.key != ()
    assert "Example" not in repr(origins) + repr(origins[0].patient) + repr(images)


def test_an_enhanced_file_may_hold_the_slabs(tmp_path):
    (whole,) = enhanced(frames := axial(SLABS))
    for frame, own in zip(frames, whole.PerFrameFunctionalGroupsSequence, strict=True):
        own.PlaneOrientationSequence = [frame.group_dataset(0x20)[0x00200037:0x00200038]]
    del whole.SharedFunctionalGroupsSequence[0].PlaneOrientationSequence
    image = read(tmp_path, frames_of(SAGITTAL), [whole])["axial"]
    assert_slabs(image, SLABS)
    assert [frames[0].frame_number for frames in image.slabs[2].origin.frames] == [5, 6, 7]


def test_an_axial_series_alone_or_by_choice_is_the_scan(tmp_path):
    images = read(tmp_path / "a", axial(SLABS, AcquisitionContrast="PROTON_DENSITY", **T2_STAR))
    assert list(images) == ["scan"]
    assert_slabs(images["scan"], SLABS)
    assert_slabs(read(tmp_path / "b", frames_of(SAGITTAL), axial(SLABS), series="3")["scan"], SLABS)
    assert read_scan(tmp_path / "b", series="3.2").shape[2] in (1, 3)
    image = read(tmp_path / "c", frames_of(SAGITTAL, EchoTime=10), axial(SLABS))["scan"]
    assert "read alone" in image.slabs[0].warnings[0]


def test_t2_is_preferred_to_t2_star_and_that_to_nothing(tmp_path):
    star, t1, brain = [slab(0, count=6)], axial([slab(0)], 5, "t1", EchoTime=10), axial([slab(70, count=12)], 6)
    vibe = axial([slab(0)], 7, "vibe", **T2_STAR | {"EchoTime": 2.4})
    others = (frames_of(SAGITTAL), axial(star, 4, "gre", **T2_STAR), t1, brain, vibe)
    assert_slabs(read(tmp_path / "star", *others)["axial"], star)
    assert_slabs(read(tmp_path / "both", *others, axial(SLABS))["axial"], SLABS)
    assert_slabs(read(tmp_path / "both", axial_series="GRE")["axial"], star)
    assert "Axial series: By its header" in read(tmp_path / "both", axial_series="5")["axial"].warnings[0]
    images = read(tmp_path / "both", axial_series="None")
    assert list(images) == ["scan"] and not images["scan"].warnings
    with pytest.raises(RefusedError, match=r"no series '9'.*--axial-series"):
        read(tmp_path / "both", axial_series="9")


def test_maps_projections_and_scans_of_flow_are_no_axial_t2(tmp_path):
    flow = axial([slab(0, count=1) for _ in range(4)], 6, "csf", **T2_STAR)
    for n, frame in enumerate(flow):
        frame.TriggerTime = 30 * n
    others = axial(SLABS, 4, "b0", ScanningSequence="EP"), axial(SLABS, 5, ImageType=["DERIVED", "PRIMARY", "MIP"])
    images = read(tmp_path, frames_of(SAGITTAL), flow, *others)
    assert list(images) == ["scan"] and not images["scan"].warnings


def test_of_several_echoes_the_last_is_read_whole(tmp_path):
    first = axial([slab(40, 5), slab(0, 25)], **T2_STAR | {"EchoTime": 8})
    assert_slabs(read(tmp_path, frames_of(SAGITTAL), first, axial(SLABS, **T2_STAR))["axial"], SLABS)


def test_series_that_share_out_the_neck_are_one(tmp_path):
    image = read(tmp_path, frames_of(SAGITTAL), axial(SLABS[2:], 3), axial(SLABS[:2], 4))["axial"]
    assert_slabs(image, SLABS)
    assert "series 3+4 " in image.slabs[0].source
    assert_slabs(read(tmp_path, axial_series="3+4")["axial"], SLABS)


@pytest.mark.parametrize(
    ("why", "series"),
    [
        ("several fit", lambda: axial(SLABS) + axial(SLABS, 4)),
        ("does not place it", lambda: axial(SLABS, FrameOfReferenceUID="2.25.8")),
        ("does not place it", lambda: axial([slab(0)], ImagePositionPatient=[1, 1, 1])),
        ("lies outside", lambda: axial([slab(70, count=12)])),
        ("cannot be read", lambda: axial(SLABS, PixelData=b"\0\0")),
    ],
)
def test_an_axial_series_in_doubt_is_left_out_with_a_word(tmp_path, why, series):
    images = read(tmp_path, frames_of(SAGITTAL), series())
    assert list(images) == ["scan"]
    assert_same(images["scan"], SAGITTAL, warnings=1)
    (warning,) = images["scan"].warnings
    assert why in warning and "series 3 (axial" in warning and str(tmp_path) not in warning


def test_another_visits_axial_series_is_not_taken(tmp_path):
    images = read(tmp_path, frames_of(SAGITTAL), frames_of(SAGITTAL, 5, "2"), axial(SLABS, study="2"), series="2")
    assert list(images) == ["scan"] and not images["scan"].warnings


def test_a_missing_axial_slice_is_told(tmp_path):
    frames = axial([slab(0, count=6)])
    image = read(tmp_path, frames_of(SAGITTAL), frames[:2] + frames[3:])["axial"]
    assert [own.shape[2] for own in image.slabs] == [3, 2]
    assert "seems to be missing" in image.slabs[0].warnings[0]


def test_an_axial_file_goes_beside_the_scan_and_into_the_checksum(tmp_path):
    scan, other = tmp_path / "sagittal.nii", tmp_path / "axial.nii"
    scan.write_bytes(nifti(SAGITTAL.voxels, SAGITTAL.to_ras))
    checksums = {CERVICAL.checksum(scan, {})}
    for image, warnings in ((SLABS[0], 0), (slab(400), 1)):
        other.write_bytes(nifti(image.voxels, image.to_ras))
        assert_same(read(scan, axial=other)["axial"], image, warnings=warnings)
        checksums.add(CERVICAL.checksum(scan, {"axial": other}))
    assert len(checksums) == 3
    assert_slabs(read(scan, axial=save(axial(SLABS), tmp_path / "dicom"))["axial"], SLABS)
    other.write_bytes(nifti(SAGITTAL.voxels, SAGITTAL.to_ras * [0.1, 0.1, 1, 1]))
    with pytest.raises(RefusedError, match="not an axial series"):
        read(scan, axial=other)


def test_masks_follow_the_scan_and_count_in_the_checksum(tmp_path):
    scan, mask = save(frames_of(SAGITTAL), tmp_path / "scan"), tmp_path / "mask.nii"
    mask.write_bytes(nifti(SLABS[0].voxels, SLABS[0].to_ras))
    images = read(scan, canal_mask=mask)
    assert list(images) == ["scan", "canal_mask"]
    assert_same(images["canal_mask"], SLABS[0])
    assert CERVICAL.checksum(scan, {"canal_mask": mask}) != CERVICAL.checksum(scan, {})
    with pytest.raises(RefusedError, match="cannot serve as a mask"):
        read(scan, cord_mask=scan)


def test_a_series_from_another_sitting_asks_for_review(tmp_path):
    other = save(axial(SLABS, study="2"), tmp_path / "axial")
    assert "one sitting" in read(tmp_path / "scan", frames_of(SAGITTAL), axial=other)["axial"].slabs[0].warnings[0]


def test_a_database_may_list_a_studys_files(tmp_path):
    save(frames_of(SAGITTAL) + axial(SLABS), tmp_path / "a")
    save(frames_of(axial_diffusion(), 8), tmp_path / "b")
    files = sorted(tmp_path.glob("*/*"))
    assert_slabs(read_neck_files(files, StudyOptions())["axial"], SLABS)
    assert_same(read_diffusion_files(files, DiffusionOptions()), axial_diffusion())
    with pytest.raises(RefusedError, match=r"^The study has no series"):
        read_neck_files(files, StudyOptions(series="77"))


def test_a_real_study_has_six_angles(shared_data):
    images = read(shared_data / "cervical/dcm-philips/study")
    assert [own.shape[2] for own in images["axial"].slabs] == [1, 1, 3, 1, 3, 1]
    assert not any(own.warnings for image in images.values() for own in image.slabs)
