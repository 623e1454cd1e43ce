"""Scores of packed rows: S[x, y] = popcount(row x & row y), as the diagonal is stored as zero."""

from typing import NamedTuple

import numpy as np

from unflip.arrays import Array
from unflip.jit.compiling import implements, subroutine, unsigned
from unflip.jit.vectors import LANES, score_panel, score_tile
from unflip.relations import rows as interface
from unflip.relations.dense.mirror import (
    Corner,
    corner_bytes,
    count_bands,
    empty_corner,
    recall_strip,
    tile_start,
)
from unflip.relations.dense.packed import packed_bytes
from unflip.relations.dense.strips import TALLIES, answers_from_strips, score_type, strip_stride
from unflip.relations.rows import Levels, empty_levels

STRIP = 64
_BANDS = STRIP // LANES


class PackedRows(NamedTuple):
    """A packed relation, ready to be scored."""

    bits: Array
    reference: Array
    sizes: Array
    columns: Array  # the reference, padded to whole panels
    panels: Array
    corner: Corner
    # One thread's scratch:
    strip: Array
    loaded: Array  # the number of the strip that is in `strip`, or -1
    tallies: Array
    rests: Array
    levels: Levels


def packed_rows_bytes(n: int, threads: int) -> int:
    return packed_bytes(n) + corner_bytes(n) + threads * (STRIP + 8) * n * score_type(n).itemsize


def packed_rows(bits: Array, reference: Array, sizes: Array, threads: int) -> list[PackedRows]:
    """One `PackedRows` for each thread. They share all but their scratch."""
    n, dtype = reference.size, score_type(reference.size)
    shared = np.full(len(bits), -1).astype(dtype), np.empty(bits.size, np.uint32), empty_corner(n)
    stride = strip_stride(len(bits))
    return [
        PackedRows(
            *(bits, reference, sizes, *shared),
            strip=np.zeros((STRIP, stride), dtype),
            loaded=np.full(1, -1),
            tallies=np.zeros((TALLIES, stride), np.int32),
            rests=np.zeros(1, np.int64),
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
    return (rows.corner.side + STRIP - 1) // STRIP


@implements(interface.prepare_parts, PackedRows)
def _keep_strips(rows: PackedRows, start: int, stop: int) -> None:
    """Work out the kept tiles, a strip to a part, with the longest strips first."""
    words, (tiles, side) = rows.bits.shape[1], rows.corner
    panel = LANES * words
    for part in range(start, stop):
        first = _BANDS * ((side - 1) // STRIP - part)
        last = min(first + _BANDS, count_bands(side))
        for across in range(last):
            for down in range(max(first, across), last):
                at = tile_start(down, across)
                score_tile(rows.panels, down * panel, across * panel, words, tiles, at, LANES)


@subroutine
def _load_strip(rows: PackedRows, number: int) -> None:
    words, bands = rows.bits.shape[1], count_bands(rows.reference.size)
    panel, stride = LANES * words, rows.strip.shape[1]
    for across in range(count_bands(recall_strip(rows.corner, rows.strip, STRIP * number)), bands):
        for down in range(_BANDS * number, min(_BANDS * (number + 1), bands)):
            at = LANES * (down % _BANDS * stride + across)
            score_tile(rows.panels, down * panel, across * panel, words, rows.strip, at, stride)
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
