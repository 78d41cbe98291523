"""An animal study's part of the cohort's page: the groups' means and profiles."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

from cordseg.cohort.animals import EPICENTRE_AREA, EPICENTRE_SHARE, SPARED_AREA, SPARED_SHARE, Row
from cordseg.report.chart import COLOURS, DASHES, Curve, chart
from cordseg.report.markup import Markup, tag
from cordseg.report.page import (
    TableColumn,
    mean_text,
    note,
    section,
    table,
)
from cordseg.report.words import number

GROUP_MEASURES = (
    (EPICENTRE_AREA, "Spared white matter", "mm²", 2),
    (EPICENTRE_SHARE, "Spared white matter", "% of controls", 0),
    ("lesion_length_mm", "Lesion length", "mm", 1),
    ("hemorrhage_volume_mm3", "Hemorrhage", "mm³", 2),
    ("cord_volume_mm3", "Cord", "mm³", 2),
)


def groups_section(tables: Mapping[str, list[Row]], control: str) -> Markup:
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
