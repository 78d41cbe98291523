"""No name of a DICOM file or folder that identifies the patient is written anywhere, and visits are paired."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import pydicom
import pytest

import cordseg
from cordseg.batch.gather import gather
from cordseg.batch.plan import Plan
from cordseg.cli import main
from cordseg.workflows import CERVICAL, WORKFLOWS
from Testing.io.dicoms import write_dicom
from Testing.io.scans import sagittal
from Testing.io.writers import write_nifti
from Testing.results.scans import record_of, rows_of, tree, without_workers
from Testing.toy import Toy

GARCIA = {"PatientName": "García^José", "PatientID": "MRN7734120", "PatientBirthDate": "19570312"}
MULLER = {"PatientName": "Müller^Anke", "PatientID": "MRN5550199", "PatientBirthDate": "19640801"}
SECRETS = (
    "garcia",
    "garcía",
    "7734120",
    "mueller",
    "5550199",
    "19570312",
    "20240312",
    "12 march",
    "12_march",
    "20240908",
)


class DicomToy(Toy):
    """It finds scans as the cervical workflow does, and takes no time over them."""

    def find(self, path):
        return CERVICAL.find(path)


@pytest.fixture(autouse=True)
def toy(monkeypatch, tmp_path):
    monkeypatch.setitem(WORKFLOWS, "toy", DicomToy())
    monkeypatch.chdir(tmp_path)
    without_workers(monkeypatch)


def study(folder, patient, number, date="20240312", **tags):
    image = sagittal((4, 4, 3))
    image = replace(image, voxels=image.voxels + number)
    return write_dicom(image, folder, study=f"9{number}4417", StudyDate=date, **patient, **tags)


@pytest.fixture
def export(tmp_path):
    root = tmp_path / "export"
    study(root / "GARCIA_JOSE/12 March/SE1", GARCIA, 1)
    study(root / "GARCIA_JOSE/20240908/SE1", GARCIA, 2, "20240908")
    study(root / "MUELLER/neck", MULLER, 3)
    return root


def leaks(folder, *texts):
    files = tree(folder)
    written = [*texts, *files, *(content.decode(errors="ignore") for content in files.values())]
    return [secret for secret in SECRETS if any(secret in text.casefold() for text in written)]


def run(*inputs, out="out"):
    return cordseg.run_batch("toy", inputs, out, jobs=1)


@pytest.mark.parametrize("scan", ["GARCIA_JOSE", "GARCIA_JOSE/.", "GARCIA_JOSE/MRN7734120.dcm"])
def test_one_scans_outputs_and_log_name_nobody(tmp_path, capsys, scan):
    study(tmp_path / "GARCIA_JOSE", GARCIA, 1, multiframe=True, name="MRN7734120.dcm")
    assert main(["toy", scan, "-o", "results/García"]) == 0
    assert leaks(tmp_path / "results/García", *capsys.readouterr()) == []


def test_a_harmless_name_stays(tmp_path):
    study(tmp_path / "necks/case one", GARCIA, 1)
    assert main(["toy", "necks/case one", "-o", "single"]) == 0
    assert record_of(tmp_path / "single")["input"]["name"] == "case one"
    assert [(entry.name, entry.subject, entry.day) for entry in run("necks/case one")] == [("case_one", "", "")]


def test_a_study_in_a_patients_folder_is_hidden_however_its_date_is_spelt(export, tmp_path):
    (entry,) = run("export/GARCIA_JOSE/12 March")
    assert (entry.status, cordseg.Worklist("out").entries[0].path) == ("ok", export / "GARCIA_JOSE/12 March")
    assert leaks(tmp_path / "out") == []


def test_a_refusal_names_nobody(export, tmp_path, capsys):
    (cut,) = study(tmp_path / "scans", MULLER, 4, multiframe=True, name="Mueller 5550199.dcm").iterdir()
    cut.write_bytes(cut.read_bytes()[:-20])
    for scan, cause in (("export/GARCIA_JOSE", "--series"), (export / "GARCIA_JOSE", "--series"), ("scans", "damaged")):
        assert main(["cervical", str(scan), "-o", "out"]) == 2
        printed = capsys.readouterr().err
        assert cause in printed and leaks(tmp_path / "out", printed) == []


def test_an_export_gives_pseudonyms_and_days_and_nothing_else(export, tmp_path, capsys):
    write_nifti(sagittal((4, 4, 3)), export / "MUELLER/neck/Mueller_t2.nii")
    (export / "GARCIA_JOSE/12 March/letter.png").touch()
    (export / "Garcia.zip").touch()
    (cut, *_) = sorted((export / "GARCIA_JOSE/20240908/SE1").iterdir())
    cut.write_bytes(cut.read_bytes()[:-20])
    for _ in range(2):
        assert main(["batch", "toy", "export", "-o", "out", "-j", "1"]) == 1
        assert leaks(tmp_path / "out", *capsys.readouterr()) == []
    first, second, other, converted = rows_of(tmp_path / "out/summary.csv")
    assert first["subject"] == second["subject"] != other["subject"]
    assert [row["day"] for row in (first, second, other, converted)] == ["0", "180", "0", ""]
    assert "is damaged" in second["warnings"]
    assert len(rows_of(tmp_path / "out/passed_over.csv")) == 2
    assert first["subject"] in (tmp_path / "out/scans" / first["scan"] / "report.html").read_text(encoding="utf-8")
    assert [entry.path.name for entry in cordseg.Worklist("out").entries] == [
        *("12 March", "20240908", "neck", "Mueller_t2.nii")
    ]


def test_worklists_and_reruns_find_a_hidden_scan_after_a_move(export, tmp_path):
    names = [entry.name for entry in run("export")]
    worklist = cordseg.Worklist("out")
    case = worklist.load(entry := worklist.entries[1])
    worklist.save(entry, DicomToy().pipeline(case.images, case.parameters).run(replace(case.corrections, missed=2)))
    assert worklist.confirm(entry).confirmed
    (tmp_path / "moved").mkdir()
    for name in ("export", "out"):
        (tmp_path / name).rename(tmp_path / "moved" / name)
    assert cordseg.Worklist("moved/out").load(cordseg.Worklist("moved/out").entries[1]).corrections.missed == 2
    (tmp_path / "moved/export").rename(tmp_path / "archive")
    entries = run("archive", out="moved/out")
    assert [(entry.name, entry.confirmed) for entry in entries] == list(zip(names, (False, True, False), strict=True))
    assert leaks(tmp_path / "moved/out") == []


def test_a_worklist_whose_scan_has_gone_names_nobody(export, tmp_path):
    run("export")
    worklist = cordseg.Worklist("out")
    case = worklist.load(entry := worklist.entries[0])
    result = DicomToy().pipeline(case.images, case.parameters).run(case.corrections)
    export.rename(tmp_path / "away")
    for action in (lambda: worklist.load(entry), lambda: worklist.save(entry, result)):
        with pytest.raises(cordseg.RefusedError, match="does not exist") as refusal:
            action()
        assert leaks(tmp_path / "out", str(refusal.value)) == []
    assert worklist.exclude(entry, "lost").excluded == "lost" and leaks(tmp_path / "out") == []


def test_a_patient_who_comes_again_keeps_the_pseudonym_and_the_review(export, tmp_path):
    before = run("export")[2]
    cordseg.Worklist("out").confirm(before)
    study(export / "MUELLER/elsewhere", MULLER, 4, "20240302")
    added, after = run("export")[2:]
    assert (added.subject, added.day) == (before.subject, 0)
    assert (after.subject, after.day, after.name, after.confirmed) == (before.subject, 10, before.name, True)


def test_a_sheets_scans_stay_hidden_while_they_are_away(export, tmp_path):
    sheet = "path,subject,day,second\nGARCIA_JOSE/20240908,S1,7,MUELLER\nMUELLER,S2,,\n"
    (export / "sheet.csv").write_text(sheet)
    before = run("export/sheet.csv")
    assert [(entry.subject, entry.day, entry.status) for entry in before] == [("S1", 7, "ok"), ("S2", "", "ok")]
    assert leaks(tmp_path / "out") == []
    assert cordseg.Worklist("out").entries[0].options == {"second": export / "MUELLER"}
    shutil.move(export / "GARCIA_JOSE", tmp_path / "away")
    shutil.move(export / "MUELLER", tmp_path / "away too")
    for _ in range(2):
        assert [entry.status for entry in run("export/sheet.csv")] == ["refused"] * 2
        assert leaks(tmp_path / "out") == []
    assert len(json.loads((tmp_path / "out/batch.json").read_bytes())["earlier"]) == 2
    shutil.move(tmp_path / "away", export / "GARCIA_JOSE")
    shutil.move(tmp_path / "away too", export / "MUELLER")
    assert [entry.name for entry in run("export/sheet.csv")] == [entry.name for entry in before]


def test_a_harmless_scan_that_is_away_keeps_its_name_among_hidden_ones(export, tmp_path):
    scan = write_nifti(sagittal((4, 4, 3)), export / "volunteer.nii")
    entry = run(scan, "export/MUELLER")[0]
    cordseg.Worklist("out").confirm(entry)
    scan.rename(tmp_path / "away")
    assert run(scan, "export/MUELLER")[0].name == "volunteer"
    (tmp_path / "away").rename(scan)
    assert run(scan, "export/MUELLER")[0].confirmed


@pytest.mark.parametrize(
    "others",
    [
        [{"PatientName": "Anonymous", "PatientID": "ANON"}] * 2,
        [{"PatientName": "", "PatientID": "0000"}] * 2,
        [{"PatientName": "Roe^Ann", "PatientID": "77"}, {"PatientName": "Poe^Bob", "PatientID": "77"}],
    ],
)
def test_people_who_may_be_two_are_never_paired(export, others):
    for number, (patient, date) in enumerate(zip(others, ("20200101", "20210101"), strict=True), 5):
        study(export / f"other{number}/neck", patient, number, date)
    subjects = [scan.subject for scan in gather(CERVICAL, [export], {}, None) if "other" in scan.path.name]
    assert len(subjects) == 2 and (subjects == ["", ""] or len({*subjects}) == 2)


def test_dicom_results_are_written_only_when_asked_for_and_follow_the_review(tmp_path):
    def flag():
        return pydicom.dcmread(entry.folder / "dicom/report.dcm").VerificationFlag

    folder = study(tmp_path / "necks/GARCIA/dicom", GARCIA, 1, FrameOfReferenceUID="2.25.7")
    write_nifti(sagittal((4, 4, 3)), tmp_path / "necks/other.nii")
    assert not (run("necks")[0].folder / "dicom").exists()
    assert main(["batch", "toy", "necks", "-o", "out", "--dicom"]) == 1
    worklist = cordseg.Worklist("out")
    entry, other = worklist.entries
    assert (flag(), other.status) == ("UNVERIFIED", "refused")
    worklist.confirm(entry)
    assert flag() == "VERIFIED"
    case = worklist.load(entry)
    bare = {"scan": replace(case.image, origin=None)}
    worklist.save(entry, DicomToy().pipeline(bare, case.parameters).run(replace(case.corrections, confirmed=False)))
    assert flag() == "UNVERIFIED"

    sources = tree(folder)
    for flags in (["--dicom"], ["--dicom"], []):
        assert main(["toy", "necks/GARCIA", "-o", "necks/GARCIA", *flags]) == 0
        assert (tree(folder) == sources) == (not flags)
    assert main(["toy", "necks/other.nii", "-o", "refused", "--dicom"]) == 2 and not Path("refused").exists()


def test_a_batch_of_format_2_opens_whole(export, tmp_path):
    plan = Plan.read(shutil.copytree(Path(__file__).parent / "format-2", tmp_path / "out"))
    assert [(scan.path.relative_to(export).as_posix(), scan.day) for scan in plan.scans.values()] == [
        ("GARCIA_JOSE/12 March", 0),
        ("GARCIA_JOSE/20240908", 180),
        ("MUELLER", 0),
    ]
    assert [item.path.name for item in plan.passed_over] == ["more.zip"]
    again = Plan.make(plan.folder, CERVICAL, plan.parameters, gather(CERVICAL, [export], {}, None), "")
    assert (again.scans, again.renamed) == (plan.scans, {})


def test_an_alias_cannot_be_made_from_a_guess_of_the_name(tmp_path):
    for number in (1, 2):
        study(tmp_path / f"site{number}/GARCIA", GARCIA, number)
    plan = Plan.make(
        tmp_path / "out", CERVICAL, CERVICAL.parameters(), gather(CERVICAL, [*tmp_path.glob("*/*")], {}, None), ""
    )
    assert len({scan.shown.name for scan in plan.scans.values()}) == 2
