"""One run of importance sampling: find the modes, freeze them, then estimate.

Every run searches afresh, from starts of its own. So a mode that is easy to miss shows as
disagreement between runs.
"""

import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from unflip.arrays import Array
from unflip.estimators.importance.cheapest import cheapest_modes
from unflip.estimators.importance.credit import empty_credit
from unflip.estimators.importance.judges import Judge, Judges, RuleJudge
from unflip.estimators.importance.modes import Mode, fit_mode, stack_modes, starting_modes, true_law
from unflip.estimators.importance.sampler import (
    PLAIN,
    Samples,
    Scratch,
    draw_samples,
    empty_samples,
)
from unflip.estimators.plain.workspace import Workspace
from unflip.jit.streams import STARS, draw_units, stream_key
from unflip.jit.team import Team
from unflip.methods.base import Method
from unflip.models.planted.setting import Setting

_ROUND = 16  # samples in a round of the search, for each star
_MOST_ROUNDS = 200
_LOOK_BACK = 3  # rounds over which a start's progress is judged
_STALLED = 1.0  # a gain, in nats, under which a start has arrived
_HOPE = 4  # a start is given up if this many times its recent gain would not make it matter
_MATTERS = 5.0  # nats under the best mode, beside log n for the rows that fail together
_REACHES = (0.55, 0.9)  # how far the heavy star starts towards the other side
_SPREAD_EVENLY = 0.5  # over the modes, beside about 1 that goes by what the pilot found


def _log_means(samples: Samples) -> Array:
    """Of each error."""
    top = samples.log_weights.max()
    weights = np.exp(samples.log_weights - top) if top > -np.inf else np.zeros(len(samples.errors))
    with np.errstate(divide="ignore"):
        return top + np.log(weights @ samples.errors / weights.size)


@dataclass
class _Climb:
    """One start on its way to a mode."""

    mode: Mode
    power: float  # on the error, in what it seeks: 0 for any failure, 1 for misplaced items
    heights: list[float] = field(default_factory=list)  # the typical log weight of each round
    levels: Array = field(default_factory=lambda: np.full(3, -np.inf))  # see `_log_means`

    @property
    def gain(self) -> float:
        if len(self.heights) <= _LOOK_BACK:
            return math.inf
        return max(max(self.heights[-_LOOK_BACK:]) - max(self.heights[:-_LOOK_BACK]), 0)


class Tilting:
    leaves_out: Callable[[], int] | None = None  # whether the instance drawn is counted elsewhere

    def __init__(
        self, method: Method, setting: Setting, storage: str, number: int, team: Team
    ) -> None:
        n, self.setting, self.team = setting.n, setting, team
        stars = method.stars
        self.space = space = Workspace(setting, storage, spare=stars * n)
        key = space.draw.noise.key
        key[:] = space.draw.partitions.key[:] = stream_key(key.tolist(), "importance", number)
        self.judges, self.truth = Judges(method, space, team), true_law(setting, stars)
        self.scratch = Scratch(
            *(np.zeros(stars, np.int64), np.zeros(n, np.uint8), np.empty(n, np.int32)),
            empty_credit(n, setting.max_classes),
        )
        self._units = itertools.cycle(draw_units(key, -1, STARS, 256).tolist())
        self._seconds, self._drawn = 8 * space.seconds * method.slowness, 0
        # A cut rule's likeliest failures are often not those that misplace most.
        self._powers = (0.0, 1.0) if isinstance(self.judges.exact, RuleJudge) else (0.5,)
        self._round, self._method = _ROUND * (1 + stars), method

    @cached_property
    def _cheapest(self) -> list[Mode]:
        return cheapest_modes(self._method, self.setting, self.truth)

    def sample(self, judge: Judge, modes: Sequence[Mode], counts: Sequence[int]) -> list[Samples]:
        """This many from each mode, as one mixture. One more count is that of plain trials."""
        shares = np.array(counts) / sum(counts)
        stacked = stack_modes(modes, shares[: len(modes)].tolist(), self.truth)
        log_plain, parts = math.log(shares[-1]) if len(counts) > len(modes) else -math.inf, []
        for mode, count in zip([*range(len(modes)), PLAIN], counts, strict=False):
            parts.append(out := empty_samples(count, self.truth.chances.shape[1]))
            work = (self.space.draw, judge, self.truth, stacked, log_plain, mode, self.scratch)
            spans = self.team.slices(count, count * self._seconds, 1)
            for span in itertools.pairwise(range(count + 1)) if self.leaves_out else spans:
                self.team.check()
                draw_samples(*work, self._drawn, out, span)
                self.judges.check()
                if self.leaves_out and out.log_weights[span[0]] > -np.inf and self.leaves_out():
                    out.log_weights[span[0]] = -np.inf
            self._drawn += count
        return parts

    def _step(self, climb: _Climb, count: int) -> bool:
        """One round. Returns whether any sample failed."""
        (samples,) = self.sample(self.judges.rough, [climb.mode], [count])
        with np.errstate(divide="ignore", invalid="ignore"):
            logs = samples.log_weights + np.log(samples.errors[:, 1] ** climb.power)
        if np.isfinite(logs).sum() < 2:
            return False
        climb.mode, climb.levels = (
            fit_mode(climb.mode, samples, logs, self.truth),
            _log_means(samples),
        )
        best = np.sort(logs[np.isfinite(logs)])[-(count // 4) :]
        climb.heights.append(float(best.mean()))
        return True

    def _prune(self, climbs: list[_Climb]) -> list[_Climb]:
        """Drop those that cannot come to matter, and those that another stands for."""
        best, kept = np.max([each.levels for each in climbs], axis=0), list[_Climb]()
        margin = _MATTERS + math.log(self.setting.n)
        for each in sorted(climbs, key=lambda each: -each.levels[-1]):
            matters = (each.levels + _HOPE * each.gain > best - margin).any()
            if matters and not any(
                each.power == other.power and each.mode.is_like(other.mode) for other in kept
            ):
                kept.append(each)
        return kept

    def _climb(self, climbs: list[_Climb]) -> list[_Climb]:
        for _ in range(_MOST_ROUNDS):
            if all(each.gain < _STALLED for each in climbs):
                break
            climbs = [
                each
                for each in climbs
                if each.gain < _STALLED or self._step(each, self._round) or each.heights
            ]
            climbs = self._prune(climbs) if climbs else []
        return climbs

    def _start(self, power: float) -> Iterator[_Climb]:
        """The law's points if their samples fail; else each start from the nearest such reach."""
        known = [_Climb(mode, power) for mode in self._cheapest]
        if known and all(self._step(each, self._round) for each in known):
            yield from known
            return
        starts = (starting_modes(self.setting, self.truth, self._units, x) for x in _REACHES)
        for tries in zip(*starts, strict=True):
            climbs = (_Climb(mode, power) for mode in tries)
            yield from itertools.islice(
                (each for each in climbs if self._step(each, self._round)), 1
            )

    def find_modes(self) -> list[Mode]:
        """Fitting narrows a mode to its core, so starts that already matter are kept too."""
        climbs = [each for power in self._powers for each in self._start(power)]
        starts = [replace(each, heights=[]) for each in climbs if each.power == self._powers[0]]
        climbs = self._climb(climbs)
        for _ in range(2):
            for each in climbs:
                self._step(each, 4 * self._round)
            climbs = self._prune(climbs) if climbs else []
        best = (
            np.max([each.levels for each in climbs], axis=0, initial=-np.inf) if climbs else np.inf
        )
        return [
            each.mode
            for each in climbs + [each for each in starts if (each.levels > best - _MATTERS).any()]
        ]

    def estimate_plainly(self, count: int) -> Array:
        return _log_means(self.sample(self.judges.exact, [], [count])[0])

    def estimate(self, modes: Sequence[Mode], population: int) -> Array:
        """The natural logarithms of the three errors. A pilot decides each mode's share."""
        pilot = self.sample(self.judges.exact, modes, [self._round] * (len(modes) + 1))
        levels = np.array([_log_means(part) for part in pilot])
        with np.errstate(invalid="ignore"):
            shares = np.nan_to_num(np.exp(levels - np.logaddexp.reduce(levels))).max(axis=1)
        shares = shares + _SPREAD_EVENLY / shares.size
        counts = np.ceil(population * shares / shares.sum()).astype(int).tolist()
        parts = self.sample(self.judges.exact, modes, counts)
        return _log_means(Samples(*map(np.concatenate, zip(*parts, strict=True))))
