"""The pages of the panel that correct a result."""

from collections.abc import Callable
from functools import partial

import numpy as np
import qt
from slicer.i18n import tr as _

from CervicalCordSegLib import handles, outlines
from CervicalCordSegLib.logic import CervicalCordSegLogic
from CervicalCordSegLib.markers import Handle
from CervicalCordSegLib.tools import Tools
from cordseg.cervical.levels import C2, NAMES, T1
from cordseg.cervical.segments import CANAL, CORD
from cordseg.errors import RefusedError
from cordseg.image import Point
from cordseg.mrml.actions import Actions
from cordseg.mrml.controls import Control, row, setChoices
from cordseg.mrml.panels import nodeSelector

BODY_NAMES = (*NAMES[C2 - 1 : T1], *(f"{NAMES[level - 1]}+{NAMES[level]}" for level in range(C2, T1)))


class ReviewPanel:
    def __init__(
        self, form: Control, actions: Actions, logic: CervicalCordSegLogic, tools: Tools, recentre: Callable[[], None]
    ) -> None:
        self.form, self._logic = form, logic
        self._chosenAt: Point = (0.0, 0.0, np.inf)

        tip = _("Which handles the sagittal view shows, for you to drag.")
        self.handles = actions.choice(tip, lambda index: logic.showHandles(list(handles.SETS)[index]))
        form.addRow(_("Drag:"), self.handles)

        tip = _("Rename every body by one level.")
        self.shiftUp = actions.button(_("C3 is really C2"), tip, partial(logic.shiftNames, -1))
        self.shiftDown = actions.button(_("C3 is really C4"), tip, partial(logic.shiftNames, 1))
        form.addRow(_("All names:"), row(self.shiftUp, self.shiftDown))

        self.body, self.name = qt.QComboBox(), qt.QComboBox()
        self.body.toolTip = _("The body to rename or delete. Clicking its marker chooses it too.")
        self.name.toolTip = _("The other bodies are counted from this one. C5+C6 is a fused block.")
        actions.on(self.body, "currentIndexChanged(int)", self._onChooseBody)
        actions.on(self.name, "currentIndexChanged(int)", lambda: logic.renameBody(self._body(), self.name.currentText))
        self.delete = actions.button(_("Delete"), _("This is not a body."), lambda: logic.deleteBody(self._body()))
        self._oneBody = row(self.body, self.name, self.delete)
        form.addRow(_("One body:"), self._oneBody)

        self.addBody = tools.button(_("Body"), _("Click in the middle of the body that was missed."), logic.addBody)
        self.addEdgePoint = tools.button(
            _("Edge point"), _("Click where the front or back edge should pass."), self._addEdgePoint
        )
        self.addCordPoint = tools.button(_("Cord point"), _("Click on the spinal cord."), logic.addCordPoint)
        form.addRow(_("Add:"), row(self.addBody, self.addEdgePoint, self.addCordPoint))

        self.slice = qt.QLabel()
        self.slice.toolTip = _(
            "If the neck leans or curves, the view shows the midsagittal image made of these slices."
        )
        self.useSlice = actions.button(
            _("Use this slice"), _("Scroll the view to a better slice, then measure in that one."), logic.useViewedSlice
        )
        self.recentre = actions.button(_("Recentre"), _("Show the whole neck in the measured slice."), recentre)
        form.addRow(_("Slice:"), row(self.slice, self.useSlice, self.recentre))

        self.references = {}
        for name in ("reference_above", "reference_below"):
            tip = _("The healthy bodies, above and below, that MCC and MSCC compare with.")
            self.references[name] = actions.choice(tip, partial(self._onReference, name))
        form.addRow(_("References:"), row(*self.references.values()))

    def _addEdgePoint(self, position: Point) -> None:
        logic = self._logic
        (logic.addCordEdgePoint if logic.markers.shownSet == "cord" else logic.addEdgePoint)(position)

    def _onReference(self, name: str, index: int) -> None:
        self._logic.correct(**{name: self.references[name].currentText if index else None})

    def _onChooseBody(self) -> None:
        self.chooseBody(self.body.currentIndex)

    def chooseBody(self, number: int) -> None:
        """It is known by its place, since its number changes when a body above it gains or loses a name."""
        if 0 <= number < len(self._bodies()):
            self._chosenAt = self._bodies()[number].position

    def _bodies(self) -> list[Handle]:
        return list(self._logic.markers.shown(handles.BODIES).values()) if self._logic.neck else []

    def _chosen(self) -> int:
        heights = [abs(body.position[2] - self._chosenAt[2]) for body in self._bodies()]
        return int(np.argmin(heights)) if heights else 0

    def _body(self) -> Point:
        return self._bodies()[self._chosen()].position

    def refresh(self) -> None:
        logic = self._logic
        result = logic.neck
        sets = [_("The canal's edges"), _("The cord's edges"), _("The bodies' corners")]
        setChoices(self.handles, sets, list(handles.SETS).index(logic.markers.shownSet) if result else 0)
        self.handles.enabled = bool(result)
        self.shiftUp.enabled = self.shiftDown.enabled = bool(result and result.anatomy.bodies)
        self.addBody.enabled = self.addEdgePoint.enabled = bool(result)
        self.addCordPoint.enabled = self.recentre.enabled = logic.started
        self.useSlice.enabled = logic.started and min(logic.image.shape) > 1 and not logic.isAxial

        labels = [handle.label for handle in self._bodies()]
        numbered = _("Marker {number}")
        bodies = [numbered.format(number=n) if label == handles.UNNAMED else label for n, label in enumerate(labels, 1)]
        setChoices(self.body, bodies, self._chosen())
        setChoices(self.name, [_("Rename to..."), *BODY_NAMES], 0)
        self._oneBody.enabled = bool(labels)

        self.slice.text = ""
        if result:
            slices = outlines.slicesOf(result.anatomy) + 1
            used = f"{slices.min()}-{slices.max()}" if slices.min() < slices.max() else slices.min()
            self.slice.text = _("{used} of {count}").format(used=used, count=len(result.anatomy.plane.stack.voxels))
        named = [body.name for body in result.anatomy.bodies] if result else []
        for name, box in self.references.items():
            chosen, found = (getattr(result.corrections, name), result.summary[name]) if result else (None, None)
            automatic = _("Auto") + (f" ({found})" if found and not chosen else "")
            setChoices(box, [automatic, *named], named.index(chosen) + 1 if chosen in named else 0)

    def hint(self) -> str:
        logic = self._logic
        result = logic.neck
        if not logic.started:
            return _("Choose a T2 scan of the neck, and press Detect.")
        if logic.result and not result:
            return "" if logic.corrections.confirmed else _("Go through the sections.")
        if not result:
            return _("If the cord is in view, press Cord point under Correct, and click on it.")
        if (viewed := logic.viewedSlice()) is not None and viewed != outlines.markedSlice(result.anatomy):
            return _("This is slice {number}. Use it, or recentre on the measured one.").format(number=viewed + 1)
        if not result.anatomy.bodies:
            return _("No body has a name. Name one, or drag the two limits to the stretch to measure and confirm.")
        return "" if result.corrections.confirmed else _("Check the names and the edges.")


class MaskPanel:
    """Measure a segment that another tool made."""

    def __init__(self, form: Control, actions: Actions, logic: CervicalCordSegLogic) -> None:
        self._logic = logic
        self._maskedVolume = None
        tip = _("Load a mask file as a segmentation to find it here. It is read, and never changed.")
        self.maskNode = nodeSelector(("vtkMRMLSegmentationNode",), _("None"), tip)
        actions.on(self.maskNode, "currentNodeChanged(vtkMRMLNode*)", self.refresh)
        self.maskSegment = qt.QComboBox()
        form.addRow(_("Another tool's mask:"), self.maskNode)
        form.addRow(_("Its segment:"), self.maskSegment)
        tip = _("Measure this segment as it is, in place of the automatic outline.")
        self.useAsCord = actions.button(_("Measure as cord"), tip, partial(self._useMask, CORD))
        self.useAsCanal = actions.button(_("Measure as canal"), tip, partial(self._useMask, CANAL))
        form.addRow(row(self.useAsCord, self.useAsCanal))

    def _useMask(self, name: str) -> None:
        node = self.maskNode.currentNode()
        if not node or self.maskSegment.currentIndex < 0:
            raise RefusedError(_("Choose a segment first."))
        self._logic.measureSegments(node, {name: node.GetSegmentation().GetNthSegmentID(self.maskSegment.currentIndex)})

    def refresh(self) -> None:
        self.useAsCord.enabled = self.useAsCanal.enabled = bool(self._logic.result)
        if self._logic.volume is not self._maskedVolume:  # the mask chosen was another scan's
            self._maskedVolume = self._logic.volume
            self.maskNode.setCurrentNode(None)
        node = self.maskNode.currentNode()
        segments = node.GetSegmentation() if node else None
        names = [segments.GetSegment(each).GetName() for each in segments.GetSegmentIDs()] if segments else []
        setChoices(self.maskSegment, names, min(max(self.maskSegment.currentIndex, 0), len(names) - 1))
