"""The maps as volume nodes, the intermediate stages, and the view across the cord."""

import numpy as np
import slicer
from slicer.i18n import tr as _

from cordseg.dti.result import DtiResult
from cordseg.dti.scan import FittedScan
from cordseg.dti.stack import AxialStack
from cordseg.image import Point, transform
from cordseg.mrml import editor, segments, views, volumes
from cordseg.mrml.nodes import Node
from cordseg.mrml.study import Study

MAP = "ShownMap"
"""The key of the map that a study shows."""
STAGE = "Stage"
"""The role of the segmentation that shows an intermediate stage."""
STAGE_COLOUR = (0.0, 0.45, 1.0)
WINDOW_TOPS = {"fa": 1.0, "ra": 2**0.5, "ad": 3.0, "rd": 1.5, "md": 2.0}
"""What is shown as white. The same for every scan, so that they can be compared by eye."""
WINDOW_PERCENTILE = 99.5
ZOOM_MARGIN = 1.3


def titles() -> dict[str, str]:
    """The scalar volumes, by name."""
    return {
        "mean_dwi": _("Mean DWI"),
        "b0": _("b0"),
        "fa": _("FA"),
        "ra": _("RA"),
        "ad": _("AD (um2/ms)"),
        "rd": _("RD (um2/ms)"),
        "md": _("MD (um2/ms)"),
    }


def mapRole(name: str) -> str:
    return f"Map.{name}"


def writeMap(study: Study, scan: FittedScan, name: str) -> Node:
    voxels = {"mean_dwi": scan.mean_dwi, "b0": scan.b0, **scan.maps}[name]
    kind = "vtkMRMLScalarVolumeNode" if voxels.ndim == 3 else "vtkMRMLVectorVolumeNode"
    new = not study.find(mapRole(name))
    # A slash in a node's name would be one in its file's.
    title = titles().get(name, _("principal direction")).partition(" (")[0]
    node = study.output(mapRole(name), kind, title)
    volumes.updateVolume(node, voxels, scan.image.to_ras)
    if new and name in titles():
        with slicer.util.NodeModify(node.GetDisplayNode()) as display:
            display.SetAutoWindowLevel(False)
            display.SetWindowLevelMinMax(0, WINDOW_TOPS.get(name) or float(np.percentile(voxels, WINDOW_PERCENTILE)))
    return node


def showMap(study: Study, name: str) -> None:
    """Make a map the views' background. It alone is saved with the scene, so that any Slicer can show that."""
    slicer.util.setSliceViewerLayers(background=study.find(mapRole(name)))
    study.set(MAP, name)
    if node := study.find(segments.SEGMENTATION):
        editor.setSource(node, study.find(mapRole(name)))
    for each in (*titles(), "principal_direction"):
        study.setSaved(mapRole(each), each == name)


def shownMap(study: Study) -> str:
    """The map in the axial view, whoever put it there, or else the one that we showed last."""
    shown = views.background(views.AXIAL)
    names = (name for name in titles() if shown and study.find(mapRole(name)) is shown)
    return next(names, study.get(MAP, "mean_dwi"))


def fitWindow(study: Study, result: DtiResult) -> None:
    """Set the brightness of the mean images for the cord, rather than for the fat under the coil."""
    for name, voxels, headroom in (("mean_dwi", result.mean_dwi, 1.1), ("b0", result.b0, 1.4)):
        if node := study.find(mapRole(name)):
            top = headroom * float(np.percentile(voxels[result.parts > 0], 95))
            node.GetDisplayNode().SetWindowLevelMinMax(0, top)


def writeStage(study: Study, result: DtiResult | None, name: str) -> Node:
    """Show one of the result's stages in place of its segments. With any other name, show the segments again."""
    if result is None or name not in result.stages:
        if study.find(STAGE):
            study.remove(STAGE)
            study.setVisible(segments.SEGMENTATION, True)
        return None
    node = study.output(STAGE, "vtkMRMLSegmentationNode", _("stage"), saved=True)
    segment = slicer.vtkSegment()
    segment.SetName(name)
    segment.SetColor(*STAGE_COLOUR)
    labels = segments.labelMap(result.stages[name].view(np.uint8), np.arange(2, dtype=np.uint8), result.image.to_ras)
    segment.AddRepresentation(segments.LABEL_MAP, labels)
    with slicer.util.NodeModify(node):
        node.GetSegmentation().RemoveAllSegments()
        node.GetSegmentation().AddSegment(segment, STAGE)
    node.GetDisplayNode().SetOpacity2DFill(segments.FILL_OPACITY)
    study.setVisible(segments.SEGMENTATION, False)
    return node


def upward(stack: AxialStack, dorsal: Point) -> np.ndarray:
    """The direction along a slice's rows or columns that is nearest to the dorsal one. Shape (2,)."""
    inPlane = stack.in_plane(dorsal)
    vertical = int(np.abs(inPlane).argmax())
    return np.eye(2)[vertical] * np.sign(inPlane[vertical])


def showSlice(study: Study, stack: AxialStack, number: int, result: DtiResult | None) -> None:
    """Turn the view to a slice: a result's crop with the dorsal side up, or else the whole field."""
    box = stack.box(result.crop) if result else tuple(slice(0, size) for size in stack.shape)
    up = upward(stack, result.dorsal) if result else np.array([1.0, 0.0])
    vertical = int(np.abs(up).argmax())
    middle = [stack.slice_number(number), *((side.start + side.stop - 1) / 2 for side in box[1:])]
    sizeMm = np.array([side.stop - side.start for side in box[1:]]) * stack.spacing_mm[1:] * ZOOM_MARGIN
    views.showScan(study)
    views.alignView(
        views.AXIAL,
        study.volume,
        transform(stack.to_ras, np.array(middle)),
        stack.plane @ stack.rightward(up),
        stack.plane @ up,
        (sizeMm[1 - vertical], sizeMm[vertical]),
    )
