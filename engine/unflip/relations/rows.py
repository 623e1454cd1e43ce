"""The questions that both storages answer about a row of scores.

A *rows* object is a storage, a reference partition, and one thread's scratch space. It has the
fields `reference`, `sizes` and `levels`. Methods use only the functions below, so they are written
once; only `row_overlap`, which serves the error counts, depends on the reference.
"""

from typing import Any, NamedTuple

import numpy as np

from unflip.arrays import Array
from unflip.jit.compiling import generic, inline, kernel, unsigned
from unflip.jit.intrinsics import highest_bit
from unflip.jit.vectors import LANES, lanes_at_least

Rows = Any


class Levels(NamedTuple):
    """A row's distinct scores, highest first."""

    scores: Array
    ranks: Array  # how many items score this much or more


def empty_levels(n: int) -> Levels:
    return Levels(np.empty(n + 2, np.int32), np.empty(n + 2, np.int32))


@inline
def list_levels(first: Array, second: Array, top: int, levels: Levels, clear: bool) -> int:
    """List the levels of two histograms' sum, from the score `top` down. Returns their number."""
    count = rank = 0
    for base in range(top & -LANES, -1, -LANES):
        present = lanes_at_least(first, base, 1) | lanes_at_least(second, base, 1)
        while present:
            lane = highest_bit(present)
            present ^= 1 << lane
            score = unsigned(base + lane)
            rank += first[score] + second[score]
            if clear:
                first[score] = second[score] = 0
            levels.scores[unsigned(count)], levels.ranks[unsigned(count)] = score, rank
            count += 1
    return count


@generic
def reset_rows(rows: Rows) -> int:
    """Take in a storage that is new or has changed. Returns how many parts `prepare_parts` has."""
    raise NotImplementedError


@generic
def prepare_parts(rows: Rows, start: int, stop: int) -> None:
    """Do these parts of the work that all threads rely on. It must end before a row is opened."""
    raise NotImplementedError


@generic
def prepare_lone_rows(rows: Rows) -> None:
    """In place of `prepare_parts`, if rows will only be opened in no order."""
    raise NotImplementedError


@generic
def row_item(rows: Rows, place: int) -> int:
    """The item at this place, in the order in which rows are cheapest to visit."""
    raise NotImplementedError


@generic
def repeats_last_row(rows: Rows, place: int) -> bool:
    """Whether this row is known to have the levels and overlaps of the one before it."""
    raise NotImplementedError


@generic
def open_row(rows: Rows, x: int, place: int) -> None:
    """Work out row x for the functions below. `place` is -1 if rows come in no order."""
    raise NotImplementedError


@generic
def row_levels(rows: Rows, x: int) -> int:
    """Fill in `rows.levels` for the open row, once, and return their number."""
    raise NotImplementedError


@generic
def row_outline(rows: Rows, x: int, narrow: int) -> int:
    """Before `row_levels`: fill in only the levels beside gaps wider than `narrow`, and return
    their number; or 0 if that is no quicker. Ranks count only above such a gap."""
    raise NotImplementedError


@generic
def row_overlap(rows: Rows, x: int, level: int) -> int:
    """How many items of x's own reference class score at this level or above."""
    raise NotImplementedError


@generic
def row_members(rows: Rows, x: int, threshold: int, members: Array) -> int:
    """List the items that score `threshold` or more in the open row, and return their number."""
    raise NotImplementedError


@generic
def row_score(rows: Rows, x: int, y: int) -> int:
    """One score of the open row."""
    raise NotImplementedError


@kernel
def reset(rows: Rows) -> int:
    return reset_rows(rows)


@kernel
def prepare(rows: Rows, start: int, stop: int) -> None:
    prepare_parts(rows, start, stop)
