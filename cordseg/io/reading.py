"""From a path to an image, by way of the format's reader."""

import hashlib
from contextlib import suppress
from dataclasses import replace
from importlib import import_module
from os import PathLike
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any

from cordseg.checksums import file_checksum
from cordseg.errors import RefusedError
from cordseg.io.formats import Format, dicom_files, identify
from cordseg.io.guards import parsing
from cordseg.io.options import USUAL_SLICE_SPACING_MM, ScanOptions

if TYPE_CHECKING:
    from cordseg.image import DiffusionImage, Image
    from cordseg.origin import Origin

AnyPath = str | PathLike[str]


def reader(kind: Format) -> ModuleType:
    """The module that reads a format, loaded only now: each brings its own library."""
    return import_module(f"cordseg.io.{kind.name.lower()}")


def read_scan(
    path: AnyPath,
    *,
    pixel_size_mm: float | None = None,
    slice_spacing_mm: float = USUAL_SLICE_SPACING_MM,
    series: str | int | None = None,
) -> "Image":
    """One volume, from a file or a folder in any format; from a DICOM study, its sagittal T2.

    The voxels are finite float32, in the file's own axis order. `ScanOptions` describes the keywords.
    """
    from cordseg.io.stored import check_geometry, to_image

    options = ScanOptions(_text(series), pixel_size_mm or 0.0, slice_spacing_mm)
    with parsing(Path(path)):
        kind, place = identify(Path(path))
        if kind is Format.DICOM:
            stored = reader(kind).read_anatomy(place, options)
        elif kind is Format.PICTURE:
            stored = reader(kind).read(place, options)
        else:
            stored = reader(kind).read(place)
        check_geometry(place, stored.to_ras)
        return to_image(place, stored)


def read_diffusion(
    path: AnyPath, *, bval: AnyPath | None = None, bvec: AnyPath | None = None, series: str | int | None = None
) -> "DiffusionImage":
    """A diffusion scan with its b-matrices in the RAS frame. `DiffusionOptions` describes the keywords."""
    from cordseg.io.stored import check_geometry, to_diffusion_image
    from cordseg.io.tables import read_tables

    with parsing(Path(path)):
        kind, place = identify(Path(path))
        if kind is Format.PICTURE:
            raise RefusedError(f"{place} is a picture, not a diffusion scan.")
        tables = _tables(kind, place, bval, bvec)
        stored = reader(kind).read_diffusion(place, _text(series)) if kind is Format.DICOM else reader(kind).read(place)
        check_geometry(place, stored.to_ras)
        if tables:
            matrices, doubts = read_tables(tables, place, stored)
            source = f"{stored.source} with {'FSL bval and bvec' if len(tables) == 2 else 'an MRtrix table'}"
            stored = replace(stored, b_matrices=matrices, warnings=stored.warnings + doubts, source=source)
        return to_diffusion_image(place, stored)


def checksum(path: AnyPath, *, bval: AnyPath | None = None, bvec: AnyPath | None = None, **_options: Any) -> str:
    """SHA-256, in hexadecimal, of the files that a scan is read from; for a lone file, what `sha256sum` prints.

    Their names and places do not count, nor do other files in the folder. It takes either reader's keywords.
    """
    with parsing(Path(path)):
        kind, place = identify(Path(path))
        if kind is Format.DICOM:
            digests = sorted({file_checksum(file) for file in dicom_files(place)})
        elif kind in (Format.NIFTI, Format.NRRD):
            files = [place, reader(kind).data_file(place), *_tables(kind, place, bval, bvec)]
            digests = [file_checksum(file) for file in dict.fromkeys(files)]
        else:
            digests = [file_checksum(file) for file in reader(kind).files(place)]
    return combined(digests)


def combined(digests: list[str]) -> str:
    """One checksum for several files."""
    return digests[0] if len(digests) == 1 else hashlib.sha256(" ".join(digests).encode()).hexdigest()


def origins_of(path: AnyPath) -> list["Origin"]:
    """Whose scan this is and when it was taken, from a few of its headers. Empty unless it is readable DICOM."""
    with suppress(RefusedError), parsing(Path(path)):
        kind, place = identify(Path(path))
        if kind is Format.DICOM:
            from cordseg.io.dicom.patients import origins_in

            return origins_in(place)
    return []


def _text(series: str | int | None) -> str:
    return "" if series is None else str(series).strip()


def _tables(kind: Format, place: Path, bval: AnyPath | None, bvec: AnyPath | None) -> list[Path]:
    """The gradient files of a scan that has several volumes and cannot record its own weighting."""
    from cordseg.io.tables import find_tables

    if kind is Format.NIFTI or (kind is Format.NRRD and "DWMRI_b-value" not in reader(kind).keys(place)):
        if reader(kind).count_volumes(place) == 1:
            return []
        return find_tables(place, Path(bval) if bval else None, Path(bvec) if bvec else None)
    if bval or bvec:
        raise RefusedError(
            f"{place} is {kind.value}, which records its own gradients. "
            "A bval or bvec file holds only for the NIfTI file that it was made with."
        )
    return []
