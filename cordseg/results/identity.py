"""What makes two images the same scan, whatever file, axis order or number type they came in."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass
from weakref import WeakKeyDictionary

import numpy as np

from cordseg.grids import Reorientation
from cordseg.image import Image, Images, grids

SAME_GEOMETRY_MM = 0.002
"""Above the rounding of a header, per voxel step and at the origin, and far below any voxel."""


@dataclass(frozen=True)
class ScanIdentity:
    voxels: str
    """SHA-256 of the values."""
    geometry: tuple[float, ...]
    """The top three rows of the matrix to RAS, with the axes brought nearest to right, anterior and superior."""

    def matches(self, other: "ScanIdentity") -> bool:
        return self.voxels == other.voxels and np.allclose(self.geometry, other.geometry, 0, SAME_GEOMETRY_MM)


_known: WeakKeyDictionary[Image, ScanIdentity] = WeakKeyDictionary()


def identity_of(image: Image) -> ScanIdentity:
    if image not in _known:
        standard = Reorientation.towards(np.eye(3), image.to_ras)
        to_ras = standard.to_ras(image.to_ras, image.shape)[:3]
        digest = hashlib.sha256(repr([image.shape[axis] for axis in standard.axes]).encode())
        for volume in np.moveaxis(image.voxels.reshape(*image.shape, -1), 3, 0):
            digest.update(np.ascontiguousarray(standard.view(volume).T, "<f4").data)
        _known[image] = ScanIdentity(digest.hexdigest(), tuple((to_ras.round(4) + 0.0).ravel().tolist()))
    return _known[image]


def identities(images: Images) -> dict[str, ScanIdentity]:
    """By the name of each grid."""
    return {name: identity_of(slab) for name, slab in grids(images).items()}


def voxel_digest(images: Images) -> str:
    """SHA-256 of the values of a lone image, or of those digests of several."""
    digests = [identity.voxels for identity in identities(images).values()]
    return digests[0] if len(digests) == 1 else hashlib.sha256(" ".join(digests).encode()).hexdigest()


def same_scan(known: Mapping[str, ScanIdentity], images: Images) -> bool:
    """Whether no image differs from the known one of its name. A study may gain or lose a series."""
    return all(known[name].matches(own) for name, own in identities(images).items() if name in known)
