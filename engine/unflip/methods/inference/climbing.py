"""Seeking the most probable partition: moves and merges that alternate with fitting the rates."""

import math
from typing import NamedTuple

import numpy as np

from unflip.arrays import Array
from unflip.jit.compiling import implements, inline, kernel, signed
from unflip.methods.inference.posterior import PairCounts, fit_state, totals_of
from unflip.methods.search.local import FEWEST_FLIPS, FEWEST_SEEN_FLIPS, Search
from unflip.methods.search.moves import TOP, State, Weights, merge_classes, move_items, open_state
from unflip.methods.solvers import solve
from unflip.relations.votes import Votes

MOST_ROUNDS = 30
_LOOSE_DENSITY = 0.2
_SOFT_LINKS = 8  # for each item, from which a soft start can help
_SOFT_GROUPS = 16
_SOFT_PASSES = 10  # between looks at the evidence
_SOFT_LOOKS = 4
_SOFT_COOLING = 2.7  # the noise in a vote, over the temperature
_SPLIT_PASSES = 4
_STIR_VISITS = 1e7  # of links, in one stirring
_SAME = 3.0  # partitions whose evidence differs by less are as good as each other
_MANY_CLASSES = 20  # from which their sizes can be learnt
_FEW_ITEMS = 1000  # up to which a peak that is worse than chance may still be split into a good one
NEVER = -1e300


@kernel
def settle(votes: Votes, state: State, weights: Weights, passes: int) -> None:
    """A few passes at fixed weights, before any rate is fitted."""
    for _ in range(passes):
        if move_items(votes, state, weights, 0.0) <= state.labels.size / 16:
            break


@kernel
def climb(
    votes: Votes, state: State, totals: PairCounts, rounds: int
) -> tuple[bool, float, Weights]:
    """Returns whether nothing more gains, the evidence, and the weights."""
    n, (evidence, weights) = state.labels.size, fit_state(state, totals)
    for _ in range(rounds):
        moved = move_items(votes, state, weights, 0.0)
        merged = merge_classes(votes, state, weights) if moved <= n / 16 else 0
        if moved or merged:
            evidence, weights = fit_state(state, totals)
        if moved + merged <= n // 20_000:
            return True, evidence, weights
    return False, evidence, weights


@inline
def _inside(state: State, totals: PairCounts, label: int) -> tuple[int, int]:
    """A class's links, and its pairs that were seen to have none."""
    size, links = signed(state.sizes[label]), state.inner[label]
    return links, size * (size - 1) // 2 - links if totals.complete else state.inner_gaps[label]


@kernel
def is_sharp(state: State, totals: PairCounts, evidence: float) -> bool:
    """Whether the partition is so clear that no other start is worth its time."""
    n, top, inner, missed = state.labels.size, state.counters[TOP], 0, 0
    for label in range(1, top):
        links, gaps = _inside(state, totals, label)
        inner, missed = inner + links, missed + gaps
    others = totals.pairs - totals.links if totals.complete else totals.gaps
    false, inside = totals.links - inner, inner + missed
    if evidence > _SAME and 5 * (false + missed) <= min(totals.links, others) and totals.complete:
        return True
    rate, across = missed / max(inside, 1), max(totals.links + others - inside, 1)
    strays = classes = 0
    for label in range(1, top):
        (links, gaps), size = _inside(state, totals, label), state.sizes[label]
        strays, classes = strays + size * (size < 4), classes + (size >= 4)
        # A class that is really two has too few links inside.
        if gaps - (links + gaps) * rate > 4 * math.sqrt((links + gaps) * rate * (1 - rate)) + 4:
            return False
    if strays > 2 * (n >= 10 * classes):  # beside small classes, they may be fragments
        return False
    # Unless links are missed about as often as they are invented, every class may be two.
    slack = 0.05 + 3 * math.sqrt(rate * (1 - rate) * (1 / max(inside, 1) + 1 / across))
    return rate < 0.49 and abs(rate - false / across) < slack and evidence > 1.5 * n


@kernel
def start_climb(votes: Votes, state: State, totals: PairCounts) -> bool:
    """Grow a partition in a cleared state. Returns whether it is the relation itself."""
    weights = FEWEST_FLIPS if totals.complete else FEWEST_SEEN_FLIPS
    move_items(votes, state, weights, 0.0)
    flips = totals.links
    for label in range(1, state.counters[TOP]):
        links, gaps = _inside(state, totals, label)
        flips += gaps - links
    settle(votes, state, weights, 3 if flips else 0)
    return flips == 0


class FirstClimb(NamedTuple):
    """`likelihood` as a solver, as far as its first climb."""

    votes: Votes
    state: State


@implements(solve, FirstClimb)
def _climb_once(solver: FirstClimb, truth: Array, out: Array) -> bool:
    (votes, state), n = solver, out.size
    totals = PairCounts(n * (n - 1) / 2, float(open_state(votes, state)[0]), 0.0, 1.0, 0.0, 0.0)
    done = start_climb(votes, state, totals) or is_sharp(
        state, totals, climb(votes, state, totals, MOST_ROUNDS)[1]
    )
    for x in range(n):
        out[x] = state.labels[x] - 1
    return done


class Peak(NamedTuple):
    """Where a climb ended."""

    labels: Array
    evidence: float
    weights: Weights
    sharp: bool = False
    logs: Array | None = None  # the prior that it was reached with, unless the Chinese restaurant


class Climber:
    """Keeps the best partition over all starts."""

    def __init__(self, search: Search, p: float | None = None) -> None:
        self.search, self.totals = search, totals_of(search, p)
        self.density = search.links / max(search.seen, 1)
        self.best = Peak(search.state.labels, -math.inf, search.fewest_flips)

    @property
    def is_loose(self) -> bool:
        """Whether links are so few that classes may lack most of theirs."""
        return self.totals.links < _LOOSE_DENSITY * self.totals.pairs

    def fit(self) -> tuple[float, Weights]:
        return fit_state(self.search.state, self.totals)

    def climb(self) -> Peak:
        """Move and merge until nothing gains, and keep the result if it is the best."""
        search, rounds = self.search, min(self.search.passes_per_call, MOST_ROUNDS)
        for _ in range(MOST_ROUNDS // rounds):
            search.team.check()
            done, evidence, weights = climb(*search.work, self.totals, rounds)
            if done:
                break
        sharp = not self.totals.squares and is_sharp(search.state, self.totals, evidence)
        peak = Peak(search.state.labels - 1, evidence, weights, sharp)
        if evidence > self.best.evidence + 1e-6 or self.best.evidence == -math.inf:
            self.best = peak
        return peak

    def gained(self, before: Peak, after: Peak) -> bool:
        return after.evidence > before.evidence + max(_SAME, self.search.n / 1000)

    def refine(self, labels: Array | None = None) -> None:
        """Climb, then split every class and climb again for as long as that gains."""
        if labels is not None:
            self.search.load(labels)
        peak = self.climb()
        for _ in range(MOST_ROUNDS):
            if self.best.sharp:
                return
            self.search.split_classes(_SPLIT_PASSES)
            self.search.merge_classes(self.fit()[1])
            before, peak = peak, self.climb()
            hopeless = peak.evidence < 0 and self.search.n > _FEW_ITEMS
            if hopeless or not self.gained(before, peak):
                return

    def try_each_start(self) -> None:
        """Refine the partition that the search holds, then try the starts that may help."""
        search, totals = self.search, self.totals
        self.refine()
        if not self.best.sharp and self.is_loose:
            self.loosen()
        if not self.best.sharp and not totals.squares and search.links > _SOFT_LINKS * search.n:
            self.soften()

    def loosen(self) -> None:
        """Start again, for classes in which most links are missing."""
        rate = self.totals.links / self.totals.pairs
        loose = Weights(1.0, 2 * rate, 0.0, 0.0, -0.5 * (1 - self.totals.complete))
        self.search.grow(loose)
        settle(*self.search.work, loose, 8)
        self.refine()

    def soften(self) -> None:
        """Start again, with Gibbs passes on centred votes from random groups."""
        search, density = self.search, self.density
        groups = min(_SOFT_GROUPS, search.n // 4 + 1)
        search.load((groups * search.random(search.n)).astype(np.int32))
        spread = math.sqrt(2 * search.seen / search.n / groups * density * (1 - density))
        centred = Weights(1.0, density, 0.0, NEVER)
        if not self.totals.complete:
            centred = Weights(1 - density, 0.0, 0.0, NEVER, -density)
        for _ in range(_SOFT_LOOKS):
            search.move_items(centred, np.full(_SOFT_PASSES, spread / _SOFT_COOLING))
            if self.fit()[0] > 0:
                break
        self.refine()

    def stir(self) -> None:
        """Gibbs passes with no prior, which would stop small classes from forming and mending."""
        search, failed = self.search, 0
        passes = int(min(max(_STIR_VISITS / (search.links + 10 * search.n), 4), 40))
        tries = 2 if passes >= 10 else 1  # in a row, with no gain
        for _ in range(MOST_ROUNDS):
            if (before := self.best).sharp or failed == tries:
                return
            search.load(before.labels)
            weights = before.weights._replace(prior=0.0, opening=0.0)
            if failed or before.evidence <= 0:
                weights = search.fewest_flips if not self.totals.squares else weights
                search.move_items(weights, np.geomspace(0.6, 0.2, passes))
            else:
                search.move_items(weights, np.geomspace(1.2, 0.6, passes))
            search.merge_classes(weights)
            failed = 0 if self.gained(before, self.climb()) else failed + 1

    def learn_sizes(self) -> None:
        """Where classes are many, let the sizes that they have be the prior of the moves."""
        search, sizes = self.search, np.arange(self.search.n + 2)
        for round_ in range(MOST_ROUNDS):
            before = self.best
            counts = np.bincount(np.bincount(before.labels), minlength=sizes.size)[1:]
            if before.sharp or before.evidence <= 0 or counts[1:].sum() < _MANY_CLASSES:
                return
            expected = np.log(counts + 0.5 / sizes[1:]).astype(np.float32).astype(float)
            logs = search.state.logs + np.r_[0, expected - expected[0] + np.log(sizes[1:])]
            learnt, weights = search.with_prior(logs), before.weights._replace(opening=expected[0])
            if not round_:
                search.load(before.labels)
            learnt.move_items(weights, np.array([0.5, 0.0]))
            learnt.merge_classes(weights)
            evidence, fitted = self.fit()
            if evidence > before.evidence:
                weights = fitted._replace(opening=expected[0])
                self.best = Peak(search.state.labels - 1, evidence, weights, False, logs)
            if evidence < before.evidence + 1 + search.n / 10_000:
                return
