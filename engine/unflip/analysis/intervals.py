"""95% intervals for the mean of an error between 0 and 1."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.special import betainc, betaincinv, ndtri, stdtrit

from unflip.arrays import Array

TAIL = 0.025
_CLOSE = 1e-8
_NORMAL_FROM = 1e11  # with both parameters past this, a beta law is normal to six digits


def _bisect_beta(a: Array, b: Array, level: float) -> Array:
    """Positive floats are ordered as their bits are. The answer is rounded outwards."""
    low, high = (np.full(a.shape, end).view(np.int64) for end in (0.0, 1.0))
    while (high - low > 1).any():
        middle = (low + high) // 2
        under = betainc(a, b, middle.view(float)) < level
        low, high = np.where(under, middle, low), np.where(under, high, middle)
    return (low if level < 0.5 else high).view(float)


def beta_quantile(a: Any, b: Any, level: float) -> Any:
    """For numbers or arrays. SciPy's inverse is far out for some large b, so it is checked."""
    if isinstance(a + b, int | float) and min(a, b) <= _NORMAL_FROM:  # arrays cost five times more
        x = betaincinv(a := float(a), b := float(b), level)
        if abs(betainc(a, b, x) - level) < _CLOSE:
            return x
    a, b = np.asarray(a, float), np.asarray(b, float)
    normal = np.minimum(a, b) > _NORMAL_FROM
    narrow_a, narrow_b = np.where(normal, 1, a), np.where(normal, 1, b)
    x = np.asarray(betaincinv(narrow_a, narrow_b, level))
    if (wrong := ~(abs(betainc(narrow_a, narrow_b, x) - level) < _CLOSE)).any():
        x[wrong] = _bisect_beta(narrow_a[wrong], narrow_b[wrong], level)
    if normal.any():
        x = np.where(normal, (a + ndtri(level) * np.sqrt(a * b / (a + b))) / (a + b), x)
    return x


def binomial_interval(failures: Any, trials: Any, tail: float = TAIL) -> tuple[Any, Any]:
    """The exact (Clopper-Pearson) interval, for numbers or arrays."""
    low = beta_quantile(failures + (failures == 0), trials - failures + 1, tail)
    high = beta_quantile(failures + 1, trials - failures + (failures == trials), 1 - tail)
    return low * (failures > 0), np.where(failures < trials, high, 1.0)


def _quantile(total: float, squares: float, count: int, top: float, level: float) -> float:
    """Of a Dirichlet-weighted mean of `count` values in [0, top], as a beta law of its moments."""
    mean, second = total / count / top, squares / count / top**2
    if mean <= 0 or mean >= 1:
        return top * min(mean, 1.0)
    weight = mean * (1 - mean) * (count + 1) / max(second - mean**2, 1e-9 * mean**2) - 1
    return top * float(beta_quantile(mean * weight, (1 - mean) * weight, level))


def mean_interval(
    total: float, squares: float, largest: float, failures: int, trials: int, step: float
) -> tuple[float, float]:
    """For an error that is 0 in most trials and has a heavy tail in the rest.

    This is Gaffke's construction: each end adds one unseen trial, with error 0 for the lower and
    `top` for the upper, and takes a quantile of the randomly reweighted mean. On errors of 0 or 1
    it is the exact binomial interval. `top` starts at 1 and, as failures show what errors look
    like, falls towards the largest one seen, but never below `step`.
    """
    top = min(1.0, max(step, largest * (1 + 1 / math.sqrt(failures or 1)), (1 + failures) ** -2))
    low = _quantile(total, squares, trials + 1, top, TAIL)
    return low, _quantile(total + top, squares + top**2, trials + 1, top, 1 - TAIL)


def relative_error(runs: Sequence[float]) -> float:
    """The standard error of the mean of two or more runs, over that mean."""
    return float(np.std(np.array(runs) / np.mean(runs), ddof=1)) / math.sqrt(len(runs))


def runs_interval(runs: Sequence[float], tail: float = TAIL) -> tuple[float, float]:
    """Student's interval for the mean of positive runs, taken on the log scale."""
    mean = math.fsum(runs) / len(runs)
    factor = math.exp(stdtrit(len(runs) - 1, 1 - tail) * relative_error(runs))
    return mean / factor, mean * factor


def skewed_runs_interval(runs: Sequence[float]) -> tuple[float, float]:
    """For runs with a long upper tail, which a few of them seldom show.

    Student's interval is widened to 99%, and to allow for one unseen run at twice the largest or
    half the smallest.
    """
    low, high = runs_interval(runs, TAIL / 5)
    low = min(low, runs_interval([*runs, min(runs) / 2])[0])
    return low, max(high, runs_interval([*runs, 2 * max(runs)])[1])


def is_within(value: Any, low: Any, high: Any, share: float) -> Any:
    """Whether both ends of an interval are within this share of its value."""
    return np.maximum(value - low, high - value) <= share * value


def difference_interval(differences: Array, top: float = 1.0) -> tuple[float, float]:
    """For the mean of paired differences, by `mean_interval`'s construction on -top .. top.

    The unseen trial is the largest possible: small differences do not rule out a large one.
    """
    count = differences.size
    ends = []
    for unseen, level in ((-top, TAIL), (top, 1 - TAIL)):
        shifted = np.append(differences, unseen) + top
        moments = float(shifted.sum()), float(shifted @ shifted)
        ends.append(_quantile(*moments, count + 1, 2 * top, level) - top)
    mean = float(differences.mean())
    return min(ends[0], mean), max(ends[1], mean)


def sign_test(wins: int, losses: int) -> float:
    """The exact two-sided p-value of wins and losses being equally likely."""
    fewer, more = sorted((wins, losses))
    return (
        1.0
        if fewer == more
        else min(1.0, max(2 * float(betainc(more, fewer + 1, 0.5)), math.ulp(0)))
    )


def student_interval(mean: float, deviation: float | None, count: int) -> tuple[float, float]:
    """For a measure with no known range. It is exact only for normal values."""
    if deviation is None:
        return -math.inf, math.inf
    half = float(stdtrit(count - 1, 1 - TAIL)) * deviation / math.sqrt(count)
    return mean - half, mean + half
