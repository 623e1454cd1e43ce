"""How probable a partition is: fitted rates inside and across classes, and a fitted prior.

*Evidence* is the log odds against a relation in which every pair has the same chances.
"""

import math
from typing import NamedTuple

import numpy as np

from unflip.arrays import Array
from unflip.jit.compiling import inline, kernel, signed, subroutine
from unflip.methods.search.local import Search
from unflip.methods.search.moves import TOP, State, Weights

_RAREST = 1e-12  # a rate that is fixed at 0 counts as this
_HUGE = 1e12
_NEW_SIZE = 1.5  # nats, beside its digits, to state one more size that classes have


class PairCounts(NamedTuple):
    """What the fit knows of the whole relation. Pairs count by their items' masses."""

    pairs: float
    links: float
    gaps: float
    complete: float  # 1 if every pair was seen, and then there are no gaps
    told: float = 0.0  # the log odds against a flip, if p is fixed
    squares: float = 0.0  # of the masses, if those are the degrees


def totals_of(search: Search, p: float | None = None) -> PairCounts:
    masses, n = search.state.masses.astype(np.int64), search.n
    squares = int(masses @ masses)
    pairs = (4 * search.links**2 - squares) // 2 if squares else n * (n - 1) // 2
    told = 0 if p is None else math.log((1 - p) / max(p, _RAREST))
    complete = search.relation.complete
    return PairCounts(*map(float, (pairs, search.links, search.gaps, complete, told, squares)))


@inline
def _log_likelihood(links: float, gaps: float, pairs: float, poisson: bool) -> float:
    """At the best rates."""
    total = links * math.log(links / pairs) if links > 0 else 0.0
    total += gaps * math.log(gaps / pairs) if gaps > 0 else 0.0
    if not poisson and links + gaps < pairs:
        total += (pairs - links - gaps) * math.log1p(-(links + gaps) / pairs)
    return total


@kernel
def fit_rates(
    totals: PairCounts, links: float, gaps: float, inside: float
) -> tuple[float, Weights]:
    """From what lies inside the classes: the gain in log likelihood, and the moves' weights."""
    pairs, all_links, all_gaps, complete, told, squares = totals
    if told:
        missed, others = (inside - links, pairs - all_links) if complete else (gaps, all_gaps)
        gain = told * (min(all_links, others) - (all_links - links + missed))
        pair = told * complete
        return gain, Weights(told + pair, pair, 1.0, 0.0, pair - told)
    across, false, outer_gaps = pairs - inside, all_links - links, all_gaps - gaps
    gain = _log_likelihood(links, gaps, inside, squares > 0)
    gain += _log_likelihood(false, outer_gaps, across, squares > 0)
    gain -= _log_likelihood(all_links, all_gaps, pairs, squares > 0)
    if links * across < false * inside:  # links must be denser inside classes than across
        gain = -math.inf
    # Half a pair more of each kind keeps the weights finite.
    room = 1.0 if complete else 1.5
    ratio = (across + room) / (inside + room)
    link = max(math.log(ratio * (links + 0.5) / (false + 0.5)), 0.01)
    if squares:
        return gain, Weights(link, math.expm1(link) * (false + 0.5) / (across + 1), 1.0, 0.0, 0.0)
    rest = max(inside - links - gaps, 0.0) + 0.5, max(across - false - outer_gaps, 0.0) + 0.5
    pair = -math.log(ratio * rest[0] / rest[1])
    gap = 0.0 if complete else math.log(ratio * (gaps + 0.5) / (outer_gaps + 0.5)) + pair
    pair = max(pair, 0.01 * all_links / pairs) if complete else pair
    return gain, Weights(link + pair, pair, 1.0, 0.0, gap)


@inline
def _restaurant_height(classes: int, n: int, log_alpha: float) -> float:
    """The log of alpha^classes·Γ(alpha) / Γ(alpha + n)."""
    alpha = math.exp(log_alpha)
    if alpha > _HUGE:  # Stirling's series, as the two terms would cancel
        return (classes - n) * log_alpha + n - (alpha + n - 0.5) * math.log1p(n / alpha)
    return classes * log_alpha + math.lgamma(alpha) - math.lgamma(alpha + n)


@subroutine
def concentration(classes: int, n: int) -> tuple[float, float]:
    """The Chinese restaurant's likeliest log(alpha), which expects this many classes, and its
    height there."""
    low, high = -6.0, 2 * math.log(n) + 1
    while high - low > 1e-2:
        alpha = math.exp((low + high) / 2)
        expected = 1 + alpha * math.log1p((n - 1) / (alpha + 0.5))
        low, high = ((low + high) / 2, high) if expected < classes else (low, (low + high) / 2)
    return low, _restaurant_height(classes, n, low)


@inline
def _log_prior(sizes: Array, n: int, tally: Array) -> tuple[float, float]:
    """The better of two priors, and log(alpha).

    The Chinese restaurant suits sizes that vary. The other states how many classes have each size.
    """
    classes, orders, by_sizes = 0, 0.0, -math.lgamma(n + 1)
    for size in sizes:
        tally[size] = 0
    for size in sizes:
        tally[size] += 1
    for size in sizes:
        count = tally[size]
        if size > 0 and count > 0:
            classes, orders, tally[size] = classes + count, orders + count * math.lgamma(size), 0
            by_sizes += count * math.log(size) + math.lgamma(count) - math.log(size) - _NEW_SIZE
    log_alpha, height = concentration(classes, n)
    return orders + max(height, by_sizes), log_alpha


@kernel
def fit_state(state: State, totals: PairCounts) -> tuple[float, Weights]:
    """The evidence for the partition that a search holds, and the weights for its next moves."""
    n, top, links, gaps, squares = state.labels.size, state.counters[TOP], 0, 0, 0
    for label in range(1, top):
        links += state.inner[label]
        gaps += state.inner_gaps[label] if state.inner_gaps.size else 0
        squares += signed(state.volumes[label]) ** 2
    inside = (squares - (totals.squares or n)) / 2
    gain, (link, pair, _, _, gap) = fit_rates(totals, float(links), float(gaps), inside)
    log_prior, log_alpha = _log_prior(state.sizes[1:top], n, state.scratch[0])
    return gain + log_prior, Weights(link, pair, 1.0, log_alpha, gap)


def degree_evidence(degrees: Array) -> float:
    """The log odds that items differ in how many links they draw, by the degrees' histogram."""
    n, (values, counts) = degrees.size, np.unique(degrees, return_counts=True)
    rate = min(max(float(degrees.mean()) / max(n - 1, 1), _RAREST), 1 - _RAREST)
    total = -values.size * math.log(n) / 2
    for value, count in zip(values.tolist(), counts.tolist(), strict=True):
        even = math.lgamma(n) - math.lgamma(value + 1) - math.lgamma(n - value)
        even += value * math.log(rate) + (n - 1 - value) * math.log1p(-rate)
        total += count * (math.log(count / n) - even)
    return total
