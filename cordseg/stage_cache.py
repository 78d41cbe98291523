"""A pipeline's memory of its stages, so that a correction repeats only those that it reaches."""

from collections.abc import Callable, Hashable
from typing import Any, TypeVar

T = TypeVar("T")


class StageCache:
    """The last result of each stage."""

    def __init__(self) -> None:
        self._kept: dict[str, tuple[Hashable, Any]] = {}

    def __call__(self, stage: str, inputs: Hashable, compute: Callable[[], T]) -> T:
        """Stage results compare by identity, so one among `inputs` stands for everything before it."""
        if stage not in self._kept or self._kept[stage][0] != inputs:
            self._kept[stage] = (inputs, compute())
        return self._kept[stage][1]
