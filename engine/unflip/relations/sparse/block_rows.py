"""Scores of blocks + flips, without touching n² pairs.

With c the reference, F the signed flips and D[i, y] the sum of F[w, y] over w in block i,

    S[x, y] = (size(c(x)) - 2)·[c(x) = c(y)] + D[c(x), y] + D[c(y), x] + (F·F)[x, y] - 2·F[x, y]

Rows are visited block by block. Opening block i works out D[i, ·] and its histograms. A row then
shifts the histograms of the blocks j with D[j, x] ≠ 0, and patches the items within two flips.
Scores inside and outside x's block are tallied apart, those inside relative to `origin`.
"""

from typing import NamedTuple

import numpy as np

from unflip.arrays import Array
from unflip.jit.compiling import implements, inline, signed, subroutine, unsigned
from unflip.jit.intrinsics import prefetch
from unflip.relations import rows as interface
from unflip.relations.labels import group_items
from unflip.relations.rows import Levels, empty_levels, prepare
from unflip.relations.sparse.blocks import Blocks

_KINDS = 4  # a block's rows are ordered by their flips, 0, 1, 2 or more, so that branches repeat
_CACHED_ITEMS = 20_000  # past this n, a trial's arrays outgrow the caches
_AHEAD = 3  # rows between the steps of `_fetch_ahead`
_LISTED = 1 << 30  # taken from an item's value while it is on a list
# What `state` holds: for the open block, then for the open row.
_BLOCK, _REACHED, _DEEPEST, _TALLEST, _PATCHED, _SHIFTED, _ORIGIN, _OWN, _LEAST, _MOST = range(10)


class BlockRows(NamedTuple):
    """A blocks + flips relation, ready to be scored."""

    reference: Array
    sizes: Array
    indptr: Array
    indices: Array
    order: Array  # the items, by block and kind
    starts: Array  # of each block and kind in `order`
    regions: Array  # of each block in `tails`
    # One thread's scratch, for the open block i:
    state: Array
    value: Array  # D[i, y], plus the open row's patches
    tails: Array  # [regions[j] + v]: the items of block j with |D[i, y]| >= v, for v >= 1
    base: Array  # the histograms of D[i, ·]; see `_zones`
    reached: Array  # what to clear in `value` and `tails`
    # and for the open row x:
    shift: Array  # D[j, x], for j other than i
    shifted: Array  # the blocks j where that is not zero
    patched: Array  # (item, its value before, its value after)
    change: Array  # what the row adds to `base`
    overlaps: Array  # of each level
    levels: Levels


def block_rows_bytes(n: int, classes: int, entries: float, threads: int) -> float:
    return 4 * n + 20 * classes + threads * (4 * n + 16 * classes + 8 * entries)


def block_rows(blocks: Blocks, threads: int) -> list[BlockRows]:
    """One `BlockRows` for each thread. They share all but their scratch."""
    n, classes, entries = blocks.reference.size, blocks.sizes.size, blocks.indices.size
    order, starts, regions = (
        np.empty(size + 1, np.int32) for size in (n, _KINDS * classes, classes)
    )
    # Of the long arrays below, only the pages that a relation needs are ever touched.
    return [
        BlockRows(
            *blocks,
            *(order, starts, regions),
            state=np.array([-1] + [0] * _MOST),
            value=np.zeros(n, np.int32),
            tails=np.zeros(min(entries, classes * n) + 2 * classes, np.int32),
            base=np.zeros(12 * n + 32, np.int32),
            reached=np.empty((entries, 2), np.int32),
            shift=np.zeros(classes, np.int32),
            shifted=np.empty(classes + 1, np.int32),
            patched=np.empty((entries, 3), np.int32),
            change=np.zeros(12 * n + 32, np.int32),
            overlaps=np.empty(n + 2, np.int32),
            levels=empty_levels(n),
        )
        for _ in range(threads)
    ]


@inline
def _zones(rows: BlockRows) -> tuple[int, int]:
    """Where 0 lies in a histogram, inside and outside the block. No partial sum passes 3n + 2."""
    quarter = rows.base.size >> 2
    return quarter, 3 * quarter


@inline
def _degree(rows: BlockRows, x: int) -> int:
    return rows.indptr[unsigned(x + 1)] - rows.indptr[unsigned(x)]


@inline
def _fetch_item(rows: BlockRows, y: int) -> None:
    prefetch(rows.reference, y)
    prefetch(rows.value, y)


@inline
def _close_row(rows: BlockRows) -> None:
    for index in range(rows.state[_PATCHED] - 1, -1, -1):
        rows.value[unsigned(rows.patched[unsigned(index), 0])] = rows.patched[unsigned(index), 1]
    for index in range(rows.state[_SHIFTED]):
        rows.shift[unsigned(rows.shifted[index])] = 0
    rows.state[_PATCHED] = rows.state[_SHIFTED] = 0


@inline
def _close_block(rows: BlockRows) -> None:
    inside, outside = _zones(rows)
    for index in range(rows.state[_REACHED]):
        rows.value[unsigned(rows.reached[index, 0])] = 0
        rows.tails[unsigned(rows.reached[index, 1])] = 0
    for depth in range(rows.state[_DEEPEST] + 1):
        rows.base[inside - depth] = 0
    for height in range(rows.state[_TALLEST] + 1):
        rows.base[outside + height] = 0
    rows.state[_BLOCK], rows.state[_REACHED] = -1, 0


@subroutine
def _open_block(rows: BlockRows, block: int) -> None:
    _close_block(rows)
    inside, outside = _zones(rows)
    base, count, deepest, tallest = rows.base, 0, 0, 0
    for place in range(rows.starts[_KINDS * block + 1], rows.starts[_KINDS * (block + 1)]):
        w = unsigned(rows.order[unsigned(place)])
        for entry in range(rows.indptr[w], rows.indptr[w + unsigned(1)]):
            y = unsigned(rows.indices[unsigned(entry)])
            rows.reached[unsigned(count), 0] = y
            count += 1
    for index in range(count):
        _fetch_item(rows, rows.reached[unsigned(min(index + 32, count - 1)), 0])
        y = unsigned(rows.reached[index, 0])
        other = rows.reference[y]
        value = rows.value[y] + (-1 if other == block else 1)
        rows.value[y] = value
        slot = rows.regions[unsigned(other)] + abs(value)
        rows.reached[index, 1] = slot
        rows.tails[unsigned(slot)] += 1
        base[unsigned((inside if other == block else outside) + value)] += 1
        deepest, tallest = max(deepest, -value), max(tallest, value)
    base[inside], base[outside] = rows.sizes[block], rows.reference.size - rows.sizes[block]
    for depth in range(deepest):  # from "at least this far from 0" to "exactly"
        base[inside - depth] -= base[inside - depth - 1]
    for height in range(tallest):
        base[outside + height] -= base[outside + height + 1]
    state = rows.state
    state[_BLOCK], state[_REACHED], state[_DEEPEST], state[_TALLEST] = (
        block,
        count,
        deepest,
        tallest,
    )


@implements(interface.reset_rows, BlockRows)
def _reset_rows(rows: BlockRows) -> int:
    _close_row(rows)
    _close_block(rows)
    return 1


@implements(interface.prepare_parts, BlockRows)
def _order_rows(rows: BlockRows, start: int, stop: int) -> None:
    n, classes, keys = rows.reference.size, rows.sizes.size, rows.value
    for x in range(n):
        keys[x] = _KINDS * rows.reference[x] + min(_degree(rows, x), _KINDS - 1)
    group_items(keys, _KINDS * classes, rows.starts, rows.order)
    for x in range(n):
        keys[x] = 0
    rows.regions[0] = 0
    for block in range(classes):
        most = 0  # no |D[i, y]| exceeds the flips at y
        for kind in range(1, _KINDS - 1):
            start = _KINDS * block + kind
            most = kind if rows.starts[start] < rows.starts[start + 1] else most
        for place in range(
            rows.starts[_KINDS * (block + 1) - 1], rows.starts[_KINDS * (block + 1)]
        ):
            most = max(most, _degree(rows, rows.order[place]))
        rows.regions[block + 1] = rows.regions[block] + most + 2


@implements(interface.prepare_lone_rows, BlockRows)
def _prepare_lone_rows(rows: BlockRows) -> None:
    prepare(rows, 0, 1)


@implements(interface.row_item, BlockRows)
def _row_item(rows: BlockRows, place: int) -> int:
    return signed(rows.order[unsigned(place)])


@implements(interface.repeats_last_row, BlockRows)
def _repeats_last_row(rows: BlockRows, place: int) -> bool:
    """The items of a block that have no flips are interchangeable."""
    return place < rows.starts[unsigned(_KINDS * rows.state[_BLOCK] + 1)]


@inline
def _fetch_ahead(rows: BlockRows, place: int) -> None:
    """Start the cache misses of the next rows, each one step further along its paths."""
    order, indptr, indices = rows.order[place:], rows.indptr, rows.indices
    prefetch(indptr, order[5 * _AHEAD])
    _fetch_item(rows, order[5 * _AHEAD])
    prefetch(indices, indptr[unsigned(order[4 * _AHEAD])])
    x = order[3 * _AHEAD]
    for entry in range(indptr[unsigned(x)], indptr[unsigned(x + 1)]):
        prefetch(indptr, indices[unsigned(entry)])
        _fetch_item(rows, indices[unsigned(entry)])
    x = order[2 * _AHEAD]
    for entry in range(indptr[unsigned(x)], indptr[unsigned(x + 1)]):
        prefetch(indices, indptr[unsigned(indices[unsigned(entry)])])
    x = order[_AHEAD]
    for entry in range(indptr[unsigned(x)], indptr[unsigned(x + 1)]):
        w = indices[unsigned(entry)]
        for step in range(4):  # a fixed count, as a loop's end would be mispredicted
            last = min(indptr[unsigned(w)] + step, indptr[unsigned(w + 1)] - 1)
            _fetch_item(rows, indices[unsigned(last)])


@implements(interface.open_row, BlockRows)
def _open_row(rows: BlockRows, x: int, place: int) -> None:
    if rows.reference.size > _CACHED_ITEMS and 0 <= place < rows.reference.size - 5 * _AHEAD:
        _fetch_ahead(rows, place)
    _close_row(rows)
    block = rows.reference[unsigned(x)]
    if rows.state[_BLOCK] != block:
        _open_block(rows, block)
    indptr, indices, value = rows.indptr, rows.indices, rows.value
    patched = shifted = missed = 0
    least = most = signed(value[unsigned(x)])
    for entry in range(indptr[unsigned(x)], indptr[unsigned(x + 1)]):
        w = indices[unsigned(entry)]
        middle = rows.reference[unsigned(w)]
        false = middle != block
        sign = 2 * false - 1
        missed += 1 - false
        rows.shifted[unsigned(shifted)] = middle
        shifted += false & (rows.shift[unsigned(middle)] == 0)
        rows.shift[unsigned(middle)] += false
        for step in range(indptr[unsigned(w)], indptr[unsigned(w + 1)]):
            y = indices[unsigned(step)]
            # The path back to x stands in for -2·F[x, w].
            back = -signed(y == x)
            y = unsigned(y ^ (x ^ w) & back)
            before = value[y]
            value[y] = after = before + sign * (1 + back - 2 * (rows.reference[y] == middle))
            patch = rows.patched[unsigned(patched)]
            patch[0], patch[1], patch[2] = y, before, after
            least, most = min(least, before, after), max(most, before, after)
            patched += 1
    state = rows.state
    state[_PATCHED], state[_SHIFTED], state[_LEAST], state[_MOST] = patched, shifted, least, most
    state[_ORIGIN] = rows.sizes[unsigned(block)] - 2 - missed
    state[_OWN] = 1 + _degree(rows, x) - missed  # S[x, x], relative to the origin


@implements(interface.row_outline, BlockRows)
def _row_outline(rows: BlockRows, x: int, narrow: int) -> int:
    """The block and the rest, unless x or a patch touches the scores that lie between them."""
    state = rows.state
    top, furthest = state[_TALLEST], 0
    for index in range(state[_SHIFTED]):
        other = unsigned(rows.shifted[index])
        shift, region = rows.shift[other], rows.regions[other]
        height = min(state[_TALLEST], rows.regions[other + unsigned(1)] - region - 1)
        while height and not rows.tails[unsigned(region + height)]:
            height -= 1
        top, furthest = max(top, height + shift), max(furthest, shift)
    touched = state[_LEAST] <= -state[_DEEPEST] or state[_MOST] + furthest >= top
    if touched or max(state[_OWN] + state[_DEEPEST], top) > narrow:
        return 0
    scores, ranks = rows.levels
    scores[0], scores[1] = state[_ORIGIN] - state[_DEEPEST], top
    ranks[0] = rows.overlaps[0] = rows.sizes[unsigned(state[_BLOCK])]
    return 2


@implements(interface.row_levels, BlockRows)
def _row_levels(rows: BlockRows, x: int) -> int:
    inside, outside = _zones(rows)
    state, base, change = rows.state, rows.base, rows.change
    block, origin, own = state[_BLOCK], state[_ORIGIN], state[_OWN]
    lowest, highest = -state[_DEEPEST], state[_TALLEST]
    for index in range(state[_SHIFTED]):
        other = unsigned(rows.shifted[index])
        shift, region, remaining = rows.shift[other], rows.regions[other], rows.sizes[other]
        highest = max(highest, state[_TALLEST] + shift)
        for height in range(
            min(state[_TALLEST] + 1, rows.regions[other + unsigned(1)] - region - 1)
        ):
            above = rows.tails[unsigned(region + height + 1)]
            change[unsigned(outside + height)] -= remaining - above
            change[unsigned(outside + height + shift)] += remaining - above
            remaining = above
    for index in range(state[_PATCHED]):
        other = rows.reference[unsigned(rows.patched[index, 0])]
        zone, shift = inside if other == block else outside, rows.shift[unsigned(other)]
        after = shift + rows.patched[index, 2]
        change[unsigned(zone + shift + rows.patched[index, 1])] -= 1
        change[unsigned(zone + after)] += 1
        lowest, highest = min(lowest, after), max(highest, after)
    change[unsigned(inside + rows.value[unsigned(x)])] -= 1
    change[unsigned(inside + own)] += 1

    # Read the histograms from the top: first where only the block reaches, then the rest.
    scores, ranks = rows.levels
    count = rank = 0
    for score in range(origin + own, max(origin + lowest - 1, highest), -1):
        slot = unsigned(inside + score - origin)
        items = base[slot] + change[slot]
        change[slot] = 0
        rank += items
        scores[unsigned(count)] = score
        ranks[unsigned(count)] = rows.overlaps[unsigned(count)] = rank
        count += items != 0
    overlap = rank
    for score in range(highest, min(origin + lowest, 0) - 1, -1):
        slot, other = unsigned(inside + score - origin), unsigned(outside + score)
        members = base[slot] + change[slot]
        items = members + base[other] + change[other]
        change[slot] = change[other] = 0
        rank, overlap = rank + items, overlap + members
        scores[unsigned(count)], ranks[unsigned(count)] = score, rank
        rows.overlaps[unsigned(count)] = overlap
        count += items != 0
    return count


@implements(interface.row_overlap, BlockRows)
def _row_overlap(rows: BlockRows, x: int, level: int) -> int:
    return rows.overlaps[unsigned(level)]


@inline
def _score(rows: BlockRows, x: int, y: int) -> int:
    other = rows.reference[unsigned(y)]
    offset = rows.state[_ORIGIN] if other == rows.state[_BLOCK] else rows.shift[unsigned(other)]
    return offset + (rows.state[_OWN] if y == x else rows.value[unsigned(y)])


@implements(interface.row_score, BlockRows)
def _row_score(rows: BlockRows, x: int, y: int) -> int:
    return _score(rows, x, y)


@inline
def _list(rows: BlockRows, x: int, y: int, threshold: int, members: Array, count: int) -> int:
    if y == x or _score(rows, x, y) < threshold:
        return count
    members[unsigned(count)] = y
    rows.value[unsigned(y)] -= _LISTED
    return count + 1


@implements(interface.row_members, BlockRows)
def _row_members(rows: BlockRows, x: int, threshold: int, members: Array) -> int:
    if threshold <= 0:
        for y in range(rows.reference.size):
            members[y] = y
        return rows.reference.size
    members[0], count = x, 1
    for index in range(-1, rows.state[_SHIFTED]):
        block = rows.shifted[index] if index >= 0 else rows.state[_BLOCK]
        if index < 0 or rows.shift[block] >= threshold:
            for place in range(rows.starts[_KINDS * block], rows.starts[_KINDS * (block + 1)]):
                count = _list(rows, x, rows.order[unsigned(place)], threshold, members, count)
    for index in range(rows.state[_REACHED]):
        count = _list(rows, x, rows.reached[index, 0], threshold, members, count)
    for index in range(rows.state[_PATCHED]):
        count = _list(rows, x, rows.patched[index, 0], threshold, members, count)
    for index in range(1, count):
        rows.value[unsigned(members[index])] += _LISTED
    return count
