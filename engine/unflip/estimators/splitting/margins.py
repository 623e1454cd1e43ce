"""How far one row is from failing."""

import math
from typing import NamedTuple

import numpy as np

from unflip.arrays import Array
from unflip.jit.compiling import inline, signed, unsigned
from unflip.jit.vectors import LANES
from unflip.methods.cuts.rules import Rule, cut_mean, exponent, is_skipped, level_exponent
from unflip.relations.rows import Levels, empty_levels, list_levels

# A row of `thesis` can fail for opposite reasons, so each is sought apart:
NOISY = 0  # a wrong cut wins
TOO_CLEAN = 1  # the true cut's gap is so wide that the rule skips it
_HAIR = 1e-200
_NEVER = 1e200


class Tally(NamedTuple):
    """The histograms of one row's scores."""

    counts: Array  # [0] of the outsiders, and [1] of the members of the row's true class
    levels: Levels


def empty_tally(n: int) -> Tally:
    return Tally(np.zeros((2, n + 2 * LANES), np.int32), empty_levels(n))


@inline
def tally_levels(tally: Tally, top: int) -> int:
    return list_levels(tally.counts[0], tally.counts[1], top, tally.levels, False)


@inline
def _top_outsider(tally: Tally) -> int:
    """The first level that holds an outsider."""
    level = 0
    while tally.counts[0, unsigned(tally.levels.scores[unsigned(level)])] == 0:
        level += 1
    return level


@inline
def _true_level(tally: Tally, size: int) -> int:
    """The level that holds the class and nothing else, or -1."""
    level = _top_outsider(tally) - 1
    return level if level >= 0 and tally.levels.ranks[unsigned(level)] == size else -1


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
    ceiling, total, raised, lowered = signed(scores[_top_outsider(tally)]), 0, 0, 0
    outsiders, members = tally.counts[0], tally.counts[1]
    for level in range(count):
        lacking = max(0, ceiling + needed - scores[level])
        total += members[unsigned(scores[level])] * lacking
        raised += members[unsigned(scores[level])] * (lacking > 0)
    while ceiling > 0:
        lowered += outsiders[ceiling]
        if raised <= lowered:
            break
        total, ceiling = total - raised + lowered, ceiling - 1
        raised -= members[min(ceiling + needed, members.size - 1)]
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
