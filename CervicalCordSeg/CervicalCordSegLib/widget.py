"""The module's panel. It only binds controls and markers to the Logic."""

import re
from pathlib import Path

import qt
import slicer
import vtk
from slicer.i18n import tr as _

from CervicalCordSegLib import handles, outlines, sagittal, sections
from CervicalCordSegLib.levels import LevelsPanel
from CervicalCordSegLib.logic import CervicalCordSegLogic
from CervicalCordSegLib.panels import MaskPanel, ReviewPanel
from CervicalCordSegLib.section_panel import SectionPanel
from CervicalCordSegLib.tools import CLICK, Tools
from cordseg.errors import RefusedError
from cordseg.image import AXIAL
from cordseg.io.formats import Format, identify
from cordseg.mrml import views
from cordseg.mrml.nodes import Node
from cordseg.mrml.panels import CHOSEN, nodeSelector
from cordseg.mrml.widget import Observation, WorkflowWidget

SEGMENTS_WAIT_MS = 250
"""After a drag the outlines and the figures are drawn first, and the segments once the mouse has rested this long."""


class CervicalCordSegWidget(WorkflowWidget[CervicalCordSegLogic]):
    logicClass = CervicalCordSegLogic
    volumeClasses = ("vtkMRMLScalarVolumeNode", "vtkMRMLVectorVolumeNode")
    places = re.compile(r"\b[CT]\d(?:[-+][CT]\d)*\b")

    hiddenOptions = ("cord_mask", "canal_mask")

    def build(self) -> None:
        actions, logic = self.actions, self.logic
        self._marked: tuple[Node, int] | None = None
        self._layout: views.Layout | None = None
        self._rest = qt.QTimer()
        self._rest.setSingleShot(True)
        actions.connect(self._rest, "timeout()", self._onRest)
        self.tools = Tools(actions, logic)
        self.detectButton = actions.button(_("Detect"), _("Find the cord, the canal and the vertebrae."), self.onDetect)
        self.topRow.layout().addWidget(self.detectButton)
        self.axial = nodeSelector(self.volumeClasses[:1], _("None"), _("An axial series from the same sitting."))
        actions.on(self.axial, CHOSEN, self._onAxial)
        self.scanPage.insertRow(0, _("Axial series:"), self.axial)
        self.measure = LevelsPanel(self.pages.add(_("Levels"), form=False), actions, logic)
        self.sections = SectionPanel(self.pages.add(_("Sections")), actions, logic, self.tools)
        page = self.pages.add(_("Correct"))
        self.review = ReviewPanel(page, actions, logic, self.tools, self.recentre)
        page.addRow(self.decision.edits)
        self.masks = MaskPanel(page, actions, logic)

    def refreshOwn(self) -> str:
        logic = self.logic
        neck = logic.neck
        self.detectButton.enabled = self.axial.enabled = bool(logic.volume)
        self.axial.setCurrentNode(logic.study.grids.get(AXIAL) if logic.volume else None)
        marked = (logic.volume, outlines.markedSlice(neck.anatomy)) if neck else None
        if self.entered and self._layout and logic.result and self._layout != self._fittingLayout():
            self.showScan()  # it has gained or lost its sections
        elif marked and self._marked and marked[0] is self._marked[0] and marked != self._marked:
            logic.showNeck()  # a correction moved the midsagittal slice
        self._marked = marked
        for panel in (self.review, self.measure, self.sections, self.masks):
            panel.refresh()
        if logic.volume:
            sagittal.showSurface(logic.study, self.entered)
        if logic.segmentsLag:
            self._rest.start(SEGMENTS_WAIT_MS)
        return self.tools.refresh() or self.review.hint()

    def enter(self) -> None:
        super().enter()
        self.actions.act(self._restoreSagittalView, keepMessage=True)

    def _restoreSagittalView(self) -> None:
        """Segment Editor shows the volume that it works on in every view."""
        logic = self.logic
        if logic.neck and views.background(views.SAGITTAL) in logic.study.grids.values():
            views.setBackground(views.SAGITTAL, logic.volume)

    def exit(self) -> None:
        super().exit()
        self.actions.act(self._putToolsDown, keepMessage=True)

    def cleanup(self) -> None:
        self._rest.stop()
        super().cleanup()
        self.sections.brush.putDown()

    def onSceneClosing(self, *event: object) -> None:
        self.sections.brush.putDown()
        super().onSceneClosing(*event)

    def _putToolsDown(self) -> None:
        self.tools.take(None)
        self.sections.brush.putDown()

    def _onAxial(self) -> None:
        with slicer.util.WaitCursor():
            self.logic.setAxial(self.axial.currentNode())
        if self.logic.started:
            self.showScan()

    def onEdit(self) -> None:
        """The editor shows its volume in every view. The axial one keeps its own series."""
        super().onEdit()
        if self.logic.result and self.logic.result.axial and self.logic.neck:
            views.setBackground(views.AXIAL, self.logic.study.grids[self.logic.sections.grid])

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

    def _fittingLayout(self) -> views.Layout:
        if self.logic.isAxial:
            return views.Layout.AXIAL_AND_3D
        return views.Layout.BOTH_AND_3D if self.logic.sections.measured else views.Layout.SAGITTAL

    def showScan(self) -> None:
        logic = self.logic
        self.dragging, self._layout = False, self._fittingLayout() if logic.started else None
        if self._layout:
            views.showLayout(self._layout)
        self.recentre()
        result = logic.result
        self.measure.refresh()
        if not result:
            self.pages.show(self.review.form if logic.started else self.scanPage)
            return
        self.pages.show(self.measure.page if logic.neck else self.sections.form)
        logic.setWindow()
        self.measure.levels.scrollTo("level", result.summary["narrowest_level"])

    def recentre(self) -> None:
        self._putToolsDown()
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
        logic = self.logic
        logic.segmentsWait = self.entered
        try:
            logic.applyMarkups()
            if self.sections.brush.effect:
                logic.measureEdits(asOneStep=True)
        finally:
            logic.segmentsWait = False
        logic.update()
        if self.entered:
            logic.sections.followView()
        else:
            logic.catchUpSegments()
        if click := self.tools.click():
            (tool, position), refused = click, not self.logic.result
            self.actions.clearMessage()
            tool(position)
            if refused:
                self.showScan()

    def _onRest(self) -> None:
        if not self.dragging:
            self.actions.act(self.logic.catchUpSegments, keepMessage=True)

    def watched(self) -> list[Observation]:
        watched = super().watched()
        if not self.logic.volume:
            return watched
        interaction = slicer.app.applicationLogic().GetInteractionNode()
        watched.append((interaction, interaction.InteractionModeChangedEvent, self.schedule))
        for view in filter(None, map(views.sliceNode, (views.SAGITTAL, views.AXIAL))) if self.entered else ():
            watched.append((view, vtk.vtkCommand.ModifiedEvent, self.schedule))
        return watched + self.watchMarkups(*handles.ROLES, *sections.ROLES, CLICK)

    def onGrab(self, node: Node, event: str) -> None:
        if node is not self.logic.study.find(CLICK):
            super().onGrab(node, event)
        if node is self.logic.study.find(handles.BODIES):
            self.review.chooseBody(node.GetDisplayNode().GetActiveControlPoint())
