"""PNG, JPEG, TIFF and BMP pictures of sagittal slices: one, the pages of a TIFF, or a folder of them."""

from collections.abc import Callable
from itertools import islice
from pathlib import Path
from typing import TypeVar

import numpy as np
from PIL import Image, ImageOps, ImageSequence

from cordseg.errors import RefusedError
from cordseg.io.formats import Format, files_of
from cordseg.io.guards import check_size, parsing
from cordseg.io.options import ScanOptions
from cordseg.io.slices import picture_spacing
from cordseg.io.stored import Stored, as_picture

MAX_PIXELS = 8192 * 8192
"""In one picture."""
MAX_PICTURES = 2000
NEIGHBOURS_ALIKE = 0.7
"""The least correlation between neighbours in a stack. Slices 3.3 mm apart have over 0.8, two patients under 0.6."""
_CODECS = ("PNG", "JPEG", "TIFF", "BMP")
T = TypeVar("T")


def files(path: Path) -> list[Path]:
    return files_of(path, Format.PICTURE) if path.is_dir() else [path]


def read(path: Path, options: ScanOptions) -> Stored:
    spacing = picture_spacing(path, options)
    voxels = _stack(path)
    if voxels.shape[2] == 1:
        return as_picture(voxels, spacing, f"a picture with pixels of {spacing[0]:g} mm")
    source = f"{voxels.shape[2]} pictures with pixels of {spacing[0]:g} mm, taken to be {spacing[2]:g} mm apart"
    doubt = "The pictures do not look like neighbouring slices of one scan. Check that they are, in order of name."
    return as_picture(voxels, spacing, source, () if _alike(voxels) else (doubt,))


def is_stack(folder: Path) -> bool:
    """Whether a folder's pictures are the slices of one scan, rather than a scan each."""
    try:
        voxels = _stack(folder)
    except RefusedError:
        return False
    return voxels.shape[2] == len(files(folder)) > 2 and _alike(voxels)


def _stack(path: Path) -> np.ndarray:
    sizes = [(file, size) for file in files(path) for size in _each_page(file, _size)]
    first, size = sizes[0]
    if len(sizes) > MAX_PICTURES:
        raise RefusedError(f"{path} holds more pictures than the limit of {MAX_PICTURES:,}.")
    check_size(path, (*size, len(sizes)))
    for file, other in sizes:
        if other != size:
            raise RefusedError(
                f"The pictures in {path} are not one stack: {first.name} has {size[0]} x {size[1]} pixels, "
                f"and {file.name} {other[0]} x {other[1]}. Give one picture, or run a batch."
            )
    return np.stack([page for file in files(path) for page in _each_page(file, _grey)]).T[..., None]


def _each_page(path: Path, action: Callable[[Image.Image], T]) -> list[T]:
    """A TIFF has pages. Further frames in the other formats are animations or previews."""
    with parsing(path):
        try:
            # Given a path, Pillow maps the file, and Windows then keeps it locked for as long as a refusal is held.
            with path.open("rb") as file, Image.open(file, formats=_CODECS) as picture:
                pages = islice(ImageSequence.Iterator(picture), MAX_PICTURES + 1 if picture.format == "TIFF" else 1)
                return [action(page) for page in pages]
        except Image.DecompressionBombError:
            raise RefusedError(f"{path} claims more pixels than the limit of {MAX_PIXELS:,} for a picture.") from None


def _size(picture: Image.Image) -> tuple[int, int]:
    if picture.width * picture.height > MAX_PIXELS:
        raise Image.DecompressionBombError
    return picture.size


def _grey(stored: Image.Image) -> np.ndarray:
    """As a viewer shows it: turned by its orientation tag, and black where it is transparent."""
    picture = ImageOps.exif_transpose(stored)
    if picture.mode.startswith(("I", "F")):
        return np.asarray(picture)
    grey = np.asarray(picture.convert("L"))
    return grey * (np.asarray(picture.convert("RGBA"))[..., 3] > 0) if picture.has_transparency_data else grey


def _alike(voxels: np.ndarray) -> bool:
    stride = max(1, max(voxels.shape[:2]) // 64)
    slices = voxels[::stride, ::stride].reshape(-1, voxels.shape[2]).T.astype(float)
    slices -= slices.mean(axis=1, keepdims=True)
    slices /= np.linalg.norm(slices, axis=1, keepdims=True).clip(1e-30)
    return bool(np.median((slices[1:] * slices[:-1]).sum(axis=1)) >= NEIGHBOURS_ALIKE)
