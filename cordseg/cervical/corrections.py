"""What a user changed, in patient coordinates, so that it outlives any change of method or parameters."""

from dataclasses import dataclass, replace

import numpy as np

from cordseg.cervical.corners import CORNERS
from cordseg.cervical.levels import levels_of
from cordseg.cervical.segments import CANAL, CORD, SIGNAL_CHANGE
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
class CornerMark:
    """A corner of a vertebral body. It moves the nearest corner of its kind."""

    position: Point
    corner: str

    def __post_init__(self) -> None:
        if self.corner not in CORNERS:
            raise RefusedError(f"A body's corner must be one of {', '.join(CORNERS)}, not {self.corner!r}.")


@dataclass(frozen=True)
class GradeMark:
    """A clinician's own Kang grade. It stands beside the suggested one, and changes no figure."""

    level: str
    grade: int

    def __post_init__(self) -> None:
        if self.grade not in range(4):
            raise RefusedError(f"A Kang grade must be 0, 1, 2 or 3, not {self.grade}.")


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
    """The cord, the canal or the signal change, edited or made by another tool. They are measured as they are."""
    column_masks: tuple[EditedMask, ...] = ()
    """Bodies and discs that a user redrew. They replace the segments of their names, and are measured."""
    cord_anterior_points: tuple[Point, ...] = ()
    """Points that the cord's front edge must pass through."""
    cord_posterior_points: tuple[Point, ...] = ()
    corners: tuple[CornerMark, ...] = ()
    grades: tuple[GradeMark, ...] = ()
    section_centres: tuple[Point, ...] = ()
    """A point on the cord in each section that lost it. Sections are the axial slices, if there are any."""
    section_cord_points: tuple[Point, ...] = ()
    """Points that the cord's outline must pass through, each in its own section."""
    section_canal_points: tuple[Point, ...] = ()
    axial_masks: tuple[EditedMask, ...] = ()
    """The cord or the canal as edited on the axial series: a mask for each slab that was touched."""

    def __post_init__(self) -> None:
        if not np.isfinite([*self.points, *self.section_points]).all():
            raise RefusedError("Every corrected point must be given as three finite numbers.")
        for mask in self.masks:
            if mask.name not in (CORD, CANAL, SIGNAL_CHANGE):
                raise RefusedError(f"An edited mask must be {CORD}, {CANAL} or {SIGNAL_CHANGE}, not {mask.name!r}.")
        for mask in self.axial_masks:
            if mask.name not in (CORD, CANAL):
                raise RefusedError(f"A mask on the axial series must be {CORD} or {CANAL}, not {mask.name!r}.")

    @property
    def section_points(self) -> tuple[Point, ...]:
        return (*self.section_centres, *self.section_cord_points, *self.section_canal_points)

    @property
    def of_sections(self) -> tuple[tuple, ...]:
        """All that the user changed in the sections."""
        return self.section_centres, self.section_cord_points, self.section_canal_points, self.axial_masks

    @property
    def without_sections(self) -> "Corrections":
        """What the midsagittal result depends on."""
        edits = replace(self, section_centres=(), section_cord_points=(), section_canal_points=(), axial_masks=())
        return replace(edits, confirmed=False, excluded=None)

    @property
    def points(self) -> list[Point]:
        """Every position that the user gave on the midsagittal surface."""
        single = [point for point in (self.slice_point, self.upper_limit, self.lower_limit) if point is not None]
        several = (*self.cord_points, *self.removed_bodies, *self.anterior_points, *self.posterior_points)
        marks: tuple[BodyMark | CornerMark, ...] = (*self.bodies, *self.corners)
        return [*single, *several, *self.cord_edge_points, *(mark.position for mark in marks)]

    @property
    def cord_edge_points(self) -> tuple[Point, ...]:
        return (*self.cord_anterior_points, *self.cord_posterior_points)
