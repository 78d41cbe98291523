"""The figures of each section, square to the cord, and its place among the levels."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import isnan
from typing import Any

import numpy as np

from cordseg.cervical.measures.rows import DECIMALS, DISC_PULL, POSITION_COLUMNS
from cordseg.cervical.parameters import Parameters
from cordseg.cervical.sections import outlines
from cordseg.cervical.sections.compression import CENTRAL, DENT_REACH_MM, Compression, compression
from cordseg.cervical.sections.healthy import HEALTHY_AREAS
from cordseg.cervical.sections.stack import AXIAL, LOST, Outlined, Sections
from cordseg.result import Table

Rows = Sequence[Mapping[str, Any]]
NORMAL_REACH_MM = 15.0
"""The nearer an uncompressed section, the more it says of the area to expect."""
THROUGH_DISC_MM = 2.0
"""A slice this near to a disc's centre shows that disc, and takes its name."""
BEYOND_MM = 9.0
"""Outside the measured stretch, a slice further than this from every level has none."""


@dataclass(frozen=True, eq=False)
class Midline:
    """What the midsagittal result tells its sections."""

    rows: Rows
    """`measurements`, or nothing if no level is named."""
    profile: Rows
    discs: Mapping[str, np.ndarray]
    """Their centres in RAS."""

    @cached_property
    def course(self) -> np.ndarray:
        """The cord's middle in RAS, for each row of the profile."""
        return _positions(self.profile)

    def column(self, name: str) -> np.ndarray:
        return np.array([row[name] for row in self.profile], float)

    def crossings(self, sections: Sections) -> tuple[np.ndarray, np.ndarray]:
        """The row of the profile nearest to each section's plane, and how far below that row the plane lies."""
        below_mm = _below_mm(sections, self.course)
        rows = np.abs(below_mm).argmin(1)
        return rows, below_mm[np.arange(len(rows)), rows]

    def place(self, sections: Sections) -> tuple[np.ndarray, np.ndarray]:
        """Each section's level, and its distance along the profile. Only the planes count, not the outlines."""
        rows, below_mm = self.crossings(sections)
        levels = np.array([self.profile[row]["level"] or "" for row in rows], object)
        if self.rows:
            names, away_mm = np.array([row["level"] for row in self.rows]), _below_mm(sections, _positions(self.rows))
            away_mm = np.abs(away_mm) * [DISC_PULL if row["kind"] == "disc" else 1 for row in self.rows]
            outside = np.abs(below_mm) > 1
            levels[outside] = np.where(away_mm.min(1) <= BEYOND_MM, names[away_mm.argmin(1)], "")[outside].tolist()
        for name, centre in self.discs.items() if sections.plane == AXIAL else ():
            levels[np.abs(_below_mm(sections, centre[None])[:, 0]) <= THROUGH_DISC_MM] = name
        return levels, self.column("distance_mm")[rows] + below_mm


def _positions(rows: Rows) -> np.ndarray:
    return np.array([[row[name] for name in POSITION_COLUMNS] for row in rows], float)


def _below_mm(sections: Sections, points: np.ndarray) -> np.ndarray:
    """How far below each patient point each section's plane lies, shape (sections, points)."""
    down = sections.normals * -np.sign(sections.normals[:, 2:])
    return (sections.origins * down).sum(1, keepdims=True) - down @ points.T


@dataclass(frozen=True, eq=False)
class MeasuredSections:
    """Sections from head to foot, with their levels and figures. A figure that was not measured is NaN."""

    outlined: Outlined
    levels: np.ndarray
    """Names; empty where unknown."""
    distance_mm: np.ndarray
    figures: dict[str, np.ndarray]
    compression: Compression
    sides_known: bool

    @classmethod
    def of(
        cls, outlined: Outlined, parameters: Parameters, midline: Midline | None = None, sides_known: bool = True
    ) -> "MeasuredSections":
        sections = outlined.sections
        levels, distance_mm = np.full(len(sections), "", object), sections.along_mm
        if midline:
            levels, distance_mm = midline.place(sections)
        rows, pressed, figures = midline.rows if midline else (), compression(sections, parameters), _shapes(sections)
        narrowed = (pressed.grade > 0) | np.isin(levels, [row["level"] for row in rows if row["kang_grade"]])
        normal = sections.trusted & ~(narrowed & (np.abs(distance_mm - distance_mm[:, None]) <= DENT_REACH_MM)).any(1)
        figures["area_lost_percent"] = _area_lost(figures["cord_area_mm2"], distance_mm, normal, rows)
        figures["worst_flattening_percent"] = np.where(sections.trusted, pressed.flattening_percent, np.nan)
        if not sides_known:
            figures["asymmetry_percent"][:] = np.nan
        return cls(outlined, levels, distance_mm, figures, pressed, sides_known)

    @property
    def sections(self) -> Sections:
        return self.outlined.sections

    def side(self, n: int) -> str | None:
        side = str(self.compression.side[n])
        return side if self.sides_known or side == CENTRAL else None

    def at(self, level: str) -> np.ndarray:
        """The numbers of a level's measured sections."""
        return np.flatnonzero((self.levels == level) & self.sections.trusted)

    def worst(self, numbers: np.ndarray) -> int:
        """Of some sections, the one with the worst dent."""
        pressed = self.compression
        return int(max(numbers, key=lambda n: (pressed.grade[n] * pressed.dents[n], pressed.lost_mm[n])))

    def shown(self, level: str) -> int | None:
        """The section that stands for a level: its worst if it is narrowed, else its middle one, measured or not."""
        measured, every = self.at(level), np.flatnonzero(self.levels == level)
        if self.compression.grade[measured].any():
            return self.worst(measured)
        some = measured if len(measured) else every
        return int(some[np.abs(some - every.mean()).argmin()]) if len(some) else None

    def table(self) -> Table:
        sections = self.sections
        centres = np.where((sections.flags == LOST)[:, None], np.nan, sections.centres)
        columns = {
            "level": [level or None for level in self.levels],
            "plane": [sections.plane] * len(sections),
            "distance_mm": _cells(self.distance_mm),
            **{name: _cells(values) for name, values in zip(POSITION_COLUMNS, centres.T, strict=True)},
            **{name: _cells(values) for name, values in self.figures.items()},
            "compression_side": [self.side(n) if grade else None for n, grade in enumerate(self.compression.grade)],
            "flag": [flag or None for flag in sections.flags],
        }
        return tuple(dict(zip(columns, cells, strict=True)) for cells in zip(*columns.values(), strict=True))


def _cells(values: np.ndarray) -> list[Any]:
    return [None if isnan(value) else value for value in (values.round(DECIMALS) + 0.0).tolist()]


def _shapes(sections: Sections) -> dict[str, np.ndarray]:
    middles, (across, deep) = outlines.middles(sections.cord)[:, None], sections.foreshortening.T
    figures = {}
    for name, shapes, known in (("cord", sections.cord, True), ("canal", sections.canal, sections.canal_seen)):
        blank = np.where(sections.trusted & known, 1, np.nan)
        figures[f"{name}_area_mm2"] = blank * outlines.areas(shapes) * across * deep
        figures[f"{name}_ap_mm"] = blank * outlines.depths_at(shapes, middles)[:, 0] * deep
        figures[f"{name}_width_mm"] = blank * outlines.widths(shapes) * across
    half = outlines.COLUMNS // 2
    left, right = outlines.areas(sections.cord[..., : half + 1]), outlines.areas(sections.cord[..., half:])
    return figures | {
        "compression_ratio": figures["cord_ap_mm"] / figures["cord_width_mm"],
        "cord_canal_area_ratio": figures["cord_area_mm2"] / figures["canal_area_mm2"],
        "asymmetry_percent": np.where(sections.trusted, 100 * (right - left) / np.maximum(right + left, 1e-6), np.nan),
    }


def _area_lost(areas: np.ndarray, distance_mm: np.ndarray, normal: np.ndarray, rows: Rows) -> np.ndarray:
    """Against the uncompressed sections nearby, carried over by the healthy cord's taper where levels are known."""
    if not normal.any():
        return np.full(len(areas), np.nan)
    bodies = [row for row in rows if row["level"] in HEALTHY_AREAS and row["distance_mm"] is not None]
    known = [(row["distance_mm"], HEALTHY_AREAS[row["level"]].cord_mm2) for row in bodies] or [(0, 1)]
    shares = areas / np.interp(distance_mm, *np.transpose(known))
    remoteness = 0.5 * ((distance_mm[:, None] - distance_mm[normal]) / NORMAL_REACH_MM) ** 2
    weights = np.exp(remoteness.min(1, keepdims=True) - remoteness)
    weights /= weights.sum(1, keepdims=True)
    # A line rather than a mean, so that the taper at either end of a series is no loss.
    middle_mm = weights @ distance_mm[normal]
    apart_mm = distance_mm[normal] - middle_mm[:, None]
    slope = (weights * apart_mm) @ shares[normal] / ((weights * apart_mm**2).sum(1) + DENT_REACH_MM**2)
    expected = weights @ shares[normal] + slope * np.clip(distance_mm - middle_mm, -NORMAL_REACH_MM, NORMAL_REACH_MM)
    return 100 * (1 - shares / expected)
