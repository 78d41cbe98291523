"""Detect and review, with real mouse events in a rendered slice view."""

from dataclasses import replace

import numpy as np
import pytest
import slicer
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from PIL import Image

from cordseg.cervical.corrections import Corrections
from cordseg.cervical.robust.method import Robust
from cordseg.cervical.segments import CANAL_COLOUR
from cordseg.image import as_point
from Testing.host.view import pick
from Testing.slicer.cervical import FORWARD, NAMES, UP, node_ids, phantom

ROLES = ("bodies", "anterior", "posterior", "limits")


def test_detect_shows_named_bodies_edges_and_limits_in_the_midsagittal_slice(user):
    assert not user.widget.detectButton.enabled
    volume = user.detect()
    assert user.labels() == NAMES
    assert "C5-C6" in user.widget.notes.finding.text
    assert user.logic.viewedSlice() == 3
    axes = slicer.util.arrayFromVTKMatrix(user.view.node.GetSliceToRAS())
    assert np.allclose(axes[:3, :2].T, [-FORWARD, UP])
    assert 800 < volume.GetDisplayNode().GetWindowLevelMax() < 1200
    assert all(5 <= user.logic.study.find(edge).GetNumberOfControlPoints() <= 10 for edge in ("anterior", "posterior"))
    width, height = user.view.window.GetSize()
    for x, y in (user.view.pixel_of(user.handle("limits", end)) for end in (0, 1)):
        assert 0 < x < width and 0 < y < height
    assert (np.asarray(user.view.picture()) == CANAL_COLOUR).all(axis=2).sum() > 1000


def test_dragging_an_edge_changes_that_level_and_undo_takes_it_back(user):
    user.detect()
    before = {level: user.cell(level, "canal_ap_mm") for level in ("C3-C4", "C6-C7")}
    disc = np.mean([user.handle("bodies", name) for name in ("C3", "C4")], axis=0)
    index = min(range(6), key=lambda n: abs(user.handle("anterior", n)[2] - disc[2]))
    end = user.drag("anterior", index, -2 * FORWARD)
    assert np.allclose(user.logic.corrections.anterior_points, [end], atol=0.4)
    assert user.cell("C3-C4", "canal_ap_mm") == pytest.approx(before["C3-C4"] - 2, abs=0.7)
    assert user.cell("C6-C7", "canal_ap_mm") == pytest.approx(before["C6-C7"], abs=0.05)

    user.drag("anterior", index, FORWARD)
    assert len(user.logic.corrections.anterior_points) == 1
    user.widget.decision.undo.click()
    user.widget.decision.undo.click()
    assert user.cell("C3-C4", "canal_ap_mm") == before["C3-C4"]
    assert not user.widget.decision.undo.enabled


def test_the_cords_edges_can_be_dragged_and_clicked(user):
    user.detect()
    before = user.cell("C3-C4", "cord_ap_mm")
    user.widget.review.handles.currentIndex = 1
    assert not user.logic.study.find("anterior")
    disc = np.mean([user.handle("bodies", name) for name in ("C3", "C4")], axis=0)
    index = min(range(6), key=lambda n: abs(user.handle("cord_anterior", n)[2] - disc[2]))
    user.drag("cord_anterior", index, -2 * FORWARD)
    assert user.cell("C3-C4", "cord_ap_mm") == pytest.approx(before - 2, abs=0.7)
    user.widget.review.addEdgePoint.click()
    user.view.click(user.handle("cord_posterior", 0) - 8 * UP + FORWARD)
    assert len(user.logic.corrections.cord_posterior_points) == 1 and not user.logic.corrections.posterior_points


def test_a_bodys_corner_can_be_dragged_twice_and_freed(user):
    user.detect()
    user.widget.review.handles.currentIndex = 2
    before, lower_back = user.cell("C4-C5", "listhesis_mm"), 4 * NAMES.index("C4") + 2
    for _ in range(2):
        end = user.drag("corners", lower_back, 1.5 * FORWARD)
    assert [mark.corner for mark in user.logic.corrections.corners] == ["lower back"]
    assert abs(user.cell("C4-C5", "listhesis_mm") - before) > 1.5
    user.view.press("Delete", end)
    assert user.logic.corrections == Corrections()


def test_a_warning_links_to_its_level_and_its_text_stays_text(user):
    user.detect(replace(phantom().image, warnings=("Look at C3-C4 <b>here</b>.",)))
    label = user.widget.notes.warnings
    assert '<a href="C3-C4">' in label.text and "<b>" not in label.text
    user.widget.actions.act(lambda: user.widget.showPlace("C3-C4"))
    assert user.widget.measure.levels.chosen["level"] == "C3-C4"
    user.detect()
    assert user.widget.measure.levels.chosen is None


def test_the_outline_follows_during_a_drag_which_is_still_one_step(user):
    user.detect()
    node, outline = user.logic.study.find("posterior"), user.logic.study.find("Outline.Canal")
    node.InvokeEvent(node.PointStartInteractionEvent)
    for _ in range(3):
        position = user.handle("posterior", 2) - FORWARD
        node.SetNthControlPointPosition(2, *position)
        slicer.app.processEvents()
    assert np.linalg.norm(slicer.util.arrayFromModelPoints(outline)[:, 1:] - position[1:], axis=1).min() < 0.8
    assert user.logic.corrections == Corrections()
    node.InvokeEvent(node.PointEndInteractionEvent)
    slicer.app.processEvents()
    assert len(user.logic.study.get("History")) == len(user.logic.corrections.posterior_points) == 1


def test_an_edge_point_is_added_by_a_click_and_removed_by_the_delete_key(user):
    user.detect()
    point = (user.handle("posterior", 2) + user.handle("posterior", 3)) / 2 + FORWARD
    user.widget.review.addEdgePoint.click()
    assert "Click where" in user.widget.notes.state.text
    user.view.click(point)
    assert np.allclose(user.logic.corrections.posterior_points, [point], atol=0.4)
    assert not user.widget.review.addEdgePoint.checked
    user.view.press("Delete", point)
    assert user.logic.corrections == Corrections()


def test_a_tool_that_is_put_down_does_nothing(user):
    user.detect()
    user.widget.review.addBody.click()
    user.widget.review.addBody.click()
    user.view.click(user.handle("bodies", "C4") + 8 * UP)
    assert user.logic.corrections == Corrections()


def test_dragging_a_limit_shortens_the_measured_stretch(user):
    user.detect()
    before = user.logic.result.summary["measured_length_mm"]
    user.drag("limits", 0, -20 * UP)
    assert user.logic.result.summary["measured_length_mm"] == pytest.approx(before - 20, abs=3)


def test_a_refused_drag_says_why_and_puts_the_marker_back(user):
    user.detect()
    user.widget.decision.confirm.click()
    upper = user.handle("limits", 0)
    user.view.drag(upper, user.handle("limits", 1) - 8 * UP)
    assert "upper limit must lie" in user.message
    assert np.allclose(user.handle("limits", 0), upper)
    assert user.logic.corrections == Corrections(confirmed=True)


def test_a_body_marker_can_be_dragged_deleted_and_added_again(user):
    user.detect()
    end = user.drag("bodies", "C4", 2 * FORWARD + 2 * UP)
    assert np.allclose(user.handle("bodies", "C4"), end, atol=0.4)
    assert user.names() == NAMES and user.widget.review.body.currentText == "C4"

    user.view.press("Delete", end)
    assert min(np.linalg.norm(user.handle("bodies", n) - end) for n in range(len(user.labels()))) > 5

    user.widget.review.addBody.click()
    user.view.click(end)
    assert user.names() == NAMES
    assert np.allclose(user.handle("bodies", "C4"), end, atol=0.5)
    assert not user.logic.corrections.removed_bodies


def test_the_panel_deletes_the_chosen_body(user):
    user.detect()
    position = user.handle("bodies", "C6")
    user.widget.review.body.currentIndex = NAMES.index("C6")
    user.widget.review.delete.click()
    assert np.allclose(user.logic.corrections.removed_bodies, [position])


def test_one_click_shifts_all_names_and_a_name_given_later_is_taken_as_typed(user):
    user.detect()
    c4 = user.handle("bodies", "C4")
    user.widget.review.shiftDown.click()
    assert np.allclose(user.handle("bodies", "C5"), c4, atol=0.1)
    assert user.logic.result.summary["narrowest_level"] == "C6-C7"

    user.widget.review.body.currentIndex = user.labels().index("C5")
    user.widget.review.name.currentText = "C3"
    assert np.allclose(user.handle("bodies", "C3"), c4, atol=0.1)
    user.widget.review.shiftUp.click()
    assert np.allclose(user.handle("bodies", "C2"), c4, atol=0.1)
    user.widget.decision.reset.click()
    assert np.allclose(user.handle("bodies", "C4"), c4, atol=0.1)
    assert not user.widget.decision.reset.enabled


def test_the_newest_name_wins_and_a_fused_block_stays_fused(user):
    fused = phantom(fused="C5-C6", stenosis=None)
    user.detect(fused.image)
    c3, c5 = (as_point(fused.anatomy.plane.to_ras(fused.anatomy.bodies[n].centre)) for n in (1, 3))
    user.logic.renameBody(c5, "C5+C6")
    assert user.names() == ["C2", "C3", "C4", "C5+C6", "C7", "T1"]
    user.logic.renameBody(c3, "C4")
    assert user.names()[-4:] == ["C4", "C5", "C6+C7", "T1"]
    user.logic.renameBody(c5, "C5+C6")
    assert user.names() == ["C2", "C3", "C4", "C5+C6", "C7", "T1"]


@pytest.mark.parametrize(("typed", "name"), [(" c5", "C5"), ("L4", "C4")])
def test_renaming_a_marker_in_slicers_own_menu(user, typed, name):
    user.detect()
    c4 = user.handle("bodies", "C4")
    user.logic.study.find("bodies").SetNthControlPointLabel(2, typed)
    slicer.app.processEvents()
    assert np.allclose(user.handle("bodies", name), c4, atol=0.1)
    assert ("is not a vertebra's name" in user.message) == (typed == "L4")


def test_another_slice_can_be_chosen(user):
    user.detect()
    user.view.node.JumpSliceByOffsetting(3.33, 0, 0)
    slicer.app.processEvents()
    assert "slice 5" in user.widget.notes.state.text
    user.widget.review.useSlice.click()
    assert np.all(user.logic.result.anatomy.plane.slices == 4)
    assert user.handle("bodies", 0)[0] == pytest.approx(3.33)
    user.widget.decision.undo.click()
    assert user.logic.viewedSlice() == 3


def test_a_click_on_the_cord_rescues_a_refused_scan(user, monkeypatch):
    locate = Robust.locate
    doubt = "No cord was found."
    monkeypatch.setattr(Robust, "locate", lambda *args: replace(locate(*args), unsuitable=(doubt,)))
    user.detect()
    assert doubt in user.message and not user.widget.decision.confirm.enabled
    user.widget.review.addCordPoint.click()
    anatomy = phantom().anatomy
    user.view.click(anatomy.plane.to_ras(anatomy.path[len(anatomy.path) // 2]))
    assert user.names() == NAMES and not user.message
    assert doubt in user.widget.notes.warnings.text


def test_without_names_the_two_limits_are_enough(user, monkeypatch):
    column = Robust.column

    def unnamed(*args):
        found = column(*args)
        return replace(found, bodies=tuple(replace(body, levels=None) for body in found.bodies))

    monkeypatch.setattr(Robust, "column", unnamed)
    user.detect()
    assert set(user.labels()) == {"?"} and "two limits" in user.widget.notes.state.text
    truth = phantom().anatomy
    for end in (0, 1):
        user.view.drag(user.handle("limits", end), truth.plane.to_ras(truth.limits[end]))
    user.widget.decision.confirm.click()
    summary = user.logic.result.summary
    assert user.logic.corrections.confirmed and user.logic.corrections.lower_limit
    assert summary["narrowest_canal_ap_mm"] == pytest.approx(phantom().true_depths_mm("C5-C6")[1], abs=1)
    user.widget.measure.levels.table.setCurrentCell(0, 0)
    assert not user.message


def test_a_curved_neck_is_reviewed_on_its_midsagittal_image(user):
    user.detect(phantom(scoliosis_mm=6, slices=9).image)
    layers, surface = user.view.logic.GetSliceCompositeNode(), user.logic.study.find("Surface")
    assert layers.GetForegroundVolumeID() == surface.GetID()
    assert np.array_equal(slicer.util.arrayFromVolume(surface)[0], user.logic.result.anatomy.plane.pixels)
    for name in ("C2", "T1"):
        user.drag("bodies", name, 2 * FORWARD)
    assert len(user.logic.corrections.bodies) == 2
    user.widget.exit()
    assert not layers.GetForegroundVolumeID()
    user.widget.enter()
    assert layers.GetForegroundVolumeID()
    other = slicer.util.addVolumeFromArray(np.ones((2, 2, 2), np.uint8))
    slicer.util.setSliceViewerLayers(background=other)
    assert not layers.GetForegroundVolumeID()


@pytest.mark.parametrize("by_slicer", [True, False])
def test_a_picture_asks_for_its_pixel_size(user, tmp_path, by_slicer):
    path = tmp_path / "neck.png"
    pixels = (phantom().image.voxels[:, :, 3].T / 5).clip(0, 255).astype(np.uint8)
    Image.fromarray(pixels[:, ::-1]).convert("RGB").save(path)
    user.widget.actions.askForFile = lambda title: str(path)
    if by_slicer:  # slicer-core has no PNG reader, so this makes the node that the application would
        node = slicer.util.addVolumeFromArray(np.array(Image.open(path))[None], nodeClassName="vtkMRMLVectorVolumeNode")
        node.AddDefaultStorageNode(str(path))
        pick(user.widget.scan.selector, node)
    button = user.widget.detectButton if by_slicer else user.widget.scan.loadFile
    user.widget.askForPixelSize = lambda: 0
    button.click()
    assert "pixel size" in user.message and not user.logic.started

    user.widget.askForPixelSize = lambda: 0.6875
    button.click()
    user.widget.detectButton.click()
    assert user.names() == NAMES
    assert user.cell("C3", "canal_ap_mm") == pytest.approx(phantom().true_depths_mm("C3")[1], abs=1)
    user.drag("bodies", "C3", 2 * UP)
    assert len(user.logic.corrections.bodies) == 1


def test_excluding_needs_a_reason_and_can_be_taken_back(user):
    user.detect()
    decision = user.widget.decision
    user.widget.actions.askForReason = lambda: "  "
    decision.exclude.click()
    assert "reason" in user.message
    user.widget.actions.askForReason = lambda: "<b>motion</b>"
    decision.exclude.click()
    assert user.logic.result.corrections.excluded == "<b>motion</b>" and "<b>motion</b>" in user.widget.notes.state.text
    decision.exclude.click()
    assert user.logic.corrections == Corrections()


def test_running_again_adds_no_nodes(user):
    user.detect()
    user.widget.decision.confirm.click()
    before = node_ids()
    user.widget.review.shiftDown.click()
    user.widget.detectButton.click()
    user.widget.decision.reset.click()
    user.widget.decision.confirm.click()
    assert node_ids() == before


def test_every_parameter_has_a_control_and_changing_one_runs_again(user):
    user.detect()
    user.widget.decision.confirm.click()
    controls, specs = user.widget.parameters.controls, user.logic.parameters.specs()
    assert controls.keys() == specs.keys()
    for name, spec in specs.items():
        assert spec.help[:15] in controls[name].toolTip
        assert controls[name].enabled == (spec.method != "published")
        assert not spec.unit or controls[name].suffix == f" {spec.unit}"
        assert not spec.limits or controls[name].value == getattr(user.logic.parameters, name)
    controls["method"].currentText = "published"
    assert user.logic.result.parameters.method == "published"
    assert not user.logic.corrections.confirmed


@settings(max_examples=8, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.lists(st.tuples(st.sampled_from(ROLES), st.integers(0, 6), st.floats(-150, 150), st.floats(-30, 30)), max_size=4)
)
def test_any_drags_give_a_result_or_a_sentence_and_undo_leads_back(user, drags):
    if not user.logic.volume:
        user.detect()
    automatic = user.logic.result.tables
    for role, index, up, forward in drags:
        node = user.logic.study.find(role)
        index %= node.GetNumberOfControlPoints()
        node.SetNthControlPointPosition(index, *(user.handle(role, index) + up * UP + forward * FORWARD))
        slicer.app.processEvents()
        assert user.logic.result and "went wrong" not in user.message and not user.logic.markers.changes()
    while user.logic.canUndo:
        user.widget.decision.undo.click()
    assert user.logic.result.tables == automatic
