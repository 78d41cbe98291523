"""The module among everything else that happens to a scene."""

from dataclasses import replace

import numpy as np
import pytest
import slicer
from scipy.spatial.transform import Rotation

from cordseg.cervical.corrections import Corrections
from cordseg.cervical.segments import CORD
from cordseg.mrml.study import Study
from cordseg.mrml.volumes import addVolume
from Testing.host.view import pick
from Testing.slicer.cervical import FORWARD, NAMES, left_handed, mask, node_ids, paint, phantom, thinner


def turn(degrees, shift=(0, 0, 0)):
    matrix = np.eye(4)
    matrix[:3, :3], matrix[:3, 3] = Rotation.from_euler("xyz", degrees, degrees=True).as_matrix(), shift
    return matrix


def put_under(volume, matrix):
    transform = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLLinearTransformNode")
    slicer.util.updateTransformMatrixFromArray(transform, matrix)
    volume.SetAndObserveTransformNodeID(transform.GetID())
    slicer.app.processEvents()


def test_a_scene_saved_mid_review_goes_on_where_it_was(user, reopen_scene):
    user.detect(left_handed(phantom().image))
    user.drag("anterior", 2, -FORWARD)
    user.widget.review.shiftDown.click()
    user.logic.exclude('moved; "twice" <100%> & é')
    corrections, table, count = user.logic.corrections, user.logic.result.tables["measurements"], len(node_ids())
    reopen_scene()
    assert user.widget.scan.selector.currentNode().GetName() == "Neck"
    assert user.logic.corrections == corrections and user.logic.result.tables["measurements"] == table
    assert len(slicer.util.getNodesByClass("vtkMRMLMarkupsNode")) == 6 and len(node_ids()) <= count + 8
    for _ in range(2):
        user.widget.decision.undo.click()
    assert user.names() == NAMES
    user.drag("posterior", 2, FORWARD)
    assert user.logic.corrections.anterior_points and user.logic.corrections.posterior_points


@pytest.mark.parametrize("confirmed", [True, False])
def test_a_saved_scene_keeps_the_confirmation_and_edited_segments(user, reopen_scene, confirmed):
    user.detect()
    user.widget.decision.confirm.click()
    edited = thinner(mask(user, CORD))
    paint(user, CORD, edited)
    if confirmed:
        user.widget.decision.confirm.click()
    reopen_scene()
    assert user.logic.result.corrections.confirmed == confirmed
    assert user.logic.editedSegments() == ([] if confirmed else [CORD])
    assert np.array_equal(mask(user, CORD), edited)


def test_each_volume_keeps_its_own_marks_and_shows_no_others(user):
    first = user.detect(name="First")
    user.widget.review.shiftDown.click()
    user.widget.decision.confirm.click()
    drawn = [node for node in user.logic.study.outputs() if node.IsA("vtkMRMLDisplayableNode") and user.shown(node)]
    plot = slicer.mrmlScene.GetFirstNodeByClass("vtkMRMLPlotViewNode")
    assert len(drawn) > 8

    second = addVolume(phantom(seed=1).image, "Second")
    pick(user.widget.scan.selector, second)
    assert not any(map(user.shown, drawn)) and not plot.GetPlotChartNode()
    assert np.ptp(np.asarray(user.view.picture()), axis=2).max() == 0, "the view is plain grey"
    assert not user.widget.notes.finding.text and user.logic.corrections == Corrections()
    user.widget.detectButton.click()
    others = user.logic.study.find("bodies")

    pick(user.widget.scan.selector, first)
    assert all(map(user.shown, drawn)) and not user.shown(others) and plot.GetPlotChartNode()
    assert user.logic.result.corrections == Corrections(shift=1, confirmed=True)


def test_a_scan_shown_by_another_module_gets_no_marks(user):
    user.detect()
    user.widget.cleanup()
    slicer.util.setSliceViewerLayers(background=addVolume(phantom(seed=1).image, "Dropped on the window"))
    assert np.ptp(np.asarray(user.view.picture()), axis=2).max() == 0


def test_new_voxels_in_the_same_node_start_afresh(user):
    volume = user.detect()
    user.widget.review.shiftDown.click()
    user.widget.decision.confirm.click()
    study = user.logic.study
    slicer.util.updateVolumeFromArray(volume, phantom(seed=1).image.voxels.T)
    slicer.app.processEvents()
    assert user.logic.result is None and user.logic.corrections == Corrections()
    assert not study.find("bodies") and not user.shown(study.find("Segmentation"))
    assert study.find("Table.measurements").GetNumberOfRows() == 0


def test_closing_the_scene_mid_tool_leaves_a_clean_panel(user):
    user.detect()
    user.widget.review.addBody.click()
    slicer.mrmlScene.Clear()
    slicer.app.processEvents()
    assert not user.logic.volume and not Study.all() and not user.message
    assert not user.widget.decision.confirm.enabled and not user.widget.review.addBody.checked
    user.detect()
    assert user.names() == NAMES


def test_any_node_can_be_deleted(user):
    volume = user.detect()
    user.drag("anterior", 2, -FORWARD)
    user.widget.decision.confirm.click()
    corrections, count = user.logic.corrections, len(user.logic.study.outputs())
    for node in user.logic.study.outputs():
        slicer.mrmlScene.RemoveNode(node)
        slicer.app.processEvents()
    assert replace(user.logic.corrections, confirmed=True) == corrections
    user.widget.decision.confirm.click()
    assert len(user.logic.study.outputs()) == count and user.labels() == NAMES

    bodies = user.logic.study.find("bodies")
    addVolume(phantom(seed=1).image, "Another patient")
    slicer.mrmlScene.RemoveNode(volume)
    slicer.app.processEvents()
    assert not user.shown(bodies) and not user.widget.detectButton.enabled and not user.message


@pytest.mark.parametrize("how", ["oblique", "transform before", "transform after"])
def test_an_oblique_or_transformed_volume_gives_the_same_figures_and_can_be_dragged_on(user, how):
    image, matrix = phantom().image, turn([8, -6, 12], [30, -20, 10])
    user.detect()
    user.drag("anterior", 2, -2 * FORWARD)
    expected = [row["canal_ap_mm"] for row in user.logic.result.tables["measurements"]]

    volume = addVolume(replace(image, to_ras=matrix @ image.to_ras) if how == "oblique" else image, "Turned")
    if how == "transform before":
        put_under(volume, matrix)
    pick(user.widget.scan.selector, volume)
    user.widget.detectButton.click()
    if how == "transform after":
        put_under(volume, matrix)
        user.widget.review.recentre.click()
    normal = slicer.util.arrayFromVTKMatrix(user.view.node.GetSliceToRAS())[:3, 2]
    assert abs(normal @ matrix[:3, 0]) == pytest.approx(1)
    user.drag("anterior", 2, matrix[:3, :3] @ (-2 * FORWARD))
    user.widget.decision.confirm.click()
    assert [row["canal_ap_mm"] for row in user.logic.result.tables["measurements"]] == pytest.approx(expected, abs=0.3)
    assert np.array_equal(mask(user, CORD), user.logic.result.segmentation.mask(CORD))


def test_hardening_a_transform_takes_the_corrections_and_edits_along(user):
    volume = user.detect()
    user.drag("anterior", 2, -2 * FORWARD)
    user.widget.decision.confirm.click()
    edited = thinner(mask(user, CORD))
    paint(user, CORD, edited)
    user.widget.decision.confirm.click()
    put_under(volume, turn([8, -6, 12], [30, -20, 10]))
    shown, depth = user.handle("anterior", 2), user.cell("C3", "cord_ap_mm")
    volume.HardenTransform()
    slicer.app.processEvents()
    assert np.allclose(user.logic.corrections.anterior_points, [shown], atol=0.01)
    assert user.cell("C3", "cord_ap_mm") == pytest.approx(depth, abs=0.02)
    assert np.array_equal(mask(user, CORD), edited)


def test_unusable_input_gets_a_plain_sentence(user, tmp_path):
    pick(user.widget.scan.selector, slicer.mrmlScene.AddNewNodeByClass("vtkMRMLScalarVolumeNode"))
    user.widget.detectButton.click()
    assert user.message == "This volume is empty. Choose another."
    user.detect(replace(phantom().image, voxels=np.zeros((200, 200, 5), np.uint8)))
    assert user.message.endswith(".") and "went wrong" not in user.message
    (tmp_path / "notes.nii").write_text("not a scan")
    user.widget.actions.askForFile = lambda title: str(tmp_path / "notes.nii")
    user.widget.scan.loadFile.click()
    assert "notes.nii" in user.message


def test_a_script_and_the_panel_can_work_on_one_scan(user):
    user.detect()
    script = type(user.logic)()
    script.shiftNames(-1)
    script.shiftNames(3)
    script.reset()
    slicer.app.processEvents()
    assert user.logic.corrections == Corrections()
    script.shiftNames(1)
    slicer.app.processEvents()
    assert "C6-C7" in user.widget.notes.finding.text


def test_entering_the_module_chooses_the_volume_on_view(user):
    volume = addVolume(phantom().image, "Neck")
    slicer.util.setSliceViewerLayers(background=volume)
    user.widget.enter()
    assert user.widget.scan.selector.currentNode() is volume


def test_the_panel_says_when_the_views_show_another_scan_and_recentre_goes_back(user):
    first = user.detect()
    slicer.util.setSliceViewerLayers(background=addVolume(phantom(seed=1).image, "Other"))
    slicer.app.processEvents()
    assert "another scan" in user.widget.notes.state.text
    user.widget.review.recentre.click()
    assert user.view.logic.GetSliceCompositeNode().GetBackgroundVolumeID() == first.GetID()
    assert "another scan" not in user.widget.notes.state.text


def test_adding_a_saved_scene_to_this_one_leaves_the_chosen_volume(user, tmp_path):
    (tmp_path / "empty.mrml").write_text("<MRML></MRML>")
    volume = user.detect()
    slicer.mrmlScene.SetURL(str(tmp_path / "empty.mrml"))
    assert slicer.mrmlScene.Import()
    slicer.app.processEvents()
    assert user.logic.volume is volume and user.widget.scan.selector.currentNode() is volume
