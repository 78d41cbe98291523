"""The sections' figures for each level and for the whole scan, and the grade over the cord's whole width."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from cordseg.cervical.measures.rows import THIN, rounded
from cordseg.cervical.measures.tables import UNNAMED
from cordseg.cervical.parameters import Parameters
from cordseg.cervical.sections.figures import MeasuredSections, Rows
from cordseg.result import Cell, Table

MIDSAGITTAL = "midsagittal"
PER_LEVEL: dict[str, tuple[str, Callable[[np.ndarray], Any]]] = {
    # column: the sections' figure, and how a level's sections give one value
    "cord_area_mm2": ("cord_area_mm2", np.mean),
    "canal_area_mm2": ("canal_area_mm2", np.mean),
    "cord_width_mm": ("cord_width_mm", np.mean),
    "canal_width_mm": ("canal_width_mm", np.mean),
    "least_cord_area_mm2": ("cord_area_mm2", np.min),
    "least_canal_area_mm2": ("canal_area_mm2", np.min),
    "section_cord_ap_mm": ("cord_ap_mm", np.min),
    "section_canal_ap_mm": ("canal_ap_mm", np.min),
    "compression_ratio": ("compression_ratio", np.min),
    "cord_canal_area_ratio": ("cord_canal_area_ratio", np.max),
    "asymmetry_percent": ("asymmetry_percent", lambda values: values[np.abs(values).argmax()]),
    "area_lost_percent": ("area_lost_percent", np.max),
    "worst_flattening_percent": ("worst_flattening_percent", np.max),
}
SECTION_COLUMNS = ("compression_side", "grade_plane", "section_plane", *PER_LEVEL)
AT_WORST_LEVEL = ("compression_side", "grade_plane", "section_plane", "least_cord_area_mm2", "area_lost_percent")


def widened(rows: Rows, planes: Sequence[MeasuredSections], parameters: Parameters) -> Table:
    """The levels' rows with the sections' figures, from the first of the planes that measured each level."""
    return tuple(_widened(dict(row) | dict.fromkeys(SECTION_COLUMNS), planes, parameters) for row in rows)


def _widened(row: dict[str, Any], planes: Sequence[MeasuredSections], parameters: Parameters) -> dict[str, Cell]:
    if row["kang_grade"] is not None:
        row["grade_plane"] = MIDSAGITTAL
    level = "" if row["level"] == UNNAMED else row["level"]
    measured = [(plane, numbers) for plane in planes if len(numbers := plane.at(level))]
    if not measured:
        return row
    plane, numbers = measured[0]
    row["section_plane"] = plane.sections.plane
    for column, (figure, gathered) in PER_LEVEL.items():
        values = plane.figures[figure][numbers]
        row[column] = None if np.isnan(values).all() else rounded(float(gathered(values[~np.isnan(values)])))

    worst = [(plane, plane.worst(numbers)) for plane, numbers in measured]
    grades = [int(plane.compression.grade[n] * plane.compression.dents[n]) for plane, n in worst]
    grade, (plane, n) = max(grades), worst[int(np.argmax(grades))]
    if grade == 2 and (row["signal_rise_percent"] or 0) >= parameters.signal_rise_percent:
        grade = 3
    if grade > (row["kang_grade"] or 0) or (row["kang_grade"] is None and not level):
        row |= {"kang_grade": grade, "grade_plane": plane.sections.plane, "occupation_percent": None}
        row["worst_flattening_percent"] = rounded(float(plane.compression.flattening_percent[n]))
        if row["note"] == THIN and grade >= 2:
            row |= {"note": None, "mscc_percent": row["cord_flattening_percent"]}
    if row["borderline"] and grade > int(row["borderline"][0]):
        row["borderline"] = f"{grade} or {row['borderline'][-1]}" if grade < int(row["borderline"][-1]) else None
    if row["kang_grade"]:
        row["compression_side"] = plane.side(n)
    return row


def summarised(summary: Mapping[str, Cell], rows: Rows, planes: Sequence[MeasuredSections]) -> dict[str, Cell]:
    """A summary with the grade over the whole width. The worst level is by grade, and then by the depth lost."""
    graded = [row for row in rows if row["kang_grade"] is not None]
    named = [row for row in graded if row["level"] != UNNAMED]

    def severity(row: Mapping[str, Any]) -> tuple[float, ...]:
        if not row["kang_grade"]:
            return 0, row["level"] == summary["narrowest_level"]
        return row["kang_grade"], max(row["worst_flattening_percent"] or 0, row["cord_flattening_percent"] or 0)

    worst: Mapping[str, Any] = max(graded, key=severity, default={})
    whole = {**summary, "kang_grade": max((row["kang_grade"] for row in graded), default=summary["kang_grade"])}
    if named:
        whole["compressed_levels"] = " ".join(row["level"] for row in named if row["kang_grade"] >= 2)
        still = {row["level"] for row in named if row["borderline"] and row["borderline"][0] < "2"}
        whole["borderline_levels"] = " ".join(n for n in str(summary["borderline_levels"]).split() if n in still)
    flags = planes[0].sections.flags if planes else np.array([])
    return whole | {
        "worst_level": worst["level"] if named else None,
        **{name: worst.get(name) for name in AT_WORST_LEVEL},
        "compression_sides": " ".join(f"{row['level']}:{side}" for row in named if (side := row["compression_side"])),
        "c2_c3_cord_area_mm2": next((row["cord_area_mm2"] for row in rows if row["level"] == "C2-C3"), None),
        "sections_measured": int((flags == "").sum()),
        "sections_flagged": int((flags != "").sum()),
    }
