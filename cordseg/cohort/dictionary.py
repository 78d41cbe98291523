"""The data dictionary: the unit and the meaning of every column that a batch writes."""

from collections.abc import Collection, Iterator, Mapping, Sequence

from cordseg.cohort.wide import Source
from cordseg.result import Cell

UNITS = {
    "b_values_used": "s/mm²",
    "b_values_left_out": "s/mm²",
    "_mm": "mm",
    "_mm2": "mm²",
    "_mm3": "mm³",
    "_um2_ms": "µm²/ms",
    "_s_mm2": "s/mm²",
    "_deg": "degrees",
    "_degrees": "degrees",
    "_percent": "%",
    "_percent_of_controls": "%",
}
"""By the end of a column's name."""
IN_THE_MEASURES_UNIT = ("mean", "sd", "ci_low", "ci_high", "difference", "before", "after", "change", "noise_limit")
FROM_THE_SHEET = "Copied from the study sheet."
MEANINGS = {
    "scan": "The scan's name, which is that of its folder in scans/.",
    "subject": "The person or animal.",
    "group": "The subject's group.",
    "day": "The time point: the sheet's day, the BIDS session, or the days since a patient's first study.",
    "status": "ok; review, if a person must look; refused, failed or pending, if there is no result.",
    "confirmed": "true if a person confirmed the result.",
    "corrected": "true if a person corrected the result.",
    "excluded": "Why a person left the scan out. Such a scan has no measures.",
    "warnings": "Why a person must look, or why there is no result, parted by |.",
    "own_parameters": "The parameters that a reviewer changed for this scan.",
    "software_version": "The release that made the result.",
    "path": "The file or folder.",
    "reason": "Why it was left out.",
    "measure": "The name of the figure that the row gives. It ends in its unit.",
    "before": "The figure at the earlier visit.",
    "after": "The figure at the later visit.",
    "change": "After minus before.",
    "change.level": "The body or disc; Neck for a figure of the whole neck.",
    "change.status": "ok; or review, if a person must look at the subject's change page first.",
    "beyond_noise": "yes if the change is greater than two scans of an unchanged neck would show.",
    "noise_limit": "The greatest change that counts as noise. Empty for a grade, which follows from the depths.",
    "earlier_visit": "The visit that before is from.",
    "later_visit": "The visit that after is from.",
}


def unit_of(column: str) -> str:
    """Empty for a text, a count or a ratio."""
    endings = [ending for ending in UNITS if column.endswith(ending)]
    return UNITS[max(endings, key=len)] if endings else "that of the measure" * (column in IN_THE_MEASURES_UNIT)


def dictionary(
    tables: Mapping[str, Sequence[str] | Mapping[str, Source]], meanings: Mapping[str, str], sheet: Collection[str]
) -> Iterator[dict[str, Cell]]:
    """A row for each column of the `tables`, which are given by stem. `sheet` names the summary's copied columns."""
    known = MEANINGS | dict(meanings)
    for stem, columns in tables.items():
        for name in columns:
            table, column, row = columns[name] if isinstance(columns, Mapping) else (stem, name, "")
            if table == "summary" and column in sheet:
                unit, meaning = "as in the sheet", FROM_THE_SHEET
            else:
                unit, meaning = unit_of(column) or "none", known.get(f"{table}.{column}") or known.get(column, "")
            meaning = f"{row}: {meaning}" if row and meaning else meaning
            yield {"table": f"{stem}.csv", "column": name, "unit": unit, "meaning": meaning}
