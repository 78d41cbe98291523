"""The module's self-test: the whole workflow on a phantom, with no download."""

import csv
import tempfile
from pathlib import Path

import numpy as np
import slicer
from slicer.ScriptedLoadableModule import ScriptedLoadableModuleTest

from cordseg.dti.segments import CORD, HEMORRHAGE, SPARED
from cordseg.mrml import segments
from DTICordSegLib.logic import DTICordSegLogic

LEAST_OVERLAPS = {CORD: 0.95, HEMORRHAGE: 0.85, SPARED: 0.88}


class DTICordSegTest(ScriptedLoadableModuleTest):
    def setUp(self) -> None:
        slicer.mrmlScene.Clear()

    def test_cropApplyMeasure(self) -> None:
        from cordseg.agreement import jaccard  # here, to spare Slicer's start-up
        from cordseg.dti.phantom import make_phantom

        phantom = make_phantom(injury=1, hemorrhage="edge", roll_degrees=90)
        logic = DTICordSegLogic()
        volume = logic.addScan(phantom.image, "Phantom")

        self.delayDisplay("Finding the cord, and widening the box")
        box = logic.findCrop()
        logic.showMap("mean_dwi")
        logic.showSlice()
        box.SetSize(*np.multiply(box.GetSize(), (1.2, 1.2, 1)))
        logic.applyMarkups()
        self.assertIsNotNone(logic.corrections.crop)

        self.delayDisplay("Applying")
        result = logic.apply()
        self.assertGreater(np.dot(result.dorsal, phantom.dorsal), 0.98)
        for name, least in LEAST_OVERLAPS.items():
            self.assertGreater(jaccard(segments.maskOf(logic.segment(), name, volume), phantom.mask(name)), least, name)
        self.assertEqual(result.summary["epicentre_slice"], 2)
        self.assertEqual(result.summary["epicentre_spared_white_matter_percent"], 0)
        axial = slicer.util.arrayFromVolume(logic.fitTensors()["ad"]).T
        self.assertAlmostEqual(float(np.median(axial[phantom.mask(SPARED)])), 2.01, delta=0.1)

        self.delayDisplay("Setting the wrong dorsal side, and taking that back")
        logic.setDorsal("left")
        self.assertGreater(
            logic.requireResult().summary["dorsal_column_volume_mm3"], result.summary["dorsal_column_volume_mm3"]
        )
        logic.undo()
        self.assertEqual(logic.confirm().summary, result.summary)

        self.delayDisplay("Exporting")
        with tempfile.TemporaryDirectory() as folder:
            logic.export(folder)
            rows = csv.DictReader(Path(folder, "measurements.csv").read_text(encoding="utf-8-sig").splitlines())
            self.assertEqual([float(row["distance_mm"]) for row in rows], [-2, -1, 0, 1, 2])
            self.assertEqual(logic.measure().GetNumberOfRows(), 5)
        self.delayDisplay("Passed")
