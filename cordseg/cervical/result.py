"""The result of the cervical workflow."""

from dataclasses import dataclass
from functools import cached_property

from cordseg.cervical.anatomy import Anatomy
from cordseg.cervical.masks import rasterise
from cordseg.cervical.measures import Measures
from cordseg.result import Result, Segmentation


@dataclass(frozen=True, eq=False, kw_only=True)
class CervicalResult(Result):
    workflow = "cervical"

    anatomy: Anatomy
    measures: Measures

    @cached_property
    def segmentation(self) -> Segmentation:
        """Made on first use, because the preview after a drag does not need it."""
        drawn = rasterise(self.anatomy)
        segments = {segment.name: segment for segment in drawn.segments}
        for mask in (*self.corrections.masks, *self.corrections.column_masks):  # Handed back as they were given.
            if segment := segments.get(mask.name):
                layer = drawn.layers[segment.layer]
                layer[layer == segment.value] = 0
                layer[mask.on_grid(self.image.shape, self.image.to_ras)] = segment.value
        return drawn
