"""Lossless and 12-bit JPEG pixels, for which the only decoder that Slicer bundles is SimpleITK's GDCM.

GDCM can crash on damaged data, and tells of other damage only on standard error while it returns wrong pixels. So it
runs in a process of its own, on copies that hold nothing but the pixels.
"""

import re
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from pydicom import uid
from pydicom.dataset import Dataset, FileMetaDataset

from cordseg.io.guards import damaged, parsing

SYNTAXES = (uid.JPEGLossless, uid.JPEGLosslessSV1, uid.JPEGExtended12Bit)
_KEPT = ("Rows", "Columns", "SamplesPerPixel", "BitsAllocated", "BitsStored", "HighBit", "PixelRepresentation")
_DAMAGE = re.compile(rb"Corrupt JPEG data: (?![1-8] extraneous)|Premature end")
"""libjpeg's complaints, but for the few bytes of padding that sound files have."""
_DECODER = """
import os, sys, numpy, SimpleITK
for n in range(int(sys.argv[1])):
    os.write(2, b"\\0")
    numpy.save(f"{n}.npy", SimpleITK.GetArrayFromImage(SimpleITK.ReadImage(f"{n}.dcm", imageIO="GDCMImageIO")))
"""


def decode(datasets: dict[Path, Dataset]) -> dict[Path, np.ndarray]:
    """Each file's stored values."""
    if not datasets:
        return {}
    with tempfile.TemporaryDirectory() as folder:
        for n, (path, dataset) in enumerate(datasets.items()):
            with parsing(path):
                _pixels_alone(dataset).save_as(Path(folder, f"{n}.dcm"), enforce_file_format=True)
        done = subprocess.run(
            [sys.executable, "-c", _DECODER, str(len(datasets))],
            cwd=folder,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )
        before, *said = done.stderr.split(b"\0")
        if not said:
            raise ImportError(f"SimpleITK did not load: {before.decode(errors='replace')}")
        for n, (path, words) in enumerate(zip(datasets, said, strict=False), 1):
            if _DAMAGE.search(words) or (done.returncode and n == len(said)):
                raise damaged(path, "its pixels cannot be decompressed")
        return {path: np.load(Path(folder, f"{n}.npy")) for n, path in enumerate(datasets)}


def _pixels_alone(dataset: Dataset) -> Dataset:
    copy = Dataset()
    copy.file_meta = FileMetaDataset()
    copy.file_meta.TransferSyntaxUID = dataset.file_meta.TransferSyntaxUID
    copy.SOPClassUID, copy.SOPInstanceUID = uid.MultiFrameGrayscaleWordSecondaryCaptureImageStorage, "2.25.1"
    for keyword in (*_KEPT, "PixelData"):
        copy[keyword] = dataset[keyword]
    copy.NumberOfFrames = dataset.get("NumberOfFrames") or 1
    copy.PhotometricInterpretation = (
        "MONOCHROME2" if dataset.SamplesPerPixel == 1 else dataset.PhotometricInterpretation
    )
    return copy
