"""What a search asks for, what it is told, and what it answers. A search runs no trial itself."""

import math
from collections.abc import Generator
from typing import NamedTuple

from unflip.analysis.measures import ERRORS, measure_named
from unflip.results.rows import Result

Z = 1.959964


class Probe(NamedTuple):
    place: float
    effort: float  # 1 is enough to see about a dozen failures at the target


class Reading(NamedTuple):
    """A cell's log odds of loss less the target's, with its 95% interval. Above 0 is too bad.

    For a raw measure, it is the plain difference.
    """

    place: float
    excess: float
    low: float
    high: float

    @property
    def deviation(self) -> float:
        return (self.high - self.low) / (2 * Z)

    def side(self, caution: float = 1.0) -> int:
        """1 or -1 if the interval, made this many times as wide, lies above or below 0. Else 0."""
        if not math.isfinite(self.excess):  # only the bound can be used
            return (self.low > caution - 1) - (self.high < 1 - caution)
        low, high = (self.excess + caution * (end - self.excess) for end in (self.low, self.high))
        return (low > 0) - (high < 0)


class Answer(NamedTuple):
    value: float | None = None
    low: float | None = None
    high: float | None = None
    note: str = ""


# A search yields its probes and its answer so far, and is sent a reading of each, or None.
Steps = Generator[tuple[list[Probe], Answer], list[Reading | None], Answer]


def _log_odds(log10: float) -> float:
    share = 10**log10
    return math.inf if share >= 1 else log10 * math.log(10) - math.log1p(-share)


def loss_at(error: str, target: float) -> float:
    return target if error in ERRORS else 1 - target


def read_row(row: Result, place: float, error: str, target: float) -> Reading:
    if (measure := measure_named(error)).raw:
        value, *ends = (
            (-1 if measure.better >= 0 else 1) * (x - target) for x in row.estimate(error)
        )
        return Reading(place, value, *sorted(ends))
    if error in ERRORS:
        logs = [-math.inf if each is None else each for each in row.log10(error)]
    else:
        value, low, high = row.estimate(error)
        logs = [math.log10(1 - each) if each < 1 else -math.inf for each in (value, high, low)]
    goal = _log_odds(math.log10(loss_at(error, target)))
    return Reading(place, *(_log_odds(each) - goal for each in logs))
