"""The sections that both modules' panels have."""

from dataclasses import asdict, replace
from functools import partial
from typing import TYPE_CHECKING, Any

import qt
import slicer
from slicer.i18n import tr as _

from cordseg.errors import RefusedError
from cordseg.mrml import views
from cordseg.mrml.controls import ParameterControls, paragraph, row, say, section
from cordseg.mrml.segments import EDITOR, SEGMENTATION

if TYPE_CHECKING:
    from cordseg.mrml.widget import WorkflowWidget


class ScanPanel:
    """Choose a volume, or load one through our readers."""

    def __init__(self, widget: "WorkflowWidget") -> None:
        self._widget = widget
        self.section, self.form = section(widget.layout, _("Scan"))
        self.selector = slicer.qMRMLNodeComboBox()
        self.selector.nodeTypes = list(widget.volumeClasses)
        self.selector.showChildNodeTypes = False
        self.selector.noneEnabled = True
        self.selector.addEnabled = self.selector.removeEnabled = False
        self.selector.noneDisplay = _("Choose a volume")
        self.selector.toolTip = _("Each volume keeps its own marks and results.")
        self.selector.setMRMLScene(slicer.mrmlScene)
        # Not currentNodeChanged, which the selector also sends of its own accord when a scene or a node comes or goes.
        widget.on(self.selector, "nodeActivated(vtkMRMLNode*)", self._onChosen)
        self.form.addRow(_("Volume:"), self.selector)

        tip = _("Read a scan as the command line does.")
        self.loadFile = widget.button(_("Load file..."), tip, lambda: self._load(widget.askForFile(_("Choose a scan"))))
        self.loadFolder = widget.button(
            _("Load folder..."), tip, lambda: self._load(widget.askForFolder(_("Choose a scan's folder")))
        )
        self.showOptions = qt.QPushButton(_("Options"))
        self.showOptions.checkable = True
        self.showOptions.toolTip = _("What a file or folder may not say for itself.")
        self.form.addRow(row(self.loadFile, self.loadFolder, self.showOptions))

        self.options = widget.readerOptions()
        self._optionsBox = qt.QWidget()
        form = qt.QFormLayout(self._optionsBox)
        self.optionControls = ParameterControls(form, self.options, widget.on, self._setOptions)
        self.form.addRow(self._optionsBox)
        widget.on(self.showOptions, "toggled(bool)", self.refresh)

    def _onChosen(self) -> None:
        self._widget.present(partial(self._widget.logic.setVolume, self.selector.currentNode()))

    def _setOptions(self, **changes: Any) -> None:
        self.options = replace(self.options, **changes)

    def _load(self, path: str) -> None:
        if path:
            defaults = asdict(self._widget.readerOptions())
            options = {name: value for name, value in asdict(self.options).items() if value != defaults[name]}
            try:
                self._widget.present(partial(self._widget.load, path, options))
            except RefusedError as error:
                if " --" not in str(error):  # which would name an option of the command line
                    raise
                self.showOptions.checked = True
                raise RefusedError(str(error) + " " + _("Set it under Options, and load the scan again.")) from None
            self.options = self._widget.readerOptions()  # they were this scan's, and would be wrong for the next

    def refresh(self) -> None:
        self.selector.setCurrentNode(self._widget.logic.volume)
        self.optionControls.show(self.options)
        self._optionsBox.visible = self.showOptions.checked


class DecisionPanel:
    """The warnings, the state of the review, and the buttons that undo, confirm, exclude and export."""

    def __init__(self, widget: "WorkflowWidget") -> None:
        self._logic = logic = widget.logic
        self.warnings = paragraph()
        self.state = paragraph()
        self.undo = widget.button(_("Undo"), _("Take back the last correction."), logic.undo)
        self.reset = widget.button(_("Reset"), _("Go back to the automatic result. This can be undone."), logic.reset)
        self.exclude = widget.button(_("Exclude..."), _("Leave this scan out, and say why."), self._onExclude)
        self.confirm = widget.button(
            _("Confirm"), _("Record that you have checked this result, and make its segments."), widget.onConfirm
        )
        self.buttons = row(self.undo, self.reset, self.exclude, self.confirm)
        self.edit = widget.button(_("Edit segments"), _("Open this scan's segments in Segment Editor."), self._onEdit)
        self.measureEdits = widget.button(
            _("Measure edits"), _("Measure the segments as you left them in Segment Editor."), logic.measureEdits
        )
        self.dropEdits = widget.button(
            _("Discard edits..."), _("Replace the edited segments with automatic ones."), self._onDropEdits
        )
        self.edits = row(self.edit, self.measureEdits, self.dropEdits)
        self.export = widget.button(
            _("Export..."), _("Write the report, segments and tables, as the command line does."), widget.onExport
        )
        self._parent = widget.parent

    def askForReason(self) -> str:
        return qt.QInputDialog.getText(self._parent, _("Exclude this scan"), _("Reason:"))

    def _onExclude(self) -> None:
        if self._logic.volume and self._logic.corrections.excluded:
            self._logic.include()
        elif reason := self.askForReason():
            self._logic.exclude(reason)

    def _onDropEdits(self) -> None:
        if slicer.util.confirmOkCancelDisplay(
            _("Replace the segments that you edited or supplied with automatic ones?")
        ):
            self._logic.discardEdits()

    def _onEdit(self) -> None:
        self._logic.prepareEditor()
        slicer.util.selectModule(EDITOR)

    def refresh(self) -> None:
        logic = self._logic
        result = logic.result
        corrections = logic.corrections if logic.volume else logic.workflow.corrections()
        pending, drawn = logic.editedSegments(), logic.drawnSegments()
        say(self.warnings, "\n".join(f"\N{WARNING SIGN} {warning}" for warning in result.warnings) if result else "")
        state = []
        if corrections.excluded:
            state.append(_("Excluded: {reason}").format(reason=corrections.excluded))
        elif result:
            state.append("\N{CHECK MARK} " + _("Confirmed.") if corrections.confirmed else _("Not yet confirmed."))
        if logic.started and views.showsAnotherScan(logic.study):
            state.append(_("The views show another scan than the one chosen here."))
        if pending:
            state.append(_("Edited, and not yet measured: {names}.").format(names=", ".join(pending)))
        if corrections.masks:
            names = ", ".join(mask.name for mask in corrections.masks)
            state.append(_("Measured as drawn: {names}.").format(names=names))
        if names := ", ".join(drawn[len(corrections.masks) :]):
            state.append(_("Exported as drawn, with no effect on the figures: {names}.").format(names=names))
        say(self.state, " ".join(state))
        self.undo.enabled = logic.canUndo
        self.reset.enabled = replace(corrections, confirmed=False) != logic.workflow.corrections()
        self.exclude.enabled = bool(logic.volume or logic.worklist.active)
        self.exclude.text = _("Include") if corrections.excluded else _("Exclude...")
        self.confirm.enabled = self.export.enabled = bool(result)
        self.edit.enabled = bool(result or (logic.volume and logic.study.find(SEGMENTATION)))
        self.measureEdits.enabled = bool(pending)
        self.dropEdits.enabled = bool(pending or drawn)


class WorklistPanel:
    """Step through a batch folder."""

    def __init__(self, widget: "WorkflowWidget") -> None:
        self._widget, self._review = widget, widget.logic.worklist
        self.section, form = section(widget.layout, _("Worklist"), collapsed=True)
        self.open = widget.button(
            _("Open batch folder..."), _("Review the scans in a folder that cordseg batch wrote."), self._onOpen
        )
        self.flaggedOnly = qt.QCheckBox(_("Flagged only"))
        self.flaggedOnly.toolTip = _("Skip the scans that have no warning, or that someone has decided on.")
        widget.on(self.flaggedOnly, "toggled(bool)", self.refresh)
        form.addRow(row(self.open, self.flaggedOnly))
        self.place = paragraph()
        form.addRow(self.place)
        self.previous = widget.button(_("Previous"), _("Go to the scan before."), partial(self._step, -1))
        self.next = widget.button(_("Next"), _("Go to the next scan."), partial(self._step, 1))
        self.close = widget.button(_("Close"), _("Stop saving decisions to the batch folder."), self._review.close)
        form.addRow(row(self.previous, self.next, self.close))

    def _mayLeave(self) -> bool:
        question = _("Your changes to this scan are saved only when you confirm or exclude it. Drop them and go on?")
        return not self._review.hasUnsavedChanges or slicer.util.confirmOkCancelDisplay(question)

    def _onOpen(self) -> None:
        if self._mayLeave() and (folder := self._widget.askForFolder(_("Choose a batch's output folder"))):
            self._widget.present(partial(self._review.open, folder, self.flaggedOnly.checked))

    def _step(self, direction: int) -> None:
        if self._mayLeave():
            self._widget.present(partial(self._review.step, direction, self.flaggedOnly.checked))

    def refresh(self) -> None:
        review = self._review
        self.previous.enabled = self.next.enabled = False
        say(self.place, "")
        self.close.enabled = bool(review.folder)
        if not review.folder:
            return
        try:
            entries, entry = review.worklist.entries, review.entry
        except RefusedError as error:  # a saved scene can outlive its folder
            say(self.place, str(error))
            return
        lines = [_("Scans that need review: {count}").format(count=sum(each.flagged for each in entries))]
        if entry:
            state = _("excluded") if entry.excluded else _("confirmed") if entry.confirmed else entry.status
            place = _("Scan {number} of {count}: {name} ({state})")
            lines.insert(
                0, place.format(number=entries.index(entry) + 1, count=len(entries), name=entry.name, state=state)
            )
        say(self.place, "\n".join(lines))
        self.previous.enabled = review.neighbour(-1, self.flaggedOnly.checked) is not None
        self.next.enabled = review.neighbour(1, self.flaggedOnly.checked) is not None
