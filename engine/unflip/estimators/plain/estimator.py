"""Plain trials: draw instances from the model, and average."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from unflip.analysis.intervals import binomial_interval, is_within, mean_interval, student_interval
from unflip.analysis.measures import FAILURE_RATE, RAW_BITS, Measure, measure_named
from unflip.estimators.base import Cost, Estimate, Estimator, Summary, Work
from unflip.estimators.plain.each_method import run_each
from unflip.estimators.plain.sampled import SampledSpace
from unflip.estimators.plain.workspace import Workspace, kept_workspace
from unflip.estimators.totals import Outcome, Totals
from unflip.jit.team import Team
from unflip.memory import require_memory
from unflip.methods.base import Method
from unflip.methods.cuts.method import CutRule
from unflip.models.base import Model
from unflip.models.planted.setting import Setting, require_planted
from unflip.relations.rows import prepare

_CHECKED_AT_ONCE = 256
_PYTHON_SECONDS = 1e-4  # the least that a method costs outside the fused kernel


def _mean_estimate(measure: Measure, n: int, totals: Totals, failing: float) -> Estimate:
    """`failing` bounds the failure rate, and with it the share of the worst loss."""
    total, squares, largest, trials = sums = totals.sums[measure.name]
    if measure.raw:
        mean = total / (trials << RAW_BITS)
        return Estimate(mean, *student_interval(mean, sums.deviation(1 << RAW_BITS), trials))
    scale, worst, failures = measure.scale(n), measure.worst, min(totals.failures, trials)
    moments = total / scale / worst, squares / scale**2 / worst**2, largest / scale / worst
    low, high = mean_interval(*moments, failures, trials, measure.step(n) / worst)
    mean = total / (scale * trials)
    ends = min(low * worst, mean), max(min(high, failing) * worst, mean)
    return Estimate(measure.shown(mean), *sorted(map(measure.shown, ends)))


def quick_trials(model: Model, methods: tuple[Method, ...]) -> float:
    """How many trials take a few seconds, by a count that is the same on every machine."""
    slowness = max(method.slowness for method in methods)
    return 5e7 / slowness / (model.trial_work + (300 if slowness > 1 else 0))


def _is_fused(work: Work) -> bool:
    """Whether whole trials run in one kernel."""
    plain = isinstance(work.model, Setting) and not any(each.of_trial for each in work.measures)
    return plain and all(isinstance(x, CutRule) for x in work.methods)


def _is_precise(failures: Any, trials: Any, precision: float) -> Any:
    return is_within(failures / trials, *binomial_interval(failures, trials), precision)


@dataclass(frozen=True)
class Plain(Estimator):
    name = "plain"
    version = 1
    counts_failures = True
    usual_n = (*range(10, 41, 5), 50, 100, 200, 400, 10**3, 10**4, 10**6)

    def check(self, method: Method, model: Model) -> None:
        """It works for every method."""

    def usual_trials(self, model: Model, methods: tuple[Method, ...]) -> int:
        """A round number that takes a few seconds."""
        trials = min(max(quick_trials(model, methods), 10), 100_000)
        power = 10 ** int(math.log10(trials))
        return power * max(step for step in (1, 2, 5) if step * power <= trials)

    def cost(self, work: Work) -> Cost:
        model, storage = work.model, work.storage
        others = [method for method in work.methods if not isinstance(method, CutRule)]
        seconds = model.trial_seconds(storage)
        need = model.trial_bytes(storage, scored=len(others) < len(work.methods))
        if others:
            seconds += sum(_PYTHON_SECONDS + method.slowness * seconds for method in others)
            hungriest = max(others, key=lambda method: method.extra_bytes(model, storage))
            need += hungriest.extra_bytes(model, storage)
            require_memory(need, f"{hungriest.name} at {model}")
        return Cost(seconds, need, in_python=not _is_fused(work), shares_rows=_is_fused(work))

    def warm_up(self, work: Work) -> None:
        if work.storage != "auto" and work.methods:  # else each instance picks, and see `run_each`
            space = Workspace(require_planted(self.name, work.model), work.storage)
            run_each(space, work._replace(trials=2), Team())
            if any(isinstance(each, CutRule) for each in work.methods):
                prepare(space.rows[0], 0, 0)  # tiny rows may have no part to prepare
            if _is_fused(work):
                space.run_rules(space.rules(work.methods), 0, 1, Team())

    def run(self, work: Work, team: Team) -> list[Outcome]:
        model, methods, storage, first, count, measures = work
        if not isinstance(model, Setting):
            return run_each(SampledSpace(model, storage), work, team)
        start, space = team.clock(), kept_workspace(model, storage, team.threads)
        if not _is_fused(work):
            return run_each(space, work, team)
        failed = space.run_rules(space.rules(methods), first, count, team)
        seconds = (team.clock() - start) / len(methods)  # they share sampling and scores
        return [
            Outcome.measured(model, measures, range(first, first + count), x, seconds)
            for x in failed
        ]

    def estimate(
        self, totals: Totals, n: int, method: Method | None, setting: Setting | None
    ) -> Summary:
        low, high = map(float, binomial_interval(totals.failures, totals.trials))
        known = map(measure_named, totals.sums)
        means = {each.name: _mean_estimate(each, n, totals, high) for each in known}
        return Summary(means | {FAILURE_RATE: Estimate(totals.failures / totals.trials, low, high)})

    def is_precise(self, totals: Totals, precision: float) -> bool:
        return totals.failures > 0 and bool(_is_precise(totals.failures, totals.trials, precision))

    def trim(self, totals: Totals, outcome: Outcome, precision: float) -> Outcome:
        # A trial that succeeds only widens the interval against the estimate, so look at failures.
        # The exact interval is wider than the normal one, which rules out most of them cheaply.
        failures = totals.failures + 1 + np.arange(outcome.failed.size)
        trials = totals.trials + 1 + outcome.failed
        near = np.flatnonzero(1.9**2 * (1 - failures / trials) <= precision**2 * failures)
        for start in range(0, near.size, _CHECKED_AT_ONCE):
            some = near[start : start + _CHECKED_AT_ONCE]
            if (met := _is_precise(failures[some], trials[some], precision)).any():
                return outcome.head(int(outcome.failed[some[met.argmax()]]) + 1)
        return outcome
