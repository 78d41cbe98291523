"""The part of a module's panel that is the same for both workflows, and its life cycle."""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, ClassVar

import qt
import slicer
import vtk
from slicer.i18n import tr as _
from slicer.ScriptedLoadableModule import ScriptedLoadableModuleWidget
from slicer.util import VTKObservationMixin

from cordseg.errors import RefusedError
from cordseg.mrml import segments, views
from cordseg.mrml.controls import Control, ParameterControls, paragraph, say, section
from cordseg.mrml.logic import WorkflowLogic
from cordseg.mrml.panels import DecisionPanel, ScanPanel, WorklistPanel
from cordseg.parameters import BaseParameters

STATUS_MS = 10_000


class WorkflowWidget(ScriptedLoadableModuleWidget, VTKObservationMixin):
    """Controls call the Logic through `act`, and `refresh` sets every control from the Logic. Neither holds state."""

    logicClass: ClassVar[type[WorkflowLogic]]
    readerOptions: ClassVar[type[BaseParameters]]
    volumeClasses: ClassVar[tuple[str, ...]]

    def __init__(self, parent: Any = None) -> None:
        VTKObservationMixin.__init__(self)
        self._connections: list[tuple[Control, str, Callable[..., object]]] = []
        self._busy = self.entered = self.dragging = False
        self._observed: list[Any] = []
        ScriptedLoadableModuleWidget.__init__(self, parent)  # last, because it may call `setup`

    # For the modules to fill in

    def build(self) -> None:
        """Add the module's own controls: to `self.scan.form`, and as sections of `self.layout`.

        The widgets of `self.decision` are the module's to place.
        """
        raise NotImplementedError

    def refreshOwn(self) -> None:
        """Set those controls from the Logic."""
        raise NotImplementedError

    def showScan(self) -> None:
        """Arrange the views for the chosen volume. It is already their background."""

    def load(self, path: str, options: dict[str, Any]) -> None:
        self.logic.load(path, **options)

    def catchUp(self) -> None:
        """Take in what was changed outside the panel. A marker may still be `dragging`."""
        raise NotImplementedError

    def onConfirm(self) -> None:
        self.logic.confirm()

    # Life cycle

    def setup(self) -> None:
        ScriptedLoadableModuleWidget.setup(self)
        views.registerLayouts()
        views.MarksKeeper.start()
        self.logic: Any = self.logicClass()
        self._busy = True
        self._timer = qt.QTimer()
        self._timer.setSingleShot(True)
        self.connect(self._timer, "timeout()", self._onTimer)

        self.worklist = WorklistPanel(self)
        self.scan = ScanPanel(self)
        self.message = paragraph(bold=True)
        self.message.setFrameShape(qt.QFrame.StyledPanel)
        self.message.margin = 6
        self.message.visible = False
        self.layout.addWidget(self.message)
        self.decision = DecisionPanel(self)
        self.build()
        _section, form = section(self.layout, _("Parameters"), collapsed=True)
        self.parameters = ParameterControls(form, self.logic.workflow.parameters(), self.on, self.logic.setParameters)
        self.layout.addStretch(1)

        scene = slicer.mrmlScene
        self.addObserver(scene, scene.StartCloseEvent, self._onSceneClosing)
        for event in (scene.EndBatchProcessEvent, scene.NodeRemovedEvent):
            self.addObserver(scene, event, self.schedule)
        self._busy = False
        self.refresh()
        self.schedule()

    def enter(self) -> None:
        def chooseShownVolume() -> None:
            shown = [each.GetBackgroundVolumeID() for each in views.allLayers()]
            volume = next(map(slicer.mrmlScene.GetNodeByID, filter(None, shown)), None)
            if not self.logic.volume and volume and volume.GetClassName() in self.volumeClasses:
                self.logic.setVolume(volume)
            self.catchUp()

        self.entered = True
        self.act(chooseShownVolume, keepMessage=True)

    def exit(self) -> None:
        """The markers go on working while another module is open."""
        self.entered = False
        self.act(self.catchUp, keepMessage=True)

    def cleanup(self) -> None:
        self._busy = True  # for good
        self._timer.stop()
        self.removeObservers()
        for control, signal, slot in self._connections:
            control.disconnect(signal, slot)
        self._connections.clear()

    def onReload(self) -> None:
        """Slicer reloads only a module's main file, and does not enter the new widget."""
        for name in list(sys.modules):
            if name.partition(".")[0] == f"{self.moduleName}Lib":
                del sys.modules[name]
        ScriptedLoadableModuleWidget.onReload(self)
        getattr(slicer.modules, f"{self.moduleName}Widget").enter()

    def _onSceneClosing(self, *_event: Any) -> None:
        self.logic.forget()
        self.dragging = False
        self.clearMessage()

    def schedule(self, *_event: Any) -> None:
        """Catch up with the scene once Slicer is idle. Any number of events cost one update."""
        if not self._busy:
            self._timer.start(0)

    def _onTimer(self) -> None:
        if not slicer.mrmlScene.IsBatchProcessing():
            self.act(self.catchUp, keepMessage=True)

    # Between the controls and the Logic

    def connect(self, control: Control, signal: str, slot: Callable[..., object]) -> None:
        """Connect until `cleanup`. The slot runs even during another action, as that of a Cancel button must."""
        if not control.connect(signal, slot):
            raise ValueError(f"There is no signal {signal}.")
        self._connections.append((control, signal, slot))

    def on(self, control: Control, signal: str, action: Callable[[], object]) -> None:
        """Run an action, with no arguments, through `act` when the user works a control."""
        self.connect(control, signal, lambda *_arguments: self.act(action))

    def button(self, text: str, toolTip: str, action: Callable[[], object]) -> Control:
        button = qt.QPushButton(text)
        button.toolTip = f"<p>{toolTip}</p>"
        self.on(button, "clicked()", action)
        return button

    def act(self, action: Callable[[], object], keepMessage: bool = False) -> None:
        """Run an action, show any error as a sentence in the panel, and refresh the controls."""
        if self._busy:
            return
        self._busy = True
        if not keepMessage:
            self.clearMessage()
        try:
            action()
        except RefusedError as error:
            self.tell(str(error))
        except Exception:
            self.tell(_("Something went wrong that should not have. The error log has the details."))
            raise
        finally:
            self._busy = False
            self.refresh()

    def tell(self, sentence: str) -> None:
        """In the status bar too, since the panel may be scrolled down."""
        say(self.message, sentence)
        slicer.util.showStatusMessage(sentence, STATUS_MS)

    def clearMessage(self) -> None:
        say(self.message, "")

    def refresh(self) -> None:
        busy, self._busy = self._busy, True
        try:
            self.parameters.show(self.logic.parameters)
            self.scan.refresh()
            self.decision.refresh()
            self.refreshOwn()
            if self.entered:  # both modules use the one plot view
                views.showChart(self.logic.study if self.logic.volume else None)
            self._observe()
            self.worklist.refresh()
        except RefusedError as error:
            self.tell(str(error))
        finally:
            self._busy = busy

    def watched(self) -> list[tuple[Any, int, Callable[..., None]]]:
        """(node, event, method) for all that can change under the panel. A module may add to it."""
        watched = [(self.logic.getParameterNode(), vtk.vtkCommand.AnyEvent, self.schedule)]
        if volume := self.logic.volume:
            watched += [
                (volume, event, self.schedule)
                for event in (vtk.vtkCommand.ModifiedEvent, volume.ImageDataModifiedEvent)
            ]
            watched.append((self.logic.study.node, vtk.vtkCommand.ModifiedEvent, self.schedule))
            if self.entered:
                watched += [(layers, vtk.vtkCommand.ModifiedEvent, self.schedule) for layers in views.allLayers()]
            node = self.logic.study.find(segments.SEGMENTATION)
            if node and (self.entered or self.logic.corrections.confirmed):  # else every brush stroke would wait for us
                watched.append((node, slicer.vtkSegmentation.SourceRepresentationModified, self.schedule))
        return watched

    def watchMarkups(self, *roles: str) -> list[tuple[Any, int, Callable[..., None]]]:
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

    def onGrab(self, _node: Any, _event: str) -> None:
        self.dragging = True
        self.clearMessage()

    def _onRelease(self, *_event: Any) -> None:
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

    # Actions of the shared panels

    def present(self, choose: Callable[[], object]) -> None:
        """Let `choose` change the chosen volume, and show the new one even if the workflow then refuses it."""
        before = self.logic.volume
        try:
            with slicer.util.WaitCursor():
                choose()
                self.logic.update()
        finally:
            if self.logic.volume and self.logic.volume is not before:
                slicer.util.setSliceViewerLayers(background=self.logic.volume, foreground=None, label=None, fit=True)
                self.showScan()

    def askForFolder(self, title: str) -> str:
        return qt.QFileDialog.getExistingDirectory(self.parent, title)

    def askForFile(self, title: str) -> str:
        return qt.QFileDialog.getOpenFileName(self.parent, title)

    def onExport(self) -> None:
        if folder := self.askForFolder(_("Choose a folder for this scan's files")):
            question = _("This folder already holds a result. Replace it?")
            if not Path(folder, "result.json").exists() or slicer.util.confirmYesNoDisplay(question):
                with slicer.util.WaitCursor():
                    self.logic.export(folder)
                self.tell(_("The report and the other files are in {folder}.").format(folder=folder))
