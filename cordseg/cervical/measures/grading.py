"""The suggested Kang grade, from what each point of the profile has lost against the cord and canal around it."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from cordseg.cervical.measures.healthy import HEALTHY
from cordseg.cervical.measures.levels import Level
from cordseg.cervical.measures.profile import STEP_MM, Profile
from cordseg.cervical.parameters import Parameters

EDGE_NOISE_MM = 1.5
"""Depths are smoothed over this length before they serve as references, so that no ripple sets one."""
REFERENCE_REACH_MM = 45.0
"""How far above and below a point its reference is looked for: past two more compressed discs."""
LEAST_HEALTHY_SPACE_MM = 3.0
"""Two deviations under the healthy mean. It is the reference where the whole canal is tight."""
SWOLLEN_DEVIATIONS = 2.0
"""A cord this far above the healthy mean is no reference: what is merely less swollen is not compressed."""
NO_CSF_MM = 1.0
"""Less CSF than this, in front and behind together, cannot be told from none."""
THIN_DEVIATIONS = 1.0
"""With no CSF left, the canal sets the cord's depth, and the cord is expected to reach this far under the mean."""
DENT_MM = 2.0
"""A dent is deepest where the canal is narrower than anywhere within this distance."""
LESION_REACH_MM = 6.0
"""Raised signal counts this near a compression: it often lies just below it."""
SIGNAL_REACH_MM = 35.0
"""The cord's usual signal is its median over this distance to each side, which follows the coil's shading."""


@dataclass(frozen=True, eq=False)
class Grading:
    """One value for each sample of the profile."""

    flattening_percent: np.ndarray
    csf_lost_percent: np.ndarray
    signal_rise_percent: np.ndarray
    grade: np.ndarray
    dents: np.ndarray
    """True at the deepest point of each dent in the canal."""

    def worst(self, own: int, zone: np.ndarray) -> int:
        """The sample that a level is graded by: its own, unless the level's zone holds a worse dent.

        Only a dent's deepest point counts, so that a disc's compression does not spill into the bodies beside it.
        """
        candidates = [own, *np.flatnonzero(zone & self.dents).tolist()]
        return max(candidates, key=lambda n: (self.grade[n], self.csf_lost_percent[n], self.flattening_percent[n]))


def uncompressed(depths_mm: np.ndarray) -> np.ndarray:
    """The depth to expect at each point: the lesser of the greatest depth above it and the greatest below it.

    That fills in every dent, however many there are in a row, and leaves a steady taper as it is.
    """
    smooth = ndimage.gaussian_filter1d(depths_mm, EDGE_NOISE_MM / STEP_MM, mode="nearest")
    half = round(REFERENCE_REACH_MM / STEP_MM / 2)
    above, below = (ndimage.maximum_filter1d(smooth, 2 * half + 1, mode="nearest", origin=o) for o in (half, -half))
    return np.minimum(above, below)


def expected_cord_mm(profile: Profile, levels: list[Level]) -> np.ndarray:
    """The cord's own depth above and below each point, bounded by healthy depths where the levels are known.

    Its own depth misleads beside a swelling, and where a long stretch is compressed.
    """
    expected = uncompressed(profile.cord_mm)
    known = [(level.along_mm, *HEALTHY[name][:2]) for level in levels if (name := level.name.split("+")[0]) in HEALTHY]
    if not known:
        return expected
    positions, *columns = np.transpose(known)
    mean, deviation = (np.interp(profile.along_mm, positions, column) for column in columns)
    least = np.where(profile.space_mm < NO_CSF_MM, mean - THIN_DEVIATIONS * deviation, 0)
    return np.clip(expected, least, mean + SWOLLEN_DEVIATIONS * deviation)


def grade(profile: Profile, levels: list[Level], parameters: Parameters) -> Grading:
    flattening = _loss_percent(profile.cord_mm, expected_cord_mm(profile, levels))
    csf_lost = _loss_percent(profile.space_mm, np.maximum(uncompressed(profile.space_mm), LEAST_HEALTHY_SPACE_MM))
    usual = ndimage.median_filter(profile.signal, _window(SIGNAL_REACH_MM), mode="mirror")
    rise = 100 * np.divide(profile.signal - usual, usual, out=np.zeros_like(usual), where=usual > 0)
    rise = ndimage.maximum_filter1d(rise, _window(LESION_REACH_MM))
    tight = csf_lost > parameters.csf_lost_percent
    deformed = tight & (flattening >= parameters.cord_flattening_percent)
    bright = deformed & (rise >= parameters.signal_rise_percent)
    dents = profile.canal_mm <= ndimage.minimum_filter1d(profile.canal_mm, _window(DENT_MM))
    return Grading(flattening, csf_lost, rise, np.sum([tight, deformed, bright], 0), dents)


def _window(reach_mm: float) -> int:
    return 2 * round(reach_mm / STEP_MM) + 1


def _loss_percent(values: np.ndarray, references: np.ndarray) -> np.ndarray:
    return 100 * np.clip(1 - values / np.maximum(references, 1e-6), 0, 1)
