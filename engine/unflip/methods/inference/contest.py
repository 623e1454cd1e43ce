"""The best fits so far, over both models."""

import math
from functools import cached_property

from unflip.methods.inference.climbing import CLAIM
from unflip.methods.inference.degrees import degree_evidence, fit_masses
from unflip.methods.inference.fits import Fit, Fitter
from unflip.methods.search.local import Search


class Contest:
    """`best` is the best fit, and `partition` the best partition, with at most `classes` classes
    unless that is 0. `peak` is the best partition with any number.
    """

    def __init__(self, first: Fit, seed: object, classes: int = 0) -> None:
        self.peak = self.best = self.partition = first
        self.counted = set[Fitter]()  # whose spectrum has been tried
        self.plain, self.seed, self.classes = first.fitter, seed, classes
        self.n = first.labels.size

    @cached_property
    def fitters(self) -> list[Fitter]:
        """Two rates; and own rates, if degrees are uneven and no rate is told."""
        search, totals = self.plain.search, self.plain.totals
        degrees = search.relation.degrees
        if totals.told or not totals.complete or (uneven := degree_evidence(degrees)) < CLAIM:
            return [self.plain]
        with_masses = Search(search.relation, self.seed, search.team, fit_masses(degrees))
        return [self.plain, Fitter(with_masses, uneven=uneven)]

    @property
    def chance(self) -> float:
        """The evidence of the better model with no classes."""
        return self.fitters[-1].totals.uneven

    @property
    def peak_is_clear(self) -> bool:
        """Whether its classes can be believed."""
        return self.peak.evidence > self.chance + self.n / 4

    def worth(self, fit: Fit) -> float:
        """The evidence. Of a told number of classes, one is empty about once in n times."""
        if not self.classes:
            return fit.evidence
        empty = self.classes - fit.classes
        return fit.evidence - empty * math.log(self.n) if empty >= 0 else -math.inf

    @property
    def settled(self) -> bool:
        return self.best.settled and self.classes in (0, self.best.classes)

    def drop_partitions(self) -> None:
        """Let only the peak stand for those so far."""
        self.partition = self.peak
        self.best = self.peak if self.best.marginals is None else self.best

    def enter(self, fit: Fit) -> bool:
        """Keep it if it is a best. Returns whether it gained enough to try the same again."""
        gain = self.worth(fit) - self.worth(self.best)
        self.best = fit if gain > 1e-6 else self.best
        if fit.marginals is None:
            self.partition = fit if self.worth(fit) > self.worth(self.partition) else self.partition
            gain = fit.evidence - self.peak.evidence
            self.peak = fit if gain > 1e-6 else self.peak
        return gain > max(CLAIM, self.n / 1000)
