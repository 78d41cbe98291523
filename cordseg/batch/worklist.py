"""Review a batch folder scan by scan. Both Slicer modules are built on this; it knows no GUI."""

import logging
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any

from cordseg.api import stored_review
from cordseg.batch.entries import read_entries
from cordseg.batch.job import Job, Problem
from cordseg.batch.plan import Plan
from cordseg.batch.run import update_tables
from cordseg.checksums import checksum_if_present
from cordseg.cohort.study import Entry
from cordseg.errors import CannotWriteError, RefusedError, reworded
from cordseg.image import Image, Images, main_image
from cordseg.parameters import BaseParameters
from cordseg.result import Result
from cordseg.results import BATCH, CORRECTIONS
from cordseg.results.aliases import origins_among
from cordseg.results.files import replace_file
from cordseg.results.folder import locked, writing_to
from cordseg.results.identity import ScanIdentity, identities, same_scan
from cordseg.results.review import Review
from cordseg.results.writing import write_files

log = logging.getLogger("cordseg")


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
        self._plan_checksum = checksum_if_present(self.folder / BATCH)
        self._plan = Plan.read(self.folder)
        self.workflow, self.parameters = self._plan.workflow.name, self._plan.parameters
        if workflow not in (None, self.workflow):
            raise RefusedError(f"{self.folder} holds a {self.workflow} batch. Open it in the other module.")
        self.entries = read_entries(self._plan)
        """In the study's order, which a decision does not change."""
        self.stale = ""
        """Why the cohort's tables lack the last decision, which is saved all the same. Empty if they have it."""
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
        with reworded(job.safe_to_write):
            images = job.workflow.read(entry.path, entry.options)
            self._loaded[entry.name] = identities(images), job.input_checksum()
        corrections = stored_review(job.workflow, entry.folder, images).corrections
        return Case(images, job.parameters_in_use(), corrections)

    def save(self, entry: Entry, result: Result) -> Entry:
        """Store a result of the entry's scan, confirmed or excluded as its corrections say, and update the tables.

        One that was made from `Case.image` alone is made again with the scan's other images, so that none drops out.
        """
        job = Job.of(self._plan, entry.name)
        case = None if entry.name in self._loaded else self.load(entry)
        dicom = job.dicom and bool(entry.study)
        lacks_images = self._loaded[entry.name][0].keys() - identities(result.images).keys()
        again = lacks_images or (dicom and not origins_among(result.images))
        images = (case or self.load(entry)).images if again else None
        known, checksum = self._loaded[entry.name]
        if not same_scan(known, result.images):
            raise RefusedError(f"This result is not of {entry.name}. Open that scan from the worklist again.")
        if images:
            result = job.workflow.pipeline(images, result.parameters).run(result.corrections)
        if lacks_images:
            log.warning("%s has further images, which were measured too. Look at its report.", entry.name)
        with locked(entry.folder), reworded(job.safe_to_write):
            write_files(job.workflow, result, entry.folder, entry.path, entry.options, name=entry.name, dicom=dicom)
            job.mark_done(checksum, result.parameters)
        return self._update(entry)

    def confirm(self, entry: Entry) -> Entry:
        """Accept the entry's stored result, as its report shows it."""
        return self._decide(entry, confirmed=True, excluded=None)

    def exclude(self, entry: Entry, reason: str) -> Entry:
        """Leave a scan out of the tables, even one that cannot be read."""
        return self._decide(entry, confirmed=False, excluded=reason)

    def update_tables(self) -> None:
        """Write the cohort's tables and page. Every folder is read again, since others may have been at work."""
        plan = self._plan if checksum_if_present(self.folder / BATCH) == self._plan_checksum else Plan.read(self.folder)
        entries, self.stale = update_tables(plan)
        current = {entry.name: entry for entry in entries}
        self.entries = [current.get(entry.name, entry) for entry in self.entries]

    def _decide(self, entry: Entry, **decision: Any) -> Entry:
        job, path = Job.of(self._plan, entry.name), entry.folder / CORRECTIONS
        kind = job.workflow.corrections
        with locked(entry.folder), writing_to(entry.folder):
            review = Review.read(path, kind) if path.exists() else Review(kind())
            decided = replace(review, corrections=replace(review.corrections, **decision))
            before = path.read_bytes() if path.exists() else review.to_bytes()
            replace_file(path, decided.to_bytes(), durable=True)
            try:
                job.bring_up_to_date()
            except CannotWriteError:
                replace_file(path, before, durable=True)
                raise
            except Exception as error:
                job.mark_problem(Problem.of(error))
        return self._update(entry)

    def _update(self, entry: Entry) -> Entry:
        self.update_tables()
        if self.stale:
            self.stale = f"The decision is saved. {self.stale} The next decision or batch run renews them."
            log.warning("%s", self.stale)
        return self.entries[self.index(entry)]
