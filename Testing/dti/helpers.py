from dataclasses import replace
from functools import cache

import numpy as np
from scipy import ndimage

from cordseg.dti.parameters import Parameters
from cordseg.dti.phantom import make_phantom
from cordseg.dti.pipeline import Pipeline

AD = "spared_white_matter_ad_mean_um2_ms"


@cache
def phantom(**keywords):
    return make_phantom(**{"size": 128, "slices": 3, **keywords})


def segment(image, **parameters):
    return Pipeline(image, Parameters(**parameters)).run()


def with_voxels(image, voxels):
    return replace(image, voxels=voxels)


def moved(image, shifts):
    """Each picture moved by its own (i, j) in pixels; `shifts` is (slices, volumes, 2)."""
    voxels = image.voxels.copy()
    for k, n in np.ndindex(shifts.shape[:2]):
        voxels[..., k, n] = np.abs(np.fft.ifft2(ndimage.fourier_shift(np.fft.fft2(voxels[..., k, n]), shifts[k, n])))
    return with_voxels(image, voxels)


def b_matrices(b_values, directions):
    units = directions / np.linalg.norm(directions, axis=1, keepdims=True)
    return np.asarray(b_values, float)[:, None, None] * units[:, :, None] * units[:, None, :]


def column(result, name, table="measurements"):
    return [row[name] for row in result.tables[table]]


def degrees_between(a, b):
    return np.degrees(np.arccos(np.clip(np.dot(a, b), -1, 1)))
