"""Going through a batch folder's scans, one in the scene at a time. It needs no GUI."""

from dataclasses import asdict, replace
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Generic, cast

from slicer.i18n import tr as _

from cordseg import __version__
from cordseg.errors import RefusedError
from cordseg.mrml import confirmed
from cordseg.mrml.editing import EditLogic
from cordseg.mrml.packages import withPackages
from cordseg.mrml.study import Study
from cordseg.workflow import C, P, R

if TYPE_CHECKING:
    from cordseg.batch.worklist import Entry, Worklist


class WorklistReview(Generic[P, C, R]):
    """The folder and the place in it are kept in the scene."""

    def __init__(self, logic: EditLogic[P, C, R]) -> None:
        self._logic = logic
        self._opened: tuple[str, Worklist] | None = None

    def _parameter(self, name: str) -> str:
        return self._logic.getParameterNode().GetParameter(name)

    @property
    def folder(self) -> str:
        return self._parameter("WorklistFolder")

    @property
    def worklist(self) -> "Worklist":
        if not self.folder:
            raise RefusedError(_("Open a batch folder first."))
        if not self._opened or self._opened[0] != self.folder:
            self._opened = (self.folder, self._read(self.folder))
        return self._opened[1]

    def _read(self, folder: str) -> "Worklist":
        from cordseg.batch.worklist import Worklist

        return Worklist(folder, self._logic.workflow.name)

    @property
    def entry(self) -> "Entry | None":
        """The scan that the list is at."""
        name = self._parameter("WorklistEntry")
        return next((entry for entry in self.worklist.entries if entry.name == name), None) if name else None

    @property
    def active(self) -> bool:
        """Whether a decision now is about that scan: it is the chosen volume, or it could not be read."""
        place = [self.folder, self._parameter("WorklistEntry")]
        return all(place) and (not self._logic.volume or self._logic.study.get("Worklist") == place)

    def open(self, folder: str | PathLike[str], flaggedOnly: bool = False) -> None:
        """Open a folder that `cordseg batch` wrote, at its first scan."""
        folder = str(Path(folder).absolute())
        self._opened = (folder, self._read(folder))
        self._logic.getParameterNode().SetParameter("WorklistFolder", folder)
        self._logic.getParameterNode().SetParameter("WorklistEntry", "")
        self.step(1, flaggedOnly)

    def close(self) -> None:
        """Decisions no longer go to the folder. The scan stays in the scene, as any other."""
        for study in self._studies():
            study.set("Worklist", None)
        for name in ("WorklistFolder", "WorklistEntry"):
            self._logic.getParameterNode().SetParameter(name, "")

    def neighbour(self, direction: int, flaggedOnly: bool = False) -> "Entry | None":
        return self.worklist.step(self.entry, direction, flaggedOnly)

    def step(self, direction: int, flaggedOnly: bool = False) -> None:
        """Go to the next scan (1) or the previous one (-1), and remove the one before from the scene."""
        entry = self.neighbour(direction, flaggedOnly)
        if entry is None:
            raise RefusedError(_("No further scan needs review.") if flaggedOnly else _("There is no further scan."))
        self.goTo(entry)

    def goTo(self, entry: "Entry") -> None:
        from cordseg.api import stored_review

        logic = self._logic
        logic.setVolume(None)
        for study in self._studies():
            study.delete()
        logic.forget()
        logic.getParameterNode().SetParameter("WorklistEntry", entry.name)
        case = withPackages(lambda: self.worklist.load(entry))
        logic.addScan(case.images, entry.name, entry.path, entry.options)
        logic.study.set("Worklist", [self.folder, entry.name])
        logic.study.set("Parameters", asdict(case.parameters))
        logic.setCorrections(replace(case.corrections, confirmed=False), remember=False)
        self.markSaved()
        # The scan's file, or this software, may have changed since a person confirmed it.
        settled = stored_review(logic.workflow, entry.folder, case.images).settle(logic.run())
        if settled.corrections.confirmed:
            logic.segment()
            confirmed.record(logic.study, settled)
            logic.setCorrections(settled.corrections, remember=False)
            self.markSaved()

    @property
    def earlierRelease(self) -> str:
        """The release that the folder's confirmed result is of, if this one measures the scan otherwise."""
        entry, logic = self.entry, self._logic
        lapsed = entry and entry.confirmed and self.active and logic.volume and not logic.corrections.confirmed
        return entry.software_version if entry and lapsed and entry.software_version != __version__ else ""

    def markSaved(self) -> None:
        """The folder now has the chosen volume's corrections."""
        if self.active:
            self._logic.study.set("Saved", self._logic.study.get("Corrections"))

    def _studies(self) -> list[Study]:
        return [study for study in Study.all(self._logic.workflow.name) if study.get("Worklist")]

    @property
    def hasUnsavedChanges(self) -> bool:
        """Whether moving on would drop corrections or edited segments that the folder does not have."""
        changed = any(study.get("Saved") != study.get("Corrections") for study in self._studies())
        return changed or bool(self.active and self._logic.editedSegments())

    def save(self, result: R | None, corrections: C) -> None:
        """Write a decision to the folder, and update the cohort's tables. `result` is None for a refused scan."""
        entry = self.entry
        if entry is None:
            raise RefusedError(_("This scan is no longer in the batch folder, so nothing was saved there."))
        if result is not None:
            self.worklist.save(entry, result)
        else:
            self.worklist.exclude(entry, cast(str, corrections.excluded))  # None takes an exclusion back
