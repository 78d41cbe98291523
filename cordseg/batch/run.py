"""Run a batch: plan it, do what is not done yet, and write the cohort's tables."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

from cordseg.api import Location
from cordseg.batch.cluster import cluster_workers
from cordseg.batch.cohort import write_cohort
from cordseg.batch.entries import read_entries
from cordseg.batch.gather import gather
from cordseg.batch.job import Job, Problem, measure_job, run_job
from cordseg.batch.plan import Plan
from cordseg.batch.pool import Mapper, local_workers, usable_cores
from cordseg.cohort.study import Entry
from cordseg.errors import RefusedError
from cordseg.results.folder import make_folder
from cordseg.workflow import Summary
from cordseg.workflows import workflow_named

WORKER_DIED = Problem("failed", "The worker died on this scan, or gave no answer. It may have run out of memory.")


def run_batch(
    workflow: str,
    inputs: Location | Iterable[Location],
    out: Location,
    *,
    jobs: int | None = None,
    scheduler: str | None = None,
    encoding: str | None = None,
    progress: Callable[[int, int, int], object] = lambda finished, reused, total: None,
    **settings: Any,
) -> list[Entry]:
    """Run a workflow, by its name, on scans, folders, BIDS trees and study sheets, and return where each scan stands.

    It uses `jobs` processes (one a core unless given), or the Dask `scheduler` at that address. `encoding` is that
    of a sheet that is not Unicode. `progress` is told how many scans are finished, how many of those an earlier run
    had done, and how many there are. `settings` are as for one scan, with the workflow's `cohort_options`, such as
    `control`. A scan that cannot be used does not raise: its entry says why.
    """
    kind, folder = workflow_named(workflow), Path(out).resolve()
    if jobs is not None and jobs < 1:
        raise RefusedError(f"The number of jobs must be at least 1, not {jobs}.")
    cohort_options, settings = kind.split_cohort(settings)
    parameters, options = kind.split(settings)
    scans = gather(kind, map(Path, [inputs] if isinstance(inputs, str | PathLike) else inputs), options, encoding)
    if not scans:
        raise RefusedError("The batch was given no scan.")
    plan = Plan.make(folder, kind, parameters, scans, kind.control_group(scans, cohort_options))

    make_folder(folder)
    with cluster_workers(scheduler, folder) if scheduler else local_workers(jobs or usable_cores()) as spread:
        controls = partial(_measure_controls, plan, spread) if plan.control else None
        plan = replace(plan, parameters=kind.calibrated(parameters, cohort_options, controls))
        plan.write()
        work, reused = [Job.of(plan, name) for name in plan.scans], 0
        progress(0, 0, len(work))
        for finished, (index, answer) in enumerate(spread(run_job, work), 1):
            if not isinstance(answer, bool):
                work[index].mark_problem(answer or WORKER_DIED)
            reused += answer is False
            progress(finished, reused, len(work))
    entries = read_entries(plan)
    write_cohort(plan, entries)
    return entries


def _measure_controls(plan: Plan, spread: Mapper) -> list[Summary]:
    controls = [Job.of(plan, name) for name, scan in plan.scans.items() if scan.group == plan.control]
    return [answer for _, answer in sorted(spread(measure_job, controls)) if answer and isinstance(answer, dict)]
