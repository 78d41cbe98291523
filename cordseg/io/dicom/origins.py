"""What ties an image to the DICOM study that it was read from."""

from contextlib import suppress
from datetime import date

from cordseg.io.dicom.frames import Frame
from cordseg.origin import Origin, SourceFrame


def origin_of(slices: list[list[Frame]]) -> Origin:
    """`slices[k][n]` is slice k of volume n."""
    first = slices[0][0]
    uids = (_text(first, keyword) for keyword in ("FrameOfReferenceUID", "StudyInstanceUID", "SeriesInstanceUID"))
    frame_of_reference, study, series = uids
    return Origin(frame_of_reference, study, series, _date(first), tuple(tuple(map(_source, own)) for own in slices))


def _text(frame: Frame, *keywords: str) -> str:
    return str(frame.get(*keywords) or "")


def _date(frame: Frame) -> date | None:
    with suppress(ValueError):
        return date.fromisoformat(_text(frame, "StudyDate", "SeriesDate", "AcquisitionDate").replace(".", ""))
    return None


def _source(frame: Frame) -> SourceFrame:
    number = frame.index + 1 if "NumberOfFrames" in frame.dataset else None
    return SourceFrame(frame.path, _text(frame, "SOPClassUID"), _text(frame, "SOPInstanceUID"), number)
