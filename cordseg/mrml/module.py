"""What both modules do when Slicer starts."""

from collections.abc import Callable

import slicer
from slicer.i18n import translate
from slicer.ScriptedLoadableModule import ScriptedLoadableModule

from cordseg.image import SCAN, Images
from cordseg.mrml import views
from cordseg.mrml.images import addImages
from cordseg.mrml.keeper import SceneKeeper
from cordseg.mrml.nodes import Node
from cordseg.mrml.packages import EXTENSION


class WorkflowModule(ScriptedLoadableModule):
    def __init__(self, parent: Node) -> None:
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
        SceneKeeper.start()
        self.registerSamples()

    def registerSamples(self) -> None:
        raise NotImplementedError

    def registerSample(self, name: str, thumbnail: str, **source: object) -> None:
        """List a scan in Sample Data. `thumbnail` is a file in the module's Resources/Icons."""
        import SampleData

        SampleData.SampleDataLogic.registerCustomSampleDataSource(
            category=EXTENSION,
            sampleName=name,
            nodeNames=name,
            thumbnailFileName=self.resourcePath(f"Icons/{thumbnail}"),
            **source,
        )

    def registerPhantom(self, name: str, thumbnail: str, makeImages: Callable[[], Images]) -> None:
        """List a phantom in Sample Data. It is made on the spot."""

        def make(_source: object) -> Node:
            volume = addImages(makeImages(), name)[SCAN][0]
            slicer.util.setSliceViewerLayers(background=volume, fit=True)
            return volume

        self.registerSample(name, thumbnail, uris="", fileNames="", customDownloader=make)
