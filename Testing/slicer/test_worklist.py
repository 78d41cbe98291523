"""Reviewing a batch folder."""

import csv
import shutil

import numpy as np
import pytest
import slicer

import cordseg
from cordseg.results.volumes import nifti
from Testing.slicer.cervical import node_ids, phantom


@pytest.fixture(scope="module")
def finished_batch(tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    (folder / "scans").mkdir()
    for name, seed in (("a", 0), ("c", 1)):
        image = phantom(seed=seed).image
        (folder / "scans" / f"{name}.nii").write_bytes(nifti(image.voxels.astype(np.float32), image.to_ras))
    (folder / "scans" / "b.nii").write_text("damaged")
    cordseg.run_batch("cervical", [folder / "scans"], folder / "out", jobs=1)
    return folder


@pytest.fixture
def batch(finished_batch, user):
    out = finished_batch / "copy"
    shutil.rmtree(out, ignore_errors=True)
    shutil.copytree(finished_batch / "out", out)
    user.widget.actions.askForFolder = lambda title: str(out)
    user.widget.worklist.open.click()
    return out


def summary(batch):
    return list(csv.DictReader((batch / "summary.csv").read_text(encoding="utf-8-sig").splitlines()))


def test_confirming_saves_corrections_that_a_later_batch_keeps(user, batch):
    panel = user.widget.worklist
    assert "Scan 1 of 3" in panel.place.text and not panel.previous.enabled
    user.widget.review.shiftDown.click()
    user.widget.decision.confirm.click()
    assert "confirmed" in panel.place.text
    saved = summary(batch)
    assert saved[0]["narrowest_level"] == "C6-C7"
    cordseg.run_batch("cervical", [batch.parent / "scans"], batch, jobs=1)
    assert summary(batch) == saved

    count = len(node_ids())
    for button in (panel.next, panel.next, panel.previous, panel.previous):
        button.click()
    assert user.logic.result.corrections.confirmed and user.logic.corrections.shift == 1
    assert len(node_ids()) == count, "one scan is in the scene at a time"


def test_a_scan_that_cannot_be_read_can_be_excluded(user, batch):
    panel = user.widget.worklist
    panel.flaggedOnly.checked = True
    panel.next.click()
    assert "b.nii" in user.message and not user.logic.volume
    user.widget.actions.askForReason = lambda: "damaged file"
    user.widget.decision.exclude.click()
    assert summary(batch)[1]["excluded"] == "damaged file"
    assert not panel.next.enabled and not panel.previous.enabled


def test_moving_on_asks_before_it_drops_changes(user, batch, monkeypatch):
    monkeypatch.setattr(slicer.util, "confirmOkCancelDisplay", lambda question: False)
    user.widget.review.shiftDown.click()
    user.widget.worklist.next.click()
    assert user.logic.corrections.shift == 1
    user.widget.decision.confirm.click()
    user.widget.worklist.next.click()
    assert "Scan 2 of 3" in user.widget.worklist.place.text


def test_a_volume_from_elsewhere_is_never_saved_into_the_batch(user, batch):
    before = summary(batch)
    user.detect(phantom(seed=1).image)
    user.widget.decision.confirm.click()
    assert user.logic.corrections.confirmed and summary(batch) == before


def test_a_saved_scene_keeps_its_place_in_the_list(user, batch, reopen_scene):
    user.widget.review.shiftDown.click()
    reopen_scene()
    user.widget.decision.confirm.click()
    assert summary(batch)[0]["narrowest_level"] == "C6-C7"


def test_a_folder_that_is_no_batch_is_refused(user, tmp_path):
    user.widget.actions.askForFolder = lambda title: str(tmp_path)
    user.widget.worklist.open.click()
    assert str(tmp_path) in user.message and not user.widget.worklist.next.enabled


def test_a_scene_whose_batch_has_gone_says_so_and_can_go_on(user, batch):
    shutil.rmtree(batch)
    user.logic.worklist = type(user.logic.worklist)(user.logic)
    user.widget.decision.confirm.click()
    assert str(batch) in user.message and not user.logic.corrections.confirmed
    user.widget.worklist.close.click()
    user.widget.decision.confirm.click()
    assert user.logic.corrections.confirmed and not batch.exists()


def test_a_confirmation_does_not_pass_to_a_file_that_replaced_the_scan(user, batch, monkeypatch):
    user.widget.decision.confirm.click()
    read = type(user.logic.workflow).read
    monkeypatch.setattr(type(user.logic.workflow), "read", lambda self, path, _: read(self, path.with_stem("c"), {}))
    user.logic.worklist.goTo(user.logic.worklist.entry)
    assert user.logic.result and not user.logic.corrections.confirmed


def test_a_scan_that_the_method_refuses_can_be_included_again(user, tmp_path):
    image = phantom().image
    (tmp_path / "blank.nii").write_bytes(nifti(np.ones(image.shape, np.float32), image.to_ras))
    cordseg.run_batch("cervical", [tmp_path / "blank.nii"], out := tmp_path / "out", jobs=1)
    user.widget.actions.askForFolder, user.widget.actions.askForReason = lambda title: str(out), lambda: "blank"
    user.widget.worklist.open.click()
    for reason in ("blank", ""):
        user.widget.decision.exclude.click()
        assert summary(out)[0]["excluded"] == reason
