"""One segmentation file, and where its author looked: everywhere, on some slices, or on the midsagittal surface."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import Path

import numpy as np

from cordseg.edited_mask import EditedMask
from cordseg.errors import RefusedError
from cordseg.grids import bounding_box
from cordseg.image import transform
from cordseg.io.guards import MAX_VOXELS
from cordseg.io.label_maps import Labels, read_segments
from cordseg.results import SEGMENTATION
from cordseg.results.record import read_record
from cordseg.workflows import workflow_named

THICK = 1.2
"""A grid whose longest step is this many times its next is a stack of slices."""
ELONGATED = 2.5
"""An outline this many times as long as it is wide runs along the cord."""


@dataclass(frozen=True, eq=False)
class VoxelGrid:
    shape: tuple[int, ...]
    to_ras: np.ndarray

    @classmethod
    def around(cls, masks: Sequence[EditedMask]) -> "VoxelGrid":
        """The first mask's grid, over the box that holds them all. Slicer saves no more than a segmentation's box."""
        to_ras = _to_ras(masks[0])
        boxes = [(mask, np.array([*product(*((-0.5, n - 0.5) for n in mask.shape))])) for mask in masks]
        corners = np.concatenate([transform(np.linalg.solve(to_ras, _to_ras(mask)), box) for mask, box in boxes])
        first, last = np.floor(corners.min(0)), np.ceil(corners.max(0))
        if np.prod(last - first + 1) > MAX_VOXELS:
            raise RefusedError(f"The masks of {masks[0].name} lie far apart. They must be segmentations of one scan.")
        to_ras[:3, 3] = transform(to_ras, first)
        return cls(tuple((last - first + 1).astype(int).tolist()), to_ras)

    @property
    def spacing_mm(self) -> np.ndarray:
        return np.linalg.norm(self.to_ras[:3, :3], axis=0)

    def axis_towards(self, ras_axis: int) -> int:
        return int(np.abs(self.to_ras[ras_axis, :3] / self.spacing_mm).argmax())

    def union(self, masks: Sequence[EditedMask]) -> np.ndarray:
        inside = np.zeros(self.shape, bool)
        for mask in masks:
            inside |= mask.on_grid(self.shape, self.to_ras)
        return inside


@dataclass(frozen=True, eq=False)
class DrawnSlices:
    from_ras: np.ndarray
    """Shape (4,): its product with (r, a, s, 1) is a point's slice number."""
    numbers: np.ndarray

    @property
    def spacing_mm(self) -> float:
        return float(1 / np.linalg.norm(self.from_ras[:3]))

    def numbers_on(self, grid: VoxelGrid) -> np.ndarray:
        """The slice of each voxel."""
        *steps, start = self.from_ras @ grid.to_ras
        indices = np.indices(grid.shape, np.float32, sparse=True)
        return np.rint(start + sum(step * index for step, index in zip(steps, indices, strict=True))).astype(np.int32)


@dataclass(frozen=True)
class RaterMasks:
    masks: dict[str, EditedMask]
    """By name, in lower case."""
    slices: DrawnSlices | None = None
    """None where an empty slice means that there is nothing in it."""
    on_surface: tuple[str, ...] = ()
    """The masks that a result holds on its midsagittal surface alone."""

    @classmethod
    def read(cls, path: Path, labels: Labels, pixel_size_mm: float | None, *, whole: bool) -> "RaterMasks":
        """A result, and a file that is said to be `whole`, answer for every slice."""
        path = path / SEGMENTATION if (path / SEGMENTATION).is_file() else path
        masks = {name.casefold(): mask for name, mask in read_segments(path, labels, pixel_size_mm).items()}
        if record := read_record(path.parent) if path.name == SEGMENTATION else None:
            may_be_thin = masks if workflow_named(record["workflow"]).midsagittal else {}
            return cls(masks, None, tuple(name for name, mask in may_be_thin.items() if _is_one_voxel_wide(mask)))
        return cls(masks, None if whole else _drawn_slices([mask for mask in masks.values() if " " in mask.runs]))

    def surface_on(self, grid: VoxelGrid, segment: str) -> np.ndarray:
        """In each row that was searched for a segment, the slice that the surface takes. It broadcasts to the grid.

        The cord and the canal, which lie one in the other, end at limits of their own. Bodies reach further.
        """
        masks = {name: grid.union([self.masks[name]]) for name in self.on_surface}
        own = masks[segment]
        nested = [mask for mask in masks.values() if 2 * (mask & own).sum() > min(mask.sum(), own.sum())]
        inside = np.any(nested if len(nested) > 1 else list(masks.values()), axis=0)
        return np.asarray(inside.any(grid.axis_towards(1), keepdims=True))


def _to_ras(mask: EditedMask) -> np.ndarray:
    return np.vstack([np.transpose([*mask.steps, mask.origin]), [0, 0, 0, 1]])


def _is_one_voxel_wide(mask: EditedMask) -> bool:
    grid = VoxelGrid(mask.shape, _to_ras(mask))
    return bool(grid.union([mask]).sum(grid.axis_towards(0)).max() == 1)


def _drawn_slices(masks: Sequence[EditedMask]) -> DrawnSlices | None:
    """Those that hold any of a file's segments. So a slice with a cord and no hemorrhage says that there is none."""
    if not masks:
        return None
    grid = VoxelGrid.around(masks)
    inside = grid.union(masks)
    axis = slice_axis(inside[bounding_box(inside)], grid.spacing_mm)
    if axis is None:
        return None
    return DrawnSlices(np.linalg.inv(grid.to_ras)[axis], np.flatnonzero(_filled(inside, axis)))


def _filled(inside: np.ndarray, axis: int) -> np.ndarray:
    return np.asarray(np.moveaxis(inside, axis, 0).any((1, 2)))


def slice_axis(inside: np.ndarray, spacing_mm: np.ndarray) -> int | None:
    """The axis along which an empty slice is one that was not drawn. `inside` is cut to its own box.

    That is so around a lone slice, between drawn ones, and beyond the ends of the cord, which goes on. Beside a solid
    cord it is not: there an empty slice is the rater's word that the cord has ended.
    """
    *in_plane, coarsest = axes = np.argsort(spacing_mm, kind="stable").tolist()
    size_mm = np.multiply(inside.shape, spacing_mm)
    if lone := [axis for axis in axes if inside.shape[axis] == 1]:
        return lone[-1]
    if spacing_mm[coarsest] > THICK * spacing_mm[in_plane[1]]:
        across_the_cord = size_mm[in_plane].max() < ELONGATED * size_mm[in_plane].min()
        return coarsest if across_the_cord or not _filled(inside, coarsest).all() else None
    shares = [_filled(inside, axis).mean() for axis in range(3)]
    if min(shares) < 1:
        return int(np.argmin(shares))
    return int(size_mm.argmax()) if size_mm.max() > ELONGATED * np.median(size_mm) else None
