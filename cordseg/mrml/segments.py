"""A study's segmentation node. A segment's ID is its name in the result, so users may rename it."""

import zlib
from collections.abc import Collection, Mapping

import numpy as np
import slicer
import vtk
from slicer.i18n import tr as _
from vtk.util.numpy_support import numpy_to_vtk, vtk_to_numpy

from cordseg.errors import RefusedError
from cordseg.grids import bounding_box
from cordseg.mrml.study import Study, removeNode
from cordseg.mrml.volumes import Node, ijkToRas
from cordseg.result import Segmentation

SEGMENTATION = "Segmentation"
"""The node's role."""
EDITOR = "SegmentEditor"
"""Slicer's module, and the tag of its settings."""
FILL_OPACITY = 0.2
LABEL_MAP = slicer.vtkSegmentationConverter.GetSegmentationBinaryLabelmapRepresentationName()
WRITTEN = "WrittenSegments"
"""The key of each segment's checksum when it was last written or measured. A segment that differs has been edited."""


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


def checksum(mask: np.ndarray) -> int:
    return zlib.crc32(np.packbits(mask.T).data)


def checksums(study: Study) -> dict[str, int]:
    """Of those segments that we wrote and that are still there."""
    node = study.find(SEGMENTATION)
    names = [name for name in study.get(WRITTEN, {}) if node and node.GetSegmentation().GetSegment(name)]
    return {name: checksum(maskOf(node, name, study.volume)) for name in names}


def setWritten(study: Study, written: Mapping[str, int | None]) -> None:
    """With None, a segment counts as edited whatever it holds."""
    study.set(WRITTEN, {**study.get(WRITTEN, {}), **written})


def changeStamp(study: Study) -> tuple[int, ...]:
    """Changes whenever the segments' voxels do, and costs nothing to work out."""
    node = study.find(SEGMENTATION)
    if not node:
        return ()
    segments = node.GetSegmentation()
    source = segments.GetSourceRepresentationName()
    sources = (segments.GetSegment(name).GetRepresentation(source) for name in segments.GetSegmentIDs())
    return tuple(each.GetMTime() for each in sources if each)


def writeSegmentation(study: Study, segmentation: Segmentation, keep: Collection[str]) -> Node:
    """Replace the segments that we wrote before, except those in `keep`. Those that a user added stay too."""
    node = study.output(SEGMENTATION, "vtkMRMLSegmentationNode", _("segments"))
    segments, display, before = node.GetSegmentation(), node.GetDisplayNode(), study.get(WRITTEN, {})
    if not segments.GetNumberOfSegments():
        display.SetOpacity2DFill(FILL_OPACITY)
    hidden = {name for name in before if segments.GetSegment(name) and not display.GetSegmentVisibility(name)}
    written = {name: before[name] for name in keep}
    with slicer.util.NodeModify(node):
        node.SetReferenceImageGeometryParameterFromVolumeNode(study.volume)
        for name in before.keys() - written.keys():
            if segments.GetSegment(name):
                segments.RemoveSegment(name)
        for number, layer in enumerate(segmentation.layers):
            new = [each for each in segmentation.segments if each.layer == number and each.name not in keep]
            wanted = np.zeros(256, np.uint8)
            wanted[[each.value for each in new]] = [each.value for each in new]
            labels = labelMap(layer, wanted, ijkToRas(study.volume))
            for each in new:
                segment = slicer.vtkSegment()
                segment.SetName(each.name)
                segment.SetColor(*np.divide(each.colour, 255))
                segment.SetLabelValue(each.value)
                segment.SetTag(slicer.vtkSegment.GetTerminologyEntryTagName(), each.coding.slicer_entry)
                segment.AddRepresentation(LABEL_MAP, labels)
                segments.AddSegment(segment, each.name)
                written[each.name] = checksum(layer == each.value)
    for name in hidden & written.keys():
        display.SetSegmentVisibility(name, False)
    study.set(WRITTEN, written)
    if written != before:
        clearEditorHistory(node)
    return node


def clearEditorHistory(segmentation: Node) -> None:
    """Segment Editor's Undo restores every segment, so a step from before our change would pass for a user's edit.

    An editor drops its steps only when it is given another segmentation; None does not do it.
    """
    for editor in slicer.util.getNodesByClass("vtkMRMLSegmentEditorNode"):
        if editor.GetSegmentationNode() is segmentation:
            source, selected = editor.GetSourceVolumeNode(), editor.GetSelectedSegmentID()
            blank = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLSegmentationNode")
            editor.SetAndObserveSegmentationNode(blank)
            editor.SetAndObserveSegmentationNode(segmentation)
            removeNode(blank)
            editor.SetAndObserveSourceVolumeNode(source)
            if selected and segmentation.GetSegmentation().GetSegment(selected):
                editor.SetSelectedSegmentID(selected)


def prepareEditor(segmentation: Node) -> None:
    """Segment Editor would otherwise open the scene's first segmentation, and let a stroke erase the other segments."""
    editor = slicer.mrmlScene.GetSingletonNode(EDITOR, "vtkMRMLSegmentEditorNode")
    if not editor:
        editor = slicer.vtkMRMLSegmentEditorNode()
        editor.SetSingletonTag(EDITOR)
        slicer.mrmlScene.AddNode(editor)
    editor.SetAndObserveSegmentationNode(segmentation)
    reference = segmentation.GetNodeReference(segmentation.GetReferenceImageGeometryReferenceRole())
    editor.SetAndObserveSourceVolumeNode(reference)
    editor.SetOverwriteMode(editor.OverwriteNone)


def labelMap(layer: np.ndarray, wanted: np.ndarray, toRas: np.ndarray) -> Node:
    """The layer's values, passed through the table `wanted`, in the smallest box that holds them."""
    box = bounding_box(layer)
    labels = slicer.vtkOrientedImageData()
    labels.SetExtent(*(int(end) for side in box for end in (side.start, side.stop - 1)))
    labels.SetImageToWorldMatrix(slicer.util.vtkMatrixFromArray(toRas))
    labels.GetPointData().SetScalars(numpy_to_vtk(wanted[layer[box]].ravel(order="F"), deep=True))
    return labels
