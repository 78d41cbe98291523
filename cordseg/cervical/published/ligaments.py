"""The ligaments that bound the canal and the vertebral column (section 2.4, eq. 8 and 9)."""

import numpy as np

from cordseg.cervical.parameters import Parameters
from cordseg.cervical.published.grid import LEVELS, row_sum
from cordseg.cervical.search import best_path

MARROW_PIXELS = 16
"""How much marrow is looked for behind the anterior longitudinal ligament."""


def darkness_fitness(picture: np.ndarray) -> np.ndarray:
    """f3 and f4, eq. 8."""
    return (LEVELS - picture) ** 2


def anterior_fitness(picture: np.ndarray) -> np.ndarray:
    """f5, eq. 9: a dark pixel with marrow behind it."""
    return darkness_fitness(picture) + row_sum(picture**2, 1, MARROW_PIXELS)


def posterior_longitudinal(
    picture: np.ndarray, cord: np.ndarray, parameters: Parameters, through: np.ndarray | None = None
) -> np.ndarray:
    """B3: the darkest path in front of the cord."""
    return best_path(darkness_fitness(picture), cord - parameters.canal_search_px, cord - 1, through)


def flavum(
    picture: np.ndarray, cord: np.ndarray, parameters: Parameters, through: np.ndarray | None = None
) -> np.ndarray:
    """B4: the darkest path behind the cord."""
    return best_path(darkness_fitness(picture), cord + 1, cord + parameters.canal_search_px, through)


def anterior_longitudinal(picture: np.ndarray, posterior: np.ndarray, parameters: Parameters) -> np.ndarray:
    """B5: about one body's depth in front of B3."""
    front, back = posterior - parameters.most_body_depth_px, posterior - parameters.least_body_depth_px
    return best_path(anterior_fitness(picture), front, back)
