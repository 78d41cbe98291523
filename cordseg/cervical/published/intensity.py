"""Four classes of grey level, from a Gaussian mixture fitted to the histogram (section 2.3)."""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np
from scipy import ndimage

from cordseg.cervical.published.grid import LEVELS

GREYS = np.arange(LEVELS, dtype=float)
LEAST_VARIANCE = 1.0
"""Keeps a Gaussian from collapsing on one grey level, such as a black background."""
TOLERANCE = 1e-6
"""EM stops when the log-likelihood of a pixel gains less than this."""
MOST_ITERATIONS = 500

USUAL_UPPER = (64, 127)
"""An upper threshold of the isointense class outside this range is repaired."""
RECALCULATED_UPPER = (127, 159)
RECALCULATED_DEVIATIONS = 1.0
FALLBACK_UPPER = 128
CORD_SPREAD = 0.35
"""The cord's grey levels lie within this share of their mean: the paper found 76, with a deviation of 14."""


class Intensity(IntEnum):
    AIR = 0
    HYPO = 1
    ISO = 2
    HYPER = 3


@dataclass(frozen=True, eq=False)
class Mixture:
    """Gaussians over the grey levels."""

    weights: np.ndarray
    means: np.ndarray
    variances: np.ndarray

    def contributions(self) -> np.ndarray:
        """Each Gaussian's part of the normalised histogram, shape (Gaussians, 256)."""
        heights = self.weights / np.sqrt(2 * np.pi * self.variances)
        return heights[:, None] * np.exp((GREYS - self.means[:, None]) ** 2 / (-2 * self.variances[:, None]))


def histogram_of(greys: np.ndarray) -> np.ndarray:
    return np.bincount(greys.astype(int).ravel(), minlength=LEVELS) / greys.size


def maximised(counts: np.ndarray) -> Mixture:
    """The M step: the Gaussians of the parts of the histogram, shape (Gaussians, 256), that each was given."""
    weights = counts.sum(1) + np.finfo(float).tiny
    means = counts @ GREYS / weights
    return Mixture(weights, means, np.maximum(counts @ GREYS**2 / weights - means**2, LEAST_VARIANCE))


def converged(histogram: np.ndarray, mixture: Mixture) -> Mixture:
    """Expectation maximisation from a start."""
    previous = -np.inf
    for _ in range(MOST_ITERATIONS):
        parts = mixture.contributions() + np.finfo(float).tiny
        total = parts.sum(0)
        likelihood = histogram @ np.log(total)
        if likelihood - previous < TOLERANCE:
            break
        previous, mixture = likelihood, maximised(parts / total * histogram)
    return mixture


def fit(histogram: np.ndarray) -> Mixture:
    """Grow the mixture from one Gaussian, each time splitting the one that spreads the most pixels furthest."""
    mixture = maximised(histogram[None])
    for _ in range(len(Intensity) - 1):
        widest = int((mixture.weights * mixture.variances).argmax())
        weights, means, variances = (
            np.insert(values, widest, values[widest]) for values in (mixture.weights, mixture.means, mixture.variances)
        )
        halves = slice(widest, widest + 2)
        means[halves] += np.sqrt(variances[halves]) * [-0.5, 0.5]
        weights[halves] /= 2
        variances[halves] *= 0.75
        mixture = converged(histogram, Mixture(weights, means, variances))
    order = np.argsort(mixture.means, kind="stable")
    return Mixture(mixture.weights[order], mixture.means[order], mixture.variances[order])


def thresholds(mixture: Mixture) -> np.ndarray:
    """The highest grey level that is air intense, hypointense and isointense, before any repair.

    A level goes to the Gaussian that contributes most there. A wide Gaussian also wins far out in the tails of
    narrower ones, so each class ends at the first level, above its own peak, that a brighter Gaussian wins.
    """
    winners = mixture.contributions().argmax(0)
    passed = [(winners > kind) & (mixture.means[kind] < GREYS) for kind in range(Intensity.HYPER)]
    return np.maximum.accumulate([beyond.argmax() - 1 if beyond.any() else LEVELS - 1 for beyond in passed])


def repaired(upper: int, mixture: Mixture) -> int:
    """The upper threshold of the isointense class after the paper's two repairs."""
    if upper > USUAL_UPPER[1]:
        mean, deviation = mixture.means[Intensity.ISO], np.sqrt(mixture.variances[Intensity.ISO])
        return int(np.clip(mean + RECALCULATED_DEVIATIONS * deviation, *RECALCULATED_UPPER))
    return FALLBACK_UPPER if upper < USUAL_UPPER[0] else upper


def classify(picture: np.ndarray, cord_pixels: np.ndarray) -> np.ndarray:
    """Each pixel's `Intensity`. Pixels (row, column) that a user marked as cord define what is isointense."""
    mixture = fit(histogram_of(picture))
    air, hypo, iso = thresholds(mixture)
    iso = repaired(iso, mixture)
    if len(cord_pixels):
        cord_grey = np.median(ndimage.median_filter(picture, 3)[tuple(cord_pixels.T)])
        hypo, iso = cord_grey * (1 - CORD_SPREAD), min(cord_grey * (1 + CORD_SPREAD), LEVELS - 2)  # never white
    limits = np.minimum.accumulate([iso, hypo, air])[::-1]
    return np.searchsorted(limits, GREYS).astype(np.uint8)[picture.astype(int)]
