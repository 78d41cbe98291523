"""`change`: from the result folders of one subject's visits to what changed between them."""

import os
from collections.abc import Sequence
from pathlib import Path

from cordseg.errors import RefusedError
from cordseg.results import BATCH, RESULT
from cordseg.results.record import is_whole, read_record
from cordseg.visits.visit import Change, Visit
from cordseg.visits.writing import compared, write_change
from cordseg.workflows import workflow_named


def change(visits: Sequence[str | os.PathLike[str]], out: str | os.PathLike[str] | None = None) -> Change:
    """What changed between two or more result folders, earliest first. The files are written if `out` names a folder.

    The answer has the `finding` in words, the `rows` of `change.csv`, a `status` and its `warnings`.
    """
    if isinstance(visits, str | os.PathLike) or len(visits) < 2:
        raise RefusedError("A change needs the result folders of at least two visits, as one list, earliest first.")
    folders = [Path(given).resolve() for given in visits]
    folders = [folder.parent if folder.name == RESULT else folder for folder in folders]
    read = [_read(folder, number) for number, folder in enumerate(folders, 1)]
    workflow, *others = (workflow_named(visit.record["workflow"]) for visit in read)
    if any(other != workflow for other in others):
        raise RefusedError("The visits are results of different workflows. Give results of one kind.")
    if workflow.comparer is None:
        raise RefusedError(
            f"Two {workflow.name} results cannot be compared, since their repeatability is not known. "
            "A batch with subject and day gives each subject's change from baseline."
        )
    if out is not None and Path(out, BATCH).exists():
        raise RefusedError(f"{out} holds a batch. Give the change a folder of its own.")
    found = compared(workflow.comparer, read)
    if out is not None:
        write_change(workflow, read, found, Path(out))
    return found


def _read(folder: Path, number: int) -> Visit:
    """A visit goes by its number, since its folder's name may be the patient's."""
    record = read_record(folder)
    if not record:
        raise RefusedError(f"{folder} is not a result folder: it has no {RESULT}. Run each visit's scan first.")
    if not all(is_whole(folder, record, suffix) for suffix in (".csv", ".png")):
        raise RefusedError(f"The tables or the picture in {folder} were changed or removed. Run its scan again.")
    return Visit(f"visit {number}", folder, record)
