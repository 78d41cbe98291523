"""What a user changed, in patient coordinates, so that it outlives any change of method or parameters."""

import math
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from cordseg.dti.segments import CORD, PARTS
from cordseg.errors import RefusedError
from cordseg.image import Point, transform

MAX_MASK_VOXELS = 2**28
"""Far above the box around any cord."""

SIDES: dict[str, Point] = {
    "posterior": (0.0, -1.0, 0.0),
    "anterior": (0.0, 1.0, 0.0),
    "right": (1.0, 0.0, 0.0),
    "left": (-1.0, 0.0, 0.0),
    "superior": (0.0, 0.0, 1.0),
    "inferior": (0.0, 0.0, -1.0),
}
"""Values for `Corrections.dorsal`, by the header's name for that side."""


def as_point(vector: np.ndarray) -> Point:
    return (float(vector[0]), float(vector[1]), float(vector[2]))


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
        if self.name != CORD and self.name not in PARTS:
            raise RefusedError(f"An edited mask must be one of {', '.join([CORD, *PARTS])}, not {self.name!r}.")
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
        (box,) = ndimage.find_objects(inside.view(np.uint8)) or [(slice(0, 1),) * 3]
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
        return ndimage.affine_transform(inside, grid_to_box, output_shape=shape, order=0, mode="grid-constant")


@dataclass(frozen=True)
class Corrections:
    crop: tuple[Point, Point] | None = None
    """Opposite corners of the box to work in, whose edges follow the scan's axes. A voxel is in it if its centre is."""
    dorsal: Point | None = None
    """The direction from the cord's centre to the animal's back."""
    masks: tuple[EditedMask, ...] = ()
    """Measured as they are. The segments that are not among them are found again, and fitted around them."""
    confirmed: bool = False
    """A person looked at this result and accepted it."""
    excluded: str | None = None
    """Why a person left this scan out."""

    def __post_init__(self) -> None:
        if not np.isfinite([*(self.crop or ()), *([self.dorsal] if self.dorsal else [])]).all():
            raise RefusedError("The crop and the dorsal side must be given as finite numbers.")
