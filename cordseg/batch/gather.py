"""From what a user names (scans, folders, BIDS trees and study sheets) to the list of scans."""

import glob
import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

from cordseg.batch.sheet import read_rows, read_sheet
from cordseg.cohort.study import StudyScan, located
from cordseg.errors import RefusedError
from cordseg.ordering import natural_order
from cordseg.workflow import AnyWorkflow

SHEETS, WORKBOOKS = (".csv", ".tsv", ".txt"), (".xlsx", ".xls", ".xlsm", ".ods", ".numbers")
_BIDS_NAME = re.compile(r"(sub-[A-Za-z0-9]+)_(?:(ses-[A-Za-z0-9]+)_)?")
_BIDS_DEPTH = 4
"""A scan lies in root/sub-1/ses-1/anat."""


def gather(
    workflow: AnyWorkflow, inputs: Iterable[Path], options: Mapping[str, Any], encoding: str | None
) -> list[StudyScan]:
    """Each scan once, in the order given. `options` are the reader's, for the scans that have none of their own."""
    from_sheets: list[StudyScan] = []
    found: list[StudyScan] = []
    participants = cache(_participants)
    paths = [path for given in inputs for path in _expanded(given)]
    for path in paths:
        if path.suffix.lower() in WORKBOOKS:
            raise RefusedError(f"{path} is a workbook. Save its study sheet as CSV, and name that file.")
        if path.suffix.lower() in SHEETS:
            scans = read_sheet(path, workflow, encoding)
            from_sheets += scans
        elif not any(map(os.path.lexists, paths)):  # A slip of the hand must not empty a study's tables.
            raise RefusedError(f"{path} does not exist.")
        else:
            scans = [_placed(scan, participants) for scan in sorted(workflow.find(path), key=natural_order)]
            found += scans
        if not scans:
            raise RefusedError(f"{path} holds no scan for the {workflow.name} workflow.")
    listed = {scan.path for scan in from_sheets}
    unique: dict[object, StudyScan] = {}
    for scan in from_sheets + [scan for scan in found if scan.path not in listed]:
        unique.setdefault((scan.path, *scan.options.items()), replace(scan, options={**options, **scan.options}))
    return list(unique.values())


def _expanded(path: Path) -> list[Path]:
    """The matches of a pattern such as `*.nii.gz`, which Windows' shells pass on as it is typed."""
    matches = [] if os.path.lexists(path) else glob.glob(str(path))  # noqa: PTH207
    return sorted(map(Path, matches), key=natural_order) or [path]


def _placed(path: Path, participants: Any) -> StudyScan:
    """A scan with the subject, session and group that a BIDS name and its tree's `participants.tsv` give it."""
    path = located(path)
    if not (name := _BIDS_NAME.match(path.name)):
        return StudyScan(path=path)
    tables = [folder / "participants.tsv" for folder in path.parents[:_BIDS_DEPTH]]
    row = next((dict(participants(table).get(name[1], {})) for table in tables if table.is_file()), {})
    return StudyScan(path=path, subject=name[1], group=row.pop("group", ""), day=name[2] or "", details=row)


def _participants(table: Path) -> dict[str, dict[str, str]]:
    """Each row by its subject's folder name. Many tables leave out the `sub-`."""
    rows = {}
    for _, row in read_rows(table, ["participant_id"]):
        subject = "sub-" + row.pop("participant_id").removeprefix("sub-")
        rows[subject] = {key: "" if text == "n/a" else text for key, text in row.items()}
    return rows
