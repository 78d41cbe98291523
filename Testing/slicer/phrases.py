"""Rewrites Resources/phrases.py, after a parameter's text has changed: `python -m Testing.slicer.phrases`."""

import json
from pathlib import Path

from cordseg.dti.parameters import SIDES, Parameters
from cordseg.dti.phantom import make_phantom
from cordseg.dti.pipeline import Pipeline
from cordseg.workflows import WORKFLOWS

PATH = Path(__file__).resolve().parents[2] / "Resources" / "phrases.py"
HEAD = '''"""The panels' texts that come from cordseg, for lupdate to collect. Written by Testing/slicer/phrases.py."""

# ruff: noqa: E501
from slicer.i18n import translate

# fmt: off
'''


def phrases():
    for workflow in WORKFLOWS.values():
        for spec in (*workflow.options.specs().values(), *workflow.parameters.specs().values()):
            yield from (spec.label, spec.help)
    yield from SIDES
    for method in Parameters.specs()["method"].choices:
        yield from Pipeline(make_phantom(slices=1).image, Parameters(method=method)).run().stages


def text():
    literals = (json.dumps(phrase, ensure_ascii=False) for phrase in dict.fromkeys(phrases()))
    return HEAD + "".join(f'translate("cordseg", {literal})\n' for literal in literals)


if __name__ == "__main__":
    PATH.write_text(text(), encoding="utf-8")
