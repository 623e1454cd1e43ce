"""`sweep`: every method on every setting of a grid."""

import os
from typing import Any, Unpack

from unflip.estimators.table import make_estimator
from unflip.model.settings import Model
from unflip.results.rows import Result
from unflip.sweeps.plan import Task, find_methods, grid, plan_tracks
from unflip.sweeps.runner import open_runner
from unflip.sweeps.stopping import Limits

DEFAULT_N = (10, 15, 20, 25, 30, 35, 40, 45, 50, 60, 70, 100, 200, 10**3, 10**4, 10**5, 10**6)
DEFAULT_RARE_N = (40, 60, 80, 100)


def sweep(
    n: Any = None,
    p: Any = None,
    epsilon: Any = None,
    method: Any = "bernstein",
    *,
    trials: int | None = None,
    failures: int | None = None,
    precision: float | None = None,
    time: float | None = None,
    jobs: int | None = None,
    storage: str = "auto",
    out: str | os.PathLike[str] | None = None,
    records: str | os.PathLike[str] | None = None,
    estimator: str = "plain",
    population: int | None = None,
    mixing: float | None = None,
    scheduler: str | None = None,
    progress: bool = True,
    isolate: bool | None = None,
    **model: Unpack[Model],
) -> list[Result]:
    """Run trials for every combination of the model's parameters and the methods.

    The model is as in `sample`, and n, p, `p_in`, `p_out`, `t`, `classes` and epsilon may be lists.
    A method is a name, a callable from a relation to labels, or {name: callable}. Callables run in
    worker processes if `isolate` is true, as it is by default unless `jobs=1`.

    A cell stops at `trials`, at `failures` failed trials, or when the interval of its failure rate
    is within a share `precision` of it. `time` limits the whole run, in seconds. `out` is a CSV
    file that is also the checkpoint: the same call resumes it. `records` is a CSV file with a row
    for each trial. One `seed` gives the same numbers for any `jobs`, `storage` or `scheduler` (the
    address of a Dask scheduler).

    With `estimator="splitting"`, `trials` counts independent runs, each with `population`
    instances and `mixing` times the usual steps.
    """
    methods, limits = find_methods(method), Limits(trials, failures, precision, time)
    chosen = make_estimator(estimator, population=population, mixing=mixing)
    if records is not None and not chosen.counts_failures:
        raise ValueError(f"{chosen.name} has no single trials to record: leave out records")
    if n is None:
        n = DEFAULT_N if chosen.counts_failures else DEFAULT_RARE_N
    tasks = []
    for setting in grid(len(methods), n=n, p=p, epsilon=epsilon, **model):
        stopping = limits.stopping(chosen, chosen.usual_trials(setting, methods))
        tasks += [Task(each, setting, chosen, stopping) for each in methods]
    if out is not None or records is not None or scheduler is not None:
        plan_tracks(tasks, storage)  # refuse bad input before any file is touched
    with open_runner(
        out=out,
        records=records,
        jobs=jobs,
        storage=storage,
        seconds=limits.seconds,
        scheduler=scheduler,
        progress=progress,
        isolate=isolate,
    ) as runner:
        rows = [row for row in runner.run(tasks) if row]
    runner.raise_any_fault(rows)
    return rows
