"""The page of a panel that takes a result elsewhere: into the DICOM database, or beside an earlier visit's."""

from pathlib import Path

import qt
import slicer
from slicer.i18n import tr as _

from cordseg.mrml.actions import Actions
from cordseg.mrml.controls import Control, paragraph, say
from cordseg.mrml.panels import AnyLogic


class SharePanel:
    def __init__(self, form: Control, actions: Actions, logic: AnyLogic) -> None:
        self._actions, self._logic = actions, logic
        tip = _("Add a segmentation, a structured report and pictures to the patient's study. Nothing is sent.")
        self.dicom = actions.button(_("Write to DICOM database"), tip, self._onDicom)
        tip = _("Choose the earlier visit's exported result, and then a folder for the comparison.")
        self.compare = actions.button(_("Compare with an earlier visit..."), tip, self._onCompare)
        about = paragraph()
        say(about, _("DICOM results name the patient. Send them to an archive from Slicer's DICOM module."))
        form.addRow(self.dicom)
        form.addRow(about)
        if logic.workflow.comparer:
            form.addRow(self.compare)

    def _onDicom(self) -> None:
        with slicer.util.WaitCursor():
            count = len(self._logic.storeDicom())
        self._actions.tell(_("{count} files are in the DICOM database, under this scan's study.").format(count=count))

    def _onCompare(self) -> None:
        from cordseg.visits.writing import CHANGE_PAGE

        earlier = self._actions.askForFolder(_("Choose the earlier visit's result folder"))
        if earlier and (out := self._actions.askForFolder(_("Choose a folder for the comparison"))):
            with slicer.util.WaitCursor():
                found = self._logic.change([earlier], out)
            self._actions.tell(" ".join([found.finding, *(f"\N{WARNING SIGN} {each}" for each in found.warnings)]))
            self.openPage(Path(out, CHANGE_PAGE))

    def openPage(self, page: Path) -> None:
        qt.QDesktopServices.openUrl(qt.QUrl.fromLocalFile(str(page)))

    def refresh(self) -> None:
        self.dicom.enabled = self.compare.enabled = bool(self._logic.result)
