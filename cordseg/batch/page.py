"""A cohort's `index.html`: the list of scans, with those that wait for a person first, then the workflow's own part."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from math import inf
from typing import Any
from urllib.parse import quote

from cordseg import __version__
from cordseg.batch.plan import SCANS, Plan
from cordseg.cohort.days import in_time_order
from cordseg.cohort.dictionary import unit_of
from cordseg.cohort.overview import Listed, Overview
from cordseg.cohort.study import Entry, parse_number
from cordseg.report import listing
from cordseg.report.listing import ListColumn, ListRow
from cordseg.report.markup import Markup, join, tag
from cordseg.report.page import badge, describe, document, key_figures, note, state_name, state_of, warning_box
from cordseg.report.words import AT_LEAST, decision, number
from cordseg.results import REPORT, THUMBNAIL

PILES = {
    "Need review": ("review",),
    "No result": ("refused", "failed", "pending"),
    "Checks passed": ("ok",),
    "Confirmed": ("confirmed",),
    "Excluded": ("excluded",),
}
TURNS = {"review": 0, "refused": 1, "failed": 1, "pending": 1, "ok": 2, "confirmed": 2, "excluded": 3}
"""The order in which the list starts."""
MISSING = ("", "na", "n/a", "nan", ".")
"""How sheets say that a number is missing."""
ADVICE = "Open a scan's report, or open this folder as a worklist in Slicer to correct, confirm or exclude it."


def index_page(plan: Plan, entries: Sequence[Entry], sections: Sequence[Markup | None], files: Sequence[str]) -> str:
    states = Counter(map(_state, entries))
    piles = {title: sum(states[state] for state in own) for title, own in PILES.items()}
    waiting, unusable = piles["Need review"], piles["No result"]
    headline = f"{waiting or 'None'} of {len(entries)} scans {'needs' if waiting < 2 else 'need'} review."
    headline += f" {unusable} gave no result." * bool(unusable)
    headline += f" Files passed over: {len(plan.passed_over)}." * bool(plan.passed_over)
    links = [(", " if index else "", tag("a", name, href=name)) for index, name in enumerate(files)]
    parts = filter(None, (*sections, _passed_over(plan)))
    below = [tag("div", part, id=f"part-{index}") for index, part in enumerate(parts)]
    body = join(
        tag("header", tag("span", tag("b", plan.workflow.title), " · cohort"), tag("span", f"{len(entries)} scans")),
        tag("h1", headline),
        key_figures(*((title, str(count), "") for title, count in piles.items())),
        _releases(entries),
        note("Tables: ", links, ". Scans that need review count in them, and are marked; excluded ones do not."),
        _contents(below),
        tag("h2", "Scans"),
        tag("p", ADVICE, class_="note advice") if waiting else None,
        _list(plan, entries),
        below,
    )
    style = tag("style", Markup(listing.STYLE))
    return document(f"{plan.workflow.title} cohort", body, describe(plan.parameters), style)


def _contents(parts: Sequence[Markup]) -> Markup | None:
    """A link to each part, by its first heading, since the list above them may be long."""
    headings = {index: found[1] for index, part in enumerate(parts) if (found := re.search("<h2.*?>(.*?)</h2>", part))}
    links = [(tag("a", Markup(heading), href=f"#part-{index}"), ". ") for index, heading in headings.items()]
    return tag("p", "Below the list: ", links, class_="note screen-only") if links else None


def _state(entry: Entry) -> str:
    return state_of(entry.status, entry.confirmed, entry.excluded)


def _releases(entries: Sequence[Entry]) -> Markup:
    others = Counter(e.software_version for e in entries if e.counts and e.software_version != __version__)
    return warning_box(
        "Some results are of another release",
        [f"Release {version}, whose methods differ, made {count} of them." for version, count in others.items()],
        "To measure such a scan anew, delete its result.json and run the batch again.",
    )


def _passed_over(plan: Plan) -> Markup | None:
    """Folded on the screen only: paper cannot be unfolded."""
    if not plan.passed_over:
        return None
    items = tag("ul", (tag("li", tag("b", plan.shown(item.path)), ": ", item.reason) for item in plan.passed_over))
    folded = tag("details", tag("summary", "Show each, with the reason"), items, class_="screen-only")
    return join(tag("h2", f"Passed over ({len(plan.passed_over)})"), folded, tag("div", items, class_="paper-only"))


def _figure(entry: Entry, listed: Listed) -> Any:
    return entry.summary.get(listed.name) if entry.counts else None


def _list(plan: Plan, entries: Sequence[Entry]) -> Markup:
    overview = plan.workflow.overview or Overview()
    listed = [one for one in overview.listed if any(_figure(e, one) not in (None, "") for e in entries)]

    def worst_first(entry: Entry) -> list[float]:
        figures = [(_figure(entry, one), -1 if one.worst == "high" else 1) for one in listed if one.worst]
        return [TURNS[_state(entry)], *(inf if value is None else sign * value for value, sign in figures)]

    days = in_time_order(entry.day for entry in entries)
    entries = sorted(entries, key=worst_first)
    states = [_state(entry) for entry in entries]
    columns = [
        ListColumn("Scan", [_link(entry, tag("b", entry.name)) for entry in entries], [e.name for e in entries]),
        ListColumn("Status", [*map(badge, states)], [*map(state_name, states)], order=[*map(state_name, TURNS)]),
        *(_figure_column(one, entries) for one in listed),
        *_sheet_columns(entries, days),
    ]
    return listing.listing([_row(plan, entry) for entry in entries], columns)


def _figure_column(listed: Listed, entries: Sequence[Entry]) -> ListColumn:
    values = [_figure(entry, listed) for entry in entries]
    cells = []
    for entry, value in zip(entries, values, strict=True):
        bound = value is not None and "yes" in map(entry.summary.get, listed.bounded_by)
        text = AT_LEAST * bound + number(value, listed.decimals)
        severe = value is not None and listed.severe_from is not None and value >= listed.severe_from
        cells.append(tag("span", text, class_="severe") if severe else text)
    unit, highest_first = unit_of(listed.name), listed.worst == "high"
    return ListColumn(listed.title, cells, values, unit, highest_first=highest_first, decimals=listed.decimals)


def _sheet_columns(entries: Sequence[Entry], days: Sequence[float | str]) -> Iterator[ListColumn]:
    for title, texts in (("Subject", [e.subject for e in entries]), ("Group", [e.group for e in entries])):
        if any(texts):
            yield ListColumn(title, texts, texts)
    if any(day != "" for day in days):
        own = [entry.day for entry in entries]
        yield ListColumn("Day", own, own, order=days if any(day and isinstance(day, str) for day in days) else ())
    for name in dict.fromkeys(name for entry in entries for name in entry.details):
        texts = [entry.details.get(name, "") for entry in entries]
        numbers = [parse_number(text) for text in texts]
        numeric = all(n is not None or text.casefold() in MISSING for n, text in zip(numbers, texts, strict=True))
        if any(texts):
            yield ListColumn(name, texts, numbers if numeric else texts)


def _link(entry: Entry, content: Markup) -> Markup:
    return tag("a", content, href=f"{SCANS}/{quote(entry.name)}/{REPORT}") if entry.has_result else content


def _row(plan: Plan, entry: Entry) -> ListRow:
    """No warning is folded away, so none is lost in print."""
    reasons = [decision(False, entry.excluded)] if entry.excluded is not None else entry.warnings * entry.flagged
    if not entry.has_result:
        return ListRow(entry.name, None, join(tag("p", reason, class_="why") for reason in reasons), False)
    release = f" Made by release {entry.software_version}." * (entry.software_version != __version__)
    words = tag("p", plan.workflow.finding(entry.summary), release), (tag("p", r, class_="why") for r in reasons)
    picture = tag("img", src=f"{SCANS}/{quote(entry.name)}/{THUMBNAIL}", alt="Report", loading="lazy")
    return ListRow(entry.name, _link(entry, picture), join(words), entry.flagged)
