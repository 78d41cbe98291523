"""Where the bodies' outlines give a figure that a person should see before it is believed."""

from collections.abc import Collection
from itertools import pairwise

import numpy as np

from cordseg.cervical.anatomy import Body
from cordseg.cervical.corners import discs_between
from cordseg.cervical.measures.levels import FRONT_CORNER, disc_height_mm, listhesis_mm
from cordseg.cervical.stages import Places

LARGE_SLIP_MM = 3.5
"""A real slip this large matters to a surgeon, and a wall that took in the tissue behind it reads the same."""
PLAIN_STEP_MM = 2.5
"""Above any step between the back corners of the healthy volunteers."""
THINNEST_DISC_MM = 2.0
"""Two end plates alone are about this thick."""


def about_corners(bodies: tuple[Body, ...], corners: np.ndarray, painted: Collection[str]) -> Places:
    """The user settles a disc by placing one of its `corners` (plane points, (n, 2)), or by painting it or a body."""
    places = []
    for (above, below), disc in zip(pairwise(bodies), discs_between(bodies), strict=True):
        own = np.vstack([above.lower_plate[[0, -1]], below.upper_plate[[0, -1]]])
        if np.isclose(own[:, None], corners).all(-1).any() or {above.name, disc.name, below.name} & set(painted):
            continue
        step_mm = listhesis_mm(above, below)
        if abs(step_mm) >= LARGE_SLIP_MM:
            places.append((disc.centre, "The bodies seem to have slipped far at {}. Check their back corners."))
        elif abs(step_mm) >= PLAIN_STEP_MM and listhesis_mm(above, below, FRONT_CORNER) / step_mm < 0.5:
            # A body that slips moves as a whole.
            places.append((disc.centre, "Only the back corners step at {}, so it may be no slip. Check them."))
        if disc_height_mm(above, below) < THINNEST_DISC_MM:
            places.append((disc.centre, "The end plates almost touch at {}. Check the corners of both bodies."))
    return tuple(places)
