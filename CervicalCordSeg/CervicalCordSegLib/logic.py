"""The module's scripting interface. It runs with no GUI.

Positions are in the volume's own RAS coordinates, in millimetres: those of `corrections.json`.
"""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np
import slicer
from slicer.i18n import tr as _

from CervicalCordSegLib import findings, handles, outlines
from CervicalCordSegLib.edits import Editor
from cordseg.cervical import curves
from cordseg.cervical.levels import levels_of
from cordseg.cervical.masks import CANAL, CORD
from cordseg.cervical.plane import Stack
from cordseg.cervical.result import CervicalResult
from cordseg.errors import RefusedError
from cordseg.image import Point, as_point
from cordseg.io.formats import Format, format_by_name
from cordseg.mrml import segments, views, volumes
from cordseg.mrml.logic import WorkflowLogic
from cordseg.mrml.volumes import Node
from cordseg.workflows import CERVICAL

VIEW = "Yellow"
MEASUREMENTS = "Table.measurements"
MARGIN_MM = np.array([25.0, 45.0])
"""Shown above and below, and before and behind, the canal: enough for the skull base and the bodies."""
LEVEL_FIELD_MM = 75.0
WINDOW_PERCENTILE = 99.5
"""Of the signal in and beside the canal, so that CSF is white and fat elsewhere does not dim the cord."""
CURVE_STEP_MM = 3.0


class CervicalCordSegLogic(WorkflowLogic):
    workflow = CERVICAL
    measuredSegments = (CORD, CANAL)

    def forget(self) -> None:
        super().forget()
        self.handles: handles.Handles | None = None
        self._segmented: Any = None

    # Detect

    def detect(self, volume: Node = None) -> CervicalResult:
        """Find the cord, the canal and the bodies in a volume, or in the chosen one, and draw them for review."""
        if volume:
            self.setVolume(volume)
        if self.picturePath:
            raise RefusedError(_("This volume is a picture, which does not record its scale. Set its pixel size."))
        return self.run()

    @property
    def picturePath(self) -> Path | None:
        """The file of a chosen volume that Slicer read from a picture, with no scale and no orientation."""
        storage = self.volume.GetStorageNode() if self.volume else None
        path = Path(storage.GetFileName() or "") if storage and not volumes.readingOf(self.volume) else Path()
        return path if format_by_name(path) is Format.PICTURE else None

    def setPixelSize(self, millimetres: float) -> Node:
        """Read the chosen picture again as a sagittal slice to scale, and choose that new volume."""
        path = self.picturePath
        if not path:
            raise RefusedError(_("This volume is not a picture, and already has its scale."))
        stack = (
            self.volume.GetImageData().GetDimensions()[2] > 1
            and self.volume.GetStorageNode().GetNumberOfFileNames() > 1
        )
        return self.load(path.parent if stack else path, pixel_size_mm=millimetres)

    # The paper's stages, each of which runs those before it

    def findCord(self) -> Node:
        """The cord's path in the midsagittal slice, as a curve."""
        return self._curve("Stage.Path", _("cord path"), self.pipeline.locate(self.corrections).path)

    def findCanal(self) -> tuple[Node, Node]:
        """The canal's front and back edges along the whole path, as curves."""
        edges = self.pipeline.canal(self.corrections).edges
        front = self._curve("Stage.Front", _("whole front edge"), edges.anterior)
        return front, self._curve("Stage.Back", _("whole back edge"), edges.posterior)

    def findBodies(self) -> Node:
        """The named bodies, as a point list."""
        self.requireResult()
        return self.study.find(handles.BODIES)

    def segment(self) -> Node:
        """The cord, canal, bodies and discs as a segmentation, without confirming them."""
        self._segmented = self.requireResult().anatomy
        new = not self.study.find(segments.SEGMENTATION)
        node = self.writeSegments()
        if new:
            node.GetDisplayNode().SetVisibility2DOutline(False)  # its steps would blur the smooth outlines
        return node

    def confirm(self, overwriteEdits: bool = False) -> CervicalResult:
        if not self.study.find(segments.SEGMENTATION):
            self.segment()
        return super().confirm(overwriteEdits)

    def measure(self) -> Node:
        """The table of measurements, with the other tables, the plot and the calipers, without confirming them."""
        findings.writeMeasurements(self.study, self.requireResult())
        self._draw(self.result)
        return self.study.find(MEASUREMENTS)

    def _curve(self, role: str, title: str, points: np.ndarray) -> Node:
        curve = self.study.output(role, "vtkMRMLMarkupsCurveNode", title)
        plane = self.pipeline.locate(self.corrections).plane
        slicer.util.updateMarkupsControlPointsFromArray(curve, plane.to_ras(curves.resample(points, CURVE_STEP_MM)))
        curve.SetLocked(True)
        return curve

    # Review

    @contextmanager
    def editing(self) -> Iterator[Editor]:
        """All that is done with the editor makes one step. If it is refused, the markers go back."""
        result = self.requireResult()
        editor = Editor(self.pipeline, self.corrections)
        unchanged = editor.corrections
        try:
            yield editor
        except RefusedError:
            self._draw(result)
            raise
        if editor.corrections == unchanged:
            self._draw(result)
        else:
            self.setCorrections(editor.corrections)

    def bodyPosition(self, name: str) -> Point:
        result = self.requireResult()
        for body in result.anatomy.bodies:
            if levels_of(name)[0] in body.levels:
                return as_point(result.anatomy.plane.to_ras(body.centre))
        raise RefusedError(_("No body is named {name}.").format(name=name))

    def addBody(self, position: Point) -> None:
        with self.editing() as editor:
            editor.addBody(position)

    def moveBody(self, start: Point, end: Point) -> None:
        with self.editing() as editor:
            editor.moveBody(start, end)

    def deleteBody(self, position: Point) -> None:
        with self.editing() as editor:
            editor.deleteBody(position)

    def renameBody(self, position: Point, name: str) -> None:
        """Name the body at a position, as `C4` or `C5+C6`. The others are counted from it."""
        with self.editing() as editor:
            editor.renameBody(position, name)

    def shiftNames(self, levels: int) -> None:
        """1 turns C3 into C4, and -1 turns it into C2."""
        self.correct(shift=self.corrections.shift + levels, reference_above=None, reference_below=None)

    def addEdgePoint(self, position: Point) -> None:
        """Make the nearer edge of the canal pass through a position."""
        with self.editing() as editor:
            editor.pinEdge(editor.nearestEdge(position), position)

    def addCordPoint(self, position: Point) -> None:
        """Make the cord's path pass through a position. This also starts a scan that was refused."""
        self.correct(cord_points=(*self.corrections.cord_points, position))
        self.requireResult()

    def useViewedSlice(self) -> None:
        """Measure in the slice that the sagittal view shows."""
        centre = self._viewCentre()
        if centre is None:
            raise RefusedError(_("There is no sagittal view. Set slice_point in the corrections instead."))
        self.correct(slice_point=as_point(centre))

    def applyMarkups(self) -> None:
        """Turn whatever was done to the markers, by mouse or by script, into a correction."""
        if self.result and self.handles and self.handles.changes():
            with self.editing() as editor:
                self.handles.applyTo(editor)

    def previewMarkups(self) -> None:
        """Let the outlines follow a marker that is still being dragged."""
        if self.result and self.handles:
            with suppress(RefusedError):  # the user hears of it on letting go
                editor = Editor(self.pipeline, self.corrections)
                self.handles.applyTo(editor)
                outlines.drawOutlines(self.study, self.pipeline.anatomy(editor.corrections))

    # Nodes

    def show(self, result: CervicalResult | None) -> None:
        study = self.study
        if result is None:
            self.handles = None
            study.remove(*handles.ROLES, *outlines.ROLES, *findings.CALIPERS)
            study.setVisible(segments.SEGMENTATION, False)
            self._segmented = None
            return
        if result.corrections.confirmed or study.find(MEASUREMENTS):
            findings.writeMeasurements(study, result)
        self._draw(result)
        if study.find(segments.SEGMENTATION) and self._segmented is not result.anatomy:
            study.setVisible(segments.SEGMENTATION, True)
            self.segment()

    def _draw(self, result: CervicalResult) -> None:
        study, anatomy, index = self.study, result.anatomy, self._markedSlice(result)
        outlines.drawOutlines(study, anatomy)
        self.handles = handles.Handles(study)
        self.handles.draw(anatomy, self.pipeline.column(result.corrections).bodies, result.corrections, index)
        if study.find(MEASUREMENTS):
            findings.drawCalipers(study, result, index)

    # The view

    def _viewCentre(self) -> np.ndarray | None:
        view = views.sliceNode(VIEW)
        return (
            volumes.fromWorld(self.volume, slicer.util.arrayFromVTKMatrix(view.GetSliceToRAS())[:3, 3])
            if view
            else None
        )

    def viewedSlice(self) -> int | None:
        """The index, from the patient's left, of the slice in the sagittal view."""
        centre = self._viewCentre()
        return None if centre is None else round(Stack.of(self.image).index_of(centre)[0])

    def _markedSlice(self, result: CervicalResult) -> int:
        """Slicer lets a user drag only what lies in the slice on view, so the markers come as near to it as is true."""
        slices, viewed = outlines.slicesOf(result.anatomy), self.viewedSlice()
        return int(np.median(slices) if viewed is None else np.clip(viewed, slices.min(), slices.max()))

    def followView(self) -> None:
        result = self.result
        if result and self.handles and self.handles.slice != self._markedSlice(result):
            self._draw(result)

    def showNeck(self) -> None:
        """Turn the sagittal view to the midsagittal slice, or to the middle one if there is no result."""
        stack, result = Stack.of(self.image), self.result
        if result:
            anatomy = result.anatomy
            canal = np.vstack([anatomy.canal.anterior, anatomy.canal.posterior])
            corners = np.array([canal.min(0) - MARGIN_MM, canal.max(0) + MARGIN_MM])
            self._look(anatomy.plane.stack, int(np.median(outlines.slicesOf(anatomy))), corners)
        else:
            far = (np.array(stack.voxels.shape[1:]) - 1) * stack.spacing_mm[1:]
            self._look(stack, len(stack.voxels) // 2, np.array([[0, 0], far]))

    def showLevel(self, level: str) -> None:
        """Centre the sagittal view on the level of a row of the table, and zoom in."""
        result = self.requireResult()
        anatomy = result.anatomy
        centres = {part.name: part.centre for part in (*anatomy.bodies, *anatomy.discs)}
        centres |= {caliper.level: caliper.cord.mean(0) for caliper in result.measures.calipers}
        centre = centres.get(level, result.measures.narrowest.cord.mean(0))
        index = round(anatomy.plane.stack.index_of(anatomy.plane.to_ras(centre))[0])
        self._look(anatomy.plane.stack, index, centre + np.array([[-0.5], [0.5]]) * LEVEL_FIELD_MM)

    def _look(self, stack: Stack, index: int, corners: np.ndarray) -> None:
        _slices, down, back = (
            Stack.of(self.image).to_ras[:3, :3].T
        )  # never mirrored: a picture is shown as it was saved
        height, width = corners[1] - corners[0]
        centre = outlines.inSlice(stack, index, corners.mean(0))[0]
        views.alignView(VIEW, self.volume, centre, back, -down, (width, height))
        self.followView()

    def setWindow(self) -> None:
        """Set the volume's brightness and contrast for the canal."""
        anatomy = self.requireResult().anatomy
        beside = np.arange(-20.0, 10.0)
        signal = anatomy.plane.sample(curves.place(anatomy.path, curves.arc_length(anatomy.path)[:, None], beside))
        self.volume.CreateDefaultDisplayNodes()
        with slicer.util.NodeModify(self.volume.GetDisplayNode()) as display:
            display.SetAutoWindowLevel(False)
            display.SetWindowLevelMinMax(float(signal.min()), float(np.percentile(signal, WINDOW_PERCENTILE)))
