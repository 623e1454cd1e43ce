"""`likelihood`, which is told nothing.

It first climbs to a most probable partition, and stops there if that is sharp. Near the limit of
detection no one partition is probable, though their sum is, so it goes on to pass messages: from
the spectrum's guess, and unless that settles it, from the peaks of other starts.
"""

import math
from functools import cached_property, partial

import numpy as np

from unflip.analysis.errors import match_items
from unflip.arrays import Array
from unflip.jit.team import Team
from unflip.methods.base import Found
from unflip.methods.inference.answers import HOPELESS, by_size, evidence_of, from_beliefs, from_peak
from unflip.methods.inference.climbing import Climber, start_climb
from unflip.methods.inference.marginals import SOLID, Beliefs, Passing
from unflip.methods.inference.posterior import degree_evidence
from unflip.methods.inference.spectrum import FEW_CLASSES, MOST_COUNTED, Spectrum
from unflip.methods.search.local import Search
from unflip.relations.relation import Relation

CLAIM = 2.5  # the evidence from which there are classes; fitting gains a little on pure noise
_MOST_MESSAGES = 2e8  # numbers
_CERTAIN = 0.999
_MOST_TURNS = 4  # of climbing and passing messages
_FRAGMENTS = 30  # items
_UNEVEN = 10  # evidence, from which degrees are worth a model of their own
_CLEAR = 0.25  # evidence for each item, from which a peak's sizes can be believed
_COVERED = 0.6  # the share of items that messages must have classes for
_GROWTH = 1.4  # in the number of classes, from one try to the next


def _large_classes(labels: Array) -> tuple[Array, int]:
    """Labels that start from the large classes, and their number. Many fragments, which may be
    all that is seen of a sparse class, count as one more."""
    labels, sizes = by_size(labels)
    classes = int((sizes >= max(2, min(sizes[0] / 8, 10))).sum())
    if sizes[classes:].sum() > max(_FRAGMENTS, sizes[0] / 50):
        return np.minimum(labels, classes), classes + 1
    return labels, classes


class _Contest:
    """Under one model: peaks and runs of message passing, each a start for the other."""

    def __init__(self, climber: Climber) -> None:
        self.climber, self.runs, search = climber, list[Beliefs](), climber.search
        self.passing = Passing(search, climber.totals)
        listed = 2 * (search.links + search.gaps) * self.passing.on_links
        self.most = min(MOST_COUNTED, _MOST_MESSAGES / (listed + 10 * search.n))  # classes

    @cached_property
    def spectrum(self) -> Spectrum:
        return Spectrum(self.climber.search, self.passing.products)

    def _needs_no_count(self) -> bool:
        """Whether the best peak is sharp, or clearly has more classes than messages can hold."""
        peak, n = self.climber.best, self.climber.search.n
        if peak.sharp:
            return True
        covered = by_size(peak.labels)[1][: int(self.most)].sum()
        return peak.evidence > _CLEAR * n and covered < _COVERED * n

    def _settled_by_count(self, most: float) -> bool:
        """Run from as many classes as the spectrum shows, if it is at most about `most`.

        Returns whether that settles it: the run is clear, and a climb from it finds no more.
        Once there is a run, it does not count again.
        """
        if self.runs or self._needs_no_count():
            return False
        if (classes := self.spectrum.count_classes(min(most, self.most))) is None:
            return False
        passing, limit = self.passing, min(self.most, self.climber.search.n / 3)
        best = passing.merge_alike(passing.run(self.spectrum.labels(classes), classes))
        weak = 0 < best.evidence < SOLID * classes  # then more classes may hide in the spectrum
        while weak and (classes := math.ceil(_GROWTH * classes)) <= limit:
            more = passing.run(self.spectrum.labels(classes), classes)
            weak, best = more.evidence > best.evidence, max(best, more, key=evidence_of)
        self.runs.append(best := passing.split_sparse(best, limit))
        if best.evidence <= 0:
            return False
        clear = passing.is_clear(best)
        self.climber.refine(best.labels)
        peak = self.climber.best
        if not clear or peak.evidence > best.evidence + SOLID:
            return False
        return _large_classes(peak.labels)[1] <= best.classes

    def _take_turns(self) -> None:
        """Stir the best peak and run from it, for as long as that finds more classes."""
        climber, runs = self.climber, self.runs
        for _ in range(_MOST_TURNS):
            climber.stir()
            peak, (labels, classes) = climber.best, _large_classes(climber.best.labels)
            if peak.sharp or peak.evidence < HOPELESS or not 2 <= classes <= self.most:
                return
            if runs and match_items(runs[-1].labels, labels).mean() > _CERTAIN:
                return
            runs.append(self.passing.merge_alike(self.passing.run(labels, classes)))
            if len(runs) < 2 or runs[-1].evidence < runs[-2].evidence + SOLID:
                return
            climber.refine(runs[-1].labels)

    def _winner(self) -> Found:
        telling = (run for run in self.runs if np.ptp(run.labels))  # they have two classes or more
        climber, best = self.climber, max(telling, key=evidence_of, default=None)
        if best and best.evidence > 0 and best.marginals.max(axis=1).mean() > _CERTAIN:
            climber.search.load(best.labels)  # it is one partition, so it is judged as one
            climber.climb()
            best = None
        climber.learn_sizes()
        if best and best.evidence > climber.best.evidence:
            return from_beliefs(self.passing, best, told=False)
        return from_peak(climber)

    def decide(self) -> Found:
        """The answer with most evidence. With few links, counting costs less than climbing."""
        climber = self.climber
        start = climber.climb()
        if start.sharp or (climber.is_loose and self._settled_by_count(FEW_CLASSES)):
            return self._winner()
        if self.runs:
            climber.search.load(start.labels)
        climber.try_each_start()
        if not self._settled_by_count(MOST_COUNTED):
            self._take_turns()
            if len(self.runs) > 1 and (best := max(self.runs, key=evidence_of)) is not self.runs[0]:
                self.runs.append(self.passing.split_sparse(best, self.most))
        return self._winner()


def _allow_for_degrees(climber: Climber, plain: Found, seed: object) -> Found:
    """If a model in which items differ in degree has more evidence, its answer."""
    search = climber.search
    if (uneven := degree_evidence(search.relation.degrees)) < _UNEVEN:
        return plain
    weighed = Climber(Search(search.relation, seed, search.team, by_degree=True))
    weighed.search.load(climber.best.labels)
    if max(weighed.climb().evidence, 0) + uneven < climber.best.evidence - _UNEVEN:
        return plain  # the classes themselves explain the degrees
    other = _Contest(weighed).decide()
    return other if max(evidence_of(other), 0) + uneven > evidence_of(plain) else plain


def _no_classes(search: Search) -> Found:
    """One class or all singletons, whichever needs fewer flips."""
    labels = np.arange(search.n) * (2 * search.links <= search.seen)
    return Found(labels, 0.0, partial(np.zeros, search.n))


def _is_matching(search: Search, flips: int) -> bool:
    """Chance explains a few isolated links as well as classes do, but they are seldom noise."""
    n, links = search.n, search.links
    isolated = 2 * links <= max(n / 3, n - 4 * math.sqrt(2 * n))
    return flips * (3 if isolated or n < 12 else 8) <= min(links, search.seen - links)


def most_likely(relation: Relation, seed: object, team: Team, p: float | None = None) -> Found:
    """The classes with most evidence. If none beat chance, there are no classes."""
    search = Search(relation, seed, team)
    climber = Climber(search, p)
    clean, start = start_climb(*search.work, climber.totals), search.partition()
    if clean:
        if relation.complete:
            return Found(search.state.labels, None, partial(np.ones, search.n))
        if climber.climb().evidence > CLAIM:  # no pair contradicts it, but few may bear it out
            return from_peak(climber)
    best = _Contest(climber).decide()
    if not climber.best.sharp and p is None and relation.complete and search.links < 2**30:
        best = _allow_for_degrees(climber, best, seed)
    if evidence_of(best) > CLAIM:
        return best
    if _is_matching(search, start.flips(search.links)):
        return Found(start.labels, None, partial(np.zeros, search.n))
    return _no_classes(search)
