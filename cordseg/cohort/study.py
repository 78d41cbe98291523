"""A scan's place in a study, and where it stands."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from cordseg.report.markup import Markup
from cordseg.result import Cell
from cordseg.results.aliases import Veil

Day = float | str
"""A number where the study gives one, else its own word, such as `baseline`; empty if there is none."""

_NUMBER = re.compile(r"[+-]?(\d{1,9}([.,]\d*)?|[.,]\d+)([eE][+-]?\d\d?)?", re.ASCII)


@dataclass(frozen=True, kw_only=True)
class StudyScan:
    path: Path
    """Absolute. It may name the patient, so write `shown` instead."""
    options: dict[str, Any] = field(default_factory=dict)
    """Keywords of the workflow's reader."""
    subject: str = ""
    group: str = ""
    day: Day = ""
    details: dict[str, str] = field(default_factory=dict)
    """The other columns of its row in the study sheet."""
    study: str = ""
    """A digest by which a DICOM study is known wherever it lies."""
    veil: Veil = field(default_factory=Veil, compare=False, repr=False)

    @property
    def paths(self) -> list[Path]:
        """Its own, and those among its options."""
        return [self.path, *(value for value in self.options.values() if isinstance(value, Path))]

    @property
    def shown(self) -> Path:
        """Its path as it may be written."""
        return self.veil.cover(self.path)


@dataclass(frozen=True, kw_only=True)
class Entry(StudyScan):
    name: str
    folder: Path
    status: str
    """`ok`, `review`, `refused` or `failed`; or `pending`, until a batch that was stopped is run again."""
    warnings: tuple[str, ...]
    """Or, for a scan with no result, the reason."""
    confirmed: bool = False
    excluded: str | None = None
    corrected: bool = False
    summary: dict[str, Cell] = field(default_factory=dict)
    parameters: dict[str, Any] = field(default_factory=dict)
    """Those of its result, which are the batch's unless a reviewer chose others."""
    software_version: str = ""
    tables: tuple[str, ...] = ()
    """The names of its CSV files."""

    @property
    def has_result(self) -> bool:
        return self.status in ("ok", "review")

    @property
    def counts(self) -> bool:
        """Whether its measures go into the cohort's tables."""
        return self.has_result and self.excluded is None

    @property
    def flagged(self) -> bool:
        """Whether it waits for a person."""
        return self.status != "ok" and self.excluded is None


@dataclass(frozen=True)
class CohortPart:
    """What a workflow adds to a batch's folder."""

    tables: Mapping[str, Sequence[Mapping[str, Cell]]] = field(default_factory=dict)
    """By file stem."""
    section: Markup | None = None
    """For the cohort's page."""
    charts: Mapping[str, str] = field(default_factory=dict)
    """Whole SVG files, by file stem."""


def located(path: Path) -> Path:
    """An absolute path that keeps a link's own name, beside which lie its gradient files in an annexed dataset."""
    return path.resolve() if path.name in ("", "..") else path.parent.resolve() / path.name


def parse_number(text: str) -> float | None:
    """A number with a decimal point or comma, or None."""
    text = text.replace("\N{MINUS SIGN}", "-")
    if not _NUMBER.fullmatch(text):
        return None
    value = float(text.replace(",", "."))
    return int(value) if value.is_integer() else value


def parse_day(text: str) -> Day:
    number = parse_number(text)
    return text if number is None else number
