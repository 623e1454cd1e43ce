"""One way to fail, as a tilted law: where its search starts, and fitting it to weighted samples."""

import itertools
import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from unflip.arrays import Array
from unflip.estimators.importance.sampler import Samples, Truth
from unflip.estimators.importance.tilts import AWAY, HOME, MUTUAL, Modes
from unflip.models.planted.setting import Setting

# The (star, group) whose flips can mislead: x losing members or gaining outsiders, y losing
# members, and z gaining them.
HARMS = ((0, HOME), (0, AWAY), (1, HOME), (2, HOME))
_KEPT_SHARE = 0.25  # weights are flattened until this share of the samples counts
_POWERS = np.geomspace(1, 1e-4, 42)
_MOST_SIZES = 3
_ALIKE = 2.5


def _bits(stars: int) -> Array:
    """[pattern, star]"""
    return np.arange(2**stars)[:, None] >> np.arange(stars) & 1


def _rates(chances: Array) -> Array:
    """[star, group]"""
    return (chances @ _bits(int(math.log2(chances.shape[1])))).T


def _independent(rates: Array) -> Array:
    """[group, pattern], from the rates of flips by [star, group]."""
    bits = _bits(len(rates))[None]
    return np.where(bits, rates.T[:, None], 1 - rates.T[:, None]).prod(axis=2)


def true_law(setting: Setting, stars: int) -> Truth:
    noise, (inside, across) = setting.noise, setting.noise.flip_rates
    # For MUTUAL, the three "stars" are the pairs (x, y), (x, z) and (y, z).
    same = np.array([[1, 0, 0, 1], [1, 0, 0, 0], [0, 1, 0, 0]], bool)[:stars]
    rates = np.where(same, inside, across)
    harmful = np.where(same, noise.blocks, True) == (noise.p_in > noise.p_out)
    return Truth(_independent(rates), rates, harmful.astype(np.int64))


class Mode(NamedTuple):
    chances: Array
    shapes: Array
    line: tuple[int, int, int, int]  # as in `Modes`
    items: Array  # in each group, on average

    @property
    def rates(self) -> Array:
        return _rates(self.chances)

    def is_like(self, other: "Mode") -> bool:
        """Whether each would often draw what the other does."""
        counts = [
            np.sqrt(each.chances[:MUTUAL] * self.items[:MUTUAL, None]) for each in (self, other)
        ]
        shifts = (self.shapes - other.shapes)[:, 0] / (self.shapes + other.shapes)[:, 1]
        return bool(((counts[0] - counts[1]) ** 2).sum() + abs(shifts).sum() < _ALIKE)


def stack_modes(modes: Sequence[Mode], shares: Sequence[float], truth: Truth) -> Modes:
    rates = np.array([mode.rates for mode in modes]).reshape(-1, *truth.rates.shape)
    offsets = np.log1p(-rates) - np.log1p(-truth.rates)
    return Modes(
        np.log(np.array(shares, float)),
        np.array([mode.chances for mode in modes]).reshape(-1, *truth.chances.shape),
        np.array([mode.shapes for mode in modes]).reshape(-1, 3, 2),
        np.array([mode.line for mode in modes], np.int64).reshape(-1, 4),
        np.log(rates / truth.rates) - offsets,
        offsets,
    )


def _starting_shapes(setting: Setting) -> Iterator[list[tuple[float, float]]]:
    """Failures favour extreme sizes, and fitting can move inwards from there."""
    n, least, most = setting.n, setting.min_class_size, setting.max_classes
    if not setting.shares:
        for home in dict.fromkeys((least, n - least)):
            yield [(2, 0.3), (home, 1), (n - home, n)]
        if most > 2:
            yield [(3 + (most - 3) // 2, most / 8), (least, 1), (least, n / most / 8 + 1)]
        return
    sizes, counts = np.unique(setting.fixed_sizes, return_counts=True)
    kinds = np.flatnonzero(np.diff(sizes, prepend=-2) > 1)  # rounding leaves sizes 1 apart
    counts, sizes = np.add.reduceat(counts, kinds), sizes[kinds]
    chosen = dict.fromkeys([*range(min(sizes.size, _MOST_SIZES) - 1), sizes.size - 1])
    for home, away in itertools.product(chosen, repeat=2):
        if home != away or counts[home] > 1:
            yield [(most, 1), (sizes[home], 1), (sizes[away], 1)]


def _line_for(
    chances: Array, items: Array, truth: Truth, role: int, group: int
) -> tuple[int, int, int, int]:
    count = items[group] * chances[group, truth.harmful[role, group] << role]
    return role, group, round(count), 1 + int(math.sqrt(count))


def heaviest_line(chances: Array, items: Array, truth: Truth) -> tuple[int, int, int, int]:
    """The heavy star is the one whose flips are least likely."""
    rates = _rates(chances)
    surprise = items * (
        rates * np.log(rates / truth.rates) + (1 - rates) * np.log((1 - rates) / (1 - truth.rates))
    )
    heavy = max((harm for harm in HARMS if harm[0] < len(rates)), key=lambda harm: surprise[harm])
    return _line_for(chances, items, truth, *heavy)


def starting_mutual(chances: Array) -> Array:
    """The stars' own pairs start half at random."""
    return 0.5 * chances + 0.5 / chances.size


def starting_modes(
    setting: Setting, truth: Truth, units: Iterator[float], reach: float
) -> Iterator[Mode]:
    """One for each heavy star and choice of sizes. The other stars start a random way out."""
    harms = [harm for harm in HARMS if harm[0] < len(truth.rates)]
    for shapes, heavy in itertools.product(_starting_shapes(setting), harms):
        home, away = shapes[1][0], shapes[2][0]
        items, rates = (
            np.array([home, away, max(setting.n - home - away, 0), 1.0]),
            truth.rates.copy(),
        )
        for role, group in harms:
            # On the way to the rate that the pair would have if it were on the other side.
            rate, other = rates[role, group], truth.rates[role, 1 - group]
            goal = 1 - other if setting.noise.blocks else other
            spread = (3 * math.sqrt(items[group] * rate * (1 - rate)) + 2) / items[group]
            way = min(next(units) * (0.1 + spread / abs(goal - rate)), 0.4)
            rates[role, group] += (goal - rate) * (reach if (role, group) == heavy else way)
        chances = _independent(rates)
        chances[MUTUAL] = starting_mutual(chances[MUTUAL])
        yield Mode(
            chances, np.array(shapes, float), _line_for(chances, items, truth, *heavy), items
        )


def _flattened(logs: Array) -> Array:
    """Weights that sum to 1, raised to the largest power at which enough of them count."""
    weights = np.exp(np.outer(_POWERS, logs - logs.max()))
    weights /= weights.sum(axis=1, keepdims=True)
    return weights[np.argmax(1 / (weights**2).sum(axis=1) >= _KEPT_SHARE * logs.size)]


def _fit_shapes(shapes: Array, weights: Array) -> Array:
    order = np.argsort(shapes, axis=0, kind="stable")
    middle = np.argmax(np.cumsum(weights[order], axis=0) >= 0.5, axis=0)
    centres = np.take_along_axis(shapes, order, 0)[middle, range(3)]
    return np.column_stack([centres, 1.3 * weights @ abs(shapes - centres) + 0.4])


def fit_mode(mode: Mode, samples: Samples, logs: Array, truth: Truth) -> Mode:
    """A step of the cross-entropy method. `logs` are the samples' weights; some must be finite."""
    kept = np.flatnonzero(logs > -np.inf)
    weights = _flattened(logs[kept])
    counts = np.tensordot(weights, samples.counts[kept], 1)
    items = counts.sum(axis=1)
    seen = Mode(
        np.where(items[:, None] > 0, counts / np.maximum(items, 1e-9)[:, None], mode.chances),
        *mode[1:],
    )
    # A pattern that was not seen keeps a little of the count that independent stars would give it.
    rates = np.clip(seen.rates, 0.3 * truth.rates, 1 - 0.3 * (1 - truth.rates))
    room = np.maximum(items, 1)[:, None]
    prior = np.minimum(np.sqrt(_independent(rates) / room), 1 / room) * max(
        2 * weights @ weights, 0.1
    )
    prior[MUTUAL] = 0.2 / prior.shape[1]
    chances = (seen.chances + prior) / (seen.chances + prior).sum(axis=1, keepdims=True)
    line = heaviest_line(chances, items, truth)
    if (heavy := line[:2]) == mode.line[:2]:
        least = samples.least[kept]
        line = (*heavy, round(float(weights @ least)), 1 + int(0.7 * least.std()))
    return Mode(chances, _fit_shapes(samples.shapes[kept], weights), line, items)
