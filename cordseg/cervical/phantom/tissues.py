"""The phantom's tissues, as sagittal layers that each reach some way to the left and right of the midline.

The numbers in this file are a drawing: millimetres along and across the cord, and signals as shares of CSF's.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from cordseg.cervical import curves
from cordseg.cervical.phantom.neck import (
    AXIS_MM,
    CORD_HALF_WIDTH,
    DISC_RIM_MM,
    LESION_REACH_MM,
    PLATE_DOME_MM,
    SAC_HALF_WIDTH,
    WALL_MM,
    Neck,
    bump,
    profile,
)

CSF, FAT, GLAND, NUCLEUS, CORD, MARROW, MUSCLE, ANNULUS, LIGAMENT = 1, 0.74, 0.36, 0.4, 0.33, 0.3, 0.13, 0.09, 0.045

SKIN_FRONT = ((-60, -108), (40, -112), (62, -106), (70, -78), (82, -64), (125, -66), (165, -80), (260, -105))
SKIN_BACK = ((-90, 92), (-45, 88), (-18, 76), (10, 62), (45, 56), (80, 60), (115, 68), (150, 69), (260, 62))
FAT_DEPTH = ((-40, 5), (0, 8), (50, 13), (110, 17), (180, 13))
AIRWAY_BACK = ((-20, -34), (10, -33), (35, -30), (70, -30.5), (88, -37), (140, -37), (260, -42))
AIRWAY_DEPTH = ((-22, 0), (-12, 17), (4, 13), (18, 7), (40, 11), (62, 15), (82, 12), (105, 15), (260, 16))
SPINOUS_LENGTHS_MM = (19, 14, 14, 17, 25, 33, 34, 33, 32, 32, 32, 32, 32)
TAP_MM = 0.8
"""The sac and the cord are drawn at least this often across a slice."""
COORDINATE_GRID_MM = 2.0
"""Positions beside the axis are found on a grid this coarse. They are so nearly linear that this costs 0.01 mm."""


@dataclass(frozen=True, eq=False)
class Layer:
    signal: np.ndarray | float
    cover: np.ndarray
    """The share of each pixel that it takes in the midline."""
    half_width_mm: np.ndarray | float


class Drawing:
    """Every pixel's position beside the cord, and shapes as the share of each pixel that they cover."""

    def __init__(
        self, neck: Neck, along: np.ndarray, across: np.ndarray, pixel_mm: float, rng: np.random.Generator
    ) -> None:
        self.neck, self.along, self.across, self.pixel_mm, self.rng = neck, along, across, pixel_mm, rng

    @classmethod
    def sagittal(cls, neck: Neck, size: int, pixel_mm: float, rng: np.random.Generator) -> "Drawing":
        coarse = np.indices((size, size)) * (pixel_mm / COORDINATE_GRID_MM)
        count = int(coarse.max()) + 2
        grid = np.moveaxis(np.indices((count, count)), 0, -1) * COORDINATE_GRID_MM
        along, across = curves.locate(neck.axis[::6], grid)
        along, across = (
            ndimage.map_coordinates(values, coarse, np.float32, order=1) for values in (along + AXIS_MM[0], across)
        )
        return cls(neck, along, across, pixel_mm, rng)

    def texture(self, down_mm: float, back_mm: float) -> np.ndarray:
        """Smooth noise of unit deviation."""
        white = self.rng.standard_normal(self.along.shape, np.float32)
        field = ndimage.gaussian_filter(white, np.divide((down_mm, back_mm), self.pixel_mm), truncate=2.5)
        return field / field.std()

    def within(self, margin_mm: np.ndarray) -> np.ndarray:
        return np.clip(0.5 + margin_mm / self.pixel_mm, 0, 1)

    def strip(self, front: np.ndarray | float, back: np.ndarray | float) -> np.ndarray:
        return np.maximum(self.within(self.across - front) - self.within(self.across - back), 0)

    def oval(self, along: float, across: float, height: float, depth: float, droop: float = 0.0) -> np.ndarray:
        """How far inside an oval with these half axes each pixel lies, roughly. `droop` lowers its back end."""
        back = self.across - across
        down = self.along - along - droop * back
        radius = np.sqrt((down / height) ** 2 + (back / depth) ** 2) + 1e-6
        return (1 - radius) * radius / (np.sqrt((down / height**2) ** 2 + (back / depth**2) ** 2) + 1e-6)

    def bone(self, margin_mm: np.ndarray, marrow: np.ndarray, half_width_mm: float) -> Layer:
        """Marrow in a dark shell."""
        return Layer(mix(LIGAMENT, marrow, self.within(margin_mm)), self.within(margin_mm + 1.1), half_width_mm)

    def rounded(self, front: np.ndarray, back: np.ndarray, half_width_mm: np.ndarray | float) -> np.ndarray:
        """The half width of a tube between two edges. It is a little square, so that a slice sees its true depth."""
        reach = np.abs(2 * self.across - front - back) / (back - front + 2 * self.pixel_mm)
        return half_width_mm * np.cbrt(np.maximum(1 - reach**3, 0))


class PlainDrawing(Drawing):
    """For cuts across the neck, in which a sagittal texture would show as stripes."""

    def texture(self, down_mm: float, back_mm: float) -> np.ndarray:
        return np.zeros(self.along.shape, np.float32)


def mix(under: np.ndarray | float, over: np.ndarray | float, share: np.ndarray | float) -> np.ndarray:
    return np.asarray(under + (over - under) * share)


def soft_tissues(drawing: Drawing) -> list[Layer]:
    """Skin, fat and muscle, then the mouth and throat."""
    along, across = drawing.along, drawing.across
    grain, streaks = drawing.texture(0.7, 0.7), drawing.texture(5, 0.9)
    front, back = profile(SKIN_FRONT, along, 7), profile(SKIN_BACK, along, 12)
    fascia = back - profile(FAT_DEPTH, along) + 0.5 * drawing.texture(4, 4)
    fat = FAT * (1 + 0.03 * grain - 0.25 * bump(drawing.texture(1.6, 2.6), 0.3))
    signal = MUSCLE * (1 + 0.12 * grain) + 0.12 * np.clip(streaks - 0.7, 0, 1)
    marbling = np.clip(0.5 + 0.2 * drawing.texture(1, 5) + 0.04 * grain, 0, 1) * np.clip(
        (fascia - 6 - across) / 8, 0, 1
    )
    signal = mix(signal, fat, marbling * (across > 0))
    signal = mix(signal, fat, drawing.within(drawing.oval(15, 30, 19, 10, 0.5) + streaks))
    signal = mix(signal, fat, np.maximum(drawing.within(across - fascia), drawing.within(front + 5 - across)))
    signal = mix(signal, LIGAMENT, drawing.strip(fascia - 1.4, fascia))
    signal = mix(signal, 1.5 * MUSCLE, 1 - drawing.strip(front + 1.6, back - 1.6))

    pharynx = profile(AIRWAY_BACK, along, 5)
    airway = pharynx - profile(AIRWAY_DEPTH, along, 5)
    mucosa = GLAND * (0.85 + 0.12 * streaks)
    signal = mix(signal, mucosa, drawing.strip(airway - 3, pharynx + 2.2) * drawing.within(along + 26))
    signal = mix(signal, mucosa, drawing.within(drawing.oval(-25, -78, 11, 28, 0.2) + drawing.texture(2, 6)))
    tongue = drawing.oval(32, -73, 25, 31, 0.3)
    dorsum = np.clip((0.6 * (across + 73) - (along - 40)) / 15, 0, 1)
    fibres = 0.2 + 0.018 * grain + 0.025 * drawing.texture(1, 3) + 0.16 * bump(tongue, 7) * dorsum
    palate = drawing.oval(2, -64, 4.5, 22, 0.5)
    return [
        Layer(signal, drawing.strip(front, back), drawing.rounded(front, back, 62)),
        Layer(0, drawing.strip(airway, pharynx), drawing.rounded(airway, pharynx + 0.1, 10)),
        Layer(0, drawing.within(tongue + 2) * dorsum, 16),
        Layer(fibres, np.clip(0.5 + tongue / (8 - 7 * dorsum), 0, 1), 22),
        Layer(mucosa * 1.2, drawing.within(palate), 16),
        Layer(mucosa, drawing.within(drawing.oval(56, -43, 11, 1.6, -0.5)), 8),
    ]


def skull_and_arches(drawing: Drawing) -> list[Layer]:
    """The cerebellum in its cistern, the skull base, the arches of C1, and the spinous processes."""
    neck, along, across = drawing.neck, drawing.along, drawing.across
    marrow = MARROW * (1.15 + 0.1 * drawing.texture(0.8, 0.8))
    skull = drawing.oval(-58, 28, 48, 51, -0.2)
    cerebellum = drawing.oval(-39, 41, 23, 31, -0.3)
    spokes = np.arctan2(along + 44, across - 24)
    wobble = drawing.texture(2, 2)
    folia = bump(np.sin(12 * spokes + 0.35 * wobble), 0.7) * np.clip(1.2 - cerebellum / 22, 0, 1)
    brain = mix(CSF, mix(1.25 * CORD, 0.8, folia), drawing.within(cerebellum + 0.5 * wobble))
    brain = mix(brain, 1.3 * CORD + 0.3 * bump(wobble, 0.3), drawing.within(-along - 0.1 * across - 60))
    occiput = np.minimum(np.minimum(skull + 6, -1.2 - skull), across - 24)
    clivus = np.minimum(-15.5 + 0.42 * (along + 8) - across, 0.7 * (across + 16.5 - 1.0 * (along + 8)))
    processes = np.full_like(along, -np.inf)
    for vertebra, length in zip(neck.single_vertebrae, SPINOUS_LENGTHS_MM, strict=True):
        height = 5.5 if vertebra.top == 0 else 2.4 + length / 22
        process = drawing.oval(vertebra.bottom - 3 + 0.12 * length, 9.3 + length / 2, height, length / 2, 0.24)
        processes = np.maximum(processes, process)
    return [
        drawing.bone(occiput, marrow, 45),
        Layer(brain, drawing.within(skull) * (across > 0), 40),
        drawing.bone(clivus, 1.5 * marrow, 14),
        Layer(0.6 * FAT, drawing.within(drawing.oval(-4.5, -17, 2.5, 3.5)), 6),
        drawing.bone(np.maximum(drawing.oval(7, -27.5, 4.6, 2.2), drawing.oval(9, 16.5, 4.2, 3)), 1.3 * marrow, 14),
        drawing.bone(processes, marrow, 4 + 9 * bump(across - 9, 8)),
    ]


def column(drawing: Drawing) -> list[Layer]:
    """Bodies and discs between the longitudinal ligaments."""
    neck, along, across = drawing.neck, drawing.along, drawing.across
    upright = neck.upright(along, across)
    front, back = neck.walls(upright)
    share = (across - front) / np.maximum(back - front, 0.1)
    dome = neck.dome(share)
    tops, bottoms = np.array([(vertebra.top, vertebra.bottom) for vertebra in neck.vertebrae]).T
    index = np.clip(np.searchsorted(tops - DISC_RIM_MM / 2, upright) - 1, 0, None)
    below_top = upright - tops[index] - PLATE_DOME_MM[0] * dome * (index > 0)
    in_body = np.minimum(below_top, bottoms[index] - PLATE_DOME_MM[1] * dome - upright)
    grain = drawing.texture(0.7, 0.7)
    marrow = MARROW * (1 + 0.06 * grain + 0.05 * drawing.texture(3, 3))
    marrow = marrow * (1 - 0.45 * bump(upright - 22, 1.3) * bump(share - 0.5, 0.45))  # the dens' old growth plate
    hydration = drawing.rng.uniform(0.55, 1, len(tops))[np.clip(np.searchsorted(tops, upright) - 1, 0, None)]
    disc = mix(ANNULUS, NUCLEUS * hydration * (1 + 0.1 * grain), np.minimum(1.6 * bump(share - 0.52, 0.46), 1))
    disc = mix(LIGAMENT, disc, drawing.within(-in_body - 1.0) * (upright > tops[1] - 2 * DISC_RIM_MM))
    signal = mix(LIGAMENT, mix(disc, marrow, drawing.within(in_body)), drawing.strip(front, back))
    cover = drawing.strip(front - 1.6, np.maximum(back, WALL_MM) + 2) * drawing.within(upright + 1.6)
    half_width = np.interp(upright, [12, 26, 110, 200], [5.5, 11, 13, 15])
    return [Layer(signal, cover, drawing.rounded(front - 2, back + 6, half_width))]


def dura(drawing: Drawing) -> Layer:
    """The dark bed of the sac. Whatever a stenosis or a herniation takes of the sac shows as this."""
    neck, along = drawing.neck, drawing.along
    front, back = neck.healthy_sac(along)
    ligament = back + (1.3 + 1.4 * neck.at_discs(along, 7) * (along > 0))
    below_skull = np.maximum(drawing.within(along + 12), drawing.across < 0)
    half_width = drawing.rounded(front - 2.3, ligament + 1, profile(SAC_HALF_WIDTH, along) + 1.5)
    return Layer(LIGAMENT, drawing.strip(front - 1.3, ligament) * below_skull, half_width)


def draw(drawing: Drawing, signal_change: Mapping[str, float], aside_mm: np.ndarray, thickness_mm: float) -> np.ndarray:
    """Sagittal slices of a thickness, whose rows lie `aside_mm`, shape (slices, rows), from the midline."""
    layers = [*soft_tissues(drawing), *skull_and_arches(drawing), *column(drawing), dura(drawing)]
    signal = _layered(layers, aside_mm, thickness_mm)
    neck, along, across = drawing.neck, drawing.along, drawing.across
    sac_front, front, back, sac_back = neck.edges(along)
    cord = CORD * (1 + 0.025 * drawing.texture(3, 0.7) + 0.06 * bump(across + 0.5, 1.5))
    core = np.clip(2.5 * (1 - np.abs(2 * across - front - back) / (back - front)), 0, 1)
    rise = np.zeros_like(cord)
    for level, share in signal_change.items():
        rise += share * np.minimum(2 * bump(along - neck.position(level), LESION_REACH_MM), 1) * core

    # The sac and the cord are not layers: their edges change from one side of a slice to the other.
    near = (across > np.minimum(sac_front, neck.healthy_sac(along)[0]) - 2) & (across < sac_back + 2)
    part = Drawing(neck, along[near], across[near], drawing.pixel_mm, drawing.rng)
    taps = int(np.ceil(thickness_mm / TAP_MM))
    for picture, aside in zip(signal, aside_mm, strict=True):
        if np.abs(aside).min() - thickness_mm / 2 > SAC_HALF_WIDTH[0][1]:
            continue
        right = aside[np.nonzero(near)[0]] + ((np.arange(taps)[:, None] + 0.5) / taps - 0.5) * thickness_mm
        edges = neck.edges(part.along, right)
        in_cord = part.strip(edges[1], edges[2])
        in_csf = np.maximum(part.strip(edges[0], edges[3]) - in_cord, 0)
        bright = rise[near] * np.clip(2.5 * (1 - np.abs(right) / profile(CORD_HALF_WIDTH, part.along)), 0, 1)
        under = picture[near]
        picture[near] = (under + in_csf * (CSF - under) + in_cord * (cord[near] * (1 + bright) - under)).mean(0)
    return signal


def _layered(layers: list[Layer], aside_mm: np.ndarray, thickness_mm: float) -> np.ndarray:
    signal = np.zeros((len(aside_mm), *layers[0].cover.shape), np.float32)
    for layer in layers:
        maps = np.broadcast_arrays(layer.signal, layer.cover, layer.half_width_mm)
        (box,) = ndimage.find_objects((maps[1] > 0).astype(np.uint8), 1)
        if box is None:
            continue
        value, cover, half_width = (values[box].astype(np.float32) for values in maps)
        for picture, aside in zip(signal, np.abs(aside_mm[:, box[0], None]).astype(np.float32), strict=True):
            overlap = np.minimum(half_width - aside, thickness_mm / 2) + np.minimum(
                half_width + aside, thickness_mm / 2
            )
            picture[box] = mix(picture[box], value, cover * np.maximum(overlap, 0) / thickness_mm)
    return signal
