"""Find the discs as a sequence, and decide which is C2-C3. Positions are whole millimetres down the column."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

PITCH_MM = np.array([17.4, 16.8, 16.1, 15.5, 16.6, 19.3, 21, 22, 22.5, *[23] * 8])
"""From the disc above each of C3, C4 and so on to the disc below it, in a neck of size 1."""
SIZES = np.exp(0.075 * np.arange(-6, 5))
"""From a child's neck to the tallest adult's."""
SIZE_SPREAD = 0.15
PITCH_SPREAD = 0.09
"""Of one level about the neck's own size, in log units; with Student's tails, for collapsed and wedged levels."""
GAPS_MM = np.arange(7, 42)
GAP_COSTS = 2.5 * np.log1p((np.log(GAPS_MM / np.outer(PITCH_MM, SIZES)[..., None]) / PITCH_SPREAD) ** 2 / 3, dtype="f4")
"""For each (level, size, gap)."""
CERVICAL_DISCS = 6
RIVAL_MM = 6
"""A C2-C3 this far from the chosen one is another naming."""
LADDER_WEIGHT, HEADLESS_ODDS = 0.8, 3.0
"""Fitted with the cues of `landmarks`. The discs' evidence is not independent, so it counts for less than its sum."""
BLOCK_REACH_MM = 13
"""The discs above and below a fused block lie farther than this from its centre."""
MARK_REACH_MM = 6
"""A user may miss the centre of a body by this much."""


@dataclass(frozen=True, eq=False)
class Ladder:
    rungs_mm: np.ndarray
    """Every disc from the top. Those above C2-C3 are only where discs would be, should the user name it otherwise."""
    first: int
    """The index of C2-C3."""
    size: float
    score: float
    margin: float
    """In log odds, over the best other place for C2-C3."""
    margin_in_view: float
    """In log odds, over a ladder whose top lies above the image."""

    @property
    def cervical_mm(self) -> np.ndarray:
        """The rungs from C2-C3 to C7-T1."""
        return self.rungs_mm[self.first :][:CERVICAL_DISCS]

    @property
    def measured_size(self) -> float:
        """The neck's size by the length of its column, which, unlike `size`, does not move in steps."""
        gaps_mm = np.diff(self.cervical_mm)
        return float(gaps_mm.sum() / PITCH_MM[: len(gaps_mm)].sum())


def ladder_scores(evidence: np.ndarray) -> tuple[np.ndarray, np.ndarray, float]:
    """The best scores of ladders, which may stop anywhere below T1.

    They are those from each (level, size, position) down; those of whole ladders with C2-C3 at each (size, position);
    and that of a ladder whose C2-C3 lies above the image, so that the first disc in view is a lower one.
    """
    count = len(evidence)
    best = np.zeros((len(PITCH_MM) + 1, len(SIZES), count + GAPS_MM[-1]), np.float32)
    below = sliding_window_view(best[..., GAPS_MM[0] :], count, axis=-1)
    for level in range(len(PITCH_MM) - 1, -1, -1):
        onward = (below[level + 1] - GAP_COSTS[level, :, :, None]).max(1)
        best[level, :, :count] = evidence + (onward if level < CERVICAL_DISCS else onward.clip(0))
    whole = best[..., :count] - 0.5 * (np.log(SIZES)[:, None] / SIZE_SPREAD) ** 2
    return best, whole[0], max(whole[level, :, : int(PITCH_MM[level])].max() for level in range(1, len(PITCH_MM)))


def best_ladder(evidence: np.ndarray, top_odds: np.ndarray) -> Ladder:
    """The likeliest ladder with its naming, from the log odds of a disc, and of C2-C3 for each of `SIZES`."""
    (best, topped, headless), count = ladder_scores(evidence), len(evidence)
    scores, headless = LADDER_WEIGHT * topped + top_odds, LADDER_WEIGHT * headless + HEADLESS_ODDS
    size, top = (int(i) for i in np.unravel_index(scores.argmax(), scores.shape))
    score = float(scores[size, top])
    elsewhere = scores[:, np.abs(np.arange(count) - top) > RIVAL_MM].max(initial=-np.inf)

    rungs = [top]
    for level in range(len(PITCH_MM)):
        onward = best[level + 1, size, rungs[-1] + GAPS_MM] - GAP_COSTS[level, size]
        rungs.append(rungs[-1] + GAPS_MM[onward.argmax()])
        if rungs[-1] >= count:
            break
    while rungs[0] > 0:
        above = rungs[0] - GAPS_MM
        upward = np.where(above >= 0, evidence[above.clip(0)], 0) - GAP_COSTS[0, size]
        rungs.insert(0, above[upward.argmax()])
    return Ladder(
        np.array(rungs, float), rungs.index(top), float(SIZES[size]), score, score - elsewhere, score - headless
    )


def with_marks(
    ladder: Ladder, evidence: np.ndarray, marks_mm: np.ndarray, removed_mm: np.ndarray, fused_mm: np.ndarray
) -> np.ndarray:
    """The rungs changed as little as will give each mark a body of its own, and leave none at a removed point."""
    rungs = list(ladder.rungs_mm)
    positions = np.arange(len(evidence))
    for point in removed_mm:
        below = int(np.searchsorted(rungs, point))
        if 0 < below < len(rungs) and not ((marks_mm > rungs[below - 1]) & (marks_mm < rungs[below])).any():
            # The false body joins a neighbour, across the less disc-like of its two rungs.
            rungs.remove(min(rungs[below - 1 : below + 1], key=lambda rung: np.interp(rung, positions, evidence)))
    for point in fused_mm:  # A block holds the rungs near it that show no disc.
        rungs = [r for r in rungs if abs(r - point) > BLOCK_REACH_MM or np.interp(r, positions, evidence) > 0]
    rungs = [r for r in rungs if (np.abs(marks_mm - r) > MARK_REACH_MM).all() or not _in_a_body(r, ladder, evidence)]
    rungs = [rung + 0.5 * (rung in marks_mm) for rung in rungs]
    marks = np.sort(marks_mm)
    stops = [*marks[:1] - PITCH_MM[0], *marks, *marks[-1:] + PITCH_MM[0]]
    for index, (upper, lower) in enumerate(pairwise(stops)):
        reach = (-np.inf if index == 0 else upper, np.inf if index == len(marks) else lower)
        if not any(reach[0] < rung < reach[1] for rung in rungs):
            between = np.interp(np.linspace(0.25, 0.75, 21), [0, 1], [upper, lower])
            rungs.append(between[np.interp(between, positions, evidence).argmax()])
    return np.unique(rungs)


def _in_a_body(rung_mm: float, ladder: Ladder, evidence: np.ndarray) -> bool:
    """Whether a rung beside a user's mark gives way: it crosses the dens, or lies half way between two clear discs."""

    def disc_near(shares_of_pitch: np.ndarray) -> bool:
        places_mm = rung_mm + ladder.size * PITCH_MM[0] * shares_of_pitch
        return bool((np.interp(places_mm, np.arange(len(evidence)), evidence) > 0).any())

    if rung_mm < ladder.cervical_mm[0] and not disc_near(np.zeros(1)):
        return True
    half_way = np.linspace(1 / 3, 2 / 3, 7)
    return disc_near(-half_way) and disc_near(half_way)
