"""What a workflow tells a cohort about its columns."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Listed:
    """A figure of the summary that the cohort's page shows, sorts and filters by."""

    name: str
    title: str
    decimals: int = 1
    worst: str = ""
    """`low` or `high`, if the list starts with that end of this figure."""
    severe_from: float | None = None
    """A value that reaches this stands out."""
    bounded_by: tuple[str, ...] = ()
    """It is only a lower bound where one of these figures is `yes`."""


@dataclass(frozen=True)
class Overview:
    meanings: Mapping[str, str] = field(default_factory=dict)
    """By column, or by `table.column` where tables differ. A column's unit is the end of its name."""
    listed: Sequence[Listed] = ()
    """Those that no scan has are left out."""
    spread: Mapping[str, str] = field(default_factory=dict)
    """The tables that the wide table lays side by side, each with the column that names its rows."""
