"""The back and front walls of the bodies, as distances in front of the canal at each row of the column's strip.

The rewards are in units of one sharp edge for each millimetre along the column.
"""

import numpy as np
from scipy import ndimage

from cordseg.cervical.robust.rungs import FORWARD_MM, ROWS_PER_MM, STEP_MM, ColumnStrip, span
from cordseg.cervical.robust.trace import pair_cost, trace, trace_pair

DISC_REACH_MM = 3.0
"""Rows this near a rung hold no marrow, and the wall may step there."""
CORE_MM = (5, 12)
"""Surely marrow, in a neck of size 1."""
MARROW_TOLERANCE, BRIGHTER_SHARE, MARROW_GAIN, OTHER_TISSUE_COST = 0.45, 0.6, 0.2, 0.3
"""Taking in marrow gains a little and other tissue costs; brighter tissue costs less, as it may be fatty marrow."""
STIFFNESS, DISC_STIFFNESS = 1.6, 0.6
THINNEST_MM = 5
BACK_WALL_MM, BACK_WALL_PULL = 2.0, 0.01
BODY_DEPTH_MM, BODY_DEPTH_PULL = 16.0, 0.005
DISC_FRONT_PULL = 0.03
"""The front wall keeps near where the discs end, which is surer than any one body's cortex."""
DISC_FRONT_LEVEL = 0.45
"""The discs end where their sharpness has fallen to this share of that in their middle."""

DENS_START_MM, DENS_NECK_MM, DENS_TIP_MM = 5, 20, (26, 40)
"""Above C2-C3 in a neck of size 1: where C2 starts to narrow, where it is the dens, and where that may end."""
DENS_DEPTH_MM, DENS_DEPTH_PULL, DENS_CENTRE_PULL = 10.5, 0.04, 0.02
DENS_TOLERANCE, DENS_TIP_PULL = 0.35, 0.08
"""The dens goes on while its log signal is this near its own marrow's, and keeps towards the middle of its range."""


def _edge_rewards(values: np.ndarray, marrow: np.ndarray | float, size: float) -> tuple[np.ndarray, np.ndarray]:
    """For a back and a front wall at each (row, column): a step down from marrow, with only marrow before it."""
    slope = np.gradient(values, STEP_MM, axis=1)
    contrast = np.percentile(np.abs(slope), 90) + 1e-3
    unlike = np.maximum(marrow - values, BRIGHTER_SHARE * (values - marrow)) / contrast
    passed = OTHER_TISSUE_COST * STEP_MM * np.cumsum((unlike - MARROW_TOLERANCE).clip(-MARROW_GAIN, 2), 1)
    passed -= passed[:, [np.searchsorted(FORWARD_MM, np.mean(CORE_MM) * size)]]
    back = np.tanh(slope / contrast) + passed
    return back, -back


def _disc_front_mm(strip: ColumnStrip, lines_mm: np.ndarray, size: float) -> float:
    """How far forward the end plates go, all levels taken together: tissue in front of the spine has no rungs."""
    middles_mm = (lines_mm[1:] + lines_mm[:-1]) / 2 if len(lines_mm) > 1 else lines_mm + BODY_DEPTH_MM / 2
    smooth = ndimage.uniform_filter1d(strip.from_marrow, 2 * ROWS_PER_MM + 1, axis=1)

    def sharpness_at(heights_mm: np.ndarray, reach_mm: int) -> np.ndarray:
        near = strip.sample(smooth, heights_mm[:, None] + np.arange(-reach_mm, reach_mm + 1.0)[:, None], FORWARD_MM)
        return np.median(np.abs(np.diff(near, axis=1)).mean(1), 0)

    # Noise and the texture of other tissue are as sharp between the rungs as on them.
    sharpness = sharpness_at(lines_mm, 4) - sharpness_at(middles_mm, 2)
    ahead = span(CORE_MM[1] * size - 1, np.inf)
    level = DISC_FRONT_LEVEL * np.median(sharpness[_core(size)])
    return FORWARD_MM[ahead][np.cumsum(sharpness[ahead] - level).argmax()]


def _core(size: float) -> slice:
    return span(CORE_MM[0] * size, CORE_MM[1] * size)


def _each_millimetre(strip: ColumnStrip) -> tuple[np.ndarray, np.ndarray]:
    return strip.along_mm[::ROWS_PER_MM], ndimage.gaussian_filter1d(strip.values, 1.5, axis=0)[::ROWS_PER_MM]


def find_walls(strip: ColumnStrip, lines_mm: np.ndarray, discs: slice, size: float) -> np.ndarray:
    """Shape (2, rows). `lines_mm` is each rung's height at each column, and `discs` picks the cervical ones."""
    along_mm, values = _each_millimetre(strip)
    in_body = np.abs(along_mm[:, None, None] - lines_mm).min(1) > DISC_REACH_MM * size
    total, weight = ndimage.gaussian_filter1d(np.stack([values * in_body, in_body])[..., _core(size)].mean(-1), 4)
    back, front = in_body * np.stack(_edge_rewards(values, (total / (weight + 1e-6))[:, None], size))

    divide_mm = np.mean(CORE_MM) * size
    in_disc = ~in_body[:, span(0, divide_mm)].all(1)

    def follow(reward: np.ndarray, columns: slice) -> np.ndarray:
        return FORWARD_MM[columns][
            trace(reward[:, columns], np.where(in_disc, DISC_STIFFNESS, STIFFNESS) * STEP_MM**2, 2)
        ]

    back_mm = follow(back - BACK_WALL_PULL * (FORWARD_MM - BACK_WALL_MM) ** 2, span(-np.inf, divide_mm))
    depth_mm = FORWARD_MM - ndimage.gaussian_filter1d(back_mm, 8)[:, None]
    front -= BODY_DEPTH_PULL * (depth_mm - BODY_DEPTH_MM * size) ** 2
    front -= DISC_FRONT_PULL * (FORWARD_MM - _disc_front_mm(strip, lines_mm[discs], size)) ** 2
    front_mm = np.maximum(follow(front, span(divide_mm, np.inf)), back_mm + THINNEST_MM)
    # Beside a disc each wall carries on from its own body, so that a slipped body keeps its corners.
    own_rows = ndimage.distance_transform_edt(in_disc, return_indices=True)[1][0]
    return _on_rows(strip, along_mm, np.stack([back_mm, front_mm])[:, own_rows])


def find_dens(strip: ColumnStrip, walls_mm: np.ndarray, base_mm: float, size: float) -> tuple[np.ndarray, float]:
    """The walls with those above the disc at `base_mm` traced again as C2, and the height of the dens' tip."""
    height = np.arange(DENS_TIP_MM[1] * size, DENS_START_MM * size, -1.0) / size
    along_mm = base_mm - size * height
    values = strip.sample(ndimage.gaussian_filter1d(strip.values, 1.5, axis=0), along_mm[:, None], FORWARD_MM)
    marrow = float(np.median(values[height < DENS_NECK_MM, _core(size)]))
    back, front = _edge_rewards(values, marrow, size)

    back_mm, front_mm = (np.interp(along_mm[-1], strip.along_mm, wall) for wall in walls_mm)
    depth_mm = np.interp(height, [DENS_START_MM, DENS_NECK_MM], [front_mm - back_mm, DENS_DEPTH_MM * size])
    behind, ahead = span(-np.inf, back_mm + 8), span(back_mm + THINNEST_MM, front_mm + 2)
    backs, fronts = FORWARD_MM[behind, None], FORWARD_MM[ahead]
    reward = back[:, behind, None] + front[:, None, ahead] - 10 * (fronts - backs < THINNEST_MM)
    reward -= DENS_DEPTH_PULL * (fronts - backs - depth_mm[:, None, None]) ** 2
    reward -= DENS_CENTRE_PULL * ((fronts + backs) / 2 - (front_mm + back_mm) / 2 + 1) ** 2
    reward[-1] -= np.abs(backs - back_mm) + np.abs(fronts - front_mm)
    back_columns, front_columns = trace_pair(reward, pair_cost(1, STEP_MM, STIFFNESS, 0))
    traced_mm = np.stack([FORWARD_MM[behind][back_columns], FORWARD_MM[ahead][front_columns]])

    core = strip.sample(strip.values, along_mm[:, None], traced_mm.mean(0)[:, None] + np.arange(-2.0, 3)).mean(1)
    like_marrow = (DENS_TOLERANCE - np.abs(core - np.median(core[height < DENS_TIP_MM[0]]))).clip(-DENS_TOLERANCE)
    tips = np.cumsum(like_marrow[::-1])[::-1] - DENS_TIP_PULL * (height - np.mean(DENS_TIP_MM)) ** 2
    tip_mm = along_mm[tips[height >= DENS_TIP_MM[0]].argmax()]
    return np.where(strip.along_mm < along_mm[-1], _on_rows(strip, along_mm, traced_mm), walls_mm), float(tip_mm)


def _on_rows(strip: ColumnStrip, along_mm: np.ndarray, walls_mm: np.ndarray) -> np.ndarray:
    smooth_mm = ndimage.gaussian_filter1d(walls_mm, 1.2, mode="nearest")
    return np.stack([np.interp(strip.along_mm, along_mm, wall) for wall in smooth_mm])
