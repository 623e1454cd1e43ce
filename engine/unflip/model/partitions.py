"""Drawing partitions, and listing a partition's classes."""

from typing import NamedTuple

import numpy as np

from unflip.arrays import Array
from unflip.compiling import inline, kernel, subroutine, unsigned
from unflip.intrinsics import lowest_bit, stack_words
from unflip.model.settings import Setting
from unflip.model.streams import PARTITION, Stream, draw_below, open_stream, shuffle, stream_key


class PartitionLaw(NamedTuple):
    """How partitions are drawn."""

    key: Array
    min_size: int
    fixed_sizes: Array  # empty for the thesis's random partitions
    shuffled: bool
    bars: Array  # scratch bits, all zero between draws


def instance_key(setting: Setting) -> Array:
    """The stream key of a setting's instances. With fixed sizes, epsilon plays no part."""
    classes = setting.fixed_sizes.tolist() or setting.min_class_size
    return stream_key(setting.seed, setting.n, setting.noise.key, classes)


def partition_law(setting: Setting, shuffled: bool = True) -> PartitionLaw:
    bars = np.zeros(setting.n // 64 + 1, np.int64)
    key = instance_key(setting)
    return PartitionLaw(key, setting.min_class_size, setting.fixed_sizes.copy(), shuffled, bars)


@inline
def draw_composition(stream: Stream, law: PartitionLaw, n: int, sizes: Array) -> None:
    """Share n items among these classes: the least each, and the spare ones uniformly."""
    classes = sizes.size
    places = n - classes * law.min_size + classes - 1
    bars = law.bars
    for limit in range(places - classes + 1, places):  # stars and bars, by Floyd's sampling
        bar = draw_below(stream, limit + 1)
        if bars[bar >> 6] >> (bar & 63) & 1:
            bar = limit
        bars[bar >> 6] |= 1 << (bar & 63)
    bars[places >> 6] |= 1 << (places & 63)
    label, previous = 0, -1
    for index in range((places >> 6) + 1):
        while bars[index]:
            bar = 64 * index + lowest_bit(bars[index])
            bars[index] &= bars[index] - 1
            sizes[label] = law.min_size + bar - previous - 1
            label, previous = label + 1, bar


@inline
def deal_labels(stream: Stream, sizes: Array, labels: Array, shuffled: bool) -> None:
    start = 0
    for label in range(sizes.size):
        for item in range(start, start + sizes[label]):
            labels[unsigned(item)] = label
        start += sizes[label]
    if shuffled:
        shuffle(stream, labels, labels.size)


@subroutine
def draw_partition(law: PartitionLaw, trial: int, labels: Array, sizes: Array) -> None:
    """Fill in a trial's labels and class sizes. Classes that are not used get size 0."""
    stream = open_stream(stack_words(4), law.key, trial, PARTITION)
    for label in range(sizes.size):
        sizes[label] = law.fixed_sizes[label] if law.fixed_sizes.size else 0
    if law.fixed_sizes.size == 0:
        classes = 2 + draw_below(stream, labels.size // law.min_size - 1)
        draw_composition(stream, law, labels.size, sizes[:classes])
    deal_labels(stream, sizes, labels, law.shuffled)


@kernel
def group_items(labels: Array, classes: int, starts: Array, members: Array) -> None:
    """Counting sort: class c is then members[starts[c]:starts[c + 1]], in index order."""
    for label in range(classes + 1):
        starts[label] = 0
    for item in range(labels.size):
        starts[unsigned(labels[item])] += 1
    for label in range(classes):
        starts[label + 1] += starts[label]
    for item in range(labels.size - 1, -1, -1):
        label = unsigned(labels[unsigned(item)])
        starts[label] -= 1
        members[unsigned(starts[label])] = item


def class_members(labels: Array, classes: int) -> tuple[Array, Array]:
    """The `starts` and `members` of `group_items`."""
    starts, members = np.empty(classes + 1, np.int32), np.empty(labels.size, np.int32)
    group_items(labels, classes, starts, members)
    return starts, members


@kernel
def number_in_order(labels: Array, numbers: Array, result: Array) -> None:
    """`numbers` is scratch, with room for every label."""
    classes = 0
    for label in labels:
        numbers[label] = -1
    for item in range(labels.size):
        if numbers[labels[item]] < 0:
            numbers[labels[item]] = classes
            classes += 1
        result[item] = numbers[labels[item]]


def renumber(labels: Array) -> Array:
    """The same partition, with classes numbered from 0 in the order of their first items."""
    if labels.dtype.kind not in "iu" or labels.min() < 0 or labels.max() > 2 * labels.size:
        labels = np.unique(labels, return_inverse=True)[1]
    result = labels.astype(np.int32)
    number_in_order(result, np.empty(int(result.max()) + 1, np.int64), result)
    return result
