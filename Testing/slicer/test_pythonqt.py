"""The host's `qt` against what real PythonQt answered to the same snippets."""

import json
import sys

from Testing.host import pythonqt as qt

STRICTER = ("c.activated(1)", ".emit(", "setCheckState(2)", "w.kid", "b.SlicerParameterName")
"""Things that PythonQt allows and the host refuses. The product cannot use them, since its tests would fail."""


def answer(setup, snippet, monkeypatch):
    hooks = []
    monkeypatch.setattr(sys, "excepthook", lambda kind, *_: hooks.append(kind.__name__))
    names = {"qt": qt, "hooks": hooks}
    statements, _, expression = snippet.rpartition(" => ")
    try:
        exec(setup + "\n" + statements.replace("\\n", "\n"), names)
        value = eval(expression, names)
    except Exception as error:
        return "!" + type(error).__name__
    return "<callable>" if callable(value) else repr(value)[:70]


def test_the_host_is_never_laxer_than_pythonqt(shared_data, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    recorded = json.loads((shared_data.parent / "design" / "pythonqt-answers.json").read_text())
    answers = {snippet: answer(recorded["setup"], snippet, monkeypatch) for snippet in recorded["answers"]}
    for snippet, expected in recorded["answers"].items():
        refused = answers[snippet].startswith("!") and any(part in snippet for part in STRICTER)
        assert refused or answers[snippet] == expected, snippet
