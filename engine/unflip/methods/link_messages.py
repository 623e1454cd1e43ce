"""Belief propagation where links are few: a message on each, and a mean field for other pairs."""

import math
from typing import NamedTuple

import numpy as np

from unflip.arrays import Array
from unflip.compiling import kernel, unsigned
from unflip.memory import require_memory
from unflip.methods.moves import Weights
from unflip.methods.search import Search

_VISITS_PER_CALL = 2e7


class _Graph(NamedTuple):
    """The links and gaps of each item."""

    indptr: Array
    back: Array  # where the same pair stands in the other item's list
    kinds: Array  # 0 for a link and 1 for a gap
    masses: Array


@kernel
def _join_layers(indptrs: Array, indices: Array, starts: Array, graph: _Graph) -> None:
    """Rows are sorted, so each item meets its pairs in the order of their other items."""
    for kind in range(len(indptrs)):
        for x in range(graph.masses.size):
            for entry in range(indptrs[kind, x], indptrs[kind, x + 1]):
                y, place = indices[entry], starts[kind, 0, x] + entry - indptrs[kind, x]
                graph.back[place], graph.kinds[place] = starts[kind, 1, y], kind
                starts[kind, 1, y] += 1


@kernel
def _sweep(
    graph: _Graph,
    weights: Weights,
    messages: Array,
    marginals: Array,
    work: Array,
    span: tuple[int, int],
    sums: Array,
) -> None:
    """Update these items in turn. `sums` gains the inner links and gaps, and log Z."""
    log_shares, volumes, belief, out = work[0], work[1], work[2], work[3]
    classes, boosts = belief.size, (math.expm1(weights.link), math.expm1(weights.gap))
    for x in range(*span):
        mass, top, edges = graph.masses[x], -math.inf, 1.0
        for c in range(classes):
            volumes[c] -= mass * marginals[x, c]
            belief[c] = log_shares[c] - weights.pair * mass * volumes[c]
            top = max(top, belief[c])
        for c in range(classes):
            belief[c] = math.exp(max(belief[c] - top, -300.0))
        first, last = graph.indptr[x], graph.indptr[x + 1]
        for start in range(first, max(last, first + 1), 8):  # longer products could overflow
            for entry in range(start, min(start + 8, last)):
                boost = boosts[graph.kinds[unsigned(entry)]]
                for c in range(classes):
                    belief[c] *= 1 + boost * messages[unsigned(entry), c]
            total = 0.0
            for c in range(classes):
                total += belief[c]
            for c in range(classes):
                belief[c] = max(belief[c] * (1 / total), 1e-100)
            top += math.log(total)
        for entry in range(first, last):
            kind, total, same = graph.kinds[unsigned(entry)], 0.0, 0.0
            for c in range(classes):
                out[c] = belief[c] / (1 + boosts[kind] * messages[unsigned(entry), c])
            for c in range(classes):
                total, same = total + out[c], same + out[c] * messages[unsigned(entry), c]
            back = unsigned(graph.back[unsigned(entry)])
            for c in range(classes):
                messages[back, c] = out[c] * (1 / total) + 1e-20
            sums[kind] += (1 + boosts[kind]) * same / 2
            edges *= total
            if not 1e-200 < edges < 1e200:
                top, edges = top + math.log(edges) / 2, 1.0
        for c in range(classes):
            marginals[x, c] = belief[c]
            volumes[c] += mass * belief[c]
        sums[2] += top + math.log(edges) / 2


class LinkMessages:
    exact_on_links = True

    def __init__(self, search: Search, marginals: Array) -> None:
        (n, classes), layers = marginals.shape, search.relation._layers
        entries = 2 * (search.links + search.gaps)
        require_memory((4 * classes + 20) * entries, f"passing messages for {classes} classes")
        lists = [layer._neighbours() for layer in layers]
        indptrs = np.array([indptr for indptr, _ in lists], np.int64)
        indptr, indices = indptrs.sum(axis=0), np.concatenate([each for _, each in lists])
        starts = np.array([indptr[:-1], indptr[:-1] + layers[0]._degrees])[: len(layers), None]
        indptrs[1:] += 2 * search.links
        masses = search.state.masses if search.state.masses.size else np.ones(n)
        back, kinds = np.empty(entries, np.int32), np.empty(entries, np.uint8)
        self._graph = _Graph(indptr, back, kinds, masses.astype(float))
        _join_layers(indptrs, indices, starts.repeat(2, axis=1), self._graph)
        senders = np.repeat(np.arange(n), np.diff(indptr))[back]
        self.marginals, self._messages = marginals, marginals.astype(np.float32)[senders]
        self._team, self._step = (
            search.team,
            int(_VISITS_PER_CALL * n / classes / (entries + n)) + 1,
        )

    def sweep(self, weights: Weights, log_shares: Array) -> tuple[float, float, float, float]:
        """Returns the links, gaps and pairs that are expected inside classes, and log Z."""
        masses, marginals, sums = self._graph.masses, self.marginals, np.zeros(3)
        work = np.array([log_shares, *[masses @ marginals] * 3])
        for start in range(0, masses.size, self._step):
            self._team.check()
            span = start, min(start + self._step, masses.size)
            _sweep(self._graph, weights, self._messages, marginals, work, span, sums)
        inside = (work[1] @ work[1] - masses**2 @ np.einsum("ij,ij->i", marginals, marginals)) / 2
        return sums[0], sums[1], inside, sums[2] + weights.pair * inside
