"""How far the cord runs off the slices' normal, which makes its sections too large."""

import numpy as np

from cordseg.dti.stack import AxialStack

MIN_TILT_DEGREES = 6
"""Less changes an area by half a percent, and cannot be told from the outlines' scatter."""
MAX_TILT_DEGREES = 45
"""More is no cord in axial slices, but a fault of the outlines or of the gradient table."""
SLICES_A_BEND = 6
"""The curve through the cord's centres gains a degree for so many slices, up to a cubic."""


def tilt_degrees(cord: np.ndarray, stack: AxialStack, fibres: np.ndarray) -> np.ndarray:
    """For each slice of a stack of masks, from a smooth curve through their centres.

    Fewer than three give no curve to trust. There it is the angle of the `fibres`, a RAS unit vector or zeros.
    """
    found = np.flatnonzero(cord.any(axis=(1, 2)))
    if len(found) < 3:
        directions = np.tile(fibres, (len(cord), 1))
    else:
        centres = [np.argwhere(cord[k]).mean(axis=0) for k in found]
        curve = np.polynomial.polynomial.polyfit(found, centres, min(1 + len(found) // SLICES_A_BEND, 3))
        places = np.clip(np.arange(len(cord)), found[0], found[-1])
        slopes = np.polynomial.polynomial.polyval(places, np.polynomial.polynomial.polyder(curve))
        directions = np.vstack([np.ones(len(cord)), slopes]).T @ stack.to_ras[:3, :3].T
    across = np.linalg.norm(np.cross(directions, stack.normal), axis=1)
    tilts = np.degrees(np.arctan2(across, np.abs(directions @ stack.normal)))
    return np.where((tilts >= MIN_TILT_DEGREES) & (tilts <= MAX_TILT_DEGREES), tilts, 0)
