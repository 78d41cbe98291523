"""The reference tables of docs/command-line.md, from the parsers. `python -m Testing.cli.reference` rewrites them."""

import argparse
from pathlib import Path

from cordseg.cli import build_parser
from cordseg.cli.flags import flag_of
from cordseg.workflows import WORKFLOWS

DOCS = Path(__file__).parents[2] / "docs"
PAGE = DOCS / "command-line.md"
MARK = "<!-- From here on, made by: python -m Testing.cli.reference -->\n"


def commands(parser):
    return next(action.choices for action in parser._actions if isinstance(action, argparse._SubParsersAction))


def table(title, headings, rows):
    lines = [headings, ["---"] * len(headings), *rows]
    return f"\n### {title}\n\n" + "".join(f"| {' | '.join(line)} |\n" for line in lines)


def argument_rows(parser, skipped=()):
    for action in parser._actions:
        if action.dest not in ("help", *skipped):
            value = "" if action.nargs == 0 else (action.metavar or action.dest.upper()) + "..." * (action.nargs == "+")
            yield f"`{' '.join(filter(None, [', '.join(action.option_strings), value]))}`", action.help


def setting_rows(workflow):
    for kind in (workflow.options, workflow.parameters):
        for name, spec in kind.specs().items():
            default, flag = getattr(kind, name), flag_of(name, spec)
            flags = f"`{flag}`, `--no-{flag[2:]}`" if isinstance(default, bool) else f"`{flag}`"
            values = (
                f"{spec.limits[0]:g} to {spec.limits[1]:.10g} {spec.unit}" if spec.limits else ", ".join(spec.choices)
            )
            scope = f" Only for `{spec.method}`." if spec.method else ""
            yield flags, f"`{name}`", str(default), values.strip(), spec.help + scope


def current_page():
    parsers, text = commands(build_parser()), ""
    for name, workflow in WORKFLOWS.items():
        settings = [*workflow.options.specs(), *workflow.parameters.specs()]
        text += table(f"`cordseg {name}`", ("Argument", "Meaning"), argument_rows(parsers[name], settings))
        text += table(f"Settings of `{name}`", ("Flag", "Name", "Default", "Values", "Meaning"), setting_rows(workflow))
    batch = argument_rows(commands(parsers["batch"])["dti"], settings)
    text += table("`cordseg batch cervical` and `cordseg batch dti`", ("Argument", "Meaning"), batch)
    text += table("`cordseg compare`", ("Argument", "Meaning"), argument_rows(parsers["compare"]))
    return PAGE.read_text(encoding="utf-8").partition(MARK)[0] + MARK + text


if __name__ == "__main__":
    PAGE.write_text(current_page(), encoding="utf-8")
