"""A segment that a user edited, in a form that corrections can carry."""

import math
from dataclasses import dataclass
from itertools import product

import numpy as np
from scipy import ndimage

from cordseg.errors import RefusedError
from cordseg.grids import bounding_box
from cordseg.image import Point, as_point, transform

MAX_MASK_VOXELS = 2**28
"""Far above the box around any cord."""


@dataclass(frozen=True)
class EditedMask:
    """A segment as a user left it: the box around it, placed in the patient, and run-length coded."""

    name: str
    origin: Point
    """The centre of the box's first voxel."""
    steps: tuple[Point, Point, Point]
    """From a voxel to the next, along each axis of the box."""
    shape: tuple[int, int, int]
    runs: str
    """Counts of voxels outside and inside in turn, parted by spaces, with the box's last axis running fastest."""

    def __post_init__(self) -> None:
        if min(self.shape) < 1 or math.prod(self.shape) > MAX_MASK_VOXELS:
            raise RefusedError(f"The edited mask {self.name} must span between 1 and {MAX_MASK_VOXELS} voxels.")
        counts = self.runs.split()
        whole = all(map(str.isdecimal, counts)) and sum(map(int, counts)) == math.prod(self.shape)
        if not (whole and np.isfinite([self.origin, *self.steps]).all() and np.linalg.det(self.steps)):
            raise RefusedError(f"The edited mask {self.name} is damaged: its voxels do not fill its box.")

    @classmethod
    def from_array(cls, name: str, mask: np.ndarray, to_ras: np.ndarray) -> "EditedMask":
        """Store a boolean volume whose voxel (i, j, k) lies at `to_ras @ (i, j, k, 1)`."""
        inside = np.asarray(mask, bool)
        box = bounding_box(inside)
        inside = inside[box]
        changes = np.flatnonzero(np.diff(inside.ravel(), prepend=False))
        runs = np.diff(changes, prepend=0, append=inside.size)
        origin = as_point(transform(to_ras, np.array([s.start for s in box])))
        i, j, k = (as_point(step) for step in to_ras[:3, :3].T)
        return cls(name, origin, (i, j, k), inside.shape, " ".join(map(str, runs)))

    def on_grid(self, shape: tuple[int, ...], to_ras: np.ndarray) -> np.ndarray:
        """The mask on any grid, by nearest neighbour."""
        runs = np.array(self.runs.split(), int)
        inside = np.repeat(np.arange(len(runs)) % 2 == 1, runs).reshape(self.shape)
        box_to_ras = np.eye(4)
        box_to_ras[:3] = np.transpose([*self.steps, self.origin])
        grid_to_box = np.linalg.solve(box_to_ras, to_ras)
        # Only the part of the grid that the box covers is resampled, since this runs at every drag in Slicer.
        corners = np.array(list(product(*((-1, size) for size in self.shape))))
        reach = transform(np.linalg.inv(grid_to_box), corners)
        first, last = (np.clip(end, 0, shape).astype(int) for end in (reach.min(0), reach.max(0) + 1))
        grid_to_box[:3, 3] = transform(grid_to_box, first)
        mask = np.zeros(shape, bool, order="F")
        if (first < last).all():
            window = mask[tuple(map(slice, first, last))]
            window[...] = ndimage.affine_transform(inside, grid_to_box, 0, window.shape, order=0, mode="grid-constant")
        return mask
