import json
import re
import shutil
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import cordseg
from cordseg.cervical.phantom import make_phantom
from cordseg.cli import main
from cordseg.report.figure import Label, encode
from cordseg.results.tables import write_table
from cordseg.visits.differences import differences
from cordseg.visits.likeness import BODIES, DISCS, doubts
from cordseg.visits.necks import compare_necks
from cordseg.visits.visit import Visit
from Testing.results.scans import mouse, neck, rows_of, save


@cache
def freed():
    return make_phantom(slices=3, seed=2).image


@pytest.fixture(scope="module")
def visits(tmp_path_factory):
    """A neck that is narrow at C5-C6, the same again, and then decompressed."""
    root = tmp_path_factory.mktemp("visits")
    for name, image in (("narrow", neck()), ("again", neck(1)), ("freed", freed())):
        cordseg.segment_cervical(image, root / name)
    return root


def test_a_decompression_is_told_in_the_first_sentence_and_the_table(visits, tmp_path, capsys):
    assert main(["change", str(visits / "narrow"), str(visits / "freed"), "-o", str(tmp_path)]) == 0
    sentence = re.match(r"C5-C6: canal\D+(\S+) to (\S+) mm; no longer compressed\.", capsys.readouterr().out)
    truths = [
        make_phantom(stenosis=stenosis, slices=3).true_depths_mm("C5-C6")[1] for stenosis in ({"C5-C6": 0.55}, {})
    ]
    assert [float(sentence[1]), float(sentence[2])] == pytest.approx(truths, abs=0.7)
    rows = rows_of(tmp_path / "change.csv")
    assert list(rows[0])[:6] == ["level", "measure", "before", "after", "change", "beyond_noise"]
    assert all(float(r["after"]) - float(r["before"]) == pytest.approx(float(r["change"]), abs=0.011) for r in rows)
    changed = {(row["level"], row["measure"]) for row in rows if row["beyond_noise"] == "yes"}
    assert {("C5-C6", "canal_ap_mm"), ("C5-C6", "kang_grade")} <= changed
    assert {level for level, _ in changed} <= {"C5", "C5-C6", "C6", "Neck"}
    page = (tmp_path / "change.html").read_text(encoding="utf-8")
    assert f"<h1>{sentence[0]}" in page
    assert "A line joins each body" in page
    assert json.loads((tmp_path / "change.json").read_bytes())["status"] == "ok"


def test_an_unchanged_neck_shows_no_change_and_is_still_compressed(visits):
    found = cordseg.change([visits / "narrow", visits / "again"])
    assert (found.finding, found.status) == ("No change beyond noise. Still compressed at C5-C6.", "ok")
    assert {row["beyond_noise"] for row in found.rows} == {"no"}


def test_three_visits_are_compared_overall_and_step_by_step(visits, tmp_path):
    found = cordseg.change([visits / name for name in ("freed", "narrow", "again")], tmp_path)
    assert "newly compressed" in found.finding
    grades = [row for row in found.rows if (row["level"], row["measure"]) == ("C5-C6", "kang_grade")]
    steps = [(row["earlier_visit"][-1], row["later_visit"][-1], row["beyond_noise"]) for row in grades]
    assert steps == [("1", "3", "yes"), ("1", "2", "yes"), ("2", "3", "no")]


@pytest.mark.parametrize(
    ("edit", "words"),
    [
        ({"status": "review"}, "needs review itself"),
        ({"excluded": ""}, "excluded"),
        ({"software_version": "0.0.1"}, "different releases"),
        ({"parameters": {"method": "published"}}, "different settings of method"),
        ({}, "very same scan"),
    ],
)
def test_results_that_are_not_alike_ask_for_review(visits, tmp_path, edit, words):
    path = shutil.copytree(visits / "narrow", tmp_path / "copy") / "result.json"
    path.write_text(json.dumps(json.loads(path.read_bytes()) | edit))
    found = cordseg.change([visits / "narrow", path])
    assert (found.status, words in found.warnings[0]) == ("review", True)


def test_what_cannot_be_compared_is_refused(visits, tmp_path):
    cordseg.segment_dti(mouse(), tmp_path / "mouse")
    edited = shutil.copytree(visits / "again", tmp_path / "edited")
    (edited / "measurements.csv").write_text("level;kind\n")
    for folders, cause in (
        ([visits / "narrow"], "at least two"),
        ([visits / "narrow", tmp_path], "not a result folder"),
        ([visits / "narrow", edited], "were changed"),
        ([visits / "narrow", tmp_path / "mouse"], "different workflows"),
        ([tmp_path / "mouse"] * 2, "change from baseline"),
    ):
        with pytest.raises(cordseg.RefusedError, match=cause):
            cordseg.change(folders, tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_a_batch_compares_each_subjects_visits_in_the_order_of_time(tmp_path):
    for name, image in (("late", freed()), ("early", neck()), ("lone", neck(1))):
        save(image, tmp_path / f"{name}.nii")
    (tmp_path / "sheet.csv").write_text("path,subject,day\nlate.nii,a/b,post\nearly.nii,a/b,pre\nlone.nii,c,pre")
    out = tmp_path / "out"
    cordseg.run_batch("cervical", tmp_path / "sheet.csv", out, jobs=1)
    (page,) = out.glob("changes/*/change.html")
    rows = rows_of(out / "change.csv")
    assert {(row["subject"], row["earlier_visit"], row["later_visit"]) for row in rows} == {("a/b", "pre", "post")}
    index = (out / "index.html").read_text(encoding="utf-8")
    assert re.search(f'href="changes/{page.parent.name}/change.html".*no longer compressed', index)
    worklist, drawn = cordseg.Worklist(out), page.stat().st_mtime_ns
    worklist.confirm(worklist.entries[2])
    assert page.stat().st_mtime_ns == drawn
    worklist.exclude(worklist.entries[0], "motion")
    assert not (page.parent.exists() or (out / "change.csv").exists())


def test_the_real_laminoplasty_is_one_person_and_a_wider_canal(shared_data, tmp_path):
    for name in ("pmc3864408-pre", "pmc3864408-post", "vqa-31974"):
        reference = json.loads((shared_data / "cervical" / name / "reference.json").read_bytes())
        with Image.open(shared_data / "cervical" / name / reference["image"]) as picture:
            picture.crop(reference.get("crop")).convert("L").save(tmp_path / "scan.png")
        cordseg.segment_cervical(tmp_path / "scan.png", tmp_path / name, pixel_size_mm=reference["pixel_mm"])
    before, after, stranger = (tmp_path / name for name in ("pmc3864408-pre", "pmc3864408-post", "vqa-31974"))
    found = cordseg.change([before, after])
    assert not re.search("different people|counted differently", " ".join(found.warnings))
    wider = {
        r["level"]
        for r in found.rows
        if (r["measure"], r["beyond_noise"]) == ("canal_ap_mm", "yes") and r["change"] > 0
    }
    assert {"C3-C4", "C4-C5", "C6-C7"} <= wider
    assert "different people" in " ".join(cordseg.change([before, stranger]).warnings)


def made_up(folder, seed=0, first=0, summary=(), status="ok", **figures):
    """A visit of the neck with that seed, whose levels are counted from its `first` one. `figures` are C5-C6's."""
    folder.mkdir()
    rng = np.random.default_rng(seed)
    steps, depths, heights = (rng.normal(mean, sd, 8)[first:] for mean, sd in ((17, 1), (16, 2), (5, 1)))
    rows, labels = [], []
    for disc, body, along, depth, height in zip(DISCS, BODIES, np.cumsum(steps), depths, heights, strict=False):
        own = {"canal_ap_mm": 12.0, "kang_grade": 0} | (figures if disc == "C5-C6" else {})
        rows.append({"level": disc, "kind": "disc", "distance_mm": along, "disc_height_mm": height} | own)
        rows.append({"level": body, "kind": "body", "body_ap_mm": depth})
        labels.append(Label(100, (4 + seed % 3) * along, body))
    write_table(folder / "measurements.csv", rows)
    (folder / "overlay.png").write_bytes(encode(Image.new("L", (8, 8)), "PNG", labels))
    return Visit(folder.name, folder, {"summary": dict(summary), "status": status, "software_version": ""})


@given(st.integers(0, 1000))
def test_the_bones_tell_a_miscount_and_a_stranger(tmp_path_factory, seed):
    root = tmp_path_factory.mktemp("bones")
    visit = made_up(root / "a", seed)
    assert list(doubts(visit, made_up(root / "same", seed, canal_ap_mm=4.0, disc_height_mm=9.0))) == []
    miscounted = made_up(root / "miscounted", seed, first=1)
    for pair in ((visit, miscounted), (miscounted, visit)):
        assert "counted differently" in next(doubts(*pair))
    assert next(doubts(visit, made_up(root / "stranger", seed + 1)), None)


def test_a_grade_changes_only_with_a_figure_that_it_rests_on(tmp_path):
    before = made_up(tmp_path / "a", canal_ap_mm=7.0, kang_grade=1)
    for name, canal_mm, words in (
        ("b", 6.9, "not measurably narrower"),
        ("c", 11, "not measurably narrower"),
        ("d", 4, "newly"),
    ):
        assert words in compare_necks([before, made_up(tmp_path / name, canal_ap_mm=canal_mm, kang_grade=2)]).finding


def test_more_levels_raise_each_ones_limit(tmp_path):
    whole, part = made_up(tmp_path / "a"), made_up(tmp_path / "b", first=6)
    assert differences(whole, whole)[0].limit > differences(whole, part)[0].limit


def test_unsure_outlines_need_a_larger_change_and_mscc_needs_a_depth(tmp_path):
    def changed(name, **figures):
        return {one.measure for one in differences(before, made_up(tmp_path / name, **figures)) if one.beyond_noise}

    before = made_up(tmp_path / "a", mscc_percent=0.0, listhesis_mm=0.0)
    assert changed("sure", canal_ap_mm=10.5, mscc_percent=50.0) == {"canal_ap_mm", "mscc_percent"}
    assert changed("unsure", canal_ap_mm=10.5, status="review") == changed("reference", mscc_percent=50.0) == set()
    assert changed("slip", listhesis_mm=2.0, status="review") == {"listhesis_mm"}
    assert changed("large", canal_ap_mm=8.0, status="review") == {"canal_ap_mm"}


def test_what_only_one_visit_shows_is_not_passed_over(tmp_path):
    axial = {"section_plane": "axial", "least_cord_area_mm2": 50.0, "kang_grade": 2}
    before = made_up(tmp_path / "a", summary={"signal_change_levels": ""}, **axial)
    sagittal = {"section_plane": "sagittal", "least_cord_area_mm2": 70.0, "kang_grade": None}
    after = made_up(tmp_path / "b", summary={"signal_change_levels": "C5"}, **sagittal)
    found = compare_necks([before, replace(after, name="later")])
    assert "least_cord_area_mm2" not in {row["measure"] for row in found.rows}
    assert "Signal change at C5 is seen at the last visit only." in found.finding
    assert "not from the same kind of series" in found.warnings[0]
    assert "compressed at C5-C6 in a, but not measured there in later" in found.warnings[1]
