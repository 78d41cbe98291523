"""An animal study's charts: profiles along the cord, and time courses."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from cordseg.cohort.animal_measures import (
    EPICENTRE_AREA,
    LESION_LENGTH,
    SPARED_AREA,
    SPARED_SHARE,
    Row,
    speaks_for,
)
from cordseg.cohort.days import day_name, days_of
from cordseg.cohort.study import Day
from cordseg.report.chart import Chart, Curve, look_of

SIZE = (350, 220)
PROFILES = {
    SPARED_AREA: "Spared white matter, mm²",
    SPARED_SHARE: "Spared white matter, % of controls",
    "spared_white_matter_ad_mean_um2_ms": "AD of spared white matter, µm²/ms",
    "spared_white_matter_rd_mean_um2_ms": "RD of spared white matter, µm²/ms",
    "spared_white_matter_fa_mean": "FA of spared white matter",
    "cord_without_hemorrhage_ad_mean_um2_ms": "AD of the cord without hemorrhage, µm²/ms",
}
COURSES = {
    EPICENTRE_AREA: "Spared white matter at the epicentre, mm²",
    LESION_LENGTH: "Lesion length, mm",
    "epicentre_spared_white_matter_ad_mean_um2_ms": "AD of spared white matter at the epicentre, µm²/ms",
    "epicentre_spared_white_matter_rd_mean_um2_ms": "RD of spared white matter at the epicentre, µm²/ms",
    "epicentre_spared_white_matter_fa_mean": "FA of spared white matter at the epicentre",
}


class Panel(NamedTuple):
    heading: str
    """Shared by the panels that stand together."""
    measure: str
    chart: Chart


@dataclass(frozen=True)
class LevelTables:
    """The tables of one level, with the order of the whole study's groups and days, which fixes each one's look."""

    tables: Mapping[str, Sequence[Row]]
    groups: list[str]
    days: list[Day]

    def rows(self, stem: str, measure: str) -> list[Row]:
        return [row for row in self.tables.get(stem, ()) if row["measure"] == measure]


def group_name(group: str) -> str:
    return group or "(no group)"


def _interval(rows: Sequence[Row], shown: Sequence[bool], value: str = "mean") -> dict[str, Any]:
    columns = {"y": value, "low": "ci_low", "high": "ci_high"}
    return {
        part: [row[name] if show else None for row, show in zip(rows, shown, strict=True)]
        for part, name in columns.items()
    }


def profiles(study: LevelTables) -> Iterator[Panel]:
    """A chart for each day with a line for each group; or, for a lone group, one chart with a line for each day."""
    sizes = Counter((row["group"], row["day"]) for row in study.tables["animals"])
    by_days = len(study.groups) == 1
    panels: dict[tuple[str, str], list[Curve]] = defaultdict(list)
    for measure in PROFILES:
        lines = defaultdict(list)
        for row in study.rows("group_profiles", measure):
            lines[study.days.index(row["day"]), study.groups.index(row["group"])].append(row)
        distances = sorted({row["distance_mm"] for rows in lines.values() for row in rows})
        for (day, group), found in sorted(lines.items()):
            at = {row["distance_mm"]: row for row in found}
            rows = [at.get(distance, {"n": 0}) for distance in distances]
            when, who = day_name(study.days[day]), group_name(study.groups[group])
            size = sizes[study.groups[group], study.days[day]]
            curve = Curve(
                (when or who) if by_days else who,
                x=distances,
                counts=[row["n"] for row in rows],
                bars=len(study.days if by_days else study.groups) > 3,
                **_interval(rows, [speaks_for(row["n"], size) for row in rows]),
                **look_of(day if by_days else group),
            )
            panels["" if by_days else when, measure].append(curve)
    headings = ["", *map(day_name, study.days)]
    for (when, measure), curves in sorted(panels.items(), key=lambda panel: headings.index(panel[0][0])):
        chart = Chart(curves, "Distance from the epicentre, mm", PROFILES[measure], SIZE, ends=("tail", "head"))
        yield Panel(", ".join(filter(None, ("Along the cord", when))), measure, chart)


def courses(study: LevelTables) -> Iterator[Panel]:
    """Each group's mean by day, and its animals' mean change from their own baselines."""
    days = [day for day in study.days if day != ""]
    if len(days) < 2:
        return
    for heading, stem, value in (
        ("Time course", "groups", "mean"),
        ("Change from baseline", "group_changes", "change"),
    ):
        for measure, title in COURSES.items():
            rows = [row for row in study.rows(stem, measure) if row["day"] != ""]
            if stem == "group_changes":
                rows = [*_starts(rows), *rows]
            yield Panel(heading, measure, _course(rows, value, title, study.groups, days))


def _starts(changes: Sequence[Row]) -> list[Row]:
    """Each group's line starts from no change on its first day."""
    largest = {row["group"]: row for row in sorted(changes, key=lambda row: row["n"])}
    start = {"change": 0, "ci_low": None, "ci_high": None, "n_lower_bounds": 0}
    return [row | start | {"day": row["baseline_day"]} for row in largest.values()]


def _course(rows: Sequence[Row], value: str, title: str, groups: Sequence[str], days: Sequence[Day]) -> Chart:
    """Days that are not all times stand evenly apart."""
    times: list[Any] = [days_of(day) for day in days]
    places = dict(zip(days, range(len(days)) if None in times else times, strict=True))
    curves = []
    for number, group in enumerate(groups):
        if own := [row for row in rows if row["group"] == group]:
            name, x = group_name(group), [places[row["day"]] for row in own]
            exact = _interval(own, [not row["n_lower_bounds"] for row in own], value)
            curves.append(Curve(name, x=x, counts=[row["n"] for row in own], bars=True, **exact, **look_of(number)))
            if any(row["n_lower_bounds"] for row in own):
                bounds = [row[value] if row["n_lower_bounds"] else None for row in own]
                curves.append(Curve(f"{name}, at least", x=x, y=bounds, bars=True, at_least=True, **look_of(number)))
    return Chart(curves, "Day", title, SIZE, x_ticks=[(place, str(day)) for day, place in places.items()])
