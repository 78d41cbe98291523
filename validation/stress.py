"""`python -m validation.stress`: the default method on altered scans, and what two corrections rescue."""

from collections import defaultdict

import numpy as np

from cordseg.cervical.corrections import BodyMark, Corrections
from cordseg.errors import RefusedError
from cordseg.image import as_point, transform
from validation.alterations import NO_C2, alterations
from validation.references import Scan, cord_centres, pipeline, suitable_scans, verdict

COLUMNS = ("Cord found", "Rightly named", "Wrong, yet `ok`", "Right, yet `review`", "Compression seen", "Rescued")


def two_corrections(scan: Scan) -> Corrections:
    """One point on the cord, and C4 named: what a user who sees a failure would do first."""
    cord = cord_centres(scan)
    points = transform(scan.to_ras, np.array([cord[len(cord) // 2], (scan.discs["C3-C4"] + scan.discs["C4-C5"]) / 2]))
    return Corrections(cord_points=(as_point(points[0]),), bodies=(BodyMark(as_point(points[1]), "C4"),))


def trial(scan: Scan, answerable: bool) -> dict[str, bool]:
    try:
        result = pipeline(scan).run()
        (found, named), ok = verdict(scan, result), result.status == "ok"
    except RefusedError:
        found = named = ok = False
    figures = {"Wrong, yet `ok`": ok and not (found and named)}
    if not answerable:
        return figures
    figures |= {"Cord found": found, "Rightly named": named}
    if not (found and named):
        return figures | {"Rescued": all(verdict(scan, pipeline(scan).run(two_corrections(scan))))}
    if scan.compressed:
        figures["Compression seen"] = bool(set(scan.compressed) & set(str(result.summary["compressed_levels"]).split()))
    return figures | {"Right, yet `review`": not ok}


def main() -> None:
    tallies: dict[str, dict[str, list[bool]]] = defaultdict(lambda: defaultdict(list))
    for original in suitable_scans():
        for name, scan in [("none", original), *alterations(original)]:
            figures = trial(scan, name != NO_C2)
            if figures["Wrong, yet `ok`"] or "Rescued" in figures:
                print(f"{original.name}, {name}: {figures}", flush=True)
            for column, value in figures.items():
                tallies[name][column].append(value)
    print("\n| Alteration | " + " | ".join(COLUMNS) + " |\n" + "|---" * (len(COLUMNS) + 1) + "|")
    for name, tally in tallies.items():
        cells = [f"{np.sum(tally[column])} of {len(tally[column])}" if tally[column] else "" for column in COLUMNS]
        print(f"| {name} | " + " | ".join(cells) + " |")


if __name__ == "__main__":
    main()
