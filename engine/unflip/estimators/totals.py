"""What trials give, and what they add up to."""

import functools
import math
import zlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from decimal import Decimal
from typing import Any, NamedTuple, Self

import numpy as np

from unflip.analysis.errors import Judged
from unflip.analysis.measures import RAW_BITS, Measure, measures_for
from unflip.arrays import Array
from unflip.models.base import Model

KEPT_FAILURES = 10
FIRST_TRIALS = 10  # with the kept failures, these are run again to see if users' code has changed
_HALF = 21  # bits. Products of two such halves add up in 64 bits, over 2^20 trials

Run = Mapping[str, Decimal]  # one independent estimate of each error; it may lie below the floats


class Moments(NamedTuple):
    """Exact totals of one loss over a cell's first `trials`, which are usually all of them."""

    total: int = 0
    squares: int = 0
    largest: int = 0
    trials: int = 0

    @classmethod
    def of(cls, losses: Array, trials: int) -> "Moments":
        """The losses that are not listed are 0."""
        largest = int(losses.max(initial=0))
        if largest**2 * losses.size < 2**63:
            return cls(int(losses.sum()), int(losses.dot(losses)), largest, trials)
        if largest >> 2 * _HALF or losses.size >> 20:
            losses = losses.astype(object)
        high, low = losses >> _HALF, losses & (1 << _HALF) - 1
        squares = (int(high.dot(high)) << 2 * _HALF) + (int(high.dot(low)) << _HALF + 1)
        return cls(int(losses.sum()), squares + int(low.dot(low)), largest, trials)

    @classmethod
    def of_raw(cls, values: Array) -> "Moments":
        whole = list(map(int, np.ldexp(values, RAW_BITS).tolist()))
        return cls(sum(whole), sum(x * x for x in whole), max(whole, default=0), len(whole))

    def deviation(self, scale: int) -> float | None:
        """The sample's standard deviation, where `scale` stands for 1."""
        spread, pairs = self.trials * self.squares - self.total**2, self.trials * (self.trials - 1)
        return math.sqrt(max(spread, 0) / (pairs * scale**2)) if pairs else None

    def plus(self, other: "Moments") -> "Moments":
        total, squares = self.total + other.total, self.squares + other.squares
        return Moments(total, squares, max(self.largest, other.largest), self.trials + other.trials)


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
    fingerprints: Mapping[int, str] = field(default_factory=dict)  # by trial: INSTANCE/ANSWER
    made_by: tuple[str, ...] = ()  # releases of unflip, and of peers' libraries
    versions: Mapping[str, str] = field(default_factory=dict)  # of users' measures

    def __add__(self, later: "Totals") -> "Totals":
        """A measure that the later trials lack stays as it is, and one that they add is unknown."""
        if not self.trials or not later.trials:
            return self if self.trials else later
        sums = {
            name: ours.plus(later.sums[name])
            if name in later.sums and ours.trials == self.trials
            else ours
            for name, ours in self.sums.items()
        }
        failed = (self.failed_trials + later.failed_trials)[:KEPT_FAILURES]
        return Totals(
            *(self.trials + later.trials, self.failures + later.failures, sums, failed),
            *(self.runs + later.runs, self.fault or later.fault),
            self.seconds + later.seconds,
            self.conversion_seconds + later.conversion_seconds,
            _kept({**self.fingerprints, **later.fingerprints}, failed),
            tuple(dict.fromkeys(self.made_by + later.made_by)),
            self.versions,
        )


def _kept(fingerprints: Mapping[int, str], failed: Sequence[int]) -> dict[int, str]:
    return {
        trial: x for trial, x in fingerprints.items() if trial < FIRST_TRIALS or trial in failed
    }


def fingerprint(*parts: Any) -> str:
    """Of arrays or bytes."""
    return f"{functools.reduce(lambda crc, part: zlib.crc32(part, crc), parts, 0):08x}"


@dataclass(frozen=True)
class Outcome:
    """What one batch gave for one cell, trial by trial. Only failed trials are listed."""

    first: int
    trials: int = 0
    seconds: float = 0.0
    failed: Array = field(default_factory=lambda: np.zeros(0, np.int64))  # counted from `first`
    losses: Mapping[str, Array] = field(default_factory=dict)  # of those, by measure
    values: Mapping[str, Array] = field(default_factory=dict)  # of all trials, by raw measure
    conversion_seconds: float = 0.0
    runs: tuple[Run, ...] = ()
    fault: str = ""
    fingerprints: Mapping[int, str] = field(default_factory=dict)
    made_by: tuple[str, ...] = ()
    versions: Mapping[str, str] = field(default_factory=dict)
    error: str = ""  # what went wrong in the trial after these
    model_erred: bool = False  # and not the method

    @classmethod
    def measured(
        cls,
        model: Model,
        asked: Iterable[Measure],
        trials: range,
        failed: Judged,
        seconds: float,
        figures: Mapping[str, Array] | None = None,
    ) -> Self:
        """`figures` are those of every trial, for the measures that have no loss."""
        places, losses, values = failed["trial"] - trials.start, {}, {}
        for each in measures_for(model.max_classes, asked):
            if each.loss:
                losses[each.name] = each.whole(each.loss(failed, model.n))
            elif figures and each.raw:
                values[each.name] = figures[each.name][: len(trials)]
            elif figures:
                losses[each.name] = each.whole(1 - figures[each.name][places])
        versions = {each.name: each.code.version for each in asked if each.code}
        return cls(trials.start, len(trials), seconds, places, losses, values, versions=versions)

    def head(self, trials: int) -> Self:
        """The first trials only."""
        kept, share = np.searchsorted(self.failed, trials), trials / self.trials
        return replace(
            self,
            trials=trials,
            seconds=share * self.seconds,
            failed=self.failed[:kept],
            losses={name: each[:kept] for name, each in self.losses.items()},
            values={name: each[:trials] for name, each in self.values.items()},
            conversion_seconds=share * self.conversion_seconds,
            runs=self.runs[:trials],
            fingerprints={i: x for i, x in self.fingerprints.items() if i < self.first + trials},
            error="",
        )

    def totals(self) -> Totals:
        sums = {name: Moments.of(each, self.trials) for name, each in self.losses.items()}
        sums |= {name: Moments.of_raw(each) for name, each in self.values.items()}
        failed = tuple((self.first + self.failed[:KEPT_FAILURES]).tolist())
        return Totals(
            *(self.trials, self.failed.size, sums, failed, self.runs, self.fault),
            *(
                self.seconds,
                self.conversion_seconds,
                _kept(self.fingerprints, failed),
                self.made_by,
            ),
            self.versions,
        )
