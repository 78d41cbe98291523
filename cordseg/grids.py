"""Voxel grids: the same voxels with their axes swapped and reversed, and the box around a mask."""

from dataclasses import dataclass
from itertools import permutations

import numpy as np

Box = tuple[slice, ...]
"""A slice for each axis."""
TIED_COSINES_DECIMALS = 3
"""An axis at 45 degrees must not change its place with the rounding of a header."""


@dataclass(frozen=True)
class Reorientation:
    """A swap and reversal of a grid's three axes. Nothing is resampled."""

    axes: tuple[int, ...]
    """For each new axis, the original one."""
    backwards: tuple[bool, ...]
    """For each new axis, whether it runs against the original."""

    @classmethod
    def towards(cls, directions_ras: np.ndarray, to_ras: np.ndarray) -> "Reorientation":
        """The one that brings the axes of a grid, `to_ras` (4, 4), nearest to the three rows of `directions_ras`."""
        steps = to_ras[:3, :3]
        cosines = np.round(directions_ras @ steps / np.linalg.norm(steps, axis=0), TIED_COSINES_DECIMALS)
        axes = max(permutations(range(3)), key=lambda order: np.abs(cosines[range(3), order]).sum())
        return cls(axes, tuple((cosines[range(3), axes] < 0).tolist()))

    def view(self, volume: np.ndarray) -> np.ndarray:
        """An array of shape (i, j, k, ...) with the new axes first. Writing to the view writes to the array."""
        return np.moveaxis(volume, self.axes, (0, 1, 2))[self._flips]

    def restore(self, view: np.ndarray) -> np.ndarray:
        """The inverse of `view`."""
        return np.moveaxis(view[self._flips], (0, 1, 2), self.axes)

    def to_ras(self, to_ras: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
        """The view's 4 x 4 matrix from indices to RAS millimetres, given the original's matrix and shape."""
        matrix = np.array(to_ras[:, [*self.axes, 3]], float)
        for axis in np.flatnonzero(self.backwards):
            matrix[:, 3] += matrix[:, axis] * (shape[self.axes[axis]] - 1)
            matrix[:, axis] *= -1
        return matrix

    @property
    def _flips(self) -> Box:
        return tuple(slice(None, None, -1 if backwards else 1) for backwards in self.backwards)


def bounding_box(mask: np.ndarray, margin: int | np.ndarray = 0) -> Box:
    """The smallest box that holds all but the zeros of an array, widened by `margin` voxels (one, or one an axis).

    An empty mask gets its first voxel. Each axis is searched only within the sides already found.
    """
    box = [slice(None)] * mask.ndim
    for axis in reversed(range(mask.ndim)):
        filled = np.flatnonzero(mask[tuple(box)].any(axis=tuple(set(range(mask.ndim)) - {axis})))
        box[axis] = slice(int(filled[0]), int(filled[-1]) + 1) if len(filled) else slice(0, 1)
    margins = np.broadcast_to(margin, mask.ndim).astype(int).tolist()
    return tuple(
        slice(max(side.start - wider, 0), min(side.stop + wider, size))
        for side, wider, size in zip(box, margins, mask.shape, strict=True)
    )
