"""Bright cord (oedema, gliosis, a plaque, a cyst or a syrinx), measured against the cord above and below it."""

from collections.abc import Sequence

import numpy as np
from scipy import ndimage

from cordseg.cervical import curves
from cordseg.cervical.anatomy import Edges, SignalChange
from cordseg.cervical.plane import Plane

STEP_MM = 0.5
CORE_SHARES = np.linspace(0.3, 0.7, 5)
"""Signal is read in the middle of a depth, clear of what lies beside it."""
SHORTEST_MM = 3.5
"""A lesion's ratio is that of its brightest stretch of this length, and a shorter spot is noise."""
NORMAL_MM = (2.0, 22.0)
"""From each end of a lesion, the stretch of cord that gives its normal signal."""


def core_signal(
    plane: Plane, path: np.ndarray, along_mm: np.ndarray, front_mm: np.ndarray, back_mm: np.ndarray
) -> np.ndarray:
    """The signal between two edges, at distances `STEP_MM` apart along the path."""
    core = curves.place(path, along_mm, front_mm + CORE_SHARES[:, None] * (back_mm - front_mm))
    return ndimage.uniform_filter1d(plane.sample(core).mean(0, float), round(SHORTEST_MM / STEP_MM))


def measured_lesions(plane: Plane, path: np.ndarray, cord: Edges, suspects: Sequence[Edges]) -> list[SignalChange]:
    """The part of each suspect that lies in the cord, with its ratio to normal cord.

    Normal is interpolated between the cord above and the cord below, which takes out the coil's shading.
    """
    top_mm, bottom_mm = curves.locate(path, cord.anterior[[0, -1]])[0]
    along_mm = np.arange(top_mm, max(bottom_mm, top_mm + STEP_MM), STEP_MM)
    cord_mm = [curves.offsets(path, edge, along_mm) for edge in (cord.anterior, cord.posterior)]
    signal = core_signal(plane, path, along_mm, *cord_mm)
    spans_mm = [curves.locate(path, suspect.anterior[[0, -1]])[0] for suspect in suspects]
    away_mm = [np.abs(along_mm - along_mm.clip(*span_mm)) for span_mm in spans_mm]
    normal = np.min([*away_mm, np.full_like(along_mm, np.inf)], 0) > NORMAL_MM[0]
    lesions = []
    for suspect, span_mm, away in zip(suspects, spans_mm, away_mm, strict=True):
        inside_mm = along_mm[away == 0]
        if len(inside_mm) * STEP_MM < SHORTEST_MM:
            continue
        sides_mm = [
            curves.offsets(path, edge, inside_mm).clip(*(side[away == 0] for side in cord_mm))
            for edge in (suspect.anterior, suspect.posterior)
        ]
        count = round(np.ptp(NORMAL_MM) / STEP_MM)
        above, below = (np.flatnonzero(normal & side) for side in (along_mm < span_mm[0], along_mm > span_mm[1]))
        ends = [
            (along_mm[rows].mean(), np.median(signal[rows])) for rows in (above[-count:], below[:count]) if len(rows)
        ]
        # A cord that is bright from end to end has only its rim to be compared with.
        rim = plane.sample(curves.place(path, inside_mm, (np.array(cord_mm)[:, away == 0] + sides_mm) / 2))
        usual = np.interp(inside_mm, *np.transpose(ends)) if ends else np.median(rim)
        ratio = core_signal(plane, path, inside_mm, *sides_mm) / np.maximum(usual, np.finfo(np.float32).tiny)
        lesions.append(SignalChange(Edges(*curves.place(path, inside_mm, np.array(sides_mm))), float(ratio.max())))
    return lesions
