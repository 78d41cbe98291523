"""What the default method is unsure of in the scan and its cord, in sentences that say where to look."""

from collections.abc import Iterator

import numpy as np

from cordseg.cervical import curves
from cordseg.cervical.robust.column_doubts import rung_evidence
from cordseg.cervical.robust.strip import ACROSS_MM
from cordseg.cervical.robust.survey import Survey

FEWEST_DISCS = 3
OUTERMOST_SLICES = 1.3
NO_CORD, SURE_CORD, RIVAL_SHARE = 2.0, 3.8, 0.75
"""The ribbon's mean reward beside the discs, out of 5; and the share of its score at which another path is a rival."""
NOT_T2, SURELY_T2 = 0.7, 1.1
"""Limits on `_csf_brightness`, which is 1.2 or more in the reference scans and mostly under 0.9 in T1 scans."""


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
    outward_mm = np.outer([-1, 1], ACROSS_MM)[:, None]
    in_canal = (outward_mm >= 0) & (outward_mm <= found.canal_mm[:, rows, None])
    csf = np.where(in_canal, strip.values[rows], 0).max(-1)
    against_cord = (csf + 0.05) / (strip.cord_signal[rows, 0] + 0.05)
    return float(np.percentile([against_cord, csf], 85, axis=-1).min(1).prod())


def about_scan(found: Survey) -> Iterator[str]:
    """Why the scan is not a T2 scan of a cord."""
    reward, clear_discs = _cord_reward(found), (rung_evidence(found) > 0).sum()
    if reward < SURE_CORD and clear_discs < FEWEST_DISCS + (reward < NO_CORD):
        yield "No spinal cord with a column of discs in front of it was found."
    elif _csf_brightness(found) < NOT_T2:
        yield "This does not look like a T2 scan: the CSF is no brighter than the cord."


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
