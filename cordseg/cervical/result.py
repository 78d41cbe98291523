"""The result of the cervical workflow."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from cordseg.cervical.anatomy import Anatomy
from cordseg.cervical.masks import rasterise
from cordseg.cervical.measures import Measures
from cordseg.edited_mask import EditedMask
from cordseg.image import Point
from cordseg.result import Result, Segmentation


class Place(NamedTuple):
    level: str
    position: Point
    """The middle of the cord there."""


@dataclass(frozen=True, eq=False, kw_only=True)
class CervicalResult(Result):
    workflow = "cervical"

    anatomy: Anatomy
    measures: Measures
    masks: tuple[EditedMask, ...] = ()
    """Those that were measured: the corrections', and any that came with the scan."""
    warning_places: dict[str, tuple[Place, ...]] = field(default_factory=dict)
    """Where to look, for each of `warnings` that is about some levels rather than the whole scan."""

    @cached_property
    def segmentation(self) -> Segmentation:
        """Made on first use, because the preview after a drag does not need it."""
        drawn = rasterise(self.anatomy)
        segments = {segment.name: segment for segment in drawn.segments}
        for mask in (*self.masks, *self.corrections.column_masks):  # Handed back as they were given.
            if segment := segments.get(mask.name):
                layer = drawn.layers[segment.layer]
                layer[layer == segment.value] = 0
                layer[mask.on_grid(self.image.shape, self.image.to_ras)] = segment.value
        return drawn
