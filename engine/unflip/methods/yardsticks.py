"""`genie` and `pivot`: the floor that a method can hope for, and the simplest rule there is."""

import math
from typing import NamedTuple

import numpy as np

from unflip.arrays import Array
from unflip.jit.compiling import implements, inline, kernel, unsigned
from unflip.jit.intrinsics import stack_words
from unflip.jit.streams import TIES, draw_below, open_stream
from unflip.jit.team import Team
from unflip.methods.search.local import Search
from unflip.methods.search.moves import TOP, State, open_state, place_items
from unflip.methods.solvers import solve, solve_one
from unflip.models.planted.rates import TIED, Noise
from unflip.relations.labels import number_in_order, renumber
from unflip.relations.relation import Relation
from unflip.relations.votes import (
    Votes,
    clear_votes,
    count_votes,
    move_vote,
    open_votes,
    votes_for,
    wipe_votes,
)


class GenieSolver(NamedTuple):
    votes: Votes
    state: State
    weights: tuple[float, float, float]  # see `Noise.vote_weights`


@inline
def _vote(genie: GenieSolver, label: int, own: int) -> float:
    (link, pair, gap), state = genie.weights, genie.state
    vote = link * votes_for(genie.votes, label) + gap * votes_for(state.gaps, label)
    return vote - pair * (state.sizes[unsigned(label)] - (label == own))


@implements(solve, GenieSolver)
def _place_by_votes(genie: GenieSolver, truth: Array, out: Array) -> bool:
    votes, state, (link, pair, _) = genie
    open_state(votes, state)
    number_in_order(truth, state.scratch[0], out)
    place_items(votes, state, out)
    stream, top = open_stream(stack_words(4), state.key, 0, TIES), state.counters[TOP]
    smallest = out.size
    for label in range(1, top):
        smallest = min(smallest, state.sizes[label])
    for x in range(out.size):
        own, count = state.labels[x], count_votes(votes, state.labels, top, x)
        gaps = count_votes(state.gaps, state.labels, top, x)
        # Only linked classes can win, unless they do no better than the smallest with no link.
        best, tied, choice = pair * (1 - smallest), True, 0
        for index in range(count if link > 0 else 0):
            label = votes.listed[index]
            vote = _vote(genie, label, own)
            if vote > best + TIED or (vote > best - TIED and label != choice):
                best, tied, choice = vote, vote < best + TIED, label
        best, ties = -math.inf, 0
        for label in range(1, top if tied else 0):
            vote = _vote(genie, label, own)
            if vote > best - TIED:
                best, ties = vote, 1 if vote > best + TIED else ties + 1
                choice = label if draw_below(stream, ties) == 0 else choice
        out[x] = choice - 1
        wipe_votes(votes, count)
        wipe_votes(state.gaps, gaps)
    return True


def genie(relation: Relation, truth: Array, noise: Noise, seed: object, team: Team) -> Array:
    """Each item's most likely class, given every other item's true one. Ties split evenly."""
    search, labels = Search(relation, seed, team), np.empty(relation.n, np.int32)
    solve_one(GenieSolver(*search.work, noise.vote_weights), renumber(truth), labels)
    return labels


@kernel
def _follow_pivots(votes: Votes, pivots: Array, out: Array) -> None:
    """Pivoting, seen from the item: it joins the first pivot that it links to, or becomes one."""
    top = 1
    open_votes(votes)
    clear_votes(votes, top)
    for x in range(out.size):
        out[x] = top
        for index in range(count_votes(votes, pivots, top, x)):
            label = votes.listed[index]
            if label and votes.links[label]:
                out[x] = min(out[x], label)
            votes.links[label] = 0
        if out[x] == top:
            move_vote(votes, x, 0, top)
            pivots[x] = top
            top += 1


def pivot(relation: Relation) -> Array:
    """In index order, an item with no label takes every unlabelled item that it links to."""
    pivots, labels = np.zeros((2, relation.n), np.int32)
    _follow_pivots(relation.votes(), pivots, labels)
    return labels
