"""A small U-Net, run in numpy, that reads a straightened neck. `training/edges` trains it."""

from functools import cache
from pathlib import Path

import numpy as np
from scipy import ndimage

WEIGHTS = Path(__file__).with_name("network.npz")
WIDTHS = (16, 32, 48, 64, 64)
"""Channels at each scale; each has half the rows and columns of the one before."""
OUTPUTS = ("sac front", "cord front", "cord back", "sac back", "cord", "lesion", "in slice")
SHADING_ROWS = 20


def features(values: np.ndarray) -> np.ndarray:
    """A strip, shape (rows, 64), against the running signal of its middle half: linear and logarithmic, as channels."""
    level = ndimage.gaussian_filter1d(values[:, 16:48].mean(1), SHADING_ROWS, mode="reflect")
    relative = (values / np.maximum(level, 0.02)[:, None]).clip(0, 5)
    return np.stack([relative - 1, np.log(relative + 0.15)], -1).astype(np.float32)


@cache
def _weights() -> dict[str, np.ndarray]:
    with np.load(WEIGHTS) as stored:
        return {name: array.astype(np.float32) for name, array in stored.items()}


def _mixed(name: str, image: np.ndarray) -> np.ndarray:
    return image @ _weights()[name][0, 0] + _weights()[f"{name} bias"]


def _convolved(name: str, image: np.ndarray) -> np.ndarray:
    """3 x 3, then rectified. In the flattened image each neighbour is a plain offset, so nothing is copied."""
    rows, columns, channels = image.shape
    padded = np.zeros((rows + 3, columns + 2, channels), np.float32)
    padded[1:-2, 1:-1] = image
    flat, count = padded.reshape(-1, channels), rows * (columns + 2)
    total = np.tile(_weights()[f"{name} bias"], (count, 1))
    for row, column in np.ndindex(3, 3):
        total += flat[row * (columns + 2) + column :][:count] @ _weights()[name][row, column]
    return np.maximum(total, 0, out=total).reshape(rows, columns + 2, -1)[:, :columns]


def log_odds(values: np.ndarray) -> np.ndarray:
    """For each of `OUTPUTS`, a picture of the strip's shape. An edge's odds are against the rest of its row."""
    image = np.pad(features(values), ((0, -len(values) % 2 ** (len(WIDTHS) - 1)), (0, 0), (0, 0)), "reflect")
    skipped = []
    for scale in range(len(WIDTHS)):
        if scale:
            skipped.append(image)
            image = (image[::2, ::2] + image[1::2, ::2] + image[::2, 1::2] + image[1::2, 1::2]) / 4
        image = _convolved(f"second {scale}", _convolved(f"first {scale}", image))
    for scale in reversed(range(len(skipped))):
        image = _convolved(f"merge {scale}", skipped[scale] + _mixed(f"lift {scale}", image).repeat(2, 0).repeat(2, 1))
    return np.moveaxis(_mixed("head", _convolved("last", image))[: len(values)], -1, 0)
