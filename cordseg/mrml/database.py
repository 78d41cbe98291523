"""Slicer's DICOM database, for the volumes that its DICOM module loaded."""

from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryDirectory

import ctk
import slicer

from cordseg.mrml.nodes import Node

SERIES_NUMBER = "0020,0011"


def instances(volume: Node) -> list[str]:
    """The UIDs of the images that the DICOM module made a volume of."""
    return (volume.GetAttribute("DICOM.instanceUIDs") or "").split()


def studyUid(volume: Node) -> str:
    """Empty unless the DICOM module loaded this volume, and its files are still in the database."""
    return _studyOf(next(iter(instances(volume)), ""))


def _studyOf(instance: str) -> str:
    file = slicer.dicomDatabase.fileForInstance(instance) if instance and isOpen() else ""
    if not (file and Path(file).exists()):
        return ""
    return slicer.dicomDatabase.studyForSeries(slicer.dicomDatabase.seriesForFile(file))


def seriesNumber(volume: Node) -> str:
    return slicer.dicomDatabase.instanceValue(instances(volume)[0], SERIES_NUMBER).strip()


def filesBeside(instance: str) -> list[Path]:
    """Those of every series in the study of the image with this UID, loaded or not."""
    uid = _studyOf(instance)
    series = slicer.dicomDatabase.seriesForStudy(uid) if uid else ()
    return [Path(file) for each in series for file in slicer.dicomDatabase.filesForSeries(each)]


def loadedFromStudy(volume: Node) -> list[Node]:
    """The scene's volumes that are of the same DICOM study as this one."""
    uid = studyUid(volume)
    return [each for each in slicer.util.getNodesByClass("vtkMRMLScalarVolumeNode") if studyUid(each) == uid]


def isOpen() -> bool:
    return bool(slicer.dicomDatabase and slicer.dicomDatabase.isOpen)


def store(files: Mapping[str, bytes]) -> None:
    """Add DICOM files, given by name, to the database, which keeps copies."""
    with TemporaryDirectory() as folder:
        for name, content in files.items():
            Path(folder, name).write_bytes(content)
        indexer = ctk.ctkDICOMIndexer()
        indexer.addListOfFiles(slicer.dicomDatabase, [str(Path(folder, name)) for name in files], True)
        indexer.waitForImportFinished()
