"""When the diffusion, the lesion or the published method's result needs a person's look."""

from collections.abc import Collection

import numpy as np

from cordseg.dti.course import MAX_TILT_DEGREES
from cordseg.dti.lesion import Lesion
from cordseg.dti.measures import Measures
from cordseg.dti.parameters import Parameters
from cordseg.dti.quality import FLUID_MD_UM2_MS, diffusivity_um2_ms, slice_names
from cordseg.dti.restoration import Restoration
from cordseg.dti.robust.white_matter import WhiteMatter
from cordseg.dti.scan import FittedScan
from cordseg.dti.scheme import MAX_CONDITION
from cordseg.dti.segments import CYST, HEMORRHAGE, PARTS, SPARED
from cordseg.dti.stack import AxialStack

MIN_MD_UM2_MS = 0.1
"""Below that of fixed tissue."""
FREE_WATER_UM2_MS = 3.0
"""At body temperature."""
MIN_LIVING_AD_UM2_MS = 1.4
"""At b = 1000 s/mm2, 70% of healthy white matter's. At a higher b, it is taken to fall with the fourth root of b."""
MIN_OF_FLOOR = 0.2
"""With a weaker signal along the fibres, the fit gives an AD that is 5% too low or worse."""
DISAGREEMENT = 0.05
"""Between the methods: in a part's area, as a share of the cord's, or in the white matter's AD."""
AD = "spared_white_matter_ad_mean_um2_ms"


def slow_throughout(
    parts: np.ndarray, scan: FittedScan, spoiled: Collection[int], parameters: Parameters
) -> float | None:
    """The best slice's white-matter AD, if even that is too low for a living cord."""
    ad = scan.stack.view(scan.maps["ad"])
    white = [ad[k][own == PARTS[SPARED]] for k, own in enumerate(parts) if k not in spoiled]
    best = max((float(np.median(values)) for values in white if values.size), default=np.inf)
    low = best < MIN_LIVING_AD_UM2_MS / max(scan.scheme.b_ms_um2, 1) ** 0.25
    return best if low and not parameters.fixed_tissue else None


def diffusion_warnings(
    scan: FittedScan, cord: np.ndarray, white: WhiteMatter, measures: Measures, slow: float | None
) -> list[str]:
    """`slow` is from `slow_throughout`."""
    warnings = []
    if not MIN_MD_UM2_MS <= (usual := diffusivity_um2_ms(scan, cord)) <= FLUID_MD_UM2_MS:
        warnings.append(f"The cord's diffusivity is {usual:.2g} um2/ms, unlike nervous tissue. Check the b-values.")
    rows = [row for row in measures.tables["regions"] if row["region"] == SPARED]
    if fast := [row["slice"] for row in rows if float(row["ad_mean_um2_ms"] or 0) > FREE_WATER_UM2_MS]:
        where = slice_names([scan.stack.slice_number(int(number or 0)) for number in fast], scan.stack)
        warnings.append(
            f"The white matter's AD is above free water's in {where}, which no tissue can be. Look for motion or "
            "noise there, and check the b-values."
        )
    if slow is not None:
        warnings.append(
            f"The white matter's AD is low throughout, at most {slow:.2f} um2/ms: the whole length may be injured, "
            "and what is called spared may not be. Compare with controls, or for a fixed cord set --fixed-tissue."
        )
    if scan.scheme.condition > MAX_CONDITION:
        warnings.append(
            f"The diffusion directions are spread unevenly (condition number {scan.scheme.condition:.0f}), "
            "so the maps and the white matter are unreliable. Check the gradient table."
        )
    tilt = np.degrees(np.arccos(min(abs(white.fibres @ scan.stack.normal), 1)))
    if not white.mask.any() and measures.summary["slices_left_out"] != measures.summary["slices_with_cord"]:
        warnings.append(
            "No slice has tissue like white matter. Check that this is a spinal cord, and that the gradient table is "
            "this scan's."
        )
    elif white.mask.any() and (
        tilt > MAX_TILT_DEGREES or tilt - float(measures.summary["tilt_degrees"] or 0) > MAX_TILT_DEGREES / 2
    ):
        warnings.append(
            f"The fibres run {tilt:.0f} degrees off the slices' normal. Either the slices do not lie across the cord, "
            "so that areas are too large, or the gradient table's axes are swapped. Check both."
        )
    return warnings


def floor_warnings(restoration: Restoration, parts: np.ndarray, measures: Measures) -> list[str]:
    """No fit brings back a signal that lies far below the noise floor."""
    scan, floors = restoration.scan, [noise.mean for noise in restoration.noise if noise.mean]
    if not floors or not (ad := float(measures.summary[AD] or 0)):
        return []
    lowest_b = scan.image.b_values[scan.scheme.shells[0]].mean() / 1000
    along = np.median(scan.stack.view(scan.b0)[parts > 0]) * np.exp(-lowest_b * ad)
    if along > MIN_OF_FLOOR * np.median(floors):
        return []
    return [
        "The signal along the fibres is lost in the noise floor, so AD and FA may be too low. Compare them only "
        "between scans of equal noise, or scan at a lower b-value."
    ]


def slice_warnings(lost: Collection[int], obscured: Collection[int], cord: np.ndarray, stack: AxialStack) -> list[str]:
    """For the slices that are left out of every mean."""
    warnings = []
    if lost := [k for k in lost if cord[k].any()]:
        warnings.append(
            f"Some volumes lost their signal in {slice_names(lost, stack)}, as motion makes them, and too few remain. "
            "The white matter there is left out of every mean. Check that the other slices suffice."
        )
    if obscured:
        warnings.append(
            f"Fat or a ghost lies over the canal in {slice_names(obscured, stack)}. The white matter there is left out "
            "of every mean. Check the cord's outline there."
        )
    return warnings


def lesion_warnings(parts: np.ndarray, lesion: Lesion, stack: AxialStack, human: bool) -> list[str]:
    """Where a lack of white matter may have another cause than injury."""
    warnings = []
    if lesion.elsewhere:
        warnings.append(
            f"The cord also looks injured in {slice_names(lesion.elsewhere, stack)}, which no lesion figure counts. "
            "Look there for a second lesion, or for noise."
            if lesion.slices
            else f"The cord looks injured in {slice_names(lesion.elsewhere, stack)}, but in a human cord noise "
            "does as much, so no lesion is reported. Look there for noise or artefact."
        )
    if not lesion.slices or np.isin(parts[lesion.slices], (PARTS[HEMORRHAGE], PARTS[CYST])).any():
        return warnings
    if len(lesion.slices) == 1 < parts.any(axis=(1, 2)).sum():
        warnings.append(
            f"Slice {stack.slice_number(lesion.slices[0])} alone has little white matter, and no hemorrhage. It is "
            "reported as the lesion, but an artefact does the same. Look at that slice."
        )
    elif human:
        warnings.append(
            f"The lesion in {slice_names(lesion.slices, stack)} rests on a lack of white matter alone, which in a "
            "human cord may be noise. Look at those slices."
        )
    return warnings


def published_warnings(
    parts: np.ndarray, measures: Measures, default_parts: np.ndarray, default: Measures, stack: AxialStack
) -> list[str]:
    """Wherever the paper's method disagrees with the default one, with the cause if it is one of its known faults."""

    def pixels(labels: np.ndarray, *names: str) -> np.ndarray:
        return sum((labels == PARTS[name] for name in names), np.uint8(0)).sum(axis=(1, 2)).astype(int)

    warnings, cord = [], pixels(default_parts, *PARTS)
    lost = np.flatnonzero(pixels(parts, *PARTS.keys() - {HEMORRHAGE}) < cord / 2)
    if len(lost):
        warnings.append(
            f"The published method kept less than half of the cord as tissue in {slice_names(lost, stack)}, "
            "as happens when CSF is bright. Compare with the robust method."
        )
    false = np.flatnonzero((pixels(parts, SPARED) > 0) & (pixels(default_parts, SPARED) == 0))
    if len(false):
        warnings.append(
            f"The published method reports spared white matter in {slice_names(false, stack)}, where no tissue is like "
            "white matter: it always finds two classes. Compare with the robust method."
        )
    areas = {"the cord's area": [*PARTS], "spared white matter": [SPARED], "hemorrhage": [HEMORRHAGE], "cysts": [CYST]}
    differences = [
        f"{what} in {slice_names(slices, stack)}"
        for what, names in areas.items()
        for gaps in [np.abs(pixels(parts, *names) - pixels(default_parts, *names))]
        if len(slices := np.setdiff1d(np.flatnonzero(gaps > DISAGREEMENT * cord), [*lost, *false]))
    ]
    if (measures.lesion.epicentre, measures.lesion.slices) != (default.lesion.epicentre, default.lesion.slices):
        differences.append("the lesion")
    ours, theirs = (float(own.summary[AD] or 0) for own in (default, measures))
    if abs(theirs - ours) > DISAGREEMENT * ours:
        differences.append(f"the white matter's AD ({theirs:.2f} against {ours:.2f} um2/ms)")
    if differences:
        warnings.append(
            f"The published method disagrees with the default one about {'; '.join(differences)}. It corrects neither "
            "motion nor noise, and knows no cysts. Compare with the robust method."
        )
    return warnings
