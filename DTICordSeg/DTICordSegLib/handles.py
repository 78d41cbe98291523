"""The two things that a user can drag: the crop's box, and the marker on the dorsal side."""

from typing import Any

import numpy as np
import slicer
from slicer.i18n import tr as _

from cordseg.dti.result import DtiResult
from cordseg.dti.stack import AxialStack
from cordseg.image import Point, as_point, transform
from cordseg.mrml.nodes import Node
from cordseg.mrml.study import Study

CROP, DORSAL = "Crop", "Dorsal"
"""The nodes' roles."""
PLACED = "PlacedHandles"
"""The key of where we last put them. One that lies elsewhere has been moved."""
COLOUR = (0.9, 0.62, 0.0)
MARKER_RADII = 1.5
MOVED_PIXELS = 0.1
"""Saving a scene rounds positions, but by far less than this."""


def middleSlice(result: DtiResult) -> int:
    """The number of the epicentre's slice or, with no lesion, of the middle one."""
    return [row["distance_mm"] for row in result.tables["measurements"]].index(0)


def place(study: Study, stack: AxialStack, crop: tuple[Point, Point], result: DtiResult | None) -> None:
    """Put the box on a crop, and the marker on the dorsal side of a result."""
    placed = {"grid": stack.to_ras.tolist(), CROP: _placeBox(study, stack, crop)}
    if result:
        placed |= _placeMarker(study, result)
    else:
        study.remove(DORSAL)
    study.scratch[PLACED] = placed


def moves(study: Study, stack: AxialStack) -> dict[str, Any]:
    """The corrections that the user has made by moving them."""
    placed = study.scratch.get(PLACED)
    found: dict[str, Any] = {}
    tolerance = MOVED_PIXELS * stack.spacing_mm.min()
    if not placed or not np.allclose(placed["grid"], stack.to_ras, rtol=0, atol=tolerance):
        return {}
    box, marker = study.find(CROP), study.find(DORSAL)
    if box and not np.allclose(_corners(box), placed[CROP], rtol=0, atol=tolerance):
        found["crop"] = tuple(map(as_point, _corners(box)))
    if marker and marker.GetNumberOfControlPoints() and DORSAL in placed:
        position = np.array(marker.GetNthControlPointPosition(0))
        if not np.allclose(position, placed[DORSAL], rtol=0, atol=tolerance):
            found["dorsal"] = as_point(stack.plane @ stack.in_plane(position - placed["centre"]))
    return found


def _corners(box: Node) -> np.ndarray:
    half = np.array(box.GetSize()) / 2
    return transform(slicer.util.arrayFromVTKMatrix(box.GetObjectToNodeMatrix()), np.array([-half, half]))


def _placeBox(study: Study, stack: AxialStack, crop: tuple[Point, Point]) -> list[list[float]]:
    new = not study.find(CROP)
    box = study.output(CROP, "vtkMRMLMarkupsROINode", _("crop"))
    if new:
        with slicer.util.NodeModify(_styled(box)) as display:
            display.SetFillOpacity(0)
            display.SetGlyphScale(0)
            display.SetHandlesInteractive(True)
            display.SetRotationHandleVisibility(False)
            display.SetTranslationHandleVisibility(True)
            display.SetScaleHandleVisibility(True)
            display.SetInteractionHandleScale(2.5)
    across = stack.plane[:, 1]
    matrix = np.eye(4)
    matrix[:3] = np.transpose([across, np.cross(stack.normal, across), stack.normal, np.mean(crop, axis=0)])
    with slicer.util.NodeModify(box):
        box.GetObjectToNodeMatrix().DeepCopy(slicer.util.vtkMatrixFromArray(matrix))
        box.SetSize(*np.abs(np.subtract(*crop) @ matrix[:3, :3]))
    return _corners(box).tolist()


def _placeMarker(study: Study, result: DtiResult) -> dict[str, list[float]]:
    stack = result.stack
    index = stack.slice_number(middleSlice(result))
    cord = np.argwhere(stack.view(result.parts)[index])
    centre = transform(stack.to_ras, np.array([index, *cord.mean(axis=0)]))
    radiusMm = np.sqrt(len(cord) * stack.spacing_mm[1:].prod() / np.pi)
    position = centre + MARKER_RADII * radiusMm * np.array(result.dorsal)

    new = not study.find(DORSAL)
    marker = study.output(DORSAL, "vtkMRMLMarkupsFiducialNode", _("dorsal side"))
    if not marker.GetNumberOfControlPoints():
        marker.AddControlPoint(position, _("Dorsal"))
        marker.SetFixedNumberOfControlPoints(True)
    if new:
        with slicer.util.NodeModify(_styled(marker)) as display:
            display.SetGlyphScale(2.6)
            display.SetSliceProjection(True)
    marker.SetNthControlPointPosition(0, *position)
    return {DORSAL: position.tolist(), "centre": centre.tolist()}


def _styled(markups: Node) -> Node:
    display = markups.GetDisplayNode()
    display.SetSelectedColor(*COLOUR)
    display.SetPropertiesLabelVisibility(False)
    display.SetVisibility3D(False)
    return display
