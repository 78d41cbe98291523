"""The module's panel. It only binds controls and markers to the Logic."""

import re
from collections.abc import Callable
from functools import partial
from itertools import pairwise

import numpy as np
import qt
import slicer
import vtk
from slicer.i18n import tr as _
from slicer.i18n import translate

from cordseg.dti.parameters import SIDES, Parameters
from cordseg.dti.pipeline import MIN_IN_PLANE
from cordseg.errors import RefusedError
from cordseg.image import Point
from cordseg.mrml import views
from cordseg.mrml.controls import paragraph, row, say, setChoices
from cordseg.mrml.nodes import Node
from cordseg.mrml.rows import TableView
from cordseg.mrml.volumes import DIFFUSION_VOLUME
from cordseg.mrml.widget import Observation, WorkflowWidget
from DTICordSegLib import findings, handles, pictures
from DTICordSegLib.logic import DTICordSegLogic


def _translated(name: object) -> str:
    """A name that the method gave."""
    return translate("cordseg", str(name))


class DTICordSegWidget(WorkflowWidget[DTICordSegLogic]):
    logicClass = DTICordSegLogic
    volumeClasses = (DIFFUSION_VOLUME,)
    places = re.compile(r"\b[Ss]lices? \d+(?:, \d+)*")
    ownParameters = ("dorsal_side",)
    hiddenOptions = ("ad", "rd", "fa", "regions", "masks")

    def build(self) -> None:
        self._cancelled = False
        self._running: Node = None
        self._sides: list[Point | None] = []
        self._turned: tuple[Node, Point] | None = None
        self.logic.progress = self._onProgress
        self._buildRun()
        self._buildSlices()
        self._buildCorrect()

    def _buildRun(self) -> None:
        self.applyButton = self.actions.button(_("Apply"), _("Make the maps, segments, tables and plot."), self.onApply)
        self.progressBar = qt.QProgressBar()
        self.progressBar.textVisible = False
        self.cancelButton = qt.QPushButton(_("Cancel"))
        self.cancelButton.toolTip = _("Stop the run.")
        self.actions.connect(self.cancelButton, "clicked()", self._onCancel)
        self._progress = row(self.progressBar, self.cancelButton)
        for control in (self.applyButton, self._progress):
            self.topRow.layout().addWidget(control)

    def _buildSlices(self) -> None:
        self._slicesPage = self.pages.add(_("Slices"), form=False)
        self.map = self.actions.choice(_("The image under the segments."), self._onMap)
        self.stage = self.actions.choice(_("Show a step of the method in place of the segments."), self._onStage)
        self.plot = self.actions.choice(_("What the plot shows."), self._onPlot)
        choices = qt.QWidget()
        grid = qt.QGridLayout(choices)
        grid.setContentsMargins(0, 0, 0, 0)
        grid.setVerticalSpacing(0)
        for column, (text, box) in enumerate(
            ((_("Image"), self.map), (_("Overlay"), self.stage), (_("Plot"), self.plot))
        ):
            grid.addWidget(qt.QLabel(text), 0, column)
            grid.addWidget(box, 1, column)
            grid.setColumnStretch(column, 3 if box is self.stage else 2)
        self.table = TableView(self.actions, lambda cells: self.logic.showSlice(int(cells["slice"] or 0)), decimals=2)
        self.table.table.toolTip = _("Click a row, or press Ctrl+Down or Ctrl+Up, to look at a slice.")
        self.details = paragraph()
        self._slicesPage.addWidget(choices)
        self._slicesPage.addWidget(self.table.table, 1)
        self._slicesPage.addWidget(self.details)

    def _buildCorrect(self) -> None:
        self._correctPage = form = self.pages.add(_("Correct"))
        self.cropState = qt.QLabel()
        self.automaticCrop = self.actions.button(
            _("Find again"), _("Search the full field again."), partial(self._andShow, lambda: self.logic.setCrop(None))
        )
        form.addRow(_("Crop:"), row(self.cropState, self.automaticCrop))
        tip = _("The side, as the header names it, that the animal's back is on. You can also drag the marker.")
        self.dorsal = self.actions.choice(tip, self._onSide)
        form.addRow(_("Dorsal side:"), self.dorsal)
        form.addRow(self.decision.edits)

    def refreshOwn(self) -> str:
        logic = self.logic
        result, chosen = logic.result, bool(logic.volume)
        self._running, self._cancelled = None, False
        self._showProgress(False)
        self.applyButton.enabled = self.dorsal.enabled = self.map.enabled = chosen

        cropped = chosen and logic.corrections.crop is not None
        self.cropState.text = _("Your box") if cropped else _("Automatic")
        self.automaticCrop.enabled = cropped
        self._refreshSides()
        shown = list(pictures.titles()).index(pictures.shownMap(logic.study)) if chosen else 0
        setChoices(self.map, list(pictures.titles().values()), shown)
        stages = list(result.stages) if result else []
        stage = logic.study.get(pictures.STAGE) if result else None
        choices = [_("Segments"), *map(_translated, stages)]
        setChoices(self.stage, choices, stages.index(stage) + 1 if stage in stages else 0)
        self.stage.enabled = bool(result)
        self.plot.enabled = moved = bool(result and "motion" in result.tables)
        setChoices(
            self.plot, list(findings.plotTitles().values()), int(moved and logic.study.get(findings.PLOT) == "motion")
        )

        say(self.details, findings.details(result) if result else "")
        epicentre = result.summary["epicentre_slice"] if result else None
        rows = result.tables["measurements"] if result else ()
        self.table.show(rows, findings.columns(rows), bold=lambda cells: cells["slice"] == epicentre)
        self._followDorsalSide()
        return self._hint()

    def _hint(self) -> str:
        if not self.logic.volume:
            return _("Load NIfTI, DICOM, Bruker and Varian scans here: Slicer itself reads diffusion only from NRRD.")
        if self.logic.result or not self.logic.study.find(handles.CROP):
            return ""
        if self.logic.draft:
            return _("Check that the box holds the cord and that the marker is on its dorsal side. Then press Apply.")
        return _("Drag the box around the cord, and press Apply.")

    # The dorsal side

    def _refreshSides(self) -> None:
        draft = self.logic.draft
        given = self.logic.corrections.dorsal if self.logic.volume else None
        given = given or SIDES.get(self.logic.parameters.dorsal_side)  # as a batch or a script may have set it
        automatic = _("Automatic")
        if draft and not given:
            automatic = _("Automatic ({side})").format(side=_translated(draft.summary["dorsal_side"]))
        choices: dict[str, Point | None] = {automatic: None}
        for name, side in SIDES.items():
            if not draft or np.linalg.norm(draft.stack.in_plane(side)) > MIN_IN_PLANE:
                choices[_translated(name)] = side
        if given not in choices.values():
            choices[_("At the marker")] = given
        self._sides = list(choices.values())
        setChoices(self.dorsal, list(choices), self._sides.index(given))

    def _onSide(self, index: int) -> None:
        if not index:
            self.logic.setParameters(dorsal_side=Parameters.dorsal_side)
        self.logic.setDorsal(self._sides[index])

    def _followDorsalSide(self) -> None:
        """Keep the dorsal side up, however it was changed."""
        draft = self.logic.draft
        turned = (self.logic.volume, draft.dorsal) if draft else None
        if draft and turned and self._turned and self.entered and turned[0] is self._turned[0]:
            before, now = (pictures.upward(draft.stack, side) for side in (self._turned[1], turned[1]))
            if not np.array_equal(before, now):
                self.logic.showSlice(int(self.table.chosen["slice"] or 0) if self.table.chosen else None)
        self._turned = turned

    # Running

    def onApply(self) -> None:
        self.logic.apply()
        self.showScan()

    def _andShow(self, correct: Callable[[], None]) -> None:
        correct()
        self.showPlace("")

    def _showProgress(self, running: bool) -> None:
        self.applyButton.visible = not running
        self._progress.visible = self.cancelButton.enabled = running

    def _onProgress(self, fraction: float, _text: str) -> None:
        if not self.actions.busy:  # a script is using this panel's Logic
            return
        if fraction == 0:
            self._running = self.logic.volume
        self._showProgress(True)
        self.progressBar.value = round(100 * fraction)
        slicer.app.processEvents()
        if self._cancelled or self.logic.volume is not self._running:
            raise RefusedError(_("The run was cancelled."))

    def _onCancel(self, *_checked: object) -> None:
        self._cancelled = True

    # Views

    def showScan(self) -> None:
        logic = self.logic
        views.showLayout(views.Layout.AXIAL if logic.started else None)
        self.pages.show(self._slicesPage if logic.result else self._correctPage)
        logic.showMap(pictures.shownMap(logic.study))
        self.showPlace("")
        self._fitWindow()

    def showPlace(self, place: str) -> None:
        """Of several slices, each click shows the next."""
        numbers = [int(number) for number in re.findall(r"\d+", place)] if self.places.fullmatch(place) else []
        now = self.table.chosen["slice"] if self.table.chosen else None
        number = next((after for before, after in pairwise(numbers) if before == now), numbers[0] if numbers else None)
        self.table.choose("slice", number)
        self.logic.showSlice(number)

    def _fitWindow(self) -> None:
        if self.logic.draft:
            pictures.fitWindow(self.logic.study, self.logic.draft)

    def _onMap(self, index: int) -> None:
        self.logic.showMap(list(pictures.titles())[index])
        self._fitWindow()

    def _onPlot(self, index: int) -> None:
        self.logic.showPlot(list(findings.plotTitles())[index])

    def _onStage(self, index: int) -> None:
        self.logic.showStage(["", *self.logic.requireResult().stages][index])

    # Markers

    def catchUp(self) -> None:
        if not self.dragging:
            self.logic.applyMarkups()
            self.logic.update()

    def watched(self) -> list[Observation]:
        watched = super().watched()
        if self.logic.volume:
            watched += self.watchMarkups(handles.CROP, handles.DORSAL)
            if box := self.logic.study.find(handles.CROP):  # whose size is not held in points
                watched.append((box, vtk.vtkCommand.ModifiedEvent, self.schedule))
        return watched
