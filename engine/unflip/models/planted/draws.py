"""Drawing a setting's instances straight into either storage."""

from typing import Any, NamedTuple

import numpy as np

from unflip.arrays import Array
from unflip.jit.compiling import generic, implements, inline, kernel, subroutine
from unflip.models.planted.noise import (
    Law,
    NoiseLaw,
    SeenLaw,
    draw_flips,
    draw_noise,
    most_flips,
    noise_law,
    put_pair,
    put_word,
)
from unflip.models.planted.partitions import PartitionLaw, draw_partition, partition_law
from unflip.models.planted.setting import Setting
from unflip.relations.dense.packed import (
    add_transpose,
    clear_bits,
    empty_bits,
    toggle_bit,
    toggle_classes,
)
from unflip.relations.kernels import rows_of_bits, rows_of_blocks
from unflip.relations.relation import BlockRelation, PackedRelation, Relation
from unflip.relations.rows import Rows
from unflip.relations.sparse.blocks import Blocks, index_pairs
from unflip.relations.votes import Votes, block_votes, packed_votes


class BitSink(NamedTuple):
    """Takes flips as packed bits. Whole words fill only the lower triangle."""

    bits: Array


@implements(put_pair, BitSink)
def _put_pair(sink: BitSink, count: int, x: int, y: int) -> int:
    toggle_bit(sink.bits, x, y)
    toggle_bit(sink.bits, y, x)
    return count


@implements(put_word, BitSink)
def _put_word(sink: BitSink, count: int, x: int, first: int, word: int) -> int:
    sink.bits[x, first >> 5] = word
    if x - first > 32:
        sink.bits[x, (first >> 5) + 1] = word >> 32
    return count


@subroutine
def draw_packed_noise(law: Law, trial: int, labels: Array, bits: Array) -> None:
    """Set exactly the bits that a trial flips."""
    clear_bits(bits)
    draw_noise(law, trial, labels, BitSink(bits))
    if not law.skipping:
        add_transpose(bits, bits, True)


class PackedDraw(NamedTuple):
    """Where instances are drawn, as packed bits."""

    partitions: PartitionLaw
    noise: NoiseLaw | SeenLaw
    labels: Array
    sizes: Array
    bits: Array
    masks: Array


class BlockDraw(NamedTuple):
    """Where instances are drawn, as blocks + flips."""

    partitions: PartitionLaw
    noise: NoiseLaw | SeenLaw
    labels: Array
    sizes: Array
    pairs: Array
    indptr: Array
    indices: Array


Draw = PackedDraw | BlockDraw


@generic
def draw_relation(draw: Any, trial: int) -> None:
    """This trial's noise, on the partition that `draw` holds."""
    raise NotImplementedError


@implements(draw_relation, PackedDraw)
def _draw_packed(draw: PackedDraw, trial: int) -> None:
    draw_packed_noise(draw.noise, trial, draw.labels, draw.bits)
    if draw.noise.blocks:
        toggle_classes(draw.bits, draw.labels, draw.masks)


@implements(draw_relation, BlockDraw)
def _draw_blocks(draw: BlockDraw, trial: int) -> None:
    count = draw_flips(draw.noise, trial, draw.labels, draw.pairs)
    index_pairs(draw.pairs, count, draw.indptr, draw.indices)


@inline
def draw_in_place(draw: Draw, trial: int) -> None:
    """`draw_instance` as a piece. Passing all these arrays in a call costs 5% of a tiny trial."""
    draw_partition(draw.partitions, trial, draw.labels, draw.sizes)
    draw_relation(draw, trial)


@kernel
def draw_instance(draw: Draw, trial: int) -> None:
    """Overwrite the instance in `draw` with this trial's."""
    draw_in_place(draw, trial)


def empty_draw(setting: Setting, storage: str, shuffled: bool = True, spare: int = 0) -> Draw:
    """Room for one instance of a setting, and for `spare` more flips."""
    n, flips = setting.n, most_flips(setting) + spare + 1
    labels, sizes = np.empty(n, np.int32), np.empty(setting.max_classes, np.int32)
    common = (partition_law(setting, shuffled), noise_law(setting), labels, sizes)
    if storage == "sparse":
        indptr, indices = np.empty(n + 1, np.int32), np.empty(2 * flips, np.int32)
        return BlockDraw(*common, np.empty((flips, 2), np.int32), indptr, indices)
    bits = empty_bits(n)
    return PackedDraw(*common, bits, np.empty((sizes.size, bits.shape[1]), np.uint32))


def draw_rows(draw: Draw, name: str, threads: int) -> list[Rows]:
    """A kernel's rows over whatever instance `draw` holds. Its true classes are their reference."""
    if isinstance(draw, PackedDraw):
        return rows_of_bits(name, draw.bits, draw.labels, draw.sizes, threads, draw.noise.blocks)
    return rows_of_blocks(name, Blocks(draw.labels, draw.sizes, draw.indptr, draw.indices), threads)


def _draw_blocks_view(draw: BlockDraw) -> Blocks:
    n = draw.labels.size
    if draw.noise.blocks:
        return Blocks(draw.labels, draw.sizes, draw.indptr, draw.indices)
    return Blocks(np.arange(n, dtype=np.int32), np.ones(n, np.int32), draw.indptr, draw.indices)


def draw_votes(draw: Draw) -> Votes:
    """Votes over whatever instance `draw` holds."""
    if isinstance(draw, PackedDraw):
        return packed_votes(draw.bits, draw.labels.size)
    return block_votes(_draw_blocks_view(draw))


def _stored(draw: Draw, copy: bool) -> Relation:
    keep, n = np.copy if copy else np.asarray, draw.labels.size
    if isinstance(draw, PackedDraw):
        return PackedRelation(n, keep(draw.bits))
    reference, sizes, indptr, indices = _draw_blocks_view(draw)
    flips = keep(indptr), keep(indices[: indptr[-1]])
    return BlockRelation(Blocks(reference.copy(), sizes.copy(), *flips))


def drawn_relation(draw: Draw, trial: int, copy: bool = True) -> Relation:
    """The relation of the trial that `draw` holds. Without a copy, it lasts until the next one.

    Where not every pair is seen, its gaps are drawn now, so this can be called only once.
    """
    if not isinstance(draw.noise, SeenLaw):
        return _stored(draw, copy)
    links = _stored(draw, True)
    draw_instance(draw._replace(noise=draw.noise._replace(gaps=True)), trial)
    return links.with_gaps(_stored(draw, copy))
