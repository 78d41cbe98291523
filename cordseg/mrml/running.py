"""The second part of a module's Logic: a scan's parameters, corrections and result."""

import json
from dataclasses import asdict, replace
from functools import lru_cache
from typing import Any

import numpy as np
import slicer

from cordseg import __version__
from cordseg.errors import RefusedError
from cordseg.image import SCAN, Images, grids
from cordseg.mrml import confirmed, editor, segments, tables, volumes
from cordseg.mrml.moving import moved
from cordseg.mrml.scans import ScanLogic
from cordseg.results.corrections_json import from_dict, to_dict
from cordseg.workflow import C, P, Pipeline, R, Workflow

UNDO_STEPS = 50
PAINTED = "painted"
"""The key, in a step to undo, of the segments whose edits that step measured."""


class RunLogic(ScanLogic[P, C, R]):
    def show(self, result: R | None) -> None:
        """Bring the study's nodes up to date with a result, or with None after a refusal."""
        raise NotImplementedError

    def forget(self) -> None:
        super().forget()
        self._pipeline: tuple[Images, P, Pipeline[C, R]] | None = None
        self._computed: tuple[object, R] | None = None
        self._resultKey: object = None
        self._result: R | None = None

    def compute(self, corrections: C) -> R:
        """The result for any corrections, with no change to the scene."""
        key = (self.pipeline, corrections)
        if not self._computed or self._computed[0] != key:  # letting go of a marker repeats its last preview
            self._computed = key, self.pipeline.run(corrections)
        return self._computed[1]

    def followImages(self) -> None:
        """Corrections move with a scan whose transform is hardened. New voxels may be another patient's."""
        study, image = self.study, self.image
        voxels = volumes.voxelChecksum(image)
        before = np.array(study.get("Geometry", image.to_ras))
        if study.get("Voxels", voxels) != voxels:
            self._lapse()
            self._change(self.workflow.corrections(), remember=True)
            study.set("Started", False)
            if segments.edited(study):
                segments.release(study)
            self._accept(None)
        elif not np.allclose(before, image.to_ras, rtol=0, atol=volumes.SAME_PLACE_MM):
            move = image.to_ras @ np.linalg.inv(before)
            self._change(moved(self.corrections, move))
            study.set("History", [])
            for node in segments.nodes(study).values():
                node.ApplyTransformMatrix(slicer.util.vtkMatrixFromArray(move))
                editor.clearHistory(node)
        self._followOtherImages()
        study.set("Voxels", voxels)
        study.set("Geometry", image.to_ras.tolist())

    def _followOtherImages(self) -> None:
        """What was marked or painted on another image of the study does not pass to one that takes its place."""
        study = self.study
        others = {grid: volumes.voxelChecksum(slab) for grid, slab in grids(self.images).items() if grid != SCAN}
        if (before := study.get("OtherVoxels", {})) != others and self.started:
            self._lapse()
            self._change(self.withoutMarksOnOthers(replace(self.corrections, confirmed=False)))
            study.set("History", [])
            segments.release(study, list(before))
        study.set("OtherVoxels", others)

    def withoutMarksOnOthers(self, corrections: C) -> C:
        """The corrections that hold whichever images go with the scan."""
        return corrections

    # Parameters and corrections

    @property
    def parameters(self) -> P:
        node = self.study.node if self.volume else self.getParameterNode()
        return self.workflow.parameters(**json.loads(node.GetParameter("Parameters") or "{}"))

    def setParameters(self, **changes: Any) -> None:
        """Set any of the workflow's parameters. A scan that has been run is run again."""
        parameters = replace(self.parameters, **changes)
        if parameters == self.parameters:
            return
        self.getParameterNode().SetParameter("Parameters", json.dumps(asdict(parameters)))
        if self.volume:
            self.study.set("Parameters", asdict(parameters))
            self._change(replace(self.corrections, confirmed=False))
            self.update()

    @property
    def corrections(self) -> C:
        return _parsed(self.workflow, self.study.node.GetParameter("Corrections"))

    def setCorrections(self, corrections: C, remember: bool = True) -> None:
        """Replace all corrections. If the workflow refuses them, the result that there was stays."""
        before = self.result
        if not self.started:
            self._change(corrections, remember)
        elif before is None:
            self._change(corrections, remember)
            self.run()
        else:
            try:
                result = self.compute(corrections)
            except RefusedError:
                self.show(before)
                raise
            self._change(corrections, remember)
            self._accept(result)

    def correct(self, **changes: Any) -> None:
        """Change fields of the corrections, as one step that can be undone. It takes back any confirmation."""
        self.update(run=False)
        self.setCorrections(replace(self.corrections, **changes, confirmed=False))

    @property
    def canUndo(self) -> bool:
        return bool(self.volume) and self.study.node.GetParameter("History") not in ("", "[]")

    def undo(self) -> None:
        """Take back the last step. Painted segments that it measured stay as they are, and wait to be measured."""
        if self.canUndo:
            *earlier, last = self.study.get("History")
            self.study.set("History", earlier)
            self._change(from_dict(self.workflow.corrections, last))
            segments.setWritten(self.study, dict.fromkeys(last.get(PAINTED, ())))
            self.update()

    def reset(self) -> None:
        """Go back to the automatic result. This too can be undone."""
        self._change(self.workflow.corrections(), remember=True)
        self.update()

    def _change(self, corrections: C, remember: bool = False) -> None:
        study, before = self.study, replace(self.corrections, confirmed=False)
        if not corrections.confirmed and study.get(confirmed.RELEASE) != __version__:
            self._lapse()
        if remember and before != replace(corrections, confirmed=False):
            study.set("History", [*study.get("History", []), to_dict(before)][-UNDO_STEPS:])
        study.set("Corrections", to_dict(corrections))

    def _lapse(self) -> None:
        """End a confirmation whose result cannot be had again. What the person confirmed stays in the scene."""
        if self.corrections.confirmed:
            confirmed.keepCopies(self.study)
            self.study.set("Corrections", to_dict(replace(self.corrections, confirmed=False)))

    # Running

    @property
    def pipeline(self) -> Pipeline[C, R]:
        """The workflow's pipeline on the chosen scan. It keeps its stages' results."""
        images, parameters = self.images, self.parameters
        if not self._pipeline or self._pipeline[:2] != (images, parameters):
            self._pipeline = (images, parameters, self.workflow.pipeline(images, parameters))
        return self._pipeline[2]

    @property
    def started(self) -> bool:
        """Whether the chosen volume has been run, even if it was refused."""
        return bool(self.volume and self.study.get("Started"))

    @property
    def result(self) -> R | None:
        """The chosen volume's current result."""
        return self._result if self.started and self._resultKey == self._inputs() else None

    def _inputs(self) -> tuple[Images, str, str]:
        images, node = self.images, self.study.node
        return images, node.GetParameter("Parameters"), node.GetParameter("Corrections")

    def run(self) -> R:
        """Run the workflow with the corrections so far, update the nodes, and return the result."""
        self.pipeline  # noqa: B018 (a scan that cannot even be opened is not started)
        self.study.set("Started", True)
        try:
            result = self.compute(self.corrections)
        except Exception:
            self._accept(None)
            raise
        if self.corrections.confirmed and not confirmed.covers(self.study, result):
            self._lapse()
            result = replace(result, corrections=self.corrections)
        self._accept(result)
        return result

    def _accept(self, result: R | None) -> None:
        self._result, self._resultKey = result, self._inputs()
        if result is not None:
            self.show(result)
        elif not self.corrections.confirmed:
            tables.emptyTables(self.study)
            self.show(None)

    def update(self, run: bool = True) -> None:
        """Catch up with the scene: one that was just opened, another volume, or edits in Segment Editor."""
        if not self.started:
            return
        inputs = self._inputs()
        if self.corrections.confirmed and not confirmed.segmentsStand(self.study):
            self._change(replace(self.corrections, confirmed=False))
            inputs = self._inputs()
        if run and self.started and self._resultKey != inputs:
            self.run()

    def requireResult(self) -> R:
        self.update()
        return self.result or self.run()


@lru_cache(maxsize=4)
def _parsed(workflow: Workflow[P, C, R], text: str) -> C:
    return from_dict(workflow.corrections, json.loads(text)) if text else workflow.corrections()
