"""The diffusion report: every slice with its outlines, the profile along the cord, and the tables."""

import math
from itertools import count
from typing import Any

import numpy as np
from PIL import Image

from cordseg.dti.parameters import SIDES
from cordseg.dti.result import DtiResult
from cordseg.dti.segments import CORD, CYST, DORSAL_COLUMN, HEMORRHAGE, PARTS, SEGMENTS, SPARED
from cordseg.grids import bounding_box
from cordseg.report.chart import BLUE, GREEN, INK, VERMILION, Curve, chart, colour_key
from cordseg.report.dti_motion import scan_quality
from cordseg.report.dti_words import finding
from cordseg.report.figure import WHITE, Figure, Label, Raster, grey_levels
from cordseg.report.markup import Markup, join, tag
from cordseg.report.page import Content, TableColumn, column, key_figures, mean_column, note, section, table
from cordseg.report.words import number

COLOURS = {segment.name: segment.colour for segment in SEGMENTS}
OUTLINED = (CORD, SPARED, DORSAL_COLUMN, HEMORRHAGE, CYST)
"""In the order of drawing. Gray or injured matter is what they leave."""
ENDS = ("tail", "head")
MARK = (255, 255, 160)
"""The colour of the remarks on a slice."""
WIDTH_PX, GUTTER_PX, HEADING_PX, GAP_PX = 1200, 64, 28, 4
MAX_HEIGHT_PX = 900
"""The sheet of slices, at the page's width, still leaves room on the first printed page for the profile."""
MARGIN = 0.18
"""Around the cord, as a share of its width."""
WHITE_PERCENTILE = 99.5
HEADROOM = 1.2
"""The brightest tissue stops short of white, so that outlines stand out on it."""
FULL_SIGNAL = 0.35
"""Below this share of the brightest DWI signal, FA is mostly noise, and is faded."""
MAX_PRINTED_ROWS = 40
RODENT_MM3 = 500
"""A larger cord's voxels are too coarse for decimals of a square millimetre."""


def content(result: DtiResult) -> Content:
    summary: dict[str, Any] = result.summary
    injured = summary["epicentre_slice"] is not None
    at_least = "\N{GREATER-THAN OR EQUAL TO} " if summary["lesion_reaches_end"] == "yes" else ""
    where = "at the epicentre" if injured else "in the middle slice"
    decimals = 2 if summary["cord_volume_mm3"] < RODENT_MM3 else 0
    figures = key_figures(
        (f"Spared {where}", number(summary["epicentre_spared_white_matter_area_mm2"], decimals), "mm²"),
        ("Lesion length", at_least + number(summary["lesion_length_mm"], decimals), "mm"),
        ("Hemorrhage", number(summary["hemorrhage_volume_mm3"], decimals), "mm³"),
        *([("Cyst", number(summary["cyst_volume_mm3"], decimals), "mm³")] if summary["cyst_volume_mm3"] else []),
        ("Spared white matter", number(summary["spared_white_matter_volume_mm3"], decimals), "mm³"),
        ("Cord", number(summary["cord_volume_mm3"], decimals), "mm³"),
    )
    sheet, thumbnail_box = _sheet(result)
    caption = join(
        colour_key({name: COLOURS[name] for name in OUTLINED}),
        note(
            f"The dorsal side is up (the header calls it {summary['dorsal_side']}), and the cord's right is on the "
            "right. Slices count from 0, as in the file. DWI is the mean of the weighted images; FA is faded where "
            "they hold no signal."
        ),
    )
    pictures = sheet.svg("Every slice with its outlines")
    profile = _profile(result, "epicentre" if injured else "middle slice")
    details = join(
        _slices(result, decimals), _regions(result), _drawn(result), scan_quality(result), _tube(result, decimals)
    )
    return Content(figures, pictures, caption, profile, details, sheet, thumbnail_box)


def _windows(labels: np.ndarray) -> list[tuple[slice, slice]]:
    """For each slice, a window of one size for all, centred on its cord or else on the nearest slice's."""
    found = np.flatnonzero(labels.any(axis=(1, 2)))
    if not len(found):
        return [(slice(None), slice(None))] * len(labels)
    spans = np.array([[np.flatnonzero(labels[k].any(axis))[[0, -1]] for axis in (1, 0)] for k in found])
    extent = np.ptp(spans, axis=2).max(0) + 1
    size = np.minimum(extent + 2 * math.ceil(MARGIN * extent.max()), labels.shape[1:])
    centres = spans.mean(2)[np.abs(np.arange(len(labels))[:, None] - found).argmin(1)]
    corners = np.clip(np.round(centres + 0.5 - size / 2).astype(int), 0, labels.shape[1:] - size)
    return [(slice(row, row + size[0]), slice(left, left + size[1])) for row, left in corners]


def _outlines(labels: np.ndarray, size: tuple[int, int]) -> Image.Image:
    """A clear picture with lines along the voxels' edges: the cord's just outside it, and each part's just inside."""
    large = np.pad(np.asarray(Image.fromarray(labels).resize(size, Image.Resampling.NEAREST)), 2, "edge")
    ink = np.zeros(size[::-1], np.uint8)
    own = large[2:-2, 2:-2]
    reach = 2 if size[0] > 130 else 1
    steps = ((0, reach), (0, -reach), (reach, 0), (-reach, 0))
    around = np.array([large[2 + down :, 2 + right :][: size[1], : size[0]] for down, right in steps])
    ink[(own == 0) & around.any(0)] = 1
    edge = (around != own).any(0)
    for index, name in enumerate(OUTLINED[1:], 2):
        ink[edge & (own == PARTS[name])] = index
    picture = Image.fromarray(ink)
    picture.putpalette([0, 0, 0, *(part for name in OUTLINED for part in COLOURS[name])])
    picture.info["transparency"] = 0
    return picture


def _sheet(result: DtiResult) -> tuple[Figure, tuple[int, int, int, int]]:
    """The slices side by side, each as b0 over DWI over FA; and the box of the central one."""
    rows: Any = result.tables["measurements"]
    whole = np.array([result.upright(result.parts, row["slice"]) for row in rows])
    windows = _windows(whole)
    labels = np.array([picture[window] for picture, window in zip(whole, windows, strict=True)])
    b0, dwi, fa = (
        np.nan_to_num([result.upright(volume, row["slice"])[w] for row, w in zip(rows, windows, strict=True)])
        for volume in (result.b0, result.mean_dwi, result.maps["fa"])
    )
    b0_white, dwi_white = np.percentile(b0, WHITE_PERCENTILE), np.percentile(dwi, WHITE_PERCENTILE)
    has_signal = np.clip(dwi / (FULL_SIGNAL * dwi_white or 1), 0, 1) ** 2
    contrasts = {
        "b0": grey_levels(b0, HEADROOM * b0_white),
        "DWI": grey_levels(dwi, HEADROOM * dwi_white),
        "FA": grey_levels(fa * has_signal, HEADROOM),
    }

    tall_mm, wide_mm = np.multiply(labels.shape[1:], result.upright_pixel_mm)
    for across in count(1):
        width = max((WIDTH_PX - GUTTER_PX) // across - GAP_PX, 2)
        height = max(round(width * tall_mm / wide_mm), 2)
        band = HEADING_PX + len(contrasts) * height + GAP_PX
        if band * math.ceil(len(rows) / across) <= MAX_HEIGHT_PX or width == 2:
            break
    bands = math.ceil(len(rows) / across)
    across = math.ceil(len(rows) / bands)
    sheet = Figure(GUTTER_PX + across * (width + GAP_PX), band * bands)
    central = min(range(len(rows)), key=lambda index: abs(rows[index]["distance_mm"]))
    for index, row in enumerate(rows):
        left, top = GUTTER_PX + index % across * (width + GAP_PX), index // across * band + HEADING_PX
        box = (left, top, left + width, top + len(contrasts) * height)
        sheet.rasters.append(
            Raster(Image.fromarray(np.vstack([tiles[index] for tiles in contrasts.values()])), box, True)
        )
        sheet.rasters.append(Raster(_outlines(np.vstack([labels[index]] * len(contrasts)), (width, box[3] - top)), box))
        epicentre = row["slice"] == result.summary["epicentre_slice"]
        heading = f"Slice {row['slice']}" if width > 70 else str(row["slice"])
        roomy = width > 170
        heading += ", epicentre" * (epicentre and roomy)
        sheet.labels.append(Label(left + width / 2, top - HEADING_PX / 2, heading, MARK if epicentre else WHITE))
        remarks = {
            "epicentre": epicentre and not roomy,
            "no cord": row["cord_found"] == "no",
            "left out": row["left_out"] == "yes",
        }
        for line, remark in enumerate(text for text, holds in remarks.items() if holds):
            size = min(16, max(width / 5, 10))
            sheet.labels.append(Label(left + width / 2, top + (line + 0.6) * size, remark, MARK, size))
        if index % across == 0:
            sheet.labels.extend(
                Label(GUTTER_PX / 2, top + (n + 0.5) * height, name) for n, name in enumerate(contrasts)
            )
        if index == central:
            thumbnail_box = (left, top + height, box[2], box[3])
    return sheet, thumbnail_box


def _profile(result: DtiResult, origin: str) -> Markup:
    rows, title = result.tables["measurements"], f"Distance from the {origin}, mm"
    along = [row["distance_mm"] for row in rows]
    parts = (
        (CORD, "cord", INK, ""),
        (SPARED, "spared_white_matter", BLUE, ""),
        (DORSAL_COLUMN, "dorsal_column", GREEN, "6 3"),
        (HEMORRHAGE, "hemorrhage", VERMILION, "2 3"),
        *([(CYST, "cyst", COLOURS[CYST], "8 3 2 3")] if result.summary["cyst_volume_mm3"] else []),
    )
    areas = [
        Curve(name, colour, along, [row[f"{stem}_area_mm2"] for row in rows], dash=dash, dots=True)
        for name, stem, colour, dash in parts
    ]
    white = {row["slice"]: row for row in result.tables["regions"] if row["region"] == SPARED}
    diffusivities = [
        Curve(name, colour, along, [white.get(row["slice"], {}).get(key) for row in rows], dash=dash, dots=True)
        for name, key, colour, dash in (("Axial", "ad_mean_um2_ms", BLUE, ""), ("Radial", "rd_mean_um2_ms", INK, "6 3"))
    ]
    size = (350, 170)
    charts = (
        chart(areas, title, "Area, mm²", size=size, ends=ENDS),
        chart(diffusivities, title, "Diffusivity of spared white matter, µm²/ms", size=size, ends=ENDS),
    )
    head = max(SIDES, key=lambda name: result.stack.normal @ SIDES[name])
    where = note(f"The head is taken to lie towards the header's {head}; left and right follow from that.")
    return section("Along the cord", tag("div", charts, class_="row"), where)


def _area(stem: str, title: str, decimals: int) -> TableColumn:
    def text(row: Any) -> str:
        share = row[f"{stem}_percent"]
        return number(row[f"{stem}_area_mm2"], decimals) + ("" if share is None else f" ({number(share, 0)})")

    return TableColumn(title, "mm² (% of cord)", text)


def _state(row: Any) -> str:
    if row["dorsal_column_degeneration"] == "yes":
        return "no; column degenerated"
    return number(row["in_lesion"]) + ("; left out" if row["left_out"] == "yes" else "")


def _sides(row: Any) -> str:
    return " / ".join(number(row[f"{side}_spared_white_matter_percent"], 0) for side in ("left", "right"))


def _slices(result: DtiResult, decimals: int) -> Markup:
    columns = (
        column("slice", "Slice", decimals=0),
        column("distance_mm", "Distance", "mm", 2),
        TableColumn("In lesion", "", _state),
        column("cord_area_mm2", "Cord", "mm²", decimals),
        _area("spared_white_matter", SPARED, decimals),
        TableColumn("Left / right", "% of cord", _sides),
        _area("dorsal_column", DORSAL_COLUMN, decimals),
        _area("gray_or_injured", "Gray or injured", decimals),
        _area("hemorrhage", HEMORRHAGE, decimals),
        *([_area("cyst", CYST, decimals)] if result.summary["cyst_volume_mm3"] else []),
    )
    rows = result.tables["measurements"]
    areas = table(rows, columns, lambda row: row["slice"] == result.summary["epicentre_slice"])
    if len(rows) > MAX_PRINTED_ROWS:
        on_paper = tag("p", f"The {len(rows)} slices are in measurements.csv.", class_="note paper-only")
        areas = join(tag("div", areas, class_="screen-only"), on_paper)
    tilt: Any = result.summary["tilt_degrees"]
    tilted = f"The cord is tilted by {tilt:.0f} degrees on average. Areas are given square to it."
    return section("Areas by slice", areas, note(tilted) if round(tilt) else None)


REGION_COLUMNS = (
    column("region", "Region"),
    column("voxels", "Voxels", decimals=0),
    *(mean_column(f"{m}_mean_um2_ms", f"{m}_sd_um2_ms", m.upper(), "µm²/ms") for m in ("ad", "rd", "md")),
    *(mean_column(f"{m}_mean", f"{m}_sd", m.upper()) for m in ("fa", "ra")),
)


def _regions(result: DtiResult) -> Markup:
    return section(
        "Diffusion by region",
        table(result.tables["animal_regions"], REGION_COLUMNS),
        note(
            "Mean ± SD over the voxels of all slices that are not left out; regions.csv has each slice. Spared white "
            "matter is the ventral and lateral white matter together."
        ),
    )


def _drawn(result: DtiResult) -> Markup | None:
    if "drawn_totals" not in result.tables:
        return None
    columns = (*REGION_COLUMNS, column("volume_mm3", "Volume", "mm³", 2))
    return section(
        "Drawn regions", table(result.tables["drawn_totals"], columns), note("drawn_regions.csv has each slice.")
    )


def _tube(result: DtiResult, decimals: int) -> Markup | None:
    """Where each of several cords lies, its figures, and the slices of those that the result is not of."""
    if not result.other_cords:
        return None
    stack = result.stack
    numbers = stack.view(result.maps["cord_numbers"])
    rows, columns = bounding_box(numbers.max(axis=0), int(np.sqrt(stack.view(result.parts > 0).sum(axis=(1, 2)).max())))
    middle = stack.view(result.mean_dwi)[len(numbers) // 2, rows, columns]
    size_mm = np.multiply(middle.shape, stack.spacing_mm[1:])
    height, width = np.maximum(size_mm * (WIDTH_PX / 3) / size_mm.max(), 1).astype(int).tolist()
    field = Figure(WIDTH_PX, height)
    left = (WIDTH_PX - width) // 2
    picture = Image.fromarray(grey_levels(middle, HEADROOM * np.percentile(middle, WHITE_PERCENTILE)))
    field.rasters.append(Raster(picture, (left, 0, left + width, height), True))
    for cord in np.unique(numbers)[1:]:
        _, y, x = np.argwhere(numbers[:, rows, columns] == cord).mean(axis=0) + 0.5
        field.labels.append(Label(left + x * width / middle.shape[1], y * height / len(middle), str(cord), MARK, 28))
    figures = (
        column("cord_number", "Cord", decimals=0),
        column("epicentre_slice", "Epicentre", "slice", 0),
        column("lesion_length_mm", "Lesion length", "mm", decimals),
        column("cord_volume_mm3", "Cord", "mm³", decimals),
        column("spared_white_matter_volume_mm3", SPARED, "mm³", decimals),
        column("spared_white_matter_ad_mean_um2_ms", "Its AD", "µm²/ms", 2),
    )
    others = (
        join(
            tag("h3", finding(own.summary)),
            _sheet(own)[0].svg("Its slices with their outlines"),
            map(note, own.warnings),
        )
        for own in result.other_cords
    )
    return section(
        "Every cord in the scan",
        field.svg("The cords with their numbers"),
        table(result.tables["cords"], figures, lambda row: row["cord_number"] == result.summary["cord_number"]),
        note("cords.csv has all their figures, and cord_slices.csv their slices."),
        others,
    )
