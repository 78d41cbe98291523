"""Segments that a user paints in Segment Editor."""

import numpy as np
import pytest
import slicer

from cordseg.agreement import jaccard
from cordseg.cervical.segments import CANAL, CORD
from cordseg.cli import main
from cordseg.mrml.segments import labelMap, maskOf
from cordseg.results.volumes import nifti
from Testing.slicer.cervical import FORWARD, UP, mask, paint, phantom, segmentation, thinner


@pytest.fixture
def confirmed(user):
    user.detect()
    user.widget.decision.confirm.click()
    return user


def test_the_editor_opens_on_this_scans_segments_and_lets_them_overlap(confirmed, monkeypatch):
    user, opened = confirmed, []
    monkeypatch.setattr(slicer.util, "selectModule", opened.append)
    second = user.detect(phantom(seed=1).image)
    user.widget.decision.edit.click()
    editor = slicer.mrmlScene.GetSingletonNode("SegmentEditor", "vtkMRMLSegmentEditorNode")
    assert opened == ["SegmentEditor"] and editor.GetOverwriteMode() == editor.OverwriteNone
    assert editor.GetSegmentationNode() is segmentation(user) and editor.GetSourceVolumeNode() is second


def brush_the_cord(user, stroke, mode="OverwriteNone"):
    """Paint with Segment Editor's own logic, and return that."""
    brush = slicer.vtkSlicerSegmentEditorLogic()
    user.logic.prepareEditor()
    editor = slicer.mrmlScene.GetSingletonNode("SegmentEditor", "vtkMRMLSegmentEditorNode")
    editor.SetOverwriteMode(getattr(editor, mode))
    editor.SetSelectedSegmentID(CORD)
    brush.SetMRMLScene(slicer.mrmlScene)
    brush.SetSegmentEditorNode(editor)
    labels = labelMap(stroke.view(np.uint8), np.arange(2, dtype=np.uint8), user.logic.image.to_ras)
    brush.SaveStateForUndo()
    brush.ModifySegmentByLabelmap(segmentation(user), CORD, labels, brush.ModificationModeAdd, False, False)
    slicer.app.processEvents()
    return brush


def test_undo_in_the_editor_cannot_bring_back_the_canal_from_before_a_drag(confirmed):
    user = confirmed
    brush = brush_the_cord(user, np.roll(mask(user, CORD), 1, axis=0) & mask(user, CANAL))
    user.logic.prepareEditor()
    assert brush.CanUndo(), "a visit to our panel that changes nothing keeps the editor's steps"
    before = user.cell("C4", "canal_ap_mm")
    user.logic.addEdgePoint(tuple(np.array(user.logic.bodyPosition("C4")) - 18 * FORWARD))
    dragged = user.cell("C4", "canal_ap_mm")
    assert abs(dragged - before) > 1

    user.logic.prepareEditor()
    if brush.CanUndo():
        brush.Undo()
    user.widget.decision.confirm.click()
    assert user.logic.corrections.confirmed and user.cell("C4", "canal_ap_mm") == pytest.approx(dragged, abs=0.2)
    assert user.logic.drawnSegments() == [CORD]


@pytest.mark.parametrize("mode", ["OverwriteAllSegments", "OverwriteNone"])
def test_a_stroke_of_slicers_own_brush_in_the_cord_leaves_the_canal_whole(confirmed, mode):
    user = confirmed
    cord, canal = mask(user, CORD), mask(user, CANAL)
    stroke = np.roll(cord, 1, axis=0) & canal
    brush_the_cord(user, stroke, mode)
    user.widget.decision.measureEdits.click()
    assert user.logic.drawnSegments() == [CORD] and not user.logic.editedSegments()
    assert np.array_equal(mask(user, CORD), cord | stroke)
    assert mask(user, CANAL)[stroke].mean() > 0.98 and jaccard(mask(user, CANAL), canal) > 0.98


def test_undo_takes_back_the_measuring_and_keeps_the_painting(confirmed):
    user, decision = confirmed, confirmed.widget.decision
    before, edited = user.cell("C3", "cord_ap_mm"), thinner(mask(user, CORD))
    paint(user, CORD, edited)
    decision.confirm.click()
    measured = user.cell("C3", "cord_ap_mm")
    decision.undo.click()
    assert user.cell("C3", "cord_ap_mm") == before and np.array_equal(mask(user, CORD), edited)
    decision.measureEdits.click()
    assert user.cell("C3", "cord_ap_mm") == measured != before


def test_edits_are_kept_but_never_measured_on_new_voxels(confirmed):
    user, painted = confirmed, segmentation(confirmed)
    paint(user, CORD, edited := thinner(mask(user, CORD)))
    slicer.util.updateVolumeFromArray(user.logic.volume, phantom(seed=1).image.voxels.T)
    slicer.app.processEvents()
    user.widget.detectButton.click()
    user.widget.decision.confirm.click()
    assert user.logic.corrections.confirmed and not user.logic.corrections.masks
    assert np.array_equal(maskOf(painted, CORD, user.logic.volume), edited) and not user.shown(painted)


def test_the_mask_chosen_for_one_scan_is_not_offered_for_the_next(confirmed):
    chosen = confirmed.widget.masks.maskNode
    chosen.setCurrentNode(segmentation(confirmed))
    assert chosen.currentNode()
    confirmed.detect(phantom(seed=1).image)
    assert not chosen.currentNode()


def test_an_edited_body_is_kept_and_exported_as_it_is(user, tmp_path):
    scan, ours, theirs = tmp_path / "neck.nii", tmp_path / "slicer", tmp_path / "command"
    scan.write_bytes(nifti(phantom().image.voxels.astype(np.float32), phantom().image.to_ras))
    user.logic.load(scan)
    user.logic.confirm()
    paint(user, "C4", edited := thinner(mask(user, "C4")))
    own = segmentation(user).GetSegmentation().AddEmptySegment("mine")
    user.widget.decision.confirm.click()
    assert user.logic.corrections.confirmed and "as drawn: C4" in user.widget.notes.state.text
    assert np.array_equal(user.logic.result.segmentation.mask("C4"), edited)

    user.logic.export(ours)
    main(["cervical", str(scan), "-o", str(theirs), "--corrections", str(ours / "corrections.json")])
    assert (ours / "segmentation.seg.nrrd").read_bytes() == (theirs / "segmentation.seg.nrrd").read_bytes()
    user.drag("bodies", "C6", UP)
    assert np.array_equal(mask(user, "C4"), edited) and segmentation(user).GetSegmentation().GetSegment(own)
    user.widget.decision.reset.click()
    assert not np.array_equal(mask(user, "C4"), edited)


@pytest.mark.parametrize("taken_in", [False, True])
@pytest.mark.parametrize("name", ["C2", "C4-C5"])
def test_an_edited_body_never_leaves_under_a_name_that_has_moved(confirmed, monkeypatch, tmp_path, name, taken_in):
    user, decision = confirmed, confirmed.widget.decision
    paint(user, name, edited := thinner(mask(user, name)))
    if taken_in:
        decision.measureEdits.click()
    user.widget.review.shiftDown.click()
    user.widget.actions.askForFolder = lambda title: str(tmp_path)
    for button in (decision.confirm, decision.export):
        button.click()
        assert f"their names: {name}." in user.message
    assert not user.logic.corrections.confirmed and not list(tmp_path.iterdir())

    while user.logic.corrections.shift:
        decision.undo.click()
    decision.confirm.click()
    assert user.logic.corrections.confirmed and np.array_equal(user.logic.result.segmentation.mask(name), edited)
    monkeypatch.setattr(slicer.util, "confirmOkCancelDisplay", lambda question: True)
    decision.dropEdits.click()
    assert not user.logic.drawnSegments() and not np.array_equal(mask(user, name), edited)
