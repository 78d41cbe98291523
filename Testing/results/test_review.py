import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import cordseg
from cordseg.cervical.corrections import BodyMark, Corrections
from cordseg.image import Image
from cordseg.results.identity import identity_of
from cordseg.results.record import FORMAT_VERSION, read_record
from cordseg.results.review import Review
from Testing.results.scans import contents, edit_corrections, mouse, neck, record_of, save

STORED = Path(__file__).parent / "format-1"


def test_a_run_applies_the_corrections_in_its_folder(tmp_path):
    cordseg.segment_cervical(neck(), tmp_path)
    edit_corrections(tmp_path, shift=1)
    for _ in range(2):
        assert cordseg.segment_cervical(neck(), tmp_path).summary["narrowest_level"] == "C6-C7"
    assert record_of(tmp_path)["corrected"]
    assert not list(tmp_path.glob("*kept*"))


def test_corrections_made_on_an_image_apply_to_its_file(tmp_path):
    cordseg.segment_cervical(neck(), tmp_path, corrections=Corrections(shift=1, confirmed=True))
    result = cordseg.segment_cervical(save(neck(), tmp_path / "neck.nii"), tmp_path)
    assert result.corrections.shift == 1


def test_another_scans_corrections_are_neither_applied_nor_lost(tmp_path):
    cordseg.segment_dti(mouse(), tmp_path)
    edit_corrections(tmp_path, dorsal=[1, 0, 0], confirmed=True)
    theirs = (tmp_path / "corrections.json").read_bytes()
    result = cordseg.segment_dti(mouse(seed=1), tmp_path)
    assert (result.corrections.dorsal, result.status) == (None, "review")
    assert "corrections.kept-1.json" in record_of(tmp_path)["warnings"][-1]
    assert (tmp_path / "corrections.kept-1.json").read_bytes() == theirs
    with pytest.raises(cordseg.RefusedError, match="for another scan"):
        cordseg.segment_dti(mouse(seed=1), corrections=tmp_path / "corrections.kept-1.json")
    assert cordseg.segment_dti(mouse(), corrections=tmp_path / "corrections.kept-1.json").corrections.dorsal


def test_a_folder_with_no_corrections_serves_another_scan_without_remark(tmp_path):
    cordseg.segment_dti(mouse(), tmp_path)
    assert cordseg.segment_dti(mouse(seed=1), tmp_path).warnings == cordseg.segment_dti(mouse(seed=1)).warnings
    assert not list(tmp_path.glob("*kept*"))


@pytest.mark.parametrize("change", [{"dorsal": [1, 0, 0]}, {"excluded": "motion"}, {"confirmed": True}])
def test_an_export_over_a_persons_work_keeps_it(tmp_path, change):
    result = cordseg.segment_dti(mouse(), tmp_path)
    edit_corrections(tmp_path, **change)
    theirs = (tmp_path / "corrections.json").read_bytes()
    cordseg.write_result(result, tmp_path)
    assert (tmp_path / "corrections.kept-1.json").read_bytes() == theirs


def test_a_confirmation_holds_only_for_the_result_that_was_seen(tmp_path, caplog):
    doubted = replace(mouse(), warnings=("Look here.",))

    def status(image=doubted, **settings):
        return cordseg.segment_dti(image, tmp_path, **settings).status

    assert status() == "review"
    edit_corrections(tmp_path, confirmed=True)
    assert (status(), status()) == ("ok", "ok")
    assert status(spatial_weight=1.0) == "review"
    assert "another result" in caplog.text
    assert status(replace(doubted, b_matrices=doubted.b_matrices * 1.2)) == "review"
    assert status(replace(doubted, warnings=("Look here.", "And here."))) == "review"
    assert status() == "ok", "a trial of other settings must not cost the confirmation"
    edit_corrections(tmp_path, confirmed=False)
    assert status() == "review"
    edit_corrections(tmp_path, confirmed=True, dorsal=[0, 1, 0])
    assert status() == "review"
    edit_corrections(tmp_path, dorsal=None)
    assert status() == "review"


@pytest.mark.parametrize("run_since", [False, True])
def test_a_confirmed_result_that_is_replaced_keeps_its_files(tmp_path, run_since):
    cordseg.segment_dti(mouse(), tmp_path)
    edit_corrections(tmp_path, confirmed=True)
    for _ in range(2 * run_since):
        cordseg.segment_dti(mouse(), tmp_path)
    confirmed = contents(tmp_path)
    for weight in (1.0, 2.0):
        cordseg.segment_dti(mouse(), tmp_path, spatial_weight=weight)
    assert [contents(kept) for kept in tmp_path.glob("*kept*")] == [confirmed]


def test_a_file_written_by_hand_corrects_any_scan_but_confirms_none(tmp_path):
    path = tmp_path / "by hand.json"
    path.write_text('{"version": 1, "corrections": {"shift": 1, "confirmed": true}}')
    assert cordseg.segment_cervical(neck(), corrections=path).corrections == Corrections(shift=1)


@pytest.mark.parametrize("damage", ['{"version": 1,', '{"version": 1, "corrections": {}, "scan": {"voxels": 1}}'])
def test_damaged_corrections_are_refused_and_nothing_changes(tmp_path, damage):
    cordseg.segment_dti(mouse(), tmp_path)
    (tmp_path / "corrections.json").write_text(damage)
    before = contents(tmp_path)
    with pytest.raises(cordseg.RefusedError, match=r"corrections\.json"):
        cordseg.segment_dti(mouse(), tmp_path)
    assert contents(tmp_path) == before


@given(st.permutations(range(3)), st.sets(st.integers(0, 2)), st.sampled_from([np.int16, np.float32, np.float64]))
def test_a_scans_identity_does_not_depend_on_how_it_is_stored(order, flipped, kind):
    voxels = np.arange(24).reshape(2, 3, 4)
    to_ras = np.array([[0, -0.6, 1.6, 10], [1.5, 0, 0, -20], [0, 0.8, 1.2, 5], [0, 0, 0, 1.0]])
    stored, matrix = np.flip(voxels.transpose(order), tuple(flipped)).astype(kind), to_ras[:, [*order, 3]]
    for axis in flipped:
        matrix[:, 3] += matrix[:, axis] * (stored.shape[axis] - 1)
        matrix[:, axis] *= -1
    identity = identity_of(Image(voxels=voxels, to_ras=to_ras))
    assert identity.matches(identity_of(Image(voxels=stored, to_ras=matrix)))
    assert not identity.matches(identity_of(Image(voxels=stored + (stored == 5), to_ras=matrix)))
    assert not identity.matches(identity_of(Image(voxels=stored, to_ras=matrix * [1.1, 1, 1, 1])))


def test_files_of_format_1_open_whole():
    review = Review.read(STORED / "corrections.json", Corrections)
    assert review.corrections == Corrections(bodies=(BodyMark((0.0, 12.5, -3.0), "C3"),), confirmed=True)
    assert review.is_for({"scan": Image(voxels=np.arange(24).reshape(2, 3, 4), to_ras=np.eye(4))})
    assert review.confirmed == ("0123456789abcdef:1111111111111111", "0123456789abcdef:2222222222222222")
    assert read_record(STORED)["summary"]["narrowest_level"] == "C5-C6"


def test_a_result_of_a_later_release_is_refused(tmp_path):
    shutil.copy(STORED / "result.json", tmp_path)
    (tmp_path / "result.json").write_text(json.dumps(record_of(tmp_path) | {"format_version": FORMAT_VERSION + 1}))
    with pytest.raises(cordseg.RefusedError, match="later release"):
        read_record(tmp_path)
