"""Belief propagation where links are many: one message for each item, less its own echo.

The echo is Onsager's term: what an item's last message did to the others' marginals.
"""

import numpy as np

from unflip.arrays import Array
from unflip.methods.inference.link_messages import Expected
from unflip.methods.search.local import Search
from unflip.methods.search.moves import Weights
from unflip.relations.products import Product

_KEPT = 0.3  # of the last marginals, as all items are updated at once


def softness(marginals: Array) -> float:
    """From 0 if every item is sure of its class, to 1 if nothing is known of any."""
    shares = marginals.mean(axis=0)
    now = np.diag(shares) - marginals.T @ marginals / len(marginals)
    blank = np.diag(shares) - np.outer(shares, shares)
    return min(np.vdot(now, now) / (np.vdot(blank, blank) + 1e-12), 1.0)


class ItemMessages:
    """Only the sums over links need a kernel: the rest is n × k arithmetic."""

    def __init__(self, search: Search, marginals: Array, products: list[Product]) -> None:
        self.marginals, self._products, self._team = marginals, products, search.team
        degrees = [layer.degrees[:, None] for layer in search.relation.layers]
        self._degrees = [
            *degrees,
            search.n - 1 - np.sum(degrees, axis=0),
        ]  # for each state of a pair
        self._counts = np.array([each.sum() / 2 for each in self._degrees])
        self._echoed = np.broadcast_to(marginals.mean(axis=0), marginals.shape)

    def _reaction(self, marginals: Array, boosts: Array) -> Array:
        """What products of marginals leave out of a sweep's figures. It is exact if they are sharp
        or say nothing."""
        same, counts = (marginals.mean(axis=0) ** 2).sum(), self._counts
        inner = counts * same * ((1 + boosts) / (1 + boosts * same) - 1)
        log_z = counts @ (np.log1p(boosts * same) - same * np.log1p(boosts))
        gaps = inner[1] if inner.size > 2 else 0
        return softness(marginals) * np.array([inner[0], gaps, inner.sum(), log_z])

    def sweep(self, weights: Weights, log_shares: Array, rough: bool) -> Expected:
        self._team.check()
        now, (n, classes) = self.marginals, self.marginals.shape
        listed = (weights.link, weights.gap)[: len(self._products)]
        boosts = np.expm1(np.subtract([*listed, 0], weights.pair))
        rest, inner = np.log1p(boosts[-1] * now), [0.0, 0.0]
        fields = log_shares + rest.sum(axis=0) - rest
        for kind, times in enumerate(self._products):
            sums = times(np.hstack([np.log1p(boosts[kind] * now) - rest, now]))
            fields += sums[:, :classes]
            inner[kind] = np.vdot(sums[:, classes:], now) / 2
        for boost, degrees in zip(boosts, self._degrees, strict=True):
            slopes = boost * now / (1 + boost * now)
            response = np.diag(slopes.mean(axis=0)) - now.T @ slopes / n
            fields -= degrees * (np.log1p(boost * self._echoed) @ response)
        inside = ((now.sum(axis=0) ** 2).sum() - np.vdot(now, now)) / 2
        log_z = weights.link * inner[0] + weights.gap * inner[1] - weights.pair * inside
        log_z += np.vdot(now, log_shares - np.log(now))
        new = np.exp(np.maximum(fields - fields.max(axis=1, keepdims=True), -200))
        self.marginals = _KEPT * now + (1 - _KEPT) * new / new.sum(axis=1, keepdims=True)
        self._echoed = _KEPT * self._echoed + (1 - _KEPT) * now
        return Expected(*np.array([*inner, inside, log_z]) + self._reaction(now, boosts))
