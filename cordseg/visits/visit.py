"""A visit as its result folder holds it, and what a workflow makes of several."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from PIL import Image

from cordseg.report.figure import label_places
from cordseg.report.markup import Markup
from cordseg.result import Cell
from cordseg.results import OVERLAY
from cordseg.results.tables import read_table


@dataclass(frozen=True, eq=False)
class Visit:
    name: str
    """Unlike that of any other visit in the comparison."""
    folder: Path
    record: dict[str, Any]
    """Its `result.json`."""

    @cached_property
    def levels(self) -> dict[str, dict[str, Any]]:
        """The rows of its measurements, by their `level`."""
        return {str(row["level"]): row for row in read_table(self.folder / "measurements.csv")}

    @cached_property
    def label_places(self) -> dict[str, list[float]]:
        """The x and y, in pixels, of each label of its overlay. Empty in a result of release 0.1.0."""
        with Image.open(self.folder / OVERLAY) as picture:
            return label_places(picture)


@dataclass(frozen=True)
class Change:
    finding: str
    """What changed from the first visit to the last, in words."""
    rows: Sequence[dict[str, Cell]]
    """Those of `change.csv`."""
    warnings: tuple[str, ...]
    """Each says why a person must look before the figures are used."""
    evidence: Callable[[], Markup]
    """Draws the pictures, charts and tables of its page."""

    @property
    def status(self) -> str:
        return "review" if self.warnings else "ok"


Comparer = Callable[[Sequence[Visit]], Change]
"""Takes two or more visits, earliest first."""
