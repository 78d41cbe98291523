"""Cross-sections from head to foot, whichever plane they were scanned in, and how far each can be trusted."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import special

from cordseg.cervical.sections import network, outlines

AXIAL, SAGITTAL, VOLUME = "axial", "sagittal", "volume"
"""An axial series; thick sagittal slices; a 3D scan."""
LOST, FAINT, IMPLAUSIBLE = "no cord found", "faint edge", "not the size of a cord"
CUT_OFF, UNLIKE, UNSUITABLE = "leaves the scan", "unlike its neighbours", "unsuitable series"
ASTRAY = "off the midsagittal outline"
VAGUEST_EDGE_MM, VAGUEST_CANAL = 0.5, 2.0
"""The canal's edge may be this many times as vague as the cord's."""
CORD_AREA_MM2 = (12.0, 150.0)
"""From a cord pressed to a quarter of its area to the lower medulla."""
COURSE_REACH_MM = 6.0
"""The cord's direction is taken over about this distance to each side, so that a dent does not turn it."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Sections:
    """Each array has a row for each section. `outlines` describes an outline."""

    plane: str
    origins: np.ndarray
    """In RAS, shape (n, 3)."""
    axes: np.ndarray
    """The unit vectors to the right and back in each section, in RAS, shape (n, 2, 3)."""
    pictures: np.ndarray
    """The scan around each origin, at `outlines.RIGHT_MM` and `outlines.BACK_MM`."""
    cord: np.ndarray
    canal: np.ndarray
    flags: np.ndarray
    """Why a section is not measured; empty if it is."""
    canal_seen: np.ndarray
    """False where the canal's outline is a guess, although the cord's may be good."""

    def __len__(self) -> int:
        return len(self.origins)

    @property
    def trusted(self) -> np.ndarray:
        return self.flags == ""

    @property
    def normals(self) -> np.ndarray:
        return np.cross(self.axes[:, 0], self.axes[:, 1])

    def to_ras(self, points: np.ndarray) -> np.ndarray:
        """Patient points, shape (n, m, 3), of points (right, back) of shape (n, m, 2)."""
        return self.origins[:, None] + points @ self.axes

    def rings(self, which: np.ndarray) -> np.ndarray:
        """`cord` or `canal` as closed polygons in RAS, shape (n, m, 3), whose points match from one to the next."""
        return self.to_ras(outlines.polygons(which))

    @cached_property
    def centres(self) -> np.ndarray:
        """Of the cord, in RAS."""
        return self.to_ras(outlines.centres(self.cord)[:, None])[:, 0]

    @cached_property
    def along_mm(self) -> np.ndarray:
        """From the first section, square to the sections."""
        steps = np.abs((np.diff(self.origins, axis=0) * (self.normals[1:] + self.normals[:-1])).sum(1)) / 2
        return np.concatenate([[0], np.cumsum(steps)])

    def nearest(self, ras: np.ndarray) -> int:
        """The section in whose plane a patient point lies most nearly."""
        return int(np.abs(((ras - self.origins) * self.normals).sum(1)).argmin())

    @cached_property
    def course(self) -> np.ndarray:
        """The cord's unit direction, from a line through the trusted centres nearby; the normal if there are none."""
        apart = self.along_mm - self.along_mm[:, None]
        weights = np.exp(-0.5 * (apart / COURSE_REACH_MM) ** 2) * self.trusted + 1e-12
        apart = apart - np.average(apart, 1, weights)[:, None]
        course = (weights * apart) @ self.centres + self.normals  # the normal counts as a neighbour 1 mm away
        return course / np.linalg.norm(course, axis=1, keepdims=True)

    @cached_property
    def foreshortening(self) -> np.ndarray:
        """What turns widths and depths in a section into those square to the cord, shape (n, 2)."""
        across = np.sqrt(1 - np.minimum((self.course * self.axes[:, 0]).sum(1) ** 2, 0.99))
        return np.stack([across, np.abs((self.course * self.normals).sum(1)) / across], 1)


@dataclass(frozen=True, eq=False)
class Outlined:
    """Sections from head to foot, and what draws their segments when those are asked for."""

    sections: Sections
    draw: Callable[[str], list[np.ndarray]]
    """From `Spinal cord` or `Spinal canal` to its mask on each slab's grid."""
    slabs: Sequence[int] = ()
    """In an axial series, the slab of each section."""
    unsuitable: str = ""
    """Why an axial series does not look like one of a cord in T2 or T2*."""


@dataclass(frozen=True, eq=False)
class Seen:
    """What the network makes of patches. Where it finds no cord, the outlines are a usual cord's and canal's."""

    cord: np.ndarray
    canal: np.ndarray
    flags: np.ndarray
    canal_seen: np.ndarray


def see(patches: np.ndarray, mirrored_too: bool = False, vaguest_mm: float = VAGUEST_EDGE_MM) -> Seen:
    """Outline patches (n, *PATCH_SHAPE). Averaging with the mirror image is steadier, and takes twice as long."""
    fields = network.cord_and_canal(patches)
    if mirrored_too:
        fields = (fields + network.cord_and_canal(patches[:, ::-1])[:, :, ::-1]) / 2
    in_cord = outlines.main_pieces(fields[0])
    in_canal = outlines.main_pieces(np.maximum(fields[1], in_cord), in_cord)
    cord, canal = outlines.traced(in_cord), outlines.traced(in_canal)
    area = outlines.areas(cord)
    lost = area < outlines.SMALLEST_PIECE_MM2
    cord[lost], canal[lost] = outlines.oval(6, 3.7), outlines.oval(10, 6.3)
    faint, faint_canal = (
        vagueness_mm(fields[0], cord) > vaguest_mm,
        vagueness_mm(fields[1], canal) > VAGUEST_CANAL * vaguest_mm,
    )
    flags = np.select([lost, faint, area != area.clip(*CORD_AREA_MM2)], [LOST, FAINT, IMPLAUSIBLE], "")
    return Seen(cord, outlines.around(canal, cord), flags.astype(object), ~(lost | faint_canal))


def vagueness_mm(fields: np.ndarray, found: np.ndarray) -> np.ndarray:
    """The area that the network expects to have put on the wrong side of each outline, over the outline's length."""
    wrong_mm2 = special.expit(-np.abs(fields)).sum((1, 2)) * network.PATCH_PIXEL_MM**2
    return wrong_mm2 / np.linalg.norm(np.diff(outlines.polygons(found), axis=1), axis=2).sum(1)
