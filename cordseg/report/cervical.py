"""The cervical report: the neck with and without outlines, the depth profile, the table and the alignment."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from PIL import Image

from cordseg.cervical.measures import HEALTHY, HEALTHY_SOURCE
from cordseg.cervical.result import CervicalResult
from cordseg.cervical.segments import BODY_COLOUR, CANAL_COLOUR, CORD_COLOUR, DISC_COLOUR
from cordseg.report.chart import BLUE, VERMILION, Curve, chart, colour_key
from cordseg.report.figure import WHITE, Figure, Label, Line, Raster, grey_levels
from cordseg.report.markup import Colour, Markup, join, tag
from cordseg.report.page import Content, column, key_figures, note, section, table
from cordseg.report.words import number

HEIGHT_PX, LABEL_PX = 800, 24
ASPECT = 0.8
"""Width over height of the view, unless the neck leans too far for that."""
MARGIN_MM = 22.0
"""Around the outlines: enough to show the skull base, from which a reader counts the levels."""
WHITE_PERCENTILE = 99.7
CORD_GREY, GAMMA_RANGE = 0.42, (0.55, 1.0)
"""Where CSF is very bright, the darker tissues are lifted until the cord has this share of white."""
COBB_COLOUR, K_LINE_COLOUR = (240, 228, 66), CANAL_COLOUR
COBB_REACH_MM = (-15, 55)
"""How far an end plate's line is drawn in front of and behind its middle."""
COBB_LABEL_RISE_MM = 12
"""Clear of the K-line's label, which may lie as high as the middle of C2."""
HEALTHY_SDS = 2

COLUMNS = (
    column("level", "Level"),
    column("canal_ap_mm", "Canal", "mm"),
    column("cord_ap_mm", "Cord", "mm"),
    column("csf_anterior_mm", "CSF in front", "mm"),
    column("csf_posterior_mm", "CSF behind", "mm"),
    column("space_available_mm", "Space for cord", "mm"),
    column("occupation_percent", "Cord / canal", "%", 0),
    column("mcc_percent", "MCC", "%", 0),
    column("mscc_percent", "MSCC", "%", 0),
    column("signal_ratio", "Signal ratio", "", 2),
    column("kang_grade", "Kang grade", "", 0),
    column("canal_body_ratio", "Canal / body", "", 2),
    column("disc_height_mm", "Disc height", "mm"),
    column("listhesis_mm", "Listhesis", "mm"),
)


@dataclass(frozen=True, eq=False)
class View:
    """The part of the midsagittal image that holds the outlines."""

    plain: Figure
    corner_mm: np.ndarray
    px_per_mm: float

    @classmethod
    def of(cls, result: CervicalResult) -> "View":
        anatomy, plane = result.anatomy, result.anatomy.plane
        shapes = [anatomy.canal.anterior, anatomy.canal.posterior, anatomy.limits, *(b.outline for b in anatomy.bodies)]
        points = np.concatenate(shapes)
        low, high = np.nanmin(points, 0) - MARGIN_MM, np.nanmax(points, 0) + MARGIN_MM
        height_mm = max(high[0] - low[0], (high[1] - low[1]) / ASPECT / 1.25)
        size_mm = np.maximum(high - low, [height_mm, ASPECT * height_mm])
        count = np.minimum(np.ceil(size_mm / plane.pixel_mm).astype(int), plane.pixels.shape)
        first = np.round((low + high) / 2 / plane.pixel_mm - count / 2).astype(int)
        first = np.clip(first, 0, plane.pixels.shape - count)
        pixels = plane.pixels[first[0] : first[0] + count[0], first[1] : first[1] + count[1]]
        black, white = np.percentile(pixels, [0.5, WHITE_PERCENTILE])
        cord = np.clip((np.median(plane.sample(anatomy.path)) - black) / (white - black or 1), 0.01, 0.99)
        gamma = np.clip(np.log(CORD_GREY) / np.log(cord), *GAMMA_RANGE)
        picture = Image.fromarray(grey_levels(pixels, white, black, gamma))
        px_per_mm = HEIGHT_PX / (count * plane.pixel_mm).max()
        height, width = np.maximum(np.round(count * plane.pixel_mm * px_per_mm), 1).astype(int).tolist()
        picture.thumbnail((HEIGHT_PX, HEIGHT_PX))
        sides = [
            Label(12, height / 2, "A", size=18, anchor="l"),
            Label(width - 12, height / 2, "P", size=18, anchor="r"),
        ]
        figure = Figure(width, height, [Raster(picture, (0, 0, width, height))], [], sides)
        return cls(figure, (first - 0.5) * plane.pixel_mm, px_per_mm)

    def xy(self, points: np.ndarray) -> np.ndarray:
        return ((points - self.corner_mm) * self.px_per_mm)[..., ::-1]

    def line(self, points: np.ndarray, colour: Colour, width: float = 2) -> Line:
        return Line(self.xy(points), colour, width)

    def outline(self, polygon: np.ndarray, colour: Colour) -> Line:
        return self.line(np.vstack([polygon, polygon[:1]]), colour)

    def label(self, point: np.ndarray, text: str, colour: Colour = WHITE, anchor: str = "m") -> Label:
        """A label that would fall above or below the view stays at its edge."""
        x, y = self.xy(point).tolist()
        return Label(x, min(max(y, LABEL_PX), self.plain.height - LABEL_PX), text, colour, LABEL_PX, anchor)

    def figure(self, lines: list[Line], labels: list[Label]) -> Figure:
        drawable = [line for line in lines if len(line.xy) > 1]
        return replace(self.plain, lines=drawable, labels=[*self.plain.labels, *labels])


def content(result: CervicalResult) -> Content:
    view, summary = View.of(result), result.summary
    outlined = _outlined(view, result)
    worst = [row["level"] for row in result.tables["measurements"] if 0 != row["kang_grade"] == summary["kang_grade"]]
    figures = key_figures(
        ("Narrowest level", number(summary["narrowest_level"]), ""),
        ("Canal depth", number(summary["narrowest_canal_ap_mm"]), "mm"),
        ("Cord depth", number(summary["narrowest_cord_ap_mm"]), "mm"),
        ("MCC", number(summary["mcc_percent"], 0), "%"),
        ("MSCC", number(summary["mscc_percent"], 0), "%"),
        (
            "Suggested grade",
            number(summary["kang_grade"], 0),
            f"at {worst[0]}" if len(worst) == 1 and result.anatomy.bodies else "of 3",
        ),
    )
    pictures = join(outlined.svg("The neck with outlines and level names"), view.plain.svg("The neck"))
    key = colour_key({"Cord": CORD_COLOUR, "Canal (dural sac)": CANAL_COLOUR, "Body": BODY_COLOUR, "Disc": DISC_COLOUR})
    return Content(figures, pictures, key, _profile(result), join(_levels(result), _alignment(view, result)), outlined)


def _names(view: View, result: CervicalResult) -> list[Label]:
    return [view.label(body.centre, body.name) for body in result.anatomy.bodies]


def _outlined(view: View, result: CervicalResult) -> Figure:
    anatomy, narrowest = result.anatomy, result.measures.narrowest
    lines = [view.outline(body.outline, BODY_COLOUR) for body in anatomy.bodies]
    lines += [view.outline(disc.outline, DISC_COLOUR) for disc in anatomy.discs]
    for edges, colour in ((anatomy.canal, CANAL_COLOUR), (anatomy.cord, CORD_COLOUR)):
        lines += [view.line(edge, colour, 2.5) for edge in (edges.anterior, edges.posterior)]
    labels = _names(view, result)
    if narrowest is not None:
        front, back = narrowest.canal
        behind = _direction(front, back)
        lines += [view.line(narrowest.canal, WHITE, 2), view.line(back + np.outer([2, 9], behind), WHITE, 1)]
        depth = f"{number(result.summary['narrowest_canal_ap_mm'])} mm"
        labels.append(view.label(back + 10 * behind, depth, anchor="l"))
    return view.figure(lines, labels)


def _direction(start: np.ndarray, stop: np.ndarray) -> np.ndarray:
    length = np.linalg.norm(stop - start)
    return (stop - start) / length if length else np.array([0.0, 1.0])


def _profile(result: CervicalResult) -> Markup:
    profile, summary = result.tables["profile"], result.summary
    rows: list[Any] = [row for row in result.tables["measurements"] if row["distance_mm"] is not None]
    bodies = [row for row in rows if row["level"] in HEALTHY]
    healthy = np.reshape([HEALTHY[row["level"]] for row in bodies], (-1, 4))
    along, at_bodies = [row["distance_mm"] for row in profile], [row["distance_mm"] for row in bodies]
    series = []
    for name, colour, (mean, sd) in (("Canal", BLUE, healthy.T[2:]), ("Cord", VERMILION, healthy.T[:2])):
        series.append(Curve(name, colour, along, [row[f"{name.lower()}_ap_mm"] for row in profile]))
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
        mark=None if narrowest is None else (narrowest, "narrowest"),
    )
    source = f"Healthy range: mean ± {HEALTHY_SDS} SD of {HEALTHY_SOURCE}. It is context, not a cut-off."
    return section("Depth along the cord", drawing, note(source) if len(bodies) > 1 else None)


def _levels(result: CervicalResult) -> Markup:
    summary = result.summary
    references = [str(summary[side]) for side in ("reference_above", "reference_below") if summary[side]]
    mismatch = f"The cord fills {number(summary['occupation_percent'], 0)}% of the canal at an uncompressed level: "
    return section(
        "Measures by level",
        table(result.tables["measurements"], COLUMNS, lambda row: row["level"] == summary["narrowest_level"]),
        note(
            "Depths are from front to back, at right angles to the cord. The narrowest point may lie between two rows. "
            "MCC and MSCC: how much of the canal's and the cord's depth is lost, against uncompressed levels",
            f" ({' and '.join(references)} for the narrowest point). " if references else ". ",
            "Kang grade: 1, over half of the CSF lost; 2, cord deformed; 3, also raised T2 signal. ",
            tag("b", mismatch, "a cord-canal mismatch.") if summary["cord_canal_mismatch"] == "yes" else None,
        ),
    )


def _alignment(view: View, result: CervicalResult) -> Markup:
    measures, summary = result.measures, result.summary
    cobb, interval = number(summary["cobb_c2_c7_deg"], 0), number(summary["k_line_interval_mm"])
    lines, labels = [], _names(view, result)
    if measures.cobb_lines is not None:
        ends = [plate.mean(0) + np.outer(COBB_REACH_MM, _direction(*plate)) for plate in measures.cobb_lines]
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
