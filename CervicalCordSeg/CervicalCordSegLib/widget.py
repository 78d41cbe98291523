"""The module's panel. It only binds controls and markers to the Logic."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import qt
import slicer
import vtk
from slicer.i18n import tr as _

from CervicalCordSegLib import handles, outlines, sagittal
from CervicalCordSegLib.logic import CervicalCordSegLogic
from CervicalCordSegLib.panels import MeasurePanel, ReviewPanel
from cordseg.errors import RefusedError
from cordseg.image import Point
from cordseg.io.formats import Format, identify
from cordseg.io.options import ScanOptions
from cordseg.mrml import views
from cordseg.mrml.volumes import Node
from cordseg.mrml.widget import WorkflowWidget

CLICK = "click"
"""The role of the point list that takes a tool's click."""


class CervicalCordSegWidget(WorkflowWidget):
    logicClass = CervicalCordSegLogic
    readerOptions = ScanOptions
    volumeClasses = ("vtkMRMLScalarVolumeNode", "vtkMRMLVectorVolumeNode")

    def build(self) -> None:
        self._marked: tuple[Node, int] | None = None
        self.tool: Callable[[Point], None] | None = None
        self.detectButton = self.button(_("Detect"), _("Find the cord, the canal and the vertebrae."), self.onDetect)
        self.scan.form.addRow(self.detectButton)
        self.review = ReviewPanel(self)
        self.measure = MeasurePanel(self)

    def refreshOwn(self) -> None:
        self.detectButton.enabled = bool(self.logic.volume)
        self.review.refresh()
        self.measure.refresh()
        result = self.logic.result
        marked = (self.logic.volume, outlines.markedSlice(result.anatomy)) if result else None
        if marked and self._marked and marked[0] is self._marked[0] and marked != self._marked:
            self.logic.showNeck()  # a correction moved the midsagittal slice
        self._marked = marked
        if self.logic.volume:
            sagittal.showSurface(self.logic.study, self.entered)

    def exit(self) -> None:
        super().exit()
        self.act(partial(self.setTool, None), keepMessage=True)

    # Detect

    def askForPixelSize(self) -> float:
        """0 if the user cancels."""
        question = _("A picture does not record its scale. How wide is one pixel, in millimetres?")
        return qt.QInputDialog.getDouble(self.parent, _("Pixel size"), question, 0.0, 0.0, 5.0, 4)

    def _pixelSize(self) -> float:
        millimetres = self.askForPixelSize()
        if not millimetres:
            raise RefusedError(_("A picture cannot be measured without its pixel size."))
        return millimetres

    def load(self, path: str, options: dict[str, Any]) -> None:
        if "pixel_size_mm" not in options and identify(Path(path))[0] is Format.PICTURE:
            options = {**options, "pixel_size_mm": self._pixelSize()}
        super().load(path, options)

    def onDetect(self) -> None:
        if self.logic.picturePath:
            self.logic.setPixelSize(self._pixelSize())
        try:
            with slicer.util.WaitCursor():
                self.logic.detect()
        finally:
            slicer.util.setSliceViewerLayers(background=self.logic.volume)
            self.showScan()

    def showScan(self) -> None:
        self.dragging = False
        self.setTool(None)
        if self.logic.started:
            views.showLayout(sagittal.VIEW, plot=self.logic.corrections.confirmed)
            self.logic.showNeck()
        elif not self.logic.picturePath:
            self.logic.showNeck()
        if self.logic.result:
            self.logic.setWindow()

    def onConfirm(self) -> None:
        super().onConfirm()
        views.showLayout(sagittal.VIEW, plot=True)
        self.logic.showNeck()

    # Markers

    def setTool(self, tool: Callable[[Point], None] | None) -> None:
        """Give the user's next click in the view to a method of the Logic."""
        if tool:
            node = self.logic.study.output(CLICK, "vtkMRMLMarkupsFiducialNode", _("click"))
            handles.styleMarkups(node, handles.PINNED_COLOUR, labels=False)
            views.placePoint(node)
        elif self.tool:
            views.placePoint(None)
        self.tool = tool

    def catchUp(self) -> None:
        if self.dragging:
            self.logic.previewMarkups()
            return
        self.logic.applyMarkups()
        self.logic.update()
        self._takeClick()

    def _takeClick(self) -> None:
        node = self.logic.study.find(CLICK) if self.logic.volume else None
        tool, interaction = self.tool, slicer.app.applicationLogic().GetInteractionNode()
        if node and node.GetNumberOfDefinedControlPoints():
            position = node.GetNthControlPointPosition(0)
            self.setTool(None)
            self.logic.study.remove(CLICK)
            if tool:
                refused = not self.logic.result
                self.clearMessage()
                tool(position)
                if refused:
                    self.showScan()
        elif not node or interaction.GetCurrentInteractionMode() != interaction.Place:
            self.setTool(None)

    def watched(self) -> list[tuple[Any, int, Callable[..., None]]]:
        watched = super().watched()
        if not self.logic.volume:
            return watched
        interaction = slicer.app.applicationLogic().GetInteractionNode()
        watched.append((interaction, interaction.InteractionModeChangedEvent, self.schedule))
        if self.entered and (view := views.sliceNode(sagittal.VIEW)):
            watched.append((view, vtk.vtkCommand.ModifiedEvent, self.schedule))
        return watched + self.watchMarkups(*handles.ROLES, CLICK)

    def onGrab(self, node: Node, event: str) -> None:
        if node is not self.logic.study.find(CLICK):
            super().onGrab(node, event)
        if node is self.logic.study.find(handles.BODIES):
            self.review.chosenBody = node.GetDisplayNode().GetActiveControlPoint()
