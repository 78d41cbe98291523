"""The surface and the ribbon depend on each other, so each is found roughly and then again."""

from dataclasses import replace

import numpy as np

from cordseg.cervical.plane import Plane, SagittalStack
from cordseg.cervical.robust.contrast import Signal
from cordseg.cervical.robust.ribbon import Ribbon, find_ribbon
from cordseg.cervical.robust.surface import canal_surface, neck_surface

RIBBON_MM = 1.0
"""The finest detail that the search for the cord can use."""
CONVINCING_SCORE, BETTER_BY = 150, 1.15
"""A ribbon this good, about 12 cm of clear cord, ends the search. Another must beat a weaker one by this factor."""
DARK_CORD_GAIN, MOST_SLICES_TRIED = 2.0, 24
USUAL_CORD_SIGNAL = 0.5
"""Where the user has marked the cord, the image is scaled to give it this share of white."""
AROUND_CLICK_MM = np.mgrid[-3:4, -1:2].reshape(2, -1).T
FLAT_SLICES = 0.6
"""A surface that stays this near one slice becomes that slice, which is sharper and is what a reader looks at."""
BLENDED_SLICES = (0.35, 0.65)
"""Any other blends two slices only where it crosses between them: a blend is thicker, and so thins a round cord."""


def plane_and_ribbon(stack: SagittalStack, slice_index: int | None, cord_points: np.ndarray) -> tuple[Plane, Ribbon]:
    """`cord_points` are the user's, as fractional (slice, row, column)."""
    clicks = cord_points[:, 1:] * stack.spacing_mm[1:]

    def search(slices: np.ndarray | float, gain: float = 1.0) -> tuple[Plane, Ribbon]:
        plane = Plane.through(stack, slices)
        signal = Signal.of(plane, RIBBON_MM, clicks if len(clicks) else None)
        if len(clicks):
            gain = USUAL_CORD_SIGNAL / max(np.median(signal.at(clicks[:, None] + AROUND_CLICK_MM)), 0.05)
        return plane, find_ribbon(replace(signal, pixels=signal.pixels * np.float32(gain)), clicks)

    def through_clicks(slices: np.ndarray) -> np.ndarray:
        if not len(clicks):
            return slices
        rows = np.arange(len(slices))
        clicked, row, _ = cord_points[np.argsort(cord_points[:, 1])].T
        missed = clicked - np.interp(row, rows, slices)
        return slices + np.interp(rows, row, missed - missed.clip(-0.5, 0.5))

    chosen = slice_index if len(stack.voxels) > 1 else 0
    first = through_clicks(neck_surface(stack)) if chosen is None else float(chosen)
    plane, ribbon, gain = *search(first), 1.0
    if ribbon.score < CONVINCING_SCORE and not len(clicks):
        # The cord may be dark, as in heavily weighted scans, or the stack may not be centred on the spine.
        tries = [(first, DARK_CORD_GAIN), *((s, 1.0) for s in (_some_slices(stack) if chosen is None else ()))]
        for slices, other_gain in tries:
            other = search(slices, other_gain)
            if other[1].score > BETTER_BY * ribbon.score:
                plane, ribbon, gain = *other, other_gain
    if chosen is not None:
        return plane, ribbon
    slices = through_clicks(canal_surface(stack, plane.slices, ribbon.points))
    nearest = np.rint(np.median(slices))
    stepped = np.floor(slices) + np.interp(slices % 1, BLENDED_SLICES, [0, 1])
    return search(nearest if np.abs(slices - nearest).max() <= FLAT_SLICES else stepped, gain)


def _some_slices(stack: SagittalStack) -> np.ndarray:
    """About a cord's half-width apart, so that one of them holds it."""
    count = len(stack.voxels)
    return np.arange(0, count, max(1, round(4 / stack.spacing_mm[0]), count // MOST_SLICES_TRIED), dtype=float)
