"""The preview: smooth outlines of the cord, the canal, the bodies and the limits."""

from collections.abc import Sequence

import numpy as np
import slicer
import vtk
from slicer.i18n import tr as _
from vtk.util.numpy_support import numpy_to_vtk, numpy_to_vtkIdTypeArray, vtk_to_numpy

from cordseg.cervical import curves
from cordseg.cervical.anatomy import Anatomy
from cordseg.cervical.plane import SagittalStack
from cordseg.cervical.segments import BODY_COLOUR, CANAL_COLOUR, CORD_COLOUR
from cordseg.image import SCAN, transform
from cordseg.mrml.nodes import Colour, Node, inMemory
from cordseg.mrml.study import Study
from cordseg.mrml.views import SAGITTAL

LIMIT_COLOUR = (240, 228, 66)
SIGNAL_COLOUR = (255, 60, 200)
"""The segment's own yellow is that of the limits, and would not show on a bright cord."""
LIMIT_REACH_MM = (-9.0, 20.0)
"""A limit's line crosses the canal, and ends in its handle well behind the handles of the back edge."""
ROLES = ("Outline.Canal", "Outline.Cord", "Outline.Bodies", "Outline.Limits", "Outline.Signal")


def inSlice(stack: SagittalStack, index: float, points: np.ndarray) -> np.ndarray:
    """Patient points, in one slice, of plane points of shape (n, 2)."""
    pixels = np.reshape(points, (-1, 2)) / stack.spacing_mm[1:]
    return transform(stack.to_ras, np.column_stack([np.full(len(pixels), index), pixels]))


def slicesOf(anatomy: Anatomy) -> np.ndarray:
    """The slice of each row between the limits. They differ in a neck that leans or curves."""
    return _slicesBetween(anatomy, anatomy.limits)


def markedSlice(anatomy: Anatomy) -> int:
    """The one slice in which everything is drawn, since Slicer lets a user drag only what lies in the slice on view."""
    return int(np.median(_slicesBetween(anatomy, anatomy.path[[0, -1]])))


def _slicesBetween(anatomy: Anatomy, ends: np.ndarray) -> np.ndarray:
    top, bottom = np.sort(ends[:, 0] / anatomy.plane.pixel_mm[0]).clip(0, len(anatomy.plane.slices) - 1)
    return np.rint(anatomy.plane.slices[int(top) : int(bottom) + 1]).astype(int)


def limitLines(anatomy: Anatomy) -> np.ndarray:
    """Shape (2, 2, 2): the upper and the lower limit, each from front to back."""
    along = curves.locate(anatomy.path, anatomy.limits)[0]
    return curves.place(anatomy.path, along[:, None], np.array(LIMIT_REACH_MM))


def drawOutlines(study: Study, anatomy: Anatomy) -> None:
    bodies = [np.vstack([body.outline, body.outline[:1]]) for body in anatomy.bodies]
    edges = (lesion.edges for lesion in anatomy.lesions)
    bright = [np.vstack([each.anterior, each.posterior[::-1], each.anterior[:1]]) for each in edges]
    drawings = (
        (_("canal outline"), CANAL_COLOUR, 2, [anatomy.canal.anterior, anatomy.canal.posterior]),
        (_("cord outline"), CORD_COLOUR, 1, [anatomy.cord.anterior, anatomy.cord.posterior]),
        (_("body outlines"), BODY_COLOUR, 1, bodies),
        (_("limit lines"), LIMIT_COLOUR, 2, list(limitLines(anatomy))),
        (_("signal change outline"), SIGNAL_COLOUR, 2, bright),
    )
    index = markedSlice(anatomy)
    for role, (title, colour, thickness, lines) in zip(ROLES, drawings, strict=True):
        walls = [
            np.stack([inSlice(anatomy.plane.stack, index + side, line) for side in (-0.5, 0.5)], 1) for line in lines
        ]
        drawModel(study, role, title, colour, strips(walls), thickness)


def drawModel(
    study: Study,
    role: str,
    title: str,
    colour: Colour,
    surface: vtk.vtkPolyData,
    thickness: int,
    grid: str = SCAN,
    view: str = SAGITTAL,
) -> Node:
    """A slice view shows the line along which a model crosses it, `thickness` pixels wide."""
    new = not study.find(role)
    model = study.output(role, "vtkMRMLModelNode", title, grid=grid, view=view)
    points = vtk_to_numpy(surface.GetPoints().GetData()) if surface.GetNumberOfPoints() else np.empty(0)
    if not np.array_equal(points, inMemory(model).get("points", np.nan)):
        model.SetAndObservePolyData(surface)
        inMemory(model)["points"] = points
    if new:
        with slicer.util.NodeModify(model.GetDisplayNode()) as display:
            display.SetColor(*np.divide(colour, 255))
            display.SetVisibility2D(True)
            display.SetVisibility3D(False)
            display.SetSliceIntersectionThickness(thickness)
    return model


def strips(walls: Sequence[np.ndarray]) -> vtk.vtkPolyData:
    """Each wall has shape (n, 2, 3): for each point of a line, one to either side of the plane that shows it."""
    corners = np.vstack([np.empty((0, 2, 3)), *walls]).reshape(-1, 3)
    offsets = 2 * np.cumsum([0, *map(len, walls)])
    points, cells, surface = vtk.vtkPoints(), vtk.vtkCellArray(), vtk.vtkPolyData()
    points.SetData(numpy_to_vtk(corners, deep=True))
    cells.SetData(*(numpy_to_vtkIdTypeArray(ids.astype(np.int64), True) for ids in (offsets, np.arange(len(corners)))))
    surface.SetPoints(points)
    surface.SetStrips(cells)
    return surface
