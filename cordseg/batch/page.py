"""A cohort's `index.html`: the scans that wait for a person first, then the groups, then the rest."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import Any
from urllib.parse import quote

from cordseg.batch.entries import Entry
from cordseg.batch.groups import EPICENTRE_AREA, EPICENTRE_SHARE, SPARED_AREA, SPARED_SHARE, Row
from cordseg.batch.plan import SCANS, Plan
from cordseg.io.results import REPORT, THUMBNAIL
from cordseg.report.chart import COLOURS, DASHES, Curve, chart
from cordseg.report.findings import decision, finding, number
from cordseg.report.markup import Markup, join, tag
from cordseg.report.page import (
    TableColumn,
    badge,
    describe,
    document,
    key_figures,
    mean_text,
    note,
    section,
    state_of,
    table,
)

GROUP_MEASURES = (
    (EPICENTRE_AREA, "Spared white matter", "mm²", 2),
    (EPICENTRE_SHARE, "Spared white matter", "% of controls", 0),
    ("lesion_length_mm", "Lesion length", "mm", 1),
    ("hemorrhage_volume_mm3", "Hemorrhage", "mm³", 2),
    ("cord_volume_mm3", "Cord", "mm³", 2),
)
HEADINGS = {
    "review": "Need review",
    "unusable": "No result",
    "ok": "Checks passed",
    "confirmed": "Confirmed",
    "excluded": "Excluded",
}


def index_page(plan: Plan, entries: Sequence[Entry], groups: Mapping[str, list[Row]], files: Sequence[str]) -> str:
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
        _groups(groups, plan.control) if groups else None,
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
        tag("p", finding(plan.workflow.name, entry.summary)),
        reasons[:1],
        tag("details", tag("summary", f"{len(reasons) - 1} more"), reasons[1:]) if reasons[1:] else None,
    )


def _problem(entry: Entry) -> Markup:
    return tag(
        "article", badge(entry.status), " ", tag("b", entry.name), _place(entry), tag("p", " ".join(_why(entry)))
    )


def _groups(tables: Mapping[str, list[Row]], control: str) -> Markup:
    sizes = Counter((row["group"], row["day"]) for row in tables["animals"])
    waiting = Counter((row["group"], row["day"]) for row in tables["animals"] if row["needs_review"])
    cells: dict[Any, Row] = {(row["group"], row["day"], row["measure"]): row for row in tables["groups"]}

    def statistic(measure: str, title: str, unit: str, decimals: int) -> TableColumn:
        def text(key: Any) -> str:
            cell = cells.get((*key, measure), {})
            return mean_text(cell.get("mean"), cell.get("sd"), decimals)

        return TableColumn(title, unit, text)

    columns = [
        TableColumn("Group", "", lambda key: key[0] or "(none)"),
        TableColumn("Day", "", lambda key: number(str(key[1]))),
        TableColumn(
            "Animals", "", lambda key: f"{sizes[key]}" + (f" ({waiting[key]} to review)" if waiting[key] else "")
        ),
        *(statistic(*measure) for measure in GROUP_MEASURES if control or measure[0] != EPICENTRE_SHARE),
    ]
    against = (
        f'The controls are the group "{control}": those of the same day, or all of them on a day that has none.'
        if control
        else "To give spared white matter as a share of the controls', name their group with --control."
    )
    charts = [
        _profile(tables["group_profiles"], measure, f"Spared white matter, {unit}")
        for measure, unit in ((SPARED_AREA, "mm²"), (SPARED_SHARE, "% of controls"))
    ]
    return section(
        "Groups",
        table(list(sizes), columns),
        note(
            "Mean ± SD over animals. Spared white matter is at the epicentre, or in the middle slice where there is "
            "no lesion. A lesion that reaches the end of its scan is longer than measured. ",
            against,
        ),
        tag("div", charts, class_="row"),
    )


def _profile(rows: Sequence[Row], measure: str, title: str) -> Markup:
    """A colour for each group and a dash for each day. A band is one SD to each side."""
    lines = defaultdict(list)
    for row in rows:
        if row["measure"] == measure:
            lines[row["group"], row["day"]].append(row)
    groups, days = (list(dict.fromkeys(row[key] for row in rows)) for key in ("group", "day"))
    series = [
        Curve(
            ", ".join(filter(None, (group or "(none)", day if isinstance(day, str) else f"day {day}"))),
            COLOURS[groups.index(group) % len(COLOURS)],
            [row["distance_mm"] for row in own],
            [row["mean"] for row in own],
            low=[None if row["sd"] is None else row["mean"] - row["sd"] for row in own],
            high=[None if row["sd"] is None else row["mean"] + row["sd"] for row in own],
            dash=DASHES[days.index(day) % len(DASHES)],
            dots=True,
        )
        for (group, day), own in lines.items()
    ]
    return chart(series, "Distance from the epicentre, mm", f"{title} (band: ± SD)", size=(350, 220))
