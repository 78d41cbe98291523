"""DICOM as careless anonymisers and converters leave it."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydicom import uid
from pydicom.dataelem import RawDataElement
from pydicom.tag import Tag

from cordseg.errors import RefusedError
from cordseg.io import read_scan
from cordseg.workflows import CERVICAL
from Testing.io.dicoms import frames_of, save
from Testing.io.scans import assert_same, reordered, sagittal

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

SCAN, SLICE = sagittal((12, 10, 12)), sagittal((12, 10, 1))
OTHER = replace(SCAN, voxels=SCAN.voxels[::-1])
AXIAL = reordered(OTHER, ((2, 0, 1), (False,) * 3))
UIDS = ("StudyInstanceUID", "SeriesInstanceUID", "SOPInstanceUID")
NAMES = (*UIDS, "SeriesNumber", "InstanceNumber", "SeriesDescription", "PatientName", "PatientID")
TIMES = ("EchoTime", "RepetitionTime")
NEEDLESS = (*NAMES, *TIMES, "Modality", "ImageType", "SliceThickness", "SamplesPerPixel", "PhotometricInterpretation")


def without(frames, *keywords):
    for frame in frames:
        for keyword in keywords:
            frame.pop(keyword, None)
    return frames


def written(frames, folder, name="IM{}"):
    """In order, and with no check of the header."""
    folder.mkdir(parents=True, exist_ok=True)
    for n, frame in enumerate(frames, 1):
        frame.preamble = bytes(128)
        frame.save_as(folder / name.format(n))
    return folder


def overwrite(frame, keyword, text):
    text = (text + " " * (len(text) % 2)).encode()
    frame[keyword] = RawDataElement(Tag(keyword), frame[keyword].VR, len(text), text, 0, False, True)
    frame.set_original_encoding(False, True, "iso8859")


@settings(max_examples=40)
@given(st.dictionaries(st.sampled_from(NEEDLESS), st.sampled_from(["drop", "empty", "same", "own"]), min_size=4))
def test_a_lone_series_reads_the_same_whatever_became_of_its_other_attributes(tmp_path_factory, fates):
    frames = frames_of(SCAN)
    for keyword, fate in fates.items():
        for n, frame in enumerate(frames):
            if fate == "empty":
                frame[keyword].clear()
            elif fate == "same" and keyword in (*NAMES, *TIMES):
                overwrite(frame, keyword, "ANONYMIZED")
            elif fate == "own" and keyword in NAMES:
                overwrite(frame, keyword, str(100 + n))
            else:
                del frame[keyword]
    folder = written(frames, tmp_path_factory.mktemp("series"))
    assert_same(read_scan(folder), SCAN)
    assert CERVICAL.find(folder) == [folder]


def test_echo_times_that_differ_by_rounding_are_one_stack(tmp_path):
    frames = frames_of(SCAN)
    for n, frame in enumerate(frames):
        frame.EchoTime = (99.4, 100.8)[n % 2]
    assert_same(read_scan(save(frames, tmp_path)), SCAN)


def test_a_scouts_name_on_a_t2_scan_is_no_cause_for_review(tmp_path):
    assert_same(read_scan(save(frames_of(SCAN, SeriesDescription="C-spine survey"), tmp_path)), SCAN)


def test_with_no_echo_times_or_names_the_sagittal_series_that_is_not_a_t1_is_read(tmp_path):
    study = frames_of(SCAN) + frames_of(AXIAL, 3) + frames_of(OTHER, 4, RepetitionTime=500) + frames_of(SLICE, 5)
    assert_same(read_scan(save(without(study, "EchoTime", "SeriesDescription"), tmp_path)), SCAN)


def test_series_that_share_every_uid_and_position_are_not_taken_for_copies(tmp_path):
    same = {"SOPInstanceUID": "2.25.1"}
    save(frames_of(OTHER, EchoTime=10, **same), tmp_path / "a")
    save(frames_of(SCAN, **same), tmp_path / "b")
    assert_same(read_scan(tmp_path), SCAN)


@pytest.mark.parametrize("folders", ["aa", "ab"])
def test_series_with_no_uids_are_told_apart_by_their_protocol(tmp_path, folders):
    stir = frames_of(OTHER, InversionTime=160, ScanningSequence=["SE", "IR"])
    for n, (folder, frames) in enumerate(zip(folders, (stir, frames_of(SCAN)), strict=True)):
        written(without(frames, *NAMES), tmp_path / folder, f"{n}_{{}}")
    assert_same(read_scan(tmp_path), SCAN)


@pytest.mark.parametrize("tags", [{}, {"EchoTime": 110}])
def test_two_patients_with_no_uids_are_never_merged_nor_one_passed_over(tmp_path, tags):
    written(without(frames_of(SCAN), *NAMES), tmp_path / "a")
    written(without(frames_of(OTHER, **tags), *NAMES), tmp_path / "b")
    with pytest.raises(RefusedError, match="2 sagittal T2 series"):
        read_scan(tmp_path)
    assert CERVICAL.find(tmp_path) == [tmp_path / "a", tmp_path / "b"]


def test_one_studys_better_scan_does_not_hide_anothers(tmp_path):
    save(frames_of(SCAN) + frames_of(OTHER, study="2", ScanOptions="FS"), tmp_path)
    with pytest.raises(RefusedError, match="2 sagittal T2 series"):
        read_scan(tmp_path)


def test_a_slice_with_no_position_keeps_its_plane(tmp_path):
    image = read_scan(save(without(frames_of(SLICE), "ImagePositionPatient"), tmp_path))
    assert np.allclose(image.to_ras[:, :2], SLICE.to_ras[:, :2], atol=1e-5) and not image.warnings


@pytest.mark.parametrize("position", [None, [0, 0, 0]])
@pytest.mark.parametrize("order", ["InstanceNumber", "SliceLocation", "file names"])
def test_a_stack_with_no_positions_is_put_in_order_and_asks_for_review(tmp_path, position, order):
    frames = frames_of(SCAN, ImagePositionPatient=position, SpacingBetweenSlices=3.3, SOPInstanceUID="2.25.1")
    for n, frame in enumerate(frames):
        frame.SliceLocation = round(3.3 * n - 20, 1)
    without(frames, *{"InstanceNumber", "SliceLocation"} - {order})
    image = read_scan((written if order == "file names" else save)(frames, tmp_path))
    assert np.array_equal(image.voxels, SCAN.voxels) and "slices lie" in image.warnings[0]
    assert np.allclose(image.to_ras[:, :2], SCAN.to_ras[:, :2], atol=1e-5) and np.isclose(image.spacing_mm[2], 3.3)


@pytest.mark.parametrize("cosines", [[0] * 6, [1, 0, 0, 0, 1, 0]])
def test_a_converters_placeholder_is_no_plane(tmp_path, cosines):
    tags = {"ImageOrientationPatient": cosines, "ImagePositionPatient": [0, 0, 0]}
    image = read_scan(save(frames_of(SLICE, SOPClassUID=uid.SecondaryCaptureImageStorage, **tags), tmp_path))
    assert not image.facing_known and "sagittal pictures" in image.warnings[0]
    assert np.allclose(image.spacing_mm[:2], SLICE.spacing_mm[:2])


@pytest.mark.parametrize("recorded", [None, [0, 0]])
def test_a_missing_pixel_size_can_be_given_and_is_never_guessed(tmp_path, recorded):
    save(frames_of(SCAN, PixelSpacing=recorded), tmp_path)
    with pytest.raises(RefusedError, match="--pixel-size"):
        read_scan(tmp_path)
    image = read_scan(tmp_path, pixel_size_mm=0.5)
    assert np.allclose(image.spacing_mm, [0.5, 0.5, 3.3]) and np.allclose(image.to_ras[:, 2:], SCAN.to_ras[:, 2:])
