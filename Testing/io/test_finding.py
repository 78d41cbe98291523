"""Finding the scans in a folder, and the checksum that tells when one has changed."""

import hashlib
import re
import shutil
import subprocess
import sys
from dataclasses import replace

import nibabel
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from cordseg import segment_dti
from cordseg.dti.phantom import make_phantom
from cordseg.io import checksum
from cordseg.io.finding import MASK
from cordseg.io.masks import holds_noise, is_mask
from cordseg.workflows import CERVICAL, DTI, WORKFLOWS
from Testing.io.dicoms import write_dicom
from Testing.io.scans import axial_diffusion, sagittal, slices
from Testing.io.writers import write_bruker, write_nifti, write_nrrd, write_varian
from Testing.results.scans import mouse, neck

SCAN, DWI = sagittal((4, 4, 2)), axial_diffusion((4, 4, 2))


def found(root, workflow):
    return sorted(path.relative_to(root).as_posix() for path in WORKFLOWS[workflow].find(root))


def put(root, image, *names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        write_nifti(image, root / name)


def passed_over(root, workflow):
    items = WORKFLOWS[workflow].find(root).passed_over
    return {item.path.relative_to(root).as_posix(): item.reason for item in items}


def turned(image, order):
    """The same stack in another plane."""
    return replace(image, to_ras=image.to_ras[[*order, 3]])


def with_values(image, values):
    return replace(image, voxels=np.asarray(values, np.float32))


def test_a_bids_tree_gives_its_raw_scans_and_lists_the_rest(tmp_path):
    t2 = ["sub-01/anat/sub-01_T2w.nii.gz", "sub-02/ses-1/anat/sub-02_ses-1_acq-sag_T2w.nii"]
    others = ["sub-01/anat/sub-01_T1w.nii.gz", "sub-03/anat/sub-03_T1w.nii"]
    put(tmp_path, SCAN, *t2, *others, "derivatives/labels/sub-01/anat/sub-01_T2w.nii.gz")
    put(tmp_path, DWI, "sub-01/dwi/sub-01_dwi.nii.gz")
    assert found(tmp_path, "cervical") == t2
    assert passed_over(tmp_path, "cervical").keys() == {*others, "derivatives", "sub-01/dwi/sub-01_dwi.nii.gz"}
    assert found(tmp_path / "sub-01", "cervical") == ["anat/sub-01_T2w.nii.gz"]
    assert found(tmp_path, "dti") == ["sub-01/dwi/sub-01_dwi.nii.gz"]


def test_a_bids_scans_plane_is_told_by_its_geometry(tmp_path):
    def name(subject, acquisition):
        return f"sub-{subject}/anat/sub-{subject}_acq-{acquisition}_T2w.nii.gz"

    taken = [name(1, "sagDistCorr"), name(1, "sagPrecontrast"), name(2, "axial")]
    put(tmp_path, SCAN, *taken)
    put(tmp_path, turned(SCAN, (2, 1, 0)), name(1, "fast"), name(3, "alone"))
    put(tmp_path, turned(SCAN, (1, 0, 2)), name(2, "sag"))
    assert found(tmp_path, "cervical") == [*taken, name(3, "alone")]
    reasons = passed_over(tmp_path, "cervical")
    assert len(reasons) == 2 and "are axial" in reasons[name(1, "fast")] and "coronal" in reasons[name(2, "sag")]


def test_a_scan_is_never_taken_for_a_mask_by_its_name(tmp_path):
    names = ["m2_DTI_EPI_seg_30dir_sat.nii.gz", "m3_dti_4seg.nii.gz"]
    put(tmp_path, mouse(), *names)
    put(tmp_path, neck(), "spin_labelled.nii", "with_mask.nii.gz")
    assert found(tmp_path, "dti") == names
    assert found(tmp_path, "cervical") == ["spin_labelled.nii", "with_mask.nii.gz"]


@pytest.mark.parametrize("ending", ["nii", "nii.gz", "nrrd"])
def test_a_mask_is_passed_over_whatever_its_name(tmp_path, ending):
    rows, columns = np.indices(neck().shape)[:2]
    band = np.abs(rows - rows.mean()) < 5
    kinds = {
        "binary": band,
        "levels": band * (1 + columns // 8),
        "points": band * (rows % 10 == 0) * (columns % 12 == 0) * columns,
        "soft": band * np.random.default_rng(0).random(band.shape),
        "blank": 0 * band,
    }
    for name, values in {"scan": neck().voxels, **kinds}.items():
        (write_nrrd if ending == "nrrd" else write_nifti)(with_values(neck(), values), tmp_path / f"{name}.{ending}")
    assert found(tmp_path, "cervical") == [f"scan.{ending}"]
    assert passed_over(tmp_path, "cervical") == {f"{name}.{ending}": MASK for name in kinds}


@given(st.sampled_from([40, 255, 4000]), st.floats(0.05, 1), st.booleans(), st.booleans())
def test_no_scan_is_a_mask_however_dim_padded_or_enlarged(greys, filled, enlarged, to_one):
    voxels = (neck().voxels / neck().voxels.max() * greys).round()
    voxels = voxels.repeat(1 + enlarged, 0).repeat(1 + enlarged, 1) / (greys if to_one else 1)
    padded = np.pad(voxels[:, :, 1:2], [(0, int(len(voxels) * (1 / filled - 1)))] + [(0, 0)] * 2)
    assert not is_mask(padded)


def test_a_real_scan_is_told_from_a_mask_without_being_read(shared_data):
    files = [*shared_data.glob("cervical/sct-*/*.nii.gz"), *shared_data.glob("axial/*/*.nii.gz")]
    masks = [path for path in files if re.search("seg|mask|cord", path.name)]
    assert 0 < len(masks) < len(files)
    assert [path for path in files if not holds_noise(path, nibabel.load(path).shape)] == masks


def test_a_mixed_folder_gives_each_workflow_its_own_and_the_unreadable(tmp_path):
    put(tmp_path, SCAN, "a/t2.nii.gz", "out/a/fa.nii.gz")
    put(tmp_path, with_values(SCAN, SCAN.voxels > SCAN.voxels.mean()), "a/t2_seg.nii.gz")
    put(tmp_path, DWI, "b/dwi.nii")
    for name in ("out/a/overlay.png", "broken.nii", "a/notes.png", "more.zip", "other.mha"):
        (tmp_path / name).write_text("{}")
    (tmp_path / "out/a/result.json").write_text('{"files": {"overlay.png": 2, "fa.nii.gz": 99}}')
    write_nrrd(DWI, tmp_path / "b/other.nhdr")
    write_bruker(SCAN, tmp_path / "pv/1")
    write_bruker(DWI, tmp_path / "pv/2")
    write_varian(DWI, tmp_path / "vnmr/dti.img")
    if sys.platform != "win32":  # where only an administrator may make links
        (tmp_path / "a/loop").symlink_to(tmp_path)
    assert found(tmp_path, "cervical") == ["a/t2.nii.gz", "broken.nii", "pv/1"]
    assert found(tmp_path, "dti") == ["b/dwi.nii", "b/other.nhdr", "broken.nii", "pv/2", "vnmr/dti.img"]
    everything = {"a/t2.nii.gz", "a/t2_seg.nii.gz", "a/notes.png", "b/dwi.nii", "b/other.nhdr", "broken.nii"}
    everything |= {"more.zip", "other.mha", "out/a", "pv/1", "pv/2", "vnmr/dti.img"}
    for workflow in WORKFLOWS:
        assert sorted([*found(tmp_path, workflow), *passed_over(tmp_path, workflow)]) == sorted(everything)
    assert CERVICAL.find(tmp_path / "a/t2_seg.nii.gz") == [tmp_path / "a/t2_seg.nii.gz"]


def test_a_scan_is_still_found_once_its_result_lies_beside_it(tmp_path):
    scan = write_nifti(make_phantom(slices=1, size=96).image, tmp_path / "dwi.nii")
    segment_dti(scan, tmp_path)
    assert DTI.find(tmp_path) == [scan]
    assert CERVICAL.find(tmp_path) == []


def test_the_outermost_folder_of_a_dicom_study_is_one_scan(tmp_path):
    for study, place in (("1", "anna/2020"), ("2", "anna/2024"), ("3", "ben/export")):
        for number in (1, 2):
            write_dicom(SCAN, tmp_path / place / f"SE{number}", name="IM{}", study=study, number=number)
    for study in "45":
        write_dicom(SCAN, tmp_path / "enhanced", multiframe=True, name=f"{study}.dcm", study=study)
    assert found(tmp_path, "cervical") == ["anna/2020", "anna/2024", "ben", "enhanced/4.dcm", "enhanced/5.dcm"]


def test_pictures_are_one_scan_only_if_they_look_like_neighbouring_slices(tmp_path):
    for folder in ("stack", "patients"):
        (tmp_path / folder).mkdir()
        for n in range(3):
            Image.fromarray(slices()[n] if folder == "stack" else slices(seed=n)[0]).save(
                tmp_path / folder / f"{n}.png"
            )
    assert found(tmp_path, "cervical") == ["patients/0.png", "patients/1.png", "patients/2.png", "stack"]


def test_a_lone_files_checksum_is_its_sha256(tmp_path):
    path = write_nifti(SCAN, tmp_path / "t2.nii")
    assert checksum(path, series="", pixel_size_mm=0) == hashlib.sha256(path.read_bytes()).hexdigest()


@pytest.mark.parametrize(
    ("write", "name", "part"),
    [
        (write_nifti, "dwi.nii", "dwi.bvec"),
        (write_nrrd, "dwi.nhdr", "dwi.raw.gz"),
        (write_dicom, "dwi", "dwi/0003.dcm"),
        (write_bruker, "7", "7/method"),
        (write_varian, "dti.img", "dti.img/procpar"),
    ],
)
def test_the_checksum_follows_every_file_read_and_nothing_else(tmp_path, write, name, part):
    (tmp_path / "a").mkdir()
    before = checksum(write(DWI, tmp_path / "a" / name))
    moved = shutil.copytree(tmp_path / "a", tmp_path / "b")
    (moved / part).with_name("report.html").write_text("a result written beside the scan")
    assert checksum(moved / name) == before
    with (moved / part).open("ab") as file:
        file.write(b"\n")
    assert checksum(moved / name) != before


def test_only_the_library_of_the_format_read_is_loaded(tmp_path):
    script = """if True:
        import sys, cordseg.io, cordseg.workflows, cordseg.io.packages
        others = {"SimpleITK", "pydicom", "PIL", "brukerapi", "nrrd"}
        print(*(others | {"numpy", "scipy", "nibabel"}).intersection(sys.modules), end=";")
        cordseg.io.packages.skip_unused_extras()
        cordseg.io.read_diffusion(sys.argv[1])
        print(*others.intersection(sys.modules), end="")
    """
    path = write_nifti(DWI, tmp_path / "dwi.nii.gz")
    assert subprocess.check_output([sys.executable, "-c", script, path], text=True) == ";"
