"""The moves that `likelihood` and `editing` share: items, merges and splits.

Both maximise a sum over classes of

    link·(links inside) + gap·(gaps inside) - pair·(pairs inside) + prior·logs[size] + opening.

A *gap* is a pair that was seen to have no link, in a relation where not all pairs were seen. A pair
counts as the product of its items' *masses*, which are 1, or else the items' degrees. With
`own`, each class has its own rate of links, and adds `own_rate` to the sum.
"""

import functools
import math
from typing import NamedTuple

import numpy as np

from unflip.arrays import Array
from unflip.jit.compiling import inline, kernel, signed, subroutine, unsigned
from unflip.jit.intrinsics import stack_words
from unflip.jit.streams import SEARCH, Stream, draw_units, draw_word, open_stream, stream_key
from unflip.relations.labels import group_items
from unflip.relations.votes import (
    NoVotes,
    Votes,
    clear_votes,
    count_votes,
    move_vote,
    open_votes,
    votes_for,
    wipe_votes,
)

NOISE_SIZE = 1024
TOP, _FREE, _PASSES = range(3)  # what `counters` holds
_TIE_BREAK = 1e-7  # the noise at temperature 0: enough to break ties, never to leave a class
_STAY = 1e-4
_RIVAL = 4  # `own` is slow, so it skips a class with this many times fewer links than the item's


class Weights(NamedTuple):
    link: float
    pair: float
    prior: float
    opening: float
    gap: float = 0.0
    own: float = 0.0


class State(NamedTuple):
    """A partition under search. Classes count from 1; class 0 holds the items not placed yet."""

    labels: Array
    sizes: Array
    inner: Array  # the links inside each class
    gaps: Votes
    inner_gaps: Array
    masses: Array  # empty if each is 1
    volumes: Array  # the mass of each class; the same array as `sizes` if each is 1
    squares: Array  # of the masses in each class; empty if each is 1
    free: Array  # a stack of classes that have emptied
    counters: Array  # the first class never used, the height of `free`, the passes so far
    logs: Array  # the prior's log weight for a class of each size, over that of one item
    key: Array
    noise: Array  # 2·NOISE_SIZE Gumbel draws: adding them and taking the best is a Gibbs step
    order: Array  # in which a pass takes the items
    scratch: Array


@kernel
def own_rate(links: float, pairs: float, volume: float) -> float:
    """The log likelihood of a class's links, with their rate integrated out.

    The prior is exponential, and its mean puts half of the class's links inside.
    """
    if pairs <= 0:
        return 0.0
    half = volume / 4
    return math.lgamma(links + 1) - links * math.log(pairs + pairs / half) - math.log1p(half)


@subroutine
def _own_gain(state: State, label: int, links: int, mass: int, square: int) -> float:
    """What a class's `own_rate` gains by these links and items, which may be negative."""
    inner, volume = float(state.inner[label]), float(state.volumes[label])
    before = own_rate(inner, (volume**2 - state.squares[label]) / 2, volume)
    pairs = ((volume + mass) ** 2 - state.squares[label] - square) / 2
    return own_rate(inner + links, pairs, volume + mass) - before


@inline
def _move(votes: Votes, state: State, x: int, new: int, lost: int, gained: int) -> None:
    """The gaps of x must be counted."""
    old = state.labels[unsigned(x)]
    move_vote(votes, x, old, new)
    move_vote(state.gaps, x, old, new)
    if state.inner_gaps.size:
        state.inner_gaps[unsigned(old)] -= votes_for(state.gaps, old)
        state.inner_gaps[unsigned(new)] += votes_for(state.gaps, new)
    if state.masses.size:
        mass = signed(state.masses[unsigned(x)])
        state.volumes[unsigned(old)] -= mass
        state.volumes[unsigned(new)] += mass
        state.squares[unsigned(old)] -= mass * mass
        state.squares[unsigned(new)] += mass * mass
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
    links = votes_for(votes, first), votes_for(votes, second)
    wipe_votes(votes, count)
    return links


@inline
def _growth(state: State, size: int) -> float:
    return state.logs[unsigned(size + 1)] - state.logs[unsigned(size)]


@inline
def _count_gaps(state: State, x: int) -> int:
    return count_votes(state.gaps, state.labels, state.counters[TOP], x)


@inline
def _move_counting_gaps(
    votes: Votes, state: State, x: int, new: int, lost: int, gained: int
) -> None:
    count = _count_gaps(state, x)
    _move(votes, state, x, new, lost, gained)
    wipe_votes(state.gaps, count)


@inline
def _next_stream(words: Stream, state: State) -> Stream:
    state.counters[_PASSES] += 1
    return open_stream(words, state.key, state.counters[_PASSES], SEARCH)


@kernel
def clear_state(votes: Votes, state: State) -> None:
    """Leave every item unplaced."""
    clear_votes(votes, state.counters[TOP])
    clear_votes(state.gaps, state.counters[TOP])
    for label in range(state.counters[TOP]):
        state.sizes[label] = state.volumes[label] = state.inner[label] = 0
    for label in range(min(state.counters[TOP], state.inner_gaps.size)):
        state.inner_gaps[label] = 0
    for label in range(min(state.counters[TOP], state.squares.size)):
        state.squares[label] = 0
    for x in range(state.labels.size):
        state.labels[x] = 0
    state.sizes[0], state.counters[TOP], state.counters[_FREE] = state.labels.size, 1, 0


@kernel
def open_state(votes: Votes, state: State) -> tuple[int, int]:
    """Start on a relation that is new or has changed. Returns its links and its gaps."""
    counts = open_votes(votes), open_votes(state.gaps)
    clear_state(votes, state)
    state.counters[_PASSES] = 0
    return counts


@kernel
def place_items(votes: Votes, state: State, labels: Array) -> None:
    """Fill a cleared state. `labels` count from 0, and none up to the largest is unused."""
    for x in range(labels.size):
        label = labels[x] + 1
        state.counters[TOP] = max(state.counters[TOP], label + 1)
        gained = _links_to(votes, state, x, label, label)[0]
        _move_counting_gaps(votes, state, x, label, 0, gained)


@subroutine
def move_items(votes: Votes, state: State, weights: Weights, temperature: float) -> int:
    """One pass: every item takes a class that it has a link to, or a new one.

    At temperature 0 it takes the best. Returns how many items moved.
    """
    stream = _next_stream(stack_words(4), state)
    link, pair, prior, opening, gap, rated = weights
    scale, stay, moves = max(temperature, _TIE_BREAK), 0.0 if temperature else _STAY, 0
    for x in state.order:
        own, gaps = state.labels[unsigned(x)], _count_gaps(state, x)
        count = count_votes(votes, state.labels, state.counters[TOP], x)
        shift = signed(draw_word(stream) & unsigned(NOISE_SIZE - 1))
        lost, others = votes.links[unsigned(own)], state.sizes[unsigned(own)] - 1
        votes.links[unsigned(own)] = votes.links[0] = 0
        alone, mass = own != 0 and others == 0, state.masses[x] if state.masses.size else 1
        best, choice, gained = opening + scale * state.noise[unsigned(shift)], 0, 0
        if alone or own == 0:
            best += stay
        else:
            value = link * lost - pair * mass * (state.volumes[unsigned(own)] - mass) + stay
            value += gap * votes_for(state.gaps, own) + prior * _growth(state, others)
            value += scale * state.noise[unsigned(shift + own % NOISE_SIZE)]
            if rated:
                value -= _own_gain(state, signed(own), -lost, -mass, -mass * mass)
            if value >= best:
                best, choice = value, own
        for index in range(count):
            label = unsigned(votes.listed[index])
            links, votes.links[label] = votes.links[label], 0
            value = link * links - pair * mass * state.volumes[label]
            if rated:
                if _RIVAL * links < max(lost, 1):
                    continue
                value += _own_gain(state, signed(label), signed(links), mass, mass * mass)
            value += gap * votes_for(state.gaps, label)
            value += prior * _growth(state, state.sizes[label])
            value += scale * state.noise[unsigned(shift + (signed(label) & (NOISE_SIZE - 1)))]
            if value >= best and links and (value > best or signed(label) < choice):
                best, choice, gained = value, signed(label), links
        if choice == 0 and not alone:
            choice = _unused_class(state)
        if choice and choice != own:
            _move(votes, state, x, choice, lost, gained)
            moves += 1
        wipe_votes(state.gaps, gaps)
    return moves


@kernel
def anneal(votes: Votes, state: State, weights: Weights, temperatures: Array) -> int:
    """A pass at each temperature. Returns the moves of the last."""
    moves = 0
    for temperature in temperatures:
        moves = move_items(votes, state, weights, temperature)
    return moves


@inline
def _gaps_between(state: State, members: Array, label: int) -> int:
    total = 0
    for x in members:
        count = _count_gaps(state, x)
        total += votes_for(state.gaps, label)
        wipe_votes(state.gaps, count)
    return total


@kernel
def merge_classes(votes: Votes, state: State, weights: Weights) -> int:
    """Each class joins the linked class with which it gains most, if any. Returns the merges."""
    scratch = state.scratch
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
            gain = weights.link * links - weights.opening
            gain -= weights.pair * state.volumes[own] * state.volumes[other]
            if weights.prior and other != own:
                gain += state.logs[size + theirs] - state.logs[size] - state.logs[theirs]
            if weights.own and other != own:
                inner, mass, square = (
                    state.inner[own],
                    signed(state.volumes[own]),
                    state.squares[own],
                )
                gain += _own_gain(state, other, inner + links, mass, square)
                gain += _own_gain(state, own, -inner, -mass, -square)
            if weights.gap and other != own and (gain >= best or weights.gap > 0):
                ours = members[starts[own] : starts[own + 1]]
                gain += weights.gap * _gaps_between(state, ours, other)
            if other != own and (gain > best or (gain == best and other < choice)):
                best, choice, gained = gain, other, links
        if choice:
            state.inner[choice] += state.inner[own] + gained
            state.inner[own] = 0
            for place in range(starts[own], starts[own + 1]):
                _move_counting_gaps(votes, state, members[place], choice, 0, 0)
            merges += 1
    return merges


@kernel
def split_classes(votes: Votes, state: State, passes: int) -> None:
    """Halve every class at random, then let the halves draw apart by Gibbs passes.

    Votes are centred on the class's own density, so only structure inside it counts.
    """
    stream = _next_stream(stack_words(4), state)
    twins, links_inside, whole = state.scratch[0], state.scratch[1], state.scratch[2]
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
                _move_counting_gaps(votes, state, x, twin, here, there)


@functools.cache
def _gumbel_draws() -> Array:
    """Rounded, so that no processor's last bit shows."""
    units = draw_units(stream_key("gumbel"), 0, SEARCH, 2 * NOISE_SIZE)
    return (-np.log(-np.log(units))).astype(np.float32).astype(float)


def empty_state(
    n: int, key: Array, gaps: Votes | None = None, masses: Array | None = None
) -> State:
    """A state for `open_state` to start."""
    sizes = np.zeros(n + 2, np.int32)
    return State(
        labels=np.zeros(n, np.int32),
        sizes=sizes,
        inner=np.zeros(n + 2, np.int64),
        gaps=gaps or NoVotes(),
        inner_gaps=np.zeros(n + 2 if gaps else 0, np.int64),
        masses=sizes[:0] if masses is None else masses,
        volumes=sizes if masses is None else np.zeros(n + 2, np.int32),
        squares=np.zeros(0 if masses is None else n + 2, np.int64),
        free=np.empty(n + 2, np.int32),
        counters=np.array([1, 0, 0]),
        logs=np.log(np.maximum(np.arange(-1, n + 1), 1)).astype(np.float32).cumsum(dtype=float),
        key=key,
        noise=_gumbel_draws(),
        order=np.arange(n, dtype=np.int32),
        scratch=np.empty((4, n + 3), np.int64),
    )
