"""Any scan as the paper's images: 256 grey levels, on pixels of 0.6875 mm (section 2.1)."""

import numpy as np
from scipy import ndimage

from cordseg.cervical.plane import Plane

PIXEL_MM = 0.6875
LEVELS = 256
WHITE_PERCENTILE = 99.5
"""The paper's images came windowed for reading, with the brightest CSF and fat at white."""


def white_level(pixels: np.ndarray) -> float:
    """The signal that becomes grey level 255. A picture that already has 256 grey levels keeps them."""
    if LEVELS / 2 <= pixels.max() < LEVELS and (pixels == np.rint(pixels)).all():
        return LEVELS - 1
    return float(np.percentile(pixels, WHITE_PERCENTILE)) or 1.0


def grey_levels(plane: Plane, white: float) -> np.ndarray:
    """I: whole numbers from 0 to 255, as floats. Pixel (0, 0) stays where the plane has it."""
    scale = PIXEL_MM / plane.pixel_mm
    # Finer pixels are first blurred to the sharpness of the coarser ones.
    pixels = ndimage.gaussian_filter(plane.pixels, np.sqrt(np.maximum(scale**2 - 1, 0) / 12))
    shape = tuple(np.floor(plane.size_mm / PIXEL_MM + 1e-3).astype(int) + 1)
    resampled = ndimage.affine_transform(pixels, scale, output_shape=shape, output=float, order=1, mode="nearest")
    return np.clip(np.rint(resampled * (LEVELS - 1) / white), 0, LEVELS - 1)


def shifted(picture: np.ndarray, columns: int) -> np.ndarray:
    """The picture at (y + columns, z). Beyond its sides it repeats the last pixel."""
    return picture.take(np.arange(picture.shape[1]) + columns, axis=1, mode="clip")


def row_sum(picture: np.ndarray, first: int, last: int) -> np.ndarray:
    """The sum of the picture at (y + j, z) for j from `first` to `last`."""
    reach = max(-first, last)
    offsets = np.arange(-reach, reach + 1)
    weights = ((offsets >= first) & (offsets <= last)).astype(float)
    return ndimage.correlate1d(picture, weights, axis=1, output=float, mode="nearest")


def nearest_pixels(points: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """The (row, column) of the pixel nearest to each plane point."""
    return np.clip(np.rint(points / PIXEL_MM), 0, np.subtract(shape, 1)).astype(int)


def as_curve(columns: np.ndarray, first_row: int = 0) -> np.ndarray:
    """The plane points of a path that has one column for each row."""
    return np.stack([first_row + np.arange(len(columns)), columns], 1) * PIXEL_MM


def as_columns(curve: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """The fractional column at which a curve crosses each row."""
    down, back = curve[np.argsort(curve[:, 0], kind="stable")].T / PIXEL_MM
    return np.interp(rows, down, back)
