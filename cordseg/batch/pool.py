"""Worker processes on this computer.

Unlike those of `multiprocessing` and loky, one that dies takes only its own scan with it, and one that hangs can be
ended alone. All end when the batch is killed, and a user's script needs no `__main__` guard. Each is this module run
as a program, fed pickles through its pipes.
"""

import os
import pickle
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import contextmanager, suppress
from pathlib import Path
from queue import SimpleQueue
from typing import Any

from cordseg.io.packages import skip_unused_extras

ATTEMPTS = 2
"""A worker may die through no fault of its scan, as when another one takes all the memory."""
TIME_LIMIT_S = 600
"""For one scan: hundreds of times what the largest needs."""
ONE_THREAD = dict.fromkeys(("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "ITK_GLOBAL_DEFAULT_NUMBER_OF_THREADS"), "1")
NO_CONSOLE = getattr(subprocess, "CREATE_NO_WINDOW", 0)
"""Under a program with no console, such as Slicer, Windows would open one for each worker."""

Mapper = Callable[[Callable[[Any], Any], Sequence[Any]], Iterator[tuple[int, Any]]]
"""Calls a function on each item, and yields the item's index and answer as it is ready: None if its workers died."""


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class Worker:
    """One process, which starts on first use and again after it has died.

    `sys.executable` may be only a launcher, as in Slicer. So the worker first tells its own id, to be ended by.
    """

    def __init__(self) -> None:
        self._launched: Any = None
        self._id: int | None = None
        self._retired = False

    def call(self, function: Callable[[Any], Any], item: Any) -> Any:
        """The function's answer, or None if the process died on each attempt."""
        for _ in range(ATTEMPTS):
            if self._retired:
                break
            self._launched = self._launched or self._start()
            timer = threading.Timer(TIME_LIMIT_S, self._kill)
            try:
                self._id = self._id or pickle.load(self._launched.stdout)
                if self._retired:
                    break
                timer.start()
                pickle.dump((function, item), self._launched.stdin)
                self._launched.stdin.flush()
                return pickle.load(self._launched.stdout)
            except (EOFError, OSError, pickle.UnpicklingError):
                self._id = None  # It is dead, and its id may pass to another process.
                self.close()
            finally:
                timer.cancel()
        return None

    @staticmethod
    def _start() -> subprocess.Popen[bytes]:
        paths = os.pathsep.join([*(str(Path(own).absolute()) for own in sys.path), str(Path(__file__).parents[2])])
        environment = os.environ | ONE_THREAD | {"PYTHONPATH": paths}
        command, pipe = [sys.executable, "-P", "-m", __name__], subprocess.PIPE
        return subprocess.Popen(command, stdin=pipe, stdout=pipe, env=environment, creationflags=NO_CONSOLE)

    def _kill(self) -> None:
        if (launched := self._launched) and launched.poll() is None:
            if worker := self._id:
                with suppress(OSError):
                    os.kill(worker, getattr(signal, "SIGKILL", signal.SIGTERM))
            launched.kill()

    def retire(self) -> None:
        """End the call in progress. Another thread may ask this."""
        self._retired = True
        self._kill()

    def close(self) -> None:
        self._kill()
        launched, self._launched, self._id = self._launched, None, None
        if launched:
            with suppress(OSError), launched:  # Leaving closes its pipes, and waits for it.
                pass


@contextmanager
def local_workers(count: int) -> Iterator[Mapper]:
    crew = [Worker() for _ in range(count)]
    idle: SimpleQueue[Worker] = SimpleQueue()
    for worker in crew:
        idle.put(worker)
    threads = ThreadPoolExecutor(count)

    def call(function: Callable[[Any], Any], index: int, item: Any) -> tuple[int, Any]:
        worker = idle.get()
        try:
            return index, worker.call(function, item)
        finally:
            idle.put(worker)

    def spread(function: Callable[[Any], Any], items: Sequence[Any]) -> Iterator[tuple[int, Any]]:
        for future in as_completed([threads.submit(call, function, *pair) for pair in enumerate(items)]):
            yield future.result()

    try:
        yield spread
    finally:
        for worker in crew:
            worker.retire()
        threads.shutdown(cancel_futures=True)
        for worker in crew:
            worker.close()


def _serve() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    skip_unused_extras()
    # The pipes move off the standard streams, so that a library that prints or reads cannot disturb them.
    questions, answers = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    pickle.dump(os.getpid(), answers)
    answers.flush()
    waiting: SimpleQueue[Any] = SimpleQueue()

    def listen() -> None:
        try:
            while True:
                waiting.put(pickle.load(questions))
        finally:
            os._exit(0)  # The pipe closes when the batch ends, however it ends.

    threading.Thread(target=listen, daemon=True).start()
    while True:
        function, item = waiting.get()
        pickle.dump(function(item), answers)
        answers.flush()


if __name__ == "__main__":
    _serve()
