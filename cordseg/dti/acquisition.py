"""What a result records of the scan itself: its shells, its noise, and how it moved."""

from dataclasses import replace

import numpy as np

from cordseg.dti.measures import Measures, Row, Setting, yes
from cordseg.dti.restoration import Motion, Restoration
from cordseg.dti.scheme import shell_names
from cordseg.result import Table


def with_acquisition(measures: Measures, restoration: Restoration, cord: np.ndarray, setting: Setting) -> Measures:
    """The measures with these figures added to the summary and to each slice, and with the table `motion`."""
    scan, lost, stack = restoration.scan, restoration.lost, setting.stack
    found = np.flatnonzero(cord.any(axis=(1, 2)))
    rows: dict[int, Row] = {k: dict.fromkeys(("motion_mm", "lost_volumes", "b0_snr")) for k in range(len(cord))}
    summary: Row = dict.fromkeys(("b_values_used", "b_values_left_out", "b0_snr", "noise_floor_percent"))
    summary |= {"motion_corrected": "no", "motion_mm": None, "largest_shift_mm": None, "lost_pictures": None}
    tables = dict(measures.tables)
    if lost is not None:
        b_values, used = scan.image.b_values, scan.scheme.used
        summary["b_values_used"] = shell_names(b_values[used])
        summary["b_values_left_out"] = shell_names(np.delete(b_values, used)) or None
        summary["lost_pictures"] = int(lost[found].sum())
        noisy = []
        for k in found.tolist():
            rows[k]["lost_volumes"] = int(lost[k].sum())
            level, noise = float(np.median(stack.view(scan.b0)[k][cord[k]])), restoration.noise[k]
            if level > 0 and noise.sd > 1e-4 * level:
                rows[k]["b0_snr"] = level / noise.sd
                noisy.append((level / noise.sd, 100 * noise.mean / level))
        if noisy:
            summary["b0_snr"], summary["noise_floor_percent"] = np.median(noisy, axis=0).tolist()
    if restoration.motion and lost is not None:
        shifts_mm = np.ma.array(np.linalg.norm(_shifts_mm(restoration.motion, setting), axis=-1), mask=lost)
        for k in found.tolist():
            rows[k]["motion_mm"] = _root_mean_square(shifts_mm[k])
        summary["motion_corrected"] = "yes"
        summary["motion_mm"] = _root_mean_square(shifts_mm[found])
        summary["largest_shift_mm"] = float(shifts_mm[found].filled(0).max())
        tables["motion"] = _motion_table(restoration, restoration.motion, lost, found, setting)
    slices = enumerate(tables["measurements"])
    tables["measurements"] = tuple(row | rows[stack.slice_number(number)] for number, row in slices)
    return replace(measures, tables=tables, summary=measures.summary | summary)


def _root_mean_square(values: np.ma.MaskedArray) -> float | None:
    return float(np.sqrt(np.mean(values.compressed() ** 2))) if values.count() else None


def _to_animal(setting: Setting) -> np.ndarray:
    """Shape (2, 2): from pixels (row, column) to millimetres (right, dorsal)."""
    stack = setting.stack
    return np.array([stack.rightward(setting.dorsal), setting.dorsal]) * stack.spacing_mm[1:] / setting.voxel_scale


def _shifts_mm(motion: Motion, setting: Setting) -> np.ndarray:
    return motion.shifts @ _to_animal(setting).T


def _motion_table(
    restoration: Restoration, motion: Motion, lost: np.ndarray, found: np.ndarray, setting: Setting
) -> Table:
    scan, to_animal = restoration.scan, _to_animal(setting)
    volumes = scan.scheme.used.tolist()
    b_values, shifts = scan.image.b_values[volumes].tolist(), _shifts_mm(motion, setting).tolist()
    strains = (100 * to_animal @ motion.strains @ np.linalg.inv(to_animal)).reshape(-1, 4).tolist()
    rows: list[Row] = []
    for k in sorted(found.tolist(), key=setting.stack.slice_number):
        for volume, b, (right, dorsal), strain, gone in zip(
            volumes, b_values, shifts[k], strains, lost[k], strict=True
        ):
            moved: Row = {
                "shift_right_mm": right,
                "shift_dorsal_mm": dorsal,
                "shift_mm": (right**2 + dorsal**2) ** 0.5,
                "scale_right_percent": strain[0],
                "scale_dorsal_percent": strain[3],
                "shear_percent": strain[1] + strain[2],
            }
            place: Row = {"slice": setting.stack.slice_number(k), "volume": volume, "b_value_s_mm2": b}
            rows.append(place | {"lost": yes(gone)} | (dict.fromkeys(moved) if gone else moved))
    return tuple(rows)
