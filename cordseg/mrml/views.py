"""What the views show. All of it goes through MRML, so it also runs with no main window."""

from enum import Enum

import numpy as np
import slicer

from cordseg.image import SCAN
from cordseg.mrml.nodes import Node, toWorld
from cordseg.mrml.study import GRID, Study

SAGITTAL, AXIAL = "Yellow", "Red"
"""The names of the slice views that we use."""


class Layout(Enum):
    """Each has the plot at its right. The numbers only need to be unlike any other, and older scenes hold them."""

    SAGITTAL = 27_480
    AXIAL = 27_481
    BOTH_AND_3D = 27_482
    AXIAL_AND_3D = 27_483


_SLICE = '<view class="vtkMRMLSliceNode" singletontag="{}"/>'
_LABELLED = '<view class="{}" singletontag="{}"><property name="viewlabel" action="default">{}</property></view>'
_3D, _PLOT = _LABELLED.format("vtkMRMLViewNode", 1, 1), _LABELLED.format("vtkMRMLPlotViewNode", "PlotView1", "P")


def _split(direction: str, *items: tuple[int, str]) -> str:
    inner = "".join(f'<item splitSize="{size}">{item}</item>' for size, item in items)
    return f'<layout type="{direction}" split="true">{inner}</layout>'


_AXIAL_OVER_3D = _split("vertical", (600, _SLICE.format(AXIAL)), (400, _3D))
_COLUMNS = {
    Layout.SAGITTAL: ((650, _SLICE.format(SAGITTAL)), (350, _PLOT)),
    Layout.AXIAL: ((600, _SLICE.format(AXIAL)), (400, _PLOT)),
    Layout.BOTH_AND_3D: ((400, _SLICE.format(SAGITTAL)), (340, _AXIAL_OVER_3D), (260, _PLOT)),
    Layout.AXIAL_AND_3D: ((650, _AXIAL_OVER_3D), (350, _PLOT)),
}


def sliceNode(name: str) -> Node:
    """The view `Red`, `Yellow` or `Green`, or None if there is no main window."""
    return slicer.mrmlScene.GetSingletonNode(name, "vtkMRMLSliceNode")


def layersOf(name: str) -> Node:
    """What says which volumes that view shows."""
    return slicer.mrmlScene.GetSingletonNode(name, "vtkMRMLSliceCompositeNode")


def allLayers() -> list[Node]:
    return slicer.util.getNodesByClass("vtkMRMLSliceCompositeNode")


def background(name: str) -> Node:
    layers = layersOf(name)
    return layers and layers.GetNodeReference("backgroundVolume")


def setBackground(name: str, volume: Node) -> None:
    if layers := layersOf(name):
        layers.SetBackgroundVolumeID(volume.GetID())


def layoutNode() -> Node:
    return slicer.mrmlScene.GetFirstNodeByClass("vtkMRMLLayoutNode")


def registerLayouts() -> None:
    if node := layoutNode():
        for layout, columns in _COLUMNS.items():
            if not node.IsLayoutDescription(layout.value):
                node.AddLayoutDescription(layout.value, _split("horizontal", *columns))
        node.SetViewArrangement(node.GetViewArrangement())  # Slicer may have started in one of them


def showLayout(layout: Layout | None) -> None:
    """None shows the axial view alone."""
    number = layout.value if layout else slicer.vtkMRMLLayoutNode.SlicerLayoutOneUpRedSliceView
    if (node := layoutNode()) and node.GetViewArrangement() != number:
        node.SetViewArrangement(number)
        slicer.app.processEvents()  # lets the views take their new sizes, which `alignView` needs


def shownGrid(layers: Node, study: Study) -> str:
    """The study's grid that a slice view shows, itself or as a volume made from it. Empty if there is none."""
    shown = layers.GetBackgroundVolumeID() or layers.GetForegroundVolumeID()
    made = [(node.GetAttribute(GRID) or SCAN, node) for node in study.outputs() if node.IsA("vtkMRMLVolumeNode")]
    return next((grid for grid, node in [*study.grids.items(), *made] if node and node.GetID() == shown), "")


def showsAnotherScan(study: Study) -> bool:
    """Whether the views show a volume, and none of them the study's."""
    filled = [layers for layers in allLayers() if layers.GetBackgroundVolumeID()]
    return bool(filled) and not any(shownGrid(layers, study) for layers in filled)


def showScan(study: Study) -> None:
    """Put the study's scan in the views, unless they show it already."""
    if showsAnotherScan(study):
        slicer.util.setSliceViewerLayers(background=study.volume)


def alignView(
    name: str, volume: Node, centre: np.ndarray, right: np.ndarray, up: np.ndarray, sizeMm: tuple[float, float] | None
) -> None:
    """Turn a slice view to a plane, given in a volume's own coordinates, and zoom so that any `sizeMm` fits."""
    view = sliceNode(name)
    if not view:
        return
    origin, *tips = toWorld(volume, np.add(centre, [np.zeros(3), right, up]))
    x, y = np.subtract(tips, origin)
    scale = np.linalg.norm(y) / np.linalg.norm(up)
    normal = np.cross(x, y)
    axes = np.array([np.cross(y, normal), y, normal])
    matrix = np.eye(4)
    matrix[:3] = np.transpose([*axes / np.linalg.norm(axes, axis=1, keepdims=True), origin])
    width, height, _depth = view.GetDimensions()
    pixelMm = scale * max(sizeMm[0] / width, sizeMm[1] / height) if sizeMm else view.GetFieldOfView()[0] / width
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
