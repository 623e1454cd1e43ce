"""One run of subset simulation.

Items are exchangeable, so P(some row is wrong) = n·E[1{row 0 is wrong} / (wrong rows)]. A run
therefore follows row 0 alone, which makes a step cheap, and counts the wrong rows at the end.
"""

import math
from typing import NamedTuple

import numpy as np

from unflip.arrays import Array
from unflip.compiling import kernel
from unflip.methods.cuts import cut_rule
from unflip.model.noise import NoiseLaw, draw_flips, noise_law
from unflip.model.parameters import (
    Setting,
)
from unflip.model.partitions import PartitionLaw, draw_partition, partition_law
from unflip.model.streams import TIES, draw_units, stream_key
from unflip.parallel import Team
from unflip.rare.chain import Chain, empty_chain, fill_margins, load_chain
from unflip.rare.effort import Splitting, flip_capacity
from unflip.rare.margins import NOISY, TOO_CLEAN
from unflip.rare.metropolis import Population, Target, empty_population, move_clones

_RAREST = 1e-280
_NEGLIGIBLE = 1e-3  # a way of failing is dropped once it cannot add this share to the rate
_TURNOVER = 1.0  # a level's steps should leave exp(-this) of a clone's marks
_STEP_SECONDS = 1e-7


class Estimate(NamedTuple):
    rate: float
    fault: str  # why the rate cannot be trusted, or ""
    failure: tuple[Array, Array] | None  # the labels and the flips of a failing instance


@kernel
def _draw_population(
    partitions: PartitionLaw, noise: NoiseLaw, sizes: Array, population: Population
) -> None:
    for index in range(population.counts.size):
        draw_partition(partitions, index, population.labels[index], sizes)
        population.counts[index] = draw_flips(noise, index, population.pairs[index])


@kernel
def _weigh(chain: Chain, rules: Array, population: Population, index: int, margins: Array) -> float:
    """n / (wrong rows) if row 0 is wrong, else 0."""
    load_chain(chain, population.labels[index], population.pairs[index], population.counts[index])
    fill_margins(chain, rules, margins)
    wrong = 0
    for margin in margins:
        wrong += margin <= 0
    return margins.size / wrong if margins[0] <= 0 else 0.0


class _Descent:
    """A population on its way down one guide. `share` estimates the chance of getting this far."""

    def __init__(
        self, method: str, setting: Setting, splitting: Splitting, run: int, way: int, team: Team
    ) -> None:
        n, size, capacity = setting.n, splitting.population, flip_capacity(setting)
        partitions = partition_law(setting)
        key = stream_key(partitions.key.tolist(), "splitting", run, way)
        rules = cut_rule(method, n, setting.p, setting.epsilon)
        min_size = 0 if setting.shares else setting.min_class_size
        self.target = Target(key, rules, way, setting.p / (1 - setting.p), min_size, math.inf)
        self.chain, self.marks = empty_chain(n, setting.max_classes, capacity), np.empty(capacity)
        self.population, self.spare = (empty_population(size, n, capacity) for _ in range(2))
        self.team, self.turnover = team, _TURNOVER * splitting.mixing
        self.steps = self.least_steps = max(1, int(self.turnover * (n + setting.expected_flips)))
        self.share, self.levels, self.fault, self.done = 1.0, 0, "", False
        noise = noise_law(setting)._replace(key=key)
        _draw_population(partitions._replace(key=key), noise, self.chain.sizes, self.population)
        self._move(np.arange(size), 0)

    def _move(self, parents: Array, steps: int) -> float:
        """Replace the population by moved clones. Returns the share of marks that they kept."""
        work = (self.chain, self.target, self.population, parents, self.spare)
        first, seconds = self.levels * parents.size, parents.size * steps * _STEP_SECONDS
        spans = self.team.slices(parents.size, seconds, 1)
        marks = np.sum([move_clones(*work, span, first, steps, self.marks) for span in spans], 0)
        self.population, self.spare = self.spare, self.population
        self.levels += 1
        return float(marks[1] / max(marks[0], 1))

    def _draw(self) -> float:
        return float(draw_units(self.target.key, self.levels, TIES, 1)[0])

    def descend(self) -> None:
        """Keep about half of the population, clone it and move the clones; or finish."""
        guides = np.maximum(self.population.guides, 0)
        values, counts = np.unique(guides, return_counts=True)
        # The level is the median, and all that tie with it go. A choice that looked further down,
        # for a share nearer a half, would bias the rate upwards at every level.
        below = np.cumsum(counts)[:-1]
        pick = max(int(np.searchsorted(below, guides.size // 2, side="right")) - 1, 0)
        self.done = values[pick] == 0 or below.size == 0 or self.share < _RAREST
        if self.done:
            if values[0] > 0:
                stuck = "died out" if below.size == 0 else f"passed {_RAREST:g}"
                self.fault = f"a run {stuck} before it found a failure"
            return
        self.target = self.target._replace(level=float(values[pick + 1]))
        kept = np.flatnonzero(guides < self.target.level)
        self.share *= kept.size / guides.size
        places = (np.arange(guides.size) + self._draw()) * kept.size / guides.size
        left = self._move(kept[np.minimum(places.astype(int), kept.size - 1)], self.steps)
        if left > math.exp(-self.turnover / 3) and self.steps >= 100 * self.least_steps:
            self.fault = "a run's clones did not part"
        factor = min(max(self.turnover / -math.log(min(max(left, 1e-9), 0.999)), 0.5), 2)
        self.steps = min(max(int(self.steps * factor), self.least_steps), 100 * self.least_steps)

    def result(self) -> Estimate:
        population, margins = self.population, np.empty(self.chain.labels.size)
        weights = np.zeros(population.guides.size)
        for index in np.flatnonzero(population.guides <= 0).tolist():
            self.team.check()
            weights[index] = _weigh(self.chain, self.target.rules, population, index, margins)
        if not weights.any():
            return Estimate(0.0, self.fault, None)
        pick = np.searchsorted(totals := np.cumsum(weights), self._draw() * totals[-1])
        failure = population.labels[pick], population.pairs[pick, : population.counts[pick]]
        return Estimate(self.share * float(totals[-1]) / weights.size, self.fault, failure)


def split(method: str, setting: Setting, splitting: Splitting, run: int, team: Team) -> Estimate:
    """Run number `run`: an estimate of the failure rate, summed over the ways to fail."""
    ways = (NOISY, TOO_CLEAN) if method == "thesis" else (NOISY,)
    descents = [_Descent(method, setting, splitting, run, way, team) for way in ways]
    results: list[Estimate] = []
    faults: list[tuple[float, str]] = []
    while descents:
        descent = max(descents, key=lambda each: each.share)
        if descent.share * setting.n < _NEGLIGIBLE * sum(result.rate for result in results):
            break
        descent.descend()
        if descent.done:
            descents.remove(descent)
            results.append(descent.result())
            faults.append((descent.share * setting.n, descent.fault))
    rate = sum(result.rate for result in results)
    fault = next((fault for most, fault in faults if fault and most >= _NEGLIGIBLE * rate), "")
    return Estimate(rate, fault, max(results, key=lambda result: result.rate).failure)
