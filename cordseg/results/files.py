"""Single files, written so that no reader meets half of one."""

import glob
import json
import os
from collections.abc import Mapping
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import Any

from cordseg.results.locks import patiently


def json_bytes(data: Mapping[str, Any]) -> bytes:
    return (json.dumps(data, indent=2, ensure_ascii=False, allow_nan=False) + "\n").encode(errors="backslashreplace")


def read_index(path: Path) -> dict[str, Any]:
    """A JSON file that only this program writes. One that is missing or damaged is empty, so it is made again."""
    with suppress(OSError, ValueError):
        data = json.loads(path.read_bytes())
        if isinstance(data, dict) and "software_version" in data:
            return data
    return {}


def names_below(folder: Path) -> list[str]:
    """The files at any depth, as an index names them."""
    return sorted(path.relative_to(folder).as_posix() for path in folder.rglob("*") if not path.is_dir())


def move(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    patiently(lambda: source.replace(target))


def replace_file(path: Path, content: bytes, *, durable: bool = False) -> None:
    """Write one file so that a reader finds the old or the new one. A `durable` one outlasts a power cut."""
    draft = path.with_name(f".{path.name}.{os.getpid()}.part")
    try:
        with draft.open("wb") as file:
            file.write(content)
            if durable:
                file.flush()
                os.fsync(file.fileno())
        move(draft, path)
    finally:
        for left in path.parent.glob(f".{glob.escape(path.name)}.*.part"):  # With any that a killed run left.
            with suppress(OSError):
                left.unlink()


def kept_path(path: Path) -> Path:
    """A free name for a file that is in the way: `report.html` becomes `report.kept-1.html`."""
    stem, dot, extensions = path.name.partition(".")
    names = (path.with_name(f"{stem}.kept-{number}{dot}{extensions}") for number in count(1))
    return next(name for name in names if not os.path.lexists(name))
