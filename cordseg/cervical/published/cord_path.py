"""A path inside the cord, and the choice between two candidate images (section 2.3, eq. 6 and 7)."""

import numpy as np
from scipy import ndimage

from cordseg.cervical.parameters import Parameters
from cordseg.cervical.published.grid import LEVELS, row_sum, shifted
from cordseg.cervical.published.intensity import Intensity
from cordseg.cervical.search import best_path

AVERAGE_PIXELS = 31
"""The moving average along the path spans one body and one disc."""


def isointense_fitness(classes: np.ndarray, depth: int) -> np.ndarray:
    """f1, eq. 6: how many of `depth` neighbours in a row are isointense."""
    return row_sum(classes == Intensity.ISO, -(depth // 2), (depth - 1) // 2)


def homogeneity_fitness(picture: np.ndarray) -> np.ndarray:
    """f2, eq. 7: how alike six pairs of neighbours in a row are."""
    return row_sum(LEVELS**2 - (shifted(picture, 1) - picture) ** 2, -3, 2)


def cord_path(picture: np.ndarray, classes: np.ndarray, through: np.ndarray, parameters: Parameters) -> np.ndarray:
    """B2: the most homogeneous isointense path near B1, the path with the most isointense pixels."""
    rough = best_path(isointense_fitness(classes, parameters.least_cord_depth_px), through=through)
    reach = parameters.cord_search_px
    fitness = homogeneity_fitness(picture)
    if parameters.isointense_path:
        # Eq. 7 alone finds air, muscle and marrow as homogeneous as cord; the text asks for an isointense structure.
        fitness *= classes == Intensity.ISO
    return best_path(fitness, rough - reach, rough + reach, through)


def instability(picture: np.ndarray, path: np.ndarray) -> float:
    """How far the grey levels on a path stray from their moving average, over the lower two thirds of the image."""
    greys = picture[np.arange(len(path)), path]
    straying = np.abs(greys - ndimage.uniform_filter1d(greys, AVERAGE_PIXELS, mode="nearest"))
    return float(straying[len(path) // 3 :].sum())
