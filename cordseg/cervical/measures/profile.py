"""The cord and the canal as continuous functions of the distance along the cord."""

from dataclasses import dataclass

import numpy as np

from cordseg.cervical import curves
from cordseg.cervical.anatomy import Anatomy, Edges
from cordseg.cervical.lesions import STEP_MM, core_signal
from cordseg.errors import RefusedError

AXIS_SMOOTHING_MM = 5.0
"""Enough that a dent in one edge does not turn the calipers."""
GAP_MM = 4.0
"""Where an edge's points lie further apart than this, as in an interrupted mask, nothing is measured."""


@dataclass(frozen=True, eq=False)
class Caliper:
    """One measurement across the cord. `cord` and `canal` each hold a front and a back plane point."""

    level: str
    distance_mm: float
    cord: np.ndarray
    canal: np.ndarray


@dataclass(frozen=True, eq=False)
class Profile:
    axis: np.ndarray
    """The middle of the cord, smoothed."""
    along_mm: np.ndarray
    """Where on the axis each sample lies."""
    edges_mm: np.ndarray
    """Across the axis: the front of the canal, the front and back of the cord, the back of the canal; shape (4, n)."""
    signal: np.ndarray
    grazed_mm: np.ndarray
    """Where on the axis each grazed stretch starts and ends, shape (n, 2). It has no samples."""

    @property
    def cord_mm(self) -> np.ndarray:
        return self.edges_mm[2] - self.edges_mm[1]

    @property
    def canal_mm(self) -> np.ndarray:
        return self.edges_mm[3] - self.edges_mm[0]

    @property
    def space_mm(self) -> np.ndarray:
        """The space available for the cord."""
        return np.maximum(self.canal_mm - self.cord_mm, 0)

    @property
    def csf_mm(self) -> np.ndarray:
        """In front of and behind the cord, shape (2, n); negative where the cord's outline leaves the canal's."""
        return self.edges_mm[1::2] - self.edges_mm[::2]

    @property
    def distance_mm(self) -> np.ndarray:
        """From the top of the measured stretch."""
        return self.along_mm - self.along_mm[0]

    def nearest(self, along_mm: float) -> int:
        return int(np.abs(self.along_mm - along_mm).argmin())

    def covers(self, along_mm: float) -> bool:
        return bool(abs(self.along_mm[self.nearest(along_mm)] - along_mm) <= STEP_MM)

    def grazes(self, along_mm: np.ndarray | float) -> np.ndarray:
        return _within(along_mm, self.grazed_mm)

    def value(self, values: np.ndarray, along_mm: float) -> float:
        """One of the profile's quantities between its samples."""
        return float(np.interp(along_mm, self.along_mm, values))

    def calipers(self, levels: list[str], along_mm: np.ndarray) -> list[Caliper]:
        across = np.stack([np.interp(along_mm, self.along_mm, edge) for edge in self.edges_mm], 1)
        points = curves.place(self.axis, along_mm[:, None], across)
        return [
            Caliper(level, float(along - self.along_mm[0]), four[1:3], four[::3])
            for level, along, four in zip(levels, along_mm, points, strict=True)
        ]


def profile_of(anatomy: Anatomy) -> Profile:
    """Sample the stretch between the limits that all four edges reach."""
    axis = _axis(anatomy.cord)
    start, stop = np.sort(curves.locate(axis, anatomy.limits)[0])
    along = start + STEP_MM * np.arange(int((stop - start) / STEP_MM) + 1)
    known, offsets = np.ones(len(along), bool), []
    for edge in (anatomy.canal.anterior, anatomy.cord.anterior, anatomy.cord.posterior, anatomy.canal.posterior):
        positions, across = curves.locate(axis, edge)
        order = np.argsort(positions, kind="stable")
        offsets.append(np.interp(along, positions[order], across[order]))
        posts = np.concatenate(
            [[-np.inf, positions.min() - STEP_MM], positions[order], [positions.max() + STEP_MM, np.inf]]
        )
        known &= np.diff(posts)[np.searchsorted(posts, along) - 1] <= GAP_MM
    grazed_mm = curves.locate(axis, np.reshape([points[[0, -1]] for points in anatomy.grazed], (-1, 2, 2)))[0]
    if known.sum() >= 2 > (known := known & ~_within(along, grazed_mm)).sum():
        raise RefusedError(
            "The slice only grazes the cord, so nothing can be measured. Use the slice through its middle, or mark "
            "the cord's edges to have it measured as it is."
        )
    if known.sum() < 2:
        raise RefusedError("There is no cord and canal between the upper and lower limits. Move the limits apart.")
    along, edges = along[known], np.array(offsets)[:, known]
    return Profile(axis, along, edges, core_signal(anatomy.plane, axis, along, *edges[1:3]), grazed_mm)


def _within(along_mm: np.ndarray | float, stretches_mm: np.ndarray) -> np.ndarray:
    along_mm = np.asarray(along_mm)[..., None]
    return np.asarray(((along_mm >= stretches_mm[:, 0]) & (along_mm <= stretches_mm[:, 1])).any(-1))


def _axis(cord: Edges) -> np.ndarray:
    sides = [(edge, curves.arc_length(edge)[-1]) for edge in (cord.anterior, cord.posterior)]
    shares = np.linspace(0, 1, int(sides[0][1]) + 2)
    middle = np.mean([curves.place(edge, shares * length) for edge, length in sides], 0)
    return curves.smooth(middle, AXIS_SMOOTHING_MM)
