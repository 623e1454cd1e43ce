"""A local search over partitions: the Python handle on the kernels of `moves`."""

from typing import NamedTuple

import numpy as np

from unflip.arrays import Array
from unflip.memory import BYTES_PER_ITEM, require_memory
from unflip.methods import moves
from unflip.methods.moves import Weights
from unflip.model.partitions import renumber
from unflip.model.streams import SEARCH, draw_units, stream_key
from unflip.relations.relation import Relation
from unflip.team import Team

FEWEST_FLIPS = Weights(link=2.0, pair=1.0, prior=0.0, opening=0.0)
_COLD = np.zeros(1)
_VISITS_PER_CALL = 200_000  # keeps a call short, so that it can be interrupted


class Partition(NamedTuple):
    """A partition as the search held it. Some classes may be empty."""

    labels: Array
    sizes: Array
    inner: Array  # the links inside each class

    @property
    def pairs(self) -> Array:
        """The pairs inside each class."""
        return self.sizes * (self.sizes - 1) // 2

    def flips(self, links: int) -> int:
        """The pairs on which a relation with this many links differs from the partition."""
        return links + int(self.pairs.sum() - 2 * self.inner.sum())


class Search:
    """One partition of one relation, and the moves that change it."""

    def __init__(self, relation: Relation, seed: object, team: Team) -> None:
        n = self.n = relation.n
        require_memory(BYTES_PER_ITEM * n, f"searching among {n:,} items")
        self.links, self.pairs, self._team = relation.links, n * (n - 1) // 2, team
        self.key, self._draws = stream_key(seed), 0
        noise = -np.log(-np.log(self.random(2 * moves.NOISE_SIZE)))
        self.work = (relation._votes(), moves.empty_state(n, self.key, noise))
        self._order = np.arange(n, dtype=np.int32)
        self._scratch = np.empty((4, n + 3), np.int64)

    def random(self, count: int) -> Array:
        """Seeded numbers, uniform on (0, 1)."""
        self._draws += 1
        return draw_units(self.key, -self._draws, SEARCH, count)

    def partition(self) -> Partition:
        """A copy of the present partition."""
        state = self.work[1]
        top = state.counters[moves.TOP]
        sizes, inner = state.sizes[1:top].astype(np.int64), state.inner[1:top].copy()
        return Partition(state.labels - 1, sizes, inner)

    def load(self, labels: Array) -> None:
        """Start from this partition."""
        moves.clear_state(*self.work)
        moves.place_items(*self.work, renumber(labels))

    def grow(self, weights: Weights, order: Array | None = None) -> None:
        """Start from nothing: each item in turn joins its best class so far, or opens one."""
        moves.clear_state(*self.work)
        moves.move_items(*self.work, weights, self._order if order is None else order, _COLD)

    def move_items(self, weights: Weights, temperatures: Array = _COLD) -> int:
        """One pass over the items at each temperature. Returns the moves of the last."""
        step, moved = max(1, _VISITS_PER_CALL // self.n), 0
        for start in range(0, temperatures.size, step):
            self._team.check()
            some = temperatures[start : start + step]
            moved = moves.move_items(*self.work, weights, self._order, some)
        return moved

    def merge_classes(self, weights: Weights) -> int:
        """One pass of merges that gain. Returns how many there were."""
        return moves.merge_classes(*self.work, weights, self._scratch)

    def split_classes(self, passes: int) -> None:
        """Split every class along whatever structure it hides, for later merges to judge."""
        moves.split_classes(*self.work, passes, self._scratch)
