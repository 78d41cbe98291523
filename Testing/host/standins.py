"""The few parts of the Slicer application that the extension uses and slicer-core lacks.

Each widget offers only members that its real counterpart declares, and raises on any other.
"""

import importlib
import sys
import unittest
from pathlib import Path
from types import ModuleType, SimpleNamespace

import qt
import slicer


class Closed:
    """Refuses attributes that the class does not declare, as a wrapped C++ class does."""

    def __setattr__(self, name, value):
        if not hasattr(self, name):
            raise AttributeError(f"{type(self).__name__} has no property {name}")
        super().__setattr__(name, value)


class qMRMLNodeComboBox(Closed, qt.QWidget):
    nodeTypes, showChildNodeTypes, noneEnabled, addEnabled, removeEnabled = (), True, False, True, True
    selectNodeUponCreation, noneDisplay = True, "None"
    _node, _label, _listeners = None, None, ()

    def setMRMLScene(self, scene):
        self._label = qt.QComboBox()
        qt.QHBoxLayout(self).addWidget(self._label)
        self.layout().setContentsMargins(0, 0, 0, 0)
        self._label.addItem(self.noneDisplay)
        scene.AddObserver(scene.NodeRemovedEvent, self._forget_removed)
        scene.AddObserver(scene.EndImportEvent, lambda *_event: self.setCurrentNode(None))  # it rebuilds its list

    def _forget_removed(self, scene, _event):
        if self._node and not scene.IsNodePresent(self._node):
            others = [node for kind in self.nodeTypes for node in slicer.util.getNodesByClass(kind)]
            self.setCurrentNode(others[0] if others else None)

    def currentNode(self):
        return self._node

    def setCurrentNode(self, node):
        if node and not any(
            node.IsA(kind) if self.showChildNodeTypes else node.GetClassName() == kind for kind in self.nodeTypes
        ):
            node = None
        if node is not self._node:
            self._node = node
            self._label.setItemText(0, node.GetName() if node else self.noneDisplay)
            self._emit("currentNodeChanged(vtkMRMLNode*)")

    def _emit(self, signature):
        for slot in [slot for each, slot in self._listeners if each == signature]:
            slot(self._node)

    def connect(self, signature, slot):
        self._listeners += ((signature, slot),)
        return signature in ("currentNodeChanged(vtkMRMLNode*)", "nodeActivated(vtkMRMLNode*)")

    def disconnect(self, signature, slot):
        self._listeners = tuple(each for each in self._listeners if each != (signature, slot))
        return True


class ScriptedLoadableModule:
    def __init__(self, parent):
        self.parent, self.moduleName = parent, type(self).__name__

    def resourcePath(self, filename):
        return str(Path(self.parent.path).parent / "Resources" / filename)

    def runTest(self, msec=100):
        getattr(sys.modules[self.__module__], self.moduleName + "Test")().runTest()


class ScriptedLoadableModuleWidget:
    def __init__(self, parent):
        super().__init__()
        self.moduleName = type(self).__name__.removesuffix("Widget")
        self.parent, self.layout = parent, parent.layout()

    def setup(self):
        """Slicer adds its Reload and Test section here."""

    def onReload(self):
        module = getattr(slicer.modules, self.moduleName.lower())
        self.cleanup()
        module.source = importlib.reload(module.source)
        module.set_up()


class ScriptedLoadableModuleLogic:
    def __init__(self, parent=None):
        super().__init__()
        self.moduleName = type(self).__name__.removesuffix("Logic")

    def getParameterNode(self):
        node = slicer.mrmlScene.GetSingletonNode(self.moduleName, "vtkMRMLScriptedModuleNode")
        if not node:
            node = slicer.vtkMRMLScriptedModuleNode()
            node.SetSingletonTag(self.moduleName)
            slicer.mrmlScene.AddNode(node)
        return node


class ScriptedLoadableModuleTest(unittest.TestCase):
    def delayDisplay(self, message):
        slicer.app.processEvents()

    def runTest(self):
        # Slicer runs every method with "test" anywhere in its name.
        for name in [name for name in dir(self) if "test" in name and callable(getattr(self, name))]:
            self.setUp()
            getattr(self, name)()
            self.tearDown()


def pip_ensure(requirement, requester=None):
    """A user who declines every installation."""
    raise RuntimeError("User declined package installation")


class SampleDataLogic:
    @staticmethod
    def registerCustomSampleDataSource(
        *,
        category,
        sampleName,
        uris,
        fileNames,
        nodeNames,
        checksums=None,
        thumbnailFileName=None,
        customDownloader=None,
    ):
        assert uris is not None and (thumbnailFileName is None or Path(thumbnailFileName).is_file())
        source = SimpleNamespace(**locals())
        vars(slicer.modules).setdefault("sampleDataSources", {}).setdefault(category, []).append(source)


def provide(name, *members, **named):
    module = sys.modules[name] = ModuleType(name)
    vars(module).update({member.__name__: member for member in members}, **named)
    if name.startswith("slicer."):
        setattr(slicer, name.removeprefix("slicer."), module)


def install():
    slicer.qMRMLNodeComboBox = qMRMLNodeComboBox
    provide("ctk")
    provide("SampleData", SampleDataLogic)
    provide(
        "slicer.i18n",
        tr=lambda text: slicer.app.translate("", text),
        translate=lambda *args: slicer.app.translate(*args),
    )
    provide("slicer.packaging", pip_ensure)
    provide(
        "slicer.ScriptedLoadableModule",
        ScriptedLoadableModule,
        ScriptedLoadableModuleWidget,
        ScriptedLoadableModuleLogic,
        ScriptedLoadableModuleTest,
    )
