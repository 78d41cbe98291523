"""Find the volumes in which motion took the signal out of a slice of the cord, as the heartbeat does in a neck."""

import numpy as np

from cordseg.dti.scheme import MAX_CONDITION, Scheme, design_rows

MAX_LOSS = 0.3
"""In log signal, below what the other volumes predict. Above b = 1000 s/mm2 it grows with the root of b."""
MAX_LOST_SHARE = 1 / 3
"""With more of them lost, the rest cannot vouch for each other."""
MIN_RADIAL_SHARE = 0.2
"""A whole cord's radial diffusivity is about half of its mean one, and never below this share."""
TILT_PRIOR = 0.15
"""The weight that holds a slice's fibres to the scan's. It decides which of two mirrored directions lost signal."""


def find_lost(signals: np.ndarray, b_matrices: np.ndarray, fibres: np.ndarray) -> np.ndarray:
    """Which of a slice's mean cord signals (n,) are too low for fibres that run about along `fibres`.

    A cord is nearly symmetrical about its axis. Such a tensor has four unknowns, so even seven volumes test it.
    """
    b = b_matrices / 1000
    weighting = np.trace(b, axis1=1, axis2=2)
    axes = np.linalg.svd(fibres[None])[2]
    design = np.column_stack([np.ones(len(b)), weighting, axes[0] @ b @ axes.T])
    prior = np.diag([1e-6, 1e-6, 1e-6, TILT_PRIOR**2, TILT_PRIOR**2])
    lost = ~(signals > 0)
    logs, limits = np.log(np.where(lost, 1, signals)), MAX_LOSS * np.sqrt(np.maximum(weighting, 1))
    while not lost.all():
        kept = np.flatnonzero(~lost)
        to_fit = np.linalg.solve(design[kept].T @ design[kept] + prior, design[kept].T)
        # The others can predict only this share of a volume: of a lone b0, nothing.
        free = np.maximum(1 - np.einsum("nk,kn->n", design[kept], to_fit), 1e-3)
        deficits = design[kept] @ (to_fit @ logs[kept]) - logs[kept]
        suspect = (deficits / free > limits[kept]) & (free > 0.1)
        if not suspect.any():
            break
        lost[kept[np.argmax(suspect * deficits / np.sqrt(free))]] = True
    return lost


def leaves_tensor(lost: np.ndarray, signals: np.ndarray, b_matrices: np.ndarray, scheme: Scheme) -> bool:
    """Whether the other volumes give a tensor to trust. The arrays run over the scheme's `used` volumes."""
    reference = np.isin(scheme.used, scheme.reference)
    b0s, dwis = reference & ~lost, ~reference & ~lost
    if lost.mean() > MAX_LOST_SHARE or not b0s.any() or dwis.sum() < 6:
        return False
    # If it is a lone b0 that lost signal, the cord seems hardly to diffuse across its fibres.
    diffusivities = np.log(signals[b0s].mean() / signals[dwis]) / np.trace(b_matrices[dwis], axis1=1, axis2=2)
    if np.percentile(diffusivities, 25) < MIN_RADIAL_SHARE * abs(diffusivities.mean()):
        return False
    return not lost.any() or bool(np.linalg.cond(design_rows(b_matrices[dwis])) <= max(MAX_CONDITION, scheme.condition))
