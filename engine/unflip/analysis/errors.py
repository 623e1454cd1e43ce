"""The errors of one trial: wrong pairs, and items misplaced under the best matching."""

from typing import NamedTuple

import numpy as np

from unflip.arrays import Array
from unflip.compiling import inline, kernel, signed, unsigned
from unflip.model.partitions import group_items, renumber

_FAR = 2**31 - 1


class Matching(NamedTuple):
    """Scratch for `compare_labels`. Rows are true classes and columns found ones.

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


def empty_matching(n: int, classes: int) -> Matching:
    """For up to this many true classes. Only the part that a comparison needs is touched."""
    rows, columns = classes + 1, n + classes
    sizes = (rows, n, rows, *[columns] * 5, rows, columns, (columns, 2), columns)
    return Matching(*(np.empty(size, np.int32) for size in sizes))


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


@kernel
def compare_labels(truth: Array, classes: int, found: Array, work: Matching) -> tuple[int, int]:
    """The misplaced items and the wrong ordered pairs. Found labels lie in 0 .. n - 1."""
    n, edges, pairs = truth.size, 0, 0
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
        pairs += signed(work.starts[row + 1] - work.starts[row]) ** 2
    work.edge_starts[classes] = edges
    for edge in range(edges):  # the squares of the found sizes, less twice those of the overlaps
        label, items = work.edge_column[edge], signed(work.edge_items[edge])
        pairs += items * (2 * work.tally[label] - items)
        work.tally[label] += items
    misplaced = n
    for row in range(classes):
        _match_row(work, row)
    for row in range(classes):
        misplaced -= work.edge_items[work.held[row]]
    return misplaced, pairs


def count_errors(truth: Array, found: Array) -> tuple[int, int]:
    """The misplaced items and the wrong ordered pairs, for labels of any type."""
    truth = renumber(truth)
    classes = int(truth.max()) + 1
    return compare_labels(truth, classes, renumber(found), empty_matching(truth.size, classes))
