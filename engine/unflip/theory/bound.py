"""The proved bound on the failure of `bernstein`. The proof is in docs/theory.md."""

import bisect
import functools
import math

import numpy as np

from unflip.arrays import Array
from unflip.jit.compiling import inline, kernel
from unflip.methods.cuts.method import Bernstein
from unflip.methods.cuts.rules import exponent, plain_rule
from unflip.models.planted.setting import make_setting
from unflip.models.planted.sizes import DEFAULT_EPSILON

_COARSE_CUTS = 64


@kernel
def _is_safe(rules: Array, flips: int, step: int) -> bool:
    """Whether the worst true cut beats the best wrong one, judging by every `step`-th cut."""
    rule = rules[0]
    true, wrong = -math.inf, math.inf
    for place in range(rule.first, rule.last + step, step):
        cut = min(place, rule.last)
        true = max(true, exponent(rule, cut, cut - 2 - 3 * flips))
        wrong = min(wrong, exponent(rule, cut, 2 * flips + 1))
    return true < wrong


def safe_flips(n: int, p: float, epsilon: float) -> int | None:
    """d*: recovery is exact if no item is in more flips than this. None if there is no such d."""
    rules = plain_rule(False, n, p, epsilon)
    first = int(rules["first"][0])
    candidates = range((first - 3) // 3 + 1)
    # Fewer cuts make an easier test, so a coarse search gives an upper limit, and mostly d* itself.
    for step in (max(1, (n - 2 * first) // _COARSE_CUTS), 1):
        if candidates and not _is_safe(rules, candidates[-1], step):
            unsafe = functools.partial(lambda step, d: not _is_safe(rules, d, step), step)
            candidates = range(bisect.bisect_left(candidates, True, key=unsafe))
    return candidates[-1] if candidates else None


@inline
def log_binomial(trials: int, p: float, count: int) -> float:
    """log P(Binomial(trials, p) = count), for 0 < p < 1."""
    choices = math.lgamma(trials + 1) - math.lgamma(count + 1) - math.lgamma(trials - count + 1)
    return choices + count * math.log(p) + (trials - count) * math.log1p(-p)


@kernel
def log_binomial_tail(trials: int, p: float, least: int) -> float:
    """log P(Binomial(trials, p) >= least), for 0 < p < 1 and `least` not far under the mean."""
    total = term = 1.0
    for count in range(least, trials):
        term *= (trials - count) / (count + 1) * p / (1 - p)
        total += term
        if term < 1e-17 * total:
            break
    return log_binomial(trials, p, least) + math.log(total)


@functools.lru_cache(maxsize=1 << 16)
def log_failure_bound(n: int, p: float, epsilon: float) -> float:
    """`failure_bound`, for parameters that are already checked."""
    flips = safe_flips(n, p, epsilon)
    if flips is None or flips + 1 <= (n - 1) * p:  # the tail is then at least a half
        return 0.0
    return min(0.0, math.log(n) + log_binomial_tail(n - 1, p, flips + 1)) if p else -np.inf


def failure_bound(n: int, p: float | str = "1/n", epsilon: float = DEFAULT_EPSILON) -> float:
    """A proved upper bound on the chance that `bernstein` fails, and on its other errors.

    Parameters
    ----------
    n, p
        As in `sample`.
    epsilon
        The bound holds for every partition whose classes have at least this share of the items.

    Returns
    -------
    Its natural logarithm, which is 0 where the proof says nothing.

    Examples
    --------
    >>> round(unflip.failure_bound(200, "1/n", 0.3), 1)
    -16.0
    """
    setting = make_setting(n, p, epsilon)
    Bernstein().check_model(setting)
    return log_failure_bound(setting.n, setting.told_p, setting.epsilon)
