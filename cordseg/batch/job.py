"""The work on one scan of a batch, and the stamp that tells a later run whether it is still done."""

import os
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from cordseg import __version__
from cordseg.api import segment, stored_review
from cordseg.batch.plan import Plan
from cordseg.checksums import checksum_if_present
from cordseg.cohort.study import StudyScan
from cordseg.errors import RefusedError
from cordseg.parameters import BaseParameters
from cordseg.results import CORRECTIONS, RESULT
from cordseg.results.files import json_bytes, read_index, replace_file
from cordseg.results.folder import writing_to
from cordseg.results.record import is_whole, read_record
from cordseg.results.review import Review
from cordseg.workflow import AnyWorkflow

STAMP = "job.json"


@dataclass(frozen=True)
class Problem:
    status: str
    """`refused`: the scan cannot be used. `failed`: the program went wrong on it."""
    message: str

    @classmethod
    def of(cls, error: Exception) -> "Problem":
        if isinstance(error, RefusedError):
            return cls("refused", str(error))
        return cls("failed", f"The program failed on this scan ({type(error).__name__}: {error}).")


@dataclass(frozen=True)
class Job:
    workflow: AnyWorkflow
    parameters: BaseParameters
    scan: StudyScan
    folder: Path

    @classmethod
    def of(cls, plan: Plan, name: str) -> "Job":
        return cls(plan.workflow, plan.parameters, plan.scans[name], plan.folder_of(name))

    @property
    def request(self) -> dict[str, Any]:
        """The settings that a result must have been asked for with. Files among them count by the input's checksum."""
        return asdict(self.parameters) | {k: v for k, v in self.scan.options.items() if not isinstance(v, os.PathLike)}

    def input_checksum(self) -> str:
        return self.workflow.checksum(self.scan.path, self.scan.options)

    def stamp(self) -> dict[str, Any]:
        """What the last run of this same request left; empty if there was none."""
        stamp = read_index(self.folder / STAMP)
        defaults = asdict(self.workflow.parameters()) | asdict(self.workflow.options())
        return stamp if stamp and defaults | stamp["request"] == defaults | self.request else {}

    def own_parameters(self) -> dict[str, Any]:
        """Those that a reviewer chose for this scan. Each holds until the batch is given a new value for it."""
        stamp, asked = read_index(self.folder / STAMP), self.request
        own = stamp.get("own_parameters", {})
        return {name: value for name, value in own.items() if stamp["request"].get(name) == asked.get(name)}

    def parameters_in_use(self) -> BaseParameters:
        return replace(self.parameters, **self.own_parameters())

    def record(self, stamp: dict[str, Any]) -> dict[str, Any]:
        """The `result.json` that a stamp vouches for; empty if there is none."""
        return read_record(self.folder) if stamp.get(RESULT, "") == checksum_if_present(self.folder / RESULT) else {}

    def is_done(self, input_checksum: str) -> bool:
        stamp = self.stamp()
        record = self.record(stamp)
        unchanged = (stamp.get("input"), stamp.get(CORRECTIONS)) == (
            input_checksum,
            checksum_if_present(self.folder / CORRECTIONS),
        )
        return bool(record) and unchanged and is_whole(self.folder, record)

    def mark_done(self, input_checksum: str, parameters: BaseParameters) -> None:
        """`parameters` are those of the result in the folder."""
        own = {name: value for name, value in asdict(parameters).items() if value != getattr(self.parameters, name)}
        files = {name: checksum_if_present(self.folder / name) for name in (CORRECTIONS, RESULT)}
        self._stamp({"input": input_checksum, "own_parameters": own} | files)

    def mark_problem(self, problem: Problem) -> None:
        excluded = None
        with suppress(RefusedError):
            excluded = Review.read(self.folder / CORRECTIONS, self.workflow.corrections).corrections.excluded
        # The cause may pass, as when a drive was away. The earlier result then still counts as done.
        self._stamp(self.stamp() | asdict(problem) | {"excluded": excluded, "own_parameters": self.own_parameters()})

    def _stamp(self, facts: dict[str, Any]) -> None:
        with writing_to(self.folder):
            replace_file(
                self.folder / STAMP, json_bytes({"software_version": __version__, "request": self.request} | facts)
            )


def run_job(job: Job) -> bool | Problem:
    """Bring a scan's result up to date, and say whether that took work."""
    try:
        checksum, parameters = job.input_checksum(), job.parameters_in_use()
        if job.is_done(checksum):
            if "message" in job.stamp():
                job.mark_done(checksum, parameters)
            return False
        segment(job.workflow, job.scan.path, job.folder, None, asdict(parameters) | job.scan.options, job.folder.name)
        job.mark_done(checksum, parameters)
    except Exception as error:
        return Problem.of(error)
    return True


def measure_job(job: Job) -> dict[str, Any] | Problem:
    """A scan's summary with its stored corrections, writing nothing. It is empty if the scan is excluded."""
    try:
        images = job.workflow.read(job.scan.path, job.scan.options)
        corrections = stored_review(job.workflow, job.folder, images).corrections
        if corrections.excluded is not None:
            return {}
        return segment(job.workflow, images, None, corrections, asdict(job.parameters_in_use())).summary
    except Exception as error:
        return Problem.of(error)
