"""Whose scan a DICOM file or folder is, from its headers alone."""

from contextlib import suppress
from pathlib import Path

from cordseg.errors import RefusedError
from cordseg.io.dicom.frames import read_frames
from cordseg.io.dicom.origins import origin_of
from cordseg.io.formats import dicom_files
from cordseg.io.guards import parsing
from cordseg.origin import Origin


def origins_in(place: Path) -> list[Origin]:
    """That of the first image in each of its folders, and of its last file."""
    folders: dict[Path, list[Path]] = {}
    for file in (files := dicom_files(place)):
        folders.setdefault(file.parent, []).append(file)
    return [origin for own in (*folders.values(), files[::-1]) if (origin := _first_origin(own))]


def _first_origin(files: list[Path]) -> Origin | None:
    for file in files:
        with suppress(RefusedError), parsing(file):
            if frames := read_frames([file], brief=True)[0]:
                return origin_of([frames[:1]])
    return None
