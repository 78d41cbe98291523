"""Segment Editor's brush, for use while our own panel is open."""

import slicer

from cordseg.mrml import editor
from cordseg.mrml.controls import Control
from cordseg.mrml.nodes import Node

PAINT, ERASE = "Paint", "Erase"


class Brush:
    def __init__(self, owner: Control) -> None:
        """`owner` is a widget that takes the hidden editor with it when it goes."""
        self._owner = owner
        self._editor: Control = None
        self._settings: Node = None
        self._lists: list[Control] = []

    @property
    def effect(self) -> str:
        """`PAINT`, `ERASE`, or empty while it is down. Slicer puts it down when another mouse mode is chosen."""
        active = self._editor and self._editor.activeEffect()
        return active.name if active else ""

    def isOn(self, segmentation: Node) -> bool:
        return self._editor.segmentationNode() is segmentation

    def take(self, effect: str, segmentation: Node, segmentId: str, volume: Node, diameterMm: float) -> None:
        if not self._editor:
            self._editor = slicer.qMRMLSegmentEditorWidget(self._owner)
            self._editor.hide()
            self._editor.setMRMLScene(slicer.mrmlScene)
            self._editor.setUndoEnabled(False)
            self._editor.setAutoShowSourceVolumeNode(False)
        self._editor.setActiveEffectByName("")
        if not self._settings:
            self._settings = slicer.vtkMRMLSegmentEditorNode()
            self._settings.SetSingletonTag("cordseg")  # so that it outlasts the closing of a scene
            self._settings.SetSaveWithScene(False)
            self._settings = slicer.mrmlScene.AddNode(self._settings)
            self._editor.setMRMLSegmentEditorNode(self._settings)
        self._lists = [
            slicer.util.findChild(self._editor, f"{kind}NodeComboBox") for kind in ("Segmentation", "SourceVolume")
        ]
        for each in self._lists:
            each.blockSignals(True)  # else one would choose another of the scene's nodes when ours goes
        editor.point(self._settings, segmentation, volume)
        self._editor.setCurrentSegmentID(segmentId)
        self._editor.setActiveEffectByName(effect)
        self._editor.setupViewObservations()
        self._editor.activeEffect().setCommonParameter("BrushDiameterIsRelative", 0)
        self._editor.activeEffect().setCommonParameter("BrushAbsoluteDiameter", diameterMm)

    def putDown(self) -> None:
        """An editor does not follow a scene that is closing. Its effect would crash Slicer, and its lists complain."""
        if self._lists:
            self._editor.setActiveEffectByName("")
            self._editor.removeViewObservations()
            self._settings.SetAndObserveSourceVolumeNode(None)
            self._settings.SetAndObserveSegmentationNode(None)
            while self._lists:
                self._lists.pop().setCurrentNode(None)
