"""Run a batch: plan it, do what is not done yet, and write the cohort's tables."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

from cordseg.api import Location
from cordseg.batch.cluster import cluster_workers
from cordseg.batch.cohort import write_cohort
from cordseg.batch.entries import Entry, read_entries
from cordseg.batch.gather import gather
from cordseg.batch.groups import control_group
from cordseg.batch.job import Job, Problem, measure_job, run_job
from cordseg.batch.plan import Plan
from cordseg.batch.pool import Mapper, local_workers, usable_cores
from cordseg.dti.threshold import threshold_from_controls as axial_threshold
from cordseg.errors import RefusedError
from cordseg.io.results.folder import make_folder
from cordseg.workflows import DTI, WORKFLOWS

WORKER_DIED = Problem("failed", "The worker died on this scan, or gave no answer. It may have run out of memory.")
THRESHOLD_DECIMALS = 3


def run_batch(
    workflow: str,
    inputs: Location | Iterable[Location],
    out: Location,
    *,
    jobs: int | None = None,
    scheduler: str | None = None,
    encoding: str | None = None,
    control: str | None = None,
    threshold_from_controls: bool = False,
    progress: Callable[[int, int, int], object] = lambda finished, reused, total: None,
    **settings: Any,
) -> list[Entry]:
    """Run `cervical` or `dti` on scans, folders, BIDS trees and study sheets, and return where each scan stands.

    It uses `jobs` processes (one a core unless given), or the Dask `scheduler` at that address. `encoding` is that
    of a sheet that is not Unicode. `control` names the control animals' group, and `threshold_from_controls` takes the
    axial diffusivity threshold from them. `progress` is told how many scans are finished, how many of those an earlier
    run had done, and how many there are. `settings` are as for one scan. A scan that cannot be used does not raise:
    its entry says why.
    """
    if workflow not in WORKFLOWS:
        raise RefusedError(f"The workflow must be one of {', '.join(WORKFLOWS)}, not {workflow!r}.")
    if jobs is not None and jobs < 1:
        raise RefusedError(f"The number of jobs must be at least 1, not {jobs}.")
    kind, folder = WORKFLOWS[workflow], Path(out).resolve()
    parameters, options = kind.split(settings)
    scans = gather(kind, map(Path, [inputs] if isinstance(inputs, str | PathLike) else inputs), options, encoding)
    if not scans:
        raise RefusedError("The batch was given no scan.")
    plan = Plan.make(folder, kind, parameters, scans, control_group(scans, control) if kind is DTI else "")

    make_folder(folder)
    with cluster_workers(scheduler, folder) if scheduler else local_workers(jobs or usable_cores()) as spread:
        if threshold_from_controls:
            plan = _with_threshold(plan, spread)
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


def _with_threshold(plan: Plan, spread: Mapper) -> Plan:
    """Classify the controls first, writing nothing; then every animal, controls too, is measured by their threshold."""
    if not plan.control:
        raise RefusedError(
            "A threshold from controls needs a dti study sheet with a control group. Name it with --control."
        )
    parameters: Any = plan.parameters
    if parameters.axial_threshold_um2_ms:
        raise RefusedError("Give either --axial-threshold or --threshold-from-controls, not both.")
    controls = [Job.of(plan, name) for name, scan in plan.scans.items() if scan.group == plan.control]
    summaries = [answer for _, answer in sorted(spread(measure_job, controls)) if answer and isinstance(answer, dict)]
    threshold = round(axial_threshold(summaries), THRESHOLD_DECIMALS)
    return replace(plan, parameters=replace(parameters, axial_threshold_um2_ms=threshold))
