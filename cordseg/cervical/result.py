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
        return rasterise(self.anatomy)
