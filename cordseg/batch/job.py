"""The work on one scan of a batch, and the stamp that tells a later run whether it is still done."""

from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from cordseg import __version__
from cordseg.api import segment, stored_review
from cordseg.batch.labels import label_report
from cordseg.batch.plan import Plan
from cordseg.checksums import checksum_if_present
from cordseg.cohort.study import StudyScan
from cordseg.errors import OutOfMemoryError, RefusedError, within_memory
from cordseg.parameters import BaseParameters
from cordseg.results import CORRECTIONS, DICOM, RESULT
from cordseg.results.aliases import without_identifiers
from cordseg.results.files import json_bytes, read_index, replace_file
from cordseg.results.folder import locked, writing_to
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
            return cls("failed" if isinstance(error, OutOfMemoryError) else "refused", str(error))
        return cls("failed", f"The program failed on this scan ({type(error).__name__}: {error}).")


@dataclass(frozen=True)
class Job:
    workflow: AnyWorkflow
    parameters: BaseParameters
    scan: StudyScan
    folder: Path
    calibrated: tuple[str, ...] = ()
    """The parameters that were taken from the controls."""
    dicom: bool = False

    @classmethod
    def of(cls, plan: Plan, name: str) -> "Job":
        return cls(plan.workflow, plan.parameters, plan.scans[name], plan.folder_of(name), plan.calibrated, plan.dicom)

    @property
    def request(self) -> dict[str, Any]:
        """The settings that a result must have been asked for with. Files among them count by the input's checksum."""
        return asdict(self.parameters) | {k: v for k, v in self.scan.options.items() if not isinstance(v, Path)}

    def input_checksum(self) -> str:
        return self.workflow.checksum(self.scan.path, self.scan.options)

    def stamp(self) -> dict[str, Any]:
        """What the last run of this same request left; empty if there was none.

        A new release may have other defaults, and take other values from the controls. Nobody asked for those, so
        they do not unseat a result that was confirmed before.
        """
        stamp = read_index(self.folder / STAMP)
        defaults = asdict(self.workflow.parameters()) | asdict(self.workflow.options())
        before, now = defaults | stamp.get("request", {}), defaults | self.request
        changed = [name for name in now if before[name] != now[name]]
        asked = [
            name
            for name in changed
            if now[name] != defaults[name] and (name not in self.calibrated or before[name] == defaults[name])
        ]
        return stamp if not changed or (not asked and self.confirmed_earlier(stamp)) else {}

    def confirmed_earlier(self, stamp: dict[str, Any]) -> dict[str, Any]:
        """The record of a result that an earlier release made and a person confirmed; empty if it is no such one.

        It stays as it is, since this release would give other figures. The decision in it is the person's latest.
        """
        record = self.record(stamp)
        if not record or record["software_version"] == __version__ or not is_whole(self.folder, record, ".csv"):
            return {}
        if stamp[CORRECTIONS] == checksum_if_present(self.folder / CORRECTIONS):
            return record if record["confirmed"] else {}
        with suppress(RefusedError):
            review = Review.read(self.folder / CORRECTIONS, self.workflow.corrections)
            if review.corrections.confirmed and review.is_applied:
                return record | {"status": "ok", "confirmed": True, "excluded": review.corrections.excluded}
        return {}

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

    def is_done(self, stamp: dict[str, Any]) -> bool:
        """Whether this release has made a whole result of the corrections that are there now, under this name."""
        record = self.record(stamp)
        now = (self.folder.name, checksum_if_present(self.folder / CORRECTIONS))
        unchanged = (stamp.get("name"), stamp.get(CORRECTIONS)) == now
        if record.get("software_version") != __version__ or not unchanged:
            return False
        has_dicom = any(name.startswith(f"{DICOM}/") for name in record["files"])
        return (has_dicom or not self.dicom) and is_whole(self.folder, record)

    def bring_up_to_date(self) -> bool:
        """Whether that took work. A reviewer who saves this scan meanwhile waits, and so has the last word."""
        with locked(self.folder), within_memory():
            checksum, parameters, stamp = self.input_checksum(), self.parameters_in_use(), self.stamp()
            same_scan = stamp.get("input") == checksum
            if same_scan and (record := self.confirmed_earlier(stamp)):
                self._keep(record, stamp)
                return False
            if same_scan and self.is_done(stamp):
                if label_report(self.folder, self.scan) or "message" in stamp:
                    self.mark_done(checksum, parameters)
                return False
            settings = asdict(parameters) | self.scan.options
            segment(self.workflow, self.scan.path, self.folder, None, settings, self.folder.name, dicom=self.dicom)
            self.mark_done(checksum, parameters)
        return True

    def _keep(self, record: dict[str, Any], stamp: dict[str, Any]) -> None:
        """Write nothing but a decision that was made since, and the end of a problem that has passed."""
        if record != self.record(stamp):
            with writing_to(self.folder):
                replace_file(self.folder / RESULT, json_bytes(record), durable=True)
        renewed = {key: own for key, own in stamp.items() if key not in ("status", "message", "excluded")}
        if (renewed := renewed | self._checksums()) != stamp:
            self._stamp(renewed)

    def _checksums(self) -> dict[str, str | None]:
        return {name: checksum_if_present(self.folder / name) for name in (CORRECTIONS, RESULT)}

    def mark_done(self, input_checksum: str, parameters: BaseParameters) -> None:
        """`parameters` are those of the result in the folder."""
        label_report(self.folder, self.scan)
        own = {name: value for name, value in asdict(parameters).items() if value != getattr(self.parameters, name)}
        self._stamp({"name": self.folder.name, "input": input_checksum, "own_parameters": own} | self._checksums())

    def mark_problem(self, problem: Problem) -> None:
        excluded = None
        with suppress(RefusedError):
            excluded = Review.read(self.folder / CORRECTIONS, self.workflow.corrections).corrections.excluded
        # The cause may pass, as when a drive was away. The earlier result then still counts as done.
        facts = {"status": problem.status, "message": self.safe_to_write(problem.message), "excluded": excluded}
        with locked(self.folder):
            self._stamp(self.stamp() | facts | {"own_parameters": self.own_parameters()})

    def safe_to_write(self, message: str) -> str:
        return without_identifiers(self.scan.veil.cover_paths_in(message), self.scan.paths)

    def _stamp(self, facts: dict[str, Any]) -> None:
        with writing_to(self.folder):
            replace_file(
                self.folder / STAMP, json_bytes({"software_version": __version__, "request": self.request} | facts)
            )


def run_job(job: Job) -> bool | Problem:
    """Bring a scan's result up to date, and say whether that took work."""
    try:
        return job.bring_up_to_date()
    except Exception as error:
        return Problem.of(error)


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
