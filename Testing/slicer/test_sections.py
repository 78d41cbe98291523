"""Cross-sections: the axial view, the cord's surface, and clicks, drags and painting in a section."""

import functools
from dataclasses import replace

import numpy as np
import pytest
import slicer

from cordseg.cervical.corrections import Corrections
from cordseg.cervical.phantom import make_phantom
from cordseg.cervical.segments import CORD
from cordseg.image import AngledImage
from cordseg.mrml import segments
from cordseg.mrml.images import addImages
from Testing.host.view import pick

RIGHT = np.array([1.0, 0, 0])


@functools.cache
def images():
    phantom = make_phantom(herniation={"C3-C4": (0.5, -4.0)}, slices=7)
    return {"scan": phantom.image, "axial": phantom.axial()}


@pytest.fixture
def axial(views):
    return views("Red")


def detect(user, *names):
    given = [images()[name] for name in names]
    user.logic.addScan(dict(zip(("scan", "axial"), given, strict=False)), "Neck")
    slicer.app.processEvents()
    user.widget.detectButton.click()
    assert not user.message


def section(user):
    return user.logic.result.tables["sections"][user.logic.sections.number]


def centre(view):
    return slicer.util.arrayFromVTKMatrix(view.node.GetSliceToRAS())[:3, 3]


def test_the_axial_view_opens_on_the_worst_section_and_follows_the_chosen_level(user, axial):
    detect(user, "scan", "axial")
    assert (section(user)["level"], section(user)["compression_side"]) == ("C3-C4", "left")
    table = user.widget.measure.levels
    table.table.setCurrentCell([row["level"] for row in table.rows].index("C6-C7"), 0)
    row, study = section(user), user.logic.study
    assert row["level"] == "C6-C7" and "C6-C7" in user.widget.sections.figures.text
    assert centre(axial) == pytest.approx([row["r_mm"], row["a_mm"], row["s_mm"]], abs=0.02)
    assert axial.logic.GetBackgroundLayer().GetVolumeNode() is study.grids[user.logic.sections.grid]
    assert slicer.util.arrayFromVTKMatrix(axial.node.GetSliceToRAS())[0, 0] < -0.9, "the patient's left is on the right"
    assert not study.find("bodies").GetDisplayNode().GetVisibility(axial.node.GetID())
    assert not user.shown(study.find("section_cord"))
    heights = slicer.util.arrayFromModelPoints(study.find("Cord3D"))[:, 2]
    assert heights.min() < user.logic.bodyPosition("C7")[2] < user.logic.bodyPosition("C3")[2] < heights.max()


@pytest.mark.parametrize("names", [("scan", "axial"), ("scan",), ("axial",)], ids="+".join)
def test_a_section_is_scrolled_to_dragged_and_undone(user, axial, names):
    detect(user, *names)
    first = user.logic.sections.number
    axial.node.SetSliceOffset(axial.node.GetSliceOffset() + 0.5)
    slicer.app.processEvents()
    assert abs(user.logic.sections.number - first) == 1
    user.widget.sections.down.click()
    before, start = section(user), user.handle("section_cord", 0)
    for reach in (1, 2):
        axial.drag(user.handle("section_cord", 0), start + reach * RIGHT)
    assert len(user.logic.corrections.section_cord_points) == 1
    assert section(user)["cord_width_mm"] == pytest.approx(before["cord_width_mm"] + 2, abs=0.7)
    user.widget.decision.confirm.click()
    assert user.logic.study.find("Table.sections").GetNumberOfRows() == len(user.logic.result.tables["sections"])
    for _ in range(2):
        user.widget.decision.undo.click()
    assert section(user) == before


def test_one_click_says_where_a_sections_cord_is(user, axial):
    detect(user, "scan", "axial")
    for offset in (1, -1):
        user.widget.sections.centre.click()
        axial.click(position := centre(axial) + offset * 2.5 * RIGHT)
    assert np.allclose(user.logic.corrections.section_centres, [position], atol=0.3)


def test_paint_on_two_slabs_is_measured_saved_and_undone_in_one_step(user, axial, reopen_scene):
    detect(user, "scan", "axial")
    logic, areas = user.logic, {}
    logic.segment()
    for level in ("C4-C5", "C6-C7"):
        logic.showLevel(level)
        grid, areas[level] = logic.sections.grid, section(user)["cord_area_mm2"]
        cord = segments.maskByKey(logic.study, segments.key(grid, CORD))
        thinner = (cord & np.roll(cord, 3, axis=1)).T.astype(np.uint8)
        node = segments.nodes(logic.study)[grid]
        slicer.util.updateSegmentBinaryLabelmapFromArray(thinner, node, CORD, logic.study.grids[grid])
        logic.measureEdits(asOneStep=True)
        assert section(user)["cord_area_mm2"] < 0.9 * areas[level]
    assert len(logic.corrections.axial_masks) == 2 and not logic.corrections.masks
    axial.drag(start := user.handle("section_cord", 0), start + 2 * RIGHT)
    assert "as it was painted" in user.message

    reopen_scene()
    logic.undo()
    logic.showLevel("C6-C7")
    assert section(user)["cord_area_mm2"] == areas["C6-C7"] and not logic.editedSegments()


def test_an_axial_series_can_be_added_and_its_marks_do_not_pass_to_another(user, axial):
    detect(user, "scan")
    slabs = addImages({"scan": images()["axial"]}, "Axial")["scan"]
    pick(user.widget.axial, slabs[2])
    assert user.logic.study.volumes["axial"] == slabs and section(user)["plane"] == "axial"
    axial.drag(start := user.handle("section_cord", 0), start + RIGHT)
    user.widget.decision.confirm.click()

    far = [
        replace(slab, to_ras=slab.to_ras + np.outer([0, 0, 500, 0], [0, 0, 0, 1])) for slab in images()["axial"].slabs
    ]
    pick(user.widget.axial, addImages({"scan": AngledImage(tuple(far[:2]))}, "Far")["scan"][0])
    assert user.logic.corrections == Corrections() and "outside the sagittal scan" in user.widget.notes.warnings.text
    pick(user.widget.axial, user.logic.volume)
    assert "an axial series to go with it" in user.message
    pick(user.widget.axial, None)
    assert list(user.logic.images) == ["scan"]
