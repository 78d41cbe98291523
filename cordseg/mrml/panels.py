"""The controls that both modules' panels have."""

from collections.abc import Callable
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import Any

import qt
import slicer
from slicer.i18n import tr as _

from cordseg.errors import RefusedError
from cordseg.mrml import confirmed, segments, views
from cordseg.mrml.actions import Action, Actions
from cordseg.mrml.controls import Control, ParameterControls, paragraph, row, say
from cordseg.mrml.logic import WorkflowLogic

AnyLogic = WorkflowLogic[Any, Any, Any]
Present = Callable[[Action], None]
"""Runs an action that may choose another volume, and shows that one."""
CONFIRM_KEYS = ("Ctrl+Return", "Ctrl+Enter")
UNDO_KEYS, NEXT_SCAN_KEYS, PREVIOUS_SCAN_KEYS = "Ctrl+Z", "Ctrl+N", "Ctrl+B"


def nodeSelector(classes: tuple[str, ...], nothing: str, toolTip: str) -> Control:
    selector = slicer.qMRMLNodeComboBox()
    selector.nodeTypes = list(classes)
    selector.showChildNodeTypes = False
    selector.noneEnabled = True
    selector.addEnabled = selector.removeEnabled = False
    selector.noneDisplay = nothing
    selector.toolTip = f"<p>{toolTip}</p>"
    selector.setSizePolicy(qt.QSizePolicy.Ignored, qt.QSizePolicy.Fixed)
    selector.setMRMLScene(slicer.mrmlScene)
    return selector


CHOSEN = "nodeActivated(vtkMRMLNode*)"
"""Not currentNodeChanged, which a selector also sends of its own accord when a scene or a node comes or goes."""


class ScanPanel:
    """Choose a volume, or load one through our readers."""

    def __init__(
        self,
        actions: Actions,
        logic: AnyLogic,
        present: Present,
        classes: tuple[str, ...],
        load: Callable[[str, dict[str, object]], None],
        hiddenOptions: tuple[str, ...],
    ) -> None:
        self._logic, self._present, self._read = logic, present, load
        self.selector = nodeSelector(classes, _("Choose a volume"), _("Each volume keeps its own marks and results."))
        actions.on(self.selector, CHOSEN, lambda: present(partial(logic.setVolume, self.selector.currentNode())))

        tip = _("Read a scan as the command line does.")
        self.loadFile = actions.button(
            _("Load file..."), tip, lambda: self._load(actions.askForFile(_("Choose a scan")))
        )
        self.loadFolder = actions.button(
            _("Load folder..."), tip, lambda: self._load(actions.askForFolder(_("Choose a scan's folder")))
        )
        self.showOptions = actions.button(
            _("Options"), _("What a file or folder may not say for itself."), self.refresh
        )
        self.showOptions.checkable = True
        self.buttons = row(self.loadFile, self.loadFolder, self.showOptions)

        self.options = logic.workflow.options()
        self.optionsBox = qt.QWidget()
        self.optionControls = ParameterControls(
            qt.QFormLayout(self.optionsBox), self.options, actions.on, self._set, hiddenOptions
        )

    def _set(self, **changes: Any) -> None:
        self.options = replace(self.options, **changes)

    def _load(self, path: str) -> None:
        if path:
            defaults = self._logic.workflow.options()
            options = {name: own for name, own in asdict(self.options).items() if own != getattr(defaults, name)}
            try:
                self._present(partial(self._read, path, options))
            except RefusedError as error:
                if " --" not in str(error):  # which would name an option of the command line
                    raise
                self.showOptions.checked = True
                raise RefusedError(str(error) + " " + _("Set it under Options, and load the scan again.")) from None
            self.options = defaults  # they were this scan's, and would be wrong for the next

    def refresh(self) -> None:
        self.selector.setCurrentNode(self._logic.volume)
        self.optionsBox.visible = self.showOptions.checked
        if self.showOptions.checked:
            self.optionControls.show(self.options)


class DecisionPanel:
    """The buttons that undo, exclude, confirm and export, and those for painted segments."""

    def __init__(self, actions: Actions, logic: AnyLogic, edit: Action) -> None:
        self._actions, self._logic, button = actions, logic, actions.button
        self.undo = button(_("Undo"), _("Take back the last correction."), logic.undo, UNDO_KEYS)
        self.reset = button(_("Reset"), _("Go back to the automatic result. This can be undone."), logic.reset)
        self.exclude = button(_("Exclude..."), _("Leave this scan out, and say why."), self._onExclude)
        self.confirm = button(
            _("Confirm"), _("Record that you have checked this result."), self._onConfirm, *CONFIRM_KEYS
        )
        self.export = button(
            _("Export..."), _("Write the report, segments and tables, as the command line does."), self._onExport
        )
        self.buttons = row(self.undo, self.reset, self.exclude, self.confirm, self.export)
        self.edit = button(_("Edit segments"), _("Open this scan's segments in Segment Editor."), edit)
        self.measureEdits = button(
            _("Measure edits"), _("Measure the segments as you left them in Segment Editor."), logic.measureEdits
        )
        self.dropEdits = button(
            _("Discard edits..."), _("Replace the edited segments with automatic ones."), self._onDropEdits
        )
        self.edits = row(self.edit, self.measureEdits, self.dropEdits)

    def _onConfirm(self) -> None:
        with slicer.util.WaitCursor():
            self._logic.confirm()

    def _onExclude(self) -> None:
        if self._logic.volume and self._logic.corrections.excluded:
            self._logic.include()
        elif reason := self._actions.askForReason():
            self._logic.exclude(reason)

    def _onDropEdits(self) -> None:
        question = _("Replace the segments that you edited or supplied with automatic ones?")
        if slicer.util.confirmOkCancelDisplay(question):
            self._logic.discardEdits()

    def _onExport(self) -> None:
        if folder := self._actions.askForFolder(_("Choose a folder for this scan's files")):
            question = _("This folder already holds a result. Replace it?")
            if not Path(folder, "result.json").exists() or slicer.util.confirmYesNoDisplay(question):
                with slicer.util.WaitCursor():
                    self._logic.export(folder)
                self._actions.tell(_("The report and the other files are in {folder}.").format(folder=folder))

    def refresh(self) -> list[str]:
        """Returns the state of the review, in sentences."""
        logic = self._logic
        result = logic.result
        corrections = logic.corrections if logic.volume else logic.workflow.corrections()
        pending, drawn = logic.editedSegments(), logic.drawnSegments()
        self.undo.enabled = logic.canUndo
        self.reset.enabled = replace(corrections, confirmed=False) != logic.workflow.corrections()
        self.exclude.enabled = bool(logic.volume or logic.worklist.active)
        self.exclude.text = _("Include") if corrections.excluded else _("Exclude...")
        self.confirm.enabled = self.export.enabled = bool(result)
        self.edit.enabled = bool(result or (logic.volume and segments.nodes(logic.study)))
        self.measureEdits.enabled = bool(pending)
        self.dropEdits.enabled = bool(pending or drawn)

        state = []
        if corrections.excluded:
            state.append(_("Excluded: {reason}").format(reason=corrections.excluded))
        elif corrections.confirmed:
            state.append("\N{CHECK MARK} " + _("Confirmed."))
        elif result:
            state.append(_("Not yet confirmed."))
        if logic.volume and logic.study.get(confirmed.KEPT):
            state.append(_("What was confirmed earlier is kept in the Data module, under names ending 'as confirmed'."))
        if logic.started and views.showsAnotherScan(logic.study):
            state.append(_("The views show another scan than the one chosen here."))
        if pending:
            state.append(_("Edited, and not yet measured: {names}.").format(names=", ".join(pending)))
        if drawn:
            state.append(_("Measured as drawn: {names}.").format(names=", ".join(drawn)))
        return state


class WorklistPanel:
    """Step through a batch folder. `bar` is on show while one is open."""

    def __init__(self, actions: Actions, logic: AnyLogic, present: Present) -> None:
        self._actions, self._review, self._present, button = actions, logic.worklist, present, actions.button
        self.open = button(_("Open batch folder..."), _("Review the scans that cordseg batch wrote."), self._onOpen)
        self.flaggedOnly = qt.QCheckBox(_("Flagged only"))
        self.flaggedOnly.toolTip = _("Skip the scans that have no warning, or that someone has decided on.")
        actions.on(self.flaggedOnly, "toggled(bool)", self.refresh)
        self.close = button(_("Close"), _("Stop saving decisions to the batch folder."), self._review.close)
        self.buttons = row(self.open, self.flaggedOnly, self.close)

        self.place = paragraph()
        self.place.wordWrap = False
        self.place.setSizePolicy(qt.QSizePolicy.Ignored, qt.QSizePolicy.Fixed)
        self.previous = button(_("Previous"), _("Go to the scan before."), partial(self._step, -1), PREVIOUS_SCAN_KEYS)
        self.next = button(_("Next"), _("Go to the next scan."), partial(self._step, 1), NEXT_SCAN_KEYS)
        self.bar = row(self.place, self.previous, self.next)
        self.bar.layout().setStretch(0, 1)

    def _mayLeave(self) -> bool:
        question = _("Your changes to this scan are saved only when you confirm or exclude it. Drop them and go on?")
        return not self._review.hasUnsavedChanges or slicer.util.confirmOkCancelDisplay(question)

    def _onOpen(self) -> None:
        if self._mayLeave() and (folder := self._actions.askForFolder(_("Choose a batch's output folder"))):
            self._present(partial(self._review.open, folder, self.flaggedOnly.checked))

    def _step(self, direction: int) -> None:
        if self._mayLeave():
            self._present(partial(self._review.step, direction, self.flaggedOnly.checked))

    def refresh(self) -> list[str]:
        """Returns what the user must know of the folder, in sentences."""
        review = self._review
        self.previous.enabled = self.next.enabled = False
        say(self.place, "")
        self.close.enabled = self.bar.visible = bool(review.folder)
        if not review.folder:
            return []
        try:
            entries, entry = review.worklist.entries, review.entry
        except RefusedError as error:  # a saved scene can outlive its folder
            return [str(error)]
        lines = [_("Scans that need review: {count}").format(count=sum(each.flagged for each in entries))]
        if entry:
            state = _("excluded") if entry.excluded else _("confirmed") if entry.confirmed else entry.status
            place = _("Scan {number} of {count} ({state})")
            lines.insert(0, place.format(number=entries.index(entry) + 1, count=len(entries), state=state))
        say(self.place, "\n".join(lines))
        self.previous.enabled = review.neighbour(-1, self.flaggedOnly.checked) is not None
        self.next.enabled = review.neighbour(1, self.flaggedOnly.checked) is not None
        earlier = _("The folder keeps what was confirmed with release {release}, which measured otherwise.")
        return [earlier.format(release=review.earlierRelease) * bool(review.earlierRelease), review.worklist.stale]
