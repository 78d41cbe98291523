"""A stored `result.json`."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from cordseg.checksums import checksum_if_present
from cordseg.errors import RefusedError
from cordseg.results import RESULT
from cordseg.results.files import read_index

FORMAT_VERSION = 1


def read_record(folder: Path) -> dict[str, Any]:
    """A folder's `result.json`. It is empty if there is no result."""
    record = read_index(folder / RESULT)
    if record.get("format_version", FORMAT_VERSION) > FORMAT_VERSION:
        raise RefusedError(f"{folder / RESULT} was written by a later release of cordseg. Update cordseg to use it.")
    return record


def is_whole(folder: Path, record: Mapping[str, Any], suffix: str = "") -> bool:
    """Whether the files that a record lists, or those with a suffix, are as they were written."""
    files = record["files"].items()
    return all(checksum_if_present(folder / name) == checksum for name, checksum in files if name.endswith(suffix))
