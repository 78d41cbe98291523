"""What every DICOM result says of itself: its maker, its standing and its UIDs."""

import hashlib
import uuid
from functools import cache
from typing import Any

from highdicom.sr import CodedConcept

from cordseg import __version__
from cordseg.codes import Code
from cordseg.result import Result

MAKER = "SpinalCordSeg"
NOTICE = "For research only. Not for diagnosis or treatment."
SEGMENTATION_SERIES, REPORT_SERIES, PICTURE_SERIES = 9903, 9902, 9901
"""Series numbers that put the results after the scanner's own. Further segmentations count on from theirs."""


def uid_of(*parts: object) -> str:
    """The same content gets the same UID, so that an archive that is sent a result twice keeps it once."""
    digest = hashlib.sha256(repr((MAKER, __version__, *parts)).encode()).hexdigest()
    return f"2.25.{uuid.uuid5(uuid.NAMESPACE_OID, digest).int}"


def made_by(what: str) -> dict[str, Any]:
    """The keywords that all of highdicom's objects take."""
    return {
        "manufacturer": MAKER,
        "manufacturer_model_name": "cordseg",
        "software_versions": __version__,
        "device_serial_number": "1",
        "content_qualification": "RESEARCH",
        "series_description": f"Research: {what}",
    }


def standing(result: Result) -> str:
    """Whether a person has looked, in words."""
    if result.corrections.excluded is not None:
        return "Excluded by a person: do not use these figures."
    if result.corrections.confirmed:
        return "Confirmed by a person."
    return "NEEDS REVIEW. Not confirmed by a person." if result.warnings else "Not confirmed by a person."


@cache
def concept(code: Code) -> CodedConcept:
    return CodedConcept(code.value, code.scheme, code.meaning)
