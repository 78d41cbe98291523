"""Pictures that hold a volume's slices side by side, row by row: Siemens's mosaics and UIH's grids."""

import math
from dataclasses import replace

import numpy as np

from cordseg.errors import RefusedError
from cordseg.io.dicom.frames import Frame, Tile, read_header
from cordseg.io.dicom.makers import SIEMENS, UIH, numbers, private, siemens_csa
from cordseg.io.guards import MAX_FILES, damaged, parsing

_ORDER_UNKNOWN = (
    "The mosaic's private header has been removed, so its slices are taken in Siemens's usual order. "
    "Check which end of the stack is which."
)


def unpacked(frames: list[Frame]) -> tuple[list[Frame], tuple[str, ...]]:
    """A frame for each slice, and any doubt about their order."""
    slices, doubts = [], set()
    for frame in frames:
        if not (kinds := {"MOSAIC", "VFRAME"}.intersection(frame.words("ImageType"))):
            slices.append(frame)
            continue
        with parsing(frame.path):
            if "PixelData" not in frame.dataset:  # a brief survey stops short of the private header
                frame = replace(frame, dataset=(whole := read_header(frame.path)), groups=(whole,))
            tiles, doubt = _siemens(frame) if "MOSAIC" in kinds else (_uih(frame), "")
        slices += [replace(frame, tile=tile) for tile in tiles]
        doubts.add(doubt)
        if len(slices) > MAX_FILES:
            raise RefusedError(f"The mosaics at {frame.path} hold slices over the limit of {MAX_FILES:,}.")
    return slices, tuple(doubts - {""})


def _tile_shape(frame: Frame, count: int, square: bool) -> tuple[int, int]:
    if not 0 < count <= MAX_FILES:
        raise RefusedError(
            f"{frame.path} is a mosaic that no longer says how many slices it holds. Export it with its private tags."
        )
    across = math.ceil(math.sqrt(count))
    down, (rows, columns) = across if square else math.ceil(count / across), frame.shape
    if rows % down or columns % across:
        raise damaged(frame.path, f"its picture does not divide into {count} slices")
    return rows // down, columns // across


def _siemens(frame: Frame) -> tuple[list[Tile], str]:
    """The header places the whole mosaic as one large slice, centred where the first true one is."""
    csa = siemens_csa(frame.dataset)
    count = int(numbers(csa.get("NumberOfImagesInMosaic") or private(frame.dataset, 0x0019, SIEMENS, 0x0A), 1)[0])
    shape = _tile_shape(frame, count, square=True)
    if frame.pixel_mm is None or not (np.isfinite(frame.centre).all() and frame.slice_mm):
        raise damaged(frame.path, "it lacks its position or its spacing")
    corner = frame.centre - (np.array(shape[::-1]) - 1) / 2 * frame.pixel_mm @ frame.cosines
    stated = numbers(csa.get("SliceNormalVector"), 3) @ frame.normal
    step = frame.normal * frame.slice_mm * np.sign(stated or frame.normal[np.abs(frame.normal).argmax()])
    return [Tile(n, shape, corner + n * step) for n in range(count)], "" if stated else _ORDER_UNKNOWN


def _uih(frame: Frame) -> list[Tile]:
    slices = private(frame.dataset, 0x0065, UIH, 0x51) or ()
    shape = _tile_shape(frame, len(slices), square=False)
    return [Tile(n, shape, np.array(own.ImagePositionPatient, float)) for n, own in enumerate(slices)]
