"""One writer at a time in a folder, among threads, processes and computers.

The locks are the operating system's, so one ends with its process, however that ends.
"""

import errno
import os
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TypeVar

from cordseg.errors import RefusedError

T = TypeVar("T")

POLL_S = 0.05
RETRY_PAUSES_S = (0.02, 0.1, 0.3, 0.6) if sys.platform == "win32" else ()

_held: set[tuple[int, Path]] = set()
"""By thread, so that a holder may take its lock again."""

if sys.platform == "win32":
    import msvcrt

    def _take(descriptor: int) -> None:
        msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)

    def _release(descriptor: int, path: Path) -> None:
        with suppress(OSError):
            msvcrt.locking(descriptor, msvcrt.LK_UNLCK, 1)
        os.close(descriptor)
        with suppress(OSError):  # It stays while the next writer has it open.
            path.unlink()

else:
    import fcntl

    def _take(descriptor: int) -> None:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)

    def _release(descriptor: int, path: Path) -> None:
        with suppress(OSError):
            path.unlink()
        os.close(descriptor)


@contextmanager
def holding(path: Path, wait_s: float, busy: RefusedError) -> Iterator[bool]:
    """Hold a lock file, which exists only meanwhile, and yield whether this thread did not hold it already.

    `busy` is raised if another has it for longer than `wait_s`.
    """
    key = (threading.get_ident(), path.resolve())
    if key in _held:
        yield False
        return
    deadline = time.monotonic() + wait_s
    while (descriptor := _try(path)) is None:
        if time.monotonic() >= deadline:
            raise busy
        time.sleep(POLL_S)
    _held.add(key)
    try:
        yield True
    finally:
        _held.remove(key)
        _release(descriptor, path)


def _try(path: Path) -> int | None:
    # One that a colleague's killed run has left may be theirs alone to write.
    access = os.O_RDONLY if path.exists() and not os.access(path, os.W_OK) else os.O_RDWR
    descriptor = patiently(lambda: os.open(path, access | os.O_CREAT, 0o666))
    try:
        _take(descriptor)
        # The last holder may have removed the file after it was opened here.
        if os.path.samestat(os.fstat(descriptor), path.stat()):
            return descriptor
    except OSError as error:
        if error.errno not in (errno.EAGAIN, errno.EACCES, errno.ENOENT, errno.ESTALE):
            return descriptor  # A file system with no locks, as on some clusters, must still be usable.
    os.close(descriptor)
    return None


def patiently(action: Callable[[], T]) -> T:
    """Windows refuses a file while any program has it open, as a virus scanner has each new one for a moment."""
    for pause_s in RETRY_PAUSES_S:
        with suppress(PermissionError):
            return action()
        time.sleep(pause_s)
    return action()
