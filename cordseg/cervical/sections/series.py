"""The cord in an axial series: found in each slice, followed from one to the next, and outlined."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import ndimage

from cordseg.cervical.measures.grading import TOUCHING_MM
from cordseg.cervical.plane import finite
from cordseg.cervical.sections import edits, network, outlines
from cordseg.cervical.sections.stack import AXIAL, CUT_OFF, FAINT, LOST, UNLIKE, Sections, see
from cordseg.edited_mask import EditedMask
from cordseg.errors import RefusedError
from cordseg.grids import Reorientation
from cordseg.image import AngledImage, Image, Point, transform

SLAB_AXES_RAS = np.array([[1.0, 0, 0], [0, -1, 0], [0, 0, -1]])
"""Right, back and down."""
COARSEST_PIXEL_MM, FIELD_MM, MOST_SLICES = 1.5, (25, 700), 1000
THINNEST_SLICE_MM, TALLEST_SLAB_MM = 1.9, 70.0
"""Thinner slices make a 3D scan, if they reach far enough to count the levels in."""
PEAKS, LEAST_LOG_ODDS = 3, -5.0
"""A slice offers its likeliest places and its neighbours'. One that shows no cord costs no more than this."""
STEEPEST_SLOPE, SHIFT_MM = 0.6, 2.0
"""Between slices the cord may run this far off their normal, and the patient may move. More costs its square."""
JUMP_COST = 12.0
CLICK_LOG_ODDS = 1e3
AREA_STEP = 1.25
"""The cord's area changes by less than this factor from slice to slice, unless something presses on it."""
OUTSIDE_SLICES = 3
"""A corrected point may lie this far beyond a slab: a single slice may not say how thick it is."""


@dataclass(frozen=True, eq=False)
class Slab:
    """A view of an image with axes (right, back, down). Points in a slice are millimetres from its first pixel."""

    image: Image

    @cached_property
    def orientation(self) -> Reorientation:
        return Reorientation.towards(SLAB_AXES_RAS, self.image.to_ras)

    @cached_property
    def voxels(self) -> np.ndarray:
        return self.orientation.view(self.image.voxels)

    @cached_property
    def to_ras(self) -> np.ndarray:
        return self.orientation.to_ras(self.image.to_ras, self.image.shape)

    @cached_property
    def spacing_mm(self) -> np.ndarray:
        return np.linalg.norm(self.to_ras[:3, :3], axis=0)

    @property
    def size_mm(self) -> np.ndarray:
        return np.array(self.voxels.shape[:2]) * self.spacing_mm[:2]

    def resampled(self, pixels: np.ndarray, right_mm: np.ndarray, back_mm: np.ndarray) -> np.ndarray:
        """One slice on an even grid, averaged where the grid is coarser. Past its border, values are the border's."""
        box, weights = [], []
        for positions_mm, count, pixel_mm in zip((right_mm, back_mm), pixels.shape, self.spacing_mm, strict=False):
            index = np.clip(positions_mm / pixel_mm, 0, count - 1)
            reach = max(0.75 * (positions_mm[1] - positions_mm[0]) / pixel_mm, 1)
            box.append(slice(max(int(index[0] - reach), 0), min(int(index[-1] + reach) + 1, count)))
            tent = np.maximum(reach - np.abs(index[:, None] - np.r_[box[-1]]), 0).astype(np.float32)
            weights.append(tent / tent.sum(1, keepdims=True))
        return weights[0] @ finite(pixels[tuple(box)]) @ weights[1].T

    def patch(self, pixels: np.ndarray, middle_mm: np.ndarray) -> np.ndarray:
        return self.resampled(pixels, middle_mm[0] + outlines.RIGHT_MM, middle_mm[1] + outlines.BACK_MM)


def is_axial(image: Image | AngledImage) -> bool:
    """Whether a scan has too little height, or slices too thick from head to foot, to be read in the sagittal plane."""
    slab = Slab(image.slabs[0])
    (right_mm, back_mm, down_mm), (wide, deep, count) = slab.spacing_mm, slab.voxels.shape
    in_slices = down_mm >= THINNEST_SLICE_MM and down_mm >= 1.5 * max(right_mm, back_mm)
    slab_of_volume = count * down_mm < TALLEST_SLAB_MM and max(right_mm, back_mm) <= COARSEST_PIXEL_MM
    return len(image.slabs) > 1 or bool(
        min(wide, deep) > 1 and slab.image.facing_known and (in_slices or slab_of_volume)
    )


def _unlike_neighbours(cord: np.ndarray, canal: np.ndarray, trusted: np.ndarray) -> np.ndarray:
    """The slices whose cord is far smaller than in the next on both sides, although CSF lies all around it."""
    numbers = np.flatnonzero(trusted)
    area = outlines.areas(cord[numbers])
    (wall, rear), (_, front, back) = outlines.edges_at(canal, cord[:, 0]), np.moveaxis(cord, 1, 0)
    free = np.minimum(front - wall, rear - back).min(1)[numbers] > TOUCHING_MM
    small = AREA_STEP * area[1:-1] < np.minimum(area[:-2], area[2:])
    return numbers[1:-1][small & free[1:-1]]


class AxialSeries:
    """Its slices, and its sections, are numbered slab by slab."""

    def __init__(self, image: Image | AngledImage) -> None:
        self.slabs = [Slab(slab) for slab in image.slabs]
        self.slices = [(slab, n) for slab in self.slabs for n in range(slab.voxels.shape[2])]
        for slab in self.slabs:
            pixel_mm, size_mm = slab.spacing_mm[:2], slab.size_mm
            fits = pixel_mm.max() <= COARSEST_PIXEL_MM and (size_mm == size_mm.clip(*FIELD_MM)).all()
            if not fits or len(self.slices) > MOST_SLICES:
                raise RefusedError(
                    f"The axial series has {len(self.slices)} slices of {size_mm[0]:.4g} x {size_mm[1]:.4g} mm, with "
                    f"pixels of {pixel_mm[0]:.2g} x {pixel_mm[1]:.2g} mm. Use one with at most {MOST_SLICES} slices of "
                    f"{FIELD_MM[0]} to {FIELD_MM[1]} mm and pixels of at most {COARSEST_PIXEL_MM} mm."
                )
        self.corners = np.array([transform(slab.to_ras, np.array([0, 0, n])) for slab, n in self.slices])
        self.axes = np.array([(slab.to_ras[:3, :2] / slab.spacing_mm[:2]).T for slab, _ in self.slices])
        self.normals = np.cross(self.axes[:, 0], self.axes[:, 1])
        self._outlined: dict[tuple[int, ...], tuple] = {}

    @cached_property
    def _log_odds(self) -> list[np.ndarray]:
        """For each slice, that the cord's centre lies in each of the finder's pixels."""
        maps: list[np.ndarray] = []
        for slab in self.slabs:
            counts = (slab.size_mm / network.FINDER_PIXEL_MM).astype(int)
            grid = [np.arange(count) * network.FINDER_PIXEL_MM for count in counts]
            pictures = np.array([slab.resampled(pixels, *grid) for pixels in np.moveaxis(slab.voxels, 2, 0)])
            padded = np.pad(pictures, [(0, 0), *((0, -count % network.SIDE_MULTIPLE) for count in counts)], "edge")
            maps += list(network.cord_centres(padded)[:, : counts[0], : counts[1]])
        return maps

    @cached_property
    def _peaks(self) -> np.ndarray:
        """The likeliest places in each slice, in RAS, shape (slices, PEAKS, 3)."""
        places = np.zeros((len(self.slices), PEAKS, 2))
        for found, log_odds in zip(places, self._log_odds, strict=True):
            left = log_odds.copy()
            for place in found:
                i, j = place[:] = np.unravel_index(left.argmax(), left.shape)
                left[max(i - 4, 0) : i + 5, max(j - 4, 0) : j + 5] = -np.inf
        return self.corners[:, None] + (places * network.FINDER_PIXEL_MM) @ self.axes

    def _slice_of(self, ras: np.ndarray) -> int:
        return int(np.abs(((ras - self.corners) * self.normals).sum(1)).argmin())

    def check_points(self, points: Sequence[Point]) -> None:
        for point in np.reshape(points, (-1, 3)):
            slab, _ = self.slices[self._slice_of(point)]
            index = transform(np.linalg.inv(slab.to_ras), point)
            if (np.abs(index - index.clip(0, np.array(slab.voxels.shape) - 1)) > [1, 1, OUTSIDE_SLICES]).any():
                raise RefusedError(
                    f"The corrected point at ({point[0]:.1f}, {point[1]:.1f}, {point[2]:.1f}) lies outside the axial "
                    "series. Points are in RAS millimetres."
                )

    def _followed(self, clicks: dict[int, np.ndarray]) -> np.ndarray:
        """A point of the cord in each slice, shape (slices, 2): the likeliest chain of places that lie in a line."""
        peaks = self._peaks.copy()
        for n, click in clicks.items():
            peaks[n] = click
        numbers = np.arange(len(peaks))
        offered = np.concatenate([peaks[np.clip(numbers + step, 0, numbers[-1])] for step in (0, -1, 1)], 1)
        places = (offered - self.corners[:, None]) @ self.axes.transpose(0, 2, 1)
        in_patient = self.corners[:, None] + places @ self.axes
        total, came_from = np.zeros(3 * PEAKS), []
        for n in range(len(peaks)):
            steps = in_patient[n, :, None] - in_patient[max(n - 1, 0)]
            allowed_mm = STEEPEST_SLOPE * np.abs(steps @ self.normals[n]) + SHIFT_MM
            excess_mm = np.maximum(np.linalg.norm(steps @ self.axes[n].T, axis=2) - allowed_mm, 0)
            options = total - np.minimum((excess_mm / SHIFT_MM) ** 2, JUMP_COST)
            came_from.append(options.argmax(1))
            index = places[n].T / network.FINDER_PIXEL_MM
            log_odds = ndimage.map_coordinates(self._log_odds[n], index, order=1, cval=-CLICK_LOG_ODDS)
            total = options.max(1) + np.maximum(log_odds, LEAST_LOG_ODDS) + 0.01 * log_odds
            total[0] += CLICK_LOG_ODDS * (n in clicks)
        chosen = [total.argmax()]
        for earlier in came_from[:0:-1]:
            chosen.append(earlier[chosen[-1]])
        return places[numbers, chosen[::-1]]

    def _patches(self, numbers: Sequence[int], middles_mm: np.ndarray) -> np.ndarray:
        chosen = [self.slices[n] for n in numbers]
        return np.array([slab.patch(slab.voxels[..., k], at) for (slab, k), at in zip(chosen, middles_mm, strict=True)])

    def sections(self, clicks: Sequence[Point] = ()) -> Sections:
        """A section for each slice. Only the slices whose place a click has changed are outlined anew."""
        clicked = {self._slice_of(point): point for point in np.reshape(clicks, (-1, 3))}
        places_mm = self._followed(clicked)
        keys = [(n, *place) for n, place in enumerate(np.rint(1000 * places_mm).astype(int).tolist())]
        if new := [key for key in keys if key not in self._outlined]:
            numbers, middles_mm = [key[0] for key in new], np.array(new)[:, 1:] / 1000
            # Centred on a first outline, the second does not depend on where the finder or the user pointed.
            middles_mm += outlines.centres(see(self._patches(numbers, middles_mm)).cord)
            # Between two pixels of the scan, interpolation blurs nothing if those are the size of a patch's.
            pixel_mm = np.array([self.slices[n][0].spacing_mm[:2] for n in numbers])
            middles_mm = (np.floor(middles_mm / pixel_mm) + 0.5) * pixel_mm
            patches = self._patches(numbers, middles_mm)
            seen = see(patches, mirrored_too=True)
            rows = zip(middles_mm, patches, seen.cord, seen.canal, seen.flags, seen.canal_seen, strict=True)
            self._outlined.update(zip(new, rows, strict=True))
        middles_mm, patches, cord, canal, flags, canal_seen = map(
            np.array, zip(*(self._outlined[key] for key in keys), strict=True)
        )
        flags, sizes_mm = flags.astype(object), np.array([slab.size_mm for slab, _ in self.slices])

        def in_view(shapes: np.ndarray) -> np.ndarray:
            points = outlines.polygons(shapes) + middles_mm[:, None]
            return ((points > 0) & (points < sizes_mm[:, None] - 1)).all((1, 2))

        flags[(flags == "") & ~in_view(cord)] = CUT_OFF
        flags[_unlike_neighbours(cord, canal, flags == "")] = UNLIKE
        flags[[n for n in clicked if flags[n] == LOST]] = FAINT  # The usual outline is then there to be dragged.
        return Sections(
            plane=AXIAL,
            origins=self.corners + (middles_mm[:, None] @ self.axes)[:, 0],
            axes=self.axes,
            pictures=patches,
            cord=cord,
            canal=canal,
            flags=flags,
            canal_seen=canal_seen & in_view(canal),
        )

    def _middles_mm(self, sections: Sections) -> np.ndarray:
        return (self.axes @ (sections.origins - self.corners)[..., None])[..., 0]

    def _filled(self, n: int, outline: np.ndarray, middle_mm: np.ndarray) -> np.ndarray:
        """The pixels of a slice whose centres lie inside an outline."""
        slab = self.slices[n][0]
        right_mm, back_mm = (np.arange(slab.voxels.shape[a]) * slab.spacing_mm[a] - middle_mm[a] for a in (0, 1))
        front, back = outlines.edges_at(outline[None], right_mm[None])[:, 0, :, None]
        return (back_mm >= front) & (back_mm < back)

    def masks(self, sections: Sections, shapes: np.ndarray) -> list[np.ndarray]:
        """The sections' `cord` or `canal` on the grid of each slab."""
        masks = {slab: np.zeros(slab.image.shape, bool, order="F") for slab in self.slabs}
        middles_mm = self._middles_mm(sections)
        for n in np.flatnonzero(sections.flags != LOST).tolist():
            slab, k = self.slices[n]
            slab.orientation.view(masks[slab])[..., k] = self._filled(n, shapes[n], middles_mm[n])
        return list(masks.values())

    def slab_of(self, mask: EditedMask) -> Slab:
        """The slab that a mask was painted on: that on whose voxels its own lie, or else the nearest."""
        corners = np.array(mask.origin) + np.vstack([np.zeros(3), np.array(mask.steps) * np.c_[list(mask.shape)]])

        def misfit(slab: Slab) -> float:
            index = transform(np.linalg.inv(slab.to_ras), corners)
            outside = np.abs(index[0] - index[0].clip(0, np.array(slab.voxels.shape) - 1)).sum()
            return float(np.abs(index - np.rint(index)).sum() + outside)

        return min(self.slabs, key=misfit)

    def painted(self, sections: Sections, drawn: Sections, is_cord: bool, mask: EditedMask) -> Sections:
        """The slices in which a mask differs from the outline `drawn` are outlined from it; the others keep theirs."""
        slab = self.slab_of(mask)
        given = slab.orientation.view(mask.on_grid(slab.image.shape, slab.image.to_ras))
        shapes = drawn.cord if is_cord else drawn.canal
        drawn_at_mm, middles_mm = self._middles_mm(drawn), self._middles_mm(sections)
        moves, changed, shares = np.zeros((len(sections), 2)), [], []
        for n, (own, k) in enumerate(self.slices):
            if own is not slab:
                continue
            pixels = given[..., k]
            if np.array_equal(pixels, self._filled(n, shapes[n], drawn_at_mm[n]) & (drawn.flags[n] != LOST)):
                continue
            if pixels.any() and (is_cord or sections.flags[n] == LOST):  # It may have been painted elsewhere.
                move = np.median(np.argwhere(pixels), 0) * slab.spacing_mm[:2] - middles_mm[n]
                moves[n] = move if np.abs(move).max() > -outlines.BACK_MM[0] / 3 else 0
            changed.append(n)
            shares.append(slab.patch(pixels, middles_mm[n] + moves[n]))
        if not changed:
            return sections
        pictures = sections.pictures.copy()
        pictures[changed] = self._patches(changed, (middles_mm + moves)[changed])
        moved = replace(sections, origins=sections.to_ras(moves[:, None])[:, 0], pictures=pictures)
        return edits.painted(moved, is_cord, np.array(changed), np.array(shares))
