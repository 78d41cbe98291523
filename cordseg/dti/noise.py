"""The noise of magnitude images, and the floor that it lays under a weak signal."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

DARKEST_PERCENT = 10
"""So much of a cord's surroundings is bone or air, and shows the noise alone."""
RAYLEIGH_SD = np.sqrt(2 - np.pi / 2)
"""Of one coil's noise where there is no signal, over its standard deviation where there is."""
RAYLEIGH_RATIO = np.pi / (4 - np.pi)
"""Its squared mean over its variance."""
MAX_FLOOR = 16
"""In the noise's own spread: that of 64 coils summed in squares. A higher level is signal."""


@dataclass(frozen=True)
class Noise:
    """Where there is no signal."""

    mean: float = 0.0
    spread: float = 0.0

    @property
    def sd(self) -> float:
        """Where there is signal."""
        return float(self.spread / RAYLEIGH_SD)

    @property
    def floor(self) -> float:
        """A signal S has a mean magnitude of about sqrt(S^2 + floor^2), for any number of coils."""
        return float(np.sqrt(max(self.mean**2 - self.spread**2, 0)))

    @property
    def log_floor(self) -> float:
        """The same for the mean of the magnitude's logarithm, which one coil's noise hardly raises."""
        return float(np.sqrt(max(self.mean**2 - RAYLEIGH_RATIO * self.spread**2, 0)))


def measure_noise(b0: np.ndarray, dwis: np.ndarray, cord: np.ndarray) -> Noise:
    """From one shell's pictures (n, rows, columns), where the cord's surroundings are darkest on b0."""
    outside = ndimage.binary_erosion((b0 > 0) & ~cord, iterations=2, border_value=1)
    if not outside.any() or len(dwis) < 2 or not b0[cord].any():
        return Noise()
    smooth = ndimage.uniform_filter(b0, 3)
    dark = outside & (smooth <= np.percentile(smooth[outside], DARKEST_PERCENT))
    samples, in_cord = dwis[:, dark].astype(float), dwis[:, cord].mean(axis=1)
    level, spread = samples.mean(), np.sqrt(samples.var(axis=0, ddof=1).mean())
    # Noise is as bright on the DWIs as on b0. What fades as the cord does, or faster, is tissue or fluid.
    kept = min(in_cord.mean() / b0[cord].mean(), 0.9) ** 2
    unfaded = np.sqrt(max(level**2 - kept * b0[dark].mean() ** 2, 0) / (1 - kept))
    return Noise(float(min(level, unfaded, MAX_FLOOR * spread, np.percentile(in_cord, 10))), float(spread))


def without_padding(b0: np.ndarray, mean_dwi: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Two stacks, with the noise floor in place of the zeros that a scanner pads its field with.

    Otherwise the whole field is a bright patch with a sharp edge. Around a masked specimen, the zeros stay.
    """
    b0, mean_dwi = np.array(b0, order="C"), np.array(mean_dwi, order="C")
    for unweighted, weighted in zip(b0, mean_dwi, strict=True):
        padding = (unweighted <= 0) & (weighted <= 0)
        if padding.any() and not padding.all():
            dark = ~padding & (unweighted <= np.percentile(unweighted[~padding], 5 * DARKEST_PERCENT))
            if (level := np.median(weighted[dark])) > 0.75 * np.median(unweighted[dark]):
                unweighted[padding] = weighted[padding] = level
    return b0, mean_dwi
