"""The questions of `rows`, for storages that work out whole rows of scores a strip at a time.

A strip has a power of two of rows, and row x lies at x modulo that number.
"""

import numpy as np

from unflip.arrays import Array
from unflip.jit.compiling import implements, signed, unsigned
from unflip.jit.intrinsics import count_bits, highest_bit, lowest_bit
from unflip.jit.vectors import LANES, lanes_at_least, lanes_equal
from unflip.relations import rows as interface
from unflip.relations.rows import Rows, list_levels

TALLIES = 2  # equal scores are common, and would wait for each other on one counter
_LEAST_TO_OUTLINE = 128  # items
_RESTS = 15  # rows that get no outline, after one whose outline was not enough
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
    rows.rests[0] = _RESTS if rows.rests[0] < 0 else rows.rests[0]
    for pair in range(n // 2):
        even[scores[unsigned(2 * pair)]] += 1
        odd[scores[unsigned(2 * pair + 1)]] += 1
    if n % 2:
        even[scores[n - 1]] += 1
    return list_levels(even, odd, scores[x], rows.levels, True)


def _row_outline(rows: Rows, x: int, narrow: int) -> int:
    """Scores fall in 32 bins, of which a wide gap leaves one empty. Each loop runs in vectors."""
    n, scores, word = rows.reference.size, rows.strip[x & len(rows.strip) - 1], np.uint32
    if n < _LEAST_TO_OUTLINE or 16 * (narrow - 3) < scores[x]:
        return 0
    rows.rests[0] = max(rows.rests[0] - 1, -1)
    if rows.rests[0] >= 0:
        return 0
    kind, scale, bins = scores.dtype.type, word((1 << 31) // (scores[x] + 1)), word(0)
    for y in range(n):
        bins = word(bins | word(1) << (word(word(scores[y]) * scale) >> word(26)))
    edges, count = signed(bins) & ~(signed(bins) << 1), 0
    while edges & edges - 1:
        edge = highest_bit(edges)
        edges ^= 1 << edge
        bound, least, most, rank = kind(((edge << 26) - 1) // scale + 1), kind(-1), kind(0), kind(0)
        for y in range(n):
            above = kind(scores[y] - bound)  # those below wrap around
            least, most = min(least, above), max(most, above)
            rank = kind(rank + (scores[y] >= bound))
        rows.levels.scores[count], rows.levels.ranks[count] = kind(bound + least), rank
        rows.levels.scores[count + 1], rows.levels.ranks[count + 1] = kind(bound + most), 0
        count += 2
    return count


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
    """For a class with the fields `strip`, `tallies`, `rests` and `columns`.

    It may then replace an answer.
    """
    implements(interface.prepare_lone_rows, kind)(lambda rows: None)
    implements(interface.row_item, kind)(lambda rows, place: place)
    implements(interface.repeats_last_row, kind)(lambda rows, place: False)
    implements(interface.row_outline, kind)(_row_outline)
    implements(interface.row_levels, kind)(_row_levels)
    implements(interface.row_overlap, kind)(_row_overlap)
    implements(interface.row_members, kind)(_row_members)
    implements(interface.row_score, kind)(_row_score)
