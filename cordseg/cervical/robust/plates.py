"""The two end plates of a disc: the outermost sharp edges above and below its rung, with marrow beyond them."""

import numpy as np
from scipy import ndimage

from cordseg.cervical.robust.rungs import FORWARD_MM, STEP_MM, ColumnStrip, span
from cordseg.cervical.robust.trace import pair_cost, trace_pair

OUTWARD_MM = np.arange(-2, 8, STEP_MM)
BEYOND_ROWS = 4
"""Marrow is looked for over this many rows, starting half as many past the edge."""
BRIGHT_EDGE_SHARE = 0.45
"""A bright disc's edge counts for less, since a dark end plate usually lies outside it."""
NOT_MARROW_COST = 0.3
UNLIKE_MARROW, UNLIKE_MARROW_GAIN = 0.25, 0.5
"""Taking in tissue that differs from marrow by more than this share of the disc's contrast pays."""
HEIGHT_MM, HEIGHT_PULL, THINNEST_MM = 4.8, 0.04, 1.5
CENTRE_PULL = 0.02
STIFFNESS, HEIGHT_STIFFNESS = 1.3, 0.8


def find_plates(strip: ColumnStrip, line_mm: np.ndarray, back_mm: float, front_mm: float, size: float) -> np.ndarray:
    """The heights of the plate above and the plate below `line_mm` at each column; shape (2, columns)."""
    columns = span(back_mm, front_mm)
    along_mm = line_mm[columns, None] + np.multiply.outer([-1, 1], OUTWARD_MM)[:, None]
    unlike = strip.sample(strip.from_marrow, along_mm, FORWARD_MM[columns, None])
    unlike /= np.percentile(np.abs(unlike), 90) + 1e-3
    slope = np.gradient(unlike, STEP_MM, axis=-1)
    within = STEP_MM * np.cumsum(np.abs(unlike).clip(max=1) - UNLIKE_MARROW, -1)
    reward = np.maximum(slope, -BRIGHT_EDGE_SHARE * slope) + UNLIKE_MARROW_GAIN * within
    beyond = np.abs(ndimage.uniform_filter1d(unlike, BEYOND_ROWS, mode="nearest"))[..., BEYOND_ROWS:]
    upper, lower = reward[..., :-BEYOND_ROWS] - NOT_MARROW_COST * beyond

    up_mm, down_mm = OUTWARD_MM[:-BEYOND_ROWS, None], OUTWARD_MM[:-BEYOND_ROWS]
    prior = HEIGHT_PULL * (up_mm + down_mm - HEIGHT_MM * size) ** 2 + CENTRE_PULL * ((up_mm - down_mm) / 2) ** 2
    prior += 10 * (up_mm + down_mm < THINNEST_MM)
    rows = trace_pair(upper[:, :, None] + lower[:, None, :] - prior, pair_cost(1, STEP_MM, STIFFNESS, HEIGHT_STIFFNESS))
    found_mm = ndimage.gaussian_filter1d(OUTWARD_MM[np.stack(rows)], 1 / STEP_MM, mode="nearest")
    above_mm, below_mm = (np.interp(FORWARD_MM, FORWARD_MM[columns], side) for side in found_mm)
    return np.stack([line_mm - above_mm, line_mm + below_mm])
