"""A result's figures with their places in the patient, as a workflow describes them for DICOM."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from cordseg.codes import Code

if TYPE_CHECKING:
    import numpy as np

    from cordseg.report.figure import Figure
    from cordseg.result import Cell


@dataclass(frozen=True, eq=False)
class MeasuredPlace:
    """The figures of one level or slice, or of the whole scan."""

    name: str
    site: Code
    cells: Mapping[str, "Cell"]
    """By column, whose name ends in its unit. Empty cells are left out."""
    point: "np.ndarray"
    """In RAS millimetres. The figures are tied to the slice that lies nearest to it."""
    image: str = "scan"
    """The name of the image that they were measured on."""
    lines: Mapping[str, "np.ndarray"] = field(default_factory=dict)
    """By column, the ends of the line along which a length was taken: shape (2, 3), in RAS millimetres."""


@dataclass(frozen=True)
class Measured:
    places: Sequence[MeasuredPlace] = ()
    titles: Mapping[str, str] = field(default_factory=dict)
    """What a reader calls a column, where its name without the unit does not say."""
    pictures: Sequence["Figure"] = ()
    """Those that follow the report's overlay."""
