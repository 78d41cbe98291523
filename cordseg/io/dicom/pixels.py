"""The frames' pixels, decoded and rescaled."""

from collections import defaultdict
from pathlib import Path

import numpy as np
from pydicom import uid
from pydicom.dataset import Dataset
from pydicom.pixels import apply_color_lut, get_decoder, pixel_array

from cordseg.errors import RefusedError
from cordseg.io.dicom import jpeg
from cordseg.io.dicom.frames import Frame, read_header
from cordseg.io.guards import parsing

_GREY = {"SamplesPerPixel": 1, "PhotometricInterpretation": "MONOCHROME2"}
"""What an MR image is if its header no longer says."""


def read_pixels(frames: list[Frame]) -> np.ndarray:
    """Shape (frames, rows, columns), with bright meaning strong."""
    shape = frames[0].shape
    files: dict[Path, list[int]] = defaultdict(list)
    for n, frame in enumerate(frames):
        files[frame.path].append(n)
    datasets = {path: _with_pixels(frames[numbers[0]]) for path, numbers in files.items()}
    apart = jpeg.decode({path: dataset for path, dataset in datasets.items() if _syntax(dataset) in jpeg.SYNTAXES})
    pixels = np.empty((len(frames), *shape), np.float32)
    for path, dataset in datasets.items():
        with parsing(path):
            stored = apart.pop(path) if path in apart else _decode(path, dataset)
            if dataset.PhotometricInterpretation == "PALETTE COLOR":
                stored = apply_color_lut(stored, dataset)
            stored = stored.reshape(int(dataset.get("NumberOfFrames") or 1), dataset.Rows, dataset.Columns, -1)
            for n in files[path]:
                samples = stored[frames[n].index]
                samples = tile.cut_from(samples) if (tile := frames[n].tile) else samples
                pixels[n] = samples[..., 0] if samples.shape[2] == 1 else samples.mean(axis=2)
                pixels[n] *= frames[n].number("RescaleSlope") or 1
                pixels[n] += frames[n].number("RescaleIntercept")
            dataset.pop("PixelData", None)
    if frames[0].get("PhotometricInterpretation") == "MONOCHROME1":
        np.subtract(pixels.max(), pixels, out=pixels)
    return pixels


def _with_pixels(frame: Frame) -> Dataset:
    """The survey of a study may have stopped short of the pixels."""
    with parsing(frame.path):
        dataset = frame.dataset if "PixelData" in frame.dataset else read_header(frame.path)
        for keyword, usual in _GREY.items():
            if not dataset.get(keyword):
                setattr(dataset, keyword, usual)
        return dataset


def _syntax(dataset: Dataset) -> uid.UID:
    """A file saved without its preamble names none, and is not compressed."""
    if "TransferSyntaxUID" not in dataset.file_meta:
        implicit, _ = dataset.original_encoding
        dataset.file_meta.TransferSyntaxUID = uid.ImplicitVRLittleEndian if implicit else uid.ExplicitVRLittleEndian
    return dataset.file_meta.TransferSyntaxUID


def _decode(path: Path, dataset: Dataset) -> np.ndarray:
    syntax = _syntax(dataset)
    try:
        available = get_decoder(syntax).is_available
    except NotImplementedError:
        available = False
    if not available:
        name = syntax.name if syntax.keyword else "a maker's own"
        raise RefusedError(f"{path} is compressed in a way that cannot be read ({name}). Export it uncompressed.")
    return pixel_array(dataset)
