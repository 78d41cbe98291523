"""Where each scan of a batch stands, as its folder tells."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from cordseg.batch.job import Job
from cordseg.batch.plan import Plan
from cordseg.batch.study import StudyScan
from cordseg.io.results import is_whole
from cordseg.result import Cell

PENDING = "It has no result for the batch's settings, or its files were changed. Run the batch again."


@dataclass(frozen=True, kw_only=True)
class Entry(StudyScan):
    name: str
    folder: Path
    status: str
    """`ok`, `review`, `refused` or `failed`; or `pending`, until a batch that was stopped is run again."""
    warnings: tuple[str, ...]
    """Or, for a scan with no result, the reason."""
    confirmed: bool = False
    excluded: str | None = None
    corrected: bool = False
    summary: dict[str, Cell] = field(default_factory=dict)
    parameters: dict[str, Any] = field(default_factory=dict)
    """Those of its result, which are the batch's unless a reviewer chose others."""
    software_version: str = ""
    tables: tuple[str, ...] = ()
    """The names of its CSV files."""

    @property
    def has_result(self) -> bool:
        return self.status in ("ok", "review")

    @property
    def counts(self) -> bool:
        """Whether its measures go into the cohort's tables."""
        return self.has_result and self.excluded is None

    @property
    def flagged(self) -> bool:
        """Whether it waits for a person."""
        return self.status != "ok" and self.excluded is None


def read_entry(plan: Plan, name: str) -> Entry:
    job = Job.of(plan, name)
    place: dict[str, Any] = vars(job.scan) | {"name": name, "folder": job.folder}
    stamp = job.stamp()
    if "message" in stamp:
        return Entry(**place, status=stamp["status"], warnings=(stamp["message"],), excluded=stamp["excluded"])
    record = job.record(stamp)
    if not (record and is_whole(job.folder, record, ".csv")):
        return Entry(**place, status="pending", warnings=(PENDING,))
    facts = ("status", "confirmed", "excluded", "corrected", "summary", "parameters", "software_version")
    tables = tuple(file for file in record["files"] if file.endswith(".csv"))
    return Entry(**place, **{key: record[key] for key in facts}, warnings=tuple(record["warnings"]), tables=tables)


def read_entries(plan: Plan) -> list[Entry]:
    return [read_entry(plan, name) for name in plan.scans]
