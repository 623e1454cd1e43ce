"""`threshold`: one search for each method and setting, side by side on a sweep's runner."""

import math
import os
from collections.abc import Sequence
from typing import Any

from unflip.analysis.measures import FAILURE_RATE, measure_named
from unflip.checks import chance, finite_number, positive_number, whole_number
from unflip.models.planted.setting import Setting
from unflip.models.table import find_models
from unflip.own.measures import with_error
from unflip.own.parameters import shown
from unflip.parameters.choices import Choice
from unflip.results.columns import Record, aligned, by_column, column_named
from unflip.sweeps.plan import asked_measures, cross
from unflip.sweeps.runner import open_runner
from unflip.thresholds.hunts import Hunt, run_round
from unflip.thresholds.rates import search_rate
from unflip.thresholds.readings import Steps
from unflip.thresholds.sizes import search_size


class Threshold(Record):
    """The `value` of the parameter `solve` at which `error` meets `target`, with its 95% interval.

    The value is None if none was found, and `note` then says why. It also tells of a curve that is
    not monotone. The other parameters are as they were given; `trials` counts runs too.
    Nothing is claimed past `tried_to`, the largest value that was tried.
    """

    def __init__(self, hunt: Hunt) -> None:
        model, method = hunt.point.model, hunt.point.method
        value, low, high, note = hunt.answer
        if hunt.parameter.whole and value is not None and low is not None and high is not None:
            value, low, high = round(value), math.floor(low), math.ceil(high)
        value, low, high = (
            x if isinstance(x, int | None) else float(x) for x in (value, low, high)
        )
        self.update(method=method.kind.name, solve=hunt.solve, value=value, low=low, high=high)
        self["note"] = note if hunt.done else "stopped before the tolerance was reached"
        self.update(error=hunt.error, target=hunt.target)
        self["trials"] = sum(row.trials for row in hunt.rows.values())
        self.point, self.written = hunt.point, by_column(_as_given(model), _as_given(method))
        if taken := self.written.keys() & {*self, "tried_to", "point", "written"}:
            raise ValueError(
                f"the parameter {min(taken)} clashes with a column of thresholds: rename it"
            )
        self.update(self.written, model=model.kind.name, seed=hunt.point.seed)
        self["tried_to"] = max((row[hunt.solve] for row in hunt.rows.values()), default=None)


def _as_given(choice: Choice[Any]) -> dict[str, Any]:
    """A built-in kind has all its parameters, and a user's those that are written."""
    if choice.kind.own:
        return {name: shown(value) for name, value in choice.written.items()}
    return dict.fromkeys(choice.kind.parameters) | dict(choice.written)


def _check_range(hunt: Hunt, between: Any) -> tuple[Any, Any]:
    solve, parameter = hunt.solve, hunt.parameter
    if (between := parameter.span if between is None else between) is None:
        raise ValueError(f"solving for {solve} needs its range: give --between LOW,HIGH")
    try:
        low, high = map(float, between)
    except (TypeError, ValueError):
        raise ValueError(f"between must be two numbers, not {between!r}") from None
    if not -math.inf < low < high < math.inf or (
        parameter.check is chance and not 0 <= low < high <= 1
    ):
        raise ValueError(f"between must go from a lower {solve} to a higher, not {between!r}")
    return (whole_number("n", low, 2), whole_number("n", high, 2)) if solve == "n" else (low, high)


def _start(hunt: Hunt, low: Any, high: Any, tolerance: float | None) -> Steps:
    if hunt.solve == "n" and not measure_named(hunt.error).raw:
        reach = min(hunt.affordable_size(low, high), high)
        return search_size(low, high, reach, lambda n: tolerance or max(1, n / 50))
    if hunt.parameter is Setting().parameters["p"]:
        return search_rate(low, high, lambda p: tolerance or min(0.002, p / 20), tiny=True)
    width = max(tolerance or (high - low) / 200, hunt.parameter.whole)
    return search_rate(low, high, lambda place: width, tiny=False)


def threshold(
    solve: str = "p",
    target: float = 0.5,
    error: Any = FAILURE_RATE,
    *,
    n: Any = None,
    p: Any = None,
    epsilon: Any = None,
    method: Any = None,
    model: Any = Setting.name,
    seed: int = 0,
    measures: Any = None,
    between: Sequence[float] | None = None,
    tolerance: float | None = None,
    time: float | None = None,
    jobs: int | None = None,
    storage: str = "auto",
    out: str | os.PathLike[str] | None = None,
    scheduler: str | None = None,
    progress: bool = True,
    isolate: bool | None = None,
    **parameters: Any,
) -> list[Threshold]:
    """Find the value of a parameter at which an error meets a target.

    Parameters
    ----------
    solve
        A parameter of the model or the method, for the last value at which the error crosses the
        target; or 'n', for the size from which it was under it, as far as it is affordable to try.
    target
        The value to meet. Under 1e-4, rare estimators are used where they are sound.
    error
        Any measure.
    n, p, epsilon, method, model, seed, measures, **parameters
        As in `sweep`, without the one that is sought. There is a search for each combination.
    between
        As (low, high). Default: (1e-5, 0.499) for p and (10, 10^4) for n. Others need it.
    tolerance
        Half the width of the interval. Default: 0.002 or 5% for p, whichever is less; 2% for n;
        0.5% of the range for others.
    time
        A limit on the whole run, in seconds.
    out
        A results file of the cells that were run. The same call resumes it.
    jobs, storage, scheduler
        The cores, the storage, and the address of a Dask scheduler. They change no result.
    progress
        Whether a terminal shows a progress bar.
    isolate
        Whether callables run in worker processes. Default: unless `jobs=1`.

    Returns
    -------
    A `Threshold` for each search, with its `value`, `low` and `high`.

    Examples
    --------
    >>> (found,) = unflip.threshold("p", 0.5, n=100, classes=2)
    >>> round(found.value, 2)
    0.17
    """
    error, wanted = with_error(error, measures)
    if measure_named(error).raw:
        target = finite_number("target", target)
    elif (target := positive_number("target", target)) >= 1:
        raise ValueError(f"target must be below 1, not {target:g}")
    tolerance = None if tolerance is None else positive_number("tolerance", tolerance)
    models = find_models(model, n=n, p=p, epsilon=epsilon, **parameters)
    grid = cross(models, method, seed)
    points, asked = [point for some in grid for point in some], asked_measures(wanted, grid)
    solve = column_named(solve, by_column(*(each.kind.parameters for each in points[0][:2])))
    hunts = [Hunt(point, solve, error, target, asked) for point in points]
    for hunt in hunts:
        low, high = _check_range(hunt, between)
        hunt.steps = _start(hunt, low, high, tolerance)
        Threshold(hunt)  # refuses a clash of columns
        hunt.advance(None)
        hunt.check([*(probe.place for probe in hunt.probes), min(high, 10 * low), high], storage)
    with open_runner(
        out=out,
        jobs=jobs,
        storage=storage,
        seconds=None if time is None else positive_number("time", time),
        scheduler=scheduler,
        progress=progress,
        isolate=isolate,
    ) as runner:
        while (left := [hunt for hunt in hunts if not hunt.done]) and run_round(runner, left):
            pass
    found = aligned([Threshold(hunt) for hunt in hunts])
    runner.raise_any_fault(found)
    return found
