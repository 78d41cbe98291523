"""DICOM headers as a flat list of frames, so that classic and enhanced multi-frame files look alike."""

import hashlib
import re
import zlib
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pydicom
from pydicom.dataset import Dataset
from pydicom.filereader import read_partial
from pydicom.tag import Tag
from pydicom.uid import (
    DeflatedExplicitVRLittleEndian,
    EnhancedMRImageStorage,
    LegacyConvertedEnhancedMRImageStorage,
    MRImageStorage,
)

from cordseg.errors import RefusedError
from cordseg.io.dicom.makers import Weighting, private_weighting
from cordseg.io.formats import is_dicom
from cordseg.io.guards import MAX_FILES, check_size, damaged, parsing

_IMAGE_CLASSES = re.compile(r"1\.2\.840\.10008\.5\.1\.4\.1\.1\.(2|2\.1|4|4\.1|4\.4|7)")
"""CT, MR and secondary capture: a file of these without pixels is cut short, where a report never had any."""
_MR_CLASSES = (MRImageStorage, EnhancedMRImageStorage, LegacyConvertedEnhancedMRImageStorage)
_IMAGE_GROUP = 0x0028
_AXIAL = (1, 0, 0, 0, 1, 0)
MAX_INFLATED_BYTES = 256 << 20
DEFERRED_BYTES = 1024
"""Longer values, the pixels above all, stay on disk while a study is surveyed."""


@dataclass(frozen=True, eq=False)
class Tile:
    """One slice's part of a mosaic."""

    number: int
    shape: tuple[int, int]
    position: np.ndarray

    def cut_from(self, mosaic: np.ndarray) -> np.ndarray:
        (rows, columns), (row, column) = self.shape, divmod(self.number, mosaic.shape[1] // self.shape[1])
        return mosaic[row * rows : (row + 1) * rows, column * columns : (column + 1) * columns]


@dataclass(frozen=True, eq=False)
class Frame:
    """One 2D image. Vectors are in DICOM's patient frame (LPS), and times in ms; 0 stands for a time not given."""

    path: Path
    dataset: Dataset
    index: int
    """Within its file."""
    groups: tuple[Dataset, ...]
    """Where its attributes are sought, the most particular first."""
    tile: Tile | None = None

    def get(self, *keywords: str) -> Any:
        """The first of these attributes that has a value, or None."""
        for tag in map(Tag, keywords):
            for group in self.groups:
                if tag in group and not group[tag].is_empty:
                    return group[tag].value
        return None

    def number(self, *keywords: str) -> float:
        values = self.vector(*keywords)
        return 0.0 if values is None else float(values[0])

    def vector(self, *keywords: str) -> np.ndarray | None:
        """None also for the words that anonymisers write over numbers."""
        try:
            values = np.array(self.get(*keywords), float, ndmin=1)
        except ValueError:
            return None
        return values if np.isfinite(values).all() else None

    def words(self, *keywords: str) -> tuple[str, ...]:
        value = self.get(*keywords) or ()
        return tuple(word.upper() for word in ([value] if isinstance(value, str) else value))

    @cached_property
    def position(self) -> np.ndarray | None:
        return self.tile.position if self.tile else self.vector("ImagePositionPatient")

    @cached_property
    def cosines(self) -> np.ndarray | None:
        """Unit vectors along a row and down a column. None also for what converters write when they know no plane."""
        values = self.vector("ImageOrientationPatient")
        if values is None or not values.any():
            return None
        # An MR image must state its true plane (DICOM PS3.3, A.4 and A.36). A secondary capture need not.
        at_origin = self.position is None or not (self.position[:2].any() or self.get("SOPClassUID") in _MR_CLASSES)
        if np.array_equal(values, _AXIAL) and at_origin:
            return None
        return values.reshape(2, 3) / np.linalg.norm(values.reshape(2, 3), axis=1, keepdims=True)

    @cached_property
    def normal(self) -> np.ndarray:
        """Zero if it has no plane."""
        return np.zeros(3) if self.cosines is None else np.cross(*self.cosines)

    @cached_property
    def centre(self) -> np.ndarray:
        """The middle of the picture; NaN if it has no place in the body."""
        if self.position is None or self.cosines is None or self.pixel_mm is None:
            return np.full(3, np.nan)
        return self.position + (np.array(self.shape[::-1]) - 1) / 2 * self.pixel_mm @ self.cosines

    @cached_property
    def pixel_mm(self) -> np.ndarray | None:
        """Along a row, then down a column: the reverse of the header's order."""
        values = self.vector("PixelSpacing")
        return np.resize(values, 2)[::-1] if values is not None and values.all() else None

    @property
    def slice_mm(self) -> float:
        """The header's own word on the distance between slices."""
        return abs(self.number("SpacingBetweenSlices")) or self.number("SliceThickness")

    @property
    def study(self) -> tuple[str, ...]:
        """What tells one study from another. Where an anonymiser removed the UID, only the folder is left."""
        uid = str(self.get("StudyInstanceUID") or self.path.parent)
        return uid, str(self.get("PatientID")), str(self.get("PatientName"))

    @property
    def frame_of_reference(self) -> str:
        return str(self.get("FrameOfReferenceUID") or "")

    @property
    def shape(self) -> tuple[int, int]:
        return self.tile.shape if self.tile else (self.dataset.Rows, self.dataset.Columns)

    @cached_property
    def weighting(self) -> Weighting:
        """The standard attributes come first, and of those the direction: makers differ on the matrix's units."""
        b_value, direction = self.vector("DiffusionBValue"), self.vector("DiffusionGradientOrientation")
        if b_value is None:
            with parsing(self.path):
                return private_weighting(self.dataset, self.cosines)
        if direction is not None:
            return Weighting(b_value[0], np.outer(direction, direction))
        terms = np.array([[self.number(f"DiffusionBValue{min(a, b)}{max(a, b)}") for a in "XYZ"] for b in "XYZ"])
        with parsing(self.path):
            own = private_weighting(self.dataset, self.cosines)
        return own if own.shape.any() and not terms.any() else Weighting(b_value[0], terms)

    @property
    def b_value(self) -> float:
        return self.weighting.b_value

    @property
    def b_matrix(self) -> np.ndarray:
        """Zero if the frame has no direction."""
        return self.weighting.shape * self.b_value / (np.trace(self.weighting.shape) or 1)

    @property
    def description(self) -> str:
        """Free text, which may name the patient: it is searched, and never written anywhere."""
        return re.sub(r"\s+", " ", str(self.get("SeriesDescription", "ProtocolName") or ""))


def read_start(path: Path, last_group: int) -> Dataset:
    """A header up to the end of one group."""
    _check_inflated_size(path)
    with path.open("rb") as file:
        return read_partial(file, lambda tag, *_: tag.group > last_group, DEFERRED_BYTES, force=True)


def read_header(path: Path, brief: bool = False) -> Dataset:
    """With `brief`, a classic file only up to the image's own group. Philips's private rest takes four times longer."""
    if not is_dicom(path):
        raise damaged(path, "it does not begin with a DICOM header")
    if brief and "Rows" in (dataset := read_start(path, _IMAGE_GROUP)) and "NumberOfFrames" not in dataset:
        return dataset
    _check_inflated_size(path)
    dataset = pydicom.dcmread(path, defer_size=DEFERRED_BYTES, force=True)
    if "PixelData" not in dataset and "FloatPixelData" not in dataset:
        kind = dataset.get("SOPClassUID") or dataset.file_meta.get("MediaStorageSOPClassUID")
        if not kind or _IMAGE_CLASSES.fullmatch(kind):
            raise damaged(path, "it has no pixels")
        dataset.pop("Rows", None)  # a spectrum has them too
    return dataset


def _check_inflated_size(path: Path) -> None:
    """pydicom inflates a deflated file whole, before its header can be checked."""
    with path.open("rb") as file:
        start = file.read(1024)
        if DeflatedExplicitVRLittleEndian.encode() not in start:
            return
        file.seek(144 + int.from_bytes(start[140:144], "little"))  # past the file meta information
        inflater, size = zlib.decompressobj(-zlib.MAX_WBITS), 0
        while not inflater.eof and (chunk := file.read(1 << 14)):
            size += len(inflater.decompress(chunk))
            if size > MAX_INFLATED_BYTES:
                raise RefusedError(f"{path} is over the limit of {MAX_INFLATED_BYTES >> 20} MB for deflated DICOM.")


def read_frames(files: list[Path], brief: bool) -> tuple[list[Frame], dict[Path, RefusedError]]:
    """The frames of every image, each once however often it was copied, and the files that could not be read."""
    alike: dict[tuple[str, ...], list[list[Frame]]] = defaultdict(list)
    unreadable = {}
    for file in files:
        try:
            with parsing(file):
                if found := _frames(file, brief):
                    keywords = ("SOPInstanceUID", "SeriesNumber", "InstanceNumber", "ImagePositionPatient")
                    alike[tuple(str(found[0].get(keyword)) for keyword in keywords)].append(found)
        except RefusedError as refusal:
            unreadable[file] = refusal
    return [frame for same in alike.values() for found in _without_copies(same) for frame in found], unreadable


def _without_copies(files: list[list[Frame]]) -> list[list[Frame]]:
    """Some anonymisers give every file the same UID, or none, so only the pixels can tell a copy."""
    if len(files) == 1:
        return files
    distinct: dict[bytes, list[Frame]] = {}
    for found in files:
        with parsing(found[0].path):
            dataset = read_header(found[0].path)
            pixels = dataset.get("PixelData") or dataset.FloatPixelData
            distinct.setdefault(hashlib.sha256(pixels).digest(), found)
    return list(distinct.values())


def _frames(path: Path, brief: bool) -> list[Frame]:
    dataset = read_header(path, brief)
    if "Rows" not in dataset and "PixelData" not in dataset:
        return []
    count = int(dataset.get("NumberOfFrames") or 1)
    check_size(path, (dataset.Columns, dataset.Rows, count))
    if count > MAX_FILES:
        raise RefusedError(f"{path} claims {count:,} frames, over the limit of {MAX_FILES:,}.")
    shared = [*_nested(dataset.get("SharedFunctionalGroupsSequence") or ()), dataset]
    own = dataset.get("PerFrameFunctionalGroupsSequence")
    if own and len(own) != count:
        raise damaged(path, f"it describes {len(own)} of its {count} frames")
    return [Frame(path, dataset, n, (*_nested([own[n]] if own else ()), *shared)) for n in range(count)]


def _nested(items: Any) -> Iterator[Dataset]:
    """The items of the standard sequences below these, at any depth."""
    for item in items:
        for tag in item.keys():  # noqa: SIM118 - iterating the item itself would parse its private elements too
            if not tag.is_private and item[tag].VR == "SQ":
                yield from item[tag].value
                yield from _nested(item[tag].value)
