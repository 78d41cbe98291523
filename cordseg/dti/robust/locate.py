"""Find the cord in the full field: the round patch of cord-like tissue that runs through all the slices."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy import ndimage

from cordseg.grids import bounding_box

SIGMAS = (1.5, 1.5 * 2**0.5)
"""Pixels: the two scales tried at each halving of the picture."""
MAX_SIDE = 160
"""Pixels. A cord in a finer picture is large enough to be found after halving."""
FIBRE_WEIGHT = 0.6
"""Makes white matter score about twice as high as isotropic tissue of the same brightness."""
SIZE_BIAS = 0.75
"""The response grows as this power of the scale, so that a cord beats a bright part of itself, and its nerve roots."""
MAX_TRACKS = 5
SAME_SCALE = (0.45, 1.5)
"""A tried track is struck out at these ratios to its own scale only, for it may be a part of the cord, or hold it."""
RIVAL_WIDTHS, RIVAL_LEVEL, MIN_DOMINANCE = 3, 0.7, 0.2
"""Within so many of its own widths, a cord is at least this share of the tissue that is about as bright."""
MIN_WIDTH = 8
"""Pixels, as a coarsely sampled cord has. A speck must look this far to see the cord beside it."""
MIN_SIBLING_SCORE = 0.45
"""Another cord in the tube responds at least this strongly, relative to the best, even with no white matter."""
FILLING_RADIUS = 0.4
"""As a share of the field's shorter side."""
DRIFT = 2
"""Pixels of the halved picture, about one scale: how far the cord's centre may move from a slice to the next."""


@dataclass(frozen=True, eq=False)
class Track:
    centres: np.ndarray
    """Shape (slices, 2): row and column."""
    radius: float
    """Of a disc like the cord, in pixels of unit area."""


def cord_likeness(b0: np.ndarray, mean_dwi: np.ndarray, excess: np.ndarray) -> np.ndarray:
    """High where diffusion weighting removes a part of the signal, and more so where fibres cross the slice.

    Fat keeps all its signal and fluid loses all, so both score low, however bright they are on one of the images.
    `excess` is b times the diffusivity across the slice less that within it.
    """
    likeness, overall = np.empty_like(mean_dwi), mean_dwi.mean() + np.float32(1e-30)
    reach = [max(side // 3, 1) for side in mean_dwi.shape[1:]]
    for k, dwi in enumerate(mean_dwi):  # A slice stays in the processor's cache; a large volume does not.
        lost = np.maximum(b0[k] - dwi, 0) / np.maximum(b0[k], np.float32(1e-30))
        # Against the mean of a third of the field, most coil shading cancels. The overall mean keeps air dark.
        brightness = dwi / (ndimage.uniform_filter(dwi, reach) + overall)
        likeness[k] = brightness**2 * (lost + FIBRE_WEIGHT * np.clip(excess[k], -lost, 2 * lost))
    return likeness


def find_tracks(likeness: np.ndarray, pixel: np.ndarray) -> Iterator[Track]:
    """Paths through the slices of `likeness`, each apart from the others, by falling sum of their blob response."""
    picture, step, scales = likeness, 1, []
    while min(picture.shape[1:]) >= 4:
        if min(picture.shape[1:]) <= MAX_SIDE:
            for sigma in SIGMAS:
                # The root favours what is in every slice over what is dazzling in one.
                response = np.sqrt(_blobness(picture, sigma / pixel) * (sigma * step) ** SIZE_BIAS)
                scales.append((step, sigma, response))
        picture, step = _halved(picture), 2 * step
    for _ in range(MAX_TRACKS):
        paths = [(*_best_path(response), step, sigma) for step, sigma, response in scales]
        _, path, step, sigma = max(paths, key=lambda candidate: candidate[0])
        track = Track((path + 0.5) * step - 0.5, 2**0.5 * sigma * step)
        yield track
        tried_sigma = sigma * step
        for step, sigma, response in scales:
            if not SAME_SCALE[0] < sigma * step / tried_sigma < SAME_SCALE[1]:
                continue
            _strike_out(response, track, pixel, step)
    # In a very tight crop, the cord has too little around it to be a blob.
    field = np.array(likeness.shape[1:])
    yield Track(np.tile((field - 1) / 2, (len(likeness), 1)), FILLING_RADIUS * (field * pixel).min())


def similar_tracks(likeness: np.ndarray, found: Track, pixel: np.ndarray) -> Iterator[Track]:
    """The other paths that respond about as strongly as one that was `found`, at its own scale."""
    picture, step = likeness, 1
    while found.radius / step > 2 * 2**0.5 * SIGMAS[0]:
        picture, step = _halved(picture), 2 * step
    response = np.sqrt(_blobness(picture, found.radius / 2**0.5 / step / pixel))
    least, track = MIN_SIBLING_SCORE * _best_path(response)[0], found
    while True:
        _strike_out(response, track, pixel, step)
        score, path = _best_path(response)
        if score <= least:
            return
        yield (track := Track((path + 0.5) * step - 0.5, found.radius))


def _strike_out(response: np.ndarray, track: Track, pixel: np.ndarray, step: int) -> None:
    reach = track.radius / pixel / step + 1
    for picture, centre in zip(response, (track.centres + 0.5) / step, strict=True):
        picture[tuple(map(slice, np.maximum(centre - reach, 0).astype(int), (centre + reach).astype(int)))] = 0


def dominates(cord: np.ndarray, b0: np.ndarray, mean_dwi: np.ndarray) -> bool:
    """Whether an outlined stack is the main tissue of its kind nearby, as a nerve root beside the cord is not."""
    width = max(np.sqrt(cord.sum(axis=(1, 2)).max()), MIN_WIDTH)
    box = bounding_box(cord, np.array([0, 1, 1]) * int(RIVAL_WIDTHS * width))
    tissue = np.minimum(mean_dwi[box], b0[box] - mean_dwi[box])
    return bool(cord.sum() > MIN_DOMINANCE * np.sum(tissue > RIVAL_LEVEL * np.median(tissue[cord[box]])))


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
    totals = response.copy()
    for before, total in pairwise(totals):
        total += ndimage.maximum_filter(before, 2 * DRIFT + 1, mode="nearest")
    path = [np.array(np.unravel_index(totals[-1].argmax(), totals[-1].shape))]
    for total in totals[-2::-1]:
        corner = np.maximum(path[-1] - DRIFT, 0)
        near = total[tuple(map(slice, corner, path[-1] + DRIFT + 1))]
        path.append(corner + np.unravel_index(near.argmax(), near.shape))
    return float(totals[-1].max()), np.array(path[::-1])
