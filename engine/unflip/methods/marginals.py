"""Each item's chance of each class, by passing messages while the rates and shares are learnt."""

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import gammaln

from unflip.arrays import Array
from unflip.methods.item_messages import ItemMessages
from unflip.methods.link_messages import LinkMessages
from unflip.methods.moves import Weights
from unflip.methods.posterior import Totals, fit_rates, fit_state
from unflip.methods.search import Search
from unflip.relations.products import Product

_FEW_LINKS = 48  # for each item, on average
_FEW_PAIRS = 0.12  # the share that are linked
_MOST_SWEEPS = 150
_SETTLED = 3e-4  # the mean change of an item's marginals in a sweep
_DOUBT = 0.2  # in the labels that a run starts from


class Beliefs(NamedTuple):
    marginals: Array
    evidence: float  # summed over partitions

    @property
    def labels(self) -> Array:
        return self.marginals.argmax(axis=1)


def _independent(totals: Totals, weights: Weights, same: float, exact: tuple[bool, bool]) -> Array:
    """What `sweep` returns if nothing is known of any item, and two share a class with chance
    `same`. The listed pairs, and the others, are each taken exactly or by their mean field."""
    counts = np.array([totals.links, totals.gaps, totals.pairs - totals.links - totals.gaps])
    logs = np.array([weights.link, weights.gap, 0]) - weights.pair * exact[1]
    boosts = np.expm1(logs) * same
    inner = counts * ((same + boosts) / (1 + boosts) if exact[0] else same)
    log_z = counts @ (np.log1p(boosts) if exact[0] else logs * same)
    if exact[1]:
        return np.array([inner[0], inner[1], inner.sum(), log_z])
    inside = totals.pairs * same
    return np.array([inner[0], inner[1], inside, log_z - weights.pair * inside])


def _log_shares_prior(sizes: Array, n: int) -> float:
    """What the fitted shares cost, as drawn from a flat law or as all equal, whichever is less."""
    flat = gammaln(sizes.size) + gammaln(sizes + 1).sum() - gammaln(n + sizes.size)
    return max(flat, -n * math.log(sizes.size)) - sizes @ np.log(np.maximum(sizes, 1e-9) / n)


class Passing:
    """Runs of message passing on the relation of one search."""

    def __init__(self, search: Search, totals: Totals) -> None:
        self.search, self.totals, n = search, totals, search.n
        listed = 2 * (search.links + search.gaps) / n
        self.on_links = bool(totals.squares) or listed <= min(_FEW_LINKS, _FEW_PAIRS * n)

    @cached_property
    def products(self) -> list[Product]:
        return [Product(layer) for layer in self.search.relation._layers]

    def _reaction(self, marginals: Array, weights: Weights) -> tuple[Array, float]:
        """What the mean fields leave out of a sweep's figures, and how soft the marginals are."""
        shares = marginals.mean(axis=0)
        covariance = np.diag(shares) - marginals.T @ marginals / len(marginals)
        softness = (covariance**2).sum() / (
            ((np.diag(shares) - np.outer(shares, shares)) ** 2).sum() + 1e-12
        )
        if self.totals.squares:
            return np.zeros(4), softness
        whole, part = (
            _independent(self.totals, weights, shares @ shares, exact)
            for exact in ((True, True), (self.on_links, False))
        )
        return softness * (whole - part), softness

    def run(self, labels: Array, classes: int, sweeps: int = _MOST_SWEEPS) -> Beliefs:
        """From these labels, of which any from `classes` on say nothing."""
        search, n = self.search, self.search.n
        search.load(np.where(labels < classes, labels, classes + np.arange(n)))
        weights = fit_state(search.state, self.totals)[1]
        start = np.vstack([np.eye(classes) * (1 - _DOUBT), np.zeros(classes)])
        start += (1 - start.sum(axis=1, keepdims=True)) / classes
        start = start[np.minimum(labels, classes)]
        passer = (
            LinkMessages(search, start)
            if self.on_links
            else ItemMessages(search, start, self.products)
        )
        for _ in range(sweeps):
            before = passer.marginals.copy()
            log_shares = np.log((before.sum(axis=0) + 2) / (n + 2 * classes))
            figures = passer.sweep(weights, log_shares)
            reaction, softness = self._reaction(passer.marginals, weights)
            links, gaps, inside, log_z = (figures + reaction).tolist()
            links, gaps = min(max(links, 0.0), search.links), min(max(gaps, 0.0), search.gaps)
            log_z -= weights.link * links + weights.gap * gaps - weights.pair * inside
            gain, weights = fit_rates(self.totals, float(links), float(gaps), inside)
            if abs(passer.marginals - before).sum() < _SETTLED * n:
                break
        sizes = passer.marginals.sum(axis=0)
        log_z += sizes @ (np.log(np.maximum(sizes, 1e-9) / n) - log_shares)
        orders = (1 - min(softness, 1)) * math.lgamma((sizes > 0.5).sum() + 1)
        return Beliefs(passer.marginals, gain + log_z + _log_shares_prior(sizes, n) + orders)
