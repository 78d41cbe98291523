"""A stand-in for the Slicer application around its real core: the scene, the logics, and the loading of modules."""

import importlib
import sys
import tempfile
from pathlib import Path
from types import SimpleNamespace

import slicer
import vtk

LOGICS = {
    "Colors": slicer.vtkSlicerColorLogic,
    "Markups": slicer.vtkSlicerMarkupsLogic,
    "Models": slicer.vtkSlicerModelsLogic,
    "Plots": slicer.vtkSlicerPlotsLogic,
    "Segmentations": slicer.vtkSlicerSegmentationsModuleLogic,
    "Tables": slicer.vtkSlicerTablesLogic,
    "Volumes": slicer.vtkSlicerVolumesLogic,
}


class Application:
    """`slicer.app` with no main window."""

    applicationName = "Slicer"

    def __init__(self):
        self._folder = tempfile.TemporaryDirectory()
        self.temporaryPath = self._folder.name
        self._startup = []
        self._errors = []
        self._log = vtk.vtkStringOutputWindow()
        self._logic = slicer.vtkSlicerApplicationLogic()
        self._logic.SetTemporaryPath(self.temporaryPath)

    def applicationLogic(self):
        return self._logic

    def layoutManager(self):
        return None

    def topLevelWidgets(self):
        return ()

    def testingEnabled(self):
        return True

    def translate(self, _context, text):
        return text

    def processEvents(self):
        sys.modules["qt"].QApplication.processEvents()

    def connect(self, signature, slot):
        assert signature == "startupCompleted()"
        self._startup.append(slot)


class Module:
    """`slicer.modules.<name>` of a scripted module."""

    def __init__(self, path):
        self.name, self.path = path.stem, str(path)
        sys.path.append(str(path.parent))
        self.source = importlib.import_module(self.name)
        self.instance = getattr(self.source, self.name)(self)

    def open(self):
        """Make the module's widget and enter it, as choosing the module does."""
        qt = sys.modules["qt"]
        self.panel = qt.QWidget()
        qt.QVBoxLayout(self.panel)
        self.set_up()
        self.window = qt.QScrollArea()
        self.window.widgetResizable = True
        self.window.setWidget(self.panel)
        self.window.resize(460, 900)
        self.window.show()
        self.widget.enter()
        slicer.app.processEvents()
        return self.widget

    def set_up(self):
        self.widget = getattr(self.source, self.name + "Widget")(self.panel)
        setattr(slicer.modules, self.name + "Widget", self.widget)
        self.widget.setup()

    def close(self):
        self.widget.exit()
        self.widget.cleanup()
        self.window.hide()


@vtk.calldata_type(vtk.VTK_OBJECT)
def _remove_from_hierarchy(scene, _event, node):
    """The application's subject hierarchy plugins do this."""
    hierarchy = None if scene.IsClosing() else scene.GetSubjectHierarchyNode()
    if hierarchy and (item := hierarchy.GetItemByDataNode(node)):
        hierarchy.RemoveItem(item, False, False)


def start():
    """Make `slicer.app`, `slicer.mrmlScene`, `qt` and the rest importable. Later calls do nothing."""
    if hasattr(slicer, "app"):
        return
    if "qt" not in sys.modules:
        sys.modules["qt"] = importlib.import_module("Testing.host.pythonqt")
    # slicer-core copies slicer.util into slicer, which the application does not.
    for name, member in vars(slicer.util).items():
        if getattr(member, "__module__", "") == "slicer.util":
            vars(slicer).pop(name, None)
    app = slicer.app = Application()
    scene = slicer.mrmlScene = slicer.vtkMRMLScene()
    slicer.modules = SimpleNamespace()
    scene.SetRootDirectory(app.temporaryPath)
    scene.AddNewNodeByClass("vtkMRMLCrosshairNode")
    slicer.vtkMRMLSliceNode.AddDefaultSliceOrientationPresets(scene)
    app._logic.SetMRMLScene(scene)
    app._remote, app._io = slicer.vtkMRMLRemoteIOLogic(), slicer.vtkDataIOManagerLogic()
    app._remote.GetCacheManager().SetRemoteCacheDirectory(app.temporaryPath + "/cache")
    app._io.SetMRMLApplicationLogic(app._logic)
    app._io.SetAndObserveDataIOManager(app._remote.GetDataIOManager())
    app._logic.SetMRMLSceneDataIO(scene, app._remote, app._io)
    vtk.vtkOutputWindow.SetInstance(app._log)
    vtk.vtkMapper.SetResolveCoincidentTopologyToPolygonOffset()
    vtk.vtkLogger.SetStderrVerbosity(vtk.vtkLogger.VERBOSITY_OFF)
    for name, kind in LOGICS.items():
        logic = kind()
        logic.SetMRMLApplicationLogic(app._logic)
        app._logic.SetModuleLogic(name, logic)
        logic.SetMRMLScene(scene)
        setattr(slicer.modules, name.lower(), SimpleNamespace(logic=lambda logic=logic: logic))
    scene.AddObserver(scene.NodeAboutToBeRemovedEvent, _remove_from_hierarchy)
    colours = slicer.vtkMRMLColorTableNode()  # the application reads this one from a file
    colours.SetTypeToLabels()
    colours.SetSingletonTag("FileGenericColors.txt")
    colours.SaveWithSceneOff()
    scene.AddNode(colours)
    app._layout = slicer.vtkMRMLLayoutLogic()
    app._layout.SetMRMLScene(scene)
    importlib.import_module("Testing.host.standins").install()
    sys.excepthook = lambda _kind, error, _traceback: app._errors.append(error)
    clear_errors()  # slicer-core has no colour table files, and says so


def load_modules(folder):
    """Load every Python file directly in the folder as a module, as Slicer does. Returns the modules."""
    start()
    modules = []
    for path in sorted(Path(folder).glob("*.py")):
        if not hasattr(slicer.modules, path.stem.lower()):
            setattr(slicer.modules, path.stem.lower(), Module(path))
        modules.append(getattr(slicer.modules, path.stem.lower()))
    while slicer.app._startup:
        slicer.app._startup.pop(0)()
    return modules


def clear_errors():
    slicer.app._errors.clear()
    slicer.app._log = vtk.vtkStringOutputWindow()
    vtk.vtkOutputWindow.SetInstance(slicer.app._log)


def raise_errors():
    """Fail for exceptions in slots and observers, and for VTK's errors and warnings, which would only be logged."""
    errors, log = list(slicer.app._errors), slicer.app._log.GetOutput()
    clear_errors()
    if errors:
        raise errors[0]
    complaints = [entry for entry in log.split("\n\n") if entry.strip().startswith(("ERROR", "Warning", "Generic"))]
    complaints = [entry for entry in complaints if "preset name: Reformat" not in entry]  # on reading any turned view
    assert not complaints, "\n".join(complaints)
