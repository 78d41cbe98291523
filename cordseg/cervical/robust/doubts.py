"""What the default method is unsure of, in sentences that say where to look."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
from scipy import ndimage

from cordseg.cervical import curves
from cordseg.cervical.robust.ladder import PITCH_MM
from cordseg.cervical.robust.strip import ACROSS_MM, stretches
from cordseg.cervical.robust.survey import Survey

UNSEEN_DISC, MISSED_DISC = -1.5, 0.0
"""Log odds: a rung below the first shows no disc, and a place between rungs above the second shows one."""
PITCH_RANGE = (0.72, 1.3)
"""Of one level against the neck's others."""
ADULT_SIZE = 1.3
"""No neck's discs lie farther apart than in a neck of this size."""
TRUNK_MARGIN = 2.0
"""With discs that far apart, and C2 in view by less than these log odds, the scan is of the trunk."""
FEWEST_DISCS = 3
OUTERMOST_SLICES = 1.3
NO_CORD, SURE_CORD, RIVAL_SHARE = 2.0, 3.8, 0.75
"""The ribbon's mean reward beside the discs, out of 5; and the share of its score at which another path is a rival."""
NOT_T2, SURELY_T2 = 0.7, 1.1
"""Limits on `_csf_brightness`, which is 1.2 or more in the reference scans and mostly under 0.9 in T1 scans."""


def _discs_mm(found: Survey) -> np.ndarray:
    """The cervical rungs that are in view."""
    rungs_mm = found.ladder.cervical_mm
    return rungs_mm[np.interp(rungs_mm, found.column.along_mm, found.column.in_view, right=0) > 0.5]


def _beside_discs(found: Survey, points: np.ndarray, beyond_mm: float) -> np.ndarray:
    rungs_mm = found.ladder.cervical_mm
    along_mm = curves.locate(found.column.guide, points)[0]
    away_mm = np.abs(along_mm - along_mm.clip(rungs_mm[0], rungs_mm[-1]))
    return away_mm <= max(beyond_mm, away_mm.min())


def _cord_reward(found: Survey) -> float:
    return float(found.ribbon.rewards[_beside_discs(found, found.ribbon.points, 5)].mean())


def _csf_brightness(found: Survey) -> float:
    """CSF against the cord, times CSF against white, on the dimmer side: epidural fat is bright on one side only."""
    rows, strip = _beside_discs(found, found.strip.path, 25), found.strip
    in_canal = (ACROSS_MM >= 0) & (found.canal_mm[:, rows, None] >= ACROSS_MM)
    csf = np.where(in_canal, strip.sides[:, rows], 0).max(-1)
    against_cord = (csf + 0.05) / (strip.cord_signal[rows, 0] + 0.05)
    return float(np.percentile([against_cord, csf], 85, axis=-1).min(1).prod())


def _pitches(found: Survey) -> np.ndarray:
    gaps_mm = np.diff(_discs_mm(found))
    return gaps_mm / PITCH_MM[: len(gaps_mm)]


def _evidence(found: Survey) -> np.ndarray:
    return ndimage.maximum_filter1d(found.evidence, 3)[_discs_mm(found).astype(int)]


def about_scan(found: Survey) -> Iterator[str]:
    """Why the scan is not a cervical T2 scan."""
    reward, clear_discs = _cord_reward(found), (_evidence(found) > 0).sum()
    gaps_mm = np.diff([(rows.start + rows.stop) / 2 for rows in stretches(found.evidence > 1)])
    far_apart = len(gaps_mm) > 1 and np.percentile(gaps_mm, 25) > ADULT_SIZE * PITCH_MM[0]
    if reward < SURE_CORD and clear_discs < FEWEST_DISCS + (reward < NO_CORD):
        yield "No spinal cord with a column of discs in front of it was found."
    elif _csf_brightness(found) < NOT_T2:
        yield "This does not look like a T2 scan: the CSF is no brighter than the cord."
    elif far_apart and found.ladder.margin_in_view < TRUNK_MARGIN:
        yield "This does not look like a neck: C2 is not in view, and the discs do not lie as cervical discs do."


def about_slice(found: Survey) -> Iterator[str]:
    count, plane = len(found.plane.stack.voxels), found.plane
    rows = found.strip.path[_beside_discs(found, found.strip.path, 0), 0] / plane.pixel_mm[0]
    slices = np.interp(rows, np.arange(len(plane.slices)), plane.slices)
    outermost = np.minimum(slices, count - 1 - slices) < min(OUTERMOST_SLICES, count / 4)
    if count > 1 and outermost.mean() > 0.1:
        yield "The cord lies at the side of the stack, so its middle may be outside the scan. Check the slice."


def about_cord(found: Survey, clicked: bool) -> Iterator[str]:
    if _csf_brightness(found) < SURELY_T2:
        yield "The CSF is hardly brighter than the cord. Check that this is a T2 scan, and check the cord's edges."
    rival = found.ribbon.rival_score > RIVAL_SHARE * found.ribbon.score
    if not clicked and (rival or _cord_reward(found) < SURE_CORD):
        yield "The cord is unsure. Check its whole course, and mark a point on it if it is wrong."


def about_edges(found: Survey) -> Iterator[tuple[np.ndarray, str]]:
    """At plane points on the cord."""
    for rows in stretches(found.lesion & _beside_discs(found, found.strip.path, 15)):
        middle = found.strip.path[(rows.start + rows.stop) // 2]
        yield middle, "The cord is bright around {}, which hides its edges. Check them there."


def about_names(found: Survey, sure_margin: float) -> Iterator[str]:
    """Doubts about which disc is C2-C3, which one named body settles."""
    pitches = _pitches(found)
    if found.ladder.margin_in_view < sure_margin:
        yield "C2 may lie above the image, so the names are unsure. Check them, and name one body."
    elif found.ladder.margin < sure_margin:
        yield "The names are unsure: another count fits almost as well. Check C2 by its dens, and name one body."
    if len(pitches) and np.median(pitches) > ADULT_SIZE:
        yield "The discs lie too far apart for a neck. Check the region and the pixel size, and name one body."


def about_count(found: Survey) -> Iterator[tuple[float, str]]:
    """Places down the column where the count may slip, which a body marked nearby settles."""
    rungs_mm, pitches = _discs_mm(found), _pitches(found)
    for rung_mm in rungs_mm[_evidence(found) < UNSEEN_DISC]:
        yield rung_mm, "No clear disc was seen at {}. If the bodies are fused, mark them as one, named like C5+C6."
    for (top_mm, bottom_mm), pitch in zip(pairwise(rungs_mm.astype(int)), pitches, strict=True):
        odd = not PITCH_RANGE[0] < pitch / np.median(pitches) < PITCH_RANGE[1]
        if odd or found.evidence[top_mm + 6 : bottom_mm - 5].max(initial=-np.inf) > MISSED_DISC:
            yield (
                (top_mm + bottom_mm) / 2,
                "The discs are unevenly spaced at {}. Check that no body is missed or split.",
            )
