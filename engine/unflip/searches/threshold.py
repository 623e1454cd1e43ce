"""`threshold`: one search for each method and setting, side by side on a sweep's runner."""

import math
import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Unpack

from unflip.analysis.measures import ERRORS, FAILURE_RATE, FIGURES
from unflip.checks import one_of, positive_number, whole_number
from unflip.estimators.base import Estimator
from unflip.estimators.plain import Plain
from unflip.methods.table import Method
from unflip.model.settings import Model, Setting, make_setting
from unflip.results.cells import Cell
from unflip.results.rows import Result
from unflip.searches.rates import search_rate
from unflip.searches.readings import Answer, Probe, Reading, Steps, loss_at, read_row
from unflip.searches.sizes import search_size
from unflip.sweeps.auto import COMMON, rare_estimator
from unflip.sweeps.plan import Task, find_methods, plan_tracks, points
from unflip.sweeps.runner import Runner, open_runner
from unflip.sweeps.stopping import Limits, Stopping

_RANGES = {"p": (1e-5, 0.499), "n": (10, 10**4), "t": None}
_FAILURES = 12  # at the target, for an effort of 1
_RARE = 1e-4  # the target under which a rare estimator is used, where there is one
_RAREST_PLAIN = 1e-9
_PILOT_TRIALS = 300
_MOST_RUNS = 100


@dataclass(frozen=True)
class Threshold:
    """The `value` of the parameter `solve` at which `error` meets `target`, with its 95% interval.

    The value is None if none was found, and `note` then says why. It also tells of a curve that is
    not monotone. The other parameters are as they were given; `trials` counts runs too.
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


@dataclass
class _Hunt:
    """One search, and the cells that answer its probes."""

    method: Method
    model: dict[str, Any]
    solve: str
    error: str
    target: float
    steps: Steps
    probes: list[Probe] = field(default_factory=list)
    answer: Answer = field(default_factory=Answer)
    rows: dict[Cell, Result] = field(default_factory=dict)
    done: bool = False

    def setting(self, place: float) -> Setting:
        setting = make_setting(**self.model | {self.solve: place})
        self.method.check(setting)
        return setting

    def _rare(self, setting: Setting) -> Estimator | None:
        wanted = self.error in ERRORS and self.target < _RARE
        return rare_estimator(self.method, setting) if wanted else None

    def plain_task(self, probe: Probe) -> Task | None:
        """None where the model or the method has no such setting."""
        try:
            setting = self.setting(probe.place)
        except ValueError:
            return None
        failures, rate = math.ceil(_FAILURES * probe.effort), loss_at(self.error, self.target)
        rate *= 1 if self.error == FAILURE_RATE else max(setting.n / 10, 1)  # failures are small
        trials = math.ceil(3 * failures / min(rate, 1))
        if self._rare(setting) or rate < _RAREST_PLAIN:
            trials = math.ceil(_PILOT_TRIALS * probe.effort)
        return Task(self.method, setting, Plain(), Stopping(trials, failures))

    def rare_task(self, probe: Probe, row: Result | None) -> Task | None:
        if (
            row is None
            or row.failure_rate_low > COMMON
            or not (rare := self._rare(row._cell.setting))
        ):
            return None
        return Task(
            self.method,
            row._cell.setting,
            rare,
            Stopping(min(math.ceil(6 * probe.effort), _MOST_RUNS)),
        )

    def advance(self, readings: list[Reading | None] | None) -> None:
        try:
            self.probes, self.answer = self.steps.send(readings)  # type: ignore[arg-type]
        except StopIteration as end:
            self.answer, self.done = end.value, True

    def check(self, places: Sequence[float], storage: str) -> None:
        """Refuse a search that could not run, before any file is touched."""
        if not (tasks := [*filter(None, (self.plain_task(Probe(x, 1)) for x in places))]):
            self.setting(places[-1])
        plan_tracks(tasks[:1], storage)
        if loss_at(self.error, self.target) < _RAREST_PLAIN and not self._rare(tasks[0].setting):
            raise ValueError(
                f"plain trials cannot see a target of {self.target:g}, and no rare estimator is "
                f"sound for {self.method.name} in this model"
            )

    def result(self) -> Threshold:
        value, low, high, note = self.answer
        trials = sum(row.trials for row in self.rows.values())
        note = note if self.done else "stopped before the tolerance was reached"
        value, low, high = (
            x if isinstance(x, int | None) else float(x) for x in (value, low, high)
        )
        found = value, low, high, note, self.error, self.target, trials
        return Threshold(self.method.name, self.solve, *found, **self.model)


def _run(runner: Runner, tasks: list[Task | None]) -> list[Result | None]:
    """Searches may ask for one cell together; then the first request holds."""
    distinct = {task.cell: task for task in reversed(tasks) if task}
    rows = dict(zip(distinct, runner.run(list(distinct.values())), strict=True))
    return [task and rows[task.cell] for task in tasks]


def _round(runner: Runner, hunts: list[_Hunt]) -> bool:
    """Answer the probes of these searches. Returns whether that was done in full."""
    asked = [(hunt, probe) for hunt in hunts for probe in hunt.probes]
    plain = _run(runner, [hunt.plain_task(probe) for hunt, probe in asked])
    rare = _run(
        runner, [hunt.rare_task(x, row) for (hunt, x), row in zip(asked, plain, strict=True)]
    )
    readings: dict[int, list[Reading | None]] = {id(hunt): [] for hunt in hunts}
    for (hunt, probe), *rows in zip(asked, plain, rare, strict=True):
        hunt.rows |= {row._cell: row for row in rows if row}
        best = rows[1] or rows[0]
        reading = read_row(best, probe.place, hunt.error, hunt.target) if best else None
        readings[id(hunt)].append(reading)
    if runner.halted or runner.failed or runner.out_of_time:
        return False
    for hunt in hunts:
        hunt.advance(readings[id(hunt)])
    return True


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


def _start(solve: str, low: Any, high: Any, tolerance: float | None) -> Steps:
    if solve == "n":
        return search_size(low, high, lambda n: tolerance or max(1, n / 50))
    if solve == "p":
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
        from which it stays under it.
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
        _Hunt(each, point, solve, error, target, _start(solve, low, high, tolerance))
        for point in points(len(methods), **given)
        for each in methods
    ]
    for hunt in hunts:
        hunt.advance(None)
        hunt.check([*(probe.place for probe in hunt.probes), min(high, 10 * low), high], storage)
    with open_runner(
        out=out,
        jobs=jobs,
        storage=storage,
        seconds=Limits(None, None, None, time).seconds,
        scheduler=scheduler,
        progress=progress,
        isolate=isolate,
    ) as runner:
        while (left := [hunt for hunt in hunts if not hunt.done]) and _round(runner, left):
            pass
    found = [hunt.result() for hunt in hunts]
    runner.raise_any_fault(found)
    return found
