"""The measures as a structured report of template TID 1500 (DICOM PS3.16), with a group for each level or slice."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from highdicom import sr
from highdicom.coding_schemes import CodingSchemeIdentificationItem
from pydicom import Dataset

from cordseg.codes import Code
from cordseg.measured import Measured, MeasuredPlace
from cordseg.result import Result
from cordseg.results.dicom.marks import MAKER, NOTICE, REPORT_SERIES, concept, made_by, standing, uid_of
from cordseg.results.dicom.sources import Sources, SourceSlab
from cordseg.results.tables import plain

SCHEME = "99CORDSEG"
"""No standard has codes for most of these measures. Ours are the names of their columns."""
UNITS = {
    "_mm": Code("UCUM", "mm", "mm"),
    "_mm2": Code("UCUM", "mm2", "mm2"),
    "_mm3": Code("UCUM", "mm3", "mm3"),
    "_percent": Code("UCUM", "%", "%"),
    "_deg": Code("UCUM", "deg", "deg"),
    "_um2_ms": Code("UCUM", "um2/ms", "um2/ms"),
    "_s_mm2": Code("UCUM", "s/mm2", "s/mm2"),
    "": Code("UCUM", "1", "no units"),
}
"""By the end of a column's name."""
_PROCEDURE = Code("LN", "25056-3", "MRI unspecified body region")
_EVALUATIONS = Code("UMLS", "C0034375", "Qualitative Evaluations")
_FINDING, _COMMENT = Code("DCM", "121071", "Finding"), Code("DCM", "121106", "Comment")
_IMAGING_MEASUREMENTS = "126010"
_NOT_RECORDED = "Not recorded"
_LONGEST_MEANING = 64


def structured_report(sources: Sources, result: Result, measured: Measured, finding: str) -> Dataset:
    """It is verified only if a person confirmed the result."""
    places = [(place, sources.nearest(place.image, place.point)) for place in measured.places]
    first = next(iter(sources.slabs.values()))
    cited = {slab.frame(k).sop_instance_uid: (slab, k) for slab, k in [at for _, at in places if at] or [(first, 0)]}
    remarks = [(_COMMENT, NOTICE), (_COMMENT, standing(result)), (_FINDING, finding)]
    remarks += [(_COMMENT, f"Warning: {warning}") for warning in result.warnings]
    figures = [(place.name, {name: plain(cell) for name, cell in place.cells.items()}) for place in measured.places]
    series_uid = uid_of("report", list(cited), remarks, figures)
    groups = [_group(place, at, measured.titles, series_uid) for place, at in places]
    verified = result.corrections.confirmed and result.corrections.excluded is None
    dataset = sr.ComprehensiveSR(
        evidence=[sources.instance(slab, k) for slab, k in cited.values()],
        content=_outline(remarks, cited.values()),
        series_instance_uid=series_uid,
        series_number=REPORT_SERIES,
        sop_instance_uid=uid_of(series_uid),
        instance_number=1,
        is_complete=True,
        is_verified=verified,
        verifying_observer_name=f"{_NOT_RECORDED}^",
        verifying_organization=_NOT_RECORDED,
        coding_schemes=[CodingSchemeIdentificationItem(SCHEME, name=f"{MAKER} columns")],
        **made_by("measurements"),
    )
    if groups:  # only now: highdicom copies and searches what it is given, which takes longer than all the rest
        (measurements,) = (item for item in dataset.ContentSequence if item.name.value == _IMAGING_MEASUREMENTS)
        measurements.ContentSequence = sr.ContentSequence([group[0] for group in groups])
    dataset.SpecificCharacterSet = "ISO_IR 192"
    return dataset


def _outline(remarks: list[tuple[Code, str]], cited: Iterable[tuple[SourceSlab, int]]) -> Dataset:
    """The document with one group, which has no figures and refers to every image that is cited."""
    device = sr.DeviceObserverIdentifyingAttributes(uid_of("device"), name=MAKER)
    observer = sr.ObserverContext(concept(Code("DCM", "121007", "Device")), device)
    images = [_reference(*at) for at in cited]
    group = sr.MeasurementsAndQualitativeEvaluations(
        sr.TrackingIdentifier(uid_of("scan", images), "Whole scan"),
        source_images=[sr.SourceImageForMeasurementGroup(*image) for image in images],
    )
    context = sr.ObservationContext(observer_device_context=observer)
    (root,) = sr.MeasurementReport(context, concept(_PROCEDURE), [group])
    evaluations = sr.ContainerContentItem(concept(_EVALUATIONS), False, relationship_type="CONTAINS")
    evaluations.ContentSequence = sr.ContentSequence([_text(concept(name), text) for name, text in remarks])
    root.ContentSequence.append(evaluations)
    return root


def _text(name: sr.CodedConcept, text: str) -> sr.TextContentItem:
    return sr.TextContentItem(name, text, relationship_type="CONTAINS")


def _reference(slab: SourceSlab, k: int) -> tuple[str, str, list[int] | None]:
    frame = slab.frame(k)
    return frame.sop_class_uid, frame.sop_instance_uid, [frame.frame_number] if frame.frame_number else None


def _group(place: MeasuredPlace, at: tuple[SourceSlab, int] | None, titles: Mapping[str, str], series_uid: str) -> Any:
    numbers, words = [], []
    for column, cell in place.cells.items():
        ending = max((ending for ending in UNITS if column.endswith(ending)), key=len)
        title = titles.get(column) or column.removesuffix(ending).replace("_", " ").capitalize()
        name, value = concept(Code(SCHEME, column, title[:_LONGEST_MEANING])), plain(cell)
        if isinstance(value, int | float) and not isinstance(value, bool):
            line = _line(place.lines[column], *at) if at and column in place.lines else None
            numbers.append(sr.Measurement(name, value, concept(UNITS[ending]), referenced_coordinates=line))
        elif value not in (None, ""):
            words.append(_text(name, str(value)))
    group = sr.MeasurementsAndQualitativeEvaluations(
        sr.TrackingIdentifier(uid_of(series_uid, place.name), place.name),
        finding_sites=[sr.FindingSite(concept(place.site))],
        measurements=numbers,
        source_images=[sr.SourceImageForMeasurementGroup(*_reference(*at))] if at else None,
    )
    group[0].ContentSequence.extend(words)
    return group


def _line(ends: np.ndarray, slab: SourceSlab, k: int) -> list[sr.CoordinatesForMeasurement] | None:
    """In the slice's pixels, counted from its corner. None for a line that does not run along the slice."""
    index = slab.index_of(ends)
    if slab.origin.is_tiled or abs(index[1, 2] - index[0, 2]) > 1:
        return None
    pixels = np.clip(index[:, :2] + 0.5, 0, slab.image.shape[:2])
    return [sr.CoordinatesForMeasurement("POLYLINE", pixels, sr.SourceImageForRegion(*_reference(slab, k)))]
