"""Gather the measures into the tables and the summary."""

from dataclasses import dataclass
from statistics import fmean

import numpy as np

from cordseg.cervical.anatomy import Anatomy
from cordseg.cervical.levels import C2, T1
from cordseg.cervical.measures import grading
from cordseg.cervical.measures.levels import Level, cobb, k_line, levels_along
from cordseg.cervical.measures.profile import GAP_MM, Caliper, Profile, profile_of
from cordseg.cervical.parameters import Parameters
from cordseg.result import Cell, Table

UNNAMED = "Narrowest point"
"""The `level` of the only row when no body is named."""
ZONE_REACH_MM = 25.0
"""Further than this from every named level, a point has no level."""
T1_LOWER_HALF_MM = 12.0
"""T1 is there to bound C7-T1. Below its middle the cord often fades out of the slice, which would pass for a dent."""
OVERLAP_MM = 1.0
"""A cord that leaves its canal by more than this is not a matter of rounding."""

NARROWEST_COLUMNS = ("distance_mm", "cord_ap_mm", "canal_ap_mm", "space_available_mm", "signal_ratio")
COMPRESSION_COLUMNS = ("mcc_percent", "mscc_percent", "reference_above", "reference_below")
COLUMNS = (
    *("level", "kind", "distance_mm", "cord_ap_mm", "canal_ap_mm", "csf_anterior_mm", "csf_posterior_mm"),
    *("space_available_mm", "occupation_percent", *COMPRESSION_COLUMNS, "kang_grade", "csf_lost_percent"),
    *("cord_flattening_percent", "signal_rise_percent", "signal_ratio", "body_ap_mm", "canal_body_ratio"),
    *("disc_height_mm", "listhesis_mm"),
)
DECIMALS = 2


@dataclass(frozen=True, eq=False, kw_only=True)
class Measures:
    """The figures, and the plane points that show where they were taken."""

    tables: dict[str, Table]
    """`measurements`, a row for each body and disc, and `profile`, a row for each half millimetre."""
    summary: dict[str, Cell]
    warnings: tuple[str, ...]
    calipers: tuple[Caliper, ...]
    """One for each level between the limits, from the top."""
    narrowest: Caliper
    cobb_lines: np.ndarray | None
    """The front and back corner of the lower end plates of C2 and C7, shape (2, 2, 2)."""
    k_line: np.ndarray | None
    """The middle of the cord at C2 and at C7."""
    k_line_gap: np.ndarray | None
    """The point of the canal's front that comes nearest to the K-line, and the point of the line opposite."""


class _Sheet:
    """What every row is read from."""

    def __init__(self, profile: Profile, levels: list[Level], parameters: Parameters, chosen: list[str | None]) -> None:
        self.profile, self.chosen = profile, chosen
        self.grading = grading.grade(profile, levels, parameters)
        self.measured = [level for level in levels if profile.covers(level.along_mm)]
        self.zones = _zones(profile, levels)
        self.searched = _searched(profile, self.measured)
        self.worst = {
            level.name: self.grading.worst(profile.nearest(level.along_mm), self.searched & (self.zones == level.name))
            for level in self.measured
        }
        anterior, posterior = np.maximum(profile.csf_mm, 0)
        self.quantities = {
            "distance_mm": profile.distance_mm,
            "cord_ap_mm": profile.cord_mm,
            "canal_ap_mm": profile.canal_mm,
            "csf_anterior_mm": anterior,
            "csf_posterior_mm": posterior,
            "space_available_mm": profile.space_mm,
        }
        ends = [level for level in self.measured if C2 in level.numbers or level.name == "C7-T1"]
        if len(ends) == 2 and (usual := self._mean(profile.signal, ends)) > 0:
            self.quantities["signal_ratio"] = profile.signal / usual

    def deformed(self, level: Level) -> bool:
        return bool(self.grading.grade[self.worst[level.name]] >= 2)

    def _mean(self, values: np.ndarray, levels: list[Level]) -> float:
        return fmean(self.profile.value(values, level.along_mm) for level in levels)

    def references(self, level: Level) -> list[Level | None]:
        """Above and below: the body that the user chose, if it lies on that side, or the nearest uncompressed one."""
        bodies = [body for body in self.measured if body.kind == "body" and body.name != level.name]
        above = [body for body in reversed(bodies) if body.along_mm < level.along_mm]
        below = [body for body in bodies if body.along_mm > level.along_mm]
        picks = []
        for side, name in zip((above, below), self.chosen, strict=True):
            fitting = [body for body in side if body.name == name]
            fitting += [body for body in side if not self.grading.grade[self.worst[body.name]]]
            picks.append(fitting[0] if fitting else None)
        return picks

    def row(self, level: Level) -> dict[str, Cell]:
        row: dict[str, Cell] = dict.fromkeys(COLUMNS) | {"level": level.name, "kind": level.kind}
        row |= {name: getattr(level, name) for name in ("body_ap_mm", "disc_height_mm", "listhesis_mm")}
        if self.profile.covers(level.along_mm):
            values = {name: self.profile.value(column, level.along_mm) for name, column in self.quantities.items()}
            cord, canal = values["cord_ap_mm"], values["canal_ap_mm"]
            row |= {**values, **self._grade(level), **self._compression(level, cord, canal)}
            if row["kang_grade"] == 0 and canal > 0:
                row["occupation_percent"] = 100 * cord / canal
            if level.body_ap_mm:
                row["canal_body_ratio"] = canal / level.body_ap_mm
        return {name: _rounded(value) for name, value in row.items()}

    def _grade(self, level: Level) -> dict[str, Cell]:
        at = self.profile.nearest(level.along_mm) if level.kind == "point" else self.worst[level.name]
        return {
            "kang_grade": int(self.grading.grade[at]),
            "csf_lost_percent": self.grading.csf_lost_percent[at],
            "cord_flattening_percent": self.grading.flattening_percent[at],
            "signal_rise_percent": self.grading.signal_rise_percent[at],
        }

    def _compression(self, level: Level, cord_mm: float, canal_mm: float) -> dict[str, Cell]:
        above, below = self.references(level)
        cells: dict[str, Cell] = {
            "reference_above": above.name if above else None,
            "reference_below": below.name if below else None,
        }
        if used := [reference for reference in (above, below) if reference]:
            for name, depth, column in (("mcc", canal_mm, "canal_ap_mm"), ("mscc", cord_mm, "cord_ap_mm")):
                usual = self._mean(self.quantities[column], used)
                cells[f"{name}_percent"] = 100 * (1 - depth / usual) if usual > 0 else None
        return cells

    def profile_table(self) -> Table:
        columns = {"level": [zone or None for zone in self.zones.tolist()]}
        columns |= {name: values.round(DECIMALS).tolist() for name, values in self.quantities.items()}
        columns.setdefault("signal_ratio", [None] * len(self.zones))
        return tuple(dict(zip(columns, cells, strict=True)) for cells in zip(*columns.values(), strict=True))


def _zones(profile: Profile, levels: list[Level]) -> np.ndarray:
    """For each sample, the name of the nearest level, or an empty one."""
    distances = [np.abs(profile.along_mm - level.along_mm) for level in levels]
    nearest = np.argmin([*distances, np.full_like(profile.along_mm, ZONE_REACH_MM)], 0)
    return np.array([*(level.name for level in levels), ""])[nearest]


def _searched(profile: Profile, levels: list[Level]) -> np.ndarray:
    """The samples among which dents and the narrowest point are looked for."""
    below_t1 = profile.along_mm - next(
        (level.along_mm for level in levels if level.numbers[:1] == range(T1, T1 + 1)), np.inf
    )
    return (below_t1 <= 0) | (below_t1 > T1_LOWER_HALF_MM)


def _rounded(value: Cell) -> Cell:
    return round(float(value), DECIMALS) + 0.0 if isinstance(value, float) else value


def measure(
    anatomy: Anatomy, parameters: Parameters, reference_above: str | None = None, reference_below: str | None = None
) -> Measures:
    """Measure square to the cord. The references name the bodies that MCC and MSCC are to be taken against."""
    profile = profile_of(anatomy)
    levels = levels_along(anatomy, profile.axis)
    chosen = [name.strip().upper() if name else None for name in (reference_above, reference_below)]
    sheet = _Sheet(profile, levels, parameters, chosen)
    at = np.where(sheet.searched, profile.canal_mm, np.inf).argmin()
    point = Level(str(sheet.zones[at]) or UNNAMED, "point", profile.along_mm[at])
    narrowest = sheet.row(point)
    rows = tuple(sheet.row(level) for level in levels) or (narrowest,)

    angle, cobb_lines = cobb(anatomy.bodies) or (None, None)
    interval, line, gap = k_line(profile, levels) or (None, None, None)
    occupation = max((value for row in rows if isinstance(value := row["occupation_percent"], float)), default=None)
    mismatch = None if occupation is None else "yes" if occupation >= parameters.mismatch_percent else "no"
    summary: dict[str, Cell] = {
        "narrowest_level": str(sheet.zones[at]) or None,
        **{f"narrowest_{name}": narrowest[name] for name in NARROWEST_COLUMNS},
        **{name: narrowest[name] for name in COMPRESSION_COLUMNS},
        "kang_grade": max(grade for row in (*rows, narrowest) if isinstance(grade := row["kang_grade"], int)),
        "compressed_levels": " ".join(level.name for level in sheet.measured if sheet.deformed(level))
        if levels
        else None,
        "occupation_percent": occupation,
        "cord_canal_mismatch": mismatch,
        "cobb_c2_c7_deg": _rounded(angle),
        "k_line_interval_mm": _rounded(interval),
        "measured_length_mm": _rounded(profile.distance_mm[-1]),
    }
    marked = [*sheet.measured, point]
    *calipers, tightest = profile.calipers([level.name for level in marked], np.array([m.along_mm for m in marked]))
    return Measures(
        tables={"measurements": rows, "profile": sheet.profile_table()},
        summary=summary,
        warnings=_warnings(sheet, narrowest),
        calipers=tuple(calipers),
        narrowest=tightest,
        cobb_lines=cobb_lines,
        k_line=line,
        k_line_gap=gap,
    )


def _warnings(sheet: _Sheet, narrowest: dict[str, Cell]) -> tuple[str, ...]:
    profile, warnings = sheet.profile, []

    def where(sample: np.intp) -> str:
        zone = sheet.zones[sample]
        return f"at {zone}" if zone else f"{profile.distance_mm[sample]:.0f} mm below the upper limit"

    for side, name in zip(("above", "below"), sheet.chosen, strict=True):
        if name and name != narrowest[f"reference_{side}"]:
            warnings.append(
                f"{name} is not a measured body {side} the narrowest point, so MCC and MSCC there do not use it. "
                "Choose another reference."
            )
    steps = np.diff(profile.along_mm)
    if steps.max() > GAP_MM:
        warnings.append(f"The cord or the canal is interrupted {where(steps.argmax())}, and is not measured there.")
    overlap = -profile.csf_mm.min(0)
    if overlap.max() > OVERLAP_MM:
        warnings.append(f"The cord's outline leaves the canal's {where(overlap.argmax())}. Check both there.")
    return tuple(warnings)
