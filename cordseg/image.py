"""Images with their place in the patient, and the named set of them that a workflow takes."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from cordseg.errors import RefusedError
from cordseg.origin import Origin

Point = tuple[float, float, float]
"""A position in patient coordinates: right, anterior, superior (RAS), in millimetres."""


def as_point(vector: np.ndarray) -> Point:
    return (float(vector[0]), float(vector[1]), float(vector[2]))


def transform(matrix: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Apply a 4 x 4 affine matrix to points of shape (..., 3)."""
    return np.asarray(points, float) @ matrix[:3, :3].T + matrix[:3, 3]


@dataclass(frozen=True, eq=False, kw_only=True)
class Image:
    """A scalar volume. `voxels[i, j, k]` lies at `to_ras @ (i, j, k, 1)`; a single slice has one axis of length 1."""

    voxels: np.ndarray
    to_ras: np.ndarray
    warnings: tuple[str, ...] = ()
    """The reader's doubts. They pass into the result, and give it the status `review`."""
    source: str = ""
    """What was read, such as the series picked from a study. Never a patient identifier."""
    facing_known: bool = True
    """False for a picture: its patient may face either way, whatever `to_ras` says."""
    origin: Origin | None = field(default=None, repr=False)
    """None unless it was read from DICOM."""

    @property
    def slabs(self) -> tuple["Image", ...]:
        return (self,)

    @property
    def shape(self) -> tuple[int, ...]:
        """The three spatial dimensions."""
        return self.voxels.shape[:3]

    @property
    def spacing_mm(self) -> np.ndarray:
        return np.linalg.norm(self.to_ras[:3, :3], axis=0)


@dataclass(frozen=True, eq=False, kw_only=True)
class DiffusionImage(Image):
    """A diffusion scan: `voxels[i, j, k, n]` is volume n."""

    b_matrices: np.ndarray
    """Shape (n, 3, 3), in s/mm2 and in the RAS frame: b g g^T for a unit direction g. The trace is the b-value."""

    @property
    def b_values(self) -> np.ndarray:
        return np.trace(self.b_matrices, axis1=1, axis2=2)


@dataclass(frozen=True, eq=False)
class AngledImage:
    """One series whose slices lie at several angles, such as an axial one with a slab square to each disc."""

    slabs: tuple[Image, ...]
    """From the head down. Each has its own grid, and the series' `warnings` and `source`."""


Images = Mapping[str, Image | AngledImage]
"""What a workflow takes, by name: `SCAN` first, then any that go with it, such as `axial`."""
SCAN = "scan"
AXIAL = "axial"


def as_images(given: Image | AngledImage | Images) -> Images:
    return given if isinstance(given, Mapping) else {SCAN: given}


def grids(images: Images) -> dict[str, Image]:
    """Every slab of every image. An image's first slab has its name, and the later ones `axial-2`, `axial-3`."""
    return {
        f"{name}-{number}" if number > 1 else name: slab
        for name, image in images.items()
        for number, slab in enumerate(image.slabs, 1)
    }


def main_image(images: Images) -> Image:
    """The grid of a result's `segmentation` and `maps`."""
    return images[SCAN].slabs[0]


def check_arrays(image: object, kind: type[Image], axes: int, **shapes: tuple[int, ...]) -> None:
    """Refuse all but an image of this kind whose matrix, and each attribute named, is finite and of its shape."""
    if not isinstance(image, kind) or np.ndim(image.voxels) != axes:
        raise RefusedError(f"Give the scan as a path, or as a cordseg.image.{kind.__name__} with {axes} axes.")
    for name, shape in ({"to_ras": (4, 4)} | shapes).items():
        array = getattr(image, name)
        if getattr(array, "shape", None) != shape or not np.isfinite(array).all():
            raise RefusedError(f"The image's {name} must be an array of finite numbers, of shape {shape}.")
