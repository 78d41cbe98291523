"""What the tests of the diffusion module share."""

import numpy as np
import slicer

from cordseg.mrml.nodes import toWorld
from cordseg.mrml.segments import maskOf
from cordseg.mrml.volumes import addVolume
from cordseg.results.volumes import nifti
from Testing.dti.helpers import phantom
from Testing.host.view import pick


class Researcher:
    """A user at the module's panel and the axial view."""

    def __init__(self, widget, view):
        self.widget, self.logic, self.view = widget, widget.logic, view

    def choose(self, image=None, name="Mouse"):
        volume = addVolume(image or phantom().image, name)
        pick(self.widget.scan.selector, volume)
        return volume

    def apply(self, image=None, name="Mouse"):
        volume = self.choose(image, name)
        self.widget.applyButton.click()
        return volume

    def node(self, role):
        return self.logic.study.find(role)

    def drag_crop(self, by_mm=0.4):
        """Pull the handle on one side of the box outwards."""
        box = self.node("Crop")
        matrix = slicer.util.arrayFromVTKMatrix(box.GetObjectToNodeMatrix())
        side = matrix[:3, 3] + matrix[:3, 0] * box.GetSize()[0] / 2
        self.view.drag(*toWorld(box, [side, side + by_mm * matrix[:3, 0]]))

    def mask(self, name):
        return maskOf(self.node("Segmentation"), name, self.logic.volume)

    def paint(self, name, voxels):
        """As Segment Editor's effects do."""
        slicer.util.updateSegmentBinaryLabelmapFromArray(
            voxels.T.astype(np.uint8), self.node("Segmentation"), name, self.logic.volume
        )
        slicer.app.processEvents()

    def shown(self, role):
        return bool(self.node(role).GetDisplayNode().GetVisibility(self.view.node.GetID()))

    @property
    def message(self):
        return self.widget.actions.message.text


def save_scan(image, path):
    path.write_bytes(nifti(image.voxels, image.to_ras))
    directions = np.linalg.eigh(image.b_matrices)[1][..., -1] * (-1, 1, 1)
    np.savetxt(path.with_suffix(".bval"), image.b_values[None])
    np.savetxt(path.with_suffix(".bvec"), directions.T)
    return path
