"""What a user changed, in patient coordinates, so that it outlives any change of method or parameters."""

from dataclasses import dataclass

from cordseg.cervical.levels import levels_of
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
class Corrections:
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
    confirmed: bool = False
    """A person looked at this result and accepted it."""
    excluded: str | None = None
    """Why a person left this study out."""
