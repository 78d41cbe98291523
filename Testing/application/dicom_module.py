"""Studies that come through Slicer's DICOM module, and results that go back into its database."""

from contextlib import ExitStack
from dataclasses import replace

import pydicom
import slicer
from DICOMLib import DICOMUtils

from cordseg.cervical.phantom import make_phantom
from cordseg.dti.phantom import make_phantom as make_mouse
from Testing.application.scans import NUMBER, write_series
from Testing.application.window import WindowTest, click, open_module


class DicomModule(WindowTest):
    def load_study(self):
        stack = ExitStack()
        self.addCleanup(stack.close)
        self.database = stack.enter_context(DICOMUtils.TemporaryDICOMDatabase(str(self.folder / "database")))
        DICOMUtils.importDicom(str(self.folder / "study"), self.database)
        return [slicer.util.getNode(each) for each in DICOMUtils.loadPatientByUID(self.database.patients()[0])]

    def test_both_t2_series_are_preselected_and_the_results_go_into_their_study(self):
        phantom = make_phantom(stenosis={"C5-C6": 0.5}, slices=5)
        image = phantom.image
        write_series(phantom.axial().slabs, self.folder / "study", 4)
        write_series([image], self.folder / "study", 2)
        t1 = replace(image, voxels=image.voxels.max() - image.voxels)
        write_series([t1], self.folder / "study", 3, EchoTime=9, RepetitionTime=500)
        loaded = {volume.GetName()[0]: volume for volume in self.load_study()}
        self.forget_log()  # Slicer's own remarks on a series at several angles
        slicer.util.setSliceViewerLayers(background=loaded["3"])
        panel = open_module("CervicalCordSeg")
        self.assertIs(panel.logic.volume, loaded["2"])
        click(panel.detectButton)
        self.assertEqual(len(panel.logic.result.axial.sections), sum(slab.shape[2] for slab in phantom.axial().slabs))
        click(panel.decision.confirm)
        panel.logic.export(out := self.folder / "out")
        self.assertNotIn("Example", (out / "report.html").read_text(encoding="utf-8"))
        self.assertNotIn("Example", (out / "result.json").read_text(encoding="utf-8"))

        click(panel.share.dicom)
        series = self.database.seriesForStudy("2.25.1")
        firsts = [pydicom.dcmread(self.database.filesForSeries(each)[0]) for each in series]
        self.assertLessEqual({"SEG", "SR"}, {each.Modality for each in firsts}, panel.actions.message.text)
        self.assertEqual({each.PatientID for each in firsts}, {NUMBER})

        panel.logic.setVolume(loaded["3"])
        self.assertIn("echo time of 9 ms", " ".join(panel.logic.image.warnings))

    def test_a_diffusion_series_is_read_with_its_gradients(self):
        write_series([make_mouse(slices=3, size=96).image], self.folder / "study", 5)
        self.load_study()
        self.forget_log()  # Slicer's own remarks on making one stack of it
        panel = open_module("DTICordSeg")
        click(panel.applyButton)
        self.assertEqual(panel.logic.result.summary["epicentre_slice"], 1)
