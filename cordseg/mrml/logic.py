"""A module's Logic, as far as it is the same for every workflow. It needs no GUI.

It is built in four parts, each on the one before: `scans`, `running`, `editing`, and here the decisions and exports.
"""

from collections.abc import Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from slicer.i18n import tr as _

from cordseg.errors import RefusedError
from cordseg.mrml import confirmed, database, images
from cordseg.mrml.editing import EditLogic
from cordseg.mrml.packages import withPackages
from cordseg.mrml.worklist import WorklistReview
from cordseg.workflow import C, P, R

if TYPE_CHECKING:
    from cordseg.visits.visit import Change


class WorkflowLogic(EditLogic[P, C, R]):
    """Runs a workflow on the chosen volume. Each volume has its own parameters, corrections and nodes."""

    def __init__(self) -> None:
        super().__init__()
        self.worklist = WorklistReview(self)

    def confirm(self) -> R:
        """Record that a person accepts the result, and write its segments. Edited segments are measured as they are."""
        self.requireResult()
        self.measureEdits()
        self.segment()
        self._decide(replace(self.corrections, confirmed=True, excluded=None))
        return self.requireResult()

    def exclude(self, reason: str) -> None:
        """Leave the scan out of its study."""
        if not reason.strip():
            raise RefusedError(_("Give a reason for excluding this scan."))
        if self.worklist.active and not self.volume:
            self.worklist.save(None, self.workflow.corrections(excluded=reason.strip()))
        else:
            self._decide(replace(self.corrections, confirmed=False, excluded=reason.strip()))

    def include(self) -> None:
        """Take back an exclusion."""
        self._decide(replace(self.corrections, confirmed=False, excluded=None))

    def _decide(self, corrections: C) -> None:
        result = self.result and replace(self.result, corrections=corrections)
        if self.worklist.active:
            self.worklist.save(result, corrections)
        if result and corrections.confirmed and not self.corrections.confirmed:
            confirmed.record(self.study, result)
        self._change(corrections, remember=True)
        self.worklist.markSaved()
        if self.started:
            self._accept(result)

    def export(self, folder: str | PathLike[str]) -> None:
        """Write the files that the command line writes."""
        from cordseg.results.writing import write_files

        self.requireResult()
        self.measureEdits()
        scan, options = images.fileOf(self.study, self.images)
        if scan and self.image.source.startswith(images.DICOM):
            self.restoreOrigins()  # by which a folder's name is known to hold the patient's
        name = images.exportName(self.study, self.images, scan)
        withPackages(lambda: write_files(self.workflow, self.requireResult(), folder, scan, options, name=name))

    def storeDicom(self) -> list[str]:
        """Add the result to its scan's study in Slicer's DICOM database. Returns the new objects' file names."""
        from cordseg.results.dicom import dicom_results

        self.requireResult()
        self.measureEdits()
        self.restoreOrigins()
        if not self.image.origin:
            raise RefusedError(
                _("DICOM results need a DICOM scan as it was read. Load the study again, and leave it unchanged.")
            )
        if not database.isOpen():
            raise RefusedError(_("Slicer has no DICOM database yet. Open its DICOM module once, and come back."))
        files = dicom_results(self.workflow, self.requireResult())
        database.store(files)
        return list(files)

    def change(self, earlier: Sequence[str | PathLike[str]], out: str | PathLike[str] | None = None) -> "Change":
        """What changed since the visits in these result folders, earliest first, as `cordseg.change` gives it."""
        from cordseg import change

        with TemporaryDirectory() as folder:
            self.export(now := Path(folder, _("This visit")))
            return change([*earlier, now], out)
