"""A scan with lines and labels on it, described once and drawn twice: as SVG for a page, and by Pillow for a PNG."""

import base64
import io
import json
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Any

import numpy as np
from PIL import Image, ImageDraw, ImageFont
from PIL.PngImagePlugin import PngInfo

from cordseg.report.markup import Colour, Markup, css, svg_points, tag

WHITE, BLACK = (255, 255, 255), (0, 0, 0)
OVERSAMPLING = 2
"""Pillow does not smooth lines, so they are drawn this many times larger and then reduced."""
SVG_ANCHORS = {"l": "start", "m": "middle", "r": "end"}
MIDDLE_TO_BASELINE = 0.35
"""As a share of a font's size."""
LABELS_KEY = "cordseg labels"


def encode(picture: Image.Image, form: str, labels: Sequence["Label"] = ()) -> bytes:
    """PNG or JPEG. A PNG keeps where its `labels` stand, for `label_places`.

    PNG's quickest setting is several times faster than its default, for a fifth more bytes.
    """
    buffer, notes = io.BytesIO(), PngInfo()
    if labels:
        notes.add_text(LABELS_KEY, json.dumps({one.text: np.round([one.x, one.y], 1).tolist() for one in labels}))
    picture.save(buffer, form, compress_level=1, quality=80, subsampling=0, pnginfo=notes)
    return buffer.getvalue()


def label_places(picture: Image.Image) -> dict[str, list[float]]:
    """The x and y, in pixels, of each label of a PNG that `encode` wrote."""
    return json.loads(picture.info.get(LABELS_KEY, "{}"))


def data_url(content: bytes, form: str) -> str:
    return f"data:image/{form.lower()};base64,{base64.b64encode(content).decode()}"


def grey_levels(values: np.ndarray, white: float, black: float = 0.0, gamma: float = 1.0) -> np.ndarray:
    share = np.clip((values - black) / (white - black or 1), 0, 1)
    return (255 * share**gamma).astype(np.uint8)


@cache
def _font(size: float) -> Any:
    return ImageFont.load_default(size)


@dataclass(frozen=True, eq=False)
class Raster:
    """A picture stretched over a box: left, top, right, bottom. A `blocky` one shows its pixels as squares."""

    picture: Image.Image
    box: tuple[int, int, int, int]
    blocky: bool = False


@dataclass(frozen=True, eq=False)
class Line:
    xy: np.ndarray
    colour: Colour
    width: float


@dataclass(frozen=True)
class Label:
    x: float
    y: float
    text: str
    colour: Colour = WHITE
    size: float = 16
    anchor: str = "m"
    """Whether `x` is the text's left, middle or right."""


@dataclass(frozen=True)
class Figure:
    """Positions are in pixels of the PNG, x to the right and y down. The page scales the SVG to fit."""

    width: int
    height: int
    rasters: list[Raster] = field(default_factory=list)
    lines: list[Line] = field(default_factory=list)
    labels: list[Label] = field(default_factory=list)

    def svg(self, description: str) -> Markup:
        parts = [tag("rect", width=self.width, height=self.height)]
        for raster in self.rasters:
            left, top, right, bottom = raster.box
            box = {"x": left, "y": top, "width": right - left, "height": bottom - top}
            url, style = data_url(encode(raster.picture, "PNG"), "PNG"), "blocky" if raster.blocky else None
            parts.append(tag("image", href=url, preserveAspectRatio="none", class_=style, **box))
        # The look is in attributes, since WeasyPrint does not apply a page's style to its drawings.
        for line in self.lines:
            pen = {"stroke": css(line.colour), "stroke_width": line.width, "stroke_linejoin": "round"}
            parts.append(tag("polyline", points=svg_points(line.xy), fill="none", **pen))
        for label in self.labels:
            place = {"x": float(label.x), "y": label.y + MIDDLE_TO_BASELINE * label.size}
            look = {"font_size": label.size, "font_weight": 600, "text_anchor": SVG_ANCHORS[label.anchor]}
            halo = {"stroke": css(BLACK), "stroke_width": 3, "stroke_linejoin": "round", "aria_hidden": "true"}
            parts.append(tag("text", label.text, **place, **look, **halo))
            parts.append(tag("text", label.text, **place, **look, fill=css(label.colour)))
        box_text = f"0 0 {self.width} {self.height}"
        return tag("svg", parts, viewBox=box_text, class_="scan", role="img", aria_label=description)

    def picture(self) -> Image.Image:
        canvas = Image.new("RGB", (self.width, self.height))
        for raster in self.rasters:
            left, top, right, bottom = raster.box
            resampling = Image.Resampling.NEAREST if raster.blocky else Image.Resampling.BICUBIC
            tile = raster.picture.resize((right - left, bottom - top), resampling)
            tile = tile.convert("RGBA") if tile.has_transparency_data else tile
            canvas.paste(tile, (left, top), tile if tile.mode == "RGBA" else None)
        for colour in dict.fromkeys(line.colour for line in self.lines):
            _draw_lines(canvas, [line for line in self.lines if line.colour == colour])
        pen = ImageDraw.Draw(canvas)
        for label in self.labels:
            font, anchor = _font(label.size), f"{label.anchor}m"
            text = unicodedata.normalize("NFKC", label.text)  # Pillow's font has no raised digits.
            pen.text((label.x, label.y), text, label.colour, font, anchor, stroke_width=2, stroke_fill=BLACK)
        return canvas


def _draw_lines(canvas: Image.Image, lines: list[Line]) -> None:
    """Smooth lines of one colour, through a mask that covers only them."""
    points, margin = np.concatenate([line.xy for line in lines]), max(line.width for line in lines)
    first = np.clip(points.min(0) - margin, 0, np.subtract(canvas.size, 1)).astype(int)
    last = np.clip(points.max(0) + margin + 1, first + 1, canvas.size).astype(int)
    mask = Image.new("L", tuple(((last - first) * OVERSAMPLING).tolist()))
    pen = ImageDraw.Draw(mask)
    for line in lines:
        pen.line(((line.xy - first) * OVERSAMPLING).ravel().tolist(), 255, round(line.width * OVERSAMPLING))
    canvas.paste(lines[0].colour, tuple(first.tolist()), mask.reduce(OVERSAMPLING))
