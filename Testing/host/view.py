"""A rendered slice view with Slicer's own displayable managers, which takes mouse events."""

import numpy as np
import slicer
import vtk
from PIL import Image
from vtk.util.numpy_support import vtk_to_numpy

MANAGERS = (
    slicer.vtkMRMLModelSliceDisplayableManager,
    slicer.vtkMRMLSegmentationsDisplayableManager2D,
    slicer.vtkMRMLMarkupsDisplayableManager,
)


class SliceView:
    def __init__(self, name, size=(640, 800)):
        application = slicer.app.applicationLogic()
        self.logic = slicer.vtkMRMLSliceLogic()
        self.logic.SetMRMLApplicationLogic(application)
        self.logic.SetMRMLScene(slicer.mrmlScene)
        self.node = slicer.mrmlScene.GetSingletonNode(name, "vtkMRMLSliceNode") or self.logic.AddSliceNode(name)
        self.logic.SetSliceNode(self.node)
        if not application.GetSliceLogics():
            application.SetSliceLogics(vtk.vtkCollection())
        application.GetSliceLogics().AddItem(self.logic)
        self.logic.ResizeSliceNode(*size)

        self.mapper, actor, renderer = vtk.vtkImageMapper(), vtk.vtkActor2D(), vtk.vtkRenderer()
        self.mapper.SetColorWindow(255)
        self.mapper.SetColorLevel(127.5)
        actor.SetMapper(self.mapper)
        renderer.AddViewProp(actor)
        renderer.GetActiveCamera().ParallelProjectionOn()
        self.actor = actor
        self.window = vtk.vtkOSOpenGLRenderWindow()
        self.window.SetSize(*size)
        self.window.SetMultiSamples(0)
        self.window.AddRenderer(renderer)
        self.interactor = vtk.vtkGenericRenderWindowInteractor()
        self.interactor.SetRenderWindow(self.window)
        self.interactor.SetInteractorStyle(vtk.vtkInteractorStyleUser())
        self.interactor.EnableRenderOff()
        self.interactor.Initialize()

        self.managers = slicer.vtkMRMLDisplayableManagerGroup()
        self.managers.SetRenderer(renderer)
        for kind in MANAGERS:
            manager = kind()
            manager.SetMRMLApplicationLogic(application)
            self.managers.AddDisplayableManager(manager)
        self.managers.SetMRMLDisplayableNode(self.node)
        self.style = slicer.vtkMRMLSliceViewInteractorStyle()
        self.style.SetSliceLogic(self.logic)
        self.style.SetDisplayableManagers(self.managers)
        self.style.SetInteractor(self.interactor)

    def pixel_of(self, world):
        x, y, *_ = np.linalg.solve(slicer.util.arrayFromVTKMatrix(self.node.GetXYToRAS()), [*world, 1])
        return round(x), round(y)

    def grab(self, world):
        self.render()
        self.move(world)
        self.interactor.LeftButtonPressEvent()

    def move(self, world):
        self.interactor.SetEventPosition(*self.pixel_of(world))
        self.interactor.MouseMoveEvent()

    def release(self, world):
        self.interactor.SetEventPosition(*self.pixel_of(world))
        self.interactor.LeftButtonReleaseEvent()

    def drag(self, start, end, steps=4):
        """Drag with the left button between two world positions."""
        self.grab(start)
        for world in np.linspace(start, end, steps)[1:]:
            self.move(world)
        self.release(end)
        slicer.app.processEvents()

    def click(self, world):
        self.drag(world, world, steps=1)

    def press(self, key, world):
        """Press a key, such as Delete, with the pointer over a world position."""
        self.render()
        self.move(world)
        self.interactor.SetKeyEventInformation(0, 0, "\x7f", 1, key)
        self.interactor.KeyPressEvent()
        slicer.app.processEvents()

    def render(self):
        slice_image = self.logic.GetImageDataConnection()
        self.mapper.SetInputConnection(slice_image)
        self.actor.SetVisibility(slice_image is not None)
        self.window.Render()

    def picture(self):
        self.render()
        capture = vtk.vtkWindowToImageFilter()
        capture.SetInput(self.window)
        capture.ReadFrontBufferOff()
        capture.Update()
        width, height = self.window.GetSize()
        pixels = vtk_to_numpy(capture.GetOutput().GetPointData().GetScalars()).reshape(height, width, 3)
        return Image.fromarray(pixels[::-1].copy())


def pick(selector, node):
    """Choose a node in a qMRMLNodeComboBox, as a user does."""
    selector.setCurrentNode(node)
    selector._emit("nodeActivated(vtkMRMLNode*)")
