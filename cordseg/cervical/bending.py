"""Bend an edge through the points that a user put on it."""

import numpy as np

from cordseg.cervical import curves
from cordseg.cervical.anatomy import Edges

REACH_MM = 4.0
"""A point's influence falls off as a Gaussian of this deviation along the cord."""
RIDGE = 0.01
"""Keeps two points that contradict each other from flinging the edge about."""


def nearness(along_mm: np.ndarray, pinned_mm: np.ndarray) -> np.ndarray:
    """Each point's influence, from 0 to 1, at each distance along the cord; shape (distances, points)."""
    return np.exp(-0.5 * (np.subtract.outer(along_mm, pinned_mm) / REACH_MM) ** 2)


def bent(along_mm: np.ndarray, across_mm: np.ndarray, pinned_mm: np.ndarray, through_mm: np.ndarray) -> np.ndarray:
    """The offsets `across_mm`, changed smoothly so that at `pinned_mm` along the cord they are `through_mm`."""
    missed_mm = through_mm - np.interp(pinned_mm, along_mm, across_mm)
    weights = np.linalg.solve(nearness(pinned_mm, pinned_mm) + RIDGE * np.eye(len(pinned_mm)), missed_mm)
    return across_mm + nearness(along_mm, pinned_mm) @ weights


def with_cord_points(
    path: np.ndarray, cord: Edges, canal: Edges, anterior: np.ndarray, posterior: np.ndarray
) -> tuple[Edges, Edges]:
    """The cord with its edges through these plane points, and the canal widened wherever that pushes the cord out."""
    cords, canals = [cord.anterior, cord.posterior], [canal.anterior, canal.posterior]
    for side, (points, outermost) in enumerate(((anterior, np.minimum), (posterior, np.maximum))):
        if not len(points):
            continue
        pins = curves.locate(path, points)
        along_mm, across_mm = curves.locate(path, cords[side])
        other_mm = curves.offsets(path, cords[1 - side], along_mm)
        cords[side] = curves.place(path, along_mm, outermost(bent(along_mm, across_mm, *pins), other_mm))
        along_mm, across_mm = curves.locate(path, canals[side])
        pushed_mm = outermost(across_mm, curves.offsets(path, cords[side], along_mm))
        near = nearness(along_mm, pins[0]).max(1) > RIDGE
        canals[side] = curves.place(path, along_mm, np.where(near, pushed_mm, across_mm))
    return Edges(*cords), Edges(*canals)
