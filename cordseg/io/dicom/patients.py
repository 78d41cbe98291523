"""Whose scan a DICOM file or folder is, from its headers alone."""

from contextlib import suppress
from pathlib import Path

from cordseg.errors import RefusedError
from cordseg.io.dicom.frames import Frame, read_start
from cordseg.io.dicom.origins import origin_of
from cordseg.io.formats import dicom_files
from cordseg.io.guards import parsing
from cordseg.origin import Origin

_PATIENT_GROUP, _STUDY_GROUP = 0x0010, 0x0020


def origins_in(place: Path) -> list[Origin]:
    """That of the first file in each of its folders, and of its last file."""
    folders: dict[Path, list[Path]] = {}
    for file in (files := dicom_files(place)):
        folders.setdefault(file.parent, []).append(file)
    return [origin for own in (*folders.values(), files[::-1]) if (origin := _first_origin(own))]


def _first_origin(files: list[Path]) -> Origin | None:
    """Only the start of a header is read, so a file that is damaged further on still gives its patient."""
    for path in files:
        for last_group in (_STUDY_GROUP, _PATIENT_GROUP):
            with suppress(RefusedError), parsing(path):
                header = read_start(path, last_group)
                if "PatientName" in header or "PatientID" in header or "SOPClassUID" in header:
                    return origin_of([[Frame(path, header, 0, (header,))]])
    return None
