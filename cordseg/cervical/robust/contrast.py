"""The midsagittal image in a form that no longer depends on the scanner's units or resolution."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from cordseg.cervical.plane import Plane, interpolate

BLACK_WHITE_PERCENTILES = (2, 99)
NOISE_FLOOR = 0.08
"""Added before the logarithm, as a share of white, so that noise in air and bone does not look like contrast."""
SPINE_OFFSETS_MM = np.arange(-30, 20, 1.0)
"""From the cord, this span holds bone, marrow and CSF: the darkest and the brightest tissue that matters."""


def log_signal(relative: np.ndarray) -> np.ndarray:
    """In the logarithm, gain and coil shading become offsets, which differences cancel."""
    return np.log(np.maximum(relative, 0) + np.float32(NOISE_FLOOR))


@dataclass(frozen=True, eq=False)
class Signal:
    """Signal from 0 at black to 1 at white, which is about that of CSF."""

    pixels: np.ndarray
    pixel_mm: np.ndarray

    @classmethod
    def of(cls, plane: Plane, finest_mm: float, cord: np.ndarray | None = None) -> "Signal":
        """Pixels finer than `finest_mm` are blurred to it, so that sampling at that step does not alias.

        Black and white are taken beside the plane points `cord`, or else from the image's middle, clear of frames.
        """
        sigma = 0.4 * np.sqrt(np.maximum((finest_mm / plane.pixel_mm) ** 2 - 1, 0))
        pixels = ndimage.gaussian_filter(plane.pixels, sigma, truncate=2.5)
        if cord is None:
            steps = np.maximum(1.5 / plane.pixel_mm, 1).astype(int)
            sample = pixels[tuple(slice(n // 6, n - n // 6, step) for n, step in zip(pixels.shape, steps, strict=True))]
        else:
            sample = interpolate(pixels, plane.pixel_mm, cord[:, None] + np.outer(SPINE_OFFSETS_MM, [0, 1]))
        # Padding is darker than any air, and may fill most of the field.
        inside = sample[sample > sample.min()]
        black, white = np.percentile(inside, BLACK_WHITE_PERCENTILES) if inside.size else (0, 0)
        return cls((pixels - np.float32(black)) / np.float32(white - black or 1), plane.pixel_mm)

    def at(self, points: np.ndarray, order: int = 1) -> np.ndarray:
        """At plane points of shape (..., 2)."""
        return interpolate(self.pixels, self.pixel_mm, points, order)

    def covers(self, points: np.ndarray) -> np.ndarray:
        index = points / self.pixel_mm
        return ((index > -0.5) & (index < np.array(self.pixels.shape) - 0.5)).all(-1)

    def on_millimetre_grid(self) -> np.ndarray:
        shape = ((np.array(self.pixels.shape) - 1) * self.pixel_mm + 1.001).astype(int)
        return ndimage.affine_transform(self.pixels, 1 / self.pixel_mm, 0, tuple(shape), order=1, mode="nearest")
