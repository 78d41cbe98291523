"""A series' frames as a volume on an even grid, or the reason why they make none."""

from collections import Counter, defaultdict
from pathlib import Path

import numpy as np

from cordseg.errors import RefusedError
from cordseg.io.dicom.frames import Frame
from cordseg.io.dicom.pixels import read_pixels
from cordseg.io.dicom.series import Series
from cordseg.io.gradients import UNWEIGHTED_B, rotated
from cordseg.io.guards import check_size, damaged
from cordseg.io.options import ScanOptions
from cordseg.io.slices import even_step, group_by_position, picture_spacing
from cordseg.io.stored import LPS_TO_RAS, Stored, affine, as_picture

_CONVERT = "Convert it to NIfTI with dcm2niix."


def stack_anatomy(path: Path, series: Series, options: ScanOptions) -> Stored:
    first = series.first
    if all(first.get(keyword) is not None for keyword in ("ImageOrientationPatient", "ImagePositionPatient")):
        slices, to_ras = _grid(path, series, series.frames)
        if (repeats := max(map(len, slices))) > 1:
            raise RefusedError(f"{path}: {series} has {repeats} images of the same slice. Give one volume.")
        return Stored(_voxels(path, slices), to_ras, f"DICOM {series}")
    # A screen capture, or a scan stripped of its geometry.
    frames = sorted(series.frames, key=lambda frame: (frame.number("InstanceNumber"), frame.index))
    pixel_mm = None if options.pixel_size_mm else first.vector("PixelSpacing")
    spacing = (
        picture_spacing(path, options) if pixel_mm is None else np.append(pixel_mm[::-1], options.slice_spacing_mm)
    )
    doubt = "The DICOM files do not say how the scan lies in the body, so they are read as sagittal pictures."
    return as_picture(_voxels(path, [[frame] for frame in frames]), spacing, f"DICOM {series}", (doubt,))


def stack_diffusion(path: Path, series: Series) -> Stored:
    # A weighted image without a direction is one that the scanner computed, such as the trace.
    frames = [frame for frame in series.frames if frame.b_value <= UNWEIGHTED_B or frame.b_matrix.any()]
    if not any(frame.b_value > UNWEIGHTED_B for frame in frames):
        raise RefusedError(
            f"{path}: {series} has no b-values and directions in the standard DICOM tags. "
            "If it is a diffusion scan, convert it to NIfTI with dcm2niix, which reads the makers' private tags."
        )
    slices, to_ras = _grid(path, series, frames)
    counts = Counter(map(len, slices))
    if len(counts) > 1:
        raise RefusedError(f"{path}: {series} lacks images: its slices have from {min(counts)} to {max(counts)} each.")
    volumes = [_by_weighting(frames) for frames in slices]
    if any(volume.keys() != volumes[0].keys() for volume in volumes):
        raise RefusedError(f"{path}: the slices of {series} differ in their gradients. {_CONVERT}")
    slices = [[volume[key] for key in volumes[0]] for volume in volumes]
    matrices = rotated(np.array([frame.b_matrix for frame in slices[0]]), LPS_TO_RAS[:3, :3])
    return Stored(_voxels(path, slices), to_ras, f"DICOM {series}", b_matrices=matrices)


def _by_weighting(frames: list[Frame]) -> dict[tuple[bytes, int], Frame]:
    """One slice's frames in the order taken, by b-matrix and repeat: makers do not keep one order for all slices."""
    repeats: dict[bytes, int] = defaultdict(int)
    keyed = {}
    for frame in sorted(frames, key=lambda frame: (frame.number("InstanceNumber"), frame.index)):
        weighting = frame.b_matrix.round().astype(int).tobytes()
        repeats[weighting] += 1
        keyed[weighting, repeats[weighting]] = frame
    return keyed


def _grid(path: Path, series: Series, frames: list[Frame]) -> tuple[list[list[Frame]], np.ndarray]:
    """The frames of each slice, in order along the normal, and the matrix to RAS."""
    first = frames[0]
    if "MOSAIC" in first.words("ImageType"):
        raise RefusedError(f"{path}: {series} is a Siemens mosaic. {_CONVERT}")
    cosines, pixel_mm = first.vector("ImageOrientationPatient"), first.vector("PixelSpacing")
    if cosines is None or pixel_mm is None:
        raise RefusedError(f"{path}: {series} does not record its pixel size or its plane.")
    for frame in frames:
        own_mm = frame.vector("PixelSpacing")
        if frame.get("ImagePositionPatient") is None or own_mm is None or not np.allclose(own_mm, pixel_mm, 1e-3):
            raise damaged(frame.path, "it lacks its position, or its pixel size is not that of its series")
    across, down = (axis / np.linalg.norm(axis) for axis in cosines.reshape(2, 3))
    normal = np.cross(across, down)
    positions = np.array([frame.vector("ImagePositionPatient") for frame in frames])
    groups = group_by_position(positions, normal)
    thickness_mm = abs(first.number("SpacingBetweenSlices")) or first.number("SliceThickness")
    step = even_step(f"{path}: {series}", positions[[group[0] for group in groups]], normal, thickness_mm)
    # PixelSpacing gives the distance between rows first.
    to_lps = affine(np.column_stack([across * pixel_mm[1], down * pixel_mm[0], step]), positions[groups[0][0]])
    return [[frames[n] for n in group] for group in groups], LPS_TO_RAS @ to_lps


def _voxels(path: Path, slices: list[list[Frame]]) -> np.ndarray:
    rows, columns = slices[0][0].shape
    check_size(path, (columns, rows, len(slices), len(slices[0])))
    frames = [frame for volume in zip(*slices, strict=True) for frame in volume]
    return read_pixels(frames).reshape(-1, len(slices), rows, columns).T
