"""Judging one trial: the table of true against found classes, and its best matching."""

from typing import Any, NamedTuple

import numpy as np

from unflip.arrays import Array
from unflip.jit.compiling import inline, kernel, signed, unsigned
from unflip.jit.intrinsics import highest_bit
from unflip.relations.labels import group_items, renumber

_FAR = 2**31 - 1
_KEPT_ENTROPIES = 1024
_LOG_2 = 0.6931471805599453

# All that the measures know of a trial. Pairs are ordered, and entropies are times n.
JUDGED = np.dtype(
    [(name, np.int64) for name in ("trial", "misplaced", "wrong_pairs", "largest_class")]
    + [(name, np.int64) for name in ("true_pairs", "found_pairs", "shared_pairs")]
    + [(name, np.float64) for name in ("true_entropy", "found_entropy", "joint_entropy")]
)
Judged = Any  # one record of JUDGED, or an array of them


class Matching(NamedTuple):
    """Scratch for `judge_labels`. Rows are true classes and columns found ones.

    Each row also has a column of its own, which stands for leaving it unmatched.
    """

    starts: Array
    members: Array
    edge_starts: Array
    edge_column: Array
    edge_items: Array  # the items that a row and a column share
    tally: Array
    price: Array
    owner: Array
    held: Array  # the edge by which a row is matched
    distance: Array
    reached_by: Array  # (row, edge) on the shortest path to a column
    seen: Array
    entropies: Array  # of small cells, once they are worked out


def empty_matching(n: int, classes: int) -> Matching:
    """For up to this many true classes. Only the part that a comparison needs is touched."""
    rows, columns = classes + 1, n + classes
    sizes = (rows, n, rows, *[columns] * 5, rows, columns, (columns, 2), columns)
    work = [np.empty(size, np.int32) for size in sizes]
    return Matching._make([*work, np.zeros(_KEPT_ENTROPIES)])


@inline
def _match_row(work: Matching, row: int) -> None:
    """One step of the Hungarian method: Dijkstra's search for the cheapest augmenting path."""
    done = count = offset = 0
    while True:
        for edge in range(work.edge_starts[row], work.edge_starts[row + 1]):
            column = work.edge_column[edge]
            distance = offset - work.edge_items[edge] + work.price[column]
            if distance < work.distance[column]:
                if work.distance[column] == _FAR:
                    work.seen[count] = column
                    count += 1
                work.distance[column] = distance
                work.reached_by[column, 0], work.reached_by[column, 1] = row, edge
        nearest, best = done, 2 * _FAR
        for index in range(done, count):
            column = work.seen[index]
            key = 2 * work.distance[column] + (work.owner[column] >= 0)  # free columns win ties
            if key < best:
                nearest, best = index, key
        column = work.seen[nearest]
        work.seen[nearest], work.seen[done] = work.seen[done], column
        done += 1
        if work.owner[column] < 0:
            break
        row = work.owner[column]
        offset = work.distance[column] + work.edge_items[work.held[row]] - work.price[column]
    length = work.distance[column]
    for index in range(count):
        other = work.seen[index]
        work.price[other] += length - work.distance[other] if index < done else 0
        work.distance[other] = _FAR
    while column >= 0:
        row = work.reached_by[column, 0]
        released = work.edge_column[work.held[row]] if work.held[row] >= 0 else -1
        work.owner[column], work.held[row] = row, work.reached_by[column, 1]
        column = released


@inline
def _entropy(work: Matching, items: int, n: int) -> float:
    """items·log(n / items). The series gives every processor the same bits, as `log` does not."""
    if items < _KEPT_ENTROPIES and (items == 0 or work.entropies[unsigned(items)]):
        return work.entropies[unsigned(items)]
    doublings = highest_bit(n) - highest_bit(items)
    doublings -= items << doublings > n
    ratio, series = (n - (items << doublings)) / (n + (items << doublings)), 0.0
    for odd in range(35, 0, -2):
        series = series * ratio * ratio + 2 / odd
    entropy = items * (doublings * _LOG_2 + ratio * series)
    if items < _KEPT_ENTROPIES:
        work.entropies[items] = entropy
    return entropy


@inline
def _tabulate(truth: Array, classes: int, found: Array, work: Matching) -> int:
    """List the table's cells as edges, row by row, and return their number."""
    n, edges = truth.size, 0
    group_items(truth, classes, work.starts, work.members)
    for x in range(n):
        work.tally[unsigned(found[x])] = 0
    for row in range(classes):
        work.edge_starts[row], work.held[row] = edges, -1
        for place in range(work.starts[row], work.starts[row + 1]):
            column = unsigned(found[unsigned(work.members[unsigned(place)])])
            if work.tally[column] == 0:
                work.edge_column[edges] = column
                edges += 1
            work.tally[column] += 1
        work.edge_column[edges], work.tally[n + row] = n + row, 0
        edges += 1
        for edge in range(work.edge_starts[row], edges):
            label = work.edge_column[edge]
            work.edge_items[edge], work.tally[label] = work.tally[label], 0
            work.price[label], work.owner[label], work.distance[label] = 0, -1, _FAR
    work.edge_starts[classes] = edges
    return edges


@kernel
def judge_labels(truth: Array, classes: int, found: Array, work: Matching, out: Array) -> bool:
    """Fill in out[0], and say whether the labels are wrong. They lie in 0 .. n - 1."""
    n, edges, judged = truth.size, _tabulate(truth, classes, found, work), out[0]
    misplaced, largest, true_pairs, found_pairs, shared_pairs = n, 0, -n, -n, -n
    true_entropy = found_entropy = joint_entropy = 0.0
    for row in range(classes):
        _match_row(work, row)
    for row in range(classes):
        misplaced -= work.edge_items[work.held[row]]
        items = signed(work.starts[row + 1] - work.starts[row])
        largest, true_pairs = max(largest, items), true_pairs + items * items
        true_entropy += _entropy(work, items, n)
    for edge in range(edges):
        items = signed(work.edge_items[edge])
        work.tally[unsigned(work.edge_column[edge])] += items
        shared_pairs += items * items
        joint_entropy += _entropy(work, items, n)
    for edge in range(edges):
        label = unsigned(work.edge_column[edge])
        items, work.tally[label] = signed(work.tally[label]), 0
        found_pairs += items * items
        found_entropy += _entropy(work, items, n)
    judged.misplaced, judged.largest_class = misplaced, largest
    judged.true_pairs, judged.found_pairs = true_pairs, found_pairs
    judged.shared_pairs = shared_pairs
    judged.wrong_pairs = true_pairs + found_pairs - 2 * shared_pairs
    judged.true_entropy, judged.found_entropy = true_entropy, found_entropy
    judged.joint_entropy = joint_entropy
    return misplaced > 0


def _compare(truth: Array, found: Array) -> tuple[Judged, Matching]:
    judged, classes = np.zeros(1, JUDGED), int(truth.max()) + 1
    judge_labels(truth, classes, found, work := empty_matching(truth.size, classes), judged)
    return judged, work


def judge(truth: Array, found: Array) -> Judged:
    """For labels of any type. The answer is an array of one record."""
    return _compare(renumber(truth), renumber(found))[0]


def match_items(truth: Array, found: Array) -> Array:
    """Whether each item is rightly placed, under the best matching."""
    truth, found = renumber(truth), renumber(found)
    work = _compare(truth, found)[1]
    return work.edge_column[work.held[truth]] == found
