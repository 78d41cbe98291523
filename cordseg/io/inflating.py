"""Compressed voxels, inflated no further than their header allows."""

import bz2
import gzip
import io
from collections.abc import Sequence
from pathlib import Path
from typing import BinaryIO

from cordseg.io.guards import damaged

SLOW_TO_INFLATE_BYTES = 64 << 20
"""Past this, finding out by inflating that a file is cut short keeps the user waiting."""
TRAILING_BYTES = 1 << 20
"""What a compressed stream may hold after the voxels."""


def inflated(path: Path, file: BinaryIO, lengths: Sequence[int], *, bzip2: bool = False) -> io.BytesIO:
    """The stream that begins where `file` stands, and should have one of these lengths. Its checksum is verified."""
    if not bzip2 and min(lengths) > SLOW_TO_INFLATE_BYTES and not _gzip_may_hold(file, lengths):
        raise damaged(path, "it does not end where its header says")
    stream, data = bz2.BZ2File(file) if bzip2 else gzip.GzipFile(fileobj=file), io.BytesIO()
    while data.write(stream.read(TRAILING_BYTES)):
        if data.tell() >= max(lengths) + TRAILING_BYTES:
            raise damaged(path, "it holds more voxels than its header says")
    data.seek(0)
    return data


def _gzip_may_hold(file: BinaryIO, lengths: Sequence[int]) -> bool:
    """A gzip stream ends with its length, modulo 2^32. Block compressors, which set FEXTRA, give the last block's."""
    start = file.tell()
    in_blocks = bool(file.read(4)[3] & gzip.FEXTRA)
    file.seek(-4, io.SEEK_END)
    stated = int.from_bytes(file.read(4), "little")
    file.seek(start)
    return in_blocks or any((stated - length) % 2**32 < TRAILING_BYTES for length in lengths)
