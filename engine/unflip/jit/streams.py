"""Random streams: SFC64 inside the kernels, keyed by setting, trial and purpose.

A stream is four words. Open one with `open_stream(stack_words(4), key, trial, purpose)`, so that
it stays in registers. Any change to what a seed draws must raise `STREAM_VERSION`.
"""

import hashlib
from typing import Any

import numpy as np

from unflip.arrays import Array
from unflip.jit.compiling import inline, kernel, signed, unsigned
from unflip.jit.intrinsics import stack_words

STREAM_VERSION = 1
PARTITION, NOISE, TIES, SEARCH, MOVES, STARS = range(6)

Stream = Any


def _digest(parts: object) -> bytes:
    return hashlib.blake2b(repr(parts).encode(), digest_size=24).digest()


def stream_key(*parts: object) -> Array:
    """Three words that stand for these values."""
    return np.frombuffer(_digest(parts), "<u8").astype(np.uint64)


def stream_keys(seed: int, trials: range) -> Array:
    """stream_key((seed, trial)), as a row for each trial."""
    digests = b"".join([_digest(((seed, trial),)) for trial in trials])
    return np.frombuffer(digests, "<u8").astype(np.uint64).reshape(-1, 3)


@inline
def draw_word(stream: Stream) -> int:
    """64 random bits."""
    a, b, c, counter = stream[0], stream[1], stream[2], stream[3]
    word = a + b + counter
    stream[0] = b ^ (b >> unsigned(11))
    stream[1] = c + (c << unsigned(3))
    stream[2] = ((c << unsigned(24)) | (c >> unsigned(40))) + word
    stream[3] = counter + unsigned(1)
    return word


@inline
def open_stream(stream: Stream, key: Array, trial: int, purpose: int) -> Stream:
    """Seed four words as NumPy seeds SFC64: three words, a counter, and twelve idle draws."""
    stream[0] = key[0]
    stream[1] = key[1] ^ (unsigned(purpose) * unsigned(0xBF58476D1CE4E5B9))
    stream[2] = key[2] ^ (unsigned(trial) * unsigned(0x9E3779B97F4A7C15))
    stream[3] = unsigned(1)
    for _ in range(12):
        draw_word(stream)
    return stream


@inline
def draw_unit(stream: Stream) -> float:
    """Uniform on (0, 1]."""
    return (signed(draw_word(stream) >> unsigned(11)) + 1) * 2.0**-53


@inline
def draw_below(stream: Stream, bound: int) -> int:
    """Exactly uniform on 0 .. bound - 1, for a bound under 2^31 (Lemire's method)."""
    while True:
        product = signed(draw_word(stream) >> unsigned(32)) * bound
        low = product & 0xFFFFFFFF
        if low >= bound or low >= (1 << 32) % bound:
            return product >> 32


@inline
def shuffle(stream: Stream, values: Array, count: int) -> None:
    """Put the first `count` values in random order."""
    for last in range(count - 1, 0, -1):
        here, there = unsigned(last), unsigned(draw_below(stream, last + 1))
        values[here], values[there] = values[there], values[here]


@kernel
def fill_words(key: Array, trial: int, purpose: int, words: Array) -> None:
    """The start of a stream, for use outside the kernels."""
    stream = open_stream(stack_words(4), key, trial, purpose)
    for index in range(words.size):
        words[index] = draw_word(stream)


def draw_units(key: Array, trial: int, purpose: int, count: int) -> Array:
    """`count` numbers that are uniform on (0, 1)."""
    words = np.empty(count, np.uint64)
    fill_words(key, trial, purpose, words)
    return ((words >> np.uint64(12)) + 0.5) * 2.0**-52
