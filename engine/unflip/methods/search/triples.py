"""Which flips of a partition are proved to be needed.

Three items with exactly two links need a flip in any partition. So if each flip can be given such a
triple of its own, sharing no pair with another's, no partition has fewer flips. And a better one
must undo a flip that was given none.
"""

import numpy as np

from unflip.arrays import Array
from unflip.jit.compiling import inline, kernel, signed, unsigned
from unflip.relations.labels import class_members
from unflip.relations.relation import Relation
from unflip.relations.sparse.blocks import blocks_from_links

_MOST_TRIES = 40  # third items, from each end's class
_SCATTER = 0x9E3779B97F4A7C15


@inline
def _slot(taken: Array, x: int, y: int) -> tuple[int, int]:
    """Where this pair is or would go in the hash table, and its key."""
    key, last = signed(max(x, y)) << 32 | signed(min(x, y)), taken.size - 1
    slot = signed(unsigned(key) * unsigned(_SCATTER) >> unsigned(24)) & last
    while taken[slot] and taken[slot] != key:
        slot = (slot + 1) & last
    return slot, key


@inline
def _take(taken: Array, x: int, y: int) -> None:
    slot, key = _slot(taken, x, y)
    taken[slot] = key


@inline
def _take_triple(taken: Array, x: int, y: int, thirds: Array) -> bool:
    """A third item from the class of x or y will do if its pairs to both are free."""
    for index in range(min(thirds.size, _MOST_TRIES)):
        z = thirds[(x + y + index) % thirds.size]
        if z != x and z != y and not (taken[_slot(taken, x, z)[0]] or taken[_slot(taken, y, z)[0]]):
            _take(taken, x, z)
            _take(taken, y, z)
            return True
    return False


@kernel
def _pack(
    flips: Array, labels: Array, starts: Array, members: Array, taken: Array, proved: Array
) -> None:
    for index in range(len(flips)):
        _take(taken, flips[index, 0], flips[index, 1])
    for index in range(len(flips)):
        for end in flips[index]:
            thirds = members[starts[labels[end]] : starts[labels[end] + 1]]
            if not proved[index]:
                proved[index] = _take_triple(taken, flips[index, 0], flips[index, 1], thirds)


def unproved_flips(relation: Relation, labels: Array) -> Array:
    """The flips that a greedy search finds no triple for, as rows of two items."""
    labels, sizes, indptr, others = blocks_from_links(*relation.neighbours(), labels)
    items = np.arange(relation.n, dtype=np.int32).repeat(np.diff(indptr))
    flips = np.column_stack([items, others])[items < others]
    # Those with the fewest third items to choose from go first.
    first, second = labels[flips.T]
    flips = flips[np.argsort(sizes[first] + sizes[second] * (first != second), kind="stable")]
    taken, proved = np.zeros(4 << len(flips).bit_length(), np.int64), np.zeros(len(flips), bool)
    _pack(flips, labels, *class_members(labels, sizes.size), taken, proved)
    return flips[~proved]
