"""From the ladder of discs and a user's marks to outlined bodies and discs."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from cordseg.cervical import curves
from cordseg.cervical.anatomy import Body
from cordseg.cervical.corners import Vertebrae, discs_between
from cordseg.cervical.levels import C2, NAMES
from cordseg.cervical.robust import column_doubts
from cordseg.cervical.robust.bodies import fitted_bodies, rough_bodies
from cordseg.cervical.robust.ladder import with_marks
from cordseg.cervical.robust.rungs import PIVOT_MM
from cordseg.cervical.robust.survey import Survey
from cordseg.cervical.stages import VertebralColumn


@dataclass(frozen=True, eq=False, kw_only=True)
class TracedColumn(VertebralColumn):
    """Its bodies are rough boxes. Only those that get a name are fitted to the image."""

    rungs_mm: np.ndarray
    """Above each body, and below the last."""
    marked: frozenset[int]
    """The bodies whose centre is the user's mark."""


def trace_column(
    found: Survey, marks: np.ndarray, removed: np.ndarray, fused: Sequence[int], naming_margin: float
) -> TracedColumn:
    """Every body, with its automatic name. `marks` and `removed` are plane points, shape (n, 2)."""
    ladder = found.ladder
    marks_mm, removed_mm = (curves.locate(found.column.guide, points)[0] for points in (marks, removed))
    rungs_mm = with_marks(ladder, found.evidence, marks_mm, removed_mm, marks_mm[list(fused)])
    first = int(np.abs(rungs_mm - ladder.rungs_mm[ladder.first]).argmin())
    marked = dict(zip((np.searchsorted(rungs_mm, marks_mm) - 1).tolist(), marks, strict=True))
    bodies = []
    for index, body in enumerate(rough_bodies(found, rungs_mm)):
        level = C2 + 1 + index - first
        levels = range(level, level + 1) if C2 <= level <= len(NAMES) else None
        bodies.append(replace(body, centre=marked.get(index, body.centre), levels=levels))
    slips = column_doubts.about_count(found, rungs_mm, np.concatenate([marks_mm, removed_mm]))
    return TracedColumn(
        bodies=tuple(bodies),
        warnings=tuple(column_doubts.about_names(found, naming_margin)),
        slips=tuple((curves.place(found.column.guide, along_mm, -PIVOT_MM), sentence) for along_mm, sentence in slips),
        rungs_mm=rungs_mm,
        marked=frozenset(marked),
    )


def outline_named(found: Survey, column: TracedColumn, bodies: tuple[Body, ...]) -> Vertebrae:
    """The bodies in view under their final names, fitted to the image, and the discs between them."""
    first = next(index for index, body in enumerate(column.bodies) if body.outline is bodies[0].outline)
    top = bodies[0].levels
    fitted = fitted_bodies(found, column.rungs_mm[first:][: len(bodies) + 1], len(top) if top and C2 in top else 0)
    seen = found.signal.covers
    named = [
        replace(
            new,
            centre=old.centre if index in column.marked else new.centre,
            levels=old.levels,
            cut_off=not seen(new.lower_plate).all(),
        )
        for index, (old, new) in enumerate(zip(bodies, fitted, strict=True), first)
    ]
    return tuple(b for b in named if seen(b.outline).any()), tuple(d for d in discs_between(named) if seen(d.centre))


def column_ends(bodies: tuple[Body, ...]) -> np.ndarray:
    """Two plane points: the top of the first body and the bottom of the last."""
    top = bodies[0].upper_plate
    return np.array([top[top[:, 0].argmin()], bodies[-1].lower_plate[-1]])
