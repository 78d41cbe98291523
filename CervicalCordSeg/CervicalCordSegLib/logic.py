"""The module's scripting interface. It runs with no GUI.

Positions are in the volume's own RAS coordinates, in millimetres: those of `corrections.json`.
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, cast

import numpy as np
import slicer
from slicer.i18n import tr as _

from CervicalCordSegLib import axial, findings, handles, outlines, sagittal
from CervicalCordSegLib.edits import misplaced
from CervicalCordSegLib.review import MEASUREMENTS, ReviewLogic
from CervicalCordSegLib.sections import SectionReview
from cordseg.cervical import curves
from cordseg.cervical.corrections import Corrections
from cordseg.cervical.plane import SagittalStack
from cordseg.cervical.result import CervicalResult, SectionedResult
from cordseg.cervical.sections.series import is_axial
from cordseg.cervical.segments import CANAL, CORD, SIGNAL_CHANGE, SIGNAL_CHANGE_SEGMENT
from cordseg.edited_mask import EditedMask
from cordseg.errors import RefusedError
from cordseg.image import AXIAL, SCAN, Image, Images, grids, transform
from cordseg.io.formats import Format, format_by_name
from cordseg.io.options import NO_AXIAL, StudyOptions
from cordseg.mrml import database, images, plots, segments, tables, views, volumes
from cordseg.mrml.editing import Masks
from cordseg.mrml.images import Options
from cordseg.mrml.nodes import Node
from cordseg.mrml.packages import withPackages
from cordseg.result import Segmentation

CURVE_STEP_MM = 3.0
PLOT = "ShownPlot"
"""The key of the plot that a study shows."""


class CervicalCordSegLogic(ReviewLogic):
    maskFields = ("masks", "column_masks", "axial_masks")
    segmentsWait = False
    """While true, a new result leaves the segments to `catchUpSegments`. They take longer than all else."""

    def __init__(self) -> None:
        super().__init__()
        self.sections = SectionReview(self)

    def forget(self) -> None:
        super().forget()
        self._segmented: object = None
        self._surfaced: object = None
        self._lofted: object = None

    def readFiles(self, files: Sequence[Path], options: Options) -> Images:
        from cordseg.io.listed import read_neck_files

        return read_neck_files(files, StudyOptions(**cast(dict[str, Any], options)))

    def setAxial(self, volume: Node) -> None:
        """Give the chosen scan an axial series from the same sitting, or None."""
        from cordseg.io.necks import doubts_about_pair

        study, slabs = self.study, images.readWith(volume)[SCAN] if volume else []
        if volume and database.studyUid(volume) and not volumes.readingOf(volume):
            files, number = database.filesBeside(database.instances(volume)[0]), database.seriesNumber(volume)
            read = withPackages(lambda: self.readFiles(files, {"series": number, "axial_series": NO_AXIAL}))
            slabs = images.addImages({AXIAL: read[SCAN]}, study.volume.GetName(), [volume])[AXIAL]
        given = list(map(volumes.imageFromVolume, slabs))
        if given and (self.isAxial or not is_axial(given[0])):
            raise RefusedError(_("Choose a sagittal or 3D scan as the volume, and an axial series to go with it."))
        study.setImage(AXIAL, slabs)
        study.set(images.DOUBTS, {AXIAL: doubts_about_pair(self.image, given)} if given else {})
        self.update()

    # Detect

    def detect(self, volume: Node = None) -> SectionedResult:
        """Find the cord, the canal and the bodies in a volume, or in the chosen one, and draw them for review."""
        if volume:
            self.setVolume(volume)
        if self.picturePath:
            raise RefusedError(_("This volume is a picture, which does not record its scale. Set its pixel size."))
        return self.run()

    @property
    def picturePath(self) -> Path | None:
        """The file of a chosen volume that Slicer read from a picture, with no scale and no orientation."""
        storage = self.volume.GetStorageNode() if self.volume else None
        path = Path(storage.GetFileName() or "") if storage and not volumes.readingOf(self.volume) else Path()
        return path if format_by_name(path) is Format.PICTURE else None

    def setPixelSize(self, millimetres: float) -> Node:
        """Read the chosen picture again as a sagittal slice to scale, and choose that new volume."""
        path = self.picturePath
        if not path:
            raise RefusedError(_("This volume is not a picture, and already has its scale."))
        stack = (
            self.volume.GetImageData().GetDimensions()[2] > 1
            and self.volume.GetStorageNode().GetNumberOfFileNames() > 1
        )
        return self.load(path.parent if stack else path, pixel_size_mm=millimetres)

    # The paper's stages, each of which runs those before it

    def findCord(self) -> Node:
        """The cord's path in the midsagittal slice, as a curve."""
        return self._curve("Stage.Path", _("cord path"), self.neckPipeline.locate(self.corrections).path)

    def findCanal(self) -> tuple[Node, Node]:
        """The canal's front and back edges along the whole path, as curves."""
        edges = self.neckPipeline.canal(self.corrections).edges
        front = self._curve("Stage.Front", _("whole front edge"), edges.anterior)
        return front, self._curve("Stage.Back", _("whole back edge"), edges.posterior)

    def findBodies(self) -> Node:
        """The named bodies, as a point list."""
        self.requireNeck()
        return self.study.find(handles.BODIES)

    def segment(self) -> Node:
        """The cord, canal, bodies and discs as a segmentation, without confirming them."""
        result = self.requireResult()
        self._segmented = self._segmentsKey(result)
        before, node = segments.nodes(self.study), self.writeSegments()
        for grid, each in segments.nodes(self.study).items():
            if grid not in before:
                each.GetDisplayNode().SetVisibility2DOutline(False)  # its steps would blur the smooth outlines
        if isinstance(result, CervicalResult) and self.study.find(sagittal.SURFACE):
            sagittal.drawSurfaceSegments(self.study, result.anatomy, result.segmentation)
        return node

    @staticmethod
    def _segmentsKey(result: SectionedResult) -> object:
        """Changes whenever the result's segments do."""
        return result.images, result.parameters, replace(result.corrections, confirmed=False, excluded=None, grades=())

    def measure(self) -> Node:
        """The table of measurements, with the other tables and the calipers, without confirming them."""
        result = self.requireResult()
        tables.writeTables(self.study, result)
        if self.neck:
            self.draw(self.neck)
        return self.study.find(MEASUREMENTS)

    def _curve(self, role: str, title: str, points: np.ndarray) -> Node:
        curve = self.study.output(role, "vtkMRMLMarkupsCurveNode", title)
        plane = self.neckPipeline.locate(self.corrections).plane
        slicer.util.updateMarkupsControlPointsFromArray(curve, plane.to_ras(curves.resample(points, CURVE_STEP_MM)))
        curve.SetLocked(True)
        return curve

    # Markers and edited segments

    def applyMarkups(self) -> None:
        super().applyMarkups()
        self.sections.applyMarkups()

    def previewMarkups(self) -> None:
        super().previewMarkups()
        with suppress(RefusedError):
            self.sections.previewMarkups()

    def withoutMarksOnOthers(self, corrections: Corrections) -> Corrections:
        return replace(corrections, section_centres=(), section_cord_points=(), section_canal_points=(), axial_masks=())

    def correctionsFor(self, edited: Masks) -> dict[str, Any]:
        result = self.requireResult()
        masks, column, onAxial = (getattr(result.corrections, field) for field in self.maskFields)
        for grid, slab in grids(self.images).items():
            own = {name: mask for key, mask in edited.items() for on, name in [segments.gridAndName(key)] if on == grid}
            if CORD in own and CANAL in own:  # by default, a stroke in the cord also cuts a hole in the canal
                canal = result.segmentations[grid].mask(CANAL)
                own[CANAL] = own[CANAL] | (own[CORD] & canal)
                if np.array_equal(own[CANAL], canal):
                    del own[CANAL]
            if grid == SCAN and not self.isAxial:
                soft = {name: own.pop(name) for name in (CORD, CANAL, SIGNAL_CHANGE) if name in own}
                masks, column = self.withMasks(masks, soft), self.withMasks(column, own)
            else:
                others = (mask for mask in onAxial if not (mask.name in own and _liesOn(mask, slab)))
                onAxial = (*others, *self.withMasks((), own, grid))
        return dict(zip(self.maskFields, (masks, column, onAxial), strict=True))

    def segmentationsOf(self, result: SectionedResult) -> dict[str, Segmentation]:
        """There is always a segment for signal change, so that one that was missed can be painted."""
        own = result.segmentation
        if SIGNAL_CHANGE_SEGMENT in own.segments or not isinstance(result, CervicalResult):
            return result.segmentations
        empty = replace(SIGNAL_CHANGE_SEGMENT, layer=len(own.layers))
        return result.segmentations | {
            SCAN: Segmentation((*own.layers, np.zeros_like(own.layers[0])), (*own.segments, empty))
        }

    def measureEdits(self, asOneStep: bool = False) -> None:
        """A redrawn body or disc must still lie on the one that now has its name."""
        super().measureEdits(asOneStep)
        if self.neck and (names := misplaced(self.neckPipeline, self.corrections)):
            raise RefusedError(
                _(
                    "These edited segments do not lie on the bodies or discs that now have their names: {names}. "
                    "Undo the change of names, or discard the edits."
                ).format(names=", ".join(names))
            )

    # Nodes

    def show(self, result: SectionedResult | None) -> None:
        study = self.study
        self.sections.draw()
        if not isinstance(result, CervicalResult):
            study.remove(
                *handles.ROLES, *outlines.ROLES, *findings.CALIPERS, sagittal.SURFACE, sagittal.SURFACE_SEGMENTS
            )
            self._surfaced = None
        if result is None:
            plots.removePlot(study)
            segments.setVisible(study, False)
            self._segmented = None
            return
        if result.corrections.confirmed or study.find(MEASUREMENTS):
            tables.writeTables(study, result)
        findings.drawPlot(study, result, self.shownPlot)
        if (whole := result.grown or result.axial) and not (
            whole.sections is self._lofted and study.find(axial.CORD_3D)
        ):
            axial.drawCord(study, whole.sections)
            self._lofted = whole.sections
        if isinstance(result, CervicalResult):
            self.draw(result)
            surface = (result.anatomy.plane, *np.unique(outlines.slicesOf(result.anatomy)))
            if surface != self._surfaced:
                sagittal.drawSurface(study, result.anatomy)
            self._surfaced = surface
        if not self.segmentsWait:
            self.catchUpSegments()

    @property
    def segmentsLag(self) -> bool:
        """Whether there are segments in the scene that are not yet the result's."""
        result = self.result
        return bool(result and segments.nodes(self.study) and self._segmented != self._segmentsKey(result))

    def catchUpSegments(self) -> None:
        if self.segmentsLag:
            segments.setVisible(self.study, True)
            self.segment()

    @property
    def shownPlot(self) -> str:
        if not (self.result and self.result.sections):
            return "depths"
        return self.study.get(PLOT, "depths") if self.neck else "areas"

    def showPlot(self, name: str) -> None:
        """Plot the `depths` or the `areas` along the neck."""
        self.study.set(PLOT, name)
        findings.drawPlot(self.study, self.requireResult(), self.shownPlot)

    # The view

    def viewedSlice(self) -> int | None:
        """The index, from the patient's left, of the slice in the sagittal view."""
        centre = sagittal.viewCentre(self.volume)
        return None if centre is None else round(SagittalStack.of(self.image).index_of(centre)[0])

    def showNeck(self) -> None:
        """Turn the views to the midsagittal slice and the section on view, or with no result to the middle slice."""
        study, result = self.study, self.result
        views.showScan(study)
        if self.neck:
            sagittal.showNeck(study, self.neck.anatomy)
        elif not self.isAxial:
            sagittal.showMiddle(study, self.image)
        elif not result:
            axial.showMiddle(self.volume, self.image)
        if result and (whole := result.grown or result.axial):
            self.sections.show()
            axial.lookAtCord(study, whole.sections)

    def showLevel(self, level: str) -> None:
        """Zoom the sagittal view in on a level, and turn the axial view to that level's worst section."""
        result = self.requireResult()
        if self.neck:
            sagittal.showLevel(self.study, self.neck, level)
        for row in result.tables["measurements"] if result.sections else ():
            if row["level"] == level and row["r_mm"] is not None:
                self.sections.showLevel(level, np.array([row["r_mm"], row["a_mm"], row["s_mm"]]))

    def setWindow(self) -> None:
        """Set the volumes' brightness and contrast for the canal."""
        axial.setWindows(self.study, self.requireResult())
        if self.neck:
            sagittal.setWindow(self.volume, self.neck.anatomy)


def _liesOn(mask: EditedMask, slab: Image) -> bool:
    """Whether a mask was made on this slab's grid."""
    first = transform(np.linalg.inv(slab.to_ras), np.array(mask.origin))
    aligned = np.allclose(np.transpose(mask.steps), slab.to_ras[:3, :3], atol=volumes.SAME_PLACE_MM)
    return aligned and bool(((first > -0.1) & (first < np.subtract(slab.shape, 0.9))).all())
