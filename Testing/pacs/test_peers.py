"""A real study's DICOM results, before a validator, a reader and an archive."""

import json
import os
import subprocess
import sys
from pathlib import Path

import highdicom
import numpy as np
import pydicom
import pytest

import cordseg
from cordseg.image import grids
from Testing.pacs.reading import errors, figures_by_dcmqi, masks_by_dcmqi, numbers_of


def test_dciodvfy_finds_no_error(real, peer):
    files = sorted(real[2].iterdir())
    assert {file.name.partition("-")[0] for file in files} == {"segmentation", "report.dcm", "picture"}
    assert [error for file in files for error in errors(peer("dciodvfy"), file)] == []


def test_dcmqi_reads_the_same_voxels(real, peer, tmp_path):
    _, result, folder = real
    for grid, segmentation in result.segmentations.items():
        ours = {one.name: mask for one in segmentation.segments if (mask := segmentation.mask(one.name)).any()}
        file = folder / f"segmentation-{grid}.dcm"
        assert file.exists() == bool(ours)
        if ours:
            theirs = masks_by_dcmqi(peer("segimage2itkimage"), file, grids(result.images)[grid], tmp_path / grid)
            assert theirs.keys() == ours.keys()
            assert all(np.array_equal(theirs[name], ours[name]) for name in ours)


def test_dcmqi_reads_the_same_figures(real, peer, tmp_path):
    _, result, folder = real
    groups = figures_by_dcmqi(peer("tid1500reader"), folder / "report.dcm", tmp_path)
    assert groups["Whole neck"][1] == pytest.approx(numbers_of(result.summary), rel=1e-5)
    assert (groups["C5"][0], groups["C5-C6"][0]) == ("C5 vertebra", "Level of C5/C6 intervertebral disc")
    for row in result.tables["measurements"]:
        axial = groups.get(f"{row['level']}, axial", ("", {}))[1]
        assert bool(axial) == (row["section_plane"] == "axial")
        assert groups[row["level"]][1] | axial == pytest.approx(numbers_of(row), rel=1e-5)
    assert "cord_area_mm2" in groups["C5-C6, axial"][1]


def test_each_axial_group_refers_to_a_slice_of_its_level(real):
    _, result, folder = real
    origins = [slab.origin for slab in result.images["axial"].slabs]
    from_the_head = [own[0].sop_instance_uid for origin in origins for own in origin.frames[::-1]]
    levels = dict(zip(from_the_head, (row["level"] for row in result.tables["sections"]), strict=True))
    groups = highdicom.sr.srread(folder / "report.dcm").content.get_image_measurement_groups()
    axial = {g.tracking_identifier: g.source_images[0] for g in groups if g.tracking_identifier.endswith(", axial")}
    assert len(axial) >= 5
    assert [f"{levels[image.referenced_sop_instance_uid]}, axial" for image in axial.values()] == list(axial)


def test_an_axial_series_alone_has_a_group_for_each_slice(real, peer, tmp_path):
    result = cordseg.segment_cervical(real[0] / "axial", tmp_path, dicom=True)
    files = sorted((tmp_path / "dicom").iterdir())
    assert len(files) == 8 and [error for file in files for error in errors(peer("dciodvfy"), file)] == []
    groups = figures_by_dcmqi(peer("tid1500reader"), tmp_path / "dicom/report.dcm", tmp_path)
    for n, row in enumerate(result.tables["sections"], 1):
        assert groups[f"Section {n}"][1] == pytest.approx(numbers_of(row), rel=1e-5)


def test_orthanc_stores_them_in_the_sources_study(real, peer, tmp_path):
    study, _, folder = real
    alone = [peer("unshare"), "--net", "--map-root-user"]
    if subprocess.run([*alone, "true"], capture_output=True).returncode:
        pytest.skip("Orthanc is run only in a network namespace of its own, which this system does not allow")
    sources, ours = sorted(study.rglob("*.dcm")), sorted(folder.iterdir())
    script = [sys.executable, Path(__file__).with_name("archive.py"), peer("Orthanc"), tmp_path]
    environment = os.environ | {"PATH": str(Path(peer("ip")).parent)}
    held = json.loads(
        subprocess.check_output([*alone, *script, *sources, *ours, ours[0]], env=environment, timeout=120)
    )
    assert [one["Status"] for one in held["stored"]] == ["Success"] * len(sources + ours) + ["AlreadyStored"]
    assert len({(one["ParentPatient"], one["ParentStudy"]) for one in held["stored"]}) == 1
    tags = [series["MainDicomTags"] for series in held["series"] if series["MainDicomTags"]["Modality"] != "MR"]
    assert {own["Modality"] for own in tags} == {"SEG", "SR", "OT"}
    assert {own["SeriesInstanceUID"] for own in tags} == {pydicom.dcmread(file).SeriesInstanceUID for file in ours}
    assert all(own["SeriesDescription"].startswith("Research") for own in tags)
    assert min(held["previews"]) > 50_000
