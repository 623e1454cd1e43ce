"""The errors of a cut rule on one rare instance, averaged over the order of its items.

An item is misplaced only if a wrong row comes first in its class. That is rare even among failures,
but items are exchangeable, so orders can be drawn in which it happens, and weighted.
"""

from typing import NamedTuple

import numpy as np

from unflip.analysis.errors import JUDGED, Matching, judge_labels
from unflip.arrays import Array
from unflip.estimators.plain.workspace import Workspace
from unflip.jit.compiling import inline, kernel
from unflip.jit.intrinsics import stack_words
from unflip.jit.streams import TIES, draw_below, open_stream, shuffle
from unflip.methods.cuts.method import CutRule
from unflip.methods.cuts.rows import cut_row, list_row, pivot_rows
from unflip.relations.rows import Rows, open_row, prepare, repeats_last_row, reset, row_item

ORDERS = 4  # for each instance


class WrongRows(NamedTuple):
    rules: Array
    thresholds: Array
    wrong: Array  # for each item, whether its row is
    listed: Array  # the items whose rows are
    order: Array
    labels: Array
    members: Array
    met: Array  # for each class
    matching: Matching
    judged: Array


def empty_wrong_rows(space: Workspace, method: CutRule) -> WrongRows:
    n, classes = space.model.n, space.model.max_classes
    return WrongRows(
        *(space.rules([method]), space.thresholds[0], np.zeros(n, bool), np.empty(n, np.int32)),
        *(
            np.arange(n, dtype=np.int32),
            space.scratch[0],
            space.scratch[1],
            np.zeros(classes, bool),
        ),
        *(space.matching, np.zeros(1, JUDGED)),
    )


@kernel
def find_wrong_rows(rows: Rows, work: WrongRows) -> tuple[int, int]:
    """Cut every row. Returns how many are wrong, and the wrong pairs."""
    prepare(rows, 0, reset(rows))
    count = pairs = threshold = wrong = 0
    for place in range(work.wrong.size):
        x = row_item(rows, place)
        if not (place and repeats_last_row(rows, place)):
            open_row(rows, x, place)
            threshold, wrong = cut_row(rows, work.rules[0], x, list_row(rows, work.rules, x))
        work.thresholds[x], work.wrong[x], pairs = threshold, wrong > 0, pairs + wrong
    for x in range(work.wrong.size):  # in index order, which no storage changes
        work.listed[count] = x
        count += work.wrong[x]
    return count, pairs


@inline
def _put_first(truth: Array, order: Array, x: int) -> None:
    """Swap x with the first item of its class."""
    first = -1
    for place in range(order.size):
        first = place if first < 0 and truth[order[place]] == truth[x] else first
        if order[place] == x:
            order[place], order[first] = order[first], x
            return


@kernel
def mean_misplaced(rows: Rows, work: WrongRows, count: int, key: Array, number: int) -> float:
    """An unbiased estimate over all orders, after `find_wrong_rows` has found `count` > 0."""
    stream, truth, total = open_stream(stack_words(4), key, number, TIES), rows.reference, 0.0
    for _ in range(ORDERS):
        shuffle(stream, work.order, truth.size)
        _put_first(truth, work.order, work.listed[draw_below(stream, count)])
        for label in range(work.met.size):
            work.met[label] = False
        likelier = 0  # `count` times the chance of drawing this order, over the uniform chance
        for x in work.order:
            likelier += rows.sizes[truth[x]] * (work.wrong[x] and not work.met[truth[x]])
            work.met[truth[x]] = True
        pivot_rows(rows, work.thresholds, work.order, 0, truth.size, work.labels, work.members)
        judge_labels(truth, rows.sizes.size, work.labels, work.matching, work.judged)
        total += work.judged[0].misplaced * count / likelier
    return total / ORDERS
