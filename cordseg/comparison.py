"""Agreement between segmentation files: each pair of them, and each against the raters' majority vote."""

import logging
import os
from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations, product, takewhile
from pathlib import Path

import numpy as np

from cordseg import __version__
from cordseg.agreement import dice, hausdorff_masks_mm, jaccard, majority_vote
from cordseg.api import Location
from cordseg.cervical.segments import CANAL
from cordseg.edited_mask import EditedMask
from cordseg.errors import RefusedError
from cordseg.image import transform
from cordseg.io.guards import MAX_VOXELS
from cordseg.io.label_maps import read_segments
from cordseg.result import Cell
from cordseg.results import SEGMENTATION
from cordseg.results.folder import replacing
from cordseg.results.record import read_record
from cordseg.results.tables import plain, write_table

FORMAT_VERSION = 1
VOTE, MIN_VOTERS = "majority vote", 3
AGREEMENT = "agreement.csv"

log = logging.getLogger("cordseg")


def compare(
    raters: Sequence[Location],
    out: Location | None = None,
    *,
    test: Location | None = None,
    labels: Mapping[int, str | Sequence[str]] | None = None,
    pixel_size_mm: float | None = None,
) -> list[dict[str, Cell]]:
    """Jaccard, Dice and Hausdorff distance: a row for each segment and pair, written to `out` if it names a folder.

    Segments are matched by name, on the voxel grid of the first file that has them. Three or more `raters` are also
    compared with their majority vote. `test` is compared with them all, but has no vote. `labels` names the values of
    plain label maps. A cervical result lies on the midsagittal surface, so other files are compared with it there.
    """
    if isinstance(raters, str | os.PathLike):
        raise RefusedError("A comparison needs at least two segmentations. Give them as one list.")
    paths = [Path(path) for path in (*raters, *([test] if test else []))]
    if len(paths) < 2:
        raise RefusedError("A comparison needs at least two segmentations.")
    segments: dict[str, dict[str, EditedMask]] = {}
    canals: dict[str, EditedMask] = {}
    names = _short_names(paths)
    meanings = {value: [own] if isinstance(own, str) else own for value, own in (labels or {}).items()}
    for name, path in zip(names, paths, strict=True):
        own = read_segments(path / SEGMENTATION if (path / SEGMENTATION).is_file() else path, meanings, pixel_size_mm)
        for mask in own.values():
            segments.setdefault(mask.name.casefold(), {})[name] = mask
        if CANAL in own and read_record(path.parent if path.name == SEGMENTATION else path):
            canals[name] = own[CANAL]
    shared = [masks for masks in segments.values() if len(masks) > 1]
    rows = [row for masks in shared for row in _compare_segment(masks, names[: len(raters)], canals)]
    lone = ", ".join(mask.name for masks in segments.values() if len(masks) == 1 for mask in masks.values())
    if not rows:
        raise RefusedError(f"The segmentations share no segment: they have {lone}. Name label values with --label.")
    if lone:
        log.warning("Only one segmentation has these, so they are not compared: %s.", lone)
    if out is not None:
        index = {"format_version": FORMAT_VERSION, "software_version": __version__}
        with replacing(Path(out), "agreement.json", index) as new:
            write_table(new / AGREEMENT, rows)
    return rows


def _short_names(paths: Sequence[Path]) -> list[str]:
    """Each path without the folders that all share."""
    parts = [Path(os.path.normpath(path.absolute())).parts for path in paths]
    if len(set(parts)) < len(parts):
        raise RefusedError("A segmentation is named twice. Name each one once.")
    shared = len([*takewhile(lambda level: len(set(level)) == 1, zip(*(own[:-1] for own in parts), strict=False))])
    return ["/".join(own[shared:]) for own in parts]


def _to_ras(mask: EditedMask) -> np.ndarray:
    return np.vstack([np.transpose([*mask.steps, mask.origin]), [0, 0, 0, 1]])


def _common_grid(masks: Sequence[EditedMask]) -> tuple[tuple[int, ...], np.ndarray]:
    """The first mask's grid, over the box that holds them all. Slicer saves no more than a segmentation's own box."""
    to_ras = _to_ras(masks[0])
    corners = np.concatenate(
        [
            transform(
                np.linalg.solve(to_ras, _to_ras(mask)), np.array([*product(*((-0.5, n - 0.5) for n in mask.shape))])
            )
            for mask in masks
        ]
    )
    first, last = np.floor(corners.min(0)), np.ceil(corners.max(0))
    if np.prod(last - first + 1) > MAX_VOXELS:
        raise RefusedError(f"The masks of {masks[0].name} lie far apart. They must be segmentations of one scan.")
    to_ras[:3, 3] = transform(to_ras, first)
    return tuple((last - first + 1).astype(int).tolist()), to_ras


def _compare_segment(
    stored: Mapping[str, EditedMask], raters: Sequence[str], canals: Mapping[str, EditedMask]
) -> Iterator[dict[str, Cell]]:
    """`canals` are those of the cervical results. They show which slice the surface takes in each row."""
    segment = next(iter(stored.values())).name
    shape, to_ras = _common_grid(list(stored.values()))
    spacing_mm = np.linalg.norm(to_ras[:3, :3], axis=0)
    masks = {name: mask.on_grid(shape, to_ras) for name, mask in stored.items()}
    surfaces = [masks[name] | canal.on_grid(shape, to_ras) for name, canal in canals.items() if name in masks]
    midsagittal = 0 < len(surfaces) < len(masks)
    if midsagittal:
        front_to_back = int(np.abs(to_ras[1, :3] / spacing_mm).argmax())
        on_surface = np.any(surfaces, axis=0).any(front_to_back, keepdims=True)
        masks = {name: mask & on_surface for name, mask in masks.items()}
    if len(votes := [masks[name] for name in raters if name in masks]) >= MIN_VOTERS:
        masks[VOTE] = majority_vote(votes)
    voxel_mm3 = abs(np.linalg.det(to_ras[:3, :3]))
    for (first, one), (second, other) in combinations(masks.items(), 2):
        measures = {
            "jaccard": jaccard(one, other),
            "dice": dice(one, other),
            "hausdorff_mm": hausdorff_masks_mm(one, other, spacing_mm),
            "first_volume_mm3": one.sum() * voxel_mm3,
            "second_volume_mm3": other.sum() * voxel_mm3,
        }
        pair = {
            "segment": segment,
            "first": first,
            "second": second,
            "extent": "midsagittal" if midsagittal else "whole",
        }
        yield pair | {k: plain(v) for k, v in measures.items()}
