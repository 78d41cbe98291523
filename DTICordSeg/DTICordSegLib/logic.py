"""The module's scripting interface. It runs with no GUI.

Positions are in the volume's own RAS coordinates, in millimetres: those of `corrections.json`.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, cast

import numpy as np
from slicer.i18n import tr as _

from cordseg.dti.corrections import Corrections
from cordseg.dti.edits import reconcile
from cordseg.dti.parameters import SIDES, Parameters
from cordseg.dti.pipeline import Pipeline, Progress
from cordseg.dti.result import DtiResult
from cordseg.dti.scan import FittedScan
from cordseg.dti.segments import CORD, SEGMENTS
from cordseg.errors import RefusedError
from cordseg.image import SCAN, DiffusionImage, Images, Point, as_images
from cordseg.io.options import DiffusionOptions
from cordseg.mrml import plots, segments, tables
from cordseg.mrml.editing import Masks
from cordseg.mrml.images import Options
from cordseg.mrml.logic import WorkflowLogic
from cordseg.mrml.nodes import Node
from cordseg.result import Segmentation
from cordseg.workflows import DTI
from DTICordSegLib import findings, handles, pictures

MEASUREMENTS = "Table.measurements"


class DTICordSegLogic(WorkflowLogic[Parameters, Corrections, DtiResult]):
    workflow = DTI
    progress: Progress | None = None
    """Called during every run. To cancel one, raise `RefusedError` from it."""

    def forget(self) -> None:
        super().forget()
        self._written: dict[str, object] = {}
        self._preview: tuple[object, DtiResult | None] = (None, None)

    @property
    def pipeline(self) -> Pipeline:
        return cast(Pipeline, super().pipeline)

    def readFiles(self, files: Sequence[Path], options: Options) -> Images:
        from cordseg.io.listed import read_diffusion_files

        return as_images(read_diffusion_files(files, DiffusionOptions(series=str(options.get("series", "")))))

    def compute(self, corrections: Corrections) -> DtiResult:
        self._acquired()
        return self.pipeline.run(corrections, self.progress)

    @property
    def scan(self) -> FittedScan:
        """The chosen volume's tensors, mean images and slices: with the motion undone, once the cord has been found."""
        return self.draft.scan if self.draft else self._acquired()

    def _acquired(self) -> FittedScan:
        if not isinstance(self.image, DiffusionImage) and len(self.images) == 1:
            raise RefusedError(_("This is not a diffusion volume. Load the scan with Load file or Load folder."))
        return self.pipeline.scan()

    # The paper's stages, each of which runs those before it

    def fitTensors(self) -> dict[str, Node]:
        """The mean images and the tensor maps as volumes, by name. They need no cord."""
        return {name: self.map(name) for name in dict.fromkeys([*pictures.titles(), *self.scan.maps])}

    def map(self, name: str) -> Node:
        """One of the volumes of `fitTensors`."""
        role, scan = pictures.mapRole(name), self.scan
        if not self._isWritten(role, scan):
            pictures.writeMap(self.study, scan, name)
        return self.study.find(role)

    def findCrop(self) -> Node:
        """Find the cord and the dorsal side, and show them as a box and a marker. Returns the box."""
        result = self.result
        if not self.started:
            self._preview = (self._inputs(), None)
            try:
                result = self.compute(self.corrections)
            except RefusedError:
                self._placeHandles(None)
                raise
            self._preview = (self._inputs(), result)
        self._placeHandles(result)
        return self.study.find(handles.CROP)

    def apply(self, volume: Node = None) -> DtiResult:
        """Make the maps, segments, tables and plot of a volume, or of the chosen one."""
        if volume:
            self.setVolume(volume)
        return self.run()

    def measure(self) -> Node:
        """The table of slices, with any edited segments measured as they are."""
        self.requireResult()
        self.measureEdits()
        return self.study.find(MEASUREMENTS)

    def showStage(self, name: str) -> Node:
        """Show one of `result.stages` as a segmentation, in place of the segments. "" shows those again."""
        result = self.requireResult()
        if name and name not in result.stages:
            raise RefusedError(_("There is no such stage. There are: {names}.").format(names=", ".join(result.stages)))
        self.study.set(pictures.STAGE, name)
        return pictures.writeStage(self.study, result, name)

    # Corrections

    @property
    def draft(self) -> DtiResult | None:
        """The result or, before Apply, the one that `findCrop` drew."""
        if not self.volume or self.started:
            return self.result
        return self._preview[1] if self._preview[0] == self._inputs() else None

    def setCrop(self, corners: tuple[Point, Point] | None) -> None:
        """Work between two opposite corners. None finds the cord in the full field."""
        self._correctAndDraw(crop=corners and tuple(tuple(map(float, corner)) for corner in corners))

    def setDorsal(self, side: str | Point | None) -> None:
        """A RAS direction, or the header's name for a side, such as "anterior". None estimates it."""
        direction = SIDES[side] if isinstance(side, str) else side
        self._correctAndDraw(dorsal=direction and tuple(map(float, direction)))

    def applyMarkups(self) -> None:
        """Take the box and the marker as corrections, if they have been moved."""
        if (
            self.volume
            and handles.PLACED in self.study.scratch
            and (moves := handles.moves(self.study, self.scan.stack))
        ):
            self._correctAndDraw(**moves)

    def _correctAndDraw(self, **changes: Any) -> None:
        self.correct(**changes)
        if not self.started:
            self.findCrop()

    def update(self, run: bool = True) -> None:
        super().update(run)
        if run and self.volume and not self.started and self._preview[0] != self._inputs():
            self._preview = (self._inputs(), None)  # a scan that is refused is not tried again and again
            self.findCrop()

    def correctionsFor(self, edited: Masks) -> dict[str, Any]:
        """The parts are made to agree with each other. With no result, a painted cord is what lifts the refusal."""
        stack, shown = self.scan.stack, self.result.segmentation if self.result else self._blank()
        before = {segment.name: stack.view(shown.mask(segment.name)) for segment in SEGMENTS}
        now = {name: stack.view(mask) for name, mask in edited.items()}
        masks = reconcile(before, now, [mask.name for mask in self.corrections.masks])
        return {"masks": self.withMasks((), {name: stack.on_scan(mask) for name, mask in masks.items()})}

    def prepareEditor(self, grid: str = SCAN) -> None:
        if self.result:
            self.showStage("")
        super().prepareEditor(grid)

    def editorSource(self, grid: str) -> Node:
        return self.map(pictures.shownMap(self.study))

    # Showing

    def writeSegments(self) -> Node:
        node = super().writeSegments()
        node.GetDisplayNode().SetSegmentOpacity2DFill(CORD, 0)  # which would tint all its parts
        return node

    def show(self, result: DtiResult | None) -> None:
        study = self.study
        try:
            self.fitTensors()
        except RefusedError:
            return
        self._placeHandles(result)
        if result is None:
            self._written.pop(segments.SEGMENTATION, None)
            segments.write(study, {SCAN: self._blank()}, self.editedSegments())
            plots.removePlot(study)
        elif not self._isWritten(segments.SEGMENTATION, result.parts):
            self.writeSegments()
        pictures.writeStage(study, result, study.get(pictures.STAGE, ""))
        if result:
            tables.writeTables(study, result)
            findings.drawPlot(study, result)

    def showSlice(self, number: int | None = None) -> None:
        """Turn the Red view to a slice of the file: by default the epicentre, or the middle one."""
        result, stack = self.draft, self.scan.stack
        if number is None:
            number = handles.middleSlice(result) if result else stack.shape[0] // 2
        pictures.showSlice(self.study, stack, number, result)

    def showPlot(self, name: str) -> None:
        """Plot the `areas` along the cord, or the `motion` from volume to volume."""
        self.study.set(findings.PLOT, name)
        findings.drawPlot(self.study, self.requireResult())

    def showMap(self, name: str) -> None:
        """Make one of the scalar maps the views' background."""
        self.map(name)
        pictures.showMap(self.study, name)

    def _placeHandles(self, result: DtiResult | None) -> None:
        """With no result, the box is the user's, or else the middle of the field for the user to move."""
        stack = self.scan.stack
        middle = (slice(0, stack.shape[0]), *(slice(size // 4, size - size // 4) for size in stack.shape[1:]))
        crop = result.crop if result else self.corrections.crop or stack.corners(middle)
        handles.place(self.study, stack, crop, result)

    def _blank(self) -> Segmentation:
        return Segmentation((np.zeros(self.image.shape, np.uint8),) * 2, SEGMENTS)

    def _isWritten(self, role: str, source: object) -> bool:
        """Whether the node in a role was last written from `source`. From now on, it counts as so."""
        written = self._written.get(role) is source and bool(self.study.find(role))
        self._written[role] = source
        return written
