"""A cervical result in words, for the head of its report, the terminal and the cohort's page."""

from collections.abc import Mapping
from typing import Any

from cordseg.report.words import number


def finding(summary: Mapping[str, Any]) -> str:
    if summary["narrowest_canal_ap_mm"] is None:
        return "The canal could not be measured."
    level, grade = summary["narrowest_level"], summary["kang_grade"]
    place = f"at {level}" if level and level[1].isdigit() else "at an unnamed level"
    depths = f"canal {number(summary['narrowest_canal_ap_mm'])} mm, cord {number(summary['narrowest_cord_ap_mm'])} mm"
    return f"Narrowest {place}: {depths}." + ("" if grade is None else f" Worst suggested Kang grade: {grade}.")
