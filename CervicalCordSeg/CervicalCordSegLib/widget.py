"""The module's panel. It only binds controls and markers to the Logic."""

import re
from functools import partial
from pathlib import Path

import qt
import slicer
import vtk
from slicer.i18n import tr as _

from CervicalCordSegLib import handles, outlines, sagittal
from CervicalCordSegLib.levels import LevelsPanel
from CervicalCordSegLib.logic import CervicalCordSegLogic
from CervicalCordSegLib.panels import MaskPanel, ReviewPanel
from CervicalCordSegLib.tools import CLICK, Tools
from cordseg.errors import RefusedError
from cordseg.io.formats import Format, identify
from cordseg.mrml import views
from cordseg.mrml.nodes import Node
from cordseg.mrml.widget import Observation, WorkflowWidget


class CervicalCordSegWidget(WorkflowWidget[CervicalCordSegLogic]):
    logicClass = CervicalCordSegLogic
    volumeClasses = ("vtkMRMLScalarVolumeNode", "vtkMRMLVectorVolumeNode")
    places = re.compile(r"\b[CT]\d(?:[-+][CT]\d)*\b")

    def build(self) -> None:
        actions, logic = self.actions, self.logic
        self._marked: tuple[Node, int] | None = None
        self.tools = Tools(logic)
        self.detectButton = actions.button(_("Detect"), _("Find the cord, the canal and the vertebrae."), self.onDetect)
        self.topRow.layout().addWidget(self.detectButton)
        self.measure = LevelsPanel(self.pages.add(_("Levels"), form=False), actions, logic)
        self.review = ReviewPanel(self.pages.add(_("Correct")), actions, logic, self.tools, self.recentre)
        page = self.pages.add(_("Segments"))
        page.addRow(self.decision.edits)
        self.masks = MaskPanel(page, actions, logic)

    def refreshOwn(self) -> str:
        logic = self.logic
        result = logic.result
        self.detectButton.enabled = bool(logic.volume)
        self.review.refresh()
        self.measure.refresh()
        self.masks.refresh()
        marked = (logic.volume, outlines.markedSlice(result.anatomy)) if result else None
        if marked and self._marked and marked[0] is self._marked[0] and marked != self._marked:
            logic.showNeck()  # a correction moved the midsagittal slice
        self._marked = marked
        if logic.volume:
            sagittal.showSurface(logic.study, self.entered)
        return self.review.hint()

    def exit(self) -> None:
        super().exit()
        self.actions.act(partial(self.tools.take, None), keepMessage=True)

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

    def load(self, path: str, options: dict[str, object]) -> None:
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
            self.presentAgain()

    # Views

    def showScan(self) -> None:
        logic = self.logic
        self.dragging = False
        if logic.started:
            views.showLayout(views.Layout.SAGITTAL)
        self.recentre()
        result = logic.result
        self.measure.refresh()
        self.pages.show(self.measure.page if result else self.review.form if logic.started else self.scanPage)
        if result:
            logic.setWindow()
            self.measure.levels.scrollTo("level", result.summary["narrowest_level"])

    def recentre(self) -> None:
        self.tools.take(None)
        self.measure.levels.choose("level", "")
        if not self.logic.picturePath:
            self.logic.showNeck()

    def showPlace(self, place: str) -> None:
        if self.places.fullmatch(place):
            self.measure.levels.choose("level", place)
            self.logic.showLevel(place)
        elif (result := self.logic.result) and (places := result.warning_places.get(result.warnings[int(place)])):
            self.logic.showLevel(places[0].level)
        else:
            self.recentre()

    # Markers

    def catchUp(self) -> None:
        if self.dragging:
            self.logic.previewMarkups()
            return
        self.logic.applyMarkups()
        self.logic.update()
        if click := self.tools.click():
            (tool, position), refused = click, not self.logic.result
            self.actions.clearMessage()
            tool(position)
            if refused:
                self.showScan()

    def watched(self) -> list[Observation]:
        watched = super().watched()
        if not self.logic.volume:
            return watched
        interaction = slicer.app.applicationLogic().GetInteractionNode()
        watched.append((interaction, interaction.InteractionModeChangedEvent, self.schedule))
        if self.entered and (view := views.sliceNode(views.SAGITTAL)):
            watched.append((view, vtk.vtkCommand.ModifiedEvent, self.schedule))
        return watched + self.watchMarkups(*handles.ROLES, CLICK)

    def onGrab(self, node: Node, event: str) -> None:
        if node is not self.logic.study.find(CLICK):
            super().onGrab(node, event)
        if node is self.logic.study.find(handles.BODIES):
            self.review.chosenBody = node.GetDisplayNode().GetActiveControlPoint()
