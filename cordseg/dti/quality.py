"""When a scan is refused, and when a person must look at its result."""

from collections.abc import Iterable

import numpy as np

from cordseg.dti.scan import FittedScan
from cordseg.dti.segments import HEMORRHAGE, PARTS, SPARED
from cordseg.dti.stack import AxialStack
from cordseg.errors import RefusedError
from cordseg.grids import Box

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
"""Between the fibres and the slices' normal. At this tilt, areas are a fifth too large."""
MIN_KEPT_TISSUE = 0.5
"""The share of the robust cord that the published method must keep as tissue."""
MAX_CONDITION = 10
"""Of the directions, five times an even scheme's. See `Scheme.condition`."""
MIN_COHERENCE = 0.04
"""The anisotropic part of the cord's mean tensor, over its mean diffusivity. Gray matter alone has ten times more."""
MAX_AREA_STEP = 1.6
"""The largest ratio between the cord's areas in neighbouring slices that swelling or atrophy explains."""
MIN_PIXELS = 30
"""In a smaller cord, most voxels lie on a boundary."""
MIN_SHARE_OF_SLICES = 1 / 3
"""With no white matter to vouch for it, a patch in fewer of the slices is not a cord."""


def cord_area_mm2(cord: np.ndarray, stack: AxialStack, voxel_scale: float) -> float:
    """The median over the slices that have a cord."""
    counts = cord.sum(axis=(1, 2))
    return float(np.median(counts[counts > 0]) * stack.spacing_mm[1:].prod()) / voxel_scale**2


def too_large(cord: np.ndarray, stack: AxialStack, voxel_scale: float) -> bool:
    return bool(cord.any()) and cord_area_mm2(cord, stack, voxel_scale) > MAX_AREA_MM2


def looks_enlarged(cord: np.ndarray, stack: AxialStack, voxel_scale: float) -> bool:
    area = cord_area_mm2(cord, stack, voxel_scale)
    thickness, *pixel = stack.spacing_mm / voxel_scale
    rodent_voxels = max(pixel) < RODENT_PIXEL_MM and thickness >= RODENT_SLICE_MM
    return area > HUMAN_AREA_MM2[1] or (area > HUMAN_AREA_MM2[0] and rodent_voxels)


def looks_human(cord: np.ndarray, stack: AxialStack, voxel_scale: float) -> bool:
    large = cord_area_mm2(cord, stack, voxel_scale) > HUMAN_AREA_MM2[0]
    return large and not looks_enlarged(cord, stack, voxel_scale)


def refuse_unless_cord(scan: FittedScan, cord: np.ndarray, box: Box, has_white: bool, voxel_scale: float) -> None:
    """`cord` is what was found in the `box` searched."""
    if not cord.any():
        raise RefusedError(
            "No spinal cord was found. The scan must be diffusion MRI with slices across the cord; "
            "if it is, set the crop around the cord."
        )
    if too_large(cord, scan.stack, voxel_scale):
        area = cord_area_mm2(cord, scan.stack, voxel_scale)
        raise RefusedError(f"No spinal cord was found: the likeliest structure has a section of {area:.0f} mm2.")
    diffusivity = _diffusivity_um2_ms(scan, cord)
    if diffusivity * scan.scheme.b_ms_um2 < MIN_ATTENUATION:
        raise RefusedError(
            "No spinal cord was found: the likeliest structure is hardly darker on the diffusion-weighted volumes "
            "than on b0. Check that the gradient table is this scan's."
        )
    if has_white:
        return
    if diffusivity > FLUID_MD_UM2_MS:
        raise RefusedError("No spinal cord was found: the likeliest structure diffuses like water.")
    if cord[box].any(axis=(1, 2)).mean() < MIN_SHARE_OF_SLICES:
        raise RefusedError("No spinal cord was found: nothing like one runs through the slices.")
    mean = scan.stack.view(scan.tensors.components)[cord].mean(axis=0)
    if np.linalg.norm([*(mean[:3] - mean[:3].mean()), *mean[3:]]) < MIN_COHERENCE * mean[:3].mean():
        raise RefusedError(
            "No spinal cord was found: no fibres run along the likeliest structure. If it is a cord, check that the "
            "gradient table is this scan's."
        )


def _diffusivity_um2_ms(scan: FittedScan, cord: np.ndarray) -> float:
    """The cord's usual diffusivity, from the mean images, which a poor set of directions does not upset."""
    b0, dwi = (np.median(scan.stack.view(volume)[cord]) + 1e-30 for volume in (scan.b0, scan.mean_dwi))
    return float(np.log(b0 / dwi) / scan.scheme.b_ms_um2)


def outline_warnings(cord: np.ndarray, box: Box, stack: AxialStack, voxel_scale: float) -> list[str]:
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
            f"The cord measures {cord_area_mm2(cord, stack, voxel_scale):.0f} mm2, as a rodent's does when its "
            "voxels are enlarged ten times for human tools. If they were, set the voxel scale to 10 (--voxel-scale 10)."
        )
    return warnings


def diffusion_warnings(scan: FittedScan, cord: np.ndarray, has_white: bool, fibres: np.ndarray) -> list[str]:
    """`fibres` is the RAS direction of fastest diffusion in the cord."""
    warnings = []
    if not USUAL_MD_UM2_MS[0] <= (usual := _diffusivity_um2_ms(scan, cord)) <= USUAL_MD_UM2_MS[1]:
        warnings.append(f"The cord's diffusivity is {usual:.2g} um2/ms, unlike nervous tissue. Check the b-values.")
    if scan.scheme.condition > MAX_CONDITION:
        warnings.append(
            f"The diffusion directions are spread unevenly (condition number {scan.scheme.condition:.0f}), "
            "so the maps and the white matter are unreliable."
        )
    tilt = np.degrees(np.arccos(min(abs(fibres @ scan.stack.normal), 1)))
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


def lesion_warnings(parts: np.ndarray, lesion: range, spoiled: list[int], stack: AxialStack, human: bool) -> list[str]:
    """Where a lack of white matter may have another cause than injury."""
    warnings = []
    if spoiled:
        warnings.append(
            f"Some volumes lost their signal in {_slices(spoiled, stack)}, as motion makes them. The maps and the "
            "white matter there are unreliable, and are not taken for a lesion."
        )
    if not lesion or (parts[lesion] == PARTS[HEMORRHAGE]).any():
        return warnings
    if len(lesion) == 1 < parts.any(axis=(1, 2)).sum():
        warnings.append(
            f"Slice {stack.slice_number(lesion[0])} alone has little white matter, and no hemorrhage. It is reported "
            "as the lesion, but motion does the same."
        )
    elif human:
        warnings.append(
            f"The lesion in {_slices(lesion, stack)} rests on a lack of white matter alone, which in a human cord may "
            "be noise, or a wrong dorsal side."
        )
    return warnings


def published_warnings(
    parts: np.ndarray, robust_cord: np.ndarray, like_white: np.ndarray, stack: AxialStack
) -> list[str]:
    """Where the paper's method shows one of its two known faults."""
    warnings = []
    tissue = (parts > 0) & (parts != PARTS[HEMORRHAGE])
    if len(lost := np.flatnonzero(tissue.sum(axis=(1, 2)) < MIN_KEPT_TISSUE * robust_cord.sum(axis=(1, 2)))):
        warnings.append(
            f"The published method kept less than half of the cord as tissue in {_slices(lost, stack)}, "
            "as happens when CSF is bright. Compare with the robust method."
        )
    if len(false := np.flatnonzero((parts == PARTS[SPARED]).any(axis=(1, 2)) & ~like_white.any(axis=(1, 2)))):
        warnings.append(
            f"The published method reports spared white matter in {_slices(false, stack)}, where no tissue is like "
            "white matter: it always finds two classes. Compare with the robust method."
        )
    return warnings


def _slices(indices: Iterable[int], stack: AxialStack) -> str:
    numbers = sorted(stack.slice_number(int(k)) for k in indices)
    return f"slice{'s' * (len(numbers) > 1)} {', '.join(map(str, numbers))}"
