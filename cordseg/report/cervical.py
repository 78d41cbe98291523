"""The cervical report: the neck with and without outlines, the depth profile, the table and the alignment."""

from typing import Any

import numpy as np

from cordseg.cervical.measures import HEALTHY, HEALTHY_SOURCE
from cordseg.cervical.measures.profile import GAP_MM
from cordseg.cervical.parameters import Parameters
from cordseg.cervical.result import CervicalResult
from cordseg.cervical.segments import (
    BODY_COLOUR,
    CANAL_COLOUR,
    CORD_COLOUR,
    DISC_COLOUR,
    SIGNAL_CHANGE,
    SIGNAL_CHANGE_COLOUR,
)
from cordseg.report.cervical_view import COMPRESSED_COLOUR, View, body_names, direction, outlined, warned_levels
from cordseg.report.cervical_words import report_text
from cordseg.report.chart import BLUE, VERMILION, Curve, chart, colour_key
from cordseg.report.figure import WHITE
from cordseg.report.markup import Markup, join, tag
from cordseg.report.page import Content, TableColumn, column, key_figures, note, section, table
from cordseg.report.sections import area_figure, cross_sections
from cordseg.report.words import number

COBB_COLOUR, K_LINE_COLOUR = (240, 228, 66), CANAL_COLOUR
COBB_REACH_MM = (-15, 55)
"""How far an end plate's line is drawn in front of and behind its middle."""
COBB_LABEL_RISE_MM = 12
"""Clear of the K-line's label, which may lie as high as the middle of C2."""
HEALTHY_SDS = 2
LEVEL_HALF_MM = 4.3
"""How far the chart's shading reaches beyond the first and the last level."""


def _grade(row: Any) -> str:
    return number(row["kang_grade"], 0) + ("*" if row["borderline"] else "")


COLUMNS = (
    column("level", "Level"),
    column("narrowest_canal_ap_mm", "Canal", "mm"),
    column("narrowest_cord_ap_mm", "Cord", "mm"),
    column("narrowest_space_available_mm", "Space for cord", "mm"),
    column("occupation_percent", "Cord / canal", "%", 0),
    column("mcc_percent", "MCC", "%", 0),
    column("mscc_percent", "MSCC", "%", 0),
    column("signal_change", "Signal change"),
    TableColumn("Kang grade", "", _grade),
    CLINICIAN_COLUMN := column("clinician_grade", "Clinician's grade", "", 0),
    column("canal_body_ratio", "Canal / body", "", 2),
    column("disc_height_mm", "Disc height", "mm"),
    column("listhesis_mm", "Listhesis", "mm"),
)


def content(result: CervicalResult) -> Content:
    view, summary = View.of(result), result.summary
    overlay = outlined(view, result)
    worst = [row["level"] for row in result.tables["measurements"] if 0 != row["kang_grade"] == summary["kang_grade"]]
    narrowest, pressed = (
        f" at {level}" if (level := summary[key]) else "" for key in ("narrowest_level", "mscc_level")
    )
    figures = key_figures(
        ("Least canal depth", number(summary["narrowest_canal_ap_mm"]), f"mm{narrowest}"),
        ("Cord depth there", number(summary["narrowest_cord_ap_mm"]), "mm"),
        ("Maximum canal compromise (MCC)", number(summary["mcc_percent"], 0), f"%{pressed}"),
        ("Maximum spinal cord compression (MSCC)", number(summary["mscc_percent"], 0), f"%{pressed}"),
        *area_figure(result),
        (
            "Suggested Kang grade of stenosis, 0 to 3",
            number(summary["kang_grade"], 0),
            f"at {worst[0]}" if len(worst) == 1 and result.anatomy.bodies else "",
        ),
    )
    pictures = join(overlay.svg("The neck with outlines and level names"), view.plain.svg("The neck"))
    colours = {"Cord": CORD_COLOUR, "Canal (dural sac)": CANAL_COLOUR, "Body": BODY_COLOUR, "Disc": DISC_COLOUR}
    if result.anatomy.lesions:
        colours[SIGNAL_CHANGE] = SIGNAL_CHANGE_COLOUR
    if summary["kang_grade"] in (2, 3):
        colours["Canal depth where the cord is compressed"] = COMPRESSED_COLOUR
    details = join(_levels(result), cross_sections(result), _text(result), _alignment(view, result))
    return Content(figures, pictures, colour_key(colours), _profile(result), details, overlay)


def _spans(result: CervicalResult) -> list[tuple[float, float, str]]:
    """The stretches of the chart that are compressed, or named by a warning."""
    measures, warned = result.measures, warned_levels(result)
    rows: list[Any] = list(result.tables["measurements"])
    # A level that was not measured has no distance, and lies between its neighbours.
    known = [(n, row["distance_mm"]) for n, row in enumerate(rows) if row["distance_mm"] is not None]
    distances_mm = np.interp(range(len(rows)), *np.transpose(known or [(0, measures.narrowest.distance_mm)]))
    bounds_mm = np.r_[
        distances_mm[0] - LEVEL_HALF_MM, (distances_mm[1:] + distances_mm[:-1]) / 2, distances_mm[-1] + LEVEL_HALF_MM
    ]
    spans = []
    for word, marked in (
        ("compressed", [row["kang_grade"] in (2, 3) for row in rows]),
        ("check", [row["level"] in warned for row in rows]),
    ):
        changes = np.flatnonzero(np.diff(marked, prepend=False, append=False))
        spans += [(top_mm, bottom_mm, word) for top_mm, bottom_mm in bounds_mm[changes].reshape(-1, 2)]
    return spans


def _profile(result: CervicalResult) -> Markup:
    profile, summary = result.tables["profile"], result.summary
    rows: list[Any] = [row for row in result.tables["measurements"] if row["distance_mm"] is not None]
    bodies = [row for row in rows if row["level"] in HEALTHY]
    healthy = np.reshape([HEALTHY[row["level"]] for row in bodies], (-1, 4))
    along, at_bodies = [row["distance_mm"] for row in profile], [row["distance_mm"] for row in bodies]
    # The lines break where the profile does.
    gaps = np.flatnonzero(np.diff(np.array(along, float)) > GAP_MM) + 1
    series = []
    for name, colour, (mean, sd) in (("Canal", BLUE, healthy.T[2:]), ("Cord", VERMILION, healthy.T[:2])):
        depths = [row[f"{name.lower()}_ap_mm"] for row in profile]
        series.append(Curve(name, colour, *np.insert(np.array([along, depths], float), gaps, np.nan, 1)))
        if len(bodies) > 1:
            low, high = mean - HEALTHY_SDS * sd, mean + HEALTHY_SDS * sd
            series.append(Curve(f"Healthy {name.lower()}", colour, at_bodies, low=low, high=high))
    ticks = [(row["distance_mm"], row["level"]) for row in rows if row["kind"] == "body"]
    narrowest: Any = summary["narrowest_distance_mm"]
    drawing = chart(
        series,
        "Middle of each vertebral body" if ticks else "Distance down the cord, mm",
        "Depth, mm",
        size=(720, 190),
        x_ticks=ticks,
        marks=[(narrowest, "narrowest"), *((at_mm, "bright") for at_mm in result.measures.lesions_mm)],
        spans=_spans(result),
    )
    source = f"Healthy range: mean ± {HEALTHY_SDS} SD of {HEALTHY_SOURCE}. It is context, not a cut-off."
    return section("Depth along the cord", drawing, note(source) if len(bodies) > 1 else None)


def _levels(result: CervicalResult) -> Markup:
    summary, rows, limits = result.summary, result.tables["measurements"], result.parameters
    assert isinstance(limits, Parameters)
    columns = [c for c in COLUMNS if c is not CLINICIAN_COLUMN or summary["clinician_grades"]]
    marked = str(summary["compressed_levels"] or summary["narrowest_level"]).split()
    references = " and ".join(str(summary[side]) for side in ("reference_above", "reference_below") if summary[side])
    mismatch = f"The cord fills {number(summary['occupation_percent'], 0)}% of the canal at uncompressed bodies: "
    notes = {text: [str(row["level"]) for row in rows if row["note"] == text] for row in rows if (text := row["note"])}
    return section(
        "Measures by level",
        table(rows, columns, lambda row: row["level"] in marked),
        note(
            "Depths are each level's least, from front to back and at right angles to the cord. "
            "MCC and MSCC: how much of the canal's and the cord's depth is lost, against normal cord above and below",
            f" ({references} for {summary['mscc_level']}). " if references else ". ",
            f"Kang grade: 1, over {limits.csf_lost_percent:g}% of the CSF space lost; 2, cord pressed and at least "
            f"{limits.cord_flattening_percent:g}% thinner; 3, also at least {limits.signal_rise_percent:g}% brighter. ",
            "The grade is the worst across the cord's width; the depths are on the midline. "
            if result.sections
            else None,
            "* Borderline: within noise of another grade. " if any(row["borderline"] for row in rows) else None,
            (f"{text} ({', '.join(levels)}). " for text, levels in notes.items()),
            tag("b", mismatch, "a cord-canal mismatch.") if summary["cord_canal_mismatch"] == "yes" else None,
        ),
    )


def _text(result: CervicalResult) -> Markup:
    lines = report_text(result.summary, result.tables["measurements"])
    text = tag("div", (tag("p", line) for line in lines), style="user-select: all")
    return tag("div", section("Text to paste into a report", text), class_="screen-only")


def _alignment(view: View, result: CervicalResult) -> Markup:
    measures, summary = result.measures, result.summary
    cobb, interval = number(summary["cobb_c2_c7_deg"], 0), number(summary["k_line_interval_mm"])
    lines, labels = [], body_names(view, result)
    if measures.cobb_lines is not None:
        ends = [plate.mean(0) + np.outer(COBB_REACH_MM, direction(*plate)) for plate in measures.cobb_lines]
        lines += [view.line(line, COBB_COLOUR, 2.5) for line in ends]
        above_c2 = np.array([min(ends[0][:, 0]) - COBB_LABEL_RISE_MM, ends[0][1, 1]])
        labels.append(view.label(above_c2, f"Cobb {cobb}°", COBB_COLOUR, "r"))
    if measures.k_line is not None and measures.k_line_gap is not None:
        lines += [view.line(measures.k_line, K_LINE_COLOUR, 2.5), view.line(measures.k_line_gap, WHITE, 3)]
        behind = measures.k_line_gap[measures.k_line_gap[:, 1].argmax()] + [0, 10]
        labels.append(view.label(behind, f"{interval} mm", K_LINE_COLOUR, "l"))
    if not lines:
        return section("Alignment", note("It is measured only where both C2 and C7 are in view and named."))
    text = tag(
        "div",
        key_figures(("C2-C7 Cobb angle", cobb, "degrees"), ("Modified K-line interval", interval, "mm")),
        colour_key({"Lower end plates of C2 and C7": COBB_COLOUR, "Modified K-line": K_LINE_COLOUR}),
        note("The Cobb angle is positive for lordosis. A patient who lies down has less of it than one who stands."),
        note(
            "The K-line joins the middle of the cord at C2 and at C7. Its interval is the least gap to the front of "
            "the canal, and is negative where the front of the canal crosses it."
        ),
    )
    drawing = view.figure(lines, labels).svg("The neck with the Cobb lines and the K-line")
    return section("Alignment", tag("div", drawing, text, class_="row"))
