"""The phantom's geometry, in closed form.

Positions are `along` the cord's axis from the tip of the dens and `across` it, positive behind, in millimetres.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from cordseg.cervical import curves
from cordseg.cervical.anatomy import Anatomy, Body, Disc, Edges
from cordseg.cervical.levels import C2, C7, NAMES, T1, disc_name
from cordseg.cervical.plane import Plane
from cordseg.errors import RefusedError

BODY_HEIGHTS_MM = (35.0, 13.2, 12.8, 12.4, 12.6, 14.2, 16.2, 17.6, 18.4, 19.0, 19.5, 20.0, 20.5)
"""From C2, with its dens, down to T7; between the posterior corners."""
DISC_RIM_MM = 4.0
"""A disc's height at its front and back."""
PLATE_DOME_MM = (0.3, 1.4)
"""How far the middle of an upper and of a lower end plate sinks into its body."""
PLATE_SLOPE = 0.1
"""End plates are not square to the cord: they dip towards the front."""
WALL_MM = -8.2
"""The bodies' posterior wall."""
STENOSIS_REACH_MM = 8.0
LESION_REACH_MM = 9.0
HERNIATION_TIP_MM = 2.5
"""The radius of a herniation's tip, seen from above."""
CORD_SQUARENESS, SAC_SQUARENESS = 2.2, 2.6
"""The exponents of their cross-sections: 2 would be an ellipse."""

AXIS_MM = np.arange(-150.0, 330.0, 0.5)
DENS_TIP_SHARE = (0.2, 0.47)
"""Where the neck sits in the field of view: the height of the dens' tip, and the depth of the cord at C4."""

# (along, across) knots. The pons, the medulla and the cisterns widen the first ones.
CORD_FRONT = ((-60, -13), (-50, -19), (-38, -19), (-30, -14), (-27, -8.5), (-14, -7), (-2, -4.7), (10, -4.0))
CORD_BACK = ((-60, 6), (-34, 6), (-22, 7.5), (-12, 6.5), (-2, 4.7), (10, 4.0))
CORD_HALF_DEPTH = ((25, 3.9), (45, 3.8), (62, 3.8), (79, 3.75), (95, 3.55), (112, 3.3), (131, 3.15), (200, 3.0))
SAC_FRONT = ((-60, -25), (-40, -24), (-26, -17), (-12, -12), (0, -9), (12, -7.4), (30, -6.8), (45, -6.5), (200, -6.3))
SAC_BACK = ((-60, 14), (-12, 19), (-4, 17), (4, 11.5), (14, 9.6), (26, 7.6), (45, 6.6), (80, 6.3), (200, 6.8))
CORD_HALF_WIDTH = ((-36, 15), (-22, 8), (5, 5.8), (75, 6.7), (130, 5), (170, 4.2))
SAC_HALF_WIDTH = ((-20, 18), (10, 11.5), (110, 11), (160, 8.5))
BODY_DEPTH = ((0, 11.0), (14, 11.5), (24, 14.0), (34, 16.0), (80, 16.2), (112, 16.8), (135, 17.6), (260, 25.0))
DENS_TIP_MM = 6.0
"""The height of the dens' rounded tip."""


def profile(knots: tuple[tuple[float, float], ...], along: np.ndarray, rounding_mm: float = 2.5) -> np.ndarray:
    """The line through (along, value) knots, with its corners rounded."""
    positions, values = np.transpose(knots)
    taps = np.linspace(-rounding_mm, rounding_mm, 7)
    table = np.interp(AXIS_MM[:, None] + taps, positions, values).mean(1)
    return np.interp(along, AXIS_MM, table)


def bump(distance: np.ndarray, reach: float) -> np.ndarray:
    """One at no distance, falling smoothly to nothing at `reach`."""
    return np.cos(np.pi / 2 * np.minimum(np.abs(distance) / reach, 1)) ** 2


@dataclass(frozen=True)
class Vertebra:
    """A body or a fused block, by the positions of its posterior corners."""

    levels: range
    top: float
    bottom: float


@dataclass(frozen=True, eq=False)
class Neck:
    lordosis_deg: float
    stenosis: Mapping[str, float]
    fused: str | None
    field_mm: float
    herniation: Mapping[str, tuple[float, float]] = field(default_factory=dict)

    @cached_property
    def single_vertebrae(self) -> list[Vertebra]:
        """As if nothing were fused."""
        tops = np.cumsum([0, *np.add(BODY_HEIGHTS_MM, DISC_RIM_MM)])
        return [Vertebra(range(C2 + n, C2 + n + 1), tops[n], tops[n] + h) for n, h in enumerate(BODY_HEIGHTS_MM)]

    @cached_property
    def vertebrae(self) -> list[Vertebra]:
        blocks = self.single_vertebrae[:1]
        for below in self.single_vertebrae[1:]:
            above = blocks[-1]
            if disc_name(above.levels, below.levels) == self.fused:
                blocks[-1] = Vertebra(range(above.levels[0], below.levels.stop), above.top, below.bottom)
            else:
                blocks.append(below)
        if self.fused and len(blocks) == len(self.single_vertebrae):
            raise RefusedError(f"The phantom has no disc {self.fused!r} to fuse. Use a name such as C5-C6.")
        return blocks

    def position(self, level: str) -> float:
        """How far along the cord a body's middle or a disc's posterior margin lies."""
        for vertebra in self.single_vertebrae:
            (number,) = vertebra.levels
            if level == NAMES[number - 1]:
                return max((vertebra.top + vertebra.bottom) / 2, vertebra.bottom - 10)  # C2's body is below its dens
            if level == f"{NAMES[number - 1]}-{NAMES[number]}":
                return vertebra.bottom + DISC_RIM_MM / 2
        raise RefusedError(f"The phantom has no level {level!r}. Use a name such as C5 or C5-C6.")

    @cached_property
    def axis(self) -> np.ndarray:
        """The cord's middle as plane points, one for each of `AXIS_MM`. It bends evenly from C2 to C7."""
        c2, c7 = (self.single_vertebrae[level - C2].bottom for level in (C2, C7))
        rate = self.lordosis_deg / (c7 - c2)
        upper, lower = 7 - self.lordosis_deg / 2 - 10 * rate, 7 + self.lordosis_deg / 2 + 10 * rate
        knots = ((-50, upper / 2 + 4), (c2 - 10, upper), (c7 + 10, lower), (170, lower + 4), (300, 8))
        angle = np.radians(profile(knots, AXIS_MM))
        axis = np.cumsum(np.stack([np.cos(angle), np.sin(angle)], -1), 0) * (AXIS_MM[1] - AXIS_MM[0])
        anchor = [np.interp(0, AXIS_MM, axis[:, 0]), np.interp(self.position("C4"), AXIS_MM, axis[:, 1])]
        return axis - anchor + np.multiply(DENS_TIP_SHARE, self.field_mm)

    def place(self, along: np.ndarray, across: np.ndarray | float = 0.0) -> np.ndarray:
        return curves.place(self.axis, along - AXIS_MM[0], across)

    def at_discs(self, along: np.ndarray, reach_mm: float) -> np.ndarray:
        """One at each disc, nothing behind the bodies."""
        discs = np.array([vertebra.bottom + DISC_RIM_MM / 2 for vertebra in self.vertebrae])
        return np.interp(along, AXIS_MM, bump(AXIS_MM[:, None] - discs, reach_mm).sum(1))

    def healthy_sac(self, along: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Every disc and yellow ligament dents it a little."""
        dent = self.at_discs(along, 6.0)
        return profile(SAC_FRONT, along) + 0.4 * dent, profile(SAC_BACK, along) - 0.2 * dent

    def edges(self, along: np.ndarray, aside: np.ndarray | float = 0.0) -> np.ndarray:
        """The front of the sac, the front and back of the cord, and the back of the sac; shape (4, ...).

        They are taken `aside` to the right of the midline. Beyond the side of either, its front and back meet.
        """
        edges = self._unherniated(along, aside)
        for level, (lost, right_mm) in self.herniation.items():
            at = np.array(self.position(level))
            _, front, back, _ = self._unherniated(at, right_mm)
            tip = front + lost * (back - front) - (aside - right_mm) ** 2 / (2 * HERNIATION_TIP_MM)
            force = bump(along - at, STENOSIS_REACH_MM)
            wall = edges[0] + force * np.maximum(tip - edges[0], 0)
            edges = np.maximum(edges, np.minimum(wall, edges[[3, 2, 2, 3]]))
        return edges

    def _unherniated(self, along: np.ndarray, aside: np.ndarray | float) -> np.ndarray:
        sac_front, front, back, sac_back = (np.interp(along, AXIS_MM, edge) for edge in self._midline_edges)

        def narrowed(first: np.ndarray, last: np.ndarray, widths: tuple, power: float) -> tuple[np.ndarray, ...]:
            kept = np.maximum(1 - np.abs(aside / profile(widths, along)) ** power, 0) ** (1 / power)
            return first + (1 - kept) * (last - first) / 2, last - (1 - kept) * (last - first) / 2

        sac_front, sac_back = narrowed(sac_front, sac_back, SAC_HALF_WIDTH, SAC_SQUARENESS)
        front, back = narrowed(front, back, CORD_HALF_WIDTH, CORD_SQUARENESS)
        return np.stack([sac_front, front, back, sac_back])

    @cached_property
    def _midline_edges(self) -> tuple[np.ndarray, ...]:
        front = profile((*CORD_FRONT, *((s, -half) for s, half in CORD_HALF_DEPTH)), AXIS_MM)
        back = profile((*CORD_BACK, *CORD_HALF_DEPTH), AXIS_MM)
        sac_front, sac_back = self.healthy_sac(AXIS_MM)
        share = np.zeros_like(AXIS_MM)
        for level, severity in self.stenosis.items():
            share = np.maximum(share, severity * bump(AXIS_MM - self.position(level), STENOSIS_REACH_MM))
        # The CSF gives way first, and then the cord.
        depth = (sac_back - sac_front) * (1 - share)
        cord_kept = np.minimum(depth / (back - front), 1)
        csf_kept = np.maximum(depth - (back - front), 0) / (sac_back - sac_front - (back - front))
        in_front, behind = csf_kept * (front - sac_front), csf_kept * (sac_back - back)
        front, back = cord_kept * front, cord_kept * back
        return front - in_front, front, back, back + behind

    def walls(self, along: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The column's front and back. Bodies have waists, and the dens a round tip."""
        depth = profile(BODY_DEPTH, along)
        tip = depth / 2 * (1 - np.sqrt(1 - np.clip(1 - along / DENS_TIP_MM, 0, 1) ** 2))
        back = WALL_MM - np.interp(along, [0, 14, 28], [3.6, 2.2, 0])
        waist = (1 - self.at_discs(along, 9.0)) * np.interp(along, [22, 30], [0, 1])
        return back - depth + tip + 0.8 * waist, back - tip - 0.4 * waist

    @staticmethod
    def upright(along: np.ndarray, across: np.ndarray) -> np.ndarray:
        """`along`, measured parallel to the end plates: the value at the posterior wall."""
        return along + PLATE_SLOPE * (across - WALL_MM)

    @staticmethod
    def dome(share_of_depth: np.ndarray) -> np.ndarray:
        return np.maximum(4 * share_of_depth * (1 - share_of_depth), 0)

    def _column_points(self, upright: np.ndarray, share_of_depth: np.ndarray | float) -> np.ndarray:
        front, back = self.walls(upright)
        across = front + share_of_depth * (back - front)
        return self.place(upright - PLATE_SLOPE * (across - WALL_MM), across)

    def _body(self, vertebra: Vertebra) -> Body:
        share = np.linspace(0, 1, 17)
        upper = vertebra.top + PLATE_DOME_MM[0] * self.dome(share)
        if vertebra.levels[0] == C2:
            share_of_tip = np.abs(2 * share - 1)
            upper_plate = self._column_points(DENS_TIP_MM * (1 - np.sqrt(1 - share_of_tip**2)), 1.0 * (share > 0.5))
            side = np.linspace(DENS_TIP_MM, vertebra.bottom, 32)[1:-1]
        else:
            upper_plate = self._column_points(upper, share)
            side = np.linspace(vertebra.top, vertebra.bottom, 16)[1:-1]
        lower_plate = self._column_points(vertebra.bottom - PLATE_DOME_MM[1] * self.dome(share), share)
        back, front = self._column_points(side, 1), self._column_points(side, 0)
        outline = np.concatenate([upper_plate, back, lower_plate[::-1], front[::-1]])
        return Body(curves.centroid(outline), outline, upper_plate, lower_plate, vertebra.levels)

    def anatomy(self, plane: Plane) -> Anatomy:
        bodies = [self._body(vertebra) for vertebra in self.vertebrae if vertebra.levels[0] <= T1]
        bodies = [body for body in bodies if (body.outline.max(0) <= plane.size_mm).all()]
        if not bodies:
            raise RefusedError(f"A field of {self.field_mm:g} mm holds no whole vertebra.")
        discs = []
        for above, below, upper, lower in zip(bodies, bodies[1:], self.vertebrae, self.vertebrae[1:], strict=False):
            outline = curves.band(above.lower_plate, below.upper_plate)
            discs.append(Disc(disc_name(upper.levels, lower.levels), curves.centroid(outline), outline))
        stop = self.vertebrae[len(bodies) - 1].bottom
        along = np.linspace(0, stop, int(stop / 0.5) + 1)
        sac_front, front, back, sac_back = self.place(along, self.edges(along))
        path = self.axis[((self.axis >= 0) & (self.axis <= plane.size_mm)).all(1)]
        limits = self.place(along[[0, -1]])
        return Anatomy(plane, path, Edges(sac_front, sac_back), Edges(front, back), tuple(bodies), tuple(discs), limits)
