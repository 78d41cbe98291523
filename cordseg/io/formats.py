"""Which format a path holds, and which files make up the scan. Standard library only."""

import os
import re
from collections.abc import Iterable, Iterator
from enum import Enum
from itertools import islice
from pathlib import Path

from cordseg.errors import RefusedError
from cordseg.io.guards import MAX_FILES
from cordseg.io.own_files import own_names
from cordseg.ordering import natural_order


class Format(Enum):
    NIFTI = "NIfTI"
    NRRD = "NRRD"
    PICTURE = "picture"
    DICOM = "DICOM"
    BRUKER = "Bruker"
    VARIAN = "Varian"


_ENDINGS = {
    Format.NIFTI: (".nii", ".nii.gz", ".hdr"),
    Format.NRRD: (".nrrd", ".nhdr"),
    Format.PICTURE: (".png", ".jpg", ".jpeg", ".tif", ".tiff", ".bmp"),
    Format.VARIAN: (".fdf",),
    Format.DICOM: (".dcm", ".dicom", ".ima"),
}
_BRUKER_NAMES = ("2dseq", "visu_pars", "method", "acqp")
_BARE_DICOM = re.compile(rb"\x02\x00[\x00-\x02]\x00[A-Z]{2}|\x08\x00[\x00-\x16]\x00(?:[A-Z]{2}|.\x00\x00\x00)", re.S)
"""The first element of a DICOM file that was saved without its preamble."""


def format_by_name(path: Path) -> Format | None:
    return next((kind for kind, endings in _ENDINGS.items() if path.name.lower().endswith(endings)), None)


def stem(path: Path) -> str:
    """The name without its extension, of which `.nii.gz` is one."""
    return Path(re.sub(r"(?i)\.gz$", "", path.name)).stem


def is_dicom(path: Path) -> bool:
    with path.open("rb") as file:
        start = file.read(132)
    return path.name.upper() != "DICOMDIR" and (start[128:] == b"DICM" or bool(_BARE_DICOM.match(start)))


def entries(folder: Path) -> list[Path]:
    """Without the files that we wrote there."""
    return [folder / name for name in _in_order({path.name for path in folder.iterdir()} - own_names(folder))]


def _in_order(names: Iterable[str]) -> list[str]:
    """With `2` before `10`, and without hidden files such as macOS's `._` companions."""
    return sorted((name for name in names if not name.startswith(".")), key=lambda name: (natural_order(name), name))


def files_of(folder: Path, kind: Format) -> list[Path]:
    """The files directly in a folder that are named as this format."""
    return [path for path in entries(folder) if format_by_name(path) is kind and path.is_file()]


def sibling(path: Path, name: str) -> Path | None:
    """The file of this name beside `path`, in any letter case."""
    if (exact := path.parent / name).is_file():
        return exact
    return next((other for other in path.parent.iterdir() if other.name.lower() == name.lower()), None)


def _walk(folder: Path) -> Iterator[Path]:
    for parent, folders, names in os.walk(folder):
        ours = own_names(Path(parent))
        folders[:] = _in_order(set(folders) - ours)
        yield from (Path(parent, name) for name in _in_order(set(names) - ours))


def dicom_files(path: Path) -> list[Path]:
    """Every DICOM file at any depth."""
    if not path.is_dir():
        return [path]
    files = list(islice(_walk(path), MAX_FILES + 1))
    if len(files) > MAX_FILES:
        raise RefusedError(f"{path} holds over {MAX_FILES:,} files. Give the folder of one study.")
    return dicom_among(files)


def dicom_among(files: list[Path]) -> list[Path]:
    """One that is only named as DICOM is included, to be refused as damaged."""
    return [file for file in files if file.is_file() and (format_by_name(file) is Format.DICOM or is_dicom(file))]


def bruker_image(folder: Path) -> Path | None:
    """The `2dseq` of a reconstruction's folder, or of a scan folder's first: the later ones are derived maps."""
    later = entries(folder / "pdata") if (folder / "pdata").is_dir() else []
    return next((place / "2dseq" for place in (folder, *later) if (place / "2dseq").is_file()), None)


def identify(path: Path) -> tuple[Format, Path]:
    """The format, and the file or folder that its reader takes."""
    if not path.exists():
        raise RefusedError(f"{path} does not exist.")
    return _identify_folder(path) if path.is_dir() else _identify_file(path)


def _identify_file(path: Path) -> tuple[Format, Path]:
    name = path.name.lower()
    if not path.is_file():
        raise RefusedError(f"{path} is not a file or a folder.")
    if not path.stat().st_size:
        raise RefusedError(f"{path} is empty.")
    if name in (*_BRUKER_NAMES, "procpar", "dicomdir"):
        return _identify_folder(path.parent)
    if name.endswith(".img") and (header := sibling(path, f"{path.stem}.hdr")):
        return Format.NIFTI, header
    if kind := format_by_name(path):
        return kind, path
    if is_dicom(path):
        return Format.DICOM, path
    if name.endswith((".zip", ".tar", ".tgz", ".tar.gz", ".7z", ".pvdatasets")):
        raise RefusedError(f"{path} is an archive. Unpack it, and give the folder.")
    known = ", ".join(kind.value for kind in Format)
    raise RefusedError(f"{path} is not in a format that can be read: {known}.")


def _identify_folder(folder: Path) -> tuple[Format, Path]:
    if image := bruker_image(folder):
        return Format.BRUKER, image
    if files_of(folder, Format.VARIAN):
        return Format.VARIAN, folder
    # ParaVision exports DICOM into its own tree, so the scanners' folders come first.
    inner = [path for path in entries(folder) if _is_scanner_folder(path)]
    if not inner and dicom_files(folder):
        return Format.DICOM, folder
    inner += files_of(folder, Format.NIFTI) + files_of(folder, Format.NRRD)
    if len(inner) == 1:
        return identify(inner[0])
    if inner:
        names = ", ".join(path.name for path in inner[:10]) + ", ..." * (len(inner) > 10)
        raise RefusedError(f"{folder} holds these scans: {names}. Give one of them, or run a batch.")
    if files_of(folder, Format.PICTURE):
        return Format.PICTURE, folder
    raise RefusedError(f"{folder} holds no scan.")


def _is_scanner_folder(path: Path) -> bool:
    """Whether this is the folder of one Bruker or Varian scan."""
    return (
        path.is_dir()
        and os.access(path, os.R_OK | os.X_OK)
        and bool(bruker_image(path) or files_of(path, Format.VARIAN))
    )
