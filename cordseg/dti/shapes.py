"""Geometry of masks in one slice. `pixel` is a pixel's height and width, and lengths are in its unit."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from cordseg.grids import bounding_box

EIGHT = np.ones((3, 3), bool)
NECK = 0.8
"""A mask parts where it is thinner than this share of the thickest nearby."""
_ANGLES = np.linspace(0, 2 * np.pi, 48, endpoint=False)
_DIRECTIONS = np.array([np.cos(_ANGLES), np.sin(_ANGLES)])


def slice_boxes(stack: np.ndarray, margin: int = 0) -> list[tuple[int, slice, slice]]:
    """The index of each slice of a stack of masks that is not empty, with the box around its mask."""
    boxes = [(k, bounding_box(mask, margin)) for k, mask in enumerate(stack) if mask.any()]
    return [(k, rows, columns) for k, (rows, columns) in boxes]


def filled(mask: np.ndarray) -> np.ndarray:
    """A mask with its holes. Labelling the background once is several times faster than `binary_fill_holes`."""
    background, _ = ndimage.label(np.pad(~mask, 1, constant_values=True))
    return background[1:-1, 1:-1] != background[0, 0]


def heaviest(mask: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
    """The connected group with the most pixels, or with the largest sum of `weights`."""
    groups, count = ndimage.label(mask, EIGHT)
    totals = np.bincount(groups[mask], None if weights is None else weights[mask])
    return groups == totals.argmax() if count and totals.max() > 0 else np.zeros_like(mask)


def groups_with(mask: np.ndarray, marks: np.ndarray, at_least: float = 1) -> np.ndarray:
    """The connected groups that hold at least so many marked pixels."""
    groups, count = ndimage.label(mask, EIGHT)
    return mask & (np.bincount(groups[mask & marks], minlength=count + 1) >= at_least)[groups]


def edge(mask: np.ndarray) -> np.ndarray:
    return mask & ~ndimage.binary_erosion(mask)


def within(mask: np.ndarray, distance: float, pixel: np.ndarray) -> np.ndarray:
    """The pixels no further than `distance` from a mask."""
    return ndimage.distance_transform_edt(~mask, pixel) <= distance if mask.any() else mask


def lobes(mask: np.ndarray, pixel: np.ndarray) -> np.ndarray:
    """Labels from 1 for the thick parts of a mask that necks join. Each pixel goes to the nearest."""
    depth = ndimage.distance_transform_edt(np.pad(mask, 1), pixel)[1:-1, 1:-1]
    nearby = np.maximum(ndimage.maximum_filter(depth, 2 * int(depth.max()) + 1), depth.max() / 2)
    cores, count = ndimage.label(depth > NECK * nearby, EIGHT)
    if count < 2:
        return mask.astype(int)
    nearest = ndimage.distance_transform_edt(cores == 0, pixel, return_distances=False, return_indices=True)
    return cores[tuple(nearest)] * mask


def ovalness(mask: np.ndarray) -> float:
    """The Jaccard index of a mask with the ellipse that has its moments."""
    points = np.moveaxis(np.indices(mask.shape), 0, -1) - np.argwhere(mask).mean(axis=0)
    moment = points[mask].T @ points[mask] / mask.sum() + np.eye(2) / 12
    ellipse = ((points @ np.linalg.inv(4 * moment)) * points).sum(axis=-1) <= 1
    return float((ellipse & mask).sum() / (ellipse | mask).sum())


def convex_hull(mask: np.ndarray) -> np.ndarray:
    """The hull, to within the 48 directions tried. scikit-image's takes longer to import than a scan to segment."""
    hull = np.zeros_like(mask)
    if mask.any():
        reach = (np.argwhere(edge(mask)) @ _DIRECTIONS).max(axis=0) + 1e-6
        box = bounding_box(mask)
        hull[box] = (np.tensordot(_DIRECTIONS, np.mgrid[box], (0, 0)) <= reach[:, None, None]).all(axis=0)
    return hull


def local_mean(values: np.ndarray, weights: np.ndarray, sigma: np.ndarray) -> np.ndarray:
    """The weighted mean near each pixel, which fades to the overall mean far from any weight."""
    weights = weights.astype(np.float32)
    total, weight = ndimage.gaussian_filter(np.array([values * weights, weights]), (0, *sigma), mode="constant")
    trace = 1e-4 * weights.max()
    return (total + trace * np.average(values, weights=weights)) / (weight + trace)


@dataclass(frozen=True, eq=False)
class CordFrame:
    """Each pixel's place about a cord's centroid, in the semi-diameters a and b of the ellipse with its moments."""

    right: np.ndarray
    """(x - x0) / a"""
    dorsal: np.ndarray
    """(y - y0) / b"""

    @classmethod
    def of(cls, cord: np.ndarray, right: np.ndarray, dorsal: np.ndarray, pixel: np.ndarray) -> "CordFrame":
        points = np.moveaxis(np.indices(cord.shape), 0, -1) * pixel
        x, y = np.moveaxis((points - points[cord].mean(axis=0)) @ np.transpose([right, dorsal]), -1, 0)
        return cls(x / (2 * np.sqrt(x[cord].var() + 1 / 12)), y / (2 * np.sqrt(y[cord].var() + 1 / 12)))
