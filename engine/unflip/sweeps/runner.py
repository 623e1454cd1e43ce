"""`sweep`: plan the cells, run their batches on the workers, and keep the results."""

import contextlib
import os
from collections.abc import Sequence
from dataclasses import replace
from time import monotonic
from typing import Any

from unflip.memory import available_bytes
from unflip.model.parameters import one_of, positive_number, proportions, whole_number
from unflip.parallel import (
    WORTH_SHARING_SECONDS,
    Workers,
    WorkersLost,
    count_jobs,
    dask_cluster,
    runs_on_cluster,
)
from unflip.rare.effort import make_splitting
from unflip.sweeps.batches import release_memory, run_batch, warm_up
from unflip.sweeps.checkpoint import open_checkpoint
from unflip.sweeps.estimates import Result, make_result
from unflip.sweeps.plan import find_methods, grid, plan_track
from unflip.sweeps.schedule import Run, Schedule
from unflip.sweeps.watch import Watch

DEFAULT_N = (10, 15, 20, 25, 30, 35, 40, 45, 50, 60, 70, 100, 200, 10**3, 10**4, 10**5, 10**6)
DEFAULT_SPLITTING_N = (40, 60, 80, 100)
_WORTH_PROCESSES_SECONDS = 3.0


class MethodError(ValueError):
    """A method raised, answered wrongly, or lost its worker. `rows` holds what was finished."""

    def __init__(self, message: str, rows: Sequence[Result] = ()) -> None:
        super().__init__(message)
        self.rows = list(rows)


class SweepInterrupted(KeyboardInterrupt):
    """Ctrl-C or SIGTERM ended a sweep. `rows` holds every result that was finished."""

    def __init__(self, message: str, rows: Sequence[Result] = (), signal: int = 2) -> None:
        super().__init__(message)
        self.rows, self.signal = list(rows), signal


def count_lanes(run: Run, jobs: int, memory: float) -> int:
    """How many trials run side by side. Cores beyond that share the rows of each trial."""
    batch = run.track.batch
    lanes = min(jobs, max(1, int(0.9 * memory / run.track.bytes)))
    shares_rows = not batch.splitting and batch.cuts_only
    if shares_rows and run.track.seconds > WORTH_SHARING_SECONDS:
        lanes = min(lanes, run.trials_left)
    return lanes


def _run_phase(
    runs: Sequence[Run], lanes: int, threads: int, watch: Watch, seconds: float | None
) -> None:
    in_python = not runs[0].track.batch.cuts_only
    work = sum(run.trials_left * run.trial_seconds for run in runs)
    workers = Workers(lanes, in_python, min(work, seconds or work) < _WORTH_PROCESSES_SECONDS)
    schedule, stop, start = Schedule(runs, lanes, seconds), watch.stop, monotonic()

    def outgrown() -> bool:
        """Whether work that was thought too short for processes has turned out longer."""
        return workers.jobs < lanes and monotonic() - start > _WORTH_PROCESSES_SECONDS

    while not schedule.finished and not stop.is_set():
        workers = Workers(lanes, in_python, is_short=False) if outgrown() else workers
        extras: dict[str, Any] = {
            "threads": threads,
            "stop": stop if workers.share_memory else None,
        }
        batches = (replace(batch, **extras) for batch in schedule.batches(until=outgrown))
        with workers.map(run_batch, batches) as reports:
            for report in reports:
                schedule.record(report)
                watch.check_time()
                if stop.is_set():
                    break


def _run_all(runs: Sequence[Run], jobs: Any, watch: Watch, seconds: float | None) -> None:
    """Tracks that run the same number of trials side by side make up one phase."""
    jobs, remote, memory = count_jobs(jobs), runs_on_cluster(), available_bytes()
    phases: dict[int, list[Run]] = {}
    for run in runs:
        if run.trials_left:
            lanes = max(jobs, 2) if remote else count_lanes(run, jobs, memory)
            phases.setdefault(lanes, []).append(run)
            if not remote:
                warm_up(run.track.batch)
    watch.start_clock(seconds)
    left = sum(map(len, phases.values()))
    for lanes, some in phases.items():
        if not watch.error and not watch.interrupted:
            limit = watch.begin_phase(some, len(some) / left)
            _run_phase(some, lanes, max(jobs // lanes, 1), watch, limit)
            left -= len(some)


def _finish(runs: Sequence[Run], watch: Watch, out: Any, lost: str) -> list[Result]:
    cells = [each for run in runs for each in run.cells.values()]
    rows = [make_result(each.cell, each.totals) for each in cells if each.totals.trials]
    if watch.interrupted:
        advice = f"Results so far are saved in {out}: run the same sweep again to resume"
        if out is None:
            advice = "Nothing was saved: give --out FILE to make a sweep that can be resumed"
        raise SweepInterrupted(f"Stopped. {advice}.", rows, watch.interrupted)
    for each in cells if lost else ():
        if not each.done:
            where = f"from trial {each.totals.trials} on at n = {each.cell.setting.n}"
            raise MethodError(f"{lost}, {where}. The results so far are kept.", rows)
    errors = [
        f"{each.cell.method} went wrong in trial {each.totals.trials} at n = "
        f"{each.cell.setting.n}, p = {each.cell.setting.p:g}: {each.error}"
        for each in cells
        if each.error
    ]
    if errors:
        more = f" (and in {len(errors) - 1} more cells)" if len(errors) > 1 else ""
        raise MethodError(f"{errors[0]}{more}. All other results are kept.", rows)
    return rows


def sweep(
    n: Any = None,
    p: Any = "1/n",
    epsilon: Any = None,
    method: Any = "bernstein",
    *,
    sizes: Any = None,
    classes: int | None = None,
    trials: int | None = None,
    failures: int | None = None,
    precision: float | None = None,
    time: float | None = None,
    seed: int = 0,
    jobs: int | None = None,
    storage: str = "auto",
    out: str | os.PathLike[str] | None = None,
    estimator: str = "plain",
    population: int | None = None,
    mixing: float | None = None,
    scheduler: str | None = None,
    progress: bool = True,
) -> list[Result]:
    """Run trials for every combination of n, p, epsilon and method; each may be a list.

    A cell stops at `trials`, at `failures` failed trials, or when the interval of its failure rate
    is within a share `precision` of it. `time` limits the whole run, in seconds. `out` is a CSV
    file that is also the checkpoint: the same call resumes it. One `seed` gives the same numbers
    for any `jobs`, `storage` or `scheduler` (the address of a Dask scheduler).

    A method is a name, a callable from a relation to labels, or {name: callable}. With
    `estimator="splitting"`, `trials` counts runs of subset simulation, each with `population`
    instances and `mixing` times the usual steps.
    """
    splitting, methods = None, find_methods(method)
    if one_of("estimator", estimator, ("plain", "splitting")) == "splitting":
        splitting = make_splitting(population, mixing)
        if failures is not None:
            raise ValueError("splitting counts no failed trials: use trials, precision or time")
    elif population is not None or mixing is not None:
        raise ValueError("population and mixing are settings of the estimator 'splitting'")
    limits = (
        None if trials is None else whole_number("trials", trials, 1),
        None if failures is None else whole_number("failures", failures, 1),
        None if precision is None else positive_number("precision", precision),
        time is not None,
    )
    seconds = None if time is None else positive_number("time", time)
    count_jobs(jobs)
    if n is None:
        n = DEFAULT_SPLITTING_N if splitting else DEFAULT_N
    settings = grid(n, p, epsilon, proportions(sizes, classes), seed, len(methods))
    tracks = [plan_track(setting, methods, splitting, storage, *limits) for setting in settings]
    cluster = contextlib.nullcontext() if scheduler is None else dask_cluster(scheduler)
    with open_checkpoint(out) as checkpoint, cluster:
        runs = [Run(track, checkpoint.totals if checkpoint else {}) for track in tracks]
        watch, lost = Watch(runs, checkpoint), ""
        try:
            with watch.watching(progress):
                _run_all(runs, jobs, watch, seconds)
        except WorkersLost as error:
            lost = str(error)
        finally:
            release_memory()
    return _finish(runs, watch, out, lost)
