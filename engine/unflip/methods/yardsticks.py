"""`genie` and `pivot`: the floor that a method can hope for, and the simplest rule there is."""

import math

import numpy as np

from unflip.arrays import Array
from unflip.compiling import kernel
from unflip.intrinsics import stack_words
from unflip.methods.moves import TOP, State
from unflip.methods.search import Search
from unflip.model.settings import TIED, Noise
from unflip.model.streams import TIES, draw_below, open_stream
from unflip.relations.relation import Relation
from unflip.relations.votes import Votes, clear_votes, count_votes, move_vote
from unflip.team import Team


@kernel
def _place_by_votes(
    votes: Votes, state: State, link: float, pair: float, smallest: int, out: Array
) -> None:
    stream = open_stream(stack_words(4), state.key, 0, TIES)
    top = state.counters[TOP]
    for x in range(out.size):
        own, count = state.labels[x], count_votes(votes, state.labels, top, x)
        # Only linked classes can win, unless they do no better than the smallest with no link.
        best, tied = pair * (1 - smallest), True
        for index in range(count if link > 0 else 0):
            label = votes.listed[index]
            vote = link * votes.links[label] - pair * (state.sizes[label] - (label == own))
            if vote > best + TIED or (vote > best - TIED and label != out[x]):
                best, tied, out[x] = vote, vote < best + TIED, label
        best, ties = -math.inf, 0
        for label in range(1, top if tied else 0):
            vote = link * votes.links[label] - pair * (state.sizes[label] - (label == own))
            if vote > best - TIED:
                best, ties = vote, 1 if vote > best + TIED else ties + 1
                out[x] = label if draw_below(stream, ties) == 0 else out[x]
        for index in range(count):
            votes.links[votes.listed[index]] = 0


def genie(relation: Relation, truth: Array, noise: Noise, seed: object, team: Team) -> Array:
    """Each item's most likely class, given every other item's true one. Ties split evenly."""
    search = Search(relation, seed, team)
    search.load(truth)
    labels = np.zeros(relation.n, np.int32)
    _place_by_votes(*search.work, *noise.vote_weights, int(search.partition().sizes.min()), labels)
    return labels


@kernel
def _follow_pivots(votes: Votes, pivots: Array, out: Array) -> None:
    """Pivoting, seen from the item: it joins the first pivot that it links to, or becomes one."""
    top = 1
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
    _follow_pivots(relation._votes(), pivots, labels)
    return labels
