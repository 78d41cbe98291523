"""What ties an image to the DICOM study that it was read from."""

from contextlib import suppress
from datetime import date, time

from cordseg.io.dicom.frames import Frame
from cordseg.origin import Origin, Patient, SourceFrame


def origin_of(slices: list[list[Frame]]) -> Origin:
    """`slices[k][n]` is slice k of volume n."""
    first = slices[0][0]
    return Origin(
        frame_of_reference_uid=first.frame_of_reference,
        study_uid=_text(first, "StudyInstanceUID"),
        series_uid=_text(first, "SeriesInstanceUID"),
        date=_date(first, "StudyDate", "SeriesDate", "AcquisitionDate"),
        time=_time(first, "StudyTime", "SeriesTime", "AcquisitionTime"),
        frames=tuple(tuple(map(_source, own)) for own in slices),
        patient=Patient(
            _text(first, "PatientID"),
            _text(first, "PatientName"),
            _date(first, "PatientBirthDate"),
            _text(first, "PatientSex"),
            (*first.words("AccessionNumber"), *first.words("OtherPatientIDs")),
        ),
    )


def _text(frame: Frame, *keywords: str) -> str:
    return str(frame.get(*keywords) or "")


def _date(frame: Frame, *keywords: str) -> date | None:
    with suppress(ValueError):
        return date.fromisoformat(_text(frame, *keywords).replace(".", ""))
    return None


def _time(frame: Frame, *keywords: str) -> time | None:
    with suppress(ValueError):
        return time.fromisoformat(_text(frame, *keywords))
    return None


def _source(frame: Frame) -> SourceFrame:
    number = frame.index + 1 if "NumberOfFrames" in frame.dataset else None
    tile = frame.tile.number if frame.tile else None
    return SourceFrame(frame.path, _text(frame, "SOPClassUID"), _text(frame, "SOPInstanceUID"), number, tile)
