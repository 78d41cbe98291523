import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import cordseg
from cordseg.cervical.segments import CORD_SEGMENT
from cordseg.cli import main
from cordseg.comparison.reliability import icc
from cordseg.result import Segment, Segmentation
from cordseg.results.volumes import nifti, seg_nrrd
from Testing.results.scans import mouse, rows_of, save

GRID = np.diag([1.0, 2.0, 3.0, 1.0])
SAGITTAL = np.diag([3.0, 1.0, 1.0, 1.0])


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


def stored(folder, workflow, **masks):
    """A result folder of a workflow, as far as a comparison reads one."""
    folder.mkdir(parents=True)
    segments = tuple(
        Segment(name.replace("_", " "), n, 1, (0, 0, 0), CORD_SEGMENT.coding) for n, name in enumerate(masks)
    )
    layers = tuple(mask.astype(np.uint8) for mask in masks.values())
    (folder / "segmentation.seg.nrrd").write_bytes(seg_nrrd(Segmentation(layers, segments), SAGITTAL))
    (folder / "result.json").write_text(json.dumps({"software_version": "0.1.0", "workflow": workflow}))
    return folder


def test_a_midsagittal_result_is_compared_on_its_surface_and_a_solid_one_whole(tmp_path):
    solid = np.zeros((7, 20, 60), bool)
    solid[1:5, 6:13] = True
    surface = np.zeros_like(solid)
    surface[2, 6:13, :30] = surface[3, 6:13, 30:] = True
    wider = np.roll(solid, 1, 0) | solid
    rater = label_map(tmp_path / "rater.nii", solid, SAGITTAL)
    old, new = (stored(tmp_path / name, "cervical", Spinal_cord=m) for name, m in (("old", surface), ("new", wider)))
    rows = [cordseg.compare(pair)[0] for pair in ([rater, old], [rater, new], [old, new])]
    assert [(row["extent"], row["jaccard"]) for row in rows] == [("midsagittal", 1), ("whole", 0.8), ("midsagittal", 1)]
    short = surface & (np.arange(60) < 40)
    limited = stored(tmp_path / "limited", "cervical", Spinal_cord=short, Spinal_canal=short, C2=np.roll(surface, 7, 1))
    assert cordseg.compare([rater, limited])[0]["jaccard"] == 1
    assert cordseg.compare([rater, stored(tmp_path / "thin", "dti", Spinal_cord=surface)])[0]["extent"] == "whole"


def tube(slices, width=4):
    voxels = np.zeros((12, 12, 30), np.uint8)
    voxels[3 : 3 + width, 3:7, slices] = 1
    return voxels


@given(st.sets(st.integers(0, 29), min_size=1, max_size=5), st.permutations(range(3)))
def test_an_exact_outline_of_any_slices_agrees_fully(tmp_path_factory, slices, axes):
    folder, to_ras = tmp_path_factory.mktemp("slices"), np.diag([0.1, 0.1, 0.75, 1])
    turned = to_ras[:, [*axes, 3]]
    rater = label_map(folder / "rater.nii", tube(list(slices)).transpose(axes), turned)
    method = label_map(folder / "method.nii", tube(slice(None)), to_ras)
    (row,) = cordseg.compare([method, rater])
    assert (row["extent"], row["slices"], row["jaccard"], row["hausdorff_mm"]) == ("drawn slices", len(slices), 1, 0)
    assert row["first_area_mm2"] == pytest.approx(0.16, 1e-4)
    for settings in ({"raters": [method, rater], "all_slices": True}, {"raters": [method], "test": rater}):
        assert cordseg.compare(**settings)[0]["jaccard"] == pytest.approx(len(slices) / 30, 1e-4)


def test_a_drawn_slice_with_no_hemorrhage_says_that_there_is_none(tmp_path):
    to_ras = np.diag([0.1, 0.1, 0.75, 1])
    first = label_map(tmp_path / "a.nii", tube([1, 2, 3]) + tube([1], 1), to_ras)
    second = label_map(tmp_path / "b.nii", tube(slice(9)) + tube([1, 2, 8], 1), to_ras)
    (row,) = cordseg.compare([first, second], labels={2: "Blood"})[:1]
    assert (row["segment"], row["jaccard"], row["slices"]) == ("Blood", 0.5, 3)
    with pytest.raises(cordseg.RefusedError, match="same slice"):
        cordseg.compare([label_map(tmp_path / f"{k}.nii", tube([k]), to_ras) for k in (1, 5)])


def test_in_a_volume_the_cord_goes_on_beyond_a_raters_ends(tmp_path):
    files = [label_map(tmp_path / f"{n}.nii", tube(slice(n)), np.eye(4)) for n in (15, 30)]
    assert cordseg.compare(files)[0]["jaccard"] == 1


def test_the_icc_is_shrout_and_fleisss():
    ratings = [[9, 2, 5, 8], [6, 1, 3, 2], [8, 4, 6, 8], [7, 1, 2, 6], [10, 5, 6, 9], [6, 2, 4, 7]]
    assert icc(np.array(ratings, float)) == pytest.approx((0.29, 0.019, 0.76), abs=0.002)


def test_a_cohort_is_matched_by_name_and_gives_its_icc_and_plots(tmp_path, caplog):
    to_ras, widths = np.diag([0.5, 0.5, 2, 1]), {"m1": (3, 4), "m2": (5, 5), "m10": (6, 8), "m11": (7, 7)}
    for name in ("ann", "bo"):
        (tmp_path / name).mkdir()
    for count, (scan, (one, other)) in enumerate(widths.items(), 1):
        label_map(tmp_path / "ann" / f"{scan}_dwi_mask.nii", tube(slice(count), one), to_ras)
        label_map(tmp_path / "bo" / f"{scan.upper()}-seg.nii", tube(slice(9), other), to_ras)
    label_map(tmp_path / "bo" / "M3-seg.nii", tube([0]), to_ras)
    assert main(["compare", str(tmp_path / "ann"), str(tmp_path / "bo"), "-o", str(tmp_path / "out")]) == 0
    assert "M3-seg" in caplog.text
    assert [row["scan"] for row in rows_of(tmp_path / "out" / "agreement.csv")] == [f"{m}_dwi_mask" for m in widths]
    (row,), sd = rows_of(tmp_path / "out" / "reliability.csv"), np.std([1, 0, 2, 0], ddof=1)
    assert (row["measure"], row["n"], float(row["bias"])) == ("area_mm2", "4", -0.75)
    assert float(row["limit_high"]) == pytest.approx(-0.75 + 1.96 * sd, 1e-4)
    assert float(row["icc"]) == pytest.approx(icc(np.array([*widths.values()], float))[0], 1e-4)
    (plot,) = (tmp_path / "out").glob("*.svg")
    assert "ann minus bo" in plot.read_text(encoding="utf-8")
    assert plot.name in (tmp_path / "out" / "agreement.html").read_text(encoding="utf-8")
    with pytest.raises(cordseg.RefusedError, match="all raters as folders"):
        cordseg.compare([tmp_path / "ann", tmp_path / "bo" / "M3-seg.nii"])


def test_a_batch_is_compared_with_a_rater_who_drew_one_slice_of_some_scans(tmp_path):
    for name in ("m1_day7", "m1_day14"):
        save(mouse(), tmp_path / "in" / f"{name}.nii")
    cordseg.run_batch("dti", tmp_path / "in", tmp_path / "batch", jobs=1)
    (tmp_path / "drawn").mkdir()
    cord = cordseg.segment_dti(mouse()).segmentation.mask("Spinal cord")
    label_map(tmp_path / "drawn" / "m1_day7_seg.nii", cord * [0, 1, 0], mouse().to_ras)
    (row,) = cordseg.compare([tmp_path / "batch", tmp_path / "drawn"], tmp_path / "out")
    assert (row["scan"], row["dice"]) == ("m1_day7", 1)
    assert rows_of(tmp_path / "out" / "reliability.csv")[0]["icc"] == ""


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
