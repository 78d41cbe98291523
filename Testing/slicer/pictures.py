"""Redraws the cervical tutorial's pictures, on the phantom: `python -m Testing.slicer.pictures`."""

from pathlib import Path

import slicer

from Testing.host import application
from Testing.host.view import SliceView, pick, screenshot

ROOT = Path(__file__).resolve().parents[2]
(module,) = application.load_modules(ROOT / "CervicalCordSeg")
view, widget = SliceView("Yellow", (620, 880)), module.open()


def save(name):
    screenshot(widget, view).save(ROOT / "Resources" / "Screenshots" / f"cervical-{name}.png", optimize=True)


phantom = slicer.modules.sampleDataSources["SpinalCordSeg"][0]
pick(widget.scan.selector, phantom.customDownloader(phantom))
widget.detectButton.click()
save("review")
widget.decision.confirm.click()
levels = [row["level"] for row in widget.measure.levels.rows]
widget.measure.levels.table.setCurrentCell(levels.index("C5-C6"), 0)
save("measure")
application.raise_errors()
