"""Registers the module with Slicer, which looks up all four classes here."""

import sys
from pathlib import Path

# Installed, cordseg lies beside this file. In a checkout it lies one folder up.
if not Path(__file__).with_name("cordseg").is_dir():
    sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from CervicalCordSegLib.logic import CervicalCordSegLogic
from CervicalCordSegLib.selftest import CervicalCordSegTest
from CervicalCordSegLib.widget import CervicalCordSegWidget
from slicer.i18n import tr as _
from slicer.ScriptedLoadableModule import ScriptedLoadableModule

from cordseg.mrml.module import WorkflowModule
from cordseg.mrml.nodes import Node
from cordseg.workflows import CERVICAL

__all__ = ["CervicalCordSeg", "CervicalCordSegLogic", "CervicalCordSegTest", "CervicalCordSegWidget"]

VOLUNTEER_URL = (
    "https://raw.githubusercontent.com/spinalcordtoolbox/spinalcordtoolbox/"
    "2f897401d571893a3a730a70def06760bb862f3e/testing/data/errsm_11/t2/t2.nii.gz"
)
VOLUNTEER_CHECKSUM = "SHA256:72e8cbde2b32b9da4efb400ef9dcdddae39beeababdfd27ccbb7420281ae4a5b"


# Slicer recognises a module in a folder dropped on it only by this direct base class.
class CervicalCordSeg(WorkflowModule, ScriptedLoadableModule):
    def __init__(self, parent: Node) -> None:
        super().__init__(parent)
        parent.title = _("Cervical Cord Segmentation")
        parent.helpText = _(
            "Finds the spinal cord, canal, vertebral bodies and discs on a sagittal T2 scan of the neck, and measures "
            "compression. Choose a volume and press Detect; drag whatever is wrong; then press Confirm. "
            "Sample Data has scans to try. This is research software, not a medical device."
        )
        parent.acknowledgementText = _(
            "After Liao, Ting and Xiao (2017). The volunteer's scan is from the Spinal Cord Toolbox's test data "
            "(copyright NeuroPoly, MIT licence)."
        )

    def registerSamples(self) -> None:
        self.registerPhantom("CervicalPhantom", "CervicalPhantom.png", lambda: CERVICAL.demo()[1])
        self.registerSample(
            "CervicalVolunteer",
            "CervicalCordSeg.png",
            uris=VOLUNTEER_URL,
            fileNames="CervicalVolunteer.nii.gz",
            checksums=VOLUNTEER_CHECKSUM,
        )
