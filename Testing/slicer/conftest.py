from pathlib import Path

import pytest
import slicer

from Testing.host import application
from Testing.host.view import SliceView

ROOT = Path(__file__).resolve().parents[2]
application.start()


@pytest.fixture(autouse=True)
def scene():
    """An empty scene. The test fails if a slot or an observer raised, or VTK complained."""
    yield slicer.mrmlScene
    slicer.app.processEvents()
    slicer.mrmlScene.Clear()
    slicer.app.processEvents()
    application.raise_errors()


@pytest.fixture(scope="session")
def views():
    """`views("Yellow")` is that slice view, rendered."""
    made = {}
    return lambda name: made.get(name) or made.setdefault(name, SliceView(name))


@pytest.fixture
def open_module():
    """`open_module("CervicalCordSeg")` gives a new widget, entered and on screen."""
    opened = []

    def open_(name):
        (module,) = application.load_modules(ROOT / name)
        opened.append(module)
        return module.open()

    yield open_
    for module in opened:
        module.close()


@pytest.fixture
def reopen_scene(tmp_path):
    """Save the scene as a bundle, close it and open it again."""

    def reopen():
        bundle = str(tmp_path / "scene.mrb")
        assert slicer.mrmlScene.WriteToMRB(bundle)
        slicer.mrmlScene.Clear()
        slicer.app.processEvents()
        assert slicer.mrmlScene.ReadFromMRB(bundle, True)
        slicer.app.processEvents()

    return reopen


@pytest.fixture
def user(open_module, views):
    from Testing.slicer.cervical import Reviewer

    return Reviewer(open_module("CervicalCordSeg"), views("Yellow"))
