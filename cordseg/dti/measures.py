"""What a laboratory reports: areas per slice, diffusion per region, and the lesion per animal."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

import numpy as np

from cordseg.dti.lesion import Lesion, Shares, find_lesion
from cordseg.dti.segments import CYST, DORSAL_COLUMN, GRAY, HEMORRHAGE, PARTS, SPARED
from cordseg.dti.shapes import CordFrame, slice_boxes
from cordseg.dti.stack import AxialStack
from cordseg.result import Cell, Table

Row = dict[str, Cell]

# Spared white matter is measured under four labels of its own.
_LEFT_VENTRAL, _RIGHT_VENTRAL, _LEFT_LATERAL, _RIGHT_LATERAL = _SPARED = range(len(PARTS) + 1, len(PARTS) + 5)
_UNBLED = [PARTS[GRAY], PARTS[DORSAL_COLUMN], PARTS[CYST], *_SPARED]
AREAS = {
    "cord_without_hemorrhage": _UNBLED,
    "hemorrhage": [PARTS[HEMORRHAGE]],
    "spared_white_matter": [*_SPARED],
    "dorsal_column": [PARTS[DORSAL_COLUMN]],
    "gray_or_injured": [PARTS[GRAY]],
    "cyst": [PARTS[CYST]],
    "left_spared_white_matter": [_LEFT_VENTRAL, _LEFT_LATERAL],
    "right_spared_white_matter": [_RIGHT_VENTRAL, _RIGHT_LATERAL],
}
_WITHOUT_TENSORS = ("cord_without_hemorrhage", "hemorrhage", "cyst")
"""The areas that the mean images give."""
REGIONS = {
    "Ventral white matter": [_LEFT_VENTRAL, _RIGHT_VENTRAL],
    "Left lateral white matter": [_LEFT_LATERAL],
    "Right lateral white matter": [_RIGHT_LATERAL],
    "Dorsal white matter": [PARTS[DORSAL_COLUMN]],
    GRAY: [PARTS[GRAY]],
    SPARED: [*_SPARED],
    "Cord without hemorrhage": _UNBLED,
}
UNITS = {"ad": "_um2_ms", "rd": "_um2_ms", "md": "_um2_ms", "fa": "", "ra": ""}


@dataclass(frozen=True, eq=False)
class Setting:
    """How a stack lies in the animal, and how far it can be trusted."""

    stack: AxialStack
    dorsal: np.ndarray
    """A unit vector, (row, column)."""
    voxel_scale: float
    tilts_degrees: np.ndarray
    """Of the cord in each slice."""
    spoiled: Collection[int] = ()
    """The slices whose tensors are unsound. They enter no mean."""
    drawn_white: bool = False
    """Whether a person drew the spared white matter, so that its area holds in those slices too."""
    coarse: bool = False
    """See `find_lesion`."""

    @property
    def pixel_mm2(self) -> float:
        return float(np.linalg.norm(np.cross(*self.stack.to_ras[:3, 1:3].T))) / self.voxel_scale**2

    @property
    def step_mm(self) -> float:
        return float(self.stack.to_ras[:3, 0] @ self.stack.normal) / self.voxel_scale

    def section_mm2(self, k: int) -> float:
        """A pixel's area, square to the cord."""
        return self.pixel_mm2 * float(np.cos(np.radians(self.tilts_degrees[k])))

    def length_mm(self, slices: Collection[int]) -> float:
        """Along the cord."""
        return float(sum(self.step_mm * self.pixel_mm2 / self.section_mm2(k) for k in slices))


@dataclass(frozen=True, eq=False)
class Measures:
    tables: dict[str, Table]
    summary: Row
    lesion: Lesion


def measure(parts: np.ndarray, maps: Mapping[str, np.ndarray], setting: Setting) -> Measures:
    """Measure a stack of `PARTS` labels that holds some cord. `maps` are stacks, by the keys of `UNITS`."""
    stack, labels = setting.stack, _by_quadrant(parts, setting)
    tally = np.array([np.bincount(own[own > 0], minlength=_SPARED.stop) for own in labels])
    totals = tally.sum(axis=1)
    found = np.flatnonzero(totals)
    shares = {name: tally[:, own].sum(axis=1) / np.where(totals, totals, np.nan) for name, own in AREAS.items()}
    for name in shares.keys() - _WITHOUT_TENSORS:
        shares[name][[] if setting.drawn_white else list(setting.spoiled)] = np.nan
    lesion = _lesion(shares, totals, setting)
    origin = lesion.epicentre
    if origin is None:
        sound = [k for k in found if k not in setting.spoiled] or list(found)
        origin = int(min(sound, key=lambda k: abs(k - found[len(found) // 2])))

    slices: list[Row] = []
    regions: list[Row] = []
    pooled = []
    for k in map(stack.slice_number, range(len(parts))):
        place: Row = {"slice": stack.slice_number(k), "distance_mm": (k - origin) * setting.step_mm}
        slices.append(place | _slice_row(k, int(totals[k]), shares, lesion, setting))
        if totals[k]:
            own = labels[k][labels[k] > 0]
            values = samples(maps, k, labels[k] > 0) * (k not in setting.spoiled)
            pooled.append((own, values))
            regions += [place | row for row in _region_rows(own, values, "area_mm2", setting.section_mm2(k))]

    voxel_mm3 = setting.pixel_mm2 * setting.step_mm
    all_labels, all_values = (np.concatenate(arrays, axis=-1) for arrays in zip(*pooled, strict=True))
    animal = _region_rows(all_labels, all_values, "volume_mm3", voxel_mm3)
    spared = animal[list(REGIONS).index(SPARED)]
    centre = slices[stack.slice_number(origin)]
    judged = np.flatnonzero(np.isfinite(shares["dorsal_column"]))
    summary: Row = {
        "slices": len(parts),
        "slices_with_cord": len(found),
        "epicentre_slice": None if lesion.epicentre is None else stack.slice_number(lesion.epicentre),
        "lesion_length_mm": setting.length_mm(lesion.slices),
        "lesion_reaches_end": yes(
            bool(lesion.slices) and not (any(judged < lesion.slices[0]) and any(judged > lesion.slices[-1]))
        ),
        "epicentre_spared_white_matter_area_mm2": centre["spared_white_matter_area_mm2"],
        "epicentre_spared_white_matter_percent": centre["spared_white_matter_percent"],
        "cord_volume_mm3": int(totals.sum()) * voxel_mm3,
        **{f"{name}_volume_mm3": _volume_mm3(own, totals * voxel_mm3) for name, own in shares.items()},
        "spared_white_matter_ad_mean_um2_ms": spared["ad_mean_um2_ms"],
        "spared_white_matter_ad_sd_um2_ms": spared["ad_sd_um2_ms"],
        "lesion_side": lesion.side,
        "epicentre_left_spared_white_matter_percent": centre["left_spared_white_matter_percent"],
        "epicentre_right_spared_white_matter_percent": centre["right_spared_white_matter_percent"],
        "dorsal_column_degeneration_length_mm": setting.length_mm(lesion.degeneration),
        "unconfirmed_injured_slices": len(lesion.elsewhere),
        "slices_left_out": int(np.isin(found, list(setting.spoiled)).sum()),
        "tilt_degrees": float(setting.tilts_degrees[found].mean()),
    }
    tables = {"measurements": tuple(slices), "regions": tuple(regions), "animal_regions": tuple(animal)}
    return Measures(tables, summary, lesion)


def yes(true: bool) -> str:
    return "yes" if true else "no"


def _by_quadrant(parts: np.ndarray, setting: Setting) -> np.ndarray:
    """The labels, with spared white matter split by side, and into ventral and lateral."""
    labels, stack = parts.copy(), setting.stack
    for box in slice_boxes(parts > 0):
        frame = CordFrame.of(parts[box] > 0, stack.rightward(setting.dorsal), setting.dorsal, stack.pixel)
        quadrant = _LEFT_VENTRAL + (frame.right > 0) + 2 * (-frame.dorsal <= np.abs(frame.right))
        labels[box] = np.where(parts[box] == PARTS[SPARED], quadrant, parts[box])
    return labels


def _lesion(shares: Mapping[str, np.ndarray], totals: np.ndarray, setting: Setting) -> Lesion:
    names = ("left_spared_white_matter", "right_spared_white_matter", "dorsal_column", "hemorrhage", "cyst")
    evidence = Shares(*(shares[name] for name in names))
    radius_mm = np.sqrt(np.median(totals[totals > 0]) * setting.pixel_mm2 / np.pi)
    evidence = evidence.without(setting.spoiled) if setting.coarse else evidence
    return find_lesion(evidence, radius_mm / setting.step_mm, setting.coarse)


def _slice_row(k: int, pixels: int, shares: Mapping[str, np.ndarray], lesion: Lesion, setting: Setting) -> Row:
    area_mm2 = pixels * setting.section_mm2(k)
    row: Row = {"in_lesion": yes(k in lesion.slices), "cord_area_mm2": area_mm2}
    for name, share in ((name, float(own[k])) for name, own in shares.items()):
        row[f"{name}_area_mm2"] = None if np.isnan(share) else share * area_mm2
        row[f"{name}_percent"] = None if np.isnan(share) else 100 * share
    row["dorsal_column_degeneration"] = yes(k in lesion.degeneration)
    row["left_out"] = yes(k in setting.spoiled)
    row["tilt_degrees"] = float(setting.tilts_degrees[k])
    return {"cord_found": yes(pixels > 0), **(row if pixels else dict.fromkeys(row))}


def _volume_mm3(shares: np.ndarray, cord_mm3: np.ndarray) -> float | None:
    """A slice whose share is unknown takes it from its neighbours."""
    known = np.flatnonzero(np.isfinite(shares))
    return float(np.interp(np.arange(len(shares)), known, shares[known]) @ cord_mm3) if len(known) else None


def samples(maps: Mapping[str, np.ndarray], k: int, mask: np.ndarray) -> np.ndarray:
    """Shape (maps of `UNITS`, voxels): the values under a mask of one slice."""
    return np.array([maps[name][k][mask] for name in UNITS], float)


def region_row(region: str, values: np.ndarray, size_column: str, voxel_size: float) -> Row:
    """The size and the diffusion of a region, from its `samples`."""
    own = values[:, values[0] > 0]  # A voxel with no tensor must not count as a diffusivity of 0.
    count = own.shape[1]
    row: Row = {"region": region, "voxels": count, size_column: values.shape[1] * voxel_size}
    means = own.mean(axis=1).tolist() if count else [None] * len(UNITS)
    sds = own.std(axis=1, ddof=1).tolist() if count > 1 else [None] * len(UNITS)
    for (name, unit), mean, sd in zip(UNITS.items(), means, sds, strict=True):
        row[f"{name}_mean{unit}"], row[f"{name}_sd{unit}"] = mean, sd
    return row


def _region_rows(labels: np.ndarray, values: np.ndarray, size_column: str, voxel_size: float) -> list[Row]:
    return [
        region_row(region, values[:, (labels == np.array(members)[:, None]).any(axis=0)], size_column, voxel_size)
        for region, members in REGIONS.items()
    ]
