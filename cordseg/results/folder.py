"""Replace a set of files in a folder as one, leaving all else in it alone.

Each set has an *index*: a JSON file that lists the others' checksums. It leaves the folder first and arrives last, so
a folder with an index holds a whole set, and files of two sets never lie side by side.
"""

import glob
import json
import logging
import os
import shutil
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import Any

from cordseg.checksums import checksum_if_present, file_checksum
from cordseg.errors import RefusedError

WORK_PREFIX = ".cordseg-"

log = logging.getLogger("cordseg")


def json_bytes(data: Mapping[str, Any]) -> bytes:
    return (json.dumps(data, indent=2, ensure_ascii=False, allow_nan=False) + "\n").encode(errors="backslashreplace")


def read_index(path: Path) -> dict[str, Any]:
    """A JSON file that only this program writes. One that is missing or damaged is empty, so it is made again."""
    with suppress(OSError, ValueError):
        data = json.loads(path.read_bytes())
        if isinstance(data, dict) and "software_version" in data:
            return data
    return {}


@contextmanager
def writing_to(folder: Path) -> Iterator[None]:
    """Make the folder, and turn a failure to write in it into a refusal."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        yield
    except OSError as error:
        cause = "a file has that name" if isinstance(error, FileExistsError) else error.strerror or error
        raise RefusedError(
            f"Cannot write to {folder}: {cause}. Choose another folder, or close any program that has its files open."
        ) from error


def make_folder(folder: Path) -> None:
    """Refuse a folder that cannot be written to, before any long work is done for it."""
    with writing_to(folder):
        tempfile.TemporaryFile(dir=folder).close()


def replace_file(path: Path, content: bytes, *, durable: bool = False) -> None:
    """Write one file so that a reader finds the old or the new one. A `durable` one outlasts a power cut."""
    draft = path.with_name(f".{path.name}.{os.getpid()}.part")
    try:
        with draft.open("wb") as file:
            file.write(content)
            if durable:
                file.flush()
                os.fsync(file.fileno())
        draft.replace(path)
    finally:
        for left in path.parent.glob(f".{glob.escape(path.name)}.*.part"):  # With any that a killed run left.
            with suppress(OSError):
                left.unlink()


def kept_path(path: Path) -> Path:
    """A free name for a file that is in the way: `report.html` becomes `report.kept-1.html`."""
    stem, _, extensions = path.name.partition(".")
    names = (path.with_name(f"{stem}.kept-{number}.{extensions}") for number in count(1))
    return next(name for name in names if not os.path.lexists(name))


@contextmanager
def replacing(
    folder: Path, index_name: str, index: Mapping[str, Any], editable: Mapping[str, bytes] | None = None
) -> Iterator[Path]:
    """Yield an empty folder to write the new set in; on leaving, move the set into `folder`.

    A file in the way that this program did not write, or that was changed since, stays under its `kept_path`.
    `editable` files are the user's to change: the index does not list them, and they are never absent.
    """
    with writing_to(folder):
        interrupted = list(folder.glob(f"{WORK_PREFIX}*/"))
        # Not `mkdtemp`: on Windows, files made in its private folder stay closed to colleagues after they are moved.
        work = folder / f"{WORK_PREFIX}{os.urandom(4).hex()}"
        work.mkdir()
        try:
            for part in ("new", "old"):
                (work / part).mkdir()
            yield work / "new"
            files = {path.name: file_checksum(path) for path in sorted((work / "new").iterdir())}
            (work / "new" / index_name).write_bytes(json_bytes({**index, "files": files}))
            indexes = [folder / index_name, *(path for left in interrupted for path in left.glob(f"*/{index_name}"))]
            ours = {item for path in indexes for item in read_index(path).get("files", {}).items()} | set(files.items())
            _swap(folder, work, _displaced(folder, work, index_name, list(files), ours), [*files, index_name], editable)
        finally:
            shutil.rmtree(work, ignore_errors=True)
        for left in interrupted:
            shutil.rmtree(left, ignore_errors=True)


def _displaced(
    folder: Path, work: Path, index_name: str, names: list[str], ours: set[tuple[str, str | None]]
) -> list[tuple[Path, Path]]:
    """Where each file of the old set goes, and each other file that has a name of the new set."""
    our_names = {name for name, _ in ours}
    moves = []
    for path in sorted(folder.iterdir(), key=lambda path: path.name != index_name):
        if path.name == index_name:
            moves.append((path, work / "old" / path.name if read_index(path) else kept_path(path)))
        elif path.name in our_names and (path.name, checksum_if_present(path)) in ours:
            moves.append((path, work / "old" / path.name))
        elif path.name.casefold() in names:
            moves.append((path, kept_path(path)))
    return moves


def _swap(
    folder: Path, work: Path, displaced: list[tuple[Path, Path]], names: list[str], editable: Mapping[str, bytes] | None
) -> None:
    """Move the old files out and the new ones in, the last name last. Any error or Ctrl-C moves them all back."""
    *moves, last = [*displaced, *((work / "new" / name, folder / name) for name in names)]
    begun = []
    try:
        for source, target in moves:
            begun.append((source, target))
            source.replace(target)
        for name, content in (editable or {}).items():
            replace_file(folder / name, content, durable=True)
    except BaseException:
        for source, target in reversed(begun):
            if not os.path.lexists(source):
                target.replace(source)
        raise
    last[0].replace(last[1])
    for source, target in displaced:
        if target.parent == folder:
            log.warning("%s was in the way, and is kept as %s.", source, target.name)
