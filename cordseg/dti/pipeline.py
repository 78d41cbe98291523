"""From a diffusion scan and a user's corrections to a result."""

from collections.abc import Callable, Iterable, Iterator
from typing import cast

import numpy as np

from cordseg.dti import quality, stages
from cordseg.dti.corrections import Corrections
from cordseg.dti.dorsal import DorsalSide, estimate_dorsal
from cordseg.dti.measures import UNITS, measure
from cordseg.dti.outlines import CordMasks, Slices
from cordseg.dti.parameters import SIDES, Parameters
from cordseg.dti.result import DtiResult
from cordseg.dti.robust.search import find_cord
from cordseg.dti.robust.white_matter import find_white_matter
from cordseg.dti.scan import FittedScan
from cordseg.dti.segments import CORD, DORSAL_COLUMN, GRAY, HEMORRHAGE, PARTS, SPARED
from cordseg.dti.stack import AxialStack
from cordseg.errors import RefusedError
from cordseg.grids import Box
from cordseg.image import DiffusionImage, Images, Point, as_images, as_point, main_image
from cordseg.stage_cache import StageCache

Progress = Callable[[float, str], None]
"""Takes the fraction done and what is being done. To cancel, raise an exception from it."""
MIN_IN_PLANE = 0.5
"""The share of a dorsal direction that must lie in the slices' plane."""
AUTOMATIC, DEFAULTS = Corrections(), Parameters()


class Pipeline:
    """Keeps its slow stages, so a second run repeats only those that the changed corrections reach."""

    def __init__(self, images: DiffusionImage | Images, parameters: Parameters = DEFAULTS) -> None:
        self.images = as_images(images)
        self.image = cast(DiffusionImage, main_image(self.images))
        self.parameters = parameters
        self._keep = StageCache()

    def scan(self) -> FittedScan:
        """The tensors, their maps and the mean images. They need no cord."""
        return self._keep("scan", None, lambda: FittedScan.prepare(self.image, self.parameters.max_b_value))

    def run(self, corrections: Corrections = AUTOMATIC, progress: Progress | None = None) -> DtiResult:
        report = progress or (lambda fraction, text: None)
        parameters = self.parameters
        report(0, "Fitting tensors")
        scan = self.scan()
        stack = scan.stack
        edits = {mask.name: mask.on_grid(stack.shape, stack.to_ras) for mask in corrections.masks}
        searched = stack.box(corrections.crop) if corrections.crop else tuple(slice(0, n) for n in stack.shape)

        # Both methods take their crop and dorsal side, which the paper set by hand, from the robust stages.
        each = _counter(report, 0.3, 0.5, "Outlining the cord")
        outlines, like_white = self._keep(
            "robust", corrections.crop, lambda: find_cord(scan, searched, each, parameters)
        )
        cord, hemorrhage = _edited(outlines, edits)
        if edits:
            like_white = find_white_matter(scan, cord & ~hemorrhage, parameters)
        has_white = bool(like_white.mask.any())
        if CORD not in edits:
            quality.refuse_unless_cord(scan, cord, searched, has_white, parameters.voxel_scale)
        elif not cord.any():
            raise RefusedError("The edited cord mask is empty, or lies outside this scan.")
        crop = searched if corrections.crop else stages.automatic_crop(cord, stack)
        human = quality.looks_human(cord, stack, parameters.voxel_scale)
        side = self._dorsal_side(corrections, cord, like_white.mask, human)

        robust_cord, white, shown = cord, like_white.mask, {"White matter seeds": like_white.seeds}
        if parameters.method == "published":
            outlines = self._published(cord, crop, side, _counter(report, 0.5, 0.75, "Outlining as published"))
            cord, hemorrhage = _edited(outlines, edits)
            if not cord.any():
                raise RefusedError("The published method found no cord: nothing is bright on both b0 and the DWIs.")
            each = _counter(report, 0.75, 0.9, "Classifying white matter as published")
            white, shown = stages.published_white_class(scan, cord & ~hemorrhage, each, parameters), {}
        if parameters.axial_threshold_um2_ms:
            white, shown = stages.above_threshold(scan, cord, hemorrhage, parameters.axial_threshold_um2_ms), {}

        report(0.9, "Measuring")
        spared, column = stages.split_white(white, cord, stack, side.direction, parameters)
        parts = _parts(cord, {SPARED: spared, DORSAL_COLUMN: column, HEMORRHAGE: hemorrhage}, edits)
        maps = {name: stack.view(scan.maps[name]) for name in UNITS}
        measures = measure(parts, maps, stack, side.direction, parameters.voxel_scale, like_white.spoiled)
        dorsal = stack.plane @ side.direction
        side_name = max(SIDES, key=lambda name: dorsal @ SIDES[name])
        warnings = [
            *self.image.warnings,
            *quality.outline_warnings(cord, searched, stack, parameters.voxel_scale),
            *quality.diffusion_warnings(scan, cord, has_white, like_white.fibres),
            *quality.lesion_warnings(parts, measures.lesion, like_white.spoiled, stack, human),
        ]
        if parameters.method == "published":
            warnings += quality.published_warnings(parts, robust_cord, like_white.mask, stack)
        if not side.sure:
            warnings.append(f"The dorsal side is uncertain: it was taken as the header's {side_name}. Check or set it.")
        masks = {**outlines.stages, **shown, "White matter class": white}
        report(1, "Done")
        return DtiResult(
            images=self.images,
            parameters=parameters,
            corrections=corrections,
            warnings=tuple(warnings),
            tables=measures.tables,
            summary=measures.summary | {"dorsal_side": side_name},
            maps=scan.maps,
            parts=stack.on_scan(parts),
            b0=scan.b0,
            mean_dwi=scan.mean_dwi,
            stages={name: stack.on_scan(mask) for name, mask in masks.items()},
            crop=stack.corners(crop),
            dorsal=as_point(dorsal),
            stack=stack,
        )

    def _dorsal_side(self, corrections: Corrections, cord: np.ndarray, white: np.ndarray, human: bool) -> DorsalSide:
        scan = self.scan()
        stack = scan.stack
        if given := corrections.dorsal or SIDES.get(self.parameters.dorsal_side):
            return _given_side(given, stack)
        header = stack.in_plane(SIDES["posterior"]) if human else None
        return estimate_dorsal(stack.view(scan.b0), cord, white, stack.pixel, header)

    def _published(self, cord: np.ndarray, crop: Box, side: DorsalSide, each: Slices) -> CordMasks:
        """The paper's outlines in the slices that have a cord: its two classes would find one in any other, too."""
        scan, slices = self.scan(), np.flatnonzero(cord.any(axis=(1, 2)))
        return self._keep(
            "published",
            (scan.stack.corners(crop), tuple(slices), tuple(side.direction)),
            lambda: stages.published_outlines(scan, crop, each(slices), side.direction, self.parameters),
        )


def _counter(report: Progress, start: float, stop: float, text: str) -> Slices:
    def each(slices: Iterable[int]) -> Iterator[int]:
        indices = list(slices)
        for done, index in enumerate(indices):
            report(start + (stop - start) * done / len(indices), text)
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


def _edited(outlines: CordMasks, edits: dict[str, np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """The cord and its hemorrhage. An edited cord bounds its parts; any other grows to hold the edited ones."""
    cord = edits[CORD] if CORD in edits else np.logical_or.reduce([outlines.cord, *edits.values()])
    tissue = np.logical_or.reduce([np.zeros_like(cord), *(edits[name] for name in edits if name in PARTS)])
    return cord, cord & edits.get(HEMORRHAGE, outlines.hemorrhage & ~tissue)


def _parts(cord: np.ndarray, found: dict[str, np.ndarray], edits: dict[str, np.ndarray]) -> np.ndarray:
    """Label the cord. Edited parts lie over those found, and what no part claims is gray or injured matter."""
    parts = cord * np.uint8(PARTS[GRAY])
    for name, mask in found.items():
        if name not in edits:
            parts[mask] = PARTS[name]
    for name, label in PARTS.items():
        if name in edits:
            parts[edits[name] & cord] = label
    return parts
