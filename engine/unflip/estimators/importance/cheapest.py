"""Modes at the law's cheapest points, where a deep search would end after many rounds."""

import math

import numpy as np

from unflip.arrays import Array
from unflip.estimators.importance.modes import Mode, heaviest_line, starting_mutual
from unflip.estimators.importance.sampler import Truth
from unflip.estimators.importance.tilts import AWAY, HOME, MUTUAL, REST
from unflip.methods.base import Method
from unflip.methods.cuts.method import Bernstein
from unflip.models.planted.setting import Setting
from unflip.theory.law import law_ways, log_law
from unflip.theory.stars import Way

_DEEP = -40  # nats. Above this a search is short, and the law is too rough to replace it
_LAW_ERROR = 8  # nats
_SAME = {HOME: 0b011, AWAY: 0b100, REST: 0}  # the stars that share a group's class


def _chances(way: Way, truth: Truth) -> Array:
    """The law tilts the links of y and z only to the neighbours of x."""
    chances = truth.chances.copy()
    rest = way.counts[2:] @ way.tilted[2:] / max(way.counts[2:].sum(), 1)
    for group, tilted in ((HOME, way.tilted[0]), (AWAY, way.tilted[1]), (REST, rest)):
        if tilted.any():
            flips = np.arange(8) ^ _SAME[group]  # of each pattern of links
            chances[group, flips[::2]] *= tilted[0] / chances[group, flips[::2]].sum()
            chances[group, flips[1::2]] = tilted[1:]
    chances[MUTUAL] = starting_mutual(chances[MUTUAL])
    chances = np.maximum(chances, 1e-3 * truth.chances)
    return chances / chances.sum(axis=1, keepdims=True)


def cheapest_modes(method: Method, setting: Setting, truth: Truth) -> list[Mode]:
    """For each way to fail that can matter. None if the law has nothing to say."""
    if not isinstance(method, Bernstein) or (log_law(method, setting) or 0) > _DEEP:
        return []
    ways, modes = list(law_ways(method, setting)), []
    if setting.shares and {way.home for way in ways} != set(setting.fixed_sizes.tolist()):
        return []  # the law tries only three sizes
    # A rarer way may still misplace more: up to all items, where the likeliest misplaces 1/n.
    least = max(way.log for way in ways) - _LAW_ERROR - 2 * math.log(setting.n)
    for way in (each for each in ways if each.log > least):
        items = np.array([way.home, way.away, setting.n - way.home - way.away, 1.0])
        shapes = np.array([(way.classes, 0.3), (way.home, 1), (way.away, 1)], float)
        chances = _chances(way, truth)
        modes.append(Mode(chances, shapes, heaviest_line(chances, items, truth), items))
    return modes
