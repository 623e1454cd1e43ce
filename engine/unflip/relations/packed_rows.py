"""Scores of packed rows: S[x, y] = popcount(row x & row y), as the diagonal is stored as zero.

Rows are scored a strip at a time. S is symmetric, so the tiles of as large a corner of it as the
budget allows are worked out once, kept, and mirrored; the rest are worked out twice.
"""

import math
from typing import NamedTuple

import numpy as np

from unflip.arrays import Array
from unflip.compiling import implements, inline, kernel, unsigned
from unflip.intrinsics import count_bits, lowest_bit
from unflip.relations import rows as interface
from unflip.relations.packed import packed_bytes
from unflip.relations.rows import Levels, empty_levels, list_levels
from unflip.relations.vectors import (
    LANES,
    copy_tile,
    lanes_at_least,
    lanes_equal,
    mirror_tile,
    score_panel,
    score_tile,
)

SCORE_BUDGET = 1 << 30  # bytes of kept tiles
STRIP = 64
_BANDS = STRIP // LANES
_TILE = LANES * LANES
_LEAST_TO_KEEP = 640  # below this n, scoring a tile again is cheaper than mirroring it
_NARROW_LIMIT = 1 << 16  # below this n, scores fit in 16 bits
_TALLIES = 2  # equal scores are common, and would wait for each other on one counter


class PackedRows(NamedTuple):
    """A packed relation, ready to be scored."""

    bits: Array
    reference: Array
    sizes: Array
    columns: Array  # the reference, padded with -1 to whole panels
    panels: Array
    kept: Array  # tiles on and below the diagonal, row by row
    kept_strips: int
    # One thread's scratch:
    strip: Array
    loaded: Array  # the number of the strip that is in `strip`, or -1
    tallies: Array
    levels: Levels


def _score_type(n: int) -> np.dtype:
    return np.dtype(np.uint16 if n < _NARROW_LIMIT else np.uint32)


def _kept_layout(n: int) -> tuple[int, int]:
    """How many strips have their tiles kept, and how many scores that takes."""
    side = math.isqrt(2 * SCORE_BUDGET // _score_type(n).itemsize)
    strips = min(-(-n // STRIP), side // STRIP) if n >= _LEAST_TO_KEEP else 0
    return strips, strips * _BANDS * (strips * _BANDS + 1) // 2 * _TILE


def packed_rows_bytes(n: int, threads: int) -> int:
    scores = _kept_layout(n)[1] + threads * (STRIP + 8) * n
    return packed_bytes(n) + scores * _score_type(n).itemsize


def packed_rows(bits: Array, reference: Array, sizes: Array, threads: int) -> list[PackedRows]:
    """One `PackedRows` for each thread. They share all but their scratch."""
    n, dtype = reference.size, _score_type(reference.size)
    strips, kept = _kept_layout(n)
    columns = np.full(len(bits), -1, np.int32)
    shared = (columns, np.empty(bits.size, np.uint32), np.empty(kept, dtype), strips)
    stride = len(bits) | 32  # an odd multiple of 32 spreads a tile over the cache's sets
    return [
        PackedRows(
            *(bits, reference, sizes, *shared),
            strip=np.zeros((STRIP, stride), dtype),
            loaded=np.full(1, -1),
            tallies=np.zeros((_TALLIES, stride), np.int32),
            levels=empty_levels(n),
        )
        for _ in range(threads)
    ]


@implements(interface.reset_rows, PackedRows)
def _reset_rows(rows: PackedRows) -> int:
    bits, words = rows.bits, rows.bits.shape[1]
    for x in range(len(bits)):
        start = (x - x % LANES) * words + x % LANES
        for word in range(words):
            rows.panels[unsigned(start + LANES * word)] = bits[x, word]
    for x in range(rows.reference.size):
        rows.columns[x] = rows.reference[x]
    rows.loaded[0] = -1
    return rows.kept_strips


@inline
def _tile_start(down: int, across: int) -> int:
    return (down * (down + 1) // 2 + across) * _TILE


@implements(interface.prepare_parts, PackedRows)
def _keep_strips(rows: PackedRows, start: int, stop: int) -> None:
    """Work out the kept tiles, a strip to a part, with the longest strips first."""
    words, bands = rows.bits.shape[1], -(-rows.reference.size // LANES)
    panel = LANES * words
    for part in range(start, stop):
        first = _BANDS * (rows.kept_strips - 1 - part)
        last = min(first + _BANDS, bands)
        for across in range(last):
            for down in range(max(first, across), last):
                at = _tile_start(down, across)
                score_tile(rows.panels, down * panel, across * panel, words, rows.kept, at, LANES)


@implements(interface.prepare_lone_rows, PackedRows)
def _keep_nothing(rows: PackedRows) -> None:
    pass


@kernel
def _load_strip(rows: PackedRows, number: int) -> None:
    words, bands = rows.bits.shape[1], -(-rows.reference.size // LANES)
    panel, stride = LANES * words, rows.strip.shape[1]
    for across in range(bands):
        for down in range(_BANDS * number, min(_BANDS * (number + 1), bands)):
            at = LANES * (down % _BANDS * stride + across)
            if max(down, across) >= _BANDS * rows.kept_strips:
                score_tile(rows.panels, down * panel, across * panel, words, rows.strip, at, stride)
            elif across <= down:
                copy_tile(rows.kept, _tile_start(down, across), rows.strip, at, stride)
            else:
                mirror_tile(rows.kept, _tile_start(across, down), rows.strip, at, stride)
    rows.loaded[0] = number


@implements(interface.row_item, PackedRows)
def _row_item(rows: PackedRows, place: int) -> int:
    return place


@implements(interface.repeats_last_row, PackedRows)
def _repeats_last_row(rows: PackedRows, place: int) -> bool:
    return False


@implements(interface.open_row, PackedRows)
def _open_row(rows: PackedRows, x: int, place: int) -> None:
    if rows.loaded[0] == x // STRIP:
        return
    if place >= 0:
        _load_strip(rows, x // STRIP)
        return
    words, at = rows.bits.shape[1], x % STRIP * rows.strip.shape[1]
    for y in range(0, rows.reference.size, LANES):
        score_panel(rows.bits, x * words, rows.panels, y * words, words, rows.strip, at + y)
    rows.loaded[0] = -1


@implements(interface.row_levels, PackedRows)
def _row_levels(rows: PackedRows, x: int) -> int:
    """A counting sort. No score exceeds S[x, x], the degree."""
    n, scores = rows.reference.size, rows.strip[x % STRIP]
    even, odd = rows.tallies[0], rows.tallies[1]
    for pair in range(n // 2):
        even[scores[unsigned(2 * pair)]] += 1
        odd[scores[unsigned(2 * pair + 1)]] += 1
    if n % 2:
        even[scores[n - 1]] += 1
    return list_levels(even, odd, scores[x], rows.levels, True)


@implements(interface.row_overlap, PackedRows)
def _row_overlap(rows: PackedRows, x: int, level: int) -> int:
    scores, threshold, label = rows.strip[x % STRIP], rows.levels.scores[level], rows.columns[x]
    overlap = 0
    for y in range(0, rows.reference.size, LANES):
        members = lanes_at_least(scores, y, threshold)
        overlap += count_bits(members & lanes_equal(rows.columns, y, label))
    return overlap


@implements(interface.row_members, PackedRows)
def _row_members(rows: PackedRows, x: int, threshold: int, members: Array) -> int:
    n, count = rows.reference.size, 0
    for first in range(0, n, LANES):
        lanes = lanes_at_least(rows.strip[x % STRIP], first, threshold)
        lanes &= (1 << min(n - first, LANES)) - 1
        while lanes:
            members[count] = first + lowest_bit(lanes)
            lanes &= lanes - 1
            count += 1
    return count


@implements(interface.row_score, PackedRows)
def _row_score(rows: PackedRows, x: int, y: int) -> int:
    return rows.strip[unsigned(x % STRIP), unsigned(y)]
