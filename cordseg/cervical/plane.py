"""The scan as a stack of sagittal slices, and the midsagittal surface through it.

A *plane point* is (down, back) in millimetres from the centre of the stack's first pixel. Every stage works in these.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import ndimage

from cordseg.grids import Reorientation
from cordseg.image import Image, transform

STACK_AXES_RAS = np.array([[1.0, 0, 0], [0, 0, -1], [0, -1, 0]])
"""Slices run to the right, rows down and columns back."""


def finite(voxels: np.ndarray) -> np.ndarray:
    """A float32 copy with 0 for whatever is not a number."""
    return np.nan_to_num(voxels.astype(np.float32), copy=False, posinf=0, neginf=0)


def interpolate(pixels: np.ndarray, pixel_mm: np.ndarray, points: np.ndarray, order: int = 1) -> np.ndarray:
    """A picture's values at plane points of shape (..., 2). Past its border, they are the border's."""
    return ndimage.map_coordinates(pixels, np.moveaxis(points / pixel_mm, -1, 0), order=order, mode="nearest")


@dataclass(frozen=True, eq=False)
class SagittalStack:
    """A view of the image with axes (slice, row, column). Axes are swapped and reversed, never resampled."""

    image: Image
    orientation: Reorientation

    @classmethod
    def of(cls, image: Image, mirrored: bool = False) -> "SagittalStack":
        """`mirrored` is for a picture whose patient faces the other way than its geometry says."""
        directions = STACK_AXES_RAS * [[1], [1], [-1 if mirrored else 1]]
        return cls(image, Reorientation.towards(directions, image.to_ras))

    def view(self, on_input_grid: np.ndarray) -> np.ndarray:
        """Any array on the input's grid with the stack's axes. Writing to the view writes to the array."""
        return self.orientation.view(on_input_grid)

    @cached_property
    def voxels(self) -> np.ndarray:
        return self.view(self.image.voxels)

    @cached_property
    def to_ras(self) -> np.ndarray:
        return self.orientation.to_ras(self.image.to_ras, self.image.shape)

    @cached_property
    def spacing_mm(self) -> np.ndarray:
        return self.image.spacing_mm[list(self.orientation.axes)]

    def index_of(self, ras: np.ndarray) -> np.ndarray:
        """Fractional (slice, row, column) of patient points."""
        return transform(np.linalg.inv(self.to_ras), ras)

    def from_ras(self, ras: np.ndarray) -> np.ndarray:
        """Plane points of patient points, which may lie in any slice."""
        return self.index_of(ras)[..., 1:] * self.spacing_mm[1:]


@dataclass(frozen=True, eq=False)
class Plane:
    """The midsagittal image. In a scoliotic neck its rows come from different slices."""

    stack: SagittalStack
    slices: np.ndarray
    """For each row, the fractional index of the slice that it comes from."""
    pixels: np.ndarray
    """float32, shape (rows, columns), in the scan's own units and resolution."""

    @classmethod
    def through(cls, stack: SagittalStack, slices: np.ndarray | float) -> "Plane":
        """The surface through the given slice, or one slice for each row; linear between slices."""
        count, rows, _ = stack.voxels.shape
        slices = np.clip(np.broadcast_to(np.asarray(slices, float), rows), 0, count - 1)
        lower, row = slices.astype(int), np.arange(rows)
        share = (slices - lower).astype(np.float32)[:, None]
        near, far = (finite(stack.voxels[s, row]) for s in (lower, np.minimum(lower + 1, count - 1)))
        return cls(stack, slices, near + share * (far - near))

    @property
    def pixel_mm(self) -> np.ndarray:
        return self.stack.spacing_mm[1:]

    @property
    def size_mm(self) -> np.ndarray:
        """The plane point of the last pixel."""
        return (np.array(self.pixels.shape) - 1) * self.pixel_mm

    def sample(self, points: np.ndarray) -> np.ndarray:
        """The signal at plane points of shape (..., 2), linearly interpolated."""
        return interpolate(self.pixels, self.pixel_mm, points)

    def to_ras(self, points: np.ndarray) -> np.ndarray:
        """Patient points, on this surface, of plane points of shape (..., 2)."""
        index = np.asarray(points, float) / self.pixel_mm
        slices = np.interp(index[..., :1], np.arange(len(self.slices)), self.slices)
        return transform(self.stack.to_ras, np.concatenate([slices, index], -1))
