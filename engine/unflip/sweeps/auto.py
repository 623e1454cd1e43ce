"""The estimator `auto`: plain trials while they see enough, and then a sound rare estimator."""

import contextlib
from collections.abc import Mapping, Sequence
from dataclasses import fields, replace
from typing import Any

from unflip.analysis.intervals import binomial_interval
from unflip.estimators.base import Estimator
from unflip.estimators.table import ESTIMATORS
from unflip.messages import say
from unflip.methods.base import Method
from unflip.models.base import Model
from unflip.results.rows import Result
from unflip.sweeps.plan import Task
from unflip.sweeps.runner import Runner
from unflip.sweeps.stopping import Limits

AUTO = "auto"
_WIDEST = 4  # the ratio of the ends of an interval that plain trials may leave
COMMON = 0.02  # a failure rate from which tilting gains nothing
_CHANCE = 1e-3  # of what plain trials saw, under which they contradict a rare estimate
_DOUBLINGS = 2  # of the runs of a cell that is still unreliable


def rare_estimator(method: Method, model: Model, **settings: Any) -> Estimator | None:
    """The best that is sound for the method and can run here. It takes only its own settings."""
    for kind in map(ESTIMATORS.__getitem__, method.sound_estimators):
        estimator = kind.given(**{each.name: settings.get(each.name) for each in fields(kind)})
        with contextlib.suppress(ValueError):
            estimator.check(method, model)
            return estimator
    return None


def _saw_enough(row: Result) -> bool:
    _, low, high = row.estimate("misclassification")
    return high <= _WIDEST * low or row.failure_rate_low > COMMON


def cross_check(runner: Runner, plain: Result, rare: Result) -> bool:
    """Whether plain trials allow a rare estimate of the same cell. If not, that is marked."""
    failures, trials = plain.failures, plain.trials
    low, high = binomial_interval(failures, trials, _CHANCE)
    if not (allowed := bool(rare.failure_rate_high >= low and rare.failure_rate_low <= high)):
        reason = f"{failures:,} failures in {trials:,} plain trials contradict it"
        runner.store.doubt(rare.cell, reason)
        say(f"Note: {rare.estimator} is marked unreliable for {rare.cell}, as {reason}.")
    return allowed


def run_auto(
    runner: Runner, tasks: Sequence[Task], limits: Limits, settings: Mapping[str, Any], quick: bool
) -> list[Result | None]:
    """A row for each task of plain trials. `quick` leaves out cells that would take minutes.

    Only plain trials give more than the three errors, so a task that asks for more keeps them.
    """
    able: dict[int, Task] = {}
    for index, (method, model, *_) in enumerate(tasks):
        rare = rare_estimator(method, model, **settings)
        if rare and not tasks[index].measures and (not quick or rare.is_quick(method, model)):
            runs = Limits(None, None, limits.precision, limits.seconds)
            stopping = runs.stopping(rare, rare.usual_trials(model, (method,)))
            able[index] = Task(method, model, rare, stopping)
    rows = runner.run(tasks, 0.5 if able else 1.0)
    left = {i: task for i, task in able.items() if (row := rows[i]) and not _saw_enough(row)}
    for _ in range(1 + _DOUBLINGS):
        left = {i: task for i, task in left.items() if not runner.went_wrong(task)}
        if not left or runner.halted:
            return rows
        for index, row in zip(list(left), runner.run(list(left.values())), strict=True):
            task = left.pop(index)
            if row and not row.unreliable and (plain := rows[index]):
                rows[index] = row if cross_check(runner, plain, row) else plain
            else:
                more = replace(task.stopping, trials=2 * task.stopping.trials)
                left[index] = task._replace(stopping=more)
    for task in left.values():
        say(f"Note: {task.estimator.name} stayed unreliable for {task.cell}, so its row is plain.")
    return rows
