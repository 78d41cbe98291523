"""Redraws the diffusion tutorial's pictures, on the phantom: `python -m Testing.slicer.dti_pictures`."""

from pathlib import Path

import slicer

from Testing.host import application
from Testing.host.view import SliceView, pick, screenshot

ROOT = Path(__file__).resolve().parents[2]
(module,) = application.load_modules(ROOT / "DTICordSeg")
view, widget = SliceView("Red", (620, 780)), module.open()


def save(name):
    screenshot(widget, view).save(ROOT / "Resources" / "Screenshots" / f"dti-{name}.png", optimize=True)


phantom = slicer.modules.sampleDataSources["SpinalCordSeg"][0]
pick(widget.scan.selector, phantom.customDownloader(phantom))
save("crop")
widget.applyButton.click()
save("review")
widget.table.table.setCurrentCell(0, 0)
widget.map.currentText = "FA"
widget.stage.currentText = "White matter class"
save("stage")
application.raise_errors()
