"""A result in one sentence, for the head of its report, the terminal and the cohort's page."""

from collections.abc import Mapping
from typing import Any

NOT_MEASURED = "\N{EN DASH}"


def number(value: Any, decimals: int = 1) -> str:
    if value is None or isinstance(value, str):
        return value or NOT_MEASURED
    return f"{round(value, decimals) + 0:.{decimals}f}"


def decision(confirmed: bool, excluded: str | None) -> str:
    if excluded is not None:
        return f"Excluded by a person: {excluded.rstrip('.') or 'no reason given'}."
    return "Confirmed by a person." if confirmed else "Not confirmed by a person."


def finding(workflow: str, summary: Mapping[str, Any]) -> str:
    return {"cervical": _cervical, "dti": _dti}[workflow](summary)


def _cervical(summary: Mapping[str, Any]) -> str:
    if summary["narrowest_canal_ap_mm"] is None:
        return "The canal could not be measured."
    level, grade = summary["narrowest_level"], summary["kang_grade"]
    place = f"at {level}" if level and level[1].isdigit() else "at an unnamed level"
    depths = f"canal {number(summary['narrowest_canal_ap_mm'])} mm, cord {number(summary['narrowest_cord_ap_mm'])} mm"
    return f"Narrowest {place}: {depths}." + ("" if grade is None else f" Worst suggested Kang grade: {grade}.")


def _dti(summary: Mapping[str, Any]) -> str:
    share = f"{number(summary['epicentre_spared_white_matter_percent'], 0)}% of the cord"
    if summary["epicentre_slice"] is None:
        return f"No lesion found. Ventrolateral white matter is {share} in the middle slice."
    return f"Epicentre in slice {summary['epicentre_slice']}, where spared white matter is {share}."
