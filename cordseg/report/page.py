"""The parts that pages share, and the frame of a scan's report."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from cordseg import __version__
from cordseg.parameters import BaseParameters
from cordseg.report.figure import Figure
from cordseg.report.markup import Markup, join, tag
from cordseg.report.style import STYLE
from cordseg.report.words import decision, number

PRINTED_LINE_LETTERS = 110
TIMES = " \N{MULTIPLICATION SIGN} "
STATE_NAMES = {"ok": "Checks passed", "review": "Needs review", "pending": "Not run yet"}
HOW_TO_ACT = (
    "Check the picture where each warning points. In this scan's Slicer module, correct what is wrong and press "
    'Confirm, or exclude the scan. Without Slicer, set "confirmed" or "excluded" in corrections.json and run it again.'
)
PLACE_START, PLACE_END = "<!--place-->", "<!--/place-->"
"""Between these, a batch writes a scan's place in the study."""


@dataclass(frozen=True)
class Content:
    """What a workflow puts in its report."""

    key_figures: Markup
    pictures: Markup
    """On paper they give up the room that warnings take, so that the `profile` stays on the first page."""
    caption: Markup
    profile: Markup
    details: Markup
    overlay: Figure
    thumbnail_box: tuple[int, int, int, int] | None = None
    """The part of the overlay that stands for the scan in a cohort's page; None for all of it."""


@dataclass(frozen=True)
class TableColumn:
    title: str
    unit: str
    text: Callable[[Any], Any]
    """A row's cell: text, markup, or several of those."""


def column(name: str, title: str, unit: str = "", decimals: int = 1) -> TableColumn:
    return TableColumn(title, unit, lambda row: number(row[name], decimals))


def mean_text(mean: float | None, sd: float | None, decimals: int) -> str:
    return number(mean, decimals) + ("" if sd is None else f" ± {number(sd, decimals)}")


def mean_column(mean: str, sd: str, title: str, unit: str = "") -> TableColumn:
    return TableColumn(title, unit, lambda row: mean_text(row[mean], row[sd], 2))


def table(
    rows: Sequence[Any], columns: Sequence[TableColumn], marked: Callable[[Any], bool] = lambda _: False
) -> Markup:
    head = tag("tr", (tag("th", c.title, tag("small", c.unit or "\N{NO-BREAK SPACE}"), scope="col") for c in columns))
    body = (
        tag("tr", (tag("td", c.text(row)) for c in columns), class_="marked" if marked(row) else None) for row in rows
    )
    return tag("div", tag("table", tag("thead", head), tag("tbody", body)), class_="scroll")


def key_figures(*figures: tuple[str, str, str]) -> Markup:
    """Large numbers, each given as its name, value and unit."""
    tiles = (tag("div", tag("dt", name), tag("dd", value, " ", tag("small", unit))) for name, value, unit in figures)
    return tag("dl", tiles, class_="figures")


def section(title: str, *children: Any) -> Markup:
    return tag("section", tag("h2", title), children)


def note(*text: Any) -> Markup:
    return tag("p", text, class_="note")


def state_of(status: str, confirmed: bool, excluded: str | None) -> str:
    """One word for a scan, in which a person's decision comes before the status."""
    return "excluded" if excluded is not None else "confirmed" if confirmed else status


def state_name(state: str) -> str:
    return STATE_NAMES.get(state, state.capitalize())


def badge(state: str) -> Markup:
    return tag("span", state_name(state), class_=f"status {state}")


def describe(parameters: BaseParameters) -> str:
    """The method, and each other parameter that is not at its default."""
    return " ".join(
        f"{spec.label}: {f'{getattr(parameters, name)} {spec.unit}'.strip()}."
        for name, spec in parameters.specs().items()
        if name == "method" or getattr(parameters, name) != getattr(type(parameters), name)
    )


def printed_on_every_page(corner: str, text: str) -> Markup:
    """`corner` is a margin box of CSS, such as `top-left`. Browsers that have none print the page's title there."""
    letters = "".join(letter if letter.isalnum() else f"\\{ord(letter):06x}" for letter in text)
    return tag("style", Markup(f'@page {{ @{corner} {{ content: "{letters}"; }} }}'))


def warning_box(title: str, warnings: Sequence[str], advice: str = "", *, settled: bool = False) -> Markup:
    if not warnings:
        return Markup()
    parts = tag("b", title), tag("ul", (tag("li", warning) for warning in warnings)), note(advice) if advice else None
    return tag("div", parts, class_="warnings settled" if settled else "warnings")


def document(title: str, body: Any, provenance: str, *more_head: Markup) -> str:
    head = tag(
        "head",
        tag("meta", charset="utf-8"),
        tag("meta", name="viewport", content="width=device-width, initial-scale=1"),
        tag("meta", name="darkreader-lock"),  # With `color-scheme`: a scan's grays and a key's colours must not change.
        tag("title", title),
        tag("style", Markup(STYLE)),
        printed_on_every_page("bottom-left", title),
        more_head,
    )
    footer = tag("footer", f"SpinalCordSeg {__version__}, for research; not a medical device. {provenance}")
    return "<!DOCTYPE html>\n" + tag("html", head, tag("body", body, footer), lang="en") + "\n"


def scan_page(title: str, content: Content, finding: str, record: Mapping[str, Any], parameters: BaseParameters) -> str:
    """The finding first, then any reason to doubt it, then the evidence."""
    scan, confirmed, excluded = record["input"], record["confirmed"], record["excluded"]
    state = badge(state_of(record["status"], confirmed, excluded))
    header = tag(
        "header",
        tag("span", tag("b", title), scan["name"] and f" · {scan['name']}"),
        tag("span", decision(confirmed, excluded), " Corrected by hand. " if record["corrected"] else " ", state),
    )
    if confirmed:
        warnings = warning_box("Confirmed in spite of these warnings", record["warnings"], settled=True)
    else:
        warnings = warning_box("Look at this scan before using its figures", record["warnings"], HOW_TO_ACT)
    shape = TIMES.join(map(str, scan["shape"]))
    spacing = TIMES.join(f"{length:.3g}" for length in scan["spacing_mm"])
    facts = (scan["source"], f"{shape} voxels of {spacing} mm", f"checksum {scan['checksum'][:16]}")
    provenance = f"{describe(parameters)} Scan: {', '.join(filter(None, facts))}."
    lines = sum(1 + len(warning) // PRINTED_LINE_LETTERS for warning in record["warnings"])
    pictures = tag("div", content.pictures, class_="pictures", style=f"--warning-lines: {lines and lines + 4}")
    body = join(
        (Markup(PLACE_START + PLACE_END), header, tag("h1", finding), warnings, content.key_figures),
        (pictures, content.caption, content.profile, content.details),
    )
    return document(" · ".join(filter(None, (scan["name"], title))), body, provenance)


def placed(page: str, who: str, banner: Markup) -> str:
    """A scan's report with a banner, and with `who` in its title, in place of any earlier ones."""
    head, start, rest = page.partition(PLACE_START)
    if not start:
        return page
    title = join(f" [{who}]" * bool(who), Markup("</title>"))
    head = re.sub(r"( \[[^<]*\])?</title>", lambda _: title, head, count=1)
    return head + start + banner + rest[rest.index(PLACE_END) :]
