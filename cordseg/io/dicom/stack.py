"""A series' frames as a volume on an even grid, or the reason why they make none."""

from collections import Counter, defaultdict
from pathlib import Path

import numpy as np

from cordseg.errors import RefusedError
from cordseg.io.dicom.frames import Frame
from cordseg.io.dicom.mosaics import unpacked
from cordseg.io.dicom.origins import origin_of
from cordseg.io.dicom.pixels import read_pixels
from cordseg.io.dicom.series import Series
from cordseg.io.gradients import UNWEIGHTED_B, rotated
from cordseg.io.guards import check_size, damaged
from cordseg.io.options import ScanOptions
from cordseg.io.slices import even_step, group_by_position, picture_spacing
from cordseg.io.stored import LPS_TO_RAS, Stored, affine, as_picture


def stack_anatomy(path: Path, series: Series, options: ScanOptions) -> Stored:
    (frames, doubts), first, source = unpacked(series.frames), series.first, f"DICOM {series}"
    pixel_mm, slice_mm = first.pixel_mm, first.slice_mm or options.slice_spacing_mm
    if pixel_mm is None or (first.cosines is None and options.pixel_size_mm):
        pixel_mm = picture_spacing(path, options)[:2]
    if first.cosines is None:  # a screen capture, or a scan stripped of its geometry
        doubt = (
            "The DICOM files do not say how the scan lies in the body, so they are read as sagittal pictures. "
            f"Check that a pixel is {pixel_mm[0]:.3g} mm wide."
        )
        return as_picture(_voxels(path, _in_order(frames)), np.append(pixel_mm, slice_mm), source, (doubt,))
    places = {str(frame.position) for frame in frames}
    if len(places) == 1 and (first.position is None or len(frames) > 1):
        doubt = f"The DICOM files do not say where the slices lie, so they are taken in order, {slice_mm:.3g} mm apart."
        to_ras = _to_ras(first.cosines, pixel_mm, np.cross(*first.cosines) * slice_mm, np.zeros(3))
        doubts = (f"{doubt} Left and right may be swapped.",) * (len(frames) > 1)
        return Stored(_voxels(path, _in_order(frames)), to_ras, source, doubts)
    slices, to_ras = _grid(path, series, frames, pixel_mm)
    if (repeats := max(map(len, slices))) > 1:
        raise RefusedError(f"{path}: {series} has {repeats} images of the same slice. Give one volume.")
    return Stored(_voxels(path, slices), to_ras, source, doubts, origin=origin_of(slices))


def _in_order(frames: list[Frame]) -> list[list[Frame]]:
    """A slice for each frame. Where the header gives no order, that of the files' names stays."""
    ordered = sorted(frames, key=lambda frame: (frame.number("SliceLocation"), frame.number("InstanceNumber")))
    return [[frame] for frame in ordered]


def stack_diffusion(path: Path, series: Series) -> Stored:
    # A weighted image without a direction is one that the scanner computed, such as the trace.
    frames = [frame for frame in series.frames if frame.b_value <= UNWEIGHTED_B or frame.b_matrix.any()]
    if not any(frame.b_value > UNWEIGHTED_B for frame in frames):
        raise RefusedError(
            f"{path}: {series} has no b-values and directions, in the standard DICOM tags or the maker's own. "
            "If it is a diffusion scan, export it with its private tags, or give it as NIfTI with its gradient table."
        )
    unchecked = tuple({frame.weighting.doubt for frame in frames} - {""})
    frames, doubts = unpacked(frames)
    slices, to_ras = _grid(path, series, frames, frames[0].pixel_mm)
    counts = Counter(map(len, slices))
    if len(counts) > 1:
        raise RefusedError(f"{path}: {series} lacks images: its slices have from {min(counts)} to {max(counts)} each.")
    volumes = [_by_weighting(frames) for frames in slices]
    if any(volume.keys() != volumes[0].keys() for volume in volumes):
        raise RefusedError(
            f"{path}: the slices of {series} differ in their gradients. Convert it to NIfTI with dcm2niix."
        )
    slices = [[volume[key] for key in volumes[0]] for volume in volumes]
    matrices = rotated(np.array([frame.b_matrix for frame in slices[0]]), LPS_TO_RAS[:3, :3])
    return Stored(
        _voxels(path, slices), to_ras, f"DICOM {series}", doubts + unchecked, matrices, origin=origin_of(slices)
    )


def _by_weighting(frames: list[Frame]) -> dict[tuple[bytes, int], Frame]:
    """One slice's frames in the order taken, by b-matrix and repeat: makers do not keep one order for all slices."""
    repeats: dict[bytes, int] = defaultdict(int)
    keyed = {}
    for frame in sorted(frames, key=lambda frame: (frame.number("InstanceNumber"), frame.index)):
        weighting = frame.b_matrix.round().astype(int).tobytes()
        repeats[weighting] += 1
        keyed[weighting, repeats[weighting]] = frame
    return keyed


def _grid(
    path: Path, series: Series, frames: list[Frame], pixel_mm: np.ndarray | None
) -> tuple[list[list[Frame]], np.ndarray]:
    """The frames of each slice, in order along the normal, and the matrix to RAS."""
    first = frames[0]
    if first.cosines is None or pixel_mm is None:
        raise RefusedError(f"{path}: {series} does not record its pixel size or its plane.")
    for frame in frames:
        own_mm = frame.pixel_mm
        if frame.position is None or (own_mm is not None and not np.allclose(own_mm, pixel_mm, 1e-3)):
            raise damaged(frame.path, "it lacks its position, or its pixel size is not that of its series")
    positions, normal = np.array([frame.position for frame in frames]), np.cross(*first.cosines)
    groups = group_by_position(positions, normal)
    step = even_step(f"{path}: {series}", positions[[group[0] for group in groups]], normal, first.slice_mm)
    to_ras = _to_ras(first.cosines, pixel_mm, step, positions[groups[0][0]])
    return [[frames[n] for n in group] for group in groups], to_ras


def _to_ras(cosines: np.ndarray, pixel_mm: np.ndarray, step: np.ndarray, origin: np.ndarray) -> np.ndarray:
    return LPS_TO_RAS @ affine(np.column_stack([cosines.T * pixel_mm, step]), origin)


def _voxels(path: Path, slices: list[list[Frame]]) -> np.ndarray:
    rows, columns = slices[0][0].shape
    check_size(path, (columns, rows, len(slices), len(slices[0])))
    frames = [frame for volume in zip(*slices, strict=True) for frame in volume]
    return read_pixels(frames).reshape(-1, len(slices), rows, columns).T
