"""What holds for any MRML node."""

from typing import Any

import numpy as np
import slicer
from numpy.typing import ArrayLike

Node = Any
"""An MRML node, or another of Slicer's objects. Its classes have no type stubs."""
Colour = tuple[int, int, int]


def inMemory(node: Node) -> dict[str, Any]:
    """Values that last as long as the node, and that no saved scene holds."""
    return node.__dict__.setdefault("cordseg", {})


def toWorld(node: Node, points: ArrayLike) -> np.ndarray:
    """Where points of shape (n, 3), in a node's own coordinates, are shown."""
    own = np.asarray(points, float)
    world = np.zeros(own.shape)
    for point, shown in zip(own, world, strict=True):
        node.TransformPointToWorld(point, shown)
    return world


def fromWorld(node: Node, point: ArrayLike) -> np.ndarray:
    own = np.zeros(3)
    node.TransformPointFromWorld(point, own)
    return own


def freeName(name: str) -> str:
    """Slicer's unique names also avoid those of nodes that have gone."""
    return slicer.mrmlScene.GenerateUniqueName(name) if slicer.mrmlScene.GetFirstNodeByName(name) else name


def _withParts(node: Node) -> list[Node]:
    parts = (
        node.GetNthNodeReference(role, number)
        for role in ("display", "storage")
        for number in range(node.GetNumberOfNodeReferences(role))
    )
    return [node, *filter(None, parts)]


def setSaved(node: Node, saved: bool) -> None:
    """Whether a saved scene holds the node, with its display and storage nodes."""
    for part in _withParts(node):
        part.SetSaveWithScene(saved)


def removeNode(node: Node) -> None:
    """Remove a node with its display and storage nodes."""
    for part in _withParts(node):
        if slicer.mrmlScene.IsNodePresent(part):
            slicer.mrmlScene.RemoveNode(part)
