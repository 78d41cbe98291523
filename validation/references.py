"""The reference scans and their scorer, which lie outside the project, used in process."""

import importlib
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from cordseg.cervical.pipeline import Pipeline
from cordseg.cervical.result import CervicalResult
from cordseg.image import Image

SHARED = Path(__file__).resolve().parents[2] / "shared"
if not (SHARED / "acceptance").is_dir():
    sys.exit("The reference scans and their scorer are not at ../shared.")
sys.path.append(str(SHARED / "acceptance"))
scans, scorer, harness = map(importlib.import_module, ("scans", "cervical", "harness"))

Scan = Any
"""The scorer's `Scan`: voxels with axes (slice, row, column), and landmarks as voxel indices."""


def suitable_scans() -> Iterator[Scan]:
    for reference in sorted((SHARED / "data" / "cervical").glob("*/reference.json")):
        if (scan := scans.load(reference.parent)).discs:
            yield scan


def pipeline(scan: Scan) -> Pipeline:
    return Pipeline(Image(voxels=scan.voxels, to_ras=scan.to_ras))


def disc_centres(scan: Scan) -> np.ndarray:
    """As plane points, from the top."""
    return np.array(list(scan.discs.values()))[:, 1:] * scan.spacing[1:]


def cord_centres(scan: Scan) -> np.ndarray:
    """As voxel indices, from the top. Where the cord has no reference, the middle of the sac stands in."""
    edges = scan.sac | scan.cord
    return np.array([edges[level].mean(0) for level in scan.discs if level in edges])


def verdict(scan: Scan, result: CervicalResult) -> tuple[bool, bool]:
    """Whether the cord was found, and whether every disc was rightly named, by the scorer's rules."""
    segmentation = result.segmentation
    masks = {segment.name: segmentation.mask(segment.name) for segment in segmentation.segments}
    outcome = harness.Outcome(result.status, 0, "", masks, scan.to_ras)
    return bool(scorer.cord_found(scan, outcome)), bool(scorer.levels_right(scan, outcome))
