"""`sweep`: every method on every setting of a grid."""

import os
from typing import Any, Unpack

from unflip.checks import one_of
from unflip.estimators.plain import Plain
from unflip.estimators.table import ESTIMATORS, make_estimator
from unflip.model.settings import Model
from unflip.results.rows import Result
from unflip.sweeps.auto import AUTO, run_auto
from unflip.sweeps.plan import Task, find_methods, grid, plan_tracks
from unflip.sweeps.runner import open_runner
from unflip.sweeps.stopping import Limits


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

    `estimator` is 'plain', 'splitting', 'importance' or 'auto'. For the two rare ones `trials`
    counts independent runs, each of `population` instances; `mixing` multiplies splitting's steps.
    'auto' runs plain trials, and then a rare estimator in the cells where they saw too little.
    """
    methods, limits = find_methods(method), Limits(trials, failures, precision, time)
    settings = {"population": population, "mixing": mixing}
    auto = one_of("estimator", estimator, [*ESTIMATORS, AUTO]) == AUTO
    chosen = Plain() if auto else make_estimator(estimator, **settings)
    if records is not None and not chosen.counts_failures:
        raise ValueError(f"{chosen.name} has no single trials to record: leave out records")
    quick, n = n is None, chosen.usual_n if n is None else n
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
        found = run_auto(runner, tasks, limits, settings, quick) if auto else runner.run(tasks)
    rows = [row for row in found if row]
    runner.raise_any_fault(rows)
    return rows
