"""The cervical figures with their levels and places, for a DICOM structured report."""

from collections.abc import Iterator, Mapping

import numpy as np

from cordseg.cervical.measures.profile import Caliper
from cordseg.cervical.measures.rows import POSITION_COLUMNS
from cordseg.cervical.measures.tables import UNNAMED
from cordseg.cervical.result import AxialResult, CervicalResult
from cordseg.cervical.sections.by_level import PER_LEVEL
from cordseg.cervical.segments import SEGMENTS
from cordseg.codes import snomed
from cordseg.image import AXIAL
from cordseg.measured import Measured, MeasuredPlace
from cordseg.report.sections import sections_figure
from cordseg.result import Cell

NECK = snomed(122494005, "Cervical spine")
_SITES = {segment.name: segment.coding.kind for segment in SEGMENTS}
_OF_A_LEVEL = {
    "distance_mm": "Distance along the cord",
    "cord_ap_mm": "Cord depth, front to back",
    "canal_ap_mm": "Dural sac depth, front to back",
    "csf_anterior_mm": "CSF in front of the cord",
    "csf_posterior_mm": "CSF behind the cord",
    "space_available_mm": "Space available for the cord",
    "occupation_percent": "Cord depth over dural sac depth",
    "mcc_percent": "Maximum canal compromise",
    "mscc_percent": "Maximum spinal cord compression",
    "kang_grade": "Suggested Kang grade",
    "csf_lost_percent": "CSF space lost",
    "body_ap_mm": "Vertebral body depth",
    "canal_body_ratio": "Dural sac depth over body depth",
}
TITLES = {
    **_OF_A_LEVEL,
    **{f"narrowest_{column}": f"At the narrowest point: {title}" for column, title in _OF_A_LEVEL.items()},
    "reference_cord_ap_mm": "Cord depth expected from the reference levels",
    "cord_area_mm2": "Cord area",
    "canal_area_mm2": "Dural sac area",
    "canal_width_mm": "Dural sac width",
    "least_canal_area_mm2": "Least dural sac area",
    "section_cord_ap_mm": "Least cord depth in a cross-section",
    "section_canal_ap_mm": "Least dural sac depth in a cross-section",
    "compression_ratio": "Cord depth over cord width",
    "cord_canal_area_ratio": "Cord area over dural sac area",
    "c2_c3_cord_area_mm2": "Cord area at C2-C3",
    "mscc_level": "Level of the maximum spinal cord compression",
    "cobb_c2_c7_deg": "Cobb angle, C2 to C7",
    "k_line_interval_mm": "Modified K-line interval",
}


def measured(result: CervicalResult | AxialResult) -> Measured:
    if isinstance(result, AxialResult):
        return Measured([*_axial_alone(result)], TITLES)
    return Measured([*_levels(result)], TITLES, [sections_figure(result)] if result.sections else [])


def _figures(row: Mapping[str, Cell]) -> dict[str, Cell]:
    """Without what a group says in other ways."""
    return {name: cell for name, cell in row.items() if name not in ("level", "kind", "plane", *POSITION_COLUMNS)}


def _axial_alone(result: AxialResult) -> Iterator[MeasuredPlace]:
    assert result.axial
    middles, (whole,) = result.axial.sections.origins, result.tables["measurements"]
    trusted = np.flatnonzero(result.axial.sections.trusted)
    worst = result.axial.worst(trusted) if len(trusted) else 0
    yield MeasuredPlace("Whole series", NECK, {**result.summary, **_figures(whole)}, middles[worst])
    for n, row in enumerate(result.tables["sections"]):
        yield MeasuredPlace(f"Section {n + 1}", NECK, _figures(row), middles[n])


def _levels(result: CervicalResult) -> Iterator[MeasuredPlace]:
    """A level's figures from the axial series are a group of their own, on the slice that the report shows."""
    to_ras, narrowest = result.anatomy.plane.to_ras, result.measures.narrowest

    def lines(caliper: Caliper | None, prefix: str = "") -> dict[str, np.ndarray]:
        ends = {"cord_ap_mm": caliper.cord, "canal_ap_mm": caliper.canal} if caliper else {}
        return {prefix + column: to_ras(points) for column, points in ends.items()}

    middle = to_ras(narrowest.cord.mean(axis=0))
    yield MeasuredPlace("Whole neck", NECK, result.summary, middle, lines=lines(narrowest, "narrowest_"))
    calipers = {caliper.level: caliper for caliper in result.measures.calipers}
    for row in result.tables["measurements"]:
        level, cells = str(row["level"]), _figures(row)
        site, place = _SITES.get(level, NECK), np.array([row[name] for name in POSITION_COLUMNS], float)
        axial = result.axial if result.axial and row["section_plane"] == result.axial.sections.plane else None
        shown = axial.shown("" if level == UNNAMED else level) if axial else None
        from_axial = {name: cells.pop(name) for name in ("section_plane", *PER_LEVEL) if shown is not None}
        yield MeasuredPlace(level, site, cells, place, lines=lines(calipers.get(level)))
        if axial and shown is not None:
            yield MeasuredPlace(f"{level}, axial", site, from_axial, axial.sections.origins[shown], AXIAL)
