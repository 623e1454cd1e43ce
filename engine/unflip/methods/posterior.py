"""How probable a partition is: two fitted error rates, and a fitted Chinese-restaurant prior."""

import functools
import math
from typing import NamedTuple

from unflip.methods.moves import Weights
from unflip.methods.search import Partition

_RAREST = 1e-12  # a rate that is fixed at 0 counts as this
_HUGE = 1e12


class Fit(NamedTuple):
    """A partition, and what is fitted to it."""

    partition: Partition
    missed_rate: float  # the share of pairs inside classes that have no link
    false_rate: float  # the share of pairs across classes that have one
    evidence: float  # the log odds against a relation with no classes
    weights: Weights  # for the next moves


@functools.lru_cache(maxsize=4096)
def _concentration(classes: int, n: int) -> tuple[float, float]:
    """The most likely log(alpha), and the log of alpha^classes·Γ(alpha) / Γ(alpha + n) there."""

    def height(log_alpha: float) -> float:
        alpha = math.exp(log_alpha)
        if alpha > _HUGE:  # Stirling's series, as the two terms would cancel
            return (classes - n) * log_alpha + n - (alpha + n - 0.5) * math.log1p(n / alpha)
        return classes * log_alpha + math.lgamma(alpha) - math.lgamma(alpha + n)

    low, high = -6.0, 2 * math.log(n) + 1
    while high - low > 1e-2:  # concave, so a ternary search will do
        third = (high - low) / 3
        if height(low + third) < height(high - third):
            low += third
        else:
            high -= third
    return low, height(low)


def _log_likelihood(events: int, pairs: int, rate: float | None = None) -> float:
    """At this rate, or else at the best one."""
    if rate is None:
        if events in (0, pairs):
            return 0.0
        rate = events / pairs
    return events * math.log(rate) + (pairs - events) * math.log1p(-rate)


def fit_partition(partition: Partition, links: int, p: float | None = None) -> Fit:
    """Fit the rates (unless p fixes both) and the prior's concentration."""
    n, sizes = partition.labels.size, partition.sizes[partition.sizes > 0]
    pairs, inside, inner = n * (n - 1) // 2, int(partition.pairs.sum()), int(partition.inner.sum())
    missed, false, across = inside - inner, links - inner, pairs - inside
    log_alpha, log_prior = _concentration(sizes.size, n)
    log_prior += sum(map(math.lgamma, sizes[sizes > 2].tolist()))
    p = None if p is None else max(p, _RAREST)
    evidence = log_prior + _log_likelihood(missed, inside, p) + _log_likelihood(false, across, p)
    if p is None:
        evidence -= _log_likelihood(links, pairs)
        # Half a pair more keeps the weights finite.
        miss, invent = (missed + 0.5) / (inside + 1), (false + 0.5) / (across + 1)
        if inner * across < false * inside:  # links must be denser inside classes than across
            evidence = -math.inf
        if miss + invent >= 1:
            miss = invent = 0.49
    else:
        evidence -= _log_likelihood(min(links, pairs - links), pairs, p)
        miss = invent = p
    pair = math.log((1 - invent) / miss)
    weights = Weights(math.log((1 - miss) / invent) + pair, pair, 1.0, log_alpha)
    return Fit(partition, missed / max(inside, 1), false / max(across, 1), evidence, weights)
