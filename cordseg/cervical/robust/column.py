"""From the ladder of discs and a user's marks to outlined bodies and discs."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from cordseg.cervical import curves
from cordseg.cervical.anatomy import Body, Disc
from cordseg.cervical.levels import C2, NAMES, disc_name
from cordseg.cervical.robust import column_doubts
from cordseg.cervical.robust.bodies import BodyOutlines
from cordseg.cervical.robust.ladder import with_marks
from cordseg.cervical.robust.rungs import PIVOT_MM
from cordseg.cervical.robust.survey import Survey
from cordseg.cervical.stages import VertebralColumn

SETTLED_MM = 12
"""A body marked this near a doubtful place in the count settles it."""


@dataclass(frozen=True, eq=False, kw_only=True)
class TracedColumn(VertebralColumn):
    outlines: BodyOutlines


def trace_column(
    found: Survey, marks: np.ndarray, removed: np.ndarray, fused: Sequence[int], naming_margin: float
) -> TracedColumn:
    """Every body, with its automatic name. `marks` and `removed` are plane points, shape (n, 2)."""
    ladder = found.ladder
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
        for along_mm, sentence in column_doubts.about_count(found)
        if (np.abs(touched_mm - along_mm) > SETTLED_MM).all()
    ]
    warnings = tuple(column_doubts.about_names(found, naming_margin))
    return TracedColumn(bodies=tuple(bodies), warnings=warnings, slips=tuple(slips), outlines=outlines)


def outline_named(
    found: Survey, column: TracedColumn, bodies: tuple[Body, ...]
) -> tuple[tuple[Body, ...], tuple[Disc, ...]]:
    """The bodies in view under their final names, C2 with its dens, and the discs between them."""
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
    seen = found.signal.covers
    return tuple(b for b in bodies if seen(b.outline).any()), tuple(d for d in discs if seen(d.centre))


def column_ends(bodies: tuple[Body, ...]) -> np.ndarray:
    """Two plane points: the top of the first body and the bottom of the last."""
    top = bodies[0].upper_plate
    return np.array([top[top[:, 0].argmin()], bodies[-1].lower_plate[-1]])
