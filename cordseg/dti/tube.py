"""Several excised cords scanned side by side: which one a result is of, and what it keeps of the others."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from cordseg.dti.measures import Row
from cordseg.dti.result import DtiResult
from cordseg.errors import RefusedError
from cordseg.grids import Box
from cordseg.image import transform


def chosen_cord(cords: Sequence[np.ndarray], number: int, crop: Box | None, edited: np.ndarray | None) -> int:
    """The index of the cord that a person drew on, centred the crop on, or gave the number of; else of the first."""
    if len(cords) > 1 and (edited is not None or crop):
        if edited is not None:
            middle = np.argwhere(edited).mean(axis=0)
        else:
            middle = np.array([(side.start + side.stop - 1) / 2 for side in crop or ()])
        return int(np.argmin([np.linalg.norm((np.argwhere(cord).mean(axis=0) - middle)[1:]) for cord in cords]))
    if number > len(cords) and not crop and edited is None:
        raise RefusedError(f"There is no cord {number} in this scan: {len(cords)} found. Set the crop around it.")
    return min(max(number, 1), len(cords)) - 1


def with_other_cords(results: Mapping[int, DtiResult], chosen: int, on_purpose: bool) -> DtiResult:
    """The chosen cord's result, with every cord's figures and masks added. `results` are by index."""
    numbered = {
        index + 1: replace(own, summary=own.summary | {"cord_number": index + 1, "cords_found": len(results)})
        for index, own in sorted(results.items())
    }
    result = numbered[chosen + 1]
    if len(numbered) == 1:
        return result
    cords: list[Row] = []
    slices: list[Row] = []
    numbers, parts = np.zeros_like(result.parts), np.zeros_like(result.parts)
    for number, own in numbered.items():
        inside = own.parts > 0
        numbers[inside], parts[inside] = number, own.parts[inside]
        centre = transform(own.image.to_ras, np.argwhere(inside).mean(axis=0)).tolist()
        place: Row = {"cord_number": number, **dict(zip(("r_mm", "a_mm", "s_mm"), centre, strict=True))}
        cords.append(place | own.summary | {"warnings": " ".join(own.warnings)})
        slices += [{"cord_number": number, **row} for row in own.tables["measurements"]]
    warning = (
        f"The scan holds {len(numbered)} cords. Each is measured in cords.csv, but the segments and the other figures "
        f"are of cord {chosen + 1}. Choose one with --cord-number, or set the crop around it."
    )
    return replace(
        result,
        other_cords=tuple(own for own in numbered.values() if own is not result),
        warnings=result.warnings if on_purpose else (warning, *result.warnings),
        tables=result.tables | {"cords": tuple(cords), "cord_slices": tuple(slices)},
        maps=result.maps | {"cord_numbers": numbers, "cord_parts": parts},
    )
