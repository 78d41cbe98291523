"""The result of the cervical workflow."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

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
        layers, segments = list(drawn.layers), {segment.name: segment for segment in drawn.segments}
        for mask in self.corrections.masks:  # Each has a layer to itself, and is handed back as it was given.
            segment = segments[mask.name]
            layers[segment.layer] = mask.on_grid(self.image.shape, self.image.to_ras) * np.uint8(segment.value)
        return Segmentation(tuple(layers), drawn.segments)
