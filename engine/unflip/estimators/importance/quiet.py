"""Importance sampling for `thesis` where np ≤ 1, in two parts that add up.

Instances with a quiet class (see `theory.quiet`) are drawn from their own law, and each is shared
among the ways that it has of being quiet. All other instances are left to the stars.
"""

import math
from typing import cast

import numpy as np
from scipy.special import gammaln, logsumexp, pdtr, pdtrik

from unflip.arrays import Array
from unflip.estimators.importance.judges import RuleJudge, measure
from unflip.estimators.importance.stars import count_flips
from unflip.estimators.importance.tilting import Tilting
from unflip.jit.compiling import kernel
from unflip.jit.intrinsics import stack_words
from unflip.jit.streams import MOVES, draw_below, draw_unit, draw_units, open_stream
from unflip.jit.team import Team
from unflip.methods.cuts.method import CutRule
from unflip.models.planted.draws import BlockDraw
from unflip.models.planted.noise import draw_flips
from unflip.models.planted.partitions import deal_labels, draw_composition
from unflip.models.planted.setting import Setting
from unflip.relations.sparse.blocks import index_pairs
from unflip.theory.quiet import log_classes_of_size, quiet_ways

_LONGEST = (
    64  # items in a path or cycle of missed links. Longer ones have under 1e-15 of the chance
)
_SPREAD_EVENLY = 0.05  # the share of draws that go to any way
_OWN_TRIALS = 1 << 40  # from which these draws are numbered, apart from those of the stars


@kernel
def _draw_quiet(
    draw: BlockDraw, number: int, classes: int, false: int, odds: float, pieces: Array
) -> None:
    """The first class is quiet. Sizes after it are drawn if `classes` is not 0.

    Its missed links are paths of `pieces` items, or cycles where that is negative. Its items are
    alike, so these lie side by side.
    """
    stream, pairs = open_stream(stack_words(4), draw.noise.key, number, MOVES), draw.pairs
    n, size, count, start = draw.labels.size, draw.sizes[0], 0, 0
    if classes:
        draw_composition(stream, draw.partitions, n - size, draw.sizes[1:classes])
    deal_labels(stream, draw.sizes, draw.labels, False)
    for index in range(draw_flips(draw.noise, number, draw.labels, pairs)):
        pairs[count, 0], pairs[count, 1] = pairs[index, 0], pairs[index, 1]
        count += min(pairs[index, 0], pairs[index, 1]) >= size
    one, two = size * odds * (false > 0), size * (size - 1.0) / 2 * odds**2 * (false > 1)
    for x in range(size, n):
        mark, y = draw_unit(stream) * (1 + one + two), draw_below(stream, size)
        for _ in range((mark < two) + (mark < one + two)):
            pairs[count, 0], pairs[count, 1] = x, y
            count, y = count + 1, (y + 1 + draw_below(stream, size - 1)) % size
    for piece in pieces:
        for step in range(abs(piece) - (piece > 0)):
            pairs[count, 0], pairs[count, 1] = start + step, start + (step + 1) % abs(piece)
            count += 1
        start += abs(piece)
    index_pairs(pairs, count, draw.indptr, draw.indices)


@kernel
def _most_flips(draw: BlockDraw, counts: Array, most: Array) -> None:
    """For each class: the most links that a member misses, and that an outsider has into it."""
    count_flips(draw, counts)
    for label in range(len(counts)):
        most[label, 0] = most[label, 1] = 0
        for x in range(draw.labels.size):
            side = 1 * (draw.labels[x] != label)
            most[label, side] = max(most[label, side], counts[label, x])


@kernel
def _measure(judge: RuleJudge, key: Array, number: int, errors: Array) -> bool:
    return measure(judge, -1, key, number, errors)


def _pick(logs: Array, unit: float) -> int:
    total = np.exp(logs - logs.max()).cumsum()
    return int(np.searchsorted(total, unit * total[-1]))


class Quiet(Tilting):
    def __init__(self, method: CutRule, setting: Setting, number: int, team: Team) -> None:
        super().__init__(method, setting, "listed", number, team)
        self.ways, self.leaves_out = quiet_ways(setting, method.rule(setting)), self.count_ways
        self._draw = cast(BlockDraw, self.space.draw)
        self._most = np.empty((setting.max_classes, 2), np.int64)

    def count_ways(self) -> int:
        """The classes and ways by which the instance that is drawn is quiet."""
        draw, ways = self._draw, self.ways
        _most_flips(draw, self.scratch.credit.flips, self._most)
        quiet = (self._most[:, :1] <= ways.missed) & (self._most[:, 1:] <= ways.false)
        return int(np.count_nonzero(quiet & (draw.sizes[:, None] == ways.sizes)))

    def _draw_pieces(self, way: int, units: Array) -> tuple[Array, float]:
        """Poisson numbers of each path and cycle, and the log of their true chance over that."""
        size, missed, z = (x[way] for x in (self.ways.sizes, self.ways.missed, self.ways.tilts))
        p, longest = self.setting.told_p, (1, 2, min(size, _LONGEST))[missed]
        kinds = np.r_[2 : longest + 1, -longest:-2]
        means = (z * p / (1 - p)) ** abs(kinds) / np.where(kinds > 0, 2 * p / (1 - p), -2 * kinds)
        counts = np.ceil(pdtrik(units[: kinds.size], means))
        counts -= (counts > 0) & (pdtr(counts - 1, means) >= units[: kinds.size])
        if (items := int(counts @ abs(kinds))) > size:
            return kinds[:0], -math.inf
        log = size * (size - 1) / 2 * math.log1p(-p) + means.sum() - items * math.log(z)
        return kinds.repeat(counts.astype(int)), log + gammaln(size + 1) - gammaln(size - items + 1)

    def _draw_way(self, way: int, number: int, units: Array) -> float:
        """Returns the log weight."""
        setting, draw, size, classes = self.setting, self._draw, self.ways.sizes[way], 0
        if setting.shares:
            draw.sizes[:] = np.roll(setting.fixed_sizes, -np.argmax(setting.fixed_sizes == size))
        else:
            draw.sizes[0], draw.sizes[1:] = size, 0
            classes = 2 + _pick(log_classes_of_size(setting, size)[:, 0], units[0])
        pieces, log = self._draw_pieces(way, units[1:])
        odds = setting.told_p / (1 - setting.told_p)
        _draw_quiet(draw, number, classes, int(self.ways.false[way]), odds, pieces)
        return self.ways.outside[way] + log - math.log(self.count_ways())

    def estimate_quiet(self, draws: int) -> Array:
        """The natural logarithms of the three errors, over the instances with a quiet class."""
        if not self.ways.sizes.size:
            return np.full(3, -np.inf)
        shares = (1 - _SPREAD_EVENLY) * np.exp(self.ways.logs - logsumexp(self.ways.logs))
        shares, key = np.log(shares + _SPREAD_EVENLY / shares.size), self.space.draw.noise.key
        logs, errors = np.empty((draws, 1)), np.zeros((draws, 3))
        for index, number in enumerate(range(_OWN_TRIALS, _OWN_TRIALS + draws)):
            self.team.check()
            units = draw_units(key, -number, MOVES, 2 * _LONGEST + 2)
            way = _pick(shares, (index + units[0]) / draws)
            logs[index] = self._draw_way(way, number, units[1:]) - shares[way]
            _measure(self.judges.exact, key, number, errors[index])
        with np.errstate(divide="ignore"):
            return logsumexp(logs + np.log(errors), axis=0) - math.log(draws)
