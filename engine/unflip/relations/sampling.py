"""Drawing a setting's instances straight into either storage."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from unflip.arrays import Array
from unflip.compiling import generic, implements, kernel
from unflip.model.noise import NoiseLaw, draw_flips, flip_list, most_flips, noise_law, skips
from unflip.model.parameters import Setting, make_setting, proportions, whole_number
from unflip.model.partitions import PartitionLaw, draw_partition, partition_law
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
    pairs: Array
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
def _draw_relation(draw: Any, trial: int) -> None:
    raise NotImplementedError


@implements(_draw_relation, PackedDraw)
def _draw_packed(draw: PackedDraw, trial: int) -> None:
    draw_packed_noise(draw.noise, trial, draw.bits, draw.pairs)
    toggle_classes(draw.bits, draw.labels, draw.masks)


@implements(_draw_relation, BlockDraw)
def _draw_blocks(draw: BlockDraw, trial: int) -> None:
    index_pairs(draw.pairs, draw_flips(draw.noise, trial, draw.pairs), draw.indptr, draw.indices)


@kernel
def draw_instance(draw: Draw, trial: int) -> None:
    """Overwrite the instance in `draw` with this trial's."""
    draw_partition(draw.partitions, trial, draw.labels, draw.sizes)
    _draw_relation(draw, trial)


def empty_draw(setting: Setting, storage: str, shuffled: bool = True) -> Draw:
    """Room for one instance of a setting."""
    n, flips = setting.n, most_flips(setting)
    labels, sizes = np.empty(n, np.int32), np.empty(setting.max_classes, np.int32)
    common = (partition_law(setting, shuffled), noise_law(setting), labels, sizes)
    if storage == "sparse":
        indptr, indices = np.empty(n + 1, np.int32), np.empty(2 * flips, np.int32)
        return BlockDraw(*common, flip_list(flips), indptr, indices)
    bits = empty_bits(n)
    masks = np.empty((sizes.size, bits.shape[1]), np.uint32)
    return PackedDraw(*common, flip_list(flips * skips(setting)), bits, masks)


def draw_rows(draw: Draw, threads: int) -> list[Rows]:
    """Rows over whatever instance `draw` holds, with its true classes as their reference."""
    if isinstance(draw, PackedDraw):
        return packed_rows(draw.bits, draw.labels, draw.sizes, threads)
    return block_rows(Blocks(draw.labels, draw.sizes, draw.indptr, draw.indices), threads)


@dataclass(frozen=True, eq=False)
class Instance:
    """One trial: true classes, noisy relation, and the p and epsilon that a rule is told."""

    labels: Array
    relation: Relation
    p: float
    epsilon: float

    @property
    def n(self) -> int:
        return self.labels.size


def drawn_relation(draw: Draw) -> Relation:
    """A copy of the relation that `draw` holds."""
    if isinstance(draw, PackedDraw):
        return PackedRelation(draw.labels.size, draw.bits.copy())
    arrays = (draw.labels, draw.sizes, draw.indptr, draw.indices)
    return BlockRelation(Blocks(*(array.copy() for array in arrays)))


def sample(
    n: int,
    p: float | str = "1/n",
    epsilon: float | None = None,
    *,
    sizes: Any = None,
    classes: int | None = None,
    seed: int = 0,
    trial: int = 0,
    shuffle: bool = True,
    storage: str = "auto",
) -> Instance:
    """Draw trial `trial` of the sweep with these parameters and this seed.

    Classes are random, each with at least a share `epsilon` (0.3 by default) of the items, unless
    `sizes` gives their proportions or `classes` a number of equal ones. `p` is a number or a
    formula in n. With `shuffle=False` the items of each class are consecutive.
    """
    setting = make_setting(n, p, epsilon, proportions(sizes, classes), seed)
    trial = whole_number("trial", trial, 0)
    draw = empty_draw(setting, choose_storage(setting, storage, scored=False), bool(shuffle))
    draw_instance(draw, trial)
    return Instance(draw.labels, drawn_relation(draw), setting.p, setting.epsilon)
