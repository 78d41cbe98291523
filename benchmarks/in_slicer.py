"""The modules' Logic on slicer-core, as scripts for `worker`."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import slicer

from benchmarks.bench import ROOT
from Testing.host import application

Steps = Iterator[str | None]


def new_logic(name: str) -> Any:
    (module,) = application.load_modules(ROOT / name)
    slicer.mrmlScene.Clear()
    return getattr(module.source, f"{name}Logic")()


def cervical(scan: Path, out: Path) -> Steps:
    logic = new_logic("CervicalCordSeg")
    yield None
    logic.load(scan)
    yield "cervical: load"
    logic.detect()
    yield "cervical: detect"
    edge = logic.study.find("posterior")
    edge.SetNthControlPointPosition(1, *np.add(edge.GetNthControlPointPosition(1), (0, -1, 0)))
    logic.applyMarkups()
    yield "cervical: drag an edge"
    if logic.sections.measured:
        side = logic.study.find("section_cord")
        side.SetNthControlPointPosition(0, *np.add(side.GetNthControlPointPosition(0), (1, 0, 0)))
        logic.applyMarkups()
        yield "cervical: drag a section"
    logic.shiftNames(1)
    yield "cervical: shift the names"
    logic.undo()
    yield "cervical: undo"
    logic.confirm()
    yield "cervical: confirm"
    logic.export(out)
    yield "cervical: export"
    application.raise_errors()


def dti(scan: Path, out: Path) -> Steps:
    logic = new_logic("DTICordSeg")
    yield None
    logic.load(scan)
    yield "dti: load"
    logic.findCrop()
    yield "dti: find the crop"
    logic.apply()
    yield "dti: apply"
    logic.setDorsal("left")
    yield "dti: set the dorsal side"
    logic.confirm()
    yield "dti: confirm"
    logic.export(out)
    yield "dti: export"
    application.raise_errors()
