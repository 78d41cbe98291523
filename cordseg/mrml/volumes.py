"""Volume nodes to and from images.

Everything is worked out in the volume's own coordinates. What is made from it goes under the same transform, so a
transform changes where results are shown, and never what is measured.
"""

import json
from typing import Any

import numpy as np
import slicer
import vtk
from slicer.i18n import tr as _

from cordseg.errors import RefusedError
from cordseg.image import DiffusionImage, Image

Node = Any
"""An MRML node. Slicer's classes have no type stubs."""

READING = "cordseg.Reading"
"""The attribute that holds what our readers know of a scan and a volume node has no place for."""
DIFFUSION_VOLUME = "vtkMRMLDiffusionWeightedVolumeNode"


def ijkToRas(volume: Node) -> np.ndarray:
    matrix = vtk.vtkMatrix4x4()
    volume.GetIJKToRASMatrix(matrix)
    return slicer.util.arrayFromVTKMatrix(matrix)


def toWorld(node: Node, points: Any) -> np.ndarray:
    """Where points of shape (n, 3), in a node's own coordinates, are shown."""
    world = np.zeros((len(points), 3))
    for point, shown in zip(points, world, strict=True):
        node.TransformPointToWorld(point, shown)
    return world


def fromWorld(node: Node, point: Any) -> np.ndarray:
    own = np.zeros(3)
    node.TransformPointFromWorld(point, own)
    return own


def readingOf(volume: Node) -> dict[str, Any]:
    return json.loads(volume.GetAttribute(READING) or "{}")


def imageFromVolume(volume: Node) -> Image:
    """A copy of a scalar or diffusion-weighted volume."""
    if not volume.GetImageData() or not volume.GetImageData().GetPointData().GetScalars():
        raise RefusedError(_("This volume is empty. Choose another."))
    reading = readingOf(volume)
    common = {
        "voxels": slicer.util.arrayFromVolume(volume).copy().swapaxes(0, 2),
        "to_ras": ijkToRas(volume),
        "warnings": tuple(reading.get("warnings", ())),
        "source": reading.get("source", ""),
        "facing_known": reading.get("facingKnown", True),
    }
    if volume.IsA(DIFFUSION_VOLUME):
        return DiffusionImage(**common, b_matrices=np.array(reading.get("bMatrices") or _bMatrices(volume)))
    if common["voxels"].ndim != 3:
        raise RefusedError(_("This volume has several values in each voxel. Choose a grey-scale volume."))
    return Image(**common)


def _bMatrices(volume: Node) -> np.ndarray:
    frame = vtk.vtkMatrix4x4()
    volume.GetMeasurementFrameMatrix(frame)
    axes = slicer.util.arrayFromVTKMatrix(frame)[:3, :3]
    numbers = range(volume.GetNumberOfGradients())
    if len(numbers) != volume.GetImageData().GetNumberOfScalarComponents():
        raise RefusedError(_("This volume does not have a gradient for each of its images. Load it from its file."))
    gradients = np.array([volume.GetDiffusionGradient(n) for n in numbers]) @ (axes / np.linalg.norm(axes, axis=0)).T
    return np.einsum("n,ni,nj->nij", [volume.GetBValue(n) for n in numbers], gradients, gradients)


def addVolume(image: Image, name: str, **reading: Any) -> Node:
    """A new node from which `imageFromVolume` gives the same image. Further keywords are kept for `readingOf`."""
    diffusion = isinstance(image, DiffusionImage)
    kind = DIFFUSION_VOLUME if diffusion else "vtkMRMLScalarVolumeNode"
    volume = slicer.mrmlScene.AddNewNodeByClass(kind, slicer.mrmlScene.GenerateUniqueName(name))
    reading |= {"warnings": image.warnings, "source": image.source, "facingKnown": image.facing_known}
    if isinstance(image, DiffusionImage):
        reading["bMatrices"] = image.b_matrices.tolist()
        directions = np.linalg.eigh(image.b_matrices)[1][:, :, -1]
        volume.SetNumberOfGradients(len(directions))
        for number, (b, direction) in enumerate(zip(image.b_values, directions, strict=True)):
            volume.SetBValue(number, b)
            volume.SetDiffusionGradient(number, direction * (b > 0))
    volume.SetAttribute(READING, json.dumps(reading, default=str))
    updateVolume(volume, image.voxels, image.to_ras)
    return volume


def updateVolume(volume: Node, voxels: np.ndarray, toRas: np.ndarray) -> None:
    """Fill a volume node with `voxels[i, j, k]`, or `voxels[i, j, k, n]` if it is a vector or diffusion volume."""
    if voxels.dtype.kind in "iu" and voxels.dtype.itemsize == 8:  # which Slicer's volumes cannot hold
        voxels = voxels.astype(float)
    elif voxels.dtype == bool:
        voxels = voxels.view(np.uint8)
    volume.SetIJKToRASMatrix(slicer.util.vtkMatrixFromArray(toRas))
    slicer.util.updateVolumeFromArray(volume, voxels.swapaxes(0, 2))
    volume.CreateDefaultDisplayNodes()
    keepSliceOrder(volume)


def keepSliceOrder(volume: Node) -> None:
    """Slicer would otherwise reverse the slices of a left-handed volume when its scene is opened again."""
    volume.AddDefaultStorageNode()
    if volume.GetStorageNode().IsA("vtkMRMLVolumeArchetypeStorageNode"):
        volume.GetStorageNode().SetForceRightHandedIJKCoordinateSystem(False)
