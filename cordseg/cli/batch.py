"""`cordseg batch`: a cohort."""

import argparse
import sys
from collections import Counter
from pathlib import Path
from typing import Any

from cordseg.cli.flags import add_dicom, add_out, add_setting, add_settings, settings_of
from cordseg.workflows import WORKFLOWS

SOME_UNUSABLE = 1
LOG_INTERVAL_S = 10
"""Between progress lines that go to a log rather than a terminal."""


def add_to(commands: Any) -> None:
    purpose = "Run a cohort on all cores, and gather its tables. Run again, it does only what is missing or changed."
    batch = commands.add_parser("batch", help="Run a cohort, and gather its tables.", description=purpose)
    workflows = batch.add_subparsers(title="workflows", metavar="WORKFLOW", required=True)
    for workflow in WORKFLOWS.values():
        parser = workflows.add_parser(workflow.name, help=workflow.purpose, description=purpose)
        inputs = "Scans, folders of scans, BIDS trees, or study sheets: CSV with path, subject, group and day."
        parser.add_argument("inputs", type=Path, nargs="+", metavar="INPUT", help=inputs)
        add_out(parser)
        place = parser.add_mutually_exclusive_group()
        place.add_argument("-j", "--jobs", type=int, metavar="N", help="How many scans at once. Default: one a core.")
        place.add_argument("--scheduler", metavar="ADDRESS", help="Run on the Dask cluster with this scheduler.")
        parser.add_argument("--encoding", metavar="NAME", help="The code page of a sheet that is not Unicode: cp1251.")
        add_dicom(parser)
        for name in workflow.cohort_options.specs():
            add_setting(parser, workflow.cohort_options, name)
        add_settings(parser, workflow)
        parser.set_defaults(run=run, workflow=workflow)


def run(arguments: argparse.Namespace) -> int:
    from tqdm import tqdm

    from cordseg.batch.cohort import INDEX
    from cordseg.batch.run import run_batch

    bar, kept = None, 0

    def progress(finished: int, reused: int, total: int) -> None:
        nonlocal bar, kept
        if bar is None:
            bar = tqdm(total=total, unit="scan", mininterval=0.1 if sys.stderr.isatty() else LOG_INTERVAL_S)
        bar.update(finished - bar.n)
        kept = reused

    def remark(text: str) -> None:
        tqdm.write(text, file=sys.stderr)

    chosen = {
        name: getattr(arguments, name)
        for name in ("jobs", "scheduler", "encoding", "dicom", *arguments.workflow.cohort_options.specs())
    }
    chosen |= settings_of(arguments, arguments.workflow)
    try:
        entries = run_batch(
            arguments.workflow.name, arguments.inputs, arguments.out, progress=progress, remark=remark, **chosen
        )
    finally:
        if bar is not None:
            bar.close()
    unusable = [entry for entry in entries if not entry.has_result]
    for entry in unusable:
        print(f"{entry.name}: {entry.status}. {entry.warnings[0]}", file=sys.stderr)
    counts = Counter(entry.status if entry.excluded is None else "excluded" for entry in entries)
    states = ", ".join(f"{count} {state}" for state, count in sorted(counts.items()))
    print(f"{len(entries)} scan{'s' * (len(entries) > 1)}: {states}." + (f" Done already: {kept}." if kept else ""))
    page = arguments.out / INDEX
    for entry in entries:
        page = entry.veil.cover(page)
    print(f"Page: {page}")
    return SOME_UNUSABLE if unusable else 0
