"""What a workflow returns, in the form that files, pages and Slicer nodes are made from."""

from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np

from cordseg.codes import Coding
from cordseg.image import SCAN, Image, Images, main_image
from cordseg.parameters import BaseParameters

Cell = str | float | int | None
"""None is a value that could not be measured."""
Table = tuple[dict[str, Cell], ...]
"""Rows with the same keys, in column order. A column's name ends in its unit."""


@dataclass(frozen=True)
class Segment:
    name: str
    layer: int
    value: int
    colour: tuple[int, int, int]
    coding: Coding


@dataclass(frozen=True, eq=False)
class Segmentation:
    """Segments on one image's voxel grid. Those that overlap lie in different layers."""

    layers: tuple[np.ndarray, ...]
    """uint8 label maps, each of the image's shape."""
    segments: tuple[Segment, ...]

    def mask(self, name: str) -> np.ndarray:
        segment = {segment.name: segment for segment in self.segments}[name]
        return self.layers[segment.layer] == segment.value


@dataclass(frozen=True, eq=False, kw_only=True)
class Result:
    workflow: ClassVar[str]
    """The name of the workflow that gives this kind of result."""

    images: Images
    parameters: BaseParameters
    corrections: Any
    """The workflow's subclass of `BaseCorrections`."""
    warnings: tuple[str, ...]
    """Each says why, and where, a person must look."""
    tables: dict[str, Table]
    """By file stem. There is always `measurements`."""
    summary: dict[str, Cell]
    """The figures that hold for the whole scan."""
    maps: dict[str, np.ndarray] = field(default_factory=dict)
    """Further volumes on the grid of `image`, by file stem."""

    @property
    def image(self) -> Image:
        return main_image(self.images)

    @property
    def segmentation(self) -> Segmentation:
        """On the grid of `image`."""
        raise NotImplementedError

    @property
    def segmentations(self) -> dict[str, Segmentation]:
        """By the name, in `cordseg.image.grids`, of the grid that each lies on."""
        return {SCAN: self.segmentation}

    @property
    def status(self) -> str:
        """`review` while there is a warning that no person has confirmed, else `ok`."""
        return "review" if self.warnings and not self.corrections.confirmed else "ok"
