"""`threshold`: one search for each method and setting, side by side on a sweep's runner."""

import math
import os
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Unpack

from unflip.analysis.measures import FAILURE_RATE, FIGURES
from unflip.checks import one_of, positive_number, whole_number
from unflip.models.planted.setting import Model
from unflip.sweeps.plan import find_methods, points
from unflip.sweeps.runner import open_runner
from unflip.thresholds.hunts import Hunt, run_round
from unflip.thresholds.rates import search_rate
from unflip.thresholds.readings import Steps
from unflip.thresholds.sizes import search_size

_RANGES = {"p": (1e-5, 0.499), "n": (10, 10**4), "t": None}


@dataclass(frozen=True)
class Threshold:
    """The `value` of the parameter `solve` at which `error` meets `target`, with its 95% interval.

    The value is None if none was found, and `note` then says why. It also tells of a curve that is
    not monotone. The other parameters are as they were given; `trials` counts runs too.
    Nothing is claimed past `tried_to`, the largest value that was tried.
    """

    method: str
    solve: str
    value: float | None
    low: float | None
    high: float | None
    note: str
    error: str
    target: float
    trials: int
    n: int | None = None
    p: Any = None
    epsilon: float | None = None
    sizes: Any = None
    classes: Any = None
    p_in: Any = None
    p_out: Any = None
    seen: Any = None
    t: float | None = None
    seed: int = 0
    tried_to: float | None = None


def _threshold_of(hunt: Hunt) -> Threshold:
    value, low, high, note = hunt.answer
    value, low, high = (x if isinstance(x, int | None) else float(x) for x in (value, low, high))
    note = note if hunt.done else "stopped before the tolerance was reached"
    trials = sum(row.trials for row in hunt.rows.values())
    found = value, low, high, note, hunt.error, hunt.target, trials
    tried_to = max((getattr(row, hunt.solve) for row in hunt.rows.values()), default=None)
    return Threshold(hunt.method.name, hunt.solve, *found, **hunt.model, tried_to=tried_to)


def _check_range(solve: str, between: Any) -> tuple[Any, Any]:
    if (between := _RANGES[solve] if between is None else between) is None:
        raise ValueError("solving for t needs its range: give --between LOW,HIGH")
    try:
        low, high = map(float, between)
    except (TypeError, ValueError):
        raise ValueError(f"between must be two numbers, not {between!r}") from None
    if not -math.inf < low < high < math.inf or (solve == "p" and not 0 <= low < high <= 1):
        raise ValueError(f"between must go from a lower {solve} to a higher, not {between!r}")
    return (whole_number("n", low, 2), whole_number("n", high, 2)) if solve == "n" else (low, high)


def _start(hunt: Hunt, low: Any, high: Any, tolerance: float | None) -> Steps:
    if hunt.solve == "n":
        reach = min(hunt.affordable_size(low, high), high)
        return search_size(low, high, reach, lambda n: tolerance or max(1, n / 50))
    if hunt.solve == "p":
        return search_rate(low, high, lambda p: tolerance or min(0.002, p / 20), tiny=True)
    return search_rate(low, high, lambda t: tolerance or (high - low) / 200, tiny=False)


def threshold(
    solve: str = "p",
    target: float = 0.5,
    error: str = FAILURE_RATE,
    *,
    n: Any = None,
    p: Any = None,
    epsilon: Any = None,
    method: Any = "bernstein",
    between: Sequence[float] | None = None,
    tolerance: float | None = None,
    time: float | None = None,
    jobs: int | None = None,
    storage: str = "auto",
    out: str | os.PathLike[str] | None = None,
    scheduler: str | None = None,
    progress: bool = True,
    isolate: bool | None = None,
    **model: Unpack[Model],
) -> list[Threshold]:
    """Find the p, n or t at which an error meets a target.

    Parameters
    ----------
    solve
        'p' or 't', for the last value at which the error crosses the target; or 'n', for the size
        from which it was under it, as far as it is affordable to try.
    target
        The value to meet. Under 1e-4, rare estimators are used where they are sound.
    error
        One of the three errors, `overlap`, `ari` or `nmi`.
    n, p, epsilon, method, **model
        As in `sweep`, without the one that is sought. There is a search for each combination.
    between
        The range, as (low, high). Default: (1e-5, 0.499) for p and (10, 10^4) for n. t needs it.
    tolerance
        Half the width of the interval. Default: 0.002 or 5% for p, whichever is less; 2% for n;
        0.5% of the range for t.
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
    solve, error = one_of("solve", solve, _RANGES), one_of("error", error, FIGURES)
    if (target := positive_number("target", target)) >= 1:
        raise ValueError(f"target must be below 1, not {target:g}")
    given = {"n": n, "p": p, "epsilon": epsilon, **model}
    if given.get(solve) is not None:
        raise ValueError(f"{solve} is what is sought, so leave it out; between bounds the search")
    if solve != "n" and n is None:
        raise ValueError("give the number of items, n, or solve for it")
    methods, (low, high) = find_methods(method), _check_range(solve, between)
    tolerance = None if tolerance is None else positive_number("tolerance", tolerance)
    hunts = [
        Hunt(each, point, solve, error, target)
        for point in points(len(methods), **given)
        for each in methods
    ]
    for hunt in hunts:
        hunt.steps = _start(hunt, low, high, tolerance)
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
    found = [_threshold_of(hunt) for hunt in hunts]
    runner.raise_any_fault(found)
    return found
