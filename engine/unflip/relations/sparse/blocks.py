"""Blocks + flips: a relation as a reference partition and the pairs that differ from it.

Any reference partition gives the same relation; a good one just leaves few flips. A flip inside a
block is a missed link (-1) and one across blocks a false link (+1), so signs need not be stored.
"""

from typing import NamedTuple

import numpy as np

from unflip.arrays import Array
from unflip.jit.compiling import inline, kernel, unsigned
from unflip.memory import require_memory
from unflip.relations.labels import class_members, renumber

MAX_ENTRIES = 2**31 - 1


class Blocks(NamedTuple):
    """A reference partition, and the arrays of a symmetric CSR matrix of flips."""

    reference: Array
    sizes: Array
    indptr: Array
    indices: Array


def check_entries(count: float, purpose: str, bytes_each: int) -> None:
    """Refuse a sparse matrix that will not fit."""
    require_memory(bytes_each * count, purpose)
    if count > MAX_ENTRIES:
        raise ValueError(f"{purpose} has {count:,.0f} entries, over the limit of {MAX_ENTRIES:,}")


def empty_entries(count: float, purpose: str, bytes_each: int = 4) -> Array:
    """Room for the indices of a sparse matrix, if they fit."""
    check_entries(count, purpose, bytes_each)
    return np.empty(int(count), np.int32)


@kernel
def index_pairs(pairs: Array, count: int, indptr: Array, indices: Array) -> None:
    """The symmetric CSR matrix of these pairs. Pairs in `draw_flips`' order give sorted rows."""
    for x in range(indptr.size):
        indptr[x] = 0
    for index in range(count):
        indptr[unsigned(pairs[index, 0])] += 1
        indptr[unsigned(pairs[index, 1])] += 1
    total = 0
    for x in range(indptr.size):
        total += indptr[x]
        indptr[x] = total
    for index in range(count - 1, -1, -1):
        x, y = unsigned(pairs[unsigned(index), 0]), unsigned(pairs[unsigned(index), 1])
        indptr[x] -= 1
        indices[unsigned(indptr[x])] = y
        indptr[y] -= 1
        indices[unsigned(indptr[y])] = x


@kernel
def _count_links(blocks: Blocks, degrees: Array) -> None:
    for x in range(degrees.size):
        block = blocks.reference[x]
        count = blocks.sizes[block] - 1
        for y in blocks.indices[blocks.indptr[x] : blocks.indptr[x + 1]]:
            count += -1 if blocks.reference[unsigned(y)] == block else 1
        degrees[x] = count


def link_degrees(blocks: Blocks) -> Array:
    """The links of each item."""
    degrees = np.empty(blocks.reference.size, np.int32)
    _count_links(blocks, degrees)
    return degrees


@inline
def _put(out: Array, count: int, y: int, x: int) -> int:
    if y != x:
        out[unsigned(count)] = y
    return count + (y != x)


@kernel
def _toggle_blocks(
    source: Blocks, starts: Array, members: Array, indptr: Array, indices: Array
) -> None:
    count = indptr[0] = 0
    for x in range(source.reference.size):
        place, end = starts[source.reference[x]], starts[source.reference[x] + 1]
        for entry in range(source.indptr[x], source.indptr[x + 1]):
            y = source.indices[unsigned(entry)]
            while place < end and members[unsigned(place)] < y:
                count = _put(indices, count, members[unsigned(place)], x)
                place += 1
            if place < end and members[unsigned(place)] == y:
                place += 1
            else:
                count = _put(indices, count, y, x)
        for rest in range(place, end):
            count = _put(indices, count, members[unsigned(rest)], x)
        indptr[x + 1] = count


def toggled_entries(blocks: Blocks) -> int:
    """The number of entries that `toggle_blocks` gives."""
    return int(link_degrees(blocks).sum(dtype=np.int64))


def toggle_blocks(blocks: Blocks, purpose: str, bytes_each: int = 4) -> tuple[Array, Array]:
    """The CSR arrays with every pair inside a block flipped: links from flips, and back."""
    indices = empty_entries(toggled_entries(blocks), purpose, bytes_each)
    indptr = np.empty_like(blocks.indptr)
    _toggle_blocks(blocks, *class_members(blocks.reference, blocks.sizes.size), indptr, indices)
    return indptr, indices


def _with_reference(reference: Array, indptr: Array, indices: Array) -> Blocks:
    return Blocks(reference, np.bincount(reference).astype(np.int32), indptr, indices)


@kernel
def _vote_for_blocks(indptr: Array, indices: Array, leaders: Array, labels: Array) -> None:
    """Each item names its first neighbour or itself, then takes its neighbours' majority name."""
    for x in range(leaders.size):
        leaders[x] = min(x, indices[indptr[x]]) if indptr[x] < indptr[x + 1] else x
    for x in range(leaders.size):
        label, lead = leaders[x], 1
        for entry in range(indptr[x], min(indptr[x + 1], indptr[x] + 64)):
            other = leaders[unsigned(indices[unsigned(entry)])]
            label = other if lead == 0 else label
            lead += 1 if other == label else -1
        labels[x] = label


def _guess_reference(indptr: Array, indices: Array) -> Array:
    """A quick partition, keeping only the blocks that save flips."""
    n = indptr.size - 1
    labels = np.empty(n, np.int32)
    _vote_for_blocks(indptr, indices, np.empty(n, np.int32), labels)
    guess = _with_reference(labels, indptr, indices)
    saves = np.bincount(labels, link_degrees(guess) - np.diff(indptr)) < 0
    return np.where(saves[labels], labels, n + np.arange(n, dtype=np.int32))


def blocks_from_links(indptr: Array, indices: Array, reference: Array | None = None) -> Blocks:
    """Store a symmetric CSR matrix (sorted, with no diagonal) against a reference partition."""
    reference = renumber(_guess_reference(indptr, indices) if reference is None else reference)
    links = _with_reference(reference, indptr, indices)
    return Blocks(reference, links.sizes, *toggle_blocks(links, "this relation"))
