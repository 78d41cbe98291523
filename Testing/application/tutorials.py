"""Both tutorials, step by step."""

import json

import numpy as np
import slicer

from cordseg.mrml.segments import maskOf
from Testing.application import window
from Testing.application.window import WindowTest, WindowView, choose, click, in_view, open_module, picture

RIGHT, FORWARD = np.eye(3)[:2]


def cell(panel, level, column):
    return next(row[column] for row in panel.logic.result.tables["measurements"] if row["level"] == level)


def handle(panel, role, near):
    """Where the marker is that lies nearest to a position."""
    points = slicer.util.arrayFromMarkupsControlPoints(panel.logic.study.find(role), world=True)
    return points[np.linalg.norm(points - near, axis=1).argmin()]


def disc(panel, level):
    return np.mean([panel.logic.bodyPosition(name) for name in level.split("-")], axis=0)


def mask(panel, name):
    return maskOf(panel.logic.study.find("Segmentation"), name, panel.logic.volume)


def row_of(rows, value):
    return [next(iter(row.values())) for row in rows.rows].index(value)


def assert_the_essentials_are_in_view(panel):
    notes, decision = panel.notes, panel.decision
    for control in (notes.finding, notes.warnings, decision.undo, decision.confirm, decision.export):
        assert not control.text or in_view(control), control.text
        assert control.height >= control.heightForWidth(control.width), control.text
    assert in_view(panel.pages.tabs)


class Tutorials(WindowTest):
    def export(self, panel):
        with window.answering(self.folder):
            click(panel.decision.export)
        self.assertTrue((self.folder / "report.html").is_file())
        return json.loads((self.folder / "result.json").read_text(encoding="utf-8"))

    def reopen(self):
        self.assertTrue(slicer.util.saveScene(bundle := str(self.folder / "scene.mrb")))
        slicer.mrmlScene.Clear()
        slicer.util.loadScene(bundle)
        window.settle()

    def correct_a_section(self, panel):
        logic, axial, table = panel.logic, WindowView("Red"), panel.measure.levels

        def area():
            return logic.result.tables["sections"][logic.sections.number]["cord_area_mm2"]

        window.click_row(table.table, row_of(table, "C3-C4"))
        choose(panel.measure.grade, "Your grade at C3-C4: 2")
        self.assertEqual(cell(panel, "C3-C4", "clinician_grade"), 2)
        before, side = area(), handle(panel, "section_cord", axial.axes[3] + 9 * RIGHT)
        axial.drag(side, side + 2 * RIGHT)
        self.assertGreater(area(), before + 2)
        window.control_key("Z")
        click(panel.sections.paint)
        axial.drag(side + 0.5 * RIGHT - 2 * FORWARD, side + 0.5 * RIGHT + 2 * FORWARD)
        self.assertGreater(area(), before + 2)
        picture("cervical-sections")
        window.control_key("Z")
        self.assertEqual(area(), before)
        for _ in range(2):
            click(panel.sections.down)
        before = area()
        click(panel.sections.erase)
        axial.drag(axial.axes[3] + 3 * FORWARD - 3 * RIGHT, axial.axes[3] + 3 * FORWARD + 3 * RIGHT)
        self.assertLess(area(), before - 2)
        click(panel.sections.erase)
        self.assertFalse(logic.editedSegments())

    def test_cervical(self):
        window.sample("CervicalPhantom")
        panel = open_module("CervicalCordSeg")
        logic, view, table = panel.logic, WindowView("Yellow"), panel.measure.levels
        click(panel.detectButton)
        self.assertIn("Cord compressed", panel.notes.finding.text)
        self.assertIn("signal change", panel.notes.finding.text)
        assert_the_essentials_are_in_view(panel)
        narrowest = table.table.visualItemRect(table.table.item(row_of(table, "C5-C6"), 0))
        self.assertTrue(table.table.viewport().rect.contains(narrowest))
        picture("cervical-review")

        before, start = cell(panel, "C6-C7", "canal_ap_mm"), handle(panel, "posterior", disc(panel, "C6-C7"))
        view.drag(start, start + 2 * FORWARD)
        self.assertAlmostEqual(cell(panel, "C6-C7", "canal_ap_mm"), before - 2, delta=0.8)
        window.control_key("Z")
        self.assertEqual(cell(panel, "C6-C7", "canal_ap_mm"), before)

        c4 = logic.bodyPosition("C4")
        click(panel.review.shiftDown)
        self.assertLess(np.linalg.norm(np.subtract(logic.bodyPosition("C5"), c4)), 1)
        view.click(handle(panel, "bodies", c4))
        choose(panel.review.name, "C4")
        self.assertLess(np.linalg.norm(np.subtract(logic.bodyPosition("C4"), c4)), 1)
        click(panel.review.addEdgePoint)
        view.click(start + FORWARD + [0, 0, 7])
        self.assertEqual(len(logic.corrections.posterior_points), 1)
        picture("cervical-correct")
        click(panel.decision.reset)

        window.control_key("Return")
        self.assertTrue(logic.corrections.confirmed)
        window.click_row(table.table, row_of(table, "C5"))
        window.control_key("Down")
        self.assertEqual(table.chosen["level"], "C5-C6")
        self.assertLess(abs(view.axes[3, 2] - disc(panel, "C5-C6")[2]), 5)
        picture("cervical-measure")
        window.follow_link(panel.notes.finding)
        self.assertIn(f">{table.chosen['level']}<", panel.notes.finding.text)

        self.correct_a_section(panel)

        window.click_row(table.table, row_of(table, "C6"))
        before, edge = cell(panel, "C6", "cord_ap_mm"), logic.result.measures.calipers[row_of(table, "C6")].cord[1]
        edge = logic.result.anatomy.plane.to_ras(edge)
        click(panel.decision.edit)
        window.paint("Spinal cord", view, edge + np.array([0, 0.7, 4]), edge - [0, 0.7, 4], 3)
        open_module("CervicalCordSeg")
        click(panel.decision.confirm)
        self.assertGreater(cell(panel, "C6", "cord_ap_mm"), before + 0.5)

        self.assertTrue(self.export(panel)["confirmed"])
        figures = logic.result.tables["measurements"]
        self.reopen()
        self.assertTrue(logic.corrections.confirmed and view.widget.isVisible())
        self.assertEqual(logic.result.tables["measurements"], figures)

    def test_diffusion(self):
        window.sample("DTIContusedPhantom")
        panel = open_module("DTICordSeg")
        logic, view = panel.logic, WindowView("Red")
        self.assertIn("Apply", panel.notes.state.text)
        picture("dti-crop")
        box = logic.study.find("Crop")
        width, matrix = box.GetSize()[0], slicer.util.arrayFromVTKMatrix(box.GetObjectToWorldMatrix())
        side = matrix[:3, 3] + matrix[:3, 0] * width / 2
        view.drag(side, side + 0.3 * matrix[:3, 0])
        self.assertAlmostEqual(box.GetSize()[0], width + 0.3, delta=0.1)
        click(panel.automaticCrop)
        self.assertIsNone(logic.corrections.crop)

        click(panel.applyButton)
        self.assertIn("slice 3", panel.notes.finding.text)
        self.assertFalse(panel.progressBar.isVisible())
        assert_the_essentials_are_in_view(panel)
        picture("dti-review")

        window.click_row(panel.table.table, 0)
        choose(panel.map, "FA")
        choose(panel.stage, "White matter class")
        self.assertIs(view.background, logic.study.find("Map.fa"))
        picture("dti-stage")

        window.follow_link(panel.notes.finding)
        self.assertEqual(panel.table.chosen["slice"], 3)
        before = logic.result.summary["hemorrhage_volume_mm3"]
        click(panel.decision.edit)
        window.paint("Hemorrhage", view, view.axes[3] - 0.5 * view.axes[0], view.axes[3] - 0.3 * view.axes[0], 0.25)
        open_module("DTICordSeg")
        click(panel.decision.measureEdits)
        self.assertGreater(logic.result.summary["hemorrhage_volume_mm3"], before)

        window.control_key("Return")
        self.assertTrue(self.export(panel)["confirmed"])
        painted = mask(panel, "Hemorrhage")
        self.reopen()
        self.assertTrue(logic.corrections.confirmed and np.array_equal(mask(panel, "Hemorrhage"), painted))

    def test_self_tests(self):
        for name in ("CervicalCordSeg", "DTICordSeg"):
            open_module(name)
            slicer.selfTests[name]()
