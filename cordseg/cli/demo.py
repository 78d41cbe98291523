"""`cordseg demo`: both workflows on built-in phantoms."""

import argparse
from typing import Any

from cordseg.cli.flags import add_out
from cordseg.cli.scan import tell
from cordseg.workflows import CERVICAL, DTI

NARROWED_NECK = {"stenosis": {"C4-C5": 0.25, "C5-C6": 0.55}, "signal_change": {"C5-C6": 0.6}}


def add_to(commands: Any) -> None:
    purpose = "Run both workflows on built-in phantoms: a narrowed neck into OUT, and a contused mouse into OUT/dti."
    parser = commands.add_parser("demo", help="Run both workflows on built-in phantoms.", description=purpose)
    add_out(parser)
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> int:
    from cordseg.api import segment

    for workflow, folder, name, look in (
        (CERVICAL, arguments.out, "Phantom of a narrowed neck", NARROWED_NECK),
        (DTI, arguments.out / "dti", "Phantom of a contused mouse cord", {}),
    ):
        print(name)
        image = workflow.part("phantom").make_phantom(**look).image
        tell(segment(workflow, image, folder, None, {}, name), folder)
        print()
    return 0
