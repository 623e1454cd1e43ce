"""Drawing a setting's instances straight into either storage."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple, Unpack

import numpy as np

from unflip.arrays import Array
from unflip.checks import whole_number
from unflip.compiling import generic, implements, kernel
from unflip.model.noise import NoiseLaw, draw_flips, most_flips, noise_law
from unflip.model.partitions import PartitionLaw, draw_partition, partition_law
from unflip.model.settings import Model, Noise, Setting, make_setting
from unflip.relations.block_rows import block_rows
from unflip.relations.blocks import Blocks, index_pairs
from unflip.relations.costs import choose_storage
from unflip.relations.packed import draw_packed_noise, empty_bits, toggle_classes
from unflip.relations.packed_rows import packed_rows
from unflip.relations.relation import BlockRelation, PackedRelation, Relation
from unflip.relations.rows import Rows


class PackedDraw(NamedTuple):
    """Where instances are drawn, as packed bits."""

    partitions: PartitionLaw
    noise: NoiseLaw
    labels: Array
    sizes: Array
    bits: Array
    masks: Array


class BlockDraw(NamedTuple):
    """Where instances are drawn, as blocks + flips."""

    partitions: PartitionLaw
    noise: NoiseLaw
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


@kernel
def draw_instance(draw: Draw, trial: int) -> None:
    """Overwrite the instance in `draw` with this trial's."""
    draw_partition(draw.partitions, trial, draw.labels, draw.sizes)
    draw_relation(draw, trial)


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


def draw_rows(draw: Draw, threads: int) -> list[Rows]:
    """Rows over whatever instance `draw` holds, with its true classes as their reference."""
    if isinstance(draw, PackedDraw):
        return packed_rows(draw.bits, draw.labels, draw.sizes, threads)
    return block_rows(Blocks(draw.labels, draw.sizes, draw.indptr, draw.indices), threads)


@dataclass(frozen=True, eq=False)
class Instance:
    """One trial: true classes, noisy relation, and the p and epsilon that a rule is told.

    It keeps its rates, seed and number, so `recover` can do with it just what a sweep did.
    """

    labels: Array
    relation: Relation
    p: float
    epsilon: float
    noise: Noise | None = field(default=None, repr=False)
    seed: int = 0
    trial: int = 0

    @classmethod
    def of(cls, setting: Setting, trial: int, labels: Array, relation: Relation) -> "Instance":
        return cls(labels, relation, setting.p, setting.epsilon, setting.noise, setting.seed, trial)

    @property
    def n(self) -> int:
        return self.labels.size


def drawn_relation(draw: Draw, copy: bool = True) -> Relation:
    """The relation that `draw` holds. Without a copy, it lasts until the next one is drawn."""
    keep, n = np.copy if copy else np.asarray, draw.labels.size
    if isinstance(draw, PackedDraw):
        return PackedRelation(n, keep(draw.bits))
    flips = keep(draw.indptr), keep(draw.indices[: draw.indptr[-1]])
    if draw.noise.blocks:
        return BlockRelation(Blocks(draw.labels.copy(), draw.sizes.copy(), *flips))
    return BlockRelation(Blocks(np.arange(n, dtype=np.int32), np.ones(n, np.int32), *flips))


def sample(
    n: int,
    p: float | str | None = None,
    epsilon: float | None = None,
    *,
    trial: int = 0,
    shuffle: bool = True,
    storage: str = "auto",
    **model: Unpack[Model],
) -> Instance:
    """Draw trial `trial` of the sweep with these parameters and this `seed`.

    Classes are random, each with at least a share `epsilon` (0.3 by default) of the items, unless
    `sizes` gives their proportions or `classes` a number of equal ones. Pairs flip with probability
    `p` (1/n by default), or are linked with probability `p_in` inside classes and `p_out` across.
    Rates and `classes` may be formulas in n and `t`. With `shuffle=False` the items of each class
    are consecutive.
    """
    setting, trial = make_setting(n, p, epsilon, **model), whole_number("trial", trial, 0)
    draw = empty_draw(setting, choose_storage(setting, storage, scored=False), bool(shuffle))
    draw_instance(draw, trial)
    return Instance.of(setting, trial, draw.labels, drawn_relation(draw, copy=False))
