"""The cervical figures with their levels and places, for a DICOM structured report."""

from collections.abc import Iterator, Mapping

from cordseg.cervical.measures.profile import Caliper
from cordseg.cervical.result import CervicalResult
from cordseg.cervical.segments import SEGMENTS
from cordseg.codes import Code, snomed
from cordseg.measured import Measured, MeasuredPlace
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
    "cobb_c2_c7_deg": "Cobb angle, C2 to C7",
    "k_line_interval_mm": "Modified K-line interval",
}


def measured(result: CervicalResult) -> Measured:
    return Measured([*_sagittal(result)], TITLES)


def _site(level: Cell) -> Code:
    return _SITES.get(str(level), NECK)


def _sagittal(result: CervicalResult) -> Iterator[MeasuredPlace]:
    anatomy, measures = result.anatomy, result.measures
    to_ras = anatomy.plane.to_ras

    def at(name: str, site: Code, cells: Mapping[str, Cell], caliper: Caliper, prefix: str = "") -> MeasuredPlace:
        lines = {f"{prefix}cord_ap_mm": to_ras(caliper.cord), f"{prefix}canal_ap_mm": to_ras(caliper.canal)}
        return MeasuredPlace(name, site, cells, to_ras(caliper.cord.mean(axis=0)), lines=lines)

    yield at("Whole neck", NECK, result.summary, measures.narrowest, "narrowest_")
    calipers = {caliper.level: caliper for caliper in measures.calipers}
    centres = {body.name: body.centre for body in anatomy.bodies}
    centres |= {disc.name: disc.outline.mean(axis=0) for disc in anatomy.discs}
    for row in result.tables["measurements"]:
        level, cells = str(row["level"]), {name: cell for name, cell in row.items() if name not in ("level", "kind")}
        if level in calipers or level not in centres:
            yield at(level, _site(level), cells, calipers.get(level, measures.narrowest))
        else:
            yield MeasuredPlace(level, _site(level), cells, to_ras(centres[level]))
