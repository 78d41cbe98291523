import shutil
from pathlib import Path

import pytest

from cordseg import RefusedError
from cordseg.results.folder import replacing
from Testing.results.scans import contents

STEPS = range(6)
"""Three files move out, two move in, and the user's file is replaced. The index then follows."""


def write(folder, text, names=("a.csv", "b.seg.nrrd")):
    with replacing(folder, "index.json", {"software_version": "1"}, {"mine.json": text.encode()}) as new:
        for name in names:
            (new / name).write_text(text)


def at_move(monkeypatch, step, action):
    real, calls = Path.replace, iter(range(100))

    def replace(source, target):
        if next(calls) == step:
            action()
        return real(source, target)

    monkeypatch.setattr(Path, "replace", replace)


@pytest.mark.parametrize("step", STEPS)
@pytest.mark.parametrize(("error", "seen"), [(KeyboardInterrupt, KeyboardInterrupt), (PermissionError, RefusedError)])
def test_an_interrupted_write_leaves_the_old_set(tmp_path, monkeypatch, step, error, seen):
    write(tmp_path, "old")
    before = contents(tmp_path)

    def fail():
        raise error

    at_move(monkeypatch, step, fail)
    with pytest.raises(seen):
        write(tmp_path, "new")
    assert contents(tmp_path) == before
    assert len(list(tmp_path.iterdir())) == len(before)


@pytest.mark.parametrize("step", [*STEPS, len(STEPS)])
def test_a_killed_write_never_passes_for_a_result_and_the_next_one_cleans_up(tmp_path, monkeypatch, step):
    out, killed = tmp_path / "out", tmp_path / "killed"
    write(out, "old")
    at_move(monkeypatch, step, lambda: shutil.copytree(out, killed))
    write(out, "new")
    left = contents(killed)
    assert left["mine.json"] in (b"old", b"new")
    assert len({left[name] for name in ("a.csv", "b.seg.nrrd") if name in left}) <= 1
    assert "index.json" not in left or left["a.csv"] == left["b.seg.nrrd"] == b"old"
    write(killed, "newer")
    assert sorted(path.name for path in killed.iterdir()) == sorted(contents(out))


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
    write(tmp_path, "old")
    write(tmp_path, "new", ["c.csv"])
    assert contents(tmp_path).keys() == {"c.csv", "index.json", "mine.json"}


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
