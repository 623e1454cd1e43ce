"""`likelihood`, which is told nothing, and `belief`, which is told the number of classes.

Both first climb to a most probable partition, and stop there if it is sharp. Near the limit of
detection no one partition is probable, though their sum is, so they go on to pass messages.
"""

import math
from collections.abc import Iterator
from functools import partial

import numpy as np

from unflip.arrays import Array
from unflip.methods.climbing import NEVER, Climber, start_climb
from unflip.methods.confidence import sampled_confidence
from unflip.methods.hints import Found
from unflip.methods.marginals import Beliefs, Passing
from unflip.methods.posterior import degree_evidence
from unflip.methods.search import Search
from unflip.methods.spectrum import Spectrum
from unflip.relations.relation import Relation
from unflip.team import Team

MAX_CLASSES = 256  # for messages
CLAIM = 2.0  # the evidence from which there are classes; fitting gains a little on pure noise
_MOST_COUNTED = 128  # classes, when their number is not told
_MOST_MESSAGES = 2e8  # numbers, likewise


def _by_size(labels: Array) -> tuple[Array, Array]:
    """Labels that count from the largest class, and the sizes."""
    sizes = np.bincount(labels)
    order = np.argsort(-sizes, kind="stable")
    return np.argsort(order, kind="stable")[labels], sizes[order]


def _from_peak(climber: Climber) -> Found:
    labels, evidence, weights, _ = climber.best
    return Found(labels, evidence, partial(sampled_confidence, climber.search, labels, weights))


def _from_beliefs(beliefs: Beliefs) -> Found:
    return Found(beliefs.labels, beliefs.evidence, partial(beliefs.marginals.max, axis=1))


def _climb_from_each_start(climber: Climber) -> None:
    climber.refine()
    if not climber.best.sharp and climber.totals.links < 0.2 * climber.totals.pairs:
        climber.loosen()
    search = climber.search
    if not climber.best.sharp and not climber.totals.squares and search.links > 8 * search.n:
        climber.soften()


def _merge_alike(passing: Passing, beliefs: Beliefs) -> Beliefs:
    """Drop classes that are nearly empty or that double another, for as long as that gains."""
    while (classes := beliefs.marginals.shape[1]) > 2:
        marginals, sizes = beliefs.marginals, beliefs.marginals.sum(axis=0)
        shared = marginals.T @ marginals
        alike = shared / shared.diagonal()[:, None] * np.minimum(sizes[:, None] / sizes, 1)
        alike[sizes < 1.5] = 2
        np.fill_diagonal(alike, 0)
        into, used = np.arange(classes), np.zeros(classes, bool)
        for label in np.argsort(-alike.max(axis=1), kind="stable"):
            other = alike[label].argmax()
            if alike[label, other] > (0.8 if used.any() else 0.1) and into[other] == other:
                if not used[label] and (into == np.arange(classes)).sum() > 2:
                    into[label], used[other] = other, True
        kept, into = np.unique(into, return_inverse=True)
        if kept.size == classes:
            break
        merged = passing.run((marginals @ np.eye(kept.size)[into]).argmax(axis=1), kept.size)
        if merged.evidence < beliefs.evidence - 0.5:
            break
        beliefs = merged
    return beliefs


def _candidates(climber: Climber) -> Iterator[Found]:
    """Answers under one model, of which the evidence picks one."""
    search = climber.search
    _climb_from_each_start(climber)
    passing, n = Passing(search, climber.totals), search.n
    most = min(
        _MOST_COUNTED,
        _MOST_MESSAGES / (2 * (search.links + search.gaps) * passing.on_links + 10 * n),
    )

    def countable() -> bool:
        sizes = _by_size(climber.best.labels)[1]
        return climber.best.evidence < n / 4 or sizes[: int(most)].sum() > 0.6 * n

    counted = None
    if not climber.best.sharp and countable():
        labels = Spectrum(search, passing.products).labels(most=most)
        if labels is not None:
            counted = _merge_alike(passing, passing.run(labels, max(labels.max() + 1, 2)))
            yield _from_beliefs(counted)
            if counted.evidence > 0:
                search.load(counted.labels)
                climber.refine()
    if (
        counted is None
        or counted.evidence <= max(climber.best.evidence + n / 20, CLAIM)
        or counted.marginals.shape[1] > n / 50
    ):
        climber.stir()
    yield _from_peak(climber)
    labels, sizes = _by_size(climber.best.labels)
    classes = int((sizes >= max(2, min(sizes[0] / 8, 10))).sum())
    if not climber.best.sharp and climber.best.evidence > -10 and 2 <= classes <= most:
        yield _from_beliefs(_merge_alike(passing, passing.run(labels, classes)))


def _no_classes(search: Search) -> Found:
    """One class or all singletons, whichever needs fewer flips."""
    labels = np.arange(search.n) * (2 * search.links <= search.seen)
    return Found(labels, 0.0, partial(np.zeros, search.n))


def _is_matching(search: Search, flips: int) -> bool:
    """Chance explains a few isolated links as well as classes do, but they are seldom noise."""
    n, links = search.n, search.links
    isolated = 2 * links <= max(n / 3, n - 4 * math.sqrt(2 * n))
    return flips * (3 if isolated else 8) <= min(links, search.seen - links)


def most_likely(relation: Relation, seed: object, team: Team, p: float | None = None) -> Found:
    """The classes with most evidence. If none beat chance, there are no classes."""
    search = Search(relation, seed, team)
    climber = Climber(search, p)
    if start_climb(*search.work, climber.totals):
        return Found(search.state.labels, None, partial(np.ones, search.n))
    start = search.partition()
    best = max(_candidates(climber), key=lambda found: found.evidence or 0)
    if not climber.best.sharp and p is None and relation._gaps is None and search.links < 2**30:
        uneven = degree_evidence(relation._degrees)
        if uneven > 10:
            weighed = Search(relation, seed, team, by_degree=True)
            weighed.load(climber.best.labels)
            other = max(_candidates(Climber(weighed)), key=lambda found: found.evidence or 0)
            if max(other.evidence or 0, 0) + uneven > (best.evidence or 0):
                best = other
    if (best.evidence or 0) > CLAIM:
        return best
    if _is_matching(search, start.flips(search.links)):
        search.load(start.labels)
        climber.best = climber.best._replace(labels=start.labels, weights=climber.fit()[1])
        return _from_peak(climber)._replace(evidence=None)
    return _no_classes(search)


def _keep_largest(climber: Climber, classes: int) -> Found:
    """For more classes than messages can hold: the items of the smallest join the others."""
    search, (labels, _) = climber.search, _by_size(climber.best.labels)
    for _ in range(3):
        search.load(np.where(labels < classes, labels, classes + np.arange(search.n)))
        search.move_items(climber.best.weights._replace(opening=NEVER))
        labels = _by_size(search.state.labels)[0]
    climber.best = climber.best._replace(labels=np.minimum(labels, classes - 1))
    return _from_peak(climber)._replace(evidence=None)


def told_classes(
    relation: Relation, classes: int, seed: object, team: Team, p: float | None = None
) -> Found:
    """The likeliest class of each item, among this many."""
    if classes == 1:
        return Found(np.zeros(relation.n, np.int32), None, partial(np.ones, relation.n))
    search = Search(relation, seed, team)
    climber = Climber(search, p)
    start_climb(*search.work, climber.totals)
    _climb_from_each_start(climber)
    if classes > search.n / 50 or classes > MAX_CLASSES:
        climber.stir()
    labels, sizes = _by_size(climber.best.labels)
    if climber.best.sharp and np.count_nonzero(sizes) == classes:
        return _from_peak(climber)
    if classes > MAX_CLASSES:
        return _keep_largest(climber, classes)
    passing = Passing(search, climber.totals)
    runs = [passing.run(Spectrum(search, passing.products).labels(classes), classes, firm=True)]
    if runs[0].evidence > 0 and classes > 2:
        search.load(runs[0].labels)
        climber.refine()
    if climber.best.evidence > -10:
        runs.append(passing.run(_by_size(climber.best.labels)[0], classes, firm=True))
    return _from_beliefs(max(runs, key=lambda beliefs: beliefs.evidence))
