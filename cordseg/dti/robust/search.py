"""From tracks to an outlined cord: try each track, keep the one that proves to be a cord, and mend its weak slices."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from cordseg.dti.outlines import CordMasks, Slices
from cordseg.dti.parameters import Parameters
from cordseg.dti.quality import too_large
from cordseg.dti.robust.cord import Outline, outline, settle, window
from cordseg.dti.robust.locate import Track, cord_likeness, dominates, find_tracks
from cordseg.dti.robust.white_matter import WhiteMatter, excess_diffusivity, find_white_matter
from cordseg.dti.scan import FittedScan
from cordseg.grids import Box

TRIAL_SLICES = 12
"""A track is judged on at most so many slices, evenly spread, so that a long scan with no cord is refused quickly."""
MIN_WHITE_SHARE, SURE_SHARE_OF_SLICES = 0.02, 0.6
"""A track with this much white matter, and an outline in this many slices, is taken without trying the next."""
MIN_ROOT_WHITE_SHARE, MAX_ROOT_SLICES = 0.75, 2
"""A nerve root is mostly like white matter, and leaves the canal within a few slices."""
SHRUNKEN = 0.8
"""An outline with less than this share of its neighbour's area is drawn again, with that neighbour as its guide."""
MIN_GAIN = 1.1
"""The guided outline must be this many times larger than the first, or the cord is truly thinner there."""
MIN_OF_GUIDE = 0.6
"""And it must have this share of its guide's area."""


@dataclass(frozen=True, eq=False)
class _Found:
    """An outline, and where its window lies in the slice."""

    window: tuple[slice, ...]
    outline: Outline

    @property
    def area(self) -> int:
        return int(self.outline.cord.sum())


def find_cord(scan: FittedScan, box: Box, each: Slices, parameters: Parameters) -> tuple[CordMasks, WhiteMatter]:
    """The first track in `box` that proves to be a cord or, failing that, the likeliest of those tried."""
    stack = scan.stack
    b0, dwi = (np.ascontiguousarray(stack.view(volume)[box]) for volume in (scan.b0, scan.mean_dwi))
    excess = stack.view(excess_diffusivity(scan.tensors.components, stack.normal))[box]
    trial = np.linspace(0, len(b0) - 1, min(len(b0), TRIAL_SLICES)).round().astype(int).tolist()

    def classified(found: dict[int, _Found]) -> tuple[CordMasks, WhiteMatter]:
        outlines = CordMasks.blank(stack.shape)
        for k, own in found.items():
            place: tuple[int | slice, ...] = (k, *own.window)
            outlines.cord[box][place], outlines.hemorrhage[box][place] = own.outline.cord, own.outline.hemorrhage
            for name, mask in own.outline.stages.items():
                outlines.stage(name)[box][place] = mask
        return outlines, find_white_matter(scan, outlines.cord & ~outlines.hemorrhage, parameters)

    tried = []
    for track in find_tracks(cord_likeness(b0, dwi, excess * np.float32(scan.scheme.b_ms_um2)), stack.pixel):
        found = _follow(b0, dwi, track, each(trial), stack.pixel)
        outlines, white = classified(found)
        share = white.mask.sum() / max(outlines.cord.sum(), 1)
        like_root = share > MIN_ROOT_WHITE_SHARE and not dominates(outlines.cord[box][trial], b0[trial], dwi[trial])
        likely = share > MIN_WHITE_SHARE and (not like_root or len(found) > MAX_ROOT_SLICES)
        sure = likely and not like_root and len(found) >= SURE_SHARE_OF_SLICES * len(trial)
        tried.append(((sure, likely, len(found), not like_root), track, found, (outlines, white)))
        if sure:
            break
    (_, likely, *_), track, found, answer = max(tried, key=lambda attempt: attempt[0])
    if too_large(answer[0].cord, stack, parameters.voxel_scale):
        return answer
    whole = found | _follow(b0, dwi, track, each(k for k in range(len(b0)) if k not in trial), stack.pixel)
    if likely:
        _mend(whole, b0, dwi, stack.pixel)
    return answer if whole == found else classified(whole)


def _follow(
    b0: np.ndarray, dwi: np.ndarray, track: Track, slices: Iterable[int], pixel: np.ndarray
) -> dict[int, _Found]:
    """The outline in each of these slices that has one on the track."""
    found = {}
    for k in slices:
        centre, radius = settle(dwi[k], track.centres[k], track.radius, pixel)
        near = window(centre, radius, pixel, b0.shape[1:])
        if own := outline(b0[k][near], dwi[k][near], centre - [s.start for s in near], radius, pixel):
            found[k] = _Found(near, own)
    return found


def _mend(found: dict[int, _Found], b0: np.ndarray, dwi: np.ndarray, pixel: np.ndarray) -> None:
    """Work outwards from a whole slice, and draw again each outline that is missing or shrunken.

    On its own, a slice that blood cuts in two gives one half, and a noisy one may give nothing.
    """
    whole = sorted(found, key=lambda k: found[k].area)[3 * len(found) // 4]
    for step, stop in ((1, len(b0)), (-1, -1)):
        for k in range(whole + step, stop, step):
            guide, area = found.get(k - step), found[k].area if k in found else 0
            if guide and area < SHRUNKEN * guide.area:
                again = _guided(b0[k], dwi[k], guide, pixel)
                if again and again.area > max(MIN_GAIN * area, MIN_OF_GUIDE * guide.area):
                    found[k] = again


def _guided(b0: np.ndarray, dwi: np.ndarray, guide: _Found, pixel: np.ndarray) -> _Found | None:
    """Outline a slice near the guide's cord, moved by up to its radius to where it covers most of the DWI signal."""
    expected = np.zeros(dwi.shape, bool)
    expected[guide.window] = guide.outline.cord
    radius = float(np.sqrt(guide.area / np.pi))
    near = window(np.argwhere(expected).mean(axis=0), radius, pixel, dwi.shape)
    b0, dwi, expected = b0[near], dwi[near], expected[near]
    covered = np.fft.irfft2(np.fft.rfft2(dwi) * np.fft.rfft2(expected).conj(), dwi.shape)
    down, across = (np.fft.fftfreq(size, 1 / size) * length for size, length in zip(dwi.shape, pixel, strict=True))
    covered[np.hypot(down[:, None], across) > radius] = -np.inf
    expected = np.roll(expected, np.unravel_index(covered.argmax(), dwi.shape), (0, 1))
    own = outline(b0, dwi, np.argwhere(expected).mean(axis=0), radius, pixel, expected)
    return _Found(near, own) if own else None
