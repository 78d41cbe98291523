"""Where each scan of a batch stands, as its folder tells."""

from contextlib import suppress
from typing import Any

from cordseg.batch.job import Job
from cordseg.batch.plan import Plan
from cordseg.cohort.study import Entry
from cordseg.results.record import is_whole

PENDING = "It has no result for the batch's settings, or its files were changed. Run the batch again."


def read_entry(plan: Plan, name: str) -> Entry:
    job = Job.of(plan, name)
    place: dict[str, Any] = vars(job.scan) | {"name": name, "folder": job.folder}
    stamp = job.stamp()
    if "message" in stamp:
        return Entry(**place, status=stamp["status"], warnings=(stamp["message"],), excluded=stamp["excluded"])
    if not (record := _whole_record(job, stamp)):
        return Entry(**place, status="pending", warnings=(PENDING,))
    facts = ("status", "confirmed", "excluded", "corrected", "summary", "parameters", "software_version")
    tables = tuple(file for file in record["files"] if file.endswith(".csv"))
    return Entry(**place, **{key: record[key] for key in facts}, warnings=tuple(record["warnings"]), tables=tables)


def _whole_record(job: Job, stamp: dict[str, Any]) -> dict[str, Any]:
    with suppress(OSError):  # Another reviewer is replacing its files, and will write the tables after that.
        record = job.record(stamp)
        return record if record and is_whole(job.folder, record, ".csv") else {}
    return {}


def read_entries(plan: Plan) -> list[Entry]:
    return [read_entry(plan, name) for name in plan.scans]
