"""Sharing an instance among the modes and stars that might have drawn it.

Any shares that sum to 1 keep the estimate unbiased. These follow each item's own likelihood ratio,
from its flips to each class, so they are near the best, and cost n·k for each mode.
"""

import math
from typing import NamedTuple

import numpy as np

from unflip.arrays import Array
from unflip.estimators.importance.tilts import (
    AWAY,
    HOME,
    REST,
    Modes,
    count_classes,
    log_class_picks,
    log_pattern_ratio,
)
from unflip.jit.compiling import inline, subroutine, unsigned
from unflip.models.planted.partitions import PartitionLaw
from unflip.relations.labels import group_items

_NEGLIGIBLE = -37.0  # the logarithm of what a sum of floats cannot show


class Credit(NamedTuple):
    """Scratch, for one instance."""

    flips: Array  # [class, item]
    degrees: Array
    starts: Array
    members: Array
    picks: Array
    ratios: Array  # [star, member]


def empty_credit(n: int, classes: int) -> Credit:
    whole = (np.empty(size, np.int32) for size in ((classes, n), n, classes + 1, n))
    return Credit._make([*whole, np.empty(classes), np.empty((3, n))])


@inline
def _log_add(first: float, second: float) -> float:
    top = max(first, second)
    return top + math.log1p(math.exp(min(first, second) - top)) if top > -math.inf else top


@inline
def _log_total(logs: Array, count: int, but: int) -> float:
    top, total = -math.inf, 0.0
    for index in range(count):
        top = max(top, logs[index]) if index != but else top
    for index in range(count):
        if logs[index] > top + _NEGLIGIBLE and index != but:
            total += math.exp(logs[index] - top)
    return top + math.log(total)


@inline
def log_ratio(
    work: Credit, modes: Modes, mode: int, role: int, item: int, home: int, away: int
) -> float:
    """The part of an item's log likelihood ratio, as this star, that its flips give."""
    slopes, item = modes.slopes[mode, role], unsigned(item)
    at_home, when_away = work.flips[unsigned(home), item], work.flips[unsigned(away), item]
    elsewhere = work.degrees[item] - at_home - when_away
    return slopes[HOME] * at_home + slopes[AWAY] * when_away + slopes[REST] * elsewhere


@inline
def log_offset(
    modes: Modes, mode: int, stars: int, n: int, home_size: int, away_size: int
) -> float:
    """The rest of the stars' log likelihood ratios, which the sizes give."""
    total = 0.0
    for role in range(stars):
        offsets = modes.offsets[mode, role]
        total += offsets[HOME] * (home_size - (role < 2)) + offsets[AWAY] * (
            away_size - (role == 2)
        )
        total += offsets[REST] * (n - home_size - away_size)
    return total


@inline
def _log_mean_ratio(
    work: Credit, modes: Modes, mode: int, stars: int, eligible: Array, home: int, away: int
) -> float:
    """Over every choice of stars in these classes. An x that is not eligible counts as 0."""
    xs, ys, zs = work.ratios[0], work.ratios[1], work.ratios[2]
    members = work.members[work.starts[home] : work.starts[home + 1]]
    for index, item in enumerate(members):
        xs[index] = (
            log_ratio(work, modes, mode, 0, item, home, away) if eligible[item] else -math.inf
        )
    if stars == 1:
        return _log_total(xs, members.size, -1) - math.log(members.size)
    outsiders, best = work.members[work.starts[away] : work.starts[away + 1]], 0
    for index, item in enumerate(outsiders):
        zs[index] = log_ratio(work, modes, mode, 2, item, home, away)
    for index, item in enumerate(members):
        ys[index] = log_ratio(work, modes, mode, 1, item, home, away)
        best = index if ys[index] > ys[best] else best
    lesser = _log_total(ys, members.size, best)  # kept apart, as taking the best away would cancel
    all_ys = _log_add(lesser, ys[best])
    for index in range(members.size):
        if xs[index] > -math.inf:
            xs[index] += (
                lesser if index == best else all_ys + math.log1p(-math.exp(ys[index] - all_ys))
            )
    choices = math.log(members.size * (members.size - 1.0) * outsiders.size)
    return _log_total(xs, members.size, -1) + _log_total(zs, outsiders.size, -1) - choices


@subroutine
def log_claims(
    work: Credit,
    modes: Modes,
    log_plain: float,
    stars: int,
    law: PartitionLaw,
    labels: Array,
    sizes: Array,
    eligible: Array,
) -> float:
    """The sum of all claims on the instance whose flips are in `work`, the plain law's too."""
    n, classes, total = labels.size, count_classes(sizes), log_plain
    group_items(labels, classes, work.starts, work.members)
    for item in range(n):
        work.degrees[item] = work.flips[0, item]
    for label in range(1, classes):
        for item in range(n):
            work.degrees[item] += work.flips[label, item]
    for home in range(classes):
        has_x = False
        for item in work.members[work.starts[home] : work.starts[home + 1]]:
            has_x |= eligible[item]
        for mode in range(modes.log_share.size if has_x else 0):
            log_class_picks(law, modes.shapes[mode], sizes, n, home, work.picks)
            for away in range(classes):
                if away != home:
                    claim = modes.log_share[mode] + work.picks[away]
                    claim += log_offset(modes, mode, stars, n, sizes[home], sizes[away])
                    claim += _log_mean_ratio(work, modes, mode, stars, eligible, home, away)
                    total = _log_add(total, claim)
    return total


@subroutine
def log_own_claim(
    work: Credit,
    modes: Modes,
    mode: int,
    true_chances: Array,
    counts: Array,
    stars: Array,
    law: PartitionLaw,
    sizes: Array,
    home: int,
    away: int,
) -> float:
    """The claim of these stars, times this mode's part of it, over the chance of picking both.

    The stars' patterns are known, so the modes part it by their exact likelihood ratios.
    """
    n, claim, all_parts, own_part = work.degrees.size, -math.inf, -math.inf, 0.0
    for each in range(modes.log_share.size):
        log_class_picks(law, modes.shapes[each], sizes, n, home, work.picks)
        pick = modes.log_share[each] + work.picks[away]
        rough = log_offset(modes, each, stars.size, n, sizes[home], sizes[away])
        for role in range(stars.size):
            rough += log_ratio(work, modes, each, role, stars[role], home, away)
        exact = log_pattern_ratio(modes.chances[each], true_chances, counts)
        claim, all_parts = _log_add(claim, pick + rough), _log_add(all_parts, pick + exact)
        own_part = exact if each == mode else own_part
    return claim + own_part - all_parts
