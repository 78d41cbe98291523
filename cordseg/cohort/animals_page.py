"""An animal study's part of a batch: its tables, its charts as files, and its section of the cohort's page."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby
from typing import Any

from cordseg.cohort.animal_measures import COMMON_LENGTH, EPICENTRE_AREA, EPICENTRE_SHARE, LESION_LENGTH, Row
from cordseg.cohort.animals import group_tables
from cordseg.cohort.animals_charts import LevelTables, courses, group_name, profiles
from cordseg.cohort.days import in_time_order
from cordseg.cohort.study import CohortPart, Day, Entry
from cordseg.report.markup import Markup, join, tag
from cordseg.report.page import TableColumn, note, section, table, warning_box
from cordseg.report.words import AT_LEAST, NOT_MEASURED, interval, number

MEASURES = (
    (EPICENTRE_AREA, "Spared white matter", "mm²", 2),
    (EPICENTRE_SHARE, "Spared white matter", "% of controls", 0),
    (LESION_LENGTH, "Lesion length", "mm", 1),
    ("hemorrhage_volume_mm3", "Hemorrhage", "mm³", 2),
    ("cyst_volume_mm3", "Cyst", "mm³", 2),
    ("cord_volume_mm3", "Cord", "mm³", 2),
    ("cord_common_volume_mm3", "Cord, common stretch", "mm³", 2),
)
TESTED = (
    (EPICENTRE_AREA, "Spared white matter", "mm²", 2),
    (LESION_LENGTH, "Lesion length", "mm", 1),
    ("epicentre_spared_white_matter_ad_mean_um2_ms", "AD at the epicentre", "µm²/ms", 2),
    ("epicentre_spared_white_matter_fa_mean", "FA at the epicentre", "", 2),
)
SMALLEST_P = 0.001
CHART_NOTES = {
    "Along the cord": "Means with 95% intervals. A mean is drawn only where at least half of its animals, and more "
    "than one, have the measure; n says how many do.",
    "Time course": "Means with 95% intervals, of the n animals scanned on each day.",
    "Change from baseline": "Means with 95% intervals, of each animal's change since its group's first day.",
}


def animal_study(entries: Sequence[Entry], control: str) -> CohortPart | None:
    """None for a batch with neither groups nor days."""
    if not any(entry.group or entry.day != "" for entry in entries if entry.counts):
        return None
    tables, charts = group_tables(entries, control), dict[str, str]()
    days = in_time_order(entry.day for entry in entries)
    return CohortPart(tables, _section(tables, control, days, charts), charts)


def _section(tables: Mapping[str, Sequence[Row]], control: str, days: Sequence[Day], files: dict[str, str]) -> Markup:
    """A part for each spinal level. Each chart is also put into `files`."""
    animals = tables.get("animals", ())
    groups = sorted(dict.fromkeys(row["group"] for row in animals), key=lambda group: group != control)
    scanned = {row["day"] for row in animals}
    levels = list(dict.fromkeys(row["level"] for row in animals))
    left_out = [f"{row['scan']}: {row['reason']}" for row in tables.get("left_out", ())]
    parts = [warning_box("Left out of the groups", left_out)]
    for level in levels:
        own = {stem: [row for row in rows if row["level"] == level] for stem, rows in tables.items()}
        study = LevelTables(own, groups, [day for day in days if day in scanned])
        at = f" at {level or 'no stated level'}" * any(levels)
        parts += [_means(study, control, at), *_tests(study, at), *_charts(study, at, files)]
    return join(parts)


def _estimate(row: Row | None, value: str, decimals: int) -> Any:
    """A figure over its interval, or over the number of animals in which it is only a bound."""
    if not row:
        return NOT_MEASURED
    if bounds := row.get("n_lower_bounds"):
        return AT_LEAST + number(row[value], decimals), tag("small", f"{bounds} of {row['n']} outrun the scan")
    below = interval(row["ci_low"], row["ci_high"], decimals)
    if (p := row.get("p_holm")) is not None:
        below += f", p < {SMALLEST_P}" if p < SMALLEST_P else f", p = {p:.3f}"
    return number(row[value], decimals), tag("small", below or "\N{NO-BREAK SPACE}")


def _grid(rows: Sequence[Row], leads: Mapping[str, TableColumn], value: str, measures: Sequence[Any]) -> Markup:
    """A line for each set of values in the `leads`, and a column for each of the measures that any has."""
    lines: dict[tuple[Any, ...], Row] = {}
    for row in rows:
        lines.setdefault(tuple(row[name] for name in leads), dict(row))[row["measure"]] = row

    def column(measure: str, title: str, unit: str, decimals: int) -> TableColumn:
        return TableColumn(title, unit, lambda line: _estimate(line.get(measure), value, decimals))

    present = {row["measure"] for row in rows}
    return table(list(lines.values()), [*leads.values(), *(column(*m) for m in measures if m[0] in present)])


GROUP = TableColumn("Group", "", lambda row: group_name(row["group"]))
DAY = TableColumn("Day", "", lambda row: number(str(row["day"])))


def _means(study: LevelTables, control: str, at: str) -> Markup:
    animals = study.tables["animals"]
    sizes = Counter((row["group"], row["day"]) for row in animals)
    waiting = Counter((row["group"], row["day"]) for row in animals if row["needs_review"])

    def size(row: Row) -> Any:
        place = row["group"], row["day"]
        return sizes[place], tag("small", f"{waiting[place]} to review" if waiting[place] else "\N{NO-BREAK SPACE}")

    leads = {"group": GROUP, "day": DAY, "level": TableColumn("Animals", "", size)}
    common_mm = animals[0].get(COMMON_LENGTH)
    return section(
        f"Groups{at}",
        _grid(study.tables["groups"], leads, "mean", MEASURES),
        note(
            "Means over animals, with 95% confidence intervals. Spared white matter is at the epicentre, or in the "
            "middle slice where there is no lesion. ",
            f"The scans differ in length, so the cord's volume is that of the {number(common_mm)} mm that all cover. "
            * (common_mm is not None),
            f'The controls are the group "{control}": those of the same day, or all of them on a day that has none.'
            if control
            else "To give spared white matter as a share of the controls', name their group with --control.",
        ),
    )


def _tests(study: LevelTables, at: str) -> Iterator[Markup]:
    against = TableColumn("Minus", "", lambda row: row["reference_group"])
    since = TableColumn("Since day", "", lambda row: str(row["baseline_day"]))
    if rows := [r for r in study.tables.get("group_differences", ()) if r["distance_mm"] is None and not r["region"]]:
        yield section(
            f"Differences between groups{at}",
            _grid(rows, {"group": GROUP, "reference_group": against, "day": DAY}, "difference", TESTED),
            note(
                "Welch's t-test, two-sided. Each p is corrected by Holm's method over all pairs and days of its "
                "measure; the 95% intervals are not. A measure that is only a lower bound is not tested."
            ),
        )
    if changes := study.tables.get("group_changes"):
        yield section(
            f"Each animal against its own baseline{at}",
            _grid(changes, {"group": GROUP, "day": DAY, "baseline_day": since}, "change", TESTED),
            note(
                "Paired t-test, two-sided. Each p is corrected by Holm's method over all groups and days of its "
                "measure; the 95% intervals are not."
            ),
        )


def _charts(study: LevelTables, at: str, files: dict[str, str]) -> Iterator[Markup]:
    panels = [panel for panel in (*profiles(study), *courses(study)) if not panel.chart.is_empty]
    for heading, own in groupby(panels, lambda panel: panel.heading):
        figures = []
        for panel in own:
            stem = "chart-" + re.sub(r"[^a-z0-9]+", "-", f"{heading}{at}".casefold())[:80] + f"-{panel.measure}"
            stem += f"-{len(files)}" * (stem in files)
            files[stem] = panel.chart.file()
            figures.append(panel.chart.figure(tag("a", "SVG", href=f"{stem}.svg", class_="screen-only")))
        explanation = note(CHART_NOTES[heading.partition(",")[0]])
        yield join(tag("h2", heading + at), explanation, tag("div", figures, class_="charts"))
