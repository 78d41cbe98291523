"""The part of the module's Logic that corrects what is found in the sagittal plane."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import cast

import numpy as np
from slicer.i18n import tr as _

from CervicalCordSegLib import findings, handles, outlines, sagittal
from CervicalCordSegLib.edits import CORD_EDGES, EDGES, Editor, withGradesInPlace
from cordseg.cervical.corrections import Corrections, GradeMark
from cordseg.cervical.levels import levels_of
from cordseg.cervical.parameters import Parameters
from cordseg.cervical.pipeline import Pipeline
from cordseg.cervical.result import AxialResult, CervicalResult
from cordseg.cervical.sections.series import is_axial
from cordseg.errors import RefusedError
from cordseg.image import SCAN, Point, as_point
from cordseg.mrml.logic import WorkflowLogic
from cordseg.workflows import CERVICAL

MEASUREMENTS = "Table.measurements"


class ReviewLogic(WorkflowLogic[Parameters, Corrections, CervicalResult | AxialResult]):
    workflow = CERVICAL

    def forget(self) -> None:
        super().forget()
        self._dragged: tuple[object, Corrections] = (None, Corrections())

    @property
    def isAxial(self) -> bool:
        """Whether the scan is an axial series, which has sections and nothing else."""
        return is_axial(self.images[SCAN])

    @property
    def neckPipeline(self) -> Pipeline:
        if not isinstance(self.pipeline, Pipeline):
            raise RefusedError(_("This needs a sagittal or 3D scan, and the chosen one is an axial series."))
        return self.pipeline

    @property
    def neck(self) -> CervicalResult | None:
        """The result, if it is that of a sagittal or 3D scan."""
        result = self.result
        return result if isinstance(result, CervicalResult) else None

    def requireNeck(self) -> CervicalResult:
        self.neckPipeline  # noqa: B018 (refuses an axial series)
        return cast(CervicalResult, self.requireResult())

    @property
    def markers(self) -> handles.Handles:
        return handles.Handles(self.study)

    @contextmanager
    def editing(self) -> Iterator[Editor]:
        """All that is done with the editor makes one step. If it is refused, the markers go back."""
        result = self.requireNeck()
        editor = Editor(self.neckPipeline, self.corrections)
        unchanged = editor.corrections
        try:
            yield editor
        except RefusedError:
            self.draw(result)
            raise
        if editor.corrections == unchanged:
            self.draw(result)
        else:
            self.setCorrections(editor.corrections)

    def bodyPosition(self, name: str) -> Point:
        result = self.requireNeck()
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
        if self.neck:
            corrections = withGradesInPlace(self.neckPipeline, self.corrections, corrections)
        super().setCorrections(corrections, remember)

    def showHandles(self, name: str) -> None:
        """Draw the handles of the `canal`, the `cord` or the bodies' `corners`."""
        self.markers.showSet(name)
        self.draw(self.requireNeck())

    def addCordPoint(self, position: Point) -> None:
        """Make the cord's path pass through a position. This also starts a scan that was refused."""
        if self.neck:  # the marked slice stands for the midsagittal surface, which may lie in another
            plane = self.neck.anatomy.plane
            if round(plane.stack.index_of(np.array(position))[0]) == outlines.markedSlice(self.neck.anatomy):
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
        if self.neck and self.markers.changes():
            with self.editing() as editor:
                editor.corrections = self._fromMarkers()

    def previewMarkups(self) -> None:
        """Let the outlines follow a marker that is still being dragged."""
        if self.neck:
            with suppress(RefusedError):  # the user hears of it on letting go
                outlines.drawOutlines(self.study, self.neckPipeline.anatomy(self._fromMarkers()))

    def _fromMarkers(self) -> Corrections:
        """What the markers now mean. It is kept, so that letting go of one does not repeat its last preview's work."""
        key = (self.neckPipeline, self.corrections, self.markers.changes())
        if key != self._dragged[0]:
            editor = Editor(self.neckPipeline, self.corrections)
            self.markers.applyTo(editor)
            self._dragged = (key, editor.corrections)
        return self._dragged[1]

    def draw(self, result: CervicalResult) -> None:
        study, anatomy = self.study, result.anatomy
        outlines.drawOutlines(study, anatomy)
        self.markers.draw(anatomy, self.neckPipeline.column(result.corrections).bodies, result.corrections)
        if study.find(MEASUREMENTS):
            findings.drawCalipers(study, result)
