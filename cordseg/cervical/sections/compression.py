"""What the cord has lost across its whole width, and on which side.

Depths are read in lanes, at fixed shares of the cord's width, and each lane is compared with itself above and below.
"""

from dataclasses import dataclass

import numpy as np

from cordseg.cervical.measures.grading import EDGE_NOISE_MM, LEAST_HEALTHY_SPACE_MM, REFERENCE_REACH_MM, TOUCHING_MM
from cordseg.cervical.parameters import Parameters
from cordseg.cervical.sections import outlines
from cordseg.cervical.sections.stack import AXIAL, SAGITTAL, Sections

LANES = np.array([-0.65, -0.5, -0.25, 0, 0.25, 0.5, 0.65])
"""From the left end, -1, to the right end, 1."""
MIDDLE = len(LANES) // 2
LEFT, RIGHT, CENTRAL = "left", "right", "central"
THINNEST_FREE_CORD_MM = 5.9
"""One deviation under the healthy mean at T1. With no CSF left, the cord is expected to be this deep at least."""
DEPTH_ERROR_MM, THICK_SLICE_ERROR_MM = 0.25, 0.6
"""The greatest loss among the lanes is never nothing, even in a healthy cord. This much of it does not count."""
DENT_REACH_MM = 4.0
ONE_SIDED_SHARE, ONE_SIDED_MM = 0.4, 1.0
"""One side has lost more than the other by this share of the greatest loss, and by this much."""


@dataclass(frozen=True, eq=False)
class Compression:
    """A value for each section. Those that are not trusted have lost nothing."""

    flattening_percent: np.ndarray
    """The most depth that the cord has lost in a lane, as a share of its expected depth in the middle."""
    grade: np.ndarray
    """Kang's, up to 2: a section does not show whether the cord is brighter than elsewhere."""
    side: np.ndarray
    lost_mm: np.ndarray
    """The most depth that cord and canal have lost together in a lane."""
    dents: np.ndarray
    """True where that is greatest nearby, so that a disc's compression does not spill into the bodies beside it."""


def _undented(depths_mm: np.ndarray, along_mm: np.ndarray, known: np.ndarray) -> np.ndarray:
    """For unevenly spaced sections, shape (n, lanes): the lesser of the greatest known depth above and that below."""
    apart = along_mm - along_mm[:, None]
    weights = np.exp(-0.5 * (apart / EDGE_NOISE_MM) ** 2) * known
    smooth = weights @ depths_mm / np.maximum(weights.sum(1, keepdims=True), 1e-30)
    sides = (known & (side * apart >= 0) & (side * apart <= REFERENCE_REACH_MM) for side in (-1, 1))
    above, below = (np.array([np.where(within, lane, 0).max(1) for lane in smooth.T]).T for within in sides)
    return np.minimum(above, below)


def compression(sections: Sections, limits: Parameters) -> Compression:
    """The midline of a sagittal or 3D scan is graded from its own finer profile, so only its sides are graded here."""
    along_mm, trusted, seen = sections.along_mm, sections.trusted, sections.trusted & sections.canal_seen
    lanes_mm = outlines.middles(sections.cord)[:, None] + outlines.widths(sections.cord)[:, None] / 2 * LANES
    (front, back), (wall, rear) = (
        outlines.edges_at(shapes, lanes_mm) * sections.foreshortening[:, 1:]
        for shapes in (sections.cord, sections.canal)
    )
    cord, canal = back - front, rear - wall
    space = np.maximum(canal - cord, 0)
    least = THINNEST_FREE_CORD_MM * np.sqrt(1 - LANES**2) * (space < 2 * TOUCHING_MM)
    # The other side stands in where no section above or below is free, as when there is one slice at each disc.
    usual_cord = np.maximum.reduce([_undented(cord, along_mm, trusted), cord[:, ::-1], least])
    usual_canal = np.maximum(_undented(canal, along_mm, seen), canal[:, ::-1])
    usual_space = np.maximum(_undented(space, along_mm, seen), LEAST_HEALTHY_SPACE_MM)

    cord_lost = np.maximum(usual_cord - cord, 0) * trusted[:, None]
    flattening = 100 * cord_lost / np.maximum(usual_cord[:, [MIDDLE]], 1)
    csf_lost = 100 * np.maximum(1 - space / usual_space, 0) * seen[:, None]
    tight = (csf_lost > limits.csf_lost_percent) & (space < LEAST_HEALTHY_SPACE_MM)
    pressed = tight | (front - wall < TOUCHING_MM)
    surely_lost = cord_lost - (THICK_SLICE_ERROR_MM if sections.plane == SAGITTAL else DEPTH_ERROR_MM)
    flat = 100 * surely_lost >= limits.cord_flattening_percent * usual_cord[:, [MIDDLE]]
    grades = np.where(pressed & flat, 2, tight)
    graded = (np.abs(LANES) >= 0.5) | (sections.plane == AXIAL)

    lost = cord_lost + np.maximum(usual_canal - canal, 0) * seen[:, None]
    lost_mm, lean_mm = lost.max(1), lost[:, LANES >= 0.5].mean(1) - lost[:, LANES <= -0.5].mean(1)
    one_sided = np.abs(lean_mm) > np.maximum(ONE_SIDED_SHARE * lost_mm, ONE_SIDED_MM)
    side = np.where(one_sided, np.where(lean_mm > 0, RIGHT, LEFT), CENTRAL)
    grade = grades[:, graded].max(1)
    severity = 100 * grade + lost_mm
    dents = severity >= np.where(np.abs(along_mm - along_mm[:, None]) <= DENT_REACH_MM, severity, 0).max(1)
    return Compression(flattening.max(1), grade, side, lost_mm, dents & trusted)
