"""`sweep`: every method on every setting of a grid."""

import os
from dataclasses import replace
from typing import Any

from unflip.checks import one_of
from unflip.estimators.base import Estimator
from unflip.estimators.plain.estimator import Plain
from unflip.estimators.table import ESTIMATORS, make_estimator
from unflip.models.planted.setting import Setting
from unflip.models.table import find_models
from unflip.own.measures import find_measures
from unflip.parameters.formulas import uses
from unflip.results.columns import aligned
from unflip.results.rows import Result
from unflip.sweeps.auto import AUTO, run_auto
from unflip.sweeps.plan import Point, Task, asked_measures, cross, plan_tracks
from unflip.sweeps.runner import open_runner
from unflip.sweeps.stopping import Limits


def _tasks(
    grid: list[list[Point]], estimator: Estimator, limits: Limits, measures: Any
) -> list[Task]:
    """A cell that two formulas give is listed for each."""
    tasks, asked = {}, asked_measures(find_measures(measures).values(), grid)
    if not estimator.counts_failures and (names := [x.name for x in asked if x.name != "seconds"]):
        raise ValueError(f"{estimator.name} measures only the three errors, and not {names[0]}")
    for points in grid:
        model = points[0].make_model()
        methods = tuple(point.make_method(model) for point in points)
        stopping = limits.stopping(estimator, estimator.usual_trials(model, methods))
        for method in methods:
            formulas = model.formulas + method.formulas
            needs_t = model.t is None or any(uses(text, "t") for _, text in formulas)
            its = model if needs_t else replace(model, t=None)
            tasks[its.spec, its.t, method.spec, formulas] = Task(
                method, its, estimator, stopping, asked
            )
    return list(tasks.values())


def _check_usual_sizes(tasks: list[Task], storage: str) -> None:
    """Where only some default sizes are refused, say that they are the cause."""
    errors = []
    for n in (sizes := dict.fromkeys(task.model.n for task in tasks)):
        try:
            plan_tracks([task for task in tasks if task.model.n == n], storage)
        except ValueError as error:
            errors.append(error)
    if 0 < len(errors) < len(sizes):
        raise ValueError(f"{errors[0]}. That n is a default: give your own, with --n")


def sweep(
    n: Any = None,
    p: Any = None,
    epsilon: Any = None,
    method: Any = None,
    *,
    model: Any = Setting.name,
    seed: int = 0,
    measures: Any = None,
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
    **parameters: Any,
) -> list[Result]:
    """Run trials for every combination of the model's parameters and the methods.

    Parameters
    ----------
    n, p, epsilon, model, seed, **parameters
        As in `sample`. All but `seed` may be lists, and `sizes` a list of lists.
    method
        One or a list of: NAME(key=value, ...), a callable from a relation to labels, what `vary`
        gives, or {name: callable}. Default: 'bernstein', or outside the planted model 'likelihood'.
    measures
        More to keep: names such as 'ami', or {name: callable}, from the true and the found labels
        to a number.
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
    limits = Limits(trials, failures, precision, time)
    settings = {"population": population, "mixing": mixing}
    auto = one_of("estimator", estimator, [*ESTIMATORS, AUTO]) == AUTO
    chosen = Plain() if auto else make_estimator(estimator, **settings)
    if records is not None and not chosen.counts_failures:
        raise ValueError(f"{chosen.name} has no single trials to record: leave out records")
    models = find_models(model, n=n, p=p, epsilon=epsilon, **parameters)
    if quick := all(isinstance(x.kind, Setting) and "n" not in x.written for x in models):
        models = [each.adding(n=chosen.usual_n) for each in models]
    tasks = _tasks(cross(models, method, seed), chosen, limits, measures)
    if quick:
        _check_usual_sizes(tasks, storage)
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
    rows = aligned([row for row in found if row])
    runner.raise_any_fault(rows)
    return rows
