"""`cordseg compare`: agreement between segmentations."""

import argparse
from pathlib import Path
from typing import Any

from cordseg.cli.flags import add_out

DECIMALS = {"scan": 0, "segment": 0, "first": 0, "second": 0, "extent": 0, "jaccard": 3, "dice": 3, "hausdorff_mm": 2}
"""The columns that are printed."""


def add_to(commands: Any) -> None:
    parser = commands.add_parser(
        "compare",
        help="Measure the agreement between segmentations.",
        description="Jaccard, Dice and Hausdorff distance for each pair of segmentations, segment by segment. "
        "Three or more are also compared with their majority vote. Given a folder from each rater, it compares "
        "a whole cohort, and writes intraclass correlations and Bland-Altman plots.",
    )
    kinds = (
        "A result folder, a Slicer .seg.nrrd, or a label map; or a batch, or a folder of any of those. "
        "A map with one label is taken for the spinal cord."
    )
    parser.add_argument("raters", type=Path, nargs="+", metavar="SEGMENTATION", help=kinds)
    parser.add_argument("--test", type=Path, metavar="SEGMENTATION", help="One more to compare, which has no vote.")
    parser.add_argument(
        "--label",
        type=_label,
        action="append",
        default=[],
        metavar="VALUE=NAME",
        help="The segment that a value of the label maps stands for, as in 4=Hemorrhage. May be given many times.",
    )
    parser.add_argument("--pixel-size", type=float, metavar="MM", help="The width of a pixel, if masks are pictures.")
    parser.add_argument("--all-slices", action="store_true", help="Also count slices on which a rater drew nothing.")
    add_out(parser, required=False)
    parser.set_defaults(run=run)


def _label(text: str) -> tuple[int, str]:
    value, _, name = (part.strip() for part in text.partition("="))
    if not (value.isdecimal() and name):
        raise argparse.ArgumentTypeError(f"{text!r} must be a number and a name, as in 4=Hemorrhage")
    return int(value), name


def run(arguments: argparse.Namespace) -> int:
    from cordseg.comparison import AGREEMENT, PAGE, compare
    from cordseg.report.words import number

    rows = compare(
        arguments.raters,
        arguments.out,
        test=arguments.test,
        labels={value: [name for own, name in arguments.label if own == value] for value, _ in arguments.label},
        pixel_size_mm=arguments.pixel_size,
        all_slices=arguments.all_slices,
    )
    names = [name for name in DECIMALS if name in rows[0]]
    lines = [names, *([number(row[name], DECIMALS[name]) for name in names] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        print("  ".join(map(str.ljust, line, widths)).rstrip())
    if arguments.out:
        print(f"Table: {arguments.out / AGREEMENT}")
    if "scan" in names:
        print(f"Page: {arguments.out / PAGE}" if arguments.out else "For the ICC and the plots, name a folder with -o.")
    return 0
