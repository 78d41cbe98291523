"""The visits' annotated pictures side by side, at one size, with a line from each vertebral body to itself."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from PIL import Image

from cordseg.report.figure import WHITE, Figure, Label, Line, Raster, label_places
from cordseg.report.markup import Markup, join
from cordseg.report.page import note
from cordseg.results import OVERLAY
from cordseg.visits.visit import Visit

LEVEL_PX, GAP_PX, HEADING_PX = 76, 40, 34
"""From one body to the next, between two pictures, and above them."""
MARGINS = np.array([[-1.5, -1.8], [3.6, 1.3]])
"""Around the bodies' centres, in levels: in front and above, then behind and below."""
AS_THEY_ARE_PX = 640
MAX_ACROSS = 4


def side_by_side(visits: Sequence[Visit]) -> Markup:
    pictures, places = [], []
    for visit in visits:
        with Image.open(visit.folder / OVERLAY) as picture:
            pictures.append(picture.convert("RGB"))
            places.append(label_places(picture))
    bodies = [row["level"] for row in visits[0].measurements if all(row["level"] in own for own in places)]
    bodies = [name for name in bodies if "-" not in name]
    if len(bodies) > 1:
        tiles, heights = _level_with_level(pictures, np.array([[own[name] for name in bodies] for own in places]))
        caption = "The pictures are brought to one size by their vertebral bodies. A line joins each body to itself."
    else:
        tiles = [one.resize((round(AS_THEY_ARE_PX * one.width / one.height), AS_THEY_ARE_PX)) for one in pictures]
        heights = np.empty((len(tiles), 0))
        caption = "The pictures are not lined up, since not every result says where its levels lie."
    rows = (slice(start, start + MAX_ACROSS) for start in range(0, len(visits), MAX_ACROSS))
    figures = (_row(tiles[row], heights[row], [visit.name for visit in visits[row]]) for row in rows)
    return join((figure.svg("The visits side by side") for figure in figures), note(caption))


def _level_with_level(pictures: Sequence[Image.Image], centres: np.ndarray) -> tuple[list[Image.Image], np.ndarray]:
    """Tiles of one size, and each body's y in each. `centres` is x and y in the pictures, shape (visits, bodies, 2)."""
    level_px = np.linalg.norm(np.diff(centres, axis=1), axis=2).mean(1)
    middles = centres.mean(1)
    in_levels = (centres - middles[:, None]) / level_px[:, None, None]
    box = np.array([in_levels.min((0, 1)), in_levels.max((0, 1))]) + MARGINS
    size = tuple(np.round((box[1] - box[0]) * LEVEL_PX).astype(int).tolist())
    tiles = [
        picture.crop(tuple((middle + box * own_px).round().ravel().tolist())).resize(size, Image.Resampling.BICUBIC)
        for picture, middle, own_px in zip(pictures, middles, level_px, strict=True)
    ]
    return tiles, (in_levels[..., 1] - box[0, 1]) * LEVEL_PX


def _row(tiles: Sequence[Image.Image], heights: np.ndarray, names: Sequence[str]) -> Figure:
    lefts = np.cumsum([0, *(tile.width + GAP_PX for tile in tiles)]).tolist()
    figure = Figure(lefts[-1] - GAP_PX, HEADING_PX + tiles[0].height)
    for tile, left, name in zip(tiles, lefts, names, strict=False):
        figure.rasters.append(Raster(tile, (left, HEADING_PX, left + tile.width, figure.height)))
        figure.labels.append(
            Label(left + tile.width / 2, HEADING_PX / 2, name, size=min(18, 1.7 * tile.width / len(name)))
        )
    for left, (earlier, later) in zip(lefts[1:], pairwise(heights + HEADING_PX), strict=False):
        xs = left + GAP_PX * np.array([-1.8, -1, 0, 0.8])
        for y0, y1 in zip(earlier, later, strict=True):
            figure.lines.append(Line(np.column_stack([xs, [y0, y0, y1, y1]]), WHITE, 1))
    return figure
