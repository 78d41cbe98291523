"""The sagittal view: where it looks, its window, and the image that it shows."""

import numpy as np
import slicer
from slicer.i18n import tr as _

from CervicalCordSegLib.outlines import inSlice, markedSlice, slicesOf
from cordseg.cervical import curves
from cordseg.cervical.anatomy import Anatomy
from cordseg.cervical.plane import SagittalStack
from cordseg.cervical.result import CervicalResult
from cordseg.image import Image
from cordseg.mrml import segments, views, volumes
from cordseg.mrml.keeper import OVERLAY
from cordseg.mrml.nodes import Node, fromWorld
from cordseg.mrml.study import Study
from cordseg.result import Segmentation

SURFACE = "Surface"
"""The role of the midsagittal image, where that runs through several slices."""
SURFACE_SEGMENTS = "Surface.Segments"
MARGIN_MM = np.array([20.0, 38.0])
"""Shown above and below, and before and behind, the canal: enough for the skull base and the bodies."""
LEVEL_FIELD_MM = 75.0
WINDOW_REACH_MM = (-20.0, 10.0)
WINDOW_PERCENTILE = 96
"""Of the signal in the canal and the bodies, so that CSF is white and fat elsewhere does not dim the cord."""


def viewCentre(volume: Node) -> np.ndarray | None:
    view = views.sliceNode(views.SAGITTAL)
    return fromWorld(volume, slicer.util.arrayFromVTKMatrix(view.GetSliceToRAS())[:3, 3]) if view else None


def showMiddle(study: Study, image: Image) -> None:
    stack = SagittalStack.of(image)
    far = (np.array(stack.voxels.shape[1:]) - 1) * stack.spacing_mm[1:]
    _look(study, stack, len(stack.voxels) // 2, np.array([[0, 0], far]))


def showNeck(study: Study, anatomy: Anatomy) -> None:
    canal = np.vstack([anatomy.canal.anterior, anatomy.canal.posterior])
    corners = np.array([canal.min(0) - MARGIN_MM, canal.max(0) + MARGIN_MM])
    _look(study, anatomy.plane.stack, markedSlice(anatomy), corners)


def showLevel(study: Study, result: CervicalResult, level: str) -> None:
    anatomy = result.anatomy
    centres = {body.name: body.centre for body in anatomy.bodies} | {disc.name: disc.centre for disc in anatomy.discs}
    centres |= {caliper.level: caliper.cord.mean(0) for caliper in result.measures.calipers}
    centre = centres.get(level, result.measures.narrowest.cord.mean(0))
    _look(study, anatomy.plane.stack, markedSlice(anatomy), centre + np.array([[-0.5], [0.5]]) * LEVEL_FIELD_MM)


def _look(study: Study, stack: SagittalStack, index: int, corners: np.ndarray) -> None:
    unmirrored = SagittalStack.of(stack.image)  # a picture is shown as it was saved, whichever way its patient faces
    _slices, down, back = unmirrored.to_ras[:3, :3].T
    height, width = corners[1] - corners[0]
    views.showScan(study)
    views.setBackground(views.SAGITTAL, study.volume)
    centre = inSlice(stack, index, corners.mean(0))[0]
    views.alignView(views.SAGITTAL, study.volume, centre, back, -down, (width, height))


def setWindow(volume: Node, anatomy: Anatomy) -> None:
    beside = curves.place(anatomy.path, curves.arc_length(anatomy.path)[:, None], np.arange(*WINDOW_REACH_MM))
    signal = anatomy.plane.sample(beside)
    volume.CreateDefaultDisplayNodes()
    with slicer.util.NodeModify(volume.GetDisplayNode()) as display:
        display.SetAutoWindowLevel(False)
        display.SetWindowLevelMinMax(float(signal.min()), float(np.percentile(signal, WINDOW_PERCENTILE)))


def drawSurface(study: Study, anatomy: Anatomy) -> None:
    """In a neck that leans or curves, no slice shows what was measured. Lay that image in the marked slice."""
    index = markedSlice(anatomy)
    if (slicesOf(anatomy) == index).all():
        study.remove(SURFACE, SURFACE_SEGMENTS)
        return
    node = study.output(SURFACE, "vtkMRMLScalarVolumeNode", _("midsagittal image"), saved=True)
    node.SetAttribute(OVERLAY, "true")
    volumes.updateVolume(node, anatomy.plane.pixels.T[..., None], _markedGrid(anatomy))
    setWindow(node, anatomy)


def _markedGrid(anatomy: Anatomy) -> np.ndarray:
    """To RAS from (column, row, 0) of the marked slice."""
    slab = anatomy.plane.stack.to_ras.copy()
    slab[:, 3] += markedSlice(anatomy) * slab[:, 0]
    return slab[:, [2, 1, 0, 3]]


def drawSurfaceSegments(study: Study, anatomy: Anatomy, segmentation: Segmentation) -> None:
    """The segments lie in the real slices. Add what the midsagittal image holds of them and the marked slice lacks."""
    slices, layers = np.rint(anatomy.plane.slices).astype(int), []
    for layer in map(anatomy.plane.stack.view, segmentation.layers):
        lacking = layer[slices, np.arange(len(slices))] * (layer[markedSlice(anatomy)] == 0)
        layers.append(lacking.T[..., None])
    title = _("midsagittal segments")
    node = study.output(SURFACE_SEGMENTS, "vtkMRMLSegmentationNode", title, saved=True, view=views.SAGITTAL)
    with slicer.util.NodeModify(node):
        node.GetSegmentation().RemoveAllSegments()
        present = [each for each in segmentation.segments if (layers[each.layer] == each.value).any()]
        segments.addSegments(node, layers, present, _markedGrid(anatomy))
    node.GetDisplayNode().SetOpacity2DFill(segments.FILL_OPACITY)
    node.GetDisplayNode().SetVisibility2DOutline(False)


def showSurface(study: Study, wanted: bool) -> None:
    """Cover the marked slice with the midsagittal image, if there is one."""
    layers, surface = views.layersOf(views.SAGITTAL), study.find(SURFACE)
    covered = bool(wanted and surface and views.background(views.SAGITTAL) is study.volume)
    if covered and not layers.GetForegroundVolumeID():
        layers.SetForegroundVolumeID(surface.GetID())
        layers.SetForegroundOpacity(1.0)
    elif surface and layers and not covered and layers.GetForegroundVolumeID() == surface.GetID():
        layers.SetForegroundVolumeID(None)
    real = study.find(segments.SEGMENTATION)
    study.setVisible(SURFACE_SEGMENTS, covered and bool(real and real.GetDisplayVisibility()))
