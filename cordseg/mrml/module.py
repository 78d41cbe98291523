"""What both modules do when Slicer starts."""

from collections.abc import Callable
from typing import Any

import slicer
from slicer.i18n import translate
from slicer.ScriptedLoadableModule import ScriptedLoadableModule

from cordseg.image import Image
from cordseg.mrml import views, volumes

EXTENSION = "SpinalCordSeg"


class WorkflowModule(ScriptedLoadableModule):
    def __init__(self, parent: Any) -> None:
        super().__init__(parent)
        parent.categories = [translate("qSlicerAbstractCoreModule", "Segmentation")]
        # A dependency loads early, and the first reader to load wins a tie for a file. Naming Segmentations here would
        # make Slicer open every NIfTI file as one. The other modules are needed only after start-up.
        parent.dependencies = ["Volumes", "SampleData"]
        parent.contributors = ["The SpinalCordSeg contributors"]
        if slicer.util.mainWindow():  # added to a Slicer that is already running
            self.onStartupCompleted()
        else:
            slicer.app.connect("startupCompleted()", self.onStartupCompleted)

    def onStartupCompleted(self) -> None:
        views.registerLayouts()
        views.MarksKeeper.start()
        self.registerSamples()

    def registerSamples(self) -> None:
        raise NotImplementedError

    def registerSample(self, name: str, thumbnail: str, **source: Any) -> None:
        """List a scan in Sample Data. `thumbnail` is a file in the module's Resources/Icons."""
        import SampleData

        SampleData.SampleDataLogic.registerCustomSampleDataSource(
            category=EXTENSION,
            sampleName=name,
            nodeNames=name,
            thumbnailFileName=self.resourcePath(f"Icons/{thumbnail}"),
            **source,
        )

    def registerPhantom(self, name: str, thumbnail: str, make_image: Callable[[], Image]) -> None:
        """List a phantom in Sample Data. It is made on the spot."""

        def make(_source: Any) -> volumes.Node:
            volume = volumes.addVolume(make_image(), name)
            slicer.util.setSliceViewerLayers(background=volume, fit=True)
            return volume

        self.registerSample(name, thumbnail, uris="", fileNames="", customDownloader=make)
