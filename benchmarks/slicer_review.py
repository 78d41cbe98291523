"""Time the cervical module, on the test host, from a button or the end of a drag until its nodes and panel are new.

    python -m benchmarks.slicer_review [SCAN ...]

With no scan it uses a clinical stack and a 3D volume of the phantom. Drawing the view is left out, since the host
draws with no graphics card. Times are CPU milliseconds: the median, and the longest, of 10 drags.
"""

import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import slicer

from cordseg.cervical.phantom import make_phantom
from cordseg.io import read_scan
from Testing.host import application
from Testing.host.view import SliceView


def milliseconds(action: Callable[[], object]) -> float:
    start = time.process_time()
    action()
    slicer.app.processEvents()
    return 1000 * (time.process_time() - start)


def drags(widget: Any, role: str) -> str:
    node, times = widget.logic.study.find(role), []
    for step in range(10):
        position = np.add(node.GetNthControlPointPosition(1), np.array([0, 0.7, 0.7]) * (-1) ** step)
        node.InvokeEvent(node.PointStartInteractionEvent)
        node.SetNthControlPointPosition(1, *position)
        times.append(milliseconds(lambda: node.InvokeEvent(node.PointEndInteractionEvent)))
        assert not widget.message.text and widget.logic.canUndo
    return f"{role} {np.median(times):.0f} ({max(times):.0f})"


def main() -> None:
    (module,) = application.load_modules(Path(__file__).resolve().parents[1] / "CervicalCordSeg")
    _view, widget = SliceView("Yellow"), module.open()
    images = [read_scan(Path(path)) for path in sys.argv[1:]] or [
        make_phantom(pixel_mm=0.43).image,
        make_phantom(pixel_mm=0.8, slice_mm=0.8, slices=64, field_mm=256).image,
    ]
    for image in images:
        widget.logic.addScan(image, "scan")
        widget.refresh()
        print(f"{image.shape}: Detect {milliseconds(widget.detectButton.click):.0f}")
        print("  drag:", *(drags(widget, role) for role in ("anterior", "bodies", "limits")))
        print(f"  Confirm {milliseconds(widget.decision.confirm.click):.0f}")
        print("  drag after Confirm:", *(drags(widget, role) for role in ("anterior", "bodies", "limits")))
    application.raise_errors()


if __name__ == "__main__":
    main()
