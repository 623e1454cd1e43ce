"""Scores of packed rows as sums of rows, at a cost in proportion to the flips.

With B the blocks of the reference and F the signed flips, S[x] = B[x]·A + F[x]·A. The first term
is one vector for each class. The second adds a row of A for each false link of x, and takes one
away for each missed link and for x itself. This is exact for any reference.
"""

from typing import NamedTuple

import numpy as np

from unflip.arrays import Array
from unflip.jit.compiling import implements, inline, signed, subroutine, unsigned
from unflip.jit.intrinsics import highest_bit, lowest_bit, prefetch
from unflip.jit.vectors import LANES
from unflip.relations import rows as interface
from unflip.relations.dense.adders import AT_ONCE, COLUMNS, add_rows, read_planes
from unflip.relations.dense.mirror import (
    Corner,
    corner_bytes,
    empty_corner,
    keep_strip,
    recall_strip,
)
from unflip.relations.dense.packed import bit_word, fill_masks
from unflip.relations.dense.strips import TALLIES, answers_from_strips, score_type, strip_stride
from unflip.relations.rows import Levels, empty_levels

MOST_CLASSES = 256  # past this many, their vectors would outweigh the relation
STRIP = 256  # rows that take their turns on a panel while it is in the cache
_WINDOW = 1024  # rows of a panel that the lists use at a time


class SummedRows(NamedTuple):
    """A packed relation, ready to be scored."""

    bits: Array
    reference: Array
    sizes: Array
    columns: Array  # the reference, padded
    panels: Array  # [panel, row, word], with one more row that is empty
    masks: Array  # each class's members, then an empty row; that row alone if B is left out
    bases: Array  # B·A, with a row for each of `masks`
    corner: Corner
    leads: bool  # whether these rows fill in what all share
    # One thread's scratch:
    strip: Array
    loaded: Array  # the first row that is in `strip`, and the one after the last
    lists: Array  # for each row of the strip, the offsets of rows to take away and then to add
    ends: Array  # of those two parts
    cursors: Array
    labels: Array  # each row's base
    planes: Array
    tallies: Array
    rests: Array
    levels: Levels


def summed_rows_bytes(n: int, threads: int) -> int:
    return corner_bytes(n) + (n // 8 + threads * STRIP * 6 + MOST_CLASSES * 4) * (n + COLUMNS)


def summed_rows(
    bits: Array, reference: Array, sizes: Array, threads: int, blocks: bool
) -> list[SummedRows]:
    """One for each thread. Without `blocks`, every link counts as a flip."""
    n, dtype = reference.size, score_type(reference.size)
    width, classes = (
        -(-n // COLUMNS) * COLUMNS,
        sizes.size * (blocks and sizes.size <= MOST_CLASSES),
    )
    depth = (n + AT_ONCE).bit_length() + 1 | 1  # odd, to spread the rows over the cache's sets
    shared = (
        np.full(width, -1).astype(dtype),
        _aligned_zeros(width // COLUMNS * (n + 1) * LANES).reshape(-1, n + 1, LANES),
        np.zeros((classes + 1, bits.shape[1]), np.uint32),
        np.zeros((classes + 1, width), dtype),
        empty_corner(n),
    )
    return [
        SummedRows(
            *(bits, reference, sizes, *shared),
            leads=thread == 0,
            strip=np.zeros((STRIP, strip_stride(width)), dtype),
            loaded=np.zeros(2, np.int64),
            lists=np.empty(STRIP * (n + 2 * AT_ONCE), np.uint32),
            ends=np.empty(2 * STRIP + 1, np.int64),
            cursors=np.empty(STRIP, np.int64),
            labels=np.empty(STRIP, np.int64),
            planes=_aligned_zeros(STRIP * LANES * depth).reshape(STRIP, -1),
            tallies=np.zeros((TALLIES, strip_stride(width)), np.int32),
            rests=np.zeros(1, np.int64),
            levels=empty_levels(n),
        )
        for thread in range(threads)
    ]


def _aligned_zeros(words: int) -> Array:
    """So that no row of a panel straddles two cache lines."""
    room = np.zeros(words + LANES, np.uint32)
    return room[-room.ctypes.data % 64 // 4 :][:words]


@inline
def _list_rows(rows: SummedRows, ones: Array, one: int, zeros: Array, zero: int, count: int) -> int:
    """Append the rows that ones[one] has and zeros[zero] lacks, and pad with the empty row."""
    for index in range(ones.shape[1]):
        word = bit_word(ones, one, index) & ~bit_word(zeros, zero, index)
        while word:
            rows.lists[unsigned(count)] = LANES * (32 * index + lowest_bit(word))
            word &= word - 1
            count += 1
    while count % AT_ONCE:
        rows.lists[count] = LANES * rows.reference.size
        count += 1
    return count


@inline
def _add_lists(rows: SummedRows, panel: int, slots: int, part: int, depth: int) -> None:
    """Add up one part of each slot's list. Lists are sorted, so they cross the panel together."""
    n, at = rows.reference.size, panel * rows.panels.shape[1] * LANES
    steps = n // _WINDOW + 1 if slots > 1 else 1
    ahead = steps > 1 and part == 0 and 2 * rows.ends[2 * slots] > n
    ask, asked = LANES * (_WINDOW // slots + 1), at
    for step in range(steps):
        for slot in range(slots):
            if ahead:  # lines that are asked for in order come far faster
                for _ in range(0, ask, LANES):
                    prefetch(rows.panels, asked + LANES * _WINDOW)
                    asked += LANES
            start, stop = rows.ends[2 * slot + part], rows.ends[2 * slot + part + 1]
            done, goal = rows.cursors[slot] if step else start, LANES * _WINDOW * (step + 1)
            while done < stop and (
                rows.lists[unsigned(done + AT_ONCE // 2)] < goal or step == steps - 1
            ):
                add_rows(rows.panels, at, rows.lists, done, rows.planes[slot], depth)
                done += AT_ONCE
            rows.cursors[slot] = done


@subroutine
def _sum_panel(rows: SummedRows, panel: int, bases: Array, out: Array, first: int) -> None:
    """Each slot's row of `out` is its base, less its first list's rows, plus its second's."""
    slots, longest = bases.size, AT_ONCE
    for part in range(2 * slots):
        longest = max(longest, rows.ends[part + 1] - rows.ends[part])
    depth = highest_bit(longest) + 1
    for slot in range(slots):
        for word in range(LANES * (depth + 1)):
            rows.planes[slot, word] = 0
    _add_lists(rows, panel, slots, 0, depth)
    for slot in range(slots):
        for word in range(LANES * depth):  # the count c becomes 2^depth - 1 - c
            rows.planes[slot, word] = ~rows.planes[slot, word]
    _add_lists(rows, panel, slots, 1, depth + 1)
    for slot in range(slots):
        start = bases[slot] * rows.bases.shape[1] + COLUMNS * panel
        at = (first + slot) * out.shape[1] + COLUMNS * panel
        read_planes(rows.planes[slot], depth + 1, rows.bases, start, (1 << depth) - 1, out, at)


@subroutine
def _sum_classes(rows: SummedRows) -> None:
    n, words, empty = rows.reference.size, rows.bits.shape[1], len(rows.masks) - 1
    for x in range(n):
        rows.columns[x] = rows.reference[x]
    for first in range(0, n, 32):
        for panel in range(len(rows.panels)):
            for x in range(first, min(first + 32, n)):
                for word in range(min(LANES, words - LANES * panel)):
                    rows.panels[panel, x, word] = rows.bits[x, unsigned(LANES * panel + word)]
    if empty:
        fill_masks(rows.reference, rows.masks)
    for label in range(empty):
        rows.ends[0], rows.ends[1], rows.labels[0] = 0, 0, empty
        rows.ends[2] = _list_rows(rows, rows.masks, label, rows.masks, empty, 0)
        for panel in range(len(rows.panels)):
            _sum_panel(rows, panel, rows.labels[:1], rows.bases, label)


@implements(interface.reset_rows, SummedRows)
def _reset_rows(rows: SummedRows) -> int:
    rows.loaded[1] = 0
    if rows.leads:
        _sum_classes(rows)
    return (rows.corner.side + STRIP - 1) // STRIP


@subroutine
def _sum_rows(rows: SummedRows, first: int, last: int, left: int, right: int) -> None:
    """Into the strip, for the panels that hold the columns from `left` up to `right`."""
    blocks, count = len(rows.masks) > 1, 0
    rows.ends[0] = 0
    for x in range(first, last):
        label, slot = signed(rows.reference[x]) * blocks, 2 * (x - first)
        rows.labels[x - first] = label
        rows.ends[slot + 1] = count = _list_rows(rows, rows.masks, label, rows.bits, x, count)
        rows.ends[slot + 2] = count = _list_rows(rows, rows.bits, x, rows.masks, label, count)
    for panel in range(left // COLUMNS, (right + COLUMNS - 1) // COLUMNS):
        _sum_panel(rows, panel, rows.labels[: last - first], rows.strip, first % STRIP)


@implements(interface.prepare_parts, SummedRows)
def _keep_strips(rows: SummedRows, start: int, stop: int) -> None:
    """A strip to a part, with the longest first."""
    for part in range(start, stop):
        first = STRIP * ((rows.corner.side - 1) // STRIP - part)
        last = min(first + STRIP, rows.corner.side)
        _sum_rows(rows, first, last, 0, last)
        keep_strip(rows.corner, rows.strip, first)


@implements(interface.open_row, SummedRows)
def _open_row(rows: SummedRows, x: int, place: int) -> None:
    if rows.loaded[0] <= x < rows.loaded[1]:
        return
    n, first, last, kept = rows.reference.size, x, x + 1, 0
    if place >= 0:
        first = x - x % STRIP
        last, kept = min(first + STRIP, n), recall_strip(rows.corner, rows.strip, first)
    if kept < n:
        _sum_rows(rows, first, last, kept, n)
    rows.loaded[0], rows.loaded[1] = first, last


answers_from_strips(SummedRows)
