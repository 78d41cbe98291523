"""Agreement between segmentations, of one scan or over a cohort."""

import logging
import os
from collections.abc import Mapping, Sequence
from itertools import takewhile
from pathlib import Path

from cordseg import __version__
from cordseg.comparison.folders import holds_a_cohort, matched
from cordseg.comparison.outlined import RaterMasks
from cordseg.comparison.pairs import lone_segments, pairs
from cordseg.errors import RefusedError
from cordseg.result import Cell
from cordseg.results.folder import replacing
from cordseg.results.tables import write_table

FORMAT_VERSION = 1
AGREEMENT, RELIABILITY, PAGE = "agreement.csv", "reliability.csv", "agreement.html"

Location = str | os.PathLike[str]

log = logging.getLogger("cordseg")


def compare(
    raters: Sequence[Location],
    out: Location | None = None,
    *,
    test: Location | None = None,
    labels: Mapping[int, str | Sequence[str]] | None = None,
    pixel_size_mm: float | None = None,
    all_slices: bool = False,
) -> list[dict[str, Cell]]:
    """Jaccard, Dice and Hausdorff distance: a row for each segment and pair, written to `out` if it names a folder.

    Segments are matched by name, on the voxel grid of the first file that has them. Three or more `raters` are also
    compared with their majority vote. `test` is compared with them all, but has no vote. `labels` names the values of
    plain label maps. Slices on which a rater drew nothing are skipped, unless `all_slices`.

    If each is a batch or a folder of masks, their scans are matched by name and each row names its `scan`. `out` then
    also gets the intraclass correlations and Bland-Altman plots.
    """
    if isinstance(raters, str | os.PathLike):
        raise RefusedError("A comparison needs at least two segmentations. Give them as one list.")
    paths = [Path(path) for path in (*raters, *([test] if test else []))]
    if len(paths) < 2:
        raise RefusedError("A comparison needs at least two segmentations.")
    sources = dict(zip(_short_names(paths), paths, strict=True))
    voters = list(sources)[: len(raters)]
    meanings = {value: [own] if isinstance(own, str) else own for value, own in (labels or {}).items()}
    lone: dict[str, None] = {}

    def one_scan(files: Mapping[str, Path]) -> list[dict[str, Cell]]:
        outlined = {
            name: RaterMasks.read(path, meanings, pixel_size_mm, whole=all_slices or name not in voters)
            for name, path in files.items()
        }
        rows = pairs(outlined, voters)
        lone.update(dict.fromkeys(lone_segments(outlined)))
        return rows

    rows: list[dict[str, Cell]] = []
    if is_cohort := any(map(holds_a_cohort, paths)):
        for scan, files in matched(sources).items():
            try:
                rows += [{"scan": scan} | row for row in one_scan(files)]
            except RefusedError as refusal:
                log.warning("%s is left out of the comparison. %s", scan, refusal)
        if not rows:
            raise RefusedError("No scan of the folders could be compared. Each one's cause is given above.")
    else:
        rows = one_scan(sources)
    if lone:
        log.warning("Only one segmentation has these, so they are not compared: %s.", ", ".join(lone))
    if out is not None:
        _write(Path(out), rows, is_cohort)
    return rows


def _write(folder: Path, rows: Sequence[dict[str, Cell]], is_cohort: bool) -> None:
    with replacing(
        folder, "agreement.json", {"format_version": FORMAT_VERSION, "software_version": __version__}
    ) as new:
        write_table(new / AGREEMENT, rows)
        if is_cohort:
            from cordseg.comparison.page import page_and_plots
            from cordseg.comparison.reliability import paired_sizes

            sizes = paired_sizes(rows)
            write_table(new / RELIABILITY, [own.figures for own in sizes])
            page, plots = page_and_plots(sizes)
            for name, text in {PAGE: page, **plots}.items():
                (new / name).write_bytes(text.encode(errors="backslashreplace"))


def _short_names(paths: Sequence[Path]) -> list[str]:
    """Each path without the folders that all share."""
    parts = [Path(os.path.normpath(path.absolute())).parts for path in paths]
    if len(set(parts)) < len(parts):
        raise RefusedError("A segmentation is named twice. Name each one once.")
    shared = len([*takewhile(lambda level: len(set(level)) == 1, zip(*(own[:-1] for own in parts), strict=False))])
    return ["/".join(own[shared:]) for own in parts]
