"""The part of a module's Logic that is the same for both workflows. It needs no GUI."""

import json
from dataclasses import asdict, replace
from functools import lru_cache
from os import PathLike
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import slicer
from slicer.i18n import tr as _
from slicer.ScriptedLoadableModule import ScriptedLoadableModuleLogic

from cordseg.edited_mask import EditedMask
from cordseg.errors import RefusedError
from cordseg.image import Image, as_images, main_image
from cordseg.mrml import segments, tables, volumes
from cordseg.mrml.moving import moved
from cordseg.mrml.packages import ensureReader
from cordseg.mrml.study import VOLUME, Study
from cordseg.mrml.volumes import Node
from cordseg.mrml.worklist import WorklistReview
from cordseg.results.corrections_json import from_dict, to_dict
from cordseg.workflow import AnyWorkflow

UNDO_STEPS = 50
PAINTED = "painted"
"""The key, in a step to undo, of the segments whose edits that step measured."""


class WorkflowLogic(ScriptedLoadableModuleLogic):
    """Runs a workflow on the chosen volume. Each volume has its own parameters, corrections and nodes."""

    workflow: ClassVar[AnyWorkflow]
    maskFields: ClassVar[tuple[str, ...]] = ("masks",)
    """The fields of its corrections that hold edited segments."""

    def __init__(self) -> None:
        super().__init__()
        self.worklist = WorklistReview(self)
        self.forget()

    def show(self, result: Any) -> None:
        """Bring the study's nodes up to date with a result, or with None after a refusal."""
        raise NotImplementedError

    def compute(self, corrections: Any) -> Any:
        """The result for any corrections, with no change to the scene."""
        return self.pipeline.run(corrections)

    def correctionsFor(self, edited: dict[str, np.ndarray]) -> dict[str, Any]:
        """The fields of the corrections that hold these segments, by name, as the user left them."""
        raise NotImplementedError

    def segment(self) -> Node:
        """The result as a segmentation, without confirming it."""
        return self.writeSegments()

    def forget(self) -> None:
        """Free what is held in memory. All of it can be worked out again from the scene."""
        self._imageKey: Any = None
        self._pipelineKey: Any = None
        self._resultKey: Any = None
        self._segmentsKey: Any = None
        self._image: Any = None
        self._pipeline: Any = None
        self._result: Any = None
        self._checksums: dict[str, int] = {}

    # The scan

    @property
    def volume(self) -> Node:
        return self.getParameterNode().GetNodeReference(VOLUME)

    def setVolume(self, volume: Node) -> None:
        """Choose the scan, or None. One that is new to this module starts with the parameters last set."""
        node = self.getParameterNode()
        if volume:
            study = Study.of(volume, self.workflow.name)
            if study.get("Parameters") is None:
                study.set("Parameters", json.loads(node.GetParameter("Parameters") or "{}"))
        node.SetNodeReferenceID(VOLUME, volume.GetID() if volume else None)

    def load(self, path: str | PathLike[str], **options: Any) -> Node:
        """Read a scan as the command line does, with the same reader options, and choose it."""
        path = Path(path).absolute()
        ensureReader(path)
        return self.addScan(main_image(self.workflow.read(path, options)), path.name, path=path, options=options)

    def addScan(self, image: Image, name: str, **reading: Any) -> Node:
        volume = volumes.addVolume(image, name, **reading)
        self.setVolume(volume)
        return volume

    @property
    def study(self) -> Study:
        if not self.volume:
            raise RefusedError(_("Choose a volume first."))
        return Study.of(self.volume, self.workflow.name)

    @property
    def image(self) -> Image:
        """The chosen volume's voxels and geometry, as they are now."""
        study = self.study
        data = study.volume.GetImageData()
        key = (
            study.node,
            data and data.GetMTime(),
            volumes.ijkToRas(study.volume).tobytes(),
            volumes.weighting(study.volume),
        )
        if key != self._imageKey:
            self._image, self._imageKey = volumes.imageFromVolume(study.volume), key
            self._followScan(study, self._image)
        return self._image

    def _followScan(self, study: Study, image: Image) -> None:
        """Corrections move with a scan whose transform is hardened. New voxels may be another patient's."""
        voxels = volumes.voxelChecksum(image)
        before = np.array(study.get("Geometry", image.to_ras))
        if study.get("Voxels", voxels) != voxels:
            self._change(self.workflow.corrections(), remember=True)
            study.set("Started", False)
            if self.editedSegments():
                study.release(segments.SEGMENTATION)
                study.set(segments.WRITTEN, {})
            self._accept(None)
        elif not np.allclose(before, image.to_ras, rtol=0, atol=volumes.SAME_PLACE_MM):
            move = image.to_ras @ np.linalg.inv(before)
            self._change(moved(self.corrections, move))
            study.set("History", [])
            if node := study.find(segments.SEGMENTATION):
                node.ApplyTransformMatrix(slicer.util.vtkMatrixFromArray(move))
                segments.clearEditorHistory(node)
        study.set("Voxels", voxels)
        study.set("Geometry", image.to_ras.tolist())

    # Parameters and corrections

    @property
    def parameters(self) -> Any:
        if self.volume:
            return self.workflow.parameters(**self.study.get("Parameters", {}))
        return self.workflow.parameters(**json.loads(self.getParameterNode().GetParameter("Parameters") or "{}"))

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
    def corrections(self) -> Any:
        return _parsed(self.workflow, self.study.node.GetParameter("Corrections"))

    def setCorrections(self, corrections: Any, remember: bool = True) -> None:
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
        return bool(self.volume and self.study.get("History"))

    def undo(self) -> None:
        """Take back the last step. Painted segments that it measured stay as they are, and wait to be measured."""
        if self.canUndo:
            *earlier, last = self.study.get("History")
            self.study.set("History", earlier)
            segments.setWritten(self.study, dict.fromkeys(last.get(PAINTED, ())))
            self._change(from_dict(self.workflow.corrections, last))
            self.update()

    def reset(self) -> None:
        """Go back to the automatic result. This too can be undone."""
        self._change(self.workflow.corrections(), remember=True)
        self.update()

    def _change(self, corrections: Any, remember: bool = False) -> None:
        study, before = self.study, replace(self.corrections, confirmed=False)
        if remember and before != replace(corrections, confirmed=False):
            study.set("History", [*study.get("History", []), to_dict(before)][-UNDO_STEPS:])
        study.set("Corrections", to_dict(corrections))

    # Running

    @property
    def pipeline(self) -> Any:
        """The workflow's pipeline on the chosen volume. It keeps its stages' results."""
        image, parameters = self.image, self.parameters
        if (image, parameters) != self._pipelineKey:
            self._pipeline = self.workflow.pipeline(as_images(image), parameters)
            self._pipelineKey = (image, parameters)
        return self._pipeline

    @property
    def started(self) -> bool:
        """Whether the chosen volume has been run, even if it was refused."""
        return bool(self.volume and self.study.get("Started"))

    @property
    def result(self) -> Any:
        """The chosen volume's current result, or None."""
        return self._result if self.started and self._resultKey == self._inputs() else None

    def _inputs(self) -> tuple[Any, ...]:
        return self.image, self.parameters, self.study.node.GetParameter("Corrections")

    def run(self) -> Any:
        """Run the workflow with the corrections so far, update the nodes, and return the result."""
        self.pipeline  # noqa: B018 (a scan that cannot even be opened is not started)
        self.study.set("Started", True)
        try:
            result = self.compute(self.corrections)
        except Exception:
            self._accept(None)
            raise
        if self.corrections.confirmed and self.study.get("Confirmed", _figures(result)) != _figures(result):
            self._change(replace(self.corrections, confirmed=False))  # a later release measures it otherwise
            result = replace(result, corrections=self.corrections)
        self._accept(result)
        return result

    def _accept(self, result: Any) -> None:
        self._result, self._resultKey = result, self._inputs()
        if result is None:
            tables.emptyTables(self.study)
        self.show(result)

    def update(self, run: bool = True) -> None:
        """Catch up with the scene: one that was just opened, another volume, or edits in Segment Editor."""
        if not self.started:
            return
        inputs = self._inputs()
        if self.corrections.confirmed and self._segmentChecksums() != self.study.get("ConfirmedSegments", {}):
            self._change(replace(self.corrections, confirmed=False))
            inputs = self._inputs()
        if run and self.started and self._resultKey != inputs:
            self.run()

    # Segments

    def _segmentChecksums(self) -> dict[str, int]:
        key = (self.study.node, segments.changeStamp(self.study))
        if key != self._segmentsKey:
            self._checksums, self._segmentsKey = segments.checksums(self.study), key
        return self._checksums

    def editedSegments(self) -> list[str]:
        """The segments that a user has changed since they were last written or measured."""
        written = self.study.get(segments.WRITTEN, {}) if self.volume else {}
        return [name for name, now in self._segmentChecksums().items() if now != written[name]] if written else []

    def drawnSegments(self) -> list[str]:
        """The segments that the corrections hold as a user drew them."""
        return (
            [mask.name for field in self.maskFields for mask in getattr(self.corrections, field)] if self.volume else []
        )

    def writeSegments(self) -> Node:
        """Put the result's segments in the study's segmentation node, and return that."""
        result, before = self.requireResult(), self._segmentChecksums()
        keep = self.editedSegments()
        for mask in result.corrections.masks:  # measured, and still in the node as the user left it
            if before.get(mask.name) == segments.checksum(mask.on_grid(self.image.shape, self.image.to_ras)):
                keep.append(mask.name)
        node = segments.writeSegmentation(self.study, result.segmentation, keep)
        self._checksums = self.study.get(segments.WRITTEN) | {name: before[name] for name in keep}
        self._segmentsKey = (self.study.node, segments.changeStamp(self.study))
        self.study.set("ConfirmedSegments", self._checksums)
        return node

    def measureSegments(self, segmentation: Node, segmentIds: dict[str, str]) -> None:
        """Measure segments of any segmentation node as they are. `segmentIds` maps our names to their IDs."""
        masks = {name: segments.maskOf(segmentation, each, self.volume) for name, each in segmentIds.items()}
        self.correct(masks=self.withMasks(self.corrections.masks, masks))

    def withMasks(self, stored: tuple[EditedMask, ...], masks: dict[str, np.ndarray]) -> tuple[EditedMask, ...]:
        """Stored masks, with these arrays added or put in place of those of the same names."""
        new = {name: EditedMask.from_array(name, mask, self.image.to_ras) for name, mask in masks.items()}
        return tuple(({mask.name: mask for mask in stored} | new).values())

    def measureEdits(self) -> None:
        """Measure what was edited in Segment Editor. The edits become corrections, so they are saved and exported."""
        if not (names := self.editedSegments()):
            return
        node, before = self.study.find(segments.SEGMENTATION), self.study.get("History")
        edited = {name: segments.maskOf(node, name, self.volume) for name in names}
        self.correct(**self.correctionsFor(edited))
        segments.setWritten(self.study, {name: segments.checksum(mask) for name, mask in edited.items()})
        self.writeSegments()
        if (history := self.study.get("History")) != before:
            self.study.set("History", [*history[:-1], history[-1] | {PAINTED: names}])

    def discardEdits(self) -> None:
        """Replace the segments that were edited or supplied with automatic ones."""
        segments.setWritten(self.study, self._segmentChecksums())
        self._change(replace(self.corrections, **dict.fromkeys(self.maskFields, ()), confirmed=False), remember=True)
        self.run()
        self.writeSegments()

    def prepareEditor(self) -> None:
        """Point Segment Editor at this scan's segments."""
        node = self.segment() if self.result else self.study.find(segments.SEGMENTATION)
        segments.prepareEditor(node or self.segment())

    # Deciding

    def requireResult(self) -> Any:
        self.update()
        return self.result or self.run()

    def confirm(self) -> Any:
        """Record that a person accepts the result, and write its segments. Edited segments are measured as they are."""
        self.requireResult()
        self.measureEdits()
        self.segment()
        self.study.set("Confirmed", _figures(self.result))
        self._decide(confirmed=True, excluded=None)
        return self.result

    def exclude(self, reason: str) -> None:
        """Leave the scan out of its study."""
        if not reason.strip():
            raise RefusedError(_("Give a reason for excluding this scan."))
        if self.worklist.active and not self.volume:
            self.worklist.save(None, self.workflow.corrections(excluded=reason.strip()))
        else:
            self._decide(confirmed=False, excluded=reason.strip())

    def include(self) -> None:
        """Take back an exclusion."""
        self._decide(confirmed=False, excluded=None)

    def _decide(self, **decision: Any) -> None:
        corrections = replace(self.corrections, **decision)
        result = self.result and replace(self.result, corrections=corrections)
        if self.worklist.active:
            self.worklist.save(result, corrections)
        self._change(corrections, remember=True)
        self.worklist.markSaved()
        if self.started:
            self._accept(result)

    def export(self, folder: str | PathLike[str]) -> None:
        """Write the files that the command line writes."""
        from cordseg.results.writing import write_files

        self.requireResult()
        self.measureEdits()
        scan, options = volumes.fileOf(self.volume, self.image)
        write_files(self.workflow, self.result, folder, scan, options, name="" if scan else self.volume.GetName())


@lru_cache(maxsize=4)
def _parsed(workflow: AnyWorkflow, text: str) -> Any:
    return from_dict(workflow.corrections, json.loads(text)) if text else workflow.corrections()


def _figures(result: Any) -> str:
    """What a person confirms, apart from the corrections, which move when a transform is hardened."""
    from cordseg.results.review import fingerprint

    return fingerprint(result).partition(":")[2]
