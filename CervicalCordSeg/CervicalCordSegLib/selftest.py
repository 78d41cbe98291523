"""The module's self-test: the whole workflow on a phantom, with no download."""

import csv
import tempfile
from pathlib import Path

import numpy as np
import slicer
from slicer.ScriptedLoadableModule import ScriptedLoadableModuleTest

from CervicalCordSegLib import handles
from CervicalCordSegLib.logic import CervicalCordSegLogic
from CervicalCordSegLib.review import MEASUREMENTS
from cordseg.cervical.masks import rasterise
from cordseg.cervical.segments import CORD
from cordseg.image import AXIAL, SCAN, as_point
from cordseg.mrml import segments

NAMES = ["C2", "C3", "C4", "C5", "C6", "C7", "T1"]


class CervicalCordSegTest(ScriptedLoadableModuleTest):
    def setUp(self) -> None:
        slicer.mrmlScene.Clear()

    def test_detectReviewMeasure(self) -> None:
        from cordseg.agreement import jaccard  # here, to spare Slicer's start-up
        from cordseg.cervical.phantom import make_phantom

        phantom = make_phantom(stenosis={"C5-C6": 0.5}, herniation={"C3-C4": (0.5, -4.0)})
        logic = CervicalCordSegLogic()
        volume = logic.addScan({SCAN: phantom.image, AXIAL: phantom.axial()}, "Phantom")
        slicer.util.setSliceViewerLayers(background=volume)

        self.delayDisplay("Detecting")
        logic.detect()
        result = logic.requireNeck()
        logic.showNeck()
        self.assertEqual([body.name for body in result.anatomy.bodies], NAMES)
        for found, true in zip(result.anatomy.bodies, phantom.anatomy.bodies, strict=True):
            self.assertLess(abs(found.lower_plate[:, 0].mean() - true.lower_plate[:, 0].mean()), 2, found.name)

        self.delayDisplay("Renaming a body, and taking that back")
        logic.renameBody(logic.bodyPosition("C4"), "C5")
        self.assertEqual(
            logic.findBodies().GetNthControlPointLabel(logic.findBodies().GetNumberOfControlPoints() - 1), "T1"
        )
        self.assertLess(
            np.linalg.norm(logic.requireNeck().anatomy.bodies[-1].centre - result.anatomy.bodies[-2].centre), 3
        )
        logic.undo()

        self.delayDisplay("Moving the canal's back edge")
        back = logic.study.find("posterior")
        moved = np.add(back.GetNthControlPointPosition(1), [0, -2, 0])
        back.SetNthControlPointPosition(1, *moved)
        logic.applyMarkups()
        anatomy = logic.requireNeck().anatomy
        self.assertLess(
            np.linalg.norm(anatomy.canal.posterior - anatomy.plane.stack.from_ras(moved), axis=1).min(), 0.8
        )

        self.delayDisplay("Finding the herniation on the axial series, and widening the cord there")
        (dented,) = (row for row in result.tables["measurements"] if row["level"] == "C3-C4")
        self.assertEqual(dented["compression_side"], "left")
        logic.showLevel("C3-C4")
        number, side = logic.sections.number, logic.study.find("section_cord").GetNthControlPointPosition(0)
        before = logic.requireResult().tables["sections"][number]
        self.assertEqual((before["level"], before["plane"]), ("C3-C4", "axial"))
        logic.sections.addCordPoint(as_point(np.add(side, [2, 0, 0])))
        self.assertGreater(logic.requireResult().tables["sections"][number]["cord_area_mm2"], before["cord_area_mm2"])
        logic.undo()

        self.delayDisplay("Confirming")
        logic.confirm()
        result = logic.requireNeck()
        self.assertEqual(result.summary["narrowest_level"], "C5-C6")
        cordMm, canalMm = phantom.true_depths_mm("C5-C6")
        self.assertAlmostEqual(result.summary["narrowest_cord_ap_mm"], cordMm, delta=1)
        self.assertAlmostEqual(result.summary["narrowest_canal_ap_mm"], canalMm, delta=1)
        (healthy,) = (row for row in result.tables["measurements"] if row["level"] == "C4-C5")
        self.assertAlmostEqual(float(healthy["cord_area_mm2"] or 0) / phantom.true_areas_mm2("C4-C5")[0], 1, delta=0.08)
        cord = segments.maskOf(logic.study.find(segments.SEGMENTATION), CORD, volume)
        midline = rasterise(phantom.anatomy).mask(CORD)
        self.assertGreater(jaccard(cord & midline.any(axis=(0, 1)), midline), 0.8)
        self.assertTrue(segments.maskByKey(logic.study, segments.key(AXIAL, CORD)).any())
        self.assertEqual(logic.study.find(MEASUREMENTS).GetNumberOfRows(), 2 * len(NAMES) - 1)
        self.assertEqual(logic.study.find(handles.LIMITS).GetNumberOfControlPoints(), 2)

        self.delayDisplay("Exporting")
        with tempfile.TemporaryDirectory() as folder:
            logic.export(folder)
            rows = csv.DictReader(Path(folder, "measurements.csv").read_text(encoding="utf-8-sig").splitlines())
            self.assertEqual([row["level"] for row in rows if row["kind"] == "body"], NAMES)
            self.assertIn("C5-C6", Path(folder, "report.html").read_text(encoding="utf-8"))
        self.delayDisplay("Passed")
