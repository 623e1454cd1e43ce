"""A relation as users and methods see it, in either storage."""

import copy
from abc import ABC, abstractmethod
from functools import cached_property
from typing import Any

import numpy as np

from unflip.arrays import Array
from unflip.checks import MAX_ITEMS
from unflip.jit.compiling import kernel
from unflip.jit.intrinsics import lowest_bit
from unflip.jit.team import Team
from unflip.memory import BYTES_PER_ITEM, require_memory
from unflip.relations.costs import fastest_kernel
from unflip.relations.dense.packed import (
    bit_word,
    empty_bits,
    packed_bytes,
    toggle_bit,
    toggle_classes,
)
from unflip.relations.kernels import rows_bytes, rows_of_bits, rows_of_blocks
from unflip.relations.labels import renumber
from unflip.relations.rows import Rows
from unflip.relations.scoring import require_square
from unflip.relations.sparse.blocks import (
    Blocks,
    blocks_from_links,
    empty_entries,
    index_pairs,
    link_degrees,
    toggle_blocks,
    toggled_entries,
)
from unflip.relations.votes import Votes, block_votes, packed_votes

_HUB_SECONDS = 10
_HUB_FACTOR = 20  # over the time that as many links would take if they were spread evenly


class Relation(ABC):
    """A symmetric 0/1 relation on `n` items, with ones on the diagonal.

    docs/api.md lists the members that are for users. The rest are for the engine.
    """

    n: int
    storage: str
    gaps: "Relation | None" = None  # the pairs that were seen to have no link, unless all were

    @property
    def shape(self) -> tuple[int, int]:
        return self.n, self.n

    @property
    @abstractmethod
    def links(self) -> int:
        """The number of linked pairs of different items."""

    @property
    def complete(self) -> bool:
        """Whether every pair was seen."""
        return self.gaps is None

    @property
    def seen(self) -> "Relation":
        """The pairs that were seen, linked or not, as a relation. It has every pair by default."""
        n, nothing = self.n, np.zeros(self.n + 1, np.int32)
        if self.gaps is None:
            return BlockRelation(Blocks(nothing[1:], np.full(1, n, np.int32), nothing, nothing[:0]))
        if self.storage == "dense":
            return PackedRelation(n, self.packed() | self.gaps.packed())
        return from_pairs(n, np.hstack([self.pairs(), self.gaps.pairs()]).T, self.storage)

    def to_masked(self) -> np.ma.MaskedArray:
        """`to_dense()`, with the pairs that were not seen masked."""
        return np.ma.masked_array(self.to_dense(), ~self.seen.to_dense())

    def to_dense(self) -> Array:
        """An n × n bool array. A pair that was not seen is no link."""
        require_square(self.n, 1, "the relation")
        bits = self.packed()[: self.n].view(np.uint8)
        dense = np.unpackbits(bits, axis=1, count=self.n, bitorder="little").view(bool)
        np.fill_diagonal(dense, True)
        return dense

    def to_sparse(self) -> Any:
        """A SciPy CSR array of int32 ones, in which products do not wrap."""
        from scipy.sparse import csr_array, eye_array

        indptr, indices = self.neighbours(bytes_each=16)
        links = csr_array((np.ones(indices.size, np.int32), indices, indptr), shape=self.shape)
        return links + eye_array(self.n, dtype=np.int32, format="csr")

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return self.to_dense().astype(dtype or bool, copy=False)

    def __repr__(self) -> str:
        return f"<Relation of {self.counts}>"

    @property
    def counts(self) -> str:
        seen = "" if self.gaps is None else f" among {self.links + self.gaps.links:,} seen pairs"
        return f"{self.n:,} items and {self.links:,} links{seen}"

    def with_gaps(self, gaps: "Relation | None") -> "Relation":
        """The same links, where the only other pairs that were seen are these, or else all."""
        twin, pairs = copy.copy(self), self.n * (self.n - 1) // 2
        twin.gaps = gaps if gaps and self.links + gaps.links < pairs else None
        return twin

    def pairs(self, keep_unlinked: bool = False, bytes_each: int = 24) -> tuple[Array, Array]:
        """Each link once, as x < y; with (x, x) for the items that have none, if asked."""
        indptr, indices = self.neighbours(bytes_each)
        degrees = np.diff(indptr)
        rows = np.repeat(np.arange(self.n, dtype=np.int32), degrees)
        upper, alone = (
            rows < indices,
            np.flatnonzero((degrees == 0) & keep_unlinked).astype(np.int32),
        )
        return np.append(rows[upper], alone), np.append(indices[upper], alone)

    @property
    def layers(self) -> list["Relation"]:
        """The states of pairs that are stored. All other pairs are in one more state."""
        return [self] if self.gaps is None else [self, self.gaps]

    def scoring_work(self, jobs: int | None) -> tuple[list[Rows], Team, float]:
        """Rows, the threads to share them, and the expected time."""
        team = Team.for_work(self.scoring_seconds, jobs)
        return self.rows(team.threads), team, self.scoring_seconds

    def check_hubs(self) -> None:
        """Refuse a relation that a few items make far slower to score than its size suggests."""
        return

    @property
    @abstractmethod
    def degrees(self) -> Array:
        """The links of each item."""

    @abstractmethod
    def packed(self) -> Array:
        """The packed bits."""

    @abstractmethod
    def neighbours(self, bytes_each: int = 4) -> tuple[Array, Array]:
        """The links' sorted CSR arrays, with no diagonal, if `bytes_each` an entry will fit."""

    @abstractmethod
    def rows(self, threads: int) -> list[Rows]:
        """Rows for each thread to score."""

    @abstractmethod
    def rows_against(self, reference: Array) -> list[Rows]:
        """Rows for one thread, whose overlaps are counted against this partition."""

    @abstractmethod
    def votes(self) -> Votes:
        """Scratch for counting an item's links to each class of a changing partition."""

    @property
    def scoring_seconds(self) -> float:
        """The expected time to score and cut every row."""
        return self._kernel[0]

    @property
    @abstractmethod
    def _kernel(self) -> tuple[float, str]:
        """That time, and the kernel that takes it."""


@kernel
def _list_bits(bits: Array, indptr: Array, indices: Array) -> None:
    count = indptr[0] = 0
    for x in range(indptr.size - 1):
        for index in range(bits.shape[1]):
            word = bit_word(bits, x, index)
            while word:
                indices[count] = 32 * index + lowest_bit(word)
                word &= word - 1
                count += 1
        indptr[x + 1] = count


@kernel
def _set_bits(indptr: Array, indices: Array, bits: Array) -> None:
    for x in range(indptr.size - 1):
        for entry in range(indptr[x], indptr[x + 1]):
            toggle_bit(bits, x, indices[entry])


def pack_entries(indptr: Array, indices: Array) -> Array:
    """The packed bits of a CSR matrix that has no repeated entry."""
    n = indptr.size - 1
    require_memory(2 * packed_bytes(n), f"dense storage of {n:,} items")
    bits = empty_bits(n)
    _set_bits(indptr, indices, bits)
    return bits


class PackedRelation(Relation):
    storage = "dense"

    def __init__(self, n: int, bits: Array) -> None:
        self.n, self._bits = n, bits

    @cached_property
    def links(self) -> int:
        return int(np.bitwise_count(self._bits.ravel().view(np.uint64)).sum()) // 2

    @cached_property
    def degrees(self) -> Array:
        return np.bitwise_count(self._bits[: self.n]).sum(axis=1, dtype=np.int32)

    def packed(self) -> Array:
        return self._bits

    def neighbours(self, bytes_each: int = 4) -> tuple[Array, Array]:
        indices = empty_entries(2 * self.links, "the list of links", bytes_each)
        indptr = np.empty(self.n + 1, np.int32)
        _list_bits(self._bits, indptr, indices)
        return indptr, indices

    def rows(self, threads: int) -> list[Rows]:
        return self.rows_against(np.zeros(self.n, np.int32), threads)

    def rows_against(self, reference: Array, threads: int = 1) -> list[Rows]:
        name, sizes = self._kernel[1], np.bincount(reference).astype(np.int32)
        require_memory(rows_bytes(name, self.n, 0, 0, threads), f"scoring {self.n:,} items")
        return rows_of_bits(name, self._bits, reference, sizes, threads, blocks=False)

    @property
    def _kernel(self) -> tuple[float, str]:
        return fastest_kernel("dense", self.n, 2 * self.links / self.n, 0)

    def votes(self) -> Votes:
        return packed_votes(self._bits, self.n)


class BlockRelation(Relation):
    storage = "sparse"

    def __init__(self, blocks: Blocks) -> None:
        from scipy.sparse import csr_array

        self._reference, self._sizes, indptr, indices = blocks
        self.n = self._reference.size
        entries = (np.ones(indptr[-1], bool), indices[: indptr[-1]], indptr)
        self._flips = csr_array(entries, shape=self.shape)

    @property
    def _blocks(self) -> Blocks:
        return Blocks(self._reference, self._sizes, self._flips.indptr, self._flips.indices)

    @cached_property
    def links(self) -> int:
        return toggled_entries(self._blocks) // 2

    @cached_property
    def degrees(self) -> Array:
        return link_degrees(self._blocks)

    def packed(self) -> Array:
        reference, sizes, indptr, indices = self._blocks
        bits = pack_entries(indptr, indices)
        toggle_classes(bits, reference, np.empty((sizes.size, bits.shape[1]), np.uint32))
        return bits

    def neighbours(self, bytes_each: int = 4) -> tuple[Array, Array]:
        return toggle_blocks(self._blocks, "the list of links", bytes_each)

    def rows(self, threads: int) -> list[Rows]:
        need = rows_bytes(self._kernel[1], self.n, self._sizes.size, self._flips.nnz, threads)
        require_memory(need, f"scoring {self.n:,} items")
        return rows_of_blocks(self._kernel[1], self._blocks, threads)

    def rows_against(self, reference: Array) -> list[Rows]:
        if np.array_equal(renumber(self._reference), reference):
            return self.rows(1)
        return BlockRelation(blocks_from_links(*self.neighbours(), reference)).rows(1)

    def votes(self) -> Votes:
        return block_votes(self._blocks)

    def check_hubs(self) -> None:
        flips = self._flips.nnz / self.n
        even = fastest_kernel("sparse", self.n, flips, flips**2)[0]
        if self.scoring_seconds > max(_HUB_SECONDS, _HUB_FACTOR * even):
            raise ValueError(
                f"one item has {np.diff(self._flips.indptr).max():,} links that fit no class. The "
                "cut rules score every pair of its neighbours, which would take about "
                f"{self.scoring_seconds:,.0f} s: leave out such hubs, or use the method likelihood"
            )

    @cached_property
    def _kernel(self) -> tuple[float, str]:
        degrees = np.diff(self._flips.indptr)
        paths = float(np.einsum("i,i->", degrees, degrees, dtype=np.int64))
        return fastest_kernel("sparse", self.n, self._flips.nnz / self.n, paths / self.n)


def check_shape(shape: tuple[int, ...]) -> int:
    """The number of items of a matrix of this shape, if they can be held."""
    if len(shape) != 2 or shape[0] != shape[1]:
        raise ValueError(f"the relation must be a square matrix, and its shape is {shape}")
    if shape[0] == 0:
        raise ValueError("the relation has no items")
    if shape[0] > MAX_ITEMS:
        raise ValueError(f"{shape[0]:,} items is over the limit of {MAX_ITEMS:,}")
    require_memory(BYTES_PER_ITEM * int(shape[0]), f"a relation of {shape[0]:,} items")
    return int(shape[0])


def from_links(indptr: Array, indices: Array, storage: str, guess: bool = True) -> Relation:
    """With `guess`, sparse storage seeks blocks that save room."""
    n = indptr.size - 1
    if storage == "dense" or (storage == "auto" and 64 * indices.size > n * n):
        return PackedRelation(n, pack_entries(indptr, indices))
    if guess:
        return BlockRelation(blocks_from_links(indptr, indices))
    return BlockRelation(
        Blocks(np.arange(n, dtype=np.int32), np.ones(n, np.int32), indptr, indices)
    )


@kernel
def _drop_repeats(keys: Array) -> int:
    """Keep each of the sorted pairs once, in place, and none of an item with itself."""
    count, last = 0, -1
    for key in keys:
        keys[count] = key
        count, last = count + (key != last and key >> 32 != key & 0xFFFFFFFF), key
    return count


def from_pairs(n: int, pairs: Array, storage: str = "auto", guess: bool = True) -> Relation:
    """The relation with these links (rows of two items), which may repeat, in any direction."""
    check_shape((n, n))
    first, second = pairs[:, 0], pairs[:, 1]
    keys = np.maximum(first, second).astype(np.int64) << 32 | np.minimum(first, second)
    keys.sort()
    keys = keys[: _drop_repeats(keys)]
    indptr, indices = np.empty(n + 1, np.int32), empty_entries(2 * keys.size, "the relation")
    index_pairs(keys.view(np.int32).reshape(-1, 2), keys.size, indptr, indices)
    return from_links(indptr, indices, storage, guess)
