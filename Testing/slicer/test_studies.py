"""A scan with the images that go with it, and what must not leave the session: who the patient is."""

import zipfile
from dataclasses import replace

import numpy as np
import pytest
import slicer

from cordseg.image import AngledImage, grids
from cordseg.io import read_scan
from cordseg.mrml.volumes import addToReading, addVolume
from Testing.io.dicoms import PATIENT, write_dicom
from Testing.slicer.cervical import phantom

SECRETS = ("Example", PATIENT["PatientID"], PATIENT["PatientBirthDate"], "2.25.")


@pytest.fixture
def study(tmp_path):
    return write_dicom(phantom().image, tmp_path / "Example Patient X0012345")


def assert_nobody_is_named(texts):
    assert not [secret for secret in SECRETS for text in texts if secret.encode() in text]


def exported(user, folder):
    user.logic.export(folder)
    return [(folder / name).read_bytes() for name in ("result.json", "report.html", "corrections.json")]


def test_named_images_of_several_slabs_come_back_from_a_saved_scene(user, reopen_scene):
    image = phantom().image
    slabs = tuple(replace(image, voxels=image.voxels[:9, :8, : n + 1], warnings=("Odd.",)) for n in range(3))
    images = {"scan": image, "axial": AngledImage(slabs)}
    user.logic.addScan(images, "Neck")
    reopen_scene()
    again = grids(user.logic.images)
    assert list(again) == ["scan", "axial", "axial-2", "axial-3"]
    for name, slab in grids(images).items():
        assert np.array_equal(again[name].voxels, slab.voxels) and again[name].warnings == slab.warnings
    user.logic.study.delete()
    assert not slicer.util.getNodesByClass("vtkMRMLVolumeNode")


def test_an_origin_lasts_while_the_volume_is_as_it_was_read(user, study):
    volume = user.logic.load(study)
    assert user.logic.image.origin.patient.id == PATIENT["PatientID"]
    volume.SetOrigin(np.add(volume.GetOrigin(), 5))
    assert user.logic.image.origin is None


def test_neither_a_scene_nor_an_export_names_the_patient_of_a_dicom_folder(user, study, tmp_path, reopen_scene):
    user.logic.load(study)
    user.logic.confirm()
    assert_nobody_is_named(exported(user, tmp_path / "first"))
    reopen_scene()
    with zipfile.ZipFile(tmp_path / "scene.mrb") as bundle:
        names = bundle.namelist()
        assert_nobody_is_named([" ".join(names).encode(), *(bundle.read(n) for n in names if n.endswith(".mrml"))])
    assert_nobody_is_named(exported(user, tmp_path / "second"))


@pytest.mark.parametrize("gone", [False, True])
def test_nor_does_a_volume_that_format_1_named_after_its_folder(user, study, tmp_path, gone):
    volume = addVolume(replace(read_scan(study), origin=None), study.name)
    addToReading(volume, path=str(study), options={})
    if gone:
        study.rename(tmp_path / "elsewhere")
    user.logic.detect(volume)
    assert_nobody_is_named(exported(user, tmp_path / "out"))


def test_origins_are_read_again_for_a_scene_that_was_opened(user, study, reopen_scene):
    user.logic.load(study.rename(study.with_name("study")))
    reopen_scene()
    assert user.logic.image.origin is None
    user.logic.restoreOrigins()
    assert len(user.logic.image.origin.frames) == phantom().image.shape[2]


def test_a_scan_that_is_not_dicom_gets_no_dicom_results(user):
    user.detect()
    user.widget.share.dicom.click()
    assert "need a DICOM scan" in user.message


def test_a_visit_is_compared_with_an_earlier_one(user, tmp_path):
    user.detect()
    user.logic.export(tmp_path / "before")
    user.detect(phantom(stenosis=None, seed=1).image)
    folders, opened = iter([tmp_path / "before", tmp_path / "change"]), []
    user.widget.actions.askForFolder, user.widget.share.openPage = lambda title: str(next(folders)), opened.append
    user.widget.share.compare.click()
    assert "C5-C6" in user.message and opened[0].is_file()
