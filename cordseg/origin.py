"""Where a DICOM image came from. It identifies the patient's study, so it stays in memory and prints as nothing."""

from dataclasses import dataclass
from datetime import date
from pathlib import Path


@dataclass(frozen=True, repr=False)
class SourceFrame:
    """One picture of a series."""

    path: Path
    sop_class_uid: str
    sop_instance_uid: str
    frame_number: int | None
    """From 1 in a multi-frame file; None in a classic one."""


@dataclass(frozen=True, repr=False)
class Origin:
    """A UID that an anonymiser removed is empty."""

    frame_of_reference_uid: str
    study_uid: str
    series_uid: str
    date: date | None
    frames: tuple[tuple[SourceFrame, ...], ...]
    """`frames[k][n]` is slice k, along the image's third axis, of volume n."""
