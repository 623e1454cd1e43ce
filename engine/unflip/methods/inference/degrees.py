"""What the degrees say by themselves, with no classes."""

import math

import numpy as np
from scipy.special import betaln, xlog1py, xlogy

from unflip.arrays import Array
from unflip.relations.relation import Relation


def find_hubs(degrees: Array) -> Array:
    """The few items, if any, that each have over twice the links of any other item, beside those
    that they may have to each other and ten to spare."""
    order = np.argsort(-degrees, kind="stable")[: degrees.size // 20 + 1]
    counts = np.arange(1, order.size)
    gaps = degrees[order[:-1]] > 2 * degrees[order[1:]] + counts + 10
    return order[: counts[gaps].max(initial=0)]


def has_favourites(relation: Relation, hubs: Array, labels: Array) -> bool:
    """Whether two neighbours of a hub share a class three times as often as any two items do."""
    (indptr, indices), sizes, together = relation.neighbours(), np.bincount(labels), 0.0
    for hub in hubs:
        links = np.bincount(labels[indices[indptr[hub] : indptr[hub + 1]]])
        together += (links @ links - links.sum()) / links.sum() ** 2 / hubs.size
    return together > 3 * (sizes @ sizes - relation.n) / relation.n**2


def fit_masses(degrees: Array) -> Array:
    """Masses that expect these degrees. A hub needs more than its degree, as it cannot link to
    itself; a few steps bound what a star would need."""
    masses = degrees.astype(float)
    for _ in range(8):
        others = masses.sum() - masses
        masses = degrees * others.max() / np.maximum(others, 1)
    return (masses * min(2**30 / masses.sum(), 1)).round().astype(np.int32)


def _jointly(values: Array, counts: Array) -> float:
    """What degrees gain together, beyond the sum of what each does alone: a dense core is far more
    likely than its items' degrees are one by one. Degrees within about 1% count as one."""
    n, ends = counts.sum(), counts @ values
    mean, bins = ends / n, (100 * np.log1p(values)).astype(int)
    sizes, volumes = (np.bincount(bins, each) for each in (counts, counts * values))
    sizes, typical = sizes[sizes > 0], volumes[sizes > 0] / sizes[sizes > 0]
    chances, rate = np.minimum(np.outer(typical, typical) / ends, 1), mean / n
    together = sizes @ (xlog1py(1 - chances, -chances) + chances) @ sizes / 2
    together -= n**2 * (xlog1py(1 - rate, -rate) + rate) / 2
    return max(together - counts @ xlogy(n - values, (n - values) / (n - mean)), 0)


def degree_evidence(degrees: Array) -> float:
    """The log odds that items differ in how many links they draw: by the degrees' histogram, or
    by a beta-binomial law, which costs less where they differ only a little."""
    n, counts = degrees.size, np.bincount(degrees)
    values, rate = np.flatnonzero(counts), float(degrees.mean()) / max(n - 1, 1)
    if not 0 < rate < 1:
        return 0.0
    counts, rest = counts[values], n - 1 - values
    even = values * math.log(rate) + rest * math.log1p(-rate)
    ways = -math.log(n) - betaln(values + 1, rest + 1)
    listed = counts @ (np.log(counts / n) - ways - even) - values.size * math.log(n) / 2
    excess = max(degrees.var() / (rate * (1 - rate) * (n - 1)) - 1, 1e-3)
    a, b = np.array([rate, 1 - rate]) * max((n - 2) / excess - 1, 1e-3)
    spread = counts @ (betaln(values + a, rest + b) - betaln(a, b) - even) - math.log(n) / 2
    return float(max(listed, spread) + _jointly(values, counts))
