"""Shared code serves any workflow, and any set of images."""

import json
from dataclasses import replace

import nrrd
import pytest
from pydicom.sr.codedict import codes

import cordseg
from cordseg.api import segment
from cordseg.cli import main
from cordseg.image import SCAN
from cordseg.workflows import CERVICAL, DTI, WORKFLOWS
from Testing.results.scans import record_of, save
from Testing.toy import Corrections, Toy, block


@pytest.fixture(autouse=True)
def toy(monkeypatch, tmp_path):
    monkeypatch.setitem(WORKFLOWS, "toy", Toy())
    monkeypatch.chdir(tmp_path)
    for rows in (0, 1, 2):
        save(block(rows), tmp_path / "scans" / f"toy{rows}.nii")
    return WORKFLOWS["toy"]


def test_its_command_reads_two_images_and_writes_every_file(tmp_path, capsys):
    assert main(["toy", "scans/toy1.nii", "--second", "scans/toy2.nii", "-o", "out"]) == 0
    assert "48 voxels are bright." in capsys.readouterr().out
    assert "48 voxels are bright." in (tmp_path / "out/report.html").read_text(encoding="utf-8")
    assert nrrd.read("out/segmentation.seg.nrrd")[0].sum() == 16
    assert nrrd.read("out/segmentation-second.seg.nrrd")[0].sum() == 32
    assert record_of(tmp_path / "out")["input"]["options"] == {"second": "toy2.nii"}


def test_each_slab_of_an_angled_series_is_written_on_its_own_grid(toy, tmp_path):
    _, images = toy.demo()
    segment(toy, images, "out", None, {})
    for name, slab in zip(("angled", "angled-2"), images["angled"].slabs, strict=True):
        written = cordseg.read_scan(f"out/segmentation-{name}.seg.nrrd")
        assert written.to_ras == pytest.approx(slab.to_ras) and (written.voxels == slab.voxels).all()


def test_corrections_hold_for_every_image_that_they_were_made_with(toy, tmp_path):
    def count(**others):
        return segment(toy, {SCAN: block(1), **others}, "out", None, {}).summary["voxels"]

    segment(toy, {SCAN: block(1)}, "out", Corrections(missed=5), {})
    assert count(second=block(1)) == 37, "a study may gain a series"
    assert count(second=block(2)) == 48, "but corrections do not pass to another one"
    assert json.loads((tmp_path / "out/corrections.kept-1.json").read_text())["corrections"]["missed"] == 5


def test_a_confirmation_is_of_every_image(toy):
    images = {SCAN: block(1), "second": block(1)}
    segment(toy, images, "out", Corrections(confirmed=True), {})
    assert segment(toy, images, "out", None, {}).corrections.confirmed
    assert not segment(toy, {SCAN: block(1)}, "out", None, {}).corrections.confirmed


def test_its_batch_has_its_own_finder_options_and_tables_and_can_be_reviewed(toy, tmp_path):
    assert main(["batch", "toy", "scans", "-o", "study", "-j", "1", "--threshold", "0.4", "--doubled"]) == 0
    assert "48 in all." in (tmp_path / "study/index.html").read_text(encoding="utf-8")
    worklist = cordseg.Worklist("study")
    assert worklist.parameters.threshold == 0.8
    case = worklist.load(entry := worklist.step(None, 1, flagged_only=True))
    worklist.save(entry, toy.pipeline(case.images, case.parameters).run(replace(case.corrections, missed=2)))
    assert (tmp_path / "study/totals.csv").read_text().split() == ["voxels", "50"]


def test_a_result_of_a_cases_first_image_alone_loses_none_of_the_others(toy, tmp_path):
    cordseg.run_batch("toy", "scans/toy1.nii", "study", jobs=1, second="scans/toy2.nii")
    worklist = cordseg.Worklist("study")
    case = worklist.load(entry := worklist.entries[0])
    result = toy.pipeline({SCAN: case.image}, case.parameters).run(Corrections(missed=2, confirmed=True))
    saved = worklist.save(entry, result)
    assert (saved.summary["voxels"], saved.confirmed) == (50, True)
    assert (entry.folder / "segmentation-second.seg.nrrd").exists()
    (entry.folder / "report.html").unlink()
    assert cordseg.run_batch("toy", "scans/toy1.nii", "study", jobs=1, second="scans/toy2.nii") == [saved]


@pytest.mark.parametrize("workflow", [CERVICAL, DTI], ids=lambda workflow: workflow.name)
def test_every_segment_has_a_code_of_its_own_from_the_dicom_standard(workflow):
    _, images = workflow.demo()
    made = segment(workflow, images, None, None, {}).segmentation.segments
    declared = {own.name: own.coding for own in workflow.segments}
    assert all(declared[own.name] == own.coding for own in made)
    assert len({coding.kind for coding in declared.values()}) == len(declared)
    for code in (coding.kind for coding in declared.values()):
        scheme = getattr(codes, code.scheme).concepts.values()
        assert code.meaning.lower() in {known.meaning.lower() for known in scheme if known.value == code.value}
