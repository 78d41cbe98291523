import gzip
import re
import shlex
from dataclasses import fields

import numpy as np
import pytest

import cordseg
from cordseg.cli import main
from cordseg.results.volumes import nifti
from cordseg.workflows import WORKFLOWS
from Testing.cli.reference import DOCS, PAGE, current_page
from Testing.results.scans import contents, mouse, neck, record_of, save


def page(name):
    return (DOCS / name).read_text(encoding="utf-8")


@pytest.fixture
def desk(tmp_path, monkeypatch):
    """A working folder with the files that the examples name."""
    monkeypatch.chdir(tmp_path)
    scans = {"neck": neck(), "necks/a": neck(), "necks/b": neck(1), "dwi": mouse()}
    for seed in (1, 2):
        scans |= {f"mice/control{seed}": mouse(0, seed), f"mice/injured{seed}": mouse(0.6, seed)}
    for name, image in scans.items():
        save(image, tmp_path / f"{name}.nii")
    cord = cordseg.segment_cervical(neck()).segmentation.mask("Spinal cord")
    for number in (1, 2, 3):
        (tmp_path / f"rater{number}.nii").write_bytes(nifti(np.roll(cord, number, 1), neck().to_ras))
    (tmp_path / "drawn.nii").write_bytes(nifti(cordseg.segment_dti(mouse()).parts, mouse().to_ras))
    for path in list(tmp_path.rglob("*.nii")):
        path.rename(f"{path}.gz").write_bytes(gzip.compress(path.with_suffix(".nii.gz").read_bytes(), 0))
    return tmp_path


@pytest.mark.parametrize(
    "name", ["outputs.md", "command-line.md", "python-api.md", "cohorts.md", "dti-method.md", "cervical-measures.md"]
)
def test_the_examples_run(desk, name):
    blocks, scope = re.findall(r"^```(\w+) ?(.*)\n((?s:.*?))^```", page(name), re.MULTILINE), {}
    assert blocks
    for language, file, text in blocks:
        if file:
            (desk / file).write_text(text, encoding="utf-8")
        elif language == "python":
            exec(text, scope)
        elif language == "sh":
            for line in text.splitlines():
                assert main(shlex.split(line, comments=True)[1:]) == 0, line


def test_the_reference_is_current():
    assert page(PAGE.name) == current_page(), "run: python -m Testing.cli.reference"


def test_every_file_key_and_public_name_is_described(tmp_path):
    cordseg.segment_cervical(neck(), tmp_path / "a")
    cordseg.segment_dti(mouse(), tmp_path / "b")
    corrections = [field.name for workflow in WORKFLOWS.values() for field in fields(workflow.corrections)]
    record = record_of(tmp_path / "a")
    names = [*contents(tmp_path / "a"), *contents(tmp_path / "b"), *record, *record["input"], *corrections]
    manual = "".join(page(path.name) for path in DOCS.glob("*.md"))
    assert [name for name in names if f"`{name}`" not in manual] == []
    assert [name for name in cordseg.__all__ if f"`{name}" not in page("python-api.md")] == []
