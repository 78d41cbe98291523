"""What the default method is unsure of in the column and its names, in sentences that say where to look."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import pairwise, product

import numpy as np
from scipy import ndimage

from cordseg.cervical import curves
from cordseg.cervical.plane import SagittalStack
from cordseg.cervical.robust.bodies import fitted_bodies
from cordseg.cervical.robust.ladder import CERVICAL_DISCS, PITCH_MM, SIZES, best_ladder
from cordseg.cervical.robust.landmarks import profiles, top_odds
from cordseg.cervical.robust.strip import stretches
from cordseg.cervical.robust.survey import Survey, survey
from cordseg.errors import RefusedError
from cordseg.image import Image

UNSEEN_DISC, MISSED_DISC = -1.5, 0.0
"""Log odds: a rung below the first shows no disc, and a place between rungs above the second shows one."""
PITCH_RANGE = (0.72, 1.3)
"""Of one level against the neck's others."""
ADULT_SIZES = (0.8, 1.3)
"""The spacing of any adult's discs, against the usual."""
TRUNK_MARGIN = 2.0
"""With discs that far apart, and C2 in view by less than these log odds, the scan is of the trunk."""
CLEAR_DIRECTION = 4.0
"""The log odds by which the count from the top must beat that from the bottom to need no look at the end plates."""
HOLLOWER_BELOW_MM = 0.5
"""Lower end plates are fitted about 0.9 mm hollower than upper ones, and 0.1 mm if the scan is upside down."""
RIVAL_CORD, BESIDE_CORD_MM = 50.0, 20.0
"""The score of a ribbon that is worth a second look, and how far from the first cord that look starts."""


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
    far_apart = len(gaps_mm) > 1 and np.percentile(gaps_mm, 25) > ADULT_SIZES[1] * PITCH_MM[0]
    if far_apart and found.ladder.margin_in_view < TRUNK_MARGIN:
        yield "This does not look like a neck: C2 is not in view, and the discs do not lie as cervical discs do."


def about_geometry(found: Survey) -> Iterator[str]:
    """Doubts about the scan's scale and direction, which no name settles."""
    pitches = _pitches(found)
    size = np.median(pitches) if len(pitches) else 1
    if size < ADULT_SIZES[0]:
        yield (
            "The neck is as small as a young child's, so adults' depths are no guide. "
            "If the patient is an adult, the pixel size is too small: correct it."
        )
    elif size > ADULT_SIZES[1]:
        yield "The discs lie too far apart for a neck. Check the region and the pixel size."
    if _upside_down(found):
        yield "The scan may be upside down. Check that the head is at the top; if not, turn the scan and run it again."


def _upside_down(found: Survey) -> bool:
    """The levels are counted again from the other end. In a near tie, the end plates decide."""
    landmarks = profiles(found.column, found.evidence, found.strip, found.canal_mm, found.signal)
    upward = best_ladder(found.evidence[::-1], top_odds({name: p[::-1] for name, p in landmarks.items()}, SIZES))
    lead, discs_mm = found.ladder.score - upward.score, _discs_mm(found)
    if abs(lead) > CLEAR_DIRECTION or len(discs_mm) < 2:
        return lead < 0
    plates = [plate for body in fitted_bodies(found, discs_mm, 0) for plate in (body.upper_plate, body.lower_plate)]
    raised_mm = [curves.locate(plate[[0, -1]], plate[len(plate) // 2])[1] for plate in plates]
    return bool(2 * np.mean(raised_mm) < HOLLOWER_BELOW_MM)


def about_other_neck(found: Survey) -> Iterator[str]:
    """A picture may be a figure of several panels. Another is a neck if it has a cord with clear discs before it."""
    plane = found.plane
    if len(plane.stack.voxels) > 1 or found.ribbon.rival_score < RIVAL_CORD:
        return
    back_mm, cord_mm = np.arange(plane.pixels.shape[1]) * plane.pixel_mm[1], found.strip.path[:, 1]
    beside_mm = back_mm - back_mm.clip(cord_mm.min(), cord_mm.max())
    for side, mirrored in product((-1, 1), (False, True)):
        panel = plane.pixels[None, :, side * beside_mm > BESIDE_CORD_MM]
        if panel.shape[2] * plane.pixel_mm[1] < BESIDE_CORD_MM:
            continue
        with suppress(RefusedError):
            other = survey(
                SagittalStack.of(Image(voxels=panel, to_ras=plane.stack.to_ras), mirrored), None, np.empty((0, 3))
            )
            if (rung_evidence(other) > 0).sum() >= CERVICAL_DISCS - 1:
                yield "The picture holds more than one neck. Crop it to one, or mark a point on the cord to measure."
                return


def about_names(found: Survey, sure_margin: float) -> Iterator[str]:
    """Doubts about which disc is C2-C3, which one named body settles."""
    if found.ladder.margin_in_view < sure_margin:
        yield "C2 may lie above the image, so the names are unsure. Check them, and name one body."
    elif found.ladder.margin < sure_margin:
        yield "The names are unsure: another count fits almost as well. Check C2 by its dens, and name one body."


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
