"""What a batch was asked to do, as `batch.json` holds it, and the folder that each scan is given."""

import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any

from cordseg import __version__
from cordseg.cohort.study import StudyScan, located
from cordseg.errors import RefusedError
from cordseg.io.finding import PassedOver
from cordseg.io.formats import stem
from cordseg.parameters import BaseParameters
from cordseg.results import BATCH, RESULT
from cordseg.results.files import json_bytes, kept_path, read_index, replace_file
from cordseg.results.folder import writing_to
from cordseg.workflow import AnyWorkflow
from cordseg.workflows import WORKFLOWS

FORMAT_VERSION = 1
SCANS = "scans"
MAX_NAME_LETTERS = 60
"""Keeps a name within every file system's limit, in any alphabet."""
WINDOWS_DEVICES = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(?=\.|$)", re.IGNORECASE)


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

    @classmethod
    def make(
        cls, folder: Path, workflow: AnyWorkflow, parameters: BaseParameters, scans: Sequence[StudyScan], control: str
    ) -> "Plan":
        """A plan in which each scan keeps the folder that an earlier run gave it."""
        if read_index(folder / RESULT):
            raise RefusedError(f"{folder} holds the result of a single scan. Give the batch a folder of its own.")
        known: dict[str, StudyScan] = {}
        if read_index(folder / BATCH):
            before = cls.read(folder)
            if before.workflow != workflow:
                raise RefusedError(f"{folder} holds a {before.workflow.name} batch. Choose another folder.")
            known = before.earlier | before.scans
        named = dict(zip(choose_names(scans, known), scans, strict=True))
        earlier = {name: scan for name, scan in known.items() if name not in named}
        return cls(folder, workflow, parameters, named, control, earlier)

    @classmethod
    def read(cls, folder: Path) -> "Plan":
        data = read_index(folder / BATCH)
        if not data:
            raise RefusedError(f"{folder} is not a batch folder: it has no {BATCH}. Make one with cordseg batch.")
        try:
            if data["format_version"] > FORMAT_VERSION:
                raise RefusedError(f"{folder} was written by a later release of cordseg. Update cordseg to use it.")
            workflow = WORKFLOWS[data["workflow"]]
            scans, earlier = (
                {
                    _safe_name(name): _load(row, folder, workflow.options.file_settings())
                    for name, row in data[part].items()
                }
                for part in ("scans", "earlier")
            )
            return cls(folder, workflow, workflow.parameters(**data["parameters"]), scans, data["control"], earlier)
        except (LookupError, TypeError, AttributeError) as error:
            raise RefusedError(f"{folder / BATCH} is damaged. Delete it and run the batch again.") from error

    def write(self) -> None:
        data = {
            "format_version": FORMAT_VERSION,
            "software_version": __version__,
            "workflow": self.workflow.name,
            "parameters": asdict(self.parameters),
            "control": self.control,
            "scans": {name: _store(scan, self.folder) for name, scan in self.scans.items()},
            "earlier": {name: _store(scan, self.folder) for name, scan in self.earlier.items()},
        }
        path = self.folder / BATCH
        with writing_to(self.folder):
            if path.exists() and not read_index(path):
                path.replace(kept_path(path))
            replace_file(path, json_bytes(data), durable=True)

    def shown(self, path: Path) -> str:
        """A scan's path as it may be written."""
        return str(path)

    def folder_of(self, name: str) -> Path:
        return self.folder / SCANS / name


def _places(path: Path, folder: Path) -> list[str]:
    """A path as it is, and as seen from the batch folder, so that a study can move or be mounted elsewhere."""
    relative = [Path(os.path.relpath(path, folder))] if path.anchor == folder.anchor else []
    return [place.as_posix() for place in (path, *relative)]


def _find(places: list[str], folder: Path) -> Path:
    paths = [located(folder / place) for place in places]
    return next((path for path in reversed(paths) if os.path.lexists(path)), paths[0])


def _store(scan: StudyScan, folder: Path) -> dict[str, Any]:
    options = {key: _places(value, folder) if isinstance(value, Path) else value for key, value in scan.options.items()}
    return asdict(scan) | {"path": _places(scan.path, folder), "options": options}


def _load(row: dict[str, Any], folder: Path, files: Sequence[str]) -> StudyScan:
    options = {key: _find(value, folder) if key in files else value for key, value in row["options"].items()}
    return replace(StudyScan(**row), path=_find(row["path"], folder), options=options)


def _safe_name(text: str) -> str:
    name = re.sub(r"[^\w.-]+", "_", unicodedata.normalize("NFC", text)).strip("._-") or "scan"
    return f"scan_{name}" if WINDOWS_DEVICES.match(name) else name


def choose_names(scans: Sequence[StudyScan], known: dict[str, StudyScan]) -> list[str]:
    """A folder name for each scan: its own name, led by its folders' where it shares that with another.

    No two differ only in case. A known scan keeps its name, even after a move, and no other scan is given it.
    """
    names: dict[int, str] = {}
    _recognise(scans, known, names, lambda scan: (scan.path, *sorted(scan.options.items())))
    _recognise(scans, known, names, lambda scan: (scan.path, scan.options.get("series")))
    _recognise(scans, known, names, lambda scan: scan.path)
    gone = {name: scan for name, scan in known.items() if not os.path.lexists(scan.path)}
    for depth in range(max((len(scan.path.parts) for scan in gone.values()), default=0), 0, -1):
        movable = {name: scan for name, scan in gone.items() if not _named_after(name, scan.path.parts[:-depth], scan)}
        _recognise(scans, movable, names, partial(_tail, depth))
    taken = {name.casefold() for name in known}
    for index, wish in enumerate(_wished_names([scan.path for scan in scans])):
        if index not in names:
            numbered = (wish if number == 1 else f"{wish}-{number}" for number in count(1))
            names[index] = next(name for name in numbered if name.casefold() not in taken)
            taken.add(names[index].casefold())
    return [names[index] for index in range(len(scans))]


def _named_after(name: str, folders: Sequence[str], scan: StudyScan) -> bool:
    """Whether one of these folders leads a scan's name. It must not pass to a file of the same name in another."""
    lead = name.rpartition(_safe_name(stem(scan.path)))[0] or name * (len(name) >= MAX_NAME_LETTERS)
    return any(f"_{_safe_name(folder)}_" in f"_{lead}" for folder in folders[1:])


def _tail(depth: int, scan: StudyScan) -> tuple[str, ...]:
    return scan.path.parts[-depth:]


def _recognise(
    scans: Sequence[StudyScan], known: dict[str, StudyScan], names: dict[int, str], key: Callable[[StudyScan], Any]
) -> None:
    """Add to `names` each scan that alone shares its key with one known scan that is still unclaimed."""
    sharers: dict[Any, tuple[list[int], list[str]]] = defaultdict(lambda: ([], []))
    for index in set(range(len(scans))) - names.keys():
        sharers[key(scans[index])][0].append(index)
    for name in known.keys() - names.values():
        sharers[key(known[name])][1].append(name)
    names.update((new[0], old[0]) for new, old in sharers.values() if len(new) == len(old) == 1)


def _wished_names(paths: Sequence[Path]) -> list[str]:
    namesakes: dict[str, list[Path]] = defaultdict(list)
    for path in paths:
        namesakes[stem(path).casefold()].append(path)
    wishes = {}
    for group in namesakes.values():
        shared = set.intersection(*({*path.parent.parts} for path in group))
        for path in group:
            parts = [*(part for part in path.parent.parts if part not in shared), stem(path)]
            wishes[path] = _safe_name("_".join(parts)[:MAX_NAME_LETTERS])
    return [wishes[path] for path in paths]
