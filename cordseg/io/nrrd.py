"""NRRD and NHDR, read by pynrrd, with Slicer's keys for diffusion.

SimpleITK does not serve: it hides the measurement frame, ignores the units, and rejects a slice that is placed in three
dimensions.
"""

import io
import math
import re
from itertools import islice
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from cordseg.errors import RefusedError
from cordseg.io.gradients import rotated
from cordseg.io.guards import MAX_TEXT_BYTES, MAX_VOLUMES, check_size, damaged, parsing
from cordseg.io.inflating import TRAILING_BYTES, inflated
from cordseg.io.packages import library
from cordseg.io.stored import FLAT_FILE, LPS_TO_RAS, NO_ORIENTATION, Stored, affine, as_picture

Header = dict[str, Any]
"""As pynrrd gives it: the fields, and the `key:=value` pairs."""

_VALUE_BYTES = (1, 2, 4, 8)
_MANY_FILES = re.compile(r"data ?file: (LIST( [0-9]+)?|\S*%[0-9]*d\S*( -?[0-9]+){3,4})", re.I)
_SPACES = {"ras": (1, 1, 1), "las": (-1, 1, 1), "lps": (-1, -1, 1)}
_UNITS_MM = {"m": 1e3, "cm": 10.0, "um": 1e-3, "\N{MICRO SIGN}m": 1e-3, "micron": 1e-3, "microns": 1e-3}
_SPATIAL_KINDS = ("domain", "space", "???", "none")


def _read_header(path: Path, file: BinaryIO) -> Header:
    """pynrrd is handed text, since it drops every accent from bytes, and the fields' names in the one case it knows."""
    lines = [file.readline(16).decode(errors="replace")]
    if not lines[0].startswith("NRRD000"):
        raise damaged(path, "it does not begin with a NRRD header")
    while line := file.readline(MAX_TEXT_BYTES).decode(errors="replace").rstrip():
        if file.tell() > MAX_TEXT_BYTES:
            raise damaged(path, "its header does not end")
        if _MANY_FILES.fullmatch(line):
            raise RefusedError(f"{path} spreads its voxels over many files. Save it from Slicer as one .nrrd file.")
        lines.append(re.sub(r"^[^:]*: ", lambda name: name[0].lower(), line))
    return dict(library("nrrd", f"Reading {path}").read_header(lines))


def keys(path: Path) -> Header:
    with path.open("rb") as file:
        return _read_header(path, file)


def _spatial_axes(header: Header) -> list[int]:
    if "space directions" in header:
        return np.flatnonzero(~np.isnan(header["space directions"]).all(axis=1)).tolist()
    kinds = header.get("kinds", ["domain"] * len(header["sizes"]))
    return [axis for axis, kind in enumerate(kinds) if kind.lower() in _SPATIAL_KINDS][:3]


def count_volumes(path: Path) -> int:
    header = keys(path)
    return math.prod(np.delete(header["sizes"], _spatial_axes(header)).tolist())


def grid(path: Path) -> tuple[tuple[int, ...], np.ndarray]:
    """The three spatial sizes and the matrix to RAS, from the header alone."""
    header = keys(path)
    return (*header["sizes"][_spatial_axes(header)].tolist(), 1)[:3], _placed(path, header, np.empty(0)).to_ras


def data_file(path: Path) -> Path:
    header = keys(path)
    name = header.get("data file", header.get("datafile"))
    return path.parent / name if name else path


def read(path: Path) -> Stored:
    with path.open("rb") as file:
        header = _read_header(path, file)
        end = file.tell()
    spatial = _spatial_axes(header)
    if len(spatial) not in (2, 3):
        raise damaged(path, "its header does not describe a slice or a volume")
    voxels = np.moveaxis(_voxels(path, header, end), spatial, range(len(spatial)))
    return _placed(path, header, voxels.reshape(*(*voxels.shape[: len(spatial)], 1)[:3], -1))


def _voxels(path: Path, header: Header, header_end: int) -> np.ndarray:
    """pynrrd would inflate a file whole, whatever its header claims, so it is handed the inflated bytes."""
    check_size(path, header["sizes"])
    source, count = data_file(path), math.prod(header["sizes"].tolist())
    if not source.is_file():
        raise RefusedError(f"{path} keeps its voxels in {source}, which does not exist.")
    fields = {name: header[name].lower() for name in ("type", "encoding", "endian") if name in header}
    skip = int(header.get("byte skip") or header.get("byteskip", 0))
    layout = fields | {"dimension": header["dimension"], "sizes": header["sizes"], "byte skip": skip}
    with source.open("rb") as file, parsing(source):
        file.seek(header_end if source == path else 0)
        for _ in islice(file, header.get("line skip", header.get("lineskip", 0))):
            pass
        lengths = [max(skip, 0) + count * size for size in _VALUE_BYTES]
        stream: BinaryIO = file
        if (encoding := fields["encoding"]) in ("gz", "gzip", "bz2", "bzip2"):
            stream, layout["encoding"] = inflated(source, file, lengths, bzip2=encoding[0] == "b"), "raw"
        elif encoding == "raw" and skip >= 0:  # what follows the voxels is no fault
            stream = io.BytesIO(file.read(min(max(lengths), source.stat().st_size)))
        elif encoding not in ("raw", "ascii", "text", "txt"):
            raise RefusedError(f"{path} has the encoding {encoding[:20]!r}. Save it as raw, gzip, bzip2 or text.")
        voxels = library("nrrd", f"Reading {path}").read_data(layout, stream)
        if encoding != "raw" and len(stream.read(TRAILING_BYTES)) == TRAILING_BYTES:
            raise damaged(source, "it holds more voxels than its header says")
        return voxels


def _placed(path: Path, header: Header, voxels: np.ndarray) -> Stored:
    spatial = _spatial_axes(header)
    if "space directions" in header:
        steps = header["space directions"][spatial]
    elif np.isnan(steps := np.diag(header.get("spacings", header["sizes"] * np.nan)[spatial])).any():
        raise RefusedError(f"{path} does not record its voxel size. Set it in Slicer's Volumes module, and save.")
    units = [unit for unit in header.get("space units") or header.get("units", ()) if unit]
    unit_mm = _UNITS_MM.get(units[0].lower(), 1.0) if units else 1.0
    steps = steps * unit_mm
    if steps.shape[1] == 2:
        return as_picture(voxels, np.append(np.linalg.norm(steps, axis=1), 1), "NRRD", (FLAT_FILE,))
    if len(steps) == 2:
        normal = np.cross(*steps)
        steps = np.vstack([steps, normal / np.linalg.norm(normal)])

    words = header.get("space", "").lower().split("-")
    signs = _SPACES.get(words[0] if len(words) == 1 else "".join(word[:1] for word in words))
    space = np.diag([*signs, 1]) if signs else LPS_TO_RAS
    to_ras = space @ affine(steps.T, np.nan_to_num(header.get("space origin", 0.0)) * unit_mm)
    matrices = None
    if "DWMRI_b-value" in header:
        matrices = rotated(_b_matrices(header), space[:3, :3] @ header.get("measurement frame", np.eye(3)).T)
    return Stored(voxels, to_ras, "NRRD", () if signs else (NO_ORIENTATION,), matrices)


def _b_matrices(keys: Header) -> np.ndarray:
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
