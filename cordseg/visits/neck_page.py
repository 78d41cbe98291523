"""The evidence on a neck's change page: the pictures, the profiles overlaid, and a table for each pair of visits."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from cordseg.report.chart import COLOURS, DASHES, Curve, chart
from cordseg.report.markup import Markup, join, tag
from cordseg.report.page import TableColumn, note, section, table
from cordseg.report.words import NOT_MEASURED, number
from cordseg.results.tables import read_table
from cordseg.visits.differences import GRADE, NECK, Difference
from cordseg.visits.noise import OF_A_LEVEL, OF_THE_NECK, Measure
from cordseg.visits.side_by_side import side_by_side
from cordseg.visits.visit import Visit

PROFILES = (
    ("profile.csv", "canal_ap_mm", "Canal depth, mm"),
    ("profile.csv", "cord_ap_mm", "Cord depth, mm"),
    ("sections.csv", "cord_area_mm2", "Cord area, mm²"),
)
SHOWN = (
    *("narrowest_canal_ap_mm", "narrowest_cord_ap_mm", "least_cord_area_mm2", "mscc_percent"),
    *("signal_ratio", "disc_height_mm", "listhesis_mm"),
)
"""The other figures of a level have a column only if they changed where none of these did."""
FEW_POINTS = 30
"""A profile with fewer, such as one of axial slices, shows them."""
BEYOND_THE_LEVELS_MM = 1000
"""Above the first level and below the last, a profile is moved but not stretched."""


def evidence(visits: Sequence[Visit], pairs: Mapping[tuple[Visit, Visit], Sequence[Difference]]) -> Markup:
    last_pair = pairs[visits[0], visits[-1]]
    tables = (_table(first, second, own) for (first, second), own in pairs.items() if own)
    return join(tag("div", side_by_side(visits), class_="visits"), _profiles(visits, last_pair), tables)


def _places(visit: Visit) -> dict[str, float]:
    """The distance of each named level along the cord."""
    places = {level: row.get("distance_mm") for level, row in visit.levels.items() if row["kind"] != "point"}
    return {level: place for level, place in places.items() if place is not None}


def _aligned(distances_mm: np.ndarray, own: Mapping[str, float], wanted: Mapping[str, float]) -> np.ndarray:
    """Distances along one visit's cord as distances along another's, stretched between the levels that both name."""
    knots = np.array([(own[level], wanted[level]) for level in own if level in wanted])
    knots = np.vstack([knots[0] - BEYOND_THE_LEVELS_MM, knots, knots[-1] + BEYOND_THE_LEVELS_MM])
    return np.interp(distances_mm, *knots.T)


def _curves(visits: Sequence[Visit], table_name: str, measure: str) -> Iterator[Curve]:
    """Along the first visit's cord. Series with no named level are set top to top."""
    places = _places(visits[0])
    for count, visit in enumerate(visits):
        own = _places(visit)
        if table_name in visit.record["files"] and (places.keys() & own.keys() or not (places or own)):
            rows = read_table(visit.folder / table_name)
            along, values = (np.array([row[name] for row in rows], float) for name in ("distance_mm", measure))
            along = _aligned(along, own, places) if places else along
            dash = DASHES[(len(visits) - 1 - count) % len(DASHES)]
            yield Curve(
                visit.name, COLOURS[count % len(COLOURS)], along, values, dash=dash, dots=len(rows) < FEW_POINTS
            )


def _profiles(visits: Sequence[Visit], differences: Sequence[Difference]) -> Markup | None:
    places = _places(visits[0])
    bodies = [(place, level) for level, place in places.items() if visits[0].levels[level]["kind"] == "body"]
    x_title = "Middle of each vertebral body" if bodies else "Distance down the cord, mm"
    charts = [
        chart(
            [*_curves(visits, source, name)], x_title, title, x_ticks=bodies, spans=_changed(name, differences, places)
        )
        for source, name, title in PROFILES
    ]
    shading = note("Shaded: levels at which that figure changed beyond noise between the first visit and the last.")
    return section("Along the cord", charts, shading if bodies else None) if any(charts) else None


def _changed(
    measure: str, differences: Sequence[Difference], places: Mapping[str, float]
) -> list[tuple[float, float, str]]:
    """Each such level's stretch, which reaches halfway to its neighbours."""
    changed = {one.level for one in differences if one.beyond_noise and one.measure.endswith(measure)}
    if not places:
        return []
    along = np.pad(list(places.values()), 1, "reflect", reflect_type="odd")
    stretches = zip(places, pairwise((along[1:] + along[:-1]) / 2), strict=True)
    return [(start, stop, "") for level, (start, stop) in stretches if level in changed]


def _cell(difference: Difference | None, decimals: int) -> Any:
    if difference is None:
        return NOT_MEASURED
    text = f"{number(difference.before, decimals)} \N{RIGHTWARDS ARROW} {number(difference.after, decimals)}"
    return tag("mark", text) if difference.beyond_noise else text


def _table(first: Visit, second: Visit, differences: Sequence[Difference]) -> Markup:
    cells = {(one.level, one.measure): one for one in differences}
    limits = {one.measure: one.limit for one in differences}

    def unit(name: str, measure: Measure) -> str:
        return measure.unit if limits[name] is None else f"±{number(limits[name], measure.decimals)} {measure.unit}"

    def column(name: str, measure: Measure) -> TableColumn:
        title = measure.title[0].upper() + measure.title[1:]
        return TableColumn(title, unit(name, measure), lambda level: _cell(cells.get((level, name)), measure.decimals))

    def grid(levels: Sequence[str], measures: Mapping[str, Measure]) -> Markup | None:
        columns = [column(name, measure) for name, measure in measures.items() if name in limits]
        return table(levels, [TableColumn("Level", "", str), *columns]) if columns else None

    levels = [level for level in dict.fromkeys(one.level for one in differences) if level != NECK]
    marked = {one.level for one in differences if one.beyond_noise and one.measure in SHOWN}
    changed = {one.measure for one in differences if one.beyond_noise and one.level not in marked}
    shown = {name: measure for name, measure in OF_A_LEVEL.items() if name in SHOWN or name in changed}
    return section(
        f"From {first.name} to {second.name}",
        grid(levels, {GRADE: Measure("Kang grade", "", 0, 0)} | shown),
        grid([NECK], OF_THE_NECK),
        note(
            "Marked figures changed by more than the limit at the head of their column. A grade or MSCC is marked only "
            "if a depth or area did too. The limits hold for one scanner and protocol. Posture alone changes "
            "the Cobb angle and the K-line. MSCC is the share of the cord's depth that is lost. "
            "change.csv has more figures."
        ),
    )
