"""Workers on a Dask cluster. They need cordseg installed, and the scans and the batch folder at the same paths."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from cordseg import __version__
from cordseg.batch.pool import Mapper
from cordseg.errors import RefusedError

CONNECT_TIMEOUT_S = 10


def _look_around(folder: Path) -> tuple[str, bool]:
    return __version__, folder.is_dir()


@contextmanager
def cluster_workers(address: str, folder: Path) -> Iterator[Mapper]:
    try:
        from distributed import Client, KilledWorker, as_completed
    except ImportError as error:
        raise RefusedError("--scheduler needs Dask. Install it with: pip install distributed") from error
    try:
        client = Client(address, timeout=CONNECT_TIMEOUT_S, set_as_default=False)
    except (OSError, ValueError) as error:
        raise RefusedError(f"No Dask scheduler answers at {address}: {error}") from error

    def spread(function: Callable[[Any], Any], items: Sequence[Any]) -> Iterator[tuple[int, Any]]:
        # Dask would look inside a dataclass for tasks; a partial function is opaque to it.
        futures = {client.submit(partial(function, item), pure=False): index for index, item in enumerate(items)}
        for future in as_completed(futures, loop=client.loop):
            try:
                answer = future.result()
            except KilledWorker:
                answer = None
            except CancelledError as error:
                raise RefusedError(
                    f"The Dask scheduler at {address} was lost. Run the batch again to go on."
                ) from error
            yield futures.pop(future), answer

    with client:
        for worker, answer in client.run(_look_around, folder, on_error="return").items():
            if answer != (__version__, True):
                raise RefusedError(f"The Dask worker {worker} needs cordseg {__version__}, and must see {folder}.")
        yield spread
