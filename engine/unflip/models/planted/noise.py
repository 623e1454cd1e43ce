"""Drawing the flipped pairs, into a *sink*: a list of pairs, or packed bits.

Pairs are visited row by row, (1, 0), (2, 0), (2, 1), ... Rare flips are reached by geometric
skips; common ones are drawn 64 at a time. Which sampler runs depends on the setting alone.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from unflip.arrays import Array
from unflip.jit.compiling import generic, implements, inline, signed, subroutine, unsigned
from unflip.jit.intrinsics import lowest_bit, stack_words
from unflip.jit.streams import NOISE, Stream, draw_unit, draw_word, open_stream
from unflip.models.planted.partitions import instance_key
from unflip.models.planted.setting import Setting
from unflip.relations.labels import group_items

Sink = Any
Law = Any
_ONE = 1 << 62


class Rate(NamedTuple):
    skip_scale: float  # 1 / log(1 - p)
    digits: int  # the first 62 binary digits of p


class NoiseLaw(NamedTuple):
    """How flips are drawn."""

    key: Array
    skipping: bool
    blocks: bool  # see `Noise.blocks`
    two_rates: bool
    inside: Rate
    across: Rate
    # Scratch for two rates: the classes' members when skipping, and else their masks.
    starts: Array
    members: Array
    masks: Array


def _rate(p: float) -> Rate:
    return Rate(-math.inf if p <= 1e-300 else 1 / math.log1p(-p) if p < 1 else 0.0, int(p * _ONE))


class SeenLaw(NamedTuple):
    """How the links, or the gaps, are drawn where not every pair is seen. Both take the same
    random numbers, so no pair is in both."""

    key: Array
    skipping: bool
    blocks: bool  # always False
    gaps: bool
    seen: Rate
    inside: Rate  # of links, among the pairs that are seen
    across: Rate
    masks: Array


def noise_law(setting: Setting) -> NoiseLaw | SeenLaw:
    n, noise, (inside, across) = setting.n, setting.noise, setting.noise.flip_rates
    skipping = setting.flip_share <= max(1 / 32, min(2 / n, 0.1))
    two_rates = inside != across
    classes, listing = setting.max_classes * (two_rates or noise.seen < 1), two_rates and skipping
    key, masks = instance_key(setting), np.empty((classes * (not skipping), n // 64 + 1), np.int64)
    if noise.seen < 1:
        p_in = 1 - noise.p_out if noise.is_symmetric else noise.p_in
        rates = _rate(noise.seen), _rate(p_in), _rate(noise.p_out)
        return SeenLaw(key, skipping, False, False, *rates, masks)
    scratch = np.empty((2, classes + 1), np.int32), np.empty(n * listing, np.int32), masks
    return NoiseLaw(key, skipping, noise.blocks, two_rates, _rate(inside), _rate(across), *scratch)


def most_flips(setting: Setting) -> int:
    """A number of flips that a trial exceeds with probability under 1e-30."""
    mean = setting.expected_flips
    return min(int(mean + 12 * math.sqrt(mean)) + 64, setting.n * (setting.n - 1) // 2)


@generic
def put_pair(sink: Sink, count: int, x: int, y: int) -> int:
    """Take the flip (x, y), after `count` others. Returns the count, if the sink keeps one."""
    raise NotImplementedError


@generic
def put_word(sink: Sink, count: int, x: int, first: int, word: int) -> int:
    """The same, for (x, first + i) at each bit i of the word."""
    raise NotImplementedError


class PairSink(NamedTuple):
    pairs: Array


@implements(put_pair, PairSink)
def _list_pair(sink: PairSink, count: int, x: int, y: int) -> int:
    if count == len(sink.pairs):
        raise OverflowError("a trial drew more flips than there is room for")
    sink.pairs[unsigned(count), 0], sink.pairs[unsigned(count), 1] = x, y
    return count + 1


@implements(put_word, PairSink)
def _list_word(sink: PairSink, count: int, x: int, first: int, word: int) -> int:
    while word:
        count = put_pair(sink, count, x, first + lowest_bit(word))
        word &= word - 1
    return count


@inline
def draw_flip_word(stream: Stream, count: int, digits: int, others: int, mask: int) -> int:
    """Up to 64 flips, at the rate `digits`, or `others` where the mask is set.

    It compares 64 uniform numbers with their rates, a binary digit at a time.
    """
    undecided = -1 if count >= 64 else (1 << count) - 1
    word = undecided & (~mask & -(digits >> 62) | mask & -(others >> 62))
    undecided &= ~word
    for place in range(61, -1, -1):
        if undecided == 0:
            break
        smaller = signed(draw_word(stream))
        ones = ~mask & -(digits >> place & 1) | mask & -(others >> place & 1)
        word |= undecided & smaller & ones
        undecided &= ~smaller
    return word


@generic
def _keep_word(law: Law, stream: Stream, count: int, word: int) -> int:
    """What is stored of this many pairs, given which of them the rates chose."""
    raise NotImplementedError


@generic
def _keep_pair(law: Law, stream: Stream, labels: Array, x: int, y: int) -> bool:
    """Whether to store a pair that skipping has reached."""
    raise NotImplementedError


implements(_keep_word, NoiseLaw)(lambda law, stream, count, word: word)
implements(_keep_pair, NoiseLaw)(lambda law, stream, labels, x, y: True)


@implements(_keep_word, SeenLaw)
def _keep_seen(law: SeenLaw, stream: Stream, count: int, word: int) -> int:
    return draw_flip_word(stream, count, law.seen.digits, 0, 0) & (~word if law.gaps else word)


@implements(_keep_pair, SeenLaw)
def _keep_kind(law: SeenLaw, stream: Stream, labels: Array, x: int, y: int) -> bool:
    rate = law.inside if labels[unsigned(x)] == labels[unsigned(y)] else law.across
    return (signed(draw_word(stream) >> unsigned(2)) < rate.digits) != law.gaps


@inline
def _draw_words(stream: Stream, law: Law, labels: Array, sink: Sink, two_rates: bool) -> int:
    count, masks, across, inside = 0, law.masks, law.across.digits, law.inside.digits
    for label in range(len(masks)):
        for index in range(masks.shape[1]):
            masks[label, index] = 0
    for x in range(labels.size):
        for first in range(0, x, 64):
            mask = masks[unsigned(labels[x]), unsigned(first >> 6)] if two_rates else 0
            word = draw_flip_word(stream, x - first, across, inside, mask)
            count = put_word(sink, count, x, first, _keep_word(law, stream, x - first, word))
        if two_rates:
            masks[labels[x], x >> 6] |= 1 << (x & 63)
    return count


@inline
def draw_skip(stream: Stream, scale: float) -> int:
    """How many pairs are passed over before the next flip."""
    skip = math.log(draw_unit(stream)) * scale
    return int(skip) if skip < 2.0**61 else 1 << 61


@inline
def _skip_at_one_rate(stream: Stream, law: Law, scale: float, labels: Array, sink: Sink) -> int:
    n, count, index = labels.size, 0, draw_skip(stream, scale)
    while index < n * (n - 1) // 2:
        x = int(0.5 + math.sqrt(2.0 * index + 0.25))
        x -= x * (x - 1) // 2 > index  # the root can round either way
        x += x * (x + 1) // 2 <= index
        y = index - x * (x - 1) // 2
        if _keep_pair(law, stream, labels, x, y):
            count = put_pair(sink, count, x, y)
        index += 1 + draw_skip(stream, scale)
    return count


@inline
def _skip_at_two_rates(stream: Stream, law: NoiseLaw, labels: Array, sink: Sink) -> int:
    """One walk skips along the earlier members of x's class, another along all earlier items."""
    starts, met = law.starts[0], law.starts[1]
    group_items(labels, starts.size - 1, starts, law.members)
    for label in range(met.size):
        met[label] = 0
    count, inside_scale, across_scale = 0, law.inside.skip_scale, law.across.skip_scale
    place, y = draw_skip(stream, inside_scale), draw_skip(stream, across_scale)
    for x in range(labels.size):
        label = unsigned(labels[x])
        start, earlier = starts[label], met[label]
        while place < earlier or y < x:
            member = signed(law.members[unsigned(start + place)]) if place < earlier else x
            if member <= y:
                count = put_pair(sink, count, x, member)
                place += 1 + draw_skip(stream, inside_scale)
            else:
                if labels[unsigned(y)] != labels[x]:
                    count = put_pair(sink, count, x, y)
                y += 1 + draw_skip(stream, across_scale)
        place, y, met[label] = place - earlier, y - x, earlier + 1
    return count


@generic
def _draw_by(law: Law, stream: Stream, labels: Array, sink: Sink) -> int:
    raise NotImplementedError


@implements(_draw_by, NoiseLaw)
def _draw_flips(law: NoiseLaw, stream: Stream, labels: Array, sink: Sink) -> int:
    if law.two_rates:
        if law.skipping:
            return _skip_at_two_rates(stream, law, labels, sink)
        return _draw_words(stream, law, labels, sink, True)
    if law.skipping:
        return _skip_at_one_rate(stream, law, law.across.skip_scale, labels, sink)
    return _draw_words(stream, law, labels, sink, False)


@implements(_draw_by, SeenLaw)
def _draw_seen(law: SeenLaw, stream: Stream, labels: Array, sink: Sink) -> int:
    if law.skipping:
        return _skip_at_one_rate(stream, law, law.seen.skip_scale, labels, sink)
    return _draw_words(stream, law, labels, sink, True)


@subroutine
def draw_noise(law: Law, trial: int, labels: Array, sink: Sink) -> int:
    """Give the sink a trial's flips (x, y), with y < x, in order."""
    return _draw_by(law, open_stream(stack_words(4), law.key, trial, NOISE), labels, sink)


@inline
def draw_flips(law: Law, trial: int, labels: Array, pairs: Array) -> int:
    """List a trial's flips, and return how many there are."""
    return draw_noise(law, trial, labels, PairSink(pairs))


def flip_capacity(setting: Setting) -> int:
    """Room for the flips of a rare instance, in which a few items may have all theirs."""
    return min(most_flips(setting) + 6 * setting.n, setting.n * (setting.n - 1) // 2)
