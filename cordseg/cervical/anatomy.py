"""What the stages find. All positions are plane points; a curve has shape (n, 2) and runs from head to foot."""

from dataclasses import dataclass

import numpy as np

from cordseg.cervical.levels import body_name
from cordseg.cervical.plane import Plane


@dataclass(frozen=True, eq=False)
class Edges:
    """The front and back edge of the cord or the canal, as curves with points about a millimetre apart or closer."""

    anterior: np.ndarray
    posterior: np.ndarray


@dataclass(frozen=True, eq=False)
class SignalChange:
    """A stretch of bright cord."""

    edges: Edges
    ratio: float
    """Its brightest part against the normal cord above and below it."""


@dataclass(frozen=True, eq=False)
class Body:
    centre: np.ndarray
    outline: np.ndarray
    """A closed polygon, shape (n, 2)."""
    upper_plate: np.ndarray
    """The end plate as a curve from its front corner to its back corner. For C2, the top of the dens."""
    lower_plate: np.ndarray
    levels: range | None = None
    """More than one level for a fused block; None until it is named."""
    cut_off: bool = False
    """Its lower end plate lies outside the image, so it is only a guess."""

    @property
    def name(self) -> str:
        return body_name(self.levels) if self.levels else ""


@dataclass(frozen=True, eq=False)
class Disc:
    name: str
    centre: np.ndarray
    outline: np.ndarray


@dataclass(frozen=True, eq=False)
class Anatomy:
    plane: Plane
    path: np.ndarray
    """A curve inside the cord."""
    canal: Edges
    """The dural sac, between the limits."""
    cord: Edges
    """Between the limits."""
    bodies: tuple[Body, ...]
    """The named bodies from C2 to T1 that are in view, from the top. Empty if naming failed."""
    discs: tuple[Disc, ...]
    limits: np.ndarray
    """The points of the path at which the measured stretch starts and ends, shape (2, 2)."""
    lesions: tuple[SignalChange, ...] = ()
    grazed: tuple[np.ndarray, ...] = ()
    """A curve down each stretch where the slice misses the middle of the cord. It is outlined, but not measured."""
