"""The third part of a module's Logic: the segments, and what a user paints in them."""

from dataclasses import replace
from typing import Any, ClassVar

import numpy as np

from cordseg.edited_mask import EditedMask
from cordseg.image import SCAN, grids
from cordseg.mrml import editor, segments
from cordseg.mrml.nodes import Node
from cordseg.mrml.running import PAINTED, RunLogic
from cordseg.result import Segmentation
from cordseg.workflow import C, P, R

Masks = dict[str, np.ndarray]
"""Boolean arrays by `segments.key`, each on its own grid."""


class EditLogic(RunLogic[P, C, R]):
    maskFields: ClassVar[tuple[str, ...]] = ("masks",)
    """The fields of its corrections that hold edited segments."""

    def correctionsFor(self, edited: Masks) -> dict[str, Any]:
        """The fields of the corrections that hold these segments as the user left them."""
        raise NotImplementedError

    def segment(self) -> Node:
        """The result as a segmentation, without confirming it."""
        return self.writeSegments()

    def editedSegments(self) -> list[str]:
        """The segments that a user has changed since they were last written or measured."""
        return segments.edited(self.study) if self.volume else []

    def drawnSegments(self) -> list[str]:
        """The segments that the corrections hold as a user drew them."""
        return list(dict.fromkeys(mask.name for mask in self._drawn())) if self.volume else []

    def _drawn(self) -> list[EditedMask]:
        return [mask for field in self.maskFields for mask in getattr(self.corrections, field)]

    def writeSegments(self) -> Node:
        """Put the result's segments in a segmentation node for each grid. Returns the scan's.

        Those that a person confirmed stay as they are.
        """
        result, study = self.requireResult(), self.study
        if not (result.corrections.confirmed and segments.nodes(study)):
            now, keep = segments.checksums(study), self.editedSegments()
            for mask in getattr(self.corrections, self.maskFields[0]):  # measured, and still there as the user left it
                if now.get(mask.name) == segments.checksum(mask.on_grid(self.image.shape, self.image.to_ras)):
                    keep.append(mask.name)
            segments.write(study, self.segmentationsOf(result), keep)
        return study.find(segments.SEGMENTATION)

    def segmentationsOf(self, result: R) -> dict[str, Segmentation]:
        """What the nodes are to hold, by grid."""
        return result.segmentations

    def measureSegments(self, segmentation: Node, segmentIds: dict[str, str]) -> None:
        """Measure segments of any segmentation node as they are. `segmentIds` maps our names to their IDs."""
        masks = {name: segments.maskOf(segmentation, each, self.volume) for name, each in segmentIds.items()}
        field = self.maskFields[0]
        self.correct(**{field: self.withMasks(getattr(self.corrections, field), masks)})

    def withMasks(self, stored: tuple[EditedMask, ...], masks: Masks, grid: str = SCAN) -> tuple[EditedMask, ...]:
        """Stored masks, with these arrays added or put in place of those of the same names."""
        toRas = grids(self.images)[grid].to_ras
        new = {name: EditedMask.from_array(name, mask, toRas) for name, mask in masks.items()}
        return tuple(({mask.name: mask for mask in stored} | new).values())

    def measureEdits(self, asOneStep: bool = False) -> None:
        """Measure what was edited in Segment Editor. The edits become corrections, so they are saved and exported.

        Undo takes back the measuring and keeps the painting, unless the two were made `asOneStep`.
        """
        if not (keys := self.editedSegments()):
            return
        study = self.study
        before, edited = study.get("History"), {key: segments.maskByKey(study, key) for key in keys}
        self.correct(**self.correctionsFor(edited))
        segments.setWritten(study, {key: segments.checksum(mask) for key, mask in edited.items()})
        if asOneStep:
            return
        self.writeSegments()
        if (history := study.get("History")) != before:
            study.set("History", [*history[:-1], history[-1] | {PAINTED: keys}])

    def discardEdits(self) -> None:
        """Replace the segments that were edited or supplied with automatic ones."""
        emptied: dict[str, Any] = dict.fromkeys(self.maskFields, ())
        self._change(replace(self.corrections, **emptied, confirmed=False), remember=True)
        segments.setWritten(self.study, segments.checksums(self.study))
        self.run()
        self.writeSegments()

    def prepareEditor(self, grid: str = SCAN) -> None:
        """Point Segment Editor at this scan's segments, or at those of another of its grids."""
        if self.result or not segments.nodes(self.study):
            self.segment()
        editor.prepare(segments.nodes(self.study)[grid], self.editorSource(grid))

    def editorSource(self, grid: str) -> Node:
        """The volume that Segment Editor shows under a grid's segments."""
        return self.study.grids[grid]
