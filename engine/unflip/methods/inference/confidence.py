"""For each item of an answer, the chance that its class is right.

That is the share of draws from the posterior that place it so, under the best matching.
"""

import numpy as np

from unflip.analysis.errors import match_items
from unflip.arrays import Array
from unflip.methods.inference.fits import Fit
from unflip.methods.search.local import Search
from unflip.methods.search.moves import Weights

_DRAWS = 40
_AS_LIKELY = 4  # the error in a run's evidence, beside a share of it
_MORE_CLASSES = (1, 1.3, 1.6, 2, 3, 4, 6)


def _pick(search: Search, weights: Array, count: int) -> Array:
    return np.searchsorted(total := weights.cumsum(), search.random(count) * total[-1])


def _join_unlinked(search: Search, weights: Weights) -> Array:
    """The held labels, after lone items have had their chance of a class with no link to them."""
    labels, sizes, _, _ = search.partition()
    alone, logs = np.flatnonzero(sizes[labels] == 1), search.state.logs
    odds = (
        logs[sizes + 1] - logs[sizes] - weights.opening - weights.pair * sizes * (not weights.own)
    )
    odds = np.exp(np.minimum(odds, 50)) * (sizes > 0) / (1 + (sizes == 1))
    picked = _pick(search, np.r_[odds, 1], alone.size)
    labels[alone] = np.where(picked < sizes.size, picked, labels[alone])
    return labels


def of_partition(fit: Fit, labels: Array) -> Array:
    search, weights = fit.fitter.search.with_prior(fit.logs), fit.fitter.weigh(labels)[1]
    if fit.logs is not None:
        weights = weights._replace(opening=np.log(np.sum(np.bincount(labels) == 1) + 0.5))
    search.move_items(weights, np.ones(_DRAWS // 5))
    right = np.zeros(labels.size)
    for _ in range(_DRAWS):
        search.move_items(weights, np.ones(1))
        right += match_items(_join_unlinked(search, weights), labels)
    return right / _DRAWS


def of_no_classes(search: Search, labels: Array) -> Array:
    """Nothing was learnt, so the draws are from a Chinese restaurant, by breaking a stick."""
    right = 0.0
    for _ in range(_DRAWS):
        shares = -np.diff(search.random(_DRAWS).cumprod(), prepend=1)
        right += match_items(_pick(search, shares, search.n), labels).mean()
    return np.full(search.n, right / _DRAWS)


def _of_marginals(fit: Fit, marginals: Array, told: bool) -> Array:
    """The largest marginal. With little evidence, other answers are as likely as this one, so
    fresh runs have their say, and unless the number of classes was `told`, runs with more."""
    from scipy.optimize import linear_sum_assignment

    (n, classes), labels, passing = marginals.shape, fit.labels, fit.fitter.passing
    chances = [marginals.max(axis=1)] * 2  # this answer has most evidence
    most = classes if told else max(min(n // 4, passing.most_classes), classes)
    for factor in _MORE_CLASSES if fit.is_weak else ():
        count = min(round(factor * classes), most)
        fresh, evidence = passing.run((count * passing.search.random(n)).astype(int), count, True)
        if evidence > fit.evidence - _AS_LIKELY - abs(fit.strength) / 10:
            partners = linear_sum_assignment(np.eye(classes)[labels].T @ fresh, maximize=True)[1]
            chances.append(fresh[np.arange(n), partners[labels]])
    return np.mean(chances, axis=0)


def of_fit(fit: Fit, labels: Array, loose: Array, told: int) -> Array:
    """`labels` are the fit's, but for the `loose` items."""
    if fit.marginals is None:
        return of_partition(fit, labels)
    chances = _of_marginals(fit, fit.marginals, told > 0)
    return np.where(loose, of_partition(fit, labels), chances) if loose.any() else chances
