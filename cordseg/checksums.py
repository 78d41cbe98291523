"""The checksum by which files are known, whether scans or results."""

import hashlib
from pathlib import Path


def file_checksum(path: Path) -> str:
    """The SHA-256 of a file, as `sha256sum` prints it."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def checksum_if_present(path: Path) -> str | None:
    return file_checksum(path) if path.is_file() else None
