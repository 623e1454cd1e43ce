"""Trials of several methods on the same instances, each method timed alone."""

import functools
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from unflip.analysis.errors import JUDGED, Judged, judge_labels
from unflip.analysis.measures import Trial
from unflip.arrays import Array
from unflip.estimators.base import Work
from unflip.estimators.plain.sampled import SampledSpace
from unflip.estimators.plain.solved import FAILED, LEFT, solve_trials
from unflip.estimators.plain.workspace import Workspace
from unflip.estimators.totals import FIRST_TRIALS, KEPT_FAILURES, Outcome, fingerprint
from unflip.jit.team import Stopped, Team
from unflip.messages import describe_error
from unflip.methods.base import Context, Method
from unflip.methods.cuts.method import CutRule
from unflip.models.planted.model import Planted
from unflip.relations.labels import renumber
from unflip.relations.relation import Relation

Converted = dict[Callable[[Relation], Any] | None, tuple[Any, float]]
Space = Workspace | SampledSpace


class Contender:
    """One method on the instances of a workspace, and the time that it has taken."""

    def __init__(self, method: Method, space: Space, team: Team) -> None:
        self.method, self.space, self.team = method, space, team
        self.seconds = self.conversion_seconds = 0.0
        self._rule = method.rule(space.model) if isinstance(method, CutRule) else None

    def relation(self, trial: int, converted: Converted) -> Relation:
        if None not in converted:
            converted[None] = self.space.relation(trial, copy=self.method.own), 0.0
        return converted[None][0]

    def labels(self) -> Array:
        """Of the last trial."""
        return self.answer if self._rule is None else renumber(self.space.rule_labels(self.team))

    def _convert(self, trial: int, converted: Converted) -> Any:
        """Methods share a conversion, and each is charged for it."""
        relation = self.relation(trial, converted)
        if (convert := self.method.convert) is Method.convert:
            return relation
        if convert not in converted:
            start = self.team.clock()
            converted[convert] = convert(relation), self.team.clock() - start
        self.conversion_seconds += converted[convert][1]
        return converted[convert][0]

    def fails(self, trial: int, converted: Converted, out: Judged) -> bool:
        """Judge the method on the instance that is drawn, into out[0]. Keeps its `answer`."""
        space, method, team = self.space, self.method, self.team
        told = method.tell(space.model, space.labels)
        complete = space.drawn.complete if isinstance(space, SampledSpace) else space.model.complete
        method.check(space.model.n, told, complete)  # only now is all known
        if self._rule is not None:
            start = team.clock()
            out[:1], self.answer = space.judge_rules(self._rule, team), space.thresholds[0]
            self.seconds += team.clock() - start
            return bool(out["wrong_pairs"][0])
        relation, start = self._convert(trial, converted), team.clock()
        labels = method.find(relation, Context((space.model.seed, trial), team, told)).labels
        self.seconds += team.clock() - start
        self.answer = renumber(labels)
        return judge_labels(space.labels, space.classes, self.answer, space.matching, out)


class _Trials:
    """What one contender makes of a batch. If it goes wrong it stops there."""

    def __init__(self, contender: Contender, work: Work) -> None:
        first, count, self._measures = work.first, work.trials, work.measures
        self._figures = {each.name: np.zeros(count) for each in work.measures if each.of_trial}
        self.contender, self.first, self.end = contender, first, count
        self.judged, self.ends = np.empty(count, JUDGED), np.full(count, LEFT, np.int8)
        self._fingerprints, self._error = dict[int, str](), dict[str, Any]()
        method, space, team = contender.method, contender.space, contender.team
        if isinstance(space, Workspace) and not self._figures:
            start = team.clock()
            solve_trials(method, space, first, self.judged, self.ends, team)
            contender.seconds += team.clock() - start

    def stop(self, index: int, error: BaseException, model_erred: bool = False) -> None:
        if isinstance(error, Stopped):
            raise error
        if index < self.end:
            self.end, self._error = (
                index,
                {"error": describe_error(error), "model_erred": model_erred},
            )

    def _measure(self, index: int, seconds: float, converted: Converted) -> None:
        contender = self.contender
        relation = partial(contender.relation, self.first + index, converted)
        trial = Trial(
            contender.space.labels, contender.labels(), self.judged[index], seconds, relation
        )
        for each in self._measures:
            if each.of_trial:
                self._figures[each.name][index] = each.of_trial(trial)

    def run(self, index: int, converted: Converted) -> None:
        contender, space, trial = self.contender, self.contender.space, self.first + index
        if index < self.end and self.ends[index] == LEFT:
            try:
                before = contender.seconds
                self.ends[index] = failed = contender.fails(trial, converted, self.judged[index:])
                if self._figures:
                    self._measure(index, contender.seconds - before, converted)
            except (Stopped, Exception, SystemExit) as error:
                return self.stop(index, error)
            few = trial < FIRST_TRIALS or (
                failed and len(self._fingerprints) < FIRST_TRIALS + KEPT_FAILURES
            )
            if few and (contender.method.own or space.model.own):
                drawn = [space.drawn.degrees] if isinstance(space, SampledSpace) else []
                self._fingerprints[trial] = (
                    f"{fingerprint(space.labels, *drawn)}/{fingerprint(contender.answer)}"
                )

    def outcome(self) -> Outcome:
        contender, self.judged["trial"] = self.contender, self.first + np.arange(len(self.judged))
        failed = self.judged[: self.end][self.ends[: self.end] == FAILED]
        trials, model = range(self.first, self.first + self.end), contender.space.model
        return replace(
            Outcome.measured(
                model, self._measures, trials, failed, contender.seconds, self._figures
            ),
            conversion_seconds=contender.conversion_seconds,
            fingerprints=self._fingerprints,
            **self._error,
        )


@functools.cache
def _warm_up(method: Method, storage: str, complete: bool) -> None:
    """So that compiling is not timed, where only an instance tells its storage."""
    tiny = Planted().at({"n": 24, "p": 0.3, "seen": None if complete else 0.9})
    run_each(SampledSpace(tiny, storage), Work(tiny, (method,), storage, 0, 2), Team())


def run_each(space: Space, work: Work, team: Team) -> list[Outcome]:
    methods, first = work.methods, work.first
    every = [_Trials(Contender(method, space, team), work) for method in methods]
    for index in np.flatnonzero(np.any([each.ends == LEFT for each in every], axis=0)).tolist():
        team.check()
        if all(each.end <= index for each in every):
            break
        try:
            space.draw_trial(first + index)
        except (Exception, SystemExit) as error:
            for each in every:
                each.stop(index, error, model_erred=True)
            break
        if isinstance(space, SampledSpace) and not isinstance(space.model, Planted):
            for method in (method for method in methods if not method.own):
                _warm_up(type(method)(), space.drawn.storage, space.drawn.complete)
        converted: Converted = {}
        for each in every:
            each.run(index, converted)
    return [each.outcome() for each in every]
