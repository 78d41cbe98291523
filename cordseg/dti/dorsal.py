"""Estimate the dorsal side from the picture, since animal headers often have it wrong."""

from dataclasses import dataclass

import numpy as np

from cordseg.dti.robust.white_matter import HORN_ANGLES, HORN_WIDTH
from cordseg.dti.shapes import CordFrame, convex_hull, slice_boxes

RIM = 0.7
"""The cord beyond this share of its radius is its rim, where gray matter comes to the surface only dorsally."""
SURROUND = (1.5, 2.6)
"""In radii: the ring that holds the dark vertebral body ventrally, and the muscle nearest the coil dorsally."""
SURE_RIM = 0.06
"""The lopsidedness of the rim's gray matter, and of the surround's log brightness, that counts as one full vote."""
SURE_SURROUND = 0.15
SURE_HORNS, SURE_FISSURE = 0.15, 0.008
"""The same for the dorsal horns' brightness, and for the ventral fissure's share of the section."""
FLATNESS_VOTE = 30.0
"""Per unit of (a^2 - b^2) / (a^2 + b^2), for the cord's shorter axis: a cord is wider than it is deep."""
MIN_MARGIN = 0.5
"""In votes, for a side to be sure."""
_ANGLES = np.radians(np.arange(360))
_SIDES = np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES)])


@dataclass(frozen=True, eq=False)
class DorsalSide:
    direction: np.ndarray
    """A unit vector, (row, column)."""
    sure: bool


def estimate_dorsal(
    b0: np.ndarray, cord: np.ndarray, white: np.ndarray, pixel: np.ndarray, header: np.ndarray | None
) -> DorsalSide:
    """Pool the cues of a stack's slices. `header` is the posterior direction, if a clinical scanner gave it."""
    moments, rims, surrounds = [], [], []
    radius = np.sqrt(cord.sum() / np.count_nonzero(cord.any(axis=(1, 2))) / np.pi)
    for box in slice_boxes(cord, int(SURROUND[1] * radius / pixel.min())):
        inside = cord[box]
        offsets = np.moveaxis(np.indices(inside.shape), 0, -1) * pixel
        offsets -= offsets[inside].mean(axis=0)
        moment = offsets[inside].T @ offsets[inside] / inside.sum() + np.eye(2) / 12
        moments.append(moment / np.trace(moment))
        distance = np.hypot(offsets[..., 0], offsets[..., 1])
        towards = offsets / np.maximum(distance, 1e-9)[..., None]
        rim = inside & (((offsets @ np.linalg.inv(4 * moment)) * offsets).sum(axis=-1) > RIM**2)
        ring = (distance > SURROUND[0] * radius) & (distance < SURROUND[1] * radius) & (b0[box] > 0)
        rims.append(_lopsidedness(~white[box][rim], towards[rim]))
        # Bone is darker than the cord. The fluid around an excised cord is brighter, and says nothing.
        brightness = np.clip(b0[box][ring] / (np.median(b0[box][inside]) + 1e-30), 0.05, 1)
        surrounds.append(_lopsidedness(np.log(brightness), towards[ring]))

    vote = _capped(np.mean(rims, axis=0) / SURE_RIM) + _capped(np.mean(surrounds, axis=0) / SURE_SURROUND)
    if header is not None:
        vote = 3 * header
    depth = ((_SIDES @ np.mean(moments, axis=0)) * _SIDES).sum(axis=1)
    direction = _SIDES[np.argmax(_SIDES @ vote - FLATNESS_VOTE * depth)]
    votes = direction @ vote
    if header is None:
        marks = np.mean([_landmarks(b0[box], cord[box], direction, pixel) for box in slice_boxes(cord)], axis=0)
        votes += np.clip(marks / (SURE_HORNS, SURE_FISSURE), -1, 1).sum()
    return DorsalSide(direction if votes >= 0 else -direction, bool(abs(votes) >= MIN_MARGIN))


def _landmarks(b0: np.ndarray, cord: np.ndarray, dorsal: np.ndarray, pixel: np.ndarray) -> tuple[float, float]:
    """Two cues that need no surroundings, each positive if `dorsal` is right and negative if it is ventral.

    The dorsal horns cross the rim as bright streaks, even where they are too thin to be classed as gray. And the
    ventral fissure notches the outline.
    """
    frame = CordFrame.of(cord, dorsal[::-1] * (1, -1), dorsal, pixel)
    rim = cord & (np.abs(np.hypot(frame.right, frame.dorsal) - RIM) < (1 - RIM) / 2)
    # Shape (dorsal or ventral, side, angle, 3): the rays on which a horn may lie, and those on both sides of them.
    rays = np.add.outer(np.add.outer([0, np.pi], np.outer([1, -1], HORN_ANGLES)), 3 * HORN_WIDTH * np.array([0, 1, -1]))
    weights = np.exp((np.cos(np.arctan2(frame.right, frame.dorsal)[rim] - rays[..., None]) - 1) / HORN_WIDTH**2)
    levels = weights @ b0[rim] / (weights.sum(axis=-1) * np.median(b0[cord]) + 1e-30)
    back, front = (levels[..., 0] - levels[..., 1:].max(axis=-1)).max(axis=-1).mean(axis=-1)
    notches = convex_hull(cord) & ~cord & (np.abs(frame.right) < RIM / 2)
    return float(back - front), float(-np.sign(frame.dorsal[notches]).sum() / cord.sum())


def _lopsidedness(values: np.ndarray, towards: np.ndarray) -> np.ndarray:
    """The first harmonic of values around a ring."""
    return (values - values.mean()) @ towards / len(values) if len(values) else np.zeros(2)


def _capped(vote: np.ndarray) -> np.ndarray:
    return vote / max(float(np.linalg.norm(vote)), 1)
