"""A block of voxels in a plain or compressed file: the part that NIfTI and NRRD share."""

import bz2
import gzip
import io
import math
from pathlib import Path
from typing import Any

import numpy as np

from cordseg.io.guards import check_size, damaged

GZIP_MAGIC = b"\x1f\x8b"
CHUNK_BYTES = 1 << 22
SLOW_TO_INFLATE_BYTES = 64 << 20
"""Past this, finding out by inflating that a file is cut short keeps the user waiting."""
TRAILING_BYTES = 1 << 20
"""What a compressed stream may hold after the voxels."""


def read_block(
    path: Path, shape: tuple[int, ...], dtype: np.dtype, *, start: int = 0, skip: int = 0, encoding: str = "raw"
) -> np.ndarray:
    """Voxels with the first axis fastest. The stream begins at byte `start`, and the voxels `skip` bytes into it."""
    check_size(path, shape)
    count = math.prod(shape)
    needed = skip + count * dtype.itemsize
    if skip < 0:
        raise damaged(path, "its voxels would begin before it does")
    with path.open("rb") as file:
        if encoding == "raw":
            held = path.stat().st_size - start
            if held < needed:
                raise damaged(path, f"it holds {held:,} bytes where its header needs {count * dtype.itemsize:,}")
            return np.fromfile(file, dtype, count, offset=start + skip).reshape(shape, order="F")
        if encoding == "gzip" and needed > SLOW_TO_INFLATE_BYTES and not _gzip_may_hold(file, start, needed):
            raise damaged(path, "it does not end where its header says")
        file.seek(start)
        data = np.empty(count * dtype.itemsize, np.uint8)
        stream: Any = gzip.GzipFile(fileobj=file) if encoding == "gzip" else bz2.BZ2File(file)
        stream.seek(skip)
        for first in range(0, len(data), CHUNK_BYTES):
            chunk = data[first : first + CHUNK_BYTES]
            if stream.readinto(chunk) < len(chunk):
                raise damaged(path, "it holds fewer voxels than its header says")
        # The checksum is verified only on reaching the end.
        if len(stream.read(TRAILING_BYTES)) == TRAILING_BYTES:
            raise damaged(path, "it holds more voxels than its header says")
        return data.view(dtype).reshape(shape, order="F")


def _gzip_may_hold(file: io.BufferedReader, start: int, needed: int) -> bool:
    """A gzip stream ends with its length, modulo 2^32. Block compressors, which set FEXTRA, give the last block's."""
    file.seek(start + 3)
    in_blocks = bool(file.read(1)[0] & 4)
    file.seek(-4, io.SEEK_END)
    return in_blocks or (int.from_bytes(file.read(4), "little") - needed) % 2**32 < TRAILING_BYTES
