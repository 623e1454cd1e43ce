"""Class sizes from a power law."""

import functools
import math

import numpy as np

from unflip.arrays import Array
from unflip.jit.portable import fill_powers
from unflip.models.planted.sizes import Power


@functools.lru_cache(maxsize=8)
def cumulative_weights(power: Power) -> Array:
    """Of the sizes from the smallest up."""
    weights = np.empty(power.largest - power.smallest + 1)
    fill_powers(power.smallest, -power.exponent, weights)
    return np.cumsum(weights)


def most_inside_pairs(power: Power, n: int) -> float:
    """Ordered pairs inside classes, which a trial exceeds with a chance under about 1e-20."""
    weights, top = np.diff(cumulative_weights(power), prepend=0), min(power.largest, n)
    sizes = np.minimum(np.arange(power.smallest, power.largest + 1.0), n)
    pairs, items = sizes * (sizes - 1), math.fsum(weights * sizes)
    mean, variance = (n * math.fsum(weights * each) / items for each in (pairs, pairs * pairs))
    return min(mean + 10 * math.sqrt(variance) + 35 * top * top, n * (top - 1))
