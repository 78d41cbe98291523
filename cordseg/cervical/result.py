"""The result of the cervical workflow."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from cordseg.cervical.anatomy import Anatomy
from cordseg.cervical.masks import rasterise
from cordseg.cervical.measures import Measures
from cordseg.cervical.measures.rows import POSITION_COLUMNS
from cordseg.cervical.sections.figures import MeasuredSections
from cordseg.cervical.segments import CANAL, CANAL_SEGMENT, CORD, CORD_SEGMENT
from cordseg.cervical.stages import Doubt
from cordseg.edited_mask import EditedMask
from cordseg.image import AXIAL, SCAN, Point, as_point, grids
from cordseg.result import Result, Segmentation, Table


class Place(NamedTuple):
    level: str
    position: Point
    """The middle of the cord there."""


def places_of(doubts: Iterable[Doubt], rows: Table) -> dict[str, tuple[Place, ...]]:
    """By sentence, for the doubts that name levels among the rows of `measurements`."""
    places = [Place(str(row["level"]), as_point(np.array([row[name] for name in POSITION_COLUMNS]))) for row in rows]
    return {d.sentence: own for d in doubts if (own := tuple(place for place in places if place.level in d.levels))}


@dataclass(frozen=True, eq=False, kw_only=True)
class SectionedResult(Result):
    """What every cervical result has, whichever planes were scanned."""

    workflow = "cervical"

    axial: MeasuredSections | None = None
    """A section for each slice of the axial series."""
    grown: MeasuredSections | None = None
    """Sections cut from the sagittal or 3D scan. None if that shows only the midline."""
    warning_places: dict[str, tuple[Place, ...]] = field(default_factory=dict)
    """Where to look, for each of `warnings` that is about some levels rather than the whole scan."""

    @property
    def sections(self) -> MeasuredSections | None:
        """Those of the table `sections`, row for row."""
        return self.axial or self.grown

    def grid_of(self, section: int) -> str:
        """The name, in `cordseg.image.grids`, of the grid that one of `sections` lies on."""
        return self._axial_grids[self.axial.outlined.slabs[section]] if self.axial else SCAN

    @property
    def _axial_grids(self) -> list[str]:
        name = AXIAL if AXIAL in self.images else SCAN
        return list(grids({name: self.images[name]}))

    @cached_property
    def _axial_segmentations(self) -> dict[str, Segmentation]:
        if not self.axial:
            return {}
        cords, canals = (self.axial.outlined.draw(segment) for segment in (CORD, CANAL))
        return {
            grid: Segmentation((cord.view(np.uint8), canal.view(np.uint8)), (CORD_SEGMENT, CANAL_SEGMENT))
            for grid, cord, canal in zip(self._axial_grids, cords, canals, strict=True)
        }

    @property
    def segmentations(self) -> dict[str, Segmentation]:
        return {SCAN: self.segmentation} | self._axial_segmentations


@dataclass(frozen=True, eq=False, kw_only=True)
class AxialResult(SectionedResult):
    """Of an axial series alone."""

    @property
    def segmentation(self) -> Segmentation:
        return self._axial_segmentations[SCAN]


@dataclass(frozen=True, eq=False, kw_only=True)
class CervicalResult(SectionedResult):
    """Of a sagittal or 3D scan, with or without an axial series."""

    anatomy: Anatomy
    measures: Measures
    masks: tuple[EditedMask, ...] = ()
    """Those that were measured: the corrections', and any that came with the scan."""

    @cached_property
    def segmentation(self) -> Segmentation:
        """Made on first use, because the preview after a drag does not need it."""
        drawn = rasterise(self.anatomy)
        segments = {segment.name: segment for segment in drawn.segments}
        if self.grown:
            for segment_in_3d in (CORD_SEGMENT, CANAL_SEGMENT):
                drawn.layers[segment_in_3d.layer][...] = self.grown.outlined.draw(segment_in_3d.name)[0]
        for mask in (*self.masks, *self.corrections.column_masks):  # Handed back as they were given.
            if (segment := segments.get(mask.name)) and not (self.grown and mask.name in (CORD, CANAL)):
                layer = drawn.layers[segment.layer]
                layer[layer == segment.value] = 0
                layer[mask.on_grid(self.image.shape, self.image.to_ras)] = segment.value
        return drawn
