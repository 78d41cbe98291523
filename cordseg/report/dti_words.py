"""A diffusion result in words, for the head of its report, the terminal and the cohort's page."""

from collections.abc import Mapping
from typing import Any

from cordseg.report.words import number


def finding(summary: Mapping[str, Any]) -> str:
    """A summary that an earlier release stored lacks every key that is read with `get`."""
    percent, epicentre = summary["epicentre_spared_white_matter_percent"], summary["epicentre_slice"]
    share = "not measurable" if percent is None else f"{number(percent, 0)}% of the cord"
    low = summary.get("low_ad_throughout") == "yes"
    sentences = []
    if (summary.get("cords_found") or 1) > 1:
        sentences.append(f"Cord {summary['cord_number']} of {summary['cords_found']}.")
    if epicentre is None:
        sentences += [_no_lesion(summary, low), f"Ventrolateral white matter is {share} in the middle slice."]
        return " ".join(sentences)
    side = f", on the {summary['lesion_side']}" if summary.get("lesion_side") in ("left", "right") else ""
    sentences.append(f"Epicentre in slice {epicentre}{side}, where spared white matter is {share}.")
    if summary.get("cyst_volume_mm3"):
        sentences.append(f"The cord holds {summary['cyst_volume_mm3']:.3g} mm³ of cyst.")
    if summary.get("dorsal_column_degeneration_length_mm"):
        sentences.append("The dorsal column has degenerated beyond the lesion.")
    if low:
        sentences.append("AD is low throughout.")
    return " ".join(sentences)


def _no_lesion(summary: Mapping[str, Any], low: bool) -> str:
    judged = summary.get("slices_with_cord", 1) - (summary.get("slices_left_out") or 0)
    if not judged:
        return "No slice could be judged."
    if low:
        return "The white matter's AD is low throughout, as in a diffuse injury or a fixed cord."
    if summary.get("unconfirmed_injured_slices"):
        return "Some slices look injured, but no lesion is confirmed."
    return (
        "No lesion found in the slices that could be judged." if summary.get("slices_left_out") else "No lesion found."
    )
