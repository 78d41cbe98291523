"""Grown regions as the outlines that the rest of the pipeline takes, and the user's corrections to them."""

import numpy as np

from cordseg.cervical import curves
from cordseg.cervical.anatomy import Body
from cordseg.cervical.published.grid import PIXEL_MM

PLATE_PIXELS = 2.5
"""An end plate ends where the outline falls back from its median by more than this: there it has turned a corner."""
MARKED_BODY_MM = (6.0, 8.5)
"""Half the height and half the depth of the normal body that is drawn around a mark where nothing grew."""
MARK_REACH_MM = 12.0
"""A mark belongs to a region that it is level with, and this near to the middle of: B6 may have cut the front off."""


def _axes(path: np.ndarray, centre: np.ndarray) -> np.ndarray:
    """The directions along and across the cord beside a point, as rows."""
    nearest = np.linalg.norm(path - centre, axis=1).argmin()
    return np.array([curves.tangents(path)[nearest], curves.normals(path)[nearest]])


def body_of(region: np.ndarray, path: np.ndarray) -> Body:
    """A region, as pixels (row, column), bounded by its top and its bottom at each depth."""
    centre = region.mean(0) * PIXEL_MM
    axes = _axes(path, centre)
    along, across = axes @ (region - region[0]).T
    depths, members = np.unique(np.rint(across), return_inverse=True)
    top, bottom = np.full(len(depths), np.inf), np.full(len(depths), -np.inf)
    np.minimum.at(top, members, along - 0.5)
    np.maximum.at(bottom, members, along + 0.5)
    # The first and last depth are repeated, to reach their pixels' outer sides.
    depths = np.concatenate([depths[:1] - 0.5, depths, depths[-1:] + 0.5])
    top, bottom = np.pad([top, bottom], ((0, 0), (1, 1)), "edge")
    upper, lower = ((np.stack([side, depths], 1) @ axes + region[0]) * PIXEL_MM for side in (top, bottom))
    return Body(centre, curves.band(upper, lower), upper[_plate(-top)], lower[_plate(bottom)])


def _plate(reach: np.ndarray) -> slice:
    level = np.flatnonzero(reach >= np.median(reach) - PLATE_PIXELS)
    return slice(level[0], level[-1] + 1)


def corrected(
    regions: list[np.ndarray], path: np.ndarray, marks: np.ndarray, removed: np.ndarray
) -> list[tuple[np.ndarray, np.ndarray]]:
    """Each body's pixels and centre, from the top: one for each mark, and none at a removed point.

    A region with several marks is shared out between them.
    """
    bodies, waiting = [], marks
    for region in regions:
        points = region * PIXEL_MM
        axes = _axes(path, points.mean(0))
        mine = _held(points, axes, waiting)
        if mine.any():
            nearest = np.abs((points[:, None] - waiting[mine]) @ axes[0]).argmin(1)
            bodies += [(region[nearest == n], mark) for n, mark in enumerate(waiting[mine])]
            waiting = waiting[~mine]
        elif not _held(points, axes, removed).any():
            bodies.append((region, points.mean(0)))
    bodies += [(np.empty((0, 2), int), mark) for mark in waiting]
    filled = [(region if len(region) else _normal_body(path, centre), centre) for region, centre in bodies]
    return sorted(filled, key=lambda body: body[1][0])


def _held(points: np.ndarray, axes: np.ndarray, marks: np.ndarray) -> np.ndarray:
    along, across = axes @ points.T
    mark_along, mark_across = axes @ marks.T
    level = (mark_along >= along.min()) & (mark_along <= along.max())
    return level & (np.abs(mark_across - across.mean()) <= MARK_REACH_MM)


def _normal_body(path: np.ndarray, centre: np.ndarray) -> np.ndarray:
    reach = int(np.hypot(*MARKED_BODY_MM) / PIXEL_MM) + 1
    square = np.indices((2 * reach + 1,) * 2).reshape(2, -1).T - reach + np.rint(centre / PIXEL_MM).astype(int)
    return square[(np.abs((square * PIXEL_MM - centre) @ _axes(path, centre).T) <= MARKED_BODY_MM).all(1)]
