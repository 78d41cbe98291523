"""The visits' annotated pictures side by side, at one size, with a line from each vertebral body to itself."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from PIL import Image

from cordseg.report.figure import Figure, Label, Line, Raster
from cordseg.report.markup import Markup, join
from cordseg.report.page import note
from cordseg.results import OVERLAY
from cordseg.visits.visit import Visit

LEVEL_PX, GAP_PX, HEADING_PX = 90, 16, 34
"""From one body to the next, between two pictures, and above them."""
MARGINS = np.array([[-1.2, -1.6], [2.6, 1.0]])
"""Around the bodies' centres, in levels: in front and above, then behind and below."""
CLEAR_OF = (2.3, -0.6)
"""A joining line starts so many levels behind a body, clear of the canal, and ends in front of it in the next."""
LINE_COLOUR = (240, 228, 66)
AS_THEY_ARE_PX = 640
MAX_ACROSS = 4


def side_by_side(visits: Sequence[Visit]) -> Markup:
    pictures, places = [], [visit.label_places for visit in visits]
    for visit in visits:
        with Image.open(visit.folder / OVERLAY) as picture:
            pictures.append(picture.convert("RGB"))
    bodies = [level for level, row in visits[0].levels.items() if row["kind"] == "body"]
    bodies = [name for name in bodies if all(name in own for own in places)]
    if len(bodies) > 1:
        tiles, centres = _level_with_level(pictures, np.array([[own[name] for name in bodies] for own in places]))
        caption = "The pictures are brought to one size by their vertebral bodies. A line joins each body to itself."
    else:
        tiles = [one.resize((round(AS_THEY_ARE_PX * one.width / one.height), AS_THEY_ARE_PX)) for one in pictures]
        centres = np.empty((len(tiles), 0, 2))
        caption = "The pictures are not lined up, since not every result says where its levels lie."
    rows = (slice(start, start + MAX_ACROSS) for start in range(0, len(visits), MAX_ACROSS))
    figures = (_row(tiles[row], centres[row], [visit.name for visit in visits[row]]) for row in rows)
    return join((figure.svg("The visits side by side") for figure in figures), note(caption))


def _level_with_level(pictures: Sequence[Image.Image], centres: np.ndarray) -> tuple[list[Image.Image], np.ndarray]:
    """Tiles of one size, and the bodies' centres in them. Centres are x and y, of shape (visits, bodies, 2)."""
    level_px = np.linalg.norm(np.diff(centres, axis=1), axis=2).mean(1)
    middles = centres.mean(1)
    in_levels = (centres - middles[:, None]) / level_px[:, None, None]
    box = np.array([in_levels.min((0, 1)), in_levels.max((0, 1))]) + MARGINS
    width, height = np.round((box[1] - box[0]) * LEVEL_PX).astype(int).tolist()
    tiles = [
        picture.crop(tuple((middle + box * px).round().ravel().tolist())).resize((width, height))
        for picture, middle, px in zip(pictures, middles, level_px, strict=True)
    ]
    return tiles, (in_levels - box[0]) * LEVEL_PX


def _row(tiles: Sequence[Image.Image], centres: np.ndarray, names: Sequence[str]) -> Figure:
    *lefts, end = np.cumsum([0, *(tile.width + GAP_PX for tile in tiles)]).tolist()
    figure = Figure(end - GAP_PX, HEADING_PX + tiles[0].height)
    for tile, left, name in zip(tiles, lefts, names, strict=True):
        figure.rasters.append(Raster(tile, (left, HEADING_PX, left + tile.width, figure.height)))
        size = min(20, 1.7 * tile.width / len(name))
        figure.labels.append(Label(left + tile.width / 2, HEADING_PX / 2, name, size=size))
    for pair in pairwise(own + np.array([left, HEADING_PX]) for own, left in zip(centres, lefts, strict=True)):
        for ends in np.stack(pair, axis=1):
            figure.lines.append(Line(ends + LEVEL_PX * np.outer(CLEAR_OF, [1, 0]), LINE_COLOUR, 1))
    return figure
