"""`cordseg cervical` and `cordseg dti`: one scan."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING, Any

from cordseg.cli.flags import add_dicom, add_out, add_settings, settings_of
from cordseg.workflow import AnyWorkflow
from cordseg.workflows import WORKFLOWS

if TYPE_CHECKING:
    from cordseg.result import Result


def add_to(commands: Any) -> None:
    for workflow in WORKFLOWS.values():
        parser = commands.add_parser(workflow.name, help=workflow.purpose, description=workflow.purpose)
        parser.add_argument("scan", type=Path, metavar="SCAN", help=workflow.scans)
        add_out(parser)
        parser.add_argument(
            "--corrections", type=Path, metavar="FILE", help="Corrections to apply, in place of OUT/corrections.json."
        )
        add_dicom(parser)
        add_settings(parser, workflow)
        parser.set_defaults(run=run, workflow=workflow)


def run(arguments: argparse.Namespace) -> int:
    from cordseg.api import segment

    settings = settings_of(arguments, arguments.workflow)
    result = segment(
        arguments.workflow, arguments.scan, arguments.out, arguments.corrections, settings, dicom=arguments.dicom
    )
    tell(arguments.workflow, result, arguments.out)
    return 0


def tell(workflow: AnyWorkflow, result: "Result", folder: Path) -> None:
    """Print the finding, the status and where the report is."""
    from cordseg.report.words import decision
    from cordseg.results import REPORT
    from cordseg.results.aliases import Veil, names_in, origins_among

    print(workflow.finding(result.summary))
    print(f"Status: {result.status}. {decision(result.corrections.confirmed, result.corrections.excluded)}")
    for warning in result.warnings:
        print(f"  - {warning}")
    print(f"Report: {Veil.over(names_in(folder), origins_among(result.images)).cover(folder) / REPORT}")
