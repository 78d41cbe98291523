"""What every workflow's corrections hold: a person's decision. Standard library only."""

from dataclasses import dataclass, replace
from typing import ClassVar


@dataclass(frozen=True, kw_only=True)
class BaseCorrections:
    """A workflow's subclass adds what a user can change, each field with a default and in patient coordinates."""

    workflow: ClassVar[str]

    confirmed: bool = False
    """A person looked at this result and accepted it."""
    excluded: str | None = None
    """Why a person left this scan out."""

    @property
    def has_edits(self) -> bool:
        return replace(self, confirmed=False, excluded=None) != type(self)()
