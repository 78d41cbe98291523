"""A neck's scan together with what goes with it: an axial series, from its study or another file, and masks."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from cordseg.errors import RefusedError
from cordseg.image import AXIAL, SCAN, AngledImage, Image, Images, transform
from cordseg.io.formats import Format, identify
from cordseg.io.guards import parsing
from cordseg.io.options import NO_AXIAL, StudyOptions
from cordseg.io.reading import read_scan
from cordseg.io.stored import to_image
from cordseg.origin import Origin


def read_neck(path: Path, options: StudyOptions, files: list[Path] | None = None) -> Images:
    """`scan`, then those of `axial`, `cord_mask` and `canal_mask` that there are. `files` lists a DICOM study."""
    masks = {"cord_mask": options.cord_mask, "canal_mask": options.canal_mask}
    planes = _read_planes(path, options, files)
    return {**planes, **{name: _read_mask(Path(file)) for name, file in masks.items() if file}}


def _read_mask(path: Path) -> Image:
    with parsing(path):
        if identify(path)[0] not in (Format.NIFTI, Format.NRRD):
            raise RefusedError(f"{path} cannot serve as a mask. Give a NIfTI or NRRD file.")
    return read_scan(path)


def _read_planes(path: Path, options: StudyOptions, files: list[Path] | None) -> Images:
    """`scan`, and `axial` if there is a second series. A doubt about the axial one says that it is about that."""
    scan, axial = _read_study(path, options, files)
    if options.axial and options.axial_series.lower() != NO_AXIAL:
        axial = _read_axial(Path(options.axial), options)
    if not axial:
        return {SCAN: _as_one(scan)}
    if len(scan) > 1 or not scan[0].facing_known:
        raise RefusedError(f"An axial series goes only with a sagittal scan that has a place in the body, not {path}.")
    doubts = [f"Axial series: {doubt}" for doubt in axial[0].warnings if doubt not in scan[0].warnings]
    doubts += doubts_about_pair(scan[0], axial)
    return {SCAN: scan[0], AXIAL: _as_one([replace(slab, warnings=tuple(doubts)) for slab in axial])}


def _as_one(slabs: list[Image]) -> Image | AngledImage:
    return slabs[0] if len(slabs) == 1 else AngledImage(tuple(slabs))


def _read_study(path: Path, options: StudyOptions, files: list[Path] | None) -> tuple[list[Image], list[Image]]:
    with parsing(path):
        kind, place = identify(path) if files is None else (Format.DICOM, path)
        if kind is not Format.DICOM:
            return [read_scan(path, pixel_size_mm=options.pixel_size_mm, slice_spacing_mm=options.slice_spacing_mm)], []
        from cordseg.io.dicom import planes

        scan, axial = ([to_image(place, slab) for slab in own] for own in planes.read_planes(place, options, files))
        return scan, axial


def _read_axial(path: Path, options: StudyOptions) -> list[Image]:
    with parsing(path):
        kind, place = identify(path)
        if kind is Format.DICOM:
            from cordseg.io.dicom import planes

            return [to_image(place, slab) for slab in planes.read_axial(place, options)]
        if kind is Format.PICTURE or not (image := read_scan(path)).facing_known or not _has_axial_slices(image):
            raise RefusedError(f"{path} is not an axial series with a place in the body.")
        return [image]


def _has_axial_slices(image: Image) -> bool:
    """Whether no axis is much coarser than the one along the body, as one is in a sagittal or coronal stack."""
    spacing_mm = image.spacing_mm
    along = np.abs(image.to_ras[2, :3] / spacing_mm).argmax()
    return bool(spacing_mm.max() < 2 * spacing_mm[along] and np.delete(image.shape, along).min() > 1)


def doubts_about_pair(scan: Image, axial: list[Image]) -> list[str]:
    """Levels pass from one to the other by position, which holds only within one sitting."""
    one, other = scan.origin, axial[0].origin
    if one and other and _sitting(one) != _sitting(other):
        return [
            "By their headers, the sagittal and the axial series are not from one sitting. "
            "Check that both are this patient's, and check each section's level."
        ]
    heights = [_heights_mm(image) for image in (scan, *axial)]
    if not any(low < heights[0][1] and heights[0][0] < high for low, high in heights[1:]):
        return ["The axial series lies outside the sagittal scan. Check that both are from one sitting."]
    return []


def _sitting(origin: Origin) -> tuple[str, ...]:
    return origin.frame_of_reference_uid or origin.study_uid, *origin.patient.key


def _heights_mm(image: Image) -> tuple[float, float]:
    """The lowest and the highest of its corners."""
    heights = transform(image.to_ras, np.array([*np.ndindex(2, 2, 2)]) * image.shape - 0.5)[:, 2]
    return heights.min(), heights.max()
