"""Everything that the default method learns from the scan before the user corrects an edge or a body."""

from dataclasses import dataclass, replace

import numpy as np

from cordseg.cervical import curves
from cordseg.cervical.plane import Plane, Stack
from cordseg.cervical.robust.canal import find_canal
from cordseg.cervical.robust.contrast import Signal
from cordseg.cervical.robust.cord import find_cord
from cordseg.cervical.robust.ladder import SIZES, Ladder, climb
from cordseg.cervical.robust.landmarks import profiles, top_odds
from cordseg.cervical.robust.lesions import bright_cord
from cordseg.cervical.robust.ribbon import Ribbon, find_ribbon
from cordseg.cervical.robust.rungs import ROWS_PER_MM, STEP_MM, ColumnStrip, disc_evidence
from cordseg.cervical.robust.strip import Strip
from cordseg.cervical.robust.surface import canal_surface, neck_surface
from cordseg.errors import RefusedError

RIBBON_MM, EDGE_MM = 1.0, 0.4
"""The finest detail that the search for the cord, and for edges, can use."""
RIBBON_SMOOTHING_MM, PATH_SMOOTHING_MM, GUIDE_SMOOTHING_MM = 5.0, 3.0, 10.0
PATH_OVERRUN_MM, GUIDE_OVERRUN_MM = 6, 25
SHORTEST_CORD_MM = 30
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
BODY_SLAB_MM = (-2.0, 0.0, 2.0)
"""Bodies are far wider than the cord, so averaging this far to each side costs no detail and halves the noise."""
WIDEST_FRONT_MM = 8
"""Where the canal reaches farther than this in front of the cord, it has opened into the skull."""


@dataclass(frozen=True, eq=False)
class Survey:
    plane: Plane
    ribbon: Ribbon
    signal: Signal
    strip: Strip
    canal_mm: np.ndarray
    """The canal's edges, outward from the strip's path."""
    lesion: np.ndarray
    """The strip's rows where the cord is bright."""
    column: ColumnStrip
    evidence: np.ndarray
    """The log odds of a disc at each millimetre down the column."""
    tilts: np.ndarray
    ladder: Ladder

    @property
    def score(self) -> float:
        return self.ladder.score + self.ribbon.score / 10


def survey(stack: Stack, slice_index: int | None, cord_points: np.ndarray) -> Survey:
    plane, ribbon = _find_cord(stack, slice_index, cord_points)
    if np.ptp(ribbon.points[:, 0]) < SHORTEST_CORD_MM:
        raise RefusedError(
            "No spinal cord was found. If this is a sagittal cervical T2 scan, mark one point on the cord."
        )
    signal = Signal.of(plane, EDGE_MM, ribbon.points)
    rough = Strip.along(_smoothed(ribbon.points, RIBBON_SMOOTHING_MM, PATH_OVERRUN_MM, signal), signal)
    centre, lesion = _cord_centre(rough, cord_points[:, 1:] * stack.spacing_mm[1:])
    strip = Strip.along(_smoothed(centre, PATH_SMOOTHING_MM, 0, signal), signal)
    lesion = np.interp(curves.locate(rough.path, strip.path)[0], curves.arc_length(rough.path), lesion) > 0.5
    canal_mm = find_canal(strip)

    front = strip.edges(np.minimum(canal_mm, WIDEST_FRONT_MM)).anterior
    guide = _smoothed(front, GUIDE_SMOOTHING_MM, GUIDE_OVERRUN_MM, signal)
    column = ColumnStrip.before(guide, Signal.of(_slab(plane), STEP_MM, strip.path))
    evidence, tilts = disc_evidence(column)
    evidence = evidence[::ROWS_PER_MM]
    ladder = climb(evidence, top_odds(profiles(column, evidence, strip, canal_mm, signal), SIZES))
    return Survey(plane, ribbon, signal, strip, canal_mm, lesion, column, evidence, tilts, ladder)


def _find_cord(stack: Stack, slice_index: int | None, cord_points: np.ndarray) -> tuple[Plane, Ribbon]:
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


def _cord_centre(rough: Strip, clicks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """From a first pass at the edges, since the ribbon runs anywhere inside the cord; and the rows with a lesion."""
    canal_mm = find_canal(rough)
    cord_mm = find_cord(rough, canal_mm, np.zeros(len(rough.path), bool))
    lesion = bright_cord(rough, canal_mm, cord_mm, clicks)
    edges = rough.edges(np.where(lesion, canal_mm, cord_mm))
    return (edges.anterior + edges.posterior) / 2, lesion


def _some_slices(stack: Stack) -> np.ndarray:
    """About a cord's half-width apart, so that one of them holds it."""
    count = len(stack.voxels)
    return np.arange(0, count, max(1, round(4 / stack.spacing_mm[0]), count // MOST_SLICES_TRIED), dtype=float)


def _smoothed(curve: np.ndarray, sigma_mm: float, overrun_mm: float, signal: Signal) -> np.ndarray:
    """The curve smoothed, and carried straight on past both ends while it stays in the image."""
    curve = curves.smooth(curves.resample(curve, 1.0), sigma_mm)
    longer = curves.place(curve, np.arange(-overrun_mm, curves.arc_length(curve)[-1] + overrun_mm))
    seen = np.flatnonzero(signal.covers(longer))
    return longer[seen[0] : seen[-1] + 1] if len(seen) > SHORTEST_CORD_MM else longer


def _slab(plane: Plane) -> Plane:
    if len(plane.stack.voxels) == 1:
        return plane
    beside = [Plane.through(plane.stack, plane.slices + mm / plane.stack.spacing_mm[0]) for mm in BODY_SLAB_MM]
    return replace(plane, pixels=np.mean([other.pixels for other in beside], 0))
