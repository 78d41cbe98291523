"""All that one module knows about one volume, kept in the scene so that it is saved with it."""

import json
import uuid
from typing import Any

import slicer
from slicer.i18n import tr as _

from cordseg.errors import RefusedError
from cordseg.mrml.volumes import Node, keepSliceOrder
from cordseg.workflows import WORKFLOWS

FORMAT_VERSION = 1
WORKFLOW = "cordseg.Workflow"
"""The attribute that marks a study's node."""
VOLUME, OUTPUT = "Volume", "Output."
"""Reference roles: the scan, and the prefix of those of the nodes made from it."""


class Study:
    """JSON values by key, and the nodes made from the volume by role."""

    def __init__(self, node: Node) -> None:
        self.node = node

    @classmethod
    def all(cls, *workflows: str) -> list["Study"]:
        """Those of the workflows named, or of both."""
        nodes = slicer.util.getNodesByClass("vtkMRMLScriptedModuleNode")
        return [cls(node) for node in nodes if node.GetAttribute(WORKFLOW) in (workflows or WORKFLOWS)]

    @classmethod
    def of(cls, volume: Node, workflow: str) -> "Study":
        """The volume's study, which is made if there is none."""
        for study in cls.all(workflow):
            if study.volume is volume:
                if study.get("FormatVersion") > FORMAT_VERSION:
                    raise RefusedError(_("A later release of SpinalCordSeg saved this review. Update it to go on."))
                return study
        study = cls(slicer.mrmlScene.AddNewNodeByClass("vtkMRMLScriptedModuleNode", f"cordseg {workflow}"))
        study.node.SetNodeReferenceID(VOLUME, volume.GetID())
        study.set("FormatVersion", FORMAT_VERSION)
        study.set("Folder", uuid.uuid4().hex)
        study.node.SetAttribute(WORKFLOW, workflow)
        return study

    @property
    def volume(self) -> Node:
        return self.node.GetNodeReference(VOLUME)

    def get(self, key: str, default: Any = None) -> Any:
        text = self.node.GetParameter(key)
        return json.loads(text) if text else default

    def set(self, key: str, value: Any) -> None:
        self.node.SetParameter(key, json.dumps(value))

    def find(self, role: str) -> Node:
        """The node in a role, or None if it was never made or has been deleted."""
        return self.node.GetNodeReference(OUTPUT + role)

    def output(self, role: str, className: str, title: str) -> Node:
        """The node in a role. If there is none it is made, in the study's folder and under the volume's transform."""
        node = self.find(role)
        if not node:
            keepSliceOrder(self.volume)
            node = slicer.mrmlScene.AddNewNodeByClass(className, f"{self.volume.GetName()} {title}")
            hierarchy = slicer.mrmlScene.GetSubjectHierarchyNode()
            folder = self._folder()
            if not folder:
                folder = hierarchy.CreateFolderItem(hierarchy.GetSceneItemID(), f"{self.volume.GetName()} cordseg")
                hierarchy.SetItemUID(folder, "cordseg", self.get("Folder"))
                hierarchy.SetItemExpanded(folder, False)
            hierarchy.CreateItem(folder, node)
            if node.IsA("vtkMRMLDisplayableNode"):
                node.SetAndObserveTransformNodeID(self.volume.GetTransformNodeID())
                node.CreateDefaultDisplayNodes()
            self.node.SetNodeReferenceID(OUTPUT + role, node.GetID())
        return node

    def outputs(self) -> list[Node]:
        roles = map(self.node.GetNthNodeReferenceRole, range(self.node.GetNumberOfNodeReferenceRoles()))
        return [node for role in roles if role.startswith(OUTPUT) and (node := self.node.GetNodeReference(role))]

    def setVisible(self, role: str, visible: bool) -> None:
        if node := self.find(role):
            node.SetDisplayVisibility(visible)

    def remove(self, *roles: str) -> None:
        for role in roles:
            if node := self.find(role):
                removeNode(node)

    def release(self, role: str) -> None:
        """Hide the node in a role, and leave it in the scene as the user's own."""
        self.setVisible(role, False)
        self.node.RemoveNodeReferenceIDs(OUTPUT + role)

    def delete(self) -> None:
        """Remove the study, its volume and all that was made from it."""
        for node in filter(None, [*self.outputs(), self.volume]):
            removeNode(node)
        if folder := self._folder():
            slicer.mrmlScene.GetSubjectHierarchyNode().RemoveItem(folder, False, False)
        slicer.mrmlScene.RemoveNode(self.node)

    def _folder(self) -> int:
        return slicer.mrmlScene.GetSubjectHierarchyNode().GetItemByUID("cordseg", self.get("Folder"))


def removeNode(node: Node) -> None:
    """Remove a node with its display and storage nodes."""
    parts = [
        node.GetNthNodeReference(role, number)
        for role in ("display", "storage")
        for number in range(node.GetNumberOfNodeReferences(role))
    ]
    for part in [node, *parts]:
        if part and slicer.mrmlScene.IsNodePresent(part):
            slicer.mrmlScene.RemoveNode(part)
