"""The cord's front and back edge, from a compound fitness (section 2.6, eq. 11-16)."""

import numpy as np

from cordseg.cervical.published.grid import LEVELS, shifted
from cordseg.cervical.published.intensity import Intensity
from cordseg.cervical.search import best_path

MEDIAN_ROWS, MEDIAN_COLUMNS = 15, 5
"""How far the window of c_z reaches to each side of the cord's path."""
PENALTY = 2 * LEVELS**2
FRONT, BACK = 1, -1
"""For each edge, the direction along a row in which the cord lies."""


def cord_greys(picture: np.ndarray, classes: np.ndarray, path: np.ndarray) -> np.ndarray:
    """c_z: for each row, the median of the hypointense and isointense pixels around the path.

    Where there are none, it is the grey level on the path.
    """
    rows = np.arange(len(path))
    usable = np.where((classes == Intensity.HYPO) | (classes == Intensity.ISO), picture, np.inf)
    padded = np.pad(usable, ((MEDIAN_ROWS,) * 2, (MEDIAN_COLUMNS,) * 2), constant_values=np.inf)
    windows = np.lib.stride_tricks.sliding_window_view(padded, (2 * MEDIAN_ROWS + 1, 2 * MEDIAN_COLUMNS + 1))
    ordered = np.sort(windows[rows, path].reshape(len(path), -1))
    counts = np.isfinite(ordered).sum(1)
    medians = (ordered[rows, (counts - 1) // 2] + ordered[rows, counts // 2]) / 2
    return np.where(counts > 0, medians, picture[rows, path])


def edge_fitness(picture: np.ndarray, classes: np.ndarray, cord_grey: np.ndarray, inward: int) -> np.ndarray:
    """f7 (eq. 11-15) with `inward` FRONT, and f8 (eq. 16) with BACK."""
    grey = cord_grey[:, None]
    outside = shifted(picture, -inward)
    inside = [shifted(picture, inward * n) for n in (1, 2, 3)]
    similarity = 0.5 * (outside - grey) ** 2 - 3 * (picture - grey) ** 2 - sum((pixel - grey) ** 2 for pixel in inside)
    heterogeneity = -sum((picture - pixel) ** 2 for pixel in inside)
    contrast = 0.5 * (picture - outside) ** 2
    penalty = -PENALTY * ((classes == Intensity.AIR) | (classes == Intensity.HYPER))
    return similarity + heterogeneity + contrast + penalty


def cord_edges(
    picture: np.ndarray, classes: np.ndarray, path: np.ndarray, rows: np.ndarray, front: np.ndarray, back: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """B7 and B8 in some rows: the cord's first and last pixel, between the canal's first and last and the path."""
    grey = cord_greys(picture, classes, path)[rows]
    middle = np.minimum(np.maximum(path[rows], front), back)
    anterior = best_path(edge_fitness(picture[rows], classes[rows], grey, FRONT), front, middle)
    posterior = best_path(edge_fitness(picture[rows], classes[rows], grey, BACK), np.maximum(middle, anterior), back)
    return anterior, np.maximum(posterior, anterior)
