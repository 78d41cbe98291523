"""Join walls and end plates into the outlines of the bodies. Positions are (along, forward) on the column's strip."""

from dataclasses import dataclass

import numpy as np

from cordseg.cervical import curves
from cordseg.cervical.anatomy import Body
from cordseg.cervical.robust.ladder import CERVICAL_DISCS, PITCH_MM
from cordseg.cervical.robust.plates import find_plates
from cordseg.cervical.robust.rungs import FORWARD_MM, PIVOT_MM, ColumnStrip
from cordseg.cervical.robust.walls import find_dens, find_walls

DOME_MM = 4.0
"""The height of the rounded tip of the dens."""
LOWEST_BODY_MM = 1.0


@dataclass(frozen=True, eq=False)
class BodyOutlines:
    strip: ColumnStrip
    size: float
    rungs_mm: np.ndarray
    walls_mm: np.ndarray
    """Shape (2, rows): back and front."""
    plates_mm: np.ndarray
    """Shape (rungs, 2, columns): above and below."""

    @classmethod
    def trace(
        cls, strip: ColumnStrip, rungs_mm: np.ndarray, first: int, tilts: np.ndarray, size: float
    ) -> "BodyOutlines":
        """`first` is the rung taken for C2-C3, and `tilts` holds the likeliest tilt of a disc at each row."""
        lines = rungs_mm[:, None] + np.interp(rungs_mm, strip.along_mm, tilts)[:, None] * (FORWARD_MM - PIVOT_MM)
        walls_mm = find_walls(strip, lines, slice(first, first + CERVICAL_DISCS), size)
        backs, fronts = (np.interp(rungs_mm, strip.along_mm, wall) for wall in walls_mm)
        plates = [find_plates(strip, *rung, size) for rung in zip(lines, backs, fronts, strict=True)]
        return cls(strip, size, rungs_mm, walls_mm, np.array(plates))

    def body(self, index: int) -> Body:
        """The body below rung `index`."""
        return self._between(self.plates_mm[index, 1], self.plates_mm[index + 1, 0], self.walls_mm)

    def axis(self, index: int, fused_levels: int) -> Body:
        """The body below rung `index` as C2, which goes on up into the dens."""
        along_mm = self.strip.along_mm
        base_mm = self.rungs_mm[index + 1] - self.size * PITCH_MM[: fused_levels - 1].sum()
        walls_mm, tip_mm = find_dens(self.strip, self.walls_mm, base_mm, self.size)
        tip_mm = min(max(tip_mm, along_mm[self.strip.in_view.argmax()]), base_mm - 2 * DOME_MM)
        back_mm, front_mm = (np.interp(tip_mm + DOME_MM, along_mm, wall) for wall in walls_mm)
        sideways = np.interp(FORWARD_MM, [back_mm, front_mm], [-1, 1])
        return self._between(tip_mm + DOME_MM * (1 - np.sqrt(1 - sideways**2)), self.plates_mm[index + 1, 0], walls_mm)

    def _between(self, upper_mm: np.ndarray, lower_mm: np.ndarray, walls_mm: np.ndarray) -> Body:
        def plate(heights_mm: np.ndarray) -> np.ndarray:
            corners = []
            for wall_mm in walls_mm[::-1]:
                outside_mm = FORWARD_MM - np.interp(heights_mm, self.strip.along_mm, wall_mm)
                corners.append(np.interp(0, np.maximum.accumulate(outside_mm), FORWARD_MM))
            forward = np.linspace(corners[0], corners[1], 25)
            return np.stack([np.interp(forward, FORWARD_MM, heights_mm), forward], 1)

        def wall(forward_mm: np.ndarray, start_mm: float, stop_mm: float) -> np.ndarray:
            along = np.linspace(start_mm, stop_mm, 20)[1:-1]
            return np.stack([along, np.interp(along, self.strip.along_mm, forward_mm)], 1)

        upper, lower = plate(np.minimum(upper_mm, lower_mm - LOWEST_BODY_MM)), plate(lower_mm)
        back, front = wall(walls_mm[0], upper[-1, 0], lower[-1, 0]), wall(walls_mm[1], lower[0, 0], upper[0, 0])
        outline = curves.place(self.strip.guide, *(np.vstack([upper, back, lower[::-1], front]) * [1, -1]).T)
        upper, lower = outline[: len(upper)], outline[-len(front) - 1 : len(upper) + len(back) - 1 : -1]
        return Body(curves.centroid(outline), outline, upper, lower)
