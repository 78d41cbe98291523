"""Where each level crosses the cord, and the measures of the bones and discs themselves."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from cordseg.cervical import curves
from cordseg.cervical.anatomy import Anatomy, Body
from cordseg.cervical.levels import C2, C7, disc_name
from cordseg.cervical.measures.profile import Profile

FRONT_CORNER, BACK_CORNER = 0, -1
"""Indices into an end plate."""
C2_MIDDLE_MM = 10.0
"""The middle of C2's body, not counting the dens, lies this far above its lower end plate."""


@dataclass(frozen=True)
class Level:
    name: str
    kind: str
    """`body`, `disc`, or `point` for a place that has no name."""
    along_mm: float
    numbers: range = range(0)
    """A body's levels."""
    body_ap_mm: float | None = None
    disc_height_mm: float | None = None
    listhesis_mm: float | None = None


def levels_along(anatomy: Anatomy, axis: np.ndarray) -> list[Level]:
    """Each body at the middle of its posterior wall and each disc at its posterior margin, from the top."""
    named = [(body, body.levels) for body in anatomy.bodies if body.levels]
    if not named:
        return []
    along = curves.locate(axis, np.array([(body.upper_plate[-1], body.lower_plate[-1]) for body, _ in named]))[0]
    levels = []
    for (body, numbers), (top, bottom) in zip(named, along, strict=True):
        share = min(0.5, C2_MIDDLE_MM / max(bottom - top, C2_MIDDLE_MM)) if numbers == range(C2, C2 + 1) else 0.5
        wall = body.lower_plate[-1] + share * (body.upper_plate[-1] - body.lower_plate[-1])
        plates = [body.lower_plate] if C2 in numbers else [body.lower_plate, body.upper_plate]
        depth = curves.chord(body.outline, wall, _direction(*plates))
        levels.append(Level(body.name, "body", bottom + share * (top - bottom), numbers, body_ap_mm=depth or None))
    present = {disc.name for disc in anatomy.discs}
    for n, ((above, upper), (below, lower)) in enumerate(pairwise(named)):
        if (name := disc_name(upper, lower)) in present:
            height = disc_height_mm(above, below)
            slip = listhesis_mm(above, below)
            levels.append(
                Level(name, "disc", (along[n, 1] + along[n + 1, 0]) / 2, disc_height_mm=height, listhesis_mm=slip)
            )
    return sorted(levels, key=lambda level: level.along_mm)


def _direction(*plates: np.ndarray) -> np.ndarray:
    """The mean direction, from the front corner to the back corner, of end plates."""
    return curves.tangents(np.sum([plate[[0, -1]] for plate in plates], 0))[0]


def listhesis_mm(above: Body, below: Body, corner: int = BACK_CORNER) -> float:
    """How far the upper body's corner lies in front of the lower body's, square to their back walls.

    The cord is no guide here, because it bends over the step. Nor is the back of C2, which leans with the dens.
    """
    bodies = [below] if C2 in (above.levels or ()) else [above, below]
    down = np.sum([body.lower_plate[-1] - body.upper_plate[-1] for body in bodies], 0)
    return float(-curves.locate(below.upper_plate[corner] + np.outer([0, 1], down), above.lower_plate[corner])[1])


def disc_height_mm(above: Body, below: Body) -> float:
    """Between the two end plates, square to them, in the middle of their depth."""
    upper, lower = above.lower_plate, below.upper_plate
    back = _direction(upper, lower)
    middle = np.mean([upper[[0, -1]], lower[[0, -1]]], (0, 1))
    return curves.chord(curves.band(upper, lower), middle, np.array([back[1], -back[0]]))


def cobb(bodies: tuple[Body, ...]) -> tuple[float, np.ndarray] | None:
    """The angle between the lower end plates of C2 and C7, lordosis positive, and the plates' corners (2, 2, 2)."""
    plates = {body.levels[-1]: body.lower_plate[[0, -1]] for body in bodies if body.levels and not body.cut_off}
    if C2 not in plates or C7 not in plates:
        return None
    lines = np.array([plates[C2], plates[C7]])
    upper, lower = np.degrees(np.arctan2(*(lines[:, 1] - lines[:, 0]).T))
    return float(upper - lower), lines


def k_line(profile: Profile, levels: list[Level]) -> tuple[float, np.ndarray, np.ndarray] | None:
    """The modified K-line's least interval, the line, and the two ends of that interval.

    The interval is negative where the front of the canal crosses the line.
    """
    ends = [level.along_mm for number in (C2, C7) for level in levels if number in level.numbers]
    if len(ends) < 2 or ends[1] - ends[0] < 1 or not all(map(profile.covers, ends)):
        return None
    line = np.array([caliper.cord.mean(0) for caliper in profile.calipers(["", ""], np.array(ends))])
    spanned = (profile.along_mm >= ends[0]) & (profile.along_mm <= ends[1])
    front = curves.place(profile.axis, profile.along_mm[spanned], profile.edges_mm[0, spanned])
    along, across = curves.locate(line, front)
    nearest = across.argmax()
    return float(-across[nearest]), line, np.array([front[nearest], curves.place(line, along[nearest])])
