"""Write one input: `python -m benchmarks.inputs PATH usual|large`, where the path's name is a key of `WRITERS`."""

import gzip
import pickle
import sys
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image as Picture
from pydicom import uid

from cordseg.cervical.phantom import Phantom, make_phantom
from cordseg.image import Image
from Testing.io.dicoms import write_dicom
from Testing.io.scans import reordered
from Testing.io.writers import patch, write_bruker, write_nifti, write_nrrd, write_varian

NECKS: dict[str, dict[str, Any]] = {
    "usual": {},  # 320 x 320 x 13
    "large": {"pixel_mm": 220 / 506, "slices": 52, "slice_mm": 3.33 / 4},
    "3d": {"pixel_mm": 1, "field_mm": 384, "slices": 52, "slice_mm": 1},
    "coarse": {"pixel_mm": 256 / 149, "field_mm": 256, "slices": 30, "slice_mm": 256 / 149},
    "fine": {"pixel_mm": 0.8, "field_mm": 256, "slices": 64, "slice_mm": 0.8},  # 320 x 320 x 64
}
AXIAL_SLABS: dict[str, dict[str, Any]] = {"usual": {}, "large": {"pixel_mm": 0.27, "slices": 9, "slice_mm": 1.1}}
MOUSE_SLICES = {"usual": 3, "large": 30}
SERIES_IN_STUDY = 10


def narrowed(size: str) -> Phantom:
    return make_phantom(stenosis={"C5-C6": 0.5}, **NECKS[size])


def neck(size: str) -> Image:
    image = narrowed(size).image
    image = reordered(image, (tuple(np.abs(image.to_ras[:3, :3]).argmax(axis=1)[[1, 2, 0]]), (False,) * 3))
    return replace(image, voxels=image.voxels[84:300]) if size == "3d" else image


def mouse(size: str) -> Image:
    from cordseg.dti import phantom

    return phantom.make_phantom(size=256, slices=MOUSE_SLICES[size]).image


def phantom(path: Path, size: str) -> Image:
    """In 12 bits, as scanners store it. It is kept, for the other formats."""
    make = mouse if path.name.startswith("dwi") else neck
    kept = path.with_name(f"{make.__name__}.pickle")
    if not kept.exists():
        image = make(size)
        kept.write_bytes(pickle.dumps(replace(image, voxels=(image.voxels / image.voxels.max() * 4000).round())))
    return pickle.loads(kept.read_bytes())


def write_study(image: Image, path: Path) -> None:
    for number in range(SERIES_IN_STUDY):
        write_dicom(image, path / str(number), number=number, EchoTime=10 if number else 95)


def write_both_planes(image: Image, path: Path) -> None:
    """With an axial series that has a slab at each disc, in the size that names the folder."""
    size = path.parent.name
    write_dicom(image, path / "sagittal", FrameOfReferenceUID="2.25.9")
    for n, slab in enumerate(narrowed(size).axial(**AXIAL_SLABS[size]).slabs):
        tags = {"SeriesDescription": "t2_tse_tra", "FrameOfReferenceUID": "2.25.9", "ImageComments": str(n)}
        write_dicom(slab, path / "axial" / str(n), number=3, **tags)


def write_pictures(image: Image, path: Path) -> None:
    path.mkdir()
    for n, plane in enumerate(image.voxels.T):
        Picture.fromarray((plane / 16).astype("u1")).save(path / f"{n}.png", compress_level=1)


def write_oversized(image: Image, path: Path) -> None:
    patch(write_nifti(image, path, "i2"), 42, np.array([30_000] * 3, "<i2"))


def write_truncated(image: Image, path: Path) -> None:
    """Nearly all of a file of 640 x 640 x 640 voxels, which is near the limit."""
    header = write_nifti(image, path.with_suffix(""), "i2")
    patch(header, 42, np.array([640] * 3, "<i2"))
    with gzip.open(path, "wb", 1) as file:
        file.write(header.read_bytes()[:352])
        for _ in range(640):
            file.write(bytes(2 * 640 * 640))
    path.write_bytes(path.read_bytes()[:-1000])


def write_corrupt(image: Image, path: Path) -> None:
    patch(path, write_nifti(image, path, "i2").stat().st_size - 1000, bytes(100))


def write_corrupt_jpeg(image: Image, path: Path) -> None:
    patch(max(write_dicom(image, path, uid.JPEGLosslessSV1).iterdir()), 9000, bytes(4000))


WRITERS: dict[str, Callable[[Image, Path], object]] = {
    "t2.nii": lambda image, path: write_nifti(image, path, "i2"),
    "t2.nii.gz": lambda image, path: write_nifti(image, path, "i2"),
    "t2.nrrd": lambda image, path: write_nrrd(image, path, "i2"),
    "t2-dicom": write_dicom,
    "t2-study": write_study,
    "t2-both-planes": write_both_planes,
    "t2-enhanced": lambda image, path: write_dicom(image, path, multiframe=True),
    "t2-jpeg-lossless": lambda image, path: write_dicom(image, path, uid.JPEGLosslessSV1),
    "t2-jpeg-2000": lambda image, path: write_dicom(image, path, uid.JPEG2000Lossless),
    "t2-rle": lambda image, path: write_dicom(image, path, uid.RLELossless),
    "t2-pictures": write_pictures,
    "dwi.nii.gz": lambda image, path: write_nifti(image, path, "i2"),
    "dwi.nrrd": lambda image, path: write_nrrd(image, path, "i2", list_axis=0),
    "dwi-dicom": write_dicom,
    "dwi-bruker": write_bruker,
    "dwi-varian": write_varian,
    "oversized.nii": write_oversized,
    "truncated.nii.gz": write_truncated,
    "corrupt.nii.gz": write_corrupt,
    "corrupt-jpeg": write_corrupt_jpeg,
}

if __name__ == "__main__":
    target = Path(sys.argv[1])
    target.parent.mkdir(exist_ok=True)
    WRITERS[target.name](phantom(target, sys.argv[2]), target)
