"""The image straightened along the cord: edges become near-vertical paths, and discs a sequence of rungs."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import ndimage

from cordseg.cervical import curves
from cordseg.cervical.anatomy import Edges
from cordseg.cervical.robust.contrast import Signal

ALONG_STEP_MM, ACROSS_STEP_MM = 1.0, 0.25
ACROSS_MM = np.arange(-16, 16.01, ACROSS_STEP_MM)
MIDDLE = len(ACROSS_MM) // 2
CORE_MM = 1.5
"""This near the path there is cord, even at a compression."""
K = dict(along=0.8, cordwin=15)


@dataclass(frozen=True, eq=False)
class Strip:
    """Rows lie at the points of `path`, and columns at `ACROSS_MM` behind it."""

    path: np.ndarray
    values: np.ndarray

    @classmethod
    def along(cls, path: np.ndarray, signal: Signal) -> "Strip":
        path = curves.resample(path, ALONG_STEP_MM)
        values = signal.at(path[:, None] + ACROSS_MM[:, None] * curves.normals(path)[:, None], order=3)
        return cls(path, ndimage.gaussian_filter1d(values, K["along"], axis=0))

    @cached_property
    def sides(self) -> np.ndarray:
        """Shape (2, rows, columns): looking forward and looking back, so that both edges are found the same way."""
        return np.stack([self.values[:, ::-1], self.values])

    @cached_property
    def cord_signal(self) -> np.ndarray:
        """The running signal of the cord, like the paper's c_z; shape (rows, 1)."""
        core = np.median(self.values[:, np.abs(ACROSS_MM) <= CORE_MM], axis=1)
        return ndimage.median_filter(core, int(K["cordwin"]), mode="nearest").clip(0.05)[:, None]

    @cached_property
    def csf_signal(self) -> np.ndarray:
        """The running signal of CSF, which a few levels with none do not lower; shape (rows, 1)."""
        brightest = self.values[:, np.abs(ACROSS_MM) <= 6].max(1)
        running = ndimage.percentile_filter(brightest, 80, 61, mode="reflect")[:, None]
        return np.maximum(running, 1.2 * self.cord_signal)

    def edges(self, outward_mm: np.ndarray) -> Edges:
        """From each side's distance from the path, shape (2, rows)."""
        normals = curves.normals(self.path)
        return Edges(self.path - outward_mm[0, :, None] * normals, self.path + outward_mm[1, :, None] * normals)

    def pins(self, points: np.ndarray, side: int) -> np.ndarray:
        """Plane points as (row, distance outward) from the top, on the front (-1) or the back (1)."""
        along_mm, across_mm = curves.locate(self.path, points)
        rows = np.interp(along_mm, curves.arc_length(self.path), np.arange(len(self.path)))
        return np.stack([rows, side * across_mm], 1)[np.argsort(rows)]
