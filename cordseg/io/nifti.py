"""NIfTI-1 and NIfTI-2, read by nibabel and placed in the patient by the rule of Slicer's ITK.

SimpleITK does not serve: it loses the plane of a 2D file, rejects a slightly sheared one, does not read NIfTI-2, and
does not tell when the two matrices disagree.
"""

import gzip
import math
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from cordseg.errors import RefusedError
from cordseg.io.formats import sibling
from cordseg.io.guards import check_size, damaged
from cordseg.io.inflating import inflated
from cordseg.io.packages import library
from cordseg.io.stored import FLAT_FILE, LPS_TO_RAS, NO_ORIENTATION, Stored, affine, as_picture

_UNITS_MM = {1: 1e3, 3: 1e-3}
_SCANNER_FRAME = 1
ITK_TOLERANCE = 1e-4
"""Within this, ITK takes axes to be square and two matrices to be one."""
AXES_AGREE = 0.02
"""Two steps between voxels agree within this share of their length: about a degree."""


def _nibabel(path: Path) -> ModuleType:
    return library("nibabel", f"Reading {path}")


def _is_gzip(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(2) == b"\x1f\x8b"


def _header(path: Path) -> Any:
    """As it is stored: `nibabel.load` would mend it unasked, and go by the file's name."""
    nibabel = _nibabel(path)
    with (gzip.open if _is_gzip(path) else open)(path, "rb") as file:
        start = file.read(nibabel.Nifti2Header.sizeof_hdr)
    for kind in (nibabel.Nifti2Header, nibabel.Nifti1Header):
        if kind.may_contain_header(start):
            header = kind(start[: kind.sizeof_hdr], check=False)
            if header["sizeof_hdr"] == kind.sizeof_hdr and 1 <= header["dim"][0] <= 7:
                return header
    if nibabel.AnalyzeHeader.may_contain_header(start):
        raise RefusedError(f"{path} is Analyze, not NIfTI, and does not tell left from right. Export it as NIfTI.")
    raise damaged(path, "it does not begin with a NIfTI header")


def _shape(header: Any) -> tuple[int, ...]:
    sizes = (*header.get_data_shape(), 1, 1, 1)
    return (*sizes[:3], math.prod(sizes[3:]))


def count_volumes(path: Path) -> int:
    return _shape(_header(path))[3]


def grid(path: Path) -> tuple[tuple[int, ...], np.ndarray]:
    """The three spatial sizes and the matrix to RAS, from the header alone."""
    header = _header(path)
    return _shape(header)[:3], _placed(header, np.empty(0)).to_ras


def data_file(path: Path) -> Path:
    if path.suffix.lower() != ".hdr":
        return path
    return sibling(path, f"{path.stem}.img") or path.with_suffix(".img")


def read(path: Path) -> Stored:
    header = _header(path)
    dtype = header.get_data_dtype()
    if dtype.kind not in "iufc":
        raise RefusedError(f"{path} holds colours or another kind of value (type {header['datatype']}), not a scan.")
    voxels = _stored_values(path, header)
    slope, intercept = np.nan_to_num([float(header["scl_slope"]), float(header["scl_inter"])], posinf=0, neginf=0)
    if slope and (slope, intercept) != (1, 0):
        voxels = voxels.astype(np.result_type(dtype, np.float32), copy=False)
        voxels *= slope
        voxels += intercept
    return _placed(header, voxels)


def _stored_values(path: Path, header: Any) -> np.ndarray:
    source, shape, dtype = data_file(path), _shape(header), header.get_data_dtype()
    check_size(source, shape)
    offset = max(header.get_data_offset(), header.single_vox_offset if source == path else 0)
    length, compressed = offset + math.prod(shape) * dtype.itemsize, _is_gzip(path)
    with source.open("rb") as file:
        if not compressed and (held := source.stat().st_size) < length:
            raise damaged(source, f"it holds {held:,} bytes where its header needs {length:,}")
        if compressed:  # nibabel would hold a second copy, and not verify the checksum
            return np.ndarray(shape, dtype, inflated(source, file, [length]).getbuffer(), offset, order="F")
        return _nibabel(path).volumeutils.array_from_file(shape, dtype, file, offset, mmap=False)


def _placed(header: Any, voxels: np.ndarray) -> Stored:
    to_ras, warnings = _placement(header, _shape(header))
    # ITK and others write a 2D image with whatever plane it had as the axial one.
    if header["dim"][0] == 2 and not to_ras[2, :2].any():
        return as_picture(voxels, np.linalg.norm(to_ras[:3, :3], axis=0), "NIfTI", (FLAT_FILE,))
    return Stored(voxels, to_ras, "NIfTI", warnings, states_handedness=NO_ORIENTATION not in warnings)


def _placement(header: Any, shape: tuple[int, ...]) -> tuple[np.ndarray, tuple[str, ...]]:
    """Directions and origin from the sform or the qform, and voxel sizes from pixdim, as in ITK's NiftiImageIO."""
    sform = header.get_sform() if header["sform_code"] > 0 else None
    spacing = np.nan_to_num(np.abs(header["pixdim"][1:4], dtype=float), posinf=0)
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
    to_ras[:3] *= _UNITS_MM.get(int(header["xyzt_units"]) & 7, 1)
    return to_ras, tuple(warnings)


def _qform(header: Any, spacing: np.ndarray) -> np.ndarray:
    """With the values mended that ITK accepts and nibabel does not: a sign of 0, and a quaternion rounded past 1."""
    header, parts = header.copy(), ("quatern_b", "quatern_c", "quatern_d")
    header["pixdim"][:4] = [-1 if header["pixdim"][0] < 0 else 1, *spacing]
    length = max(1, math.hypot(*(header[part] for part in parts)))
    for part in parts:
        header[part] /= length
    return header.get_qform()


def _prefers_sform(header: Any, sform: np.ndarray, qform: np.ndarray) -> bool:
    units = sform[:3, :3] / np.linalg.norm(sform[:3, :3], axis=0)
    square = np.allclose(units @ units.T, np.eye(3), rtol=0, atol=ITK_TOLERANCE)
    return square and (header["sform_code"] == _SCANNER_FRAME or np.allclose(sform, qform, rtol=0, atol=ITK_TOLERANCE))


def _agree(one: np.ndarray, other: np.ndarray, shape: tuple[int, ...]) -> bool:
    """Whether two matrices differ by no more than rounding or a slight shear."""
    spacing = np.linalg.norm(other[:3, :3], axis=0)
    *steps, origin = np.linalg.norm((one - other)[:3], axis=0)
    return bool(origin <= spacing.min() and (steps <= AXES_AGREE * spacing)[np.array(shape[:3]) > 1].all())
