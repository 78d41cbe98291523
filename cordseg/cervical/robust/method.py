"""The default method's stages, put together."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from cordseg.cervical import curves
from cordseg.cervical.anatomy import Body, Disc, Edges
from cordseg.cervical.levels import C2, NAMES, disc_name
from cordseg.cervical.parameters import Parameters
from cordseg.cervical.plane import SagittalStack
from cordseg.cervical.robust import doubts
from cordseg.cervical.robust.bodies import BodyOutlines
from cordseg.cervical.robust.canal import find_canal
from cordseg.cervical.robust.cord import find_cord
from cordseg.cervical.robust.ladder import with_marks
from cordseg.cervical.robust.rungs import PIVOT_MM
from cordseg.cervical.robust.survey import Survey, survey
from cordseg.cervical.stages import Canal, Located, VertebralColumn
from cordseg.errors import RefusedError

SETTLED_MM = 12
"""A body marked this near a doubtful place in the count settles it."""

Where = tuple[SagittalStack, int | None, np.ndarray]
"""The arguments of `locate`."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Surveyed(Located):
    survey: Survey


@dataclass(frozen=True, eq=False, kw_only=True)
class TracedCanal(Canal):
    outward_mm: np.ndarray


@dataclass(frozen=True, eq=False, kw_only=True)
class TracedColumn(VertebralColumn):
    outlines: BodyOutlines


def faces_backwards(as_stored: Where, mirrored: Where) -> bool:
    """For a picture: the patient faces the way that puts the better ladder of discs in front of the cord."""

    def score(where: Where) -> float:
        try:
            return survey(*where).score
        except RefusedError:
            return -np.inf

    return score(mirrored) > score(as_stored)


@dataclass(frozen=True)
class Robust:
    parameters: Parameters

    def locate(self, stack: SagittalStack, slice_index: int | None, cord_points: np.ndarray) -> Located:
        found = survey(stack, slice_index, cord_points)
        return Surveyed(
            plane=found.plane,
            path=found.strip.path,
            survey=found,
            warnings=(
                *(doubts.about_slice(found) if slice_index is None else ()),
                *doubts.about_cord(found, clicked=len(cord_points) > 0),
            ),
            places=tuple(doubts.about_edges(found)),
            unsuitable=tuple(doubts.about_scan(found)),
        )

    def canal(self, located: Located, anterior_points: np.ndarray, posterior_points: np.ndarray) -> Canal:
        assert isinstance(located, Surveyed)
        strip, outward_mm = located.survey.strip, located.survey.canal_mm
        if len(anterior_points) or len(posterior_points):
            outward_mm = find_canal(strip, (strip.pins(anterior_points, -1), strip.pins(posterior_points, 1)))
        return TracedCanal(edges=strip.edges(outward_mm), outward_mm=outward_mm)

    def column(
        self, located: Located, marks: np.ndarray, removed: np.ndarray, fused: Sequence[int] = ()
    ) -> VertebralColumn:
        assert isinstance(located, Surveyed)
        found, ladder = located.survey, located.survey.ladder
        marks_mm, removed_mm = (curves.locate(found.column.guide, points)[0] for points in (marks, removed))
        rungs_mm = with_marks(ladder.rungs_mm, found.evidence, marks_mm, removed_mm, marks_mm[list(fused)])
        first = int(np.abs(rungs_mm - ladder.rungs_mm[ladder.first]).argmin())
        outlines = BodyOutlines.trace(found.column, rungs_mm, first, found.tilts, ladder.size)
        marked = dict(zip((np.searchsorted(rungs_mm, marks_mm) - 1).tolist(), marks, strict=True))
        bodies = []
        for index in range(len(rungs_mm) - 1):
            body, level = outlines.body(index), C2 + 1 + index - first
            levels = range(level, level + 1) if C2 <= level <= len(NAMES) else None
            bodies.append(replace(body, centre=marked.get(index, body.centre), levels=levels))
        touched_mm = np.concatenate([marks_mm, removed_mm])
        slips = [
            (curves.place(found.column.guide, along_mm, -PIVOT_MM), sentence)
            for along_mm, sentence in doubts.about_count(found)
            if (np.abs(touched_mm - along_mm) > SETTLED_MM).all()
        ]
        warnings = tuple(doubts.about_names(found, self.parameters.naming_margin))
        return TracedColumn(bodies=tuple(bodies), warnings=warnings, slips=tuple(slips), outlines=outlines)

    def outline(
        self, located: Located, column: VertebralColumn, bodies: tuple[Body, ...]
    ) -> tuple[tuple[Body, ...], tuple[Disc, ...]]:
        assert isinstance(located, Surveyed)
        assert isinstance(column, TracedColumn)
        top = bodies[0]
        if top.levels and top.levels[0] == C2:
            index = next(i for i, body in enumerate(column.bodies) if body.outline is top.outline)
            axis = replace(column.outlines.axis(index, len(top.levels)), centre=top.centre, levels=top.levels)
            bodies = (axis, *bodies[1:])
        discs = []
        for above, below in pairwise(bodies):
            assert above.levels and below.levels
            outline = curves.band(above.lower_plate, below.upper_plate)
            discs.append(Disc(disc_name(above.levels, below.levels), curves.centroid(outline), outline))
        seen = located.survey.signal.covers
        return tuple(b for b in bodies if seen(b.outline).any()), tuple(d for d in discs if seen(d.centre))

    def limits(self, located: Located, bodies: tuple[Body, ...]) -> np.ndarray:
        top = bodies[0].upper_plate
        return np.array([top[top[:, 0].argmin()], bodies[-1].lower_plate[-1]])

    def cord(self, located: Located, canal: Canal, limits: np.ndarray) -> Edges:
        assert isinstance(located, Surveyed)
        assert isinstance(canal, TracedCanal)
        found = located.survey
        return found.strip.edges(find_cord(found.strip, canal.outward_mm, found.lesion))
