"""Geometry of curves and polygons made of plane points: arrays of shape (n, 2), (down, back) in millimetres.

A position beside a curve is `along` it from its first point and `across` it. For a curve that runs from head to foot,
`across` is positive behind it. Beyond its ends a curve goes on straight.
"""

import numpy as np
from scipy import ndimage


def arc_length(curve: np.ndarray) -> np.ndarray:
    """The distance along the curve from its first point to each point."""
    return np.concatenate([[0.0], np.cumsum(np.hypot(*np.diff(curve, axis=0).T))])


def _interpolate(along_mm: np.ndarray | float, lengths: np.ndarray, pairs: np.ndarray) -> np.ndarray:
    return np.stack([np.interp(along_mm, lengths, column) for column in pairs.T], -1)


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.maximum(np.hypot(vectors[..., :1], vectors[..., 1:]), np.finfo(float).tiny)


def resample(curve: np.ndarray, step_mm: float) -> np.ndarray:
    """The curve with the same ends and evenly spaced points, at most `step_mm` apart."""
    lengths = arc_length(curve)
    count = max(int(np.ceil(lengths[-1] / step_mm)), 1) + 1
    return _interpolate(np.linspace(0, lengths[-1], count), lengths, curve)


def smooth(curve: np.ndarray, sigma_mm: float) -> np.ndarray:
    """An evenly spaced curve after Gaussian smoothing. Its ends stay put, and a straight line does not change."""
    sigma = sigma_mm * (len(curve) - 1) / max(arc_length(curve)[-1], sigma_mm)
    margin = int(4 * sigma) + 1
    extended = np.pad(np.asarray(curve, float), ((margin, margin), (0, 0)), "reflect", reflect_type="odd")
    return ndimage.gaussian_filter1d(extended, sigma, axis=0)[margin:-margin]


def tangents(curve: np.ndarray) -> np.ndarray:
    """The unit vector along the curve at each point."""
    return _unit(np.gradient(curve, axis=0))


def normals(curve: np.ndarray) -> np.ndarray:
    """The unit vector across the curve at each point."""
    return _turned(tangents(curve))


def _turned(directions: np.ndarray) -> np.ndarray:
    return directions[..., ::-1] * [-1, 1]


def place(curve: np.ndarray, along_mm: np.ndarray | float, across_mm: np.ndarray | float = 0.0) -> np.ndarray:
    """The plane points, shape (..., 2), at positions beside a smooth curve. The two arrays broadcast."""
    lengths = arc_length(curve)
    direction = _unit(_interpolate(along_mm, lengths, tangents(curve)))
    beyond = np.asarray(along_mm - np.clip(along_mm, 0, lengths[-1]))
    foot = _interpolate(along_mm, lengths, curve) + beyond[..., None] * direction
    return foot + np.asarray(across_mm)[..., None] * _turned(direction)


def locate(curve: np.ndarray, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The positions (along, across) of points of shape (..., 2) beside a smooth curve: the inverse of `place`."""
    points = np.asarray(points, float)
    lengths, direction = arc_length(curve), tangents(curve)
    nearest = (points @ (-2 * curve.T) + (curve**2).sum(1)).argmin(-1)

    def ahead(index: np.ndarray) -> np.ndarray:
        return ((points - curve[index]) * direction[index]).sum(-1)

    # The point lies between the normals at the two ends of one of the nearest vertex's two segments.
    first = np.clip(nearest - (ahead(nearest) < 0), 0, len(curve) - 2)
    past_first, past_second = ahead(first), ahead(first + 1)
    share = np.clip(past_first / np.maximum(past_first - past_second, 1e-12), 0, 1)
    along = lengths[first] + share * (lengths[first + 1] - lengths[first])
    along = along + np.minimum(past_first, 0) * (first == 0) + np.maximum(past_second, 0) * (first == len(curve) - 2)
    normal = _turned(_unit(_interpolate(along, lengths, direction)))
    return along, ((points - _interpolate(along, lengths, curve)) * normal).sum(-1)


def offsets(curve: np.ndarray, edge: np.ndarray, along_mm: np.ndarray) -> np.ndarray:
    """How far across the curve an edge that runs beside it lies, at distances along the curve; level past its ends."""
    along, across = locate(curve, edge)
    order = np.argsort(along, kind="stable")
    return np.interp(along_mm, along[order], across[order])


def band(anterior: np.ndarray, posterior: np.ndarray) -> np.ndarray:
    """The polygon between two curves that run the same way."""
    return np.concatenate([anterior, posterior[::-1]])


def centroid(polygon: np.ndarray) -> np.ndarray:
    """The centre of a polygon's area, or of its points if it has no area."""
    middle = polygon.mean(0)
    here = polygon - middle
    following = np.roll(here, -1, 0)
    areas = here[:, 0] * following[:, 1] - here[:, 1] * following[:, 0]
    return middle + areas @ (here + following) / (3 * areas.sum()) if abs(areas.sum()) > 1e-9 else middle


def contains(polygon: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Whether each point of shape (..., 2) lies inside the polygon, by the even-odd rule."""
    points = np.asarray(points, float)
    crosses, back = _crossings(polygon, points[..., 0])
    return (crosses & (back <= points[..., 1:])).sum(-1) % 2 == 1


def fill(polygon: np.ndarray, shape: tuple[int, ...], pixel_mm: np.ndarray) -> np.ndarray:
    """The pixels whose centres `contains` accepts. Two polygons that share a side never share a pixel."""
    rows, columns = shape
    down = np.arange(rows) * pixel_mm[0]
    spanned = np.flatnonzero((down >= polygon[:, 0].min()) & (down <= polygon[:, 0].max()))
    crosses, back = _crossings(polygon, down[spanned])
    toggles = np.zeros((len(spanned), columns + 1), bool)
    first_behind = np.searchsorted(np.arange(columns) * pixel_mm[1], back[crosses])
    np.logical_xor.at(toggles, (np.nonzero(crosses)[0], first_behind), True)
    mask = np.zeros(shape, bool)
    mask[spanned] = np.logical_xor.accumulate(toggles, axis=1)[:, :-1]
    return mask


def _crossings(polygon: np.ndarray, down_mm: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each horizontal line and each side of the polygon: whether they cross, and how far back."""
    following = np.roll(polygon, -1, 0)
    descends = polygon[:, :1] <= following[:, :1]
    top, bottom = np.where(descends, polygon, following), np.where(descends, following, polygon)
    down = down_mm[..., None]
    rise, run = (bottom - top).T
    slope = run / np.maximum(rise, 1e-12)
    return (top[:, 0] <= down) & (down < bottom[:, 0]), top[:, 1] + (down - top[:, 0]) * slope


def chord(polygon: np.ndarray, point: np.ndarray, direction: np.ndarray) -> float:
    """The polygon's extent along the line through a point in a unit direction; zero if the line misses it."""
    crosses, positions = _crossings((polygon - point) @ np.stack([_turned(direction), direction], 1), np.array(0.0))
    return float(np.ptp(positions[crosses])) if crosses.any() else 0.0
