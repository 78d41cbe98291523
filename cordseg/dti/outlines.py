"""What both methods find before they classify white matter."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field

import numpy as np

Slices = Callable[[Iterable[int]], Iterator[int]]
"""Passes slice indices through, reporting progress as it does."""


@dataclass(frozen=True, eq=False)
class CordMasks:
    """Masks of a whole stack."""

    cord: np.ndarray
    """With any hemorrhage."""
    hemorrhage: np.ndarray
    stages: dict[str, np.ndarray] = field(default_factory=dict)

    @classmethod
    def blank(cls, shape: tuple[int, ...]) -> "CordMasks":
        return cls(np.zeros(shape, bool), np.zeros(shape, bool))

    def stage(self, name: str) -> np.ndarray:
        """An intermediate mask to draw in. It starts empty."""
        return self.stages.setdefault(name, np.zeros(self.cord.shape, bool))
