"""From what a user names (scans, folders, BIDS trees and study sheets) to the list of scans."""

import glob
import os
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

from cordseg.batch.patients import Patients
from cordseg.batch.sheet import read_rows, read_sheet
from cordseg.cohort.study import StudyScan, located
from cordseg.errors import RefusedError
from cordseg.io.finding import PassedOver
from cordseg.ordering import natural_order
from cordseg.workflow import AnyWorkflow

SHEETS, WORKBOOKS = (".csv", ".tsv", ".txt"), (".xlsx", ".xls", ".xlsm", ".ods", ".numbers")
_BIDS_NAME = re.compile(r"(sub-[A-Za-z0-9]+)_(?:(ses-[A-Za-z0-9]+)_)?")
_BIDS_DEPTH = 4
"""A scan lies in root/sub-1/ses-1/anat."""


def gather(
    workflow: AnyWorkflow,
    inputs: Iterable[Path],
    options: Mapping[str, Any],
    encoding: str | None,
    pass_over: Callable[[PassedOver], object] = lambda _: None,
) -> list[StudyScan]:
    """Each scan once, in the order given. `options` are the reader's, for the scans that have none of their own.

    `pass_over` is told what else lay in the folders, with no patient's name in its path.
    """
    from_sheets: list[StudyScan] = []
    roots: dict[Path, Path] = {}
    passed: dict[Path, PassedOver] = {}
    paths = [path for given in inputs for path in _expanded(given)]
    empty = []
    for path in paths:
        if path.suffix.lower() in WORKBOOKS:
            raise RefusedError(f"{path} is a workbook. Save its study sheet as CSV, and name that file.")
        if path.suffix.lower() in SHEETS:
            from_sheets += (rows := read_sheet(path, workflow, encoding))
            empty += [] if rows else [path]
        elif not any(map(os.path.lexists, paths)):  # A slip of the hand must not empty a study's tables.
            raise RefusedError(f"{path} does not exist.")
        else:
            finds = workflow.find(path)
            for found in sorted(finds, key=natural_order):
                roots.setdefault(located(found), path.resolve())
            passed |= {located(item.path): item for item in finds.passed_over}
            empty += [] if finds else [path]
    listed, participants = {path for scan in from_sheets for path in scan.paths}, cache(_participants)
    roots = {path: root for path, root in roots.items() if path not in listed}
    unique: dict[object, StudyScan] = {}
    for scan in from_sheets + [_placed(path, participants) for path in roots]:
        unique.setdefault((scan.path, *scan.options.items()), replace(scan, options={**options, **scan.options}))
    patients = Patients(list(unique.values()), roots)
    used = {path for scan in unique.values() for path in scan.paths}
    for path in sorted(passed.keys() - used, key=natural_order):
        pass_over(patients.passed_over(replace(passed[path], path=path)))
    if empty:
        raise RefusedError(f"{empty[0]} holds no scan for the {workflow.name} workflow.")
    return patients.scans()


def _expanded(path: Path) -> list[Path]:
    """The matches of a pattern such as `*.nii.gz`, which Windows' shells pass on as it is typed."""
    matches = [] if os.path.lexists(path) else glob.glob(str(path))  # noqa: PTH207
    return sorted(map(Path, matches), key=natural_order) or [path]


def _placed(path: Path, participants: Any) -> StudyScan:
    """A scan with the subject, session and group that a BIDS name and its tree's `participants.tsv` give it."""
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
