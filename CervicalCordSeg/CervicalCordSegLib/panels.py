"""The Review and Measurements sections of the panel."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

import qt
import slicer
from slicer.i18n import tr as _

from CervicalCordSegLib import findings, handles, outlines
from cordseg.cervical.levels import C2, NAMES, T1
from cordseg.cervical.segments import CANAL, CORD
from cordseg.errors import RefusedError
from cordseg.image import Point
from cordseg.mrml.controls import Control, TableView, paragraph, row, say, section, setChoices

if TYPE_CHECKING:
    from CervicalCordSegLib.widget import CervicalCordSegWidget

BODY_NAMES = (*NAMES[C2 - 1 : T1], *(f"{NAMES[level - 1]}+{NAMES[level]}" for level in range(C2, T1)))


class ReviewPanel:
    def __init__(self, widget: "CervicalCordSegWidget") -> None:
        self._widget = widget
        self._logic = logic = widget.logic
        self.chosenBody = 0
        self.section, form = section(widget.layout, _("Review"))
        self.finding, self.hint = paragraph(bold=True), paragraph()
        for label in (self.finding, widget.decision.warnings, self.hint):
            form.addRow(label)

        tip = _("Rename every body by one level.")
        self.shiftUp = widget.button(_("C3 is really C2"), tip, partial(logic.shiftNames, -1))
        self.shiftDown = widget.button(_("C3 is really C4"), tip, partial(logic.shiftNames, 1))
        form.addRow(_("All names:"), row(self.shiftUp, self.shiftDown))

        self.body, self.name = qt.QComboBox(), qt.QComboBox()
        self.body.toolTip = _("The body to rename or delete. Clicking its marker chooses it too.")
        self.name.toolTip = _("The other bodies are counted from this one. C5+C6 is a fused block.")
        widget.on(self.body, "currentIndexChanged(int)", self._onChooseBody)
        widget.on(self.name, "currentIndexChanged(int)", lambda: logic.renameBody(self._body(), self.name.currentText))
        self.delete = widget.button(_("Delete"), _("This is not a body."), lambda: logic.deleteBody(self._body()))
        self._oneBody = row(self.body, self.name, self.delete)
        form.addRow(_("One body:"), self._oneBody)

        self._tools: dict[Callable[[Point], None], tuple[Control, str]] = {}
        self.addBody = self._tool(_("Body"), _("Click in the middle of the body that was missed."), logic.addBody)
        self.addEdgePoint = self._tool(
            _("Edge point"), _("Click where the front or back edge of the canal should pass."), logic.addEdgePoint
        )
        self.addCordPoint = self._tool(_("Cord point"), _("Click on the spinal cord."), logic.addCordPoint)
        form.addRow(_("Add:"), row(self.addBody, self.addEdgePoint, self.addCordPoint))

        self.slice = qt.QLabel()
        self.slice.toolTip = _(
            "If the neck leans or curves, the view shows the midsagittal image made of these slices."
        )
        self.useSlice = widget.button(
            _("Use this slice"), _("Scroll the view to a better slice, then measure in that one."), logic.useViewedSlice
        )
        self.recentre = widget.button(_("Recentre"), _("Show the whole neck in the measured slice."), widget.showScan)
        form.addRow(_("Slice:"), row(self.slice, self.useSlice, self.recentre))
        for control in (widget.decision.state, widget.decision.edits, widget.decision.buttons):
            form.addRow(control)

    def _tool(self, text: str, hint: str, tool: Callable[[Point], None]) -> Control:
        button = self._widget.button(text, hint, lambda: self._widget.setTool(tool if button.checked else None))
        button.checkable = True
        self._tools[tool] = (button, hint)
        return button

    def _onChooseBody(self) -> None:
        self.chosenBody = self.body.currentIndex

    def _body(self) -> Point:
        return list(self._logic.markers.shown(handles.BODIES).values())[self.chosenBody].position

    def refresh(self) -> None:
        logic, tool = self._logic, self._widget.tool
        result = logic.result
        say(self.finding, findings.finding(result) if result else "")
        say(self.hint, self._tools[tool][1] if tool else self._hint())
        for each, (button, _hint) in self._tools.items():
            button.checked = each == tool
        self.shiftUp.enabled = self.shiftDown.enabled = bool(result and result.anatomy.bodies)
        self.addBody.enabled = self.addEdgePoint.enabled = bool(result)
        self.addCordPoint.enabled = self.recentre.enabled = logic.started
        self.useSlice.enabled = logic.started and min(logic.image.shape) > 1

        labels = [handle.label for handle in logic.markers.shown(handles.BODIES).values()] if result else []
        self.chosenBody = max(min(self.chosenBody, len(labels) - 1), 0)
        numbered = _("Marker {number}")
        bodies = [numbered.format(number=n) if label == handles.UNNAMED else label for n, label in enumerate(labels, 1)]
        setChoices(self.body, bodies, self.chosenBody)
        setChoices(self.name, [_("Rename to..."), *BODY_NAMES], 0)
        self._oneBody.enabled = bool(labels)

        self.slice.text = ""
        if result:
            slices = outlines.slicesOf(result.anatomy) + 1
            used = f"{slices.min()}-{slices.max()}" if slices.min() < slices.max() else slices.min()
            self.slice.text = _("{used} of {count}").format(used=used, count=len(result.anatomy.plane.stack.voxels))

    def _hint(self) -> str:
        logic = self._logic
        result = logic.result
        if not logic.started:
            return _("Choose a sagittal T2 scan of the neck, and press Detect.")
        if not result:
            return _("If the cord is in view, press Cord point and click on it.")
        if logic.viewedSlice() not in (None, outlines.markedSlice(result.anatomy)):
            return _("This is slice {number}. Use it, or recentre on the measured one.").format(
                number=logic.viewedSlice() + 1
            )
        if not result.anatomy.bodies:
            return _("No body has a name. Name one, or drag the two limits to the stretch to measure and confirm.")
        if result.corrections.confirmed:
            return _("Any further edit takes the confirmation back.")
        return _("Check the names and the blue edges. Drag any point to correct it.")


class MeasurePanel:
    def __init__(self, widget: "CervicalCordSegWidget") -> None:
        self._logic = logic = widget.logic
        self.section, form = section(widget.layout, _("Measurements"))
        self.details = paragraph()
        form.addRow(self.details)
        columns = {
            "level": _("Level"),
            "cord_ap_mm": _("Cord\nmm"),
            "canal_ap_mm": _("Canal\nmm"),
            "mcc_percent": _("MCC\n%"),
            "mscc_percent": _("MSCC\n%"),
            "kang_grade": _("Kang\ngrade"),
        }
        self.levels = TableView(columns, widget.on, lambda cells: logic.showLevel(cells["level"]))
        self.levels.table.toolTip = _("Click a row to look at that level. The table nodes have many more columns.")
        form.addRow(self.levels.table)

        self.references = {"reference_above": qt.QComboBox(), "reference_below": qt.QComboBox()}
        for name, box in self.references.items():
            box.toolTip = _("The healthy bodies, above and below, that MCC and MSCC compare with.")
            widget.on(box, "currentIndexChanged(int)", partial(self._onReference, name))
        above, below = self.references.values()
        form.addRow(row(qt.QLabel(_("Reference above:")), above, qt.QLabel(_("below:")), below))
        form.addRow(widget.decision.export)

        _masks, form = section(widget.layout, _("Masks from another tool"), collapsed=True)
        self._maskedVolume = None
        self.maskNode = slicer.qMRMLNodeComboBox()
        self.maskNode.nodeTypes = ["vtkMRMLSegmentationNode"]
        self.maskNode.noneEnabled = True
        self.maskNode.addEnabled = self.maskNode.removeEnabled = False
        self.maskNode.toolTip = _("Load a mask file as a segmentation to find it here. It is read, and never changed.")
        self.maskNode.setMRMLScene(slicer.mrmlScene)
        widget.on(self.maskNode, "currentNodeChanged(vtkMRMLNode*)", self.refresh)
        self.maskSegment = qt.QComboBox()
        form.addRow(_("Segmentation:"), self.maskNode)
        form.addRow(_("Segment:"), self.maskSegment)
        tip = _("Measure this segment as it is, in place of the automatic outline.")
        self.useAsCord = widget.button(_("Measure as cord"), tip, partial(self._useMask, CORD))
        self.useAsCanal = widget.button(_("Measure as canal"), tip, partial(self._useMask, CANAL))
        form.addRow(row(self.useAsCord, self.useAsCanal))

    def _onReference(self, name: str) -> None:
        box = self.references[name]
        self._logic.correct(**{name: box.currentText if box.currentIndex else None})

    def _useMask(self, name: str) -> None:
        node = self.maskNode.currentNode()
        if not node or self.maskSegment.currentIndex < 0:
            raise RefusedError(_("Choose a segment first."))
        self._logic.measureSegments(node, {name: node.GetSegmentation().GetNthSegmentID(self.maskSegment.currentIndex)})

    def refresh(self) -> None:
        result = self._logic.result
        self.section.visible = self.useAsCord.enabled = self.useAsCanal.enabled = bool(result)
        if self._logic.volume is not self._maskedVolume:  # the mask chosen was another scan's
            self._maskedVolume = self._logic.volume
            self.maskNode.setCurrentNode(None)
        node = self.maskNode.currentNode()
        segments = node.GetSegmentation() if node else None
        names = [segments.GetSegment(each).GetName() for each in segments.GetSegmentIDs()] if segments else []
        setChoices(self.maskSegment, names, min(max(self.maskSegment.currentIndex, 0), len(names) - 1))
        narrowest = result.summary["narrowest_level"] if result else None
        self.levels.show(result.tables["measurements"] if result else (), lambda cells: cells["level"] == narrowest)
        if not result:
            return
        say(self.details, findings.details(result))
        bodies = [body.name for body in result.anatomy.bodies]
        for name, box in self.references.items():
            chosen, found = getattr(result.corrections, name), result.summary[name]
            automatic = _("Auto") + (f" ({found})" if found and not chosen else "")
            setChoices(box, [automatic, *bodies], bodies.index(chosen) + 1 if chosen in bodies else 0)
