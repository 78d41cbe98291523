"""The scans of a cohort, from its folder. What a file is, is told by its content and not by its name."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from cordseg.errors import RefusedError
from cordseg.io.formats import Format, bruker_image, dicom_among, entries, files_of, format_by_name
from cordseg.io.guards import parsing
from cordseg.io.options import ScanOptions
from cordseg.io.own_files import own_names
from cordseg.io.reading import AnyPath, reader

THICK_SLICES = 1.5
"""A stack's slices are at least so many pixels apart. Any other volume can be cut in every plane."""
MOST_PICTURES_LISTED = 5
"""Of one folder. More are listed as their folder, which may be a disc's viewer with all its icons."""
_ARCHIVES = (".zip", ".tar", ".tgz", ".tar.gz", ".7z", ".rar", ".pvdatasets")
_OTHER_FORMATS = (".mha", ".mhd", ".mgz", ".mgh", ".mnc", ".par", ".mif", ".mif.gz", ".gif", ".webp", ".heic")
_Found = tuple[Path, tuple[str, ...] | None]
"""A scan, with the identity of its study if it is DICOM."""

MASK = "Its values are those of a mask, or it is blank."
OUR_RESULTS = "It holds results of this program, which are no scans."


@dataclass(frozen=True)
class Sought:
    """The kind of scan to look for."""

    bids_name: str
    """A pattern for its files, from a BIDS session's folder."""
    several_volumes: bool = False
    pictures: bool = False
    """Whether PNG, JPEG and TIFF files may be such scans."""
    sagittal: bool = False
    """Whether a BIDS session's sagittal scan stands for those in other planes."""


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


ANATOMY = Sought("anat/sub-*_T2w.nii*", pictures=True, sagittal=True)
DIFFUSION = Sought("dwi/sub-*_dwi.nii*", several_volumes=True)


def find_scans(path: AnyPath, sought: Sought) -> Finds:
    """The files and folders at or below `path` that are each one scan of the kind sought.

    A scan that cannot be read is included, so that it is refused in view.
    """
    path = Path(path)
    if not path.is_dir():
        return Finds([path])
    search = _Search(sought)
    with parsing(path):
        scans = [scan for scan, _ in search.below(path)]
    return Finds(scans, search.passed_over)


@dataclass
class _Search:
    sought: Sought
    passed_over: list[PassedOver] = field(default_factory=list)
    visited: set[Path] = field(default_factory=set)

    def below(self, folder: Path) -> list[_Found]:
        if folder.resolve() in self.visited:
            return []
        self.visited.add(folder.resolve())
        if raw := _bids_scans(folder, self.sought):
            return [(scan, None) for scan in self._bids(folder, raw)]
        image = bruker_image(folder)
        if image or files_of(folder, Format.VARIAN):
            reason = _unfit(Format.BRUKER if image else Format.VARIAN, image or folder, self.sought)
            return [(folder, None)] if self._takes(folder, reason) else []
        ours = own_names(folder)
        inside, start = [path for path in entries(folder) if path.name not in ours], len(self.passed_over)
        found: list[_Found] = []
        for path in filter(Path.is_dir, inside):
            try:
                found += self.below(path)
            except OSError:
                found.append((path, None))
        if ours:  # One line stands for a whole batch.
            self.passed_over[start:] = [item for item in self.passed_over[start:] if item.reason != OUR_RESULTS]
            self._takes(folder, OUR_RESULTS)
        files = [path for path in inside if not path.is_dir()]
        found += _dicom_studies(folder, files)
        # The outermost folder that holds one study and no other is the scan.
        studies = {study for _, study in found}
        if len(studies) == 1 and None not in studies:
            found = [(folder, studies.pop())]
        found += [(path, None) for path in files if self._is_volume(path)]
        return found + [(scan, None) for scan in self._pictures(folder, files, beside_scans=bool(found))]

    def _takes(self, path: Path, reason: str) -> bool:
        """Whether there is no reason to pass it over."""
        if reason:
            self.passed_over.append(PassedOver(path, reason))
        return not reason

    def _is_volume(self, path: Path) -> bool:
        kind = format_by_name(path)
        if kind in (Format.NIFTI, Format.NRRD):
            return self._takes(path, _unfit(kind, path, self.sought) or MASK * _holds_mask(kind, path))
        if path.name.lower().endswith(_ARCHIVES):
            self._takes(path, "It is an archive. Unpack it if it holds scans.")
        elif path.name.lower().endswith(_OTHER_FORMATS):
            self._takes(path, "Its format cannot be read. Convert it to NIfTI if it is a scan.")
        return False

    def _pictures(self, folder: Path, files: list[Path], beside_scans: bool) -> list[Path]:
        pictures = [path for path in files if format_by_name(path) is Format.PICTURE]
        if beside_scans or not self.sought.pictures:
            reason = "Pictures beside other scans are taken for notes. Name them in the command if they are scans."
            for path in pictures if len(pictures) <= MOST_PICTURES_LISTED else [folder]:
                self._takes(path, reason if self.sought.pictures else "Pictures cannot be this kind of scan.")
            return []
        masks = {path for path in pictures if _holds_mask(Format.PICTURE, path)}
        if len(pictures) - len(masks) > 1 and reader(Format.PICTURE).is_stack(folder):
            return [folder]
        return [path for path in pictures if self._takes(path, MASK * (path in masks))]

    def _bids(self, folder: Path, raw: list[Path]) -> list[Path]:
        self._pass_over_rest(folder, set(raw))
        scans = [path for path in raw if self._is_volume(path)]
        if not self.sought.sagittal:
            return scans
        planes = {path: _plane(path) for path in scans}
        served = {path.parent for path, plane in planes.items() if plane not in ("axial", "coronal")}
        beside = (
            "Its slices are axial, and its session has a sagittal scan. To use both, name it in a sheet's axial column."
        )
        reasons = {
            path: "Its slices are coronal."
            if plane == "coronal"
            else beside * (plane == "axial" and path.parent in served)
            for path, plane in planes.items()
        }
        return [path for path in scans if self._takes(path, reasons[path])]

    def _pass_over_rest(self, folder: Path, raw: set[Path], depth: int = 0) -> None:
        """In a BIDS tree the suffix is the record of a scan's contrast, which no NIfTI header holds."""
        for path in entries(folder):
            if not path.is_dir():
                if format_by_name(path) and path not in raw:
                    self._takes(path, f"In a BIDS tree only {self.sought.bids_name} is a scan of this kind.")
            elif depth < 3 and (depth or path.name.startswith(("sub-", "ses-")) or any(path in s.parents for s in raw)):
                self._pass_over_rest(path, raw, depth + 1)
            else:
                self._takes(path, "It is not among the raw scans of its BIDS tree.")


def _bids_scans(folder: Path, sought: Sought) -> list[Path]:
    """The raw scans of a BIDS tree, subject or session; not those under `derivatives` or `sourcedata`."""
    levels = ("", "ses-*/", "sub-*/", "sub-*/ses-*/")
    return sorted(scan for level in levels for scan in folder.glob(level + sought.bids_name) if format_by_name(scan))


def _unfit(kind: Format, place: Path, sought: Sought) -> str:
    with suppress(RefusedError, ImportError), parsing(place):
        count = reader(kind).count_volumes(place)
        if (count > 1) != sought.several_volumes:
            return f"It has {count} volumes, not one." if count > 1 else "It has one volume, not several."
    return ""


def _holds_mask(kind: Format, path: Path) -> bool:
    from cordseg.io.masks import holds_noise, is_mask

    source = reader(kind)
    with suppress(RefusedError, ImportError), parsing(path):
        if kind is Format.PICTURE:
            return is_mask(source.read(path, ScanOptions(pixel_size_mm=1.0)).voxels)
        shape = (*source.grid(path)[0], source.count_volumes(path))
        return not holds_noise(source.data_file(path), shape) and is_mask(source.read(path).voxels)
    return False


def _plane(path: Path) -> str:
    """That of a NIfTI stack's slices. Empty for a 3D volume, or if it cannot be read."""
    import numpy as np

    with suppress(RefusedError, ImportError), parsing(path):
        shape, to_ras = reader(Format.NIFTI).grid(path)
        steps_mm = np.where(np.equal(shape, 1), np.inf, np.linalg.norm(to_ras[:3, :3], axis=0))
        if steps_mm.max() >= THICK_SLICES * np.median(steps_mm):
            return ("sagittal", "coronal", "axial")[np.abs(to_ras[:3, steps_mm.argmax()]).argmax()]
    return ""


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
