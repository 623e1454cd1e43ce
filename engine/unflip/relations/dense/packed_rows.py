"""Scores of packed rows: S[x, y] = popcount(row x & row y), as the diagonal is stored as zero.

Rows are scored a strip at a time. S is symmetric, so the tiles of as large a corner of it as the
budget allows are worked out once, kept, and mirrored; the rest are worked out twice.
"""

import math
from typing import NamedTuple

import numpy as np

from unflip.arrays import Array
from unflip.jit.compiling import implements, inline, subroutine, unsigned
from unflip.jit.vectors import (
    LANES,
    copy_tile,
    mirror_tile,
    score_panel,
    score_tile,
)
from unflip.relations import rows as interface
from unflip.relations.dense.packed import packed_bytes
from unflip.relations.dense.strips import TALLIES, answers_from_strips, score_type, strip_stride
from unflip.relations.rows import Levels, empty_levels

SCORE_BUDGET = 1 << 30  # bytes of kept tiles
STRIP = 64
_BANDS = STRIP // LANES
_TILE = LANES * LANES
_LEAST_TO_KEEP = 640  # below this n, scoring a tile again is cheaper than mirroring it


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


def _kept_layout(n: int) -> tuple[int, int]:
    """How many strips have their tiles kept, and how many scores that takes."""
    side = math.isqrt(2 * SCORE_BUDGET // score_type(n).itemsize)
    strips = min(-(-n // STRIP), side // STRIP) if n >= _LEAST_TO_KEEP else 0
    return strips, strips * _BANDS * (strips * _BANDS + 1) // 2 * _TILE


def packed_rows_bytes(n: int, threads: int) -> int:
    scores = _kept_layout(n)[1] + threads * (STRIP + 8) * n
    return packed_bytes(n) + scores * score_type(n).itemsize


def packed_rows(bits: Array, reference: Array, sizes: Array, threads: int) -> list[PackedRows]:
    """One `PackedRows` for each thread. They share all but their scratch."""
    n, dtype = reference.size, score_type(reference.size)
    strips, kept = _kept_layout(n)
    columns = np.full(len(bits), -1, np.int32)
    shared = (columns, np.empty(bits.size, np.uint32), np.empty(kept, dtype), strips)
    stride = strip_stride(len(bits))
    return [
        PackedRows(
            *(bits, reference, sizes, *shared),
            strip=np.zeros((STRIP, stride), dtype),
            loaded=np.full(1, -1),
            tallies=np.zeros((TALLIES, stride), np.int32),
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


@subroutine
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


answers_from_strips(PackedRows)
