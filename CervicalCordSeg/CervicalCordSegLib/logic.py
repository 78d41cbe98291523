"""The module's scripting interface. It runs with no GUI.

Positions are in the volume's own RAS coordinates, in millimetres: those of `corrections.json`.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, cast

import numpy as np
import slicer
from slicer.i18n import tr as _

from CervicalCordSegLib import findings, handles, outlines, sagittal
from CervicalCordSegLib.edits import CORD_EDGES, EDGES, Editor, misplaced, withGradesInPlace
from cordseg.cervical import curves
from cordseg.cervical.corrections import Corrections, GradeMark
from cordseg.cervical.levels import levels_of
from cordseg.cervical.parameters import Parameters
from cordseg.cervical.pipeline import Pipeline
from cordseg.cervical.plane import SagittalStack
from cordseg.cervical.result import CervicalResult
from cordseg.cervical.segments import CANAL, CORD, SIGNAL_CHANGE, SIGNAL_CHANGE_SEGMENT
from cordseg.errors import RefusedError
from cordseg.image import SCAN, Images, Point, as_point
from cordseg.io.formats import Format, format_by_name
from cordseg.io.options import StudyOptions
from cordseg.mrml import plots, segments, tables, volumes
from cordseg.mrml.editing import Masks
from cordseg.mrml.images import Options
from cordseg.mrml.logic import WorkflowLogic
from cordseg.mrml.nodes import Node
from cordseg.result import Segmentation
from cordseg.workflows import CERVICAL

MEASUREMENTS = "Table.measurements"
CURVE_STEP_MM = 3.0


class CervicalCordSegLogic(WorkflowLogic[Parameters, Corrections, CervicalResult]):
    workflow = CERVICAL
    maskFields = ("masks", "column_masks")

    def forget(self) -> None:
        super().forget()
        self._segmented: object = None
        self._surfaced: object = None
        self._dragged: tuple[object, Corrections] = (None, Corrections())

    @property
    def pipeline(self) -> Pipeline:
        return cast(Pipeline, super().pipeline)

    def readFiles(self, files: Sequence[Path], options: Options) -> Images:
        from cordseg.io.listed import read_neck_files

        return read_neck_files(files, StudyOptions(series=str(options.get("series", ""))))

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
        result = self.requireResult()
        self._segmented = (result.anatomy, result.corrections.column_masks)
        new = not self.study.find(segments.SEGMENTATION)
        node = self.writeSegments()
        if new:
            node.GetDisplayNode().SetVisibility2DOutline(False)  # its steps would blur the smooth outlines
        sagittal.drawSurfaceSegments(self.study, result.anatomy, result.segmentation)
        return node

    def measure(self) -> Node:
        """The table of measurements, with the other tables and the calipers, without confirming them."""
        result = self.requireResult()
        tables.writeTables(self.study, result)
        self._draw(result)
        return self.study.find(MEASUREMENTS)

    def _curve(self, role: str, title: str, points: np.ndarray) -> Node:
        curve = self.study.output(role, "vtkMRMLMarkupsCurveNode", title)
        plane = self.pipeline.locate(self.corrections).plane
        slicer.util.updateMarkupsControlPointsFromArray(curve, plane.to_ras(curves.resample(points, CURVE_STEP_MM)))
        curve.SetLocked(True)
        return curve

    # Review

    @property
    def markers(self) -> handles.Handles:
        return handles.Handles(self.study)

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
            if levels_of(name)[0] in (body.levels or ()):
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
            editor.pinEdge(editor.nearestEdge(position, EDGES), position)

    def addCordEdgePoint(self, position: Point) -> None:
        """Make the nearer edge of the cord pass through a position."""
        with self.editing() as editor:
            editor.pinEdge(editor.nearestEdge(position, CORD_EDGES), position)

    def moveCorner(self, corner: str, position: Point) -> None:
        """Move the nearest corner of a kind, one of `cordseg.cervical.corners.CORNERS`, to a position."""
        with self.editing() as editor:
            editor.setCorner(corner, position, position)

    def setGrade(self, level: str, grade: int | None) -> None:
        """Give a level a Kang grade of your own, beside the suggested one. None takes it away."""
        others = tuple(mark for mark in self.corrections.grades if mark.level != level)
        self.correct(grades=others if grade is None else (*others, GradeMark(level, grade)))

    def setCorrections(self, corrections: Corrections, remember: bool = True) -> None:
        if self.result:
            corrections = withGradesInPlace(self.pipeline, self.corrections, corrections)
        super().setCorrections(corrections, remember)

    def showHandles(self, name: str) -> None:
        """Draw the handles of the `canal`, the `cord` or the bodies' `corners`."""
        self.markers.showSet(name)
        self._draw(self.requireResult())

    def addCordPoint(self, position: Point) -> None:
        """Make the cord's path pass through a position. This also starts a scan that was refused."""
        if self.result:  # the marked slice stands for the midsagittal surface, which may lie in another
            plane = self.result.anatomy.plane
            if round(plane.stack.index_of(np.array(position))[0]) == outlines.markedSlice(self.result.anatomy):
                position = as_point(plane.to_ras(plane.stack.from_ras(np.array(position))))
        self.correct(cord_points=(*self.corrections.cord_points, position))
        self.requireResult()

    def useViewedSlice(self) -> None:
        """Measure in the slice that the sagittal view shows."""
        centre = sagittal.viewCentre(self.volume)
        if centre is None:
            raise RefusedError(_("There is no sagittal view. Set slice_point in the corrections instead."))
        self.correct(slice_point=as_point(centre))

    def applyMarkups(self) -> None:
        """Turn whatever was done to the markers, by mouse or by script, into a correction."""
        if self.result and self.markers.changes():
            with self.editing() as editor:
                editor.corrections = self._fromMarkers()

    def previewMarkups(self) -> None:
        """Let the outlines follow a marker that is still being dragged."""
        if self.result:
            with suppress(RefusedError):  # the user hears of it on letting go
                outlines.drawOutlines(self.study, self.pipeline.anatomy(self._fromMarkers()))

    def _fromMarkers(self) -> Corrections:
        """What the markers now mean. It is kept, so that letting go of one does not repeat its last preview's work."""
        key = (self.pipeline, self.corrections, self.markers.changes())
        if key != self._dragged[0]:
            editor = Editor(self.pipeline, self.corrections)
            self.markers.applyTo(editor)
            self._dragged = (key, editor.corrections)
        return self._dragged[1]

    # Edited segments

    def correctionsFor(self, edited: Masks) -> dict[str, Any]:
        result = self.requireResult()
        masks = {name: mask for name, mask in edited.items() if name in (CORD, CANAL, SIGNAL_CHANGE)}
        column = {name: mask for name, mask in edited.items() if name not in masks}
        if CORD in masks and CANAL in masks:  # by default, a stroke in the cord also cuts a hole in the canal
            canal = result.segmentation.mask(CANAL)
            masks[CANAL] = masks[CANAL] | (masks[CORD] & canal)
            if np.array_equal(masks[CANAL], canal):
                del masks[CANAL]
        return {
            "masks": self.withMasks(result.corrections.masks, masks),
            "column_masks": self.withMasks(result.corrections.column_masks, column),
        }

    def segmentationsOf(self, result: CervicalResult) -> dict[str, Segmentation]:
        """There is always a segment for signal change, so that one that was missed can be painted."""
        own = result.segmentation
        if SIGNAL_CHANGE_SEGMENT in own.segments:
            return result.segmentations
        empty = replace(SIGNAL_CHANGE_SEGMENT, layer=len(own.layers))
        return result.segmentations | {
            SCAN: Segmentation((*own.layers, np.zeros_like(own.layers[0])), (*own.segments, empty))
        }

    def measureEdits(self) -> None:
        """A redrawn body or disc must still lie on the one that now has its name."""
        super().measureEdits()
        if self.result and (names := misplaced(self.pipeline, self.corrections)):
            raise RefusedError(
                _(
                    "These edited segments do not lie on the bodies or discs that now have their names: {names}. "
                    "Undo the change of names, or discard the edits."
                ).format(names=", ".join(names))
            )

    # Nodes

    def show(self, result: CervicalResult | None) -> None:
        study = self.study
        if result is None:
            study.remove(
                *handles.ROLES, *outlines.ROLES, *findings.CALIPERS, sagittal.SURFACE, sagittal.SURFACE_SEGMENTS
            )
            plots.removePlot(study)
            segments.setVisible(study, False)
            self._segmented = self._surfaced = None
            return
        if result.corrections.confirmed or study.find(MEASUREMENTS):
            tables.writeTables(study, result)
        findings.drawPlot(study, result)
        self._draw(result)
        surface = (result.anatomy.plane, *np.unique(outlines.slicesOf(result.anatomy)))
        if surface != self._surfaced:
            sagittal.drawSurface(study, result.anatomy)
        self._surfaced = surface
        if study.find(segments.SEGMENTATION) and self._segmented != (result.anatomy, result.corrections.column_masks):
            segments.setVisible(study, True)
            self.segment()

    def _draw(self, result: CervicalResult) -> None:
        study, anatomy = self.study, result.anatomy
        outlines.drawOutlines(study, anatomy)
        self.markers.draw(anatomy, self.pipeline.column(result.corrections).bodies, result.corrections)
        if study.find(MEASUREMENTS):
            findings.drawCalipers(study, result)

    # The view

    def viewedSlice(self) -> int | None:
        """The index, from the patient's left, of the slice in the sagittal view."""
        centre = sagittal.viewCentre(self.volume)
        return None if centre is None else round(SagittalStack.of(self.image).index_of(centre)[0])

    def showNeck(self) -> None:
        """Turn the sagittal view to the midsagittal slice, or to the middle one if there is no result."""
        if result := self.result:
            sagittal.showNeck(self.study, result.anatomy)
        else:
            sagittal.showMiddle(self.study, self.image)

    def showLevel(self, level: str) -> None:
        """Centre the sagittal view on the level of a row of the table, and zoom in."""
        sagittal.showLevel(self.study, self.requireResult(), level)

    def setWindow(self) -> None:
        """Set the volume's brightness and contrast for the canal."""
        sagittal.setWindow(self.volume, self.requireResult().anatomy)
