"""Tools that take the user's next click in a view."""

from collections.abc import Callable

import slicer
from slicer.i18n import tr as _

from CervicalCordSegLib.logic import CervicalCordSegLogic
from CervicalCordSegLib.markers import PINNED_COLOUR, styleMarkups
from cordseg.image import Point
from cordseg.mrml import views
from cordseg.mrml.actions import Actions
from cordseg.mrml.controls import Control
from cordseg.mrml.study import ANY_GRID

CLICK = "click"
"""The role of the point list that takes the click."""
Tool = Callable[[Point], None]


class Tools:
    def __init__(self, actions: Actions, logic: CervicalCordSegLogic) -> None:
        self._actions, self._logic = actions, logic
        self._buttons: dict[Tool, tuple[Control, str]] = {}
        self.current: Tool | None = None

    def button(self, text: str, hint: str, tool: Tool) -> Control:
        button = self._actions.button(text, hint, lambda: self.take(tool if button.checked else None))
        button.checkable = True
        self._buttons[tool] = (button, hint)
        return button

    def refresh(self) -> str:
        """Returns where to click, if a tool is in hand."""
        for tool, (button, _hint) in self._buttons.items():
            button.checked = tool == self.current
        return self._buttons[self.current][1] if self.current else ""

    def take(self, tool: Tool | None) -> None:
        """Give the next click to a method of the Logic. None puts the tool down."""
        if tool:
            node = self._logic.study.output(CLICK, "vtkMRMLMarkupsFiducialNode", _("click"), grid=ANY_GRID)
            styleMarkups(node, PINNED_COLOUR, labels=False)
            views.placePoint(node)
        elif self.current:
            views.placePoint(None)
        self.current = tool

    def click(self) -> tuple[Tool, Point] | None:
        """The tool and where it was used, if it just was. It is put down then, or if the user has left off."""
        node = self._logic.study.find(CLICK) if self._logic.volume else None
        tool, interaction = self.current, slicer.app.applicationLogic().GetInteractionNode()
        if node and node.GetNumberOfDefinedControlPoints():
            position = node.GetNthControlPointPosition(0)
            self.take(None)
            self._logic.study.remove(CLICK)
            return (tool, position) if tool else None
        if not node or interaction.GetCurrentInteractionMode() != interaction.Place:
            self.take(None)
        return None
