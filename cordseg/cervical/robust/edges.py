"""The four edges in order (canal, cord, cord, canal), with the CSF between them allowed to vanish."""

from collections.abc import Sequence

import numpy as np
from scipy import ndimage

from cordseg.cervical.robust.strip import ACROSS_MM, ACROSS_STEP_MM, ALONG_STEP_MM, MIDDLE, Strip
from cordseg.cervical.robust.trace import trace, trace_pair

NO_PINS = (np.empty((0, 2)),) * 2
PIN_REACH_MM = 4.0
PIN_PULL = 2.0
K = dict(
    blur=0.35,
    floor=0.4,
    cap=0.8,
    passed=0.7,
    quiet=0.08,
    dark=1.0,
    darklevel=0.75,
    fluid=0.1,
    near=1.0,
    nearmm=3.0,
    far=0.01,
    stiff=0.15,
    cblur=0.35,
    ccap=0.5,
    touch=0.15,
    inside=0.5,
    inlevel=0.25,
    cstiff=0.3,
    cdepth=0.5,
    thin=0.02,
    thick=0.1,
    reach=1.25,
    sm=1.0,
    csm=1.2,
    half=0.5,
    chalf=0.5,
    creach=1.25,
    thinmm=6.5,
    thickmm=8.5,
    cdark=0.5,
    cfloor=0.0,
)


def _slope(values: np.ndarray, blur_mm: float) -> np.ndarray:
    """Outward, for each millimetre."""
    return ndimage.gaussian_filter1d(values, blur_mm / ACROSS_STEP_MM, axis=-1, order=1) / ACROSS_STEP_MM


def _gathered(density: np.ndarray) -> np.ndarray:
    """The integral outward from the path."""
    total = np.cumsum(density, -1) * ACROSS_STEP_MM
    return total - total[..., MIDDLE, None]


def _half_way(
    sides: np.ndarray, columns: np.ndarray, sign: np.ndarray | int, reach_mm: float, half: float
) -> np.ndarray:
    """Where the signal is half way through the step at `columns`, which rises outward if `sign` is 1; in mm."""
    reach = round(reach_mm / ACROSS_STEP_MM)
    window = (columns[..., None] + np.arange(-reach, reach + 1)).clip(0, len(ACROSS_MM) - 1)
    rising = np.take_along_axis(sides, window, -1) * np.asarray(sign)[..., None]
    # Only the monotonic stretch about the edge belongs to it.
    inner = np.minimum.accumulate(rising[..., reach::-1], -1)
    outer = np.maximum.accumulate(rising[..., reach:], -1)
    step = np.concatenate([inner[..., :0:-1], outer], -1)
    level = step[..., :1] + half * (step[..., -1:] - step[..., :1])
    below = ((level - step[..., :-1]) / np.maximum(np.diff(step), 1e-6)).clip(0, 1).sum(-1)
    return ACROSS_MM[columns] + ((below - reach) * ACROSS_STEP_MM).clip(-0.75, 0.75)


def _nearness(rows: np.ndarray, pinned_rows: np.ndarray) -> np.ndarray:
    return np.exp(-0.5 * (np.subtract.outer(rows, pinned_rows) * ALONG_STEP_MM / PIN_REACH_MM) ** 2)


def _pulled(reward: np.ndarray, pins: np.ndarray) -> np.ndarray:
    """Near a pin, the search prefers whichever edge runs by it."""
    if not len(pins):
        return reward
    rows = np.arange(len(reward))
    away_mm = np.abs(ACROSS_MM - np.interp(rows, *pins.T)[:, None])
    return reward - PIN_PULL * _nearness(rows, pins[:, 0]).max(1)[:, None] * away_mm


def _pinned(outward_mm: np.ndarray, pins: np.ndarray) -> np.ndarray:
    """The edge bent smoothly to pass through each pin."""
    rows = np.arange(len(outward_mm))
    missed_mm = pins[:, 1] - np.interp(pins[:, 0], rows, outward_mm)
    # The ridge keeps two pins that contradict each other from flinging the edge about.
    weights = np.linalg.solve(_nearness(pins[:, 0], pins[:, 0]) + 0.01 * np.eye(len(pins)), missed_mm)
    return outward_mm + _nearness(rows, pins[:, 0]) @ weights


def find_canal(strip: Strip, pins: Sequence[np.ndarray] = NO_PINS) -> np.ndarray:
    """The first dark line to each side, as distances from the path; shape (2, rows).

    `pins` holds, for each side, the (row, distance) pairs that the user put the edge through, from the top.
    """
    cord, csf = strip.cord_signal, strip.csf_signal
    fall = -_slope(np.log(strip.sides.clip(0) + K["floor"] * cord), K["blur"])
    passed = np.roll(_gathered((fall - K["quiet"]).clip(0) * (ACROSS_MM > 1.5)), 3, -1)
    passed[..., :3] = 0
    reward = (
        K["cap"] * np.tanh(fall / K["cap"])
        - K["passed"] * passed
        - K["dark"] * _gathered((K["darklevel"] - strip.sides / cord).clip(0))
        + K["fluid"] * _gathered(((strip.sides - cord) / (csf - cord)).clip(0, 1))
        - K["near"] * ((K["nearmm"] - ACROSS_MM).clip(0) / 3) ** 2
        - K["far"] * (ACROSS_MM - 7).clip(0) ** 2
    )
    stiffness = K["stiff"] * ACROSS_STEP_MM**2
    rewards = [_pulled(side, pinned)[:, MIDDLE:] for side, pinned in zip(reward, pins, strict=True)]
    columns = MIDDLE + np.stack([trace(side, stiffness, 6) for side in rewards])
    outward_mm = ndimage.gaussian_filter1d(
        _half_way(strip.sides, columns, -1, K["reach"], K["half"]), K["sm"], mode="nearest"
    )
    return np.stack([_pinned(side, pinned) for side, pinned in zip(outward_mm, pins, strict=True)])


def find_cord(strip: Strip, canal_mm: np.ndarray) -> np.ndarray:
    """The cord's edges inside the canal's, as distances from the path; shape (2, rows)."""
    cord, csf = strip.cord_signal, strip.csf_signal
    fluid = (strip.sides - cord) / (csf - cord + K["cfloor"] * cord)
    gap_mm = canal_mm[..., None] - ACROSS_MM
    rise = K["ccap"] * np.tanh(_slope(fluid, K["cblur"]).clip(0) / K["ccap"]) * (gap_mm > 0.4)
    touching = np.abs(gap_mm) <= ACROSS_STEP_MM
    reward = (
        np.where(touching, K["touch"], rise)
        - K["inside"] * _gathered((fluid - K["inlevel"]).clip(0, 1))
        - K["cdark"] * _gathered((K["darklevel"] - strip.sides / cord).clip(0))
        - 2 * (-gap_mm).clip(0)
    )
    first, last = MIDDLE - 2, MIDDLE + 30
    front, back = reward[..., first:last]
    depth = np.add.outer(ACROSS_MM[first:last], ACROSS_MM[first:last])
    prior = (
        K["thin"] * (K["thinmm"] - depth).clip(0) ** 2
        + K["thick"] * (depth - K["thickmm"]).clip(0) ** 2
        + 10 * (depth < 1.5)
    )
    moves = np.arange(-2, 3) * ACROSS_STEP_MM
    cost = K["cstiff"] * np.add.outer(moves**2, moves**2) + K["cdepth"] * np.add.outer(moves, moves) ** 2
    columns = first + np.stack(trace_pair(front[:, :, None] + back[:, None, :] - prior, cost))
    free = canal_mm - ACROSS_MM[columns] > 0.4
    outward = np.where(free, _half_way(strip.sides, columns, 1, K["creach"], K["chalf"]), canal_mm)
    return np.minimum(ndimage.gaussian_filter1d(outward, K["csm"], mode="nearest"), canal_mm)
