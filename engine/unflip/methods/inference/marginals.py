"""Each item's chance of each class, by passing messages while the rates and shares are learnt."""

import math
from functools import cached_property, partial
from typing import Any

import numpy as np
from scipy.special import entr

from unflip.arrays import Array, column_sums
from unflip.memory import require_memory
from unflip.methods.inference.evidence import PairCounts, crowding, fit_rates, log_prior
from unflip.methods.inference.item_messages import ItemMessages, softness
from unflip.methods.inference.link_messages import Expected, Graph, LinkMessages, list_pairs
from unflip.methods.inference.spectrum import MOST_COUNTED
from unflip.methods.search.local import Search
from unflip.methods.search.moves import Weights, own_rate
from unflip.relations.products import Product

_MOST_MESSAGES = 2e8  # numbers
_FEW_LINKS = 48  # for each item, on average
_FEW_PAIRS = 0.12  # the share that are linked
_TINY = 5e5  # n²·k, up to which every pair has its messages
_FAINT = 0.15  # the weight of an unlisted pair, up to which one field serves for them all
_LEAST_SIGNAL = 1.3
_STEADYING = 60  # items that each class is taken to have, beside its own
_MOST_SWEEPS = 120
_SETTLED = 3e-4  # the mean change of an item's marginals in a sweep
_DOUBT = 0.2  # in the labels that a run starts from


class Passing:
    """Runs of message passing on the relation of one search."""

    def __init__(self, search: Search, totals: PairCounts) -> None:
        self.search, self.totals, n = search, totals, search.n
        listed = 2 * (search.links + search.gaps)
        self._on_links = bool(totals.mass) or listed <= min(_FEW_LINKS, _FEW_PAIRS * n) * n
        self._numbers = listed * self._on_links + 16 * n  # of four bytes, for each class
        self.most_classes = min(int(_MOST_MESSAGES / self._numbers), MOST_COUNTED)
        self._graphs: dict[bool, Graph] = {}

    @cached_property
    def products(self) -> list[Product]:
        return [Product(layer) for layer in self.search.relation.layers]

    def require_memory(self, classes: int) -> None:
        """Refuse, before any is taken, a number of classes whose messages will not fit."""
        job = f"passing messages for {classes} classes of {self.search.n:,} items"
        require_memory(4 * classes * self._numbers, job)

    def _passer(self, marginals: Array, weights: Weights) -> LinkMessages | ItemMessages:
        n, classes = marginals.shape
        tiny = n * n * classes <= _TINY and not self.totals.mass
        if not tiny and not self._on_links:
            return ItemMessages(self.search, marginals, self.products)
        all_pairs = tiny and bool(self.totals.complete)
        all_pairs &= not self._on_links or weights.pair > _FAINT
        if all_pairs not in self._graphs:
            self._graphs[all_pairs] = list_pairs(self.search, all_pairs)
        return LinkMessages(self.search, marginals, self._graphs[all_pairs])

    def _fit(self, inside: Expected, soft: float = 1.0) -> tuple[float, Weights]:
        """As `fit_rates`. Soft marginals say little of one class, so its rate leans on all."""
        totals, pairs = self.totals, float(np.sum(inside.pairs))
        links = min(max(float(np.sum(inside.links)), 0.0), totals.links)
        gaps = min(max(float(inside.gaps), 0.0), totals.gaps)
        gain, weights = fit_rates(totals, links, gaps, pairs)
        if not weights.own:
            return gain, weights
        across, lean = -weights.pair, 1 + soft * np.mean(inside.links)
        rates: Any = (inside.links + lean) / (inside.pairs + lean * (pairs + 1) / (links + 1))
        rates = np.maximum(rates, across)
        return gain, Weights(np.log(rates / across), rates - across, 1.0, 0.0)

    def _weakest(self, classes: int) -> Weights:
        """The weights of equal classes that can just be detected."""
        totals, search = self.totals, self.search
        rate = search.links / max(search.seen, 1)
        excess = math.sqrt(_LEAST_SIGNAL * search.n / max(2 * search.links, 1) * (1 - rate))
        inner = min(search.links * (1 + (classes - 1) * excess) / classes, 0.9 * search.links)
        inner = min(inner, 0.9 * search.seen / classes)
        gaps = (search.seen / classes - inner) * (1 - totals.complete)
        return self._fit(Expected(np.array(inner), gaps, np.array(totals.pairs / classes), 0))[1]

    def pooled_weights(self) -> Weights:
        """Of the partition that the search holds, with one rate for all its classes."""
        search = self.search
        partition, masses = search.partition(), search.state.masses.astype(float)
        masses = masses if masses.size else np.ones(search.n)
        pairs = ((np.bincount(partition.labels, masses) ** 2).sum() - masses @ masses) / 2
        gaps = partition.missed.sum() * (1 - self.totals.complete)
        return self._fit(Expected(partition.inner.sum(), gaps, pairs, 0))[1]

    def _evidence(self, marginals: Array, inside: Expected, entropy: float) -> float:
        """What `fit_state` gives a partition, for the expected counts; plus the entropy.

        Soft marginals already count a partition once for each way to number its classes.
        """
        evidence = self._fit(inside)[0] + entropy
        sizes, squares = column_sums(marginals), column_sums(marginals**2)
        if self.totals.mass:
            masses = self.search.state.masses.astype(float)
            volumes, crowd = masses @ marginals, partial(crowding, self.totals)
            evidence += sum(map(own_rate, inside.links, inside.pairs, volumes))
            # Links crowd only as far as members are known. Else copies of a class would gain.
            spread = inside.pairs * (sizes / squares)
            evidence += sum(map(crowd, inside.links, spread, volumes / sizes))
        whole = sizes.round().astype(np.int32)
        whole[whole.argmax()] += self.search.n - whole.sum()
        blur = np.log1p(2 * np.pi * abs(sizes - squares)).sum() / 2
        evidence += log_prior(whole, self.search.n, self.search.state.scratch[0], float(blur))[0]
        evidence += float((sizes - whole) @ np.log(np.maximum(sizes, 1)))
        return evidence - math.sqrt(softness(marginals)) * math.lgamma(np.count_nonzero(whole) + 1)

    def run(self, labels: Array, classes: int, firm: bool = False) -> tuple[Array, float]:
        """Marginals and their evidence, from labels of which any from `classes` on say nothing.

        If `firm`, the classes are known to be there, so the rates do not fade to say nothing.
        """
        self.require_memory(classes)
        self.search.load(labels, classes)
        n, weights, weakest = labels.size, self.pooled_weights(), self._weakest(classes)
        start = np.vstack([np.eye(classes) * (1 - _DOUBT), np.zeros(classes)])
        start += (1 - start.sum(axis=1, keepdims=True)) / classes
        passer, soft = self._passer(start.take(np.minimum(labels, classes), axis=0), weights), 1.0
        late, change, evidence = np.zeros((n, classes)), math.inf, math.inf
        for sweep in range(_MOST_SWEEPS):
            used = weakest if firm and np.max(weights.link) < weakest.link else weights
            # Soft marginals say little of the shares, which would drift until one class held all.
            before, steady = passer.marginals.copy(), 2 + _STEADYING * soft
            log_shares = np.log((column_sums(before) + steady) / (n + steady * classes))
            rough = change > 4 * _SETTLED and sweep < _MOST_SWEEPS - 4
            inside = passer.sweep(used, log_shares, rough)
            soft = softness(passer.marginals[:: 1 + n // 2000])
            weights = self._fit(inside, soft)[1]
            change = abs(passer.marginals - before).sum() / n
            if (settled := change < _SETTLED and not rough) or sweep >= _MOST_SWEEPS - 4:
                energy = np.sum(used.link * inside.links - used.pair * inside.pairs)
                energy += used.gap * inside.gaps + column_sums(passer.marginals) @ log_shares
                # Sums that were clipped, or that changed in a sweep, can exceed any entropy.
                entropy = min(inside.log_z - energy, entr(passer.marginals).sum())
                evidence = min(evidence, self._evidence(passer.marginals, inside, entropy))
            if settled:
                return passer.marginals, float(evidence)
            if sweep >= _MOST_SWEEPS // 2:  # unsettled messages are averaged, and trusted least
                late += passer.marginals / (_MOST_SWEEPS // 2)
        return late, float(evidence)
