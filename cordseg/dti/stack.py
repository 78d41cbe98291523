"""A scan seen as slices across the cord, whatever order and direction its axes were stored in."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from cordseg.errors import RefusedError
from cordseg.grids import Box, Reorientation
from cordseg.image import Image, Point, as_point, transform

THICK = 1.25
"""An axis whose voxels are this many times longer than the others' is the one that the slices were stacked along."""
MIN_SIDE = 6
"""Pixels. No cord can be told from its surroundings in a narrower slice or crop."""


@dataclass(frozen=True, eq=False)
class AxialStack:
    """Indices (slice, row, column), each rising along the patient axis nearest to it."""

    orientation: Reorientation
    shape: tuple[int, ...]
    to_ras: np.ndarray

    @classmethod
    def across_cord(cls, image: Image, mean_dwi: np.ndarray) -> "AxialStack":
        directions = image.to_ras[:3, :3] / image.spacing_mm
        nearest = np.abs(directions).argmax(axis=0)
        along = _slice_axis(mean_dwi, image.spacing_mm)
        axes = (along, *sorted((axis for axis in range(3) if axis != along), key=lambda axis: -nearest[axis]))
        orientation = Reorientation(axes, tuple(bool(directions[nearest[axis], axis] <= 0) for axis in axes))
        shape = tuple(image.shape[axis] for axis in axes)
        if min(shape[1:]) < MIN_SIDE:
            raise RefusedError(f"Slices of {shape[1]} x {shape[2]} pixels are too small to show a spinal cord.")
        return cls(orientation, shape, orientation.to_ras(image.to_ras, image.shape))

    def view(self, volume: np.ndarray) -> np.ndarray:
        """A volume on the scan's grid as a stack, sharing its memory. Further axes stay last."""
        return self.orientation.view(volume)

    def on_scan(self, stack: np.ndarray) -> np.ndarray:
        """The inverse of `view`."""
        return self.orientation.restore(stack)

    def slice_number(self, index: int) -> int:
        """From a slice's index here to its index in the file, or back."""
        return self.shape[0] - 1 - index if self.orientation.backwards[0] else index

    @property
    def spacing_mm(self) -> np.ndarray:
        return np.linalg.norm(self.to_ras[:3, :3], axis=0)

    @property
    def pixel(self) -> np.ndarray:
        """A pixel's height and width, scaled to unit area. Masks are made in this unit, so they ignore the scale."""
        return np.round(self.spacing_mm[1:] / np.sqrt(self.spacing_mm[1:].prod()), 4)

    @property
    def plane(self) -> np.ndarray:
        """Shape (3, 2): the RAS unit vectors along which the row and the column rise."""
        return self.to_ras[:3, 1:3] / self.spacing_mm[1:]

    @property
    def normal(self) -> np.ndarray:
        """The RAS unit vector across the slices, towards the later ones."""
        normal = np.cross(*self.plane.T)
        return normal / np.linalg.norm(normal) * np.sign(normal @ self.to_ras[:3, 0])

    def in_plane(self, direction: Point | np.ndarray) -> np.ndarray:
        """The (row, column) part of a RAS direction."""
        return np.asarray(direction) @ self.plane

    def rightward(self, dorsal: np.ndarray) -> np.ndarray:
        """The (row, column) direction of the animal's right, taking the later slices to lie towards its head."""
        return self.in_plane(np.cross(self.normal, self.plane @ dorsal))

    def box(self, corners: tuple[Point, Point]) -> Box:
        """The voxels whose centres lie between two opposite corners."""
        low, high = np.sort(transform(np.linalg.inv(self.to_ras), np.array(corners)), axis=0)
        start = np.clip(np.ceil(low - 1e-3), 0, self.shape).astype(int)
        stop = np.clip(np.floor(high + 1e-3) + 1, 0, self.shape).astype(int)
        size = stop - start
        if size[0] < 1 or size[1:].min() < MIN_SIDE:
            raise RefusedError(
                f"The crop holds {size[1]} x {size[2]} pixels of {size[0]} slices of the scan. Move it over the cord."
            )
        return tuple(map(slice, start, stop))

    def corners(self, box: Box) -> tuple[Point, Point]:
        low, high = transform(self.to_ras, np.array([[s.start for s in box], [s.stop for s in box]]) - 0.5)
        return as_point(low), as_point(high)


def _slice_axis(mean_dwi: np.ndarray, spacing_mm: np.ndarray) -> int:
    """The axis of a lone slice, or of thick ones; among equals, the one along which the picture changes least."""
    if min(mean_dwi.shape) == 1:
        return int(np.argmin(mean_dwi.shape))
    candidates = np.flatnonzero(spacing_mm * THICK > spacing_mm.max())
    if len(candidates) == 1:
        return int(candidates[0])
    smooth = ndimage.uniform_filter(mean_dwi, 3)
    return int(min(candidates, key=lambda axis: np.mean(np.diff(smooth, axis=axis) ** 2) / spacing_mm[axis] ** 2))
