"""Review a batch folder scan by scan. Both Slicer modules are built on this; it knows no GUI."""

from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any

from cordseg.api import stored_review
from cordseg.batch.cohort import write_cohort
from cordseg.batch.entries import read_entries
from cordseg.batch.job import Job, Problem, run_job
from cordseg.batch.plan import Plan
from cordseg.cohort.study import Entry
from cordseg.errors import RefusedError
from cordseg.image import Image, Images, main_image
from cordseg.parameters import BaseParameters
from cordseg.result import Result
from cordseg.results import CORRECTIONS
from cordseg.results.files import replace_file
from cordseg.results.folder import writing_to
from cordseg.results.identity import ScanIdentity, identities, same_scan
from cordseg.results.review import Review
from cordseg.results.writing import write_files


@dataclass(frozen=True)
class Case:
    """All that `Pipeline(images, parameters).run(corrections)` needs to give an entry's result again."""

    images: Images
    parameters: BaseParameters
    corrections: Any

    @property
    def image(self) -> Image:
        return main_image(self.images)


class Worklist:
    """The scans of a folder that `cordseg batch` wrote. Whatever is saved here, a later run of the batch keeps."""

    def __init__(self, folder: str | PathLike[str], workflow: str | None = None) -> None:
        """A folder that is no batch, or is one of another workflow than the one named, is refused."""
        self.folder = Path(folder).resolve()
        self._plan = Plan.read(self.folder)
        self.workflow, self.parameters = self._plan.workflow.name, self._plan.parameters
        if workflow not in (None, self.workflow):
            raise RefusedError(f"{self.folder} holds a {self.workflow} batch. Open it in the other module.")
        self.entries = read_entries(self._plan)
        """In the study's order, which a decision does not change."""
        self._loaded: dict[str, tuple[dict[str, ScanIdentity], str]] = {}

    def index(self, entry: Entry) -> int:
        return [other.name for other in self.entries].index(entry.name)

    def step(self, entry: Entry | None, direction: int, flagged_only: bool = False) -> Entry | None:
        """The entry after (+1) or before (-1) this one, or None at the end. From None, the first or the last."""
        ahead = self.entries[::direction]
        if entry is not None:
            ahead = ahead[[other.name for other in ahead].index(entry.name) + 1 :]
        return next((other for other in ahead if other.flagged or not flagged_only), None)

    def load(self, entry: Entry) -> Case:
        """Read an entry's scan, with the parameters and corrections of its result."""
        job = Job.of(self._plan, entry.name)
        images = job.workflow.read(entry.path, entry.options)
        self._loaded[entry.name] = identities(images), job.input_checksum()
        corrections = stored_review(job.workflow, entry.folder, images).corrections
        return Case(images, job.parameters_in_use(), corrections)

    def save(self, entry: Entry, result: Result) -> Entry:
        """Store a result of the entry's scan, confirmed or excluded as its corrections say, and update the tables."""
        if entry.name not in self._loaded:
            self.load(entry)
        known, checksum = self._loaded[entry.name]
        if not same_scan(known, result.images):
            raise RefusedError(f"This result is not of {entry.name}. Open that scan from the worklist again.")
        write_files(self._plan.workflow, result, entry.folder, entry.path, entry.options, name=entry.name)
        Job.of(self._plan, entry.name).mark_done(checksum, result.parameters)
        return self._update(entry)

    def confirm(self, entry: Entry) -> Entry:
        """Accept the entry's stored result, as its report shows it."""
        return self._decide(entry, confirmed=True, excluded=None)

    def exclude(self, entry: Entry, reason: str) -> Entry:
        """Leave a scan out of the tables, even one that cannot be read."""
        return self._decide(entry, confirmed=False, excluded=reason)

    def _decide(self, entry: Entry, **decision: Any) -> Entry:
        job, path = Job.of(self._plan, entry.name), entry.folder / CORRECTIONS
        kind = job.workflow.corrections
        review = Review.read(path, kind) if path.exists() else Review(kind())
        with writing_to(entry.folder):
            decided = replace(review, corrections=replace(review.corrections, **decision))
            replace_file(path, decided.to_bytes(), durable=True)
        if isinstance(problem := run_job(job), Problem):
            job.mark_problem(problem)
        return self._update(entry)

    def _update(self, entry: Entry) -> Entry:
        """Every folder is read again, since a batch or a second reviewer may have been at work."""
        plan = Plan.read(self.folder)
        write_cohort(plan, entries := read_entries(plan))
        current = {other.name: other for other in entries}
        self.entries = [current.get(other.name, other) for other in self.entries]
        return self.entries[self.index(entry)]
