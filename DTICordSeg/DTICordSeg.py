"""Registers the module with Slicer, which looks up all four classes here."""

import sys
from pathlib import Path

# Installed, cordseg lies beside this file. In a checkout it lies one folder up.
if not Path(__file__).with_name("cordseg").is_dir():
    sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from DTICordSegLib.logic import DTICordSegLogic
from DTICordSegLib.selftest import DTICordSegTest
from DTICordSegLib.widget import DTICordSegWidget
from slicer.i18n import tr as _
from slicer.ScriptedLoadableModule import ScriptedLoadableModule

from cordseg.dti.phantom import make_phantom
from cordseg.image import as_images
from cordseg.mrml.module import WorkflowModule
from cordseg.mrml.nodes import Node

__all__ = ["DTICordSeg", "DTICordSegLogic", "DTICordSegTest", "DTICordSegWidget"]


# Slicer recognises a module in a folder dropped on it only by this direct base class.
class DTICordSeg(WorkflowModule, ScriptedLoadableModule):
    def __init__(self, parent: Node) -> None:
        super().__init__(parent)
        parent.title = _("DTI Cord Segmentation")
        parent.helpText = _(
            "Finds the spinal cord, hemorrhage and spared white matter on an axial diffusion scan, and measures them "
            "slice by slice. Load a scan, check the box and the dorsal side, and press Apply. "
            "Sample Data has scans to try. This is research software, not a medical device."
        )
        parent.acknowledgementText = _("After Tidwell, Kim, Song and Nehorai (2010).")

    def registerSamples(self) -> None:
        self.registerPhantom(
            "DTIContusedPhantom", "DTIContusedPhantom.png", lambda: as_images(make_phantom(slices=7).image)
        )
        self.registerPhantom(
            "DTIControlPhantom", "DTIControlPhantom.png", lambda: as_images(make_phantom(slices=7, injury=0).image)
        )
