"""Theory for fixed class sizes: where `bernstein` breaks down, and the genie's exact error."""

import functools
import math
from collections import Counter
from typing import Any

import numpy as np
from scipy.special import gammaln, roots_legendre, xlog1py, xlogy

from unflip.arrays import Array
from unflip.methods.cuts import cut_table, plain_rule
from unflip.model.parameters import (
    check_epsilon_fits,
    flip_rate,
    positive_number,
    proportions,
    whole_number,
)

_HUGE_N = 10**12  # the rule's own formulas at this n are their limit, to 12 digits
_SCAN = np.linspace(0.0, 0.5, 501)


def _is_right(shares: Counter[float], epsilon: float, p: float) -> bool:
    """Whether, in the limit, every class has the top level and its true cut the smallest E."""
    q, rule = 1 - p, plain_rule("bernstein", _HUGE_N, p, epsilon)
    first, last = int(rule["first"][0]), int(rule["last"][0])
    flat = np.linspace(first, last, 257).astype(np.int64)  # cuts inside a level have no gap
    flat_best = cut_table(rule, flat, 0 * flat)[2].min()
    for own in shares:
        others = sorted((shares - Counter([own])).items(), reverse=True)
        levels = [own * q**2 + (1 - own) * p**2]
        levels += [(own + other) * p * q + (1 - own - other) * p**2 for other, _ in others]
        gaps = (-np.diff(levels) * _HUGE_N).astype(np.int64)
        cuts = np.cumsum([own] + [other * count for other, count in others[:-1]]) * _HUGE_N
        exponents = cut_table(rule, cuts.astype(np.int64), gaps)[2]
        wrong = exponents[1:][cuts[1:] <= last + 2]
        if gaps[0] <= 0 or exponents[0] >= wrong.min(initial=flat_best):
            return False
    return True


@functools.lru_cache(maxsize=1024)
def _shares_of(sizes: tuple[int, ...]) -> Counter[float]:
    total = sum(sizes)
    return Counter(size / total for size in sizes)


def right_in_limit(sizes: tuple[int, ...], epsilon: float, p: float) -> bool:
    """Whether the error of `bernstein` goes to zero at this constant p."""
    return _is_right(_shares_of(sizes), epsilon, p)


def critical_p(sizes: Any, epsilon: float | None = None) -> float:
    """The constant p at which `bernstein` first stops being right as n grows.

    `sizes` are the classes' proportions, and `epsilon` defaults to the smallest.
    """
    shares = proportions(sizes)
    if len(shares) < 2:
        raise ValueError("critical_p needs the sizes of at least two classes")
    epsilon = min(shares) / sum(shares) if epsilon is None else positive_number("epsilon", epsilon)
    check_epsilon_fits(shares, epsilon)
    high = next((p for p in _SCAN[1:] if not right_in_limit(shares, epsilon, float(p))), 0.5)
    low = high - _SCAN[1]
    while high - low > 1e-9:
        middle = float(low + high) / 2
        low, high = (middle, high) if right_in_limit(shares, epsilon, middle) else (low, middle)
    return round(float(high), 8)


def _vote_law(voters: int, p: float, reach: int) -> Array:
    """The law of 2·Binomial(voters, p) - voters, on -reach .. reach."""
    ones = np.arange(voters + 1)
    choices = gammaln(voters + 1) - gammaln(ones + 1) - gammaln(voters - ones + 1)
    law = np.zeros(2 * reach + 1)
    law[2 * ones - voters + reach] = np.exp(choices + xlogy(ones, p) + xlog1py(voters - ones, -p))
    return law


def genie_error(sizes: Any, p: float | str) -> float:
    """The share of items that the genie places wrongly, exactly. `sizes` are in items."""
    proportions(sizes)
    counts = Counter(whole_number("each size", size, 1, 10**8) for size in sizes)
    n, reach = sum(size * count for size, count in counts.items()), max(counts)
    p = flip_rate(p, n)
    rivals = {size: _vote_law(size, p, reach) for size in counts}
    above = {size: np.cumsum(law[::-1])[::-1] - law for size, law in rivals.items()}
    # Break ties by a uniform number u. The chance of winning is a polynomial in u, and Gauss's
    # rule integrates it exactly. Working with the chance of losing keeps tiny errors exact.
    nodes, weights = roots_legendre(counts.total() // 2 + 1)
    error = 0.0
    for own, count in counts.items():
        law = _vote_law(own - 1, p, reach)[::-1]
        votes = np.flatnonzero(law)
        log_win = np.zeros((nodes.size, votes.size))
        for size, number in (counts - Counter([own])).items():
            beaten = above[size][votes] + np.outer((nodes + 1) / 2, rivals[size][votes])
            log_win += xlog1py(number, -np.minimum(beaten, 1))
        error += own * count / n * math.fsum(weights / 2 @ -np.expm1(log_win) * law[votes])
    return error
