"""Keeps the scene in order from start-up, because any module, or a file dropped on the window, can change it."""

import slicer
import vtk

from cordseg.image import SCAN
from cordseg.mrml import plots, views
from cordseg.mrml.nodes import Node
from cordseg.mrml.study import ANY_GRID, GRID, OUTPUT_ADDED, VIEW, Study

OVERLAY = "cordseg.Overlay"
"""The attribute of a volume that covers its scan, and so must never be left over another."""


class SceneKeeper:
    """Keeps every study's marks on its own scan: under its transform, and only in the slice views that show it.

    It also keeps our layouts out of saved scenes, which would show no views in a Slicer that lacks them.
    """

    _instance: "SceneKeeper | None" = None

    @classmethod
    def start(cls) -> None:
        cls._instance = cls._instance or cls()

    def __init__(self) -> None:
        self._updating = False
        scene = slicer.mrmlScene
        scene.AddObserver(scene.NodeAddedEvent, self._onNodeAdded)
        for event in (scene.NodeRemovedEvent, scene.EndBatchProcessEvent):
            scene.AddObserver(event, self._update)
        for node in scene.GetNodes():
            self._watch(node)

    @vtk.calldata_type(vtk.VTK_OBJECT)
    def _onNodeAdded(self, _scene: Node, _event: str, node: Node) -> None:
        self._watch(node)

    def _watch(self, node: Node) -> None:
        if node.IsA("vtkMRMLSliceCompositeNode"):
            node.AddObserver(vtk.vtkCommand.ModifiedEvent, self._update)
        elif node.IsA("vtkMRMLScriptedModuleNode"):
            node.AddObserver(OUTPUT_ADDED, self._update)
        elif node.IsA("vtkMRMLVolumeNode"):
            node.AddObserver(node.TransformModifiedEvent, self._update)
        elif node.IsA("vtkMRMLPlotViewNode"):
            node.AddObserver(node.PlotChartNodeChangedEvent, lambda *_event: plots.dressViews())
        elif node.IsA("vtkMRMLLayoutNode"):
            node.AddObserver(vtk.vtkCommand.ModifiedEvent, _onLayout)
            _onLayout(node)

    def _update(self, *_event: object) -> None:
        if self._updating or slicer.mrmlScene.IsBatchProcessing():
            return
        self._updating = True
        try:
            for study in Study.all():
                _keepMarks(study)
        finally:
            self._updating = False


def _onLayout(node: Node, _event: str = "") -> None:
    node.SetSaveWithScene(node.GetViewArrangement() not in [layout.value for layout in views.Layout])


def _keepMarks(study: Study) -> None:
    outputs, grids = [node for node in study.outputs() if node.IsA("vtkMRMLDisplayableNode")], study.grids
    overlays = [node.GetID() for node in outputs if node.GetAttribute(OVERLAY)]
    shown = {}
    for layers in views.allLayers():
        if (grid := views.shownGrid(layers, study)) and views.sliceNode(layers.GetLayoutName()):
            shown[layers.GetLayoutName()] = grid
        if layers.GetForegroundVolumeID() in overlays and (grid != SCAN or not layers.GetBackgroundVolumeID()):
            layers.SetForegroundVolumeID(None)
    elsewhere = views.showsAnotherScan(study)
    for node in outputs:
        grid, onlyIn = node.GetAttribute(GRID) or SCAN, node.GetAttribute(VIEW)
        volume = grids.get(grid, study.volume)
        if volume and node.GetTransformNodeID() != volume.GetTransformNodeID():
            node.SetAndObserveTransformNodeID(volume.GetTransformNodeID())
        if not node.IsA("vtkMRMLVolumeNode") and node.GetDisplayNode():
            names = [name for name in shown if grid in (ANY_GRID, shown[name]) and onlyIn in (None, "", name)]
            ids = [views.sliceNode(name).GetID() for name in names] + ["vtkMRMLViewNode1"] * (not elsewhere)
            ids = ids or [study.node.GetID()]  # which is no view: none would mean all
            if tuple(ids) != node.GetDisplayNode().GetViewNodeIDs():
                node.GetDisplayNode().SetViewNodeIDs(ids)
