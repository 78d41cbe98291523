"""The page of the panel that goes through the cross-sections and corrects them."""

from functools import partial

import qt
from slicer.i18n import tr as _

from CervicalCordSegLib import findings
from CervicalCordSegLib.logic import CervicalCordSegLogic
from CervicalCordSegLib.tools import Tools
from cordseg.cervical.segments import CANAL, CORD
from cordseg.mrml import segments
from cordseg.mrml.actions import Actions
from cordseg.mrml.brush import ERASE, PAINT, Brush
from cordseg.mrml.controls import Control, paragraph, row, say, setChoices

NEXT_KEYS, PREVIOUS_KEYS = "Ctrl+Shift+Down", "Ctrl+Shift+Up"
BRUSH_MM = 2.0


class SectionPanel:
    def __init__(self, form: Control, actions: Actions, logic: CervicalCordSegLogic, tools: Tools) -> None:
        self.form, self._logic, self._tools, review = form, logic, tools, logic.sections
        self.brush = Brush(form.parentWidget())
        self.slider = qt.QSlider(qt.Qt.Horizontal)
        self.slider.toolTip = _("From the head down. You can also scroll in the axial view.")
        actions.on(self.slider, "valueChanged(int)", lambda: review.show(self.slider.value, keepZoom=True))
        self.up = actions.button(_("Up"), _("The section above."), partial(self._step, -1), PREVIOUS_KEYS)
        self.down = actions.button(_("Down"), _("The section below."), partial(self._step, 1), NEXT_KEYS)
        form.addRow(row(self.up, self.slider, self.down))
        self.figures = paragraph()
        form.addRow(self.figures)

        self.centre = tools.button(_("The cord is here"), _("Click on the cord in the axial view."), review.moveCentre)
        form.addRow(_("Lost section:"), self.centre)
        self.painted = actions.choice(_("What the brush changes."), lambda _index: self._takeBrush(self.brush.effect))
        self.painted.addItems([_("Cord"), _("Canal")])
        self._effects = {
            effect: actions.button(text, _("The figures follow each stroke."), partial(self._onBrush, effect))
            for effect, text in ((PAINT, _("Paint")), (ERASE, _("Erase")))
        }
        self.paint, self.erase = self._effects.values()
        self.paint.checkable = self.erase.checkable = True
        form.addRow(_("Brush:"), row(self.painted, self.paint, self.erase))
        self.plot = actions.choice(_("What the plot shows."), lambda index: logic.showPlot(findings.PLOTS[index]))
        form.addRow(_("Plot:"), self.plot)

    def _step(self, direction: int) -> None:
        self._logic.sections.show(self._logic.sections.number + direction, keepZoom=True)

    def _onBrush(self, effect: str) -> None:
        self._tools.take(None)
        self._takeBrush(effect if self._effects[effect].checked else "")

    def _takeBrush(self, effect: str) -> None:
        logic = self._logic
        if not (effect and logic.sections.measured):
            self.brush.putDown()
            return
        logic.segment()
        grid, segment = logic.sections.grid, (CORD, CANAL)[self.painted.currentIndex]
        self.brush.take(effect, segments.nodes(logic.study)[grid], segment, logic.study.grids[grid], BRUSH_MM)

    def refresh(self) -> None:
        logic = self._logic
        result, measured = logic.result, logic.sections.measured
        for control in (self.slider, self.up, self.down, self.centre, self.painted, self.paint, self.erase):
            control.enabled = bool(measured)
        self.plot.enabled = bool(measured and logic.neck)
        setChoices(self.plot, [_("Depths"), _("Areas")], findings.PLOTS.index(logic.shownPlot) if result else 0)
        if not measured or self._tools.current:
            self.brush.putDown()
        elif self.brush.effect and not self.brush.isOn(logic.study.find(segments.role(logic.sections.grid))):
            self._takeBrush(self.brush.effect)  # the section is in another slab
        for effect, button in self._effects.items():
            button.checked = effect == self.brush.effect
        if result and measured:
            self.slider.maximum, self.slider.value = len(measured.sections) - 1, logic.sections.number
            say(self.figures, findings.section(result, logic.sections.number))
        else:
            say(self.figures, _("Cross-sections need an axial series, or a scan of several slices."))
