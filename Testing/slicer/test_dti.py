"""The diffusion module, from choosing a scan to exporting it."""

import json
from dataclasses import replace

import numpy as np
import pytest
import qt
import slicer

from cordseg.agreement import jaccard
from cordseg.cli import main
from cordseg.dti.corrections import Corrections
from cordseg.dti.parameters import Parameters
from cordseg.dti.segments import CORD, CYST, DORSAL_COLUMN, GRAY, HEMORRHAGE, PARTS, SEGMENTS, SPARED
from cordseg.errors import RefusedError
from cordseg.image import Image
from cordseg.mrml.volumes import addVolume
from Testing.dti.helpers import phantom, segment
from Testing.slicer.cervical import node_ids
from Testing.slicer.dti import Researcher, save_scan


@pytest.fixture
def user(open_module, views):
    return Researcher(open_module("DTICordSeg"), views("Red"))


def view_axes(user):
    return slicer.util.arrayFromVTKMatrix(user.view.node.GetSliceToRAS())[:3].T


def test_choosing_a_scan_shows_the_crop_and_the_dorsal_side_but_measures_nothing_yet(user):
    truth = phantom(roll_degrees=90)
    user.choose(truth.image)
    assert user.shown("Crop") and user.shown("Dorsal")
    cord = np.argwhere(truth.parts) @ truth.image.to_ras[:3, :3].T + truth.image.to_ras[:3, 3]
    assert all(user.node("Crop").IsPointInROI(point) for point in cord[::20])
    assert user.widget.dorsal.currentText == "Automatic (right)"
    assert view_axes(user)[1] == pytest.approx(truth.dorsal, abs=1e-6)
    assert user.node("Segmentation") is None and user.logic.result is None
    assert "Apply" in user.widget.notes.state.text


def test_apply_gives_maps_segments_tables_and_a_plot(user):
    user.apply()
    expected = segment(phantom().image)
    assert user.logic.result.summary == expected.summary
    for name, volume in expected.maps.items():
        assert (slicer.util.arrayFromVolume(user.node(f"Map.{name}")).swapaxes(0, 2) == volume).all()
    for each in SEGMENTS:
        assert (user.mask(each.name) == expected.segmentation.mask(each.name)).all()
    assert user.node("Table.regions").GetNumberOfRows() == len(expected.tables["regions"])
    chart = user.node("Chart")
    series = [chart.GetNthPlotSeriesNode(n) for n in range(chart.GetNumberOfPlotSeriesNodes())]
    assert len(series) == 4 and all(s.GetTableNode().GetColumnIndex(s.GetYColumnName()) >= 0 for s in series)
    assert "slice 1" in user.widget.notes.finding.text

    picture = np.array(user.view.picture()).astype(int)
    assert ((picture[..., 2] - picture[..., 0]) > 20).mean() > 0.005, "the spared white matter is drawn in blue"
    before = node_ids()
    user.widget.applyButton.click()
    assert node_ids() == before


@pytest.mark.parametrize("applied", [False, True])
def test_the_box_can_be_dragged_undone_and_dropped(user, applied):
    user.apply() if applied else user.choose()
    width = user.node("Crop").GetSize()[0]
    user.drag_crop(0.4)
    assert user.node("Crop").GetSize()[0] == pytest.approx(width + 0.4, abs=0.08)
    assert user.logic.draft.corrections.crop and user.widget.cropState.text == "Your box"
    assert bool(user.logic.result) == applied
    user.widget.decision.undo.click()
    assert user.logic.corrections == Corrections() and not user.logic.canUndo
    assert user.node("Crop").GetSize()[0] == pytest.approx(width)
    user.drag_crop()
    user.widget.automaticCrop.click()
    assert user.logic.corrections == Corrections()


def test_a_box_moved_off_the_scan_says_why_and_goes_back(user):
    user.apply()
    centre = list(user.node("Crop").GetCenter())
    user.node("Crop").SetCenter(40, 40, 0)
    slicer.app.processEvents()
    assert "Move it over the cord" in user.message
    assert list(user.node("Crop").GetCenter()) == pytest.approx(centre)
    assert user.logic.result


def test_the_dorsal_side_is_set_by_its_list_or_its_marker(user):
    user.apply(phantom(injury=0).image)
    box, column = user.widget.dorsal, user.mask(DORSAL_COLUMN)
    assert [box.itemText(n) for n in range(box.count)][1:] == ["posterior", "anterior", "right", "left"]
    box.currentText = "anterior"
    assert jaccard(user.mask(DORSAL_COLUMN), column) < 0.1
    assert view_axes(user)[1] == pytest.approx([0, 1, 0])

    start = np.array(user.node("Dorsal").GetNthControlPointPositionWorld(0))
    user.view.drag(start, start - [0, 2, 0])
    assert box.currentText == "At the marker"
    assert jaccard(user.mask(DORSAL_COLUMN), column) > 0.9
    box.currentIndex = 0
    assert user.logic.corrections.dorsal is None


@pytest.mark.parametrize("method", ["robust", "published"])
def test_every_stage_and_map_can_be_shown(user, method):
    user.apply(phantom(csf_brightness=1.1).image)
    user.widget.parameters.controls["method"].currentText = method
    assert set(user.widget.parameters.controls) == set(Parameters.specs()) - {"dorsal_side"}
    for name, mask in user.logic.result.stages.items():
        user.widget.stage.currentText = name
        shown = slicer.util.arrayFromSegmentBinaryLabelmap(user.node("Stage"), "Stage", user.logic.volume)
        assert (mask == shown.T).all()
        assert user.shown("Stage") and not user.shown("Segmentation")
    user.widget.stage.currentIndex = 0
    assert user.node("Stage") is None and user.shown("Segmentation")
    user.widget.map.currentText = "FA"
    assert user.view.logic.GetSliceCompositeNode().GetBackgroundVolumeID() == user.node("Map.fa").GetID()
    assert user.shown("Segmentation")
    with pytest.raises(RefusedError, match="White matter class"):
        user.logic.showStage("Other")


def test_a_cyst_and_the_motion_are_shown(user):
    image = phantom(injury=0, cyst=0.3).image
    voxels = image.voxels.copy()
    voxels[..., 3] = np.roll(voxels[..., 3], 2, axis=0)
    user.apply(replace(image, voxels=voxels))
    assert user.mask(CYST).any() and user.node("Series.cyst_area_mm2") and "cyst" in user.widget.notes.finding.text
    assert "moved by" in user.widget.details.text
    user.widget.plot.currentText = "Motion"
    volumes, shifts = (slicer.util.arrayFromTableColumn(user.node("Plotted"), f"shift {axis}") for axis in "xy")
    assert volumes[np.nanargmax(shifts)] == 3 and not user.node("Series.cyst_area_mm2")


def test_a_click_on_a_row_jumps_to_that_slice(user):
    user.apply()
    user.widget.table.table.setCurrentCell(2, 0)
    assert view_axes(user)[3, 2] == pytest.approx(1)


def test_a_run_shows_progress_and_can_be_cancelled(user):
    user.choose()
    seen = []

    def cancel():
        seen.append(user.widget.cancelButton.enabled)
        user.widget.cancelButton.click()

    qt.QTimer.singleShot(0, cancel)
    user.widget.applyButton.click()
    assert seen == [True] and "cancelled" in user.message
    assert user.logic.result is None and not user.widget.cancelButton.enabled

    user.widget.actions.connect(user.widget.progressBar, "valueChanged(int)", seen.append)
    user.widget.applyButton.click()
    assert 100 in seen and user.logic.result and user.message == ""


@pytest.mark.parametrize("overwrite", [False, True], ids=["allow overlap", "overwrite all"])
def test_painted_hemorrhage_is_measured_as_it_is_and_never_overwritten(user, overwrite):
    user.apply()
    user.widget.decision.confirm.click()
    before = {each.name: user.mask(each.name) for each in SEGMENTS}
    stroke = np.zeros_like(before[CORD])
    i, j = np.argwhere(before[SPARED][..., 0]).max(axis=0) - (12, 6)
    stroke[i : i + 3, j : j + 3, 0] = True
    for name in before.keys() - {HEMORRHAGE} if overwrite else ():
        user.paint(name, before[name] & ~stroke)
    user.paint(HEMORRHAGE, before[HEMORRHAGE] | stroke)
    assert not user.logic.corrections.confirmed and "not yet measured" in user.widget.notes.state.text

    user.drag_crop()
    user.widget.applyButton.click()
    assert user.mask(HEMORRHAGE)[stroke].all()
    user.widget.decision.measureEdits.click()
    measured = user.logic.result.segmentation
    assert (measured.mask(HEMORRHAGE) == before[HEMORRHAGE] | stroke).all()
    assert jaccard(measured.mask(CORD), before[CORD]) > 0.99
    assert all((user.mask(name) == measured.mask(name)).all() for name in before)
    assert (sum(user.mask(name).astype(int) for name in PARTS) == user.mask(CORD)).all()
    assert user.logic.editedSegments() == []


def test_edits_are_discarded_only_on_request(user, monkeypatch):
    user.apply()
    spared = user.mask(SPARED)
    user.paint(SPARED, spared & (np.arange(3) > 0))
    user.widget.decision.confirm.click()
    assert user.logic.result.tables["measurements"][0]["spared_white_matter_area_mm2"] == 0
    assert user.mask(GRAY)[..., 0][spared[..., 0]].all()
    monkeypatch.setattr(slicer.util, "confirmOkCancelDisplay", lambda text: True)
    user.widget.decision.dropEdits.click()
    assert (user.mask(SPARED) == spared).all()


def test_a_refused_scan_keeps_its_maps_and_a_painted_cord_rescues_it(user, monkeypatch):
    truth = phantom()
    voxels = np.where(truth.mask(CORD)[..., None], truth.image.voxels, np.float32([600, *[550] * 6]))
    user.apply(replace(truth.image, voxels=voxels))
    assert "No spinal cord" in user.message and "Drag the box" in user.widget.notes.state.text
    assert user.shown("Crop") and user.node("Map.fa") and not user.widget.decision.confirm.enabled
    user.paint(CORD, truth.mask(CORD))
    user.widget.decision.measureEdits.click()
    assert jaccard(user.mask(SPARED), truth.mask(SPARED)) > 0.85
    monkeypatch.setattr(slicer.util, "confirmOkCancelDisplay", lambda text: True)
    user.widget.decision.dropEdits.click()
    assert "No spinal cord" in user.message and not user.logic.corrections.masks and not user.mask(CORD).any()


def test_the_editor_opens_on_the_segments_and_the_mean_image_even_from_a_stage(user, monkeypatch):
    monkeypatch.setattr(slicer.util, "selectModule", lambda name: None)
    user.apply()
    user.widget.stage.currentIndex = 1
    user.widget.decision.edit.click()
    editor = slicer.mrmlScene.GetSingletonNode("SegmentEditor", "vtkMRMLSegmentEditorNode")
    assert user.shown("Segmentation") and editor.GetSourceVolumeNode() is user.node("Map.mean_dwi")


def test_new_b_values_in_the_node_are_measured_and_take_the_confirmation_back(user):
    volume, column = user.apply(), "spared_white_matter_ad_mean_um2_ms"
    user.widget.decision.confirm.click()
    before = user.logic.result.summary[column]
    for number in range(volume.GetNumberOfGradients()):
        volume.SetBValue(number, 1.25 * volume.GetBValue(number))
    slicer.app.processEvents()
    assert user.logic.result.summary[column] == pytest.approx(before / 1.25, rel=0.03)
    assert not user.logic.corrections.confirmed


def test_unusable_volumes_get_a_plain_sentence(user):
    image = phantom().image
    user.apply(replace(image, b_matrices=image.b_matrices[[0, 1, 1, 1, 2, 2, 2]]))
    assert "6 independent diffusion directions" in user.message
    with pytest.raises(RefusedError, match="not a diffusion volume"):
        user.logic.apply(addVolume(Image(voxels=image.voxels[..., 0], to_ras=image.to_ras), "T2"))


def test_export_writes_what_the_command_line_writes(user, tmp_path):
    scan, ours, theirs = save_scan(phantom().image, tmp_path / "mouse.nii"), tmp_path / "slicer", tmp_path / "command"
    user.widget.actions.askForFile, user.widget.actions.askForFolder = lambda title: str(scan), lambda title: str(ours)
    user.widget.scan.loadFile.click()
    user.drag_crop()
    user.widget.applyButton.click()
    user.paint(HEMORRHAGE, np.roll(user.mask(HEMORRHAGE), 2, axis=0))
    user.widget.decision.confirm.click()
    user.widget.decision.export.click()

    main(["dti", str(scan), "-o", str(theirs), "--corrections", str(ours / "corrections.json")])
    assert {path.name for path in ours.iterdir()} == {path.name for path in theirs.iterdir()}
    for name in ("measurements.csv", "regions.csv", "segmentation.seg.nrrd", "fa.nii"):
        assert (ours / name).read_bytes() == (theirs / name).read_bytes()
    first, second = (json.loads((folder / "result.json").read_text()) for folder in (ours, theirs))
    assert first["confirmed"] and all(first[key] == second[key] for key in ("summary", "input", "confirmed"))


def test_the_phantoms_are_sample_data_and_entering_the_module_takes_up_the_one_on_view(user):
    sources = {source.sampleName: source for source in slicer.modules.sampleDataSources["SpinalCordSeg"]}
    for name, finding in (("DTIContusedPhantom", "slice 3"), ("DTIControlPhantom", "No lesion")):
        slicer.mrmlScene.Clear()
        user.widget.exit()
        sources[name].customDownloader(sources[name])
        user.widget.enter()
        assert user.shown("Crop")
        user.widget.applyButton.click()
        assert finding in user.widget.notes.finding.text and user.logic.result.status == "ok"
