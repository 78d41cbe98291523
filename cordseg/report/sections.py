"""The cross-sections in a cervical report: one at each disc, the area along the cord, and their table."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from PIL import Image

from cordseg.cervical.measures import HEALTHY_SOURCE
from cordseg.cervical.result import AxialResult, SectionedResult
from cordseg.cervical.sections import outlines
from cordseg.cervical.sections.figures import MeasuredSections
from cordseg.cervical.sections.healthy import HEALTHY_AREAS
from cordseg.cervical.sections.network import PATCH_PIXEL_MM, PATCH_SHAPE
from cordseg.cervical.sections.stack import AXIAL, LOST, SAGITTAL, VOLUME
from cordseg.cervical.segments import CANAL_COLOUR, CORD_COLOUR
from cordseg.report.chart import BLUE, VERMILION, Curve, chart, colour_key
from cordseg.report.figure import WHITE, Figure, Label, Line, Raster, grey_levels
from cordseg.report.markup import Markup, join, tag
from cordseg.report.page import Content, TableColumn, column, key_figures, note, section, table
from cordseg.report.words import number

PX_PER_MM, GAP_PX, LABEL_PX = 8, 4, 17
TILE_PX = np.rint(np.array(PATCH_SHAPE) * PATCH_PIXEL_MM * PX_PER_MM).astype(int)
MOST_TILES, MOST_FLAGGED_TILES, HEALTHY_SDS = 24, 6, 2
FLAGGED_COLOUR = (240, 228, 66)
SOURCES = {AXIAL: "the axial series", SAGITTAL: "the sagittal slices", VOLUME: "the 3D scan"}
FIGURE_COLUMNS = (
    column("compression_ratio", "Depth / width", "", 2),
    column("cord_canal_area_ratio", "Cord / canal area", "", 2),
    column("asymmetry_percent", "Right - left", "%", 0),
    column("area_lost_percent", "Area lost", "%", 0),
    column("worst_flattening_percent", "Depth lost", "%", 0),
    column("compression_side", "Side"),
)
LEVEL_COLUMNS = (
    column("level", "Level"),
    column("section_plane", "Plane"),
    column("cord_area_mm2", "Cord, mean", "mm²"),
    column("least_cord_area_mm2", "Cord, least", "mm²"),
    column("least_canal_area_mm2", "Canal, least", "mm²", 0),
    column("cord_width_mm", "Cord width", "mm"),
    *FIGURE_COLUMNS,
    TableColumn("Grade", "", lambda row: number(row["kang_grade"], 0)),
    TableColumn("Grade from", "", lambda row: number(row["grade_plane"] if row["kang_grade"] else None)),
)
SLICE_COLUMNS = (
    column("number", "Section", "", 0),
    column("cord_area_mm2", "Cord", "mm²"),
    column("canal_area_mm2", "Canal", "mm²", 0),
    column("cord_ap_mm", "Cord depth", "mm"),
    column("cord_width_mm", "Cord width", "mm"),
    *FIGURE_COLUMNS,
    column("flag", "Not measured"),
)
LEGEND = (
    "Figures are square to the cord. Right - left: the difference between the halves of the cord's area. Area lost: "
    "against uncompressed sections nearby. Depth lost: the most anywhere across the cord. Sides are the patient's."
)


def _tiles(shown: Sequence[tuple[str, MeasuredSections, int]], per_row: int) -> Figure:
    """Sections seen from the feet, each with its title, outlines and area."""
    per_row, step = min(per_row, len(shown)), TILE_PX + GAP_PX
    width, height = (step * [per_row, -(-len(shown) // per_row)] - GAP_PX).tolist()
    figure = Figure(width, height)
    for place, (title, measured, n) in enumerate(shown):
        sections, corner = measured.sections, step * [place % per_row, place // per_row]
        (left, top), (right, bottom), middle = corner.tolist(), (corner + TILE_PX).tolist(), corner + TILE_PX / 2
        patch, flag = sections.pictures[n], sections.flags[n]
        grey = grey_levels(patch[::-1].T, 1.05 * np.percentile(patch[16:-16, 14:-14], 99.5), patch.min(), 0.8)
        figure.rasters.append(Raster(Image.fromarray(grey), (left, top, right, bottom)))
        drawn = [(sections.canal, CANAL_COLOUR)] * bool(sections.canal_seen[n] and not flag)
        drawn += [(sections.cord, FLAGGED_COLOUR if flag else CORD_COLOUR)] * (flag != LOST)
        for shapes, colour in drawn:
            (ring,) = outlines.polygons(shapes[n : n + 1])
            figure.lines.append(Line(middle + np.vstack([ring, ring[:1]]) * [-PX_PER_MM, PX_PER_MM], colour, 1.5))
        area = f"Not measured: {flag}" if flag else f"{number(measured.figures['cord_area_mm2'][n], 0)} mm²"
        figure.labels.append(Label(left + 8, top + 14, title, WHITE, LABEL_PX, "l"))
        figure.labels.append(Label(left + 8, bottom - 14, area, FLAGGED_COLOUR if flag else WHITE, LABEL_PX - 2, "l"))
        if measured.sides_known:
            figure.labels.append(Label(left + 6, middle[1], "R", WHITE, LABEL_PX - 2, "l"))
            figure.labels.append(Label(right - 6, middle[1], "L", WHITE, LABEL_PX - 2, "r"))
    return figure


def _numbered(measured: MeasuredSections) -> list[tuple[str, MeasuredSections, int]]:
    """Every section or, of many, the worst, the first that are flagged and an even choice."""
    count, trusted = len(measured.sections), np.flatnonzero(measured.sections.trusted)
    chosen = set(range(count) if count <= MOST_TILES else np.linspace(0, count - 1, MOST_TILES // 2 - 1, dtype=int))
    chosen |= {measured.worst(trusted)} if len(trusted) else set()
    chosen |= set(np.flatnonzero(~measured.sections.trusted)[:MOST_FLAGGED_TILES].tolist())
    return [(str(n + 1), measured, n) for n in sorted(chosen)]


def _at_discs(result: SectionedResult) -> list[tuple[str, MeasuredSections, int]]:
    """From the plane that gave a level's figures. The worst level if it is a body, and flagged slices, are added."""
    shown = []
    planes = [plane for plane in (result.axial, result.grown) if plane]
    for row in result.tables["measurements"]:
        level = str(row["level"])
        if row["kind"] == "disc" or (row["kang_grade"] and level == result.summary["worst_level"]):
            found = [(plane, n) for plane in planes if (n := plane.shown(level)) is not None]
            for plane, n in sorted(found, key=lambda pair: not pair[0].sections.trusted[pair[1]])[:1]:
                shown.append((f"{level}, {plane.sections.plane}", plane, n))
    if (axial := result.axial) and shown:
        flagged = np.flatnonzero(~axial.sections.trusted & (axial.levels != ""))[:MOST_FLAGGED_TILES].tolist()
        shown += [(f"{axial.levels[n]}, {AXIAL}", axial, n) for n in flagged]
    return list(dict.fromkeys(shown))


def sections_figure(result: SectionedResult) -> Figure:
    """The section at each disc or, where no level is named, the sections by number."""
    assert result.sections
    shown = _at_discs(result) or _numbered(result.sections)
    return _tiles(shown, 3 if len(shown) in (3, 5, 6, 9) else 4)


def area_figure(result: SectionedResult) -> list[tuple[str, str, str]]:
    """The key figure of the worst level, if it has an area."""
    area, level, plane = (result.summary[key] for key in ("least_cord_area_mm2", "worst_level", "section_plane"))
    return [(f"Cord area, {plane}", number(area, 0), f"mm² at {level}" if level else "mm²")] if area else []


def _key() -> Markup:
    return colour_key({"Cord": CORD_COLOUR, "Canal (dural sac)": CANAL_COLOUR, "In doubt": FLAGGED_COLOUR})


def _areas(result: SectionedResult) -> Markup:
    rows: list[Any] = [row for row in result.tables["measurements"] if row["distance_mm"] is not None]
    bodies = [row for row in rows if row["level"] in HEALTHY_AREAS]
    healthy = np.reshape([HEALTHY_AREAS[row["level"]] for row in bodies], (-1, 4))
    ticks = [(row["distance_mm"], row["level"]) for row in rows if row["kind"] == "body"]
    along = "Middle of each vertebral body" if ticks else "Distance down the cord, mm"
    charts = []
    for name, colour, (mean, sd) in (("Cord", VERMILION, healthy.T[:2]), ("Canal", BLUE, healthy.T[2:])):
        series = []
        for plane in filter(None, (result.axial, result.grown)):
            kind, areas = plane.sections.plane, plane.figures[f"{name.lower()}_area_mm2"]
            dash = "" if plane is result.sections else "2 3"
            series.append(Curve(kind.capitalize(), colour, plane.distance_mm, areas, dash=dash, dots=kind == AXIAL))
        if len(bodies) > 1:
            low, high = mean - HEALTHY_SDS * sd, mean + HEALTHY_SDS * sd
            series.append(Curve("Healthy", colour, [body["distance_mm"] for body in bodies], low=low, high=high))
        charts.append(chart(series, along, f"{name}, mm²", size=(360, 180), x_ticks=ticks))
    source = f"Healthy range: mean ± {HEALTHY_SDS} SD of {HEALTHY_SOURCE}. It is context, not a cut-off."
    drawing = tag("div", charts, class_="charts")
    return section("Area along the cord", drawing, note(source) if len(bodies) > 1 else None)


def cross_sections(result: SectionedResult) -> Markup:
    """The part of a sagittal or 3D scan's report that is about its sections."""
    if not result.sections:
        text = "This scan shows only the midline. It gives no areas, and a herniation off the midline would be missed."
        return section("Cross-sections", note(text))
    planes = [plane.sections.plane for plane in (result.axial, result.grown) if plane]
    origin = f"From {' and, at levels that it does not show, '.join(SOURCES[plane] for plane in planes)}. "
    coarse = "Thick sagittal slices give the cord's sides only roughly. " if SAGITTAL in planes else ""
    figure = sections_figure(result)
    rows = [row for row in result.tables["measurements"] if row["section_plane"]]
    worst = result.summary["worst_level"] if result.summary["kang_grade"] else None
    by_level = table(rows, LEVEL_COLUMNS, lambda row: row["level"] == worst)
    return join(
        section("Cross-sections", figure.svg("Cross-sections with outlines"), _key(), note(origin, coarse)),
        _areas(result),
        section("Cross-sections by level", by_level, note("Each level's worst, but for the means. ", LEGEND)),
    )


def axial_content(result: AxialResult) -> Content:
    """The whole report of an axial series alone."""
    (row,), figure = result.tables["measurements"], sections_figure(result)
    figures = key_figures(
        ("Cord area, mean", number(row["cord_area_mm2"]), "mm²"),
        ("Cord area, least", number(row["least_cord_area_mm2"]), "mm²"),
        ("Canal area, least", number(row["least_canal_area_mm2"], 0), "mm²"),
        ("Depth / width, least", number(row["compression_ratio"], 2), ""),
        ("Suggested grade", number(row["kang_grade"], 0), str(row["compression_side"] or "of 2")),
    )
    rows = [{"number": n, **each} for n, each in enumerate(result.tables["sections"], 1)]
    limits = " An axial series alone gives no level names and no grade 3: add the sagittal scan for those."
    details = section(
        "Measures by section",
        table(rows, SLICE_COLUMNS, lambda each: bool(each["compression_side"])),
        note(LEGEND, tag("b", limits)),
    )
    return Content(figures, figure.svg("The slices with outlines"), _key(), _areas(result), details, figure)
