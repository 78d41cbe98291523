"""Whether a file holds a mask rather than a scan, by its values alone."""

import math
import zlib
from pathlib import Path

import numpy as np

FEWEST_GREYS = 17
"""No scan has fewer different values."""
MOST_LABELS = 100
LEAST_NOISE_BYTES = 0.25
"""For each voxel, once packed. A scan's noise takes one or more, and a mask a hundredth."""
_SAMPLES, _SAMPLE_BYTES = 8, 8192


def holds_noise(file: Path, shape: tuple[int, ...]) -> bool:
    """Whether a file packs too badly to be a mask. It spares reading every scan of a cohort, and errs only to no."""
    size = file.stat().st_size
    if size < _SAMPLES * _SAMPLE_BYTES:
        return False
    sample = b""
    with file.open("rb") as stream:
        for number in range(_SAMPLES):
            stream.seek(size * number // _SAMPLES)
            sample += stream.read(_SAMPLE_BYTES)
    return size * len(zlib.compress(sample, 6)) / len(sample) > LEAST_NOISE_BYTES * math.prod(shape)


def is_mask(voxels: np.ndarray) -> bool:
    """A few values; or, on an empty ground, flat patches, single marks or probabilities. Any shape."""
    inside = voxels[voxels != 0]
    values = np.unique(inside)
    if len(values) < min(FEWEST_GREYS - 1, voxels.size / 4):
        return True
    share = inside.size / voxels.size
    if share < 0.1 and values[0] > -0.01 and values[-1] < 1.01 and (inside > 0.9).mean() > 0.05:
        return True
    return share < 0.5 and len(values) <= MOST_LABELS and (share < 0.001 or _flatness(voxels) > 0.75 * inside.size)


def _flatness(voxels: np.ndarray) -> int:
    """How many marked voxels equal their neighbour, along the axis where most do."""
    lines = (np.moveaxis(voxels, axis, 0) for axis in range(voxels.ndim))
    return max(int(((own[1:] == own[:-1]) & (own[1:] != 0)).sum()) for own in lines)
