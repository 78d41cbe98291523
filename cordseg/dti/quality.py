"""When a scan is refused, and when a person must look at its result."""

from collections.abc import Iterable

import numpy as np

from cordseg.dti.stack import Stack
from cordseg.errors import RefusedError

HUMAN_AREA_MM2 = (25.0, 125.0)
"""From an atrophic thoracic cord to a large cervical one. A rat's is below 10 mm2."""
MAX_AREA_MM2 = 1200.0
"""Above a rat's cord with its voxels enlarged ten times."""
RODENT_PIXEL_MM, RODENT_SLICE_MM = 0.7, 7.0
"""No human protocol has both pixels this fine and slices this thick; an enlarged rodent one does."""
MIN_ATTENUATION = 0.1
"""b times the mean diffusivity. With less, the volumes are not diffusion-weighted."""
FLUID_MD_UM2_MS = 1.7
"""Above any nervous tissue, and below water at room temperature."""
USUAL_MD_UM2_MS = (0.1, 1.7)
"""From fixed tissue to a human cord whose voxels hold some CSF."""
MAX_TILT_DEGREES = 35
MAX_AREA_STEP = 1.6
"""The largest ratio between the cord's areas in neighbouring slices that swelling or atrophy explains."""
MIN_PIXELS = 30
"""In a smaller cord, most voxels lie on a boundary."""
MIN_SHARE_OF_SLICES = 1 / 3
"""With no white matter to vouch for it, a patch in fewer of the slices is not a cord."""


def cord_area_mm2(cord: np.ndarray, stack: Stack) -> float:
    """The median over the slices that have a cord, at the header's scale."""
    counts = cord.sum(axis=(1, 2))
    return float(np.median(counts[counts > 0]) * stack.spacing_mm[1:].prod())


def looks_enlarged(cord: np.ndarray, stack: Stack, voxel_scale: float) -> bool:
    area = cord_area_mm2(cord, stack) / voxel_scale**2
    thickness, *pixel = stack.spacing_mm / voxel_scale
    rodent_voxels = max(pixel) < RODENT_PIXEL_MM and thickness >= RODENT_SLICE_MM
    return area > HUMAN_AREA_MM2[1] or (area > HUMAN_AREA_MM2[0] and rodent_voxels)


def looks_human(cord: np.ndarray, stack: Stack, voxel_scale: float) -> bool:
    large = cord_area_mm2(cord, stack) / voxel_scale**2 > HUMAN_AREA_MM2[0]
    return large and not looks_enlarged(cord, stack, voxel_scale)


def refuse_unless_cord(
    cord: np.ndarray, white: np.ndarray, md: np.ndarray, b_ms_um2: float, stack: Stack, voxel_scale: float
) -> None:
    """`cord` is what was found in the slices searched, and `white` its white matter."""
    if not cord.any():
        raise RefusedError(
            "No spinal cord was found. The scan must be diffusion MRI with slices across the cord; "
            "if it is, set the crop around the cord."
        )
    area, usual_md = cord_area_mm2(cord, stack) / voxel_scale**2, np.median(md[cord])
    if area > MAX_AREA_MM2:
        raise RefusedError(f"No spinal cord was found: the likeliest structure measures {area:.0f} mm2 across.")
    if usual_md * b_ms_um2 < MIN_ATTENUATION:
        raise RefusedError("The volumes are hardly darker than b0. Check that the gradient table is this scan's.")
    if not white.any() and usual_md > FLUID_MD_UM2_MS:
        raise RefusedError("No spinal cord was found: the likeliest structure diffuses like water.")
    if not white.any() and cord.any(axis=(1, 2)).mean() < MIN_SHARE_OF_SLICES:
        raise RefusedError("No spinal cord was found: nothing like one runs through the slices.")


def outline_warnings(cord: np.ndarray, box: tuple[slice, ...], stack: Stack, voxel_scale: float) -> list[str]:
    """`box` is the part of the stack that was searched."""
    warnings = []
    counts = cord.sum(axis=(1, 2))
    found = np.flatnonzero(counts)
    if missing := [k for k in range(len(cord))[box[0]] if not counts[k]]:
        warnings.append(f"No cord was found in {_slices(missing, stack)}.")
    steps = counts[found[1:]] / counts[found[:-1]]
    if len(jumps := np.flatnonzero(np.maximum(steps, 1 / steps) > MAX_AREA_STEP)):
        where = _slices({*found[jumps], *found[jumps + 1]}, stack)
        warnings.append(f"The cord's area changes abruptly between {where}. Check its outline there.")
    searched = cord[:, box[1], box[2]]
    if len(cut := np.flatnonzero(searched.sum(axis=(1, 2)) > searched[:, 1:-1, 1:-1].sum(axis=(1, 2)))):
        warnings.append(f"The cord touches the edge of the crop or of the field in {_slices(cut, stack)}.")
    if (usual := np.median(counts[found])) < MIN_PIXELS:
        warnings.append(f"The cord covers only {usual:.0f} pixels a slice, too few to tell its tissues apart.")
    if looks_enlarged(cord, stack, voxel_scale):
        warnings.append(
            f"The cord measures {cord_area_mm2(cord, stack) / voxel_scale**2:.0f} mm2, as a rodent's does when its "
            "voxels are enlarged ten times for human tools. If they were, set the voxel scale to 10 (--voxel-scale 10)."
        )
    return warnings


def diffusion_warnings(md: np.ndarray, has_white: bool, fibres: np.ndarray, stack: Stack) -> list[str]:
    """`md` are the cord's mean diffusivities, and `fibres` their RAS direction."""
    warnings = []
    if not USUAL_MD_UM2_MS[0] <= (usual := np.median(md)) <= USUAL_MD_UM2_MS[1]:
        warnings.append(
            f"The cord's mean diffusivity is {usual:.2g} um2/ms, unlike nervous tissue. Check the b-values."
        )
    tilt = np.degrees(np.arccos(min(abs(fibres @ stack.normal), 1)))
    if not has_white:
        warnings.append(
            "No slice has tissue like white matter. Check that this is a spinal cord, and that the gradient table is "
            "this scan's."
        )
    elif tilt > MAX_TILT_DEGREES:
        warnings.append(
            f"The fibres run {tilt:.0f} degrees off the slices' normal. Either the slices do not lie across the cord, "
            "so that areas are too large, or the gradient table's axes are swapped."
        )
    return warnings


def _slices(indices: Iterable[int], stack: Stack) -> str:
    numbers = sorted(stack.slice_number(int(k)) for k in indices)
    return f"slice{'s' * (len(numbers) > 1)} {', '.join(map(str, numbers))}"
