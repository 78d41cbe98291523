"""Slicer's Segment Editor, as our segments need it."""

import slicer

from cordseg.mrml.nodes import Node, inMemory, removeNode

EDITOR = "SegmentEditor"
"""Slicer's module, and the tag of its settings."""
PAINTING_OPACITY = 0.45


def prepare(segmentation: Node, source: Node) -> None:
    """Segment Editor would otherwise open the scene's first segmentation, and let a stroke erase the other segments."""
    editor = slicer.mrmlScene.GetSingletonNode(EDITOR, "vtkMRMLSegmentEditorNode")
    if not editor:
        editor = slicer.vtkMRMLSegmentEditorNode()
        editor.SetSingletonTag(EDITOR)
        slicer.mrmlScene.AddNode(editor)
    point(editor, segmentation, source)
    _showBoldly(segmentation)


def point(settings: Node, segmentation: Node, source: Node) -> None:
    """Give an editor's settings node a segmentation, with its segments free to overlap."""
    setSource(segmentation, source)
    settings.SetAndObserveSegmentationNode(segmentation)
    settings.SetAndObserveSourceVolumeNode(source)
    settings.SetOverwriteMode(settings.OverwriteNone)


def setSource(segmentation: Node, source: Node) -> None:
    """The volume that the editor shows whenever it is given this segmentation."""
    segmentation.SetNodeReferenceID(segmentation.GetReferenceImageGeometryReferenceRole(), source.GetID())


def _showBoldly(segmentation: Node) -> None:
    """A stroke must be plain to see, which it is not in the faint fill that leaves the scan visible for review."""
    display = segmentation.GetDisplayNode()
    unfilled = [
        each for each in segmentation.GetSegmentation().GetSegmentIDs() if not display.GetSegmentOpacity2DFill(each)
    ]
    inMemory(segmentation).setdefault("look", (display.GetOpacity2DFill(), display.GetVisibility2DOutline(), unfilled))
    with slicer.util.NodeModify(display):
        display.SetOpacity2DFill(PAINTING_OPACITY)
        display.SetVisibility2DOutline(True)
        display.SetVisibility(True)
        for each in unfilled:
            display.SetSegmentOpacity2DFill(each, 0.85)


def restoreLook(segmentation: Node) -> None:
    """Show segments as they were shown before `prepare`."""
    if look := inMemory(segmentation).pop("look", None):
        opacity, outlined, unfilled = look
        with slicer.util.NodeModify(segmentation.GetDisplayNode()) as display:
            display.SetOpacity2DFill(opacity)
            display.SetVisibility2DOutline(outlined)
            for each in unfilled:
                display.SetSegmentOpacity2DFill(each, 0)


def clearHistory(segmentation: Node) -> None:
    """Segment Editor's Undo restores every segment, so a step from before our change would pass for a user's edit.

    An editor drops its steps only when it is given another segmentation; None does not do it.
    """
    for editor in slicer.util.getNodesByClass("vtkMRMLSegmentEditorNode"):
        if editor.GetSegmentationNode() is segmentation and editor.GetSaveWithScene():  # our own brush keeps none
            source, selected = editor.GetSourceVolumeNode(), editor.GetSelectedSegmentID()
            blank = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLSegmentationNode")
            editor.SetAndObserveSegmentationNode(blank)
            editor.SetAndObserveSegmentationNode(segmentation)
            removeNode(blank)
            editor.SetAndObserveSourceVolumeNode(source)
            if selected and segmentation.GetSegmentation().GetSegment(selected):
                editor.SetSelectedSegmentID(selected)
