"""Belief propagation where links are many: one message for each item, less its own echo.

The echo is Onsager's term: what an item's last message did to the others' marginals.
"""

import numpy as np

from unflip.arrays import Array
from unflip.methods.moves import Weights
from unflip.methods.search import Search
from unflip.relations.products import Product

_KEPT = 0.3  # of the last marginals, as all items are updated at once


class ItemMessages:
    exact_on_links = False

    def __init__(self, search: Search, marginals: Array, products: list[Product]) -> None:
        self.marginals, self._products, self._team = marginals, products, search.team
        degrees = [layer._degrees[:, None] for layer in search.relation._layers]
        self._degrees = [*degrees, search.n - 1 - sum(degrees)]  # for each state of a pair
        self._echoed = np.broadcast_to(marginals.mean(axis=0), marginals.shape)

    def sweep(self, weights: Weights, log_shares: Array) -> tuple[float, float, float, float]:
        """Returns the links, gaps and pairs that are expected inside classes, and log Z."""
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
        return inner[0], inner[1], inside, log_z
