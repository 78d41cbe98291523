"""Time `cordseg batch` on a cohort of mixed quality, watch its memory, then kill it half way and resume it.

    python benchmarks/cohort.py [--scans 500] [--jobs 2]

The scans are generated clinical stacks of 13 x 320 x 320, as .nii.gz, all under one file name. One in 100 is cut
short, blank or not an image. The exit status is 1 if a target is missed.
"""

import argparse
import csv
import gzip
import subprocess
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from pathlib import Path

import nibabel
import numpy as np
import psutil

import cordseg
from cordseg.cervical.phantom import make_phantom

TARGET_SCANS_PER_S = 4
FLAT_MEMORY = 1.25
"""The peak of the run's second half may be this many times that of its first."""
CORRUPT_EVERY = 100
MAX_REFUSED = 0.05
"""A refusal is quick, so a run with more of them than this share proves no speed."""
DISCS = ("C3-C4", "C4-C5", "C5-C6", "C6-C7")
TABLES = ("summary.csv", "measurements.csv", "profile.csv", "index.html")


def make_scan(path: Path) -> None:
    seed = int(path.parent.name)
    rng = np.random.default_rng(seed)
    image = make_phantom(
        lordosis_deg=rng.uniform(-15, 40),
        stenosis={str(disc): rng.uniform(0.1, 0.6) for disc in rng.choice(DISCS, rng.integers(3))},
        noise=rng.choice([0.015, 0.03, 0.06, 0.12], p=[0.4, 0.3, 0.2, 0.1]),
        shading=rng.uniform(0, 1.2),
        scoliosis_mm=rng.choice([0.0, 4.0], p=[0.85, 0.15]),
        seed=seed,
    ).image
    voxels = np.round(image.voxels / image.voxels.max() * 2000).astype(np.int16)
    whole, blank = (gzip.compress(nibabel.Nifti1Image(v, image.to_ras).to_bytes(), 1) for v in (voxels, 0 * voxels))
    corrupt = (whole[: len(whole) // 2], blank, b"not an image")[seed // CORRUPT_EVERY % 3]
    path.parent.mkdir(parents=True)
    path.write_bytes(corrupt if seed % CORRUPT_EVERY == 3 else whole)


def run(scans: Path, out: Path, jobs: int, kill_after_s: float = np.inf) -> tuple[float, float, list[float]]:
    """The wall time, the processor time, and the memory in MB of all its processes, ten times a second."""
    command = [sys.executable, "-m", "cordseg", "batch", "cervical", str(scans), "-o", str(out), "-j", str(jobs)]
    started, memory = time.perf_counter(), []
    busy: dict[int, float] = {}
    with psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as batch:
        while batch.poll() is None:
            with suppress(psutil.Error):
                family = [batch, *batch.children()]
                memory.append(sum(process.memory_info().rss for process in family) / 1e6)
                busy |= {process.pid: sum(process.cpu_times()[:2]) for process in family}
                if time.perf_counter() - started > kill_after_s:
                    batch.kill()
            time.sleep(0.1)
    return time.perf_counter() - started, sum(busy.values()), memory


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--scans", type=int, default=500)
    parser.add_argument("--jobs", type=int, default=2)
    arguments = parser.parse_args()
    count, jobs = arguments.scans, arguments.jobs
    with tempfile.TemporaryDirectory() as scratch:
        scans, whole, killed = (Path(scratch, name) for name in ("scans", "whole", "killed"))
        with ProcessPoolExecutor(jobs) as pool:
            list(pool.map(make_scan, [scans / f"{number:04}" / "t2.nii.gz" for number in range(count)]))

        seconds, busy_s, memory = run(scans, whole, jobs)
        with (whole / "summary.csv").open(encoding="utf-8-sig", newline="") as table:
            statuses = Counter(row["status"] for row in csv.DictReader(table))
        early, late = max(memory[: len(memory) // 2]), max(memory[len(memory) // 2 :])
        print(f"{count} scans: {dict(statuses)}")
        print(f"{seconds:.1f} s with {jobs} jobs: {count / seconds:.1f} scans/s, {busy_s / count:.2f} processor s each")
        print(f"Peak memory of all processes: {early:.0f} MB in the first half, {late:.0f} MB in the second")
        print(f"Again, with nothing to do: {run(scans, whole, jobs)[0]:.1f} s")

        run(scans, killed, jobs, kill_after_s=seconds / 2)
        done = len(list(killed.glob("scans/*/job.json")))
        resumed_s = run(scans, killed, jobs)[0]
        same = all((whole / name).read_bytes() == (killed / name).read_bytes() for name in TABLES)
        print(f"Killed after {done} scans, resumed in {resumed_s:.1f} s: {'the same' if same else 'OTHER'} tables")

        worklist = cordseg.Worklist(whole)
        started = time.perf_counter()
        worklist.confirm(worklist.entries[0])
        print(f"Confirming one scan and updating the tables: {time.perf_counter() - started:.2f} s")
    usable = not statuses["failed"] and statuses["refused"] <= 1 + MAX_REFUSED * count
    holds = count / seconds >= TARGET_SCANS_PER_S and late <= FLAT_MEMORY * early and same and usable
    print("The targets hold." if holds else "A target is missed.")
    return int(not holds)


if __name__ == "__main__":
    sys.exit(main())
