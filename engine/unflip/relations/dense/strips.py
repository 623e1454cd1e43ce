"""The questions of `rows`, for storages that work out whole rows of scores a strip at a time.

A strip has a power of two of rows, and row x lies at x modulo that number.
"""

import numpy as np

from unflip.arrays import Array
from unflip.jit.compiling import implements, unsigned
from unflip.jit.intrinsics import count_bits, lowest_bit
from unflip.jit.vectors import LANES, lanes_at_least, lanes_equal
from unflip.relations import rows as interface
from unflip.relations.rows import Rows, list_levels

TALLIES = 2  # equal scores are common, and would wait for each other on one counter
_NARROW_LIMIT = 1 << 16  # below this n, scores fit in 16 bits


def score_type(n: int) -> np.dtype:
    return np.dtype(np.uint16 if n < _NARROW_LIMIT else np.uint32)


def strip_stride(columns: int) -> int:
    """An odd multiple of 32 spreads a strip's rows over the cache's sets."""
    return columns | 32


def _row_levels(rows: Rows, x: int) -> int:
    """A counting sort. No score exceeds S[x, x], the degree."""
    n, scores = rows.reference.size, rows.strip[x & len(rows.strip) - 1]
    even, odd = rows.tallies[0], rows.tallies[1]
    for pair in range(n // 2):
        even[scores[unsigned(2 * pair)]] += 1
        odd[scores[unsigned(2 * pair + 1)]] += 1
    if n % 2:
        even[scores[n - 1]] += 1
    return list_levels(even, odd, scores[x], rows.levels, True)


def _row_overlap(rows: Rows, x: int, level: int) -> int:
    scores, label = rows.strip[x & len(rows.strip) - 1], rows.columns[x]
    threshold, overlap = rows.levels.scores[level], 0
    for y in range(0, rows.reference.size, LANES):
        members = lanes_at_least(scores, y, threshold)
        overlap += count_bits(members & lanes_equal(rows.columns, y, label))
    return overlap


def _row_members(rows: Rows, x: int, threshold: int, members: Array) -> int:
    n, count = rows.reference.size, 0
    for first in range(0, n, LANES):
        lanes = lanes_at_least(rows.strip[x & len(rows.strip) - 1], first, threshold)
        lanes &= (1 << min(n - first, LANES)) - 1
        while lanes:
            members[count] = first + lowest_bit(lanes)
            lanes &= lanes - 1
            count += 1
    return count


def _row_score(rows: Rows, x: int, y: int) -> int:
    return rows.strip[unsigned(x & len(rows.strip) - 1), unsigned(y)]


def answers_from_strips(kind: type) -> None:
    """For a class with the fields `strip`, `tallies` and `columns`. It may replace an answer."""
    implements(interface.prepare_lone_rows, kind)(lambda rows: None)
    implements(interface.row_item, kind)(lambda rows, place: place)
    implements(interface.repeats_last_row, kind)(lambda rows, place: False)
    implements(interface.row_outline, kind)(lambda rows, x, narrow: 0)
    implements(interface.row_levels, kind)(_row_levels)
    implements(interface.row_overlap, kind)(_row_overlap)
    implements(interface.row_members, kind)(_row_members)
    implements(interface.row_score, kind)(_row_score)
