"""How sure each item of a most probable partition is, from partitions drawn around it."""

import numpy as np

from unflip.analysis.errors import match_items
from unflip.arrays import Array
from unflip.methods.moves import Weights
from unflip.methods.search import Search

_WARMING = 8
_DRAWS = 40


def sampled_confidence(search: Search, labels: Array, weights: Weights) -> Array:
    """The share of Gibbs draws from the posterior in which each item is rightly placed."""
    search.load(labels)
    search.move_items(weights, np.ones(_WARMING))
    right = np.zeros(labels.size)
    for _ in range(_DRAWS):
        search.move_items(weights, np.ones(1))
        right += match_items(search.state.labels, labels)
    return right / _DRAWS
