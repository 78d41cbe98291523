"""What the tests of the cervical module share."""

import functools
from dataclasses import replace

import numpy as np
import slicer

from cordseg.cervical.phantom import make_phantom
from cordseg.mrml.segments import maskOf
from cordseg.mrml.volumes import addVolume
from Testing.host.view import pick

NAMES = ["C2", "C3", "C4", "C5", "C6", "C7", "T1"]
FORWARD, UP = np.array([0, 1.0, 0]), np.array([0, 0, 1.0])


@functools.cache
def phantom(**keywords):
    return make_phantom(**{"stenosis": {"C5-C6": 0.5}, "slices": 7, **keywords})


class Reviewer:
    """A user at the module's panel and the sagittal view."""

    def __init__(self, widget, view):
        self.widget, self.logic, self.view = widget, widget.logic, view

    def detect(self, image=None, name="Neck"):
        volume = addVolume(image or phantom().image, name)
        pick(self.widget.scan.selector, volume)
        self.widget.detectButton.click()
        return volume

    def labels(self):
        node = self.logic.study.find("bodies")
        return [node.GetNthControlPointLabel(n) for n in range(node.GetNumberOfControlPoints())]

    def names(self):
        return [body.name for body in self.logic.result.anatomy.bodies]

    def handle(self, role, index):
        """Where a marker is shown. A body's may be given by its name."""
        index = self.labels().index(index) if isinstance(index, str) else index
        return np.array(self.logic.study.find(role).GetNthControlPointPositionWorld(index))

    def drag(self, role, index, by):
        start = self.handle(role, index)
        self.view.drag(start, start + by)
        return start + by

    def cell(self, level, column):
        return next(row[column] for row in self.logic.result.tables["measurements"] if row["level"] == level)

    def shown(self, node):
        """Whether the view draws a node."""
        return bool(node.GetDisplayNode().GetVisibility(self.view.node.GetID()))

    @property
    def message(self):
        return self.widget.actions.message.text


def node_ids():
    return sorted(node.GetID() for node in slicer.mrmlScene.GetNodes())


def segmentation(user):
    return user.logic.study.find("Segmentation")


def mask(user, name):
    return maskOf(segmentation(user), name, user.logic.volume)


def paint(user, name, voxels):
    """As Segment Editor's effects do."""
    slicer.util.updateSegmentBinaryLabelmapFromArray(
        voxels.T.astype(np.uint8), segmentation(user), name, user.logic.volume
    )
    slicer.app.processEvents()


def thinner(voxels):
    """Two pixels, 1.4 mm, off one side, and in the next slice too."""
    voxels = voxels & np.roll(voxels, 2, axis=0)
    return voxels | np.roll(voxels, 1, axis=2)


def left_handed(image):
    flip = np.diag([1.0, 1, -1, 1])
    flip[2, 3] = image.shape[2] - 1
    other = replace(image, voxels=image.voxels[:, :, ::-1], to_ras=image.to_ras @ flip)
    return image if np.linalg.det(image.to_ras) < 0 else other
