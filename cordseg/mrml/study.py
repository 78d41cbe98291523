"""All that one module knows about one scan. What a person did is saved with the scene; the rest is made again."""

import json
import uuid
from collections.abc import Sequence
from typing import Any
from urllib.parse import quote, unquote

import slicer
import vtk
from slicer.i18n import tr as _

from cordseg.errors import RefusedError
from cordseg.image import SCAN
from cordseg.mrml.nodes import Node, inMemory, removeNode, setSaved
from cordseg.mrml.volumes import keepSliceOrder
from cordseg.workflows import WORKFLOWS

FORMAT_VERSION = 2
"""Format 1 had one image, and saved every node."""
WORKFLOW = "cordseg.Workflow"
"""The attribute that marks a study's node."""
VOLUME, IMAGE, OUTPUT = "Volume", "Image.", "Output."
"""Reference roles: the scan, and the prefixes of those of further slabs and images and of the saved outputs."""
GRID, VIEW = "cordseg.Grid", "cordseg.View"
"""An output's attributes: the grid whose views show it, and the only slice view that may."""
ANY_GRID = "*"
OUTPUT_ADDED = vtk.vtkCommand.UserEvent + 27_480
"""An event of a study's node."""


class Study:
    """JSON values by key, volumes by their image's name, and the nodes made from them by role."""

    def __init__(self, node: Node) -> None:
        self.node = node

    @classmethod
    def all(cls, *workflows: str) -> list["Study"]:
        """Those of the workflows named, or of both."""
        nodes = slicer.util.getNodesByClass("vtkMRMLScriptedModuleNode")
        return [cls(node) for node in nodes if node.GetAttribute(WORKFLOW) in (workflows or WORKFLOWS)]

    @classmethod
    def existing(cls, volume: Node, workflow: str) -> "Study | None":
        return next((study for study in cls.all(workflow) if study.volume is volume), None)

    @classmethod
    def of(cls, volume: Node, workflow: str) -> "Study":
        """The volume's study in today's format. It is made if there is none."""
        if study := cls.existing(volume, workflow):
            if study.get("FormatVersion") > FORMAT_VERSION:
                raise RefusedError(_("A later release of SpinalCordSeg saved this review. Update it to go on."))
            if study.get("FormatVersion") == 1:
                study._leaveFormat1()
            return study
        study = cls(slicer.mrmlScene.AddNewNodeByClass("vtkMRMLScriptedModuleNode", f"cordseg {workflow}"))
        study.node.SetNodeReferenceID(VOLUME, volume.GetID())
        study.set("FormatVersion", FORMAT_VERSION)
        study.set("Folder", uuid.uuid4().hex)
        study.node.SetAttribute(WORKFLOW, workflow)
        return study

    def isOf(self, volume: Node) -> bool:
        """Whether `of` would still give this one."""
        node = self.node
        return (
            bool(node.GetScene())
            and self.volume is volume
            and node.GetParameter("FormatVersion") == str(FORMAT_VERSION)
        )

    def _leaveFormat1(self) -> None:
        """The corrections, segments, tables and maps stay as they are. The marks and the plot are drawn anew."""
        self.set("FormatVersion", 2)
        for role, node in self.roles().items():
            if not role.startswith(("Segmentation", "Table.", "Map.")):
                self.remove(role)
            elif role == "Segmentation" and self.get("FillHidden"):
                node.GetDisplayNode().SetVisibility2DFill(True)
        for key in self.node.GetParameterNames():
            if key.startswith(("Handles.", "PlacedHandles", "FillHidden")):
                self.node.UnsetParameter(key)

    # Values

    def get(self, key: str, default: Any = None) -> Any:
        text = self.node.GetParameter(key)
        return json.loads(text) if text else default

    def set(self, key: str, value: object) -> None:
        self.node.SetParameter(key, json.dumps(value))

    @property
    def scratch(self) -> dict[str, Any]:
        """Values that are not saved, which every Logic on this study shares."""
        return inMemory(self.node)

    # Images

    @property
    def volume(self) -> Node:
        """The scan, or its first slab."""
        return self.node.GetNodeReference(VOLUME)

    @property
    def volumes(self) -> dict[str, list[Node]]:
        """The slabs of each image, by the image's name. The scan comes first."""
        found = {SCAN: [self.volume]}
        for name in self._roles(IMAGE):
            numbers = range(self.node.GetNumberOfNodeReferences(IMAGE + name))
            if slabs := [slab for n in numbers if (slab := self.node.GetNthNodeReference(IMAGE + name, n))]:
                found[unquote(name)] = found.get(name, []) + slabs
        return found

    @property
    def grids(self) -> dict[str, Node]:
        """Every volume, by its name in `cordseg.image.grids`."""
        return {
            f"{name}-{number}" if number > 1 else name: slab
            for name, slabs in self.volumes.items()
            for number, slab in enumerate(slabs, 1)
        }

    def setImage(self, name: str, slabs: Sequence[Node]) -> None:
        with slicer.util.NodeModify(self.node):
            self.node.RemoveNodeReferenceIDs(IMAGE + quote(name))
            for slab in slabs:
                if slab is not self.volume:
                    keepSliceOrder(slab)
                    self.node.AddNodeReferenceID(IMAGE + quote(name), slab.GetID())

    # Outputs

    def _roles(self, prefix: str) -> list[str]:
        roles = map(self.node.GetNthNodeReferenceRole, range(self.node.GetNumberOfNodeReferenceRoles()))
        return [role.removeprefix(prefix) for role in roles if role.startswith(prefix)]

    @property
    def _unsaved(self) -> dict[str, Node]:
        """Not held by reference: in a scene opened later, the ID of a node that was not saved may be another's."""
        return self.scratch.setdefault("outputs", {})

    def find(self, role: str) -> Node:
        """The node in a role, or None if it was never made or has been deleted."""
        node = self._unsaved.get(role)
        return node if node and node.GetScene() else self.node.GetNodeReference(OUTPUT + role)

    def roles(self) -> dict[str, Node]:
        return {role: node for role in (*self._roles(OUTPUT), *self._unsaved) if (node := self.find(role))}

    def outputs(self) -> list[Node]:
        return list(self.roles().values())

    def output(
        self, role: str, className: str, title: str, *, saved: bool = False, grid: str = SCAN, view: str = ""
    ) -> Node:
        """The node in a role, which is made if there is none.

        It is shown in the slice views that show `grid`, or only in the one named `view`.
        """
        node = self.find(role)
        if not node:
            keepSliceOrder(self.volume)
            node = getattr(slicer, className)()
            node.SetName(f"{self.volume.GetName()} {title}")
            node.SetHideFromEditors(node.IsA("vtkMRMLModelNode"))  # drawings, which would crowd the Data module
            slicer.mrmlScene.AddNode(node)
            node.SetAttribute(GRID, grid)
            node.SetAttribute(VIEW, view)
            if node.IsA("vtkMRMLDisplayableNode"):
                node.SetAndObserveTransformNodeID((self.grids.get(grid) or self.volume).GetTransformNodeID())
                node.CreateDefaultDisplayNodes()
            self._hold(role, node, saved)
            self.node.InvokeEvent(OUTPUT_ADDED)
        return node

    def setSaved(self, role: str, saved: bool) -> None:
        if (node := self.find(role)) and node.GetSaveWithScene() != saved:
            self._hold(role, node, saved)

    def _hold(self, role: str, node: Node, saved: bool) -> None:
        setSaved(node, saved)
        self.node.SetNodeReferenceID(OUTPUT + role, node.GetID() if saved else None)
        self._unsaved[role] = None if saved else node
        if not node.GetHideFromEditors():
            self.file(node)

    def setVisible(self, role: str, visible: bool) -> None:
        if node := self.find(role):
            node.SetDisplayVisibility(visible)

    def remove(self, *roles: str) -> None:
        for role in roles:
            if node := self.find(role):
                removeNode(node)
            self._unsaved.pop(role, None)

    def release(self, role: str) -> None:
        """Hide a saved output, and leave it in the scene as the user's own."""
        self.setVisible(role, False)
        self.node.RemoveNodeReferenceIDs(OUTPUT + role)

    def delete(self) -> None:
        """Remove the study, its volumes and all that was made from them."""
        for node in filter(None, [*self.outputs(), *self.grids.values()]):
            removeNode(node)
        hierarchy = slicer.mrmlScene.GetSubjectHierarchyNode()
        for uid in (self.get("Folder") + "-unsaved", self.get("Folder")):
            if folder := hierarchy.GetItemByUID("cordseg", uid):
                hierarchy.RemoveItem(folder, False, True)
        slicer.mrmlScene.RemoveNode(self.node)

    def file(self, node: Node) -> None:
        """Put a node in the study's folder of the Data module, or if it is not saved in a folder within that."""
        hierarchy, uid = slicer.mrmlScene.GetSubjectHierarchyNode(), self.get("Folder")
        folder = _folder(uid, hierarchy.GetSceneItemID(), f"{self.volume.GetName()} cordseg")
        if not node.GetSaveWithScene():
            folder = _folder(uid + "-unsaved", folder, _("Made again on opening"))
            _removeEmptyItems(folder)
        if item := hierarchy.GetItemByDataNode(node):
            hierarchy.SetItemParent(item, folder)
        else:
            hierarchy.CreateItem(folder, node)


def _folder(uid: str, parent: int, name: str) -> int:
    hierarchy = slicer.mrmlScene.GetSubjectHierarchyNode()
    folder = hierarchy.GetItemByUID("cordseg", uid)
    if not folder:
        folder = hierarchy.CreateFolderItem(parent, name)
        hierarchy.SetItemUID(folder, "cordseg", uid)
        hierarchy.SetItemExpanded(folder, False)
    return folder


def _removeEmptyItems(folder: int) -> None:
    """A saved scene keeps the item of a node that it does not hold."""
    hierarchy, items = slicer.mrmlScene.GetSubjectHierarchyNode(), vtk.vtkIdList()
    hierarchy.GetItemChildren(folder, items)
    for item in map(items.GetId, range(items.GetNumberOfIds())):
        if not hierarchy.GetItemDataNode(item):
            hierarchy.RemoveItem(item, False, False)
