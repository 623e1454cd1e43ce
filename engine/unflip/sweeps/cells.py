"""A cell of a sweep, and what its trials add up to."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from unflip.arrays import Array
from unflip.model.parameters import Setting
from unflip.rare.effort import Splitting

KEPT_FAILURES = 10


@dataclass(frozen=True)
class Cell:
    """One method on one setting: a row of the results."""

    method: str
    setting: Setting
    splitting: Splitting | None = None  # None for plain trials


class Moments(NamedTuple):
    """Exact totals of one count over trials."""

    total: int = 0
    squares: int = 0
    largest: int = 0

    def add(self, counts: Array) -> "Moments":
        largest = int(counts.max(initial=0))
        if largest**2 * counts.size >= 2**63:
            counts = counts.astype(object)
        total, squares = self.total + int(counts.sum()), self.squares + int(counts.dot(counts))
        return Moments(total, squares, max(self.largest, largest))


class Outcome(NamedTuple):
    """What consecutive trials of one cell gave. Only failed trials are listed."""

    first: int
    trials: int
    seconds: float
    failed: Array = np.zeros(0, np.int64)  # counted from `first`
    errors: Array = np.zeros((0, 2), np.int64)  # for each: misplaced items, wrong pairs
    conversion_seconds: float = 0.0
    runs: tuple[float, ...] = ()  # the rate from each run of splitting
    fault: str = ""  # why those cannot be trusted
    error: str = ""  # what the method did wrong in the trial after these

    @classmethod
    def from_errors(cls, first: int, errors: Array, seconds: float) -> "Outcome":
        """`errors` has a row for every trial."""
        failed = np.flatnonzero(errors[:, 1])
        return cls(first, len(errors), seconds, failed, errors[failed])

    def head(self, trials: int) -> "Outcome":
        """The first trials only."""
        kept, share = np.searchsorted(self.failed, trials), trials / self.trials
        failed, errors, runs = self.failed[:kept], self.errors[:kept], self.runs[:trials]
        seconds, conversion = share * self.seconds, share * self.conversion_seconds
        return Outcome(self.first, trials, seconds, failed, errors, conversion, runs, self.fault)


@dataclass(frozen=True)
class Totals:
    """Trials 0 .. trials - 1 of a cell. Counts are exact, so batching changes no digit."""

    trials: int = 0
    failures: int = 0
    misplaced: Moments = Moments()  # noqa: RUF009
    wrong_pairs: Moments = Moments()  # noqa: RUF009
    failed_trials: tuple[int, ...] = ()
    runs: tuple[float, ...] = ()
    fault: str = ""
    seconds: float = 0.0
    conversion_seconds: float = 0.0

    def add(self, outcome: Outcome) -> "Totals":
        """With the next trials."""
        room = KEPT_FAILURES - len(self.failed_trials)
        return replace(
            self,
            trials=self.trials + outcome.trials,
            failures=self.failures + outcome.failed.size,
            misplaced=self.misplaced.add(outcome.errors[:, 0]),
            wrong_pairs=self.wrong_pairs.add(outcome.errors[:, 1]),
            failed_trials=(*self.failed_trials, *(outcome.first + outcome.failed[:room]).tolist()),
            runs=self.runs + outcome.runs,
            fault=self.fault or outcome.fault,
            seconds=self.seconds + outcome.seconds,
            conversion_seconds=self.conversion_seconds + outcome.conversion_seconds,
        )
