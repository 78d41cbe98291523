"""The page of the panel that gives the figures, level by level."""

import qt
from slicer.i18n import tr as _

from CervicalCordSegLib import findings
from CervicalCordSegLib.logic import CervicalCordSegLogic
from cordseg.mrml.actions import Actions
from cordseg.mrml.controls import Control, paragraph, row, say, setChoices
from cordseg.mrml.rows import Row, TableView
from cordseg.report.cervical_words import report_text

GRADES = (None, 0, 1, 2, 3)


class LevelsPanel:
    def __init__(self, page: Control, actions: Actions, logic: CervicalCordSegLogic) -> None:
        self.page, self._actions, self._logic = page, actions, logic
        self.levels = TableView(actions, lambda cells: logic.showLevel(str(cells["level"])))
        self.levels.table.toolTip = _(
            "<p>Each level where it is narrowest. Bold levels are compressed. The suggested Kang grade is 0 to 3, "
            "and ? marks one that is borderline. Click a row, or press Ctrl+Down or Ctrl+Up, to look at a level.</p>"
        )
        self.details = paragraph()
        self.grade = actions.choice(_("Your own Kang grade for the chosen level. It changes no figure."), self._onGrade)
        self.copy = actions.button(_("Copy as text"), _("Copy a sentence for each level, for a report."), self._onCopy)
        page.addWidget(self.levels.table, 1)
        page.addWidget(self.details)
        page.addWidget(row(self.grade, self.copy))

    def _onGrade(self, index: int) -> None:
        if chosen := self.levels.chosen:
            self._logic.setGrade(str(chosen["level"]), GRADES[index])

    def _onCopy(self) -> None:
        result = self._logic.requireResult()
        qt.QApplication.clipboard().setText("\n".join(report_text(result.summary, result.tables["measurements"])))

    def refresh(self) -> None:
        result = self._logic.result
        rows = tuple(map(_shown, result.tables["measurements"])) if result else ()
        columns = {
            "level": _("Level"),
            "narrowest_canal_ap_mm": _("Canal\nmm"),
            "narrowest_cord_ap_mm": _("Cord\nmm"),
            "mscc_percent": _("MSCC\n%"),
            "grade": _("Kang\ngrade"),
        }
        columns = {
            name: text for name, text in columns.items() if not rows or any(each[name] is not None for each in rows)
        }
        rare = {
            "least_cord_area_mm2": _("Area\nmm²"),
            "side": _("Side"),
            "bright": _("Bright\ncord"),
            "clinician_grade": _("Your\ngrade"),
        }
        columns |= {name: text for name, text in rare.items() if any(each.get(name) is not None for each in rows)}
        compressed = str(result.summary["compressed_levels"] or "").split() if result else []
        self.levels.show(rows, columns, lambda cells: cells["level"] in compressed)

        chosen = self.levels.chosen
        note = f"{chosen['level']}: {chosen['note']}." if chosen and chosen["note"] else ""
        say(self.details, note or (findings.details(result) if result else ""))
        if chosen:
            texts = [_("Your grade at {level}: {grade}").format(level=chosen["level"], grade=g) for g in GRADES[1:]]
            texts.insert(0, _("Your grade at {level}: none").format(level=chosen["level"]))
            setChoices(self.grade, texts, GRADES.index(chosen["clinician_grade"]))
        else:
            setChoices(self.grade, [_("Choose a row to grade it")], 0)
        self.grade.enabled, self.copy.enabled = bool(chosen), bool(result)


def _shown(cells: Row) -> Row:
    grade = None if cells["kang_grade"] is None else f"{cells['kang_grade']}{'?' if cells['borderline'] else ''}"
    side = {"left": _("left"), "right": _("right"), "central": _("mid")}.get(str(cells["compression_side"]))
    return (
        cells
        | {"side": side}
        | {"grade": grade, "bright": {"yes": _("yes"), "nearby": _("nearby")}.get(str(cells["signal_change"]))}
    )
