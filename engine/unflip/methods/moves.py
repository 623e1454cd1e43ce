"""The moves that `likelihood` and `editing` share: items, merges and splits.

Both maximise a sum over classes of

    link·(links inside) - pair·(pairs inside) + prior·log((size - 1)!) + opening.
"""

import math
from typing import NamedTuple

import numpy as np

from unflip.arrays import Array
from unflip.compiling import inline, kernel, signed, unsigned
from unflip.intrinsics import stack_words
from unflip.model.partitions import group_items
from unflip.model.streams import SEARCH, Stream, draw_word, open_stream
from unflip.relations.votes import Votes, clear_votes, count_votes, move_vote

NOISE_SIZE = 1024
TOP, _FREE, _PASSES = range(3)  # what `counters` holds
_TIE_BREAK = 1e-7  # the noise at temperature 0: enough to break ties, never to leave a class
_STAY = 1e-4


class Weights(NamedTuple):
    link: float
    pair: float
    prior: float
    opening: float


class State(NamedTuple):
    """A partition under search. Classes count from 1; class 0 holds the items not placed yet."""

    labels: Array
    sizes: Array
    inner: Array  # the links inside each class
    free: Array  # a stack of classes that have emptied
    counters: Array  # the first class never used, the height of `free`, the passes so far
    logs: Array  # log(size)
    key: Array
    noise: Array  # 2·NOISE_SIZE Gumbel draws: adding them and taking the best is a Gibbs step


@inline
def _move(votes: Votes, state: State, x: int, new: int, lost: int, gained: int) -> None:
    old = state.labels[unsigned(x)]
    move_vote(votes, x, old, new)
    state.labels[unsigned(x)] = new
    state.sizes[unsigned(old)] -= 1
    state.sizes[unsigned(new)] += 1
    state.inner[unsigned(old)] -= lost
    state.inner[unsigned(new)] += gained
    if state.sizes[unsigned(old)] == 0 and old:
        state.free[state.counters[_FREE]] = old
        state.counters[_FREE] += 1


@inline
def _unused_class(state: State) -> int:
    if state.counters[_FREE]:
        state.counters[_FREE] -= 1
        return signed(state.free[state.counters[_FREE]])
    state.counters[TOP] += 1
    return state.counters[TOP] - 1


@inline
def _links_to(votes: Votes, state: State, x: int, first: int, second: int) -> tuple[int, int]:
    count = count_votes(votes, state.labels, state.counters[TOP], x)
    links = votes.links[unsigned(first)], votes.links[unsigned(second)]
    for index in range(count):
        votes.links[unsigned(votes.listed[index])] = 0
    return links


@inline
def _next_stream(words: Stream, state: State) -> Stream:
    state.counters[_PASSES] += 1
    return open_stream(words, state.key, state.counters[_PASSES], SEARCH)


@kernel
def clear_state(votes: Votes, state: State) -> None:
    """Leave every item unplaced."""
    clear_votes(votes, state.counters[TOP])
    for label in range(state.counters[TOP]):
        state.sizes[label] = state.inner[label] = 0
    for x in range(state.labels.size):
        state.labels[x] = 0
    state.sizes[0], state.counters[TOP], state.counters[_FREE] = state.labels.size, 1, 0


@kernel
def place_items(votes: Votes, state: State, labels: Array) -> None:
    """Fill a cleared state. `labels` count from 0, in the order of their first items."""
    for x in range(labels.size):
        label = labels[x] + 1
        state.counters[TOP] = max(state.counters[TOP], label + 1)
        _move(votes, state, x, label, 0, _links_to(votes, state, x, label, label)[0])


@kernel
def move_items(
    votes: Votes, state: State, weights: Weights, order: Array, temperatures: Array
) -> int:
    """One pass for each temperature: every item takes a class that it has a link to, or a new one.

    At temperature 0 it takes the best. Returns how many items moved in the last pass.
    """
    stream = _next_stream(stack_words(4), state)
    link, pair, prior, opening = weights
    moves = 0
    for temperature in temperatures:
        scale, stay = max(temperature, _TIE_BREAK), 0.0 if temperature else _STAY
        moves = 0
        for x in order:
            own = state.labels[unsigned(x)]
            count = count_votes(votes, state.labels, state.counters[TOP], x)
            shift = signed(draw_word(stream) & unsigned(NOISE_SIZE - 1))
            lost, others = votes.links[unsigned(own)], state.sizes[unsigned(own)] - 1
            votes.links[unsigned(own)] = votes.links[0] = 0
            alone = own != 0 and others == 0
            best, choice, gained = opening + scale * state.noise[unsigned(shift)], 0, 0
            if alone or own == 0:
                best += stay
            else:
                value = link * lost - pair * others + prior * state.logs[unsigned(others)] + stay
                value += scale * state.noise[unsigned(shift + own % NOISE_SIZE)]
                if value >= best:
                    best, choice = value, own
            for index in range(count):
                label = votes.listed[index]
                links, size = votes.links[unsigned(label)], state.sizes[unsigned(label)]
                votes.links[unsigned(label)] = 0
                value = link * links - pair * size + prior * state.logs[unsigned(size)]
                value += scale * state.noise[unsigned(shift + (label & (NOISE_SIZE - 1)))]
                if value >= best and links and (value > best or label < choice):
                    best, choice, gained = value, label, links
            if choice == 0 and not alone:
                choice = _unused_class(state)
            if choice and choice != own:
                _move(votes, state, x, choice, lost, gained)
                moves += 1
    return moves


@kernel
def merge_classes(votes: Votes, state: State, weights: Weights, scratch: Array) -> int:
    """Each class joins the linked class with which it gains most, if any. Returns the merges."""
    starts, members, between, listed = scratch[0], scratch[1], scratch[2], scratch[3]
    top, merges = state.counters[TOP], 0
    group_items(state.labels, top, starts, members)
    for label in range(top):
        between[label] = 0
    for own in range(1, top):
        size = signed(state.sizes[own])
        if size < 2 or size != starts[own + 1] - starts[own]:  # a class that grew must wait
            continue
        count = 0
        for place in range(starts[own], starts[own + 1]):
            for index in range(count_votes(votes, state.labels, top, members[place])):
                label = unsigned(votes.listed[index])
                if votes.links[label]:
                    listed[count] = label
                    count += between[label] == 0
                    between[label] += votes.links[label]
                    votes.links[label] = 0
        best, choice, gained = _STAY, 0, 0
        for index in range(count):
            other = listed[index]
            links, theirs = between[other], state.sizes[other]
            between[other] = 0
            gain = weights.link * links - weights.pair * size * theirs - weights.opening
            if weights.prior:
                gain += math.lgamma(size + theirs) - math.lgamma(size) - math.lgamma(theirs)
            if other != own and (gain > best or (gain == best and other < choice)):
                best, choice, gained = gain, other, links
        if choice:
            state.inner[choice] += state.inner[own] + gained
            state.inner[own] = 0
            for place in range(starts[own], starts[own + 1]):
                _move(votes, state, members[place], choice, 0, 0)
            merges += 1
    return merges


@kernel
def split_classes(votes: Votes, state: State, passes: int, scratch: Array) -> None:
    """Halve every class at random, then let the halves draw apart by Gibbs passes.

    Votes are centred on the class's own density, so only structure inside it counts.
    """
    stream = _next_stream(stack_words(4), state)
    twins, links_inside, whole = scratch[0], scratch[1], scratch[2]
    top = state.counters[TOP]
    for label in range(top):
        twins[label] = 0
    for label in range(1, top):
        if state.sizes[label] >= 4 and state.counters[TOP] < state.labels.size:
            twin = _unused_class(state)
            twins[label], twins[twin] = twin, label
            links_inside[label] = links_inside[twin] = state.inner[label]
            whole[label] = whole[twin] = state.sizes[label]
    for number in range(passes + 1):
        for x in range(state.labels.size):
            own = state.labels[x]
            twin, size = twins[own], whole[own]
            if twin == 0 or state.sizes[own] == 1:
                continue
            here, there = _links_to(votes, state, x, own, twin)
            density = 2 * links_inside[own] / (size * (size - 1))
            pull = there - here - density * (state.sizes[twin] - state.sizes[own] + 1)
            spread = math.sqrt(size * density * (1 - density))
            shift = signed(draw_word(stream) & unsigned(NOISE_SIZE - 1))
            noise = state.noise[shift] - state.noise[shift + NOISE_SIZE]
            if (4 * pull > noise * spread) if number else (noise > 0 or state.sizes[twin] == 0):
                _move(votes, state, x, twin, here, there)


def empty_state(n: int, key: Array, noise: Array) -> State:
    """A state for `clear_state` to start."""
    return State(
        labels=np.zeros(n, np.int32),
        sizes=np.zeros(n + 2, np.int32),
        inner=np.zeros(n + 2, np.int64),
        free=np.empty(n + 2, np.int32),
        counters=np.array([1, 0, 0]),
        logs=np.log(np.maximum(np.arange(n + 1), 1)),
        key=key,
        noise=noise,
    )
