import subprocess
import sys

import numpy as np
import pytest
import SimpleITK
from PIL import Image as Picture

import cordseg
from cordseg.cli import build_parser, main
from cordseg.cli.flags import flag_of, settings_of
from cordseg.workflows import WORKFLOWS
from Testing.io.dicoms import write_dicom
from Testing.results.scans import contents, edit_corrections, held_open, mouse, neck, record_of, save, tree


def run(*words):
    return main([str(word) for word in words])


@pytest.mark.parametrize("words", [[], ["cervical"], ["batch", "dti"], ["compare"], ["change"], ["demo"]])
def test_help_loads_no_heavy_library(words):
    command = [sys.executable, "-X", "importtime", "-m", "cordseg", *words, "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "usage: cordseg" in done.stdout
    assert not any(name in done.stderr for name in ("numpy", "scipy", "SimpleITK", "PIL", "tqdm"))


@pytest.mark.parametrize("workflow", WORKFLOWS.values(), ids=WORKFLOWS)
@pytest.mark.parametrize("command", [[], ["batch"]])
def test_every_setting_has_a_flag(workflow, command):
    for kind in (workflow.parameters, workflow.options):
        for name, spec in kind.specs().items():
            default = getattr(kind, name)
            value = [] if isinstance(default, bool) else [str(default)]
            arguments = build_parser().parse_args(
                [*command, workflow.name, "s", "-o", "o", flag_of(name, spec), *value]
            )
            assert settings_of(arguments, workflow)[name] == (default if value else True)


def test_the_command_and_python_write_the_same_files(tmp_path, capsys):
    scan = save(mouse(), tmp_path / "dwi.nii")
    tables = {name: scan.with_suffix(f".{name}").rename(tmp_path / f"scheme {name}") for name in ("bval", "bvec")}
    flags = ["--method", "published", "--bval", tables["bval"], "--bvec", tables["bvec"]]
    assert run("dti", scan, "-o", tmp_path / "a", *flags) == 0
    assert "report.html" in capsys.readouterr().out
    cordseg.segment_dti(str(scan), str(tmp_path / "b"), method="published", **tables)
    assert contents(tmp_path / "a") == contents(tmp_path / "b")


def test_corrections_come_from_the_named_file(tmp_path):
    scan, path = save(neck(), tmp_path / "neck.nii"), tmp_path / "fix.json"
    path.write_text('{"version": 1, "corrections": {"shift": 1}}')
    assert run("cervical", scan, "-o", tmp_path / "out", "--corrections", path) == 0
    assert record_of(tmp_path / "out")["summary"]["narrowest_level"] == "C6-C7"


def test_a_refusal_names_its_cause_and_leaves_earlier_results(tmp_path, capsys):
    scan, out = save(mouse(), tmp_path / "dwi.nii"), tmp_path / "out"
    run("dti", scan, "-o", out)
    before = contents(out)
    (tmp_path / "cut.nii").write_bytes(scan.read_bytes()[:500])
    for words, cause in (
        (["cervical", tmp_path / "cut.nii", "-o", out], "cut.nii"),
        (["dti", tmp_path / "missing.nii", "-o", out], "missing.nii"),
        (["dti", scan, "-o", out, "--voxel-scale", "nan"], "Voxel scale must lie between"),
        (["dti", scan, "-o", out, "--corrections", tmp_path / "none.json"], "none.json"),
        (["dti", scan, "-o", scan], f"Cannot write to {scan}"),
        (["batch", "dti", scan, "-o", scan / "below"], "Cannot write to"),
        (["batch", "dti", scan, "-o", tmp_path / "b", "--threshold-from-controls"], "--control"),
        (["batch", "dti", scan, "-o", tmp_path / "b", "-j", "0"], "at least 1"),
    ):
        assert run(*words) == 2
        assert cause in capsys.readouterr().err
    assert contents(out) == before


@pytest.mark.parametrize("stage", ["pipeline", "report"])
@pytest.mark.parametrize(
    "exhaust",
    [lambda *_: np.empty(2**60, "u1"), lambda *_: SimpleITK.Image([2**20, 2**20, 2**20], SimpleITK.sitkUInt8)],
    ids=["numpy", "ITK"],
)
def test_running_out_of_memory_is_refused_and_loses_nothing(tmp_path, monkeypatch, capsys, stage, exhaust):
    scan, out = save(mouse(), tmp_path / "dwi.nii"), tmp_path / "out"
    run("dti", scan, "-o", out)
    before = tree(out)
    monkeypatch.setattr(type(WORKFLOWS["dti"]), stage, exhaust)
    assert run("dti", scan, "-o", out) == 2
    assert "not enough memory" in capsys.readouterr().err
    assert tree(out) == before
    with pytest.raises(cordseg.RefusedError, match="not enough memory"):
        cordseg.segment_dti(scan, out)


@pytest.mark.parametrize("kind", ["NIfTI", "pictures", "DICOM"])
def test_a_scans_own_folder_may_be_its_out(tmp_path, kind):
    words = ["dti" if kind == "NIfTI" else "cervical", tmp_path, "-o", tmp_path]
    if kind == "NIfTI":
        save(mouse(), tmp_path / "dwi.nii")
    elif kind == "DICOM":
        write_dicom(neck(), tmp_path / "dicom")
    else:
        for number, picture in enumerate(neck().voxels.T):
            Picture.fromarray(np.uint8(picture / picture.max() * 255)).save(tmp_path / f"{number}.png")
        words += ["--pixel-size", "0.6875"]
    assert run(*words) == 0
    first = record_of(tmp_path)
    edit_corrections(tmp_path, confirmed=True)
    (tmp_path / "overlay.png").write_bytes((tmp_path / "overlay.png").read_bytes() + b"edited")
    assert (run(*words, "--method", "published"), run(*words)) == (0, 0)
    assert (record_of(tmp_path)["input"], record_of(tmp_path)["summary"]) == (first["input"], first["summary"])


def test_a_result_that_is_held_open_stays_whole(tmp_path, capsys):
    scan, out = save(mouse(), tmp_path / "dwi.nii"), tmp_path / "out"
    run("dti", scan, "-o", out)
    before = tree(out)
    for name in ("measurements.csv", "corrections.json"):
        with held_open(out / name):
            assert run("dti", scan, "-o", out, "--seed", "1") == 2
        assert "close any program" in capsys.readouterr().err
        assert tree(out) == before


def test_the_demo_runs_both_workflows(tmp_path):
    assert run("demo", "-o", tmp_path) == 0
    assert record_of(tmp_path)["summary"]["narrowest_level"] == "C5-C6"
    assert record_of(tmp_path / "dti")["summary"]["hemorrhage_volume_mm3"] > 0
    assert record_of(tmp_path)["status"] == record_of(tmp_path / "dti")["status"] == "ok"


def test_every_public_name_loads():
    assert all(callable(getattr(cordseg, name)) for name in cordseg.__all__)
    with pytest.raises(cordseg.RefusedError, match="no setting 'metod'"):
        cordseg.segment_cervical(neck(), metod="published")
