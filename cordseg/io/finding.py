"""The scans of a cohort, from its folder."""

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from cordseg.errors import RefusedError
from cordseg.io.formats import Format, bruker_image, dicom_among, entries, files_of, format_by_name, stem
from cordseg.io.guards import parsing
from cordseg.io.reading import AnyPath, reader

_LABELS = re.compile(r"(?<![a-z])(d?seg|segmentation|masks?|labels?|labell?ed|labelmap)(?![a-z])", re.I)
_OTHER_PLANE = re.compile(r"_acq-[^_]*(ax|tra|cor(?!d))", re.I)
_Found = tuple[Path, tuple[str, ...] | None]
"""A scan, with the identity of its study if it is DICOM."""


@dataclass(frozen=True)
class Sought:
    """The kind of scan to look for."""

    bids_name: str
    """A pattern for its files, from a BIDS session's folder."""
    several_volumes: bool = False
    pictures: bool = False
    """Whether PNG, JPEG and TIFF files may be such scans."""
    other_planes: re.Pattern[str] | None = None
    """BIDS names to leave out."""


@dataclass(frozen=True)
class PassedOver:
    """A file or folder that might have been a scan."""

    path: Path
    reason: str


class Finds(list[Path]):
    """Scans, and what was passed over in looking for them."""

    def __init__(self, scans: Iterable[Path] = (), passed_over: Iterable[PassedOver] = ()) -> None:
        super().__init__(scans)
        self.passed_over = list(passed_over)


ANATOMY = Sought("anat/sub-*_T2w.nii*", pictures=True, other_planes=_OTHER_PLANE)
DIFFUSION = Sought("dwi/sub-*_dwi.nii*", several_volumes=True)


def find_scans(path: AnyPath, sought: Sought) -> Finds:
    """The files and folders at or below `path` that are each one scan of the kind sought.

    A scan that cannot be read is included, so that it is refused in view. Masks and our own results are left out.
    """
    path = Path(path)
    if not path.is_dir():
        return Finds([path])
    with parsing(path):
        return Finds(scan for scan, _ in _search(path, sought, set()))


def _search(folder: Path, sought: Sought, visited: set[Path]) -> list[_Found]:
    if folder.resolve() in visited:
        return []
    visited.add(folder.resolve())
    if bids := _bids_scans(folder, sought):
        return [(scan, None) for scan in bids]
    image = bruker_image(folder)
    if image or files_of(folder, Format.VARIAN):
        return [(folder, None)] if _fits(Format.BRUKER if image else Format.VARIAN, image or folder, sought) else []
    inside = entries(folder)
    found: list[_Found] = []
    for path in inside:
        if path.is_dir():
            try:
                found += _search(path, sought, visited)
            except OSError:
                found.append((path, None))
    files = [path for path in inside if not path.is_dir()]
    found += _dicom_studies(folder, files)
    # The outermost folder that holds one study and no other is the scan.
    studies = {study for _, study in found}
    if len(studies) == 1 and None not in studies:
        found = [(folder, studies.pop())]
    written = _our_files(folder)
    files = [path for path in files if path.name not in written and not _LABELS.search(stem(path))]
    found += [(scan, None) for scan in _volumes(files, sought)]
    if sought.pictures and not found:
        found = [(scan, None) for scan in _pictures(folder, files)]
    return found


def _bids_scans(folder: Path, sought: Sought) -> list[Path]:
    """The raw scans of a BIDS tree, subject or session; not those under `derivatives` or `sourcedata`."""
    scans = [
        scan for level in ("", "ses-*/", "sub-*/", "sub-*/ses-*/") for scan in folder.glob(level + sought.bids_name)
    ]
    return sorted(scan for scan in scans if not (sought.other_planes and sought.other_planes.search(scan.name)))


def _fits(kind: Format, place: Path, sought: Sought) -> bool:
    with suppress(RefusedError, ImportError), parsing(place):
        return (reader(kind).count_volumes(place) > 1) == sought.several_volumes
    return True


def _volumes(files: list[Path], sought: Sought) -> Iterator[Path]:
    for path in files:
        kind = format_by_name(path)
        if kind in (Format.NIFTI, Format.NRRD) and _fits(kind, path, sought):
            yield path


def _our_files(folder: Path) -> set[str]:
    """The names of the files of a result in this folder. Its scan may lie there too."""
    with suppress(RefusedError), parsing(folder):
        return set(json.loads((folder / "result.json").read_bytes())["files"])
    return set()


def _pictures(folder: Path, files: list[Path]) -> list[Path]:
    pictures = [path for path in files if format_by_name(path) is Format.PICTURE]
    return [folder] if len(pictures) > 1 and reader(Format.PICTURE).is_stack(folder) else pictures


def _dicom_studies(folder: Path, files: list[Path]) -> list[_Found]:
    """The folder, if its DICOM files are of one study; each file, if each is of its own."""
    if not (files := dicom_among(files)):
        return []
    from cordseg.io.dicom import holds_a_stack, study_of

    if len(files) > 1 and study_of(files[0]) != study_of(files[-1]):
        studies = [study_of(path) for path in files]
        if len(set(studies)) == len(files) and not holds_a_stack(files):
            return list(zip(files, studies, strict=True))
    return [(folder, study_of(files[0]))]
