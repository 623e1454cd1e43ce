"""Logarithms and powers by arithmetic alone, so that every processor gives the same bits."""

import math

import numpy as np

from unflip.arrays import Array
from unflip.jit.compiling import inline, kernel, signed

_LOG_2 = 0.6931471805599453
_BITS_OF_ROOT_HALF = 0x3FE6A09E667F3BCD


@inline
def _log_ratio(s: float) -> float:
    """log((1 + s) / (1 - s)), for |s| up to 0.172."""
    a = s * s
    b = a * a
    even = 1 + b * (1 / 5 + b * (1 / 9 + b * (1 / 13 + b / 17)))
    odd = 1 / 3 + b * (1 / 7 + b * (1 / 11 + b * (1 / 15 + b / 19)))
    return 2 * s * (even + a * odd)


@inline
def log(x: float) -> float:
    """Of a number from 1e-307 up. It is split into a power of 2, and a part near 1."""
    bits = np.float64(x).view(np.int64)
    doublings = signed(bits - _BITS_OF_ROOT_HALF) >> 52
    part = np.int64(bits - (doublings << 52)).view(np.float64)
    return doublings * _LOG_2 + _log_ratio(float((part - 1) / (part + 1)))


@inline
def log_complement(p: float) -> float:
    """log(1 - p), for p under 1."""
    return -_log_ratio(p / (2 - p)) if p < 0.25 else log(1 - p)


@inline
def exp(x: float) -> float:
    doublings = math.floor(x / _LOG_2 + 0.5)
    rest, series = x - doublings * _LOG_2, 1.0
    for term in range(14, 0, -1):
        series = 1 + series * (rest * (1 / term))
    return math.ldexp(series, signed(doublings))


@kernel
def fill_powers(first: int, exponent: float, out: Array) -> None:
    """out[i] = ((first + i) / first) ^ exponent."""
    for index in range(out.size):
        out[index] = exp(exponent * log((first + index) / first))
