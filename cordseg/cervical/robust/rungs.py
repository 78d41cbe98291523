"""How much each height of the vertebral column looks like a disc.

A disc may be darker or brighter than marrow, so the evidence is that it differs from the marrow above and below it,
along a line that may tilt, and that its end plates are sharp.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import ndimage

from cordseg.cervical import curves
from cordseg.cervical.robust.contrast import Signal, log_signal

STEP_MM = 0.5
FORWARD_MM = np.arange(-2, 30, STEP_MM)
"""The columns of the strip, in front of the canal."""
BODY_MM = (3, 14)
"""This span in front of the canal lies inside the bodies of any adult."""
PIVOT_MM = 9
TILTS = np.linspace(-0.6, 0.4, 11)
"""How far a disc may rise or fall for each millimetre forward, against the perpendicular to the canal."""
MARROW_WINDOW_MM = 25
"""Longer than a body and a disc, so that its median is marrow."""


def _rows(mm: float) -> int:
    return round(mm / STEP_MM)


def span(near_mm: float, far_mm: float) -> slice:
    return slice(*np.searchsorted(FORWARD_MM, [near_mm, far_mm]))


@dataclass(frozen=True, eq=False)
class ColumnStrip:
    """Log signal in front of a smooth `guide` that follows the front of the canal. Rows are `STEP_MM` apart."""

    guide: np.ndarray
    values: np.ndarray
    in_view: np.ndarray
    """For each row, whether the image reaches the middle of the bodies."""

    @classmethod
    def before(cls, guide: np.ndarray, signal: Signal) -> "ColumnStrip":
        along_mm = np.arange(0, curves.arc_length(guide)[-1], STEP_MM)
        points = curves.place(guide, along_mm[:, None], -FORWARD_MM)
        values = ndimage.gaussian_filter(signal.at(points), (0.7, 1.0))
        return cls(guide, log_signal(values), signal.covers(curves.place(guide, along_mm, -PIVOT_MM)))

    @cached_property
    def along_mm(self) -> np.ndarray:
        return np.arange(len(self.values)) * STEP_MM

    @cached_property
    def from_marrow(self) -> np.ndarray:
        """The difference from the running median along the column."""
        coarse = ndimage.uniform_filter(self.values, 4)[::4, ::4]
        marrow = ndimage.median_filter(coarse, (_rows(MARROW_WINDOW_MM) // 4 | 1, 1), mode="reflect")
        marrow = ndimage.gaussian_filter1d(marrow, 2, axis=0)
        return self.values - ndimage.affine_transform(
            marrow, [0.25, 0.25], 0, self.values.shape, order=1, mode="nearest"
        )

    def tilted(self, array: np.ndarray, near_mm: float, far_mm: float) -> np.ndarray:
        """The mean of `array` along each tilted line through each row's pivot; shape (tilts, rows)."""
        columns = np.arange(len(FORWARD_MM))[span(near_mm, far_mm)]
        shifts = np.round(np.outer(TILTS, FORWARD_MM[columns] - PIVOT_MM) / STEP_MM).astype(int)
        rows = (np.arange(len(array))[:, None] + shifts[:, None]).clip(0, len(array) - 1)
        return array[rows, columns].mean(-1)


def _window(values: np.ndarray, start_mm: float, stop_mm: float) -> np.ndarray:
    """The mean between two distances from each row."""
    size = _rows(stop_mm - start_mm) | 1
    rows = (np.arange(values.shape[-1]) + _rows((start_mm + stop_mm) / 2)).clip(0, values.shape[-1] - 1)
    return ndimage.uniform_filter1d(values, size, mode="nearest")[..., rows]


def disc_terms(strip: ColumnStrip) -> dict[str, np.ndarray]:
    """Every term at every (tilt, row), in units of the column's own contrast nearby."""
    line = strip.tilted(strip.from_marrow, *BODY_MM)
    dark = strip.tilted((-strip.from_marrow).clip(0), *BODY_MM)
    bright = line.clip(0)
    rim = strip.tilted(strip.from_marrow, 0.5, 4.5)
    sharp = np.abs(np.gradient(line, axis=1)) / STEP_MM
    scale = _window(np.abs(line).mean(0), -40, 40) + 0.02
    sharp_scale = _window(sharp.mean(0), -40, 40) + 0.01
    front = strip.tilted(strip.from_marrow, 13, 18)

    def flanks(v):
        return _window(v, -9, -4.5) + _window(v, 4.5, 9)

    root = lambda v: np.sqrt(v.clip(0))
    return {
        "dark": root(_window(dark, -2.5, 2.5) / scale),
        "bright": root(_window(bright, -1.5, 1.5) / scale),
        "plates": root(np.minimum(_window(sharp, -3.5, 0), _window(sharp, 0, 3.5)) / sharp_scale),
        "busy": root(flanks(sharp) / sharp_scale),
        "flank_dark": root(flanks(dark) / scale),
        "unlike": root(np.abs(_window(line, -9, -4.5) - _window(line, 4.5, 9)) / scale),
        "rim": np.tanh((flanks(rim) / 2 - _window(rim, -2, 2)) / scale / 2),
        "front": np.tanh((flanks(front) / 2 - _window(front, -2, 2)) / scale / 2),
        "tilt": np.broadcast_to(((TILTS + 0.1) ** 2)[:, None], line.shape),
    }


WEIGHTS = {
    "dark": 1.8,
    "bright": 1.7,
    "plates": 4.6,
    "busy": -1.3,
    "flank_dark": -4.4,
    "unlike": -1.7,
    "rim": 1.4,
    "front": 1.2,
    "tilt": -1.0,
}
BIAS = -4.5
EVIDENCE_RANGE = (-2, 5)


def disc_evidence(strip: ColumnStrip) -> tuple[np.ndarray, np.ndarray]:
    """For each row, the log odds of a disc, and its likeliest tilt. Out of view the odds are even."""
    odds = np.sum([WEIGHTS[name] * term for name, term in disc_terms(strip).items()], 0) + BIAS
    return odds.max(0).clip(*EVIDENCE_RANGE) * strip.in_view, TILTS[odds.argmax(0)]
