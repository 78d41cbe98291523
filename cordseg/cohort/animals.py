"""Animal studies: means by group and day, with the animal as the unit, and spared white matter against controls."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from math import sqrt
from statistics import fmean, median_low
from typing import Any

import numpy as np

from cordseg.cohort.study import Day, Entry, StudyScan
from cordseg.errors import RefusedError
from cordseg.ordering import natural_order
from cordseg.results.tables import read_table

CONTROL_NAMES = ("control", "controls", "ctrl", "ctl", "sham", "shams", "uninjured", "naive", "naïve")
SPARED_AREA, EPICENTRE_AREA = "spared_white_matter_area_mm2", "epicentre_spared_white_matter_area_mm2"
SPARED_SHARE, EPICENTRE_SHARE = (
    name.replace("area_mm2", "percent_of_controls") for name in (SPARED_AREA, EPICENTRE_AREA)
)
MEASURE_ENDINGS = ("_mm", "_mm2", "_mm3", "_percent", "_mean", "_mean_um2_ms")
"""The columns that it makes sense to average over animals."""

Row = dict[str, Any]
Key = tuple[Any, str]
"""A place (a distance, a region, or None for the whole scan) and a measure."""


@dataclass(frozen=True)
class Animal:
    """One subject on one day. Repeated scans are averaged."""

    subject: str
    group: str
    day: Day
    scans: int
    needs_review: bool
    whole: dict[Key, float]
    profile: dict[Key, float]
    regions: dict[Key, float]


def control_group(scans: Iterable[StudyScan], named: str | None) -> str:
    """The group that the user named, or else the one whose name says that it is the controls; empty if none does."""
    groups = {scan.group.casefold(): scan.group for scan in scans if scan.group}
    if not named:
        likely = [group for name, group in groups.items() if name in CONTROL_NAMES]
        if len(likely) > 1:
            raise RefusedError(f"The controls may be {' or '.join(likely)}. Name their group with --control.")
        return likely[0] if likely else ""
    if named.casefold() not in groups:
        raise RefusedError(
            f'No scan is in the control group "{named}". The groups are: {", ".join(groups.values()) or "none"}.'
        )
    return groups[named.casefold()]


def group_tables(entries: Sequence[Entry], control: str) -> dict[str, list[Row]]:
    """The tables by file stem, from the entries that count."""
    animals = _animals([entry for entry in entries if entry.counts])
    _add_shares(animals, control, "whole", EPICENTRE_AREA, EPICENTRE_SHARE)
    _add_shares(animals, control, "profile", SPARED_AREA, SPARED_SHARE)
    rows = [
        {"subject": a.subject, "group": a.group, "day": a.day, "scans": a.scans, "needs_review": a.needs_review}
        | {measure: value for (_, measure), value in a.whole.items()}
        for a in animals
    ]
    return {
        "animals": rows,
        "groups": list(_statistics(animals, "whole", "")),
        "group_profiles": list(_statistics(animals, "profile", "distance_mm")),
        "group_regions": list(_statistics(animals, "regions", "region")),
    }


def _measures(row: Row) -> dict[str, float]:
    return {k: v for k, v in row.items() if k.endswith(MEASURE_ENDINGS) and k != "distance_mm" and v is not None}


def _means(scans: Iterable[dict[Key, float]]) -> dict[Key, float]:
    values = defaultdict(list)
    for scan in scans:
        for key, value in scan.items():
            values[key].append(value)
    return {key: fmean(each) for key, each in values.items()}


def _animals(entries: Sequence[Entry]) -> list[Animal]:
    slices: dict[str, list[Any]] = {entry.name: read_table(entry.folder / "measurements.csv") for entry in entries}
    steps = [abs(rows[1]["distance_mm"] - rows[0]["distance_mm"]) for rows in slices.values() if len(rows) > 1]
    step_mm = median_low(steps or [1.0])
    by_animal = defaultdict(list)
    for entry in entries:
        by_animal[entry.group, entry.day, entry.subject or entry.name].append(entry)
    return [
        Animal(
            subject,
            group,
            day,
            len(own),
            any(entry.flagged for entry in own),
            _means({(None, name): value for name, value in _measures(entry.summary).items()} for entry in own),
            _means(_on_grid(slices[entry.name], step_mm) for entry in own),
            _means(map(_regions, own)),
        )
        for (group, day, subject), own in sorted(by_animal.items(), key=lambda item: [*map(natural_order, item[0])])
    ]


def _regions(entry: Entry) -> dict[Key, float]:
    rows = read_table(entry.folder / "animal_regions.csv")
    return {(row["region"], name): value for row in rows for name, value in _measures(row).items()}


def _on_grid(rows: list[Row], step_mm: float) -> dict[Key, float]:
    """A scan's slices at the study's usual spacing: its own if it has that spacing, else linear between them."""
    rows = sorted(rows, key=lambda row: row["distance_mm"])
    positions = np.round([row["distance_mm"] / step_mm for row in rows], 2)
    grid = np.arange(np.ceil(positions[0]), np.floor(positions[-1]) + 1)
    profile = {}
    for name in dict.fromkeys(name for row in rows for name in _measures(row)):
        values = np.interp(grid, positions, np.array([row[name] for row in rows], float))
        for position, value in zip(grid.tolist(), values.tolist(), strict=True):
            if np.isfinite(value):
                profile[position * step_mm, name] = value
    return profile


def _add_shares(animals: Sequence[Animal], control: str, part: str, area: str, share: str) -> None:
    """Against the controls of the same day; on a day with none, against all of them, each counted once."""
    by_day, by_subject = defaultdict(list), defaultdict(list)
    for animal in animals:
        if control and animal.group == control:
            by_day[animal.day].append(getattr(animal, part))
            by_subject[animal.subject].append(getattr(animal, part))
    references, pooled = {day: _means(own) for day, own in by_day.items()}, _means(map(_means, by_subject.values()))
    for animal in animals:
        values, reference = getattr(animal, part), references.get(animal.day, pooled)
        values |= {
            (place, share): 100 * value / reference[place, name]
            for (place, name), value in values.items()
            if name == area and reference.get((place, name))
        }


def _statistics(animals: Sequence[Animal], part: str, place_column: str) -> Iterator[Row]:
    groups: dict[tuple[str, Day], dict[Key, list[tuple[float, bool]]]] = defaultdict(lambda: defaultdict(list))
    for animal in animals:
        for key, value in getattr(animal, part).items():
            groups[animal.group, animal.day][key].append((value, animal.needs_review))
    for (group, day), cells in groups.items():
        for (place, measure), pairs in sorted(cells.items(), key=lambda cell: natural_order(cell[0][0])):
            values, flags = zip(*pairs, strict=True)
            n, mean = len(values), fmean(values)
            sd = sqrt(sum((value - mean) ** 2 for value in values) / (n - 1)) if n > 1 else None
            where = {"group": group, "day": day} | ({place_column: place} if place_column else {})
            yield where | {"measure": measure, "n": n, "mean": mean, "sd": sd, "n_needing_review": sum(flags)}
