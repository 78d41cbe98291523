"""The pipeline of an axial series that comes without a sagittal scan: masks and sections, with no level names."""

from dataclasses import replace

import numpy as np

from cordseg.cervical.corrections import Corrections
from cordseg.cervical.masks import MASK_IMAGES, mask_from_image
from cordseg.cervical.measures.rows import COLUMNS, POSITION_COLUMNS
from cordseg.cervical.measures.tables import UNNAMED
from cordseg.cervical.parameters import Parameters
from cordseg.cervical.result import AxialResult
from cordseg.cervical.sections import by_level, doubts, planes
from cordseg.cervical.sections.figures import MeasuredSections
from cordseg.cervical.sections.series import AxialSeries
from cordseg.errors import RefusedError
from cordseg.image import AXIAL, SCAN, AngledImage, Image, Images, as_images

AUTOMATIC, DEFAULTS = Corrections(), Parameters()
SAGITTAL_KEYS = (
    *("narrowest_level", "narrowest_distance_mm", "narrowest_cord_ap_mm", "narrowest_canal_ap_mm"),
    *("narrowest_space_available_mm", "narrowest_signal_ratio", "mscc_level", "mcc_percent", "mscc_percent"),
    *("reference_above", "reference_below", "kang_grade", "compressed_levels", "borderline_levels"),
    *("occupation_percent", "cord_canal_mismatch", "cobb_c2_c7_deg", "k_line_interval_mm", "measured_length_mm"),
    *("signal_change_levels", "signal_change_length_mm", "signal_change_ratio", "unmeasured_levels"),
    "clinician_grades",
)
"""Every cervical summary has these keys, so that a cohort's table has the same columns whatever its scans."""


class AxialPipeline:
    def __init__(self, images: Image | AngledImage | Images, parameters: Parameters = DEFAULTS) -> None:
        self.images, self.parameters = as_images(images), parameters
        if AXIAL in self.images:
            raise RefusedError(
                "The scan is itself an axial series. Give a sagittal scan with the axial one, or one alone."
            )
        self._series = AxialSeries(self.images[SCAN])
        self._given_masks = [
            mask_from_image(segment, self.images[name].slabs[0], slab.image)
            for name, segment in MASK_IMAGES.items()
            if name in self.images
            for slab in self._series.slabs
        ]

    def run(self, corrections: Corrections = AUTOMATIC) -> AxialResult:
        clicked = replace(corrections, section_centres=(*corrections.cord_points, *corrections.section_centres))
        masks = (*self._given_masks, *corrections.masks, *corrections.axial_masks)
        outlined = planes.in_axial(self._series, clicked, masks)
        if outlined.unsuitable and not (any(clicked.of_sections) or masks):
            raise RefusedError(
                f"{outlined.unsuitable} If it is a T2 or T2* scan of the cord, mark one point on the cord."
            )
        axial = MeasuredSections.of(outlined, self.parameters)
        table, trusted = axial.table(), np.flatnonzero(axial.sections.trusted)
        row = dict.fromkeys(COLUMNS) | {"level": UNNAMED, "kind": "point"}
        if len(trusted):
            row |= {name: table[axial.worst(trusted)][name] for name in ("distance_mm", *POSITION_COLUMNS)}
        rows = by_level.widened([row], [axial], self.parameters)
        summary = dict.fromkeys(SAGITTAL_KEYS) | {"measured_length_mm": table[-1]["distance_mm"]}
        warnings = [warning for image in self.images.values() for warning in image.slabs[0].warnings]
        return AxialResult(
            images=self.images,
            parameters=self.parameters,
            corrections=corrections,
            warnings=(*warnings, *(doubt.sentence for doubt in doubts.about_axial(axial))),
            tables={"measurements": rows, "sections": table},
            summary=by_level.summarised(summary, rows, [axial]),
            axial=axial,
        )
