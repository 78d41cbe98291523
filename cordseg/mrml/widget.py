"""The part of a module's panel that is the same for every workflow, and its life cycle."""

import re
import sys
from collections.abc import Callable
from typing import ClassVar, Generic, TypeVar

import qt
import slicer
import vtk
from slicer.i18n import tr as _
from slicer.ScriptedLoadableModule import ScriptedLoadableModuleWidget
from slicer.util import VTKObservationMixin

from cordseg.mrml import editor, plots, segments, views
from cordseg.mrml.actions import Action, Actions
from cordseg.mrml.controls import Control, Pages, ParameterControls, row
from cordseg.mrml.keeper import SceneKeeper
from cordseg.mrml.nodes import Node
from cordseg.mrml.notes import Notes
from cordseg.mrml.panels import AnyLogic, DecisionPanel, ScanPanel, WorklistPanel
from cordseg.mrml.sharing import SharePanel
from cordseg.mrml.study import Study

L = TypeVar("L", bound=AnyLogic)
Observation = tuple[Node, int, Callable[..., None]]
"""A node, one of its events, and the method that it calls."""
TALL_WINDOW = 1000
"""In pixels. A lower window has no room for both our table and Slicer's Data Probe."""


class WorkflowWidget(ScriptedLoadableModuleWidget, VTKObservationMixin, Generic[L]):
    """From the top: the scan, the decisions, the notes, and pages for all else."""

    logicClass: type[L]
    volumeClasses: ClassVar[tuple[str, ...]]
    places: ClassVar[re.Pattern[str]]
    """Finds the places that a finding or a warning names."""
    ownParameters: ClassVar[tuple[str, ...]] = ()
    """Those that the module has controls of its own for."""
    hiddenOptions: ClassVar[tuple[str, ...]] = ()
    """Those of the reader that are for the command line alone."""

    def __init__(self, parent: Control = None) -> None:
        VTKObservationMixin.__init__(self)
        self.entered = self.dragging = False
        self._observed: list[Observation] = []
        self._presented: Node = None
        self._foldedProbe: Control = None
        ScriptedLoadableModuleWidget.__init__(self, parent)  # last, because it may call `setup`

    # For the modules to fill in

    def build(self) -> None:
        """Add the module's own controls: to `self.topRow`, to `self.scanPage`, and as `self.pages`."""
        raise NotImplementedError

    def refreshOwn(self) -> str:
        """Set those controls from the Logic. Returns what the user should do next, if that needs saying."""
        raise NotImplementedError

    def showScan(self) -> None:
        """Arrange the views and the pages for the chosen volume."""
        raise NotImplementedError

    def showPlace(self, place: str) -> None:
        """Turn the views to a place that `places` found, or to that of the warning with this index."""
        raise NotImplementedError

    def catchUp(self) -> None:
        """Take in what was changed outside the panel. A marker may still be `dragging`."""
        raise NotImplementedError

    def load(self, path: str, options: dict[str, object]) -> None:
        self.logic.load(path, **options)

    def onEdit(self) -> None:
        self.logic.prepareEditor()
        slicer.util.selectModule(editor.EDITOR)

    # Life cycle

    def setup(self) -> None:
        ScriptedLoadableModuleWidget.setup(self)
        views.registerLayouts()
        SceneKeeper.start()
        self.logic = self.logicClass()
        self.actions = Actions(self.parent, self.refresh)
        self._timer = qt.QTimer()
        self._timer.setSingleShot(True)
        self.actions.connect(self._timer, "timeout()", self._onTimer)
        with self.actions.quietly():
            self._layOut()
        scene = slicer.mrmlScene
        self.addObserver(scene, scene.StartCloseEvent, self.onSceneClosing)
        for event in (scene.EndBatchProcessEvent, scene.NodeRemovedEvent):
            self.addObserver(scene, event, self.schedule)
        self.refresh()
        self.schedule()

    def _layOut(self) -> None:
        actions, logic = self.actions, self.logic
        self.scan = ScanPanel(actions, logic, self.present, self.volumeClasses, self.load, self.hiddenOptions)
        self.worklist = WorklistPanel(actions, logic, self.present)
        self.decision = DecisionPanel(actions, logic, self.onEdit)
        self.notes = Notes(actions, self.places, self.showPlace)
        self.topRow = row(qt.QLabel(_("Volume:")), self.scan.selector)
        self.topRow.layout().setStretch(1, 1)
        self.pages = Pages()
        self.scanPage = self.pages.add(_("Scan"))
        for control in (self.scan.buttons, self.scan.optionsBox, self.worklist.buttons):
            self.scanPage.addRow(control)
        self.build()
        self.share = SharePanel(self.pages.add(_("Share")), actions, logic)
        page, defaults = self.pages.add(_("Parameters")), logic.workflow.parameters()
        self.parameters = ParameterControls(page, defaults, actions.on, logic.setParameters, self.ownParameters)
        self.layout.setSpacing(4)
        for control in (self.topRow, self.worklist.bar, self.decision.buttons, self.notes.area):
            self.layout.addWidget(control)
        self.layout.addWidget(self.pages.tabs, 1)

    def enter(self) -> None:
        self.entered = True
        self._foldDataProbe()
        self.actions.act(lambda: self.present(self._takeShownVolume), keepMessage=True)

    def _takeShownVolume(self) -> None:
        logic = self.logic
        shown = [each.GetBackgroundVolumeID() for each in views.allLayers()]
        if volume := next(map(slicer.mrmlScene.GetNodeByID, filter(None, shown)), None):
            logic.preselect(volume)
            if not logic.volume and volume.GetClassName() in self.volumeClasses:
                logic.setVolume(volume)
        if logic.volume and views.showsAnotherScan(logic.study) and not all(map(views.showsAnotherScan, Study.all())):
            self._presented = None  # the other module has left its own scan in the views
        self.catchUp()

    def _foldDataProbe(self) -> None:
        window = slicer.util.mainWindow()
        if window and window.height < TALL_WINDOW:
            for probe in slicer.util.findChildren(window, "DataProbeCollapsibleWidget"):
                if not probe.collapsed:
                    probe.collapsed, self._foldedProbe = True, probe

    def exit(self) -> None:
        """The markers go on working while another module is open."""
        self.entered = False
        if self._foldedProbe:
            self._foldedProbe.collapsed, self._foldedProbe = False, None
        self.actions.act(self.catchUp, keepMessage=True)

    def cleanup(self) -> None:
        self._timer.stop()
        self.removeObservers()
        self.actions.close()

    def onReload(self) -> None:
        """Slicer reloads only a module's main file, and does not enter the new widget."""
        for name in list(sys.modules):
            if name.partition(".")[0] == f"{self.moduleName}Lib":
                del sys.modules[name]
        ScriptedLoadableModuleWidget.onReload(self)
        getattr(slicer.modules, f"{self.moduleName}Widget").enter()

    def onSceneClosing(self, *_event: object) -> None:
        self.logic.forget()
        self.dragging, self._presented = False, None
        self.actions.clearMessage()

    # Following the Logic

    def schedule(self, *_event: object) -> None:
        """Catch up with the scene once Slicer is idle. Any number of events cost one update."""
        if not self.actions.busy:
            self._timer.start(0)

    def _onTimer(self) -> None:
        if slicer.mrmlScene.IsBatchProcessing() or self.actions.busy:
            return
        if self.dragging:  # which changes nothing in the panel
            with self.actions.quietly():
                self.catchUp()
        else:
            self.actions.act(lambda: self._showingNewScan(self.catchUp), keepMessage=True)

    def present(self, choose: Action) -> None:
        """Let `choose` change the chosen volume, and show the new one even if the workflow then refuses it."""
        with slicer.util.WaitCursor():
            self._showingNewScan(lambda: (choose(), self.logic.update()))

    def _showingNewScan(self, action: Action) -> None:
        try:
            action()
        finally:
            if self.entered and self.logic.volume is not self._presented:
                self.presentAgain()

    def presentAgain(self) -> None:
        self._presented = self.logic.volume
        if self._presented:
            slicer.util.setSliceViewerLayers(background=self._presented, foreground=None, label=None, fit=True)
            self.showScan()
        else:
            self.pages.show(self.scanPage)

    def refresh(self) -> None:
        logic, finding, state = self.logic, "", []
        warnings: tuple[str, ...] = ()
        with self.actions.quietly():
            self.parameters.show(logic.parameters)
            self.scan.refresh()
            self.share.refresh()
            self._observe()
            state += [*self.decision.refresh(), *self.worklist.refresh(), self.refreshOwn()]
            if result := logic.result:
                finding, warnings = logic.workflow.finding(result.summary), result.warnings
            if self.entered:
                plots.showChart(logic.study if logic.volume else None)  # both modules use the one plot view
                if logic.volume and not logic.editedSegments():
                    for node in segments.nodes(logic.study).values():
                        editor.restoreLook(node)
        self.notes.show(finding, warnings, " ".join(filter(None, state)))

    def watched(self) -> list[Observation]:
        """All that can change under the panel. A module may add to it."""
        modified = vtk.vtkCommand.ModifiedEvent
        events = [(self.logic.getParameterNode(), vtk.vtkCommand.AnyEvent)]
        if self.logic.volume:
            study = self.logic.study
            events.append((study.node, modified))
            for volume in study.grids.values():
                events += [(volume, modified), (volume, volume.ImageDataModifiedEvent)]
            if self.entered:
                events += [(layers, modified) for layers in views.allLayers()]
            if self.entered or self.logic.corrections.confirmed:  # else every brush stroke would wait for us
                painted = slicer.vtkSegmentation.SourceRepresentationModified
                events += [(node, painted) for node in segments.nodes(study).values()]
        return [(node, event, self.schedule) for node, event in events]

    def watchMarkups(self, *roles: str) -> list[Observation]:
        """For `watched`: the dragging of the chosen volume's markups in these roles, and changes to their points."""
        return [
            observation
            for node in filter(None, map(self.logic.study.find, roles))
            for observation in (
                (node, node.PointStartInteractionEvent, self.onGrab),
                (node, node.PointEndInteractionEvent, self._onRelease),
                (node, node.PointModifiedEvent, self.schedule),
                (node, node.PointRemovedEvent, self.schedule),
                (node, node.PointPositionDefinedEvent, self.schedule),
            )
        ]

    def onGrab(self, _node: Node, _event: str) -> None:
        self.dragging = True
        self.actions.clearMessage()

    def _onRelease(self, *_event: object) -> None:
        self.dragging = False
        self.schedule()

    def _observe(self) -> None:
        watched = self.watched()
        if watched != self._observed:
            for observation in self._observed:
                self.removeObserver(*observation)
            for observation in watched:
                self.addObserver(*observation)
            self._observed = watched
