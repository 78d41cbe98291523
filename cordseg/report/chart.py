"""Line and scatter charts as SVG, for a page or as a file of their own.

Every colour and size is an attribute of its element, and a chart brings its own white ground: it then looks the same
in a forced dark theme, in WeasyPrint and in a drawing program.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from cordseg.report.markup import Colour, Markup, css, svg_points, tag

# Okabe and Ito's colours, with an olive for their yellow, which is faint on white.
BLUE, VERMILION, GREEN, PURPLE = (0, 114, 178), (213, 94, 0), (0, 158, 115), (204, 121, 167)
ORANGE, SKY, INK, OLIVE = (230, 159, 0), (86, 180, 233), (29, 37, 46), (122, 106, 0)
COLOURS = (INK, BLUE, VERMILION, GREEN, PURPLE, ORANGE, SKY, OLIVE)
DASHES = ("", "6 3", "2 3", "8 3 2 3")
MARKERS = (
    "m-3 0a3 3 0 1 0 6 0a3 3 0 1 0 -6 0z",
    "m-2.7-2.7h5.4v5.4h-5.4z",
    "m0-3.8l3.6 6.4h-7.2z",
    "m0-3.9l3.9 3.9l-3.9 3.9l-3.9-3.9z",
    "m0 3.8l3.6-6.4h-7.2z",
    "m-1.1-3.8h2.2v2.7h2.7v2.2h-2.7v2.7h-2.2v-2.7h-2.7v-2.2h2.7z",
    "m3.8 0l-6.4 3.6v-7.2z",
    "m-3.8 0l6.4 3.6v-7.2z",
)
"""Paths around a point: disc, square, triangles, diamond and cross."""
ARROW = "m-3 1h6v-1.4h-2.3v-3.6h2.3l-3-4l-3 4h2.3v3.6h-2.3z"
TEXT, GRID, SHADE = "#3d4752", "#d9dee3", "#fbe3c4"
LEFT, RIGHT, TOP, BOTTOM = 40, 12, 22, 38
FONT_PX, LETTER_PX, LINE_PX, KEY_PX, DODGE_PX = 10.5, 5.9, 12, 22, 2.5
PX_PER_MM = 4
"""In a file, a chart 350 wide fills one column of a journal, with text of 7.5 points."""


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
    marker: int = 0
    """The shape of its dots, among `MARKERS`."""
    joined: bool = True
    bars: bool = False
    """Whether `low` and `high` are drawn as error bars rather than as a band."""
    at_least: bool = False
    """Whether its values are lower bounds, each drawn alone as an arrow that points up from it."""
    counts: Sequence[int] = ()
    """The n at each x, which is written below the axis."""


def look_of(number: int) -> dict[str, Any]:
    """Keywords of `Curve` that tell 32 series apart, in gray too."""
    lap, place = divmod(number, len(COLOURS))
    return {"colour": COLOURS[place], "marker": place, "dash": DASHES[lap % len(DASHES)], "dots": True}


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


def _finite(columns: Sequence[Any]) -> np.ndarray:
    values = np.concatenate([np.empty(0), *(np.array(column, float) for column in columns if column is not None)])
    return values[np.isfinite(values)]


def _text(words: str, x: float, y: float, anchor: str = "start", fill: str = TEXT) -> Markup:
    return tag("text", words, x=float(x), y=float(y), text_anchor=anchor, fill=fill)


def _line(xy: Any, curve: Curve) -> Markup:
    look = {"stroke": css(curve.colour), "stroke_width": 2, "stroke_dasharray": curve.dash or None}
    return tag("polyline", points=svg_points(np.asarray(xy, float)), fill="none", stroke_linejoin="round", **look)


def _rule(x1: float, y1: float, x2: float, y2: float, stroke: str = GRID, **look: Any) -> Markup:
    return tag("line", x1=float(x1), y1=float(y1), x2=float(x2), y2=float(y2), stroke=stroke, **look)


def _dots(xy: Any, curve: Curve) -> Markup:
    shape = ARROW if curve.at_least else MARKERS[curve.marker]
    return tag("path", d="".join(f"M{x:.1f} {y:.1f}{shape}" for x, y in xy), fill=css(curve.colour))


def _key(curve: Curve) -> list[Markup | None]:
    """A sample of a curve, `KEY_PX` wide and 10 high."""
    if curve.y is None:
        return [tag("rect", y=1, width=KEY_PX, height=8, fill=css(curve.colour), fill_opacity="0.18")]
    if curve.at_least:
        return [_dots([(KEY_PX / 2, 8.5)], curve)]
    line = _line([(0, 5), (KEY_PX, 5)], curve) if curve.joined else None
    return [line, _dots([(KEY_PX / 2, 5)], curve) if curve.dots else None]


def legend(entries: Sequence[Curve]) -> Markup:
    keys = (tag("span", tag("svg", _key(s), viewBox=f"0 0 {KEY_PX} 10"), s.name) for s in entries if s.name)
    return tag("p", keys, class_="legend")


def colour_key(colours: dict[str, Colour]) -> Markup:
    return legend([Curve(name, colour, (), ()) for name, colour in colours.items()])


@dataclass(frozen=True, eq=False)
class Chart:
    series: Sequence[Curve]
    x_title: str
    y_title: str
    size: tuple[int, int] = (720, 210)
    """Rows of counts add to the height."""
    x_ticks: Sequence[tuple[float, str]] = ()
    marks: Sequence[tuple[float, str]] = ()
    """Upright lines with their labels."""
    spans: Sequence[tuple[float, float, str]] = ()
    """Shaded stretches of x with their labels."""
    ends: tuple[str, str] = ("", "")
    """What lies towards the left and the right."""
    from_zero: bool = True
    """Whether the y axis takes in zero."""

    @cached_property
    def _xs(self) -> np.ndarray:
        return _finite([s.x for s in self.series])

    @cached_property
    def _ys(self) -> np.ndarray:
        """A band's lower edge does not pull an axis that starts at zero below it."""
        ys = _finite([y for s in self.series for y in (s.y, s.high)])
        floored = self.from_zero and (ys >= 0).all()
        return ys if floored else np.r_[ys, _finite([s.low for s in self.series])]

    @property
    def is_empty(self) -> bool:
        return not (len(self._xs) and len(self._ys))

    @cached_property
    def _x_range(self) -> tuple[float, float]:
        margin = (0.04 if any(s.dots for s in self.series) else 0.02) * np.ptp(self._xs) or 1
        return self._xs.min() - margin, self._xs.max() + margin

    @cached_property
    def _y_ticks(self) -> np.ndarray:
        ys = np.r_[self._ys, [0] * self.from_zero]
        return round_ticks(ys.min(), ys.max())

    @property
    def _counted(self) -> list[Curve]:
        return [s for s in self.series if len(s.counts)]

    @property
    def _height(self) -> int:
        return self.size[1] + LINE_PX * len(self._counted) + 4 * bool(self._counted)

    def _across(self, x: Any) -> Any:
        return np.interp(x, self._x_range, (LEFT, self.size[0] - RIGHT))

    def _down(self, y: Any) -> Any:
        return np.interp(y, self._y_ticks[[0, -1]], (self.size[1] - BOTTOM, TOP))

    def _xy(self, curve: Curve, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        """Curves with error bars stand a little apart, so that the bars do not hide each other."""
        barred = [s for s in self.series if s.bars]
        aside = DODGE_PX * (barred.index(curve) - (len(barred) - 1) / 2) if curve.bars else 0
        return np.column_stack([self._across(x) + aside, self._down(y)])

    def _axes(self) -> Iterator[Markup]:
        (width, height), (left, right) = self.size, self._x_range
        floor = height - BOTTOM
        for start, stop, _ in self.spans:
            first, last = sorted(self._across([start, stop]))
            yield tag("rect", x=first, y=TOP, width=last - first, height=floor - TOP, fill=SHADE)
        yield _text(self.y_title, 2, 12)
        yield _text(self.x_title, (LEFT + width - RIGHT) / 2, height - 4, "middle")
        if any(self.ends):
            yield _text(f"\N{LEFTWARDS ARROW} {self.ends[0]}", LEFT - 12, height - 4)
            yield _text(f"{self.ends[1]} \N{RIGHTWARDS ARROW}", width - 2, height - 4, "end")
        for y in self._y_ticks:
            yield _rule(LEFT, self._down(y), width - RIGHT, self._down(y), GRID if y else TEXT, stroke_width=0.6)
            yield _text(f"{y + 0:g}", LEFT - 6, self._down(y) + 4, "end")
        ticks = self.x_ticks or [(x, f"{x + 0:g}") for x in round_ticks(left, right, width // 55)]
        free_from = -math.inf
        for x, words in sorted((self._across(x), words) for x, words in ticks if left <= x <= right):
            yield _rule(x, TOP, x, floor + 4, stroke_width=0.6)
            if x - (half := LETTER_PX * len(words) / 2) >= free_from:
                yield _text(words, x, floor + 17, "middle")
                free_from = x + half + 2

    def _curves(self) -> Iterator[Markup]:
        for s in self.series:
            for x, low, high in (run.T for run in (_runs(s.x, s.low, s.high) if s.low is not None else ())):
                if s.bars or len(x) == 1:
                    ends = zip(self._xy(s, x, low), self._down(high), strict=True)
                    yield from (_rule(at, lower, at, upper, css(s.colour)) for (at, lower), upper in ends)
                else:
                    outline = svg_points(self._xy(s, np.r_[x, x[::-1]], np.r_[low, high[::-1]]))
                    yield tag("polygon", points=outline, fill=css(s.colour), fill_opacity="0.18")
        for s in self.series:
            for xy in (self._xy(s, *run.T) for run in (_runs(s.x, s.y) if s.y is not None else ())):
                if s.joined and not s.at_least:
                    yield _line(xy, s)
                if s.dots:
                    yield _dots(xy, s)

    def _notes(self) -> Iterator[Markup]:
        """The marks, and the labels of marks and spans, each on the lowest line that has room for it."""
        width, floor = self.size[0], self.size[1] - BOTTOM
        labels = [
            ((self._across(a) + self._across(b) - LETTER_PX * len(words)) / 2, words) for a, b, words in self.spans
        ]
        for x, words in ((self._across(x), words) for x, words in self.marks):
            yield _rule(x, TOP, x, floor, css(INK), stroke_dasharray="3 2")
            length = LETTER_PX * len(words)
            labels.append((x + 4 if x + 4 + length < width else x - 4 - length, words))
        line_ends = [-math.inf] * len(labels)
        for start, words in sorted(label for label in labels if label[1]):
            start = np.clip(start, LEFT, width - LETTER_PX * len(words))
            line = next(line for line, end in enumerate(line_ends) if end <= start)
            line_ends[line] = start + LETTER_PX * (len(words) + 1)
            yield _text(words, start, floor - 4 - line * LINE_PX)

    def _counts(self) -> Iterator[Markup]:
        """Where they crowd, only those at which the count changes."""
        for line, s in enumerate(self._counted, 1):
            y, xs = self.size[1] + line * LINE_PX, self._across(np.array(s.x, float))
            yield _text("n", 4, y)
            yield _dots([(18, y - 3.5)], s)
            crowded = len(xs) > 1 and np.diff(xs).min() < LETTER_PX * (len(str(max(s.counts))) + 0.5)
            for index, (x, count) in enumerate(zip(xs, s.counts, strict=True)):
                if not (crowded and index and count == s.counts[index - 1]):
                    yield _text(str(count), x, y, "middle")

    def _drawing(self, height: int, /, *more: Any, **attributes: Any) -> Markup:
        width = self.size[0]
        ground = tag("rect", width=width, height=height, fill="#ffffff")
        parts = (ground, self._axes(), self._curves(), self._notes(), self._counts(), more)
        return tag("svg", parts, viewBox=f"0 0 {width} {height}", font_size=FONT_PX, **attributes)

    def figure(self, *caption: Any) -> Markup:
        """For a page. It is empty if there is nothing to draw."""
        if self.is_empty:
            return Markup()
        drawing = self._drawing(self._height, class_="chart", role="img", aria_label=self.y_title)
        return tag("figure", drawing, legend(self.series), tag("figcaption", caption) if caption else None)

    def file(self) -> str:
        """A whole SVG file, with the legend inside and text that can be edited."""
        keys, x, y = [], LEFT, self._height + 6
        for s in (s for s in self.series if s.name):
            length = KEY_PX + 14 + round(LETTER_PX * len(s.name))
            if x > LEFT and x + length > self.size[0]:
                x, y = LEFT, y + LINE_PX + 2
            keys.append(tag("g", _key(s), _text(s.name, KEY_PX + 4, 8.5), transform=f"translate({x} {y})"))
            x += length
        height = y + LINE_PX + 2
        paper = {"width": f"{self.size[0] / PX_PER_MM:g}mm", "height": f"{height / PX_PER_MM:g}mm"}
        font = "Arial, Helvetica, sans-serif"
        return self._drawing(height, keys, xmlns="http://www.w3.org/2000/svg", font_family=font, **paper) + "\n"


def chart(series: Sequence[Curve], x_title: str, y_title: str, **layout: Any) -> Markup:
    """A `Chart` for a page. `layout` are its other fields."""
    return Chart(series, x_title, y_title, **layout).figure()
