"""Points that a reviewer drags, and what was done to them since they were drawn."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import slicer

from cordseg.image import Point
from cordseg.mrml.nodes import Colour, Node
from cordseg.mrml.study import Study

HANDLE_COLOUR, PINNED_COLOUR = (0, 140, 255), (213, 94, 0)
MOVED_MM = 0.01


class Handle(NamedTuple):
    position: Point
    label: str = ""
    byUser: bool = False


class MarkerChange(NamedTuple):
    """A point that was added, deleted, moved or renamed."""

    role: str
    number: int
    before: Handle | None
    after: Handle | None

    @property
    def moved(self) -> bool:
        before, after = self.before, self.after
        return bool(before and after and np.linalg.norm(np.subtract(before.position, after.position)) > MOVED_MM)


class Markers:
    """The point lists in some roles of a study, all on one grid and in one slice view."""

    def __init__(self, study: Study, roles: Sequence[str], grid: str, view: str) -> None:
        self._study, self._roles, self._grid, self._view = study, roles, grid, view

    def shown(self, role: str) -> dict[str, Handle]:
        """The points as they were last drawn, by their IDs. The study holds them, since any Logic may have drawn."""
        return self._study.scratch.get(f"Handles.{role}", {})

    def place(
        self,
        role: str,
        title: str,
        colour: Colour,
        handles: list[Handle],
        labels: bool = False,
        glyphScale: float = 2.6,
    ) -> None:
        new = not self._study.find(role)
        node = self._study.output(role, "vtkMRMLMarkupsFiducialNode", title, grid=self._grid, view=self._view)
        if new:
            styleMarkups(node, colour, labels, glyphScale)
            node.GetDisplayNode().SetColor(*np.divide(PINNED_COLOUR, 255))  # that of unselected points
        elif handles == list(self.shown(role).values()) and not self._changesIn(role):
            return
        with slicer.util.NodeModify(node):
            while node.GetNumberOfControlPoints() > len(handles):
                node.RemoveNthControlPoint(node.GetNumberOfControlPoints() - 1)
            for number, (position, label, byUser) in enumerate(handles):
                if number == node.GetNumberOfControlPoints():
                    node.AddControlPoint(position)
                node.SetNthControlPointPosition(number, *position)
                node.SetNthControlPointLabel(number, label)
                node.SetNthControlPointSelected(number, not byUser)
        self._study.scratch[f"Handles.{role}"] = {node.GetNthControlPointID(n): each for n, each in enumerate(handles)}

    def changes(self) -> list[MarkerChange]:
        return [change for role in self._roles for change in self._changesIn(role)]

    def _changesIn(self, role: str) -> list[MarkerChange]:
        if not (node := self._study.find(role)):
            return []  # deleting the node is not a correction
        now = {
            node.GetNthControlPointID(n): Handle(node.GetNthControlPointPosition(n), node.GetNthControlPointLabel(n))
            for n in range(node.GetNumberOfControlPoints())
            if node.GetNthControlPointPositionStatus(n) == node.PositionDefined
        }
        changes = []
        for index, (key, before) in enumerate(self.shown(role).items()):
            change = MarkerChange(role, index, before, now.pop(key, None))
            if not change.after or change.moved or (before.label and change.after.label != before.label):
                changes.append(change)
        return changes + [MarkerChange(role, -1, None, added) for added in now.values()]


def styleMarkups(node: Node, colour: Colour, labels: bool, glyphScale: float = 2.6) -> None:
    with slicer.util.NodeModify(node.GetDisplayNode()) as display:
        display.SetSelectedColor(*np.divide(colour, 255))
        display.SetGlyphType(display.Sphere3D)
        display.SetGlyphScale(glyphScale)
        display.SetTextScale(2.6)
        display.SetPointLabelsVisibility(labels)
        display.SetPropertiesLabelVisibility(False)
        display.SetVisibility3D(False)
