import logging
import shutil
from dataclasses import replace

import numpy as np
import pydicom
import pytest
import SimpleITK as sitk
from hypothesis import given, settings
from hypothesis import strategies as st
from pydicom import uid
from pydicom.dataset import Dataset

from cordseg.errors import RefusedError
from cordseg.io import read_diffusion, read_scan
from Testing.io.dicoms import PATIENT, enhanced, frames_of, save, write_dicom
from Testing.io.scans import angles, assert_same, axial_diffusion, orders, reordered, sagittal, weighting
from Testing.io.writers import fsl_directions

SCAN, OTHER, DWI = sagittal((40, 36, 5)), sagittal(seed=1), axial_diffusion()
AXIAL = reordered(OTHER, ((2, 0, 1), (False,) * 3))


@settings(max_examples=12)
@given(orders, angles, st.booleans())
def test_any_plane_reads_the_same_with_gaps_between_slices(tmp_path_factory, order, tilt, multiframe):
    scan = sagittal((6, 5, 4), tilt)
    folder = write_dicom(reordered(scan, order), tmp_path_factory.mktemp("plane"), multiframe=multiframe)
    assert_same(read_scan(folder), scan)


def test_a_series_is_placed_as_itk_places_it(tmp_path):
    image = read_scan(write_dicom(SCAN, tmp_path))
    theirs = sitk.ReadImage(sitk.ImageSeriesReader.GetGDCMSeriesFileNames(str(tmp_path)), sitk.sitkFloat32)
    assert np.array_equal(image.voxels, sitk.GetArrayFromImage(theirs).T)
    corner = np.array(theirs.TransformIndexToPhysicalPoint((39, 35, 4))) * [-1, -1, 1]
    np.testing.assert_allclose((image.to_ras @ [39, 35, 4, 1])[:3], corner, atol=1e-3)


@pytest.mark.parametrize("multiframe", [False, True])
@pytest.mark.parametrize(
    "syntax",
    [
        uid.ImplicitVRLittleEndian,
        uid.DeflatedExplicitVRLittleEndian,
        uid.RLELossless,
        uid.JPEG2000Lossless,
        uid.JPEGLosslessSV1,
        uid.JPEGLSLossless,
    ],
)
def test_every_compression_reads_the_same(tmp_path, capfd, syntax, multiframe):
    assert_same(read_scan(write_dicom(SCAN, tmp_path / "série 頸椎", syntax, multiframe)), SCAN)
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize("name", ["jpeg_ls_lossless", "jp2klossless", "RLE", "bigendian"])
def test_pydicoms_compressed_samples_match_the_plain_one(name):
    folder = pydicom.data.DATA_ROOT + "/test_files"
    assert np.array_equal(read_scan(f"{folder}/MR_small_{name}.dcm").voxels, read_scan(f"{folder}/MR_small.dcm").voxels)


def test_one_file_is_one_slice(tmp_path):
    scan = sagittal((12, 10, 1))
    image = read_scan(write_dicom(scan, tmp_path) / "0000.dcm")
    assert_same(image, scan)
    np.testing.assert_allclose(image.spacing_mm, scan.spacing_mm, 1e-5)


def test_files_with_no_preamble_and_inverted_greys_read_the_same(tmp_path):
    negative = replace(SCAN, voxels=119 - SCAN.voxels)
    for n, frame in enumerate(frames_of(negative, PhotometricInterpretation="MONOCHROME1")):
        del frame.file_meta
        frame.save_as(tmp_path / f"I{n}", implicit_vr=True)
    assert_same(read_scan(tmp_path), replace(SCAN, voxels=SCAN.voxels - 1))


@pytest.fixture(params=["nested", "flat"])
def study(request, tmp_path):
    def add(image, number, description, **tags):
        folder = tmp_path / f"DICOM/ST0/SE{number}" if request.param == "nested" else tmp_path
        write_dicom(image, folder, name=f"IM{number}_{{}}", number=number, SeriesDescription=description, **tags)

    add(OTHER, 1, "localizer", EchoTime=80)
    add(OTHER, 2, "t1_tse_sag", EchoTime=10, RepetitionTime=500)
    add(OTHER, 3, "sag", EchoTime=70, InversionTime=160, ScanningSequence=["SE", "IR"])
    add(SCAN, 4, "t2_tse_sag")
    add(AXIAL, 5, "t2_tse_tra")
    add(OTHER, 6, "t2_tse_sag", ScanOptions="FS")
    add(OTHER, 7, "t2_mpr", ImageType=["DERIVED", "SECONDARY", "MPR"])
    add(OTHER, 10, "sag", SliceThickness=8)
    add(OTHER, 11, "sag", EchoTime=1000)
    add(OTHER, 12, "sag", InversionTime=160)
    add(DWI, 8, "ep2d_diff")
    report = Dataset()
    report.update({"SOPClassUID": uid.BasicTextSRStorage, "SOPInstanceUID": "2.25.9"})
    report.save_as(tmp_path / "REPORT", implicit_vr=True, enforce_file_format=True)
    for name in ("README.txt", "viewer.exe", "Thumbs.db", "logo.png", "._IM4_0", "DICOMDIR"):
        (tmp_path / name).write_bytes(b"not a scan " * 30)
    (tmp_path / "empty").touch()
    return tmp_path


def test_a_study_gives_each_workflow_its_series_and_names_it(study):
    image = read_scan(study)
    assert_same(image, SCAN)
    assert image.source == "DICOM series 4 (sagittal, TR 3300 ms, TE 95 ms, 5 images)"
    assert_same(read_scan(study / "DICOMDIR"), SCAN)
    assert_same(read_diffusion(study), DWI)


def test_several_that_fit_are_listed_and_one_can_be_chosen(study):
    write_dicom(OTHER, study / "again", number=9, SeriesDescription="t2_tse_sag repeat")
    with pytest.raises(RefusedError, match=r"2 sagittal T2 series.*--series.*series 4 .*; series 9 "):
        read_scan(study)
    assert_same(read_scan(study, series=4), SCAN)
    assert_same(read_scan(study, series="REPEAT"), OTHER)
    assert "echo time of 10 ms, not a T2" in read_scan(study, series="2").warnings[0]
    with pytest.raises(RefusedError, match="no series '40'"):
        read_scan(study, series="40")


def test_two_studies_are_never_merged(tmp_path):
    write_dicom(SCAN, tmp_path / "a", study="1")
    write_dicom(OTHER, tmp_path / "b", study="2")
    with pytest.raises(RefusedError, match=r"series 2\.1 .*; series 2\.2 "):
        read_scan(tmp_path)
    assert_same(read_scan(tmp_path, series="2.2"), OTHER)


def test_a_study_with_no_t2_and_a_ct_are_refused(tmp_path):
    write_dicom(SCAN, tmp_path / "mr/t1", number=1, EchoTime=10)
    write_dicom(AXIAL, tmp_path / "mr/axial")
    with pytest.raises(RefusedError, match=r"no sagittal T2 series.*TE 10 ms.*axial"):
        read_scan(tmp_path / "mr")
    with pytest.raises(RefusedError, match="its modality is CT"):
        read_scan(write_dicom(SCAN, tmp_path / "ct", Modality="CT", EchoTime=None))
    assert_same(read_scan(write_dicom(SCAN, tmp_path / "mislabelled", Modality="CT")), SCAN)


@pytest.mark.parametrize("multiframe", [False, True])
def test_of_two_echoes_the_long_one_is_read(tmp_path, multiframe):
    frames = frames_of(replace(SCAN, voxels=SCAN.voxels[::-1]), EchoTime=15) + frames_of(SCAN)
    assert_same(read_scan(save(enhanced(frames) if multiframe else frames, tmp_path)), SCAN)


def test_repeats_in_one_series_are_listed_and_interleaved_acquisitions_are_one_stack(tmp_path):
    again = replace(SCAN, voxels=SCAN.voxels[::-1])
    save(frames_of(SCAN, AcquisitionNumber=1) + frames_of(again, AcquisitionNumber=2), tmp_path / "repeats")
    with pytest.raises(RefusedError, match="2 sagittal T2 series"):
        read_scan(tmp_path / "repeats")
    assert_same(read_scan(tmp_path / "repeats", series="2.2"), again)
    frames = frames_of(SCAN)
    for n, frame in enumerate(frames):
        frame.AcquisitionNumber = n % 2
    assert_same(read_scan(save(frames, tmp_path / "interleaved")), SCAN)


@pytest.mark.parametrize("contrast", ["STIR", "FLUID_ATTENUATED", "T1", "PROTON_DENSITY"])
def test_an_enhanced_files_own_word_on_its_contrast_is_heeded(tmp_path, contrast):
    other = write_dicom(OTHER, tmp_path / "other", multiframe=True, number=3, AcquisitionContrast=contrast)
    write_dicom(SCAN, tmp_path / "t2", multiframe=True, AcquisitionContrast="T2")
    assert_same(read_scan(tmp_path), SCAN)
    assert "not a T2-weighted scan" in read_scan(other).warnings[0]
    assert read_scan(write_dicom(OTHER, tmp_path / "typed", ImageType=["ORIGINAL", "PRIMARY", contrast])).warnings


def test_repeats_in_an_enhanced_file_can_be_chosen(tmp_path):
    again = replace(SCAN, voxels=SCAN.voxels[::-1])
    save(enhanced(frames_of(again, TemporalPositionIndex=2) + frames_of(SCAN, TemporalPositionIndex=1)), tmp_path)
    with pytest.raises(RefusedError, match="2 sagittal T2 series"):
        read_scan(tmp_path)
    assert_same(read_scan(tmp_path, series="2.1"), SCAN)
    assert_same(read_scan(tmp_path, series="2.2"), again)


@pytest.mark.parametrize("multiframe", [False, True])
def test_a_true_axial_plane_may_start_on_the_scanners_axis(tmp_path, multiframe):
    to_ras = np.diag([-0.5, -0.5, 3, 1])
    for scan, read in ((SCAN, read_scan), (DWI, read_diffusion)):
        scan = replace(scan, to_ras=to_ras)
        frames = frames_of(scan)
        assert_same(read(save(enhanced(frames) if multiframe else frames, tmp_path / read.__name__)), scan)


def test_near_lossless_jpeg_ls_stays_within_its_error(tmp_path):
    frames = frames_of(SCAN)
    for n, frame in enumerate(frames):
        frame.compress(uid.JPEGLSNearLossless, jls_error=2)
        frame.save_as(tmp_path / f"{n}.dcm", enforce_file_format=True)
    assert 0 < np.abs(read_scan(tmp_path).voxels - SCAN.voxels).max() <= 2


def test_copies_phase_images_and_a_reference_picture_in_the_series_are_passed_over(tmp_path):
    phase = frames_of(replace(SCAN, voxels=SCAN.voxels[::-1]), ImageType=["ORIGINAL", "PRIMARY", "P"])
    save(frames_of(SCAN) + phase + frames_of(AXIAL, InstanceNumber=0)[:1], tmp_path / "a")
    shutil.copytree(tmp_path / "a", tmp_path / "a copy")
    assert_same(read_scan(tmp_path), SCAN)


def test_a_missing_slice_is_refused_unless_it_is_the_last(tmp_path):
    frames = frames_of(SCAN)
    with pytest.raises(RefusedError, match=r"slice missing after slice \d: the next lies 6\.6 mm on"):
        read_scan(save(frames[:2] + frames[3:], tmp_path / "middle"))
    assert_same(read_scan(save(frames[:4], tmp_path / "last")), replace(SCAN, voxels=SCAN.voxels[..., :4]))


def test_a_skewed_stack_keeps_its_true_geometry_and_an_uneven_one_is_refused(tmp_path):
    skewed = replace(SCAN, to_ras=SCAN.to_ras + np.outer(SCAN.to_ras[:, 1], [0, 0, 1, 0]))
    assert_same(read_scan(write_dicom(skewed, tmp_path / "skewed")), skewed)
    frames = frames_of(SCAN)
    frames[2].ImagePositionPatient[2] += 1
    with pytest.raises(RefusedError, match="not one even stack"):
        read_scan(save(frames, tmp_path / "uneven"))


def test_a_screen_capture_needs_its_pixel_size(tmp_path):
    (frame,) = frames_of(sagittal((12, 10, 1)), Modality="OT")
    del frame.ImageOrientationPatient, frame.ImagePositionPatient, frame.PixelSpacing
    with pytest.raises(RefusedError, match="--pixel-size"):
        read_scan(save([frame], tmp_path))
    image = read_scan(tmp_path, pixel_size_mm=0.5)
    assert (image.spacing_mm[0], image.facing_known, len(image.warnings)) == (0.5, False, 1)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("description", ["T2 sag EXAMPLE", "t2_x0012345", "sag 19610203"])
def test_no_identifier_reaches_the_result_a_refusal_or_the_log(tmp_path, caplog, description):
    write_dicom(SCAN, tmp_path / "a", SeriesDescription=description, AccessionNumber="X0012345" * 3)
    write_dicom(SCAN, tmp_path / "b", number=3, SeriesDescription=description)
    caplog.clear()
    with caplog.at_level(logging.DEBUG), pytest.raises(RefusedError) as refusal:
        read_scan(tmp_path)
    said = (str(refusal.value) + read_scan(tmp_path / "a").source + caplog.text).replace(str(tmp_path), "").lower()
    assert "series 2 (sagittal" in said
    assert not any(detail.lower() in said for detail in ("example", PATIENT["PatientID"], PATIENT["PatientBirthDate"]))


def test_a_damaged_file_of_another_series_asks_for_review_and_one_of_this_series_is_named(tmp_path):
    write_dicom(SCAN, tmp_path / "t2")
    cut = write_dicom(OTHER, tmp_path / "t1", number=1, EchoTime=10) / "0001.dcm"
    cut.write_bytes(cut.read_bytes()[:300])
    assert_same(read_scan(tmp_path), SCAN, warnings=1)
    cut.rename(tmp_path / "t2/0009.dcm")
    with pytest.raises(RefusedError, match=r"0009\.dcm is damaged"):
        read_scan(tmp_path)


@pytest.mark.parametrize("multiframe", [False, True])
@pytest.mark.parametrize("order", [((0, 1, 2), (False, True, False)), ((1, 0, 2), (False, False, True))])
def test_diffusion_reads_the_same_without_the_scanners_trace_image(tmp_path, multiframe, order):
    scan = reordered(DWI, order)
    trace = replace(scan, voxels=scan.voxels[..., 1:2], b_matrices=scan.b_matrices[1:2])
    frames = frames_of(scan) + frames_of(trace, DiffusionGradientOrientation=[0.0] * 3, InstanceNumber=99)
    assert_same(read_diffusion(save(enhanced(frames) if multiframe else frames, tmp_path)), DWI)


def test_slices_may_list_their_gradients_in_different_orders_or_as_matrices(tmp_path):
    frames = frames_of(DWI)
    for n, frame in enumerate(frames):
        frame.InstanceNumber = 100 - n if n % 3 == 1 else n
        matrix = weighting([1], np.array([frame.DiffusionGradientOrientation]))[0]
        for a, b in zip(*np.triu_indices(3), strict=True):
            setattr(frame, f"DiffusionBValue{'XYZ'[a]}{'XYZ'[b]}", matrix[a, b])
        del frame.DiffusionGradientOrientation
    assert_same(read_diffusion(save(frames, tmp_path)), DWI)


def test_diffusion_that_cannot_be_read_whole_is_refused(tmp_path):
    with pytest.raises(RefusedError, match="lacks images: its slices have from 8 to 9"):
        read_diffusion(save(frames_of(DWI)[1:], tmp_path / "short"))
    with pytest.raises(RefusedError, match=r"no b-values and directions.*private tags"):
        read_diffusion(write_dicom(DWI, tmp_path / "private", DiffusionGradientOrientation=None))
    with pytest.raises(RefusedError, match="no longer says how many slices"):
        read_diffusion(write_dicom(DWI, tmp_path / "mosaic", ImageType=["ORIGINAL", "PRIMARY", "MOSAIC"]))
    with pytest.raises(RefusedError, match="records its own gradients"):
        read_diffusion(tmp_path / "mosaic", bvec="dwi.bvec")


def test_a_real_series_gives_dcm2niixs_gradients(shared_data):
    folder = shared_data / "formats/dicom-dwi"
    image = read_diffusion(folder)
    b_values, directions = (np.loadtxt(folder / f"7006_DTI_ortho.{ending}") for ending in ("bval", "bvec"))
    as_converted = reordered(image, ((0, 1, 2), (False, True, False)))  # dcm2niix stores the rows bottom first
    np.testing.assert_allclose(
        weighting(image.b_values, fsl_directions(as_converted)), weighting(b_values, directions.T), atol=0.01
    )
    np.testing.assert_allclose(image.spacing_mm, 3, atol=1e-4)
