"""When a scan is refused, and when a person must look at the outline of its cord."""

from collections.abc import Iterable, Sequence

import numpy as np
from scipy import ndimage

from cordseg.dti.noise import Noise
from cordseg.dti.scan import FittedScan
from cordseg.dti.shapes import slice_boxes, within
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
MIN_COHERENCE = 0.04
"""The anisotropic part of the cord's mean tensor, over its mean diffusivity. Gray matter alone has ten times more."""
MAX_AREA_STEP = 1.6
"""The largest ratio between the cord's areas in neighbouring slices that swelling or atrophy explains."""
MAX_CANAL_SIGNAL = 0.3
"""On the DWIs, the fluid around a human cord is dark. Fat or a ghost lifts it by this share of the cord's contrast."""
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


def refuse_unless_cord_sized(cord: np.ndarray, stack: AxialStack, voxel_scale: float) -> None:
    if not cord.any():
        raise RefusedError(
            "No spinal cord was found. The scan must be diffusion MRI with slices across the cord; "
            "if it is, set the crop around the cord."
        )
    if too_large(cord, stack, voxel_scale):
        area = cord_area_mm2(cord, stack, voxel_scale)
        raise RefusedError(f"No spinal cord was found: the likeliest structure has a section of {area:.0f} mm2.")


def refuse_unless_cord(scan: FittedScan, cord: np.ndarray, box: Box, has_white: bool, voxel_scale: float) -> None:
    """`cord` is what was found in the `box` searched."""
    refuse_unless_cord_sized(cord, scan.stack, voxel_scale)
    diffusivity = diffusivity_um2_ms(scan, cord)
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


def diffusivity_um2_ms(scan: FittedScan, cord: np.ndarray) -> float:
    """The cord's usual diffusivity, from the mean images, which a poor set of directions does not upset."""
    b0, dwi = (np.median(scan.stack.view(volume)[cord]) + 1e-30 for volume in (scan.b0, scan.mean_dwi))
    return float(np.log(b0 / dwi) / scan.scheme.b_ms_um2)


def outline_warnings(cord: np.ndarray, box: Box, stack: AxialStack, voxel_scale: float) -> list[str]:
    """`box` is the part of the stack that was searched."""
    warnings = []
    counts = cord.sum(axis=(1, 2))
    found = np.flatnonzero(counts)
    if missing := [k for k in range(len(cord))[box[0]] if not counts[k]]:
        warnings.append(
            f"No cord was found in {slice_names(missing, stack)}. If there is one, draw it or move the crop."
        )
    steps = counts[found[1:]] / counts[found[:-1]]
    if len(jumps := np.flatnonzero(np.maximum(steps, 1 / steps) > MAX_AREA_STEP)):
        where = slice_names({*found[jumps], *found[jumps + 1]}, stack)
        warnings.append(f"The cord's area changes abruptly between {where}. Check its outline there.")
    searched = cord[:, box[1], box[2]]
    if len(cut := np.flatnonzero(searched.sum(axis=(1, 2)) > searched[:, 1:-1, 1:-1].sum(axis=(1, 2)))):
        warnings.append(
            f"The cord touches the edge of the crop or of the field in {slice_names(cut, stack)}. "
            "Check that it is whole."
        )
    if (usual := np.median(counts[found])) < MIN_PIXELS:
        warnings.append(
            f"The cord covers only {usual:.0f} pixels a slice, too few to tell its tissues apart. "
            "Trust only its outline."
        )
    if looks_enlarged(cord, stack, voxel_scale):
        warnings.append(
            f"The cord measures {cord_area_mm2(cord, stack, voxel_scale):.0f} mm2, as a rodent's does when its "
            "voxels are enlarged ten times for human tools. If they were, set the voxel scale to 10 (--voxel-scale 10)."
        )
    return warnings


def obscured_slices(scan: FittedScan, cord: np.ndarray, noise: Sequence[Noise]) -> list[int]:
    """Those in which much of the canal around the cord is bright on the DWIs, or that has joined the outline.

    `noise` is each slice's.
    """
    obscured, pixel = [], scan.stack.pixel
    areas = cord.sum(axis=(1, 2))
    radius = np.sqrt(np.median(areas[areas > 0]) / np.pi)
    swollen = (
        areas**2 > MAX_AREA_STEP * ndimage.median_filter(np.where(areas, areas, areas.max()), 5, mode="mirror") ** 2
    )
    for box in slice_boxes(cord, int(radius)):
        dwi, inside = scan.stack.view(scan.mean_dwi)[box], cord[box]
        ring = within(inside, 0.8 * radius, pixel) & ~within(inside, 1.5, pixel)
        if ring.any():
            low, high = np.percentile(dwi[ring], (10, 85))
            # Noise alone sets those percentiles 2.3 standard deviations apart.
            chance = 2.3 * noise[box[0]].spread / np.sqrt(len(scan.scheme.shells[-1]))
            if swollen[box[0]] or high - low > np.hypot(chance, MAX_CANAL_SIGNAL * (np.median(dwi[inside]) - low)):
                obscured.append(box[0])
    return obscured


def slice_names(indices: Iterable[int], stack: AxialStack) -> str:
    numbers = sorted(stack.slice_number(int(k)) for k in indices)
    return f"slice{'s' * (len(numbers) > 1)} {', '.join(map(str, numbers))}"
