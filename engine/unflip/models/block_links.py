"""Drawing the links of a block model, in time and memory that follow their number.

Items are grouped by class and by a narrow band of weights. Between two groups, geometric skips
propose pairs at the largest chance that any has, and each is kept in proportion to its own.
"""

import math
from typing import NamedTuple

import numpy as np

from unflip.arrays import Array
from unflip.jit import portable
from unflip.jit.compiling import kernel, signed, subroutine, unsigned
from unflip.jit.intrinsics import stack_words
from unflip.jit.streams import NOISE, PARTITION, STARS, Stream, draw_unit, open_stream
from unflip.models.planted.noise import PairSink, put_pair
from unflip.models.planted.partitions import deal_labels
from unflip.relations.labels import class_members

_BAND = 0.2  # the logarithm of the ratio of weights in one group


class Groups(NamedTuple):
    starts: Array
    members: Array
    weights: Array  # of the members
    heaviest: Array
    classes: Array


@kernel
def _deal(key: Array, sizes: Array, labels: Array) -> None:
    deal_labels(open_stream(stack_words(4), key, 0, PARTITION), sizes, labels, True)


def draw_labels(key: Array, sizes: Array) -> Array:
    """Classes of these sizes, in random order."""
    labels = np.empty(sizes.sum(), np.int32)
    _deal(key, sizes, labels)
    return labels


@kernel
def _draw_weights(key: Array, exponent: float, ratio: float, weights: Array, bands: Array) -> None:
    stream, rise, top = (
        open_stream(stack_words(4), key, 0, STARS),
        1 - exponent,
        portable.log(ratio),
    )
    span = portable.exp(rise * top)
    for x in range(weights.size):
        unit = draw_unit(stream)
        log = portable.log(1 - unit + unit * span) / rise if abs(rise) > 1e-6 else unit * top
        weights[x], bands[x] = portable.exp(log), max(int(log / _BAND), 0)


def draw_weights(key: Array, labels: Array, exponent: float, ratio: float) -> tuple[Array, Array]:
    """From the power law on 1 to `ratio`, scaled to mean 1 in each class; and their bands."""
    weights, bands = np.empty(labels.size), np.empty(labels.size, np.int32)
    _draw_weights(key, exponent, ratio, weights, bands)
    return weights * (np.bincount(labels) / np.bincount(labels, weights))[labels], bands


def _group(labels: Array, weights: Array, bands: Array) -> Groups:
    width = int(bands.max()) + 1
    starts, members = class_members(labels * width + bands, (int(labels.max()) + 1) * width)
    used, weights = np.flatnonzero(np.diff(starts)), weights[members]
    heaviest = np.maximum.reduceat(weights, starts[used])
    return Groups(np.append(starts[used], labels.size), members, weights, heaviest, used // width)


@subroutine
def _link_groups(
    stream: Stream, groups: Groups, one: int, other: int, rate: float, pairs: Array, count: int
) -> int:
    starts, members, weights = groups.starts, groups.members, groups.weights
    top = min(rate * groups.heaviest[one] * groups.heaviest[other], 1.0)
    scale = 1 / portable.log_complement(top) if top < 1 else 0.0
    x, y, end = starts[one], starts[other] - 1, starts[other + 1]
    width = end - starts[other]
    while True:
        y += 1 + signed(min(portable.log(draw_unit(stream)) * scale, 2.0**61))
        if one == other:  # each pair once: y runs up to x
            while y >= x and x < end:
                x, y = x + 1, y - (x - starts[one])
        else:
            rows = signed(unsigned(y - starts[other]) // unsigned(width))
            x, y = x + rows, y - rows * width
        if x >= starts[one + 1]:
            return count
        chance = rate * weights[unsigned(x)] * weights[unsigned(y)]
        if chance >= top or draw_unit(stream) * top <= chance:
            count = put_pair(PairSink(pairs), count, members[unsigned(x)], members[unsigned(y)])


@kernel
def _link_all(key: Array, groups: Groups, rates: Array, pairs: Array) -> int:
    stream, count = open_stream(stack_words(4), key, 0, NOISE), 0
    for one in range(groups.classes.size):
        for other in range(one + 1):
            rate = rates[groups.classes[one], groups.classes[other]]
            if rate > 1e-300:
                count = _link_groups(stream, groups, one, other, rate, pairs, count)
    return count


def expected_links(rates: Array, sizes: Array) -> float:
    """An upper bound, as chances are cut at 1."""
    return float(sizes @ rates @ sizes) / 2


def draw_links(
    key: Array, labels: Array, rates: Array, weights: tuple[Array, Array] | None
) -> Array:
    """Rows of two items. Each pair is linked with chance min(1, rate·w·w')."""
    mean, n = expected_links(rates, np.bincount(labels)), labels.size
    pairs = np.empty((int(mean + 12 * math.sqrt(mean)) + 64, 2), np.int32)
    groups = _group(labels, *(weights or (np.ones(n), np.zeros(n, np.int32))))
    return pairs[: _link_all(key, groups, rates, pairs)]
