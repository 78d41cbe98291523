"""What a user changed, in patient coordinates, so that it outlives any change of method or parameters."""

from dataclasses import dataclass

import numpy as np

from cordseg.cervical.levels import levels_of
from cordseg.cervical.segments import CANAL, CORD
from cordseg.corrections import BaseCorrections
from cordseg.edited_mask import EditedMask
from cordseg.errors import RefusedError
from cordseg.image import Point


@dataclass(frozen=True)
class BodyMark:
    """The centre of a vertebral body. It moves the detected body that it falls in, or else adds one."""

    position: Point
    name: str | None = None
    """`C3`, or `C5+C6` for a fused block. Bodies with no name are counted from the nearest named one above."""

    def __post_init__(self) -> None:
        if self.name is not None:
            levels_of(self.name)


@dataclass(frozen=True)
class Corrections(BaseCorrections):
    workflow = "cervical"

    slice_point: Point | None = None
    """Any point in the sagittal slice to use."""
    cord_points: tuple[Point, ...] = ()
    bodies: tuple[BodyMark, ...] = ()
    removed_bodies: tuple[Point, ...] = ()
    """A point in each detected body that is not one."""
    shift: int = 0
    """Added to every level after naming: +1 turns C3 into C4."""
    anterior_points: tuple[Point, ...] = ()
    """Points that the canal's front edge must pass through."""
    posterior_points: tuple[Point, ...] = ()
    upper_limit: Point | None = None
    """A point level with the top of the stretch of canal to measure."""
    lower_limit: Point | None = None
    reference_above: str | None = None
    """The body whose depths are the upper reference of MCC and MSCC."""
    reference_below: str | None = None
    masks: tuple[EditedMask, ...] = ()
    """The cord or the canal, edited or made by another tool. They are measured as they are."""
    column_masks: tuple[EditedMask, ...] = ()
    """Bodies and discs that a user redrew. They replace the segments of their names, and change no measure."""

    def __post_init__(self) -> None:
        if not np.isfinite(self.points).all():
            raise RefusedError("Every corrected point must be given as three finite numbers.")
        for mask in self.masks:
            if mask.name not in (CORD, CANAL):
                raise RefusedError(f"An edited mask must be {CORD} or {CANAL}, not {mask.name!r}.")

    @property
    def points(self) -> list[Point]:
        """Every position that the user gave."""
        single = [point for point in (self.slice_point, self.upper_limit, self.lower_limit) if point is not None]
        several = (*self.cord_points, *self.removed_bodies, *self.anterior_points, *self.posterior_points)
        return [*single, *several, *(mark.position for mark in self.bodies)]
