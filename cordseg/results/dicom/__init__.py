"""A result as DICOM objects in the patient's own study. They name the patient, so they are made only when asked for.

pydicom and highdicom load only then.
"""

import gc
import io
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from cordseg.errors import RefusedError
from cordseg.image import SCAN, Images
from cordseg.io.guards import quiet
from cordseg.workflow import AnyWorkflow

if TYPE_CHECKING:
    from pydicom import Dataset

    from cordseg.result import Result


def check(images: Images) -> None:
    """Refuse a scan that DICOM results could not refer to. A further image that is not DICOM is only passed over."""
    for slab in images[SCAN].slabs:
        if slab.origin is None:
            raise RefusedError(
                "DICOM results need a DICOM scan with its slices' positions, since they go into its study and refer to "
                "its images. Give the DICOM folder, or leave out --dicom."
            )
        if not slab.origin.is_citable:
            raise RefusedError(
                "DICOM results must refer to the scan's study, series and images by their UIDs, which this scan lacks "
                "or repeats. Give the study as the archive holds it, or leave out --dicom."
            )


def dicom_results(workflow: AnyWorkflow, result: "Result", overlay_png: bytes | None = None) -> dict[str, bytes]:
    """The files by name: segmentations, the structured report and the pictures.

    `overlay_png` is the report's, if it has been drawn already. The scan's first file is read again, for its patient.
    """
    check(result.images)
    with quiet, _collector_paused():
        from PIL import Image

        from cordseg.results.dicom.pictures import captures
        from cordseg.results.dicom.report import structured_report
        from cordseg.results.dicom.segmentations import segmentations
        from cordseg.results.dicom.sources import Sources

        sources, measured = Sources.of(result.images), workflow.measured(result)
        overlay = Image.open(io.BytesIO(overlay_png)) if overlay_png else workflow.report(result).overlay.picture()
        pictures = [overlay, *(figure.picture() for figure in measured.pictures)]
        finding = workflow.finding(result.summary)
        objects = {
            **segmentations(sources, result),
            "report": structured_report(sources, result, measured, finding),
            **captures(sources, result, pictures, finding),
        }
        return {f"{stem}.dcm": _encoded(dataset) for stem, dataset in objects.items()}


@contextmanager
def _collector_paused() -> Iterator[None]:
    """The standard's tables and a report's tree are many small objects, which would be searched over and over."""
    running = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if running:
            gc.enable()


def _encoded(dataset: "Dataset") -> bytes:
    buffer = io.BytesIO()
    dataset.save_as(buffer, enforce_file_format=True)
    return buffer.getvalue()
