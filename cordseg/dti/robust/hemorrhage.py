"""Hemorrhage: dark on b0 as well as on the DWIs, inside the cord or biting into its edge."""

import numpy as np
from scipy import ndimage

from cordseg.dti.shapes import EIGHT, convex_hull, filled, groups_with, local_mean, within

DARK = 0.6
"""A hemorrhage has a voxel below this share of the nearby tissue's signal, on b0 and on the DWIs."""
MIN_FLUID_LEVEL = 1.2
"""CSF's least brightness on b0, relative to tissue. Assumed where no CSF is seen."""
MIN_SHARE = 0.004
"""Of the cord's area. A smaller dark speck is noise, or a vessel."""
MIN_BITE_RADII = 0.22
"""A dark patch that is open to the bone must reach this deep into the hull. A healthy ventral sulcus is shallower."""
LEVEL_RADII = 0.2
"""The reach of the local tissue level on b0."""
BLOOD_PERCENTILE = 30
"""Of the dark voxels: the rest hold some tissue."""


def find_hemorrhage(
    b0: np.ndarray, signal: np.ndarray, tissue: np.ndarray, fluid_level: float, radius: float, pixel: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The hemorrhage, and all that is dark on b0. `signal` is the DWI, scaled to 1 in tissue and 0 in CSF."""
    inner = ndimage.binary_erosion(tissue)
    level = local_mean(b0, inner if inner.any() else tissue, np.maximum(LEVEL_RADII * radius, 1) / pixel)
    brightness = b0 / np.maximum(level, 1e-30)
    dark = (brightness < DARK) & (signal < DARK)
    hull = convex_hull(tissue)
    core = dark & ndimage.binary_erosion(hull)
    if not core.any():
        return core, dark

    # Each voxel is a mix of tissue, CSF and blood, which its two signals resolve.
    blood = [np.percentile(image[core], BLOOD_PERCENTILE) for image in (brightness, signal)]
    pure = np.array([[1, max(fluid_level, MIN_FLUID_LEVEL), blood[0]], [1, 0, blood[1]], [1, 1, 1]])
    shares = np.tensordot(np.linalg.inv(pure), [brightness, signal, np.ones_like(signal)], 1)
    bloody = shares.argmax(axis=0) == 2

    # As in the paper, CSF closes a hemorrhage on the edge. Where it does not, the tissue's hull does.
    enclosed = filled(groups_with(~bloody, tissue))
    bite = ~within(~hull, MIN_BITE_RADII * np.sqrt(hull.sum() / np.pi), pixel)
    groups, count = ndimage.label(bloody & (enclosed | hull), EIGHT)
    sizes, cores, sure = (np.bincount(groups[mask], minlength=count + 1) for mask in (bloody, core, enclosed | bite))
    kept = (cores > 0) & (sure > 0) & (sizes >= MIN_SHARE * hull.sum())
    kept[0] = False
    return kept[groups], dark
