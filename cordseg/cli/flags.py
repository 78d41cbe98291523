"""Flags that several commands share. Those of a workflow derive from its parameters and its reader's options."""

import argparse
from pathlib import Path
from typing import Any

from cordseg.parameters import BaseParameters, Spec, short_name
from cordseg.workflow import AnyWorkflow


def add_out(parser: argparse.ArgumentParser, *, required: bool = True) -> None:
    parser.add_argument(
        "-o", "--out", type=Path, required=required, help="The folder to write to. It is made if need be."
    )


def add_dicom(parser: argparse.ArgumentParser) -> None:
    text = "Also write a segmentation, a structured report and pictures as DICOM, into dicom/. They name the patient."
    parser.add_argument("--dicom", action="store_true", help=text)


def flag_of(name: str, spec: Spec) -> str:
    return f"--{short_name(name, spec).replace('_', '-')}"


def add_settings(parser: argparse.ArgumentParser, workflow: AnyWorkflow) -> None:
    reading, usual, rare = map(
        parser.add_argument_group, ("reading the scan", "parameters", "parameters seldom needed")
    )
    for kind in (workflow.options, workflow.parameters):
        for name, spec in kind.specs().items():
            group = reading if kind is workflow.options else rare if spec.rare else usual
            add_setting(group, kind, name)


def add_setting(group: Any, kind: type[BaseParameters], name: str) -> None:
    spec, default = kind.specs()[name], getattr(kind, name)
    scope = f" Only with --method {spec.method}." if spec.method else ""
    text = f"{spec.help}{scope}" + (f" Default: {default}." if default or isinstance(default, bool) else "")
    group.add_argument(flag_of(name, spec), dest=name, help=text.replace("%", "%%"), **_form(spec, default))


def _form(spec: Spec, default: Any) -> dict[str, Any]:
    if isinstance(default, bool):
        return {"action": argparse.BooleanOptionalAction}
    if spec.choices:
        return {"choices": spec.choices}
    if isinstance(default, str):
        return {"metavar": "FILE" if spec.names_file else "TEXT"}
    return {"type": type(default), "metavar": spec.unit.replace("%", "percent").upper() or "N"}


def settings_of(arguments: argparse.Namespace, workflow: AnyWorkflow) -> dict[str, Any]:
    return {name: getattr(arguments, name) for name in (*workflow.options.specs(), *workflow.parameters.specs())}
