"""The axial view, the outlines of the section in it, and the cord's surface in the 3D view."""

import numpy as np
import slicer
import vtk
from slicer.i18n import tr as _
from vtk.util.numpy_support import numpy_to_vtk, numpy_to_vtkIdTypeArray

from CervicalCordSegLib.outlines import drawModel, strips
from cordseg.cervical.result import SectionedResult
from cordseg.cervical.sections.stack import LOST, Sections
from cordseg.cervical.segments import CANAL_COLOUR, CORD_COLOUR
from cordseg.grids import Reorientation
from cordseg.image import Image, transform
from cordseg.mrml import views
from cordseg.mrml.nodes import Node, fromWorld, toWorld
from cordseg.mrml.study import ANY_GRID, Study
from cordseg.mrml.volumes import ijkToRas

CORD_3D = "Cord3D"
ROLES = ("Section.Cord", "Section.Canal", "Section.Plane", CORD_3D)
FIELD_MM = 42.0
PLANE_COLOUR, PLANE_REACH_MM = (243, 74, 51), 14.0
"""The colour of the axial view's bar."""
WINDOW_PERCENTILE = 99
AXIAL_AXES_RAS = np.array([[-1.0, 0, 0], [0, 1, 0], [0, 0, 1]])
"""Rightward and upward in the view, as radiologists look, and then along the body."""


def viewCentre(volume: Node) -> np.ndarray | None:
    view = views.sliceNode(views.AXIAL)
    return fromWorld(volume, slicer.util.arrayFromVTKMatrix(view.GetSliceToRAS())[:3, 3]) if view else None


def showSection(volume: Node, sections: Sections, number: int, keepZoom: bool) -> None:
    """`volume` is the one that the section lies in."""
    right, back = sections.axes[number]
    views.setBackground(views.AXIAL, volume)
    size = None if keepZoom else (FIELD_MM, FIELD_MM)
    views.alignView(views.AXIAL, volume, sections.centres[number], -right, -back, size)


def showMiddle(volume: Node, image: Image) -> None:
    """For an axial series with no result."""
    turn = Reorientation.towards(AXIAL_AXES_RAS, image.to_ras)
    toRas, shape = turn.to_ras(image.to_ras, image.shape), np.array(turn.view(image.voxels).shape)
    width, height, _depth = shape * np.linalg.norm(toRas[:3, :3], axis=0)
    views.setBackground(views.AXIAL, volume)
    views.alignView(views.AXIAL, volume, transform(toRas, shape // 2), toRas[:3, 0], toRas[:3, 1], (width, height))


def setWindows(study: Study, result: SectionedResult) -> None:
    """Set each slab's brightness for the canal."""
    if not result.axial:
        return
    sections = result.axial.sections
    slabs, canals = np.array([result.grid_of(n) for n in range(len(sections))]), sections.rings(sections.canal)
    for grid in np.unique(slabs):
        volume = study.grids[grid]
        voxels = slicer.util.arrayFromVolume(volume).T
        toIndex = np.linalg.inv(ijkToRas(volume))
        rings = canals[slabs == grid]
        centres = rings.mean(1, keepdims=True)
        inside = centres + np.linspace(0, 1, 8)[:, None, None, None] * (rings - centres)
        index = np.rint(transform(toIndex, inside)).astype(int).clip(0, np.array(voxels.shape) - 1)
        signal = voxels[tuple(np.moveaxis(index, -1, 0))]
        volume.CreateDefaultDisplayNodes()
        with slicer.util.NodeModify(volume.GetDisplayNode()) as display:
            display.SetAutoWindowLevel(False)
            display.SetWindowLevelMinMax(0, 1.1 * float(np.nanpercentile(signal, WINDOW_PERCENTILE)))


def drawSection(study: Study, sections: Sections, number: int) -> None:
    """Its outlines in the axial view, and its plane in the sagittal and the 3D one."""
    depth, seen = sections.normals[number] / 2, sections.flags[number] != LOST
    outlines = (
        (ROLES[0], _("cord section"), CORD_COLOUR, sections.cord),
        (ROLES[1], _("canal section"), CANAL_COLOUR, sections.canal),
    )
    for role, title, colour, shapes in outlines:
        ring = sections.rings(shapes)[number]
        ring = np.vstack([ring, ring[:1]])
        walls = strips([np.stack([ring - depth, ring + depth], 1)] if seen else [])
        drawModel(study, role, title, colour, walls, 2, grid=ANY_GRID, view=views.AXIAL)
    square = PLANE_REACH_MM * np.array([[[-1, -1], [1, -1]], [[-1, 1], [1, 1]]]) @ sections.axes[number]
    plane = drawModel(
        study, ROLES[2], _("section's plane"), PLANE_COLOUR, strips([sections.centres[number] + square]), 1
    )
    plane.GetDisplayNode().SetVisibility3D(True)
    plane.GetDisplayNode().SetOpacity(0.35)


def drawCord(study: Study, sections: Sections) -> None:
    """A surface through the cord's outlines."""
    rings = sections.rings(sections.cord)[sections.flags != LOST]
    count, around = rings.shape[:2]
    corner = np.arange(count * around).reshape(count, around)
    beside = np.roll(corner, -1, axis=1)
    quads = np.stack([corner[:-1], beside[:-1], beside[1:], corner[1:]], -1).ravel()
    points, cells, surface = vtk.vtkPoints(), vtk.vtkCellArray(), vtk.vtkPolyData()
    points.SetData(numpy_to_vtk(rings.reshape(-1, 3), deep=True))
    cells.SetData(4, numpy_to_vtkIdTypeArray(quads.astype(np.int64), deep=True))
    surface.SetPoints(points)
    surface.SetPolys(cells)
    smooth = vtk.vtkPolyDataNormals()
    smooth.SetInputData(surface)
    smooth.SplittingOff()
    smooth.Update()
    display = drawModel(study, CORD_3D, _("cord surface"), CORD_COLOUR, smooth.GetOutput(), 1).GetDisplayNode()
    display.SetVisibility2D(False)
    display.SetVisibility3D(True)


def lookAtCord(study: Study, sections: Sections) -> None:
    """Turn the 3D view to the cord's front, a little from the left, since that is where discs dent it."""
    view = slicer.mrmlScene.GetSingletonNode("1", "vtkMRMLViewNode")
    camera = slicer.mrmlScene.GetSingletonNode("1", "vtkMRMLCameraNode")
    if view and camera:
        ends = toWorld(study.volume, sections.centres[[0, -1]])
        distance = 2.2 * max(float(np.linalg.norm(ends[1] - ends[0])), 2 * PLANE_REACH_MM)
        view.SetBoxVisible(False)
        view.SetAxisLabelsVisible(False)
        with slicer.util.NodeModify(camera):
            camera.SetFocalPoint(*ends.mean(0))
            camera.SetPosition(*(ends.mean(0) + distance * np.array([-0.6, 0.78, 0.15])))
            camera.SetViewUp(0, 0, 1)
        camera.ResetClippingRange()
