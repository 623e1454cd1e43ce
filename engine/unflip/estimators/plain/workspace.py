"""The memory for one setting's trials. Small trials of cut rules run fused in one kernel call."""

import threading
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from unflip.analysis.errors import JUDGED, Judged, Matching, empty_matching, judge_labels
from unflip.arrays import Array
from unflip.jit.compiling import kernel
from unflip.jit.team import SLICE_SECONDS, Team
from unflip.methods.cuts.rows import cut_rows, find_labels, judge_rules, pivot_rows
from unflip.models.planted.costs import choose_kernel
from unflip.models.planted.draws import (
    Draw,
    draw_in_place,
    draw_instance,
    draw_rows,
    drawn_relation,
    empty_draw,
)
from unflip.models.planted.setting import Setting
from unflip.relations.costs import STORAGE_OF
from unflip.relations.relation import Relation
from unflip.relations.rows import Rows, prepare, reset

_kept = threading.local()


@kernel
def _run_fused(
    draw: Draw,
    rows: Rows,
    rules: Array,
    span: tuple[int, int],
    thresholds: Array,
    scratch: Array,
    matching: Matching,
    failed: Judged,
    counts: Array,
) -> None:
    """Append each rule's failed trials to failed[rule], of which counts[0, rule] are filled."""
    n, labels, members, wrong = draw.labels.size, scratch[0], scratch[1], counts[1]
    for trial in range(*span):
        draw_in_place(draw, trial)
        prepare(rows, 0, reset(rows))
        cut_rows(rows, rules, thresholds, wrong, 0, n)
        for rule in range(rules.size):
            if wrong[rule]:  # right rows can only give right labels
                judged = failed[rule, counts[0, rule] :]
                pivot_rows(rows, thresholds[rule], labels[:0], 0, n, labels, members)
                judge_labels(draw.labels, draw.sizes.size, labels, matching, judged)
                judged[0].trial, judged[0].wrong_pairs, wrong[rule] = trial, wrong[rule], 0
                counts[0, rule] += 1


class Workspace:
    """The planted model's. Its instances are drawn in place, and know their true classes."""

    def __init__(self, setting: Setting, storage: str, threads: int = 1, spare: int = 0) -> None:
        """`storage` may name a kernel."""
        self.model, self.threads = setting, threads
        self.seconds, self.kernel = choose_kernel(setting, storage)
        self.draw = empty_draw(setting, STORAGE_OF[self.kernel], spare=spare)
        self.labels, self.classes = self.draw.labels, setting.max_classes
        self.thresholds = np.empty((2, setting.n), np.int32)
        self.scratch = np.empty((2, setting.n), np.int32)
        self.matching = empty_matching(setting.n, setting.max_classes)

    @cached_property
    def rows(self) -> list[Rows]:
        return draw_rows(self.draw, self.kernel, self.threads)

    def draw_trial(self, trial: int) -> None:
        draw_instance(self.draw, trial)

    def relation(self, trial: int, copy: bool) -> Relation:
        return drawn_relation(self.draw, trial, copy)

    def rules(self, methods: Sequence[Any]) -> Array:
        """Of cut rules. Makes room for their thresholds."""
        if len(methods) > len(self.thresholds):
            self.thresholds = np.empty((len(methods), self.model.n), np.int32)
        return np.concatenate([method.rule(self.model) for method in methods])

    def judge_rules(self, rules: Array, team: Team) -> Judged:
        """A record for each rule, on the instance that is drawn."""
        return judge_rules(self.rows, rules, team, self.seconds, self.thresholds)

    def rule_labels(self, team: Team) -> Array:
        """Of the first rule that was last judged."""
        return find_labels(self.rows[0], self.thresholds[0], team, self.seconds)

    def run_rules(self, rules: Array, first: int, count: int, team: Team) -> list[Judged]:
        """The failed trials of each rule."""
        failed = np.empty((rules.size, count), JUDGED)
        if team.threads > 1 or self.seconds > 2 * SLICE_SECONDS:
            for index in range(count):
                team.check()
                draw_instance(self.draw, first + index)
                failed[:, index] = self.judge_rules(rules, team)
            failed["trial"] = first + np.arange(count)
            return [each[each["wrong_pairs"] > 0] for each in failed]
        counts = np.zeros((2, rules.size), np.int64)
        work = (self.thresholds, self.scratch, self.matching, failed, counts)
        for start, stop in team.slices(count, count * self.seconds, 1):
            _run_fused(self.draw, self.rows[0], rules, (first + start, first + stop), *work)
        return [each[:kept] for each, kept in zip(failed, counts[0], strict=True)]


def kept_workspace(setting: Setting, storage: str, threads: int) -> Workspace:
    """This thread's workspace, kept from its last batch if that had the same setting."""
    key = (setting, storage, threads)
    if getattr(_kept, "key", None) != key:
        release_workspace()
        _kept.workspace, _kept.key = Workspace(*key), key
    return _kept.workspace


def release_workspace() -> None:
    _kept.__dict__.clear()
