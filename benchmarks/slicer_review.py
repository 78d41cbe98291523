"""Time the cervical module's panel under the mouse.

    python -m benchmarks.slicer_review [SCAN]       on the test host
    make time-slicer SLICER=... [SCAN=...]          in the application's own window

With no scan it uses a clinical study and a 3D volume of the phantom. Times are wall milliseconds: the median, and the
longest. `follow` is from a move of the mouse until the outlines are new, and `release` from letting go until the
figures and the panel are. Rendering the views is left out, since it depends on the graphics card. The brush needs the
application.
"""

import os
import sys
import time
from collections.abc import Callable
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import slicer

from cordseg.cervical.phantom import make_phantom
from cordseg.workflows import CERVICAL

DRAGS, MOVES = 6, 3
IN_APPLICATION = hasattr(slicer, "app")
HANDLES = {"posterior": "Yellow", "bodies": "Yellow", "section_cord": "Red"}
"""The roles of those that are dragged, and their views."""


def milliseconds(action: Callable[[], object]) -> float:
    with slicer.util.RenderBlocker() if IN_APPLICATION else nullcontext():
        start = time.perf_counter()
        action()
        slicer.app.processEvents()
        return 1000 * (time.perf_counter() - start)


def drags(panel: Any, role: str, view: Any) -> str:
    follows, releases = [], []
    for number in range(DRAGS):
        before = panel.logic.corrections
        start = np.array(panel.logic.study.find(role).GetNthControlPointPositionWorld(1))
        across = slicer.util.arrayFromVTKMatrix(view.node.GetSliceToRAS())[:3, 0]
        path = np.linspace(start, start + 1.5 * (-1) ** number * across, MOVES + 1)[1:]
        view.grab(start)
        follows += [milliseconds(partial(view.move, world)) for world in path]
        releases.append(milliseconds(partial(view.release, path[-1])))
        assert not panel.actions.message.text and panel.logic.corrections != before
    figures = (f"{np.median(times):.0f} ({max(times):.0f})" for times in (follows, releases))
    return "{}: follow {}, release {}".format(role, *figures)


def strokes(panel: Any, view: Any) -> str:
    times = []
    panel.sections.paint.click()
    for number in range(DRAGS):
        before = panel.logic.corrections
        start = np.array(panel.logic.study.find("section_cord").GetNthControlPointPositionWorld(number))
        view.grab(start)
        times.append(milliseconds(partial(view.release, start)))
        assert not panel.actions.message.text and panel.logic.corrections != before
    return f"brush: release {np.median(times):.0f} ({max(times):.0f})"


def open_panel() -> tuple[Any, dict[str, Any]]:
    """The module's widget, and the slice views by name."""
    if IN_APPLICATION:
        from Testing.application import window

        slicer.util.mainWindow().resize(*window.SCREEN)
        return window.open_module("CervicalCordSeg"), {name: window.WindowView(name) for name in HANDLES.values()}
    from Testing.host import application
    from Testing.host.view import SliceView

    (module,) = application.load_modules(Path(__file__).resolve().parents[1] / "CervicalCordSeg")
    views = {name: SliceView(name) for name in set(HANDLES.values())}
    return module.open(), views


def main(scan: str | None) -> None:
    panel, views = open_panel()
    loaders: list[Callable[[], object]] = [
        lambda: panel.logic.addScan(CERVICAL.demo()[1], "Study"),
        lambda: panel.logic.addScan(make_phantom(pixel_mm=0.8, slice_mm=0.8, slices=64, field_mm=256).image, "Volume"),
    ]
    for load in [partial(panel.logic.load, scan)] if scan else loaders:
        slicer.mrmlScene.Clear()
        load()
        slicer.app.processEvents()
        print(panel.logic.image.shape)
        for button in (panel.detectButton, panel.decision.confirm):
            print(f"  {button.text} {milliseconds(button.click):.0f}, and then")
            for role, view in HANDLES.items():
                if panel.logic.study.find(role):
                    print("   ", drags(panel, role, views[view]))
        if IN_APPLICATION and panel.logic.sections.measured:
            print("   ", strokes(panel, views["Red"]))


if __name__ == "__main__":
    main(os.environ.get("SCAN") if IN_APPLICATION else next(iter(sys.argv[1:]), None))
