"""What a laboratory may bring beside its scan, as further named images: finished maps, regions and masks."""

from collections.abc import Mapping

import numpy as np

from cordseg.dti.measures import Row, Setting, region_row, samples
from cordseg.dti.scan import FittedScan
from cordseg.dti.scheme import COLUMNS, PAPER_DIRECTIONS, ROWS, read_scheme
from cordseg.dti.stack import AxialStack
from cordseg.dti.tensor import TINY, Tensors
from cordseg.edited_mask import EditedMask
from cordseg.errors import RefusedError
from cordseg.grids import Reorientation
from cordseg.image import DiffusionImage, Image, Images, main_image
from cordseg.result import Table

MAPS = ("ad", "rd", "fa")
"""The names of finished maps. The scan is then their b0."""
REGION, MASK = "region ", "mask "
"""What goes before the name of a region to measure, and of a segment to take as drawn."""
SAME_PLACE_VOXELS = 0.05
"""Grids that differ by less are one: headers are rounded."""


def drawn(images: Images, prefix: str, stack: AxialStack) -> dict[str, np.ndarray]:
    """The images whose names begin so, as stacks of masks, by the rest of their names."""
    own = {name.removeprefix(prefix): image.slabs[0] for name, image in images.items() if name.startswith(prefix)}
    masks = {name: EditedMask.from_array(name, image.voxels > 0, image.to_ras) for name, image in own.items()}
    return {name: mask.on_grid(stack.shape, stack.to_ras) for name, mask in masks.items()}


def drawn_tables(
    regions: Mapping[str, np.ndarray], maps: Mapping[str, np.ndarray], setting: Setting
) -> dict[str, Table]:
    """Each region's size and diffusion in each slice that it was drawn in, and over them all."""
    stack, by_slice, whole = setting.stack, list[Row](), list[Row]()
    for name, mask in regions.items():
        found = sorted(np.flatnonzero(mask.any(axis=(1, 2))).tolist(), key=stack.slice_number)
        values = [samples(maps, k, mask[k]) * (k not in setting.spoiled) for k in found]
        for k, own in zip(found, values, strict=True):
            by_slice.append(
                {"slice": stack.slice_number(k), **region_row(name, own, "area_mm2", setting.section_mm2(k))}
            )
        if values:
            whole.append(region_row(name, np.hstack(values), "volume_mm3", setting.pixel_mm2 * setting.step_mm))
    return {"drawn_regions": tuple(by_slice), "drawn_totals": tuple(whole)} if whole else {}


def scan_of_maps(images: Images) -> FittedScan:
    """The scan that b0 and these maps would give in the paper's protocol, with the fibres across the slices.

    The methods outline the cord on its pictures, and the measures are of the maps as they were given.
    """
    image = main_image(images)
    if image.voxels.ndim != 3 or not {"ad", "rd"} <= images.keys():
        raise RefusedError(
            "Give finished maps of both AD and RD with one b0 volume as the scan, or a DiffusionImage with 4 axes."
        )
    b0 = _finite(image)
    given = {name: _on_same_grid(name, images[name].slabs[0], image) for name in MAPS if name in images}
    tissue = (b0 >= b0.mean()) & (given["ad"] > 0)
    if not tissue.any():
        raise RefusedError("The AD map is empty where b0 shows tissue.")
    # Tissue and water diffuse at 0.1 to 3 um2/ms, so the unit is the power of 1000 that brings AD nearest to 1.
    unit = np.float32(1000.0 ** np.round(np.log(np.median(given["ad"][tissue])) / np.log(1000)))
    ad, rd = given["ad"] / unit, given["rd"] / unit
    if not 0.01 < np.median(rd[tissue] / ad[tissue]) < 1:
        raise RefusedError("The RD map is above the AD map, or in another unit. Check that the two are not swapped.")
    md, fa = (ad + 2 * rd) / 3, np.abs(ad - rd) / np.sqrt(ad**2 + 2 * rd**2 + TINY)
    if "fa" in given:
        # FA is often stored in whole thousandths. Two unequal radial diffusivities raise it a little.
        ratio = float(np.median(given["fa"][tissue]) / np.median(fa[tissue])) + 1e-9
        scale = np.float32(10 ** np.round(np.log10(ratio)))
        if np.median(np.abs(given["fa"] / scale - fa)[tissue]) > 0.1:
            raise RefusedError("The FA map does not agree with the AD and RD maps. Check that all are this scan's.")
        fa = np.minimum(given["fa"] / scale, 1)

    b0_with_tensor = b0 * (ad > 0)
    stack = AxialStack.across_cord(image, b0_with_tensor * np.exp(-md))
    directions = np.vstack([np.zeros(3), PAPER_DIRECTIONS @ np.array([*stack.plane.T, stack.normal])])
    along = ((directions[1:] @ stack.normal) ** 2).astype(np.float32)
    dwis = b0_with_tensor[..., None] * np.exp(-(rd[..., None] + (ad - rd)[..., None] * along).clip(0))
    b_matrices = 1000 * directions[:, :, None] * directions[:, None, :]
    voxels = np.concatenate([b0[..., None], dwis], axis=-1)
    axial, unit_tensor = (tensor[ROWS, COLUMNS] for tensor in (np.outer(stack.normal, stack.normal), np.eye(3)))
    values = np.zeros((*image.shape, 14), np.float32)
    values[..., :6] = rd[..., None] * unit_tensor + (ad - rd)[..., None] * axial
    values[..., 6:11] = np.stack([ad, rd, md, fa, fa * np.sqrt(2 / (3 - 2 * fa**2))], axis=-1)
    scan = DiffusionImage(voxels=voxels, to_ras=image.to_ras, b_matrices=b_matrices)
    return FittedScan(scan, read_scheme(b_matrices, 7, 1000), stack, Tensors(values), b0, dwis.mean(axis=-1))


def _finite(image: Image) -> np.ndarray:
    return np.maximum(np.nan_to_num(image.voxels.astype(np.float32), posinf=0), 0)


def _on_same_grid(name: str, image: Image, b0: Image) -> np.ndarray:
    """A map in b0's axis order. It may have been saved in another, but is never resampled."""
    turn = Reorientation.towards((b0.to_ras[:3, :3] / b0.spacing_mm).T, image.to_ras)
    gap = np.abs(np.linalg.solve(b0.to_ras, turn.to_ras(image.to_ras, image.shape)) - np.eye(4))[:3] @ [*b0.shape, 1]
    voxels = turn.view(_finite(image))
    if voxels.shape != b0.shape or gap.max() > SAME_PLACE_VOXELS:
        raise RefusedError(f"The {name.upper()} map does not lie on the voxels of the b0 volume.")
    return voxels
