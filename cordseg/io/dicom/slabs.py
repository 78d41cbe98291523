"""Axial series, whose slices may lie in several slabs, each angled to its disc."""

from collections import Counter
from itertools import pairwise

import numpy as np

from cordseg.io.dicom.frames import Frame
from cordseg.io.dicom.series import SAME_ECHO_MS, Series, count_even_slices, grouped, split_parts
from cordseg.io.slices import OFF_GRID

STEEPEST_SLAB = 0.5
"""The cosine of a slab's tilt. In a bent neck, one that is square to its disc can pass 45 degrees."""
WIDEST_SPACING = 4
"""Slices lie in one slab only if closer than this many times the header's spacing or thickness."""
SAMPLED_SLICES = 100


def whole_series(parts: list[Series]) -> list[Series]:
    """A study with the slabs of each axial series as one. A repeat or another echo of them stays apart."""
    groups = [group for own in grouped(parts, lambda part: part.identity) for group in _wholes(own)]
    sharing = Counter(group[0].identity[0] for group in groups)
    return [joined(g, g[0].key if sharing[g[0].identity[0]] > 1 else str(g[0].identity[0])) for g in groups]


def _wholes(parts: list[Series]) -> list[list[Series]]:
    groups: list[list[Series]] = []
    for part in parts:
        if group := next((group for group in groups if _continues(group, part)), None):
            group.append(part)
        else:
            groups.append([part])
    return groups


def _continues(group: list[Series], part: Series) -> bool:
    first = group[0]
    return (
        first.component == part.component
        and abs(first.echo_ms - part.echo_ms) < SAME_ECHO_MS
        and min(_uprightness(first), _uprightness(part)) > STEEPEST_SLAB
        and not any(_shares_a_slice(part, other) for other in group)
    )


def _uprightness(series: Series) -> float:
    """The cosine between its normal and the body's long axis; 0 if it has no place in the body."""
    return abs(series.first.normal[2]) if series.is_placed else 0.0


def _shares_a_slice(one: Series, other: Series) -> bool:
    return not {str(frame.position) for frame in one.frames}.isdisjoint(str(frame.position) for frame in other.frames)


def joined(parts: list[Series], key: str) -> Series:
    """The least tilted part comes first, since the first frame tells the plane."""
    frames = [frame for part in sorted(parts, key=_uprightness, reverse=True) for frame in part.frames]
    return Series(key, frames, tuple(name for part in parts for name in (part.key, *part.part_keys)))


def repeats(one: Series, other: Series) -> bool:
    """Whether most slices of one series lie where another has slices too."""
    if one is other or not (one.is_placed and other.is_placed):
        return one is not other
    normals = np.array([frame.normal for frame in other.frames])
    heights_mm, sample = (other.centres * normals).sum(axis=1), one.centres[:: 1 + len(one.centres) // SAMPLED_SLICES]
    off_mm = np.abs(sample @ normals.T - heights_mm).min(axis=1)
    return bool(np.mean(off_mm <= (other.first.slice_mm or np.inf)) > 0.5)


def share_within(axial: Series, sagittal: Series) -> float:
    """The share of an axial series' slices whose centres lie in the sagittal field of view, seen from the side."""
    first = sagittal.first
    if first.cosines is None or first.pixel_mm is None or not (axial.is_placed and sagittal.is_placed):
        return 1.0
    off_mm = np.abs((axial.centres - sagittal.centres.mean(axis=0)) @ first.cosines.T)
    return float((off_mm <= first.pixel_mm * first.shape[::-1] / 2).all(axis=1).mean())


def split_slabs(series: Series) -> list[Series]:
    """Its even stacks, from the head down."""
    if not series.is_placed:
        return [series]
    slabs = [Series(series.key, run) for part in split_parts(series.frames) for run in _runs(part)]
    return sorted(slabs, key=lambda slab: -slab.centres[:, 2].mean())


def _runs(frames: list[Frame]) -> list[list[Frame]]:
    """Parallel slices, cut wherever one does not follow on from the last."""
    normal = frames[0].normal
    frames = sorted(frames, key=lambda frame: frame.centre @ normal)
    if len({str(frame.position) for frame in frames}) < len(frames) or len(frames) == 1:
        return [frames]
    steps_mm = np.linalg.norm(np.diff([frame.centre for frame in frames], axis=0), axis=1)
    reach_mm = min(steps_mm.min() * (1 + 2 * OFF_GRID), WIDEST_SPACING * frames[0].slice_mm or np.inf)
    runs = [[frames[n] for n in run] for run in np.split(range(len(frames)), np.flatnonzero(steps_mm > reach_mm) + 1)]
    return [own for run in runs for own in ([run] if count_even_slices(run) else [[frame] for frame in run])]


def lacks_a_slice(slabs: list[Series]) -> bool:
    """Whether two slabs lie as one would with a slice taken out."""
    for upper, lower in pairwise(slabs):
        if len(longer := max(upper.centres, lower.centres, key=len)) > 1:
            step, gaps = longer[1] - longer[0], (upper.centres[:, None] - lower.centres).reshape(-1, 3)
            off_mm = np.linalg.norm(np.r_[gaps, -gaps] - 2 * step, axis=1).min()
            if off_mm < OFF_GRID * np.linalg.norm(step) and np.allclose(upper.first.normal, lower.first.normal):
                return True
    return False
