"""Trials of several methods on the same instances, each method timed alone."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from unflip.analysis.errors import JUDGED, Judged, judge_labels
from unflip.estimators.plain.solved import FAILED, LEFT, can_solve, solve_trials
from unflip.estimators.plain.workspace import Workspace
from unflip.estimators.totals import Outcome
from unflip.jit.team import Stopped, Team
from unflip.messages import describe_error
from unflip.methods.hints import trial_hints
from unflip.methods.table import Method
from unflip.models.planted.draws import draw_instance, drawn_relation
from unflip.relations.labels import renumber
from unflip.relations.relation import Relation

Converted = dict[Callable[[Relation], Any] | None, tuple[Any, float]]


class Contender:
    """One method on the instances of a workspace, and the time that it has taken."""

    def __init__(self, method: Method, space: Workspace, team: Team) -> None:
        self.method, self.space, self.team = method, space, team
        self.seconds = self.conversion_seconds = 0.0
        self._rule = space.rules([method.name]) if method.cuts else None

    def _convert(self, trial: int, converted: Converted) -> Any:
        """Methods share a conversion, and each is charged for it."""
        if None not in converted:
            converted[None] = (
                drawn_relation(self.space.draw, trial, copy=not self.method.built_in),
                0.0,
            )
        if (convert := self.method.convert) not in converted and convert:
            start = self.team.clock()
            converted[convert] = convert(converted[None][0]), self.team.clock() - start
        self.conversion_seconds += converted[convert][1]
        return converted[convert][0]

    def fails(self, trial: int, converted: Converted, out: Judged) -> bool:
        """Judge the method on the instance that is drawn, into out[0]."""
        space, draw = self.space, self.space.draw
        if self._rule is not None:
            start = self.team.clock()
            out[:1] = space.judge_rules(self._rule, self.team)
            self.seconds += self.team.clock() - start
            return bool(out["wrong_pairs"][0])
        hints = trial_hints(self.method.told, space.setting, trial, draw.labels, self.team)
        relation, start = self._convert(trial, converted), self.team.clock()
        labels = self.method.run(relation, draw.labels.size, hints).labels
        self.seconds += self.team.clock() - start
        return judge_labels(draw.labels, draw.sizes.size, renumber(labels), space.matching, out)


def run_each(
    space: Workspace, methods: Sequence[Method], first: int, count: int, team: Team
) -> list[Outcome]:
    """A method that goes wrong stops there, and the rest go on."""
    contenders = [Contender(method, space, team) for method in methods]
    judged, failed = np.empty((len(methods), count), JUDGED), np.zeros((len(methods), count), bool)
    ends, errors = [count] * len(methods), [""] * len(methods)
    left = np.ones((len(methods), count), bool)
    for each, contender in enumerate(contenders):
        if can_solve(contender.method, space):
            start = team.clock()
            ended = solve_trials(contender.method, space, first, judged[each], team)
            contender.seconds += team.clock() - start
            failed[each], left[each] = ended == FAILED, ended == LEFT
    for index in np.flatnonzero(left.any(axis=0)).tolist():
        team.check()
        draw_instance(space.draw, first + index)
        converted: Converted = {}
        for each, contender in enumerate(contenders):
            try:
                if left[each, index] and not errors[each]:
                    out = judged[each, index:]
                    failed[each, index] = contender.fails(first + index, converted, out)
            except Stopped:
                raise
            except (Exception, SystemExit) as error:
                ends[each], errors[each] = index, describe_error(error)
                failed[each, index:] = False
    judged["trial"] = first + np.arange(count)
    return [
        replace(
            Outcome.measured(space.setting, first, end, rows[wrong], contender.seconds),
            conversion_seconds=contender.conversion_seconds,
            error=error,
        )
        for contender, end, error, rows, wrong in zip(
            contenders, ends, errors, judged, failed, strict=True
        )
    ]
