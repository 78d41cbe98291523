"""HTML and SVG elements. Text is escaped unless it is `Markup`, so a name from a file or sheet stays text."""

from collections.abc import Iterable
from html import escape
from typing import Any

import numpy as np

Colour = tuple[int, int, int]
VOID_ELEMENTS = frozenset({"meta", "img", "br", "input"})


class Markup(str):
    """Text that is HTML already."""


def join(*children: Any) -> Markup:
    """Text, markup and iterables of them, in a row. None is left out."""
    return Markup("".join(map(_text, children)))


def _text(child: Any) -> str:
    if isinstance(child, str):
        return child if isinstance(child, Markup) else escape(child, quote=False)
    if isinstance(child, Iterable):
        return join(*child)
    return "" if child is None else escape(str(child), quote=False)


def tag(element: str, /, *children: Any, **attributes: Any) -> Markup:
    """`tag("p", "text", class_="note")`. `_` in an attribute's name is `-`; one that is None is left out."""
    pairs = ""
    for name, value in attributes.items():
        if value is not None:
            text = f"{value:.1f}" if isinstance(value, float) else escape(str(value))
            pairs += f' {name.rstrip("_").replace("_", "-")}="{text}"'
    if element in VOID_ELEMENTS:
        return Markup(f"<{element}{pairs}>")
    return Markup(f"<{element}{pairs}>{join(*children)}</{element}>")


def css(colour: Colour) -> str:
    return "#{:02x}{:02x}{:02x}".format(*colour)


def svg_points(xy: np.ndarray) -> str:
    return " ".join(f"{x:.1f},{y:.1f}" for x, y in xy.tolist())
