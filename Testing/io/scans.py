"""Small scans with no symmetry, the ways in which one can be turned, and what it means to read one back."""

import itertools
from dataclasses import replace

import numpy as np
from hypothesis import strategies as st
from nibabel.eulerangles import euler2mat
from scipy import ndimage

from cordseg.image import DiffusionImage, Image, transform

PAPER_DIRECTIONS = np.array([[0, 0, 0], [1, 1, 0], [1, 0, 1], [0, 1, 1], [-1, 1, 0], [0, -1, 1], [1, 0, -1]], float)
ORDERS = list(itertools.product(itertools.permutations(range(3)), itertools.product((False, True), repeat=3)))
orders = st.sampled_from(ORDERS)
angles = st.tuples(*[st.floats(-0.4, 0.4)] * 3)


def sagittal(shape=(12, 10, 5), tilt=(0.1, -0.05, 0.2), seed=0):
    """Columns run backwards, rows downwards and slices to the right; the values are whole and fit every type."""
    to_ras = np.eye(4)
    to_ras[:3] = np.c_[euler2mat(*tilt) @ [[0, 0, 3.3], [-0.6, 0, 0], [0, -0.7, 0]], [-7, 40, 55]]
    return Image(voxels=np.random.default_rng(seed).integers(1, 120, shape).astype("f4"), to_ras=to_ras)


def axial_diffusion(shape=(10, 8, 3), tilt=(0.1, -0.05, 0.2), b_values=(0, *[1000] * 8), seed=0):
    rng = np.random.default_rng(seed)
    to_ras = np.eye(4)
    to_ras[:3] = np.c_[euler2mat(*tilt) * [0.08, 0.1, 0.75], [3, -2, 5]]
    voxels = rng.integers(1, 120, (*shape, len(b_values))).astype("f4")
    directions = np.r_[PAPER_DIRECTIONS, rng.normal(size=(len(b_values), 3))][: len(b_values)]
    return DiffusionImage(voxels=voxels, to_ras=to_ras, b_matrices=weighting(b_values, directions @ euler2mat(1, 2, 3)))


def slices(seed=0):
    """Twelve 8-bit pictures, each much like the last."""
    volume = ndimage.gaussian_filter(np.random.default_rng(seed).random((12, 30, 20)), (3, 1, 1))
    return (255 * (volume - volume.min()) / np.ptp(volume)).astype("u1")


def weighting(b_values, directions):
    units = directions / np.linalg.norm(directions, axis=1, keepdims=True).clip(1e-9)
    return np.einsum("n,ni,nj->nij", np.asarray(b_values, float), units, units)


def directions_of(image):
    """Unit vectors in RAS, and zero for a b0."""
    return np.linalg.eigh(image.b_matrices)[1][..., -1] * (image.b_values > 0)[:, None]


def unit_axes(image):
    return image.to_ras[:3, :3] / image.spacing_mm


def reordered(image, order):
    """The same scan with its axes permuted and flipped."""
    axes, flips = order
    voxels, to_ras = image.voxels.transpose(*axes, *range(3, image.voxels.ndim)), image.to_ras[:, [*axes, 3]].copy()
    for axis in np.flatnonzero(flips):
        voxels = np.flip(voxels, axis)
        to_ras[:, 3] += to_ras[:, axis] * (voxels.shape[axis] - 1)
        to_ras[:, axis] *= -1
    return replace(image, voxels=voxels, to_ras=to_ras)


def assert_same(found, wanted, warnings=0, voxel_share=0.01, value=1e-3):
    """Every voxel has its value at its place in the patient, whatever the order, and the weighting is the same."""
    assert found.voxels.size == wanted.voxels.size
    index = np.indices(found.shape).reshape(3, -1).T
    place = transform(np.linalg.solve(wanted.to_ras, found.to_ras), index)
    nearest = place.round().astype(int)
    assert np.abs(place - nearest).max() < voxel_share
    assert nearest.min() == 0
    np.testing.assert_allclose(found.voxels[tuple(index.T)], wanted.voxels[tuple(nearest.T)], atol=value)
    if isinstance(wanted, DiffusionImage):
        np.testing.assert_allclose(found.b_matrices, wanted.b_matrices, atol=0.5)
    assert len(found.warnings) == warnings, found.warnings
