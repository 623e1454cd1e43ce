"""The tilted laws of importance sampling, and drawing from them.

There is one star, x, or there are three: x, a member y of its class, and an outsider z. The other
items fall in three groups: x's class (HOME), one more class, which holds z (AWAY), and the REST.
A *mode* gives the chance of each pattern in each group, and says which sizes of class to draw.
"""

import math
from typing import NamedTuple

from unflip.arrays import Array
from unflip.jit.compiling import inline, signed, subroutine, unsigned
from unflip.jit.streams import Stream, draw_below, draw_unit
from unflip.models.planted.partitions import PartitionLaw, deal_labels, draw_composition

HOME, AWAY, REST, MUTUAL = range(4)  # the last stands for the pairs (x, y), (x, z) and (y, z)
CLASSES, HOME_SIZE, AWAY_SIZE = range(3)
_ANY_CLASS = 0.03  # the weight that fixed classes share, however far their sizes are from a mode's


class Modes(NamedTuple):
    """Each array has a row for each mode."""

    log_share: Array  # of the samples
    chances: Array  # [group, pattern]
    shapes: Array  # [CLASSES, HOME_SIZE or AWAY_SIZE]: the centre and scale of a Laplace law
    lines: Array  # the heavy star, its group, and where and how widely to seek its least count
    slopes: Array  # [star, group]: the log likelihood ratio that a flip adds
    offsets: Array  # and that any pair adds


@inline
def _log_laplace(shape: Array, least: int, most: int, value: int) -> float:
    """On the whole numbers from `least` to `most`."""
    centre, scale = min(max(int(shape[0]), least), most), min(shape[1], most - least + 1.0)
    ratio = math.exp(-1 / scale)
    total = 1 + ratio - ratio ** float(centre - least + 1) - ratio ** float(most - centre + 1)
    return -abs(value - centre) / scale - math.log(total / (1 - ratio))


@inline
def _draw_laplace(stream: Stream, shape: Array, least: int, most: int) -> int:
    centre, scale = min(max(int(shape[0]), least), most), min(shape[1], most - least + 1.0)
    while True:  # the difference of two geometric numbers has this law
        value = centre + int(-scale * math.log(draw_unit(stream)))
        value -= int(-scale * math.log(draw_unit(stream)))
        if least <= value <= most:
            return value


@inline
def _class_weight(shape: Array, sizes: Array, label: int) -> float:
    return math.exp(-abs(sizes[label] - shape[0]) / shape[1]) + _ANY_CLASS / sizes.size


@inline
def _total_weight(shape: Array, sizes: Array, but: int) -> float:
    total = 0.0
    for label in range(sizes.size):
        total += _class_weight(shape, sizes, label) * (label != but)
    return total


@inline
def _draw_class(stream: Stream, shape: Array, sizes: Array, but: int) -> int:
    left, chosen = draw_unit(stream) * _total_weight(shape, sizes, but), 0
    for label in range(sizes.size):
        if label != but and left > 0:
            left, chosen = left - _class_weight(shape, sizes, label), label
    return chosen


@inline
def _log_compositions(spare: int, parts: int) -> float:
    return (
        math.lgamma(spare + parts) - math.lgamma(parts) - math.lgamma(spare + 1) if parts else 0.0
    )


@inline
def draw_classes(
    stream: Stream, law: PartitionLaw, shapes: Array, labels: Array, sizes: Array
) -> tuple[int, int]:
    """Fill in a partition, and return the classes HOME and AWAY."""
    n, least, home, away = labels.size, law.min_size, 0, 1
    for label in range(sizes.size):
        sizes[label] = law.fixed_sizes[label] if law.fixed_sizes.size else 0
    if law.fixed_sizes.size:
        home = _draw_class(stream, shapes[HOME_SIZE], sizes, -1)
        away = _draw_class(stream, shapes[AWAY_SIZE], sizes, home)
    else:
        classes = _draw_laplace(stream, shapes[CLASSES], 2, sizes.size)
        sizes[0] = _draw_laplace(stream, shapes[HOME_SIZE], least, n - (classes - 1) * least)
        sizes[1] = n - sizes[0] - (classes - 2) * least
        if classes > 2:
            sizes[1] = _draw_laplace(stream, shapes[AWAY_SIZE], least, sizes[1])
            draw_composition(stream, law, n - sizes[0] - sizes[1], sizes[2:classes])
    deal_labels(stream, sizes, labels, True)
    return home, away


@inline
def count_classes(sizes: Array) -> int:
    classes = sizes.size
    while sizes[classes - 1] == 0:
        classes -= 1
    return classes


@subroutine
def log_class_picks(
    law: PartitionLaw, shapes: Array, sizes: Array, n: int, home: int, out: Array
) -> None:
    """For each AWAY class: the chance of this partition and pair, over the partition's true one."""
    classes, least = count_classes(sizes), law.min_size
    if law.fixed_sizes.size:
        first = _class_weight(shapes[HOME_SIZE], sizes, home) / _total_weight(
            shapes[HOME_SIZE], sizes, -1
        )
        first /= _total_weight(shapes[AWAY_SIZE], sizes, home)
        for away in range(classes):
            out[away] = math.log(first * _class_weight(shapes[AWAY_SIZE], sizes, away))
        return
    first = _log_laplace(shapes[CLASSES], 2, sizes.size, classes) + math.log(sizes.size - 1)
    first += _log_laplace(shapes[HOME_SIZE], least, n - (classes - 1) * least, sizes[home])
    first += _log_compositions(n - classes * least, classes) - math.log(classes * (classes - 1))
    most = n - sizes[home] - (classes - 2) * least
    for away in range(classes):
        out[away] = first
        if classes > 2 and away != home:
            out[away] += _log_laplace(shapes[AWAY_SIZE], least, most, sizes[away])
            out[away] -= _log_compositions(most - sizes[away], classes - 2)


@inline
def draw_stars(stream: Stream, labels: Array, home: int, away: int, stars: Array) -> None:
    for role in range(stars.size):
        while True:
            stars[role] = draw_below(stream, labels.size)
            if labels[stars[role]] == (away if role == 2 else home) and (
                role == 0 or stars[role] != stars[0]
            ):
                break


@inline
def _draw_pattern(stream: Stream, chances: Array) -> int:
    left, pattern = draw_unit(stream) - chances[0], 0
    while left > 0 and pattern < chances.size - 1:
        pattern += 1
        left -= chances[unsigned(pattern)]
    return pattern


@inline
def draw_patterns(
    stream: Stream,
    chances: Array,
    line: Array,
    labels: Array,
    home: int,
    away: int,
    stars: Array,
    patterns: Array,
    counts: Array,
    on_line: Array,
) -> int:
    """Draw and count the patterns. List the items that only the heavy star may flip."""
    listed, heavy = 0, 1 << line[0]
    for item in range(labels.size):
        patterns[item] = 0
        if item != stars[0] and item != stars[stars.size >> 1] and item != stars[stars.size - 1]:
            group = HOME if labels[item] == home else AWAY if labels[item] == away else REST
            patterns[item] = pattern = _draw_pattern(stream, chances[group])
            counts[group, pattern] += 1
            on_line[unsigned(listed)] = item
            listed += (group == line[1]) & (pattern | heavy == heavy)
    if stars.size > 1:
        mutual = _draw_pattern(stream, chances[MUTUAL])
        counts[MUTUAL, mutual] += 1
        patterns[stars[1]], patterns[stars[2]] = mutual & 1, mutual >> 1
    return signed(listed)


@inline
def log_pattern_ratio(chances: Array, others: Array, counts: Array) -> float:
    """How much likelier these counts of patterns are under one law than under another."""
    total = 0.0
    for group in range(len(counts)):
        for pattern in range(counts.shape[1]):
            if counts[group, pattern]:
                total += counts[group, pattern] * math.log(
                    chances[group, pattern] / others[group, pattern]
                )
    return total
