"""From rows of scores to thresholds and labels, for either storage."""

from collections.abc import Sequence

import numpy as np

from unflip.analysis.errors import JUDGED, Judged, judge
from unflip.arrays import Array
from unflip.jit.compiling import inline, kernel, signed, unsigned
from unflip.jit.team import Team
from unflip.methods.cuts.rules import Rule, best_level, wide_level
from unflip.relations.rows import (
    Rows,
    open_row,
    repeats_last_row,
    row_item,
    row_levels,
    row_members,
    row_outline,
    row_overlap,
)
from unflip.relations.scoring import prepare_rows


@inline
def list_row(rows: Rows, rules: Array, x: int) -> int:
    """List as many of the open row's levels as these rules need, and return their number."""
    narrow = rules[0].narrow
    for index in range(1, rules.size):
        narrow = min(narrow, rules[index].narrow)
    count = row_outline(rows, x, narrow)
    for index in range(rules.size):
        count *= wide_level(rules[index], rows.levels, count) >= 0
    return count or row_levels(rows, x)


@inline
def cut_row(rows: Rows, rule: Rule, x: int, count: int) -> tuple[int, int]:
    """The threshold of the open row, which has `count` levels, and its wrong pairs."""
    level = best_level(rule, rows.levels, count)
    members, size = (
        rows.levels.ranks[unsigned(level)],
        rows.sizes[unsigned(rows.reference[unsigned(x)])],
    )
    return rows.levels.scores[unsigned(level)], members + size - 2 * row_overlap(rows, x, level)


@kernel
def cut_rows(
    rows: Rows, rules: Array, thresholds: Array, wrong: Array, start: int, stop: int
) -> None:
    """Set thresholds[rule, x] for these places, and add up each rule's wrong pairs.

    Pairs are counted against the reference partition; thresholds do not depend on it.
    """
    place = start
    while place < stop:
        x = row_item(rows, place)
        open_row(rows, x, place)
        count, end = list_row(rows, rules, x), place + 1
        while end < stop and repeats_last_row(rows, end):
            end += 1
        for index in range(rules.size):
            threshold, pairs = cut_row(rows, rules[index], x, count)
            wrong[index] += (end - place) * pairs
            for same in range(place, end):
                thresholds[index, unsigned(row_item(rows, same))] = threshold
        place = end


@kernel
def pivot_rows(
    rows: Rows,
    thresholds: Array,
    order: Array,
    start: int,
    stop: int,
    labels: Array,
    members: Array,
) -> None:
    """Each of these items that has no label yet takes every unlabelled item of its row.

    A class is labelled by its pivot. Slices come in turn, from 0. An empty `order` is by index.
    """
    if start == 0:
        for x in range(labels.size):
            labels[x] = -1
    for place in range(start, stop):
        x = signed(order[place]) if order.size else place
        if labels[x] < 0:
            open_row(rows, x, -1)
            for index in range(row_members(rows, x, thresholds[x], members)):
                y = unsigned(members[index])
                labels[y] = x if labels[y] < 0 else labels[y]


def find_thresholds(
    rows: Sequence[Rows], rules: Array, team: Team, seconds: float, thresholds: Array
) -> Array:
    """Cut every row, on one thread for each of `rows`. Returns each rule's wrong pairs."""
    prepare_rows(rows, team, seconds)
    wrong = np.zeros(
        (len(rows), rules.size + 32), np.int64
    )  # padded, so threads share no cache line
    team.share(
        lambda worker, *span: cut_rows(rows[worker], rules, thresholds, wrong[worker], *span),
        thresholds.shape[1],
        seconds,
    )
    return wrong.sum(axis=0)[: rules.size]


def find_labels(rows: Rows, thresholds: Array, team: Team, seconds: float) -> Array:
    """Pivot in index order, on rows that `find_thresholds` has prepared."""
    labels, members = np.empty((2, thresholds.size), np.int32)
    for span in team.slices(labels.size, seconds):
        pivot_rows(rows, thresholds, np.zeros(0, np.int32), *span, labels, members)
    return labels


def judge_rules(
    rows: Sequence[Rows], rules: Array, team: Team, seconds: float, thresholds: Array
) -> Judged:
    """A record for each rule, against the rows' reference partition."""
    wrong, judged = (
        find_thresholds(rows, rules, team, seconds, thresholds),
        np.zeros(rules.size, JUDGED),
    )
    for rule in np.flatnonzero(wrong):  # right rows can only give right labels
        judged[rule] = judge(
            rows[0].reference, find_labels(rows[0], thresholds[rule], team, seconds)
        )[0]
    judged["wrong_pairs"] = wrong
    return judged
