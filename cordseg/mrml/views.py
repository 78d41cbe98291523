"""What the views show. All of it goes through MRML, so it also runs with no main window."""

from typing import Any

import numpy as np
import slicer
import vtk

from cordseg.mrml.study import Study
from cordseg.mrml.tables import CHART
from cordseg.mrml.volumes import Node, toWorld

LAYOUTS = {"Yellow": 27_480, "Red": 27_481}
"""Our layouts, each a slice view beside a plot, by that view's name. The numbers only need to be unlike any other."""
LAYOUT = """<layout type="horizontal" split="true">
 <item splitSize="600"><view class="vtkMRMLSliceNode" singletontag="{name}"/></item>
 <item splitSize="400"><view class="vtkMRMLPlotViewNode" singletontag="PlotView1">
  <property name="viewlabel" action="default">P</property></view></item>
</layout>"""
OVERLAY = "cordseg.Overlay"
"""The attribute of a volume that covers its scan, and so must never be left over another."""


def sliceNode(name: str) -> Node:
    """The view `Red`, `Yellow` or `Green`, or None if there is no main window."""
    return slicer.mrmlScene.GetSingletonNode(name, "vtkMRMLSliceNode")


def registerLayouts() -> None:
    if layout := slicer.mrmlScene.GetFirstNodeByClass("vtkMRMLLayoutNode"):
        for name, number in LAYOUTS.items():
            layout.AddLayoutDescription(number, LAYOUT.format(name=name))


def showLayout(name: str, plot: bool) -> None:
    """Fill the window with the view `Yellow` or `Red`, alone or beside the plot."""
    if layout := slicer.mrmlScene.GetFirstNodeByClass("vtkMRMLLayoutNode"):
        layout.SetViewArrangement(LAYOUTS[name] if plot else getattr(layout, f"SlicerLayoutOneUp{name}SliceView"))
        slicer.app.processEvents()  # lets the view take its new size, which `alignView` needs


def showChart(study: Study | None) -> None:
    """Show the study's chart, or take any other study's away if it has none."""
    chart = study.find(CHART) if study else None
    ours = [each.find(CHART) for each in Study.all()]
    for view in slicer.util.getNodesByClass("vtkMRMLPlotViewNode"):
        if chart or (view.GetPlotChartNode() and view.GetPlotChartNode() in ours):
            view.SetPlotChartNodeID(chart.GetID() if chart else None)


def _shows(layers: Node, study: Study) -> bool:
    """Whether a slice view shows the study's scan, or a volume made from it."""
    shown = layers.GetBackgroundVolumeID() or layers.GetForegroundVolumeID()
    return any(node and node.GetID() == shown for node in [study.volume, *study.outputs()])


def showsAnotherScan(study: Study) -> bool:
    """Whether the views show a volume, and none of them the study's."""
    filled = [layers for layers in allLayers() if layers.GetBackgroundVolumeID()]
    return bool(filled) and not any(_shows(layers, study) for layers in filled)


def allLayers() -> list[Node]:
    return slicer.util.getNodesByClass("vtkMRMLSliceCompositeNode")


def alignView(name: str, study: Study, centre: Any, right: Any, up: Any, sizeMm: tuple[float, float]) -> None:
    """Turn a slice view to a plane, given in the scan's own coordinates, and zoom so that `sizeMm` fits."""
    view = sliceNode(name)
    if not view:
        return
    if showsAnotherScan(study):
        slicer.util.setSliceViewerLayers(background=study.volume)
    origin, *tips = toWorld(study.volume, np.add(centre, [np.zeros(3), right, up]))
    x, y = np.subtract(tips, origin)
    scale = np.linalg.norm(y) / np.linalg.norm(up)
    normal = np.cross(x, y)
    axes = np.array([np.cross(y, normal), y, normal])
    matrix = np.eye(4)
    matrix[:3] = np.transpose([*axes / np.linalg.norm(axes, axis=1, keepdims=True), origin])
    width, height, _depth = view.GetDimensions()
    pixelMm = scale * max(sizeMm[0] / width, sizeMm[1] / height)
    with slicer.util.NodeModify(view):
        view.GetSliceToRAS().DeepCopy(slicer.util.vtkMatrixFromArray(matrix))
        view.SetXYZOrigin(0, 0, 0)
        view.SetFieldOfView(width * pixelMm, height * pixelMm, view.GetFieldOfView()[2])
        view.UpdateMatrices()


def placePoint(markups: Node) -> None:
    """Let the user's next click in a view add a point to the node. None ends that."""
    application = slicer.app.applicationLogic()
    interaction = application.GetInteractionNode()
    if markups:
        application.GetSelectionNode().SetReferenceActivePlaceNodeClassName(markups.GetClassName())
        application.GetSelectionNode().SetActivePlaceNodeID(markups.GetID())
        interaction.SetPlaceModePersistence(0)
    interaction.SetCurrentInteractionMode(interaction.Place if markups else interaction.ViewTransform)


class MarksKeeper:
    """Keeps every study's marks on its own scan: under its transform, and only in the slice views that show it.

    It watches the scene from start-up, because any module, or a file dropped on the window, can change what is shown.
    """

    _instance: "MarksKeeper | None" = None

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
            node.AddObserver(node.ReferenceAddedEvent, self._update)
            node.AddObserver(node.ReferenceModifiedEvent, self._update)
        elif node.IsA("vtkMRMLVolumeNode"):
            node.AddObserver(node.TransformModifiedEvent, self._update)

    def _update(self, *_event: Any) -> None:
        if self._updating or slicer.mrmlScene.IsBatchProcessing():
            return
        self._updating = True
        try:
            for study in Study.all():
                self._keep(study)
        finally:
            self._updating = False

    @staticmethod
    def _keep(study: Study) -> None:
        outputs = [node for node in study.outputs() if node.IsA("vtkMRMLDisplayableNode")]
        own = {node.GetID() for node in [study.volume, *outputs] if node}
        overlays = [node.GetID() for node in outputs if node.GetAttribute(OVERLAY)]
        views = ["vtkMRMLViewNode1"]  # never none, which would mean all
        for layers in allLayers():
            if _shows(layers, study) and (view := sliceNode(layers.GetLayoutName())):
                views.append(view.GetID())
            if layers.GetBackgroundVolumeID() not in own and layers.GetForegroundVolumeID() in overlays:
                layers.SetForegroundVolumeID(None)
        for node in outputs:
            if study.volume and node.GetTransformNodeID() != study.volume.GetTransformNodeID():
                node.SetAndObserveTransformNodeID(study.volume.GetTransformNodeID())
            if not node.IsA("vtkMRMLVolumeNode") and node.GetDisplayNode():
                node.GetDisplayNode().SetViewNodeIDs(views)
