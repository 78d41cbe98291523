"""Corrections follow a scan whose transform is hardened."""

from dataclasses import fields, is_dataclass, replace
from typing import Any

import numpy as np

from cordseg.image import transform

DIRECTIONS = ("dorsal", "steps")
"""The fields of corrections that hold directions. Any other three floats are a position."""


def moved(value: Any, move: np.ndarray, name: str = "") -> Any:
    """Corrections, or a part of them, with every position and direction passed through an affine matrix."""
    if is_dataclass(value) and not isinstance(value, type):
        return replace(value, **{f.name: moved(getattr(value, f.name), move, f.name) for f in fields(value)})
    if not isinstance(value, tuple):
        return value
    if len(value) == 3 and all(isinstance(part, float) for part in value):
        return tuple((transform(move, np.array(value)) - move[:3, 3] * (name in DIRECTIONS)).tolist())
    return tuple(moved(part, move, name) for part in value)
