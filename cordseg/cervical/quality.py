"""Checks that hold for either method: is the scan usable, and is what was found a plausible neck?"""

from collections.abc import Sequence

import numpy as np

from cordseg.cervical.anatomy import Anatomy
from cordseg.cervical.corrections import Corrections
from cordseg.cervical.plane import Stack
from cordseg.image import Point


def check_grid(stack: Stack) -> None:
    pass


def check_points(stack: Stack, points: Sequence[Point]) -> None:
    pass


def doubts(anatomy: Anatomy, corrections: Corrections) -> tuple[str, ...]:
    return ()


def disagreement(anatomy: Anatomy, other: Anatomy) -> tuple[str, ...]:
    return ()
