"""From outlines to segments on the input's grid, and from a mask back to edges."""

import numpy as np
from scipy import ndimage

from cordseg.cervical import curves
from cordseg.cervical.anatomy import Anatomy, Edges
from cordseg.cervical.plane import Plane, finite
from cordseg.cervical.segments import (
    CANAL,
    CANAL_SEGMENT,
    CORD,
    CORD_SEGMENT,
    SIGNAL_CHANGE_SEGMENT,
    body_segment,
    disc_segment,
)
from cordseg.edited_mask import EditedMask
from cordseg.errors import RefusedError
from cordseg.image import Image
from cordseg.result import Segmentation

MASK_IMAGES = {"cord_mask": CORD, "canal_mask": CANAL}
"""The images that may come with the scan, and the segment that each is a mask of."""
PATH_SMOOTHING_MM = 5.0
REACH_MM = 25.0
"""How far to each side of the path, and beyond its ends, a mask is looked for."""
STEP_MM = 0.5
SAMPLES_PER_PIXEL = 4
STRAY_SHARE = 0.05
"""An island smaller than this share of the largest is a slip of the brush."""
CUT_SLOPE = 0.5
"""At a mask's end, depth that grows faster than this is the slanting cut, not the anatomy."""
CUT_BASE_MM = 2.0
"""The length over which that slope is taken."""


def rasterise(anatomy: Anatomy) -> Segmentation:
    """The pixels whose centres lie inside each outline, each row in the slice nearest to the midsagittal surface."""
    plane = anatomy.plane
    cord, canal = (curves.band(edges.anterior, edges.posterior) for edges in (anatomy.cord, anatomy.canal))
    shapes = [(CORD_SEGMENT, cord), (CANAL_SEGMENT, canal)]
    for value, body in enumerate(anatomy.bodies, 1):
        shapes.append((body_segment(body.name, value), body.outline))
    for value, disc in enumerate(anatomy.discs, len(anatomy.bodies) + 1):
        shapes.append((disc_segment(disc.name, value), disc.outline))
    shapes += [(SIGNAL_CHANGE_SEGMENT, curves.band(s.edges.anterior, s.edges.posterior)) for s in anatomy.lesions]

    pictures = np.zeros((shapes[-1][0].layer + 1, *plane.pixels.shape), np.uint8)
    for segment, outline in reversed(shapes):  # where a disc and a body overlap, the body wins
        pictures[segment.layer][curves.fill(outline, plane.pixels.shape, plane.pixel_mm)] = segment.value
    layers = tuple(np.zeros(plane.stack.image.shape, np.uint8, order="F") for _ in pictures)
    for layer, picture in zip(layers, pictures, strict=True):
        plane.stack.view(layer)[_nearest_slices(plane), np.arange(len(picture))] = picture
    return Segmentation(layers, tuple(dict.fromkeys(segment for segment, _ in shapes)))


def mask_from_image(name: str, mask: Image, scan: Image) -> EditedMask:
    """Another tool's mask or map of probabilities, on any grid. What is over half of its greatest value is inside."""
    values = finite(mask.voxels)
    stored = EditedMask.from_array(name, values > max(values.max() / 2, 0), mask.to_ras)
    if not stored.on_grid(scan.shape, scan.to_ras).any():
        raise RefusedError(
            f"The mask of the {name.lower()} is empty, or lies outside the scan. Use one made from this scan."
        )
    return stored


def _nearest_slices(plane: Plane) -> np.ndarray:
    return np.rint(plane.slices).astype(int)


def edges_from_mask(mask: np.ndarray, plane: Plane, path: np.ndarray) -> Edges:
    """The outermost front and back edges, beside the path, of a boolean mask on the input's grid.

    Holes and small islands are ignored. Where the mask is interrupted, so are the edges' points.
    """
    picture = _without_strays(section(mask, plane))
    axis = curves.smooth(curves.resample(path, 1.0), PATH_SMOOTHING_MM)
    along = np.arange(-REACH_MM, curves.arc_length(axis)[-1] + REACH_MM, STEP_MM)
    step = plane.pixel_mm.min() / SAMPLES_PER_PIXEL
    across = np.arange(-REACH_MM, REACH_MM, step)
    index = np.moveaxis(curves.place(axis, along[:, None], across) / plane.pixel_mm, -1, 0)
    cover = ndimage.map_coordinates(picture, index, np.float32, order=1, mode="grid-constant")
    cover[:, [0, -1]] = 0

    pieces = []
    for (rows,) in ndimage.find_objects(ndimage.label((cover >= 0.5).any(1))[0]):
        front = across[0] + step * _first_rise(cover[rows])
        back = across[-1] - step * _first_rise(cover[rows, ::-1])
        whole = _without_cut_ends(back - front)
        if len(front[whole]):
            # Smoothing over one pixel takes out the mask's staircase.
            sides = ndimage.gaussian_filter1d(
                [front[whole], back[whole]], plane.pixel_mm.max() / STEP_MM, mode="nearest"
            )
            pieces.append(curves.place(axis, along[rows][whole], sides))
    if sum(piece.shape[1] for piece in pieces) < 2:
        raise RefusedError(
            "The mask is empty along the cord. Paint it in the midsagittal slice, or move the cord points."
        )
    return Edges(*np.concatenate(pieces, 1))


def patches(mask: np.ndarray, plane: Plane, path: np.ndarray) -> list[Edges]:
    """The front and back edge of each island that a mask has on the midsagittal surface, however small."""
    islands, count = ndimage.label(section(mask, plane), np.ones((3, 3)))
    found = []
    for island in range(1, count + 1):
        along_mm, across_mm = curves.locate(path, np.argwhere(islands == island) * plane.pixel_mm)
        half_mm = plane.pixel_mm.max() / 2
        rows_mm = np.linspace(along_mm.min() - half_mm, along_mm.max() + half_mm, 2 + int(np.ptp(along_mm)))
        beside = np.abs(along_mm - rows_mm[:, None]) <= 2 * half_mm
        sides_mm = [side * (np.where(beside, side * across_mm, -np.inf).max(1) + half_mm) for side in (-1, 1)]
        found.append(Edges(*curves.place(path, rows_mm, np.array(sides_mm))))
    return found


def section(mask: np.ndarray, plane: Plane) -> np.ndarray:
    """The mask on the midsagittal surface. A row that is empty there is taken from the slice where it is fullest."""
    volume = plane.stack.view(np.asarray(mask, bool))
    rows, slices = np.arange(volume.shape[1]), _nearest_slices(plane)
    counts = np.count_nonzero(volume, axis=2)
    return volume[np.where(counts[slices, rows] > 0, slices, counts.argmax(0)), rows]


def _without_strays(picture: np.ndarray) -> np.ndarray:
    islands, _ = ndimage.label(picture, np.ones((3, 3)))
    sizes = np.bincount(islands[picture], minlength=1)
    return (picture & (sizes >= STRAY_SHARE * sizes.max())[islands]).astype(np.uint8)


def _first_rise(cover: np.ndarray) -> np.ndarray:
    """The fractional column at which each row, starting from nothing, first reaches one half."""
    rows, first = np.arange(len(cover)), (cover >= 0.5).argmax(1)
    outside, inside = cover[rows, first - 1], cover[rows, first]
    return first - (inside - 0.5) / (inside - outside)


def _without_cut_ends(depths: np.ndarray) -> slice:
    """A mask that ends along a row of pixels ends at a slant to the cord, which would pass for a stenosis."""
    base = round(CUT_BASE_MM / STEP_MM)
    slope = (depths[base:] - depths[:-base]) / CUT_BASE_MM
    if not len(slope):
        return slice(0)
    return slice(int((slope < CUT_SLOPE).argmax()), len(depths) - int((slope[::-1] > -CUT_SLOPE).argmax()))
