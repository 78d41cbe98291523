"""NRRD and NHDR, with Slicer's keys for diffusion.

The header is read here because SimpleITK hides the measurement frame, ignores the units, and rejects a slice that is
placed in three dimensions.
"""

import math
import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from cordseg.errors import RefusedError
from cordseg.io.binary import read_block
from cordseg.io.gradients import rotated
from cordseg.io.guards import MAX_TEXT_BYTES, MAX_VOLUMES, check_size, damaged
from cordseg.io.stored import FLAT_FILE, LPS_TO_RAS, NO_ORIENTATION, Stored, affine, as_picture

_TYPE_NAMES = {
    "i1": "signed char|int8",
    "u1": "uchar|unsigned char|uint8",
    "i2": "(signed )?short( int)?|int16",
    "u2": "ushort|unsigned short( int)?|uint16",
    "i4": "(signed )?int|int32",
    "u4": "uint|unsigned int|uint32",
    "i8": "longlong|(signed )?long long( int)?|int64",
    "u8": "ulonglong|unsigned long long( int)?|uint64",
    "f4": "float",
    "f8": "double",
}
_ENCODINGS = {"raw": "raw", "gz": "gzip", "gzip": "gzip", "bz2": "bzip2", "bzip2": "bzip2"}
_TEXT_ENCODINGS = ("ascii", "text", "txt")
_SPACES = {"ras": (1, 1, 1), "las": (-1, 1, 1), "lps": (-1, -1, 1)}
_UNITS_MM = {"m": 1e3, "cm": 10.0, "um": 1e-3, "\N{MICRO SIGN}m": 1e-3, "micron": 1e-3, "microns": 1e-3}
_SPATIAL_KINDS = ("domain", "space", "???", "none")


@dataclass(frozen=True)
class _Header:
    fields: dict[str, str]
    """By name, in lower case and without spaces: the format allows `data file` and `datafile`."""
    keys: dict[str, str]
    end: int

    @property
    def sizes(self) -> tuple[int, ...]:
        return tuple(int(size) for size in self.fields["sizes"].split())

    def vectors(self, name: str) -> list[np.ndarray | None]:
        found = re.findall(r"\(([^()]*)\)|none", self.fields.get(name, ""))
        return [np.array(vector.split(","), float) if vector else None for vector in found]

    @property
    def spatial_axes(self) -> list[int]:
        if directions := self.vectors("spacedirections"):
            return [axis for axis, direction in enumerate(directions) if direction is not None]
        kinds = self.fields.get("kinds", "domain " * len(self.sizes)).lower().split()
        return [axis for axis, kind in enumerate(kinds) if kind in _SPATIAL_KINDS][:3]


def _header(path: Path) -> _Header:
    fields, keys = {}, {}
    with path.open("rb") as file:
        if not file.readline(16).startswith(b"NRRD000"):
            raise damaged(path, "it does not begin with a NRRD header")
        while line := file.readline(MAX_TEXT_BYTES).decode(errors="replace").rstrip("\r\n"):
            if file.tell() > MAX_TEXT_BYTES:
                raise damaged(path, "its header does not end")
            if entry := re.match(r"(?!#)(.*?):([= ])(.*)", line):
                name, mark, value = entry.groups()
                if mark == "=":
                    keys[name] = value.strip()
                else:
                    fields[name.lower().replace(" ", "")] = value.strip()
        return _Header(fields, keys, file.tell())


def count_volumes(path: Path) -> int:
    header = _header(path)
    return math.prod(size for axis, size in enumerate(header.sizes) if axis not in header.spatial_axes)


def keys(path: Path) -> dict[str, str]:
    """The header's `key:=value` pairs."""
    return _header(path).keys


def data_file(path: Path) -> Path:
    name = _header(path).fields.get("datafile")
    if name and re.fullmatch(r"LIST( [0-9]+)?|\S*%[0-9]*d\S*( -?[0-9]+){3,4}", name):
        raise RefusedError(f"{path} spreads its voxels over many files. Save it from Slicer as one .nrrd file.")
    return path.parent / name if name else path


def read(path: Path) -> Stored:
    header = _header(path)
    spatial = header.spatial_axes
    if len(spatial) not in (2, 3) or len(header.sizes) != int(header.fields["dimension"]):
        raise damaged(path, "its header does not describe a slice or a volume")
    voxels = np.moveaxis(_voxels(path, header), spatial, range(len(spatial)))
    voxels = voxels.reshape(*(*voxels.shape[: len(spatial)], 1)[:3], -1)

    directions = [direction for direction in header.vectors("spacedirections") if direction is not None]
    if not directions:
        spacings = header.fields.get("spacings", "nan " * len(header.sizes)).split()
        directions = list(np.diag([float(spacings[axis]) for axis in spatial]))
        if np.isnan(directions).any():
            raise RefusedError(f"{path} does not record its voxel size. Set it in Slicer's Volumes module, and save.")
    units = re.findall(r'"([^"]+)"', header.fields.get("spaceunits") or header.fields.get("units", ""))
    unit_mm = _UNITS_MM.get(units[0].lower(), 1.0) if units else 1.0
    steps = np.array(directions) * unit_mm
    if steps.shape[1] == 2:
        return as_picture(voxels, np.append(np.linalg.norm(steps, axis=1), 1), "NRRD", (FLAT_FILE,))
    if len(steps) == 2:
        normal = np.cross(*steps)
        steps = np.vstack([steps, normal / np.linalg.norm(normal)])

    words = header.fields.get("space", "").lower().split("-")
    signs = _SPACES.get(words[0] if len(words) == 1 else "".join(word[:1] for word in words))
    space = np.diag([*signs, 1]) if signs else LPS_TO_RAS
    origin = next((vector for vector in header.vectors("spaceorigin") if vector is not None), np.zeros(3))
    to_ras = space @ affine(steps.T, np.nan_to_num(origin) * unit_mm)
    matrices = None
    if "DWMRI_b-value" in header.keys:
        frame = np.array(header.vectors("measurementframe") or np.eye(3)).T
        matrices = rotated(_b_matrices(header.keys), space[:3, :3] @ frame)
    return Stored(voxels, to_ras, "NRRD", () if signs else (NO_ORIENTATION,), matrices)


def _voxels(path: Path, header: _Header) -> np.ndarray:
    fields, shape = header.fields, header.sizes
    check_size(path, shape)
    (kind,) = (kind for kind, names in _TYPE_NAMES.items() if re.fullmatch(f"({names})(_t)?", fields["type"].lower()))
    encoding, source = fields["encoding"].lower(), data_file(path)
    if not source.is_file():
        raise RefusedError(f"{path} keeps its voxels in {source}, which does not exist.")
    with source.open("rb") as file:
        file.seek(header.end if source == path else 0)
        for _ in range(int(fields.get("lineskip", 0))):
            if not file.readline(MAX_TEXT_BYTES):
                raise damaged(source)
        start, skip = file.tell(), int(fields.get("byteskip", 0))
        if encoding in _TEXT_ENCODINGS:
            file.seek(start + skip)
            return np.fromfile(file, np.float32, sep=" ").reshape(shape, order="F")
    if encoding not in _ENCODINGS:
        raise RefusedError(f"{path} has the encoding {encoding[:20]!r}. Save it as raw, gzip, bzip2 or text.")
    dtype = np.dtype(kind)
    if dtype.itemsize > 1:
        dtype = dtype.newbyteorder({"little": "<", "big": ">"}[fields["endian"].lower()])  # type: ignore[arg-type]
    if skip == -1 and encoding == "raw":  # the voxels end the file
        skip = source.stat().st_size - start - math.prod(shape) * dtype.itemsize
    return read_block(source, shape, dtype, start=start, skip=skip, encoding=_ENCODINGS[encoding])


def _b_matrices(keys: dict[str, str]) -> np.ndarray:
    """In the measurement frame. The nominal b-value is the longest gradient's; the others go by length squared."""
    matrices: list[np.ndarray] = []
    while len(matrices) <= MAX_VOLUMES:
        number = f"{len(matrices):04d}"
        if gradient := keys.get(f"DWMRI_gradient_{number}"):
            vector = np.array(gradient.split(), float).reshape(3)
            matrix = np.outer(vector, vector)
        elif terms := keys.get(f"DWMRI_B-matrix_{number}"):
            matrix = np.array(terms.split(), float)[[[0, 1, 2], [1, 3, 4], [2, 4, 5]]]
        else:
            break
        matrices += [matrix] * min(max(int(keys.get(f"DWMRI_NEX_{number}", 1)), 1), MAX_VOLUMES)
    stack = np.reshape(matrices, (-1, 3, 3))
    return stack * float(keys["DWMRI_b-value"]) / (np.linalg.norm(stack, axis=(1, 2)).max(initial=0) or 1)
