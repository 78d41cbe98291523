"""Small phantoms, as images and as files, for the tests of results, pages, the command line and the batch."""

import csv
import errno
import json
import subprocess
import sys
from contextlib import contextmanager, nullcontext
from functools import cache
from pathlib import Path
from unittest import mock

import numpy as np

from cordseg.cervical import phantom as cervical_phantom
from cordseg.dti import phantom as dti_phantom
from cordseg.results.volumes import nifti


@cache
def neck(seed=0):
    return cervical_phantom.make_phantom(stenosis={"C5-C6": 0.55}, slices=3, seed=seed).image


@cache
def mouse(injury=0.6, seed=0):
    return dti_phantom.make_phantom(injury=injury, slices=3, size=96, seed=seed).image


def save(image, path):
    """Write a NIfTI file, with FSL's tables beside it for a diffusion scan."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(nifti(image.voxels, image.to_ras))
    if image.voxels.ndim == 4:
        axes = image.to_ras[:3, :3] / image.spacing_mm
        directions = np.linalg.eigh(image.b_matrices)[1][..., -1] @ axes * (image.b_values > 0)[:, None]
        directions[:, 0] *= -np.sign(np.linalg.det(axes))
        np.savetxt(path.with_suffix(".bval"), image.b_values[None])
        np.savetxt(path.with_suffix(".bvec"), directions.T)
    return path


def rows_of(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def record_of(folder):
    return json.loads((folder / "result.json").read_bytes())


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


def tree(folder):
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@contextmanager
def held_open(path):
    """As Excel holds a file on Windows. There another process really does; elsewhere its renaming is made to fail."""
    if sys.platform == "win32":
        command = [sys.executable, "-c", "import sys; file = open(sys.argv[1]); print(flush=True); input()", path]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
            holder.stdout.readline()
            try:
                yield
            finally:
                holder.communicate(b"\n")
        return
    real = Path.replace

    def replace(source, target):
        if path in (source, target):
            raise PermissionError(errno.EACCES, "The file is being used by another process", str(source))
        return real(source, target)

    with mock.patch.object(Path, "replace", replace):
        yield


def without_workers(monkeypatch):
    """Have batches run in this process, since starting a worker takes longer than these scans do."""

    def spread(function, items):
        return enumerate(map(function, items))

    monkeypatch.setattr("cordseg.batch.run.local_workers", lambda _: nullcontext(spread))


def edit_corrections(folder, **changes):
    """Change a result's corrections as a user does in a text editor."""
    path = folder / "corrections.json"
    data = json.loads(path.read_bytes())
    data["corrections"].update(changes)
    path.write_text(json.dumps(data))
