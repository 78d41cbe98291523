"""How well two segmentations agree, and the consensus of several (Liao, Ting and Xiao 2017, section 2.6)."""

from collections.abc import Sequence

import numpy as np
from scipy import ndimage

from cordseg.errors import RefusedError
from cordseg.grids import bounding_box


def _masks(*arrays: np.ndarray) -> list[np.ndarray]:
    masks = [np.asarray(array, bool) for array in arrays]
    if len(shapes := {mask.shape for mask in masks}) != 1:
        raise RefusedError(f"Masks must lie on one grid to be compared, but their shapes are {sorted(shapes)}.")
    return masks


def jaccard(first: np.ndarray, second: np.ndarray) -> float:
    """TP / (TP + FP + FN), eq. 17. Two empty masks agree fully."""
    first, second = _masks(first, second)
    either = np.count_nonzero(first | second)
    return float(np.count_nonzero(first & second) / either) if either else 1.0


def dice(first: np.ndarray, second: np.ndarray) -> float:
    """2J / (1 + J)."""
    index = jaccard(first, second)
    return 2 * index / (1 + index)


def hausdorff_masks_mm(first: np.ndarray, second: np.ndarray, spacing_mm: Sequence[float] | np.ndarray) -> float:
    """The furthest that a voxel of either mask lies from the other mask. Infinite if only one of them is empty."""
    first, second = _masks(first, second)
    if not (first.any() and second.any()):
        return np.inf if first.any() or second.any() else 0.0
    box = bounding_box(first | second)
    pairs = ((first[box], second[box]), (second[box], first[box]))
    return max(float(ndimage.distance_transform_edt(~other, spacing_mm)[one].max()) for one, other in pairs)


def majority_vote(masks: Sequence[np.ndarray]) -> np.ndarray:
    """The voxels that more than half of the masks hold: the paper's gold standard from three observers."""
    checked = _masks(*masks)
    votes = np.zeros(checked[0].shape, np.min_scalar_type(len(checked)))
    for mask in checked:
        votes += mask
    return votes > len(checked) // 2
