"""Each item's chance of each class, by passing messages while the rates and shares are learnt."""

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import gammaln

from unflip.arrays import Array, column_sums
from unflip.memory import require_memory
from unflip.methods.inference.item_messages import ItemMessages, softness
from unflip.methods.inference.link_messages import Graph, LinkMessages, list_pairs
from unflip.methods.inference.posterior import PairCounts, fit_rates, fit_state
from unflip.methods.search.local import Search
from unflip.methods.search.moves import Weights
from unflip.relations.labels import renumber
from unflip.relations.products import Product

SOLID = 100  # evidence for each class, under which other answers may be as good
_DISTINCT = 0.25  # the likeness of two classes, up to which neither doubles the other
_MISFIT = 3.0  # standard deviations
_GAIN = 3.0  # evidence
_FEW_LINKS = 48  # for each item, on average
_FEW_PAIRS = 0.12  # the share that are linked
_TINY = 5e5  # n²·k, up to which every pair has its messages
_FAINT = 0.15  # the weight of an unlisted pair, up to which one field serves for them all
_LEAST_SIGNAL = 1.3
_STEADYING = 60  # items that each class is taken to have, beside its own
_MOST_SWEEPS = 120
_SETTLED = 3e-4  # the mean change of an item's marginals in a sweep
_DOUBT = 0.2  # in the labels that a run starts from
_TABLES = 8  # of items by classes, which the spectrum and a run hold at once


class Beliefs(NamedTuple):
    marginals: Array
    evidence: float  # summed over partitions

    @property
    def labels(self) -> Array:
        return self.marginals.argmax(axis=1)

    @property
    def classes(self) -> int:
        return self.marginals.shape[1]


def _log_shares_prior(sizes: Array, n: int) -> float:
    """What the fitted shares cost, as drawn from a flat law or as all equal, whichever is less."""
    flat = gammaln(sizes.size) + gammaln(sizes + 1).sum() - gammaln(n + sizes.size)
    return max(flat, -n * math.log(sizes.size)) - sizes @ np.log(np.maximum(sizes, 1e-9) / n)


def _likeness(marginals: Array) -> Array:
    """For two classes, near 1 if the first doubles the second, and 2 if it is nearly empty."""
    sizes, shared = column_sums(marginals), marginals.T @ marginals
    alike = shared / shared.diagonal()[:, None] * np.minimum(sizes[:, None] / sizes, 1)
    alike[sizes < 1.5] = 2
    np.fill_diagonal(alike, 0)
    return alike


def _merges(marginals: Array) -> Array:
    """Each class's number, once the likeliest double and any near-certain ones have been merged."""
    alike = _likeness(marginals)
    into, targets, left = np.arange(len(alike)), set[int](), len(alike)
    for label in np.argsort(-alike.max(axis=1), kind="stable").tolist():
        other = int(alike[label].argmax())
        free = into[other] == other and label not in targets and left > 2
        if free and alike[label, other] > (0.8 if targets else 0.1):
            into[label], left = other, left - 1
            targets.add(other)
    return np.unique(into, return_inverse=True)[1]


class Passing:
    """Runs of message passing on the relation of one search."""

    def __init__(self, search: Search, totals: PairCounts) -> None:
        self.search, self.totals, n = search, totals, search.n
        listed = 2 * (search.links + search.gaps) / n
        self.on_links = bool(totals.squares) or listed <= min(_FEW_LINKS, _FEW_PAIRS * n)
        self._graphs: dict[bool, Graph] = {}

    @cached_property
    def products(self) -> list[Product]:
        return [Product(layer) for layer in self.search.relation.layers]

    def require_memory(self, classes: int) -> None:
        """Refuse, before any is taken, a number of classes whose messages will not fit."""
        n, entries = self.search.n, 2 * (self.search.links + self.search.gaps) * self.on_links
        need = classes * (8 * _TABLES * n + 4 * entries)
        require_memory(need, f"passing messages for {classes} classes of {n:,} items")

    def _passer(self, marginals: Array, weights: Weights) -> LinkMessages | ItemMessages:
        n, classes = marginals.shape
        tiny = n * n * classes <= _TINY and not self.totals.squares
        if not tiny and not self.on_links:
            return ItemMessages(self.search, marginals, self.products)
        all_pairs = tiny and bool(self.totals.complete)
        all_pairs &= not self.on_links or weights.pair > _FAINT
        if all_pairs not in self._graphs:
            self._graphs[all_pairs] = list_pairs(self.search, all_pairs)
        return LinkMessages(self.search, marginals, self._graphs[all_pairs])

    def _weakest(self, classes: int) -> Weights:
        """The weights of equal classes that can just be detected."""
        totals, search = self.totals, self.search
        rate = search.links / max(search.seen, 1)
        excess = math.sqrt(_LEAST_SIGNAL * search.n / max(2 * search.links, 1) * (1 - rate))
        inner = min(search.links * (1 + (classes - 1) * excess) / classes, 0.9 * search.links)
        inner = min(inner, 0.9 * search.seen / classes)
        gaps = (search.seen / classes - inner) * (1 - totals.complete)
        return fit_rates(totals, inner, gaps, totals.pairs / classes)[1]

    def run(self, labels: Array, classes: int, firm: bool = False) -> Beliefs:
        """From these labels, of which any from `classes` on say nothing.

        If `firm`, the classes are known to be there, so the rates do not fade to say nothing.
        """
        search, n = self.search, self.search.n
        search.load(labels, classes)
        weights, weakest = fit_state(search.state, self.totals)[1], self._weakest(classes)
        start = np.vstack([np.eye(classes) * (1 - _DOUBT), np.zeros(classes)])
        start += (1 - start.sum(axis=1, keepdims=True)) / classes
        passer, soft = self._passer(start.take(np.minimum(labels, classes), axis=0), weights), 1.0
        late, change = np.zeros((n, classes)), math.inf
        for sweep in range(_MOST_SWEEPS):
            weights = weakest if firm and weights.link < weakest.link else weights
            # Soft marginals say little of the shares, which would drift until one class held all.
            before, steady = passer.marginals.copy(), 2 + _STEADYING * soft
            log_shares = np.log((column_sums(before) + steady) / (n + steady * classes))
            rough = change > 4 * _SETTLED and sweep < _MOST_SWEEPS - 2
            links, gaps, inside, log_z = passer.sweep(weights, log_shares, rough).tolist()
            links, gaps = min(max(links, 0.0), search.links), min(max(gaps, 0.0), search.gaps)
            log_z -= weights.link * links + weights.gap * gaps - weights.pair * inside
            gain, weights = fit_rates(self.totals, float(links), float(gaps), inside)
            soft = softness(passer.marginals[:: 1 + n // 2000])
            if (change := abs(passer.marginals - before).sum() / n) < _SETTLED and not rough:
                late = passer.marginals
                break
            if sweep >= _MOST_SWEEPS // 2:  # messages that never settle are averaged
                late += passer.marginals / (_MOST_SWEEPS // 2)
        sizes = column_sums(passer.marginals)
        log_z += sizes @ (np.log(np.maximum(sizes, 1e-9) / n) - log_shares)
        orders = (1 - math.sqrt(soft)) * math.lgamma((sizes > 0.5).sum() + 1)
        return Beliefs(late, float(gain + log_z + _log_shares_prior(sizes, n) + orders))

    def _too_sparse(self, beliefs: Beliefs) -> Array:
        """Whether each item is in a class that has too few links to be one class."""
        self.search.load(beliefs.labels)
        partition = self.search.partition()
        return (partition.misfits > _MISFIT)[partition.labels]

    def is_clear(self, beliefs: Beliefs) -> bool:
        """Whether each class has much evidence, and none is empty, a double, or really two."""
        if beliefs.evidence < SOLID * beliefs.classes or self.totals.squares:
            return False
        distinct = _likeness(beliefs.marginals).max() <= _DISTINCT
        return distinct and not self._too_sparse(beliefs).any()

    def split_sparse(self, beliefs: Beliefs, most: float) -> Beliefs:
        """Halve the classes that have too few links, at random, for as long as that gains."""
        while beliefs.evidence > 0 and not self.totals.squares:
            leaving = self._too_sparse(beliefs) & (self.search.random(self.search.n) < 0.5)
            labels = renumber(beliefs.labels + beliefs.classes * leaving)
            if not leaving.any() or (classes := int(labels.max()) + 1) > most:
                break
            split = self.merge_alike(self.run(labels, classes))
            if split.evidence < beliefs.evidence + _GAIN:
                break
            beliefs = split
        return beliefs

    def merge_alike(self, beliefs: Beliefs) -> Beliefs:
        """Drop classes that are nearly empty or that double another, for as long as that gains."""
        while (classes := beliefs.classes) > 2:
            into = _merges(beliefs.marginals)
            if (kept := int(into.max()) + 1) == classes:
                break
            merged = self.run((beliefs.marginals @ np.eye(kept)[into]).argmax(axis=1), kept)
            if merged.evidence < beliefs.evidence - 0.5:
                break
            beliefs = merged
        return beliefs
