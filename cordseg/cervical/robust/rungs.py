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

ROWS_PER_MM = 2
STEP_MM = 1 / ROWS_PER_MM
FORWARD_MM = np.arange(-2, 30, STEP_MM)
"""The columns of the strip, in front of the canal."""
BODY_MM = (3, 14)
"""This span in front of the canal lies inside the bodies of any adult."""
FRONT_HALF_MM = (8, 19)
"""The remnant at the base of the dens does not reach this far forward; a disc does."""
PIVOT_MM = 9
TILTS = np.linspace(-0.35, 0.65, 11)
"""How far a disc may fall for each millimetre forward, against the perpendicular to the canal."""
MARROW_WINDOW_MM = 25
"""Longer than a body and a disc, so that its median is marrow."""

WEIGHTS = {
    "end_plates": 3.3,
    "end_plates_in_front": 3.4,
    "stands_out": 1.9,
    "dark_annulus": 1.3,
    "dark_neighbours": -3.0,
    "unequal_neighbours": -2.4,
    "upright_edges": -1.9,
}
"""Log odds of a disc for each unit of a term: a logistic fit to the reference scans and altered copies, rounded."""
BIAS = -4.5
EVIDENCE_RANGE = (-3, 4)
"""A fused level must not break the ladder, nor one striking disc decide it."""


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
    signal: Signal

    @classmethod
    def before(cls, guide: np.ndarray, signal: Signal) -> "ColumnStrip":
        along_mm = np.arange(0, curves.arc_length(guide)[-1], STEP_MM)
        points = curves.place(guide, along_mm[:, None], -FORWARD_MM)
        values = ndimage.gaussian_filter(signal.at(points), (0.7, 1.0))
        return cls(guide, log_signal(values), signal.covers(curves.place(guide, along_mm, -PIVOT_MM)), signal)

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
    """The mean between two distances below each row."""
    size = _rows(stop_mm - start_mm) | 1
    return _shifted(ndimage.uniform_filter1d(values, size, mode="nearest"), (start_mm + stop_mm) / 2)


def _shifted(values: np.ndarray, below_mm: float) -> np.ndarray:
    return values.take(np.arange(values.shape[-1]) + _rows(below_mm), axis=-1, mode="clip")


def _flanks(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """In the bodies above and below a disc."""
    return _window(values, -8.5, -4), _window(values, 4, 8.5)


def disc_terms(strip: ColumnStrip) -> dict[str, np.ndarray]:
    """Every term at every (tilt, row), in units of the column's own contrast nearby, and under a root to tame it."""
    line = strip.tilted(strip.values, *BODY_MM)
    unlike_marrow = strip.tilted(strip.from_marrow, *BODY_MM)
    sharpness, sharpness_in_front = np.abs(
        np.gradient([line, strip.tilted(strip.values, *FRONT_HALF_MM)], STEP_MM, axis=2)
    )
    contrast = _window(np.abs(unlike_marrow).mean(0), -40, 40) + 0.02
    usual_sharpness = _window(sharpness.mean(0), -40, 40) + 0.01
    above, below = _flanks(line)
    inside = np.mean([np.abs(_shifted(line, mm) - (above + below) / 2) for mm in np.linspace(-2.5, 2.5, 11)], 0)
    upright = strip.tilted(np.abs(np.gradient(strip.values, STEP_MM, axis=1)), BODY_MM[0] + 1, BODY_MM[1] - 1)
    annulus = strip.tilted(strip.from_marrow, 0.5, 4.5)

    def root(values: np.ndarray) -> np.ndarray:
        return np.sqrt(values.clip(0))

    def both_plates(sharp: np.ndarray) -> np.ndarray:
        return root(np.minimum(_window(sharp, -3.5, 0), _window(sharp, 0, 3.5)) / usual_sharpness)

    return {
        "end_plates": both_plates(sharpness),
        "end_plates_in_front": both_plates(sharpness_in_front),
        "stands_out": root(inside / contrast),
        "dark_annulus": np.tanh((np.mean(_flanks(annulus), 0) - _window(annulus, -2, 2)) / contrast / 2),
        "dark_neighbours": root(np.sum(_flanks(strip.tilted((-strip.from_marrow).clip(0), *BODY_MM)), 0) / contrast),
        "unequal_neighbours": root(np.abs(above - below) / contrast),
        "upright_edges": root(_window(upright, -9, 9) / usual_sharpness),
    }


def disc_evidence(strip: ColumnStrip) -> np.ndarray:
    """For each millimetre down the column, the log odds of a disc at its likeliest tilt. Out of view they are even."""
    odds = np.sum([WEIGHTS[name] * term for name, term in disc_terms(strip).items()], 0) + BIAS
    return (odds.max(0).clip(*EVIDENCE_RANGE) * strip.in_view)[::ROWS_PER_MM]
