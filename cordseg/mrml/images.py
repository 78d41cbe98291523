"""A workflow's named images to and from a study's volumes."""

import uuid
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np
import slicer
from slicer.i18n import tr as _

from cordseg.image import SCAN, AngledImage, Image, Images, grids, main_image
from cordseg.io.formats import Format, format_by_name
from cordseg.mrml import database, volumes
from cordseg.mrml.nodes import Node
from cordseg.mrml.study import Study
from cordseg.results.identity import identity_of

Options = Mapping[str, object]
"""The keywords of a workflow's reader."""
DOUBTS = "Doubts"
"""The key of the warnings, by image, that come of the user's pairing it with the scan."""
DICOM = "DICOM"
"""How the `source` of an image starts if it was read from DICOM."""


def imagesOf(study: Study) -> Images:
    found = {name: tuple(map(volumes.imageFromVolume, slabs)) for name, slabs in study.volumes.items()}
    for name, doubts in study.get(DOUBTS, {}).items():
        if name in found:
            found[name] = tuple(replace(slab, warnings=(*slab.warnings, *doubts)) for slab in found[name])
    return {name: slabs[0] if len(slabs) == 1 else AngledImage(slabs) for name, slabs in found.items()}


def namesPatient(images: Images, text: str) -> bool:
    return any(slab.origin and slab.origin.patient.is_named_in(text) for slab in grids(images).values())


def addImages(images: Images, name: str, among: list[Node] | None = None) -> dict[str, list[Node]]:
    """A volume for each slab, by its image's name: one of `among` that holds that slab, or else a new one."""
    name = _("DICOM scan") if namesPatient(images, name) else name
    added: dict[str, list[Node]] = {}
    together = uuid.uuid4().hex
    for kind, image in images.items():
        added[kind] = []
        for number, slab in enumerate(image.slabs, 1):
            volume = next((each for each in among or () if takeReading(each, slab)), None)
            parts = [name, "" if kind == SCAN else kind.replace("_", " "), str(number) * (len(image.slabs) > 1)]
            volume = volume or volumes.addVolume(slab, " ".join(filter(None, parts)))
            volumes.addToReading(volume, together=together, image=kind, slab=number)
            added[kind].append(volume)
    return added


def readWith(volume: Node) -> dict[str, list[Node]]:
    """The slabs of each image that `addImages` added with this volume, which itself is among those of `scan`."""
    reading = volumes.readingOf(volume)
    if "together" not in reading:
        return {SCAN: [volume]}
    slabs = {(reading["image"], reading["slab"]): volume}
    for other in slicer.util.getNodesByClass("vtkMRMLVolumeNode"):
        if (theirs := volumes.readingOf(other)).get("together") == reading["together"]:
            slabs.setdefault((theirs["image"], theirs["slab"]), other)  # a clone has its original's reading
    found: dict[str, list[Node]] = {}
    for name, number in sorted(slabs):
        found.setdefault(name, []).append(slabs[name, number])
    return found if reading["image"] == SCAN else {SCAN: found[reading["image"]]}


def takeReading(volume: Node, read: Image) -> bool:
    """If a volume holds an image that our readers read, give it that image's warnings and origin."""
    data = volume.GetImageData()
    if not data or data.GetDimensions() != read.shape or volume.IsA(volumes.DIFFUSION_VOLUME) != (read.voxels.ndim > 3):
        return False
    held = volumes.imageFromVolume(volume)
    if not identity_of(held).matches(identity_of(read)):
        return False
    origin = read.origin if np.allclose(held.to_ras[:3, :2], read.to_ras[:3, :2], atol=volumes.SAME_PLACE_MM) else None
    if origin and np.dot(held.to_ras[:3, 2], read.to_ras[:3, 2]) < 0:
        origin = replace(origin, frames=origin.frames[::-1])
    volumes.setReading(volume, replace(held, warnings=read.warnings, source=read.source, origin=origin))
    return True


def setFile(study: Study, images: Images, path: Path, options: Options) -> None:
    """Record what a study's volumes were read from. A path that names the patient stays in memory."""
    saved = not namesPatient(images, " ".join(map(str, [path, *options.values()])))
    for volume in study.grids.values():
        volumes.addToReading(volume, saved, path=str(path), options=dict(options), grids=list(study.grids))


def fileOf(study: Study, images: Images) -> tuple[Path | None, Options]:
    """The path and the options that our readers read a study with, unless it has since been changed or has gone."""
    reading = volumes.readingOf(study.volume)
    unchanged = (
        "path" in reading
        and Path(reading["path"]).exists()
        and reading.get("grids", [SCAN]) == list(study.grids)
        and all(volumes.readingOf(volume).get("path") == reading["path"] for volume in study.grids.values())
        and all(volumes.isAsRead(study.grids[grid], slab) for grid, slab in grids(images).items())
    )
    return (Path(reading["path"]), reading["options"]) if unchanged else (None, {})


def exportName(study: Study, images: Images, scan: Path | None) -> str:
    """What heads a report: the name of `scan`, which is from `fileOf`, or else that of a NIfTI file that Slicer read.

    Never the volume's name, nor that of a file saved under it: it may be a header's text, or a DICOM folder's name.
    """
    if scan:
        return _("DICOM scan") if namesPatient(images, scan.name) else scan.name
    storage = study.volume.GetStorageNode()
    path = Path((storage and storage.GetFileName()) or "")
    fromDicom = database.instances(study.volume) or main_image(images).source.startswith(DICOM)
    return path.name if format_by_name(path) is Format.NIFTI and not fromDicom else ""
