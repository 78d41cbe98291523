"""The frames' pixels, decoded and rescaled."""

from collections import defaultdict
from pathlib import Path

import numpy as np
from pydicom.pixels import pixel_array

from cordseg.io.dicom.frames import Frame
from cordseg.io.guards import parsing


def read_pixels(frames: list[Frame]) -> np.ndarray:
    """Shape (frames, rows, columns)."""
    pixels = np.empty((len(frames), *frames[0].shape), np.float32)
    files: dict[Path, list[int]] = defaultdict(list)
    for n, frame in enumerate(frames):
        files[frame.path].append(n)
    for path, numbers in files.items():
        with parsing(path):
            decoded = pixel_array(frames[numbers[0]].dataset).reshape(-1, *frames[0].shape)
            for n in numbers:
                frame = frames[n]
                pixels[n] = decoded[frame.index] * frame.number("RescaleSlope", default=1) + frame.number(
                    "RescaleIntercept"
                )
    return pixels
