"""The markers that a reviewer drags: in the bodies, on the limits, and on the canal, the cord or the corners."""

from typing import NamedTuple

import numpy as np
import slicer
from slicer.i18n import tr as _

from CervicalCordSegLib.edits import CORD_EDGES, EDGES, SAME_BODY_MM, Editor, edgeOf
from CervicalCordSegLib.outlines import LIMIT_COLOUR, inSlice, limitLines, markedSlice
from cordseg.cervical import curves
from cordseg.cervical.anatomy import Anatomy, Body
from cordseg.cervical.corners import CORNERS, corners_of
from cordseg.cervical.corrections import Corrections
from cordseg.cervical.segments import CANAL, CORD
from cordseg.image import Point, as_point
from cordseg.mrml.nodes import Colour, Node
from cordseg.mrml.study import Study
from cordseg.mrml.views import SAGITTAL

BODIES, LIMITS, BODY_CORNERS = "bodies", "limits", "corners"
SETS = {"canal": EDGES, "cord": CORD_EDGES, "corners": (BODY_CORNERS,)}
"""The roles of the handles that are on show one set at a time, since together they would cover each other."""
ROLES = (BODIES, *EDGES, *CORD_EDGES, BODY_CORNERS, LIMITS)
UNNAMED = "?"
NAME_COLOUR, HANDLE_COLOUR, PINNED_COLOUR = (120, 255, 190), (0, 140, 255), (213, 94, 0)
HANDLE_SPACING_MM = 17.0
"""About that of the discs, where the handles lie when the discs are known."""
HANDLE_GAP_MM = 6.0
"""A handle gives way to a point of the user's that is closer than this."""
MOVED_MM, ON_MARK_MM = 0.01, 0.5


class Handle(NamedTuple):
    position: Point
    label: str = ""
    byUser: bool = False


class Change(NamedTuple):
    """A point that was added, deleted, moved or renamed."""

    role: str
    number: int
    before: Handle | None
    after: Handle | None


class Handles:
    """Draws a study's markups, and reads back what a user did to them."""

    def __init__(self, study: Study) -> None:
        self._study = study

    def shown(self, role: str) -> dict[str, Handle]:
        """The points as they were last drawn, by their IDs. The study holds them, since any Logic may have drawn."""
        return self._study.scratch.get(f"Handles.{role}", {})

    @property
    def shownSet(self) -> str:
        """One of `SETS`."""
        return self._study.scratch.get("Handles", "canal")

    def showSet(self, name: str) -> None:
        """It takes effect at the next `draw`."""
        self._study.scratch["Handles"] = name

    def draw(self, anatomy: Anatomy, unnamed: tuple[Body, ...], corrections: Corrections) -> None:
        """`unnamed` are the bodies to offer for naming when none has a name."""
        stack, sliceIndex = anatomy.plane.stack, markedSlice(anatomy)

        def handle(point: np.ndarray, label: str = "", byUser: bool = False) -> Handle:
            return Handle(as_point(inSlice(stack, sliceIndex, point)[0]), label, byUser)

        def onPlane(points: tuple[Point, ...]) -> np.ndarray:
            return stack.from_ras(np.reshape(points, (-1, 3)))

        bodies = [(body.centre, body.name or UNNAMED) for body in anatomy.bodies or unnamed]
        for mark in onPlane(tuple(mark.position for mark in corrections.bodies)):
            if all(np.linalg.norm(mark - centre) >= SAME_BODY_MM for centre, _name in bodies):
                bodies.append((mark, UNNAMED))  # above C2 or below T1, but the user must be able to delete it
        bodies.sort(key=lambda body: body[0][0])
        self._draw(BODIES, _("bodies"), NAME_COLOUR, [handle(*body) for body in bodies])

        wanted = SETS[self.shownSet]
        self._study.remove(*(role for roles in SETS.values() for role in roles if role not in wanted))
        if BODY_CORNERS in wanted:
            moved = onPlane(tuple(mark.position for mark in corrections.corners))
            corners = [
                (point, name) for body in anatomy.bodies for point, name in zip(corners_of(body), CORNERS, strict=True)
            ]
            handles = [
                handle(p, name, bool((np.linalg.norm(moved - p, axis=1) < ON_MARK_MM).any())) for p, name in corners
            ]
            self._draw(BODY_CORNERS, _("corners"), HANDLE_COLOUR, handles)
        else:
            # The handles of an outline that was painted would move nothing.
            drawn = any(mask.name == (CANAL if wanted == EDGES else CORD) for mask in corrections.masks)
            for edge, title in zip(wanted, (_("front edge"), _("back edge")), strict=True):
                pins = onPlane(getattr(corrections, f"{edge}_points"))
                points = np.vstack([pins, _edgePoints(anatomy, edgeOf(anatomy, edge), pins)])
                handles = [handle(points[n], byUser=bool(n < len(pins))) for n in np.argsort(points[:, 0])]
                self._draw(edge, title, HANDLE_COLOUR, [] if drawn else handles)

        ends = zip(limitLines(anatomy)[:, 1], (_("Upper limit"), _("Lower limit")), strict=True)
        self._draw(LIMITS, _("limits"), LIMIT_COLOUR, [handle(*end) for end in ends])

    def _draw(self, role: str, title: str, colour: Colour, handles: list[Handle]) -> None:
        new = not self._study.find(role)
        node = self._study.output(role, "vtkMRMLMarkupsFiducialNode", title, view=SAGITTAL)
        if new:
            styleMarkups(node, colour, labels=role in (BODIES, LIMITS), glyphScale=1.8 if role == BODY_CORNERS else 2.6)
            node.GetDisplayNode().SetColor(*np.divide(PINNED_COLOUR, 255))  # that of unselected points
        elif handles == list(self.shown(role).values()) and not self._changesIn(role):
            return
        with slicer.util.NodeModify(node):
            while node.GetNumberOfControlPoints() > len(handles):
                node.RemoveNthControlPoint(node.GetNumberOfControlPoints() - 1)
            for number, (position, label, byUser) in enumerate(handles):
                if number == node.GetNumberOfControlPoints():
                    node.AddControlPoint(position)
                node.SetNthControlPointPosition(number, *position)
                node.SetNthControlPointLabel(number, label)
                node.SetNthControlPointSelected(number, not byUser)
        self._study.scratch[f"Handles.{role}"] = {node.GetNthControlPointID(n): each for n, each in enumerate(handles)}

    def changes(self) -> list[Change]:
        return [change for role in ROLES for change in self._changesIn(role)]

    def _changesIn(self, role: str) -> list[Change]:
        if not (node := self._study.find(role)):
            return []  # deleting the node is not a correction
        now = {
            node.GetNthControlPointID(n): Handle(node.GetNthControlPointPosition(n), node.GetNthControlPointLabel(n))
            for n in range(node.GetNumberOfControlPoints())
            if node.GetNthControlPointPositionStatus(n) == node.PositionDefined
        }
        changes = []
        for index, (key, before) in enumerate(self.shown(role).items()):
            after = now.pop(key, None)
            if not after or _moved(before, after) or (role == BODIES and after.label != before.label):
                changes.append(Change(role, index, before, after))
        return changes + [Change(role, -1, None, added) for added in now.values()]

    def applyTo(self, editor: Editor) -> None:
        for role, index, before, after in self.changes():
            if role == BODIES:
                _editBody(editor, before, after)
            elif role == BODY_CORNERS:
                if before:
                    editor.setCorner(before.label, before.position, after.position if after else None)
            elif role != LIMITS:
                if before and before.byUser:
                    editor.unpinEdge(role, before.position)
                if after:
                    editor.pinEdge(role, after.position)
            elif before:
                editor.setLimit(index, after.position if after else None)


def _moved(before: Handle, after: Handle) -> bool:
    return bool(np.linalg.norm(np.subtract(before.position, after.position)) > MOVED_MM)


def _editBody(editor: Editor, before: Handle | None, after: Handle | None) -> None:
    if before and after:
        if _moved(before, after):
            editor.moveBody(before.position, after.position)
        if after.label != before.label:
            editor.renameBody(after.position, after.label)
    elif before:
        editor.deleteBody(before.position)
    elif after:
        editor.addBody(after.position)


def _edgePoints(anatomy: Anatomy, edge: np.ndarray, pins: np.ndarray) -> np.ndarray:
    """Points of an edge level with the discs, where the canal is narrowed, and evenly spread where there is no disc."""
    along = curves.locate(anatomy.path, edge)[0]
    levels = curves.locate(anatomy.path, np.reshape([disc.centre for disc in anatomy.discs], (-1, 2)))[0]
    spread = np.arange(along[0] + HANDLE_SPACING_MM / 2, along[-1], HANDLE_SPACING_MM)
    levels = np.sort([*levels, *_apart(spread, levels, 0.8 * HANDLE_SPACING_MM)])
    levels = _apart(levels[(levels > along[0]) & (levels < along[-1])], curves.locate(anatomy.path, pins)[0])
    return np.transpose([np.interp(levels, along, axis) for axis in edge.T])


def _apart(levels: np.ndarray, others: np.ndarray, gapMm: float = HANDLE_GAP_MM) -> np.ndarray:
    return levels[(np.abs(levels[:, None] - others) >= gapMm).all(axis=1)]


def styleMarkups(node: Node, colour: Colour, labels: bool, glyphScale: float = 2.6) -> None:
    with slicer.util.NodeModify(node.GetDisplayNode()) as display:
        display.SetSelectedColor(*np.divide(colour, 255))
        display.SetGlyphType(display.Sphere3D)
        display.SetGlyphScale(glyphScale)
        display.SetTextScale(2.6)
        display.SetPointLabelsVisibility(labels)
        display.SetPropertiesLabelVisibility(False)
        display.SetVisibility3D(False)
