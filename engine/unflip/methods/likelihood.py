"""`likelihood`: the most probable partition, told nothing.

Every start is followed by a climb, in which moves and merges alternate with fitting the rates.
Easy inputs stop after the first start. Noisy ones get soft starts and splits.
"""

import math

import numpy as np

from unflip.methods.moves import Weights
from unflip.methods.posterior import Fit, fit_partition
from unflip.methods.search import FEWEST_FLIPS, Partition, Search
from unflip.relations.relation import Relation
from unflip.team import Team

_MOST_ROUNDS = 50
_SOFT_GROUPS = 16
_SOFT_STARTS = 4
_SOFT_PASSES = 10  # between looks at the evidence
_SOFT_LOOKS = 6
_SOFT_COOLING = 2.7  # the noise in a vote, over the temperature
_SPLIT_PASSES = 4
_SMALL = 400  # up to this n, trying every start costs next to nothing
_SAME = 3.0  # partitions whose evidence differs by less are as good as each other
_NEVER = -1e300


class _Climber:
    """Keeps the best partition over all starts."""

    def __init__(self, search: Search, p: float | None) -> None:
        self.search, self.p = search, p
        self.density = search.links / max(search.pairs, 1)
        self.best = fit_partition(self.no_classes(), search.links, p)._replace(evidence=0.0)

    def no_classes(self) -> Partition:
        """One class or all singletons, whichever needs fewer flips."""
        n, links = self.search.n, self.search.links
        if self.density > 0.5:
            return Partition(np.zeros(n, np.int32), np.array([n]), np.array([links]))
        return Partition(np.arange(n, dtype=np.int32), np.ones(n, np.int64), np.zeros(n, np.int64))

    def fit(self) -> Fit:
        return fit_partition(self.search.partition(), self.search.links, self.p)

    def climb(self, fit: Fit) -> Fit:
        """Move and merge until nothing gains, and keep the result if it is the best."""
        search = self.search
        for _ in range(_MOST_ROUNDS):
            moved = search.move_items(fit.weights)
            merged = search.merge_classes(fit.weights) if moved <= search.n / 16 else 0
            if moved or merged:
                fit = self.fit()
            if moved + merged <= search.n // 20_000:
                break
        if fit.evidence > self.best.evidence + 1e-6:
            self.best = fit
        return fit

    def share_left(self, fit: Fit) -> float:
        """The flips that a partition needs, over those that having no classes needs."""
        links = self.search.links
        return fit.partition.flips(links) / min(links, self.search.pairs - links)

    def is_plain(self) -> bool:
        """Whether the best partition is so sharp that no other start is worth its time."""
        best, n = self.best, self.search.n
        pairs, missed = best.partition.pairs, best.missed_rate
        if self.share_left(best) <= 1 / 5:
            return True
        # A class that is really two has too few links inside.
        lacking = pairs * (1 - missed) - best.partition.inner
        alike = (lacking <= 4 * np.sqrt(pairs * missed * (1 - missed)) + 4).all()
        even = missed < 0.49 and abs(missed - best.false_rate) < 0.05  # or all may be two
        return bool(alike) and even and best.evidence > 1.5 * n

    def settle(self, weights: Weights, passes: int) -> Fit:
        """A few passes at fixed weights, before any rate is fitted."""
        for _ in range(passes):
            if self.search.move_items(weights) <= self.search.n / 16:
                break
        return self.fit()

    def soften(self) -> Fit:
        """Gibbs passes on centred votes, from random groups, until classes show."""
        search = self.search
        groups = min(_SOFT_GROUPS, search.n // 4 + 1)
        search.load((groups * search.random(search.n)).astype(np.int32))
        spread = math.sqrt(search.n / groups * self.density * (1 - self.density))
        centred = Weights(1.0, self.density, 0.0, _NEVER)
        for _ in range(_SOFT_LOOKS):
            search.move_items(centred, np.full(_SOFT_PASSES, spread / _SOFT_COOLING))
            if (fit := self.fit()).evidence > 0:
                break
        return fit

    def refine(self, fit: Fit) -> Fit:
        """Climb, then split every class and climb again for as long as that gains."""
        fit = self.climb(fit)
        for _ in range(_MOST_ROUNDS):
            if self.is_plain():
                break
            self.search.split_classes(_SPLIT_PASSES)
            self.search.merge_classes(self.fit().weights)
            previous, fit = fit, self.climb(self.fit())
            if not fit.evidence > previous.evidence + max(_SAME, self.search.n / 1000):
                return max(previous, fit, key=lambda each: each.evidence)
        return fit


def most_likely(relation: Relation, seed: object, team: Team, p: float | None = None) -> Fit:
    """The best partition found, with its fit. If none beats chance, there are no classes."""
    search = Search(relation, seed, team)
    climber, n = _Climber(search, p), relation.n
    search.grow(FEWEST_FLIPS)
    if search.partition().flips(search.links) == 0:
        return climber.fit()
    climber.refine(start := climber.settle(FEWEST_FLIPS, 3))
    # Chance explains a few isolated links as well as classes do, but such links are seldom noise.
    if climber.best.evidence == 0 and climber.share_left(start) <= 1 / 3:
        return start
    if not climber.is_plain() and climber.density < 0.2:  # classes with most links missing
        loose = Weights(1.0, 2 * climber.density, 0.0, 0.0)
        search.grow(loose)
        climber.refine(climber.settle(loose, 8))
    for _ in range(_SOFT_STARTS):
        best = climber.best
        many_classes = np.count_nonzero(best.partition.sizes) > 4 * _SOFT_GROUPS
        if climber.is_plain() or (many_classes and best.evidence > n):
            break
        evidence = climber.refine(climber.soften()).evidence
        if n > _SMALL and evidence > 0 and abs(evidence - best.evidence) < _SAME:
            break
    return climber.best
