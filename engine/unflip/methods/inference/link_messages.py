"""Belief propagation with a message on each listed pair, and one field for all the other pairs."""

import math
from typing import NamedTuple

import numpy as np

from unflip.arrays import Array, column_sums
from unflip.jit.compiling import inline, kernel, unsigned
from unflip.memory import require_memory
from unflip.methods.search.local import Search
from unflip.methods.search.moves import Weights
from unflip.relations.inputs import store

_VISITS_PER_CALL = 2e7
_UNROLLED = 4  # classes. As a tuple their number is compiled in, which makes a sweep far faster
_WEAK = 0.01  # an unlisted pair that weighs less than this acts almost linearly


class Graph(NamedTuple):
    """The links and gaps of each item."""

    indptr: Array
    others: Array
    back: Array  # where the same pair stands in the other item's list
    kinds: Array  # 0 for a link and 1 for a gap
    masses: Array
    all_pairs: bool  # are listed, so that there is no field


class Expected(NamedTuple):
    """What a sweep expects inside the classes, in each or in all; and its log Z."""

    links: Array
    gaps: float
    pairs: Array
    log_z: float


class _Laws(NamedTuple):
    """A pair makes sharing a class 1 + its *boost* times as likely."""

    boosts: Array  # of a link and of a gap, for each class
    rest: Array  # of an unlisted pair; or if `linear`, the logarithm for any pair, listed or not
    linear: bool
    log_shares: Array | tuple[float, ...]


@kernel
def _join_layers(indptrs: Array, indices: Array, starts: Array, graph: Graph) -> None:
    """Rows are sorted, so each item meets its pairs in the order of their other items.

    starts[kind, 0, x] is where x's pairs of that kind begin, and starts[kind, 1, x] runs over them.
    """
    for kind in range(len(indptrs)):
        for x in range(graph.masses.size):
            for entry in range(indptrs[kind, x], indptrs[kind, x + 1]):
                y, place = indices[entry], starts[kind, 0, x] + entry - indptrs[kind, x]
                graph.others[place], graph.kinds[place] = y, kind
                graph.back[place] = starts[kind, 1, y]
                starts[kind, 1, y] += 1


@inline
def _gather(graph: Graph, laws: _Laws, messages: Array, x: int, belief: Array) -> float:
    """Multiply in the messages to x, and normalise. Returns the log of the norm."""
    first, last, log_norm = graph.indptr[x], graph.indptr[x + 1], 0.0
    classes = len(laws.log_shares)
    for start in range(first, max(last, first + 1), 8):  # longer products could overflow
        for entry in range(start, min(start + 8, last)):
            boosts = laws.boosts[graph.kinds[unsigned(entry)]]
            for c in range(classes):
                belief[c] *= 1 + boosts[c] * messages[unsigned(entry), c]
        total = 0.0
        for c in range(classes):
            total += belief[c]
        for c in range(classes):
            belief[c] = max(belief[c] * (1 / total), 1e-100)
        log_norm += math.log(total)
    return log_norm


@inline
def _send(graph: Graph, laws: _Laws, messages: Array, x: int, work: Array, same: Array) -> float:
    """To each neighbour: the belief of x, without what that neighbour said. Returns the log of
    their norms."""
    belief, out, norms, log_norms, classes = work[2], work[3], 1.0, 0.0, len(laws.log_shares)
    for entry in range(graph.indptr[x], graph.indptr[x + 1]):
        kind, total = graph.kinds[unsigned(entry)], 0.0
        boosts, back = laws.boosts[kind], unsigned(graph.back[unsigned(entry)])
        for c in range(classes):
            out[c] = belief[c] / (1 + boosts[c] * messages[unsigned(entry), c])
            same[kind, c] += out[c] * messages[unsigned(entry), c]
        for c in range(classes):
            total += out[c]
        for c in range(classes):
            messages[back, c] = out[c] * (1 / total) + 1e-20
        norms *= total
        if not 1e-200 < norms < 1e200:
            log_norms, norms = log_norms + math.log(norms), 1.0
    return log_norms + math.log(norms)


@kernel
def _sweep(
    graph: Graph,
    laws: _Laws,
    messages: Array,
    marginals: Array,
    effects: Array,
    work: Array,
    span: tuple[int, int],
    same: Array,
) -> float:
    """Update these items in turn, and return their part of log Z.

    same[kind, c] gains each listed pair's chance of being in class c, twice, over 1 + its boost.
    effects[y] is what y does to an item that it has no listed pair with, and work[0] their sum.
    The other rows of `work` are scratch: an item's field, its belief, and a message from it.
    """
    totals, field, belief, classes = work[0], work[1], work[2], len(laws.log_shares)
    log_z = 0.0
    for x in range(*span):
        mass, top = graph.masses[x], -math.inf
        for c in range(classes):
            totals[c] -= effects[x, c]
            field[c] = mass * totals[c]
        if not laws.linear:
            for entry in range(graph.indptr[x], graph.indptr[x + 1]):
                for c in range(classes):
                    field[c] -= effects[unsigned(graph.others[unsigned(entry)]), c]
        for c in range(classes):
            top = max(top, laws.log_shares[c] + field[c])
        for c in range(classes):
            belief[c] = math.exp(max(laws.log_shares[c] + field[c] - top, -300.0))
        top += _gather(graph, laws, messages, x, belief)
        top += _send(graph, laws, messages, x, work, same) / 2
        for c in range(classes):
            marginals[x, c], effect = belief[c], laws.rest[c] * mass * belief[c]
            if not laws.linear:
                effect = effect - effect**2 / 2 if effect**2 < 1e-8 else math.log1p(effect)
            effects[x, c] = effect
            totals[c] += effects[x, c]
            top -= belief[c] * field[c] / 2
        log_z += top
    return log_z


def list_pairs(search: Search, all_pairs: bool = False) -> Graph:
    """With `all_pairs`, a complete relation lists its other pairs as gaps."""
    layers = search.relation.layers
    layers = [*layers, store(~search.relation.to_dense())] if all_pairs else layers
    entries = 2 * sum(layer.links for layer in layers)
    require_memory(20 * entries, "passing messages")
    lists = [layer.neighbours() for layer in layers]
    indptrs = np.array([indptr for indptr, _ in lists], np.int64)
    indptr, indices = indptrs.sum(axis=0), np.concatenate([each for _, each in lists])
    starts = np.array([indptr[:-1], indptr[:-1] + layers[0].degrees])[: len(layers), None]
    indptrs[1:] += 2 * search.links
    masses = search.state.masses.astype(float) if search.state.masses.size else np.ones(search.n)
    others, back = np.empty((2, entries), np.int32)
    graph = Graph(indptr, others, back, np.empty(entries, np.uint8), masses, all_pairs)
    _join_layers(indptrs, indices, starts.repeat(2, axis=1), graph)
    return graph


class LinkMessages:
    def __init__(self, search: Search, marginals: Array, graph: Graph) -> None:
        (n, classes), entries = marginals.shape, graph.others.size
        require_memory(4 * classes * entries, f"passing messages for {classes} classes")
        self.marginals, self._graph, self._team = marginals, graph, search.team
        self._by_degree = bool(search.state.masses.size)
        self._messages = marginals.astype(np.float32).take(graph.others, axis=0)
        self._step = int(_VISITS_PER_CALL * n / classes / (entries + n)) + 1

    def sweep(self, weights: Weights, log_shares: Array, rough: bool) -> Expected:
        """The weights of a link and of a pair may differ by class.

        A `rough` sweep is faster, and may be out by some nats in log Z.
        """
        masses, marginals, all_pairs = self._graph.masses, self.marginals, self._graph.all_pairs
        pair, same, log_z = weights.pair + 0 * log_shares, np.zeros((2, log_shares.size)), 0.0
        linear = all_pairs or self._by_degree or (rough and abs(pair[0]) < _WEAK)
        shift = pair * (all_pairs or not linear)
        rest = shift - pair if linear else np.expm1(-pair)
        effects = rest * masses[:, None] * marginals if linear else np.log1p(rest * marginals)
        boosts = np.expm1([weights.link - shift, weights.gap - shift])
        shares = tuple(log_shares.tolist()) if log_shares.size <= _UNROLLED else log_shares
        laws, work = (
            _Laws(boosts, rest, bool(linear), shares),
            np.tile(column_sums(effects), (4, 1)),
        )
        for start in range(0, masses.size, self._step):
            self._team.check()
            span = start, min(start + self._step, masses.size)
            log_z += _sweep(self._graph, laws, self._messages, marginals, effects, work, span, same)
        links, gaps = (1 + boosts) * same / 2
        if all_pairs:
            return Expected(links, 0.0, links + gaps, log_z)
        pairs = ((masses @ marginals) ** 2 - masses**2 @ marginals**2) / 2
        return Expected(links, gaps.sum(), pairs, log_z)
