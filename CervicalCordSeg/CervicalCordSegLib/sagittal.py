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
from cordseg.mrml.study import Study

VIEW = "Yellow"
SURFACE = "Surface"
"""The role of the midsagittal image, where that runs through several slices."""
MARGIN_MM = np.array([20.0, 45.0])
"""Shown above and below, and before and behind, the canal: enough for the skull base and the bodies."""
LEVEL_FIELD_MM = 75.0
WINDOW_REACH_MM = (-20.0, 10.0)
WINDOW_PERCENTILE = 96
"""Of the signal in the canal and the bodies, so that CSF is white and fat elsewhere does not dim the cord."""


def viewCentre(volume: volumes.Node) -> np.ndarray | None:
    view = views.sliceNode(VIEW)
    return volumes.fromWorld(volume, slicer.util.arrayFromVTKMatrix(view.GetSliceToRAS())[:3, 3]) if view else None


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
    views.alignView(VIEW, study, inSlice(stack, index, corners.mean(0))[0], back, -down, (width, height))


def setWindow(volume: volumes.Node, anatomy: Anatomy) -> None:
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
        study.remove(SURFACE)
        return
    slab = anatomy.plane.stack.to_ras.copy()
    slab[:, 3] += index * slab[:, 0]
    node = study.output(SURFACE, "vtkMRMLScalarVolumeNode", _("midsagittal image"))
    node.SetAttribute(views.OVERLAY, "true")
    volumes.updateVolume(node, anatomy.plane.pixels.T[..., None], slab[:, [2, 1, 0, 3]])
    setWindow(node, anatomy)


def showSurface(study: Study, wanted: bool) -> None:
    """Cover the marked slice with the midsagittal image, if there is one.

    The segments lie in the real slices, so only parts of them would show on it. Their fill is hidden meanwhile.
    """
    layers, surface = slicer.mrmlScene.GetSingletonNode(VIEW, "vtkMRMLSliceCompositeNode"), study.find(SURFACE)
    covered = bool(wanted and surface and layers and layers.GetBackgroundVolumeID() == study.volume.GetID())
    if covered and not layers.GetForegroundVolumeID():
        layers.SetForegroundVolumeID(surface.GetID())
        layers.SetForegroundOpacity(1.0)
    elif surface and layers and not covered and layers.GetForegroundVolumeID() == surface.GetID():
        layers.SetForegroundVolumeID(None)
    if (node := study.find(segments.SEGMENTATION)) and covered != study.get("FillHidden", False):
        node.GetDisplayNode().SetVisibility2DFill(not covered)
        study.set("FillHidden", covered)
