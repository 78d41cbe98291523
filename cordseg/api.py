"""One scan, from its file to its result. The command line and the batch run through these same functions."""

import logging
from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from cordseg.errors import RefusedError, reworded, within_memory
from cordseg.image import SCAN, AngledImage, Image, Images, as_images
from cordseg.result import Result
from cordseg.results import CORRECTIONS
from cordseg.results.aliases import without_identifiers
from cordseg.results.dicom import check as check_for_dicom
from cordseg.results.review import Review
from cordseg.results.writing import write_files
from cordseg.workflow import AnyWorkflow, C, R, Workflow
from cordseg.workflows import CERVICAL, DTI, workflow_named

if TYPE_CHECKING:
    from cordseg.cervical.result import AxialResult, CervicalResult
    from cordseg.dti.result import DtiResult

Location = str | PathLike[str]

log = logging.getLogger("cordseg")


def segment_cervical(
    scan: Location | Image | AngledImage | Images,
    out: Location | None = None,
    *,
    corrections: Any = None,
    dicom: bool = False,
    **settings: Any,
) -> "CervicalResult | AxialResult":
    """Segment and measure a sagittal, 3D or axial cervical T2 scan, and write the result files if `out` names a folder.

    `corrections` is a `cordseg.cervical.corrections.Corrections` or the path of a `corrections.json`; without it,
    those in `out` are used. `settings` are fields of `cordseg.cervical.parameters.Parameters` and of
    `cordseg.io.options.StudyOptions`. `dicom` adds DICOM results, which name the patient. Input that cannot be used
    raises `RefusedError`.
    """
    return segment(CERVICAL, scan, out, corrections, settings, dicom=dicom)


def segment_dti(
    scan: Location | Image | Images,
    out: Location | None = None,
    *,
    corrections: Any = None,
    dicom: bool = False,
    **settings: Any,
) -> "DtiResult":
    """Segment and measure a diffusion scan of the cord, and write the result files if `out` names a folder.

    `corrections` is a `cordseg.dti.corrections.Corrections` or the path of a `corrections.json`; without it, those in
    `out` are used. `settings` are fields of `cordseg.dti.parameters.Parameters` and keywords of `read_diffusion`.
    `dicom` adds DICOM results, which name the patient. Input that cannot be used raises `RefusedError`.
    """
    return segment(DTI, scan, out, corrections, settings, dicom=dicom)


@within_memory()
def write_result(
    result: Result,
    folder: Location,
    scan: Location | None = None,
    options: Mapping[str, Any] | None = None,
    *,
    name: str = "",
    dicom: bool = False,
) -> Result:
    """Write the files of a result, all or none. `scan` and `options` are what its images were read from and with."""
    return write_files(workflow_named(result.workflow), result, folder, scan, options, name=name, dicom=dicom)


@within_memory()
def segment(
    workflow: Workflow[Any, C, R],
    scan: Location | Image | AngledImage | Images,
    out: Location | None,
    corrections: C | Location | None,
    settings: Mapping[str, Any],
    name: str = "",
    *,
    dicom: bool = False,
) -> R:
    """A refusal holds no name of a DICOM file or folder that identifies the patient."""
    parameters, options = workflow.split(settings)
    if dicom and out is None:
        raise RefusedError("DICOM results need a folder to go in. Give out too.")
    path = Path(scan) if isinstance(scan, str | PathLike) else None

    def safe(message: str) -> str:
        scans = [own for own in (path, *options.values()) if isinstance(own, Path)]
        others = [Path(own) for own in (out, corrections) if isinstance(own, str | PathLike)]
        return without_identifiers(message, scans, *others)

    with reworded(safe):
        images = workflow.read(Path(scan), options) if isinstance(scan, str | PathLike) else _checked(workflow, scan)
        if dicom:
            check_for_dicom(images)
        pipeline = workflow.pipeline(images, parameters)
        if isinstance(corrections, workflow.corrections):
            result = pipeline.run(corrections)
        elif isinstance(corrections, str | PathLike | None):
            review = (
                _given_review(workflow, corrections, images) if corrections else stored_review(workflow, out, images)
            )
            result = review.settle(pipeline.run(review.corrections))
            if review.corrections.confirmed and not result.corrections.confirmed:
                advice = "the confirmation was given for another result. Look again, then confirm."
                log.warning("%s: %s", safe(str(out or corrections)), advice)
        else:
            raise RefusedError(f"Give corrections as a path, or as a {workflow.corrections.__module__}.Corrections.")
        return result if out is None else write_files(workflow, result, out, path, options, name=name, dicom=dicom)


def stored_review(workflow: AnyWorkflow, folder: Location | None, images: Images) -> Review:
    """The corrections that a result folder holds for this scan, or else blank ones."""
    if folder is not None and (path := Path(folder, CORRECTIONS)).exists():
        review = Review.read(path, workflow.corrections)
        if review.is_for(images):
            return review
    return Review(workflow.corrections())


def _checked(workflow: AnyWorkflow, given: Image | AngledImage | Images) -> Images:
    images = as_images(given)
    if next(iter(images), None) != SCAN:
        raise RefusedError(f'The first of several images must be named "{SCAN}".')
    for image in images.values():
        for slab in image.slabs if isinstance(image, AngledImage) else (image,):
            workflow.check(slab)
    return images


def _given_review(workflow: AnyWorkflow, path: Location, images: Images) -> Review:
    review = Review.read(Path(path), workflow.corrections)
    if not review.is_for(images):
        raise RefusedError(
            f'{path} holds corrections for another scan. To use them here on purpose, delete the file\'s "scan" entry.'
        )
    return review
