"""The diffusion figures with their slices, for a DICOM structured report."""

import numpy as np

from cordseg.codes import SPINAL_CORD
from cordseg.dti.result import DtiResult
from cordseg.image import transform
from cordseg.measured import Measured, MeasuredPlace

TITLES = {
    "distance_mm": "Distance from the epicentre",
    "spared_white_matter_ad_mean_um2_ms": "Spared white matter: mean axial diffusivity",
    "spared_white_matter_ad_sd_um2_ms": "Spared white matter: SD of axial diffusivity",
}


def measured(result: DtiResult) -> Measured:
    stack = result.stack
    _, rows, columns = stack.view(result.parts).shape

    def middle_of(slice_number: object) -> np.ndarray:
        return transform(stack.to_ras, np.array([stack.slice_number(int(str(slice_number))), rows / 2, columns / 2]))

    slices = result.tables["measurements"]
    epicentre = result.summary["epicentre_slice"]
    centre = middle_of(slices[len(slices) // 2]["slice"] if epicentre is None else epicentre)
    places = [MeasuredPlace(f"Slice {row['slice']}", SPINAL_CORD, row, middle_of(row["slice"])) for row in slices]
    return Measured([MeasuredPlace("Whole cord", SPINAL_CORD, result.summary, centre), *places], TITLES)
