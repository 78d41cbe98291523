"""Outline the cord and its hemorrhage in one slice, near a given centre."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from cordseg.dti.cem import classify
from cordseg.dti.robust.hemorrhage import find_hemorrhage
from cordseg.dti.shapes import EIGHT, convex_hull, filled, heaviest, local_mean, within

WINDOW_RADII = 2.4
"""Half the side of the window worked in: room for a flat cord, off centre, with its CSF."""
FLUID_KEEPS = 0.65
"""Fluid keeps less than this share of what cord tissue keeps of its b0 signal."""
MIN_CONTRAST = 1.4
"""How many times brighter than its surroundings a cord is on the DWIs, at least."""
MIN_CONTRAST_TO_NOISE = 3.5
MIN_PIXELS = 9
MIN_SOLIDITY = 0.75
"""A cord fills this much of its convex hull, at least."""
MAX_CUT = 0.25
"""A patch with more of its outline on the window's border is a part of something larger."""
ROOT_RADII = 0.3
"""Parts that cannot hold a disc of this share of the cord's radius are nerve roots."""
LEVEL_RADII = 0.12
"""The reach of the local tissue level, which follows coil shading and the step from gray to white matter."""


@dataclass(frozen=True, eq=False)
class Outline:
    cord: np.ndarray
    """With any hemorrhage."""
    hemorrhage: np.ndarray
    stages: dict[str, np.ndarray]


def window(centre: np.ndarray, radius: float, pixel: np.ndarray, shape: tuple[int, ...]) -> tuple[slice, ...]:
    half = (WINDOW_RADII * radius + 2) / pixel
    return tuple(
        slice(max(round(c - h), 0), min(round(c + h) + 1, n)) for c, h, n in zip(centre, half, shape, strict=True)
    )


def outline(b0: np.ndarray, dwi: np.ndarray, centre: np.ndarray, radius: float, pixel: np.ndarray) -> Outline | None:
    """None if the window holds no cord. `dwi` is the mean of the diffusion-weighted images."""
    rows, columns = np.ogrid[: b0.shape[0], : b0.shape[1]]
    distance = np.hypot((rows - centre[0]) * pixel[0], (columns - centre[1]) * pixel[1]) / radius
    near = distance <= 0.9
    bright = near & (dwi >= np.median(dwi[near]))
    if b0[bright].min() <= 0 and np.median(b0[bright]) <= 0:
        return None
    signal, fluid_level = without_fluid(b0, dwi, bright, distance <= 1.8)

    level = np.median(signal[bright])
    clipped = np.clip(signal, 0, level).reshape(-1, 1)
    start = clipped[:, 0] > (level + np.percentile(clipped, 25)) / 2
    first = classify(clipped, start, shared_variance=True).labels.reshape(b0.shape) == 1
    tissue = heaviest(first, near)
    body = _without_roots(filled(tissue), radius, pixel)
    # Shading can hide the far side of the cord from one threshold; each pass follows the local level further.
    for _ in range(2):
        inner = ndimage.binary_erosion(tissue & body)
        around = ndimage.binary_dilation(body, EIGHT, 3) & ~ndimage.binary_dilation(body | tissue, EIGHT)
        if not (inner.any() and around.any()):
            return None
        local = local_mean(signal, inner, np.maximum(LEVEL_RADII * radius, 1) / pixel)
        tissue = heaviest(signal > (local + np.median(signal[around])) / 2, inner)
        body = _without_roots(filled(tissue), radius, pixel)
    if not _stands_out(dwi, signal, inner, around) or body.sum() < MIN_PIXELS:
        return None

    hemorrhage, dark = find_hemorrhage(b0, signal / np.maximum(local, 1e-30), tissue & body, fluid_level, radius, pixel)
    cord = _without_roots(filled(tissue | hemorrhage), radius, pixel) if hemorrhage.any() else body
    cut = cord.sum() - cord[1:-1, 1:-1].sum()
    if cord.sum() < MIN_SOLIDITY * convex_hull(cord).sum() or cut > MAX_CUT * np.sqrt(4 * np.pi * cord.sum()):
        return None
    stages = {"Bright on the DWIs": first, "Tissue at half intensity": tissue, "Dark on b0": dark}
    return Outline(cord, hemorrhage & cord, stages)


def without_fluid(b0: np.ndarray, dwi: np.ndarray, tissue: np.ndarray, canal: np.ndarray) -> tuple[np.ndarray, float]:
    """The DWI less the multiple of b0 that cancels CSF, and CSF's brightness on b0 relative to the tissue's.

    The result is linear in a voxel's share of tissue, even where bright CSF keeps much of its signal, as at a low b.
    """
    tissue_b0 = np.median(b0[tissue])
    fluid = canal & (b0 > tissue_b0) & (dwi * tissue_b0 < FLUID_KEEPS * np.median(dwi[tissue]) * b0)
    if fluid.sum() < MIN_PIXELS:
        return dwi, 1.0
    return dwi - np.percentile(dwi[fluid] / b0[fluid], 25) * b0, float(np.median(b0[fluid]) / tissue_b0)


def _without_roots(mask: np.ndarray, radius: float, pixel: np.ndarray) -> np.ndarray:
    """An opening that gives back the outline's last pixel, so that it trims roots without rounding the cord."""
    reach = ROOT_RADII * radius
    core = heaviest(ndimage.distance_transform_edt(mask, pixel) > reach)
    return mask & within(core, reach + 1.2, pixel)


def _stands_out(dwi: np.ndarray, signal: np.ndarray, inner: np.ndarray, around: np.ndarray) -> bool:
    outside = np.median(signal[around])
    noise = 1.4826 * np.median(np.abs(signal[around] - outside))
    inside = np.median(signal[inner])
    return bool(inside > MIN_CONTRAST * outside and inside - outside > MIN_CONTRAST_TO_NOISE * noise)
