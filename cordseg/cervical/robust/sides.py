"""Move the four sides of vertebral bodies onto the edge of their marrow.

A side is a parabola between two corners. It goes to the mean of all such curves near it, each weighted by its odds.
Unlike the best one, that mean lies between pixels, and does not jump when noise changes which curve is best.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import product

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import ndimage

from cordseg.cervical.robust.contrast import NOISE_FLOOR, Signal

UPPER, BACK, LOWER, FRONT = range(4)
"""Each side runs from the corner of its number to the next: upper front, upper back, lower back, lower front."""

STEP_MM = 0.35
REACH_STEPS, TURN_STEPS = 21, 8
OUTWARD_MM = STEP_MM * np.arange(-REACH_STEPS, REACH_STEPS + 1)
ALONG = 0.9 * np.linspace(-1, 1, 12)
"""Where a side is read, with its corners at -1 and 1. Spurs grow from the very ends, which are left out."""
CORE = np.array(list(product(np.linspace(-1, 1, 7) / 6, repeat=2)))
"""The middle third of a body, in shares of its two diagonals."""
BLUR_MM = 0.3

SHARP_EDGE = 0.25
"""The share of the marrow's signal that a clear edge loses in a millimetre."""
BRIGHTER_SHARE = 0.3
"""A rise counts for less than a fall, since cortex is dark, and fatty marrow and veins are bright."""
MARROW_TOLERANCE, MARROW_GAIN = 0.4, 0.045
"""Each millimetre taken in gains a little while it differs from marrow by less than this share, and then costs."""
CLEAR_SIDE_ODDS = 21.0
"""The log odds of a side that lies on a clear edge from end to end."""
TRUST = np.array([np.ones(len(ALONG)), 0.3 + ALONG**2, np.ones(len(ALONG)), np.ones(len(ALONG))])[..., None]
"""Veins pierce the middle of the back wall, and lie behind it."""


def _trial_curves() -> tuple[np.ndarray, np.ndarray]:
    """Each trial's (turn, bulge) in mm, and the weights that average a window of rewards along it."""
    moves = STEP_MM * np.array(list(product(range(-TURN_STEPS, TURN_STEPS + 1), 1.5 * np.arange(-2, 3))))
    steps = moves @ [ALONG, 1 - ALONG**2] / STEP_MM
    reach = np.ceil(steps.max())
    weights = (1 - np.abs(steps[..., None] - np.arange(-reach, reach + 1))).clip(0) / len(ALONG)
    return moves, weights.astype(np.float32)


TRIAL_MOVES_MM, TRIAL_WEIGHTS = _trial_curves()


@dataclass(frozen=True, eq=False)
class Boxes:
    """Four-sided bodies."""

    corners: np.ndarray
    """Plane points, shape (bodies, 4, 2)."""
    bulges_mm: np.ndarray
    """How far the middle of each side lies outside the line between its corners; shape (bodies, 4)."""

    @cached_property
    def ends(self) -> np.ndarray:
        """The two corners of each side; shape (bodies, 4, 2, 2)."""
        return np.stack([self.corners, np.roll(self.corners, -1, 1)], 2)

    @cached_property
    def middles(self) -> np.ndarray:
        """Half way between each side's corners; shape (bodies, 4, 2)."""
        return self.ends.mean(2)

    @cached_property
    def directions(self) -> np.ndarray:
        """Of each side, as unit vectors; shape (bodies, 4, 2)."""
        sides = np.roll(self.corners, -1, 1) - self.corners
        return sides / np.linalg.norm(sides, axis=-1, keepdims=True).clip(1e-9)

    @cached_property
    def outward(self) -> np.ndarray:
        """At each end of each side, the way on along the side that meets it there; shape (bodies, 4, 2, 2)."""
        return np.stack([np.roll(self.directions, 1, 1), -np.roll(self.directions, -1, 1)], 2)

    def points(self, along: np.ndarray, outward_mm: np.ndarray) -> np.ndarray:
        """Beside each side; shape (bodies, 4, along, outward, 2)."""
        shares = np.stack([1 - along, 1 + along], 1) / 2
        away_mm = self.bulges_mm[..., None, None] * (1 - along**2)[:, None] + outward_mm
        return (shares @ self.ends)[..., None, :] + away_mm[..., None] * (shares @ self.outward)[..., None, :]

    def moved(self, moves_mm: np.ndarray) -> "Boxes":
        """`moves_mm` holds each side's (shift outward, turn of its far end outward, bulge); shape (bodies, 4, 3)."""
        at_ends = (moves_mm[..., :2] @ [[1, 1], [-1, 1]])[..., None] * self.outward
        return Boxes(
            self.corners + at_ends[:, :, 0] + np.roll(at_ends[:, :, 1], 1, 1), self.bulges_mm + moves_mm[..., 2]
        )

    def moves_onto(self, points: np.ndarray, directions: np.ndarray, bulges_mm: np.ndarray) -> np.ndarray:
        """The moves that lay each side along a line, given by a point and a direction of shape (bodies, 4, 2)."""
        normals = directions[..., None, ::-1] * [-1, 1]
        crossing = (self.outward * normals).sum(-1)
        crossing = np.copysign(np.abs(crossing).clip(0.5), crossing)
        start_mm, end_mm = np.moveaxis(((points[:, :, None] - self.ends) * normals).sum(-1) / crossing, -1, 0)
        return np.stack([(start_mm + end_mm) / 2, (end_mm - start_mm) / 2, bulges_mm - self.bulges_mm], -1)


@dataclass(frozen=True, eq=False)
class Bone:
    """The signal around the bodies as a cubic spline, whose sharpness does not depend on where the pixels lie."""

    signal: Signal
    first: np.ndarray
    spline: np.ndarray

    @classmethod
    def around(cls, signal: Signal, points: np.ndarray, margin_mm: float) -> "Bone":
        shape = np.array(signal.pixels.shape)
        first = ((points.min(0) - margin_mm) / signal.pixel_mm).clip(0, shape - 1).astype(int)
        last = ((points.max(0) + margin_mm) / signal.pixel_mm).clip(first + 1, shape).astype(int)
        crop = ndimage.gaussian_filter(signal.pixels[tuple(map(slice, first, last))], BLUR_MM / signal.pixel_mm)
        return cls(signal, first, ndimage.spline_filter(crop, output=np.float32, mode="mirror"))

    def at(self, points: np.ndarray) -> np.ndarray:
        index = np.moveaxis(points / self.signal.pixel_mm - self.first, -1, 0)
        return ndimage.map_coordinates(self.spline, index, mode="mirror", prefilter=False)

    def rewards(self, boxes: Boxes) -> np.ndarray:
        """For an edge at each (body, side, along, outward): a step away from marrow, with only marrow before it."""
        points = boxes.points(ALONG, OUTWARD_MM)
        core = boxes.corners.mean(1)[:, None] + CORE @ (boxes.corners[:, :2] - boxes.corners[:, 2:])
        marrow = np.median(self.at(core), 1)[:, None, None, None]
        values = ndimage.gaussian_filter1d(self.at(points), 1, axis=2, mode="nearest")
        relative = (values - marrow) / (marrow.clip(0) + NOISE_FLOOR)
        # Far brighter tissue is scaled down to twice the marrow, so that its edge too lies half way up the step.
        brightest = relative.mean(2, keepdims=True).max(3, keepdims=True).clip(1)
        dark, bright = (-relative).clip(0), BRIGHTER_SHARE * relative.clip(0) / brightest
        falls, rises = np.gradient([dark, bright], STEP_MM, axis=-1)
        edge = np.tanh((falls.clip(0) + rises.clip(0)) / SHARP_EDGE)
        # Every rise that is taken in costs, so a side stops at its own dark cortex, whatever lies beyond.
        cost = (dark + bright - MARROW_TOLERANCE).clip(-MARROW_GAIN) + (-falls).clip(0) + rises.clip(0)
        rewards = edge - STEP_MM * (np.cumsum(cost, -1) - cost / 2)
        return rewards * TRUST * self.signal.covers(points[..., len(OUTWARD_MM) // 2, :])[..., None]


def likely_moves(rewards: np.ndarray, expected_mm: np.ndarray, spread_mm: np.ndarray) -> np.ndarray:
    """Each side's mean move, from its rewards and a normal prior on each of its three parts; shape (bodies, 4, 3)."""
    width = TRIAL_WEIGHTS.shape[-1]
    windows = sliding_window_view(rewards.astype(np.float32), width, axis=-1)
    odds = CLEAR_SIDE_ODDS * np.tensordot(windows, TRIAL_WEIGHTS, ((2, 4), (1, 2)))
    shifts_mm = OUTWARD_MM[width // 2 : -(width // 2)]
    odds -= 0.5 * (((shifts_mm - expected_mm[..., :1]) / spread_mm[..., :1]) ** 2)[..., None]
    odds -= 0.5 * (((TRIAL_MOVES_MM - expected_mm[..., None, 1:]) / spread_mm[..., None, 1:]) ** 2).sum(-1)[:, :, None]
    weights = np.exp(odds - odds.max((2, 3), keepdims=True))
    weights /= weights.sum((2, 3), keepdims=True)
    return np.concatenate([weights.sum(3) @ shifts_mm[:, None], weights.sum(2) @ TRIAL_MOVES_MM], -1)
