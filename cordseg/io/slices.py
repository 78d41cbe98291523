"""From separate slices to an even grid: the part that DICOM, Bruker, Varian and pictures share."""

from pathlib import Path

import numpy as np

from cordseg.errors import RefusedError
from cordseg.io.options import ScanOptions

SAME_SLICE_MM = 0.005
OFF_GRID = 0.05
"""A slice may lie this share of the spacing off an even grid, since positions are rounded."""
MISSING_SLICE = 1.75
"""A gap this many times the usual one has lost a slice."""
MOST_TILT = 0.6
"""The tangent of the largest angle between a stack's direction and its slices' normal: 31 degrees."""


def plane_of(normal: np.ndarray) -> str:
    return ("sagittal", "coronal", "axial")[np.abs(normal).argmax()] if normal.any() else ""


def group_by_position(positions: np.ndarray, normal: np.ndarray) -> list[np.ndarray]:
    """The indices of the images of each slice, in order along the normal."""
    heights = positions @ normal
    order = np.argsort(heights, kind="stable")
    return [np.sort(group) for group in np.split(order, np.flatnonzero(np.diff(heights[order]) > SAME_SLICE_MM) + 1)]


def even_step(name: str, positions: np.ndarray, normal: np.ndarray, nominal_mm: float) -> np.ndarray:
    """The step from each slice to the next. `nominal_mm`, the header's thickness or spacing, serves a lone slice."""
    if len(positions) == 1:
        return normal * (nominal_mm or 1.0)
    gaps = np.diff(positions @ normal)
    if gaps.max() > MISSING_SLICE * gaps.min():
        raise RefusedError(
            f"{name} has a slice missing after slice {gaps.argmax() + 1}: the next lies {gaps.max():.3g} mm on, "
            f"where others lie {gaps.min():.3g} mm apart. Copy or export the series again."
        )
    step = (positions[-1] - positions[0]) / len(gaps)
    off_mm = np.linalg.norm(positions - positions[0] - np.arange(len(positions))[:, None] * step, axis=1).max()
    if not (off_mm <= OFF_GRID * gaps.mean() and np.linalg.norm(np.cross(step, normal)) <= MOST_TILT * gaps.mean()):
        raise RefusedError(f"{name} is not one even stack: its slices are unevenly spaced, or shifted in their plane.")
    return step


def picture_spacing(path: Path, options: ScanOptions) -> np.ndarray:
    if not options.pixel_size_mm:
        raise RefusedError(
            f"{path} does not record its pixel size, as no picture does. "
            "Give it in millimetres with --pixel-size: the field of view divided by the number of pixels."
        )
    return np.array([options.pixel_size_mm, options.pixel_size_mm, options.slice_spacing_mm])
