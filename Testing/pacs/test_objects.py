"""DICOM results for studies of every kind, with drawn segments and figures in place of a method's."""

import io
from dataclasses import dataclass, replace

import highdicom
import numpy as np
import pydicom
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

import cordseg
from cordseg.cervical.corrections import Corrections
from cordseg.cervical.parameters import Parameters
from cordseg.cervical.segments import CANAL_SEGMENT, CORD_SEGMENT, body_segment
from cordseg.codes import SPINAL_CORD
from cordseg.dti.phantom import make_phantom
from cordseg.errors import RefusedError
from cordseg.image import grids, transform
from cordseg.measured import Measured, MeasuredPlace
from cordseg.report.figure import encode
from cordseg.result import Result, Segmentation
from cordseg.results.dicom import check, dicom_results
from cordseg.workflows import CERVICAL, DTI
from cordseg.workflows.dti_dicom import measured
from Testing.io.dicoms import enhanced, frames_of, save
from Testing.io.scans import angles, orders, reordered, sagittal
from Testing.io.test_planes import SAGITTAL, SLABS, axial
from Testing.pacs.reading import errors, figures_by_dcmqi, masks_by_dcmqi, numbers_of

PICTURE = encode(Image.new("RGB", (33, 21), "red"), "PNG")


@dataclass(frozen=True, eq=False, kw_only=True)
class Drawn(Result):
    @property
    def segmentations(self):
        drawn = {}
        for grid, image in grids(self.images).items():
            canal = image.voxels > 40
            layers = ((image.voxels > 70).view("u1"), canal.view("u1"), np.zeros(image.shape, "u1"))
            drawn[grid] = Segmentation(layers, (CORD_SEGMENT, body_segment("C3", 1), CANAL_SEGMENT))
        return drawn


class Described:
    """As much of a workflow as DICOM results use. It measures a line in the last slice of each grid."""

    def finding(self, summary):
        return "5 µm² ± 1 at C5–C6."  # noqa: RUF001

    def measured(self, result):
        places = []
        for grid, image in grids(result.images).items():
            ends = transform(image.to_ras, np.array([[1, 2, image.shape[2] - 1], [3, 4, image.shape[2] - 1]]))
            cells = {"depth_mm": 1.25, "area_mm2": np.float32(70.5), "side": "left", "lost": None, "ratio": np.nan}
            places.append(MeasuredPlace(grid, SPINAL_CORD, cells, ends[0], grid.split("-")[0], {"depth_mm": ends}))
        return Measured(places)


def drawn(folder, frames, warnings=(), **decision):
    images = CERVICAL.read(save(frames, folder), {})
    facts = {"parameters": Parameters(), "corrections": Corrections(**decision), "tables": {}, "summary": {}}
    return Drawn(images=images, warnings=warnings, **facts)


def objects(result):
    files = dicom_results(Described(), result, PICTURE)
    return {name: pydicom.dcmread(io.BytesIO(data)) for name, data in files.items()}


def texts(report):
    return [element.value for element in report.iterall() if element.keyword == "TextValue"]


@settings(max_examples=8)
@given(orders, angles, st.booleans())
def test_each_frame_and_line_refers_to_the_image_that_it_lies_on(tmp_path_factory, order, tilt, multiframe):
    frames = frames_of(reordered(sagittal((7, 6, 5), tilt), order))[::-1]
    pixels = [frame.pixel_array * frame.RescaleSlope + frame.RescaleIntercept for frame in frames]
    uids = [frame.SOPInstanceUID for frame in frames]
    made = objects(drawn(tmp_path_factory.mktemp("scan"), enhanced(frames) if multiframe else frames))

    def number_of(source):
        return source.ReferencedFrameNumber - 1 if multiframe else uids.index(source.ReferencedSOPInstanceUID)

    segmentation = made["segmentation-scan.dcm"]
    assert [segment.SegmentLabel for segment in segmentation.SegmentSequence] == ["Spinal cord", "Spinal canal"]
    for mask, groups in zip(segmentation.pixel_array, segmentation.PerFrameFunctionalGroupsSequence, strict=True):
        n = number_of(groups.DerivationImageSequence[0].SourceImageSequence[0])
        limit = (70, 40)[groups.SegmentIdentificationSequence[0].ReferencedSegmentNumber - 1]
        assert np.array_equal(mask, pixels[n] > limit)
        assert np.allclose(
            groups.PlanePositionSequence[0].ImagePositionPatient, frames[n].ImagePositionPatient, 0, 1e-3
        )
    (line,) = highdicom.sr.utils.find_content_items(made["report.dcm"], value_type="SCOORD", recursive=True)
    assert np.allclose(line.GraphicData, [1.5, 2.5, 3.5, 4.5])
    normal = np.cross(*np.reshape(frames[0].ImageOrientationPatient, (2, 3)))
    last = np.argmax([normal @ frame.ImagePositionPatient for frame in frames])
    assert number_of(line.ContentSequence[0].ReferencedSOPSequence[0]) == last


@pytest.mark.parametrize("multiframe", [False, True])
def test_angled_slabs_are_one_series_that_the_peers_accept(tmp_path, peer, multiframe):
    frames = frames_of(SAGITTAL)
    result = drawn(tmp_path / "scan", (enhanced(frames) if multiframe else frames) + axial(SLABS), confirmed=multiframe)
    for name, data in dicom_results(Described(), result, PICTURE).items():
        (tmp_path / name).write_bytes(data)
        assert errors(peer("dciodvfy"), tmp_path / name) == []
    series = []
    for grid, image in grids(result.images).items():
        file = tmp_path / f"segmentation-{grid}.dcm"
        masks = masks_by_dcmqi(peer("segimage2itkimage"), file, image, tmp_path / f"read-{grid}")
        assert np.array_equal(masks["Spinal cord"], image.voxels > 70)
        series.append(pydicom.dcmread(file).SeriesInstanceUID)
    assert series[0] != series[1] == series[2] == series[3] == series[4]
    groups = figures_by_dcmqi(peer("tid1500reader"), tmp_path / "report.dcm", tmp_path)
    assert groups["axial-3"] == ("Spinal cord", {"depth_mm": 1.25, "area_mm2": 70.5})


@pytest.mark.parametrize(
    ("name", "letters"), [("García^José", "ISO_IR 100"), ("Yamada^Taro=山田^太郎", ["", "ISO 2022 IR 87"])]
)
def test_all_name_the_patient_as_the_scan_does_and_are_marked_as_research(tmp_path, name, letters):
    tags = {"PatientName": name, "SpecificCharacterSet": letters, "IssuerOfPatientID": "H1", "AccessionNumber": "A7"}
    made = objects(drawn(tmp_path, frames_of(SAGITTAL, **tags)))
    assert len(made) == 3
    for dataset in made.values():
        assert (dataset.PatientName, dataset.IssuerOfPatientID, dataset.AccessionNumber) == (name, "H1", "A7")
        assert (dataset.StudyInstanceUID, dataset.ContentQualification) == ("2.25.1", "RESEARCH")
    assert "5 µm² ± 1 at C5–C6." in texts(made["report.dcm"])  # noqa: RUF001


def test_the_report_is_verified_only_once_confirmed_and_always_carries_the_warnings(tmp_path):
    result = drawn(tmp_path, frames_of(SAGITTAL), ("Count the levels.",))
    decisions = (Corrections(), Corrections(confirmed=True), Corrections(confirmed=True, excluded="Motion"))
    made = [objects(replace(result, corrections=decision)) for decision in decisions]
    reports = [own["report.dcm"] for own in made]
    assert [report.VerificationFlag for report in reports] == ["UNVERIFIED", "VERIFIED", "UNVERIFIED"]
    for report, word in zip(reports, ("NEEDS REVIEW", "Confirmed by", "Excluded"), strict=True):
        assert "Warning: Count the levels." in texts(report) and word in " ".join(texts(report))
    for name, count in {"report.dcm": 3, "picture-1.dcm": 3, "segmentation-scan.dcm": 1}.items():
        assert len({own[name].SOPInstanceUID for own in (*made, objects(result))}) == count


def test_other_voxels_get_another_uid(tmp_path):
    scans = {"a": SAGITTAL, "b": replace(SAGITTAL, voxels=SAGITTAL.voxels + 1)}
    one, other = (objects(drawn(tmp_path / name, frames_of(scan))) for name, scan in scans.items())
    assert one["segmentation-scan.dcm"].SOPInstanceUID != other["segmentation-scan.dcm"].SOPInstanceUID


def test_an_axial_series_that_is_not_dicom_gives_figures_but_no_segmentation(tmp_path):
    result = drawn(tmp_path, frames_of(SAGITTAL))
    made = objects(replace(result, images={**result.images, "axial": SLABS[0]}))
    assert "segmentation-axial.dcm" not in made and "axial" in texts(made["report.dcm"])


def test_a_scan_that_cannot_be_referred_to_is_refused_with_the_reason(tmp_path):
    with pytest.raises(RefusedError, match="need a DICOM scan"):
        check({"scan": SAGITTAL})
    for n, tags in enumerate([{"SOPInstanceUID": "2.25.1"}, {"StudyInstanceUID": None}]):
        with pytest.raises(RefusedError, match="by their UIDs"):
            objects(drawn(tmp_path / str(n), frames_of(SAGITTAL, **tags)))
    result = drawn(tmp_path / "replaced", frames_of(SAGITTAL))
    save(frames_of(SAGITTAL, study="2"), tmp_path / "replaced")
    with pytest.raises(RefusedError, match="have changed"):
        objects(result)


def test_a_diffusion_result_has_its_segments_and_a_group_for_each_slice(tmp_path, peer):
    scan = make_phantom().image
    result = cordseg.segment_dti(
        save(frames_of(replace(scan, voxels=scan.voxels * 9000 / scan.voxels.max())), tmp_path / "a")
    )
    for name, data in dicom_results(DTI, result).items():
        (tmp_path / name).write_bytes(data)
        assert errors(peer("dciodvfy"), tmp_path / name) == []
    masks = masks_by_dcmqi(peer("segimage2itkimage"), tmp_path / "segmentation-scan.dcm", result.image, tmp_path / "b")
    assert np.array_equal(masks["Hemorrhage"], result.segmentation.mask("Hemorrhage"))
    groups = figures_by_dcmqi(peer("tid1500reader"), tmp_path / "report.dcm", tmp_path)
    for row, place in zip(result.tables["measurements"], measured(result).places[1:], strict=True):
        assert groups[f"Slice {row['slice']}"][1] == pytest.approx(numbers_of(row), rel=1e-5)
        assert transform(np.linalg.inv(result.image.to_ras), place.point)[2] == pytest.approx(row["slice"])
