"""A study's segmentation nodes, one for each grid. A segment's ID is its name in the result, so users may rename it."""

import zlib
from collections.abc import Collection, Mapping, Sequence

import numpy as np
import slicer
import vtk
from slicer.i18n import tr as _
from vtk.util.numpy_support import numpy_to_vtk, vtk_to_numpy

from cordseg.errors import RefusedError
from cordseg.grids import bounding_box
from cordseg.image import SCAN
from cordseg.mrml import editor
from cordseg.mrml.nodes import Node
from cordseg.mrml.study import Study
from cordseg.mrml.volumes import changeStamp, ijkToRas
from cordseg.result import Segment, Segmentation

SEGMENTATION = "Segmentation"
"""The role of the scan's node. Another grid's is `Segmentation.` and the grid's name."""
FILL_OPACITY = 0.2
LABEL_MAP = slicer.vtkSegmentationConverter.GetSegmentationBinaryLabelmapRepresentationName()
SURFACE = slicer.vtkSegmentationConverter.GetSegmentationClosedSurfaceRepresentationName()
WRITTEN = "WrittenSegments"
"""The key of each segment's checksum when it was last written or measured. A segment that differs has been edited."""


def key(grid: str, name: str) -> str:
    """What tells a segment from those of its name on other grids: `Spinal cord`, or `axial-2: Spinal cord`."""
    return name if grid == SCAN else f"{grid}: {name}"


def gridAndName(segmentKey: str) -> tuple[str, str]:
    grid, _colon, name = segmentKey.rpartition(": ")
    return grid or SCAN, name


def role(grid: str) -> str:
    return SEGMENTATION if grid == SCAN else f"{SEGMENTATION}.{grid}"


def nodes(study: Study) -> dict[str, Node]:
    """Those that there are, by grid."""
    return {grid: node for grid in study.grids if (node := study.find(role(grid)))}


# Reading


def maskOf(segmentation: Node, segmentId: str, volume: Node) -> np.ndarray:
    """Any segment as a boolean array on the volume's grid, whatever the grids and transforms of the two."""
    labels, grid, resampled = (slicer.vtkOrientedImageData() for _image in range(3))
    if (
        not segmentation.GetSegmentation().GetSegment(segmentId)
        or not segmentation.CreateBinaryLabelmapRepresentation()
    ):
        raise RefusedError(_("That segment cannot be read. Choose another."))
    segmentation.GetBinaryLabelmapRepresentation(segmentId, labels)
    shape = volume.GetImageData().GetDimensions()
    if labels.IsEmpty():
        return np.zeros(shape, bool)
    grid.SetExtent(0, shape[0] - 1, 0, shape[1] - 1, 0, shape[2] - 1)
    grid.SetImageToWorldMatrix(slicer.util.vtkMatrixFromArray(ijkToRas(volume)))
    between = vtk.vtkGeneralTransform()
    parents = segmentation.GetParentTransformNode(), volume.GetParentTransformNode()
    slicer.vtkMRMLTransformNode.GetTransformBetweenNodes(*parents, between)
    mask = np.zeros(shape[::-1], bool).T
    resample = slicer.vtkOrientedImageDataResample.ResampleOrientedImageToReferenceOrientedImage
    if resample(labels, grid, resampled, False, False, between) and not resampled.IsEmpty():
        extent = np.reshape(resampled.GetExtent(), (3, 2))
        voxels = vtk_to_numpy(resampled.GetPointData().GetScalars()).reshape(resampled.GetDimensions()[::-1]).T
        mask[tuple(slice(first, last + 1) for first, last in extent)] = voxels > 0
    return mask


def maskByKey(study: Study, segmentKey: str) -> np.ndarray:
    grid, name = gridAndName(segmentKey)
    return maskOf(study.find(role(grid)), name, study.grids[grid])


def checksum(mask: np.ndarray) -> int:
    return zlib.crc32(np.packbits(mask.T).data)


def _stamps(study: Study) -> dict[str, tuple[object, ...]]:
    """For each segment that we wrote and that is still there, what changes whenever its voxels do."""
    found, places = nodes(study), {grid: changeStamp(volume)[2] for grid, volume in study.grids.items()}
    stamps: dict[str, tuple[object, ...]] = {}
    for each in study.get(WRITTEN, {}):
        grid, name = gridAndName(each)
        if grid in found and (segment := found[grid].GetSegmentation().GetSegment(name)):
            source = segment.GetRepresentation(found[grid].GetSegmentation().GetSourceRepresentationName())
            stamps[each] = (source and source.GetMTime(), places[grid])
    return stamps


def checksums(study: Study) -> dict[str, int]:
    """Of those segments that we wrote and that are still there, by key."""
    known, stamps = study.scratch.setdefault("checksums", {}), _stamps(study)
    for each, stamp in stamps.items():
        if each not in known or known[each][0] != stamp:
            known[each] = (stamp, checksum(maskByKey(study, each)))
    return {each: known[each][1] for each in stamps}


def edited(study: Study) -> list[str]:
    """The keys of the segments that a user has changed since they were last written or measured."""
    written = study.get(WRITTEN, {})
    return [each for each, now in checksums(study).items() if now != written[each]]


# Writing


def setWritten(study: Study, written: Mapping[str, int | None]) -> None:
    """With None, a segment counts as edited whatever it holds."""
    study.set(WRITTEN, {**study.get(WRITTEN, {}), **written})


def setVisible(study: Study, visible: bool) -> None:
    for node in nodes(study).values():
        node.SetDisplayVisibility(visible)


def release(study: Study, grids: Collection[str] | None = None) -> None:
    """Leave the nodes of these grids, or of all, in the scene as the user's own."""
    grids = list(study.grids) if grids is None else grids
    for grid in grids:
        study.release(role(grid))
    study.set(WRITTEN, {each: own for each, own in study.get(WRITTEN, {}).items() if gridAndName(each)[0] not in grids})


def write(study: Study, segmentations: Mapping[str, Segmentation], keep: Collection[str]) -> None:
    """Replace the segments that we wrote before, except those whose keys are in `keep`. A user's own stay too."""
    before, now = study.get(WRITTEN, {}), checksums(study)
    written, held = {each: before[each] for each in keep}, {each: now[each] for each in keep}
    for grid, segmentation in segmentations.items():
        ours = {gridAndName(each)[1]: own for each, own in now.items() if gridAndName(each)[0] == grid}
        kept = {name for name in ours if key(grid, name) in keep}
        new = _writeGrid(study, grid, segmentation, ours, kept)
        written |= {key(grid, name): own for name, own in new.items()}
    study.set(WRITTEN, written)
    study.scratch["checksums"] = {each: (stamp, (written | held)[each]) for each, stamp in _stamps(study).items()}


def _writeGrid(
    study: Study, grid: str, segmentation: Segmentation, ours: Mapping[str, int], kept: Collection[str]
) -> dict[str, int]:
    """`ours` are the checksums of our segments in the node now. Returns those of the new ones."""
    title, volume = _("segments") if grid == SCAN else f"{grid} " + _("segments"), study.grids[grid]
    node = study.output(role(grid), "vtkMRMLSegmentationNode", title, saved=True, grid=grid)
    segments, display = node.GetSegmentation(), node.GetDisplayNode()
    if not segments.GetNumberOfSegments():
        display.SetOpacity2DFill(FILL_OPACITY)
    new = [each for each in segmentation.segments if each.name not in kept]
    written = {each.name: checksum(segmentation.layers[each.layer] == each.value) for each in new}
    layers = {each.layer for each in new if written[each.name] != ours.get(each.name)}
    changed = [each for each in new if each.layer in layers]
    gone = [name for name in ours if name not in kept and name not in written]
    if not (changed or gone):
        return written
    hidden = [name for name in ours if not display.GetSegmentVisibility(name)]
    shownIn3d = segments.GetNumberOfSegments() and segments.ContainsRepresentation(SURFACE)
    with slicer.util.NodeModify(node):
        source = node.GetNodeReference(node.GetReferenceImageGeometryReferenceRole())
        node.SetReferenceImageGeometryParameterFromVolumeNode(volume)
        editor.setSource(node, source or volume)
        for name in (*gone, *(each.name for each in changed)):
            if segments.GetSegment(name):
                segments.RemoveSegment(name)
        addSegments(node, segmentation.layers, changed, ijkToRas(volume))
        for index, each in enumerate(each for each in segmentation.segments if segments.GetSegment(each.name)):
            if segments.GetSegmentIndex(each.name) != index:
                segments.SetSegmentIndex(each.name, index)
        if shownIn3d:
            node.CreateClosedSurfaceRepresentation()
    for name in written.keys() & hidden:
        display.SetSegmentVisibility(name, False)
    editor.clearHistory(node)
    return written


def addSegments(node: Node, layers: Sequence[np.ndarray], new: Sequence[Segment], toRas: np.ndarray) -> None:
    """Those of one layer share a label map."""
    for number in sorted({each.layer for each in new}):
        own = [each for each in new if each.layer == number]
        wanted = np.zeros(256, np.uint8)
        wanted[[each.value for each in own]] = [each.value for each in own]
        labels = labelMap(layers[number], wanted, toRas)
        for each in own:
            segment = slicer.vtkSegment()
            segment.SetName(each.name)
            segment.SetColor(*np.divide(each.colour, 255))
            segment.SetLabelValue(each.value)
            segment.SetTag(slicer.vtkSegment.GetTerminologyEntryTagName(), each.coding.slicer_entry)
            segment.AddRepresentation(LABEL_MAP, labels)
            node.GetSegmentation().AddSegment(segment, each.name)


def labelMap(layer: np.ndarray, wanted: np.ndarray, toRas: np.ndarray) -> Node:
    """The layer's values, passed through the table `wanted`, in the smallest box that holds them."""
    box = bounding_box(layer)
    labels = slicer.vtkOrientedImageData()
    labels.SetImageToWorldMatrix(slicer.util.vtkMatrixFromArray(toRas))
    if (values := wanted[layer[box]]).any():
        labels.SetExtent(*(int(end) for side in box for end in (side.start, side.stop - 1)))
        labels.GetPointData().SetScalars(numpy_to_vtk(values.ravel(order="F"), deep=True))
    else:  # Slicer cannot make a surface of a box of zeros
        labels.AllocateScalars(vtk.VTK_UNSIGNED_CHAR, 1)
    return labels
