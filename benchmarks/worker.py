"""Run one script of `in_python` or `in_slicer` several times, and print each step's best time and peak memory.

A script is a generator. It does a step and then yields the step's name, or None after work that is not to be timed.
"""

import json
import resource
import sys
import tempfile
import time
from importlib import import_module
from pathlib import Path

from benchmarks.bench import RSS_PER_MB, Figure


def processor_seconds() -> float:
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def main(script: str, scan: str, repeats: str, cpu: str) -> None:
    module, _, function = script.partition(".")
    steps = getattr(import_module(f"benchmarks.{module}"), function)
    clock = processor_seconds if int(cpu) else time.perf_counter
    figures: dict[str, Figure] = {}
    for _ in range(int(repeats)):
        with tempfile.TemporaryDirectory() as out:
            started = clock()
            for name in steps(Path(scan), Path(out)):
                now = Figure(clock() - started, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / RSS_PER_MB)
                if name:
                    first = figures.get(name, now)
                    figures[name] = Figure(min(first.seconds, now.seconds), first.peak_mb)
                started = clock()
    print(json.dumps(figures))


if __name__ == "__main__":
    main(*sys.argv[1:])
