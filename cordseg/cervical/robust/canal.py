"""The canal's edges: the first dark line to each side of the cord, so that epidural fat stays outside.

This replaces f3 and f4 (eq. 8), which take the darkest line. Rewards are for each millimetre along the cord.
"""

from collections.abc import Sequence

import numpy as np
from scipy import ndimage

from cordseg.cervical.robust.strip import (
    ACROSS_MM,
    ACROSS_STEP_MM,
    ALONG_STEP_MM,
    MIDDLE,
    Strip,
    outward_slope,
    shifted_outward,
    summed_outward,
)
from cordseg.cervical.robust.trace import trace

BLUR_MM, LOG_FLOOR, SHARPEST_FALL = 0.35, 0.4, 1.3
"""The reward is the fall of log(signal + floor x cord), capped so that a faint dura can compete with cortex."""
BRIGHT_OUTSIDE_SHARE = 0.5
"""A fall that ends brighter than the cord, such as the rim of a lesion, counts this much less."""
PASSED_FALL_COST, RIPPLE, INSIDE_CORD_MM = 0.7, 0.13, 2.0
"""Going past an earlier fall costs, unless it is a ripple or lies within the cord."""
DARK, DARK_COST = 0.57, 0.4
"""Taking in tissue darker than this share of the cord costs."""
CSF_GAIN = 0.1
NEAREST_MM, NEAR_PULL, FARTHEST_MM, FAR_PULL = 3.0, 0.055, 7.0, 0.01
STIFFNESS, LONGEST_STEP = 0.24, 6
SMOOTHING_MM = 0.6
PIN_REACH_MM, PIN_PULL = 4.0, 2.0
NO_PINS = (np.empty((0, 2)),) * 2


def taken_dark(strip: Strip) -> np.ndarray:
    """The cost of the dura, ligament or bone that an edge at each place would take in."""
    return DARK_COST * summed_outward((DARK - strip.sides / strip.cord_signal).clip(0))


def find_canal(strip: Strip, pins: Sequence[np.ndarray] = NO_PINS) -> np.ndarray:
    """The distance from the path to each edge, shape (2, rows).

    `pins` holds, for each side, the (row, distance) pairs that the user put the edge through, from the top.
    """
    cord, csf = strip.cord_signal, strip.csf_signal
    fall = -outward_slope(np.log(strip.sides.clip(0) + LOG_FLOOR * cord), BLUR_MM)
    bright_outside = np.interp(shifted_outward(strip.sides, 1.0) / cord, [0.85, 1.15], [0, BRIGHT_OUTSIDE_SHARE])
    passed = shifted_outward(summed_outward((fall - RIPPLE).clip(0) * (ACROSS_MM > INSIDE_CORD_MM)), -0.75)
    reward = (
        SHARPEST_FALL * np.tanh(fall / SHARPEST_FALL) * (1 - bright_outside)
        - PASSED_FALL_COST * passed
        - taken_dark(strip)
        + CSF_GAIN * summed_outward(((strip.sides - cord) / (csf - cord)).clip(0, 1))
        - NEAR_PULL * (NEAREST_MM - ACROSS_MM).clip(0) ** 2
        - FAR_PULL * (ACROSS_MM - FARTHEST_MM).clip(0) ** 2
    )
    rewards = [_pulled(side, pinned)[:, MIDDLE:] for side, pinned in zip(reward, pins, strict=True)]
    columns = MIDDLE + np.stack([trace(side, STIFFNESS * ACROSS_STEP_MM**2, LONGEST_STEP) for side in rewards])
    outward_mm = ndimage.gaussian_filter1d(strip.half_way(columns, -1), SMOOTHING_MM / ALONG_STEP_MM, mode="nearest")
    return np.stack([_pinned(side, pinned) for side, pinned in zip(outward_mm, pins, strict=True)])


def _nearness(rows: np.ndarray, pinned_rows: np.ndarray) -> np.ndarray:
    return np.exp(-0.5 * (np.subtract.outer(rows, pinned_rows) * ALONG_STEP_MM / PIN_REACH_MM) ** 2)


def _pulled(reward: np.ndarray, pins: np.ndarray) -> np.ndarray:
    """Near a pin, the search prefers whichever edge runs by it."""
    if not len(pins):
        return reward
    rows = np.arange(len(reward))
    away_mm = np.abs(ACROSS_MM - np.interp(rows, pins[:, 0], pins[:, 1])[:, None])
    return reward - PIN_PULL * _nearness(rows, pins[:, 0]).max(1)[:, None] * away_mm


def _pinned(outward_mm: np.ndarray, pins: np.ndarray) -> np.ndarray:
    """The edge bent smoothly to pass through each pin."""
    rows = np.arange(len(outward_mm))
    missed_mm = pins[:, 1] - np.interp(pins[:, 0], rows, outward_mm)
    # The ridge keeps two pins that contradict each other from flinging the edge about.
    weights = np.linalg.solve(_nearness(pins[:, 0], pins[:, 0]) + 0.01 * np.eye(len(pins)), missed_mm)
    return outward_mm + _nearness(rows, pins[:, 0]) @ weights
