"""The limits on input, and the refusals that every reader shares."""

import json
import logging
import math
import threading
import warnings
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from cordseg.errors import RefusedError

MAX_VOXELS = 300_000_000
"""Over all volumes. A whole-spine 3D scan at 0.5 mm has about 200 million."""
MAX_VOLUMES = 5_000
MAX_FILES = 50_000
"""In one scan's folder. A large study has a few thousand."""
MAX_TEXT_BYTES = 8 << 20
"""A header, a parameter file, a gradient table or a corrections file."""


def check_size(path: Path, shape: Iterable[int]) -> None:
    """Refuse a claimed shape, before anything is allocated for it."""
    sizes = [int(size) for size in shape]
    claimed = " x ".join(map(str, sizes))
    if min(sizes) < 1:
        raise damaged(path, f"its header gives the size as {claimed}")
    if math.prod(sizes) > MAX_VOXELS:
        raise RefusedError(f"{path} claims {claimed} voxels, over the limit of {MAX_VOXELS:,}.")


def damaged(path: Path, how: str = "") -> RefusedError:
    return RefusedError(f"{path} is damaged or cut short{how and ': ' + how}. Copy or export it again.")


class _Quiet:
    """Silences warnings and the DICOM libraries' logs, which quote values: a patient's name may be one.

    Both are settings of the whole process, so the first thread to enter changes them and the last restores them.
    """

    def __init__(self) -> None:
        self._lock, self._readers, self._undo = threading.Lock(), 0, ExitStack()

    def __enter__(self) -> None:
        with self._lock:
            if not self._readers:
                self._undo.enter_context(warnings.catch_warnings(action="ignore"))
                for logger in map(logging.getLogger, ("pydicom", "highdicom")):
                    self._undo.callback(setattr, logger, "propagate", logger.propagate)
                    self._undo.callback(setattr, logger, "handlers", logger.handlers or [logging.NullHandler()])
                    logger.propagate, logger.handlers = False, [logging.NullHandler()]
            self._readers += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._readers -= 1
            if not self._readers:
                self._undo.close()


quiet = _Quiet()


@contextmanager
def parsing(path: Path) -> Iterator[None]:
    """Turn whatever a parser raises on a bad file into a refusal that names it.

    The libraries raise many types, and their messages and warnings may quote a patient's details: none is passed on.
    """
    try:
        with quiet:
            yield
    except (RefusedError, ImportError):
        raise
    except MemoryError:
        raise RefusedError(f"There is not enough memory to read {path}.") from None
    except Exception as error:
        if isinstance(error, OSError) and error.filename:
            raise RefusedError(f"{error.filename} cannot be read: {error.strerror}.") from None
        raise damaged(path) from None


def read_text(path: Path) -> str:
    """A text in any form of Unicode."""
    try:
        return decoded(_text_bytes(path))
    except UnicodeError:
        raise RefusedError(f"The letters in {path} are not Unicode text. Save it as UTF-8.") from None


def read_numbers(path: Path) -> str:
    """A text of which only numbers and ASCII keywords are used, so that its code page makes no difference."""
    return decoded(_text_bytes(path), errors="replace")


def decoded(data: bytes, encoding: str | None = None, errors: str = "strict") -> str:
    """UTF-8, -16 or -32, as its first bytes say, unless an encoding is named. No code page is ever guessed."""
    return data.decode(encoding or json.detect_encoding(data), errors).removeprefix("\N{BYTE ORDER MARK}")


def _text_bytes(path: Path) -> bytes:
    with parsing(path):
        if path.stat().st_size > MAX_TEXT_BYTES:
            raise RefusedError(f"{path} is over the limit of {MAX_TEXT_BYTES >> 20} MB for a text file.")
        return path.read_bytes()
