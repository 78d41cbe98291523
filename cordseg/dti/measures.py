"""What a laboratory reports: areas per slice, diffusion per region, and the lesion per animal."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from cordseg.dti.segments import DORSAL_COLUMN, GRAY, HEMORRHAGE, PARTS, SPARED
from cordseg.dti.shapes import CordFrame
from cordseg.dti.stack import AxialStack
from cordseg.grids import bounding_box
from cordseg.result import Cell, Table

LESION_HEMORRHAGE = 0.01
"""A slice is in the lesion if this share of its cord is hemorrhage,"""
LESION_COLUMN = 0.02
"""or its dorsal column, about a tenth of a healthy cord, is below this share,"""
LESION_OF_USUAL = 0.65
"""or its share of white matter is below this part of the animal's upper quartile,"""
LESION_WHITE = 0.3
"""or below this share outright, which no healthy level comes near."""

AREAS = {
    "cord_without_hemorrhage": [PARTS[GRAY], PARTS[SPARED], PARTS[DORSAL_COLUMN]],
    "hemorrhage": [PARTS[HEMORRHAGE]],
    "spared_white_matter": [PARTS[SPARED]],
    "dorsal_column": [PARTS[DORSAL_COLUMN]],
    "gray_or_injured": [PARTS[GRAY]],
}
_VENTRAL, _LEFT, _RIGHT = 5, 6, 7
REGIONS = {
    "Ventral white matter": [_VENTRAL],
    "Left lateral white matter": [_LEFT],
    "Right lateral white matter": [_RIGHT],
    "Dorsal white matter": [PARTS[DORSAL_COLUMN]],
    GRAY: [PARTS[GRAY]],
    SPARED: [_VENTRAL, _LEFT, _RIGHT],
    "Cord without hemorrhage": [PARTS[GRAY], PARTS[DORSAL_COLUMN], _VENTRAL, _LEFT, _RIGHT],
}
UNITS = {"ad": "_um2_ms", "rd": "_um2_ms", "md": "_um2_ms", "fa": "", "ra": ""}


@dataclass(frozen=True, eq=False)
class Measures:
    tables: dict[str, Table]
    summary: dict[str, Cell]
    lesion: range
    """Its slices in the stack."""


def measure(
    parts: np.ndarray,
    maps: dict[str, np.ndarray],
    stack: AxialStack,
    dorsal: np.ndarray,
    voxel_scale: float,
    spoiled: Collection[int],
) -> Measures:
    """Measure a stack of `PARTS` labels that holds some cord. `maps` are stacks, by the keys of `UNITS`."""
    pixel_mm2 = float(np.linalg.norm(np.cross(*stack.to_ras[:3, 1:3].T))) / voxel_scale**2
    step_mm = float(stack.to_ras[:3, 0] @ stack.normal) / voxel_scale
    counts = np.array([np.bincount(labels[labels > 0], minlength=len(PARTS) + 1) for labels in parts])
    totals = counts.sum(axis=1)
    found = np.flatnonzero(totals)
    epicentre, lesion = find_lesion(counts, spoiled)
    origin = int(found[len(found) // 2]) if epicentre is None else epicentre

    slices: list[dict[str, Cell]] = []
    regions: list[dict[str, Cell]] = []
    samples = []
    for k in map(stack.slice_number, range(len(parts))):
        place: dict[str, Cell] = {"slice": stack.slice_number(k), "distance_mm": (k - origin) * step_mm}
        total = int(totals[k])
        row = place | {"cord_found": _yes(total > 0), "in_lesion": _yes(k in lesion) if total else None}
        row["cord_area_mm2"] = total * pixel_mm2 if total else None
        for name, labels in AREAS.items():
            count = int(counts[k, labels].sum())
            row[f"{name}_area_mm2"] = count * pixel_mm2 if total else None
            row[f"{name}_percent"] = 100 * count / total if total else None
        slices.append(row)
        if total:
            samples.append(_samples(parts[k], [maps[name][k] for name in UNITS], stack, dorsal))
            regions += [place | row for row in _region_rows(*samples[-1], "area_mm2", pixel_mm2)]

    all_labels, all_values = (np.concatenate(arrays, axis=-1) for arrays in zip(*samples, strict=True))
    animal = _region_rows(all_labels, all_values, "volume_mm3", pixel_mm2 * step_mm)
    spared = animal[list(REGIONS).index(SPARED)]
    centre = slices[stack.slice_number(origin)]
    summary: dict[str, Cell] = {
        "slices": len(parts),
        "slices_with_cord": len(found),
        "epicentre_slice": None if epicentre is None else stack.slice_number(epicentre),
        "lesion_length_mm": len(lesion) * step_mm,
        "lesion_reaches_end": _yes(int(found[0]) in lesion or int(found[-1]) in lesion),
        "epicentre_spared_white_matter_area_mm2": centre["spared_white_matter_area_mm2"],
        "epicentre_spared_white_matter_percent": centre["spared_white_matter_percent"],
        "cord_volume_mm3": int(totals.sum()) * pixel_mm2 * step_mm,
        **{f"{name}_volume_mm3": int(counts[:, labels].sum()) * pixel_mm2 * step_mm for name, labels in AREAS.items()},
        "spared_white_matter_ad_mean_um2_ms": spared["ad_mean_um2_ms"],
        "spared_white_matter_ad_sd_um2_ms": spared["ad_sd_um2_ms"],
    }
    tables = {"measurements": tuple(slices), "regions": tuple(regions), "animal_regions": tuple(animal)}
    return Measures(tables, summary, lesion)


def find_lesion(counts: np.ndarray, spoiled: Collection[int] = ()) -> tuple[int | None, range]:
    """The epicentre, and the unbroken run of injured slices around it. `counts[slice, label]` are voxel counts.

    The epicentre is the injured slice with the least share of white matter; among equals, with the most hemorrhage.
    Slices with no cord do not break the run, since the cord may be lost where the lesion is worst. Nor do those
    `spoiled` by motion, whose white matter says nothing: only hemorrhage makes one of them injured.
    """
    totals = counts.sum(axis=1)
    bloody = counts[:, PARTS[HEMORRHAGE]] >= LESION_HEMORRHAGE * totals
    found = np.array([k for k in np.flatnonzero(totals) if bloody[k] or k not in spoiled])
    shares = counts[found] / counts[found].sum(axis=1, keepdims=True)
    white, blood = shares[:, PARTS[SPARED]] + shares[:, PARTS[DORSAL_COLUMN]], shares[:, PARTS[HEMORRHAGE]]
    injured = bloody[found] | (shares[:, PARTS[DORSAL_COLUMN]] < LESION_COLUMN)
    injured |= white < max(LESION_OF_USUAL * np.percentile(white, 75), LESION_WHITE)
    if not injured.any():
        return None, range(0)
    worst = min(np.flatnonzero(injured), key=lambda i: (white[i], -blood[i], abs(i - (len(found) - 1) / 2)))
    runs = np.cumsum(~injured)
    run = found[injured & (runs == runs[worst])]
    return int(found[worst]), range(run[0], run[-1] + 1)


def _yes(true: bool) -> str:
    return "yes" if true else "no"


def _samples(
    parts: np.ndarray, maps: list[np.ndarray], stack: AxialStack, dorsal: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The region label of each voxel of a slice's cord, and its values (maps, voxels)."""
    box = bounding_box(parts > 0)
    cord = parts[box] > 0
    frame = CordFrame.of(cord, stack.rightward(dorsal), dorsal, stack.pixel)
    funiculus = np.where(-frame.dorsal > np.abs(frame.right), _VENTRAL, np.where(frame.right > 0, _RIGHT, _LEFT))
    labels = np.where(parts[box] == PARTS[SPARED], funiculus, parts[box])
    return labels[cord], np.array([values[box][cord] for values in maps], float)


def _region_rows(labels: np.ndarray, values: np.ndarray, size_column: str, voxel_size: float) -> list[dict[str, Cell]]:
    rows = []
    fitted = values[0] > 0  # A voxel with no signal has no tensor, and must not count as a diffusivity of 0.
    for region, members in REGIONS.items():
        inside = (labels == np.array(members)[:, None]).any(axis=0)
        own = values[:, inside & fitted]
        count = own.shape[1]
        row: dict[str, Cell] = {"region": region, "voxels": count, size_column: int(inside.sum()) * voxel_size}
        means = own.mean(axis=1).tolist() if count else [None] * len(UNITS)
        sds = own.std(axis=1, ddof=1).tolist() if count > 1 else [None] * len(UNITS)
        for (name, unit), mean, sd in zip(UNITS.items(), means, sds, strict=True):
            row[f"{name}_mean{unit}"], row[f"{name}_sd{unit}"] = mean, sd
        rows.append(row)
    return rows
