"""White matter as tissue that is white-matter-like, in absolute terms and against the animal's own best slice."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from cordseg.dti.cem import classify
from cordseg.dti.parameters import Parameters
from cordseg.dti.scan import FittedScan
from cordseg.dti.scheme import COLUMNS, ROWS
from cordseg.dti.shapes import EIGHT, CordFrame, filled, groups_with, local_mean, slice_boxes
from cordseg.dti.tensor import main_axis

SMOOTHING = 0.025
"""Seeds are sought after smoothing by this share of the square root of the cord's area."""
MIN_SEED_SHARE = 0.01
"""Of the cord's area. Noise makes smaller groups."""
SURE_OF_BEST = 0.7
"""With this share of the excess diffusivity of the best slice's white matter, tissue is a seed whatever its FA."""
INTACT_OF_BEST, MIN_INTACT_SHARE = 0.65, 0.3
"""A grown group is spared if this share of its voxels reach this share of the best slice's excess diffusivity. Injured
axons can halve the axial diffusivity and still have the FA of white matter."""
MIN_RING_ANISOTROPY, MIN_RING_CONTRAST = 0.3, 1.6
"""Fixed white matter can have the FA of living gray matter. It still rings a core with so many times less excess."""
SCRAP = 0.1
"""Beside a slice with ten times as much, a scrap of white matter sets no standard: it may be a nerve root."""
GRAY_OF_BEST = 0.15
"""No tissue counts as having less. Else a lesion with none would draw the classes' boundary into the gray matter."""
MIN_GRAY_PERCENT = 10
"""Human gray matter can pass as a seed, so the other class starts with this much of the least anisotropic tissue."""
HORN_START = 0.4
"""In the cord's radii. Nearer the centre, every ray crosses gray matter."""
HORN_ANGLES = np.radians(np.arange(12, 66, 3))
"""Where a dorsal horn is sought, from the dorsal midline, in the cord's frame."""
USUAL_HORN = np.radians(35)
HORN_WIDTH = np.radians(6)
"""The standard deviation of a ray's profile."""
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


def find_white_matter(
    scan: FittedScan, tissue: np.ndarray, spoiled: Collection[int], parameters: Parameters
) -> WhiteMatter:
    """Classify a stack's solid tissue. No slice need have any white matter, and no `spoiled` one serves as the best."""
    components, dwi, pixel = scan.stack.view(scan.tensors.components), scan.stack.view(scan.mean_dwi), scan.stack.pixel
    white, seeds = np.zeros_like(tissue), np.zeros_like(tissue)
    if not tissue.any():
        return WhiteMatter(white, seeds, np.zeros(3))
    boxes = slice_boxes(tissue, 1)
    sound = [box for box in boxes if box[0] not in spoiled] or boxes
    pooled = np.concatenate([components[box][tissue[box]] for box in sound])
    # The median is safe from the CSF in the edge's voxels, which raises their mean diffusivity.
    overall, usual_md = pooled.mean(axis=0), np.median(pooled[:, :3].mean(axis=-1))
    limit, ring_limit = (_excess_at(fa, usual_md) for fa in (parameters.min_white_anisotropy, MIN_RING_ANISOTROPY))

    slices, levels = [], []
    for box in boxes:
        inside, tensors = tissue[box], components[box]
        # A curved cord's direction is followed, but steadied by the whole scan's where a slice has few fibres.
        excess = excess_diffusivity(tensors, main_axis(tensors[inside].mean(axis=0) + overall / 2))
        weights = inside * (dwi[box] / max(dwi[box].max(), 1e-30) + 1e-3) ** 2
        smooth = local_mean(excess, weights, max(SMOOTHING * np.sqrt(inside.sum()), 0.5) / pixel)
        slices.append((box, excess, smooth))
        if box in sound and limit > 0:
            levels.append(smooth[_surely_white(smooth, inside, limit, ring_limit, pixel)])
    # In a long scan, the very best slice is partly luck.
    ranked = sorted(float(np.median(level)) for level in levels if level.size > SCRAP * max(map(len, levels))) or [
        np.inf
    ]
    best = float(np.mean(ranked[-max(len(ranked) // 4, 1) :]))
    for box, excess, smooth in slices:
        least = min(limit, SURE_OF_BEST * best) if best < np.inf else np.inf
        seeds[box] = sizeable(tissue[box] & (smooth > least), tissue[box])
        if seeds[box].any():
            grown = _grow(excess, smooth, seeds[box], tissue[box], parameters.spatial_weight, GRAY_OF_BEST * best)
            white[box] = _intact(grown, excess > INTACT_OF_BEST * best)
    return WhiteMatter(white, seeds, main_axis(overall))


def _excess_at(fa: float, md: float) -> float:
    """Of a cylindrical tensor."""
    return float(3 * fa * md / np.sqrt(3 - 2 * fa**2))


def _surely_white(
    excess: np.ndarray, tissue: np.ndarray, limit: float, ring_limit: float, pixel: np.ndarray
) -> np.ndarray:
    """The sizeable groups above the `limit`; or, if the cord's outer ring stands out from its core, what is like it."""
    strong = sizeable(tissue & (excess > limit), tissue)
    depth = ndimage.distance_transform_edt(np.pad(filled(tissue), 1), pixel)[1:-1, 1:-1]
    outer = depth <= depth.max() / 3
    if (tissue & outer).any() and (tissue & ~outer).any():
        ring, core = np.median(excess[tissue & outer]), np.percentile(excess[tissue & ~outer], MIN_GRAY_PERCENT)
        like_strong = INTACT_OF_BEST * np.median(excess[strong]) if strong.sum() > SCRAP * tissue.sum() else 0
        if max(ring_limit, MIN_RING_CONTRAST * core, like_strong) < ring < limit:
            return sizeable(tissue & (excess > (ring + core) / 2), tissue)
    return strong


def sizeable(mask: np.ndarray, tissue: np.ndarray) -> np.ndarray:
    return groups_with(mask, mask, MIN_SEED_SHARE * tissue.sum())


def _grow(
    excess: np.ndarray, smooth: np.ndarray, seeds: np.ndarray, tissue: np.ndarray, weight: float, floor: float
) -> np.ndarray:
    """CEM from the seeds, with a Potts prior. Only the groups that hold a seed are kept."""

    holes = -(filled(tissue) & ~tissue).astype(np.int8)  # Cysts and blood vote against white matter beside them.

    def log_prior(labels: np.ndarray) -> np.ndarray:
        votes = holes.copy()
        votes[tissue] = 2 * labels - 1
        return np.outer([0, weight], ndimage.correlate(votes, _NEIGHBOURS, mode="constant")[tissue])

    start = (seeds & (smooth > np.percentile(smooth[tissue], MIN_GRAY_PERCENT)))[tissue]
    white = np.zeros_like(tissue)
    found = (
        classify(np.maximum(excess[tissue], floor)[:, None], start, shared_variance=True, log_prior=log_prior).labels
        == 1
    )
    # In much noise, the prior can flood the whole cord, but every cord has gray matter.
    white[tissue] = start if 100 * np.mean(~found) < MIN_GRAY_PERCENT / 2 else found
    return groups_with(white, seeds)


def _intact(grown: np.ndarray, strong: np.ndarray) -> np.ndarray:
    """The groups that are `strong` in good part. Noise lifts a few voxels of injured white matter to be seeds."""
    groups, count = ndimage.label(grown, EIGHT)
    sizes, strengths = (np.bincount(groups[mask], minlength=count + 1) for mask in (grown, grown & strong))
    return grown & (strengths >= MIN_INTACT_SHARE * sizes)[groups]


def dorsal_funiculus(white: np.ndarray, cord: np.ndarray, frame: CordFrame) -> np.ndarray:
    """The white matter between the dorsal horns, each taken as the ray from the centre that crosses least of it."""
    angle = np.arctan2(frame.right, frame.dorsal)
    outer = cord & (np.hypot(frame.right, frame.dorsal) > HORN_START)
    horns = []
    for side in (-1, 1):
        weights = np.exp(-(((side * angle[outer] - HORN_ANGLES[:, None]) / HORN_WIDTH) ** 2) / 2)
        crossed = weights @ white[outer] / (weights.sum(axis=1) + 1e-9)
        horns.append(HORN_ANGLES[np.argmin(crossed + HORN_PULL * np.abs(HORN_ANGLES - USUAL_HORN))])
    between = white & (angle > -horns[0]) & (angle < horns[1])
    return groups_with(between, np.abs(angle) < HORN_ANGLES[0])
