"""Trials of several methods on the same instances, each method timed alone."""

import functools
import time
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from unflip.analysis.errors import count_errors
from unflip.methods.table import Hints, Method
from unflip.parallel import Stopped, Team
from unflip.relations.sampling import draw_instance, drawn_relation
from unflip.sweeps.cells import Outcome
from unflip.sweeps.cut_trials import CutTrials


class _Score:
    """One method's errors and times, as a comparison goes on."""

    def __init__(self, method: Method) -> None:
        self.method, self.error = method, ""
        self.errors: list[tuple[int, int]] = []
        self.seconds = self.conversion_seconds = 0.0

    def try_cuts(self, trials: CutTrials, team: Team) -> None:
        start = time.perf_counter()
        self.errors.append(trials.judge(self.method.name, team))
        self.seconds += time.perf_counter() - start

    def try_labels(
        self, trials: CutTrials, convert: Callable[[Method], tuple[object, float]], hints: Hints
    ) -> None:
        method, truth = self.method, trials.draw.labels
        if "classes" in method.told:
            hints = replace(hints, classes=int(np.count_nonzero(trials.draw.sizes)))
        if "truth" in method.told:
            hints = replace(hints, truth=truth)
        converted, conversion = convert(method)
        start = time.perf_counter()
        labels = method.labels(converted, truth.size, hints)
        self.seconds += time.perf_counter() - start
        self.conversion_seconds += conversion
        self.errors.append(count_errors(truth, labels))

    def outcome(self, first: int) -> Outcome:
        errors = np.array(self.errors, np.int64).reshape(-1, 2)
        outcome = Outcome.from_errors(first, errors, self.seconds)
        return outcome._replace(conversion_seconds=self.conversion_seconds, error=self.error)


def _converter(trials: CutTrials) -> Callable[[Method], tuple[object, float]]:
    """For the instance that is drawn. Methods share a conversion, and each is charged for it."""
    relation = drawn_relation(trials.draw)

    @functools.cache
    def converted(convert: Callable[..., object] | None) -> tuple[object, float]:
        start = time.perf_counter()
        return (convert(relation), time.perf_counter() - start) if convert else (relation, 0.0)

    return lambda method: converted(method.convert)


def compare(
    trials: CutTrials, methods: Sequence[Method], first: int, count: int, team: Team
) -> list[Outcome]:
    """A method that goes wrong stops there, and the rest go on."""
    scores = [_Score(method) for method in methods]
    for trial in range(first, first + count):
        team.check()
        draw_instance(trials.draw, trial)
        convert = _converter(trials)
        for score in (score for score in scores if not score.error):
            try:
                if score.method.cuts:
                    score.try_cuts(trials, team)
                else:
                    score.try_labels(trials, convert, Hints((trials.setting.seed, trial), team))
            except Stopped:
                raise
            except (Exception, SystemExit) as error:
                score.error = f"{type(error).__name__}: {error}"
    return [score.outcome(first) for score in scores]
