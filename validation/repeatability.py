"""`python -m validation.repeatability [FOLDER]`: the noise of each figure between visits, and how `change` fares.

Every second patient, and the real repeat scans, set the noise. The other patients, with other seeds, check it. Results
that FOLDER holds already are used again.
"""

import importlib
import json
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np
from scipy import stats

import cordseg
from cordseg.cervical.corrections import BodyMark, Corrections
from cordseg.image import Image, as_point, transform
from cordseg.results.record import read_record
from cordseg.results.tables import read_table
from cordseg.visits.differences import NECK, differences
from cordseg.visits.likeness import doubts, unlikeness
from cordseg.visits.noise import MEASURES, TAIL_DEGREES, limit_in_noise_units
from cordseg.visits.visit import Visit
from validation.references import SHARED, Scan, scans, suitable_scans

changes = importlib.import_module("changes")

FITTING_SEEDS, CHECKING_SEEDS = range(3), range(12, 15)
MATCHED_SHARE = 0.975
"""The noise is that of the t distribution whose differences have this quantile in common with the measured ones."""
LEVEL_MM = 9.0
"""A level's share of the cord, into which the repeated axial series are cut, since they have no names."""
VOLUME_SLICES, HINGE_DEG = 30, 9
REAL_PAIR = ("pmc3864408-pre", "pmc3864408-post")

Pair = tuple[Visit, Visit]
Differences = dict[str, list[float]]


def visit_of(scan: Scan | Path, folder: Path, corrections: Corrections | None = None) -> Visit:
    if not read_record(folder):
        given = scan if isinstance(scan, Path) else Image(voxels=scan.voxels, to_ras=scan.to_ras)
        cordseg.segment_cervical(given, folder, corrections=corrections)
    return Visit(folder.name, folder, read_record(folder))


def as_clinical(scan: Scan, seed: int | None = None) -> Scan:
    """A volume as a stack of thick slices. With a seed they fall elsewhere, as they do at a real second visit."""
    if len(scan.voxels) <= VOLUME_SLICES:
        return scan
    return scans.thick(scan if seed is None else replace(scan, voxels=scan.voxels[1 + seed % 3 :], mask=None))


def repeats(scan: Scan, seeds: Sequence[int], root: Path) -> Iterator[Pair]:
    first = visit_of(as_clinical(scan), root / scan.name)
    for seed in seeds:
        again = changes.repeated(replace(as_clinical(scan, seed), name=f"{scan.name} {seed}"))
        yield first, visit_of(again, root / f"{scan.name} {seed}")


def real_repeats(root: Path) -> Iterator[Pair]:
    for path in sorted((SHARED / "data" / "axial").glob("*/reference.json")):
        if "repeat" in (reference := json.loads(path.read_bytes())):
            first, second = (path.parent / reference[key] for key in ("image", "repeat"))
            yield visit_of(first, root / path.parent.name), visit_of(second, root / f"{path.parent.name} again")


def by_stretches(pairs: Sequence[Pair]) -> Differences:
    """Differences of real axial series, in stretches of a level's length, under the names of a level's figures."""
    found = defaultdict(list)
    sources: dict[str, tuple[str, Any]] = {
        "narrowest_canal_ap_mm": ("canal_ap_mm", min),
        "narrowest_cord_ap_mm": ("cord_ap_mm", min),
        "canal_ap_mm": ("canal_ap_mm", np.mean),
        "cord_ap_mm": ("cord_ap_mm", np.mean),
        "least_cord_area_mm2": ("cord_area_mm2", min),
        "cord_area_mm2": ("cord_area_mm2", np.mean),
        "least_canal_area_mm2": ("canal_area_mm2", min),
        "worst_flattening_percent": ("worst_flattening_percent", max),
    }
    for pair in pairs:
        stretches = defaultdict(list)
        for rows in zip(*(read_table(visit.folder / "sections.csv") for visit in pair), strict=False):
            stretches[float(rows[0]["distance_mm"] or 0) // LEVEL_MM].append(rows)
        for own in stretches.values():
            for name, (column, pick) in sources.items():
                values = np.array([[row[column] for row in rows] for rows in own], float)
                if len(values := values[np.isfinite(values).all(1)]):
                    found[name].append(pick(values[:, 1]) - pick(values[:, 0]))
    return found


def by_levels(pairs: Sequence[Pair]) -> Differences:
    found = defaultdict(list)
    for difference in (one for pair in pairs if is_ok(pair) for one in differences(*pair)):
        found[difference.measure].append(difference.change)
    return found


def is_ok(pair: Pair) -> bool:
    return all(visit.record["status"] == "ok" for visit in pair)


def noise(values: Sequence[float]) -> float:
    quantile = np.quantile(np.abs(values), MATCHED_SHARE) if len(values) else np.nan
    return float(quantile / stats.t.ppf((1 + MATCHED_SHARE) / 2, TAIL_DEGREES))


def changed(pair: Pair) -> list[str]:
    return [f"{one.level} {one.measure}" for one in differences(*pair) if one.beyond_noise]


def miscounted(scan: Scan, root: Path) -> Visit:
    """A second visit at which C4 is called C3."""
    again = changes.repeated(as_clinical(scan))
    c4 = transform(again.to_ras, (again.discs["C3-C4"] + again.discs["C4-C5"]) / 2)
    return visit_of(again, root / f"{scan.name} miscounted", Corrections(bodies=(BodyMark(as_point(c4), "C3"),)))


def made_changes(scan: Scan) -> Iterator[tuple[str, Scan, str]]:
    """Each with the level and the figure that should show it."""
    if scan.group != "ordinary":
        return
    if squeezed := scans.squeezed(scan):
        yield "compression", squeezed, f"{squeezed.squeezed} kang_grade"
    slipped, level, _ = changes.slipped(scan)
    yield "slip", slipped, f"{level} listhesis_mm"
    yield "hinge", changes.hinged(scan, "C4-C5", HINGE_DEG), f"{NECK} cobb_c2_c7_deg"


def tally(title: str, outcomes: Sequence[object]) -> None:
    print(f"{title}: {sum(map(bool, outcomes))} of {len(outcomes)}")


def main(root: Path) -> None:
    patients = list(suitable_scans())
    checking = [scan for scan in patients[1::2] if scan.name not in REAL_PAIR]
    fitting = [scan for scan in patients if scan.name not in {other.name for other in checking}]
    fitted = [pair for scan in fitting for pair in repeats(scan, FITTING_SEEDS, root)]
    real = list(real_repeats(root))
    sources = by_levels(fitted), by_stretches(real)
    count = round(np.median([sum(one.limit is not None for one in differences(*pair)) for pair in fitted]))
    print(f"| Figure | Made repeats | Real repeats | In use | Limit among {count} figures |\n|---|---|---|---|---|")
    for name, measure in MEASURES.items():
        measured = " | ".join(f"{noise(source[name]):.2g} (n={len(source[name])})" for source in sources)
        print(f"| {name} | {measured} | {measure.noise} | {measure.noise * limit_in_noise_units(count):.2g} |")

    checked = [pair for scan in checking for pair in repeats(scan, CHECKING_SEEDS, root)]
    for pair in (*checked, *real):
        if changed(pair):
            print(f"  {pair[1].name}, {'ok' if is_ok(pair) else 'review'}: {', '.join(changed(pair))}")
    for title, pairs in (("that set the noise", fitted), ("left out", checked), ("really scanned twice", real)):
        tally(f"Unchanged necks {title} that show no change", [not changed(pair) for pair in pairs])
    tally("The same, of those left out whose results are both ok", [not changed(p) for p in checked if is_ok(p)])

    firsts = {scan.name: visit_of(scan, root / scan.name) for scan in patients}
    seen, recounts = defaultdict(list), []
    for scan in checking:
        for kind, later, wanted in made_changes(as_clinical(scan)):
            after = visit_of(changes.repeated(later), root / f"{scan.name} {kind}")
            seen[kind].append(wanted in changed((firsts[scan.name], after)))
        recounts.append(" ".join(doubts(firsts[scan.name], miscounted(scan, root))))
    for kind, outcomes in seen.items():
        tally(f"Made changes that are seen at their level, {kind}", outcomes)
    tally("Miscounted visits that are doubted", recounts)
    tally("Miscounted visits that are called so", ["counted differently" in doubt for doubt in recounts])
    tally("Unchanged necks that are doubted", [[*doubts(*pair)] for pair in (*fitted, *checked)])
    strangers = [(firsts[one], firsts[other]) for one, other in combinations(firsts, 2) if {one, other} != {*REAL_PAIR}]
    tally("Pairs of different scans that are doubted", [[*doubts(*pair)] for pair in strangers])
    print(f"Unlikeness of the real pair of visits: {unlikeness(firsts[REAL_PAIR[0]], firsts[REAL_PAIR[1]]):.2f}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(sys.argv[1] if len(sys.argv) > 1 else scratch))
