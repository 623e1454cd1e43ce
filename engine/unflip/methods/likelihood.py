"""`likelihood`, which is told nothing, and `belief`, which is told the number of classes.

Both first climb to a most probable partition, and stop there if it is sharp. Near the limit of
detection no one partition is probable, though their sum is, so they go on to pass messages.
"""

import math
from functools import partial

import numpy as np

from unflip.analysis.errors import match_items
from unflip.arrays import Array
from unflip.methods.climbing import NEVER, Climber, start_climb
from unflip.methods.confidence import passed_confidence, sampled_confidence
from unflip.methods.hints import MAX_TOLD_CLASSES, Found
from unflip.methods.marginals import Beliefs, Passing
from unflip.methods.posterior import degree_evidence
from unflip.methods.search import Search
from unflip.methods.spectrum import MOST_COUNTED, Spectrum
from unflip.relations.relation import Relation
from unflip.team import Team

CLAIM = 2.5  # the evidence from which there are classes; fitting gains a little on pure noise
_MOST_MESSAGES = 2e8  # numbers, when the classes are not told
_WEAK = 100  # evidence for each class, under which more may be hidden
_CERTAIN = 0.999
_MOST_TURNS = 4  # of climbing and passing messages
_FRAGMENTS = 30  # items
_UNEVEN = 10  # evidence, from which degrees are worth a model of their own


def _by_size(labels: Array) -> tuple[Array, Array]:
    """Labels that count from the largest class, and the sizes."""
    sizes = np.bincount(labels)
    order = np.argsort(-sizes, kind="stable")
    return np.argsort(order, kind="stable")[labels], sizes[order]


def _large_classes(labels: Array) -> tuple[Array, int]:
    """Labels that start from the large classes, and their number. Many fragments, which may be
    all that is seen of a sparse class, count as one more."""
    labels, sizes = _by_size(labels)
    classes = int((sizes >= max(2, min(sizes[0] / 8, 10))).sum())
    if sizes[classes:].sum() > max(_FRAGMENTS, sizes[0] / 50):
        return np.minimum(labels, classes), classes + 1
    return labels, classes


def _evidence(answer: Found | Beliefs) -> float:
    return answer.evidence or 0.0


def _from_peak(climber: Climber) -> Found:
    labels, evidence, weights, _, logs = climber.best
    search = climber.search.with_prior(logs)
    return Found(labels, evidence, partial(sampled_confidence, search, labels, weights))


def _from_beliefs(passing: Passing, beliefs: Beliefs, told: bool) -> Found:
    confidence = partial(passed_confidence, passing, beliefs, told)
    return Found(beliefs.labels, beliefs.evidence, confidence)


def _climb_from_each_start(climber: Climber) -> None:
    climber.refine()
    if not climber.best.sharp and climber.totals.links < 0.2 * climber.totals.pairs:
        climber.loosen()
    search = climber.search
    if not climber.best.sharp and not climber.totals.squares and search.links > 8 * search.n:
        climber.soften()


def _count_classes(passing: Passing, most: float) -> Beliefs | None:
    """From as many classes as the spectrum shows. Weak ones hide in it, so more are tried."""
    spectrum = Spectrum(passing.search, passing.products)
    if (classes := spectrum.count_classes(most)) is None:
        return None
    best = passing.merge_alike(passing.run(spectrum.labels(classes), classes))
    weak = 0 < best.evidence < _WEAK * classes
    while weak and (classes := math.ceil(1.4 * classes)) <= min(most, passing.search.n / 3):
        more = passing.run(spectrum.labels(classes), classes)
        weak, best = more.evidence > best.evidence, max(best, more, key=_evidence)
    return best


def _best_answer(climber: Climber) -> Found:
    """Under one model: of the peaks and the runs of message passing, the one with most evidence."""
    _climb_from_each_start(climber)
    search, runs = climber.search, list[Beliefs]()
    passing, n = Passing(search, climber.totals), search.n
    numbers = 2 * (search.links + search.gaps) * passing.on_links + 10 * n  # for each class
    most = min(MOST_COUNTED, _MOST_MESSAGES / numbers)
    many = (
        climber.best.evidence > n / 4
        and _by_size(climber.best.labels)[1][: int(most)].sum() < 0.6 * n
    )
    if not climber.best.sharp and not many and (counted := _count_classes(passing, most)):
        runs.append(counted)
        if counted.evidence > 0:
            search.load(counted.labels)
            climber.refine()
    for _ in range(_MOST_TURNS):
        climber.stir()
        labels, classes = _large_classes(climber.best.labels)
        known = runs and match_items(runs[-1].labels, labels).mean() > _CERTAIN
        if climber.best.sharp or known or climber.best.evidence < -10 or not 2 <= classes <= most:
            break
        runs.append(passing.merge_alike(passing.run(labels, classes)))
        if len(runs) < 2 or runs[-1].evidence < runs[-2].evidence + _WEAK:
            break
        search.load(runs[-1].labels)  # that found a class, so there may be more
        climber.refine()
    best = max(runs, key=_evidence, default=None)
    if best and best.evidence > 0 and best.marginals.max(axis=1).mean() > _CERTAIN:
        search.load(best.labels)  # it is one partition, so it is judged as the others are
        climber.climb()
        best = None
    climber.learn_sizes()
    if best and best.evidence > climber.best.evidence:
        return _from_beliefs(passing, best, told=False)
    return _from_peak(climber)


def _allow_for_degrees(climber: Climber, plain: Found, seed: object) -> Found:
    """If a model in which items differ in degree has more evidence, its answer."""
    search = climber.search
    if (uneven := degree_evidence(search.relation._degrees)) < _UNEVEN:
        return plain
    weighed = Climber(Search(search.relation, seed, search.team, by_degree=True))
    weighed.search.load(climber.best.labels)
    if max(weighed.climb().evidence, 0) + uneven < climber.best.evidence - _UNEVEN:
        return plain  # the classes themselves explain the degrees
    other = _best_answer(weighed)
    return other if max(_evidence(other), 0) + uneven > _evidence(plain) else plain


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
            return _from_peak(climber)
    best = _best_answer(climber)
    if not climber.best.sharp and p is None and relation.complete and search.links < 2**30:
        best = _allow_for_degrees(climber, best, seed)
    if _evidence(best) > CLAIM:
        return best
    if _is_matching(search, start.flips(search.links)):
        return Found(start.labels, None, partial(np.zeros, search.n))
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
    if classes > search.n / 50 or classes > MAX_TOLD_CLASSES:
        climber.stir()
    if climber.best.sharp and np.unique(climber.best.labels).size == classes:
        return _from_peak(climber)
    if classes > MAX_TOLD_CLASSES:
        climber.learn_sizes()
        return _keep_largest(climber, classes)
    passing = Passing(search, climber.totals)
    runs = [passing.run(Spectrum(search, passing.products).labels(classes), classes, firm=True)]
    if runs[0].evidence > 0 and classes > 2:
        search.load(runs[0].labels)
        climber.refine()
    if climber.best.evidence > -10 and not match_items(runs[0].labels, climber.best.labels).all():
        runs.append(passing.run(_by_size(climber.best.labels)[0], classes, firm=True))
    return _from_beliefs(passing, max(runs, key=_evidence), told=True)
