"""Trials of the cut rules: small ones fused into one kernel call, large ones in slices of rows."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from unflip.analysis.errors import Matching, compare_labels, empty_matching
from unflip.arrays import Array
from unflip.compiling import kernel
from unflip.methods.cuts import cut_rule
from unflip.methods.thresholds import cut_rows, find_labels, find_thresholds, pivot_rows
from unflip.model.parameters import Setting
from unflip.parallel import SLICE_SECONDS, Team
from unflip.relations.costs import trial_seconds
from unflip.relations.rows import Rows
from unflip.relations.sampling import Draw, draw_instance, draw_rows, empty_draw
from unflip.relations.scoring import prepare, reset


@kernel
def _run_fused(
    draw: Draw,
    rows: Rows,
    rules: Array,
    first: int,
    thresholds: Array,
    scratch: Array,
    matching: Matching,
    errors: Array,
) -> None:
    n, labels, members = draw.labels.size, scratch[0], scratch[1]
    for index in range(len(errors)):
        draw_instance(draw, first + index)
        prepare(rows, 0, reset(rows))
        misplaced, wrong = errors[index, 0], errors[index, 1]
        cut_rows(rows, rules, thresholds, wrong, 0, n)
        for rule in range(rules.size):
            if wrong[rule]:  # right rows can only give right labels
                pivot_rows(rows, thresholds[rule], 0, n, labels, members)
                misplaced[rule] = compare_labels(draw.labels, draw.sizes.size, labels, matching)[0]


class CutTrials:
    """The memory for one setting's trials."""

    def __init__(self, setting: Setting, storage: str, threads: int) -> None:
        self.setting, self.threads = setting, threads
        self.seconds = trial_seconds(setting, storage)
        self.draw = empty_draw(setting, storage)
        self.thresholds = np.empty((2, setting.n), np.int32)
        self.scratch = np.empty((2, setting.n), np.int32)
        self.matching = empty_matching(setting.n, setting.max_classes)

    @cached_property
    def rows(self) -> list[Rows]:
        return draw_rows(self.draw, self.threads)

    def _rules(self, methods: Sequence[str]) -> Array:
        n, p, epsilon = self.setting.n, self.setting.p, self.setting.epsilon
        return np.concatenate([cut_rule(method, n, p, epsilon) for method in methods])

    def run(self, methods: Sequence[str], first: int, count: int, team: Team) -> Array:
        """errors[trial, 0, method] are the misplaced items, and [trial, 1, method] wrong pairs."""
        rules, errors = self._rules(methods), np.zeros((count, 2, len(methods)), np.int64)
        if team.threads > 1 or self.seconds > 2 * SLICE_SECONDS:
            for index in range(count):
                team.check()
                draw_instance(self.draw, first + index)
                errors[index] = self._judge_sliced(rules, team)
            return errors
        work = (self.thresholds, self.scratch, self.matching)
        for start, stop in team.slices(count, count * self.seconds, 1):
            _run_fused(self.draw, self.rows[0], rules, first + start, *work, errors[start:stop])
        return errors

    def judge(self, method: str, team: Team) -> tuple[int, int]:
        """The misplaced items and wrong pairs of one rule, on the instance that is drawn."""
        misplaced, wrong = self._judge_sliced(self._rules([method]), team)
        return misplaced[0], wrong[0]

    def _judge_sliced(self, rules: Array, team: Team) -> tuple[Array, Array]:
        wrong = find_thresholds(self.rows, rules, team, self.seconds, self.thresholds)
        truth, classes, misplaced = self.draw.labels, self.draw.sizes.size, np.zeros_like(wrong)
        for rule in np.flatnonzero(wrong):
            labels = find_labels(self.rows[0], self.thresholds[rule], team, self.seconds)
            misplaced[rule] = compare_labels(truth, classes, labels, self.matching)[0]
        return misplaced, wrong
