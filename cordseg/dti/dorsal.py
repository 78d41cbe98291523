"""Estimate the dorsal side from the picture, since animal headers often have it wrong."""

from dataclasses import dataclass

import numpy as np

from cordseg.dti.shapes import slice_boxes

RIM = 0.7
"""The cord beyond this share of its radius is its rim, where gray matter comes to the surface only dorsally."""
SURROUND = (1.5, 2.6)
"""In radii: the ring that holds the dark vertebral body ventrally, and the muscle nearest the coil dorsally."""
SURE_RIM = 0.06
"""The lopsidedness of the rim's gray matter, and of the surround's log brightness, that counts as one full vote."""
SURE_SURROUND = 0.15
HEADER_VOTE = 3.0
"""Outweighs both cues from the picture: a clinical scanner knows how its patient lies."""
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
    """Pool the cues of a stack's slices. `header` is the posterior direction, if the header deserves a vote."""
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
        ring = (distance > SURROUND[0] * radius) & (distance < SURROUND[1] * radius)
        rims.append(_lopsidedness(~white[box][rim], towards[rim]))
        floor = 0.05 * np.abs(b0[box][inside]).mean() + 1e-30
        surrounds.append(_lopsidedness(np.log(np.maximum(b0[box][ring], floor)), towards[ring]))

    vote = _capped(np.mean(rims, axis=0) / SURE_RIM) + _capped(np.mean(surrounds, axis=0) / SURE_SURROUND)
    if header is not None:
        vote += HEADER_VOTE * header
    depth = ((_SIDES @ np.mean(moments, axis=0)) * _SIDES).sum(axis=1)
    direction = _SIDES[np.argmax(_SIDES @ vote - FLATNESS_VOTE * depth)]
    return DorsalSide(direction, bool(direction @ vote >= MIN_MARGIN))


def _lopsidedness(values: np.ndarray, towards: np.ndarray) -> np.ndarray:
    """The first harmonic of values around a ring."""
    return (values - values.mean()) @ towards / len(values) if len(values) else np.zeros(2)


def _capped(vote: np.ndarray) -> np.ndarray:
    return vote / max(float(np.linalg.norm(vote)), 1)
