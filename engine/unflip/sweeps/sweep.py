"""`sweep`: every method on every setting of a grid."""

import os
from typing import Any, Unpack

from unflip.checks import one_of
from unflip.estimators.plain.estimator import Plain
from unflip.estimators.table import ESTIMATORS, make_estimator
from unflip.models.planted.setting import Model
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

    Parameters
    ----------
    n, p, epsilon, **model
        As in `sample`. All but `sizes` and `seed` may be lists.
    method
        One or a list of: a name, a callable from a relation to labels, or {name: callable}.
    trials, failures, precision
        A cell stops at this many trials, at this many failed ones, or when the interval of its
        failure rate is within this share of it.
    time
        A limit on the whole run, in seconds.
    out
        A CSV file of the results. The same call resumes it.
    records
        A CSV file with a row for each trial and method, for `compare`.
    estimator
        'plain', 'splitting' or 'importance'; or 'auto' for plain trials, and then a rare estimator
        where they saw too little. Under a rare one, `trials` counts runs.
    population, mixing
        The instances in such a run, and a factor on splitting's steps.
    jobs, storage, scheduler
        The cores, the storage, and the address of a Dask scheduler. They change no result.
    progress
        Whether a terminal shows a progress bar.
    isolate
        Whether callables run in worker processes. Default: unless `jobs=1`.

    Returns
    -------
    A `Result` for each cell.

    Examples
    --------
    >>> (row,) = unflip.sweep(n=30, trials=1000)
    >>> row.failure_rate_low < 0.112 < row.failure_rate_high
    True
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
    if quick or out is not None or records is not None or scheduler is not None:
        try:
            plan_tracks(tasks, storage)  # refuse bad input before any file is touched
        except ValueError as error:
            if quick and "n = " in str(error):
                raise ValueError(f"{error}. That n is a default: give your own, with --n") from None
            raise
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
