"""The Bernstein sweep over a row's cuts: the rules `thesis` and `bernstein`.

A cut m claims that the row's class has m items. Its exponent is E = t·|t| / (2·var + 2|t|/3), with
t = mean - gap. The first cut with the smallest E wins, and its score is the row's threshold.
"""

import functools
import math
from typing import Any

import numpy as np

from unflip.arrays import Array
from unflip.jit.compiling import inline, kernel, signed, unsigned
from unflip.models.planted.sizes import min_class_size
from unflip.relations.rows import Levels

Rule = Any  # one record of RULE

RULE = np.dtype(
    [(name, np.int64) for name in ("n", "first", "last", "skips")]
    + [(name, np.float64) for name in ("p", "epsilon_n", "mean_base", "var_base")]
    + [(name, np.float64) for name in ("var_inside", "var_outside")]
    # The cuts that compete at gap 0, and the best of them:
    + [(name, np.int64) for name in ("flat_first", "flat_last", "flat_best")]
    # No cut with a gap of `narrow` or less has an E below `narrow_floor`:
    + [("narrow", np.int64), ("narrow_floor", np.float64)]
)


@inline
def cut_mean(rule: Rule, cut: int) -> float:
    return (cut - 2) - (3 * cut + rule.epsilon_n - 6) * rule.p + rule.mean_base


@inline
def cut_variance(rule: Rule, cut: int) -> float:
    outside = (rule.n - cut - rule.epsilon_n) * rule.var_outside
    return (cut - 2) * rule.var_inside + rule.var_base + outside


@inline
def exponent(rule: Rule, cut: int, gap: int) -> float:
    """E, whether or not the rule would skip the cut."""
    t = cut_mean(rule, cut) - gap
    return t * abs(t) / (2 * cut_variance(rule, cut) + 2 * abs(t) / 3) if t != 0 else 0.0


@inline
def is_skipped(rule: Rule, cut: int, gap: int) -> bool:
    return rule.skips != 0 and cut_mean(rule, cut) < gap


@inline
def _gap_exponent(rule: Rule, cut: int, gap: int) -> float:
    if cut < rule.first or cut > rule.last or is_skipped(rule, cut, gap):
        return math.inf
    return exponent(rule, cut, gap)


@inline
def level_exponent(rule: Rule, levels: Levels, level: int) -> float:
    """The smallest E among the cuts that make this level the threshold; inf if none competes.

    Inside the level's run of equal scores every gap is 0. E(·, 0) has one minimum, so the best of
    those cuts is the overall best, clamped to the run.
    """
    scores, ranks = levels
    end = ranks[unsigned(level)]
    best = _gap_exponent(rule, end, scores[unsigned(level)] - scores[unsigned(level + 1)])
    low = max(ranks[unsigned(level - 1)] + 1 if level else 1, rule.flat_first)
    high = min(end - 1, rule.flat_last)
    if low <= high:
        best = min(best, exponent(rule, min(max(rule.flat_best, low), high), 0))
    return best


@inline
def wide_level(rule: Rule, levels: Levels, count: int) -> int:
    """The winning level, if as usual a wide gap beats all that a narrow one can give; else -1."""
    scores, ranks = levels
    best, winner = rule.narrow_floor, -1
    for level in range(count - 1):
        gap = scores[unsigned(level)] - scores[unsigned(level + 1)]
        if gap > rule.narrow:
            value = _gap_exponent(rule, ranks[unsigned(level)], gap)
            if value < best:
                best, winner = value, level
    return winner


@inline
def best_level(rule: Rule, levels: Levels, count: int) -> int:
    """The level of the winning cut; the top level if every cut is skipped."""
    wide = wide_level(rule, levels, count)
    if wide >= 0:
        return wide
    ranks, best, winner = levels.ranks, math.inf, 0
    for level in range(count):
        if ranks[unsigned(level)] >= rule.first:
            value = level_exponent(rule, levels, level)
            if value < best:
                best, winner = value, level
            if ranks[unsigned(level)] >= rule.last:
                break
    return winner


@kernel
def _survey_cuts(rules: Array) -> None:
    rule = rules[0]
    rule.narrow = max(0, signed(min(cut_mean(rule, rule.first), cut_mean(rule, rule.last)) / 3))
    flat_first, flat_last, flat_best, lowest, floor = rule.n, 0, 0, math.inf, math.inf
    for cut in range(rule.first, rule.last + 1):
        floor = min(floor, exponent(rule, cut, rule.narrow))
        if not is_skipped(rule, cut, 0):
            flat_first, flat_last = min(flat_first, cut), cut
            if exponent(rule, cut, 0) < lowest:
                flat_best, lowest = cut, exponent(rule, cut, 0)
    rule.flat_first, rule.flat_last, rule.flat_best = flat_first, flat_last, flat_best
    rule.narrow_floor = floor


def plain_rule(skips: bool, n: int, p: float, epsilon: float) -> Array:
    """A rule's formulas, in an array of one record; `cut_rule` adds what the sweep needs."""
    size = min_class_size(n, epsilon)
    first, last = (max(1, round(epsilon * n)), n - 1) if skips else (size, n - size)
    moments = (
        (2 * n - 4) * p**2,
        n * (p - 3 * p**2 + 6 * p**3 - 4 * p**4),
        3 * p - 9 * p**2 + 10 * p**3 - 4 * p**4,
        2 * p**2 - 2 * p**3,
    )
    return np.array([(n, first, last, skips, p, epsilon * n, *moments, 0, 0, 0, 0, 0.0)], RULE)


def has_spare_cut(n: int, epsilon: float) -> bool:
    """Whether the first cut of `thesis` lies inside even the smallest class."""
    return round(epsilon * n) < min_class_size(n, epsilon)


@functools.lru_cache(maxsize=4096)
def cut_rule(skips: bool, n: int, p: float, epsilon: float) -> Array:
    """A rule that is ready to sweep, in an array of one record."""
    rules = plain_rule(skips, n, p, epsilon)
    _survey_cuts(rules)
    return rules


@kernel
def _tabulate(rules: Array, cuts: Array, gaps: Array, table: Array) -> None:
    rule = rules[0]
    for index in range(cuts.size):
        cut, gap = cuts[index], gaps[index]
        table[0, index], table[1, index] = cut_mean(rule, cut), cut_variance(rule, cut)
        table[2, index], table[3, index] = exponent(rule, cut, gap), is_skipped(rule, cut, gap)


def cut_table(rules: Array, cuts: Any, gaps: Any) -> Array:
    """Four rows: each cut's mean, variance and E, and 1 where the rule skips it."""
    table = np.empty((4, len(cuts)))
    _tabulate(rules, np.array(cuts, np.int64), np.array(gaps, np.int64), table)
    return table
