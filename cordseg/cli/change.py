"""`cordseg change`: what changed between visits."""

import argparse
import sys
from pathlib import Path
from typing import Any

from cordseg.cli.flags import add_out


def add_to(commands: Any) -> None:
    parser = commands.add_parser(
        "change",
        help="Find what changed between one patient's visits.",
        description="Compare the results of one patient's visits, level by level. A change counts only if it is "
        "greater than two scans of an unchanged neck would show.",
    )
    parser.add_argument("before", type=Path, metavar="BEFORE", help="The result folder of the first visit.")
    parser.add_argument("after", type=Path, nargs="+", metavar="AFTER", help="Those of the later visits, in order.")
    add_out(parser)
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> int:
    from cordseg.follow_up import change
    from cordseg.visits.writing import CHANGE_PAGE

    found = change([arguments.before, *arguments.after], arguments.out)
    print(found.finding)
    for warning in found.warnings:
        print(f"Review: {warning}", file=sys.stderr)
    print(f"Status: {found.status}. Page: {arguments.out / CHANGE_PAGE}")
    return 0
