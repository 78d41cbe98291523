import os
import re
import shutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from importlib import import_module

import psutil
import pytest

import cordseg
from cordseg.batch import pool, run
from cordseg.batch.job import run_job
from cordseg.cli import main
from cordseg.dti.pipeline import Pipeline
from Testing.results.scans import (
    contents,
    edit_corrections,
    held_open,
    mouse,
    neck,
    record_of,
    rows_of,
    save,
    tree,
    without_workers,
)

ANIMALS = {"c1": ("Control", 0), "c2": ("Control", 0), "i1": ("-/-", 0.6), "i2": ("-/-", 0.9)}
TABLES = ("summary.csv", "measurements.csv", "regions.csv", "groups.csv", "group_profiles.csv", "index.html")


@pytest.fixture
def study(tmp_path, monkeypatch):
    """Four mice whose files share one name, and their sheet."""
    without_workers(monkeypatch)
    lines = ["path;subject;group;day"]
    for seed, (name, (group, injury)) in enumerate(ANIMALS.items()):
        save(mouse(injury, seed), tmp_path / "study" / name / "dwi.nii")
        lines.append(f"{name}\\dwi.nii;<i>{name}</i>;{group};7")
    (tmp_path / "study" / "sheet.csv").write_text("\n".join(lines))
    return tmp_path / "study"


def batch(study, out="out", **settings):
    """Run it, and return the names of the scans whose result was written."""

    def stamps():
        return {path.parent.name: path.stat().st_mtime_ns for path in (study / out).glob("scans/*/result.json")}

    before = stamps()
    cordseg.run_batch("dti", study / "sheet.csv", study / out, **{"jobs": 1} | settings)
    return sorted(name for name, stamp in stamps().items() if stamp != before.get(name))


def tables(folder):
    return {name: (folder / name).read_bytes() for name in TABLES}


def summary(study):
    return {row["scan"]: row for row in rows_of(study / "out" / "summary.csv")}


def test_a_study_gives_its_tables_and_page(study):
    assert batch(study) == ["c1_dwi", "c2_dwi", "i1_dwi", "i2_dwi"]
    rows = summary(study)
    assert [row["group"] for row in rows.values()] == ["Control", "Control", "'-/-", "'-/-"]
    alone = cordseg.segment_dti(study / "i1" / "dwi.nii")
    assert float(rows["i1_dwi"]["cord_volume_mm3"]) == pytest.approx(alone.summary["cord_volume_mm3"], rel=1e-5)
    long = rows_of(study / "out" / "measurements.csv")
    assert [(row["scan"], row["slice"]) for row in long] == [(name, k) for name in rows for k in "012"]
    areas = [float(row["epicentre_spared_white_matter_area_mm2"]) for row in rows.values()]
    shares = [row for row in rows_of(study / "out" / "groups.csv") if row["measure"].endswith("of_controls")]
    expected = {"Control": 100, "'-/-": 100 * sum(areas[2:]) / sum(areas[:2])}
    assert {row["group"]: float(row["mean"]) for row in shares} == pytest.approx(expected, rel=1e-4)
    page = (study / "out" / "index.html").read_text(encoding="utf-8")
    assert "&lt;i&gt;c1&lt;/i&gt;" in page
    assert "<i>" not in page


def test_only_what_changed_is_done_again(study):
    batch(study)
    first, scans = tables(study / "out"), study / "out" / "scans"
    os.utime(study / "c1" / "dwi.nii")
    assert batch(study) == []
    (scans / "c1_dwi" / "report.html").unlink()
    shutil.rmtree(scans / "c2_dwi")
    assert batch(study) == ["c1_dwi", "c2_dwi"]
    assert tables(study / "out") == first
    (study / "c2" / "dwi.bval").write_text("0" + " 1100" * 6)
    save(mouse(0.5, 9), study / "i1" / "dwi.nii")
    edit_corrections(scans / "i2_dwi", excluded="motion")
    assert batch(study) == ["c2_dwi", "i1_dwi", "i2_dwi"]
    assert len(batch(study, spatial_weight=1.0)) == 4


def test_a_killed_batch_ends_with_the_same_tables(study):
    batch(study, "whole")
    command = [sys.executable, "-m", "cordseg", "batch", "dti", study / "sheet.csv", "-o", study / "out", "-j", "1"]
    with subprocess.Popen(command, stderr=subprocess.PIPE) as process:
        while not list((study / "out").glob("scans/*/job.json")) and process.poll() is None:
            time.sleep(0.002)
        process.kill()
        process.communicate(timeout=30)  # The pipe stays open for as long as any worker lives.
    assert "c1_dwi" not in batch(study)
    assert tables(study / "out") == tables(study / "whole")


def test_a_bad_scan_does_not_stop_the_others(tmp_path, capsys):
    save(neck(), tmp_path / "in" / "b.nii")
    save(replace(neck(), voxels=neck().voxels[::-1, ::-1]), tmp_path / "in" / "odd.nii")
    (tmp_path / "in" / "a.nii").write_bytes((tmp_path / "in" / "b.nii").read_bytes()[:9000])
    words = ["batch", "cervical", str(tmp_path / "in"), "-o", str(tmp_path / "in" / "out"), "-j", "1"]
    assert (main(words), main(words)) == (1, 1)
    rows = rows_of(tmp_path / "in" / "out" / "summary.csv")
    assert [row["scan"] for row in rows] == ["a", "b", "odd"]
    assert (rows[0]["status"], rows[1]["narrowest_level"]) == ("refused", "C5-C6")
    assert "a.nii" in rows[0]["warnings"]
    assert "a: refused" in capsys.readouterr().err


def test_a_scan_that_goes_missing_leaves_the_tables_until_it_is_back(study):
    batch(study)
    first = tables(study / "out")
    (study / "i1").rename(study / "away")
    batch(study)
    assert (summary(study)["i1_dwi"]["status"], summary(study)["i1_dwi"]["cord_volume_mm3"]) == ("refused", "")
    (study / "away").rename(study / "i1")
    assert batch(study) == []
    assert tables(study / "out") == first


def die_on_i1(job):
    return os._exit(9) if job.folder.name == "i1_dwi" else run_job(job)


def test_a_dead_worker_costs_only_its_scan(study, monkeypatch):
    monkeypatch.undo()
    monkeypatch.setattr(run, "run_job", die_on_i1)
    assert batch(study, jobs=2) == ["c1_dwi", "c2_dwi", "i2_dwi"]
    assert summary(study)["i1_dwi"]["status"] == "failed"
    monkeypatch.undo()
    assert batch(study) == ["i1_dwi"]


def test_a_worker_that_hangs_is_ended(monkeypatch):
    monkeypatch.setattr(pool, "TIME_LIMIT_S", 0.2)
    with pool.local_workers(1) as spread:
        assert list(spread(time.sleep, [600])) == [(0, None)]


def test_a_worker_imports_what_its_caller_does(tmp_path, monkeypatch):
    (tmp_path / "beside_the_caller.py").write_text("def double(number): return 2 * number")
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend("")  # as in an interactive session
    with pool.local_workers(1) as spread:
        assert list(spread(import_module("beside_the_caller").double, [4])) == [(0, 8)]


def hang(path):
    with path.open("a") as file:
        print(os.getpid(), file=file)
    re.match("(a*)*b", "a" * 99)  # It keeps the interpreter's lock, so no thread of the worker can end it.


@pytest.mark.skipif(sys.platform == "win32", reason="the launcher is a shell script")
def test_a_worker_that_hangs_behind_a_launcher_is_ended(tmp_path, monkeypatch):
    launcher = tmp_path / "launcher"
    launcher.write_text(f'#!/bin/sh\n"{sys.executable}" "$@"\nexit $?\n')
    launcher.chmod(0o755)
    monkeypatch.setattr(sys, "executable", str(launcher))
    monkeypatch.setattr(pool, "ATTEMPTS", 1)
    with pool.local_workers(1) as spread:
        assert list(spread(callable, [hang])) == [(0, True)]
        monkeypatch.setattr(pool, "TIME_LIMIT_S", 1)
        assert list(spread(hang, [tmp_path / "id"])) == [(0, None)]
    with suppress(psutil.NoSuchProcess):
        worker = psutil.Process(int((tmp_path / "id").read_text()))
        assert worker.status() == psutil.STATUS_ZOMBIE or not psutil.wait_procs([worker], 5)[1]


def test_a_second_batch_in_one_folder_is_refused(study):
    def start_another(finished, *_):
        if finished == 1:
            with ThreadPoolExecutor(1) as threads, pytest.raises(cordseg.RefusedError, match="Another batch"):
                threads.submit(batch, study, spatial_weight=1.0).result()

    assert len(batch(study, progress=start_another)) == 4
    assert batch(study) == []
    assert not list((study / "out").rglob(".*"))


def test_two_reviewers_at_once_lose_no_decision(study):
    batch(study)
    worklists = [cordseg.Worklist(study / "out") for _ in range(2)]

    def review(number):
        for entry in worklists[number].entries[number::2]:
            worklists[number].confirm(entry)

    with ThreadPoolExecutor(2) as threads:
        list(threads.map(review, range(2)))
    assert [row["confirmed"] for row in summary(study).values()] == ["true"] * 4


def test_with_a_table_held_open_a_decision_is_saved_and_the_tables_are_said_to_be_stale(study, caplog):
    batch(study)
    worklist, before = cordseg.Worklist(study / "out"), tables(study / "out")
    with held_open(study / "out" / "summary.csv"):
        assert worklist.confirm(worklist.entries[0]).confirmed
        assert all(part in worklist.stale for part in ("decision is saved", "are stale", "summary.csv"))
        assert worklist.stale in caplog.text
        assert cordseg.Worklist(study / "out").entries[0].confirmed
        with pytest.raises(cordseg.RefusedError, match=r"result is saved.* stale"):
            batch(study)
    assert tables(study / "out") == before
    worklist.update_tables()
    assert (worklist.stale, summary(study)["c1_dwi"]["confirmed"]) == ("", "true")


def test_with_a_scans_own_file_held_open_a_decision_is_refused_whole(study):
    batch(study)
    worklist, before = cordseg.Worklist(study / "out"), tree(study / "out")
    entry = worklist.entries[0]
    with held_open(entry.folder / "measurements.csv"), pytest.raises(cordseg.RefusedError, match=r"measurements\.csv"):
        worklist.confirm(entry)
    assert tree(study / "out") == before


def test_what_is_passed_over_is_listed_and_the_batchs_own_results_are_not(study, capsys):
    save(replace(neck(), voxels=neck().voxels > 0), study / "c1" / "outline.nii")
    for _ in range(2):
        assert main(["batch", "dti", str(study), "-o", str(study), "-j", "1"]) == 0
        (row,) = rows_of(study / "passed_over.csv")
        assert row == {"path": str(study / "c1" / "outline.nii"), "reason": "It has one volume, not several."}
        assert f"{row['path']}: {row['reason']}" in capsys.readouterr().err
        assert "outline.nii" in (study / "index.html").read_text(encoding="utf-8")
        assert len(rows_of(study / "summary.csv")) == 4


def test_a_report_follows_its_labels_without_being_made_again(study):
    batch(study)
    folder = study / "out" / "scans" / "i1_dwi"
    made = (folder / "overlay.png").stat().st_mtime_ns
    (study / "sheet.csv").write_text((study / "sheet.csv").read_text().replace("-/-", "knockout"))
    assert "i1_dwi" in batch(study)
    page = (folder / "report.html").read_text(encoding="utf-8")
    assert "&lt;i&gt;i1&lt;/i&gt; · knockout · day 7" in page and page.count("../../index.html#") == 2
    assert (folder / "overlay.png").stat().st_mtime_ns == made
    assert batch(study) == []


def test_the_threshold_comes_from_the_controls_that_count(study):
    from cordseg.dti.threshold import threshold_from_controls

    controls = [cordseg.segment_dti(study / name / "dwi.nii").summary for name in ("c1", "c2")]
    for counted in (controls, controls[:1]):
        assert len(batch(study, threshold_from_controls=True)) == 4
        used = record_of(study / "out" / "scans" / "i1_dwi")["parameters"]["axial_threshold_um2_ms"]
        assert used == pytest.approx(threshold_from_controls(counted), abs=1e-3)
        assert batch(study, threshold_from_controls=True) == []
        edit_corrections(study / "out" / "scans" / "c2_dwi", excluded="motion")


def test_a_cluster_gives_the_same_tables(study):
    distributed = pytest.importorskip("distributed")
    batch(study, "local")
    with distributed.LocalCluster(
        n_workers=1, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    ) as cluster:
        assert len(batch(study, scheduler=cluster.scheduler_address)) == 4
        assert batch(study, scheduler=cluster.scheduler_address) == []
    assert tables(study / "out") == tables(study / "local")


def test_a_reviewers_work_updates_the_tables_and_outlasts_the_batch(study):
    (study / "i2" / "dwi.nii").write_bytes(b"cut short")
    batch(study)
    worklist = cordseg.Worklist(study / "out")
    c1, c2, i1, i2 = worklist.entries
    assert (worklist.step(None, 1), worklist.step(c2, -1), worklist.step(i2, 1)) == (c1, c1, None)
    assert worklist.step(None, -1, flagged_only=True) == i2

    case = worklist.load(i1)
    pipeline = Pipeline(case.image, replace(case.parameters, spatial_weight=2.0))
    result = pipeline.run(replace(case.corrections, dorsal=(1.0, 0.0, 0.0), confirmed=True))
    with pytest.raises(cordseg.RefusedError, match="not of c1_dwi"):
        worklist.save(c1, result)
    assert worklist.save(i1, result).confirmed
    assert worklist.confirm(c1).confirmed
    assert not worklist.exclude(c2, "=motion").counts
    assert not worklist.exclude(i2, "lost").flagged
    assert worklist.step(None, 1, flagged_only=True) is None

    rows, reviewed = summary(study), tables(study / "out")
    assert [row["confirmed"] for row in rows.values()] == ["true", "false", "true", "false"]
    assert (rows["i1_dwi"]["dorsal_side"], rows["i1_dwi"]["own_parameters"]) == ("right", "spatial_weight=2.0")
    assert (rows["c2_dwi"]["excluded"], rows["c2_dwi"]["cord_volume_mm3"]) == ("'=motion", "")
    assert {row["scan"] for row in rows_of(study / "out" / "measurements.csv")} == {"c1_dwi", "i1_dwi"}
    assert {row["n"] for row in rows_of(study / "out" / "groups.csv")} == {"1"}
    assert batch(study) == []
    assert tables(study / "out") == reviewed
    assert cordseg.Worklist(study / "out").load(i1).parameters.spatial_weight == 2.0


def test_a_reviewers_parameters_outlast_a_rerun_of_their_scan(study):
    batch(study)
    worklist = cordseg.Worklist(study / "out")
    entry = worklist.entries[2]
    case = worklist.load(entry)
    pipeline = Pipeline(case.image, replace(case.parameters, dorsal_side="left"))
    worklist.save(entry, pipeline.run(replace(case.corrections, confirmed=True)))
    reviewed = tables(study / "out")
    (entry.folder / "report.html").unlink()
    assert batch(study) == ["i1_dwi"]
    assert tables(study / "out") == reviewed
    batch(study, spatial_weight=1.0)
    assert summary(study)["i1_dwi"]["own_parameters"] == "dorsal_side=left"
    batch(study, dorsal_side="posterior")
    assert summary(study)["i1_dwi"]["own_parameters"] == ""


def test_the_page_puts_review_first(study):
    save(replace(mouse(0.9, 3), to_ras=mouse().to_ras * [10, 10, 10, 1]), study / "i2" / "dwi.nii")
    batch(study)
    assert summary(study)["i2_dwi"]["status"] == "review"
    page = (study / "out" / "index.html").read_text(encoding="utf-8")
    assert page.index("i2_dwi/report.html") < page.index("c1_dwi/report.html")


def test_a_study_may_move_with_its_results(study, tmp_path):
    batch(study)
    edit_corrections(study / "out" / "scans" / "c1_dwi", confirmed=True)
    moved = study.rename(tmp_path / "moved")
    worklist = cordseg.Worklist(moved / "out")
    assert worklist.load(worklist.entries[0]).corrections.confirmed
    assert batch(moved) == ["c1_dwi"]
    assert summary(moved)["c1_dwi"]["confirmed"] == "true"


def test_folders_of_another_kind_are_refused_untouched(study):
    cordseg.segment_dti(mouse(), study / "single")
    before = contents(study / "single")
    with pytest.raises(cordseg.RefusedError, match="single scan"):
        batch(study, "single")
    with pytest.raises(cordseg.RefusedError, match="not a batch folder"):
        cordseg.Worklist(study / "single")
    assert contents(study / "single") == before
    batch(study)
    with pytest.raises(cordseg.RefusedError, match="holds a dti batch"):
        cordseg.run_batch("cervical", study / "c1" / "dwi.nii", study / "out")
    with pytest.raises(cordseg.RefusedError, match="holds a dti batch"):
        cordseg.Worklist(study / "out", "cervical")
    with pytest.raises(cordseg.RefusedError, match="holds a batch"):
        cordseg.segment_dti(mouse(), study / "out")
