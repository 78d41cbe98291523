"""From tracks to an outlined cord: try each track, keep the one that proves to be a cord, and mend its weak slices."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np

from cordseg.dti.noise import without_padding
from cordseg.dti.outlines import CordMasks, Slices
from cordseg.dti.parameters import Parameters
from cordseg.dti.quality import MAX_AREA_STEP, MIN_PIXELS, looks_human, too_large
from cordseg.dti.robust.cord import MAX_GROWTH, TISSUE, Outline, outline, settle, window
from cordseg.dti.robust.locate import Track, cord_likeness, dominates, find_tracks, similar_tracks
from cordseg.dti.robust.white_matter import excess_diffusivity, find_white_matter
from cordseg.dti.scan import FittedScan
from cordseg.dti.shapes import lobes, ovalness
from cordseg.grids import Box

TRIAL_SLICES = 12
"""A track is judged on at most so many slices, evenly spread, so that a long scan with no cord is refused quickly."""
MIN_WHITE_SHARE, SURE_SHARE_OF_SLICES = 0.02, 0.6
"""A track with this much white matter, and an outline in this many slices, is taken without trying the next."""
MIN_ROOT_WHITE_SHARE, MAX_ROOT_SLICES = 0.75, 2
"""A nerve root is mostly like white matter, and leaves the canal within a few slices."""
SHRUNKEN = 0.8
"""An outline with less than this share of its neighbour's area, or the reverse, is drawn again with it as a guide."""
MIN_OF_GUIDE = 0.6
"""The guided outline must have this share of its guide's area."""
MIN_OVALNESS = 0.91
"""A whole cord is this much like an ellipse. The pieces that a hemorrhage leaves of one are not, unless tiny."""
MAX_OTHER_TRACKS = 40
"""More than a tube holds cords."""


@dataclass(frozen=True, eq=False)
class _Found:
    """An outline, and where its window lies in the slice."""

    window: tuple[slice, ...]
    outline: Outline

    @property
    def area(self) -> int:
        return int(self.outline.cord.sum())

    @property
    def centre(self) -> np.ndarray:
        return np.argwhere(self.outline.cord).mean(axis=0) + [side.start for side in self.window]


@dataclass(frozen=True, eq=False)
class _Field:
    """The part of a stack that is searched."""

    b0: np.ndarray
    dwi: np.ndarray
    likeness: np.ndarray
    pixel: np.ndarray
    crowded: bool = False
    """Whether other cords may touch the one sought."""

    @classmethod
    def of(cls, scan: FittedScan, box: Box) -> "_Field":
        stack = scan.stack
        b0, dwi = without_padding(stack.view(scan.b0)[box], stack.view(scan.mean_dwi)[box])
        excess = stack.view(excess_diffusivity(scan.tensors.components, stack.normal))[box]
        return cls(b0, dwi, cord_likeness(b0, dwi, excess * np.float32(scan.scheme.b_ms_um2)), stack.pixel)

    def evidence(self, k: int, found: _Found) -> float:
        """It grows with each pixel of cord that an outline gains, and falls with each of anything else."""
        return float(np.sqrt(self.likeness[k][found.window][found.outline.cord]).sum() ** 2 / found.area)


def find_cords(scan: FittedScan, box: Box, each: Slices, parameters: Parameters) -> list[CordMasks]:
    """The first track in `box` that proves to be a cord or, failing that, the likeliest of those tried.

    With it come any others of its kind, as excised cords lie in one tube, all in the order of the stack's rows.
    """
    stack, field = scan.stack, _Field.of(scan, box)
    count = len(field.b0)
    trial = np.linspace(0, count - 1, min(count, TRIAL_SLICES)).round().astype(int).tolist()

    def completed(track: Track, found: dict[int, _Found], mend: bool) -> CordMasks:
        whole = found | _follow(field, track, each(k for k in range(count) if k not in trial))
        return _masks(_mended(field, whole) if mend and whole else whole, stack.shape, box)

    tried = []
    for track in find_tracks(field.likeness, stack.pixel):
        found = _follow(field, track, each(trial))
        outlines = _masks(found, stack.shape, box)
        white = find_white_matter(scan, outlines.cord & ~outlines.hemorrhage, (), parameters)
        share = white.mask.sum() / max(outlines.cord.sum(), 1)
        like_root = share > MIN_ROOT_WHITE_SHARE and not dominates(
            outlines.cord[box][trial], field.b0[trial], field.dwi[trial]
        )
        likely = share > MIN_WHITE_SHARE and (not like_root or len(found) > MAX_ROOT_SLICES)
        sure = likely and not like_root and len(found) >= SURE_SHARE_OF_SLICES * len(trial)
        tried.append(((sure, likely, len(found), not like_root), track, found, outlines))
        if sure:
            break
    (_, likely, *_), track, found, outlines = max(tried, key=lambda attempt: attempt[0])
    if not found or too_large(outlines.cord, stack, parameters.voxel_scale):
        return [outlines]
    cords = [completed(track, found, likely)]
    first = _track_of(cords[0].cord[box])
    if lobe := _one_of_cluster(found, count, stack.pixel):
        field = replace(field, crowded=True)
    # A track that followed a cluster of cords, or the whole canal, took in what lies near.
    if lobe or (likely and track.radius > MAX_GROWTH * first.radius):
        first = lobe or first
        if found := _follow(field, first, each(trial)):
            cords = [completed(first, found, mend=True)]
    if not lobe and (not likely or looks_human(cords[0].cord, stack, parameters.voxel_scale)):
        return cords
    field = replace(field, crowded=True)
    for track in islice(similar_tracks(field.likeness, first, stack.pixel), MAX_OTHER_TRACKS):
        if not _alike(_traits(field, first), _traits(field, track)):
            continue
        found = _follow(field, track, each(trial))
        if len(found) >= SURE_SHARE_OF_SLICES * len(trial) and _is_another(_masks(found, stack.shape, box), cords):
            cords.append(completed(track, found, True))
    return _in_rows(cords, first.radius)


def outline_again(scan: FittedScan, box: Box, rough: np.ndarray, crowded: bool, each: Slices) -> CordMasks:
    """Outline a restored scan's cord, where the stack of masks `rough` found it before."""
    field = replace(_Field.of(scan, box), crowded=crowded)
    found = _follow(field, _track_of(rough[box]), each(range(len(field.b0)))) if rough[box].any() else {}
    return _masks(found and _mended(field, found), scan.stack.shape, box)


def _masks(found: dict[int, _Found], shape: tuple[int, ...], box: Box) -> CordMasks:
    outlines = CordMasks.blank(shape)
    for k, own in found.items():
        place: tuple[int | slice, ...] = (k, *own.window)
        outlines.cord[box][place], outlines.hemorrhage[box][place] = own.outline.cord, own.outline.hemorrhage
        for name, mask in own.outline.stages.items():
            outlines.stage(name)[box][place] = mask
    return outlines


def _track_of(cord: np.ndarray) -> Track:
    """Through the centres of a stack of masks, and on through the slices that have none."""
    areas = cord.sum(axis=(1, 2))
    found = np.flatnonzero(areas)
    centres = np.array([np.argwhere(cord[k]).mean(axis=0) for k in found])
    along = [np.interp(np.arange(len(cord)), found, axis) for axis in centres.T]
    return Track(np.transpose(along), float(np.sqrt(np.median(areas[found]) / np.pi)))


def _one_of_cluster(found: dict[int, _Found], slices: int, pixel: np.ndarray) -> Track | None:
    """If most of the outlines are several cords that touch, the track of one of those."""
    tracks = []
    for own in found.values():
        parts = lobes(own.outline.stages[TISSUE], pixel)
        large = np.flatnonzero(np.bincount(parts[parts > 0]) > 2 * MIN_PIXELS)
        ovals = [parts == label for label in large if len(large) > 1 and ovalness(parts == label) > MIN_OVALNESS]
        if len(ovals) > 1:
            centre = np.argwhere(ovals[0]).mean(axis=0) + [side.start for side in own.window]
            tracks.append(Track(np.tile(centre, (slices, 1)), float(np.sqrt(ovals[0].sum() / np.pi))))
    return tracks[len(tracks) // 2] if len(tracks) > len(found) / 2 else None


def _traits(field: _Field, track: Track) -> np.ndarray:
    """The root of the brightness, and the attenuation, of the solid tissue on a track, whatever is cyst or blood."""
    rows, columns = np.ogrid[: field.b0.shape[1], : field.b0.shape[2]]
    down, across = (axis - track.centres[:, n, None, None] for n, axis in enumerate((rows, columns)))
    disc = (down * field.pixel[0]) ** 2 + (across * field.pixel[1]) ** 2 <= track.radius**2 + 1
    b0, dwi = field.b0[disc], field.dwi[disc]
    solid = dwi >= (brightness := np.percentile(dwi, 75))
    return np.array([np.sqrt(brightness), np.log((np.median(b0[solid]) + 1e-30) / (np.median(dwi[solid]) + 1e-30))])


def _alike(ours: np.ndarray | float, theirs: np.ndarray | float) -> bool:
    return bool(np.all((theirs < MAX_AREA_STEP * ours) & (ours < MAX_AREA_STEP * theirs)))


def _is_another(new: CordMasks, cords: list[CordMasks]) -> bool:
    """Whether it lies apart from the cords so far, and is about as wide as the first."""
    apart = all((new.cord & other.cord).sum() <= new.cord.sum() / 10 for other in cords)
    return apart and _alike(_track_of(cords[0].cord).radius, _track_of(new.cord).radius)


def _in_rows(cords: list[CordMasks], radius: float) -> list[CordMasks]:
    """As words lie on a page: a cord begins a new line if it lies more than a radius below the last."""
    if len(cords) == 1:
        return cords
    rows, columns = np.transpose([np.argwhere(own.cord).mean(axis=0)[1:] for own in cords])
    down = np.argsort(rows)
    lines = np.cumsum(np.diff(rows[down], prepend=rows.min()) > radius)
    return [cords[index] for index in down[np.lexsort((columns[down], lines))]]


def _follow(field: _Field, track: Track, slices: Iterable[int]) -> dict[int, _Found]:
    """The outline in each of these slices that has one on the track."""
    b0, dwi, pixel, found = field.b0, field.dwi, field.pixel, {}
    for k in slices:
        centre, radius = track.centres[k], track.radius
        if not field.crowded:
            centre, radius = settle(dwi[k], centre, radius, pixel)
        near = window(centre, radius, pixel, b0.shape[1:])
        if own := outline(
            b0[k][near], dwi[k][near], centre - [s.start for s in near], radius, pixel, None, field.crowded
        ):
            found[k] = _Found(near, own)
    return found


def _mended(field: _Field, found: dict[int, _Found]) -> dict[int, _Found]:
    """Work outwards from the surest slice, and draw again each outline that is missing, shrunken, swollen or astray.

    On its own, a slice that blood cuts in two gives one half, a noisy one may give nothing, and fat may join the cord.
    """
    usual = np.percentile([own.area for own in found.values()], 60, method="higher")
    surest = max(found, key=lambda k: (SHRUNKEN * found[k].area <= usual, field.evidence(k, found[k])))
    mended = {surest: found[surest]}
    for step, stop in ((1, len(field.b0)), (-1, -1)):
        last = surest
        for k in range(surest + step, stop, step):
            own, guide = found.get(k), mended[last]
            reach = (1 + abs(k - last)) * np.sqrt(guide.area / np.pi)
            if own and np.linalg.norm((own.centre - guide.centre) * field.pixel) > reach:
                own = None
            if not own or not SHRUNKEN < own.area / guide.area < 1 / SHRUNKEN:
                again = _guided(field, k, guide)
                if again and again.area > MIN_OF_GUIDE * guide.area and _is_better(field, k, again, own):
                    own = again
            if own and own.area > MIN_OF_GUIDE * guide.area / 2:  # A scrap is no cord, and a part of one is no guide.
                mended[k], last = own, k if own.area > MIN_OF_GUIDE * guide.area else last
    return mended


def _is_better(field: _Field, k: int, again: _Found, first: _Found | None) -> bool:
    """A guided outline must add to the first, or shed what is unlike cord. Otherwise the cord truly changes."""
    if first is None or again.area > first.area:
        return True
    return field.evidence(k, again) > field.evidence(k, first)


def _guided(field: _Field, k: int, guide: _Found) -> _Found | None:
    """Outline a slice near the guide's cord, moved by up to its radius to where it covers most that is like cord."""
    b0, dwi, likeness, pixel = field.b0[k], field.dwi[k], field.likeness[k], field.pixel
    expected = np.zeros(dwi.shape, bool)
    expected[guide.window] = guide.outline.cord
    radius = float(np.sqrt(guide.area / np.pi))
    near = window(np.argwhere(expected).mean(axis=0), radius, pixel, dwi.shape)
    b0, dwi, expected = b0[near], dwi[near], expected[near]
    covered = np.fft.irfft2(np.fft.rfft2(np.sqrt(likeness[near])) * np.fft.rfft2(expected).conj(), dwi.shape)
    down, across = (np.fft.fftfreq(size, 1 / size) * length for size, length in zip(dwi.shape, pixel, strict=True))
    covered[np.hypot(down[:, None], across) > radius] = -np.inf
    expected = np.roll(expected, np.unravel_index(covered.argmax(), dwi.shape), (0, 1))
    own = outline(b0, dwi, np.argwhere(expected).mean(axis=0), radius, pixel, expected, field.crowded)
    return _Found(near, own) if own else None
