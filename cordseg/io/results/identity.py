"""What makes two images the same scan, whatever file, axis order or number type they came in."""

import hashlib
from dataclasses import dataclass
from itertools import permutations
from weakref import WeakKeyDictionary

import numpy as np

from cordseg.image import Image

SAME_GEOMETRY_MM = 0.002
"""Above the rounding of a header, per voxel step and at the origin, and far below any voxel."""


def _standard_axes(image: Image) -> tuple[list[int], tuple[int, ...]]:
    """The axes that run nearest to right, anterior and superior, and which of those three run backwards."""
    cosines = np.round(image.to_ras[:3, :3] / image.spacing_mm, 3)
    order = list(max(permutations(range(3)), key=lambda order: np.abs(cosines[range(3), order]).sum()))
    return order, tuple(np.flatnonzero(cosines[range(3), order] < 0).tolist())


def standard_view(image: Image, on_grid: np.ndarray) -> np.ndarray:
    """A view of a 3D array on the image's grid that does not depend on the file's axis order."""
    order, backwards = _standard_axes(image)
    return np.flip(on_grid.transpose(order), backwards)


@dataclass(frozen=True)
class ScanIdentity:
    voxels: str
    """SHA-256 of the values."""
    geometry: tuple[float, ...]
    """The top three rows of the standard view's matrix to RAS."""

    def matches(self, other: "ScanIdentity") -> bool:
        return self.voxels == other.voxels and np.allclose(self.geometry, other.geometry, 0, SAME_GEOMETRY_MM)


_known: WeakKeyDictionary[Image, ScanIdentity] = WeakKeyDictionary()


def identity_of(image: Image) -> ScanIdentity:
    if image not in _known:
        order, backwards = _standard_axes(image)
        to_ras = image.to_ras[:3, [*order, 3]]
        for axis in backwards:
            to_ras[:, 3] += to_ras[:, axis] * (image.shape[order[axis]] - 1)
            to_ras[:, axis] *= -1
        digest = hashlib.sha256(repr([image.shape[axis] for axis in order]).encode())
        for volume in np.moveaxis(image.voxels.reshape(*image.shape, -1), 3, 0):
            digest.update(np.ascontiguousarray(standard_view(image, volume).T, "<f4").data)
        _known[image] = ScanIdentity(digest.hexdigest(), tuple((to_ras.round(4) + 0.0).ravel().tolist()))
    return _known[image]
