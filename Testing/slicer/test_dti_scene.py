"""The diffusion module among scenes, other volumes, transforms and batches."""

import csv
from dataclasses import replace

import numpy as np
import pytest
import qt
import slicer

import cordseg
from cordseg.dti.corrections import Corrections
from cordseg.dti.segments import CORD, HEMORRHAGE, SPARED
from cordseg.mrml.study import Study
from Testing.dti.helpers import phantom
from Testing.host.view import pick
from Testing.slicer.cervical import node_ids
from Testing.slicer.dti import Researcher, save_scan
from Testing.slicer.test_cervical_scene import put_under, turn


@pytest.fixture
def user(open_module, views):
    return Researcher(open_module("DTICordSeg"), views("Red"))


def stored_otherwise(image):
    """Oblique, left-handed, and with the slices along the first axis."""
    move = turn((20, -15, 30), (3, 4, 5))
    return replace(
        image,
        voxels=image.voxels.swapaxes(0, 2),
        to_ras=move @ image.to_ras[:, [2, 1, 0, 3]],
        b_matrices=move[:3, :3] @ image.b_matrices @ move[:3, :3].T,
    )


@pytest.mark.parametrize("step", ["chosen", "edited", "confirmed"])
def test_a_saved_scene_goes_on_where_it_was(user, reopen_scene, step):
    user.choose(stored_otherwise(phantom().image))
    user.drag_crop()
    if step != "chosen":
        user.widget.applyButton.click()
        user.widget.map.currentText = "FA"
        blood = np.roll(user.mask(HEMORRHAGE), 2, axis=1)
        user.paint(HEMORRHAGE, blood)
    if step == "confirmed":
        user.widget.decision.confirm.click()
    corrections, summary, count = user.logic.corrections, user.logic.draft.summary, len(user.logic.study.outputs())
    reopen_scene()
    user.logic.showSlice()
    assert user.logic.corrections == corrections and user.logic.canUndo
    assert user.logic.draft.summary == pytest.approx(summary)
    assert len(user.logic.study.outputs()) == count and user.shown("Crop")
    if step != "chosen":
        assert (user.mask(HEMORRHAGE) == blood).all() and user.widget.map.currentText == "FA"
        assert user.logic.editedSegments() == [HEMORRHAGE] * (step == "edited")
    user.drag_crop()
    assert user.logic.corrections.crop != corrections.crop


def test_each_volume_keeps_its_own_marks_and_shows_no_others(user):
    first = user.apply()
    user.drag_crop()
    study, corrections = user.logic.study, user.logic.corrections
    user.choose(phantom(injury=0, seed=1).image, "Control")
    assert user.logic.corrections == Corrections() and not user.widget.table.rows
    for role in ("Crop", "Dorsal", "Segmentation"):
        assert not study.find(role).GetDisplayNode().GetVisibility(user.view.node.GetID())
    pick(user.widget.scan.selector, first)
    assert user.logic.result.corrections == corrections and user.shown("Segmentation")


def test_any_node_can_be_deleted(user):
    volume = user.apply()
    count = len(user.logic.study.outputs())
    for number in range(count):
        slicer.mrmlScene.RemoveNode(user.logic.study.outputs()[number])
        slicer.app.processEvents()
        user.widget.applyButton.click()
        assert user.message == "" and len(user.logic.study.outputs()) == count
    assert user.mask(CORD).any() and user.logic.corrections == Corrections()
    slicer.mrmlScene.RemoveNode(volume)
    slicer.app.processEvents()
    assert not user.widget.applyButton.enabled and not user.widget.table.rows


def test_closing_the_scene_during_a_run_leaves_a_clean_panel(user):
    user.choose()
    qt.QTimer.singleShot(0, lambda: slicer.mrmlScene.Clear())
    user.widget.applyButton.click()
    assert Study.all() == [] and not user.widget.applyButton.enabled
    user.apply()
    assert user.logic.result


@pytest.mark.parametrize("how", ["oblique", "transformed"])
def test_an_oblique_or_transformed_volume_gives_the_same_figures_and_can_be_dragged_on(user, how):
    user.apply()
    plain = user.logic.result.summary["spared_white_matter_volume_mm3"]
    if how == "oblique":
        user.apply(stored_otherwise(phantom().image))
    else:
        put_under(user.logic.volume, turn((10, 25, -40), (20, 0, -7)))
        user.widget.applyButton.click()
    assert user.logic.corrections == Corrections()
    width = user.node("Crop").GetSize()[0]
    user.drag_crop(0.4)
    assert user.node("Crop").GetSize()[0] == pytest.approx(width + 0.4, abs=0.08)
    assert user.logic.result.summary["spared_white_matter_volume_mm3"] == pytest.approx(plain, rel=0.02)


def test_hardening_a_transform_takes_the_gradients_corrections_and_edits_along(user):
    volume = user.apply()
    user.drag_crop()
    user.paint(SPARED, user.mask(SPARED) & (np.arange(3) > 0))
    user.widget.decision.measureEdits.click()
    before = user.logic.result
    put_under(volume, turn((60, 10, 0), (5, 0, 0)))
    volume.HardenTransform()
    slicer.app.processEvents()
    assert (user.logic.result.parts == before.parts).mean() > 0.9999
    assert user.logic.result.warnings == before.warnings
    assert user.logic.editedSegments() == []


def test_a_batch_is_reviewed_and_a_later_run_keeps_the_decisions(user, tmp_path):
    scans, out = tmp_path / "scans", tmp_path / "out"
    scans.mkdir()
    image = phantom().image
    save_scan(image, scans / "a.nii")
    save_scan(
        replace(image, voxels=np.random.default_rng(0).rayleigh(50, image.voxels.shape).astype("f4")), scans / "b.nii"
    )
    save_scan(phantom(injury=1, slices=1).image, scans / "c.nii")
    cordseg.run_batch("dti", [scans], out, jobs=1)

    def summary():
        return list(csv.DictReader((out / "summary.csv").read_text(encoding="utf-8-sig").splitlines()))

    panel = user.widget.worklist
    user.widget.actions.askForFolder, user.widget.actions.askForReason = lambda title: str(out), lambda: "blank"
    panel.open.click()
    assert "Scan 1 of 3" in panel.place.text and user.shown("Segmentation")
    user.paint(HEMORRHAGE, np.zeros(image.shape, bool))
    user.widget.decision.confirm.click()
    assert float(summary()[0]["hemorrhage_volume_mm3"]) == 0
    count = len(node_ids())

    panel.flaggedOnly.checked = True
    panel.next.click()
    assert "Scan 2 of 3" in panel.place.text and "spinal cord" in user.message
    user.widget.decision.exclude.click()
    panel.next.click()
    assert "white matter" in user.widget.notes.warnings.text
    user.widget.decision.confirm.click()
    assert "need review: 0" in panel.place.text

    saved = summary()
    cordseg.run_batch("dti", [scans], out, jobs=1)
    assert summary() == saved
    panel.flaggedOnly.checked = False
    panel.previous.click()
    panel.previous.click()
    assert user.logic.corrections.confirmed and not user.mask(HEMORRHAGE).any()
    assert len(node_ids()) == count, "one scan is in the scene at a time"
