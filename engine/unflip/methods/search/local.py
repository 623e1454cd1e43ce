"""A local search over partitions: the Python handle on the kernels of `moves`."""

import copy
from typing import NamedTuple

import numpy as np

from unflip.arrays import Array
from unflip.jit.streams import SEARCH, draw_units, stream_key
from unflip.jit.team import Team
from unflip.memory import BYTES_PER_ITEM, require_memory
from unflip.methods.search import moves
from unflip.methods.search.moves import Weights
from unflip.relations.labels import renumber
from unflip.relations.relation import Relation

FEWEST_FLIPS = Weights(link=2.0, pair=1.0, prior=0.0, opening=0.0)
FEWEST_SEEN_FLIPS = Weights(link=1.0, pair=0.0, prior=0.0, opening=0.0, gap=-1.0)
_COLD = np.zeros(1)
_VISITS_PER_CALL = 200_000


class Partition(NamedTuple):
    """A partition as the search held it. Some classes may be empty."""

    labels: Array
    sizes: Array
    inner: Array  # the links inside each class
    missed: Array  # the pairs inside each class that were seen to have no link

    def flips(self, links: int) -> int:
        """The pairs on which a relation with this many links differs from the partition."""
        return links + int(self.missed.sum() - self.inner.sum())

    @property
    def misfits(self) -> Array:
        """How far each class is under the others' rate of links, in standard deviations.

        A class that is really several has too few links inside.
        """
        seen = (self.inner + self.missed).astype(float)
        others = np.maximum(seen.sum() - seen, 1)
        rates, rate = (
            (self.inner.sum() - self.inner) / others,
            self.inner.sum() / max(seen.sum(), 1),
        )
        variances = rate * (1 - rate) * seen * (1 + seen / others)
        return (rates * seen - self.inner) / np.sqrt(variances + 1)


class Search:
    """One partition of one relation, and the moves that change it."""

    def __init__(
        self, relation: Relation, seed: object, team: Team, masses: Array | None = None
    ) -> None:
        n = self.n = relation.n
        require_memory(BYTES_PER_ITEM * n, f"searching among {n:,} items")
        self.relation, self.team, self.key, self._draws = relation, team, stream_key(seed), 0
        gaps = relation.gaps
        self.state = moves.empty_state(n, self.key, gaps and gaps.votes(), masses)
        self.work = (relation.votes(), self.state)
        self.links, self.gaps = moves.open_state(*self.work)
        self.seen = self.links + self.gaps if gaps else n * (n - 1) // 2
        self.fewest_flips = FEWEST_SEEN_FLIPS if gaps else FEWEST_FLIPS

    @property
    def passes_per_call(self) -> int:
        """Few enough to keep a kernel's call short, so that it can be interrupted."""
        return max(1, _VISITS_PER_CALL // self.n)

    def random(self, count: int) -> Array:
        """Seeded numbers, uniform on (0, 1)."""
        self._draws += 1
        return draw_units(self.key, -self._draws, SEARCH, count)

    def with_prior(self, logs: Array | None) -> "Search":
        """The same search, with other weights for the sizes of classes (see `moves.State`)."""
        twin = copy.copy(self)
        twin.state = self.state if logs is None else self.state._replace(logs=logs)
        twin.work = (self.work[0], twin.state)
        return twin

    def partition(self) -> Partition:
        """A copy of the present partition."""
        state, used = self.state, slice(1, self.state.counters[moves.TOP])
        sizes, inner = state.sizes[used].astype(np.int64), state.inner[used].copy()
        complete = self.relation.complete
        missed = sizes * (sizes - 1) // 2 - inner if complete else state.inner_gaps[used].copy()
        return Partition(state.labels - 1, sizes, inner, missed)

    def fits_most_links(self, labels: Array) -> bool:
        """Hold these labels. Do they need under half the flips of one class, and of singletons?"""
        self.hold(labels)
        return 2 * self.partition().flips(self.links) < min(self.links, self.seen - self.links)

    def held_together(self, labels: Array) -> tuple[Array, Array]:
        """Put each class in its connected pieces, unless one of them has most of its items.

        Returns the labels, and whether that befell each item.
        """
        self.hold(labels)
        labels, sizes, inner, _ = self.partition()
        if not (thin := (sizes > 1) & (4 * inner <= sizes * (sizes - 2))).any():
            return labels, thin[labels]  # halves could not hold so many links
        from scipy.sparse import coo_array
        from scipy.sparse.csgraph import connected_components

        first, second = self.relation.pairs()
        inside = thin[labels[first]] & (labels[first] == labels[second])
        links = coo_array((inside[inside], (first[inside], second[inside])), self.relation.shape)
        pieces = connected_components(links, directed=False)[1]
        largest = np.zeros(sizes.size, np.int64)
        np.maximum.at(largest, labels, np.bincount(pieces)[pieces])
        loose = (thin & (2 * largest <= sizes))[labels]
        return np.where(loose, sizes.size + pieces, labels), loose

    def hold(self, labels: Array) -> None:
        """Load these labels, unless they are the ones that it has."""
        if not np.array_equal(labels + 1, self.state.labels):
            self.load(labels)

    def load(self, labels: Array, classes: int | None = None) -> None:
        """Start from this partition. Items with a label from `classes` on are each left alone."""
        if classes is not None and labels.max() >= classes:
            labels = np.where(labels < classes, labels, classes + np.arange(self.n))
        moves.clear_state(*self.work)
        moves.place_items(*self.work, renumber(labels))

    def grow(self, weights: Weights, order: Array | None = None) -> None:
        """Start from nothing: each item in turn joins its best class so far, or opens one."""
        moves.clear_state(*self.work)
        state = self.state if order is None else self.state._replace(order=order)
        moves.anneal(self.work[0], state, weights, _COLD)

    def move_items(self, weights: Weights, temperatures: Array = _COLD) -> int:
        """One pass over the items at each temperature. Returns the moves of the last."""
        step, moved = self.passes_per_call, 0
        for start in range(0, temperatures.size, step):
            self.team.check()
            moved = moves.anneal(*self.work, weights, temperatures[start : start + step])
        return moved

    def move_some(self, weights: Weights, items: Array) -> None:
        """Two passes over these items alone."""
        state = self.state._replace(order=items.astype(np.int32))
        moves.anneal(self.work[0], state, weights, np.zeros(2))

    def merge_classes(self, weights: Weights) -> int:
        """One pass of merges that gain. Returns how many there were."""
        return moves.merge_classes(*self.work, weights)

    def split_classes(self, passes: int) -> None:
        """Split every class along whatever structure it hides, for later merges to judge."""
        moves.split_classes(*self.work, passes)
