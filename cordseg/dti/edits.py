"""Turn what a user painted on overlapping segments into masks that agree with each other."""

from collections.abc import Collection, Mapping

import numpy as np
from scipy import ndimage

from cordseg.dti.segments import CORD, GRAY, PARTS
from cordseg.dti.shapes import filled

Masks = Mapping[str, np.ndarray]


def reconcile(before: Masks, edited: Masks, fixed: Collection[str]) -> dict[str, np.ndarray]:
    """The masks to keep as corrections. All are stacks: `before` has every segment, and `edited` those that changed.

    `fixed` names the masks that were corrections already. A voxel painted into a part leaves the other parts and
    joins the cord. A voxel erased from the cord leaves its part.
    """
    now = {name: edited.get(name, mask).copy() for name, mask in before.items()}
    painted = {name: now[name] & ~before[name] for name in PARTS}
    any_painted, in_parts = (np.logical_or.reduce([masks[name] for name in PARTS]) for masks in (painted, now))
    now[CORD] |= any_painted
    # By default, an editor's brush also takes its stroke out of every other segment, the cord included. Such a gap
    # touches newly painted voxels or lies within the cord, whereas a true erasure trims the cord's edge.
    gaps = before[CORD] & ~now[CORD] & in_parts
    for k in np.flatnonzero(gaps.any(axis=(1, 2))):
        strokes = ndimage.binary_propagation(any_painted[k], mask=gaps[k] | any_painted[k])
        now[CORD][k] |= strokes
        now[CORD][k] |= gaps[k] & filled(now[CORD][k])
    for name in PARTS:
        now[name] &= now[CORD] & (painted[name] | ~any_painted)
    changed = [name for name, mask in now.items() if name in fixed or not np.array_equal(mask, before[name])]
    return {name: now[name] for name in changed if name != GRAY}
