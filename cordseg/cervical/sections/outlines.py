"""Outlines of the cord or the canal in cross-section, in millimetres to the right and back of a section's origin.

An outline has shape (3, COLUMNS): the positions of columns from its left end to its right, then its front and its back
in each. That holds a crescent as well as an oval, and any two outlines blend point by point. Functions take several
at once, shape (n, 3, COLUMNS), unless they say otherwise.
"""

import numpy as np
from scipy import ndimage

from cordseg.cervical.sections.network import PATCH_PIXEL_MM, PATCH_SHAPE

COLUMNS = 33
SHARES = -np.cos(np.linspace(0, np.pi, COLUMNS))
"""Where the columns lie, from -1 to 1: closer at the ends, where the outline turns."""
RIGHT_MM, BACK_MM = ((np.arange(size) - (size - 1) / 2) * PATCH_PIXEL_MM for size in PATCH_SHAPE)
"""The centres of a patch's pixels."""
SMALLEST_PIECE_MM2 = 4.0
PULL_REACH_MM = 2.5
"""A dragged point takes the outline with it over about this distance to each side."""


def between(values: np.ndarray, index: np.ndarray) -> np.ndarray:
    """`np.take_along_axis` on the last axis, linear between whole indices and level past the ends."""
    index = np.clip(index, 0, values.shape[-1] - 1)
    lower = np.minimum(index.astype(int), max(values.shape[-1] - 2, 0))
    near, far = (np.take_along_axis(values, i, -1) for i in (lower, np.minimum(lower + 1, values.shape[-1] - 1)))
    return near + (index - lower).astype(near.dtype) * (far - near)


def oval(half_width_mm: float, half_depth_mm: float) -> np.ndarray:
    """One outline around the origin."""
    half = half_depth_mm * np.sqrt(1 - SHARES**2)
    return np.array([half_width_mm * SHARES, -half, half])


def main_pieces(fields: np.ndarray, anchors: np.ndarray | None = None) -> np.ndarray:
    """Fields (n, *PATCH_SHAPE) that stay positive only on their largest piece, or that with most of the anchors."""
    in_plane = np.zeros((3, 3, 3), bool)
    in_plane[1] = True
    pieces, count = ndimage.label(fields > 0, in_plane)
    sizes = np.bincount(pieces[(fields if anchors is None else anchors) > 0], minlength=count + 1)
    sizes[0] = 0
    scores = sizes[pieces]
    least = np.maximum(scores.max((1, 2), keepdims=True), SMALLEST_PIECE_MM2 / PATCH_PIXEL_MM**2)
    return np.where(scores >= least, fields, -np.abs(fields))


def _span(values: np.ndarray, positions_mm: np.ndarray) -> np.ndarray:
    """Where values first and last cross zero along their last axis, shape (2, ...); anywhere if they never do."""
    ends = []
    for sign in (1, -1):
        run = values[..., ::sign]
        first = (run > 0).argmax(-1)[..., None]
        inside, outside = (np.take_along_axis(run, i, -1)[..., 0] for i in (first, np.maximum(first - 1, 0)))
        back = np.clip(inside / np.maximum(inside - outside, 1e-6), 0, 1)
        ends.append(positions_mm[::sign][first[..., 0]] - sign * back * PATCH_PIXEL_MM)
    return np.array(ends)


def traced(fields: np.ndarray) -> np.ndarray:
    """The outermost zero line of each field (n, *PATCH_SHAPE), below the pixel. It has no area if there is none."""
    left, right = _span(fields.max(2), RIGHT_MM)[..., None]
    columns = left + (right - left) * (SHARES + 1) / 2
    index = np.clip((columns - RIGHT_MM[0]) / PATCH_PIXEL_MM, 0, len(RIGHT_MM) - 1.001)
    lower, section = index.astype(int), np.arange(len(fields))[:, None]
    share = (index - lower)[..., None]
    profiles = (1 - share) * fields[section, lower] + share * fields[section, lower + 1]
    edges, crossed = _span(profiles, BACK_MM), (profiles > 0).any(2)
    # At its two ends an outline closes, level with the middle of the nearest column that crosses it.
    nearest = np.where(crossed[:, None], np.abs(SHARES - SHARES[:, None]), np.inf).argmin(2)
    front, back = np.where(crossed, edges, edges.mean(0)[section, nearest])
    return np.stack([columns, front, np.maximum(front, back)], 1)


def middles(outlines: np.ndarray) -> np.ndarray:
    """Half way between the left and the right end."""
    return (outlines[:, 0, 0] + outlines[:, 0, -1]) / 2


def widths(outlines: np.ndarray) -> np.ndarray:
    return outlines[:, 0, -1] - outlines[:, 0, 0]


def edges_at(outlines: np.ndarray, right_mm: np.ndarray) -> np.ndarray:
    """The front and the back at positions (n, m), shape (2, n, m). Beyond an end both are that end."""
    shares = 2 * (right_mm - middles(outlines)[:, None]) / np.maximum(widths(outlines)[:, None], 1e-6)
    index = np.interp(shares, SHARES, np.arange(COLUMNS))
    front, back = between(outlines[:, 1], index), between(outlines[:, 2], index)
    return np.array([front, np.where(np.abs(shares) <= 1, back, front)])


def depths_at(outlines: np.ndarray, right_mm: np.ndarray) -> np.ndarray:
    front, back = edges_at(outlines, right_mm)
    return back - front


def areas(outlines: np.ndarray) -> np.ndarray:
    return np.trapezoid(outlines[:, 2] - outlines[:, 1], outlines[:, 0])


def centres(outlines: np.ndarray) -> np.ndarray:
    """The centres of their areas, shape (n, 2)."""
    columns, front, back = np.moveaxis(outlines, 1, 0)
    weights = (back - front) * np.sqrt(1 - SHARES**2) + 1e-9
    return np.stack([np.average(values, 1, weights) for values in (columns, (front + back) / 2)], 1)


def polygons(outlines: np.ndarray) -> np.ndarray:
    """Points (right, back) along the front from the left, and along the back from the right; (n, 2 * COLUMNS, 2)."""
    return np.concatenate([outlines[:, :2], outlines[:, ::2, ::-1]], 2).transpose(0, 2, 1)


def around(outer: np.ndarray, inner: np.ndarray) -> np.ndarray:
    """Outlines widened where they must be to hold others."""
    left, right = np.minimum(outer[:, 0, :1], inner[:, 0, :1]), np.maximum(outer[:, 0, -1:], inner[:, 0, -1:])
    columns = left + (right - left) * (SHARES + 1) / 2
    (front, back), (inner_front, inner_back) = edges_at(outer, columns), edges_at(inner, columns)
    holds = inner_back > inner_front
    front, back = np.where(holds, [np.minimum(front, inner_front), np.maximum(back, inner_back)], [front, back])
    return np.stack([columns, front, back], 1)


def pulled(outline: np.ndarray, point: np.ndarray) -> np.ndarray:
    """One outline, bent to pass through a point (right, back)."""
    (ring,) = polygons(outline[None])
    lengths = np.cumsum(np.hypot(*(ring - np.roll(ring, 1, 0)).T))
    nearest = np.hypot(*(ring - point).T).argmin()
    apart = np.abs(lengths - lengths[nearest])
    move = point - ring[nearest]
    reach_mm = max(PULL_REACH_MM, 0.7 * float(np.hypot(*move)))
    ring = ring + move * np.exp(-0.5 * (np.minimum(apart, lengths[-1] - apart) / reach_mm) ** 2)[:, None]
    ring = np.roll(ring, -ring[:, 0].argmin(), 0)
    turn = ring[:, 0].argmax()
    columns = ring[0, 0] + np.ptp(ring[:, 0]) * (SHARES + 1) / 2
    sides = ring[: turn + 1], np.vstack([ring[turn:], ring[:1]])[::-1]
    front, back = (np.interp(columns, np.maximum.accumulate(side[:, 0]), side[:, 1]) for side in sides)
    return np.array([columns, np.minimum(front, back), np.maximum(front, back)])
