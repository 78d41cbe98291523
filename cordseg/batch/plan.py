"""What a batch was asked to do, as `batch.json` holds it."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from pathlib import Path

from cordseg import __version__
from cordseg.batch.names import choose_names, hiding_names, safe_name
from cordseg.batch.patients import PSEUDONYM, Patients, veil_unreadable
from cordseg.batch.places import Locator, store
from cordseg.cohort.study import StudyScan
from cordseg.errors import RefusedError
from cordseg.io.finding import PassedOver
from cordseg.parameters import BaseParameters
from cordseg.results import BATCH, RESULT
from cordseg.results.files import json_bytes, kept_path, move, read_index, replace_file
from cordseg.results.folder import writing_to
from cordseg.workflow import AnyWorkflow
from cordseg.workflows import WORKFLOWS

FORMAT_VERSION = 2
"""Format 1 had no aliases in its paths, nor `passed_over`, `calibrated` and `dicom`."""
SCANS = "scans"


@dataclass(frozen=True)
class Plan:
    folder: Path
    workflow: AnyWorkflow
    parameters: BaseParameters
    scans: dict[str, StudyScan]
    """By the name of each one's result folder."""
    control: str = ""
    """The group of control animals."""
    earlier: dict[str, StudyScan] = field(default_factory=dict)
    """Scans of earlier runs that this one leaves out. Their folders stay theirs."""
    passed_over: tuple[PassedOver, ...] = ()
    """What lay in the input folders and was not taken for a scan."""
    calibrated: tuple[str, ...] = ()
    """The parameters that were taken from the controls."""
    dicom: bool = False
    """Whether each result is written as DICOM too."""
    renamed: dict[str, str] = field(default_factory=dict)
    """The new name of each folder whose old one tells of the patient."""

    @classmethod
    def make(
        cls, folder: Path, workflow: AnyWorkflow, parameters: BaseParameters, scans: Sequence[StudyScan], control: str
    ) -> "Plan":
        """A plan in which each scan keeps the folder, and each patient the pseudonym, that an earlier run gave it."""
        if read_index(folder / RESULT):
            raise RefusedError(f"{folder} holds the result of a single scan. Give the batch a folder of its own.")
        known: dict[str, StudyScan] = {}
        if read_index(folder / BATCH):
            before = cls.read(folder)
            if before.workflow != workflow:
                raise RefusedError(f"{folder} holds a {before.workflow.name} batch. Choose another folder.")
            known = before.earlier | before.scans
        scans = veil_unreadable(scans, known.values())
        named = _with_known_pseudonyms(dict(zip(choose_names(scans, known), scans, strict=True)), known)
        earlier = {name: scan for name, scan in known.items() if name not in named}
        unchecked = {name: scan for name, scan in earlier.items() if not (scan.study or scan.veil.witness)}
        earlier |= zip(unchecked, Patients(list(unchecked.values()), {}).scans(), strict=True)
        renamed = hiding_names(named | earlier, known)
        named, earlier = ({renamed.get(name, name): scan for name, scan in own.items()} for own in (named, earlier))
        return cls(folder, workflow, parameters, named, control, earlier, renamed=renamed)

    @classmethod
    def read(cls, folder: Path) -> "Plan":
        data = read_index(folder / BATCH)
        if not data:
            raise RefusedError(f"{folder} is not a batch folder: it has no {BATCH}. Make one with cordseg batch.")
        try:
            if data["format_version"] > FORMAT_VERSION:
                raise RefusedError(f"{folder} was written by a later release of cordseg. Update cordseg to use it.")
            workflow = WORKFLOWS[data["workflow"]]
            locator = Locator(folder, workflow.options.file_settings())
            scans, earlier = (
                {safe_name(name): locator.load(row) for name, row in data[part].items()} for part in (SCANS, "earlier")
            )
            return cls(
                folder,
                workflow,
                workflow.parameters(**data["parameters"]),
                scans,
                data["control"],
                earlier,
                tuple(PassedOver(Path(item["path"]), item["reason"]) for item in data.get("passed_over", ())),
                tuple(data.get("calibrated", ())),
                data.get("dicom", False),
            )
        except (LookupError, TypeError, AttributeError) as error:
            raise RefusedError(f"{folder / BATCH} is damaged. Delete it and run the batch again.") from error

    def write(self) -> None:
        data = {
            "format_version": FORMAT_VERSION,
            "software_version": __version__,
            "workflow": self.workflow.name,
            "parameters": asdict(self.parameters),
            "calibrated": self.calibrated,
            "control": self.control,
            "dicom": self.dicom,
            "scans": {name: store(scan, self.folder) for name, scan in self.scans.items()},
            "earlier": {name: store(scan, self.folder) for name, scan in self.earlier.items()},
            "passed_over": [{"path": item.path.as_posix(), "reason": item.reason} for item in self.passed_over],
        }
        path = self.folder / BATCH
        with writing_to(self.folder):
            if path.exists() and not read_index(path):
                move(path, kept_path(path))
            replace_file(path, json_bytes(data), durable=True)

    def rename_folders(self) -> None:
        """Before the plan is written, so that a run that is killed in between comes to the same names again."""
        with writing_to(self.folder):
            for old, new in self.renamed.items():
                if self.folder_of(old).exists():
                    move(self.folder_of(old), self.folder_of(new))

    def shown(self, path: Path) -> str:
        """The path of a scan, or of what was passed over, as it may be written."""
        return str(self._shown.get(path, path))

    @cached_property
    def _shown(self) -> dict[Path, Path]:
        return {scan.path: scan.shown for scan in self.scans.values()}

    def folder_of(self, name: str) -> Path:
        return self.folder / SCANS / name


def _with_known_pseudonyms(scans: dict[str, StudyScan], known: dict[str, StudyScan]) -> dict[str, StudyScan]:
    """A pseudonym is made from the first visit, and must not change when a still earlier one turns up."""
    pairs = [(scan.subject, known[name].subject) for name, scan in scans.items() if name in known]
    before = {new: old for new, old in pairs if PSEUDONYM.fullmatch(new) and PSEUDONYM.fullmatch(old)}
    in_use = {scan.subject for scan in scans.values()}
    kept = {new: old for old, new in {old: new for new, old in before.items() if old not in in_use}.items()}
    return {name: replace(scan, subject=kept.get(scan.subject, scan.subject)) for name, scan in scans.items()}
