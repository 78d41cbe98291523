"""Line charts as inline SVG."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from cordseg.report.markup import Colour, Markup, css, svg_points, tag

# Okabe and Ito's colours, less the yellow, which is faint on white.
BLUE, VERMILION, GREEN, PURPLE = (0, 114, 178), (213, 94, 0), (0, 158, 115), (204, 121, 167)
ORANGE, SKY, INK = (230, 159, 0), (86, 180, 233), (29, 37, 46)
COLOURS = (INK, BLUE, VERMILION, GREEN, PURPLE, ORANGE, SKY)
DASHES = ("", "6 3", "2 3", "8 3 2 3")
LEFT, RIGHT, TOP, BOTTOM = 40, 12, 22, 38


@dataclass(frozen=True, eq=False)
class Curve:
    """A line, a band between `low` and `high`, or both. A value that is None leaves a gap."""

    name: str
    colour: Colour
    x: Any
    y: Any = None
    low: Any = None
    high: Any = None
    dash: str = ""
    dots: bool = False


def round_ticks(low: float, high: float, count: int = 5) -> np.ndarray:
    """About `count` multiples of 1, 2 or 5 times a power of ten, which span the range."""
    rough = (high - low or 1) / count
    power = 10.0 ** math.floor(math.log10(rough))
    step = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= rough * 0.99)
    first = math.floor(low / step)
    return np.arange(first, max(math.ceil(high / step), first + 1) + 1) * step


def _runs(*columns: Any) -> list[np.ndarray]:
    """The stretches of rows in which every column has a value."""
    rows = np.array(columns, float).T
    changes = np.flatnonzero(np.diff(np.isfinite(rows).all(1), prepend=False, append=False))
    return [rows[start:stop] for start, stop in changes.reshape(-1, 2)]


def legend(entries: Sequence[Curve]) -> Markup:
    def key(series: Curve) -> Markup:
        colour = css(series.colour)
        if series.y is None:
            return tag("rect", y=1, width=22, height=8, fill=colour, class_="band")
        return tag("polyline", points="0,5 22,5", stroke=colour, stroke_width=2.5, stroke_dasharray=series.dash or None)

    return tag("p", (tag("span", tag("svg", key(s), viewBox="0 0 22 10"), s.name) for s in entries), class_="legend")


def colour_key(colours: dict[str, Colour]) -> Markup:
    return legend([Curve(name, colour, (), ()) for name, colour in colours.items()])


def chart(
    series: Sequence[Curve],
    x_title: str,
    y_title: str,
    *,
    size: tuple[int, int] = (720, 210),
    x_ticks: Sequence[tuple[float, str]] = (),
    mark: tuple[float, str] | None = None,
) -> Markup:
    """The y axis starts at zero. `mark` is an upright line with a label. It is empty if there is nothing to draw."""
    xs = np.concatenate([np.array(s.x, float) for s in series] or [np.empty(0)])
    ys = np.concatenate([np.array(y, float) for s in series for y in (s.y, s.high) if y is not None] or [np.empty(0)])
    if not (np.isfinite(xs).any() and np.isfinite(ys).any()):
        return Markup()
    width, height = size
    margin = 0.02 * (np.nanmax(xs) - np.nanmin(xs)) or 1
    left, right = np.nanmin(xs) - margin, np.nanmax(xs) + margin
    y_ticks = round_ticks(0, np.nanmax(ys))

    def across(x: Any) -> Any:
        return np.interp(x, (left, right), (LEFT, width - RIGHT))

    def down(y: Any) -> Any:
        return np.interp(y, y_ticks[[0, -1]], (height - BOTTOM, TOP))

    def points(x: np.ndarray, y: np.ndarray) -> str:
        return svg_points(np.column_stack([across(x), down(y)]))

    parts = [tag("text", y_title, x=0, y=11), tag("text", x_title, x=(LEFT + width) / 2, y=height - 4, class_="middle")]
    for y in y_ticks:
        parts.append(tag("line", x1=LEFT, x2=width - RIGHT, y1=down(y), y2=down(y), class_="grid"))
        parts.append(tag("text", f"{y:g}", x=LEFT - 6, y=down(y) + 4, text_anchor="end"))
    for x, text in x_ticks or [(x, f"{x + 0:g}") for x in round_ticks(left, right, width // 70)]:
        if left <= x <= right:
            parts.append(tag("line", x1=across(x), x2=across(x), y1=TOP, y2=height - BOTTOM + 4, class_="grid"))
            parts.append(tag("text", text, x=across(x), y=height - BOTTOM + 17, class_="middle"))
    for s in series:
        for x, low, high in (run.T for run in (_runs(s.x, s.low, s.high) if s.low is not None else ())):
            outline = points(np.r_[x, x[::-1]], np.r_[low, high[::-1]])
            parts.append(tag("polygon", points=outline, fill=css(s.colour), class_="band"))
    for s in series:
        for x, y in (run.T for run in (_runs(s.x, s.y) if s.y is not None else ())):
            look = {"stroke": css(s.colour), "stroke_width": 2, "stroke_dasharray": s.dash or None}
            parts.append(tag("polyline", points=points(x, y), **look))
            dots = zip(across(x), down(y), strict=True) if s.dots else ()
            parts += [tag("circle", cx=cx, cy=cy, r=2.6, fill=css(s.colour)) for cx, cy in dots]
    if mark:
        x = across(mark[0])
        side, anchor = (4, "start") if x < width / 2 else (-4, "end")
        parts.append(tag("line", x1=x, x2=x, y1=TOP, y2=height - BOTTOM, class_="mark"))
        parts.append(tag("text", mark[1], x=x + side, y=height - BOTTOM - 4, text_anchor=anchor))
    drawing = tag("svg", parts, viewBox=f"0 0 {width} {height}", class_="chart", role="img", aria_label=y_title)
    return tag("figure", drawing, legend(series))
