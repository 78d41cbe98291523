"""Outline the bodies between the rungs: walls along the column, then the two end plates of each disc.

Positions here are (along, forward) in millimetres on the column's strip.
"""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from cordseg.cervical import curves
from cordseg.cervical.anatomy import Body
from cordseg.cervical.robust.rungs import FORWARD_MM, PIVOT_MM, STEP_MM, ColumnStrip, span
from cordseg.cervical.robust.trace import trace, trace_pair

K = dict(
    tol=0.7, inside=0.5, wstiff=1.0, depthw=0.01, backw=0.01, outside=0.5, pstiff=0.5, pdepth=0.5, hw=0.05, gath=0.3
)
BODY_DEPTH_MM = 16.0
DISC_HALF_HEIGHT_MM = 2.5
DENS_TOP_MM = (27, 42)
"""Above C2-C3, in a neck of size 1."""
DENS_DEPTH_MM = 11.0


@dataclass(frozen=True, eq=False)
class Outlines:
    """The walls at each row of the strip, and the plates above and below each rung at each of its columns."""

    strip: ColumnStrip
    size: float
    rungs_mm: np.ndarray
    back_mm: np.ndarray
    front_mm: np.ndarray
    plates_mm: np.ndarray
    """Shape (rungs, 2, columns)."""

    @classmethod
    def trace(cls, strip: ColumnStrip, rungs_mm: np.ndarray, tilts: np.ndarray, size: float) -> "Outlines":
        lines = rungs_mm[:, None] + np.interp(rungs_mm, strip.along_mm, tilts)[:, None] * (FORWARD_MM - PIVOT_MM)
        back_mm, front_mm = _walls(strip, lines, size)
        walls = np.transpose([np.interp(rungs_mm, strip.along_mm, wall) for wall in (back_mm, front_mm)])
        plates = np.array([_plates(strip, line, *between, size) for line, between in zip(lines, walls, strict=True)])
        return cls(strip, size, rungs_mm, back_mm, front_mm, plates)

    def body(self, index: int) -> Body:
        """The body below rung `index`."""
        upper, lower = self.plates_mm[index, 1], self.plates_mm[index + 1, 0]
        return self._between(np.minimum(upper, lower - 1), lower, self.front_mm)

    def axis(self, index: int) -> Body:
        """The body below rung `index` as C2: it goes on up into the dens, which is narrower and ends in a dome."""
        along_mm, lower = self.strip.along_mm, self.plates_mm[index + 1, 0]
        base_mm = self.rungs_mm[index + 1]
        taper = np.interp((base_mm - along_mm) / self.size, [8, 20], [0, 1])
        front_mm = np.minimum(self.front_mm, self.back_mm + self.size * (DENS_DEPTH_MM + 1 + 12 * (1 - taper)))
        middle_mm = (front_mm + self.back_mm) / 2
        core = _sample(self.strip.values, along_mm[:, None], middle_mm[:, None] + np.linspace(-2.5, 2.5, 6)).mean(1)
        tops_mm = base_mm - self.size * np.linspace(*DENS_TOP_MM, 31)
        # The tip is where marrow gives way to the dark ligaments above it.
        darkening = np.interp(tops_mm, along_mm, ndimage.gaussian_filter1d(core, 1.5 / STEP_MM, order=1))
        top_mm = tops_mm[(darkening.clip(0.01) * np.hanning(35)[2:-2]).argmax()]
        top_mm = min(max(top_mm, along_mm[self.strip.in_view.argmax()]), base_mm - 8)
        radius_mm = np.interp(top_mm + 4, along_mm, front_mm - self.back_mm) / 2
        sideways = ((FORWARD_MM - np.interp(top_mm + 4, along_mm, middle_mm)) / radius_mm).clip(-1, 1)
        return self._between(top_mm + 4 * (1 - np.sqrt(1 - sideways**2)), lower, front_mm)

    def _between(self, upper_mm: np.ndarray, lower_mm: np.ndarray, front_mm: np.ndarray) -> Body:
        along_mm = self.strip.along_mm

        def plate(heights_mm: np.ndarray) -> np.ndarray:
            corners = np.array([PIVOT_MM, PIVOT_MM], float)
            for _ in range(3):
                front, back = np.interp(corners, FORWARD_MM, heights_mm)
                corners[:] = np.interp(front, along_mm, front_mm), np.interp(back, along_mm, self.back_mm)
            forward = np.linspace(corners[0], corners[1], 25)
            return np.stack([np.interp(forward, FORWARD_MM, heights_mm), forward], 1)

        def wall(forward_mm: np.ndarray, start_mm: float, stop_mm: float) -> np.ndarray:
            along = np.linspace(start_mm, stop_mm, 20)[1:-1]
            return np.stack([along, np.interp(along, along_mm, forward_mm)], 1)

        upper, lower = plate(upper_mm), plate(lower_mm)
        back, front = wall(self.back_mm, upper[-1, 0], lower[-1, 0]), wall(front_mm, lower[0, 0], upper[0, 0])
        outline, upper, lower = (
            curves.place(self.strip.guide, part[:, 0], -part[:, 1])
            for part in (np.vstack([upper, back, lower[::-1], front]), upper, lower)
        )
        return Body(curves.centroid(outline), outline, upper, lower)


def _sample(array: np.ndarray, along_mm: np.ndarray, forward_mm: np.ndarray) -> np.ndarray:
    index = np.broadcast_arrays(along_mm / STEP_MM, (forward_mm - FORWARD_MM[0]) / STEP_MM)
    return ndimage.map_coordinates(array, index, order=1, mode="nearest")


def _walls(strip: ColumnStrip, lines_mm: np.ndarray, size: float) -> tuple[np.ndarray, np.ndarray]:
    """Where marrow ends behind and in front. Across a disc there is no marrow, and the wall goes straight on."""
    along_mm = strip.along_mm[::2]
    values = ndimage.gaussian_filter1d(strip.values, 1.5, axis=0)[::2]
    in_body = np.abs(along_mm[:, None, None] - lines_mm).min(1) > DISC_HALF_HEIGHT_MM * size + 0.5
    core = span(5 * size, 12 * size)
    weights = ndimage.gaussian_filter1d(in_body[:, core].mean(1), 4) + 1e-6
    marrow = ndimage.gaussian_filter1d((values * in_body)[:, core].mean(1), 4) / weights
    unlike = values - marrow[:, None]
    slope = np.gradient(values, STEP_MM, axis=1)
    contrast = np.percentile(np.abs(slope), 90) + 1e-3
    passed = np.cumsum((np.abs(unlike) / contrast - K["tol"]).clip(-0.1, 2), 1) * STEP_MM * K["inside"]
    passed -= passed[:, [(core.start + core.stop) // 2]]
    stiffness = K["wstiff"] * STEP_MM**2
    back = in_body * (np.tanh(slope / contrast) + passed) - K["backw"] * (FORWARD_MM - 2) ** 2
    back_mm = FORWARD_MM[trace(back[:, span(-2, 9 * size)], stiffness, 2)]
    depth_mm = FORWARD_MM - ndimage.gaussian_filter1d(back_mm, 8)[:, None]
    front = in_body * (np.tanh(-slope / contrast) - passed) - K["depthw"] * (depth_mm - BODY_DEPTH_MM * size) ** 2
    ahead = span(9 * size + 2, np.inf)
    front_mm = FORWARD_MM[ahead][trace(front[:, ahead], stiffness, 2)]
    back_mm, front_mm = ndimage.gaussian_filter1d([back_mm, front_mm], 1.5, mode="nearest")
    return np.interp(strip.along_mm, along_mm, back_mm), np.interp(strip.along_mm, along_mm, front_mm)


def _plates(strip: ColumnStrip, line_mm: np.ndarray, back_mm: float, front_mm: float, size: float) -> np.ndarray:
    """The outermost sharp edge above and below a rung, with marrow beyond it; shape (2, columns)."""
    columns = span(back_mm + 0.5, front_mm - 0.5)
    outward_mm = np.arange(-2, 8, STEP_MM)
    along_mm = line_mm[columns, None] + np.multiply.outer([-1, 1], outward_mm)[:, None]
    unlike = _sample(strip.from_marrow, along_mm, FORWARD_MM[columns, None])
    contrast = np.percentile(np.abs(unlike), 90) + 1e-3
    unlike = unlike / contrast
    beyond = np.abs(ndimage.uniform_filter1d(unlike, 4, origin=-2, mode="nearest"))
    beyond = np.concatenate([beyond[..., 2:], beyond[..., -2:]], -1)
    within = np.cumsum((np.abs(unlike) - 0.3).clip(max=0), -1) * STEP_MM
    reward = np.abs(np.gradient(unlike, STEP_MM, axis=-1)) - K["outside"] * beyond + K["gath"] * within
    upper, lower = reward[..., :-4]
    height_mm = np.add.outer(outward_mm[:-4], outward_mm[:-4])
    prior = K["hw"] * (height_mm - 2 * DISC_HALF_HEIGHT_MM * size).clip(0) ** 2 + 10 * (height_mm < 1.5)
    moves = np.arange(-1, 2) * STEP_MM
    cost = K["pstiff"] * np.add.outer(moves**2, moves**2) + K["pdepth"] * np.add.outer(moves, moves) ** 2
    found = outward_mm[np.stack(trace_pair(upper[:, :, None] + lower[:, None, :] - prior, cost))]
    above, below = (
        np.interp(FORWARD_MM, FORWARD_MM[columns], side)
        for side in ndimage.gaussian_filter1d(found, 2.0, mode="nearest")
    )
    return np.stack([line_mm - above, line_mm + below])
