"""When a cell has had enough trials."""

import math
from dataclasses import dataclass
from typing import Any

from unflip.checks import MAX_COUNT, positive_number, whole_number
from unflip.estimators.base import Estimator
from unflip.estimators.totals import Outcome, Totals


@dataclass(frozen=True)
class Stopping:
    """A cell stops at the first trial that meets any of these."""

    trials: int
    failures: int | None = None
    precision: float | None = None

    @property
    def adaptive(self) -> bool:
        return self.failures is not None or self.precision is not None

    def is_met(self, estimator: Estimator, totals: Totals) -> bool:
        if totals.trials >= self.trials or totals.failures >= (self.failures or math.inf):
            return True
        return self.precision is not None and estimator.is_precise(totals, self.precision)

    def trim(self, estimator: Estimator, totals: Totals, outcome: Outcome) -> Outcome:
        """The next trials, up to the one that meets a rule."""
        if self.failures is not None and self.failures - totals.failures <= outcome.failed.size:
            outcome = outcome.head(int(outcome.failed[self.failures - totals.failures - 1]) + 1)
        return (
            outcome if self.precision is None else estimator.trim(totals, outcome, self.precision)
        )

    def share_done(self, totals: Totals) -> float:
        """A guess, for the progress bar."""
        for_precision = 4 / self.precision / self.precision if self.precision else math.inf
        needed = min(self.failures or math.inf, for_precision)
        return min(1.0, max(totals.trials / self.trials, totals.failures / needed))


class Limits:
    """The limits that a user set. Any may be None."""

    def __init__(self, trials: Any, failures: Any, precision: Any, seconds: Any) -> None:
        self.trials = None if trials is None else whole_number("trials", trials, 1)
        self.failures = None if failures is None else whole_number("failures", failures, 1)
        self.precision = None if precision is None else positive_number("precision", precision)
        self.seconds = None if seconds is None else positive_number("time", seconds)

    def stopping(self, estimator: Estimator, usual: int) -> Stopping:
        """For a cell whose default is `usual` trials."""
        if self.failures and not estimator.counts_failures:
            raise ValueError(
                f"{estimator.name} counts no failed trials: use trials, precision or time"
            )
        usual *= 100 if self.failures or self.precision else 1
        trials = self.trials or (MAX_COUNT if self.seconds else usual)
        return Stopping(trials, self.failures, self.precision)
