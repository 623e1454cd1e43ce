"""How far one row is from failing."""

import math
from typing import NamedTuple

import numpy as np

from unflip.arrays import Array
from unflip.compiling import inline, signed, unsigned
from unflip.intrinsics import highest_bit
from unflip.methods.cuts import Rule, cut_mean, exponent, is_skipped, level_exponent
from unflip.relations.rows import Levels, empty_levels
from unflip.relations.vectors import LANES, lanes_at_least

# A row of `thesis` can fail for opposite reasons, so each is sought apart:
NOISY = 0  # a wrong cut wins
TOO_CLEAN = 1  # the true cut's gap is so wide that the rule skips it
_HAIR = 1e-200
_NEVER = 1e200


class Tally(NamedTuple):
    """The histograms of one row's scores."""

    items: Array
    members: Array  # of the row's true class
    levels: Levels
    overlaps: Array  # the members at each level or above


def empty_tally(n: int) -> Tally:
    items, members, overlaps = np.zeros((3, n + 2 * LANES), np.int32)
    return Tally(items, members, empty_levels(n), overlaps)


@inline
def list_levels(tally: Tally, top: int) -> int:
    """Fill in the levels, from the score `top` down, and return their number."""
    count = rank = overlap = 0
    for base in range(top & -LANES, -1, -LANES):
        present = lanes_at_least(tally.items, base, 1)
        while present:
            lane = highest_bit(present)
            present ^= 1 << lane
            rank += tally.items[unsigned(base + lane)]
            overlap += tally.members[unsigned(base + lane)]
            tally.levels.scores[unsigned(count)] = base + lane
            tally.levels.ranks[unsigned(count)], tally.overlaps[unsigned(count)] = rank, overlap
            count += 1
    return count


@inline
def _true_level(tally: Tally, size: int) -> int:
    """The level that holds the class and nothing else, or -1."""
    level = 0
    while tally.overlaps[unsigned(level)] < size:
        level += 1
    return level if tally.levels.ranks[unsigned(level)] == size else -1


@inline
def row_margin(rule: Rule, tally: Tally, count: int, size: int) -> float:
    """The smallest E of a wrong cut less that of the true one. The row is wrong iff it is <= 0."""
    level = _true_level(tally, size)
    if level < 0:
        return -1.0
    earlier = later = math.inf
    for other in range(count):
        if other < level:
            earlier = min(earlier, level_exponent(rule, tally.levels, other))
        elif other > level:
            later = min(later, level_exponent(rule, tally.levels, other))
    true = level_exponent(rule, tally.levels, level)
    if true == math.inf:  # with every cut skipped, the top level is taken
        return _HAIR if level == 0 and later == math.inf else -1.0
    if earlier <= true or later < true:  # the first of equal cuts wins
        return min(earlier, later) - true
    # Closing the gap fails too, so that stands in where no wrong cut is near, or allowed.
    return max(min(earlier, later, exponent(rule, size, 0)) - true, _HAIR)


@inline
def _distance_to_skip(rule: Rule, tally: Tally, count: int, size: int) -> int:
    """The least total change of scores that makes the true cut's gap exceed its mean."""
    needed, scores = max(1, signed(math.floor(cut_mean(rule, size))) + 1), tally.levels.scores
    # Outsiders come down to a ceiling, and members go up to `needed` above it. Start with the
    # ceiling at the top outsider, and lower it for as long as that saves.
    level = 0
    while tally.levels.ranks[unsigned(level)] == tally.overlaps[unsigned(level)]:
        level += 1
    ceiling, total, raised, lowered = signed(scores[level]), 0, 0, 0
    for level in range(count):
        lacking = max(0, ceiling + needed - scores[level])
        total += tally.members[unsigned(scores[level])] * lacking
        raised += tally.members[unsigned(scores[level])] * (lacking > 0)
    while ceiling > 0:
        lowered += tally.items[ceiling] - tally.members[ceiling]
        if raised <= lowered:
            break
        total, ceiling = total - raised + lowered, ceiling - 1
        raised -= tally.members[min(ceiling + needed, tally.members.size - 1)]
    return total


@inline
def row_guide(rule: Rule, tally: Tally, count: int, size: int, way: int) -> float:
    """What a run drives down to 0. A wrong row is at or below 0 for exactly one way."""
    if way == TOO_CLEAN:
        return _distance_to_skip(rule, tally, count, size)
    level = _true_level(tally, size)
    if rule.skips and level >= 0:
        gap = tally.levels.scores[level] - tally.levels.scores[level + 1]
        if is_skipped(rule, size, gap):
            return _NEVER
    return row_margin(rule, tally, count, size)
