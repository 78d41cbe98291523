"""A Segmentation series for each segmented series, with an instance for each of its slabs.

The standard lets one instance hold frames at several angles, but its readers take the first frame's for all.
"""

import hashlib
from collections import defaultdict

import highdicom
import numpy as np
from pydicom import Dataset

from cordseg import __version__
from cordseg.codes import Code
from cordseg.result import Result, Segment, Segmentation
from cordseg.results.dicom.marks import MAKER, NOTICE, SEGMENTATION_SERIES, concept, made_by, uid_of
from cordseg.results.dicom.sources import Sources, SourceSlab

_FAMILY = Code("DCM", "123101", "Neighborhood Analysis")
Voxels = dict[Segment, np.ndarray]
"""The indices, of shape (3, n), of each segment that has any."""


def segmentations(sources: Sources, result: Result) -> dict[str, Dataset]:
    """By file stem. A slab in which nothing was found has none."""
    by_series: dict[str, dict[str, Voxels]] = defaultdict(dict)
    for grid, segmentation in result.segmentations.items():
        if grid in sources.slabs and (voxels := _voxels(segmentation)):
            by_series[sources.slabs[grid].origin.series_uid][grid] = voxels
    made, edited = {}, result.corrections.has_edits
    for series_number, (source_uid, own) in enumerate(by_series.items(), SEGMENTATION_SERIES):
        series_uid = uid_of("segmentation", source_uid, edited, {grid: _digest(each) for grid, each in own.items()})
        for number, (grid, voxels) in enumerate(own.items(), 1):
            identity = {"series_instance_uid": series_uid, "series_number": series_number, "instance_number": number}
            identity["sop_instance_uid"] = uid_of(series_uid, grid)
            made[f"segmentation-{grid}"] = _segmentation(sources, sources.slabs[grid], voxels, edited, identity)
    return made


def _voxels(segmentation: Segmentation) -> Voxels:
    marked = [np.array(np.unravel_index(np.flatnonzero(layer > 0), layer.shape)) for layer in segmentation.layers]
    values = [layer[tuple(index)] for layer, index in zip(segmentation.layers, marked, strict=True)]
    found = {one: marked[one.layer][:, values[one.layer] == one.value] for one in segmentation.segments}
    return {segment: index for segment, index in found.items() if index.size}


def _digest(voxels: Voxels) -> dict[Segment, str]:
    return {segment: hashlib.sha256(index.tobytes()).hexdigest() for segment, index in voxels.items()}


def _segmentation(sources: Sources, slab: SourceSlab, voxels: Voxels, edited: bool, identity: dict) -> Dataset:
    filled = np.unique(np.concatenate([k for _, _, k in voxels.values()])).tolist()
    # Segment by segment in memory, which is how highdicom goes through them.
    masks = np.zeros((len(voxels), len(filled), *slab.image.shape[1::-1]), bool)
    for mask, (i, j, k) in zip(masks, voxels.values(), strict=True):
        mask[np.searchsorted(filled, k), j, i] = True
    images = [sources.classic_image(slab, k) for k in filled]
    dataset = highdicom.seg.Segmentation(
        source_images=images,
        pixel_array=np.moveaxis(masks, 0, -1),
        segmentation_type="BINARY",
        segment_descriptions=[_described(number, segment, edited) for number, segment in enumerate(voxels, 1)],
        content_label="RESEARCH",
        content_description=NOTICE,
        **identity,
        **made_by(f"segmentation of the {'scan' if slab.image_name == 'scan' else f'{slab.image_name} series'}"),
    )
    dataset.SpecificCharacterSet = "ISO_IR 192"
    _refer_to_true_images(dataset, {image.SOPInstanceUID: k for image, k in zip(images, filled, strict=True)}, slab)
    return dataset


def _described(number: int, segment: Segment, edited: bool) -> highdicom.seg.SegmentDescription:
    coding = segment.coding
    return highdicom.seg.SegmentDescription(
        segment_number=number,
        segment_label=segment.name,
        segmented_property_category=concept(coding.category),
        segmented_property_type=concept(coding.kind),
        algorithm_type="SEMIAUTOMATIC" if edited else "AUTOMATIC",
        algorithm_identification=highdicom.AlgorithmIdentificationSequence(MAKER, concept(_FAMILY), __version__),
        anatomic_regions=[concept(coding.region)] if coding.region else None,
        display_color=highdicom.color.CIELabColor.from_rgb(*segment.colour),
    )


def _refer_to_true_images(dataset: Dataset, slices: dict[str, int], slab: SourceSlab) -> None:
    """In place of the classic images that highdicom was given, by whose UIDs `slices` is keyed."""

    def reference(k: int) -> Dataset:
        item, frame = Dataset(), slab.frame(k)
        item.ReferencedSOPClassUID, item.ReferencedSOPInstanceUID = frame.sop_class_uid, frame.sop_instance_uid
        return item

    for groups in dataset.PerFrameFunctionalGroupsSequence:
        (source,) = groups.DerivationImageSequence[0].SourceImageSequence
        if (k := slices.get(source.ReferencedSOPInstanceUID)) is not None:  # frames of one slice may share the item
            source.update(reference(k))
            if slab.frame(k).frame_number:
                source.ReferencedFrameNumber = slab.frame(k).frame_number
            if slab.origin.is_tiled:
                source.SpatialLocationsPreserved = "NO"
    files = {slab.frame(k).sop_instance_uid: k for k in slices.values()}
    dataset.SourceImageSequence = [reference(k) for k in files.values()]
    dataset.ReferencedSeriesSequence[0].ReferencedInstanceSequence = [reference(k) for k in files.values()]
