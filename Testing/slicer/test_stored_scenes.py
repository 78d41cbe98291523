"""Scenes that the application saved in each format: a confirmed phantom, with a correction and painted segments."""

import tarfile
from pathlib import Path

import numpy as np
import pytest
import slicer

from cordseg.errors import RefusedError
from cordseg.mrml import confirmed
from cordseg.mrml.segments import maskOf
from cordseg.mrml.study import FORMAT_VERSION, Study
from Testing.host import application

SAMPLES = Path(__file__).with_name("scenes")
MODULES = {"cervical": "CervicalCordSeg", "dti": "DTICordSeg"}
STORED = [(workflow, version) for workflow in MODULES for version in range(1, FORMAT_VERSION + 1)]


def open_sample(workflow, version):
    assert slicer.mrmlScene.ReadFromMRB(str(SAMPLES / f"{workflow}-{version}.mrb"), True)
    application.clear_errors()  # slicer-core lacks the application's colour tables and some of its nodes
    (study,) = Study.all()
    assert study.get("FormatVersion") == version
    return study


def new_logic(workflow):
    (module,) = application.load_modules(Path(__file__).resolve().parents[2] / MODULES[workflow])
    return getattr(module.source, MODULES[workflow] + "Logic")()


def contents(node, volume):
    if node.IsA("vtkMRMLTableNode"):
        cells = np.ndindex(node.GetNumberOfRows(), node.GetNumberOfColumns())
        return [node.GetCellText(*cell) for cell in cells]
    return {each: maskOf(node, each, volume).tobytes() for each in node.GetSegmentation().GetSegmentIDs()}


def files_in(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


def what_was_confirmed(study):
    kept = {role: node for role, node in study.roles().items() if role.startswith(("Table.", "Segmentation"))}
    assert {"Segmentation", "Table.measurements", "Table.summary"} <= kept.keys()
    return {node.GetName(): contents(node, study.volume) for node in kept.values()}


def assert_held(before, volume, suffix=""):
    for name, held in before.items():
        assert contents(slicer.util.getNode(name + suffix), volume) == held, name


@pytest.mark.parametrize(("workflow", "version"), STORED)
def test_a_stored_scene_opens_whole_and_what_was_confirmed_stays(open_module, reopen_scene, workflow, version):
    study = open_sample(workflow, version)
    before, steps = what_was_confirmed(study), len(study.get("History"))
    stored = study.get("Corrections")["corrections"]
    widget = open_module(MODULES[workflow])
    logic = widget.logic
    assert logic.result and not widget.actions.message.text and not logic.editedSegments()
    assert study.get("FormatVersion") == FORMAT_VERSION and len(study.get("History")) == steps > 1
    assert [mask.runs for mask in logic.corrections.masks] == [mask["runs"] for mask in stored["masks"]] != []
    if workflow == "cervical":
        assert np.allclose(logic.corrections.posterior_points, stored["posterior_points"])
        assert "C5-C6" in widget.notes.finding.text and study.find("bodies").GetNumberOfControlPoints() == 7
    else:
        assert list(logic.corrections.dorsal) == stored["dorsal"] and widget.map.currentText == "FA"

    suffix = "" if logic.corrections.confirmed else " as confirmed"
    assert bool(suffix) == ("as confirmed" in widget.notes.state.text)
    assert_held(before, logic.volume, suffix)
    reopen_scene()
    application.clear_errors()
    assert_held(before, logic.volume, suffix)
    while logic.canUndo:
        widget.decision.undo.click()
    assert not logic.corrections.has_edits


@pytest.mark.parametrize("workflow", MODULES)
@pytest.mark.parametrize("act", ["reset", "confirm", "discardEdits"])
def test_no_script_overwrites_what_an_earlier_release_confirmed(workflow, act):
    study = open_sample(workflow, 1)
    before, logic = what_was_confirmed(study), new_logic(workflow)
    getattr(logic, act)()
    copied = slicer.mrmlScene.GetFirstNodeByName(next(iter(before)) + " as confirmed")
    assert_held(before, logic.volume, " as confirmed" if copied else "")


@pytest.mark.parametrize("workflow", MODULES)
def test_a_worklist_leaves_what_an_earlier_release_confirmed_and_says_so(open_module, tmp_path, workflow):
    with tarfile.open(SAMPLES.parents[1] / "results" / "releases" / "0.1.0.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    folder = tmp_path / workflow / "batch" / "scans" / "a"
    before, widget = files_in(folder), open_module(MODULES[workflow])
    widget.actions.askForFolder = lambda title: str(folder.parents[1])
    widget.worklist.open.click()
    assert widget.logic.corrections.has_edits and "confirmed with release 0.1.0" in widget.notes.state.text
    widget.worklist.next.click()
    widget.worklist.previous.click()
    assert files_in(folder) == before
    widget.decision.confirm.click()
    kept = files_in(folder / "confirmed.kept-1")
    assert all(kept[name] == before[name] for name in ("measurements.csv", "segmentation.seg.nrrd"))


def test_a_confirmed_scene_that_is_now_refused_keeps_its_nodes(monkeypatch):
    def refuse(*_arguments):
        raise RefusedError("No cord.")

    study = open_sample("dti", 1)
    before, logic = what_was_confirmed(study), new_logic("dti")
    monkeypatch.setattr(logic, "compute", refuse)
    with pytest.raises(RefusedError):
        logic.update()
    assert logic.corrections.confirmed
    assert_held(before, logic.volume)


def test_a_confirmation_does_not_cover_figures_that_have_since_changed(user):
    user.detect()
    user.widget.decision.confirm.click()
    before = what_was_confirmed(user.logic.study)
    user.logic.study.set(confirmed.FIGURES, "other")
    user.logic.forget()
    user.logic.update()
    assert not user.logic.result.corrections.confirmed
    assert_held(before, user.logic.volume, " as confirmed")


def test_a_scene_of_a_later_release_is_refused(user):
    user.detect()
    user.logic.study.set("FormatVersion", FORMAT_VERSION + 1)
    slicer.app.processEvents()
    assert "later release" in user.message


def test_only_the_scan_the_segments_and_the_tables_are_saved(user):
    user.detect()
    user.widget.decision.confirm.click()
    nodes = slicer.util.getNodesByClass("vtkMRMLStorableNode")
    saved = {node.GetName() for node in nodes if node.GetSaveWithScene() and node.GetName().startswith("Neck")}
    assert saved == {"Neck", "Neck segments", "Neck summary", *(f"Neck {name}" for name in user.logic.result.tables)}
    assert not slicer.mrmlScene.GetFirstNodeByClass("vtkMRMLLayoutNode").GetSaveWithScene()
