"""When a cell has had enough trials."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from unflip.analysis.intervals import binomial_interval, runs_interval
from unflip.sweeps.cells import Outcome, Totals
from unflip.sweeps.estimates import doubt_about_runs

_CHECKED_AT_ONCE = 256
_RUNS_TO_JUDGE = 12  # fewer can agree by luck, and stopping then gives too short an interval


@dataclass(frozen=True)
class Stopping:
    """A cell stops at the first trial that meets any of these."""

    trials: int
    failures: int | None = None
    precision: float | None = None

    @property
    def adaptive(self) -> bool:
        return self.failures is not None or self.precision is not None

    def _is_precise(self, rate: Any, low: Any, high: Any) -> Any:
        return np.maximum(rate - low, high - rate) <= self.precision * rate

    def _runs_suffice(self, runs: tuple[float, ...], fault: str) -> bool:
        if self.precision is None or len(runs) < _RUNS_TO_JUDGE or doubt_about_runs(runs, fault):
            return False
        return bool(self._is_precise(math.fsum(runs) / len(runs), *runs_interval(runs)))

    def is_met(self, totals: Totals) -> bool:
        if totals.trials >= self.trials or totals.failures >= (self.failures or math.inf):
            return True
        if self.precision is None or totals.runs or totals.failures == 0:
            return self._runs_suffice(totals.runs, totals.fault)
        rate = totals.failures / totals.trials
        return bool(self._is_precise(rate, *binomial_interval(totals.failures, totals.trials)))

    def trim(self, totals: Totals, outcome: Outcome) -> Outcome:
        """The next trials, up to the one that meets a rule. Runs of splitting come one by one."""
        if self.failures is not None and self.failures - totals.failures <= outcome.failed.size:
            outcome = outcome.head(int(outcome.failed[self.failures - totals.failures - 1]) + 1)
        if self.precision is None:
            return outcome
        # A trial that succeeds only widens the interval against the estimate, so look at failures.
        # The exact interval is wider than the normal one, which rules out most of them cheaply.
        failures = totals.failures + 1 + np.arange(outcome.failed.size)
        trials = totals.trials + 1 + outcome.failed
        near = np.flatnonzero(1.9**2 * (1 - failures / trials) <= self.precision**2 * failures)
        for start in range(0, near.size, _CHECKED_AT_ONCE):
            some = near[start : start + _CHECKED_AT_ONCE]
            interval = binomial_interval(failures[some], trials[some])
            met = self._is_precise(failures[some] / trials[some], *interval)
            if met.any():
                return outcome.head(int(outcome.failed[some[met.argmax()]]) + 1)
        return outcome

    def share_done(self, totals: Totals) -> float:
        """A guess, for the progress bar."""
        needed = min(
            self.failures or math.inf, 4 / self.precision**2 if self.precision else math.inf
        )
        return min(1.0, max(totals.trials / self.trials, totals.failures / needed))
