"""The markers that a reviewer drags: in the bodies, on the limits, and on the canal, the cord or the corners."""

import numpy as np
from slicer.i18n import tr as _

from CervicalCordSegLib.edits import CORD_EDGES, EDGES, SAME_BODY_MM, Editor, edgeOf
from CervicalCordSegLib.markers import HANDLE_COLOUR, Handle, MarkerChange, Markers
from CervicalCordSegLib.outlines import LIMIT_COLOUR, inSlice, limitLines, markedSlice
from cordseg.cervical import curves
from cordseg.cervical.anatomy import Anatomy, Body
from cordseg.cervical.corners import CORNERS, corners_of
from cordseg.cervical.corrections import Corrections
from cordseg.cervical.segments import CANAL, CORD
from cordseg.image import SCAN, Point, as_point
from cordseg.mrml.study import Study
from cordseg.mrml.views import SAGITTAL

BODIES, LIMITS, BODY_CORNERS = "bodies", "limits", "corners"
SETS = {"canal": EDGES, "cord": CORD_EDGES, "corners": (BODY_CORNERS,)}
"""The roles of the handles that are on show one set at a time, since together they would cover each other."""
ROLES = (BODIES, *EDGES, *CORD_EDGES, BODY_CORNERS, LIMITS)
UNNAMED = "?"
NAME_COLOUR = (120, 255, 190)
HANDLE_SPACING_MM = 17.0
"""About that of the discs, where the handles lie when the discs are known."""
HANDLE_GAP_MM = 6.0
"""A handle gives way to a point of the user's that is closer than this."""
ON_MARK_MM = 0.5


class Handles(Markers):
    """Draws a study's handles in the sagittal view, and turns what a user did to them into corrections."""

    def __init__(self, study: Study) -> None:
        super().__init__(study, ROLES, SCAN, SAGITTAL)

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
        self.place(BODIES, _("bodies"), NAME_COLOUR, [handle(*body) for body in bodies], labels=True)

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
            self.place(BODY_CORNERS, _("corners"), HANDLE_COLOUR, handles, glyphScale=1.8)
        else:
            # The handles of an outline that was painted would move nothing.
            drawn = any(mask.name == (CANAL if wanted == EDGES else CORD) for mask in corrections.masks)
            for edge, title in zip(wanted, (_("front edge"), _("back edge")), strict=True):
                pins = onPlane(getattr(corrections, f"{edge}_points"))
                points = np.vstack([pins, _edgePoints(anatomy, edgeOf(anatomy, edge), pins)])
                handles = [handle(points[n], byUser=bool(n < len(pins))) for n in np.argsort(points[:, 0])]
                self.place(edge, title, HANDLE_COLOUR, [] if drawn else handles)

        ends = zip(limitLines(anatomy)[:, 1], (_("Upper limit"), _("Lower limit")), strict=True)
        self.place(LIMITS, _("limits"), LIMIT_COLOUR, [handle(*end) for end in ends], labels=True)

    def applyTo(self, editor: Editor) -> None:
        for change in self.changes():
            role, index, before, after = change
            if role == BODIES:
                _editBody(editor, change)
            elif role == BODY_CORNERS:
                if before and (change.moved or not after):
                    editor.setCorner(before.label, before.position, after.position if after else None)
            elif role != LIMITS:
                if before and before.byUser:
                    editor.unpinEdge(role, before.position)
                if after:
                    editor.pinEdge(role, after.position)
            elif before:
                editor.setLimit(index, after.position if after else None)


def _editBody(editor: Editor, change: MarkerChange) -> None:
    before, after = change.before, change.after
    if before and after:
        if change.moved:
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
