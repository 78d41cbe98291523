"""From the scans of one spinal level to the figures of each animal and day, made fit to be pooled."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean, median_low
from typing import Any, NamedTuple

import numpy as np

from cordseg.cohort.study import Day, Entry
from cordseg.results.tables import read_table

CORD_AREA, LESION_LENGTH, COMMON_LENGTH = "cord_area_mm2", "lesion_length_mm", "common_length_mm"
SPARED_AREA, EPICENTRE_AREA = "spared_white_matter_area_mm2", "epicentre_spared_white_matter_area_mm2"
SPARED_SHARE, EPICENTRE_SHARE = (
    name.replace("area_mm2", "percent_of_controls") for name in (SPARED_AREA, EPICENTRE_AREA)
)
MEASURE_ENDINGS = ("_mm", "_mm2", "_mm3", "_percent", "_mean", "_mean_um2_ms")
"""The columns that it makes sense to average over animals."""
OF_THE_SCAN = ("distance_mm", "motion_mm", "largest_shift_mm", "noise_floor_percent")
"""These have such an ending, but say nothing of the animal."""
TENSOR_MEANS = ("ad_mean_um2_ms", "rd_mean_um2_ms", "fa_mean")
PROFILED_REGIONS = {
    "Spared white matter": "spared_white_matter",
    "Dorsal white matter": "dorsal_column",
    "Cord without hemorrhage": "cord_without_hemorrhage",
}
"""The regions whose `TENSOR_MEANS` are given by distance, each with the start of those measures' names."""
LESION_PARTS = ("hemorrhage", "cyst")
"""Their volumes are the lesion's. Every other volume grows with the length of the scan."""
OUTRUNS = ("lesion_reaches_end", "low_ad_throughout")
"""If either is `yes`, the scan does not show where the injury ends."""
SAME_LENGTH = 0.01
SAME_CORD = 0.1
"""Two scans of one stretch of cord differ by less than this share of its mean area."""
SAME_WEIGHTING = 1.25
"""Diffusivities fall as the b-value rises. They are pooled only within this factor of the usual one."""
NOT_REPEATS = (
    "This animal's scans of one day differ too much in cord area to be of one level, so they are in no group table. "
    'Add a "level" column to the study sheet, or exclude the wrong scan.'
)
OTHER_WEIGHTING = (
    "Its b-value is unlike that of most scans, so its diffusivities and anisotropy are in no group table. "
    "Its areas are. Run each protocol's scans as a batch of their own to compare them."
)

Row = dict[str, Any]


class Key(NamedTuple):
    """A measure of the whole scan, or else at a distance from the epicentre or in a region."""

    measure: str
    distance_mm: float | None = None
    region: str = ""

    @property
    def is_whole(self) -> bool:
        return self.distance_mm is None and not self.region

    @property
    def grows_with_the_scan(self) -> bool:
        return self.measure.endswith("volume_mm3") and not self.measure.startswith(LESION_PARTS)


@dataclass(frozen=True, eq=False)
class AnimalScan:
    entry: Entry

    @cached_property
    def slices(self) -> list[Row]:
        """From the tail to the head, each with the tensor's means in its regions."""
        rows: list[Row] = read_table(self.entry.folder / "measurements.csv")
        by_distance = {row["distance_mm"]: row for row in rows}
        for region in read_table(self.entry.folder / "regions.csv"):
            if stem := PROFILED_REGIONS.get(str(region["region"])):
                by_distance[region["distance_mm"]] |= {f"{stem}_{name}": region[name] for name in TENSOR_MEANS}
        return sorted(rows, key=lambda row: row["distance_mm"])

    @cached_property
    def measured(self) -> list[Row]:
        return [row for row in self.slices if row[CORD_AREA] is not None]

    @property
    def step_mm(self) -> float | None:
        return self.slices[1]["distance_mm"] - self.slices[0]["distance_mm"] if len(self.slices) > 1 else None

    @property
    def lower_bounds(self) -> set[str]:
        """The measures of a lesion that goes on beyond the scan."""
        ends = self.measured[:1] + self.measured[-1:]
        cut = {f"{part}_volume_mm3" for part in LESION_PARTS if any(row.get(f"{part}_area_mm2") for row in ends)}
        if any(row.get("dorsal_column_degeneration") == "yes" for row in ends):
            cut.add("dorsal_column_degeneration_length_mm")
        return cut | {LESION_LENGTH} if any(self.entry.summary.get(name) == "yes" for name in OUTRUNS) else cut

    @property
    def b_value(self) -> float | None:
        """The highest that was fitted, in s/mm2; None if the result does not say."""
        return max(map(float, re.findall(r"\d+", str(self.entry.summary.get("b_values_used")))), default=0) or None

    def values(self, step_mm: float, *, with_tensor: bool) -> dict[Key, float]:
        values = {Key(name): value for name, value in _measures(self.entry.summary).items()} | self._profile(step_mm)
        for name in (f"spared_white_matter_{mean}" for mean in TENSOR_MEANS):
            if Key(name, 0.0) in values:
                values[Key(f"epicentre_{name}")] = values[Key(name, 0.0)]
        drawn = {"drawn_totals.csv": " (drawn)"} if "drawn_totals.csv" in self.entry.tables else {}
        for table, ending in {"animal_regions.csv": "", **drawn}.items():
            for row in read_table(self.entry.folder / table):
                values |= {Key(name, region=f"{row['region']}{ending}"): v for name, v in _measures(row).items()}
        return {key: value for key, value in values.items() if with_tensor or "_mean" not in key.measure}

    def _profile(self, step_mm: float) -> dict[Key, float]:
        """The slices at the study's usual spacing: the scan's own if it has that spacing, else linear between them."""
        positions = np.round([row["distance_mm"] / step_mm for row in self.slices], 2)
        grid = np.arange(np.ceil(positions[0]), np.floor(positions[-1]) + 1)
        profile = {}
        for name in dict.fromkeys(name for row in self.slices for name in _measures(row)):
            values = np.interp(grid, positions, np.array([row.get(name) for row in self.slices], float))
            for position, value in zip(grid.tolist(), values.tolist(), strict=True):
                if np.isfinite(value):
                    profile[Key(name, position * step_mm + 0.0)] = value
        return profile


@dataclass(frozen=True)
class Animal:
    """One subject on one day, at one level. Repeated scans are averaged."""

    subject: str
    group: str
    day: Day
    scans: int
    needs_review: bool
    values: dict[Key, float]
    lower_bounds: set[str]

    def is_bound(self, key: Key) -> bool:
        return key.is_whole and key.measure in self.lower_bounds


def animals_of(entries: Sequence[Entry], control: str) -> tuple[list[Animal], list[tuple[Entry, str]]]:
    """The animals of one level, and the scans that are left out, wholly or in part, each with the reason."""
    scans: dict[tuple[str, str, Day], list[AnimalScan]] = defaultdict(list)
    for entry in entries:
        scans[entry.subject or entry.name, entry.group, entry.day].append(AnimalScan(entry))
    left_out = [
        (scan.entry, NOT_REPEATS) for key in list(scans) if _are_other_levels(scans[key]) for scan in scans.pop(key)
    ]
    every = [scan for own in scans.values() for scan in own]
    step_mm = median_low([scan.step_mm for scan in every if scan.step_mm] or [1.0])
    usual_b = median_low([scan.b_value for scan in every if scan.b_value] or [1.0])
    unlike = [s for s in every if s.b_value and not 1 / SAME_WEIGHTING <= s.b_value / usual_b <= SAME_WEIGHTING]
    left_out += [(scan.entry, OTHER_WEIGHTING) for scan in unlike]
    animals = [
        Animal(
            *who,
            scans=len(own),
            needs_review=any(scan.entry.flagged for scan in own),
            values=_means(scan.values(step_mm, with_tensor=scan not in unlike) for scan in own),
            lower_bounds={name for scan in own for name in scan.lower_bounds},
        )
        for who, own in scans.items()
    ]
    lengths_mm = [len(scan.measured) * (scan.step_mm or step_mm) for scan in every]
    if every and min(lengths_mm) < (1 - SAME_LENGTH) * max(lengths_mm):
        _use_common_stretch(animals, step_mm)
    _add_shares(animals, control)
    return animals, left_out


def speaks_for(count: int, size: int) -> bool:
    """Whether so many animals of a group stand for it: at least half, and more than one if there are more."""
    return count >= max(size / 2, min(size, 2))


def _measures(row: Mapping[str, Any]) -> dict[str, float]:
    return {k: v for k, v in row.items() if k.endswith(MEASURE_ENDINGS) and k not in OF_THE_SCAN and v is not None}


def _means(scans: Iterable[Mapping[Key, float]], *, of_most: bool = False) -> dict[Key, float]:
    values, size = defaultdict(list), 0
    for scan in scans:
        size += 1
        for key, value in scan.items():
            values[key].append(value)
    return {key: fmean(each) for key, each in values.items() if not of_most or speaks_for(len(each), size)}


def level_of(entry: Entry) -> str:
    return " ".join((entry.details.get("level") or entry.details.get("spinal_level", "")).upper().split())


def _are_other_levels(scans: Sequence[AnimalScan]) -> bool:
    """Where the sheet names no level, the cord's size must show that one animal's scans are of one stretch."""
    if len(scans) < 2 or level_of(scans[0].entry):
        return False
    areas = [fmean(row[CORD_AREA] for row in scan.measured) for scan in scans if scan.measured]
    return min(areas, default=0) < (1 - SAME_CORD) * max(areas, default=0)


def _use_common_stretch(animals: Sequence[Animal], step_mm: float) -> None:
    """Replace each volume that grows with the scan by that over the distances at which every animal was measured."""
    common = sorted(set.intersection(*({k.distance_mm or 0.0 for k in a.values if k[0] == CORD_AREA} for a in animals)))
    for animal in animals:
        for key in [key for key in animal.values if key.grows_with_the_scan]:
            del animal.values[key]
            stem = key.measure.removesuffix("_volume_mm3")
            areas = [animal.values.get(Key(f"{stem}_area_mm2", distance), np.nan) for distance in common]
            if key.is_whole and areas and np.isfinite(areas).all():
                animal.values[Key(f"{stem}_common_volume_mm3")] = sum(areas) * step_mm
        animal.values[Key(COMMON_LENGTH)] = len(common) * step_mm


def _add_shares(animals: Sequence[Animal], control: str) -> None:
    """Against the controls of the same day; on a day with none, against all of them, each counted once."""
    shares = {SPARED_AREA: SPARED_SHARE, EPICENTRE_AREA: EPICENTRE_SHARE}
    by_day, by_subject = defaultdict(list), defaultdict(list)
    for animal in animals:
        if control and animal.group == control:
            by_day[animal.day].append(animal.values)
            by_subject[animal.subject].append(animal.values)
    references = {day: _means(own, of_most=True) for day, own in by_day.items()}
    pooled = _means(map(_means, by_subject.values()), of_most=True)
    for animal in animals:
        reference = references.get(animal.day, pooled)
        for key, value in list(animal.values.items()):
            if key.measure in shares and reference.get(key):
                animal.values[key._replace(measure=shares[key.measure])] = 100 * value / reference[key]
