"""NIfTI-1 and NIfTI-2, placed in the patient by the rule of Slicer's ITK.

The header is read here because SimpleITK does not serve: it loses the plane of a 2D file, rejects a slightly sheared
one, does not read NIfTI-2, and does not tell when the two matrices disagree.
"""

import gzip
import math
from pathlib import Path
from typing import Any

import numpy as np

from cordseg.errors import RefusedError
from cordseg.io.binary import GZIP_MAGIC, read_block
from cordseg.io.formats import sibling
from cordseg.io.guards import damaged
from cordseg.io.stored import FLAT_FILE, LPS_TO_RAS, NO_ORIENTATION, Stored, affine, as_picture

_FIELDS = {  # name: type and offset in NIfTI-1, then in NIfTI-2
    "magic": (("S3", 344), ("S3", 4)),
    "dim": (("8i2", 40), ("8i8", 16)),
    "datatype": (("i2", 70), ("i2", 12)),
    "pixdim": (("8f4", 76), ("8f8", 104)),
    "vox_offset": (("f4", 108), ("i8", 168)),
    "scaling": (("2f4", 112), ("2f8", 176)),
    "xyzt_units": (("u1", 123), ("i4", 500)),
    "qform_code": (("i2", 252), ("i4", 344)),
    "sform_code": (("i2", 254), ("i4", 348)),
    "quatern": (("3f4", 256), ("3f8", 352)),
    "qoffset": (("3f4", 268), ("3f8", 376)),
    "srow": (("(3,4)f4", 280), ("(3,4)f8", 400)),
}
_HEADER_BYTES = (348, 540)
_TYPES = {2: "u1", 4: "i2", 8: "i4", 16: "f4", 32: "c8", 64: "f8", 256: "i1", 512: "u2", 768: "u4", 1024: "i8"}
_TYPES |= {1280: "u8", 1792: "c16"}
_UNITS_MM = {1: 1e3, 3: 1e-3}
_SCANNER_FRAME = 1
ITK_TOLERANCE = 1e-4
"""Within this, ITK takes axes to be square and two matrices to be one."""
AXES_AGREE = 0.02
"""Two steps between voxels agree within this share of their length: about a degree."""


def _header(path: Path) -> dict[str, Any]:
    with path.open("rb") as file:
        compressed = file.read(2) == GZIP_MAGIC
    with (gzip.open if compressed else open)(path, "rb") as file:
        data = file.read(max(_HEADER_BYTES))
    for version, size in enumerate(_HEADER_BYTES):
        for order in "<>":
            if np.frombuffer(data, f"{order}i4", 1)[0] == size:
                header: dict[str, Any] = {"order": order, "size": size, "encoding": "gzip" if compressed else "raw"}
                for name, places in _FIELDS.items():
                    kind, offset = places[version]
                    header[name] = np.frombuffer(data, np.dtype(order + kind), 1, offset)[0].tolist()
                if not 1 <= header["dim"][0] <= 7:
                    raise damaged(path)
                header["shape"] = (*header["dim"][1 : header["dim"][0] + 1], 1, 1, 1)
                return header
    raise damaged(path, "it does not begin with a NIfTI header")


def count_volumes(path: Path) -> int:
    return math.prod(_header(path)["shape"][3:])


def data_file(path: Path) -> Path:
    if path.suffix.lower() != ".hdr":
        return path
    return sibling(path, f"{path.stem}.img") or path.with_suffix(".img")


def read(path: Path) -> Stored:
    header = _header(path)
    if header["magic"] not in (b"n+1", b"n+2", b"ni1", b"ni2"):
        raise RefusedError(f"{path} is Analyze, not NIfTI, and does not tell left from right. Export it as NIfTI.")
    if header["datatype"] not in _TYPES:
        raise RefusedError(f"{path} holds colours or another kind of value (type {header['datatype']}), not a scan.")
    shape = (*header["shape"][:3], math.prod(header["shape"][3:]))
    dtype = np.dtype(header["order"] + _TYPES[header["datatype"]])
    source = data_file(path)
    skip = max(int(header["vox_offset"]), header["size"] + 4 if source == path else 0)
    voxels = read_block(source, shape, dtype, skip=skip, encoding=header["encoding"])
    slope, intercept = np.nan_to_num(header["scaling"], posinf=0, neginf=0)
    if slope and (slope, intercept) != (1, 0):
        voxels = voxels.astype(np.result_type(dtype, np.float32), copy=False)
        voxels *= slope
        voxels += intercept
    to_ras, warnings = _placement(header, shape)
    # ITK and others write a 2D image with whatever plane it had as the axial one.
    if header["dim"][0] == 2 and not to_ras[2, :2].any():
        return as_picture(voxels, np.linalg.norm(to_ras[:3, :3], axis=0), "NIfTI", (FLAT_FILE,))
    return Stored(voxels, to_ras, "NIfTI", warnings)


def _placement(header: dict[str, Any], shape: tuple[int, ...]) -> tuple[np.ndarray, tuple[str, ...]]:
    """Directions and origin from the sform or the qform, and voxel sizes from pixdim, as in ITK's NiftiImageIO."""
    sform = np.vstack([header["srow"], [0, 0, 0, 1]]) if header["sform_code"] > 0 else None
    spacing = np.nan_to_num(np.abs(header["pixdim"][1:4]), posinf=0)
    if sform is not None:
        if shape[2] == 1 and not sform[:3, 2].any():
            normal = np.cross(sform[:3, 0], sform[:3, 1])
            sform[:3, 2] = normal / np.linalg.norm(normal) * (spacing[2] or 1)
        spacing[header["dim"][0] :] = 0
        spacing = np.where(spacing, spacing, np.linalg.norm(sform[:3, :3], axis=0))
    spacing[2] = spacing[2] or float(shape[2] == 1)
    qform = _qform(header, spacing) if header["qform_code"] > 0 else None

    warnings = []
    if sform is not None and (qform is None or _prefers_sform(header, sform, qform)):
        used, chosen = "sform", sform
    elif qform is not None:
        used, chosen = "qform", qform
    else:
        used, chosen = "", LPS_TO_RAS
        warnings.append(NO_ORIENTATION)
    to_ras = affine(chosen[:3, :3] / np.linalg.norm(chosen[:3, :3], axis=0) * spacing, chosen[:3, 3])
    if sform is not None and qform is not None and not _agree(sform, qform, shape):
        warnings.append(
            f"The file's two orientations (qform and sform) disagree. The {used} was used, as Slicer does. "
            "Check the orientation and the voxel size."
        )
    elif sform is not None and not _agree(sform, to_ras, shape):
        warnings.append("The file's voxel size (pixdim) disagrees with its sform. pixdim was used, as Slicer does.")
    to_ras[:3] *= _UNITS_MM.get(header["xyzt_units"] & 7, 1)
    return to_ras, tuple(warnings)


def _qform(header: dict[str, Any], spacing: np.ndarray) -> np.ndarray:
    vector = np.array(header["quatern"])
    rest = 1 - vector @ vector
    if rest < 1e-7:  # a half turn, as nifti1_io.c rounds it
        vector, rest = vector / np.linalg.norm(vector), 0
    cross = np.cross(np.eye(3), vector)
    rotation = np.eye(3) + 2 * math.sqrt(rest) * cross + 2 * cross @ cross
    return affine(rotation * spacing * [1, 1, -1 if header["pixdim"][0] < 0 else 1], header["qoffset"])


def _prefers_sform(header: dict[str, Any], sform: np.ndarray, qform: np.ndarray) -> bool:
    units = sform[:3, :3] / np.linalg.norm(sform[:3, :3], axis=0)
    square = np.allclose(units @ units.T, np.eye(3), rtol=0, atol=ITK_TOLERANCE)
    return square and (header["sform_code"] == _SCANNER_FRAME or np.allclose(sform, qform, rtol=0, atol=ITK_TOLERANCE))


def _agree(one: np.ndarray, other: np.ndarray, shape: tuple[int, ...]) -> bool:
    """Whether two matrices differ by no more than rounding or a slight shear."""
    spacing = np.linalg.norm(other[:3, :3], axis=0)
    *steps, origin = np.linalg.norm((one - other)[:3], axis=0)
    return bool(origin <= spacing.min() and (steps <= AXES_AGREE * spacing)[np.array(shape[:3]) > 1].all())
