"""Where `bernstein` breaks down at constant p, for fixed class sizes."""

import functools
from collections import Counter
from typing import Any

import numpy as np

from unflip.checks import positive_number
from unflip.methods.cuts.rules import cut_table, plain_rule
from unflip.models.planted.sizes import check_epsilon_fits, proportions

_HUGE_N = 10**12  # the rule's own formulas at this n are their limit, to 12 digits
_SCAN = np.linspace(0.0, 0.5, 501)


def _is_right(shares: Counter[float], epsilon: float, p: float) -> bool:
    """Whether, in the limit, every class has the top level and its true cut the smallest E."""
    q, rule = 1 - p, plain_rule(False, _HUGE_N, p, epsilon)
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

    Parameters
    ----------
    sizes
        The classes' proportions.
    epsilon
        What the rule is told. Default: the smallest proportion.

    Returns
    -------
    That p.

    Examples
    --------
    >>> round(unflip.critical_p([1, 1], 0.3), 3)
    0.378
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
