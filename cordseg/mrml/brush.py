"""Segment Editor's brush, for use while our own panel is open."""

import slicer

from cordseg.mrml import editor
from cordseg.mrml.controls import Control
from cordseg.mrml.nodes import Node

PAINT, ERASE = "Paint", "Erase"


class Brush:
    def __init__(self) -> None:
        self._editor: Control = None
        self._settings: Node = None

    @property
    def effect(self) -> str:
        """`PAINT`, `ERASE`, or empty while it is down. Slicer puts it down when another mouse mode is chosen."""
        active = self._editor and self._editor.activeEffect()
        return active.name if active else ""

    def isOn(self, segmentation: Node) -> bool:
        return self._editor.segmentationNode() is segmentation

    def take(self, effect: str, segmentation: Node, segmentId: str, volume: Node, diameterMm: float) -> None:
        if not self._editor:
            self._editor = slicer.qMRMLSegmentEditorWidget()
            self._editor.setMRMLScene(slicer.mrmlScene)
            self._editor.setUndoEnabled(False)
            self._editor.setAutoShowSourceVolumeNode(False)
        self._editor.setActiveEffectByName("")
        if not (self._settings and self._settings.GetScene()):
            self._settings = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLSegmentEditorNode")
            self._settings.SetSaveWithScene(False)
            self._editor.setMRMLSegmentEditorNode(self._settings)
        editor.point(self._settings, segmentation, volume)
        self._editor.setCurrentSegmentID(segmentId)
        self._editor.setActiveEffectByName(effect)
        self._editor.activeEffect().setCommonParameter("BrushDiameterIsRelative", 0)
        self._editor.activeEffect().setCommonParameter("BrushAbsoluteDiameter", diameterMm)

    def putDown(self) -> None:
        if self.effect:
            self._editor.setActiveEffectByName("")
        if self._settings:
            self._settings.SetAndObserveSegmentationNode(None)

    def close(self) -> None:
        self.putDown()
        if self._editor:
            self._editor.setMRMLScene(None)
        self._editor = self._settings = None
