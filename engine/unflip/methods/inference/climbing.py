"""Seeking the most probable partition: moves and merges that alternate with fitting the rates."""

import math
from typing import NamedTuple

from unflip.arrays import Array
from unflip.jit.compiling import implements, inline, kernel, signed
from unflip.methods.inference.evidence import PairCounts, fit_state
from unflip.methods.search.local import FEWEST_FLIPS, FEWEST_SEEN_FLIPS
from unflip.methods.search.moves import TOP, State, Weights, merge_classes, move_items, open_state
from unflip.methods.solvers import solve
from unflip.relations.votes import Votes

CLAIM = 2.5  # the evidence from which there are classes; fitting gains a little on pure noise
MOST_ROUNDS = 30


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
    if evidence > CLAIM and 5 * (false + missed) <= min(totals.links, others) and totals.complete:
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
    for _ in range(3 if flips else 0):  # before any rate is fitted
        if move_items(votes, state, weights, 0.0) <= state.labels.size / 16:
            break
    return flips == 0


@kernel
def is_plain(state: State) -> bool:
    """Whether few items are in tiny classes, and each class has too many links to be in pieces."""
    strays = 0
    for label in range(1, state.counters[TOP]):
        size = signed(state.sizes[label])
        strays += size * (size < 4)
        if size > 1 and 4 * state.inner[label] <= size * (size - 2):
            return False
    return strays <= 2


class FirstClimb(NamedTuple):
    """`likelihood` as a solver, as far as its first climb."""

    votes: Votes
    state: State


@implements(solve, FirstClimb)
def _climb_once(solver: FirstClimb, truth: Array, out: Array) -> bool:
    (votes, state), n = solver, out.size
    totals = PairCounts(
        n * (n - 1) / 2, float(open_state(votes, state)[0]), 0.0, 1.0, 0.0, 0.0, 0.0
    )
    done = start_climb(votes, state, totals) or (
        is_sharp(state, totals, climb(votes, state, totals, MOST_ROUNDS)[1]) and is_plain(state)
    )
    for x in range(n):
        out[x] = state.labels[x] - 1
    return done
