"""What only the application shows: its readers, editor, panel, plot view, layouts and DICOM module."""

import re
import zipfile
from dataclasses import replace

import numpy as np
import qt
import SimpleITK as sitk
import slicer
import vtk

import cordseg
from cordseg.cervical.phantom import make_phantom
from cordseg.dti.phantom import make_phantom as make_mouse
from Testing.application import window
from Testing.application.scans import write_series
from Testing.application.tutorials import FORWARD, assert_the_essentials_are_in_view, cell, disc, handle, mask, row_of
from Testing.application.window import WindowTest, WindowView, choose, click, open_module, settle


def detected(image=None, name="Neck"):
    panel = open_module("CervicalCordSeg")
    panel.logic.addScan(image or make_phantom(stenosis={"C5-C6": 0.5}, slices=7).image, name)
    settle()
    click(panel.detectButton)
    return panel


def applied(image=None):
    panel = open_module("DTICordSeg")
    panel.logic.addScan(image or make_mouse(slices=3).image, "Mouse")
    settle()
    click(panel.applyButton)
    return panel


def plot():
    return slicer.app.layoutManager().plotWidget(0).plotView().chart()


def tinted(view, worlds):
    """Whether the view shows a colour at each of these positions."""
    return [np.ptp(view.colour_at(world)) > 10 for world in worlds]


class CervicalFaults(WindowTest):
    def test_a_nifti_file_opens_as_a_volume(self):
        path = str(self.folder / "t2.nii.gz")
        sitk.WriteImage(sitk.GetImageFromArray(np.arange(64, dtype="i2").reshape(4, 4, 4)), path)
        self.assertTrue(slicer.app.coreIOManager().loadFile(path))
        self.assertEqual(slicer.util.getNode("t2*").GetClassName(), "vtkMRMLScalarVolumeNode")

    def test_undo_in_segment_editor_cannot_take_back_a_drag(self):
        panel = detected()
        view, centre = WindowView("Yellow"), handle(panel, "anterior", disc(panel, "C2-C3")) + np.array([0, -2, -7])
        click(panel.decision.edit)
        window.paint("Spinal cord", view, centre, centre + np.array([0, 0, 3]), 3)
        open_module("CervicalCordSeg")
        before, start = cell(panel, "C5-C6", "canal_ap_mm"), handle(panel, "posterior", disc(panel, "C5-C6"))
        view.drag(start, start - 2 * FORWARD)
        dragged = cell(panel, "C5-C6", "canal_ap_mm")
        self.assertGreater(dragged, before + 1)
        click(panel.decision.edit)
        slicer.util.findChild(slicer.modules.SegmentEditorWidget.editor, "UndoButton").click()
        open_module("CervicalCordSeg")
        click(panel.decision.confirm)
        self.assertAlmostEqual(cell(panel, "C5-C6", "canal_ap_mm"), dragged, delta=0.2)
        self.assertEqual(panel.logic.drawnSegments(), ["Spinal cord"])

    def test_warnings_are_in_view_and_lead_to_their_places_also_after_another_module(self):
        doubt = "The outline is unsure at C3-C4, where the scan is faint. Check it there, and drag it if it is wrong."
        panel = detected(replace(make_phantom(slices=7).image, warnings=(doubt, doubt.replace("C3-C4", "its end"))))
        open_module("Data")
        open_module("CervicalCordSeg")
        assert_the_essentials_are_in_view(panel)
        table = panel.measure.levels.table
        self.assertTrue(window.in_view(table) and window.in_view(panel.measure.details))
        self.assertFalse(table.geometry.intersects(panel.measure.details.geometry))
        window.follow_link(panel.notes.warnings)
        self.assertEqual(panel.measure.levels.chosen["level"], "C3-C4")
        self.assertLess(abs(WindowView("Yellow").axes[3, 2] - disc(panel, "C3-C4")[2]), 5)

    def test_the_plot_names_the_levels_and_its_legend_covers_nothing(self):
        detected()
        slicer.util.forceRenderAllViews()
        names = plot().GetAxis(vtk.vtkAxis.LEFT).GetTickLabels()
        self.assertEqual(sorted(map(names.GetValue, range(names.GetNumberOfValues())))[:3], ["C2", "C3", "C4"])
        self.assertFalse(plot().GetLegend().GetInline())
        slicer.util.plot(np.eye(2), 0)
        self.assertTrue(plot().GetLegend().GetInline(), "another module's plot is as Slicer draws it")

    def test_a_saved_scene_needs_no_layout_of_ours_and_has_few_files(self):
        click(detected().decision.confirm)
        self.assertTrue(slicer.util.saveScene(bundle := str(self.folder / "scene.mrb")))
        with zipfile.ZipFile(bundle) as files:
            scene = files.read("scene/scene.mrml").decode()
            data = [name for name in files.namelist() if "/Data/" in name and not name.endswith("schema.tsv")]
        for layout in re.findall(r'currentViewArrangement="(\d+)"', scene):
            self.assertLess(int(layout), slicer.vtkMRMLLayoutNode.SlicerLayoutFinalView)
        self.assertLessEqual(len(data), 6, data)

    def test_a_correction_leaves_show_3d_on(self):
        panel = detected()
        click(panel.decision.edit)
        click(slicer.util.findChild(slicer.modules.SegmentEditorWidget.editor, "Show3DButton"))
        segments = panel.logic.study.find("Segmentation").GetSegmentation()
        self.assertTrue(segments.ContainsRepresentation("Closed surface"))
        open_module("CervicalCordSeg")
        click(panel.review.shiftDown)
        self.assertTrue(segments.GetSegment("C4").GetRepresentation("Closed surface").GetNumberOfPoints())

    def test_confirm_shows_every_body_of_a_curved_neck_in_thin_slices(self):
        panel = detected(make_phantom(scoliosis_mm=6, slices=24, slice_mm=1.0, pixel_mm=1.0).image)
        view = WindowView("Yellow")
        inside = [np.add(panel.logic.bodyPosition(name), (0, 4, -2)) for name in ("C2", "C4", "C6", "T1")]
        self.assertFalse(any(tinted(view, inside)))
        click(panel.decision.confirm)
        self.assertTrue(all(tinted(view, inside)))
        self.assertTrue(slicer.util.saveScene(bundle := str(self.folder / "scene.mrb")))
        open_module("Data")
        slicer.mrmlScene.Clear()
        slicer.util.loadScene(bundle)
        open_module("CervicalCordSeg")
        self.assertTrue(all(tinted(view, inside)))

    def test_a_clean_scan_takes_two_keys_in_a_worklist_and_nothing_carries_over(self):
        for study, name in enumerate("ab", 1):
            write_series([make_phantom(slices=5, seed=study).image], self.folder / "scans" / name, 2, study)
        cordseg.run_batch("cervical", [self.folder / "scans"], self.folder / "out", jobs=1)
        panel = open_module("CervicalCordSeg")
        with window.answering(self.folder / "out"):
            click(panel.worklist.open)
        table, first = panel.measure.levels, panel.logic.volume.GetName()
        assert_the_essentials_are_in_view(panel)
        window.click_row(table.table, row_of(table, "C4"))
        window.control_key("Return")
        window.control_key("N")
        self.assertIn("Scan 2 of 2", panel.worklist.place.text)
        self.assertIsNone(table.chosen)
        window.control_key("B")
        self.assertTrue(panel.logic.corrections.confirmed)
        self.assertEqual(panel.logic.volume.GetName(), first)

    def test_the_brush_survives_the_loss_of_its_nodes_and_its_scene(self):
        for lose in (lambda logic: logic.study.remove("Segmentation"), lambda logic: logic.study.delete(), None):
            panel = detected()
            click(panel.sections.paint)
            lose(panel.logic) if lose else slicer.mrmlScene.Clear()
            settle()
            view = WindowView("Red")
            view.move(view.axes[3], window.NONE)
        self.assertFalse(panel.sections.paint.checked)

    def test_a_scene_of_format_1_opens(self):
        slicer.util.loadScene(str(window.ROOT / "Testing" / "slicer" / "scenes" / "cervical-1.mrb"))
        panel = open_module("CervicalCordSeg")
        self.assertTrue(panel.logic.result and WindowView("Yellow").widget.isVisible())
        self.assertEqual(slicer.util.getNode("Neck measurements as confirmed").GetNumberOfRows(), 13)


class DiffusionFaults(WindowTest):
    def test_the_plot_takes_new_axes_after_a_new_run(self):
        panel = applied(make_mouse(slices=7).image)
        box = panel.logic.study.find("Crop")
        box.SetSize(*np.multiply(box.GetSize(), (1, 1, 3 / 7)))
        settle()
        for reach in (1, 3):
            slicer.util.forceRenderAllViews()
            self.assertAlmostEqual(plot().GetAxis(vtk.vtkAxis.BOTTOM).GetMaximum(), reach, delta=0.5)
            window.control_key("Z")

    def test_the_editor_shows_the_chosen_map_and_a_stroke_plainly(self):
        panel = applied()
        choose(panel.map, "FA")
        click(panel.decision.edit)
        view = WindowView("Red")
        self.assertIs(view.background, panel.logic.study.find("Map.fa"))
        outside = view.axes[3] + 1.4 * view.axes[0]
        before = view.colour_at(outside)
        window.paint("Spinal cord", view, outside, outside + 0.1 * view.axes[1], 0.3)
        self.assertGreater(np.abs(view.colour_at(outside) - before).max(), 40)
        open_module("DTICordSeg")
        self.assertEqual(panel.map.currentText, "FA")
        self.assertIs(view.background, panel.logic.study.find("Map.fa"))

    def test_cancel_logs_nothing(self):
        panel = open_module("DTICordSeg")
        panel.logic.addScan(make_mouse(slices=3).image, "Mouse")
        settle()
        qt.QTimer.singleShot(0, lambda: window.click_at(panel.cancelButton, (5, 5)))
        click(panel.applyButton)
        self.assertIn("cancelled", panel.actions.message.text)
        click(panel.applyButton)
        self.assertTrue(mask(panel, "Spinal cord").any())

    def test_undoing_a_dorsal_side_turns_the_view_back(self):
        panel, view = applied(), WindowView("Red")
        upward = view.axes[1]
        choose(panel.dorsal, "left")
        np.testing.assert_allclose(view.axes[1], [-1, 0, 0], atol=1e-6)
        click(panel.decision.undo)
        np.testing.assert_allclose(view.axes[1], upward, atol=1e-6)
        self.assertNotIn("dorsal_side", panel.parameters.controls)
