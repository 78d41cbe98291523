"""Find the cord in the full field: the round patch of cord-like tissue that runs through all the slices."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

SIGMAS = (1.5, 1.5 * 2**0.5)
"""Pixels: the two scales tried at each halving of the picture."""
MAX_SIDE = 160
"""Pixels. A cord in a finer picture is large enough to be found after halving."""
DRIFT = 2
"""Pixels of the halved picture, about one scale: how far the cord's centre may move from a slice to the next."""
DRIFT_COST = 0.02
"""Per squared pixel of drift, as a share of the strongest response. It steadies the track in slices with no cord."""


@dataclass(frozen=True, eq=False)
class Track:
    centres: np.ndarray
    """Shape (slices, 2): row and column."""
    radius: float
    """Of a disc like the cord, in pixels of unit area."""


def cord_likeness(b0: np.ndarray, mean_dwi: np.ndarray, fibres: np.ndarray) -> np.ndarray:
    """High where diffusion weighting removes a part of the signal, and more so if `fibres` cross the slice.

    Fat keeps all its signal and fluid loses all, so both score low, however bright they are on one of the images.
    `fibres` is b times the diffusivity across the slice less that within it.
    """
    kept = np.clip(mean_dwi / np.maximum(b0, np.float32(1e-30)), 0, 1)
    return mean_dwi * (1 - kept) * (1 + np.clip(fibres, -1, 1) / 2)


def find_track(likeness: np.ndarray, pixel: np.ndarray) -> Track:
    """The path and scale with the strongest blob response, summed over the slices of `likeness`."""
    picture, step = likeness, 1
    best = (-1.0, Track(np.zeros((len(likeness), 2)), SIGMAS[0]))
    while min(picture.shape[1:]) >= 4:
        if min(picture.shape[1:]) <= MAX_SIDE:
            for sigma in SIGMAS:
                # The root favours what is in every slice over what is dazzling in one.
                score, path = _best_path(np.sqrt(_blobness(picture, sigma / pixel)))
                if score > best[0]:
                    best = score, Track((path + 0.5) * step - 0.5, 2**0.5 * sigma * step)
        picture, step = _halved(picture), 2 * step
    return best[1]


def _halved(picture: np.ndarray) -> np.ndarray:
    rows = picture[:, :-1:2] + picture[:, 1::2]
    return (rows[:, :, :-1:2] + rows[:, :, 1::2]) / 4


def _blobness(picture: np.ndarray, sigma: np.ndarray) -> np.ndarray:
    """The Hessian's determinant over its trace, normalised for scale: high on bright blobs, and 0 along ridges."""
    smooth = np.pad(ndimage.gaussian_filter(picture, (0, *sigma), truncate=3), ((0, 0), (1, 1), (1, 1)), mode="edge")
    down, across = map(float, sigma)
    twice = 2 * smooth[:, 1:-1, 1:-1]
    yy = np.maximum(twice - smooth[:, 2:, 1:-1] - smooth[:, :-2, 1:-1], 0) * down**2
    xx = np.maximum(twice - smooth[:, 1:-1, 2:] - smooth[:, 1:-1, :-2], 0) * across**2
    xy = (smooth[:, 2:, 2:] + smooth[:, :-2, :-2] - smooth[:, 2:, :-2] - smooth[:, :-2, 2:]) * (down * across / 4)
    return np.maximum(yy * xx - xy * xy, 0) / (yy + xx + np.float32(1e-30))


def _best_path(response: np.ndarray) -> tuple[float, np.ndarray]:
    """Viterbi's path through the slices, and its score."""
    cost = DRIFT_COST * response.max() * np.arange(-DRIFT, DRIFT + 1, dtype=np.float32) ** 2
    totals = np.pad(response, ((0, 0), (DRIFT, DRIFT), (DRIFT, DRIFT)), constant_values=-np.inf)
    _, rows, columns = response.shape
    for before, total in zip(totals, totals[1:], strict=False):
        reach = np.max([before[i : i + rows] - c for i, c in enumerate(cost)], axis=0)
        total[DRIFT:-DRIFT, DRIFT:-DRIFT] += np.max([reach[:, i : i + columns] - c for i, c in enumerate(cost)], axis=0)
    path = [np.array(np.unravel_index(totals[-1].argmax(), totals[-1].shape)) - DRIFT]
    for total in totals[-2::-1]:
        row, column = path[-1]
        near = total[row : row + len(cost), column : column + len(cost)] - cost - cost[:, None]
        path.append(path[-1] + np.unravel_index(near.argmax(), near.shape) - DRIFT)
    return float(totals[-1].max()), np.array(path[::-1])
