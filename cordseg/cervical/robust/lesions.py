"""Bright cord: oedema, a cyst or a syrinx. The edge search takes it for CSF, and squeezes past it along one wall."""

import numpy as np
from scipy import ndimage

from cordseg.cervical.robust.strip import ACROSS_MM, CORE_MM, LESION_RATIO, Strip, stretches

THIN_SHARE, FREE_SPACE_MM = 0.8, 3.0
"""The cord is suspect where it has under this share of its usual depth, although this much room is left."""
GAP_ROWS, SHORTEST_ROWS = 21, 5
WALL_MM = 1.0
"""This near the canal's edge, the signal is already falling."""
RIMMED_SHARE = 0.5
"""A lesion has tissue nearer the cord's signal on both sides, along this share of its length. CSF has not."""
CLICK_INSIDE_MM = 1.0
"""A point that the user put on the cord belongs at least this far inside it."""


def bright_cord(strip: Strip, canal_mm: np.ndarray, cord_mm: np.ndarray, clicks: np.ndarray) -> np.ndarray:
    """The rows where the bright middle of the canal is cord: by its rim, or because the user marked it as cord."""
    depth_mm = cord_mm.sum(0)
    from_middle_mm = ACROSS_MM - (canal_mm[1] - canal_mm[0])[:, None] / 2
    core = np.abs(from_middle_mm) <= CORE_MM
    middle = np.where(core, strip.values, 0).sum(1) / core.sum(1)
    thin = (depth_mm < THIN_SHARE * np.percentile(depth_mm, 80)) & (canal_mm.sum(0) - depth_mm > FREE_SPACE_MM)
    suspect = thin & (middle > LESION_RATIO * strip.cord_signal[:, 0])

    within = ~core & (np.abs(from_middle_mm) < canal_mm.mean(0)[:, None] - WALL_MM)
    rims = [np.where(within & (side * from_middle_mm > 0), strip.values, np.inf).min(1) for side in (-1, 1)]
    rimmed = np.maximum(*rims) < (middle + strip.cord_signal[:, 0]) / 2
    missed = np.zeros_like(thin)
    for row, across_mm in strip.pins(clicks, 1):
        front_mm, back_mm = cord_mm[:, round(row)]
        missed[round(row)] |= not CLICK_INSIDE_MM - front_mm < across_mm < back_mm - CLICK_INSIDE_MM

    lesion = np.zeros_like(thin)
    for rows in stretches(ndimage.grey_closing(suspect, GAP_ROWS)):
        lesion[rows] = suspect[rows].sum() >= SHORTEST_ROWS and rimmed[rows][suspect[rows]].mean() >= RIMMED_SHARE
    for rows in stretches(ndimage.grey_closing(thin, GAP_ROWS)):
        lesion[rows] |= missed[rows].any()
    return ndimage.grey_dilation(lesion, SHORTEST_ROWS * 2 + 1)
