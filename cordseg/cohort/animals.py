"""An animal study's tables: means, differences between groups and change from baseline, with the animal as the unit."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import combinations

from cordseg.cohort.animal_measures import (
    COMMON_LENGTH,
    SPARED_AREA,
    TENSOR_MEANS,
    Animal,
    Key,
    Row,
    animals_of,
    level_of,
)
from cordseg.cohort.days import in_time_order
from cordseg.cohort.inference import Estimates, Sample
from cordseg.cohort.study import Day, Entry, StudyScan
from cordseg.errors import RefusedError
from cordseg.ordering import natural_order
from cordseg.results.tables import plain

CONTROL_NAMES = ("control", "controls", "ctrl", "ctl", "sham", "shams", "uninjured", "naive", "naïve")
TESTED_BY_DISTANCE = (SPARED_AREA, *(f"spared_white_matter_{mean}" for mean in TENSOR_MEANS))

Cells = dict[tuple[str, Day], dict[Key, list[Animal]]]
"""By group and day, the animals that have each measure."""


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
    """The tables by file stem, from the entries that count. Each spinal level is a study of its own."""
    days = in_time_order(entry.day for entry in entries)
    levels = defaultdict(list)
    for entry in entries:
        if entry.counts:
            levels[level_of(entry)].append(entry)
    tables: dict[str, list[Row]] = defaultdict(list)
    for level in sorted(levels, key=natural_order):
        animals, left_out = animals_of(levels[level], control)
        animals.sort(key=lambda one: (natural_order(one.group), days.index(one.day), natural_order(one.subject)))
        cells = _cells(animals)
        changes = _changes(animals, days)
        own = {
            "animals": [_animal_row(animal) for animal in animals],
            **_means(cells),
            "group_differences": _differences(cells, control),
            "animal_changes": changes,
            "group_changes": _mean_changes(changes),
            "left_out": [{"scan": entry.name, "subject": entry.subject, "reason": why} for entry, why in left_out],
        }
        for stem, rows in own.items():
            tables[stem] += [{"level": level} | row for row in rows]
    return {stem: rows for stem, rows in tables.items() if rows}


def _animal_row(animal: Animal) -> Row:
    who = {"subject": animal.subject, "group": animal.group, "day": animal.day}
    state = {"scans": animal.scans, "needs_review": animal.needs_review}
    bounds = {"lower_bounds": " ".join(sorted(animal.lower_bounds))}
    return who | state | bounds | {key.measure: value for key, value in animal.values.items() if key.is_whole}


def _cells(animals: Sequence[Animal]) -> Cells:
    cells: Cells = defaultdict(lambda: defaultdict(list))
    for animal in animals:
        for key in animal.values:
            cells[animal.group, animal.day][key].append(animal)
    return {
        place: dict(sorted(own.items(), key=lambda cell: (cell[0].region, cell[0].distance_mm or 0)))
        for place, own in cells.items()
    }


def _sample(animals: Sequence[Animal], key: Key) -> Sample:
    return Sample.of([animal.values[key] for animal in animals], exact=not any(a.is_bound(key) for a in animals))


def _means(cells: Cells) -> dict[str, list[Row]]:
    tables: dict[str, list[Row]] = {"groups": [], "group_profiles": [], "group_regions": []}
    places = [(group, day, key, animals) for (group, day), own in cells.items() for key, animals in own.items()]
    samples = [_sample(animals, key) for _, _, key, animals in places]
    intervals = Estimates.of_means(samples).intervals()
    for (group, day, key, animals), sample, interval in zip(places, samples, intervals, strict=True):
        who = {"group": group, "day": day}
        figures = {"measure": key.measure, "n": sample.n, "mean": sample.mean, "sd": plain(sample.sd), **interval}
        figures["n_needing_review"] = sum(animal.needs_review for animal in animals)
        if key.is_whole:
            tables["groups"].append(who | figures | {"n_lower_bounds": sum(a.is_bound(key) for a in animals)})
        elif key.region:
            tables["group_regions"].append(who | {"region": key.region} | figures)
        else:
            tables["group_profiles"].append(who | {"distance_mm": key.distance_mm} | figures)
    return tables


def _is_tested(key: Key) -> bool:
    if key.is_whole:
        return key.measure != COMMON_LENGTH
    return key.measure in (TENSOR_MEANS if key.region else TESTED_BY_DISTANCE)


def _differences(cells: Cells, control: str) -> list[Row]:
    """Every pair of groups on each day. A measure that is only a bound in either has no difference."""
    exact = {
        place: {k: _sample(own, k) for k, own in keys.items() if _is_tested(k) and not any(a.is_bound(k) for a in own)}
        for place, keys in cells.items()
    }
    rows, samples, references = [], [], []
    for day in dict.fromkeys(day for _, day in cells):
        groups = sorted((group for group, own in cells if own == day and group), key=lambda group: group != control)
        for reference, group in combinations(groups, 2):
            for key, sample in exact[group, day].items():
                if other := exact[reference, day].get(key):
                    pair = {"day": day, "group": group, "reference_group": reference}
                    where = {"region": key.region, "distance_mm": key.distance_mm, "measure": key.measure}
                    sizes = {"n": sample.n, "n_reference": other.n}
                    rows.append(pair | where | sizes | {"difference": sample.mean - other.mean})
                    samples.append(sample)
                    references.append(other)
    tests = Estimates.of_differences(samples, references).tests([row["measure"] for row in rows])
    return [row | test for row, test in zip(rows, tests, strict=True)]


def _changes(animals: Sequence[Animal], days: Sequence[Day]) -> list[Row]:
    """From the first day of each animal's group. One that was not scanned then has no baseline."""
    first_days: dict[str, Day] = {}
    for animal in sorted(animals, key=lambda animal: days.index(animal.day)):
        first_days.setdefault(animal.group, animal.day)
    baselines = {(a.group, a.subject): a for a in animals if a.day == first_days[a.group]}
    return [
        {"subject": animal.subject, "group": animal.group, "day": animal.day, "baseline_day": baseline.day}
        | {"measure": key.measure, "before": baseline.values[key], "after": value}
        | {"change": value - baseline.values[key], "is_lower_bound": animal.is_bound(key)}
        for animal in animals
        if (baseline := baselines.get((animal.group, animal.subject))) and animal.day not in (baseline.day, "")
        for key, value in animal.values.items()
        if key.is_whole and _is_tested(key) and key in baseline.values and not baseline.is_bound(key)
    ]


def _mean_changes(changes: Sequence[Row]) -> list[Row]:
    columns, cells = ("group", "day", "baseline_day", "measure"), defaultdict(list)
    for change in changes:
        cells[tuple(change[name] for name in columns)].append(change)
    rows, samples = [], []
    for place, own in cells.items():
        bounds = sum(change["is_lower_bound"] for change in own)
        samples.append(sample := Sample.of([change["change"] for change in own], exact=not bounds))
        figures = {"n": sample.n, "n_lower_bounds": bounds, "change": sample.mean, "sd": plain(sample.sd)}
        rows.append(dict(zip(columns, place, strict=True)) | figures)
    tests = Estimates.of_means(samples).tests([row["measure"] for row in rows])
    return [row | test for row, test in zip(rows, tests, strict=True)]
