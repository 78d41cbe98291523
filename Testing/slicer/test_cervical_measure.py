"""Confirming, the nodes that it gives, edited segments, and export."""

import json

import numpy as np
import pytest
import qt
import slicer
import vtk

from cordseg import segment_cervical
from cordseg.agreement import jaccard
from cordseg.cervical.phantom import make_phantom
from cordseg.cervical.segments import CANAL, CORD, CORD_COLOUR, SIGNAL_CHANGE
from cordseg.cli import main
from cordseg.io import checksum
from cordseg.mrml.segments import maskOf
from cordseg.results.volumes import nifti
from Testing.host import application
from Testing.slicer.cervical import FORWARD, NAMES, left_handed, mask, paint, phantom, segmentation, thinner


def test_confirm_gives_segments_table_plot_and_calipers(user):
    user.detect()
    assert not segmentation(user)
    user.widget.decision.confirm.click()
    study, result = user.logic.study, user.logic.result
    assert result.corrections.confirmed and "Confirmed" in user.widget.notes.state.text

    segments = segmentation(user).GetSegmentation()
    assert {CORD, CANAL, *NAMES, "C5-C6"} <= set(segments.GetSegmentIDs())
    for name in set(segments.GetSegmentIDs()) - {SIGNAL_CHANGE}:
        assert np.array_equal(mask(user, name), result.segmentation.mask(name))
    assert not mask(user, SIGNAL_CHANGE).any()
    terminology = vtk.reference("")
    segments.GetSegment(CORD).GetTag("TerminologyEntry", terminology)
    assert "SCT^2748008" in str(terminology)
    assert np.allclose(segments.GetSegment(CORD).GetColor(), np.divide(CORD_COLOUR, 255))

    depths = slicer.util.arrayFromTableColumn(study.find("Table.measurements"), "canal_ap_mm")
    assert list(depths) == [row["canal_ap_mm"] for row in result.tables["measurements"]]
    chart = study.find("Chart")
    plotted = slicer.util.arrayFromTableColumn(study.find("Plotted"), study.find("Series.canal").GetXColumnName())
    assert list(plotted[: len(result.tables["profile"])]) == [row["canal_ap_mm"] for row in result.tables["profile"]]
    assert slicer.mrmlScene.GetFirstNodeByClass("vtkMRMLPlotViewNode").GetPlotChartNode() is chart
    for part in ("cord", "canal"):
        length = study.find(f"Caliper.{part}").GetLineLengthWorld()
        assert length == pytest.approx(result.summary[f"narrowest_{part}_ap_mm"], abs=0.05)


def test_a_later_edit_clears_the_confirmation_and_leaves_nothing_stale(user):
    user.detect()
    user.widget.decision.confirm.click()
    summary, c4 = user.logic.study.find("Table.summary"), mask(user, "C4")
    assert (summary.GetCellText(1, 0), summary.GetCellText(1, 1)) == ("confirmed", "yes")
    user.widget.review.shiftDown.click()
    assert not user.logic.result.corrections.confirmed and summary.GetCellText(1, 1) == "no"
    assert jaccard(mask(user, "C5"), c4) > 0.95


def test_a_click_on_a_row_jumps_to_that_level(user):
    user.detect()
    levels = [row["level"] for row in user.logic.result.tables["measurements"]]
    for name in ("C3", "C7"):
        user.widget.measure.levels.table.setCurrentCell(levels.index(name), 0)
        centre = slicer.util.arrayFromVTKMatrix(user.view.node.GetSliceToRAS())[:3, 3]
        nearest = min(NAMES, key=lambda each: np.linalg.norm(user.handle("bodies", each) - centre))
        assert nearest == name


def test_the_reference_levels_can_be_moved(user):
    user.detect()
    before = user.logic.result.summary["mcc_percent"]
    above = user.widget.review.references["reference_above"]
    above.currentText = "C2"
    assert user.logic.result.summary["reference_above"] == "C2"
    assert user.logic.result.summary["mcc_percent"] > before
    above.currentIndex = 0
    assert user.logic.result.summary["mcc_percent"] == before


def test_the_table_gives_the_figures_of_the_first_sentence_and_they_can_be_copied(user):
    user.detect(phantom(stenosis=None).image)
    assert user.widget.notes.finding.text.startswith("No cord compression")
    user.detect(make_phantom(stenosis={"C5-C6": 0.6}, signal_change={"C5-C6": 0.7}, slices=5).image)
    finding, table = user.widget.notes.finding.text, user.widget.measure.levels
    assert finding.startswith("Cord compressed at") and "signal change" in finding
    number = [row["level"] for row in table.rows].index("C5-C6")
    canal, cord = (table.table.item(number, column) for column in (1, 2))
    assert f"canal {canal.text()} mm, cord {cord.text()} mm" in finding and canal.font().bold()
    assert user.logic.study.find("Outline.Signal").GetPolyData().GetNumberOfPoints()
    user.widget.measure.copy.click()
    assert "C5-C6: Cord compressed" in qt.QApplication.clipboard().text()
    user.widget.decision.confirm.click()
    assert mask(user, SIGNAL_CHANGE).any()


def test_a_clinicians_grade_stays_with_its_place_when_the_names_shift(user):
    user.detect()
    panel = user.widget.measure
    assert not panel.grade.enabled
    panel.levels.table.setCurrentCell([row["level"] for row in panel.levels.rows].index("C4-C5"), 0)
    panel.grade.currentIndex = 3
    assert user.cell("C4-C5", "clinician_grade") == 2 != user.cell("C4-C5", "kang_grade")
    user.widget.review.shiftDown.click()
    assert [(mark.level, mark.grade) for mark in user.logic.corrections.grades] == [("C5-C6", 2)]


def test_a_signal_change_that_was_missed_can_be_painted(user):
    user.detect()
    user.logic.prepareEditor()
    cord = mask(user, CORD)
    rows = np.flatnonzero(cord.any(axis=(0, 2)))
    cord[:, : rows[60]] = cord[:, rows[75] :] = False
    paint(user, SIGNAL_CHANGE, cord)
    user.widget.decision.measureEdits.click()
    assert user.logic.result.summary["signal_change_length_mm"] == pytest.approx(15 * 0.6875, abs=2)


def test_an_edited_cord_is_measured_as_it_is_and_never_overwritten(user, monkeypatch):
    user.detect()
    decision = user.widget.decision
    decision.confirm.click()
    before, edited = user.cell("C3", "cord_ap_mm"), thinner(mask(user, CORD))
    paint(user, CORD, edited)
    assert not user.logic.corrections.confirmed and "not yet measured: Spinal cord" in user.widget.notes.state.text

    user.drag("posterior", 1, -FORWARD)
    user.widget.detectButton.click()
    assert np.array_equal(mask(user, CORD), edited)

    decision.confirm.click()
    assert user.logic.corrections.confirmed and "as drawn: Spinal cord" in user.widget.notes.state.text
    assert user.cell("C3", "cord_ap_mm") == pytest.approx(before - 1.4, abs=0.5)
    user.widget.review.shiftDown.click()
    assert np.array_equal(mask(user, CORD), edited)

    monkeypatch.setattr(slicer.util, "confirmOkCancelDisplay", lambda question: True)
    decision.dropEdits.click()
    assert user.cell("C4", "cord_ap_mm") == pytest.approx(before, abs=0.1)
    assert np.array_equal(mask(user, CORD), user.logic.result.segmentation.mask(CORD))


def test_a_cord_mask_from_another_tool_on_another_grid_is_measured(user, tmp_path):
    user.detect()
    before, image = user.cell("C3", "cord_ap_mm"), phantom().image
    voxels = thinner(user.logic.result.segmentation.mask(CORD))[40:, 10:]
    to_ras = image.to_ras.copy()
    to_ras[:, 3] = image.to_ras @ [40, 10, 0, 1]
    (tmp_path / "cord.nii").write_bytes(nifti(voxels.astype(np.float32), to_ras))
    theirs = slicer.modules.segmentations.logic().LoadSegmentationFromFile(str(tmp_path / "cord.nii"))
    application.clear_errors()  # Slicer's remark on a mask of floats
    user.widget.masks.maskNode.setCurrentNode(theirs)
    user.widget.masks.useAsCord.click()
    assert user.cell("C3", "cord_ap_mm") == pytest.approx(before - 1.4, abs=0.5)
    user.widget.decision.confirm.click()
    assert maskOf(theirs, theirs.GetSegmentation().GetNthSegmentID(0), user.logic.volume).sum() == voxels.sum()


def test_export_writes_what_the_command_line_writes(user, tmp_path):
    scan, ours, theirs = tmp_path / "neck.nii", tmp_path / "slicer", tmp_path / "command"
    scan.write_bytes(nifti(phantom().image.voxels.astype(np.float32), phantom().image.to_ras))
    user.widget.actions.askForFile, user.widget.actions.askForFolder = lambda title: str(scan), lambda title: str(ours)
    user.widget.scan.loadFile.click()
    user.widget.detectButton.click()
    user.drag("anterior", 2, -FORWARD)
    user.widget.decision.confirm.click()
    paint(user, CORD, thinner(mask(user, CORD)))
    user.widget.decision.confirm.click()
    user.widget.decision.export.click()
    assert str(ours) in user.message

    main(["cervical", str(scan), "-o", str(theirs), "--corrections", str(ours / "corrections.json")])
    assert {path.name for path in ours.iterdir()} == {path.name for path in theirs.iterdir()}
    for name in ("measurements.csv", "profile.csv", "segmentation.seg.nrrd"):
        assert (ours / name).read_bytes() == (theirs / name).read_bytes()
    first, second = (json.loads((folder / "result.json").read_text()) for folder in (ours, theirs))
    assert first["confirmed"] and all(first[key] == second[key] for key in ("summary", "input", "confirmed"))


def test_the_logic_offers_each_stage_on_nodes(user):
    logic = type(user.logic)()
    logic.addScan(phantom().image, "Neck")
    truth = phantom().anatomy
    front, back = logic.findCanal()
    for curve, true in ((logic.findCord(), truth.path), (front, truth.canal.anterior), (back, truth.canal.posterior)):
        middle, nearest = truth.plane.to_ras(true[len(true) // 2]), [0, 0, 0]
        curve.GetClosestPointPositionAlongCurveWorld(middle, nearest)
        assert np.linalg.norm(middle - nearest) < 1.5
    assert logic.findBodies().GetNumberOfControlPoints() == len(NAMES)
    assert logic.segment().GetSegmentation().GetSegment(CORD)
    assert logic.measure().GetNumberOfRows() == 2 * len(NAMES) - 1
    assert not logic.result.corrections.confirmed


def test_a_scan_that_slicer_loaded_gives_the_command_lines_figures(user, tmp_path):
    """Slicer reverses the slices of a left-handed scan as it loads it."""
    image, scan = left_handed(phantom().image), tmp_path / "neck.nii"
    scan.write_bytes(nifti(image.voxels.astype(np.float32), image.to_ras))
    user.logic.detect(slicer.modules.volumes.logic().AddArchetypeVolume(str(scan), "neck"))
    user.logic.shiftNames(1)
    user.logic.export(ours := tmp_path / "slicer")
    main(["cervical", str(scan), "-o", str(tmp_path / "command"), "--corrections", str(ours / "corrections.json")])
    assert (ours / "measurements.csv").read_text() == (tmp_path / "command" / "measurements.csv").read_text()


def test_a_volume_changed_since_loading_is_not_exported_as_its_file(user, tmp_path):
    image, scan = phantom().image, tmp_path / "neck.nii"
    scan.write_bytes(nifti(image.voxels.astype(np.float32), image.to_ras))
    volume = user.logic.load(scan)
    slicer.util.updateVolumeFromArray(volume, phantom(seed=1).image.voxels.T)
    user.logic.export(tmp_path / "out")
    assert json.loads((tmp_path / "out" / "result.json").read_text())["input"]["checksum"] != checksum(scan)


def test_missing_voxels_in_a_scan_that_slicer_loaded_are_filled_as_by_the_command_line(user, tmp_path):
    voxels, scan = phantom().image.voxels.astype(np.float32), tmp_path / "neck.nii"
    voxels[np.random.default_rng(0).random(voxels.shape) < 0.01] = np.nan
    scan.write_bytes(nifti(voxels, phantom().image.to_ras))
    node = slicer.util.addVolumeFromArray(voxels.T, phantom().image.to_ras)
    assert user.logic.detect(node).summary == pytest.approx(segment_cervical(scan).summary, abs=1e-3)
