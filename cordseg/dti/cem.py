"""Classification EM (Celeux and Govaert), equations 1 to 7, for Gaussian and for Rician classes."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import special

MAX_ITERATIONS = 200
KMEANS_STARTS = 8
"""From a single start, k-means often settles on the cord's edge against all the rest."""
KMEANS_TRIAL_SAMPLES = 400
"""The starts are tried on about so many samples, and only the best goes on with them all."""
RICIAN_ITERATIONS = 8
"""Of the fixed-point fit in each M-step, which goes on from the last step's estimate."""
VARIANCE_FLOOR = 1e-6
"""Relative to a feature's whole variance: a class of equal values must not have infinite density."""


@dataclass(frozen=True, eq=False)
class Classes:
    labels: np.ndarray
    """Shape (n,): each sample's class."""
    likelihoods: tuple[float, ...]
    """The classification log-likelihood (equation 1) after each iteration."""


def kmeans(samples: np.ndarray, classes: int, seed: int) -> np.ndarray:
    """The paper's start: k-means from samples picked at random. `samples` has shape (n, features)."""
    from scipy.cluster import vq  # Slow to import, and only the published method needs it.

    trial = samples[:: max(len(samples) // KMEANS_TRIAL_SAMPLES, 1)]
    centres, _ = vq.kmeans(trial, min(classes, len(trial)), iter=KMEANS_STARTS, thresh=1e-3, seed=seed)
    for _ in range(MAX_ITERATIONS):
        before = centres
        centres, labels = vq.kmeans2(samples, before, iter=2, minit="matrix")
        if (centres == before).all():
            break
    return labels


def classify(
    samples: np.ndarray,
    start: np.ndarray,
    *,
    rician: bool = False,
    shared_variance: bool = False,
    log_prior: Callable[[np.ndarray], np.ndarray] | None = None,
) -> Classes:
    """Improve the labels `start` of `samples` (n, features) until none changes, or a class is left empty.

    Features are independent within a class. With `shared_variance`, the boundary lies midway between the means.
    `log_prior` maps the current labels to an array (classes, n) that replaces the classes' shares in the E-step.
    """
    x = np.ascontiguousarray(samples.T, float)
    squares = (x * x).T
    labels = before = start.astype(int)
    numbers = np.arange(labels.max(initial=0) + 1)[:, None]
    floor = VARIANCE_FLOOR * x.var(axis=1) + 1e-100
    likelihoods: list[float] = []
    for _ in range(MAX_ITERATIONS):
        members = labels == numbers
        counts = members.sum(axis=1, keepdims=True)
        if len(counts) < 2 or not counts.all():
            break
        if not (rician and likelihoods):
            means = members @ x.T / counts
            variances = np.maximum(members @ squares / counts - means**2, floor)
        if shared_variance:
            variances[:] = (counts * variances).sum(axis=0) / len(labels)
        if rician:
            for k, member in enumerate(members):
                means[k], variances[k] = _fit_rician(x[:, member], means[k], variances[k], floor)
        density = (_log_rician if rician else _log_gaussian)(x, means[..., None], variances[..., None])
        joint = density.sum(axis=1) + (log_prior(labels) if log_prior else np.log(counts / len(labels)))
        likelihoods.append(float(joint.max(axis=0).sum()))
        assigned = joint.argmax(axis=0)
        # Under a spatial prior, two neighbours can swap classes for ever.
        if (assigned == labels).all() or (assigned == before).all():
            break
        before, labels = labels, assigned
    return Classes(labels, tuple(likelihoods))


def _log_gaussian(x: np.ndarray, mean: np.ndarray, variance: np.ndarray) -> np.ndarray:
    return -((x - mean) ** 2 / variance + np.log(2 * np.pi * variance)) / 2


def _log_rician(x: np.ndarray, signal: np.ndarray, variance: np.ndarray) -> np.ndarray:
    bessel = special.i0e(x * signal / variance)
    return np.log(np.maximum(x, 1e-100) * bessel / variance) - (x - signal) ** 2 / (2 * variance)


def _fit_rician(
    x: np.ndarray, signal: np.ndarray, variance: np.ndarray, floor: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """EM steps with the lost phase as the hidden variable. None lowers the likelihood."""
    power = (x * x).mean(axis=1)
    for _ in range(RICIAN_ITERATIONS):
        z = x * (signal / variance)[:, None]
        signal = (x * special.i1e(z) / special.i0e(z)).mean(axis=1)
        variance = np.maximum((power - signal**2) / 2, floor)
    return signal, variance
