"""For each item of an answer, the chance that its class is right."""

import numpy as np

from unflip.analysis.errors import match_items
from unflip.arrays import Array
from unflip.methods.inference.marginals import SOLID, Beliefs, Passing
from unflip.methods.inference.spectrum import MOST_COUNTED
from unflip.methods.search.local import Search
from unflip.methods.search.moves import Weights

_WARMING = 8
_DRAWS = 40
_AS_LIKELY = 4  # the error in a run's evidence, beside a share of it
_MORE_CLASSES = (1, 1.3, 1.6, 2, 3, 4, 6)


def sampled_confidence(search: Search, labels: Array, weights: Weights) -> Array:
    """The share of Gibbs draws from the posterior in which each item is rightly placed."""
    search.load(labels)
    search.move_items(weights, np.ones(_WARMING))
    right = np.zeros(labels.size)
    for _ in range(_DRAWS):
        search.move_items(weights, np.ones(1))
        right += match_items(search.state.labels, labels)
    placed = search.relation.complete | (search.relation.degrees > 0)  # or it may be anywhere
    return placed * right / _DRAWS


def passed_confidence(passing: Passing, beliefs: Beliefs, told: bool) -> Array:
    """The largest marginal. With little evidence, other answers are as likely as this one, so
    fresh runs have their say, and unless the number of classes was `told`, runs with more."""
    from scipy.optimize import linear_sum_assignment

    (n, classes), labels = beliefs.marginals.shape, beliefs.labels
    chances = [beliefs.marginals.max(axis=1)] * 2  # this answer has most evidence
    for factor in _MORE_CLASSES if beliefs.evidence < SOLID * classes else ():
        count = (
            classes if told else max(min(round(factor * classes), n // 4, MOST_COUNTED), classes)
        )
        fresh = passing.run((count * passing.search.random(n)).astype(np.int32), count, firm=True)
        if fresh.evidence > beliefs.evidence - _AS_LIKELY - abs(beliefs.evidence) / 10:
            shared = np.eye(classes)[labels].T @ fresh.marginals
            partners = linear_sum_assignment(shared, maximize=True)[1]
            chances.append(fresh.marginals[np.arange(n), partners[labels]])
    return np.mean(chances, axis=0)
