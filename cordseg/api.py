"""One scan, from its file to its result. The command line and the batch run through these same functions."""

import logging
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from cordseg.errors import RefusedError
from cordseg.image import DiffusionImage, Image
from cordseg.io.results import CORRECTIONS, write_result
from cordseg.io.results.review import Review
from cordseg.result import Result
from cordseg.workflows import CERVICAL, DTI, Workflow

if TYPE_CHECKING:
    from cordseg.cervical.result import CervicalResult
    from cordseg.dti.result import DtiResult

Location = str | PathLike[str]

log = logging.getLogger("cordseg")


def segment_cervical(
    scan: Location | Image, out: Location | None = None, *, corrections: Any = None, **settings: Any
) -> "CervicalResult":
    """Segment and measure a sagittal cervical T2 scan, and write the result files if `out` names a folder.

    `corrections` is a `cordseg.cervical.corrections.Corrections` or the path of a `corrections.json`; without it,
    those in `out` are used. `settings` are fields of `cordseg.cervical.parameters.Parameters` and keywords of
    `read_scan`. Input that cannot be used raises `RefusedError`.
    """
    return cast("CervicalResult", segment(CERVICAL, scan, out, corrections, settings))


def segment_dti(
    scan: Location | Image, out: Location | None = None, *, corrections: Any = None, **settings: Any
) -> "DtiResult":
    """Segment and measure a diffusion scan of the cord, and write the result files if `out` names a folder.

    `corrections` is a `cordseg.dti.corrections.Corrections` or the path of a `corrections.json`; without it, those in
    `out` are used. `settings` are fields of `cordseg.dti.parameters.Parameters` and keywords of `read_diffusion`.
    Input that cannot be used raises `RefusedError`.
    """
    return cast("DtiResult", segment(DTI, scan, out, corrections, settings))


def segment(
    workflow: Workflow,
    scan: Location | Image,
    out: Location | None,
    corrections: Any,
    settings: dict[str, Any],
    name: str = "",
) -> Result:
    parameters, options = workflow.split(settings)
    if isinstance(scan, str | PathLike):
        path, image = Path(scan), workflow.read(Path(scan), options)
    else:
        path, image = None, _checked_image(workflow, scan)
    pipeline = workflow.part("pipeline").Pipeline(image, parameters)
    if isinstance(corrections, workflow.corrections):
        result = pipeline.run(corrections)
    elif not isinstance(corrections, str | PathLike | None):
        raise RefusedError(f"Give corrections as a path, or as a cordseg.{workflow.name}.corrections.Corrections.")
    else:
        review = _given_review(workflow, corrections, image) if corrections else stored_review(workflow, out, image)
        result = review.settle(pipeline.run(review.corrections))
        if review.corrections.confirmed and not result.corrections.confirmed:
            log.warning(
                "%s: the confirmation was given for another result. Look again, then confirm.", out or corrections
            )
    return result if out is None else write_result(result, out, path, options, name=name)


def stored_review(workflow: Workflow, folder: Location | None, image: Image) -> Review:
    """The corrections that a result folder holds for this scan, or else blank ones."""
    if folder is not None and (path := Path(folder, CORRECTIONS)).exists():
        review = Review.read(path, workflow.corrections)
        if review.is_for(image):
            return review
    return Review(workflow.corrections())


def _checked_image(workflow: Workflow, image: Image) -> Image:
    """A caller's own arrays have passed through no reader."""
    kind, axes = (DiffusionImage, 4) if workflow == DTI else (Image, 3)
    if not isinstance(image, kind) or np.ndim(image.voxels) != axes:
        raise RefusedError(f"Give the scan as a path, or as a cordseg.image.{kind.__name__} with {axes} axes.")
    shapes = {"to_ras": (4, 4)} | ({"b_matrices": (*image.voxels.shape[3:], 3, 3)} if workflow == DTI else {})
    for name, shape in shapes.items():
        array: Any = getattr(image, name)
        if getattr(array, "shape", None) != shape or not np.isfinite(array).all():
            raise RefusedError(f"The image's {name} must be an array of finite numbers, of shape {shape}.")
    return image


def _given_review(workflow: Workflow, path: Location, image: Image) -> Review:
    review = Review.read(Path(path), workflow.corrections)
    if not review.is_for(image):
        raise RefusedError(
            f'{path} holds corrections for another scan. To use them here on purpose, delete the file\'s "scan" entry.'
        )
    return review
