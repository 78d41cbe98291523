"""A diffusion result in words, for the head of its report, the terminal and the cohort's page."""

from collections.abc import Mapping
from typing import Any

from cordseg.report.words import number


def finding(summary: Mapping[str, Any]) -> str:
    share = f"{number(summary['epicentre_spared_white_matter_percent'], 0)}% of the cord"
    if summary["epicentre_slice"] is None:
        return f"No lesion found. Ventrolateral white matter is {share} in the middle slice."
    return f"Epicentre in slice {summary['epicentre_slice']}, where spared white matter is {share}."
