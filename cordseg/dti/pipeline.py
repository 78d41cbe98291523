"""From a diffusion scan and a user's corrections to a result."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import cast

import numpy as np

from cordseg.dti import doubts, given, quality, stages
from cordseg.dti.acquisition import with_acquisition
from cordseg.dti.corrections import Corrections, check_segment_name
from cordseg.dti.course import tilt_degrees
from cordseg.dti.dorsal import DorsalSide, estimate_dorsal
from cordseg.dti.measures import UNITS, Measures, Setting, measure, yes
from cordseg.dti.outlines import CordMasks, Slices
from cordseg.dti.parameters import SIDES, Parameters
from cordseg.dti.restoration import Restoration, restore
from cordseg.dti.result import DtiResult
from cordseg.dti.robust.cyst import find_cysts
from cordseg.dti.robust.search import find_cords, outline_again
from cordseg.dti.robust.white_matter import WhiteMatter, find_white_matter
from cordseg.dti.scan import FittedScan
from cordseg.dti.segments import CORD, CYST, DORSAL_COLUMN, GRAY, HEMORRHAGE, PARTS, SPARED
from cordseg.dti.stack import AxialStack
from cordseg.dti.tube import chosen_cord, with_other_cords
from cordseg.errors import RefusedError
from cordseg.grids import Box
from cordseg.image import DiffusionImage, Image, Images, Point, as_images, as_point, main_image
from cordseg.stage_cache import StageCache

Progress = Callable[[float, str], None]
"""Takes the fraction done and what is being done. To cancel, raise an exception from it."""
Edits = dict[str, np.ndarray]
"""Stacks of masks that a person drew, by segment."""
MIN_IN_PLANE = 0.5
"""The share of a dorsal direction that must lie in the slices' plane."""
AUTOMATIC, DEFAULTS = Corrections(), Parameters()


@dataclass(frozen=True, eq=False)
class _Tissues:
    """What a method found, with the edits laid over it. All are stacks."""

    cord: np.ndarray
    hemorrhage: np.ndarray
    cyst: np.ndarray

    @property
    def solid(self) -> np.ndarray:
        return self.cord & ~self.hemorrhage & ~self.cyst


class Pipeline:
    """Keeps its slow stages, so a second run repeats only those that the changed corrections reach."""

    def __init__(self, images: Image | Images, parameters: Parameters = DEFAULTS) -> None:
        self.images = as_images(images)
        self.image = main_image(self.images)
        self.parameters = parameters
        self._from_maps = not isinstance(self.image, DiffusionImage) or any(name in self.images for name in given.MAPS)
        self._keep = StageCache()

    def scan(self) -> FittedScan:
        """The tensors, their maps and the mean images, as acquired. They need no cord. A result has them restored."""
        if self._from_maps:
            return self._keep("scan", None, lambda: given.scan_of_maps(self.images))
        image = cast(DiffusionImage, self.image)
        return self._keep("scan", None, lambda: FittedScan.prepare(image, self.parameters.max_b_value))

    def run(self, corrections: Corrections = AUTOMATIC, progress: Progress | None = None) -> DtiResult:
        report = progress or _silent
        report(0, "Fitting tensors")
        scan = self.scan()
        stack = scan.stack
        edits = given.drawn(self.images, given.MASK, stack)
        for name in edits:
            check_segment_name(name)
        edits |= {mask.name: mask.on_grid(stack.shape, stack.to_ras) for mask in corrections.masks}
        if CORD in edits and not edits[CORD].any():
            raise RefusedError("The edited cord mask is empty, or lies outside this scan.")
        searched = stack.box(corrections.crop) if corrections.crop else tuple(slice(0, n) for n in stack.shape)

        each = _counter(report, 0.2, 0.4, "Finding the cord")
        cords = self._keep("search", corrections.crop, lambda: find_cords(scan, searched, each, self.parameters))
        crop = searched if corrections.crop else None
        chosen = chosen_cord([found.cord for found in cords], self.parameters.cord_number, crop, edits.get(CORD))
        results = {chosen: self._result(cords, chosen, searched, corrections, edits, report)}
        for index in set(range(len(cords))) - {chosen}:
            try:
                results[index] = self._result(cords, index, searched, AUTOMATIC, {}, _silent)
            except RefusedError:  # A closer look shows that it is no cord.
                continue
        report(1, "Done")
        return with_other_cords(results, chosen, on_purpose=bool(self.parameters.cord_number or crop or CORD in edits))

    def _result(
        self,
        cords: list[CordMasks],
        index: int,
        searched: Box,
        corrections: Corrections,
        edits: Edits,
        report: Progress,
    ) -> DtiResult:
        """Of one of the cords that the search found."""
        parameters, stack = self.parameters, self.scan().stack
        restoration, outlines = self._restored(cords, index, searched, edits, report)
        scan = restoration.scan
        cord = _edited_cord(outlines, edits)
        human = bool(cord.any()) and quality.looks_human(cord, stack, parameters.voxel_scale)
        obscured = quality.obscured_slices(scan, cord, restoration.noise) if human and restoration.noise else []
        tissues = _edited(outlines, edits, scan, obscured)
        spoiled = sorted({*restoration.spoiled, *obscured})
        white = self._keep(
            f"white {index}",
            (scan, outlines, corrections.masks),
            lambda: find_white_matter(scan, tissues.solid, spoiled, parameters),
        )
        if CORD not in edits:
            has_white = bool(np.delete(white.mask, spoiled, axis=0).any())
            quality.refuse_unless_cord(scan, tissues.cord, searched, has_white, parameters.voxel_scale)
        crop = searched if corrections.crop else stages.automatic_crop(tissues.cord, stack)
        side = self._dorsal_side(corrections, scan, tissues, white, human)
        tilts = tilt_degrees(tissues.cord, stack, white.fibres)
        setting = Setting(stack, side.direction, parameters.voxel_scale, tilts, spoiled, SPARED in edits, human)

        report(0.7, "Measuring")
        parts, measures = _measured(scan, tissues, white.mask, edits, setting, replace(parameters, method="robust"))
        masks = {**outlines.stages, "White matter seeds": white.seeds, "White matter class": white.mask}
        slow = doubts.slow_throughout(parts, scan, spoiled, parameters)
        warnings = [
            *dict.fromkeys(warning for image in self.images.values() for warning in image.slabs[0].warnings),
            *quality.outline_warnings(tissues.cord, searched, stack, parameters.voxel_scale),
            *doubts.diffusion_warnings(scan, tissues.cord, white, measures, slow),
            *doubts.floor_warnings(restoration, parts, measures),
            *doubts.slice_warnings(restoration.spoiled, obscured, tissues.cord, stack),
            *doubts.lesion_warnings(parts, measures.lesion, stack, human),
        ]
        if parameters.method == "published":
            # As printed, it corrects nothing. Its crop and dorsal side, which the paper set by hand, are the default's.
            scan, default = self.scan(), (parts, measures)
            restoration = replace(restoration, scan=scan, motion=None)
            tissues, white_class, masks = self._published(index, tissues.cord, crop, side, edits, report)
            parts, measures = _measured(scan, tissues, white_class, edits, setting, parameters)
            warnings += doubts.published_warnings(parts, measures, *default, stack)
        measures = with_acquisition(measures, restoration, parts > 0, setting)

        dorsal = stack.plane @ side.direction
        side_name = max(SIDES, key=lambda name: dorsal @ SIDES[name])
        if not side.sure:
            warnings.append(f"The dorsal side is uncertain: it was taken as the header's {side_name}. Check or set it.")
        regions = given.drawn(self.images, given.REGION, stack)
        return DtiResult(
            images=self.images,
            parameters=parameters,
            corrections=corrections,
            warnings=tuple(warnings),
            tables=measures.tables | given.drawn_tables(regions, _stacked_maps(scan), setting),
            summary=measures.summary | {"dorsal_side": side_name, "low_ad_throughout": yes(slow is not None)},
            maps={name: scan.maps[name] for name in UNITS} if self._from_maps else scan.maps,
            parts=stack.on_scan(parts),
            scan=scan,
            stages={name: stack.on_scan(mask) for name, mask in masks.items()},
            crop=stack.corners(crop),
            dorsal=as_point(dorsal),
        )

    def _restored(
        self, cords: list[CordMasks], index: int, searched: Box, edits: Edits, report: Progress
    ) -> tuple[Restoration, CordMasks]:
        """The scan restored around a cord, and the cord as outlined on that. A cord drawn elsewhere takes its place."""
        scan, rough, guide = self.scan(), cords[index], cords[index].cord
        if CORD not in edits:
            quality.refuse_unless_cord_sized(guide, scan.stack, self.parameters.voxel_scale)
        elif elsewhere := (guide & edits[CORD]).sum() < max(guide.sum(), edits[CORD].sum()) / 4:
            guide = edits[CORD]
        if self._from_maps:
            return self._keep("maps", None, lambda: Restoration(scan)), rough

        def compute() -> tuple[Restoration, CordMasks]:
            each = _counter(report, 0.4, 0.6, "Correcting motion")
            restoration = restore(scan, guide, range(len(guide))[searched[0]], self.parameters.correct_motion, each)
            if not restoration.changed_pictures:
                return restoration, rough
            each = _counter(report, 0.6, 0.7, "Outlining the cord")
            again = outline_again(restoration.scan, searched, guide, len(cords) > 1, each)
            return restoration, again if again.cord.any() else rough

        return self._keep(f"restored {index}", (rough, CORD in edits and elsewhere and guide.tobytes()), compute)

    def _dorsal_side(
        self, corrections: Corrections, scan: FittedScan, tissues: _Tissues, white: WhiteMatter, human: bool
    ) -> DorsalSide:
        stack = scan.stack
        if direction := corrections.dorsal or SIDES.get(self.parameters.dorsal_side):
            return _given_side(direction, stack)
        header = stack.in_plane(SIDES["posterior"]) if human else None
        return estimate_dorsal(stack.view(scan.b0), tissues.cord, white.mask, stack.pixel, header)

    def _published(
        self, index: int, cord: np.ndarray, crop: Box, side: DorsalSide, edits: Edits, report: Progress
    ) -> tuple[_Tissues, np.ndarray, dict[str, np.ndarray]]:
        """The paper's tissues, white class and stages, in the slices that have a cord: it would find one in any."""
        scan, slices = self.scan(), np.flatnonzero(cord.any(axis=(1, 2)))
        each = _counter(report, 0.7, 0.85, "Outlining as published")
        outlines = self._keep(
            f"published {index}",
            (scan.stack.corners(crop), tuple(slices), tuple(side.direction)),
            lambda: stages.published_outlines(scan, crop, each(slices), side.direction, self.parameters),
        )
        tissues = _edited(outlines, edits, None, [])
        if not tissues.cord.any():
            raise RefusedError("The published method found no cord: nothing is bright on both b0 and the DWIs.")
        each = _counter(report, 0.85, 0.95, "Classifying white matter as published")
        white = stages.published_white_class(scan, tissues.solid, each, self.parameters)
        return tissues, white, {**outlines.stages, "White matter class": white}


def _silent(_fraction: float, _text: str) -> None:
    """Progress that no one follows."""


def _counter(report: Progress, start: float, stop: float, text: str) -> Slices:
    reached = start

    def each(slices: Iterable[int]) -> Iterator[int]:
        nonlocal reached
        indices = list(slices)
        for done, index in enumerate(indices):
            reached = max(reached, start + (stop - start) * done / len(indices))
            report(reached, text)
            yield index

    return each


def _given_side(direction: Point, stack: AxialStack) -> DorsalSide:
    in_plane = stack.in_plane(direction)
    length = np.linalg.norm(in_plane)
    if length <= MIN_IN_PLANE * np.linalg.norm(direction):
        raise RefusedError(
            "The dorsal side must lie in the plane of the slices, but the one given points along the cord."
        )
    return DorsalSide(in_plane / length, sure=True)


def _edited_cord(outlines: CordMasks, edits: Edits) -> np.ndarray:
    """An edited cord bounds its parts. Any other grows to hold the edited ones."""
    return edits[CORD] if CORD in edits else np.logical_or.reduce([outlines.cord, *edits.values()])


def _edited(outlines: CordMasks, edits: Edits, scan: FittedScan | None, obscured: list[int]) -> _Tissues:
    """With no `scan`, no cyst is sought. In the `obscured` slices, dark patches are taken for artefacts."""
    cord = _edited_cord(outlines, edits)
    unclaimed = cord & ~np.logical_or.reduce([np.zeros_like(cord), *(edits[name] for name in edits if name in PARTS)])
    unclaimed[obscured] = False
    hemorrhage = cord & edits.get(HEMORRHAGE, outlines.hemorrhage & unclaimed)
    if CYST in edits or scan is None:
        return _Tissues(cord, hemorrhage, cord & edits.get(CYST, False))
    return _Tissues(cord, hemorrhage, find_cysts(scan, cord, hemorrhage) & unclaimed)


def _stacked_maps(scan: FittedScan) -> dict[str, np.ndarray]:
    return {name: scan.stack.view(scan.maps[name]) for name in UNITS}


def _measured(
    scan: FittedScan, tissues: _Tissues, white: np.ndarray, edits: Edits, setting: Setting, parameters: Parameters
) -> tuple[np.ndarray, Measures]:
    """Label the cord. Edited parts lie over those found, and what no part claims is gray or injured matter."""
    cord = tissues.cord
    if parameters.axial_threshold_um2_ms:
        white = stages.above_threshold(scan, tissues.solid, cord & ~tissues.cyst, parameters.axial_threshold_um2_ms)
    spared, column = stages.split_white(white, cord, scan.stack, setting.dorsal, parameters)
    parts = cord * np.uint8(PARTS[GRAY])
    for name, mask in {
        SPARED: spared,
        DORSAL_COLUMN: column,
        HEMORRHAGE: tissues.hemorrhage,
        CYST: tissues.cyst,
    }.items():
        if name not in edits:
            parts[mask] = PARTS[name]
    for name, label in PARTS.items():
        if name in edits:
            parts[edits[name] & cord] = label
    return parts, measure(parts, _stacked_maps(scan), setting)
