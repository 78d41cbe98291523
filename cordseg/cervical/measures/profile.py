"""The cord and the canal as continuous functions of the distance along the cord."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from cordseg.cervical import curves
from cordseg.cervical.anatomy import Anatomy, Edges
from cordseg.errors import RefusedError

STEP_MM = 0.5
AXIS_SMOOTHING_MM = 5.0
"""Enough that a dent in one edge does not turn the calipers."""
GAP_MM = 4.0
"""Where an edge's points lie further apart than this, as in an interrupted mask, nothing is measured."""
CORE_SHARES = np.linspace(0.3, 0.7, 5)
"""The cord's signal is read in the middle of its depth, clear of CSF."""
SIGNAL_LENGTH_MM = 3.5
"""And averaged over this length."""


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
    if known.sum() < 2:
        raise RefusedError("There is no cord and canal between the upper and lower limits. Move the limits apart.")
    along, edges = along[known], np.array(offsets)[:, known]
    core = curves.place(axis, along, edges[1] + CORE_SHARES[:, None] * (edges[2] - edges[1]))
    signal = ndimage.uniform_filter1d(anatomy.plane.sample(core).mean(0, float), round(SIGNAL_LENGTH_MM / STEP_MM))
    return Profile(axis, along, edges, signal)


def _axis(cord: Edges) -> np.ndarray:
    sides = [(edge, curves.arc_length(edge)[-1]) for edge in (cord.anterior, cord.posterior)]
    shares = np.linspace(0, 1, int(sides[0][1]) + 2)
    middle = np.mean([curves.place(edge, shares * length) for edge, length in sides], 0)
    return curves.smooth(middle, AXIS_SMOOTHING_MM)
