"""The stages that follow the search for the cord, run over a stack's slices. All masks here are whole stacks."""

from collections.abc import Iterable

import numpy as np
from scipy import ndimage

from cordseg.dti import published
from cordseg.dti.outlines import CordMasks, Slices
from cordseg.dti.parameters import Parameters
from cordseg.dti.robust.white_matter import dorsal_funiculus, sizeable
from cordseg.dti.scan import FittedScan
from cordseg.dti.shapes import EIGHT, CordFrame, slice_boxes
from cordseg.dti.stack import AxialStack
from cordseg.grids import Box, bounding_box

CORD_SHARE_OF_CROP = 0.2
"""As in the paper's manual crops."""


def _frame(cord: np.ndarray, stack: AxialStack, dorsal: np.ndarray) -> CordFrame:
    return CordFrame.of(cord, stack.rightward(dorsal), dorsal, stack.pixel)


def automatic_crop(cord: np.ndarray, stack: AxialStack) -> Box:
    """All the slices, and a rectangle around the cord that it fills a fifth of, or less if it runs obliquely."""
    sizes = np.array([[s.stop - s.start for s in bounding_box(mask)] for mask in cord if mask.any()])
    wanted = np.median(sizes, axis=0) * np.sqrt(np.pi / 4 / CORD_SHARE_OF_CROP)
    shadow = cord.max(axis=0)
    taken = np.array([s.stop - s.start for s in bounding_box(shadow)])
    return (
        slice(0, len(cord)),
        *bounding_box(shadow, np.ceil(np.maximum((wanted - taken) / 2, np.maximum(wanted / 8, 3)))),
    )


def published_outlines(
    scan: FittedScan, box: Box, slices: Iterable[int], dorsal: np.ndarray, parameters: Parameters
) -> CordMasks:
    stack = scan.stack
    outlines = CordMasks.blank(stack.shape)
    for k in slices:
        crop = (k, box[1], box[2])
        found = published.cord_stages(stack.view(scan.b0)[crop], scan.dwis(crop), parameters)
        *_, s_excl, s_incl = found.values()
        if s_incl.any():
            found["Superellipse"] = published.superellipse(_frame(s_incl, stack, dorsal), parameters)
            outlines.cord[crop] = s_incl & found["Superellipse"]
            outlines.hemorrhage[crop] = outlines.cord[crop] & ~s_excl
        for name, mask in found.items():
            outlines.stage(name)[crop] = mask
    return outlines


def published_white_class(scan: FittedScan, tissue: np.ndarray, each: Slices, parameters: Parameters) -> np.ndarray:
    white = np.zeros_like(tissue)
    boxes = slice_boxes(tissue)
    for box in (boxes[i] for i in each(range(len(boxes)))):
        maps = np.stack([scan.stack.view(scan.maps[name])[box] for name in ("ra", "ad", "rd")], axis=-1)
        white[box] = published.white_class(maps, scan.dwis(box), tissue[box], parameters)
    return white


def above_threshold(scan: FittedScan, solid: np.ndarray, dry: np.ndarray, threshold_um2_ms: float) -> np.ndarray:
    """The `solid` tissue whose AD reaches a threshold. Fluid lifts the AD of the voxels beside it past any threshold,
    so those on the edge of `dry`, the cord without cysts, count only beside an inner voxel that does."""
    in_plane = EIGHT[None]
    above = solid & (scan.stack.view(scan.maps["ad"]) >= threshold_um2_ms)
    return above & ndimage.binary_dilation(above & ndimage.binary_erosion(dry, in_plane), in_plane)


def split_white(
    white: np.ndarray, cord: np.ndarray, stack: AxialStack, dorsal: np.ndarray, parameters: Parameters
) -> tuple[np.ndarray, np.ndarray]:
    """Spared white matter and the dorsal column, without the groups that are too small."""
    spared, column = np.zeros_like(white), np.zeros_like(white)
    for box in slice_boxes(cord, 1):
        frame = _frame(cord[box], stack, dorsal)
        if parameters.method == "published":
            spared[box], column[box] = published.split_white(white[box], frame, parameters)
        else:
            kept = sizeable(white[box], cord[box])
            column[box] = dorsal_funiculus(kept, cord[box], frame)
            spared[box] = kept & ~column[box]
    return spared, column
