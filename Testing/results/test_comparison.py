import numpy as np
import pytest

import cordseg
from cordseg.cervical.segments import CORD_SEGMENT
from cordseg.cli import main
from cordseg.result import Segment, Segmentation
from cordseg.results.volumes import nifti, seg_nrrd
from Testing.results.scans import neck, rows_of

GRID = np.diag([1.0, 2.0, 3.0, 1.0])


def bar(start, stop, value=1):
    voxels = np.zeros((6, 20, 3), np.uint8)
    voxels[2:4, start:stop, 1] = value
    return voxels


def label_map(path, voxels, to_ras=GRID):
    path.write_bytes(nifti(voxels, to_ras))
    return path


def scores(rows):
    return {(row["first"], row["second"]): (row["jaccard"], row["dice"], row["hausdorff_mm"]) for row in rows}


def test_raters_a_vote_and_a_test_that_has_none(tmp_path):
    raters = [label_map(tmp_path / f"{name}.nii", bar(2, stop)) for name, stop in (("a", 8), ("b", 10), ("c", 14))]
    rows = cordseg.compare(raters, tmp_path / "out", test=label_map(tmp_path / "t.nii", bar(2, 18)))
    found = scores(rows)
    assert len(found) == len(rows_of(tmp_path / "out" / "agreement.csv")) == 10
    assert found["a.nii", "b.nii"] == pytest.approx((6 / 8, 12 / 14, 4), rel=1e-5)
    assert found["b.nii", "majority vote"] == (1, 1, 0)
    assert found["t.nii", "majority vote"] == pytest.approx((0.5, 2 / 3, 16), rel=1e-5)


def test_a_cropped_slicer_file_in_another_axis_order_is_the_same_mask(tmp_path):
    cropped = bar(4, 9)[2:4, 8:3:-1, 1:2].transpose(1, 2, 0)
    to_ras = np.array([[0, 0, 1, 2], [-2, 0, 0, 16], [0, 3, 0, 3], [0, 0, 0, 1.0]])
    segmentation = Segmentation((cropped,), (Segment("spinal CORD", 0, 1, (0, 0, 0), CORD_SEGMENT.coding),))
    (tmp_path / "a.seg.nrrd").write_bytes(seg_nrrd(segmentation, to_ras))
    files = [
        tmp_path / "a.seg.nrrd",
        label_map(tmp_path / "b.nii", bar(4, 9, 255)),
        label_map(tmp_path / "c.nii", bar(4, 19)),
    ]
    found = scores(cordseg.compare(files))
    assert found["a.seg.nrrd", "b.nii"] == (1, 1, 0)
    assert found["a.seg.nrrd", "c.nii"][0] == pytest.approx(1 / 3, rel=1e-5)


def test_a_label_may_belong_to_several_segments(tmp_path, capsys):
    first = label_map(tmp_path / "a.nii", bar(0, 4) + bar(4, 8, 4))
    second = label_map(tmp_path / "b.nii", bar(0, 6) + bar(6, 8, 4))
    assert main(["compare", str(first), str(second), "--label=1=Cord", "--label=4=Cord", "--label=4=Blood"]) == 0
    rows = [line.split() for line in capsys.readouterr().out.splitlines()[1:]]
    assert [(row[0], row[4]) for row in rows] == [("Cord", "1.000"), ("Blood", "0.500")]


def test_labels_are_named_and_an_empty_mask_scores_nothing(tmp_path):
    first = label_map(tmp_path / "a.nii", bar(0, 4) + bar(4, 8, 2) + bar(8, 9, 3))
    second = label_map(tmp_path / "b.nii", bar(0, 2) + bar(2, 8, 2))
    rows = cordseg.compare([first, second], labels={1: "Cord", 2: "Cord", 3: "Hemorrhage"})
    assert [(row["segment"], row["dice"], row["hausdorff_mm"]) for row in rows] == [
        ("Cord", 1, 0),
        ("Hemorrhage", 0, None),
    ]
    blank = label_map(tmp_path / "blank.nii", bar(0, 0))
    assert cordseg.compare([blank, label_map(tmp_path / "c.nii", bar(1, 5))])[0]["dice"] == 0


def test_a_cervical_result_is_compared_on_its_own_surface(tmp_path):
    cord = cordseg.segment_cervical(neck(), tmp_path / "out").segmentation.mask("Spinal cord")
    solid = np.broadcast_to(cord.any(int(np.argmin(cord.shape)), keepdims=True), cord.shape)
    (row,) = cordseg.compare([label_map(tmp_path / "solid.nii", solid, neck().to_ras), tmp_path / "out"])
    assert (row["extent"], row["jaccard"]) == ("midsagittal", pytest.approx(1, abs=0.02))


def test_what_cannot_be_compared_is_refused(tmp_path):
    mask = label_map(tmp_path / "a.nii", bar(2, 8))
    scan = label_map(tmp_path / "scan.nii", np.arange(360).reshape(6, 20, 3))
    parts = label_map(tmp_path / "parts.nii", bar(0, 4) + bar(4, 8, 2))
    for files, cause in (
        ([mask], "at least two"),
        ([mask, mask], "twice"),
        ([mask, scan], "not a segmentation"),
        ([mask, parts], "share no segment"),
        ([mask, tmp_path / "missing.seg.nrrd"], "missing"),
    ):
        with pytest.raises(cordseg.RefusedError, match=cause):
            cordseg.compare(files)
