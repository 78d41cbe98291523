"""Outline the cord and its hemorrhage in one slice, near a given centre."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from cordseg.dti.cem import classify
from cordseg.dti.robust.hemorrhage import find_hemorrhage
from cordseg.dti.shapes import EIGHT, convex_hull, filled, groups_with, heaviest, lobes, local_mean, within
from cordseg.grids import bounding_box

WINDOW_RADII = 2.4
"""Half the side of the window worked in: room for a flat cord, off centre, with its CSF."""
MAX_GROWTH = 1.8
"""How far a slice's bright patch may differ from the track's radius, and still be taken for the cord."""
FLOOR_PERCENTILE = 10
"""The darkest tenth of the window is bone, and shows the noise floor."""
FLUID_KEEPS = 0.65
"""Fluid keeps less than this share of what cord tissue keeps of its b0 signal."""
MIN_CONTRAST_TO_NOISE = 2.5
"""How much brighter than its surroundings a cord is on the DWIs, in their standard deviations."""
MIN_PIXELS = 9
"""Fewer have no shape, and no level that noise does not decide."""
CORE_RADII, CANAL_RADII = 0.9, 1.8
"""The reach of the disc that is mostly cord, and of the one that holds its CSF."""
GUIDE_RADII = 0.3
"""How far a cord reaches past its outline in the next slice."""
MIN_SOLIDITY = 0.75
"""A cord fills this much of its convex hull, at least."""
MAX_CUT = 0.25
"""A patch with more of its outline on the window's border is a part of something larger."""
ROOT_RADII = 0.3
"""Parts that cannot hold a disc of this share of the cord's radius are nerve roots."""
LAST_PIXEL = 1.2
"""How much further the opening grows than it shrank: one pixel sideways, but not a diagonal."""
MIN_LOBE = 0.25
"""A part with this share of the largest is no root, but cord on the far side of a hemorrhage."""
LEVEL_RADII = 0.12
"""The reach of the local tissue level, which follows coil shading and the step from gray to white matter."""
TISSUE = "Tissue at half intensity"


@dataclass(frozen=True, eq=False)
class Outline:
    cord: np.ndarray
    """With any hemorrhage."""
    hemorrhage: np.ndarray
    stages: dict[str, np.ndarray]


def window(centre: np.ndarray, radius: float, pixel: np.ndarray, shape: tuple[int, ...]) -> tuple[slice, ...]:
    half = (WINDOW_RADII * radius + 2) / pixel
    low, high = np.maximum(np.round(centre - half), 0), np.minimum(np.round(centre + half) + 1, shape)
    return tuple(map(slice, low.astype(int), high.astype(int)))


def settle(dwi: np.ndarray, centre: np.ndarray, radius: float, pixel: np.ndarray) -> tuple[np.ndarray, float]:
    """The centre and radius of the bright patch at a point of a whole slice.

    A hemorrhage can split the cord into two blobs, and the track then follows only one of them.
    """
    box = window(centre, MAX_GROWTH * radius, pixel, dwi.shape)
    corner = np.array([s.start for s in box])
    near = _distance(dwi[box].shape, centre - corner, pixel) <= radius
    patch = heaviest(dwi[box] > (np.percentile(dwi[box][near], 75) + np.percentile(dwi[box], 25)) / 2, near)
    patch = filled(patch)
    found = np.sqrt(patch.sum() / np.pi)
    if not radius / MAX_GROWTH < found < radius * MAX_GROWTH:
        return centre, radius
    return corner + np.argwhere(patch).mean(axis=0), float(found)


def outline(
    b0: np.ndarray,
    dwi: np.ndarray,
    centre: np.ndarray,
    radius: float,
    pixel: np.ndarray,
    expected: np.ndarray | None = None,
    crowded: bool = False,
) -> Outline | None:
    """None if the window holds no cord. `dwi` is the mean of the diffusion-weighted images.

    The tissue is one patch or, given the `expected` outline, all the patches in that, as far as they lie near it.
    In a `crowded` tube, it ends at the necks where other cords touch it.
    """
    distance = _distance(b0.shape, centre, pixel) / radius
    near = distance <= CORE_RADII if expected is None else expected

    def tissue_and_body(mask: np.ndarray, marks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        if crowded:
            parts = lobes(mask, pixel)
            places = ndimage.center_of_mass(mask, parts, range(1, parts.max() + 1))
            apart = np.linalg.norm((np.reshape(places, (-1, 2)) - centre) * pixel, axis=1) / radius
            mask = np.r_[False, apart < (CORE_RADII + CANAL_RADII) / 2][parts]
        if expected is None:
            tissue = heaviest(mask, marks)
            return tissue, _without_roots(filled(tissue), pixel)
        heart = ~within(~expected, GUIDE_RADII * radius, pixel)
        tissue = groups_with(mask & within(expected, GUIDE_RADII * radius + 1, pixel), expected)
        return tissue, _without_roots(filled(tissue | heart), pixel)

    solid = dwi * np.minimum(dwi / np.maximum(b0, 1e-30), 1)  # Low in CSF even where that is bright on the DWIs.
    # The brighter half is tissue, unless a cyst leaves only a wall.
    bright = near & (solid >= max(np.median(solid[near]), np.percentile(solid[near], 90) / 2))
    if min(np.median(b0[bright]), np.median(dwi[bright])) <= 0:
        return None
    # Rician noise lifts the dark side of an edge but not its middle, which would pull the half-way line inwards.
    floor = np.percentile(dwi, FLOOR_PERCENTILE)
    unfloored = np.sqrt(np.maximum(dwi**2 - floor**2, 0))
    signal, fluid_level = _without_fluid(b0, unfloored, bright, distance <= CANAL_RADII)

    level = np.median(signal[bright])
    clipped = np.clip(signal, 0, level).reshape(-1, 1)
    start = clipped[:, 0] > (level + np.percentile(clipped, 25)) / 2
    first = classify(clipped, start, shared_variance=True).labels.reshape(b0.shape) == 1
    tissue, body = tissue_and_body(first, near)
    # Shading can hide the far side of the cord from one threshold; each pass follows the local level further.
    for _ in range(2):
        inner = _inner(tissue & body, body, radius)
        around = ndimage.binary_dilation(body, EIGHT, 3) & ~ndimage.binary_dilation(body | tissue, EIGHT)
        if not (inner.any() and around.any()):
            return None
        local = local_mean(signal, inner, np.maximum(LEVEL_RADII * radius, 1) / pixel)
        tissue, body = tissue_and_body(signal > (local + np.median(signal[around])) / 2, inner)
    if not _stands_out(signal[inner], signal[around]) or (tissue & body).sum() < MIN_PIXELS:
        return None

    hemorrhage, dark = find_hemorrhage(b0, signal / np.maximum(local, 1e-30), tissue & body, fluid_level, radius, pixel)
    cord = _without_roots(filled(tissue | hemorrhage), pixel) if hemorrhage.any() or expected is not None else body
    if expected is not None and cord.sum() < MIN_SOLIDITY * (hull := convex_hull(tissue)).sum():
        cord = _without_roots(
            convex_hull(tissue & expected) & hull, pixel
        )  # A cyst's wall may be too thin to show all round.
    if not _shaped_like_cord(cord):
        return None
    stages = {"Bright on the DWIs": first, TISSUE: tissue, "Dark on b0": dark}
    return Outline(cord, hemorrhage & cord, stages)


def _inner(tissue: np.ndarray, body: np.ndarray, radius: float) -> np.ndarray:
    """The tissue that shows its own level, clear of a blurred edge. Of a thin wall around a cyst, what there is."""
    whole = ndimage.binary_erosion(tissue)
    deep = whole & ndimage.binary_erosion(body, iterations=max(int(radius / 5), 1))
    return next(mask for mask in (deep, whole, tissue) if mask.sum() >= tissue.sum() / 5)


def _without_fluid(b0: np.ndarray, dwi: np.ndarray, tissue: np.ndarray, canal: np.ndarray) -> tuple[np.ndarray, float]:
    """The DWI less the multiple of b0 that cancels CSF, and CSF's brightness on b0 relative to the tissue's.

    The result is linear in a voxel's share of tissue, even where bright CSF keeps much of its signal, as at a low b.
    """
    tissue_b0 = np.median(b0[tissue])
    fluid = canal & (b0 > tissue_b0) & (dwi * tissue_b0 < FLUID_KEEPS * np.median(dwi[tissue]) * b0)
    fluid &= ~convex_hull(tissue)  # Where flow darkens the CSF, specks of noisy cord would be all that passed.
    if fluid.sum() < MIN_PIXELS:
        return dwi, 1.0
    return dwi - np.percentile(dwi[fluid] / b0[fluid], 25) * b0, float(np.median(b0[fluid]) / tissue_b0)


def _distance(shape: tuple[int, ...], centre: np.ndarray, pixel: np.ndarray) -> np.ndarray:
    rows, columns = np.ogrid[: shape[0], : shape[1]]
    return np.hypot((rows - centre[0]) * pixel[0], (columns - centre[1]) * pixel[1])


def _without_roots(mask: np.ndarray, pixel: np.ndarray) -> np.ndarray:
    """An opening that gives back the outline's last pixel, so that it trims roots without rounding the cord."""
    kept = np.zeros_like(mask)
    if mask.any():
        box, reach = bounding_box(mask, 1), ROOT_RADII * np.sqrt(mask.sum() / np.pi)
        cores = ndimage.distance_transform_edt(mask[box], pixel) > reach
        lobes = groups_with(cores, cores, MIN_LOBE * heaviest(cores).sum())
        kept[box] = mask[box] & within(lobes, reach + LAST_PIXEL, pixel)
    return kept


def _shaped_like_cord(mask: np.ndarray) -> bool:
    area = mask.sum()
    if area < MIN_PIXELS:
        return False
    whole = area - mask[1:-1, 1:-1].sum() <= MAX_CUT * np.sqrt(4 * np.pi * area)
    return bool(whole and area >= MIN_SOLIDITY * convex_hull(mask).sum())


def _stands_out(inside: np.ndarray, around: np.ndarray) -> bool:
    level, outside = np.median(inside), np.median(around)
    noise = 1.4826 * np.median(np.abs(around - outside))  # The standard deviation, were the noise Gaussian.
    return bool(level - outside > MIN_CONTRAST_TO_NOISE * noise)
