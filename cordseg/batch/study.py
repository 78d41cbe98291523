"""A scan's place in a study."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

Day = float | str
"""A number where the study gives one, else its own word, such as `baseline`; empty if there is none."""

_NUMBER = re.compile(r"[+-]?(\d{1,9}([.,]\d*)?|[.,]\d+)([eE][+-]?\d\d?)?", re.ASCII)


@dataclass(frozen=True, kw_only=True)
class StudyScan:
    path: Path
    """Absolute."""
    options: dict[str, Any] = field(default_factory=dict)
    """Keywords of the workflow's reader."""
    subject: str = ""
    group: str = ""
    day: Day = ""
    details: dict[str, str] = field(default_factory=dict)
    """The other columns of its row in the study sheet."""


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


def natural_order(value: object) -> list[tuple[bool, float | str]]:
    """A sort key by which mouse 2 comes before mouse 10."""
    if isinstance(value, int | float):
        return [(False, ""), (True, value)]
    parts = re.split(r"([0-9]+)", str(value).casefold())
    return [(True, float(part)) if index % 2 else (False, part) for index, part in enumerate(parts)]
