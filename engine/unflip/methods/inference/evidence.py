"""*Evidence*: the log odds of a model with classes, against one rate of links for all pairs.

A partition's evidence is the gain in log likelihood, plus the log of its prior. That of message
passing is the same for the expected counts, plus the entropy, so it sums over partitions. There
are two models: two rates, inside and across; and links in proportion to the items' degrees, at a
rate for each class and one across. The second also gains the evidence that degrees are uneven.
"""

import math
from typing import NamedTuple

import numpy as np

from unflip.arrays import Array
from unflip.jit.compiling import inline, kernel, subroutine
from unflip.methods.search.local import Search
from unflip.methods.search.moves import TOP, State, Weights, own_rate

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
    mass: float = 0.0  # the mean, if masses follow the degrees
    uneven: float = 0.0  # and then their evidence


def totals_of(search: Search, p: float | None = None, uneven: float = 0.0) -> PairCounts:
    masses, n = search.state.masses.astype(np.int64), search.n
    squares = int(masses @ masses)
    pairs = (int(masses.sum()) ** 2 - squares) // 2 if squares else n * (n - 1) // 2
    told = 0 if p is None else math.log((1 - p) / max(p, _RAREST))
    counts = pairs, search.links, search.gaps, search.relation.complete
    return PairCounts(*map(float, (*counts, told, masses.sum() / n, uneven)))


@inline
def _log_likelihood(links: float, pairs: float, poisson: bool) -> float:
    """At the best rate."""
    total = links * math.log(links / pairs) if links > 0 else 0.0
    if poisson:
        return total - links
    return total + (pairs - links) * math.log1p(-links / pairs) if links < pairs else total


@inline
def _room(chance: float) -> float:
    """What a link at this chance gains from the fact that no pair has two."""
    return 1.0 if chance >= 1 else 1 + (1 - chance) * math.log1p(-chance) / max(chance, _RAREST)


@kernel
def crowding(totals: PairCounts, links: float, pairs: float, mass: float) -> float:
    """What Poisson's law leaves out of the evidence of links among items of this mean mass.

    Without it, two rates would win by cutting every dense class into cliques.
    """
    if pairs <= 0:
        return 0.0
    typical = mass**2
    return links * (_room(typical * links / pairs) - _room(typical * totals.links / totals.pairs))


@kernel
def fit_rates(
    totals: PairCounts, links: float, gaps: float, inside: float
) -> tuple[float, Weights]:
    """From what lies inside the classes: the evidence but for the prior and any `own_rate`, and
    the moves' weights.

    Which pairs were seen is taken as given. They are often chosen for looking alike, so their
    pattern shows the groups that look alike, and not the classes.
    """
    pairs, all_links, all_gaps, complete, told, mass, uneven = totals
    if not complete:
        pairs, inside = all_links + all_gaps, links + gaps
    across, false, poisson = pairs - inside, all_links - links, mass > 0
    gain = _log_likelihood(false, across, poisson) - _log_likelihood(all_links, pairs, poisson)
    if links * across < false * inside:  # links must be denser inside classes than across
        gain = -math.inf
    if poisson:
        rate = min((false + 0.5) / (across + 1), all_links / pairs)
        gain += crowding(totals, false, across, mass)
        return gain + uneven, Weights(-math.log(rate), -rate, 1.0, 0.0, 0.0, 1.0)
    link = miss = told  # the log odds that a link gives for one class, and its lack against
    if told:
        gain = told * (min(all_links, pairs - all_links) - (false + inside - links))
    else:
        gain += _log_likelihood(links, inside, False)
        ratio = (across + 1) / (inside + 1)  # half a pair more of each kind keeps weights finite
        link = max(math.log(ratio * (links + 0.5) / (false + 0.5)), 0.01)
        rest = max(inside - links, 0.0) + 0.5, max(across - false, 0.0) + 0.5
        miss = max(-math.log(ratio * rest[0] / rest[1]), 0.01 * all_links / max(pairs, 1.0))
    pair = miss * complete
    return gain, Weights(link + pair, pair, 1.0, 0.0, pair - miss, 0.0)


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


@kernel
def log_prior(sizes: Array, n: int, tally: Array, blur: float) -> tuple[float, float]:
    """Of a partition with these sizes, under the best of three priors; and log(alpha).

    The Chinese restaurant suits sizes that vary. In the second, items fall evenly into the
    classes. The third states how many classes have each size, which the sizes must then be
    exactly: `blur` is the entropy of sizes that are only expected.
    """
    classes, orders, by_sizes = 0, 0.0, -math.lgamma(n + 1) - blur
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
    even = math.lgamma(classes + 1) - n * math.log(classes)
    return max(orders + max(height, by_sizes), even), log_alpha


@kernel
def fit_state(state: State, totals: PairCounts) -> tuple[float, Weights]:
    """The evidence for the partition that a search holds, and the weights for its next moves."""
    n, top, links, gaps, inside, own = state.labels.size, state.counters[TOP], 0, 0, 0.0, 0.0
    for label in range(1, top):
        volume = float(state.volumes[label])
        pairs = (volume**2 - (state.squares[label] if totals.mass else volume)) / 2
        links, inside = links + state.inner[label], inside + pairs
        gaps += state.inner_gaps[label] if state.inner_gaps.size else 0
        if totals.mass:
            inner, mass = float(state.inner[label]), volume / max(state.sizes[label], 1)
            own += own_rate(inner, pairs, volume) + crowding(totals, inner, pairs, mass)
    gain, (link, pair, _, _, gap, rated) = fit_rates(totals, float(links), float(gaps), inside)
    prior, log_alpha = log_prior(state.sizes[1:top], n, state.scratch[0], 0.0)
    return gain + own + prior, Weights(link, pair, 1.0, log_alpha, gap, rated)
