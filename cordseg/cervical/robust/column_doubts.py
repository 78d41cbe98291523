"""What the default method is unsure of in the column and its names, in sentences that say where to look."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
from scipy import ndimage

from cordseg.cervical.robust.ladder import PITCH_MM
from cordseg.cervical.robust.strip import stretches
from cordseg.cervical.robust.survey import Survey

UNSEEN_DISC, MISSED_DISC = -1.5, 0.0
"""Log odds: a rung below the first shows no disc, and a place between rungs above the second shows one."""
PITCH_RANGE = (0.72, 1.3)
"""Of one level against the neck's others."""
ADULT_SIZE = 1.3
"""No neck's discs lie farther apart than in a neck of this size."""
TRUNK_MARGIN = 2.0
"""With discs that far apart, and C2 in view by less than these log odds, the scan is of the trunk."""


def _discs_mm(found: Survey) -> np.ndarray:
    """The cervical rungs that are in view."""
    rungs_mm = found.ladder.cervical_mm
    return rungs_mm[np.interp(rungs_mm, found.column.along_mm, found.column.in_view, right=0) > 0.5]


def _pitches(found: Survey) -> np.ndarray:
    gaps_mm = np.diff(_discs_mm(found))
    return gaps_mm / PITCH_MM[: len(gaps_mm)]


def rung_evidence(found: Survey) -> np.ndarray:
    return ndimage.maximum_filter1d(found.evidence, 3)[_discs_mm(found).astype(int)]


def about_region(found: Survey) -> Iterator[str]:
    """Why the scan is not of a neck."""
    gaps_mm = np.diff([(rows.start + rows.stop) / 2 for rows in stretches(found.evidence > 1)])
    far_apart = len(gaps_mm) > 1 and np.percentile(gaps_mm, 25) > ADULT_SIZE * PITCH_MM[0]
    if far_apart and found.ladder.margin_in_view < TRUNK_MARGIN:
        yield "This does not look like a neck: C2 is not in view, and the discs do not lie as cervical discs do."


def about_names(found: Survey, sure_margin: float) -> Iterator[str]:
    """Doubts about which disc is C2-C3, which one named body settles."""
    pitches = _pitches(found)
    if found.ladder.margin_in_view < sure_margin:
        yield "C2 may lie above the image, so the names are unsure. Check them, and name one body."
    elif found.ladder.margin < sure_margin:
        yield "The names are unsure: another count fits almost as well. Check C2 by its dens, and name one body."
    if len(pitches) and np.median(pitches) > ADULT_SIZE:
        yield "The discs lie too far apart for a neck. Check the region and the pixel size, and name one body."


def about_count(found: Survey, rungs_mm: np.ndarray, touched_mm: np.ndarray) -> Iterator[tuple[float, str]]:
    """Places down the column where the count may slip.

    `rungs_mm` are the rungs after the user marked or removed bodies at `touched_mm`. A mark vouches for its own body
    alone, so it takes one on each side to vouch for a disc.
    """
    discs_mm, pitches = _discs_mm(found), _pitches(found)
    touched = set(np.searchsorted(rungs_mm, touched_mm).tolist())
    for rung_mm in discs_mm[rung_evidence(found) < UNSEEN_DISC]:
        above = int(np.searchsorted(rungs_mm, rung_mm))
        if rung_mm in rungs_mm and not {above, above + 1} <= touched:
            yield rung_mm, "No clear disc was seen at {}. If the bodies are fused, mark them as one, named like C5+C6."
    for (top_mm, bottom_mm), pitch in zip(pairwise(discs_mm.astype(int)), pitches, strict=True):
        middle_mm, odd = (top_mm + bottom_mm) / 2, not PITCH_RANGE[0] < pitch / np.median(pitches) < PITCH_RANGE[1]
        split = found.evidence[top_mm + 6 : bottom_mm - 5].max(initial=-np.inf) > MISSED_DISC
        if (odd or split) and np.searchsorted(rungs_mm, middle_mm) not in touched:
            yield middle_mm, "The discs are unevenly spaced at {}. Check that no body is missed or split."
