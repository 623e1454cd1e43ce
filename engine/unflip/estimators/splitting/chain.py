"""One instance whose flips and classes change, with one row of its scores kept up to date."""

from typing import NamedTuple

import numpy as np

from unflip.arrays import Array
from unflip.estimators.splitting.margins import Tally, empty_tally, row_guide, tally_levels
from unflip.jit.compiling import inline, kernel, unsigned
from unflip.methods.cuts.rules import Rule


class Chain(NamedTuple):
    labels: Array
    sizes: Array
    pairs: Array  # the flips
    flips: Array  # their number, in an array of one
    degrees: Array  # the flips at each item
    flipped: Array  # n × n; the flips that `scores` has taken in
    scores: Array
    tally: Tally


def empty_chain(n: int, classes: int, capacity: int) -> Chain:
    labels, degrees, scores = np.zeros((3, n), np.int32)
    sizes, pairs = np.zeros(classes, np.int32), np.zeros((capacity, 2), np.int32)
    flipped = np.zeros((n, n), np.uint8)
    return Chain(
        labels, sizes, pairs, np.zeros(1, np.int64), degrees, flipped, scores, empty_tally(n)
    )


@inline
def _linked(chain: Chain, u: int, v: int) -> int:
    """A[u, v], for u other than v."""
    same = chain.labels[unsigned(u)] == chain.labels[unsigned(v)]
    return same ^ (chain.flipped[unsigned(u), unsigned(v)] != 0)


@inline
def _add_neighbour(chain: Chain, x: int, v: int, sign: int) -> None:
    """Row x gains or loses the neighbour v, and with it a path to each neighbour of v."""
    label, flipped = chain.labels[unsigned(v)], chain.flipped[unsigned(v)]
    degree, own = chain.scores[unsigned(x)], chain.scores[unsigned(v)]
    for y in range(chain.labels.size):
        chain.scores[y] += sign if (chain.labels[y] == label) != (flipped[y] != 0) else 0
    chain.scores[unsigned(x)], chain.scores[unsigned(v)] = degree + sign, own


@inline
def _retally(chain: Chain, x: int) -> None:
    counts, label = chain.tally.counts, chain.labels[x]
    for score in range(counts.shape[1]):
        counts[0, score] = counts[1, score] = 0
    for y in range(chain.labels.size):
        counts[unsigned(chain.labels[y] == label), unsigned(chain.scores[y])] += 1


@kernel
def score_row(chain: Chain, x: int) -> None:
    """Work out row x afresh."""
    label, scores = chain.labels[x], chain.scores
    for y in range(scores.size):
        scores[y] = chain.sizes[label] - 2 if chain.labels[y] == label else 0
    for index in range(chain.flips[0]):  # paths through x's class
        u, v = chain.pairs[index, 0], chain.pairs[index, 1]
        sign = -1 if chain.labels[u] == chain.labels[v] else 1
        scores[u] += sign * (chain.labels[v] == label and v != x)
        scores[v] += sign * (chain.labels[u] == label and u != x)
    scores[x] = chain.sizes[label] - 1
    for v in range(scores.size):
        if chain.flipped[x, v]:
            _add_neighbour(chain, x, v, -1 if chain.labels[v] == label else 1)
    _retally(chain, x)


@inline
def _shift_score(chain: Chain, y: int, change: int) -> None:
    old, member = unsigned(chain.scores[unsigned(y)]), chain.labels[unsigned(y)] == chain.labels[0]
    chain.scores[unsigned(y)] += change
    new = unsigned(chain.scores[unsigned(y)])
    chain.tally.counts[unsigned(member), old] -= 1
    chain.tally.counts[unsigned(member), new] += 1


@inline
def toggle_pair(chain: Chain, u: int, v: int) -> bool:
    """Flip or unflip a pair and update row 0 in place. Returns whether the row may have changed."""
    sign = 1 - 2 * _linked(chain, u, v)
    chain.flipped[unsigned(u), unsigned(v)] ^= 1
    chain.flipped[unsigned(v), unsigned(u)] ^= 1
    if u == 0 or v == 0:
        _add_neighbour(chain, 0, u + v, sign)
        _retally(chain, 0)
        return True
    to_u, to_v = _linked(chain, 0, u), _linked(chain, 0, v)
    _shift_score(chain, u, sign * to_v)
    _shift_score(chain, v, sign * to_u)
    return to_u + to_v > 0


@inline
def push_flip(chain: Chain, u: int, v: int) -> None:
    """Put a pair on the list of flips. `toggle_pair` does the rest."""
    last = unsigned(chain.flips[0])
    chain.pairs[last, 0], chain.pairs[last, 1] = u, v
    chain.degrees[unsigned(u)] += 1
    chain.degrees[unsigned(v)] += 1
    chain.flips[0] += 1


@inline
def pop_flip(chain: Chain) -> tuple[int, int]:
    """Take the last pair off the list of flips."""
    chain.flips[0] -= 1
    u, v = chain.pairs[unsigned(chain.flips[0]), 0], chain.pairs[unsigned(chain.flips[0]), 1]
    chain.degrees[unsigned(u)] -= 1
    chain.degrees[unsigned(v)] -= 1
    return u, v


@kernel
def load_chain(chain: Chain, labels: Array, pairs: Array, count: int) -> None:
    """Take in an instance, and score row 0."""
    while chain.flips[0]:
        u, v = pop_flip(chain)
        chain.flipped[u, v] = chain.flipped[v, u] = 0
    for label in range(chain.sizes.size):
        chain.sizes[label] = 0
    for y in range(labels.size):
        chain.labels[y] = labels[y]
        chain.sizes[labels[y]] += 1
    for index in range(count):
        u, v = pairs[index, 0], pairs[index, 1]
        push_flip(chain, u, v)
        chain.flipped[u, v] = chain.flipped[v, u] = 1
    score_row(chain, 0)


@inline
def guide(chain: Chain, rule: Rule, way: int) -> float:
    """`row_guide` of row 0."""
    count = tally_levels(chain.tally, chain.scores[0])
    return row_guide(rule, chain.tally, count, chain.sizes[chain.labels[0]], way)
