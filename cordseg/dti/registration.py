"""Measure how the pictures of one slice are displaced at the cord, and move them back without blurring them.

Pictures have shape (n, rows, columns). A shift is the (row, column) offset, in pixels, at which a picture shows what
belongs at zero. A strain (2, 2) adds to it in proportion to the offset from the cord's centre: it is the scale and
shear that eddy currents give.
"""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from cordseg.grids import bounding_box

GRID_STEPS = 12
"""To a cord's radius. Finer pictures are sampled down to this, so that the work does not grow with their size."""
BLUR = 0.7
"""In steps of the grid: the least at which a Gaussian interpolates evenly."""
COARSE_BLUR_RADII, COARSE_ROUNDS, FINE_ROUNDS = 0.25, 3, 4
"""Gauss-Newton first works on pictures blurred so much that it draws in shifts of most of a radius."""
EDGE_RADII, CONTEXT_RADII = 0.4, 2.0
"""How far beyond the cord pictures are compared: those of one shell at its edge, and the others out to the muscles."""
SAMPLES_A_NOISE_GRAIN = 4
"""Blurred noise is alike over about so many points of the grid."""
STILL = 0.1
"""In steps of the grid: what the pictures of a still cord seem to move by, since their contrasts differ."""
SURE = 3.0
"""Standard errors. A displacement beyond so many is no noise."""
MIN_CONTRAST_TO_NOISE = 6
"""Of a whole picture's match with the mean. Noise alone reaches 4, if it is free to move."""
FAINT = 0.007
"""Of the root of the cord's signal. A smaller local contrast is no edge."""
SINC_LOBES = 6
_TINY = np.float32(1e-20)


@dataclass(frozen=True, eq=False)
class ShellFit:
    """The pictures of one shell against each other."""

    shifts: np.ndarray
    """Shape (n, 2), from their median place."""
    strain_information: np.ndarray
    """Shape (n, 4, 5): the normal equations of each picture's strain, over its noise variance. Slices' add up."""


def _grid(cord: np.ndarray, margin_radii: float) -> tuple[list[np.ndarray], float, float]:
    """The rows and the columns at which pictures are compared, their step, and the cord's radius."""
    radius = float(np.sqrt(cord.sum() / np.pi))
    step = max(radius / GRID_STEPS, 1)
    box = bounding_box(cord, int(margin_radii * radius + 2))
    return [np.arange(side.start, side.stop - 0.99, step) for side in box], step, radius


def _offsets(places: np.ndarray, shifts: np.ndarray, size: int) -> np.ndarray:
    """Shape (n, places, size): from each pixel to each shifted place. Beyond the picture, its edge goes on."""
    return np.clip(places + shifts[:, None], 0, size - 1).astype(np.float32)[..., None] - np.arange(size, dtype="f4")


def _gaussian(offsets: np.ndarray, sigma: float) -> np.ndarray:
    weights = np.exp(-np.minimum((offsets / np.float32(sigma)) ** 2 / 2, 20))  # Subnormal numbers would be slow.
    return weights / weights.sum(axis=-1, keepdims=True)


def _sampled(pictures: np.ndarray, grid: list[np.ndarray], shifts: np.ndarray, sigma: float) -> np.ndarray:
    """The pictures moved back and blurred, at the points of the grid."""
    down, across = (_gaussian(_offsets(grid[a], shifts[:, a], pictures.shape[1 + a]), sigma) for a in (0, 1))
    return down @ pictures @ across.swapaxes(1, 2)


def fit_shell(pictures: np.ndarray, cord: np.ndarray) -> ShellFit:
    """Fit each of a shell's pictures to a blend of their mean and their contrast. `cord` is a rough mask."""
    box = bounding_box(cord, int(np.sqrt(cord.sum())) + 2)
    pictures, cord = pictures[:, box[0], box[1]], cord[box]
    grid, step, radius = _grid(cord, EDGE_RADII)
    points = np.array(np.meshgrid(*grid, indexing="ij"))
    distance = ndimage.map_coordinates(ndimage.distance_transform_edt(~cord), points, order=1)
    inside, near = distance < 0.5, (distance <= EDGE_RADII * radius + 1).ravel()
    shifts = np.zeros((len(pictures), 2))
    for coarse in [True] * COARSE_ROUNDS + [False] * FINE_ROUNDS:
        blur = max(coarse * COARSE_BLUR_RADII * radius, BLUR * step)
        seen = _sampled(pictures, grid, shifts, blur)
        mean = seen.mean(axis=0)
        basis = np.array([mean, np.ones_like(mean), *([] if coarse else [_contrast(seen, mean, inside)])])
        basis, seen = basis.reshape(len(basis), -1), seen.reshape(len(seen), -1)[:, near]
        to_blend = np.linalg.pinv(basis[:, near], 1e-5)
        model = seen @ to_blend @ basis
        slopes = np.stack(np.gradient(model.reshape(-1, *mean.shape), step, axis=(1, 2)), axis=1)
        slopes, misfit = slopes.reshape(len(seen), 2, -1)[..., near], model[:, near] - seen
        information = _normal_equations(slopes - slopes @ to_blend @ basis[:, near], misfit)
        # A picture that shows no cord is held in place by a prior as wide as the cord.
        covariance = np.linalg.inv(information[..., :2] + np.eye(2) / radius**2)
        change = (covariance @ (information[..., 2] - shifts / radius**2)[..., None])[..., 0]
        shifts += np.clip(change, -2 * blur, 2 * blur)
        shifts -= np.median(shifts, axis=0)

    arms = (points.reshape(2, -1)[:, near].T - np.argwhere(cord).mean(axis=0)).T.astype(np.float32)
    terms = np.concatenate([slopes, (slopes[:, :, None] * arms).reshape(len(seen), 4, -1)], axis=1)
    whole = _normal_equations(terms - terms @ to_blend @ basis[:, near], misfit)
    variances = np.diagonal(covariance, axis1=1, axis2=2) + (STILL * step) ** 2
    # A picture in which the cord is no brighter than its surroundings was fitted to noise, or to other things.
    sigmas = np.sqrt(np.mean(misfit**2, axis=1) * SAMPLES_A_NOISE_GRAIN)
    template = basis[0, near] - basis[0, near].mean()
    shows_cord = seen @ template > MIN_CONTRAST_TO_NOISE * np.linalg.norm(template) * sigmas
    shifts[~shows_cord], whole[~shows_cord] = 0, 0
    spread = (1.4826 * np.median(np.abs(shifts), axis=0)) ** 2 - np.median(variances, axis=0)
    strain = whole[:, 2:, 2:] - whole[:, 2:, :2] @ covariance @ whole[:, :2, 2:]
    return ShellFit(_believed(shifts, variances, spread), strain)


def _contrast(seen: np.ndarray, mean: np.ndarray, inside: np.ndarray) -> np.ndarray:
    """What darkens as the gradient turns along the fibres: the white matter.

    It is taken as a smooth share of the mean, so it has no edges of its own with which to mimic a shift.
    """
    levels = seen[:, inside].mean(axis=1)
    change = np.tensordot(levels - levels.mean(), seen, 1)
    ground = np.percentile(mean, 20)
    tissue = mean > (np.median(mean[inside]) + ground) / 2
    smooth_change, smooth_mean = ndimage.gaussian_filter(np.array([change, mean]) * tissue, (0, 1, 1))
    contrast = smooth_change / (smooth_mean + _TINY) * np.maximum(mean - ground, 0)
    return contrast / (np.abs(contrast).max() + _TINY)


def _normal_equations(terms: np.ndarray, misfit: np.ndarray) -> np.ndarray:
    """Shape (n, k, k + 1), with the right-hand side last, of `terms` (n, k, points) for `misfit` (n, points)."""
    variance = SAMPLES_A_NOISE_GRAIN * np.mean(misfit**2, axis=1, dtype=float) + 1e-10
    return terms @ np.concatenate([terms, misfit[:, None]], axis=1).swapaxes(1, 2) / variance[:, None, None]


def _believed(measured: np.ndarray, variance: np.ndarray | float, spread: np.ndarray | float) -> np.ndarray:
    """Shrink what noise explains. True values vary by `spread`, a variance, but for jerks that speak for themselves."""
    prior = np.maximum(np.maximum(spread, measured**2 - SURE**2 * variance), 0)
    return measured * prior / (prior + variance)


def shell_offset(dwi: np.ndarray, b0: np.ndarray, cord: np.ndarray, spread: np.ndarray) -> np.ndarray:
    """The shift of a shell's mean picture from b0. `spread` is the variance of its own pictures' shifts.

    An edge may be bright on one and dark on the other, so the two are compared by their squared local correlation.
    """
    grid, step, _ = _grid(cord, CONTEXT_RADII)
    down, across = (_gaussian(_offsets(np.arange(len(g)), np.zeros(1), len(g)), BLUR)[0] for g in grid)

    def local(pictures: np.ndarray) -> np.ndarray:
        return down @ pictures @ across.T

    def seen(picture: np.ndarray, shifts: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        root = np.sqrt(_sampled(picture[None] / (picture[cord].mean() + _TINY), grid, shifts, BLUR * step))
        mean = local(root)
        return root, mean, local(root * root) - mean * mean + FAINT**2

    fixed, fixed_mean, fixed_variance = seen(b0, np.zeros((1, 2)))

    def matches(shifts: np.ndarray) -> np.ndarray:
        moving, mean, variance = seen(dwi, shifts)
        return (local(moving * fixed) - mean * fixed_mean) ** 2 / (variance * fixed_variance)

    moves = np.array([(0, 0), (-1, 0), (0, -1), (1, 0), (0, 1)])
    offset, stride = np.zeros(2), step
    for _ in range(GRID_STEPS):
        scores = matches(offset + stride * moves).mean(axis=(1, 2))
        if scores.argmax():
            offset += stride * moves[scores.argmax()]
        elif stride == step:
            stride /= 2
        else:  # The top of the parabola along each axis.
            offset += stride * (scores[3:] - scores[1:3]) / (2 * (2 * scores[0] - scores[3:] - scores[1:3]) + _TINY)
            break
    # In much noise the climb ends on some chance peak, which stands hardly above where it began.
    gains = np.subtract(*matches(np.array([offset, (0, 0)])))
    doubt = SAMPLES_A_NOISE_GRAIN * gains.var() / gains.size / (max(gains.mean(), 0) ** 2 + _TINY)
    return _believed(offset, (2 * STILL * step) ** 2 + (doubt > SURE**-2) * doubt * (offset @ offset), spread)


def pooled_strains(information: np.ndarray, radius: float) -> np.ndarray:
    """Shape (n, 2, 2), from the slices' summed `strain_information`: a volume's eddy currents strain them all alike.

    A strain is 0 unless it stands out from the noise, and moves the cord's edge by more than a still one's seems to.
    """
    covariance = np.linalg.inv(information[..., :4] + np.eye(4))
    strains = (covariance @ information[..., 4:])[..., 0]
    strains -= np.median(strains, axis=0)
    least = STILL * max(1 / GRID_STEPS, 1 / radius)
    variances = np.diagonal(covariance, axis1=1, axis2=2) + least**2 / 2
    spread = (1.4826 * np.median(np.abs(strains), axis=0)) ** 2 - SURE * np.median(variances, axis=0)
    return _believed(strains, variances, spread).reshape(-1, 2, 2)


def moved_back(
    pictures: np.ndarray, shifts: np.ndarray, strains: np.ndarray | None = None, centre: np.ndarray | None = None
) -> np.ndarray:
    """A windowed sinc keeps the detail and the noise. A picture that is in place is left exactly as it is."""
    out = pictures.copy()
    strained = np.zeros(len(out), bool) if strains is None else strains.any(axis=(1, 2))
    moved = shifts.any(axis=1) & ~strained
    down, across = (_sinc(shifts[moved, axis], size) for axis, size in enumerate(pictures.shape[1:]))
    out[moved] = down @ pictures[moved] @ across.swapaxes(1, 2)
    if strains is not None:
        for n in np.flatnonzero(strained):
            offset = shifts[n] - strains[n] @ centre
            ndimage.affine_transform(pictures[n], np.eye(2) + strains[n], offset, None, out[n], 4, "nearest")
    return np.abs(out, out=out)


def _sinc(shifts: np.ndarray, size: int) -> np.ndarray:
    """Shape (n, size, size): the matrices that sample a line at these shifts."""
    offsets = _offsets(np.arange(size), shifts, size)
    near = np.abs(offsets) < SINC_LOBES
    weights = np.zeros_like(offsets)
    weights[near] = np.sinc(offsets[near]) * np.sinc(offsets[near] / SINC_LOBES)
    return weights / weights.sum(axis=-1, keepdims=True)
