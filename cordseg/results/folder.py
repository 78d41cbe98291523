"""Replace a set of files in a folder as one, leaving all else in it alone.

Each set has an *index*: a JSON file that lists the others' checksums. It leaves the folder first and arrives last, so
a folder with an index holds a whole set, and files of two sets never lie side by side.
"""

import os
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from cordseg.checksums import checksum_if_present, file_checksum
from cordseg.errors import CannotWriteError
from cordseg.results.files import json_bytes, names_below, read_index
from cordseg.results.locks import holding
from cordseg.results.swap import Swap

LOCK = ".cordseg.lock"
WAIT_S = 120
"""For another writer: many times what a scan, or the tables of a large cohort, take."""


@contextmanager
def writing_to(folder: Path) -> Iterator[None]:
    """Make the folder, and turn a failure to write in it into a refusal."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        yield
    except OSError as error:
        cause = "a file has that name" if isinstance(error, FileExistsError) else error.strerror or error
        file = Path(error.filename) if isinstance(error.filename, str) else folder
        which = f" ({file.name})" if file.parent == folder and not file.name.startswith(".") else ""
        raise CannotWriteError(
            f"Cannot write to {folder}: {cause}{which}. "
            "Choose another folder, or close any program that has its files open."
        ) from error


def make_folder(folder: Path) -> None:
    """Refuse a folder that cannot be written to, before any long work is done for it."""
    with writing_to(folder):
        tempfile.TemporaryFile(dir=folder).close()


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Be a folder's only writer, once any other has finished. What a killed one left is first put right."""
    busy = CannotWriteError(f"Another run is still writing to {folder}. Try again when it has ended.")
    with ExitStack() as stack:
        with writing_to(folder):
            if stack.enter_context(holding(folder / LOCK, WAIT_S, busy)):
                for swap in Swap.interrupted(folder):
                    swap.settle()
        yield


@contextmanager
def replacing(
    folder: Path,
    index_name: str,
    index: Mapping[str, Any],
    editable: Mapping[str, bytes] | None = None,
    *,
    keep_old: bool = False,
) -> Iterator[Path]:
    """Yield an empty folder to write the new set in, subfolders too; on leaving, move the set into `folder`.

    After any error or Ctrl-C the old set is as it was. A file in the way that this program did not write, or that was
    changed since, stays under its `kept_path`. `editable` files are the user's to change: the index does not list
    them, and they are never absent. With `keep_old`, the old set stays too, in a folder of its own.
    """
    with locked(folder), writing_to(folder):
        swap = Swap.begin(folder, index_name)
        try:
            yield swap.new
            files = {name: file_checksum(swap.new / name) for name in names_below(swap.new)}
            (swap.new / index_name).write_bytes(json_bytes({**index, "files": files}))
            swap.run(*_displaced(folder, index_name, files), editable or {}, keep_old)
        finally:
            swap.settle()


def _displaced(folder: Path, index_name: str, files: Mapping[str, str]) -> tuple[list[str], list[str]]:
    """The old set, its index first, and the user's files that have a name of the new set."""
    before = read_index(folder / index_name)
    ours = [(name, checksum) for name, checksum in before.get("files", {}).items() if _is_inside(name)]
    found = {name: checksum_if_present(folder / name) for name in {*dict(ours), *files}}
    old = [index_name] * bool(before)
    old += dict.fromkeys(name for name, checksum in (*ours, *files.items()) if found[name] == checksum)
    aside = [name for name in (index_name, *files) if name not in old and os.path.lexists(folder / name)]
    if folders := [name for name in aside if (folder / name).is_dir()]:
        raise IsADirectoryError(0, "a folder has that name", str(folder / folders[0]))
    return old, aside


def _is_inside(name: str) -> bool:
    return not Path(name).anchor and ".." not in Path(name).parts
