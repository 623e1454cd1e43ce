"""Metropolis steps that keep the model's law, given that the guide stays below a ceiling.

A step adds a flip, removes one, does both, or moves one end of one. Failures pile flips on a few
items, so half of the new flips start from an end of an old one. With random partitions, some steps
move an item to another class.
"""

from typing import NamedTuple

import numpy as np

from unflip.arrays import Array
from unflip.estimators.splitting.chain import (
    Chain,
    guide,
    load_chain,
    pop_flip,
    push_flip,
    score_row,
    toggle_pair,
)
from unflip.jit.compiling import inline, kernel, signed, unsigned
from unflip.jit.intrinsics import stack_words
from unflip.jit.streams import MOVES, Stream, draw_below, draw_unit, draw_word, open_stream
from unflip.methods.cuts.rules import Rule

_ADD, _REMOVE, _REPLACE, _MOVE_END = range(4)
_STEPS_PER_CLASS_MOVE = 32


class Population(NamedTuple):
    labels: Array
    pairs: Array
    counts: Array
    guides: Array


def empty_population(size: int, n: int, capacity: int) -> Population:
    labels, pairs = np.empty((size, n), np.int32), np.empty((size, capacity, 2), np.int32)
    return Population(labels, pairs, np.empty(size, np.int64), np.empty(size))


class Target(NamedTuple):
    """The law that steps keep."""

    key: Array
    rules: Array
    way: int
    odds: float  # p / (1 - p)
    min_size: int  # of a class; 0 if the sizes are fixed
    ceiling: float


@inline
def _proposal_chance(chain: Chain, u: int, v: int) -> float:
    """The chance that `_propose` gives this pair."""
    n, count = chain.labels.size, chain.flips[0]
    if count == 0:
        return 2 / (n * (n - 1))
    crowding = chain.degrees[unsigned(u)] + chain.degrees[unsigned(v)]
    return (1 / n + crowding / (4 * count)) / (n - 1)


@inline
def _other_item(stream: Stream, n: int, u: int) -> int:
    v = draw_below(stream, n - 1)
    return v + (v >= u)


@inline
def _propose(stream: Stream, chain: Chain, coin: int) -> tuple[int, int]:
    n = chain.labels.size
    if coin and chain.flips[0]:
        end = draw_below(stream, 2 * chain.flips[0])
        u = signed(chain.pairs[unsigned(end >> 1), unsigned(end & 1)])
    else:
        u = draw_below(stream, n)
    return u, _other_item(stream, n, u)


@inline
def _step_flips(
    stream: Stream, chain: Chain, target: Target, rule: Rule, value: float, marks: Array
) -> float:
    """One step. `marks` move with the flips, and a new flip's is 0. Returns the guide after it."""
    bits = signed(draw_word(stream) >> unsigned(61))
    kind, coin, count = bits & 3, bits >> 2, chain.flips[0]
    removes, adds = kind != _ADD, kind != _REMOVE
    if count == (0 if removes else len(chain.pairs)):
        return value
    old_u = old_v = u = v = 0
    ratio = 1.0
    if removes:
        pick, last, pairs = unsigned(draw_below(stream, count)), unsigned(count - 1), chain.pairs
        pairs[pick, 0], pairs[last, 0] = pairs[last, 0], pairs[pick, 0]
        pairs[pick, 1], pairs[last, 1] = pairs[last, 1], pairs[pick, 1]
        marks[pick], marks[last] = marks[last], marks[pick]
        old_u, old_v = pop_flip(chain)
    if kind == _MOVE_END:
        u = old_u if coin else old_v
        v = _other_item(stream, chain.labels.size, u)
    else:
        if removes:
            ratio *= _proposal_chance(chain, old_u, old_v) * count / target.odds
        if adds:
            u, v = _propose(stream, chain, coin)
            ratio *= target.odds / (_proposal_chance(chain, u, v) * (chain.flips[0] + 1))
    taken = adds and chain.flipped[unsigned(u), unsigned(v)] != 0
    if not taken and draw_unit(stream) <= ratio:
        for undoing in (False, True):
            changed = removes and toggle_pair(chain, old_u, old_v)
            changed |= adds and toggle_pair(chain, u, v)
            if undoing:
                break
            new = guide(chain, rule, target.way) if changed else value
            if new < target.ceiling:
                if adds:
                    marks[unsigned(chain.flips[0])] = 0
                    push_flip(chain, u, v)
                return new
    if removes:
        push_flip(chain, old_u, old_v)
    return value


@inline
def _relabel(chain: Chain, item: int, label: int) -> None:
    chain.sizes[chain.labels[item]] -= 1
    chain.sizes[label] += 1
    chain.labels[item] = label
    score_row(chain, 0)


@inline
def _step_classes(stream: Stream, chain: Chain, target: Target, rule: Rule, value: float) -> float:
    """Move one item. Sizes are uniform, so labels are as likely as 1 / their multinomial."""
    item, classes = draw_below(stream, chain.labels.size), chain.sizes.size
    while chain.sizes[classes - 1] == 0:
        classes -= 1
    old = chain.labels[item]
    new = _other_item(stream, classes, old)
    size = chain.sizes[old]
    if size == target.min_size or draw_unit(stream) * size > chain.sizes[new] + 1:
        return value
    _relabel(chain, item, new)
    moved = guide(chain, rule, target.way)
    if moved < target.ceiling:
        return moved
    _relabel(chain, item, old)
    return value


@kernel
def move_clones(
    chain: Chain,
    target: Target,
    source: Population,
    parents: Array,
    clones: Population,
    span: tuple[int, int],
    first_stream: int,
    steps: int,
    marks: Array,
) -> tuple[int, int]:
    """Clone `parents[span]` and move each clone.

    Returns the marks that the parents' flips had, and those that the clones still have. A flip's
    mark grows with the flips at its ends, because crowded flips matter most and leave last.
    """
    words, rule, before, after = stack_words(4), target.rules[0], 0, 0
    for clone in range(*span):
        stream, parent = open_stream(words, target.key, first_stream + clone, MOVES), parents[clone]
        load_chain(chain, source.labels[parent], source.pairs[parent], source.counts[parent])
        for index in range(chain.flips[0]):
            u, v = chain.pairs[index, 0], chain.pairs[index, 1]
            marks[index] = max(chain.degrees[u], chain.degrees[v]) ** 2
            before += marks[index]
        value = guide(chain, rule, target.way)
        for step in range(steps):
            value = _step_flips(stream, chain, target, rule, value, marks)
            if target.min_size and step % _STEPS_PER_CLASS_MOVE == 0:
                value = _step_classes(stream, chain, target, rule, value)
        for y in range(chain.labels.size):
            clones.labels[clone, y] = chain.labels[y]
        for index in range(chain.flips[0]):
            clones.pairs[clone, index, 0] = chain.pairs[index, 0]
            clones.pairs[clone, index, 1] = chain.pairs[index, 1]
            after += marks[index]
        clones.counts[clone], clones.guides[clone] = chain.flips[0], value
    return before, after
