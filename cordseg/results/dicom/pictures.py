"""The annotated pictures as Secondary Captures, which every archive can show. Each carries the finding in words."""

import hashlib
import textwrap
import unicodedata
from collections.abc import Sequence

import highdicom
import numpy as np
from PIL import Image, ImageDraw, ImageFont
from pydicom import Dataset

from cordseg.result import Result
from cordseg.results.dicom.marks import NOTICE, PICTURE_SERIES, made_by, standing, uid_of
from cordseg.results.dicom.sources import Sources

NARROWEST_PX, LETTER_PX, MARGIN_PX = 640, 16, 12
LETTER_WIDTH = 0.53
"""The mean, with room to spare, as a share of the font's size."""
_WHITE, _AMBER = (255, 255, 255), (255, 193, 7)
_SPELT_OUT = str.maketrans(
    {"\N{MICRO SIGN}": "u", "±": "+/-", "°": " deg", "\N{EN DASH}": "-", "\N{MINUS SIGN}": "-", "≥": ">="}
)


def captures(sources: Sources, result: Result, pictures: Sequence[Image.Image], finding: str) -> dict[str, Dataset]:
    """By file stem. The first also holds the warnings."""
    doubtful = result.status != "ok" or result.corrections.excluded is not None
    lines = [(finding, _WHITE), (standing(result), _AMBER if doubtful else _WHITE)]
    warnings = [(warning, _AMBER) for warning in result.warnings]
    pages = [
        np.asarray(_captioned(picture, [*lines, *warnings * (not n), (NOTICE, _WHITE)]))
        for n, picture in enumerate(pictures)
    ]
    scan = sources.instance(next(iter(sources.slabs.values())), 0)
    series_uid = uid_of("pictures", scan.SeriesInstanceUID, [hashlib.sha256(page.data).hexdigest() for page in pages])
    return {f"picture-{n}": _capture(scan, page, series_uid, n) for n, page in enumerate(pages, 1)}


def _captioned(picture: Image.Image, paragraphs: Sequence[tuple[str, tuple[int, int, int]]]) -> Image.Image:
    """Pillow's own font has little beyond ASCII."""
    width, step = max(picture.width, NARROWEST_PX), round(1.35 * LETTER_PX)
    letters = int((width - 2 * MARGIN_PX) / (LETTER_WIDTH * LETTER_PX))
    lines = [
        (line, colour)
        for text, colour in paragraphs
        for line in textwrap.wrap(unicodedata.normalize("NFKC", text.translate(_SPELT_OUT)), letters)
    ]
    page = Image.new("RGB", (width, picture.height + 2 * MARGIN_PX + step * len(lines)))
    page.paste(picture, ((width - picture.width) // 2, 0))
    pen, font = ImageDraw.Draw(page), ImageFont.load_default(LETTER_PX)
    for n, (line, colour) in enumerate(lines):
        pen.text((MARGIN_PX, picture.height + MARGIN_PX + n * step), line, colour, font)
    return page


def _capture(scan: Dataset, page: np.ndarray, series_uid: str, number: int) -> Dataset:
    dataset = highdicom.sc.SCImage.from_ref_dataset(
        scan,
        pixel_array=page,
        photometric_interpretation="RGB",
        bits_allocated=8,
        coordinate_system="PATIENT",
        patient_orientation=("P", "F"),
        series_instance_uid=series_uid,
        series_number=PICTURE_SERIES,
        sop_instance_uid=uid_of(series_uid, number),
        instance_number=number,
        **made_by("annotated pictures"),
    )
    dataset.copy_patient_and_study_information(scan)
    # A page may hold several planes, and its own labels say which side is which.
    dataset["PatientOrientation"].clear()
    dataset.BodyPartExamined = "SPINE"
    dataset.pop("Laterality", None)
    dataset.SpecificCharacterSet, dataset.BurnedInAnnotation, dataset.ImageComments = "ISO_IR 192", "NO", NOTICE
    return dataset
