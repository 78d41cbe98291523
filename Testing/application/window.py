"""A user at the Slicer application's own window, whose mouse and keys are Qt events."""

import os
import re
import shutil
import tempfile
import time
import unittest
from contextlib import contextmanager
from pathlib import Path

import ctk
import numpy as np
import qt
import slicer
from PIL import Image

ROOT = Path(__file__).resolve().parents[2]
SCREEN = (1366, 768)
COMPLAINT = re.compile(r"^\[(?:WARNING|ERROR|CRITICAL|FATAL)\].*?\) - (.*\S.*)$", re.MULTILINE)
NOT_OURS = re.compile(
    "|".join(
        [
            "Driver not loaded",  # the DICOM module, until it has a database
            "invalid orientation preset name: Reformat",  # on opening any scene with a view that was turned
            "QXcbConnection|XDG_RUNTIME_DIR",
        ]
    )
)
LEFT, NONE, PLAIN = qt.Qt.LeftButton, qt.Qt.NoButton, qt.Qt.NoModifier


def settle():
    """Let timers run, and nested layouts take their sizes."""
    for _ in range(4):
        slicer.app.processEvents()
        time.sleep(0.01)


def mouse(widget, kind, point, button=LEFT, held=NONE):
    place = qt.QPointF(*point)
    screen = qt.QPointF(widget.mapToGlobal(place.toPoint()))
    slicer.app.sendEvent(widget, qt.QMouseEvent(kind, place, screen, button, held, PLAIN))


def click_at(widget, point):
    mouse(widget, qt.QEvent.MouseMove, point, NONE)
    mouse(widget, qt.QEvent.MouseButtonPress, point, LEFT, LEFT)
    mouse(widget, qt.QEvent.MouseButtonRelease, point)
    settle()


def middle(rectangle):
    return rectangle.center().x(), rectangle.center().y()


def reveal(control):
    """Click the tab that a control is on."""
    for tabs in slicer.util.findChildren(slicer.util.mainWindow(), className="QTabWidget"):
        for index in range(tabs.count) if tabs.isVisible() else ():
            if tabs.widget(index).isAncestorOf(control) and index != tabs.currentIndex:
                click_at(tabs.tabBar(), middle(tabs.tabBar().tabRect(index)))
    assert control.isVisible() and control.enabled


def in_view(control):
    """Whether all of a control can be seen, with no scrolling."""
    return control.isVisible() and control.visibleRegion().boundingRect() == control.rect


def click(control):
    reveal(control)
    click_at(control, middle(control.rect))


def click_row(table, number):
    reveal(table)
    table.scrollToItem(table.item(number, 0))
    click_at(table.viewport(), middle(table.visualItemRect(table.item(number, 0))))


def key(widget, code, modifiers=PLAIN):
    for kind in (qt.QEvent.KeyPress, qt.QEvent.KeyRelease):
        slicer.app.sendEvent(widget, qt.QKeyEvent(kind, code, modifiers))
    settle()


def control_key(name):
    """Press Ctrl and a key, such as `Z` or `Return`, wherever the focus is."""
    window = slicer.util.mainWindow()
    slicer.app.setActiveWindow(window)
    key(slicer.app.focusWidget() or window, getattr(qt.Qt, f"Key_{name}"), qt.Qt.ControlModifier)


def choose(box, text):
    """Open a list, and take an entry."""
    reveal(box)
    index = box.findText(text)
    assert index >= 0, text
    box.showPopup()
    box.view().setCurrentIndex(box.model().index(index, 0))
    key(box.view(), qt.Qt.Key_Return)


def follow_link(label, number=0):
    slicer.app.setActiveWindow(slicer.util.mainWindow())
    label.setFocus()
    for _ in range(number + 1):
        key(label, qt.Qt.Key_Tab)
    key(label, qt.Qt.Key_Return)


@contextmanager
def answering(*texts):
    """Type these into the next dialogs, one into each."""
    left, timer = list(texts), qt.QTimer()

    def answer():
        if left and (dialog := slicer.app.activeModalWidget()):
            field = slicer.util.findChildren(dialog, className="QLineEdit")[0]
            field.text = str(left.pop(0))
            key(field, qt.Qt.Key_Return)

    timer.connect("timeout()", answer)
    timer.start(50)
    try:
        yield
    finally:
        timer.stop()
    assert not left


class WindowView:
    def __init__(self, name):
        self.widget = slicer.app.layoutManager().sliceWidget(name)
        self.node, self.canvas = self.widget.mrmlSliceNode(), self.widget.sliceView().VTKWidget()

    @property
    def axes(self):
        """Rightward, upward, the normal and the centre, in RAS."""
        return slicer.util.arrayFromVTKMatrix(self.node.GetSliceToRAS())[:3].T

    @property
    def background(self):
        return self.widget.sliceLogic().GetBackgroundLayer().GetVolumeNode()

    def point_of(self, world):
        x, y, *_ = np.linalg.solve(slicer.util.arrayFromVTKMatrix(self.node.GetXYToRAS()), [*world, 1])
        scale = self.canvas.devicePixelRatioF()
        return round(x / scale), self.canvas.height - 1 - round(y / scale)

    def grab(self, world):
        self.widget.sliceView().forceRender()
        self.move(world, NONE)
        mouse(self.canvas, qt.QEvent.MouseButtonPress, self.point_of(world), LEFT, LEFT)

    def move(self, world, held=LEFT):
        mouse(self.canvas, qt.QEvent.MouseMove, self.point_of(world), NONE, held)
        slicer.app.processEvents()

    def release(self, world):
        mouse(self.canvas, qt.QEvent.MouseButtonRelease, self.point_of(world))
        slicer.app.processEvents()

    def drag(self, start, end):
        self.grab(start)
        for world in np.linspace(start, end, 4)[1:]:
            self.move(world)
        self.release(end)
        settle()

    def click(self, world):
        self.grab(world)
        self.release(world)
        settle()

    def colour_at(self, world):
        self.widget.sliceView().forceRender()
        x, y = np.multiply(self.point_of(world), self.canvas.devicePixelRatioF())
        with tempfile.TemporaryDirectory() as folder:
            ctk.ctkWidgetsUtils.grabWidget(self.widget.sliceView()).save(path := f"{folder}/view.png")
            with Image.open(path) as picture:
                return np.array(picture.convert("RGB").getpixel((int(x), int(y))))


def open_module(name):
    slicer.util.selectModule(name)
    settle()
    return getattr(slicer.modules, f"{name}Widget", None)


def sample(name):
    """Press a scan's button in Sample Data."""
    open_module("SampleData")
    click(slicer.util.findChild(slicer.modules.SampleDataWidget.parent, f"{name}PushButton"))


def paint(segment, view, start, end, diameter_mm, effect="Paint"):
    """In Segment Editor."""
    editor = slicer.modules.SegmentEditorWidget.editor
    editor.setCurrentSegmentID(segment)
    editor.setActiveEffectByName(effect)
    editor.activeEffect().setCommonParameter("BrushDiameterIsRelative", 0)
    editor.activeEffect().setCommonParameter("BrushAbsoluteDiameter", diameter_mm)
    view.drag(start, end)
    editor.setActiveEffectByName("")


def picture(name):
    """With PICTURES set to a folder, save the window there."""
    if folder := os.environ.get("PICTURES"):
        slicer.util.showStatusMessage("")
        slicer.util.setStatusBarVisible(False)
        settle()
        slicer.util.forceRenderAllViews()
        ctk.ctkWidgetsUtils.grabWidget(slicer.util.mainWindow()).save(str(Path(folder, f"{name}.png")))
        slicer.util.setStatusBarVisible(True)


class WindowTest(unittest.TestCase):
    """Starts with an empty scene on a small screen, and fails if Slicer logged a warning or an error."""

    def setUp(self):
        slicer.app.setAttribute(qt.Qt.AA_DontUseNativeDialogs)
        self.forget_log()
        self.folder = Path(tempfile.mkdtemp())
        self.addCleanup(shutil.rmtree, self.folder, ignore_errors=True)
        open_module("Data")
        slicer.mrmlScene.SetURL("")  # which the Data Probe's title would show
        slicer.mrmlScene.Clear()
        slicer.app.layoutManager().setLayout(slicer.vtkMRMLLayoutNode.SlicerLayoutFourUpView)
        slicer.util.setPythonConsoleVisible(False)
        slicer.util.mainWindow().resize(*SCREEN)
        settle()

    def forget_log(self):
        settle()
        self._logged = Path(slicer.app.currentLogFile()).stat().st_size

    def tearDown(self):
        settle()
        log = Path(slicer.app.currentLogFile()).read_bytes()[self._logged :].decode(errors="replace")
        complaints = [line for line in COMPLAINT.findall(log) if not NOT_OURS.search(line)]
        self.assertFalse(complaints, "\n".join(dict.fromkeys(complaints)))
