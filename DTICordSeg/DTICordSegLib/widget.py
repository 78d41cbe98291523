"""The module's panel. It only binds controls and markers to the Logic."""

from collections.abc import Callable
from typing import Any

import numpy as np
import qt
import slicer
import vtk
from slicer.i18n import tr as _
from slicer.i18n import translate

from cordseg.dti.parameters import SIDES
from cordseg.dti.pipeline import MIN_IN_PLANE
from cordseg.errors import RefusedError
from cordseg.image import Point
from cordseg.io.options import DiffusionOptions
from cordseg.mrml import views
from cordseg.mrml.controls import Control, TableView, paragraph, row, say, section, setChoices
from cordseg.mrml.volumes import DIFFUSION_VOLUME, Node
from cordseg.mrml.widget import WorkflowWidget
from DTICordSegLib import findings, handles, pictures
from DTICordSegLib.logic import DTICordSegLogic

MAP = "ShownMap"
"""The key of the map that a study shows."""


def _translated(name: str) -> str:
    """A name that the method gave."""
    return translate("cordseg", name)


class DTICordSegWidget(WorkflowWidget):
    logicClass = DTICordSegLogic
    readerOptions = DiffusionOptions
    volumeClasses = (DIFFUSION_VOLUME,)

    def build(self) -> None:
        self._cancelled = False
        self._running: Node = None
        self._sides: list[Point | None] = []
        self.logic.progress = self._onProgress
        self.hint = paragraph()
        self.scan.form.addRow(self.hint)
        self._buildSetUp()
        self._buildReview()
        self._buildMeasures()

    def _buildSetUp(self) -> None:
        self.setUpSection, form = section(self.layout, _("Crop and dorsal side"))
        self.cropState = qt.QLabel()
        self.automaticCrop = self.button(
            _("Find again"),
            _("Search the full field again."),
            lambda: self._andShow(self.logic.setCrop, None),
        )
        form.addRow(_("Crop:"), row(self.cropState, self.automaticCrop))
        self.dorsal = self._choice(
            _("The side, as the header names it, that the animal's back is on. You can also drag the marker."),
            lambda index: self._andShow(self.logic.setDorsal, self._sides[index]),
        )
        form.addRow(_("Dorsal side:"), self.dorsal)
        self.applyButton = self.button(_("Apply"), _("Make the maps, segments, tables and plot."), self.onApply)
        self.progressBar = qt.QProgressBar()
        self.progressBar.textVisible = False
        self.cancelButton = qt.QPushButton(_("Cancel"))
        self.cancelButton.toolTip = _("Stop the run.")
        self.connect(self.cancelButton, "clicked()", self._onCancel)
        form.addRow(row(self.applyButton, self.progressBar, self.cancelButton))

    def _buildReview(self) -> None:
        self.reviewSection, form = section(self.layout, _("Review"))
        form.addRow(self.decision.warnings)
        self.map = self._choice(_("The image under the segments."), self._onMap)
        self.stage = self._choice(_("Show a step of the method in place of the segments."), self._onStage)
        form.addRow(_("Image:"), self.map)
        form.addRow(_("Overlay:"), self.stage)
        for control in (self.decision.state, self.decision.edits, self.decision.buttons):
            form.addRow(control)

    def _buildMeasures(self) -> None:
        self.measureSection, form = section(self.layout, _("Measures"))
        self.headline, self.details = paragraph(bold=True), paragraph()
        columns = {
            "slice": _("Slice"),
            "distance_mm": _("Offset\nmm"),
            "cord_area_mm2": _("Cord\nmm²"),
            "spared_white_matter_area_mm2": _("Spared\nmm²"),
            "spared_white_matter_percent": _("Spared\n%"),
            "hemorrhage_area_mm2": _("Blood\nmm²"),
        }
        self.table = TableView(columns, self.on, lambda cells: self.logic.showSlice(cells["slice"]), decimals=2)
        for control in (self.headline, self.details, self.table.table, self.decision.export):
            form.addRow(control)

    def _choice(self, toolTip: str, action: Callable[[int], object]) -> Control:
        box = qt.QComboBox()
        box.toolTip = f"<p>{toolTip}</p>"
        self.on(box, "currentIndexChanged(int)", lambda: action(box.currentIndex))
        return box

    def refreshOwn(self) -> None:
        logic = self.logic
        result, chosen = logic.result, bool(logic.volume)
        self._running, self._cancelled = None, False
        self.progressBar.value = 0
        self.cancelButton.enabled = False
        self.setUpSection.enabled = self.reviewSection.enabled = chosen or logic.worklist.active
        self.applyButton.enabled = self.dorsal.enabled = self.map.enabled = chosen
        say(self.hint, self._hint())

        cropped = chosen and logic.corrections.crop is not None
        self.cropState.text = _("Your box") if cropped else _("Automatic")
        self.automaticCrop.enabled = cropped
        self._refreshSides()
        names = list(pictures.titles())
        shown = logic.study.get(MAP, names[0]) if chosen else names[0]
        setChoices(self.map, list(pictures.titles().values()), names.index(shown))
        stages = list(result.stages) if result else []
        stage = logic.study.get(pictures.STAGE) if result else None
        setChoices(
            self.stage, [_("Segments"), *map(_translated, stages)], stages.index(stage) + 1 if stage in stages else 0
        )
        self.stage.enabled = bool(result)

        self.measureSection.visible = bool(result)
        if result:
            say(self.headline, findings.headline(result))
            say(self.details, findings.details(result))
            epicentre = result.summary["epicentre_slice"]
            self.table.show(result.tables["measurements"], bold=lambda cells: cells["slice"] == epicentre)

    def _hint(self) -> str:
        if not self.logic.volume:
            return _("Load NIfTI, DICOM, Bruker and Varian scans here: Slicer itself reads diffusion only from NRRD.")
        if self.logic.result or not self.logic.study.find(handles.CROP):
            return ""
        if self.logic.draft:
            return _("Check that the box holds the cord and that the marker is on its dorsal side. Then press Apply.")
        return _("Drag the box around the cord, and press Apply.")

    def _refreshSides(self) -> None:
        draft = self.logic.draft
        given = self.logic.corrections.dorsal if self.logic.volume else None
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

    # Running

    def onApply(self) -> None:
        self.logic.apply()
        self.showScan()

    def _andShow(self, correct: Callable[[Any], None], value: Any) -> None:
        correct(value)
        self.logic.showSlice()

    def _onProgress(self, fraction: float, _text: str) -> None:
        if not self._busy:  # a script is using this panel's Logic
            return
        if fraction == 0:
            self._running = self.logic.volume
        self.cancelButton.enabled = True
        self.progressBar.value = round(100 * fraction)
        slicer.app.processEvents()
        if self._cancelled or self.logic.volume is not self._running:
            raise RefusedError(_("The run was cancelled."))

    def _onCancel(self, *_checked: Any) -> None:
        self._cancelled = True

    # Views

    def enter(self) -> None:
        before = self.logic.volume
        super().enter()
        if self.logic.volume is not before:
            self.act(self.showScan, keepMessage=True)

    def showScan(self) -> None:
        logic = self.logic
        if not logic.volume:
            return
        views.showLayout(pictures.VIEW, plot=bool(logic.result))
        logic.showMap(logic.study.get(MAP, "mean_dwi"))
        logic.showSlice()
        self._fitWindow()

    def _fitWindow(self) -> None:
        if self.logic.draft:
            pictures.fitWindow(self.logic.study, self.logic.draft)

    def _onMap(self, index: int) -> None:
        name = list(pictures.titles())[index]
        self.logic.showMap(name)
        self.logic.study.set(MAP, name)
        self._fitWindow()

    def _onStage(self, index: int) -> None:
        self.logic.showStage(["", *self.logic.result.stages][index])

    # Markers

    def catchUp(self) -> None:
        if not self.dragging:
            self.logic.applyMarkups()
            self.logic.update()

    def watched(self) -> list[tuple[Any, int, Callable[..., None]]]:
        watched = super().watched()
        if self.logic.volume:
            watched += self.watchMarkups(handles.CROP, handles.DORSAL)
            if box := self.logic.study.find(handles.CROP):  # whose size is not held in points
                watched.append((box, vtk.vtkCommand.ModifiedEvent, self.schedule))
        return watched
