"""What trials give, and what they add up to."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from decimal import Decimal
from typing import NamedTuple

import numpy as np

from unflip.analysis.errors import Judged
from unflip.analysis.measures import measures_for
from unflip.arrays import Array
from unflip.models.planted.setting import Setting

KEPT_FAILURES = 10
_HALF = 21  # bits. Products of two such halves add up in 64 bits, over 2^20 trials

Run = Mapping[str, Decimal]  # one independent estimate of each error; it may lie below the floats


class Moments(NamedTuple):
    """Exact totals of one loss over trials."""

    total: int = 0
    squares: int = 0
    largest: int = 0

    @classmethod
    def of(cls, losses: Array) -> "Moments":
        largest = int(losses.max(initial=0))
        if largest**2 * losses.size < 2**63:
            return cls(int(losses.sum()), int(losses.dot(losses)), largest)
        if largest >> 2 * _HALF or losses.size >> 20:
            losses = losses.astype(object)
        high, low = losses >> _HALF, losses & (1 << _HALF) - 1
        squares = (int(high.dot(high)) << 2 * _HALF) + (int(high.dot(low)) << _HALF + 1)
        return cls(int(losses.sum()), squares + int(low.dot(low)), largest)

    def plus(self, other: "Moments") -> "Moments":
        total, squares = self.total + other.total, self.squares + other.squares
        return Moments(total, squares, max(self.largest, other.largest))


@dataclass(frozen=True)
class Totals:
    """Consecutive trials of a cell. Sums are exact, so batching changes no digit."""

    trials: int = 0
    failures: int = 0
    sums: Mapping[str, Moments] = field(default_factory=dict)  # by measure
    failed_trials: tuple[int, ...] = ()
    runs: tuple[Run, ...] = ()  # one for each trial, under a rare estimator
    fault: str = ""  # why those cannot be trusted
    seconds: float = 0.0
    conversion_seconds: float = 0.0

    def __add__(self, later: "Totals") -> "Totals":
        """A measure that either part lacks is unknown for the whole."""
        if not self.trials or not later.trials:
            return self if self.trials else later
        sums = {
            name: ours.plus(later.sums[name])
            for name, ours in self.sums.items()
            if name in later.sums
        }
        return Totals(
            *(self.trials + later.trials, self.failures + later.failures, sums),
            (self.failed_trials + later.failed_trials)[:KEPT_FAILURES],
            *(self.runs + later.runs, self.fault or later.fault),
            self.seconds + later.seconds,
            self.conversion_seconds + later.conversion_seconds,
        )


@dataclass(frozen=True)
class Outcome:
    """What one batch gave for one cell, trial by trial. Only failed trials are listed."""

    first: int
    trials: int = 0
    seconds: float = 0.0
    failed: Array = field(default_factory=lambda: np.zeros(0, np.int64))  # counted from `first`
    losses: Mapping[str, Array] = field(default_factory=dict)  # of those, by measure
    conversion_seconds: float = 0.0
    runs: tuple[Run, ...] = ()
    fault: str = ""
    error: str = ""  # what went wrong in the trial after these

    @classmethod
    def measured(
        cls, setting: Setting, first: int, trials: int, failed: Judged, seconds: float
    ) -> "Outcome":
        measures = measures_for(setting.max_classes)
        losses = {each.name: each.whole(failed, setting.n).copy() for each in measures}
        return cls(first, trials, seconds, failed["trial"] - first, losses)

    def head(self, trials: int) -> "Outcome":
        """The first trials only."""
        kept, share = np.searchsorted(self.failed, trials), trials / self.trials
        losses = {name: each[:kept] for name, each in self.losses.items()}
        return Outcome(
            *(self.first, trials, share * self.seconds, self.failed[:kept], losses),
            *(share * self.conversion_seconds, self.runs[:trials], self.fault),
        )

    def totals(self) -> Totals:
        sums = {name: Moments.of(each) for name, each in self.losses.items()}
        kept = tuple((self.first + self.failed[:KEPT_FAILURES]).tolist())
        times = self.seconds, self.conversion_seconds
        return Totals(self.trials, self.failed.size, sums, kept, self.runs, self.fault, *times)
