"""Cysts: fluid inside the cord, as bright as tissue on b0 and dark on the DWIs."""

import numpy as np
from scipy import ndimage

from cordseg.dti.robust.cord import LEVEL_RADII, MIN_PIXELS
from cordseg.dti.robust.hemorrhage import DARK, MIN_BITE_RADII
from cordseg.dti.scan import FittedScan
from cordseg.dti.shapes import groups_with, local_mean, slice_boxes, within

MIN_SHARE = 0.01
"""Of the cord's area. The central canal is smaller."""
WHOLE = 0.75
"""On the DWIs, a voxel of tissue has more than this share of the brightest tissue's signal, and fluid has less."""


def find_cysts(scan: FittedScan, cord: np.ndarray, hemorrhage: np.ndarray) -> np.ndarray:
    """The voxels of a stack's cord that are more than half fluid, in groups that lie under its surface."""
    cysts, pixel = np.zeros_like(cord), scan.stack.pixel
    for box in slice_boxes(cord & ~hemorrhage, 1):
        b0, dwi = scan.stack.view(scan.b0)[box], scan.stack.view(scan.mean_dwi)[box]
        inside = cord[box] & ~hemorrhage[box]
        radius = np.sqrt(cord[box].sum() / np.pi)
        keeps = dwi / np.maximum(b0, 1e-30)
        solid = inside & (dwi >= np.percentile(dwi[inside], 75))
        fluid = inside & (keeps < np.median(keeps[solid]) / 2) & (b0 > DARK * np.median(b0[solid]))
        core = fluid & (dwi < WHOLE * np.median(dwi[solid])) & ~within(~cord[box], MIN_BITE_RADII * radius + 0.5, pixel)
        least = max(MIN_SHARE * cord[box].sum(), MIN_PIXELS / 3)
        if core.sum() < least:
            continue
        # With the fluid's signal cancelled, what is left is in proportion to a voxel's share of tissue.
        signal = dwi - np.percentile(keeps[core], 25) * b0
        whole = inside & (signal > WHOLE * np.median(signal[solid]))
        sigma = max(LEVEL_RADII * radius, 1) / pixel
        level = local_mean(signal, whole | solid, sigma)
        cysts[box] = groups_with(inside & (signal < level / 2) & ndimage.binary_dilation(fluid), core, least)
    return cysts
