"""Each method's stages, run over a stack's slices. All masks here are whole stacks."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from cordseg.dti import published
from cordseg.dti.parameters import Parameters
from cordseg.dti.robust import cord as robust_cord
from cordseg.dti.robust.locate import Track, cord_likeness, dominates, find_tracks
from cordseg.dti.robust.white_matter import (
    WhiteMatter,
    dorsal_funiculus,
    excess_diffusivity,
    find_white_matter,
    sizeable,
)
from cordseg.dti.scan import Scan
from cordseg.dti.shapes import EIGHT, CordFrame, bounds, slice_boxes
from cordseg.dti.stack import Box, Stack

MIN_WHITE_SHARE, SURE_SHARE_OF_SLICES = 0.02, 0.6
"""A track with this much white matter, and an outline in this many slices, is taken without trying the next."""
MIN_ROOT_WHITE_SHARE, MAX_ROOT_SLICES = 0.75, 2
"""A nerve root is mostly like white matter, and leaves the canal within a few slices."""
CORD_SHARE_OF_CROP = 0.2
"""As in the paper's manual crops."""

Slices = Callable[[Iterable[int]], Iterator[int]]
"""Passes slice indices through, reporting progress as it does."""


@dataclass(frozen=True, eq=False)
class Outlines:
    cord: np.ndarray
    hemorrhage: np.ndarray
    stages: dict[str, np.ndarray]


def _blank_stages(stack: Stack) -> dict[str, np.ndarray]:
    return defaultdict(lambda: np.zeros(stack.shape, bool))


def _frame(cord: np.ndarray, stack: Stack, dorsal: np.ndarray) -> CordFrame:
    return CordFrame.of(cord, stack.rightward(dorsal), dorsal, stack.pixel)


def find_cord(scan: Scan, box: Box, each: Slices, parameters: Parameters) -> tuple[Outlines, WhiteMatter]:
    """The first track in `box` that proves to be a cord or, failing that, the likeliest of those tried."""
    stack = scan.stack
    b0, dwi = (np.ascontiguousarray(stack.view(volume)[box]) for volume in (scan.b0, scan.mean_dwi))
    excess = stack.view(excess_diffusivity(scan.tensors.components, stack.normal))[box]
    tried = []
    likeness = cord_likeness(b0, dwi, excess * np.float32(scan.scheme.b_ms_um2))
    for track in find_tracks(likeness, stack.pixel):
        outlines = _outline_track(b0, dwi, track, stack, box, each)
        white = robust_white_matter(scan, outlines.cord & ~outlines.hemorrhage, parameters)
        found = outlines.cord[box].any(axis=(1, 2))
        share = white.mask.sum() / max(outlines.cord.sum(), 1)
        like_root = share > MIN_ROOT_WHITE_SHARE and not dominates(outlines.cord[box], b0, dwi)
        if share > MIN_WHITE_SHARE and not like_root and found.mean() >= SURE_SHARE_OF_SLICES:
            return outlines, white
        likely = share > MIN_WHITE_SHARE and (not like_root or found.sum() > MAX_ROOT_SLICES)
        tried.append(((likely, found.sum()), outlines, white))
    return max(tried, key=lambda found: found[0])[1:]


def robust_white_matter(scan: Scan, tissue: np.ndarray, parameters: Parameters) -> WhiteMatter:
    view = scan.stack.view
    return find_white_matter(view(scan.tensors.components), view(scan.mean_dwi), tissue, scan.stack.pixel, parameters)


def _outline_track(b0: np.ndarray, dwi: np.ndarray, track: Track, stack: Stack, box: Box, each: Slices) -> Outlines:
    cord, hemorrhage, stages = np.zeros(stack.shape, bool), np.zeros(stack.shape, bool), _blank_stages(stack)
    for k in each(range(len(b0))):
        centre, radius = robust_cord.settle(dwi[k], track.centres[k], track.radius, stack.pixel)
        rows, columns = robust_cord.window(centre, radius, stack.pixel, b0.shape[1:])
        near, corner = (k, rows, columns), (rows.start, columns.start)
        if found := robust_cord.outline(b0[near], dwi[near], centre - corner, radius, stack.pixel):
            cord[box][near], hemorrhage[box][near] = found.cord, found.hemorrhage
            for name, mask in found.stages.items():
                stages[name][box][near] = mask
    return Outlines(cord, hemorrhage, dict(stages))


def automatic_crop(cord: np.ndarray, stack: Stack) -> Box:
    """All the slices, and a rectangle around the cord that it fills a fifth of, or less if it runs obliquely."""
    sizes = np.array([[s.stop - s.start for s in bounds(mask)] for mask in cord if mask.any()])
    wanted = np.median(sizes, axis=0) * np.sqrt(np.pi / 4 / CORD_SHARE_OF_CROP)
    shadow = cord.max(axis=0)
    taken = np.array([s.stop - s.start for s in bounds(shadow)])
    return (slice(0, len(cord)), *bounds(shadow, np.ceil(np.maximum((wanted - taken) / 2, np.maximum(wanted / 8, 3)))))


def published_outlines(
    scan: Scan, box: Box, slices: Iterable[int], dorsal: np.ndarray, parameters: Parameters
) -> Outlines:
    stack = scan.stack
    cord, hemorrhage, stages = np.zeros(stack.shape, bool), np.zeros(stack.shape, bool), _blank_stages(stack)
    for k in slices:
        crop = (k, box[1], box[2])
        found = published.cord_stages(stack.view(scan.b0)[crop], scan.dwis(crop), parameters)
        *_, s_excl, s_incl = found.values()
        if s_incl.any():
            found["Superellipse"] = published.superellipse(_frame(s_incl, stack, dorsal), parameters)
            cord[crop] = s_incl & found["Superellipse"]
            hemorrhage[crop] = cord[crop] & ~s_excl
        for name, mask in found.items():
            stages[name][crop] = mask
    return Outlines(cord, hemorrhage, dict(stages))


def published_white_class(scan: Scan, tissue: np.ndarray, each: Slices, parameters: Parameters) -> np.ndarray:
    white = np.zeros_like(tissue)
    boxes = slice_boxes(tissue)
    for box in (boxes[i] for i in each(range(len(boxes)))):
        maps = np.stack([scan.stack.view(scan.maps[name])[box] for name in ("ra", "ad", "rd")], axis=-1)
        white[box] = published.white_class(maps, scan.dwis(box), tissue[box], parameters)
    return white


def above_threshold(scan: Scan, cord: np.ndarray, hemorrhage: np.ndarray, threshold_um2_ms: float) -> np.ndarray:
    """The tissue whose AD reaches a threshold. CSF lifts the AD of the cord's outer voxels past any threshold, so
    they count only beside an inner voxel that does."""
    in_plane = EIGHT[None]
    above = cord & ~hemorrhage & (scan.stack.view(scan.tensors.ad) >= threshold_um2_ms)
    return above & ndimage.binary_dilation(above & ndimage.binary_erosion(cord, in_plane), in_plane)


def split_white(
    white: np.ndarray, cord: np.ndarray, stack: Stack, dorsal: np.ndarray, parameters: Parameters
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
