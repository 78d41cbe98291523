import errno
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path

import pytest

from cordseg import RefusedError
from cordseg.results import folder as folders
from cordseg.results import locks
from cordseg.results.folder import locked, replacing
from Testing.results.scans import contents, tree

STEPS = range(9)
"""Three files and one of the user's move out, three move in, the editable one is replaced, and the index follows."""


def write(folder, text, names=("a.csv", "b.seg.nrrd"), **how):
    with replacing(folder, "index.json", {"software_version": "1"}, {"mine.json": text.encode()}, **how) as new:
        for name in names:
            (new / name).parent.mkdir(exist_ok=True)
            (new / name).write_text(text)


def write_over(folder, **how):
    write(folder, "new", ("a.csv", "inner/c.dcm", "notes.txt"), **how)


@pytest.fixture
def out(tmp_path):
    write(tmp_path / "out", "old")
    (tmp_path / "out" / "notes.txt").write_text("the user's")
    return tmp_path / "out"


def at_move(monkeypatch, step, action):
    real, calls = Path.replace, iter(range(100))

    def replace(source, target):
        if next(calls) in (step if isinstance(step, range) else [step]):
            action()
        return real(source, target)

    monkeypatch.setattr(locks, "RETRY_PAUSES_S", ())
    monkeypatch.setattr(Path, "replace", replace)


def raiser(error):
    def fail(*_):
        raise error

    return fail


@pytest.mark.parametrize("step", STEPS)
@pytest.mark.parametrize("keep_old", [False, True])
@pytest.mark.parametrize(("error", "seen"), [(KeyboardInterrupt, KeyboardInterrupt), (PermissionError, RefusedError)])
def test_an_interrupted_write_leaves_the_old_set(out, monkeypatch, step, keep_old, error, seen):
    before = tree(out)
    at_move(monkeypatch, step, raiser(error))
    with pytest.raises(seen):
        write_over(out, keep_old=keep_old)
    assert tree(out) == before
    assert len(list(out.iterdir())) == len(before)


@pytest.mark.parametrize("step", STEPS)
def test_a_drive_that_goes_away_in_a_write_costs_nothing(out, monkeypatch, step):
    before = tree(out)
    at_move(monkeypatch, range(step, 100), raiser(OSError(errno.EIO, "Input/output error")))
    with pytest.raises(RefusedError):
        write_over(out)
    monkeypatch.undo()
    with locked(out):
        pass
    assert tree(out) == before


@pytest.mark.parametrize("step", range(len(STEPS) + 3))
def test_the_next_writer_makes_whole_what_a_killed_one_left(out, tmp_path, monkeypatch, step):
    killed, before = tmp_path / "killed", tree(out)
    at_move(monkeypatch, step, lambda: shutil.copytree(out, killed, ignore=shutil.ignore_patterns("*.lock", "*.part")))
    write_over(out, keep_old=True)
    left = contents(killed)
    assert len({left[name] for name in ("a.csv", "b.seg.nrrd") if name in left}) <= 1
    assert "index.json" not in left or left["a.csv"] == left["mine.json"]
    with locked(killed):
        pass
    assert tree(killed) == (before if step in STEPS else tree(out))
    assert tree(out / "confirmed.kept-1") == {name: text for name, text in before.items() if name != "notes.txt"}


def test_a_second_writer_waits_for_the_first(out):
    with ThreadPoolExecutor(1) as threads:
        with replacing(out, "index.json", {"software_version": "1"}) as new:
            (new / "first.csv").write_text("first")
            second = threads.submit(write, out, "second")
            assert not wait([second], 0.3).done
        second.result()
    assert contents(out).keys() == {"a.csv", "b.seg.nrrd", "index.json", "mine.json", "notes.txt"}


def test_another_process_holds_a_folder_until_it_ends(out, monkeypatch):
    script = "import os, sys, pathlib, cordseg.results.folder as f\nwith f.locked(pathlib.Path(sys.argv[1])):\n"
    script += "    print(flush=True); input(); os._exit(9)"
    monkeypatch.setattr(folders, "WAIT_S", 0.1)
    with subprocess.Popen([sys.executable, "-c", script, out], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as other:
        other.stdout.readline()
        with pytest.raises(RefusedError, match="Another run is still writing"):
            write(out, "new")
        other.communicate(b"\n")
    write(out, "new")
    assert not list(out.glob(".*"))


def test_a_file_system_without_locks_is_usable(out, monkeypatch):
    monkeypatch.setattr(locks, "_take", raiser(OSError(errno.ENOLCK, "No locks available")))
    write(out, "new")
    assert contents(out)["a.csv"] == b"new"


def test_files_of_the_users_are_kept(tmp_path):
    (tmp_path / "notes.txt").write_text("notes")
    (tmp_path / "a.csv").write_text("my own table")
    (tmp_path / "index.json").write_text("[1]")
    write(tmp_path, "first")
    (tmp_path / "b.seg.nrrd").write_text("edited in Slicer")
    (tmp_path / "a.csv").write_text("edited in Excel")
    write(tmp_path, "second")
    write(tmp_path, "third")
    files = contents(tmp_path)
    assert {name: text for name, text in files.items() if "kept" in name} == {
        "a.kept-1.csv": b"my own table",
        "a.kept-2.csv": b"edited in Excel",
        "b.kept-1.seg.nrrd": b"edited in Slicer",
        "index.kept-1.json": b"[1]",
    }
    assert (files["notes.txt"], files["a.csv"]) == (b"notes", b"third")


def test_a_file_of_the_old_set_does_not_outstay_it(tmp_path):
    write(tmp_path, "old", ["a.csv", "inner/b.dcm"])
    write(tmp_path, "new", ["c.csv"])
    assert {path.name for path in tmp_path.iterdir()} == {"c.csv", "index.json", "mine.json"}


@pytest.mark.parametrize("below", ["", "deeper"])
def test_a_folder_that_cannot_be_made_is_refused_by_name(tmp_path, below):
    (tmp_path / "file").write_text("data")
    with pytest.raises(RefusedError, match=r"Cannot write to .*file"):
        write(tmp_path / "file" / below, "new")
    assert contents(tmp_path) == {"file": b"data"}


def test_the_draft_that_a_killed_run_left_is_cleared(tmp_path):
    (tmp_path / ".mine.json.1.part").touch()
    write(tmp_path, "new")
    assert not list(tmp_path.glob(".*"))
