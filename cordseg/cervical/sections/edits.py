"""A user's drags and brush strokes, applied to sections."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy import ndimage

from cordseg.cervical.sections import outlines
from cordseg.cervical.sections.network import PATCH_PIXEL_MM
from cordseg.cervical.sections.stack import AXIAL, LOST, Sections
from cordseg.image import Point

MASK_LEVELS = (0.35, 0.5)
DRAG_REACH_MM = 2.0
"""Sections cut from a sagittal or 3D scan lie close, so those within about this distance follow a drag."""


def dragged(sections: Sections, cord_points: Sequence[Point], canal_points: Sequence[Point]) -> Sections:
    """Each point pulls the outline of the section that it lies in. A cord that a user has set is trusted."""
    if not cord_points and not canal_points:
        return sections
    cord, canal, flags, seen = (v.copy() for v in (sections.cord, sections.canal, sections.flags, sections.canal_seen))
    for shapes, points, verdicts, settled in ((cord, cord_points, flags, ""), (canal, canal_points, seen, True)):
        for point in np.reshape(points, (-1, 3)):
            n = sections.nearest(point)
            offset = point - sections.origins[n]
            beyond = sections.plane != AXIAL and abs(offset @ sections.normals[n]) > DRAG_REACH_MM
            if beyond or np.linalg.norm(offset) > outlines.RIGHT_MM[-1]:  # A limit or a click has since moved away.
                continue
            move = outlines.pulled(shapes[n], sections.axes[n] @ offset) - shapes[n]
            apart = np.abs(sections.along_mm - sections.along_mm[n]) / DRAG_REACH_MM
            share = np.arange(len(sections)) == n if sections.plane == AXIAL else np.exp(-0.5 * apart**2)
            shapes += share[:, None, None] * move
            shapes[:, 2] = shapes[:, 1:].max(1)
            verdicts[n] = settled
    return replace(sections, cord=cord, canal=outlines.around(canal, cord), flags=flags, canal_seen=seen)


def painted(sections: Sections, is_cord: bool, changed: np.ndarray, shares: np.ndarray) -> Sections:
    """Take the outlines of the `changed` sections from a mask, whose share of each pixel of their patches is given."""
    smooth = ndimage.gaussian_filter(shares, (0, 0.5, 0.5))
    # The line at one half would cut the corners of coarse voxels, so it is moved out until it has the mask's area.
    wide, narrow = (outlines.traced(outlines.main_pieces(smooth - level)) for level in MASK_LEVELS)
    most, least, wanted = outlines.areas(wide), outlines.areas(narrow), shares.sum((1, 2)) * PATCH_PIXEL_MM**2
    share = np.clip((wanted - least) / np.maximum(most - least, 1e-6), 0, 1) * (least > 0)
    found = narrow + share[:, None, None] * (wide - narrow)
    present = outlines.areas(found) >= outlines.SMALLEST_PIECE_MM2
    cord, canal, flags, seen = (v.copy() for v in (sections.cord, sections.canal, sections.flags, sections.canal_seen))
    (cord if is_cord else canal)[changed[present]] = found[present]
    if is_cord:
        flags[changed] = np.where(present, "", LOST).astype(object)
    else:
        seen[changed] = present
    return replace(sections, cord=cord, canal=outlines.around(canal, cord), flags=flags, canal_seen=seen)
