"""What both workflows return, in the form that files, pages and Slicer nodes are made from."""

from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np

from cordseg.image import Image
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
    terminology: str = ""
    """Slicer's serialised terminology entry, if there is a code for this structure."""


@dataclass(frozen=True, eq=False)
class Segmentation:
    """Segments on the input's voxel grid. Those that overlap lie in different layers."""

    layers: tuple[np.ndarray, ...]
    """uint8 label maps, each of the image's shape."""
    segments: tuple[Segment, ...]

    def mask(self, name: str) -> np.ndarray:
        segment = {segment.name: segment for segment in self.segments}[name]
        return self.layers[segment.layer] == segment.value


@dataclass(frozen=True, eq=False, kw_only=True)
class Result:
    workflow: ClassVar[str]
    """`cervical` or `dti`."""

    image: Image
    parameters: BaseParameters
    corrections: Any
    """The workflow's `Corrections`: a frozen dataclass with at least `confirmed` and `excluded`."""
    warnings: tuple[str, ...]
    """Each says why, and where, a person must look."""
    tables: dict[str, Table]
    """By file stem. There is always `measurements`."""
    summary: dict[str, Cell]
    """The figures that hold for the whole scan."""
    maps: dict[str, np.ndarray] = field(default_factory=dict)
    """Further volumes on the input's grid, by file stem."""

    @property
    def segmentation(self) -> Segmentation:
        raise NotImplementedError

    @property
    def status(self) -> str:
        """`review` while there is a warning that no person has confirmed, else `ok`."""
        return "review" if self.warnings and not self.corrections.confirmed else "ok"
