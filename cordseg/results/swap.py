"""The moves that put a new set of files in place of an old one, and that can be undone from any point.

All that an undo needs is in the work folder, so the next writer can do it for one that was killed.
"""

import logging
import os
import shutil
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from cordseg.io.own_files import KEPT_RESULT
from cordseg.results.files import kept_path, move, names_below, read_index, replace_file

WORK_PREFIX = ".cordseg-"

log = logging.getLogger("cordseg")


@dataclass(frozen=True)
class Swap:
    """Until the index has left `new`, the old set is the one that counts."""

    folder: Path
    work: Path
    index_name: str

    @classmethod
    def begin(cls, folder: Path, index_name: str) -> "Swap":
        # Not `mkdtemp`: on Windows, files made in its private folder stay closed to colleagues after they are moved.
        swap = cls(folder, folder / f"{WORK_PREFIX}{os.urandom(4).hex()}", index_name)
        swap.new.mkdir(parents=True)
        return swap

    @classmethod
    def interrupted(cls, folder: Path) -> list["Swap"]:
        """Those that killed writers left. The caller holds the folder's lock, so none is still at work."""
        works = [path for path in folder.glob(f"{WORK_PREFIX}*") if path.is_dir()]
        indexes = {work: [path for path in work.glob("new/*.json") if "files" in read_index(path)] for work in works}
        return [cls(folder, work, own[0].name if own else "") for work, own in indexes.items()]

    @property
    def new(self) -> Path:
        return self.work / "new"

    def run(self, old: Iterable[str], aside: Iterable[str], editable: Mapping[str, bytes], keep_old: bool) -> None:
        """Move out the `old` set, its index first, and the user's files in its way; then move in the new set.

        The old set goes, unless it is to be kept in a folder of its own with the editable files as they were.
        """
        for name in editable:
            (self.work / "edited").mkdir(exist_ok=True)
            (self.work / "edited" / name).write_bytes(editable[name])
            if (self.folder / name).exists():
                (self.work / "unedited").mkdir(exist_ok=True)
                shutil.copyfile(self.folder / name, self.work / "unedited" / name)
        for part, names in ((KEPT_RESULT if keep_old else "old", old), ("aside", aside)):
            for name in names:
                move(self.folder / name, self.work / part / name)
        for name in self._new_names():
            move(self.new / name, self.folder / name)
        for name, content in editable.items():
            replace_file(self.folder / name, content, durable=True)
        move(self.new / self.index_name, self.folder / self.index_name)

    def settle(self) -> None:
        """Finish or undo it, whichever leaves a whole set. If even that fails, the work folder stays."""
        if self.index_name and (self.new / self.index_name).exists():
            self._undo()
        else:
            self._finish()
        shutil.rmtree(self.work, ignore_errors=True)

    def _new_names(self) -> dict[str, str]:
        return read_index(self.new / self.index_name).get("files", {})

    def _undo(self) -> None:
        for name in (names := self._new_names()):
            if not (self.new / name).exists() and (self.folder / name).exists():
                move(self.folder / name, self.new / name)
        for name in names_below(self.work / "edited"):
            path, before = self.folder / name, self.work / "unedited" / name
            # An edit that the user has made since then stays.
            if path.is_file() and path.read_bytes() == (self.work / "edited" / name).read_bytes():
                if not before.exists():
                    path.unlink()
                elif before.read_bytes() != path.read_bytes():
                    replace_file(path, before.read_bytes(), durable=True)
        for part in ("aside", "old", KEPT_RESULT):
            for name in sorted(names_below(self.work / part), key=lambda name: name == self.index_name):
                path = self.folder / name
                move(self.work / part / name, kept_path(path) if os.path.lexists(path) else path)
        # Without its index, a work folder that is only half removed cannot be undone a second time.
        (self.new / self.index_name).unlink()
        self._prune(names)

    def _finish(self) -> None:
        for name in names_below(self.work / "aside"):
            move(self.work / "aside" / name, kept := kept_path(self.folder / name))
            log.warning("%s was in the way, and is kept as %s.", name, kept.name)
        if names := names_below(self.work / KEPT_RESULT):
            for name in names_below(self.work / "unedited"):
                move(self.work / "unedited" / name, self.work / KEPT_RESULT / name)
            move(self.work / KEPT_RESULT, kept := kept_path(self.folder / KEPT_RESULT))
            log.warning("A confirmed result was replaced. Its files are kept in %s.", kept.name)
        self._prune([*names, *names_below(self.work / "old")])

    def _prune(self, names: Iterable[str]) -> None:
        """Remove the subfolders that these files have left empty."""
        for inner in sorted({parent for name in names for parent in Path(name).parents[:-1]}, reverse=True):
            with suppress(OSError):
                (self.folder / inner).rmdir()
