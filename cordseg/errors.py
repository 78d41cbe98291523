"""The one error that users are meant to see."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_NO_MEMORY = re.compile("allocate memory|bad.alloc|failed to map segment|paging file is too small|start new thread")
"""The words of the C library, ITK, the loaders of Linux and Windows, and Python."""


class RefusedError(Exception):
    """The input cannot be used. The message is a plain sentence that names the cause and, if there is one, the fix."""


class OutOfMemoryError(RefusedError):
    """The input may well be sound, but this computer cannot hold the work on it."""


class CannotWriteError(RefusedError):
    """Nothing is wrong with the input, and nothing was changed."""


@contextmanager
def reworded(rewrite: Callable[[str], str]) -> Iterator[None]:
    """Change the message of any refusal, and leave no trace of the old one."""
    try:
        yield
    except RefusedError as refusal:
        refusal.args = (rewrite(str(refusal)),)
        raise refusal from None


@contextmanager
def within_memory() -> Iterator[None]:
    """Turn running out of memory into a refusal, in whichever way a library reports it."""
    try:
        yield
    except (MemoryError, OSError, ImportError, RuntimeError) as error:
        if not (isinstance(error, MemoryError) or _NO_MEMORY.search(str(error))):
            raise
        raise OutOfMemoryError(
            "There is not enough memory to finish this scan. Close other programs, run fewer --jobs, or crop the scan."
        ) from None
