"""Time the cervical module in the Slicer application's own window: `make time-slicer SLICER=... [SCAN=...]`.

With no scan it uses a clinical study and a 3D volume of the phantom. Times are CPU milliseconds: the median, and the
longest. `follow` is from a move of the mouse until the outlines are new, and `release` from letting go until the
figures and the panel are. Drawing is paused meanwhile and timed apart, since it depends on the graphics card.
"""

import os
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import slicer

from cordseg.cervical.phantom import make_phantom
from cordseg.workflows import CERVICAL
from Testing.application import window

DRAGS, MOVES = 5, 3


def milliseconds(action: Callable[[], object]) -> float:
    with slicer.util.RenderBlocker():
        start = time.process_time()
        action()
        slicer.app.processEvents()
        return 1000 * (time.process_time() - start)


def drags(panel: Any, role: str, view_name: str) -> str:
    view, follows, releases = window.SliceView(view_name), [], []
    for number in range(DRAGS):
        before = panel.logic.corrections
        start = np.array(panel.logic.study.find(role).GetNthControlPointPositionWorld(1))
        path = np.linspace(start, start + 1.5 * (-1) ** number * view.axes[0], MOVES + 1)[1:]
        view.grab(start)
        follows += [milliseconds(partial(view.move, world)) for world in path]
        releases.append(milliseconds(partial(view.release, path[-1])))
        assert not panel.actions.message.text and panel.logic.corrections != before
    figures = (f"{np.median(times):.0f} ({max(times):.0f})" for times in (follows, releases))
    return "{}: follow {}, release {}".format(role, *figures)


def report(panel: Any, title: str) -> None:
    print(f"  {title}")
    for role, view in (("posterior", "Yellow"), ("bodies", "Yellow"), ("section_cord", "Red")):
        if panel.logic.study.find(role):
            print("   ", drags(panel, role, view))


def main() -> None:
    slicer.util.mainWindow().resize(*window.SCREEN)
    panel = window.open_module("CervicalCordSeg")
    loaders: list[Callable[[], object]] = [
        lambda: panel.logic.addScan(CERVICAL.demo()[1], "Study"),
        lambda: panel.logic.addScan(make_phantom(pixel_mm=0.8, slice_mm=0.8, slices=64, field_mm=256).image, "Volume"),
    ]
    if scan := os.environ.get("SCAN"):
        loaders = [partial(panel.logic.load, scan)]
    for load in loaders:
        slicer.mrmlScene.Clear()
        load()
        window.settle()
        print(f"{panel.logic.image.shape}: Detect {milliseconds(panel.detectButton.click):.0f}")
        report(panel, "Before Confirm")
        print(f"  Confirm {milliseconds(panel.decision.confirm.click):.0f}")
        report(panel, "After Confirm")
        start = time.process_time()
        window.SliceView("Yellow").widget.sliceView().forceRender()
        print(f"  Drawing the sagittal view {1000 * (time.process_time() - start):.0f}")


if __name__ == "__main__":
    main()
