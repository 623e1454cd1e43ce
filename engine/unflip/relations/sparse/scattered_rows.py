"""Scores of blocks + flips as whole rows, for when the paths of two flips reach most items.

In the terms of `block_rows`, a row starts as D[c(x), ·], gains a number for each block, and then
one for each path. That is far less work for a path than keeping histograms up to date.
"""

from typing import NamedTuple

import numpy as np

from unflip.arrays import Array
from unflip.jit.compiling import implements, inline, signed, subroutine, unsigned
from unflip.jit.intrinsics import prefetch
from unflip.jit.vectors import LANES
from unflip.relations import rows as interface
from unflip.relations.dense.strips import TALLIES, answers_from_strips, score_type
from unflip.relations.labels import group_items
from unflip.relations.rows import Levels, empty_levels
from unflip.relations.sparse.blocks import Blocks

_AHEAD = 2  # lists of flips


class ScatteredRows(NamedTuple):
    """A blocks + flips relation, ready to be scored."""

    reference: Array
    sizes: Array
    indptr: Array
    indices: Array
    columns: Array  # the reference, padded
    order: Array  # the items, by block
    starts: Array  # of each block in `order`
    steps: Array  # as `indices`, but narrower, and with each item's missed links first
    middles: Array  # where its false links begin
    # One thread's scratch:
    block: Array  # the one that is open, or -1
    base: Array  # D[block, ·]
    shift: Array  # D[j, x]
    strip: Array  # of one row
    tallies: Array
    rests: Array
    levels: Levels


def scattered_rows_bytes(n: int, classes: int, entries: float, threads: int) -> float:
    return 12 * n + 4 * (classes + entries) + threads * (24 * n + 4 * classes)


def scattered_rows(blocks: Blocks, threads: int) -> list[ScatteredRows]:
    """One `ScatteredRows` for each thread. They share all but their scratch."""
    n, classes, dtype = blocks.reference.size, blocks.sizes.size, score_type(blocks.reference.size)
    width = n + 2 * LANES
    order, starts, middles = (np.empty(size, np.int32) for size in (n, classes + 1, n))
    shared = np.full(width, -1).astype(dtype), order, starts, np.empty(blocks.indices.size, dtype)
    return [
        ScatteredRows(
            *(*blocks, *shared, middles),
            block=np.full(1, -1),
            base=np.zeros(n, dtype),
            shift=np.zeros(classes, np.int32),
            strip=np.zeros((1, width), dtype),
            tallies=np.zeros((TALLIES, width), np.int32),
            rests=np.zeros(1, np.int64),
            levels=empty_levels(n),
        )
        for _ in range(threads)
    ]


@implements(interface.reset_rows, ScatteredRows)
def _reset_rows(rows: ScatteredRows) -> int:
    rows.block[0] = -1
    return 1


@implements(interface.prepare_parts, ScatteredRows)
def _sort_flips(rows: ScatteredRows, start: int, stop: int) -> None:
    group_items(rows.reference, rows.sizes.size, rows.starts, rows.order)
    for x in range(rows.reference.size):
        rows.columns[x] = block = rows.reference[x]
        low, high = unsigned(rows.indptr[x]), unsigned(rows.indptr[x + 1])
        for entry in range(low, high):
            y = unsigned(rows.indices[entry])
            missed = unsigned(rows.reference[y] == block)
            rows.steps[low] = rows.steps[high - unsigned(1)] = y
            low, high = low + missed, high + missed - unsigned(1)
        rows.middles[x] = low


@inline
def _add_flips(rows: ScatteredRows, out: Array, w: int, times: int) -> None:
    """out += times·F[w]"""
    middle = unsigned(rows.middles[unsigned(w)])
    for entry in range(unsigned(rows.indptr[unsigned(w)]), middle):
        out[rows.steps[entry]] -= times
    for entry in range(middle, unsigned(rows.indptr[unsigned(w + 1)])):
        out[rows.steps[entry]] += times


@inline
def _add_block(rows: ScatteredRows, out: Array, block: int, value: int) -> None:
    if rows.sizes[block] * LANES < rows.reference.size:
        for y in rows.order[rows.starts[block] : rows.starts[block + 1]]:
            out[unsigned(y)] += value
    else:
        label, step = out.dtype.type(block), out.dtype.type(value)
        for y in range(rows.reference.size):
            out[y] += step * (rows.columns[y] == label)


@subroutine
def _score_row(rows: ScatteredRows, x: int) -> None:
    block, out = signed(rows.reference[x]), rows.strip[0]
    if rows.block[0] != block:
        for y in range(rows.base.size):
            rows.base[y] = 0
        for w in rows.order[rows.starts[block] : rows.starts[block + 1]]:
            _add_flips(rows, rows.base, w, 1)
        rows.block[0] = block
    for y in range(rows.base.size):
        out[y] = rows.base[y]
    first, middle, last = rows.indptr[x], rows.middles[x], rows.indptr[x + 1]
    _add_block(rows, out, block, rows.sizes[block] - 2 - (middle - first))
    for w in rows.steps[middle:last]:
        rows.shift[rows.columns[w]] += 1
    for w in rows.steps[middle:last]:
        other = signed(rows.columns[w])
        if rows.shift[other]:
            _add_block(rows, out, other, rows.shift[other])
            rows.shift[other] = 0
    out[x] += 1
    _add_flips(rows, out, x, -2)
    for entry in range(first, last):
        ahead = signed(rows.steps[min(entry + _AHEAD, last - 1)])
        for step in range(rows.indptr[ahead], rows.indptr[ahead + 1], 2 * LANES):
            prefetch(rows.steps, step)
        _add_flips(rows, out, signed(rows.steps[entry]), 1 if entry >= middle else -1)


answers_from_strips(ScatteredRows)
implements(interface.prepare_lone_rows, ScatteredRows)(lambda rows: interface.prepare(rows, 0, 1))
implements(interface.open_row, ScatteredRows)(lambda rows, x, place: _score_row(rows, x))
implements(interface.row_item, ScatteredRows)(lambda rows, place: signed(rows.order[place]))
