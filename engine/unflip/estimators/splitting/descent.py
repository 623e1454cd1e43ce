"""One run of subset simulation.

Items are exchangeable, so P(some row is wrong) = n·E[1{row 0 is wrong} / (wrong rows)]. A run
therefore follows row 0 alone, which makes a step cheap, and counts the wrong rows at the end. The
other errors are averaged over the last instances, with the same weights.
"""

import math
from typing import NamedTuple

import numpy as np

from unflip.arrays import Array
from unflip.estimators.plain.workspace import Workspace
from unflip.estimators.splitting.chain import empty_chain
from unflip.estimators.splitting.margins import NOISY, TOO_CLEAN
from unflip.estimators.splitting.metropolis import Population, Target, empty_population, move_clones
from unflip.estimators.wrong_rows import empty_wrong_rows, find_wrong_rows, mean_misplaced
from unflip.jit.compiling import kernel
from unflip.jit.streams import TIES, draw_units, stream_key
from unflip.jit.team import Team
from unflip.methods.cuts.method import CutRule
from unflip.models.planted.draws import BlockDraw
from unflip.models.planted.noise import Law, draw_flips, flip_capacity, noise_law
from unflip.models.planted.partitions import PartitionLaw, draw_partition, partition_law
from unflip.models.planted.setting import Setting
from unflip.relations.sparse.blocks import index_pairs

_RAREST = 1e-280
_NEGLIGIBLE = 1e-3  # a way of failing is dropped once it cannot add this share to any error
_TURNOVER = 1.0  # a stage's steps should leave exp(-this) of a clone's marks
_STEP_SECONDS = 1e-7


class Descended(NamedTuple):
    errors: Array  # misclassification, pair error and failure rate
    fault: str  # why they cannot be trusted, or ""
    failure: tuple[Array, Array] | None  # the labels and the flips of a failing instance


@kernel
def _draw_population(
    partitions: PartitionLaw, noise: Law, sizes: Array, population: Population
) -> None:
    for index in range(population.counts.size):
        draw_partition(partitions, index, population.labels[index], sizes)
        population.counts[index] = draw_flips(
            noise, index, population.labels[index], population.pairs[index]
        )


class _Descent:
    """A population on its way down one guide. `share` estimates the chance of getting this far."""

    def __init__(
        self,
        method: CutRule,
        setting: Setting,
        size: int,
        mixing: float,
        run: int,
        way: int,
        team: Team,
    ) -> None:
        self.method, self.setting, n, capacity = method, setting, setting.n, flip_capacity(setting)
        partitions = partition_law(setting)
        key = stream_key(partitions.key.tolist(), "splitting", run, way)
        rules = method.rule(setting)
        min_size = 0 if setting.shares else setting.min_class_size
        self.target = Target(
            key, rules, way, setting.told_p / (1 - setting.told_p), min_size, math.inf
        )
        self.chain, self.marks = empty_chain(n, setting.max_classes, capacity), np.empty(capacity)
        self.population, self.spare = (empty_population(size, n, capacity) for _ in range(2))
        self.team, self.turnover = team, _TURNOVER * mixing
        self.steps = self.least_steps = max(1, int(self.turnover * (n + setting.expected_flips)))
        self.share, self.stages, self.fault, self.done = 1.0, 0, "", False
        noise = noise_law(setting)._replace(key=key)
        _draw_population(partitions._replace(key=key), noise, self.chain.sizes, self.population)
        self._move(np.arange(size), 0)

    def _move(self, parents: Array, steps: int) -> float:
        """Replace the population by moved clones. Returns the share of marks that they kept."""
        work = (self.chain, self.target, self.population, parents, self.spare)
        first, seconds = self.stages * parents.size, parents.size * steps * _STEP_SECONDS
        spans = self.team.slices(parents.size, seconds, 1)
        marks = np.sum([move_clones(*work, span, first, steps, self.marks) for span in spans], 0)
        self.population, self.spare = self.spare, self.population
        self.stages += 1
        return float(marks[1] / max(marks[0], 1))

    def _draw(self) -> float:
        return float(draw_units(self.target.key, self.stages, TIES, 1)[0])

    def descend(self) -> None:
        """Keep about half of the population, clone it and move the clones; or finish."""
        guides = np.maximum(self.population.guides, 0)
        values, counts = np.unique(guides, return_counts=True)
        # The ceiling is the median, and all that tie with it go. A choice that looked further down,
        # for a share nearer a half, would bias the rate upwards at every stage.
        below = np.cumsum(counts)[:-1]
        pick = max(int(np.searchsorted(below, guides.size // 2, side="right")) - 1, 0)
        self.done = values[pick] == 0 or below.size == 0 or self.share < _RAREST
        if self.done:
            if values[0] > 0:
                stuck = "died out" if below.size == 0 else f"passed {_RAREST:g}"
                self.fault = f"a run {stuck} before it found a failure"
            return
        self.target = self.target._replace(ceiling=float(values[pick + 1]))
        kept = np.flatnonzero(guides < self.target.ceiling)
        self.share *= kept.size / guides.size
        places = (np.arange(guides.size) + self._draw()) * kept.size / guides.size
        left = self._move(kept[np.minimum(places.astype(int), kept.size - 1)], self.steps)
        if left > math.exp(-self.turnover / 3) and self.steps >= 100 * self.least_steps:
            self.fault = "a run's clones did not part"
        factor = min(max(self.turnover / -math.log(min(max(left, 1e-9), 0.999)), 0.5), 2)
        self.steps = min(max(int(self.steps * factor), self.least_steps), 100 * self.least_steps)

    def _errors(self) -> Array:
        """A row for each instance: its errors times n / (wrong rows) if row 0 is wrong, else 0."""
        population, n = self.population, self.setting.n
        space = Workspace(self.setting, "listed", spare=6 * n)
        draw, rows, work = space.draw, space.rows[0], empty_wrong_rows(space, self.method)
        assert isinstance(draw, BlockDraw)
        errors = np.zeros((population.guides.size, 3))
        for index in np.flatnonzero(population.guides <= 0).tolist():
            self.team.check()
            draw.labels[:] = population.labels[index]
            draw.sizes[:] = np.bincount(draw.labels, minlength=draw.sizes.size)
            index_pairs(
                population.pairs[index], population.counts[index], draw.indptr, draw.indices
            )
            wrong, pairs = find_wrong_rows(rows, work)
            if work.wrong[0]:
                misplaced = mean_misplaced(rows, work, wrong, self.target.key, -1 - index)
                errors[index] = misplaced / wrong, pairs / (n - 1) / wrong, n / wrong
        return errors

    def result(self) -> Descended:
        errors, population = self._errors(), self.population
        if not errors.any():
            return Descended(np.zeros(3), self.fault, None)
        pick = np.searchsorted(totals := np.cumsum(errors[:, -1]), self._draw() * totals[-1])
        failure = population.labels[pick], population.pairs[pick, : population.counts[pick]]
        return Descended(self.share * errors.mean(axis=0), self.fault, failure)


def split(
    method: CutRule, setting: Setting, population: int, mixing: float, run: int, team: Team
) -> Descended:
    """Run number `run`: an estimate of the errors, summed over the ways to fail."""
    ways = (NOISY, TOO_CLEAN) if method.skips else (NOISY,)
    descents = [_Descent(method, setting, population, mixing, run, way, team) for way in ways]
    results: list[Descended] = []
    faults: list[tuple[float, str]] = []
    errors = np.zeros(3)
    while descents:
        descent = max(descents, key=lambda each: each.share)
        # Row 0 is wrong with at most this chance. A wrong row has under n wrong pairs, and comes
        # first in a class of m items once in m orders.
        most = descent.share * np.array([setting.n / setting.min_class_size, 1, setting.n])
        if (most < _NEGLIGIBLE * errors).all():
            break
        descent.descend()
        if descent.done:
            descents.remove(descent)
            results.append(descent.result())
            errors += results[-1].errors
            faults.append((descent.share * setting.n, descent.fault))
    fault = next(
        (fault for most, fault in faults if fault and most >= _NEGLIGIBLE * errors[-1]), ""
    )
    return Descended(errors, fault, max(results, key=lambda result: result.errors[-1]).failure)
