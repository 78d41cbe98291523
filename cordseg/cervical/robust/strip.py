"""The image straightened along the cord, where edges are near-vertical paths and depths are square to the cord."""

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
ALONG_BLUR_MM = 0.8
CORE_MM, CSF_REACH_MM = 1.5, 6.0
"""This near the path there is cord, even at a compression; and the brightest CSF."""
LEVEL_ROWS, NECK_ROWS = 15, 121
LESION_RATIO = 1.2
"""Cord that is this much brighter than along the rest of the neck is a lesion, and no reference."""
CSF_PERCENTILE, CSF_ROWS, LEAST_CSF_RATIO = 80, 61, 1.2
STEP_REACH_MM, LARGEST_NUDGE_MM = 1.5, 0.75
"""How far to each side an edge's step may extend, and how far from the traced path its middle may lie."""


@dataclass(frozen=True, eq=False)
class Strip:
    """Rows lie at the points of `path`, and columns at `ACROSS_MM` behind it."""

    path: np.ndarray
    values: np.ndarray

    @classmethod
    def along(cls, path: np.ndarray, signal: Signal) -> "Strip":
        path = curves.resample(path, ALONG_STEP_MM)
        values = signal.at(path[:, None] + ACROSS_MM[:, None] * curves.normals(path)[:, None], order=3)
        return cls(path, ndimage.gaussian_filter1d(values, ALONG_BLUR_MM / ALONG_STEP_MM, axis=0))

    @cached_property
    def sides(self) -> np.ndarray:
        """Shape (2, rows, columns): looking forward and looking back, so that both edges are found the same way."""
        return np.stack([self.values[:, ::-1], self.values])

    @cached_property
    def cord_signal(self) -> np.ndarray:
        """The running signal of the cord, like the paper's c_z; shape (rows, 1)."""
        core = np.median(self.values[:, np.abs(ACROSS_MM) <= CORE_MM], axis=1)
        near, far = (ndimage.median_filter(core, rows, mode="reflect") for rows in (LEVEL_ROWS, NECK_ROWS))
        return np.minimum(near, LESION_RATIO * far).clip(0.05)[:, None]

    @cached_property
    def csf_signal(self) -> np.ndarray:
        """The running signal of CSF, which a few levels with none do not lower; shape (rows, 1)."""
        brightest = self.values[:, np.abs(ACROSS_MM) <= CSF_REACH_MM].max(1)
        running = ndimage.percentile_filter(brightest, CSF_PERCENTILE, CSF_ROWS, mode="reflect")[:, None]
        return np.maximum(running, LEAST_CSF_RATIO * self.cord_signal)

    def half_way(self, columns: np.ndarray, sign: int) -> np.ndarray:
        """The distances from the path at which the steps near `columns` (2, rows) are at half intensity.

        `sign` is 1 for steps that rise outward and -1 for those that fall.
        """
        reach = round(STEP_REACH_MM / ACROSS_STEP_MM)
        window = (columns[..., None] + np.arange(-reach, reach + 1)).clip(0, len(ACROSS_MM) - 1)
        rising = sign * np.take_along_axis(self.sides, window, -1)
        inner = np.minimum.accumulate(rising[..., reach::-1], -1)
        step = np.concatenate([inner[..., :0:-1], np.maximum.accumulate(rising[..., reach:], -1)], -1)
        level = (step[..., :1] + step[..., -1:]) / 2
        below = ((level - step[..., :-1]) / np.maximum(np.diff(step), 1e-6)).clip(0, 1).sum(-1)
        return ACROSS_MM[columns] + ((below - reach) * ACROSS_STEP_MM).clip(-LARGEST_NUDGE_MM, LARGEST_NUDGE_MM)

    def edges(self, outward_mm: np.ndarray) -> Edges:
        """From each side's distance from the path, shape (2, rows)."""
        normals = curves.normals(self.path)
        return Edges(self.path - outward_mm[0, :, None] * normals, self.path + outward_mm[1, :, None] * normals)

    def pins(self, points: np.ndarray, side: int) -> np.ndarray:
        """Plane points as (row, distance outward) from the top, on the front (-1) or the back (1)."""
        along_mm, across_mm = curves.locate(self.path, points)
        rows = np.interp(along_mm, curves.arc_length(self.path), np.arange(len(self.path)))
        return np.stack([rows, side * across_mm], 1)[np.argsort(rows)]


def outward_slope(sides: np.ndarray, blur_mm: float) -> np.ndarray:
    """For each millimetre."""
    return ndimage.gaussian_filter1d(sides, blur_mm / ACROSS_STEP_MM, axis=-1, order=1) / ACROSS_STEP_MM


def summed_outward(density: np.ndarray) -> np.ndarray:
    """The integral outward from the path."""
    total = np.cumsum(density, -1) * ACROSS_STEP_MM
    return total - total[..., MIDDLE, None]


def shifted_outward(sides: np.ndarray, outward_mm: float) -> np.ndarray:
    """The values this much further from the path."""
    return sides.take(np.arange(len(ACROSS_MM)) + round(outward_mm / ACROSS_STEP_MM), axis=-1, mode="clip")


def stretches(rows: np.ndarray) -> list[slice]:
    """Each unbroken run of true rows."""
    return [run for (run,) in ndimage.find_objects(ndimage.label(rows)[0])]
