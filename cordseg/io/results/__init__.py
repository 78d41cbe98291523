"""The files of one result. The command line, the batch and Slicer all write them with `write_result`."""

from collections.abc import Mapping
from dataclasses import asdict, replace
from os import PathLike
from pathlib import Path
from typing import Any

from cordseg import __version__, io
from cordseg.errors import RefusedError
from cordseg.io.results.folder import file_checksum, kept_path, read_index, replace_file, replacing, writing_to
from cordseg.io.results.identity import identity_of
from cordseg.io.results.review import Review
from cordseg.io.results.tables import plain, write_table
from cordseg.io.results.volumes import nifti, seg_nrrd
from cordseg.report import render
from cordseg.result import Result
from cordseg.workflows import FILE_OPTIONS

FORMAT_VERSION = 1
RESULT, CORRECTIONS, SEGMENTATION = "result.json", "corrections.json", "segmentation.seg.nrrd"
REPORT, OVERLAY, THUMBNAIL = "report.html", "overlay.png", "thumbnail.jpg"
BATCH = "batch.json"


def write_result(
    result: Result,
    folder: str | PathLike[str],
    scan: str | PathLike[str] | None = None,
    options: Mapping[str, Any] | None = None,
    *,
    name: str = "",
) -> Result:
    """Write every output file, all or none, and return the result as written.

    `scan` and `options` are the path and the keywords that the image was read with, if it came from a file. `name`
    heads the report; it is the scan's file name unless given. Corrections in the folder that this result does not
    carry are kept under another name, and if they are another scan's the result gains a warning that says so.
    """
    folder, options = Path(folder), dict(options or {})
    if read_index(folder / BATCH):
        raise RefusedError(f"{folder} holds a batch. Give this scan a folder of its own.")
    name = name or ((Path(scan).name or Path(scan).resolve().name) if scan else "")
    identity = identity_of(result.image)
    source = {
        "name": name,
        "checksum": io.checksum(Path(scan), **options) if scan else identity.voxels,
        "source": result.image.source,
        "options": {
            key: Path(value).name if value and key in FILE_OPTIONS else value for key, value in options.items()
        },
        "shape": result.image.voxels.shape,
        "spacing_mm": [plain(length) for length in result.image.spacing_mm],
    }
    with writing_to(folder):
        review, warnings = _make_way(folder / CORRECTIONS, result)
    if warnings:
        result = replace(result, warnings=(*result.warnings, *warnings))
    record = {
        "format_version": FORMAT_VERSION,
        "software_version": __version__,
        "workflow": result.workflow,
        "status": result.status,
        "warnings": result.warnings,
        "confirmed": result.corrections.confirmed,
        "excluded": result.corrections.excluded,
        "corrected": replace(result.corrections, confirmed=False, excluded=None) != type(result.corrections)(),
        "summary": {key: plain(value) for key, value in result.summary.items()},
        "input": source,
        "parameters": asdict(result.parameters),
    }
    report = render(result, record)
    with replacing(folder, RESULT, record, {CORRECTIONS: review.to_bytes()}) as new:
        (new / SEGMENTATION).write_bytes(seg_nrrd(result.segmentation, result.image.to_ras))
        for stem, table in result.tables.items():
            write_table(new / f"{stem}.csv", table)
        for stem, volume in result.maps.items():
            (new / f"{stem}.nii").write_bytes(nifti(volume, result.image.to_ras))
        (new / REPORT).write_bytes(report.page.encode(errors="backslashreplace"))
        (new / OVERLAY).write_bytes(report.overlay_png)
        (new / THUMBNAIL).write_bytes(report.thumbnail_jpeg)
    return result


def _make_way(path: Path, result: Result) -> tuple[Review, tuple[str, ...]]:
    """The review to store at `path`. What lies there now is copied aside if any of it would be lost."""
    if not path.exists():
        return Review.of(result, None), ()
    try:
        before = Review.read(path, type(result.corrections))
    except RefusedError:
        before = None
    same_scan = before is not None and before.is_for(result.image)
    review = Review.of(result, before if same_scan else None)
    if before and (before.is_blank or (same_scan and before.lives_on_in(review))):
        return review, ()
    kept = kept_path(path)
    replace_file(kept, path.read_bytes(), durable=True)
    warning = f"The folder's corrections were not made for this scan, and were not applied. They are in {kept.name}."
    return review, () if same_scan else (warning,)


def read_record(folder: Path) -> dict[str, Any]:
    """A folder's `result.json`. It is empty if there is no result."""
    record = read_index(folder / RESULT)
    if record.get("format_version", FORMAT_VERSION) > FORMAT_VERSION:
        raise RefusedError(f"{folder / RESULT} was written by a later release of cordseg. Update cordseg to use it.")
    return record


def is_whole(folder: Path, record: Mapping[str, Any], suffix: str = "") -> bool:
    """Whether the files that a record lists, or those with a suffix, are as they were written."""
    files = record["files"].items()
    return all(file_checksum(folder / name) == checksum for name, checksum in files if name.endswith(suffix))
