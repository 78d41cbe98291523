"""What each of a reviewer's gestures means, as a change to the corrections. Positions are patient points."""

from dataclasses import replace
from typing import Any

import numpy as np

from cordseg.cervical import curves
from cordseg.cervical.anatomy import Anatomy, Body
from cordseg.cervical.corrections import BodyMark, CornerMark, Corrections, GradeMark
from cordseg.cervical.levels import NAMES, body_name, levels_of
from cordseg.cervical.masks import rasterise
from cordseg.cervical.pipeline import Pipeline
from cordseg.edited_mask import EditedMask
from cordseg.image import Point, as_point

EDGES, CORD_EDGES = ("anterior", "posterior"), ("cord_anterior", "cord_posterior")
"""The canal's and the cord's. Each name, with `_points`, is a field of the corrections."""
SAME_BODY_MM = 5.0
"""Two marks this close lie in one body, since the smallest bodies are twice as tall."""
SAME_PIN_MM = 3.0
"""A new point on an edge replaces those this close to its level, which would otherwise kink the edge."""


def edgeOf(anatomy: Anatomy, edge: str) -> np.ndarray:
    """One of `EDGES` or `CORD_EDGES`, as plane points of shape (n, 2)."""
    return getattr(anatomy.cord if edge in CORD_EDGES else anatomy.canal, edge.removeprefix("cord_"))


def withGradesInPlace(pipeline: Pipeline, before: Corrections, after: Corrections) -> Corrections:
    """A clinician graded a place, which keeps its grade under a new name."""
    if not after.grades or after.grades != before.grades:
        return after
    old, new = ({e.name: e.centre for kind in pipeline.vertebrae(each) for e in kind} for each in (before, after))
    grades = []
    for mark in after.grades:
        kind = [name for name in new if ("-" in name) == ("-" in mark.level) and mark.level in old]
        near = [name for name in kind if np.linalg.norm(new[name] - old[mark.level]) < 2 * SAME_BODY_MM]
        grades += [GradeMark(name, mark.grade) for name in near[:1]]
    return replace(after, grades=tuple(grades))


def misplaced(pipeline: Pipeline, corrections: Corrections) -> list[str]:
    """The redrawn bodies and discs that lie on another of their kind, or on none, as seen from the side."""
    if not corrections.column_masks:
        return []
    anatomy, image = pipeline.anatomy(replace(corrections, column_masks=())), pipeline.image
    automatic, stack = rasterise(anatomy), anatomy.plane.stack

    def fits(mask: EditedMask) -> bool:
        drawn = stack.view(mask.on_grid(image.shape, image.to_ras)).any(axis=0)
        kind = [each.name for each in (anatomy.discs if "-" in mask.name else anatomy.bodies)]
        shared = {name: (stack.view(automatic.mask(name)).any(axis=0) & drawn).sum() for name in kind}
        return mask.name in shared and (not drawn.any() or 0 < shared[mask.name] == max(shared.values()))

    return [mask.name for mask in corrections.column_masks if not fits(mask)]


class Editor:
    """Each method changes `corrections`, so that several gestures can make one step."""

    def __init__(self, pipeline: Pipeline, corrections: Corrections) -> None:
        self._pipeline = pipeline
        self.corrections = replace(corrections, confirmed=False)
        self._located = pipeline.locate(corrections)

    def _onPlane(self, point: Point) -> np.ndarray:
        return self._located.plane.stack.from_ras(np.array(point))

    def _near(self, first: Point, second: Point) -> bool:
        return bool(np.linalg.norm(self._onPlane(first) - self._onPlane(second)) < SAME_BODY_MM)

    def _set(self, **changes: Any) -> None:
        self.corrections = replace(self.corrections, **changes)

    def _bodyAt(self, point: Point) -> Body | None:
        """With its name, if it has one."""
        named, every = self._pipeline.vertebrae(self.corrections)[0], self._pipeline.column(self.corrections).bodies
        here = self._onPlane(point)
        bodies = (*named, *(replace(body, levels=None) for body in every))
        return next((body for body in bodies if np.linalg.norm(body.centre - here) < SAME_BODY_MM), None)

    def _takeMark(self, point: Point) -> str | None:
        """Remove the user's mark at a point, if there is one, and return its name."""
        taken = [mark for mark in self.corrections.bodies if self._near(mark.position, point)]
        self._set(bodies=tuple(mark for mark in self.corrections.bodies if mark not in taken))
        return taken[0].name if taken else None

    def addBody(self, point: Point, name: str | None = None) -> None:
        name = self._takeMark(point) or name
        self._set(
            bodies=(*self.corrections.bodies, BodyMark(point, name)),
            removed_bodies=tuple(other for other in self.corrections.removed_bodies if not self._near(other, point)),
        )

    def deleteBody(self, point: Point) -> str | None:
        """Returns the name that the user had given it."""
        count = len(self._pipeline.column(self.corrections).bodies)
        name = self._takeMark(point)
        if len(self._pipeline.column(self.corrections).bodies) >= count:  # it is there without its mark
            self._set(removed_bodies=(*self.corrections.removed_bodies, point))
        return name

    def moveBody(self, start: Point, end: Point) -> None:
        body = self._bodyAt(start)
        within = body is not None and curves.contains(body.outline, self._onPlane(end)[None])[0]
        self.addBody(end, self._takeMark(start) if within else self.deleteBody(start))

    def renameBody(self, point: Point, name: str) -> None:
        """The other bodies are counted from this one, so earlier names give way. Fused blocks stay fused."""
        levels, body = levels_of(name), self._bodyAt(point)
        self._takeMark(point)
        marks = []
        for mark in self.corrections.bodies:
            block, kept = levels_of(mark.name) if mark.name else range(0), None
            if len(block) > 1 and body and body.levels:
                end = 0 if block[0] + self.corrections.shift < body.levels[0] else -1
                first = block[0] + self.corrections.shift + levels[end] - body.levels[end]
                if first >= 1 and first + len(block) - 1 <= len(NAMES):
                    kept = body_name(range(first, first + len(block)))
            marks.append(replace(mark, name=kept))
        self._set(bodies=(*marks, BodyMark(point, body_name(levels))), shift=0)
        self._set(reference_above=None, reference_below=None)  # which were chosen by their old names

    def _along(self, point: Point) -> float:
        return float(curves.locate(self._located.path, self._onPlane(point))[0])

    def nearestEdge(self, point: Point, edges: tuple[str, str]) -> str:
        anatomy = self._pipeline.anatomy(self.corrections)
        return min(edges, key=lambda edge: np.linalg.norm(edgeOf(anatomy, edge) - self._onPlane(point), axis=1).min())

    def unpinEdge(self, edge: str, point: Point) -> None:
        pins = getattr(self.corrections, f"{edge}_points")
        others = (pin for pin in pins if abs(self._along(pin) - self._along(point)) >= SAME_PIN_MM)
        self._set(**{f"{edge}_points": tuple(others)})

    def pinEdge(self, edge: str, point: Point) -> None:
        self.unpinEdge(edge, point)
        self._set(**{f"{edge}_points": (*getattr(self.corrections, f"{edge}_points"), as_point(np.array(point)))})

    def setCorner(self, corner: str, start: Point, end: Point | None) -> None:
        """Move the corner that lies at `start`. None makes it automatic."""
        others = tuple(
            m for m in self.corrections.corners if not (m.corner == corner and self._near(m.position, start))
        )
        self._set(corners=others if end is None else (*others, CornerMark(as_point(np.array(end)), corner)))

    def setLimit(self, end: int, point: Point | None) -> None:
        """`end` is 0 for the upper limit and 1 for the lower. None makes it automatic."""
        self._set(**{("upper_limit", "lower_limit")[end]: point})
