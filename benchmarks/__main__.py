"""Time every feature on a usual input and on one with ten times the voxels, and set the figures beside their targets.

The inputs are generated phantoms. The output is Markdown; the exit status is 1 if a target is missed.
It runs on Linux and macOS.
"""

import argparse
import os
import platform
import sys
import tempfile
from pathlib import Path

from benchmarks.bench import Bench
from benchmarks.sections import SECTIONS


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("sections", nargs="*", metavar="SECTION", help=f"{', '.join(SECTIONS)}; all by default")
    parser.add_argument("--repeats", type=int, default=3, help="each time is the best of this many (default 3)")
    parser.add_argument("--scans", type=int, default=60, help="in the cohort (default 60; the target speaks of 500)")
    parser.add_argument("--cpu", action="store_true", help="processor time instead of wall time, for a busy machine")
    arguments = parser.parse_args()
    if unknown := set(arguments.sections) - set(SECTIONS):
        parser.error(f"there is no section {min(unknown)}")

    print(f"Python {platform.python_version()} on {platform.system()} {platform.machine()}, {os.cpu_count()} cores.")
    print(f"{'Processor' if arguments.cpu else 'Wall'} time, the best of {arguments.repeats}.")
    print("Memory is the peak of the whole process, with its imports and its input.")
    print("Work in proportion to the voxels grows ten times, so other load on the machine can push it past that bar.")
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(Path(scratch), arguments.repeats, arguments.cpu, arguments.scans)
        for name in arguments.sections or SECTIONS:
            print(f"\n## {name.capitalize()}\n\n{SECTIONS[name].__doc__}\n", flush=True)
            SECTIONS[name](bench)
    bench.print_targets()
    return int(any(target.holds is False for target in bench.targets))


if __name__ == "__main__":
    sys.exit(main())
