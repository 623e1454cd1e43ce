"""A *fit* is a climbed partition, or marginals, under one model. Any two compare by evidence."""

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np

from unflip.arrays import Array, column_sums
from unflip.methods.inference.climbing import MOST_ROUNDS, climb, is_plain, is_sharp
from unflip.methods.inference.evidence import fit_state, totals_of
from unflip.methods.inference.marginals import Passing
from unflip.methods.inference.spectrum import Spectrum
from unflip.methods.search.local import Search
from unflip.methods.search.moves import Weights

_SOLID = 70  # evidence for each of a few classes, under which other marginals may be as good
_DISTINCT = 0.25  # the likeness of two classes, up to which neither doubles the other
_FEW_ACROSS = 0.15  # the share of an item's links
_MISFIT = 3.0  # standard deviations


class Fit(NamedTuple):
    fitter: "Fitter"
    labels: Array
    evidence: float
    settled: bool = False  # so clear that no fresh start is worth its time
    marginals: Array | None = None
    logs: Array | None = None  # the prior that it was reached with, unless the Chinese restaurant

    @property
    def classes(self) -> int:
        return int(np.count_nonzero(np.bincount(self.labels)))

    @property
    def strength(self) -> float:
        """Its evidence, but for that of uneven degrees."""
        return self.evidence - self.fitter.totals.uneven

    @property
    def is_weak(self) -> bool:
        return self.strength < _SOLID * self.classes * max(self.classes - 2, 1)

    @property
    def is_vague(self) -> bool:
        """Whether it expects to place under a fifth of the items that a guess would misplace."""
        if self.marginals is None or not self.is_weak:
            return False
        return 1 - self.marginals.max(axis=1).mean() > 0.8 * (1 - 1 / self.marginals.shape[1])


def _likeness(marginals: Array) -> Array:
    """For two classes, near 1 if the first doubles the second, and 2 if it is nearly empty."""
    sizes, shared = column_sums(marginals), marginals.T @ marginals
    alike = shared / shared.diagonal()[:, None] * np.minimum(sizes[:, None] / sizes, 1)
    alike[sizes < 1.5] = 2
    np.fill_diagonal(alike, 0)
    return alike


def _merges(marginals: Array) -> Array:
    """Each class's number, once the likeliest double and any near-certain ones have been merged."""
    alike = _likeness(marginals)
    into, targets, left = np.arange(len(alike)), set[int](), len(alike)
    for label in np.argsort(-alike.max(axis=1), kind="stable").tolist():
        other = int(alike[label].argmax())
        free = into[other] == other and label not in targets and left > 2
        if free and alike[label, other] > (0.8 if targets else 0.1):
            into[label], left = other, left - 1
            targets.add(other)
    return np.unique(into, return_inverse=True)[1]


class Fitter:
    """One model of one relation. It has degrees if its search has; `uneven` is their evidence."""

    def __init__(self, search: Search, p: float | None = None, uneven: float = 0.0) -> None:
        self.search, self.totals = search, totals_of(search, p, uneven)
        self.passing = Passing(search, self.totals)

    @cached_property
    def spectrum(self) -> Spectrum:
        return Spectrum(self.search, self.passing.products)

    def weigh(self, labels: Array | None = None) -> tuple[float, Weights]:
        """As `fit_state`, for these labels or those that the search holds."""
        if labels is not None:
            self.search.hold(labels)
        return fit_state(self.search.state, self.totals)

    def hides_nothing(self, strictly: bool = False) -> bool:
        """Whether the held partition's links across can hide no sparse classes: most items have
        few of them; or unless `strictly`, they fall on the classes as one rate would have them."""
        search, (labels, sizes, inner, _) = self.search, self.search.partition()
        volumes = np.bincount(labels, search.relation.degrees, sizes.size)
        ends, room = volumes - 2 * inner, sizes * (search.n - sizes)
        few = sizes @ (ends / np.maximum(volumes, 1)) <= _FEW_ACROSS * (sizes @ (volumes > 0))
        if few or strictly:
            return few
        expected = ends.sum() * room / max(room.sum(), 1)
        excess = ((ends - expected) ** 2 - expected) @ (1 / (expected + 1))
        return not self.totals.complete or excess < 2 * _MISFIT * math.sqrt(2 * sizes.size)

    def climb(self, labels: Array | None = None) -> Fit:
        """Move and merge until nothing gains."""
        search, rounds = self.search, min(self.search.passes_per_call, MOST_ROUNDS)
        if labels is not None:
            search.hold(labels)
        for _ in range(MOST_ROUNDS // rounds):
            search.team.check()
            done, evidence, _ = climb(*search.work, self.totals, rounds)
            if done:
                break
        sharp = not self.totals.mass and is_sharp(search.state, self.totals, evidence)
        settled = sharp and (is_plain(search.state) or self.hides_nothing())
        return Fit(self, search.state.labels - 1, evidence, settled)

    def too_sparse(self, labels: Array) -> Array:
        """Whether each item is in a class that has far fewer links than the others."""
        search, linked = self.search, self.search.relation.degrees > 0
        search.load(np.where(linked, labels, labels.size + np.arange(labels.size)))
        labels, _, inner, missed = partition = search.partition()
        seen, rate = inner + missed, search.links / max(search.seen, 1)
        others = (inner.sum() - inner) / np.maximum(seen.sum() - seen, 1)
        # Among many items, the doubtful ones alone set classes' rates a little apart.
        halved = inner - rate * seen < 0.75 * (others - rate) * seen
        return (halved & (partition.misfits > _MISFIT))[labels]

    def run(self, labels: Array, classes: int, firm: bool) -> Fit:
        """Pass messages. Unless the number of classes is `firm`, those that are nearly empty or
        that double another are dropped, for as long as that loses no evidence."""
        marginals, evidence = self.passing.run(labels, classes, firm)
        while not firm and (kept := int((into := _merges(marginals)).max()) + 1) < classes:
            merged = self.passing.run((marginals @ np.eye(kept)[into]).argmax(axis=1), kept)
            if merged[1] < evidence - 0.5:
                break
            (marginals, evidence), classes = merged, kept
        labels = marginals.argmax(axis=1)
        fit = Fit(self, labels, evidence, False, marginals)
        clear = not (fit.is_weak or self.totals.mass) and _likeness(marginals).max() <= _DISTINCT
        return fit._replace(settled=clear and not self.too_sparse(labels).any())
