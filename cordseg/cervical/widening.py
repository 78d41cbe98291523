"""From the midsagittal result to the whole cord: its sections, in the scan itself and in an axial series beside it."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from cordseg.cervical import quality
from cordseg.cervical.anatomy import Anatomy
from cordseg.cervical.corrections import Corrections
from cordseg.cervical.parameters import Parameters
from cordseg.cervical.result import CervicalResult, places_of
from cordseg.cervical.sections import by_level, doubts, planes
from cordseg.cervical.sections.figures import MeasuredSections, Midline
from cordseg.cervical.sections.grown import Tube, has_width
from cordseg.cervical.sections.series import AxialSeries
from cordseg.cervical.sections.stack import UNSUITABLE
from cordseg.cervical.stages import Doubt, Located
from cordseg.image import AXIAL, Images
from cordseg.stage_cache import StageCache


class Widener:
    """It keeps every section that it has outlined, so a correction costs only the measuring."""

    def __init__(self, images: Images, parameters: Parameters) -> None:
        self.parameters, self._keep = parameters, StageCache()
        self._series = AxialSeries(images[AXIAL]) if AXIAL in images else None

    def widen(self, result: CervicalResult, located: Located, unpainted: Callable[[], Anatomy]) -> CervicalResult:
        """`unpainted` gives the anatomy that the result would have without its masks."""
        anatomy, corrections, rows = result.anatomy, result.corrections, result.tables["measurements"]
        discs = {disc.name: anatomy.plane.to_ras(disc.centre) for disc in anatomy.discs}
        midline = Midline(rows if anatomy.bodies else (), result.tables["profile"], discs)
        axial, found = self._axial(corrections, midline) if self._series else (None, [])
        grown = None
        if has_width(anatomy.plane.stack):
            tube = self._keep("tube", located, lambda: Tube(located.plane, located.path))
            own = Corrections() if axial else corrections
            quality.check_points(tube.stack, own.section_points)

            def measure() -> MeasuredSections:
                outlined = planes.in_sagittal(tube, anatomy, unpainted, own, result.masks, self._keep)
                return MeasuredSections.of(outlined, self.parameters, midline, result.image.facing_known)

            grown = self._keep("measured", (result.measures, own.of_sections), measure)
            found += doubts.about_grown(grown, axial, midline)
        measured = [plane for plane in (axial, grown) if plane]
        rows = by_level.widened(rows, measured, self.parameters)
        return replace(
            result,
            tables={**result.tables, "measurements": rows} | ({"sections": measured[0].table()} if measured else {}),
            summary=by_level.summarised(result.summary, rows, measured),
            warnings=tuple(dict.fromkeys([*result.warnings, *(doubt.sentence for doubt in found)])),
            warning_places=result.warning_places | places_of(found, rows),
            axial=axial,
            grown=grown,
        )

    def _axial(self, corrections: Corrections, midline: Midline) -> tuple[MeasuredSections, list[Doubt]]:
        assert self._series
        series = self._series
        outlined = self._keep(
            "axial", corrections.of_sections, lambda: planes.in_axial(series, corrections, corrections.axial_masks)
        )
        found = [Doubt(warning) for warning in series.slabs[0].image.warnings]
        if outlined.unsuitable and not any(corrections.of_sections):
            flags = np.where(outlined.sections.trusted, UNSUITABLE, outlined.sections.flags)
            outlined = replace(outlined, sections=replace(outlined.sections, flags=flags))
            found.append(
                Doubt(f"{outlined.unsuitable} It is not measured. Choose another, or click on the cord in it.")
            )
            return MeasuredSections.of(outlined, self.parameters, midline), found
        if (moved_mm := doubts.moved_mm(outlined.sections, midline)) > doubts.MOVED_MM:
            found.append(
                Doubt(
                    f"The axial cord lies {moved_mm:.0f} mm from the sagittal one, so its slices have no levels and do "
                    "not count in the grade. Check that both series are of one sitting."
                )
            )
            return MeasuredSections.of(outlined, self.parameters), found
        axial = MeasuredSections.of(outlined, self.parameters, midline)
        return axial, [*found, *doubts.about_axial(axial), *doubts.about_depths(axial, midline)]
