"""What a person confirmed: how a study knows it again, and how it outlives a release that measures otherwise."""

import slicer
from slicer.i18n import tr as _

from cordseg import __version__
from cordseg.mrml import segments
from cordseg.mrml.nodes import freeName
from cordseg.mrml.study import Study
from cordseg.result import Result

FIGURES, SEGMENTS, RELEASE = "Confirmed", "ConfirmedSegments", "ConfirmedRelease"
KEPT = "ConfirmedKept"
"""The key that is true from when copies were made until the scan is confirmed again."""


def record(study: Study, result: Result) -> None:
    study.set(FIGURES, _figures(result))
    study.set(SEGMENTS, segments.checksums(study))
    study.set(RELEASE, __version__)
    study.set(KEPT, False)


def covers(study: Study, result: Result) -> bool:
    """Whether these are the figures that were confirmed."""
    return study.get(FIGURES) in (None, _figures(result))


def segmentsStand(study: Study) -> bool:
    return segments.checksums(study) == study.get(SEGMENTS, {})


def keepCopies(study: Study) -> None:
    """Copy the segments and tables into nodes of the user's own, which nothing of ours writes to."""
    for role, node in study.roles().items():
        if role.startswith((segments.SEGMENTATION, "Table.")):
            name = freeName(_("{name} as confirmed").format(name=node.GetName()))
            copy = slicer.mrmlScene.AddNewNodeByClass(node.GetClassName(), name)
            copy.CopyContent(node)
            study.file(copy)
            if copy.IsA("vtkMRMLSegmentationNode"):
                copy.SetAndObserveTransformNodeID(node.GetTransformNodeID())
                copy.CreateDefaultDisplayNodes()
                copy.SetDisplayVisibility(False)
            study.set(KEPT, True)


def _figures(result: Result) -> str:
    """What a person confirms, apart from the corrections, which move when a transform is hardened."""
    from cordseg.results.review import fingerprint

    return fingerprint(result).partition(":")[2]
