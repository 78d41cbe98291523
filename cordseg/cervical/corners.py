"""Apply a user's corner points, painted bodies and painted discs to those that a method outlined."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from cordseg.cervical import curves
from cordseg.cervical.anatomy import Body, Disc
from cordseg.cervical.levels import disc_name
from cordseg.cervical.plane import interpolate
from cordseg.errors import RefusedError

Vertebrae = tuple[tuple[Body, ...], tuple[Disc, ...]]

CORNERS = ("upper front", "upper back", "lower back", "lower front")
"""In order around a body."""
STEP_MM = 0.2
RIM_MM = 1.5
"""This near a painted corner, the brush rounds the outline and spurs grow."""
WALL_MM = 12.0
"""The length of wall that places a corner. Above it, C2 narrows into the dens."""


def corners_of(body: Body) -> np.ndarray:
    """Plane points in the order of `CORNERS`; shape (4, 2)."""
    return np.array([body.upper_plate[0], body.upper_plate[-1], body.lower_plate[-1], body.lower_plate[0]])


def discs_between(bodies: Sequence[Body]) -> tuple[Disc, ...]:
    """The space between the end plates of each two named bodies."""
    discs = []
    for above, below in pairwise(bodies):
        assert above.levels and below.levels
        outline = curves.band(above.lower_plate, below.upper_plate)
        discs.append(Disc(disc_name(above.levels, below.levels), curves.centroid(outline), outline))
    return tuple(discs)


def with_corners(
    bodies: tuple[Body, ...], discs: tuple[Disc, ...], marks: Sequence[tuple[np.ndarray, str]]
) -> Vertebrae:
    """Each mark (plane point, one of `CORNERS`) becomes that corner of the body whose own lies nearest to it."""
    if not bodies or not marks:
        return bodies, discs
    found = np.array([corners_of(body) for body in bodies])
    wanted = found.copy()
    for point, name in marks:
        corner = CORNERS.index(name)
        wanted[np.linalg.norm(found[:, corner] - point, axis=1).argmin(), corner] = point
    moved = tuple(_with_own_corners(body, corners) for body, corners in zip(bodies, wanted, strict=True))
    return moved, _following(discs, bodies, moved)


def with_painted(
    bodies: tuple[Body, ...], discs: tuple[Disc, ...], pictures: Mapping[str, np.ndarray], pixel_mm: np.ndarray
) -> Vertebrae:
    """`pictures` holds, by name, a boolean midsagittal picture of each body or disc that the user painted.

    A painted disc moves the end plates beside it, unless their body is painted too. An empty picture changes nothing.
    """
    pictures = {name: picture for name, picture in pictures.items() if picture.any()}
    new, painted = list(bodies), {}
    for index, between in enumerate(discs_between(bodies)):
        if between.name in pictures:
            above, below = new[index : index + 2]
            shape = _Painted.of(pictures[between.name], pixel_mm, above.lower_plate)
            new[index] = _with_plates(above, above.upper_plate, shape.onto(above.lower_plate, 0))
            new[index + 1] = _with_plates(below, shape.onto(below.upper_plate, 1), below.lower_plate)
            painted[between.name] = Disc(between.name, curves.centroid(shape.outline), shape.outline)
    for index, body in enumerate(bodies):
        if body.name in pictures:
            shape = _Painted.of(pictures[body.name], pixel_mm, body.lower_plate)
            new[index] = Body(
                curves.centroid(shape.outline), shape.outline, shape.plate(0), shape.plate(1), body.levels
            )
    return tuple(new), tuple(painted.get(disc.name, disc) for disc in _following(discs, bodies, new))


def _following(discs: tuple[Disc, ...], old: Sequence[Body], new: Sequence[Body]) -> tuple[Disc, ...]:
    """The discs, with those beside an end plate that moved drawn again."""
    pairs = zip(discs_between(old), discs_between(new), strict=True)
    moved = {after.name: after for before, after in pairs if not np.array_equal(before.outline, after.outline)}
    return tuple(moved.get(disc.name, disc) for disc in discs)


def _with_own_corners(body: Body, corners: np.ndarray) -> Body:
    moves = corners - corners_of(body)
    if not moves.any():
        return body
    sides = np.roll(corners, -1, 0) - corners
    following = np.roll(sides, -1, 0)
    if (sides[:, 1] * following[:, 0] <= sides[:, 0] * following[:, 1]).any():
        raise RefusedError(f"The corners of {body.name} cross each other. Move each to the corner that it names.")
    upper = body.upper_plate + np.linspace(moves[0], moves[1], len(body.upper_plate))
    return _with_plates(body, upper, body.lower_plate + np.linspace(moves[3], moves[2], len(body.lower_plate)))


def _with_plates(body: Body, upper: np.ndarray, lower: np.ndarray) -> Body:
    """The body with the points of its end plates moved. The walls between them follow."""
    old = np.vstack([body.upper_plate, body.lower_plate])
    pull = 1 / (((body.outline[:, None] - old) ** 2).sum(-1) ** 2 + 1e-12)
    outline = body.outline + pull @ (np.vstack([upper, lower]) - old) / pull.sum(1, keepdims=True)
    return replace(body, outline=outline, upper_plate=upper, lower_plate=lower)


@dataclass(frozen=True, eq=False)
class _Painted:
    """A painted shape, on a fine grid whose rows are parallel to an end plate."""

    origin: np.ndarray
    axes: np.ndarray
    """Rows: the steps, as plane vectors, from one row to the next and from one column to the next."""
    inside: np.ndarray

    @classmethod
    def of(cls, picture: np.ndarray, pixel_mm: np.ndarray, plate: np.ndarray) -> "_Painted":
        back = curves.tangents(plate[[0, -1]])[0]
        unit = np.array([[back[1], -back[0]], back])
        spread = np.argwhere(picture) * pixel_mm @ unit.T
        first, last = spread.min(0) - pixel_mm.max(), spread.max(0) + pixel_mm.max()
        grid = np.moveaxis(np.indices(np.ceil((last - first) / STEP_MM).astype(int) + 1), 0, -1)
        cover = interpolate(picture.astype(np.float32), pixel_mm, (first + STEP_MM * grid) @ unit)
        return cls(first @ unit, STEP_MM * unit, cover >= cover.max() / 2)

    def _ends(self, axis: int) -> tuple[np.ndarray, np.ndarray]:
        """The columns (`axis` 0) or rows (1) that hold any of it, and where it starts and stops in each (2, n)."""
        lines = self.inside.T if axis == 0 else self.inside
        held = np.flatnonzero(lines.any(1))
        return held, np.array([lines[held].argmax(1) - 0.5, lines.shape[1] - 0.5 - lines[held, ::-1].argmax(1)])

    def _points(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        return self.origin + np.stack([rows, columns], -1) @ self.axes

    @property
    def outline(self) -> np.ndarray:
        columns, ends = self._ends(0)
        return curves.band(*(self._points(rows, columns) for rows in ends))

    def _edge(self, side: int, columns: np.ndarray) -> np.ndarray:
        """The top (`side` 0) or bottom (1) at evenly spaced columns: a parabola, which has no pixel's staircase."""
        held, ends = self._ends(0)
        first, last = max(columns[0], held[0]), min(columns[-1], held[-1])
        rim = min(RIM_MM / STEP_MM, (last - first) / 4)
        inner = np.linspace(first + rim, last - rim, len(columns))
        terms = np.vander(inner - columns.mean(), 3)
        weights = np.linalg.lstsq(terms, np.interp(inner, held, ends[side]))[0]
        return self._points(np.polyval(weights, columns.clip(first, last) - columns.mean()), columns)

    def onto(self, plate: np.ndarray, side: int) -> np.ndarray:
        """An end plate moved up or down onto the top (`side` 0) or the bottom (1)."""
        front, back = (plate[[0, -1]] - self.origin) @ self.axes[1] / STEP_MM**2
        return self._edge(side, np.linspace(front, back, len(plate)))

    def plate(self, side: int) -> np.ndarray:
        """The top (`side` 0) or bottom (1), between the lines of the two walls."""
        rows, walls = self._ends(1)
        columns, ends = self._ends(0)
        top, bottom = np.median(ends[:, len(columns) // 4 : len(columns) - len(columns) // 4], axis=1)
        rim = min(RIM_MM / STEP_MM, (bottom - top) / 4)
        inward = np.linspace(rim, min(WALL_MM / STEP_MM, bottom - top - rim), 25)
        sampled = (top + inward, bottom - inward)[side]
        front, back = (_line_at_zero(inward, np.interp(sampled, rows, wall)) for wall in walls)
        return self._edge(side, np.linspace(front, max(back, front + 1), len(inward)))


def _line_at_zero(x: np.ndarray, y: np.ndarray) -> float:
    """By the median of the slopes between all pairs, which a spur does not move."""
    first, second = np.triu_indices(len(x), 1)
    return float(np.median(y - x * np.median((y[second] - y[first]) / (x[second] - x[first]))))
