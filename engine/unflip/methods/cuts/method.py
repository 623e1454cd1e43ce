"""`bernstein` and `thesis` as methods."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar

import numpy as np

from unflip.analysis.errors import Judged
from unflip.arrays import Array
from unflip.jit.team import Team
from unflip.methods.base import METHODS, TOLD_EPSILON, TOLD_P, Context, Found, Method
from unflip.methods.cuts.rows import find_labels, find_thresholds, judge_rules
from unflip.methods.cuts.rules import cut_rule
from unflip.models.base import Model
from unflip.models.planted.sizes import check_two_classes_fit, min_class_size
from unflip.relations.relation import Relation


@dataclass(frozen=True, kw_only=True)
class CutRule(Method):
    """It gives each item a row, and labels come from pivoting."""

    told = ("p", "epsilon")
    skips: ClassVar[bool]  # whether it passes over a cut whose gap is wider than expected

    p: float | None = TOLD_P.field()
    epsilon: float | None = TOLD_EPSILON.field()

    def rule(self, model: Model) -> Array:
        told = self.tell(model, None)
        return cut_rule(self.skips, model.n, told["p"], told["epsilon"])

    def check(self, n: int, told: Mapping[str, Any], complete: bool) -> None:
        if not complete:
            raise ValueError(
                f"{self.name} would take every unseen pair for a non-link, so it needs all pairs "
                "to be seen: use likelihood, belief or editing"
            )
        super().check(n, told, complete)
        check_two_classes_fit(n, epsilon := told["epsilon"])
        if not self.skips and (size := min_class_size(n, epsilon)) < 3:
            raise ValueError(
                f"epsilon = {epsilon:g} is too small for {self.name} at n = {n}: it needs classes "
                f"of at least 3 items, and epsilon·n allows {size}"
            )

    def find(self, converted: Relation, context: Context) -> Found:
        converted.check_hubs()
        rule = cut_rule(self.skips, converted.n, context.told["p"], context.told["epsilon"])
        rows, team, seconds = converted.scoring_work(context.jobs)
        thresholds = np.empty((1, converted.n), np.int32)
        find_thresholds(rows, rule, team, seconds, thresholds)
        labels = find_labels(rows[0], thresholds[0], team, seconds)
        return Found(labels, thresholds=thresholds[0], judge=partial(_judge, converted, rule))


def _judge(relation: Relation, rule: Array, truth: Array) -> Judged:
    rows, scratch = relation.rows_against(truth), np.empty((1, relation.n), np.int32)
    return judge_rules(rows, rule, Team(), relation.scoring_seconds, scratch)


@METHODS.add
class Bernstein(CutRule):
    name, skips, rare = "bernstein", False, ("importance",)


@METHODS.add
class Thesis(CutRule):
    name, skips, rare = "thesis", True, ("importance", "splitting")
