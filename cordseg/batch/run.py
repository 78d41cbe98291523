"""Run a batch: plan it, do what is not done yet, and write the cohort's tables."""

import logging
from collections.abc import Callable, Iterable
from dataclasses import asdict, replace
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

from cordseg import __version__
from cordseg.api import Location
from cordseg.batch.cluster import cluster_workers
from cordseg.batch.cohort import write_cohort
from cordseg.batch.entries import read_entries
from cordseg.batch.gather import gather
from cordseg.batch.job import Job, Problem, measure_job, run_job
from cordseg.batch.plan import Plan
from cordseg.batch.pool import Mapper, local_workers, usable_cores
from cordseg.cohort.study import Entry
from cordseg.errors import CannotWriteError, RefusedError
from cordseg.io.finding import OUR_RESULTS, PassedOver
from cordseg.results.folder import locked, make_folder, writing_to
from cordseg.results.locks import holding
from cordseg.workflow import Summary
from cordseg.workflows import workflow_named

WORKER_DIED = Problem("failed", "The worker died on this scan, or gave no answer. It may have run out of memory.")
RUNNING = ".cordseg-batch.lock"

log = logging.getLogger("cordseg")


def run_batch(
    workflow: str,
    inputs: Location | Iterable[Location],
    out: Location,
    *,
    jobs: int | None = None,
    scheduler: str | None = None,
    encoding: str | None = None,
    dicom: bool = False,
    progress: Callable[[int, int, int], object] = lambda finished, reused, total: None,
    remark: Callable[[str], object] = log.warning,
    **settings: Any,
) -> list[Entry]:
    """Run a workflow, by its name, on scans, folders, BIDS trees and study sheets, and return where each scan stands.

    It uses `jobs` processes (one a core unless given), or the Dask `scheduler` at that address. `encoding` is that
    of a sheet that is not Unicode. `progress` is told how many scans are finished, how many of those an earlier run
    had done, and how many there are. `remark` is told what was passed over, and why. `dicom` and `settings` are as for
    one scan, with the workflow's `cohort_options`, such as `control`. A scan that cannot be used does not raise: its
    entry says why.
    """
    kind, folder = workflow_named(workflow), Path(out).resolve()
    if jobs is not None and jobs < 1:
        raise RefusedError(f"The number of jobs must be at least 1, not {jobs}.")
    cohort_options, settings = kind.split_cohort(settings)
    parameters, options = kind.split(settings)
    passed_over: list[PassedOver] = []

    def pass_over(item: PassedOver) -> None:
        if item.reason != OUR_RESULTS or not item.path.is_relative_to(folder):
            passed_over.append(item)
            remark(f"Passed over {item.path}: {item.reason}")

    paths = map(Path, [inputs] if isinstance(inputs, str | PathLike) else inputs)
    scans = gather(kind, paths, options, encoding, pass_over)
    if not scans:
        raise RefusedError("The batch was given no scan.")
    control = kind.control_group(scans, cohort_options)

    make_folder(folder)
    busy = RefusedError(f"Another batch is running in {folder}. Wait for it to end, or choose another folder.")
    workers = cluster_workers(scheduler, folder) if scheduler else local_workers(jobs or usable_cores())
    with holding(folder / RUNNING, 0, busy), workers as spread:
        plan = Plan.make(folder, kind, parameters, scans, control)
        plan.rename_folders()
        used = kind.calibrated(
            parameters, cohort_options, partial(_measure_controls, plan, spread) if control else None
        )
        calibrated = tuple(name for name, value in asdict(used).items() if value != getattr(parameters, name))
        plan = replace(plan, parameters=used, calibrated=calibrated, dicom=dicom, passed_over=tuple(passed_over))
        plan.write()
        _run_jobs([Job.of(plan, name) for name in plan.scans], spread, progress)
        entries, stale = update_tables(plan)
    if stale:
        raise CannotWriteError(f"Every scan's result is saved. {stale} Then run the batch again.")
    if earlier := [entry for entry in entries if entry.counts and entry.software_version != __version__]:
        remark(
            f"Confirmed results of an earlier release, whose methods differ, stay as they are: {len(earlier)}. "
            f"To have one made again{', and as DICOM' * dicom}, set its confirmed to false."
        )
    return entries


def update_tables(plan: Plan) -> tuple[list[Entry], str]:
    """Where each scan stands, and why the tables could not be brought up to date if they could not."""
    entries = None
    try:
        # Of two writers, the later must also be the later to read.
        with locked(plan.folder), writing_to(plan.folder):
            write_cohort(plan, entries := read_entries(plan))
    except CannotWriteError as error:
        return entries or read_entries(plan), f"The cohort's tables and page are stale. {error}"
    return entries, ""


def _run_jobs(work: list[Job], spread: Mapper, progress: Callable[[int, int, int], object]) -> None:
    reused = 0
    progress(0, 0, len(work))
    for finished, (index, answer) in enumerate(spread(run_job, work), 1):
        if not isinstance(answer, bool):
            work[index].mark_problem(answer or WORKER_DIED)
        reused += answer is False
        progress(finished, reused, len(work))


def _measure_controls(plan: Plan, spread: Mapper) -> list[Summary]:
    controls = [Job.of(plan, name) for name, scan in plan.scans.items() if scan.group == plan.control]
    return [answer for _, answer in sorted(spread(measure_job, controls)) if answer and isinstance(answer, dict)]
