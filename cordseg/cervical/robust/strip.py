"""The image straightened along the cord, where edges are near-vertical paths and depths are square to the cord."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import ndimage

from cordseg.cervical import curves
from cordseg.cervical.anatomy import Edges
from cordseg.cervical.robust.contrast import Signal

ALONG_STEP_MM, ACROSS_STEP_MM = 1.0, 0.5
ACROSS_MM = np.arange(-15.75, 16, ACROSS_STEP_MM)
CORE_MM = 1.5
"""This near the path there is cord, even at a compression."""
LEVEL_ROWS, NECK_ROWS = 15, 121
LESION_RATIO = 1.2
"""Cord that is this much brighter than along the rest of the neck is no reference."""


@dataclass(frozen=True, eq=False)
class Strip:
    """Rows lie at the points of `path`, and columns at `ACROSS_MM` behind it."""

    path: np.ndarray
    values: np.ndarray

    @classmethod
    def along(cls, path: np.ndarray, signal: Signal) -> "Strip":
        """Each row is a mean of finer ones, so that it hardly matters where the rows happen to fall."""
        fine = curves.resample(path, ALONG_STEP_MM / 2)
        values = signal.at(fine[:, None] + ACROSS_MM[:, None] * curves.normals(fine)[:, None], order=3)
        return cls(fine[::2], ndimage.gaussian_filter1d(values, 1, axis=0)[::2])

    @cached_property
    def cord_signal(self) -> np.ndarray:
        """The running signal of the cord, like the paper's c_z; shape (rows, 1)."""
        core = np.median(self.values[:, np.abs(ACROSS_MM) <= CORE_MM], axis=1)
        near, far = (ndimage.median_filter(core, rows, mode="reflect") for rows in (LEVEL_ROWS, NECK_ROWS))
        return np.minimum(near, LESION_RATIO * far).clip(0.05)[:, None]

    def points(self, across_mm: np.ndarray) -> np.ndarray:
        """The plane points, shape (..., rows, 2), that lie this far behind the path in each row."""
        return self.path + across_mm[..., None] * curves.normals(self.path)

    def edges(self, outward_mm: np.ndarray) -> Edges:
        """From each side's distance from the path, shape (2, rows)."""
        return Edges(*self.points(outward_mm * [[-1], [1]]))


def stretches(rows: np.ndarray) -> list[slice]:
    """Each unbroken run of true rows."""
    return [run for (run,) in ndimage.find_objects(ndimage.label(rows)[0])]
