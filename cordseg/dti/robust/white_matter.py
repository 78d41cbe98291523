"""White matter as tissue that is white-matter-like, in absolute terms and against the animal's own best slice."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from cordseg.dti.cem import classify
from cordseg.dti.parameters import Parameters
from cordseg.dti.scan import Scan
from cordseg.dti.scheme import COLUMNS, ROWS
from cordseg.dti.shapes import CordFrame, groups_with, local_mean, slice_boxes

SMOOTHING = 0.025
"""Seeds are sought after smoothing by this share of the square root of the cord's area."""
MIN_SEED_SHARE = 0.01
"""Of the cord's area, and at least `MIN_SEED_PIXELS`. Noise makes smaller groups."""
MIN_SEED_PIXELS = 3
MIN_OF_BEST, SURE_OF_BEST = 0.45, 0.7
"""Shares of the excess diffusivity of the white matter in the animal's best slice: below the first, tissue is no seed
whatever its FA, and above the second it is one."""
HORN_ANGLES = np.radians(np.arange(12, 66, 3))
"""Where a dorsal horn is sought, from the dorsal midline, in the cord's frame."""
USUAL_HORN = np.radians(35)
HORN_WIDTH = np.radians(6)
HORN_PULL = 0.3
"""The cost, in shares of white matter crossed, of a cut one radian from the usual horn."""
_NEIGHBOURS = np.array([[1, 1, 1], [1, 0, 1], [1, 1, 1]], np.int8)


@dataclass(frozen=True, eq=False)
class WhiteMatter:
    mask: np.ndarray
    """With the dorsal column."""
    seeds: np.ndarray
    fibres: np.ndarray
    """The RAS unit vector along which diffusion in the cord is fastest."""


def excess_diffusivity(components: np.ndarray, direction: np.ndarray) -> np.ndarray:
    """Diffusivity along a direction less that across it.

    Unlike FA it is not raised by noise, and hardly lowered by CSF in the voxel, since b0 cancels out of it.
    """
    weights = (1.5 * np.outer(direction, direction) - 0.5 * np.eye(3))[ROWS, COLUMNS] * [1, 1, 1, 2, 2, 2]
    return np.einsum("...c,c->...", components, weights.astype(np.float32))


def find_white_matter(scan: Scan, tissue: np.ndarray, parameters: Parameters) -> WhiteMatter:
    """Classify a stack's tissue, the cord without hemorrhage. No slice need have any white matter."""
    components, dwi, pixel = scan.stack.view(scan.tensors.components), scan.stack.view(scan.mean_dwi), scan.stack.pixel
    white, seeds = np.zeros_like(tissue), np.zeros_like(tissue)
    if not tissue.any():
        return WhiteMatter(white, seeds, np.zeros(3))
    overall = components[tissue].mean(axis=0)
    # For a cylindrical tensor, this is the excess over the mean diffusivity at which FA reaches the limit.
    fa = parameters.min_white_anisotropy
    least_ratio = 3 * fa / np.sqrt(3 - 2 * fa**2)

    slices = []
    for box in slice_boxes(tissue, 1):
        inside, tensors = tissue[box], components[box]
        # A curved cord's direction is followed, but steadied by the whole scan's where a slice has few fibres.
        excess = excess_diffusivity(tensors, _main_axis(tensors[inside].mean(axis=0) + overall / 2))
        weights = inside * (dwi[box] / max(dwi[box].max(), 1e-30) + 1e-3) ** 2
        sigma = max(SMOOTHING * np.sqrt(inside.sum()), 0.5) / pixel
        smooth = local_mean(excess, weights, sigma)
        slices.append((box, excess, smooth))

    # The median is safe from the CSF in the edge's voxels, which raises their mean diffusivity.
    limit = least_ratio * np.median(components[tissue][:, :3].mean(axis=-1))
    groups = [smooth[sizeable(tissue[box] & (smooth > limit), tissue[box])] for box, _, smooth in slices]
    best = max((np.median(group) for group in groups if group.size and limit > 0), default=np.inf)
    for box, excess, smooth in slices:
        least = np.clip(limit, MIN_OF_BEST * best, SURE_OF_BEST * best)
        seeds[box] = sizeable(tissue[box] & (smooth > least), tissue[box])
        if seeds[box].any():
            white[box] = _grow(excess, smooth, seeds[box], tissue[box], parameters.spatial_weight)
    return WhiteMatter(white, seeds, _main_axis(overall))


def _main_axis(components: np.ndarray) -> np.ndarray:
    tensor = np.zeros((3, 3))
    tensor[COLUMNS, ROWS] = components
    return np.linalg.eigh(tensor)[1][:, -1]


def sizeable(mask: np.ndarray, tissue: np.ndarray) -> np.ndarray:
    return groups_with(mask, mask, max(MIN_SEED_SHARE * tissue.sum(), MIN_SEED_PIXELS))


def _grow(excess: np.ndarray, smooth: np.ndarray, seeds: np.ndarray, tissue: np.ndarray, weight: float) -> np.ndarray:
    """CEM from the seeds, with a Potts prior. Only the groups that hold a seed are kept."""

    def log_prior(labels: np.ndarray) -> np.ndarray:
        votes = np.zeros(tissue.shape, np.int8)
        votes[tissue] = 2 * labels - 1
        return np.outer([0, weight], ndimage.correlate(votes, _NEIGHBOURS, mode="constant")[tissue])

    # Human gray matter can pass as a seed, so the other class starts with the least anisotropic tenth at least.
    start = (seeds & (smooth > np.percentile(smooth[tissue], 10)))[tissue]
    white = np.zeros_like(tissue)
    white[tissue] = classify(excess[tissue][:, None], start, shared_variance=True, log_prior=log_prior).labels == 1
    return groups_with(white, seeds)


def dorsal_funiculus(white: np.ndarray, cord: np.ndarray, frame: CordFrame) -> np.ndarray:
    """The white matter between the dorsal horns, each taken as the ray from the centre that crosses least of it."""
    angle = np.arctan2(frame.right, frame.dorsal)
    outer = cord & (np.hypot(frame.right, frame.dorsal) > 0.4)
    horns = []
    for side in (-1, 1):
        weights = np.exp(-(((side * angle[outer] - HORN_ANGLES[:, None]) / HORN_WIDTH) ** 2) / 2)
        crossed = weights @ white[outer] / (weights.sum(axis=1) + 1e-9)
        horns.append(HORN_ANGLES[np.argmin(crossed + HORN_PULL * np.abs(HORN_ANGLES - USUAL_HORN))])
    between = white & (angle > -horns[0]) & (angle < horns[1])
    # A group that lies almost wholly on one side of the cut goes to that side whole.
    groups, count = ndimage.label(white)
    share = (np.bincount(groups[between], minlength=count + 1) / np.maximum(np.bincount(groups.ravel()), 1))[groups]
    midline = groups_with(between, np.abs(angle) < HORN_ANGLES[0])
    return white & (midline | (share > 0.75))
