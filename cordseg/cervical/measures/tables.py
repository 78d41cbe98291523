"""Gather the levels' rows into the tables and the summary."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from statistics import fmean
from typing import Any

import numpy as np

from cordseg.cervical.anatomy import Anatomy
from cordseg.cervical.measures.levels import Level, cobb, k_line, levels_along
from cordseg.cervical.measures.profile import GAP_MM, Caliper, profile_of
from cordseg.cervical.measures.rows import LevelSheet, rounded
from cordseg.cervical.parameters import Parameters
from cordseg.cervical.stages import Doubt
from cordseg.result import Cell, Table

UNNAMED = "Narrowest point"
"""The `level` of the only row when no body is named."""
OVERLAP_MM = 1.0
"""A cord that leaves its canal by more than this is not a matter of rounding."""
MISMATCH_BODIES = ("C3", "C7")
"""Where no level is compressed, the cord's share of the canal is taken at these."""
Rows = Sequence[Mapping[str, Any]]


@dataclass(frozen=True, eq=False, kw_only=True)
class Measures:
    """The figures, and the plane points that show where they were taken."""

    tables: dict[str, Table]
    """`measurements`, a row for each body and disc, and `profile`, a row for each half millimetre."""
    summary: dict[str, Cell]
    doubts: tuple[Doubt, ...]
    calipers: tuple[Caliper, ...]
    """One for each level between the limits, from the top, at the level's own point."""
    least_calipers: tuple[Caliper, ...]
    """For the same levels: the canal where it is narrowest, and the cord where it is thinnest."""
    narrowest: Caliper
    lesions_mm: tuple[float, ...]
    """The middle of each lesion, as the profile's `distance_mm`."""
    cobb_lines: np.ndarray | None
    """The front and back corner of the lower end plates of C2 and C7, shape (2, 2, 2)."""
    k_line: np.ndarray | None
    """The middle of the cord at C2 and at C7."""
    k_line_gap: np.ndarray | None
    """The point of the canal's front that comes nearest to the K-line, and the point of the line opposite."""


def measure(
    anatomy: Anatomy,
    parameters: Parameters,
    reference_above: str | None = None,
    reference_below: str | None = None,
    clinician_grades: Mapping[str, int] | None = None,
) -> Measures:
    """Measure square to the cord. The references name the bodies that MCC and MSCC are to be taken against."""
    profile, grades = profile_of(anatomy), clinician_grades or {}
    levels = levels_along(anatomy, profile.axis)
    chosen = [name.strip().upper() if name else None for name in (reference_above, reference_below)]
    sheet = LevelSheet(anatomy, profile, levels, parameters, chosen)
    at = np.where(sheet.searched, profile.canal_mm, np.inf).argmin()
    places = sheet.measured or [Level(UNNAMED, "point", profile.along_mm[at])]
    rows = tuple(sheet.row(level, grades) for level in levels or places)
    graded: Rows = [row for row in rows if row["kang_grade"] is not None] or [sheet.row(places[0], grades)]
    tightest = min(range(len(graded)), key=lambda n: graded[n]["narrowest_canal_ap_mm"])
    least = tuple(_least_caliper(sheet, level) for level in places)

    angle, cobb_lines = cobb(anatomy.bodies) or (None, None)
    interval, line, gap = k_line(profile, levels) or (None, None, None)
    summary = {
        **_narrowest(sheet, graded[tightest], least[tightest]),
        **_compression(sheet, graded, graded[tightest]),
        "cobb_c2_c7_deg": angle,
        "k_line_interval_mm": interval,
        "measured_length_mm": profile.distance_mm[-1],
        **_signal_change(sheet),
        "unmeasured_levels": " ".join(str(row["level"]) for row in rows[1:-1] if row["kang_grade"] is None),
        "clinician_grades": " ".join(f"{lv.name}:{grades[lv.name]}" for lv in levels if lv.name in grades),
    }
    own = profile.calipers([lv.name for lv in sheet.measured], np.array([lv.along_mm for lv in sheet.measured]))
    return Measures(
        tables={"measurements": rows, "profile": sheet.profile_table()},
        summary={name: rounded(value) for name, value in summary.items()},
        doubts=tuple(_doubts(sheet, summary, grades)),
        calipers=tuple(own),
        least_calipers=least if sheet.measured else (),
        narrowest=least[tightest],
        lesions_mm=tuple(float(along_mm.mean() - profile.along_mm[0]) for along_mm in sheet.lesions_mm),
        cobb_lines=cobb_lines,
        k_line=line,
        k_line_gap=gap,
    )


def _least_caliper(sheet: LevelSheet, level: Level) -> Caliper:
    least = sheet.narrowest(level)
    canal, cord = sheet.profile.calipers([level.name] * 2, np.array([least.canal_at_mm, least.cord_at_mm]))
    return replace(canal, cord=cord.cord)


def _narrowest(sheet: LevelSheet, row: Mapping[str, Any], caliper: Caliper) -> dict[str, Cell]:
    """The figures of the level with the narrowest canal: those of its own row."""
    ratios, along_mm = sheet.quantities.get("signal_ratio"), sheet.profile.along_mm[0] + caliper.distance_mm
    return {
        "narrowest_level": row["level"] if sheet.measured else None,
        "narrowest_distance_mm": caliper.distance_mm,
        **{f"narrowest_{name}_mm": row[f"narrowest_{name}_mm"] for name in ("cord_ap", "canal_ap", "space_available")},
        "narrowest_signal_ratio": None if ratios is None else sheet.profile.value(ratios, along_mm),
    }


def _compression(sheet: LevelSheet, graded: Rows, narrowest: Mapping[str, Any]) -> dict[str, Cell]:
    compressed = [row for row in graded if row["kang_grade"] >= 2]
    borderline = [row for row in graded if (grades := row["borderline"]) and grades[0] < "2" <= grades[-1]]
    worst = max(compressed, key=lambda row: row["mscc_percent"], default=narrowest)
    occupation = _occupation(graded, graded.index(worst) if compressed else None)

    def names(rows: Rows) -> str | None:
        return " ".join(row["level"] for row in rows) if sheet.measured else None

    return {
        "mscc_level": names([worst]),
        **{name: worst[name] for name in ("mcc_percent", "mscc_percent", "reference_above", "reference_below")},
        "kang_grade": max(row["kang_grade"] for row in graded),
        "compressed_levels": names(compressed),
        "borderline_levels": names(borderline),
        "occupation_percent": occupation,
        "cord_canal_mismatch": occupation and ("yes" if occupation >= sheet.parameters.mismatch_percent else "no"),
    }


def _occupation(rows: Rows, worst: int | None) -> float | None:
    """The mean of two uncompressed bodies: the nearest above and below the worst compression, if there is one."""

    def free(some: Rows) -> list[Mapping[str, Any]]:
        return [row for row in some if row["kind"] == "body" and row["occupation_percent"]]

    if worst is None:
        bodies = [row for row in free(rows) if row["level"] in MISMATCH_BODIES] or free(rows)
    else:
        bodies = free(rows[:worst])[-1:] + free(rows[worst:])[:1]
    return fmean(row["occupation_percent"] for row in bodies) if bodies else None


def _signal_change(sheet: LevelSheet) -> dict[str, Cell]:
    return {
        "signal_change_levels": " ".join(level.name for level in sheet.levels if level.name in sheet.bright),
        "signal_change_length_mm": float(sum(np.ptp(along_mm) for along_mm in sheet.lesions_mm)),
        "signal_change_ratio": max((lesion.ratio for lesion in sheet.anatomy.lesions), default=None),
    }


def _doubts(sheet: LevelSheet, summary: Mapping[str, Cell], grades: Mapping[str, int]) -> Iterator[Doubt]:
    profile = sheet.profile

    def at(sample: np.intp, sentence: str) -> Doubt:
        zone = str(sheet.zones[sample])
        where = f"at {zone}" if zone else f"{profile.distance_mm[sample]:.0f} mm below the upper limit"
        return Doubt(sentence.format(where), (zone,) if zone else ())

    for side, name in zip(("above", "below"), sheet.chosen, strict=True):
        if name and name != summary[f"reference_{side}"]:
            yield Doubt(
                f"{name} is not a measured body {side} the narrowest point, so MCC and MSCC there do not use it. "
                "Choose another reference."
            )
    for name in sorted(grades.keys() - {level.name for level in sheet.levels}):
        yield Doubt(f"Your grade for {name} is not shown, because no level has that name. Grade another level.")
    steps = np.diff(profile.along_mm) * ~profile.grazes((profile.along_mm[1:] + profile.along_mm[:-1]) / 2)
    if steps.max() > GAP_MM:
        yield at(steps.argmax(), "The cord or the canal is interrupted {}, and is not measured there. Mend its mask.")
    overlap = -profile.csf_mm.min(0)
    if overlap.max() > OVERLAP_MM:
        yield at(overlap.argmax(), "The cord's outline leaves the canal's {}. Check both there.")
