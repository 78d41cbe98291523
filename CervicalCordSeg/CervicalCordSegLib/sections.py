"""The review of cross-sections: which one is on view, and a user's clicks and drags in it. It needs no GUI."""

from dataclasses import replace
from typing import Any

import numpy as np
from slicer.i18n import tr as _

from CervicalCordSegLib import axial
from CervicalCordSegLib.markers import HANDLE_COLOUR, Handle, Markers
from CervicalCordSegLib.review import ReviewLogic
from cordseg.cervical.corrections import Corrections
from cordseg.cervical.sections.figures import MeasuredSections
from cordseg.cervical.sections.stack import LOST, Sections
from cordseg.errors import RefusedError
from cordseg.image import Point, as_point
from cordseg.mrml import views
from cordseg.mrml.study import ANY_GRID

CORD_HANDLES, CANAL_HANDLES = ROLES = ("section_cord", "section_canal")
"""Each, with `_points`, is a field of the corrections."""
CORD_HANDLE_COLOUR = (255, 190, 60)
HANDLES = 8
SAME_POINT_MM, OFF_PLANE_MM = 1.5, 0.2
SHOWN = "Section"
"""The key of a point in the section on view. Its number would not outlast a change of limits."""


class SectionReview:
    """Sections are numbered from 0, from the head down, as in the table `sections`."""

    def __init__(self, logic: ReviewLogic) -> None:
        self._logic = logic

    @property
    def measured(self) -> MeasuredSections | None:
        """None for a scan that shows only the midline."""
        return self._logic.result.sections if self._logic.result else None

    def _require(self) -> MeasuredSections:
        if not (measured := self._logic.requireResult().sections):
            raise RefusedError(_("This scan has no cross-sections. They need an axial series, or several slices."))
        return measured

    # The one on view

    @property
    def number(self) -> int:
        """At first, the one with the worst dent."""
        measured = self._require()
        sections = measured.sections
        if (point := self._logic.study.scratch.get(SHOWN)) is not None:
            return sections.nearest(point)
        return measured.worst(np.flatnonzero(sections.trusted)) if sections.trusted.any() else len(sections) // 2

    @property
    def grid(self) -> str:
        return self._logic.requireResult().grid_of(self.number)

    def show(self, number: int | None = None, keepZoom: bool = False) -> None:
        """Turn the axial view to a section, or back to the one that it was on, and give that one handles."""
        sections, study = self._require().sections, self._logic.study
        number = self.number if number is None else min(max(number, 0), len(sections) - 1)
        study.scratch[SHOWN] = sections.origins[number]
        axial.showSection(study.grids[self.grid], sections, number, keepZoom)
        self.draw()

    def showLevel(self, level: str, position: np.ndarray) -> None:
        """The section that stands for a level, or else the one nearest to a position."""
        measured = self._require()
        number = measured.shown(level)
        self.show(measured.sections.nearest(position) if number is None else number)

    def followView(self) -> None:
        """Once the user has scrolled the axial view, or the section has moved, bring the two together again."""
        layers = views.layersOf(views.AXIAL)
        if not (self.measured and layers and views.shownGrid(layers, self._logic.study)):
            return
        sections, number, volume = self.measured.sections, self.number, self._logic.study.grids[self.grid]
        if (centre := axial.viewCentre(volume)) is None:
            return
        ahead = (centre - sections.origins[number]) @ sections.normals[number]
        if abs(ahead) > OFF_PLANE_MM:
            down = np.sign((sections.origins[-1] - sections.origins[0]) @ sections.normals[number] * ahead)
            nearest = sections.nearest(centre)
            self.show(nearest if nearest != number else number + int(down), keepZoom=True)
        elif views.background(views.AXIAL) is not volume:
            self.show(keepZoom=True)

    # Corrections

    def moveCentre(self, position: Point) -> None:
        """Say where the cord is in the section that a position lies in. Earlier marks in that section give way."""
        sections, corrections = self._require().sections, self._logic.corrections
        number = sections.nearest(np.array(position))
        kept = {
            field: tuple(p for p in getattr(corrections, field) if sections.nearest(np.array(p)) != number)
            for field in ("section_centres", "section_cord_points", "section_canal_points")
        }
        self._logic.correct(**kept | {"section_centres": (*kept["section_centres"], position)})

    def addCordPoint(self, position: Point) -> None:
        """Make the cord's outline pass through a position."""
        self._logic.setCorrections(_withPoint(self._logic.corrections, CORD_HANDLES, position, position))

    def addCanalPoint(self, position: Point) -> None:
        self._logic.setCorrections(_withPoint(self._logic.corrections, CANAL_HANDLES, position, position))

    # Handles

    @property
    def markers(self) -> Markers:
        return Markers(self._logic.study, ROLES, ANY_GRID, views.AXIAL)

    def draw(self) -> None:
        study, measured = self._logic.study, self.measured
        if not measured:
            study.remove(*ROLES, *axial.ROLES)
            return
        sections, number = measured.sections, self.number
        axial.drawSection(study, sections, number)
        for role, title, colour, shapes, turn in (
            (CORD_HANDLES, _("cord section handles"), CORD_HANDLE_COLOUR, sections.cord, 0.0),
            (CANAL_HANDLES, _("canal section handles"), HANDLE_COLOUR, sections.canal, 0.5),
        ):
            points = _spread(sections, number, shapes, turn) if sections.flags[number] != LOST else np.empty((0, 3))
            self.markers.place(role, title, colour, [Handle(as_point(point)) for point in points], glyphScale=2.8)

    def _fromMarkers(self) -> Corrections:
        corrections = self._logic.corrections
        for role, _number, before, after in self.markers.changes():
            start = before or after
            if start:
                corrections = _withPoint(corrections, role, start.position, after.position if after else None)
        return corrections

    def applyMarkups(self) -> None:
        if self.measured and self.markers.changes():
            try:
                corrections = self._fromMarkers()
                painted, before = corrections.axial_masks or corrections.masks, self._logic.requireResult().tables
                if painted and self._logic.compute(corrections).tables["sections"] == before["sections"]:
                    raise RefusedError(_("This section is measured as it was painted. Correct it with the brush."))
                self._logic.setCorrections(corrections)
            finally:
                self.draw()

    def previewMarkups(self) -> None:
        if self.measured and self.markers.changes() and (dragged := self._logic.compute(self._fromMarkers()).sections):
            axial.drawSection(self._logic.study, dragged.sections, self.number)


def _withPoint(corrections: Corrections, role: str, start: Point, end: Point | None) -> Corrections:
    """The points of an outline, with those near `start` replaced by `end`."""
    field = f"{role}_points"
    points = [p for p in getattr(corrections, field) if np.linalg.norm(np.subtract(p, start)) > SAME_POINT_MM]
    changed: dict[str, Any] = {field: (*points, *([as_point(np.array(end))] if end else []))}
    return replace(corrections, **changed, confirmed=False)


def _spread(sections: Sections, number: int, shapes: np.ndarray, turn: float) -> np.ndarray:
    """Points of a section's outline at even angles about its middle, shape (HANDLES, 3). `turn` is in steps."""
    ring = sections.rings(shapes)[number]
    flat = (ring - ring.mean(0)) @ sections.axes[number].T
    right, back = (flat / np.ptp(flat, axis=0).clip(1e-6)).T
    wanted = np.exp(2j * np.pi * (np.arange(HANDLES) + turn) / HANDLES)
    return ring[np.abs(np.angle((right + 1j * back) / wanted[:, None])).argmin(1)]
