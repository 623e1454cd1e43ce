"""Drawing partitions."""

from typing import NamedTuple

import numpy as np

from unflip.arrays import Array
from unflip.jit.compiling import inline, subroutine, unsigned
from unflip.jit.intrinsics import lowest_bit, stack_words
from unflip.jit.streams import (
    PARTITION,
    SEARCH,
    Stream,
    draw_below,
    draw_unit,
    open_stream,
    shuffle,
    stream_key,
)
from unflip.models.planted.power import cumulative_weights
from unflip.models.planted.setting import Setting


class PartitionLaw(NamedTuple):
    """How partitions are drawn."""

    key: Array
    min_size: int
    fixed_sizes: Array  # empty for the thesis's random partitions
    weights: Array  # cumulative, of the sizes from `min_size` up, if they follow a power law
    shuffled: bool
    bars: Array  # scratch bits, all zero between draws


def instance_key(setting: Setting) -> Array:
    """The stream key of a setting's instances. With fixed sizes, epsilon plays no part."""
    classes = setting.fixed_sizes.tolist() or setting.sizes or setting.min_class_size
    return stream_key(setting.seed, setting.n, setting.noise.key, classes)


def partition_law(setting: Setting, shuffled: bool = True) -> PartitionLaw:
    bars = np.zeros(setting.n // 64 + 1, np.int64)
    key = instance_key(setting)
    weights = cumulative_weights(setting.power) if setting.power else np.zeros(0)
    fixed = setting.fixed_sizes.copy()
    return PartitionLaw(key, setting.min_class_size, fixed, weights, shuffled, bars)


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


@subroutine
def _draw_power_sizes(law: PartitionLaw, trial: int, n: int, sizes: Array) -> None:
    stream, label = open_stream(stack_words(4), law.key, trial, SEARCH), 0
    while n:
        low, high = 0, law.weights.size - 1
        mark = draw_unit(stream) * law.weights[high]
        while low < high:
            middle = (low + high) >> 1
            low, high = (middle + 1, high) if law.weights[middle] < mark else (low, middle)
        sizes[label] = min(law.min_size + low, n)
        label, n = label + 1, n - sizes[label]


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
    if law.weights.size:
        _draw_power_sizes(law, trial, labels.size, sizes)
    elif law.fixed_sizes.size == 0:
        classes = 2 + draw_below(stream, labels.size // law.min_size - 1)
        draw_composition(stream, law, labels.size, sizes[:classes])
    deal_labels(stream, sizes, labels, law.shuffled)
