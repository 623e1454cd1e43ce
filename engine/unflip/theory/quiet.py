"""The chance that `thesis` skips a true cut, as a class is too *quiet*. docs/law.md derives it.

A class is quiet if no member misses more than `missed` links, and no outsider has more than `false`
false links into it. Where np ≤ 1, these add up to 2 at most.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from scipy.special import gammaln

from unflip.arrays import Array
from unflip.methods.cuts.rules import cut_table
from unflip.models.planted.setting import Setting

_MATTERS = 30  # nats under the likeliest way


class Ways(NamedTuple):
    """Ways to be quiet that make the rule fail, with one entry for each."""

    sizes: Array
    missed: Array
    false: Array
    tilts: Array  # z, at which the pieces of the graph of missed links are drawn
    outside: Array  # the log of the expected number of such classes whose outsiders are quiet
    logs: Array  # the same, with quiet members too


def _log_choose(total: Any, count: Any) -> Array:
    logs = gammaln(np.maximum(total, 0) + 1) - gammaln(count + 1) - gammaln(abs(total - count) + 1)
    return np.where(total >= count, logs, -np.inf)


def log_classes_of_size(setting: Setting, sizes: Array) -> Array:
    """The expected number with each size (across), in random partitions into 2, 3, ... (down)."""
    classes, least = np.arange(2, setting.max_classes + 1)[:, None], setting.min_class_size
    spare = setting.n - classes * least
    others = _log_choose(spare - (sizes - least) + classes - 2, classes - 2)
    return np.log(classes / classes.size) + others - _log_choose(spare + classes - 1, classes - 1)


def _paths(missed: Array, odds: float, z: Array) -> tuple[Array, Array, Array]:
    """The expected paths of missed links, their items, and the items that miss the most."""
    step = odds * z * (missed > 0)
    more = np.where(missed > 1, step, 0)  # the chance that a path goes on
    paths = z * step / (1 - more) / 2
    inner = paths * more / (1 - more)
    return paths, 2 * paths + inner, np.where(missed > 1, inner, 2 * paths)


def _ways_at(setting: Setting, rule: Array, sizes: Array) -> Ways:
    n, p, first = setting.n, setting.told_p, rule["first"][0]
    slack = np.ceil(sizes - 2 - cut_table(rule, sizes, 0 * sizes)[0]).astype(int) - 1
    # With no link missed, the cut that it falls back on is right if that is inside the class.
    missed, index = np.nonzero(
        (np.arange(3)[:, None] <= slack) & (np.c_[[0, 1, 1]] | (sizes <= first))
    )
    sizes, false, odds = sizes[index], slack[index] - missed, p / (1 - p)
    # And it is right unless the members that miss the most all come after it.
    room, low, high = (
        np.where(sizes > first, sizes - first, n),
        0.0 * sizes,
        np.minimum(sizes, 0.9 / odds),
    )
    for _ in range(50):
        _, items, worst = _paths(missed, odds, z := (low + high) / 2)
        low, high = np.where((z + items < sizes) & (worst < room), (z, high), (low, z))
    paths, items, _ = _paths(missed, odds, z)
    inside = sizes * (sizes - 1.0) / 2 * math.log1p(-p) + paths - items * np.log(z)
    inside += gammaln(sizes + 1) - gammaln(sizes - items + 1) - np.log1p(2 * items / z) / 2
    allowed = sizes * odds * ((false > 0) + (false > 1) * (sizes - 1) * odds / 2)
    outside = (n - sizes) * (sizes * math.log1p(-p) + np.log1p(allowed))
    if setting.shares:
        outside += np.log((setting.fixed_sizes == sizes[:, None]).sum(axis=1))
    else:
        outside += np.logaddexp.reduce(log_classes_of_size(setting, sizes), axis=0)
    return Ways(sizes, missed, false, z, outside, outside + inside)


def quiet_ways(setting: Setting, rule: Array, most: float = math.inf) -> Ways:
    """With random partitions, sizes are filled in around the likeliest, until there are `most`."""
    if setting.shares:
        return _ways_at(setting, rule, np.unique(setting.fixed_sizes).astype(np.int64))
    least = setting.min_class_size
    sizes = np.unique(np.linspace(least, setting.n - least, 129).round().astype(np.int64))
    while True:
        ways = _ways_at(setting, rule, sizes)
        near = np.isin(sizes, ways.sizes[ways.logs > ways.logs.max(initial=-np.inf) - _MATTERS])
        gaps = np.flatnonzero((near[:-1] | near[1:]) & (np.diff(sizes) > 1))
        if not gaps.size or sizes.size > most:
            return ways
        sizes = np.union1d(sizes, np.linspace(sizes[gaps], sizes[gaps + 1], 17).astype(np.int64))
