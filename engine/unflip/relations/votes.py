"""An item's links to each class of a partition that changes, in either storage.

Class 0 holds the items that are not placed yet. The counts are exact, so a search takes the same
steps in both storages and with any reference partition, provided it ignores the listing's order.
"""

from typing import Any, NamedTuple

import numpy as np

from unflip.arrays import Array
from unflip.jit.compiling import generic, implements, inline, signed, unsigned
from unflip.jit.intrinsics import count_bits, lowest_bit
from unflip.jit.vectors import LANES, score_panel
from unflip.memory import require_memory
from unflip.relations.dense.packed import bit_word
from unflip.relations.sparse.blocks import Blocks

Votes = Any


@generic
def open_votes(votes: Votes) -> int:
    """Take in a relation that is new or has changed, and return the number of its links."""
    raise NotImplementedError


@generic
def clear_votes(votes: Votes, top: int) -> None:
    """Put every item in class 0. No class from `top` on has been used."""
    raise NotImplementedError


@generic
def move_vote(votes: Votes, x: int, old: int, new: int) -> None:
    """Note that x has changed class."""
    raise NotImplementedError


@generic
def count_votes(votes: Votes, labels: Array, top: int, x: int) -> int:
    """Set votes.links[c] for each class c, list those classes in votes.listed, return how many.

    The list may repeat a class, or hold one with no link. The caller zeroes `links` again.
    """
    raise NotImplementedError


@generic
def votes_for(votes: Votes, label: int) -> int:
    """What `count_votes` found for this class."""
    raise NotImplementedError


@generic
def wipe_votes(votes: Votes, count: int) -> None:
    """Zero what `count_votes` found, given what it returned."""
    raise NotImplementedError


class NoVotes(NamedTuple):
    """Stands for a relation that has no links, at no cost."""

    links: int = 0


implements(open_votes, NoVotes)(lambda votes: 0)
implements(clear_votes, NoVotes)(lambda votes, top: None)
implements(move_vote, NoVotes)(lambda votes, x, old, new: None)
implements(count_votes, NoVotes)(lambda votes, labels, top, x: 0)
implements(votes_for, NoVotes)(lambda votes, label: 0)
implements(wipe_votes, NoVotes)(lambda votes, count: None)


class PackedVotes(NamedTuple):
    links: Array
    listed: Array
    bits: Array
    degrees: Array
    masks: Array  # each class's members, as panels of packed rows


def packed_votes(bits: Array, n: int) -> PackedVotes:
    require_memory(bits.nbytes, f"searching among {n:,} items")
    slots = len(bits) + 2 * LANES
    degrees = np.empty(n, np.int32)
    masks = np.zeros(slots * bits.shape[1], np.uint32)
    return PackedVotes(np.zeros(slots, np.int32), np.empty(slots, np.int32), bits, degrees, masks)


@implements(open_votes, PackedVotes)
def _open_packed(votes: PackedVotes) -> int:
    total = 0
    for x in range(votes.degrees.size):
        degree = 0
        for word in range(votes.bits.shape[1]):
            degree += count_bits(bit_word(votes.bits, x, word))
        votes.degrees[x] = degree
        total += degree
    return total >> 1


@implements(clear_votes, PackedVotes)
def _clear_packed(votes: PackedVotes, top: int) -> None:
    for index in range((top + LANES - 1) // LANES * LANES * votes.bits.shape[1]):
        votes.masks[index] = 0


@inline
def _toggle_member(votes: PackedVotes, x: int, label: int) -> None:
    if label:  # class 0 has no mask, as nothing reads its count
        lane = (label - 1) % LANES
        word = (label - 1 - lane) * votes.bits.shape[1] + LANES * (x >> 5) + lane
        votes.masks[unsigned(word)] ^= 1 << (x & 31)


@implements(move_vote, PackedVotes)
def _move_packed(votes: PackedVotes, x: int, old: int, new: int) -> None:
    _toggle_member(votes, x, old)
    _toggle_member(votes, x, new)


@inline
def _add_links(votes: Votes, count: int, label: int, links: int) -> int:
    before = votes.links[unsigned(label)]
    votes.links[unsigned(label)] = before + links
    votes.listed[unsigned(count)] = label
    return count + (before == 0)


@implements(count_votes, PackedVotes)
def _count_packed(votes: PackedVotes, labels: Array, top: int, x: int) -> int:
    words, count = votes.bits.shape[1], 0
    if top * (words + 32) < 64 * (votes.degrees[unsigned(x)] + words):  # few classes: by popcount
        for first in range(0, top - 1, LANES):
            score_panel(
                votes.bits, x * words, votes.masks, first * words, words, votes.links, first + 1
            )
        for label in range(1, top):
            votes.listed[unsigned(count)] = label
            count += votes.links[unsigned(label)] != 0
        return count
    for index in range(words):
        word = bit_word(votes.bits, x, index)
        while word:
            count = _add_links(votes, count, labels[unsigned(32 * index + lowest_bit(word))], 1)
            word &= word - 1
    return count


class BlockVotes(NamedTuple):
    links: Array
    listed: Array
    reference: Array
    sizes: Array
    indptr: Array
    indices: Array
    spans: Array  # for each block: (start, stop) in `shares`
    shares: Array  # (class, how many of the block's items are in it)


def block_votes(blocks: Blocks) -> BlockVotes:
    n = blocks.reference.size
    spans, shares = np.empty((blocks.sizes.size, 2), np.int32), np.empty((n, 2), np.int32)
    return BlockVotes(
        np.zeros(n + 2, np.int32), np.empty(2 * n + 2, np.int32), *blocks, spans, shares
    )


@implements(open_votes, BlockVotes)
def _open_blocks(votes: BlockVotes) -> int:
    n, start, entries = votes.reference.size, 0, 0
    for block, size in enumerate(votes.sizes):
        votes.spans[block, 0] = votes.spans[block, 1] = start
        start, entries = start + size, entries + signed(size) * (size - 1)
    for x in range(n if entries else 0):
        for y in votes.indices[votes.indptr[x] : votes.indptr[x + 1]]:
            entries -= 2 * (votes.reference[unsigned(y)] == votes.reference[x])
    return (entries + votes.indptr[n]) >> 1


@implements(clear_votes, BlockVotes)
def _clear_blocks(votes: BlockVotes, top: int) -> None:
    for block in range(len(votes.spans)):
        votes.spans[block, 1] = votes.spans[block, 0]


@inline
def _share_of(votes: BlockVotes, block: int, label: int) -> int:
    slot, stop = signed(votes.spans[block, 0]), votes.spans[block, 1]
    while slot < stop and votes.shares[unsigned(slot), 0] != label:
        slot += 1
    if slot == stop:
        votes.shares[slot, 0], votes.shares[slot, 1] = label, 0
        votes.spans[block, 1] += 1
    return slot


@implements(move_vote, BlockVotes)
def _move_blocks(votes: BlockVotes, x: int, old: int, new: int) -> None:
    block, shares = votes.reference[unsigned(x)], votes.shares
    if old:
        slot = _share_of(votes, block, old)
        shares[slot, 1] -= 1
        if shares[slot, 1] == 0:
            last = votes.spans[block, 1] = votes.spans[block, 1] - 1
            shares[slot, 0], shares[slot, 1] = shares[last, 0], shares[last, 1]
    shares[_share_of(votes, block, new), 1] += 1


@implements(count_votes, BlockVotes)
def _count_blocks(votes: BlockVotes, labels: Array, top: int, x: int) -> int:
    block, own, count = votes.reference[unsigned(x)], labels[unsigned(x)], 0
    for slot in range(votes.spans[unsigned(block), 0], votes.spans[unsigned(block), 1]):
        label = votes.shares[unsigned(slot), 0]
        count = _add_links(votes, count, label, votes.shares[unsigned(slot), 1] - (label == own))
    for entry in range(votes.indptr[unsigned(x)], votes.indptr[unsigned(x + 1)]):
        y = unsigned(votes.indices[unsigned(entry)])
        count = _add_links(votes, count, labels[y], -1 if votes.reference[y] == block else 1)
    return count


@implements(votes_for, PackedVotes)
@implements(votes_for, BlockVotes)
def _votes_for(votes: Votes, label: int) -> int:
    return signed(votes.links[unsigned(label)])


@implements(wipe_votes, PackedVotes)
@implements(wipe_votes, BlockVotes)
def _wipe(votes: Votes, count: int) -> None:
    for index in range(count):
        votes.links[unsigned(votes.listed[index])] = 0
