"""Agreement between the segmentations of one scan: each pair of them, and each against the raters' majority vote."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations

import numpy as np

from cordseg.agreement import dice, hausdorff_masks_mm, jaccard, majority_vote
from cordseg.comparison.outlined import DrawnSlices, RaterMasks, VoxelGrid
from cordseg.errors import RefusedError
from cordseg.result import Cell
from cordseg.results.tables import plain

VOTE, MIN_VOTERS = "majority vote", 3
WHOLE, DRAWN, MIDSAGITTAL = "whole", "drawn slices", "midsagittal"


def _holders(files: Mapping[str, RaterMasks]) -> Counter[str]:
    return Counter(segment for file in files.values() for segment in file.masks)


def lone_segments(files: Mapping[str, RaterMasks]) -> list[str]:
    holders = _holders(files)
    return [mask.name for file in files.values() for segment, mask in file.masks.items() if holders[segment] == 1]


def pairs(files: Mapping[str, RaterMasks], voters: Sequence[str]) -> list[dict[str, Cell]]:
    shared = [segment for segment, count in _holders(files).items() if count > 1]
    if not shared:
        lone = ", ".join(lone_segments(files))
        raise RefusedError(f"The segmentations share no segment: they have {lone}. Name label values with --label.")
    rows = [row for segment in shared for row in _of_segment(segment, files, voters)]
    if not rows:
        raise RefusedError("No two raters drew the same slice. To count their empty slices, give --all-slices.")
    return rows


def _of_segment(segment: str, files: Mapping[str, RaterMasks], voters: Sequence[str]) -> Iterator[dict[str, Cell]]:
    files = {name: file for name, file in files.items() if segment in file.masks}
    stored = [file.masks[segment] for file in files.values()]
    grid = VoxelGrid.around(stored)
    masks = {name: grid.union([mask]) for name, mask in zip(files, stored, strict=True)}
    surfaces = [file.surface_on(grid, segment) for file in files.values() if segment in file.on_surface]
    if midsagittal := 0 < len(surfaces) < len(files):
        masks = {name: mask & np.any(surfaces, axis=0) for name, mask in masks.items()}
    drawn = {name: [file.slices] if file.slices else [] for name, file in files.items()}
    if len(voters := [name for name in voters if name in files]) >= MIN_VOTERS:
        masks[VOTE] = majority_vote([masks[name] for name in voters])
        drawn[VOTE] = [slices for name in voters for slices in drawn[name]]
    voxel_mm3 = abs(np.linalg.det(grid.to_ras[:3, :3]))
    for first, second in combinations(masks, 2):
        seen, count = _in_all(limits := drawn[first] + drawn[second], grid)
        if count == 0:
            continue
        one, other = masks[first] & seen, masks[second] & seen
        skipped = ((masks[first] | masks[second]) & ~seen).any()
        extent = MIDSAGITTAL if midsagittal else DRAWN if skipped else WHOLE
        count = None if midsagittal else count
        volumes = {"first": one.sum() * voxel_mm3, "second": other.sum() * voxel_mm3}
        measures = {
            "jaccard": jaccard(one, other),
            "dice": dice(one, other),
            "hausdorff_mm": hausdorff_masks_mm(one, other, grid.spacing_mm),
            **{f"{which}_volume_mm3": volume for which, volume in volumes.items()},
            "slices": count,
            **{f"{which}_area_mm2": count and v / (count * limits[0].spacing_mm) for which, v in volumes.items()},
        }
        pair = {"segment": stored[0].name, "first": first, "second": second, "extent": extent}
        yield pair | {name: plain(value) for name, value in measures.items()}


def _in_all(limits: Sequence[DrawnSlices], grid: VoxelGrid) -> tuple[np.ndarray, int | None]:
    """The voxels that lie in every rater's drawn slices, and the number of those slices if any rater is limited."""
    seen = np.ones(grid.shape, bool)
    if not limits:
        return seen, None
    numbers = [slices.numbers_on(grid) for slices in limits]
    for slices, own in zip(limits, numbers, strict=True):
        seen &= np.isin(own, slices.numbers)
    parallel = all(np.allclose(np.cross(slices.from_ras[:3], limits[0].from_ras[:3]), 0) for slices in limits)
    if not parallel:
        return seen, None if seen.any() else 0
    # Slices beyond this segment's box count too: both raters found none of it there.
    shared = limits[0].numbers
    for slices in limits[1:]:
        scale = slices.from_ras[:3] @ limits[0].from_ras[:3] * limits[0].spacing_mm ** 2
        theirs = (shared - limits[0].from_ras[3]) * scale + slices.from_ras[3]
        shared = shared[np.isin(np.rint(theirs), slices.numbers)]
    return seen, len(shared)
