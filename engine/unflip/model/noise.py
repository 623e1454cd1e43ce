"""Drawing the flipped pairs.

Pairs are visited row by row, (1, 0), (2, 0), (2, 1), ... Rare flips are reached by geometric
skips; common ones are drawn 64 at a time. Which sampler runs depends on n and p alone.
"""

import math
from typing import NamedTuple

import numpy as np

from unflip.arrays import Array
from unflip.compiling import inline, kernel, signed
from unflip.intrinsics import lowest_bit, stack_words
from unflip.model.parameters import Setting
from unflip.model.partitions import instance_key
from unflip.model.streams import NOISE, Stream, draw_unit, draw_word, open_stream


class NoiseLaw(NamedTuple):
    """How flips are drawn."""

    key: Array
    n: int
    skipping: bool
    skip_scale: float  # 1 / log(1 - p), or 0 for no flips
    digits: int  # the first 62 binary digits of p; all of them when not skipping


def skips(setting: Setting) -> bool:
    """Whether flips are rare enough to be reached by skips."""
    return setting.p <= max(1 / 32, min(2 / setting.n, 0.1))


def noise_law(setting: Setting) -> NoiseLaw:
    p, skipping = setting.p, skips(setting)
    scale = 1 / math.log1p(-p) if skipping and p > 1e-300 else 0.0
    return NoiseLaw(instance_key(setting), setting.n, skipping, scale, int(p * 2**62))


def most_flips(setting: Setting) -> int:
    """A number of flips that a trial exceeds with probability under 1e-30."""
    mean = setting.expected_flips
    return min(int(mean + 12 * math.sqrt(mean)) + 64, setting.n * (setting.n - 1) // 2)


@inline
def draw_flip_word(stream: Stream, digits: int, count: int) -> int:
    """Up to 64 bits, each set with probability p: compares uniform numbers with p, by digit."""
    undecided = -1 if count >= 64 else (1 << count) - 1
    if digits >> 62:
        return undecided
    word = 0
    for place in range(61, -1, -1):
        smaller = signed(draw_word(stream))
        word |= undecided & smaller & -(digits >> place & 1)
        undecided &= ~smaller
        if undecided == 0:
            break
    return word


@inline
def _add_flip(pairs: Array, count: int, x: int, y: int) -> int:
    if count == len(pairs):
        raise OverflowError("a trial drew more flips than there is room for")
    pairs[count, 0], pairs[count, 1] = x, y
    return count + 1


@kernel
def draw_flips(law: NoiseLaw, trial: int, pairs: Array) -> int:
    """List a trial's flips (x, y), with y < x, in order. Returns how many there are."""
    stream = open_stream(stack_words(4), law.key, trial, NOISE)
    count = 0
    if not law.skipping:
        for x in range(law.n):
            for first in range(0, x, 64):
                word = draw_flip_word(stream, law.digits, x - first)
                while word:
                    count = _add_flip(pairs, count, x, first + lowest_bit(word))
                    word &= word - 1
    elif law.skip_scale:
        index, total = -1, law.n * (law.n - 1) // 2
        while True:
            index += 1 + int(min(math.log(draw_unit(stream)) * law.skip_scale, 2.0**61))
            if index >= total:
                break
            x = int(0.5 + math.sqrt(2.0 * index + 0.25))
            x -= x * (x - 1) // 2 > index  # the root can round either way
            x += x * (x + 1) // 2 <= index
            count = _add_flip(pairs, count, x, index - x * (x - 1) // 2)
    return count


def flip_list(capacity: int) -> Array:
    """Room for `draw_flips`."""
    return np.empty((capacity, 2), np.int32)
