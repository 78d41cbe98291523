"""The midsagittal image, by the symmetry of the stack (section 2.2)."""

from itertools import combinations

import numpy as np

SLICES = 13
SLICE_MM = 3.33
END_SLICES = 3
"""A candidate needs this many slices on each side: 4 <= k <= 10 of 13."""


def protocol_slices(count: int, spacing_mm: float) -> np.ndarray:
    """The slices of any stack that stand for the paper's: at most 13 about the middle, about 3.33 mm apart."""
    stride = max(round(SLICE_MM / spacing_mm), 1)
    taken = min((count - 1) // stride + 1, SLICES)
    return (count - 1 - (taken - 1) * stride) // 2 + stride * np.arange(taken)


def asymmetry(images: np.ndarray) -> dict[float, float]:
    """Eq. 1's mean difference between mirrored images, for each whole or half index k that may be the middle.

    D is the standard deviation of the two images' difference.
    """
    count = len(images)
    differences = np.zeros((count, count))
    for p, q in combinations(range(count), 2):
        differences[p, q] = differences[q, p] = (images[p] - images[q]).std()
    margin = min(END_SLICES, (count - 1) // 2)
    mirrored = np.fliplr(differences)
    sums = range(2 * margin, 2 * (count - 1 - margin) + 1)
    return {total / 2: float(mirrored.diagonal(count - 1 - total).mean()) for total in sums}


def candidates(images: np.ndarray) -> list[int]:
    """The image at k_MSP, or the two on either side of it."""
    scores = asymmetry(images)
    middle = min(scores, key=scores.__getitem__)
    return sorted({int(np.floor(middle)), int(np.ceil(middle))})
