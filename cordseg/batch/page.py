"""A cohort's `index.html`: the scans that wait for a person first, then the workflow's own part, then the rest."""

from collections.abc import Sequence
from urllib.parse import quote

from cordseg.batch.plan import SCANS, Plan
from cordseg.cohort.study import Entry
from cordseg.report.markup import Markup, join, tag
from cordseg.report.page import (
    badge,
    describe,
    document,
    key_figures,
    note,
    state_of,
)
from cordseg.report.words import decision
from cordseg.results import REPORT, THUMBNAIL

HEADINGS = {
    "review": "Need review",
    "unusable": "No result",
    "ok": "Checks passed",
    "confirmed": "Confirmed",
    "excluded": "Excluded",
}


def index_page(plan: Plan, entries: Sequence[Entry], own_section: Markup | None, files: Sequence[str]) -> str:
    piles: dict[str, list[Entry]] = {state: [] for state in HEADINGS}
    for entry in entries:
        piles.get(_state(entry), piles["unusable"]).append(entry)
    parts = {state: _pile(plan, state, pile) for state, pile in piles.items()}
    waiting = len(piles["review"])
    headline = f"{waiting or 'None'} of {len(entries)} scans {'needs' if waiting < 2 else 'need'} review."
    if piles["unusable"]:
        headline += f" {len(piles['unusable'])} gave no result."
    links = [(", " if index else "", tag("a", name, href=name)) for index, name in enumerate(files)]
    body = join(
        tag("header", tag("span", tag("b", plan.workflow.title), " · cohort"), tag("span", f"{len(entries)} scans")),
        tag("h1", headline),
        key_figures(*((_link(state, pile), str(len(pile)), "") for state, pile in piles.items())),
        note("Tables: ", links, ". Scans that need review count in them, and are marked; excluded ones do not."),
        parts.pop("review"),
        parts.pop("unusable"),
        own_section,
        parts.values(),
    )
    return document(f"{plan.workflow.title} cohort", body, describe(plan.parameters))


def _state(entry: Entry) -> str:
    return state_of(entry.status, entry.confirmed, entry.excluded)


def _link(state: str, pile: Sequence[Entry]) -> str:
    return tag("a", HEADINGS[state], href=f"#{state}") if pile else HEADINGS[state]


def _pile(plan: Plan, state: str, entries: Sequence[Entry]) -> Markup:
    if not entries:
        return Markup()
    advice = "Open a scan's report, or open this folder as a worklist in Slicer to correct, confirm or exclude it."
    return join(
        tag("h2", f"{HEADINGS[state]} ({len(entries)})", id=state),
        tag("p", advice, class_="note advice") if state == "review" else None,
        tag("div", (_card(plan, entry) for entry in entries if entry.has_result), class_="cards"),
        tag("div", (_problem(entry) for entry in entries if not entry.has_result), class_="problems"),
    )


def _place(entry: Entry) -> Markup:
    day = entry.day if isinstance(entry.day, str) else f"day {entry.day}"
    return note(" · ".join(filter(None, (entry.subject, entry.group, day))))


def _why(entry: Entry) -> Sequence[str]:
    if entry.excluded is not None:
        return [decision(False, entry.excluded)]
    return entry.warnings if entry.flagged else ()


def _card(plan: Plan, entry: Entry) -> Markup:
    folder = f"{SCANS}/{quote(entry.name)}"
    reasons = [tag("p", reason, class_="why") for reason in _why(entry)]
    picture = tag("img", src=f"{folder}/{THUMBNAIL}", alt="", loading="lazy")
    return tag(
        "article",
        tag("a", picture, tag("b", entry.name), href=f"{folder}/{REPORT}"),
        _place(entry),
        tag("p", plan.workflow.finding(entry.summary)),
        reasons[:1],
        tag("details", tag("summary", f"{len(reasons) - 1} more"), reasons[1:]) if reasons[1:] else None,
    )


def _problem(entry: Entry) -> Markup:
    return tag(
        "article", badge(entry.status), " ", tag("b", entry.name), _place(entry), tag("p", " ".join(_why(entry)))
    )
