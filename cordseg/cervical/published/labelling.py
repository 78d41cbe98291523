"""The bodies' names, counted from C2, and the canal's upper and lower limits (section 2.5)."""

import numpy as np

from cordseg.cervical.anatomy import Body
from cordseg.cervical.levels import C2, C7

FOLLOWERS = 6
"""C2 has more than five bodies below it."""
C2_HEIGHTS = 1.5
"""C2 with its dens is this many times as tall as a lower cervical body."""
USUAL_PITCH_MM = 17.2
"""The height of one level: the paper's mean canal of 187.8 pixels spans seven and a half."""
UNEVEN_PITCH = 1.5
"""A step between two centres this many times longer or shorter than the median hides a body, or counts one twice."""


def find_c2(regions: list[np.ndarray], furthest_c3: int) -> int | None:
    """Which of the regions, sorted from the top, is C2: a tall one, with enough bodies below and the first near it.

    The clivus is tall too, so of several the lowest is taken.
    """
    heights = [np.ptp(region[:, 0]) + 1 for region in regions]
    centres = [region[:, 0].mean() for region in regions]
    for n in reversed(range(len(regions) - FOLLOWERS)):
        tall = heights[n] >= C2_HEIGHTS * np.median(heights[n + 1 : n + 1 + FOLLOWERS])
        if tall and centres[n + 1] - centres[n] < furthest_c3:
            return n
    return None


def evenly_spaced(bodies: list[Body]) -> bool:
    """Whether consecutive bodies are about equally far apart. The paper leaves this check to the user's eye."""
    steps = np.linalg.norm(np.diff([body.centre for body in bodies], axis=0), axis=1)
    return bool((np.abs(np.log(steps / np.median(steps))) < np.log(UNEVEN_PITCH)).all())


def canal_limits(bodies: tuple[Body, ...]) -> np.ndarray:
    """How far down the top of C2 and the bottom of T1 lie, extrapolated from the centres of C3 and C7.

    Without those two, the outermost bodies between them serve, or else whichever are named.
    """
    centres = [(np.mean(body.levels), body.centre[0]) for body in bodies if body.levels]
    regular = [(level, down) for level, down in centres if C2 + 1 <= level <= C7] or centres
    (first, top), (last, bottom) = regular[0], regular[-1]
    pitch = (bottom - top) / (last - first) if last > first else USUAL_PITCH_MM
    return np.array([top - (first - (C2 + 0.5) + C2_HEIGHTS) * pitch, bottom + (C7 + 1.5 - last) * pitch])
