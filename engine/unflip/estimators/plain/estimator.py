"""Plain trials: draw instances from the model, and average."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from unflip.analysis.intervals import binomial_interval, is_within, mean_interval
from unflip.analysis.measures import FAILURE_RATE, MEASURES, Measure
from unflip.estimators.base import Cost, Estimate, Estimator, Summary, Work
from unflip.estimators.plain.each_method import run_each
from unflip.estimators.plain.workspace import Workspace, kept_workspace
from unflip.estimators.totals import Outcome, Totals
from unflip.jit.team import Team
from unflip.memory import BYTES_PER_ITEM, require_memory
from unflip.methods.peers import BYTES_PER_LINK
from unflip.methods.table import Method
from unflip.models.planted.costs import trial_bytes, trial_seconds
from unflip.models.planted.setting import Setting
from unflip.relations.dense.packed import packed_bytes

_CHECKED_AT_ONCE = 256
_PYTHON_SECONDS = 1e-4  # the least that a method costs outside the fused kernel


def _extra_bytes(setting: Setting, method: Method, storage: str) -> float:
    """What a method that returns labels needs, beside the instance."""
    n, noise = setting.n, setting.noise
    if not method.library:
        return BYTES_PER_ITEM * n + packed_bytes(n) * (storage == "dense")
    inside = sum(setting.inside_shares) / 2
    links = n * n / 2 * (inside * noise.p_in + (1 - inside) * noise.p_out) * noise.seen
    return BYTES_PER_LINK * links if method.library == "igraph" else min(5 * n * n, 80 * links)


def _mean_estimate(measure: Measure, n: int, totals: Totals, failing: float) -> Estimate:
    """`failing` bounds the failure rate, and with it the share of the worst loss."""
    (total, squares, largest), scale, worst = (
        totals.sums[measure.name],
        measure.scale(n),
        measure.worst,
    )
    moments = total / scale / worst, squares / scale**2 / worst**2, largest / scale / worst
    low, high = mean_interval(*moments, totals.failures, totals.trials, measure.step(n) / worst)
    mean = total / (scale * totals.trials)
    ends = min(low * worst, mean), max(min(high, failing) * worst, mean)
    return Estimate(measure.shown(mean), *sorted(map(measure.shown, ends)))


def quick_trials(setting: Setting, methods: tuple[Method, ...]) -> float:
    """How many trials take a few seconds, by a count that is the same on every machine."""
    n, slowness = setting.n, max(method.slowness for method in methods)
    rows = min(n * n * (1 + n / 3000) / 80, n * (1 + (n * setting.flip_share) ** 2 / 6))
    return 5e7 / slowness / (rows + (300 if slowness > 1 else 0))


def _is_precise(failures: Any, trials: Any, precision: float) -> Any:
    return is_within(failures / trials, *binomial_interval(failures, trials), precision)


@dataclass(frozen=True)
class Plain(Estimator):
    name = "plain"
    version = 1
    counts_failures = True
    usual_n = (*range(10, 51, 5), 60, 70, 100, 200, 400, 10**3, 10**4, 10**5, 10**6)

    def check(self, method: Method, setting: Setting) -> None:
        """It works for every method."""

    def usual_trials(self, setting: Setting, methods: tuple[Method, ...]) -> int:
        """A round number that takes a few seconds."""
        trials = min(max(quick_trials(setting, methods), 10), 100_000)
        power = 10 ** int(math.log10(trials))
        return power * max(step for step in (1, 2, 5) if step * power <= trials)

    def cost(self, work: Work) -> Cost:
        setting, storage = work.setting, work.storage
        others = [method for method in work.methods if not method.cuts]
        seconds = trial_seconds(setting, storage)
        need = trial_bytes(setting, storage, scored=len(others) < len(work.methods))
        if others:
            seconds += sum(_PYTHON_SECONDS + method.slowness * seconds for method in others)
            hungriest = max(others, key=lambda method: _extra_bytes(setting, method, storage))
            need += _extra_bytes(setting, hungriest, storage)
            require_memory(need, f"{hungriest.name} at {setting}")
        return Cost(seconds, need, in_python=bool(others), shares_rows=not others)

    def warm_up(self, work: Work) -> None:
        space = Workspace(work.tiny, work.storage)
        run_each(space, [method for method in work.methods if method.built_in], 0, 2, Team())
        if all(method.cuts for method in work.methods):
            space.run_rules(space.rules([work.methods[0].name]), 0, 1, Team())

    def run(self, work: Work, team: Team) -> list[Outcome]:
        setting, methods, storage, first, count = work
        start, space = team.clock(), kept_workspace(setting, storage, team.threads)
        if not all(method.cuts for method in methods):
            return run_each(space, methods, first, count, team)
        rules = space.rules([method.name for method in methods])
        failed = space.run_rules(rules, first, count, team)
        seconds = (team.clock() - start) / len(methods)  # they share sampling and scores
        return [Outcome.measured(setting, first, count, each, seconds) for each in failed]

    def estimate(self, method: str, setting: Setting, totals: Totals) -> Summary:
        low, high = map(float, binomial_interval(totals.failures, totals.trials))
        means = {
            name: _mean_estimate(MEASURES[name], setting.n, totals, high) for name in totals.sums
        }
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
