"""`cordseg demo`: both workflows on built-in phantoms."""

import argparse
from typing import Any

from cordseg.cli.flags import add_out
from cordseg.cli.scan import tell
from cordseg.workflows import WORKFLOWS


def add_to(commands: Any) -> None:
    purpose = "Run both workflows on built-in phantoms: a narrowed neck into OUT, and a contused mouse into OUT/dti."
    parser = commands.add_parser("demo", help="Run both workflows on built-in phantoms.", description=purpose)
    add_out(parser)
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> int:
    from cordseg.api import segment

    for number, workflow in enumerate(WORKFLOWS.values()):
        folder = arguments.out / workflow.name if number else arguments.out
        name, images = workflow.demo()
        print(name)
        tell(workflow, segment(workflow, images, folder, None, {}, name), folder)
        print()
    return 0
