"""`python -m validation.left_out`: the network's figures on the patients it learned from, and on the others."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np

from training.edges.real import TRAINED_ON
from validation.references import Scan, pipeline, suitable_scans


def figures(scan: Scan) -> Iterator[tuple[str, float]]:
    result = pipeline(scan).run()
    rows: dict[Any, Any] = {row["level"]: row for row in result.tables["measurements"]}
    for title, column, reference in (("Cord", "cord_ap_mm", scan.cord), ("Canal", "canal_ap_mm", scan.sac)):
        for level, (front, back) in reference.items():
            if measured_mm := rows.get(level, {}).get(column):
                yield f"{title} depth error, mm", abs(measured_mm - np.linalg.norm((back - front) * scan.spacing))
    compressed = str(result.summary["compressed_levels"]).split()
    for level in scan.compressed or ():
        yield "Compressed level graded 2 or 3", level in compressed
    if scan.compressed == []:
        yield "Uncompressed scan graded 2 or 3", bool(compressed)
    if scan.lesion is not None:
        title = "Lesion reported" if scan.lesion else "Lesion reported in a normal cord"
        yield title, bool(result.summary["signal_change_levels"])


def main() -> None:
    pooled: dict[str, tuple[list[float], list[float]]] = defaultdict(lambda: ([], []))
    for scan in suitable_scans():
        for title, value in figures(scan):
            pooled[title][not scan.name.startswith(TRAINED_ON)].append(value)
    print("| Mean (n) | Trained on | Left out |\n|---|---|---|")
    for title, groups in sorted(pooled.items()):
        print(f"| {title} | " + " | ".join(f"{np.mean(values):.2f} ({len(values)})" for values in groups) + " |")


if __name__ == "__main__":
    main()
