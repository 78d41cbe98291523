"""Diffusion weighting as b-matrices, whatever stored it."""

from pathlib import Path

import numpy as np

from cordseg.errors import RefusedError
from cordseg.io.guards import damaged

UNWEIGHTED_B = 50.0
"""s/mm2. Scanners report up to about 30 for a "b0", from the imaging gradients alone."""
LARGEST_B = 1e6
"""s/mm2. No scanner reaches it."""
TENSOR_TERMS = 6
INDEPENDENT = 0.005
"""A direction scheme's singular values count down to this share of the largest: below it they are rounding."""


def b_matrices(b_values: np.ndarray, directions: np.ndarray) -> np.ndarray:
    """b g g^T for each direction g, made unit length. A volume with no direction gets zero."""
    lengths = np.linalg.norm(directions, axis=1, keepdims=True)
    units = directions / np.where(lengths, lengths, 1)
    return b_values[:, None, None] * units[:, :, None] * units[:, None, :]


def rotated(matrices: np.ndarray, axes: np.ndarray) -> np.ndarray:
    """b-matrices out of the frame whose axes are the columns of `axes`. Their lengths and any shear are left out."""
    left, _, right = np.linalg.svd(axes / np.linalg.norm(axes, axis=0))
    rotation = left @ right
    return rotation @ matrices @ rotation.T


def checked_weighting(path: Path, matrices: np.ndarray, volumes: int) -> np.ndarray:
    """The b-matrices, if a tensor can be fitted with them."""
    if len(matrices) != volumes:
        raise RefusedError(f"{path} holds {volumes} volumes, but its header lists {len(matrices)} gradients.")
    b_values = np.trace(matrices, axis1=1, axis2=2)
    if not (np.isfinite(matrices).all() and 0 <= b_values.min() <= b_values.max() <= LARGEST_B):
        raise damaged(path, "its b-values or directions are impossible")
    weighted = b_values > UNWEIGHTED_B
    shapes = (matrices[weighted] / b_values[weighted, None, None]).reshape(-1, 9)
    rank = np.linalg.matrix_rank(shapes, rtol=INDEPENDENT) if weighted.any() else 0
    if rank < TENSOR_TERMS:
        raise RefusedError(
            f"{path} has {rank} independent diffusion directions among its {weighted.sum()} weighted volumes, "
            f"and a tensor needs {TENSOR_TERMS}."
        )
    return matrices
