"""Volume nodes to and from images.

Everything is worked out in the volume's own coordinates. What is made from it goes under the same transform, so a
transform changes where results are shown, and never what is measured.
"""

import json
import zlib
from dataclasses import replace
from typing import Any

import numpy as np
import slicer
import vtk
from slicer.i18n import tr as _
from vtk.util.numpy_support import vtk_to_numpy

from cordseg.errors import RefusedError
from cordseg.image import DiffusionImage, Image
from cordseg.io.gradients import rotated
from cordseg.io.stored import finite
from cordseg.mrml.nodes import Node, freeName, inMemory

READING = "cordseg.Reading"
"""The attribute that holds what our readers know of a scan and a volume node has no place for."""
SAME_PLACE_MM = 1e-3
"""Saving a scene may round a volume's geometry, but by far less than this."""
DIFFUSION_VOLUME = "vtkMRMLDiffusionWeightedVolumeNode"


def ijkToRas(volume: Node) -> np.ndarray:
    matrix = vtk.vtkMatrix4x4()
    volume.GetIJKToRASMatrix(matrix)
    return slicer.util.arrayFromVTKMatrix(matrix)


def readingOf(volume: Node) -> dict[str, Any]:
    """What our readers said of a volume. Empty if they did not read it."""
    return json.loads(volume.GetAttribute(READING) or "{}") | inMemory(volume).get(READING, {})


def voxelChecksum(image: Image) -> list[int]:
    return [*image.voxels.shape, zlib.crc32(np.ascontiguousarray(image.voxels.swapaxes(0, 2)).data)]


def isAsRead(volume: Node, image: Image) -> bool:
    """Whether `image`, which is the volume's, has not been changed or moved since our readers read it."""
    reading = readingOf(volume)
    return (
        reading.get("voxels") == voxelChecksum(image)
        and np.allclose(reading.get("bMatrices", 0), getattr(image, "b_matrices", 0))
        and np.allclose(reading["toRas"], image.to_ras, rtol=0, atol=SAME_PLACE_MM)
    )


def changeStamp(volume: Node) -> tuple[object, ...]:
    """Changes whenever `imageFromVolume` would give another image, and costs nothing to work out."""
    memory, data = inMemory(volume), volume.GetImageData()
    if memory.get("placed", (None,))[0] != volume.GetMTime():  # which a new name or display changes too
        memory["placed"] = volume.GetMTime(), ijkToRas(volume).tobytes() + _weighting(volume)
    return volume, data and data.GetMTime(), memory["placed"][1], id(memory.get(READING, {}).get("origin"))


def imageFromVolume(volume: Node) -> Image:
    """A copy of a scalar or diffusion-weighted volume. It has its origin as long as it is as it was read."""
    image, origin = _copyOf(volume), readingOf(volume).get("origin")
    return replace(image, origin=origin) if origin and isAsRead(volume, image) else image


def _copyOf(volume: Node) -> Image:
    if not volume.GetImageData() or not volume.GetImageData().GetPointData().GetScalars():
        raise RefusedError(_("This volume is empty. Choose another."))
    reading = readingOf(volume)
    voxels = np.array(slicer.util.arrayFromVolume(volume)).swapaxes(0, 2)
    common = {
        "voxels": finite(voxels, ijkToRas(volume)) if voxels.dtype.kind == "f" else voxels,
        "to_ras": ijkToRas(volume),
        "warnings": tuple(reading.get("warnings", ())),
        "source": reading.get("source", ""),
        "facing_known": reading.get("facingKnown", True),
    }
    if volume.IsA(DIFFUSION_VOLUME):
        # A node holds a b-value and a direction, which is less than the b-matrix that some scanners record.
        held, read = _bMatrices(volume), np.reshape(reading.get("bMatrices", []), (-1, 3, 3))
        unchanged = read.shape == held.shape and np.allclose(_outer(*_principal(read)), held, rtol=1e-3, atol=1)
        return DiffusionImage(**common, b_matrices=_turned(read, volume) if unchanged else held)
    if common["voxels"].ndim != 3:
        raise RefusedError(_("This volume has several values in each voxel. Choose a grey-scale volume."))
    return Image(**common)


def _turned(bMatrices: np.ndarray, volume: Node) -> np.ndarray:
    """Hardening a transform turns a volume's axes, but not its gradients."""
    now = ijkToRas(volume)[:3, :3]
    before = np.array(readingOf(volume).get("axes", now))
    return bMatrices if np.allclose(before, now, atol=1e-5) else rotated(bMatrices, now @ np.linalg.inv(before))


def _weighting(volume: Node) -> bytes:
    """Changes whenever a diffusion volume's b-values, gradients or measurement frame do."""
    if not volume.IsA(DIFFUSION_VOLUME):
        return b""
    tables = map(vtk_to_numpy, (volume.GetBValues(), volume.GetDiffusionGradients()))
    return b"".join(array.tobytes() for array in (*tables, _measurementFrame(volume)))


def _measurementFrame(volume: Node) -> np.ndarray:
    frame = vtk.vtkMatrix4x4()
    volume.GetMeasurementFrameMatrix(frame)
    return slicer.util.arrayFromVTKMatrix(frame)[:3, :3]


def _bMatrices(volume: Node) -> np.ndarray:
    axes = _measurementFrame(volume)
    numbers = range(volume.GetNumberOfGradients())
    if len(numbers) != volume.GetImageData().GetNumberOfScalarComponents():
        raise RefusedError(_("This volume does not have a gradient for each of its images. Load it from its file."))
    gradients = np.array([volume.GetDiffusionGradient(n) for n in numbers]) @ (axes / np.linalg.norm(axes, axis=0)).T
    return _outer(np.array([volume.GetBValue(n) for n in numbers]), gradients)


def _outer(bValues: np.ndarray, directions: np.ndarray) -> np.ndarray:
    return np.einsum("n,ni,nj->nij", bValues, directions, directions)


def _principal(bMatrices: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return np.trace(bMatrices, axis1=1, axis2=2), np.linalg.eigh(bMatrices)[1][:, :, -1]


def addVolume(image: Image, name: str) -> Node:
    """A new node from which `imageFromVolume` gives the same image."""
    kind = DIFFUSION_VOLUME if isinstance(image, DiffusionImage) else "vtkMRMLScalarVolumeNode"
    volume = slicer.mrmlScene.AddNewNodeByClass(kind, freeName(name))
    if isinstance(image, DiffusionImage):
        volume.SetNumberOfGradients(len(image.b_matrices))
        for number, (b, direction) in enumerate(zip(*_principal(image.b_matrices), strict=True)):
            volume.SetBValue(number, b)
            volume.SetDiffusionGradient(number, direction * (b > 0))
    updateVolume(volume, image.voxels, image.to_ras)
    setReading(volume, image)
    return volume


def setReading(volume: Node, image: Image) -> None:
    """Keep all of an image that its volume has no place for. The origin stays in memory."""
    reading: dict[str, Any] = {"warnings": image.warnings, "source": image.source, "facingKnown": image.facing_known}
    if isinstance(image, DiffusionImage):
        reading |= {"bMatrices": image.b_matrices.tolist(), "axes": image.to_ras[:3, :3].tolist()}
    addToReading(volume, **reading, voxels=voxelChecksum(image), toRas=image.to_ras.tolist())
    addToReading(volume, saved=False, origin=image.origin)


def addToReading(volume: Node, saved: bool = True, **values: object) -> None:
    if saved:
        volume.SetAttribute(READING, json.dumps(json.loads(volume.GetAttribute(READING) or "{}") | values, default=str))
    else:
        inMemory(volume).setdefault(READING, {}).update(values)


def updateVolume(volume: Node, voxels: np.ndarray, toRas: np.ndarray) -> None:
    """Fill a volume node with `voxels[i, j, k]`, or `voxels[i, j, k, n]` if it is a vector or diffusion volume."""
    if voxels.dtype.kind in "iu" and voxels.dtype.itemsize == 8:  # which Slicer's volumes cannot hold
        voxels = voxels.astype(float)
    elif voxels.dtype == bool:
        voxels = voxels.view(np.uint8)
    volume.SetIJKToRASMatrix(slicer.util.vtkMatrixFromArray(toRas))
    slicer.util.updateVolumeFromArray(volume, voxels.swapaxes(0, 2))
    volume.CreateDefaultDisplayNodes()
    if volume.GetSaveWithScene():
        keepSliceOrder(volume)


def keepSliceOrder(volume: Node) -> None:
    """Slicer would otherwise reverse the slices of a left-handed volume when its scene is opened again."""
    volume.AddDefaultStorageNode()
    if volume.GetStorageNode().IsA("vtkMRMLVolumeArchetypeStorageNode"):
        volume.GetStorageNode().SetForceRightHandedIJKCoordinateSystem(False)
