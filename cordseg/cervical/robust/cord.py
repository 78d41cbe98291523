"""The cord's two edges, found together inside the canal. Each is a rise into CSF or, with none left, the canal's own.

This replaces f7 and f8 (eq. 11-16). Signal is 0 in the cord and about 1 in CSF.
"""

import numpy as np
from scipy import ndimage

from cordseg.cervical.robust.canal import taken_dark
from cordseg.cervical.robust.strip import (
    ACROSS_MM,
    ACROSS_STEP_MM,
    ALONG_STEP_MM,
    MIDDLE,
    Strip,
    outward_slope,
    summed_outward,
)
from cordseg.cervical.robust.trace import pair_cost, trace_pair

COLUMNS = slice(MIDDLE - 2, MIDDLE + 30)
CONTRAST_FLOOR = 0.15
"""As a share of the cord's signal: where CSF is hardly brighter, noise must not pass for it."""
BLUR_MM, SHARPEST_RISE = 0.27, 0.5
THINNEST_CSF_MM, TOUCHING_REWARD = 0.4, 0.15
"""A rise must beat this reward for CSF to be seen between the cord and the canal."""
CSF_LEVEL, TAKEN_CSF_COST = 0.25, 0.3
LESION_RELIEF = 0.5
"""Brightness with cord beyond it is a lesion rather than CSF, and taking it in costs this much less."""
SWOLLEN_GAP_MM, SWOLLEN_PULL = 1.5, 0.4
"""Where the cord is bright, its signal says nothing, and it is expected to come this near the canal's edge."""
OUTSIDE_COST = 2.0
USUAL_DEPTH_MM, THIN_PULL, THICK_PULL, THINNEST_MM = (6.0, 8.5), 0.02, 0.05, 1.5
MEDULLA_MM = 2.5
"""Beyond this excess, more depth costs nothing more, so that both edges follow the medulla as it widens."""
STIFFNESS, DEPTH_STIFFNESS = 0.3, 0.3
SMOOTHING_MM = 1.2


def find_cord(strip: Strip, canal_mm: np.ndarray, lesion: np.ndarray) -> np.ndarray:
    """The distance from the path to each edge, shape (2, rows), given the canal's and the rows with bright cord."""
    cord = strip.cord_signal
    fluid = (strip.sides - cord) / (strip.csf_signal - cord + CONTRAST_FLOOR * cord)
    gap_mm = canal_mm[..., None] - ACROSS_MM
    rise = SHARPEST_RISE * np.tanh(outward_slope(fluid, BLUR_MM).clip(0) / SHARPEST_RISE) * (gap_mm > THINNEST_CSF_MM)
    darkest_beyond = np.minimum.accumulate(np.where(gap_mm > 1, fluid, np.inf)[..., ::-1], -1)[..., ::-1]
    taken_csf = summed_outward((fluid - LESION_RELIEF * (fluid - darkest_beyond).clip(0) - CSF_LEVEL).clip(0, 1))
    reward = np.where(np.abs(gap_mm) <= ACROSS_STEP_MM, TOUCHING_REWARD, rise)
    reward -= taken_dark(strip) + OUTSIDE_COST * (-gap_mm).clip(0)
    reward -= np.where(lesion[:, None], SWOLLEN_PULL * (gap_mm - SWOLLEN_GAP_MM).clip(0), TAKEN_CSF_COST * taken_csf)

    front, back = reward[..., COLUMNS].astype(np.float32)
    depth_mm = np.add.outer(ACROSS_MM[COLUMNS], ACROSS_MM[COLUMNS], dtype=np.float32)
    unusual_mm = depth_mm - depth_mm.clip(*USUAL_DEPTH_MM)
    prior = np.where(unusual_mm < 0, THIN_PULL, THICK_PULL) * unusual_mm.clip(max=MEDULLA_MM) ** 2 + 10 * (
        depth_mm < THINNEST_MM
    )
    cost = pair_cost(2, ACROSS_STEP_MM, STIFFNESS, DEPTH_STIFFNESS)
    columns = COLUMNS.start + np.stack(trace_pair(front[:, :, None] + back[:, None, :] - prior, cost))
    outward_mm = np.where(canal_mm - ACROSS_MM[columns] > THINNEST_CSF_MM, strip.half_way(columns, 1), canal_mm)
    return np.minimum(ndimage.gaussian_filter1d(outward_mm, SMOOTHING_MM / ALONG_STEP_MM, mode="nearest"), canal_mm)
