"""The chance that a cut rule fails through three items. docs/law.md derives it.

They are a row x, its lowest member y and its highest outsider z. Every score is a sum over items,
which are independent, so each way to fail has a Chernoff cost.
"""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from unflip.arrays import Array
from unflip.jit.compiling import kernel
from unflip.methods.cuts.rules import cut_table

_MOST_KINDS = 3  # of the other classes, by size
# What an item can be: no neighbour of x; or one, with each choice of links to y and z.
_X, _Y, _Z = np.array([[0, 1, 1, 1, 1], [0, 0, 1, 0, 1], [0, 0, 0, 1, 1]], float)


class Way(NamedTuple):
    """One way to fail, at its cheapest point."""

    log: float  # of its chance
    home: int
    away: int
    classes: int
    counts: Array  # the items of each kind: see `_Row`
    tilted: Array  # [kind, what an item can be]


@kernel
def _tilt(counts: Array, logs: Array, terms: Array, least: Array, rates: Array) -> None:
    """Chernoff's multipliers for: the sum of terms[j] over all items is at least least[j], each j.

    Newton's method, one multiplier at a time. `logs`, by kind and outcome, is tilted as it goes.
    """
    for _ in range(1000):
        largest = 0.0
        for j in range(least.size):
            short, variance = least[j], 1e-300
            for kind in range(counts.size):
                top, total, first, second = -math.inf, 0.0, 0.0, 0.0
                for log in logs[kind]:
                    top = max(top, log)
                for outcome, term in enumerate(terms[j, kind]):
                    weight = math.exp(logs[kind, outcome] - top)
                    total, first = total + weight, first + weight * term
                    second += weight * term * term
                short -= counts[kind] * first / total
                variance += counts[kind] * max(second / total - (first / total) ** 2, 0.0)
            step = min(max(short / variance, -0.3, -rates[j]), 0.3)
            rates[j], largest = rates[j] + step, max(largest, abs(step))
            for kind in range(counts.size):
                for outcome in range(logs.shape[1]):
                    logs[kind, outcome] += step * terms[j, kind, outcome]
        if largest < 1e-7:
            return


def _others(sizes: Counter[int]) -> list[tuple[float, int]]:
    """As (size, how many), with classes of near sizes pooled."""
    pools = np.array_split(np.array(sorted(sizes.items())).reshape(-1, 2), _MOST_KINDS)
    return [(x[:, 0] @ x[:, 1] / x[:, 1].sum(), int(x[:, 1].sum())) for x in pools if x.size]


class _Row:
    """x and y are in a class of `home` items, and z in one of `away`. Those are the first two kinds
    of item, and the other classes follow."""

    def __init__(self, rule: Array, home: int, away: int, others: Counter[int]) -> None:
        self.rule, self.home, self.away, p = rule, home, away, float(rule["p"][0])
        kinds = [(max(home - 2, 0), 1), (away - 1, 1), *_others(others)]
        self.classes = 2 + others.total()
        self.counts = np.array([size * count for size, count in kinds], float)
        rates = np.where(np.eye(len(kinds)), 1 - p, p)[:, :, None]  # [of an item of, to one of]
        x, y, z = (np.where(x, rates[k], 1 - rates[k]) for x, k in ((_X, 0), (_Y, 0), (_Z, 1)))
        self.chances = x * np.where(_X, y * z, 1)
        # A class's level is the mean score of its items, given the links of x.
        shares = np.eye(len(kinds))[:, :, None] / np.array([x for _, x in kinds])[:, None]
        self.levels = _X * (p + (1 - 2 * p) * shares)
        self.gap = np.broadcast_to(_Y - _Z, self.chances.shape)
        # Ordinary items stray from their level. This is about the most that one of a kind does.
        deviation = math.sqrt(self.counts @ rates[0, :, 0] * p * (1 - p))
        far = -ndtri(1 / (self.counts + 2))
        self.strays = far * deviation + np.maximum(far**2 - 1, 0) / 6 * min(deviation, 1 - 2 * p)

    def _as_good(self, cut: int, gap: float) -> float:
        """The gap with which this cut ties with the true one, if that has `gap`."""
        mean, variance, exponent, _ = cut_table(self.rule, [cut, self.home], [0, round(gap)])
        size = _distance(exponent[1], variance[0])
        return mean[0] - math.copysign(size, exponent[1]) + gap - round(gap)

    def _chance(self, terms: Sequence[Array], least: Sequence[float]) -> Way:
        """That some x, y and z meet these bounds."""
        logs, rates = np.log(self.chances), np.zeros(len(least))
        _tilt(self.counts, logs, np.array(terms), np.array(least, float), rates)
        log_norms = np.logaddexp.reduce(logs, axis=1, keepdims=True)
        tilted, scores = np.exp(logs - log_norms), np.tensordot(rates, terms, 1)
        cost = rates @ least - self.counts @ log_norms[:, 0]
        spread = scores - (tilted * scores).sum(axis=1, keepdims=True)
        gaussian = math.log1p(2 * math.pi * self.counts @ (tilted * spread**2).sum(axis=1)) / 2
        choices = math.log(self.home)
        for linked, count in ((_Y, self.home), (_Z, self.away)):  # the worst of many comes free
            parts = [
                np.array([law @ linked, law @ (_X - linked)]) for law in (tilted, self.chances)
            ]
            new, old = (part / np.maximum(part.sum(axis=0), 1e-300) for part in parts)
            own = (parts[0] * np.log(np.maximum(new, 1e-300) / old)).sum(axis=0) @ self.counts
            choices += min(own, math.log(count))
        log = choices - cost - gaussian
        return Way(log, self.home, self.away, self.classes, self.counts, tilted)

    def _rival(self, cut: int, gaps: Sequence[Array], lost: Sequence[float]) -> Iterator[Way]:
        """That this cut wins, whose gap is the least of `gaps`, each less what strays take."""
        if not self.rule["first"][0] <= cut <= self.rule["last"][0]:
            return
        gap, step = self.home / 2, max(self.home / 20, 1)
        for _ in range(3 if abs(cut - self.home) > 1 else 1):  # along the edge of the failing set
            tie = self._as_good(cut, gap)
            slope = (self._as_good(cut, gap + step) - tie) / step
            terms = [each - slope * self.gap for each in gaps]
            way = self._chance(terms, [tie - slope * gap + each for each in lost])
            gap = self.counts @ (way.tilted * self.gap).sum(axis=1)
        yield way

    def ways(self) -> Iterator[Way]:
        home, levels, strays = self.home, self.levels, self.strays
        first, last = int(self.rule["first"][0]), int(self.rule["last"][0])
        cuts = np.r_[np.linspace(first, last, 65).round(), home - 1, home + 1]
        cuts = cuts[(cuts >= first) & (cuts <= last) & (cuts != home)]
        flat = cut_table(self.rule, cuts, 0 * cuts)[2].min(initial=math.inf)
        mean, variance, _, _ = cut_table(self.rule, [home], [0])[:, 0]
        gap = mean - math.copysign(_distance(flat, variance), flat) if cuts.size else 0
        yield self._chance([-self.gap], [-max(gap, 0)])
        yield from self._rival(home + 1, [_Z - each for each in levels[1:]], strays[1:])
        yield from self._rival(home - 1, [levels[0] - _Y], strays[:1])
        if len(levels) > 2:
            yield from self._rival(
                home + self.away, list(levels[1] - levels[2:]), strays[1] + strays[2:]
            )


def _distance(exponent: float, variance: float) -> float:
    """|mean - gap| at which a cut has this E."""
    return abs(exponent) / 3 + math.sqrt(exponent**2 / 9 + 2 * variance * abs(exponent))


def star_ways(rule: Array, sizes: Counter[int], log_sizes: float) -> Iterator[Way]:
    """For sizes with this log chance. Stars are tried in the smallest two, and in the largest."""
    ordered = sorted(sizes)
    for home in (tried := {*ordered[:2], ordered[-1]}):
        for away in tried & set(rest := sizes - Counter([home])):
            for way in _Row(rule, home, away, rest - Counter([away])).ways():
                yield way._replace(log=way.log + math.log(sizes[home] * rest[away]) + log_sizes)
