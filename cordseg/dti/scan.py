"""A diffusion scan made ready for both methods: its tensors and mean images, and the way that it is sliced."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cordseg.dti.scheme import Scheme, read_scheme
from cordseg.dti.stack import AxialStack
from cordseg.dti.tensor import Tensors, fit_tensors
from cordseg.image import DiffusionImage


@dataclass(frozen=True, eq=False)
class FittedScan:
    """The volumes lie on the input's grid."""

    image: DiffusionImage
    scheme: Scheme
    stack: AxialStack
    tensors: Tensors
    b0: np.ndarray
    mean_dwi: np.ndarray
    """Of the highest shell in use, which shows least fluid."""

    @classmethod
    def prepare(cls, image: DiffusionImage, max_b_value: float) -> "FittedScan":
        voxels = image.voxels
        scheme = read_scheme(image.b_matrices, voxels.shape[3], max_b_value)
        b0, mean_dwi = _mean(voxels, scheme.reference), _mean(voxels, scheme.shells[-1])
        stack = AxialStack.across_cord(image, mean_dwi)
        used = scheme.used if len(scheme.used) < voxels.shape[3] else slice(None)
        return cls(image, scheme, stack, fit_tensors(voxels[..., used], image.b_matrices[used]), b0, mean_dwi)

    @cached_property
    def maps(self) -> dict[str, np.ndarray]:
        return self.tensors.maps

    def dwis(self, box: tuple[int, slice, slice]) -> np.ndarray:
        """The diffusion-weighted images in a part of a slice, along the last axis. Their mean fills any gap."""
        dwis = self.stack.view(self.image.voxels)[box][..., self.scheme.weighted]
        return np.where((dwis > 0) & (dwis < np.inf), dwis, self.stack.view(self.mean_dwi)[box][..., None])


def _mean(voxels: np.ndarray, volumes: np.ndarray) -> np.ndarray:
    """The mean of each voxel's finite samples, and no less than 0."""
    total = np.zeros_like(voxels[..., 0], np.float32)
    for volume in volumes:
        total += voxels[..., volume]
    total /= len(volumes)
    if (holed := ~np.isfinite(total)).any():
        total[holed] = np.ma.masked_invalid(voxels[holed][:, volumes]).mean(axis=1).filled(0)
    return np.maximum(total, 0, out=total)
