"""The `cordseg` command. Each subcommand imports its libraries only when it runs, so that `--help` is instant."""

import argparse
import atexit
import gc
import os
import sys
from collections.abc import Sequence

from cordseg import __version__
from cordseg.cli import batch, change, compare, demo, scan
from cordseg.errors import RefusedError, within_memory
from cordseg.io.packages import skip_unused_extras

REFUSED, INTERRUPTED = 2, 130
OBJECTS_PER_COLLECTION = 500_000
"""More than the imports make. At Python's 700, searching those for cycles takes a tenth of a command's time."""


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="cordseg",
        description="Segment and measure the spinal cord on cervical T2 and diffusion MRI.",
        epilog="For research; not a medical device. To see it work: cordseg demo -o demo",
    )
    parser.add_argument("--version", action="version", version=f"cordseg {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for command in (scan, batch, compare, change, demo):
        command.add_to(commands)
    return parser


def main(words: Sequence[str] | None = None) -> int:
    arguments = build_parser().parse_args(words)
    # Our matrices are small: starting the linear algebra library's threads costs more than they save.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    skip_unused_extras()
    gc.set_threshold(OBJECTS_PER_COLLECTION)
    atexit.register(gc.freeze)  # Or the interpreter searches every library's objects once more as it exits.
    if hasattr(sys.stdout, "reconfigure"):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        with within_memory():
            return arguments.run(arguments)
    except RefusedError as refusal:
        print(f"cordseg: {refusal}", file=sys.stderr)
        return REFUSED
    except KeyboardInterrupt:
        print("cordseg: interrupted. Finished results are whole; run the command again to go on.", file=sys.stderr)
        return INTERRUPTED
