"""The first part of a module's Logic: which scan it works on, and that scan's images."""

import json
from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import Generic

from slicer.i18n import tr as _
from slicer.ScriptedLoadableModule import ScriptedLoadableModuleLogic

from cordseg.errors import RefusedError
from cordseg.image import SCAN, AngledImage, Image, Images, as_images, grids, main_image
from cordseg.mrml import database, images, volumes
from cordseg.mrml.images import Options
from cordseg.mrml.nodes import Node, inMemory
from cordseg.mrml.packages import withPackages
from cordseg.mrml.study import VOLUME, Study
from cordseg.workflow import C, P, R, Workflow


class ScanLogic(ScriptedLoadableModuleLogic, Generic[P, C, R]):
    workflow: Workflow[P, C, R]

    def __init__(self) -> None:
        super().__init__()
        self.forget()

    def readFiles(self, files: Sequence[Path], options: Options) -> Images:
        """What the workflow reads from a DICOM study that is given as a list of files."""
        raise NotImplementedError

    def followImages(self) -> None:
        """Called when `images` are new, or another scan's."""

    def forget(self) -> None:
        """Free what is held in memory. All of it can be worked out again from the scene."""
        self._study: Study | None = None
        self._imagesKey: object = None
        self._images: Images = {}

    # Choosing

    @property
    def volume(self) -> Node:
        return self.getParameterNode().GetNodeReference(VOLUME)

    @property
    def study(self) -> Study:
        if not (volume := self.volume):
            raise RefusedError(_("Choose a volume first."))
        if not (self._study and self._study.isOf(volume)):
            self._study = Study.of(volume, self.workflow.name)
        return self._study

    def setVolume(self, volume: Node) -> None:
        """Choose the scan, or None. One that is new to this module starts with the parameters last set.

        One from Slicer's DICOM module passes through our readers, and comes with the series that go with it.
        """
        volume = volume and images.readWith(volume)[SCAN][0]
        if not volume or Study.existing(volume, self.workflow.name):
            self._choose(volume)
        elif database.studyUid(volume):
            self._takeFromDatabase(volume, {"series": database.seriesNumber(volume)})
        else:
            self._choose(volume, images.readWith(volume))

    def _choose(self, volume: Node, slabs: dict[str, list[Node]] | None = None) -> None:
        node = self.getParameterNode()
        if volume:
            study = Study.of(volume, self.workflow.name)
            if study.get("Parameters") is None:
                study.set("Parameters", json.loads(node.GetParameter("Parameters") or "{}"))
                for name, own in (slabs or {}).items():
                    study.setImage(name, own)
        node.SetNodeReferenceID(VOLUME, volume.GetID() if volume else None)

    def load(self, path: str | PathLike[str], **options: object) -> Node:
        """Read a scan as the command line does, with the same reader options, and choose it."""
        path = Path(path).absolute()
        return self.addScan(withPackages(lambda: self.workflow.read(path, options)), path.name, path, options)

    def addScan(
        self, scan: Image | AngledImage | Images, name: str, path: Path | None = None, options: Options | None = None
    ) -> Node:
        """Make volumes of an image, or of named images, and choose them. `path` is what they were read from."""
        slabs = images.addImages(as_images(scan), name)
        self._choose(slabs[SCAN][0], slabs)
        if path:
            images.setFile(self.study, as_images(scan), path, options or {})
        return self.volume

    # Volumes from Slicer's DICOM module

    def preselect(self, volume: Node) -> None:
        """Choose the fitting series of the DICOM study that a volume is of, the first time that it is asked."""
        asked = f"preselected {self.workflow.name}"
        if database.studyUid(volume) and not inMemory(volume).get(asked):
            loaded = database.loadedFromStudy(volume)
            for each in loaded:
                inMemory(each)[asked] = True
            if not any(Study.existing(each, self.workflow.name) for each in loaded):
                self._takeFromDatabase(volume, {})

    def _takeFromDatabase(self, volume: Node, options: Options) -> None:
        """Slicer makes one wrong stack of a series with several echoes, gradients or angles. Ours then stands in."""
        read = withPackages(lambda: self.readFiles(database.filesBeside(database.instances(volume)[0]), options))
        scan, loaded = read[SCAN], database.loadedFromStudy(volume)
        if options and type(scan) is Image and scan.shape == volume.GetImageData().GetDimensions():
            if not images.takeReading(volume, scan):  # the user has changed or moved it
                volumes.addToReading(volume, warnings=scan.warnings, source=scan.source)
            others = {name: image for name, image in read.items() if name != SCAN}
            slabs = {SCAN: [volume]} | images.addImages(others, _("DICOM scan"), loaded)
        else:
            slabs = images.addImages(read, _("DICOM scan"), loaded)
        volumes.addToReading(slabs[SCAN][0], standsFor=database.instances(volume)[0], databaseOptions=dict(options))
        self._choose(slabs[SCAN][0], slabs)

    def restoreOrigins(self) -> None:
        """A saved scene holds no origins. Read them again, if the DICOM files can still be found."""
        study, reading = self.study, volumes.readingOf(self.volume)
        if main_image(self.images).origin:
            return
        path, options = images.fileOf(study, self.images)
        read: Images = {}
        if path:
            read = self.workflow.read(path, options)
        elif files := database.filesBeside(reading.get("standsFor", "")):
            read = self.readFiles(files, reading["databaseOptions"])
        for grid, slab in grids(read).items():
            if grid in study.grids:
                images.takeReading(study.grids[grid], slab)

    # Images

    @property
    def images(self) -> Images:
        """The chosen scan and those that go with it, with their voxels and geometry as they are now."""
        study = self.study
        key = (
            study.node,
            {grid: volumes.changeStamp(volume) for grid, volume in study.grids.items()},
            study.get(images.DOUBTS),
        )
        if key != self._imagesKey:
            self._images, self._imagesKey = images.imagesOf(study), key
            self.followImages()
        return self._images

    @property
    def image(self) -> Image:
        return main_image(self.images)
