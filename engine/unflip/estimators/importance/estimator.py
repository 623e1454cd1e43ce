"""Importance sampling as an estimator: its settings, its limits, and when to doubt it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from unflip.analysis.intervals import skewed_runs_interval
from unflip.analysis.measures import ERRORS
from unflip.checks import whole_number
from unflip.estimators.base import Cost, Summary, Work
from unflip.estimators.plain.estimator import Plain
from unflip.estimators.runs import ByRuns, make_run
from unflip.estimators.totals import Run, Totals
from unflip.jit.team import Team
from unflip.memory import require_memory
from unflip.methods.base import Method
from unflip.models.base import Model
from unflip.models.planted.setting import Setting, require_planted

MAX_N = 10**5
MAX_CLASSES = 1000
_ASTRAY = 30  # a run that is this many times under the mean has missed what the others found
_TRIALS_A_RUN = 30_000  # its cost, very roughly, in plain trials
_LONE = "a class of one item fails together with others, which the stars do not cover"


def _has_lone_item(setting: Setting) -> bool:
    return int(setting.fixed_sizes.min() if setting.shares else setting.min_class_size) < 2


@dataclass(frozen=True)
class Importance(ByRuns):
    """`population` is the number of weighted instances in a run, after its search for modes."""

    population: int = 2000

    name = "importance"
    version = 1
    usual_n = (60, 100, 200, 400)
    quick_n = 400

    def __post_init__(self) -> None:
        object.__setattr__(
            self, "population", whole_number("population", self.population, 20, 10**6)
        )

    def check(self, method: Method, model: Model) -> None:
        setting = require_planted(self.name, model)
        if method.rare not in ("", self.name):
            raise ValueError(
                f"importance is not sound for {method.name}, which fails mostly through the whole "
                f"instance and not through a few items: use {method.rare}"
            )
        noise = setting.noise
        if noise.seen < 1:
            raise ValueError("importance needs every pair to be seen")
        if not 0 < min(noise.flip_rates) <= max(noise.flip_rates) < 1 or noise.p_in == noise.p_out:
            raise ValueError(
                f"importance needs two different rates above 0 and below 1, not {noise}"
            )
        if not 2 <= setting.max_classes <= MAX_CLASSES:
            raise ValueError(
                f"importance needs from 2 to {MAX_CLASSES} classes, not {setting.max_classes:,}"
            )
        if _has_lone_item(setting):
            raise ValueError(f"importance needs classes of at least two items: {_LONE}")
        if setting.n > MAX_N:
            raise ValueError(f"importance is limited to n = {MAX_N:,}, and n = {setting.n:,}")
        require_memory(
            4 * setting.n * setting.max_classes + 400 * self.population, f"importance at {setting}"
        )

    def usual_trials(self, model: Model, methods: tuple[Method, ...]) -> int:
        return 8

    def cost(self, work: Work) -> Cost:
        trial = Plain().cost(work)
        need = trial.bytes + 4 * work.model.n * work.model.max_classes + 400 * self.population
        return Cost(_TRIALS_A_RUN * trial.seconds, need, trial.in_python)

    def warm_up(self, work: Work) -> None:
        from unflip.estimators.importance.tilting import Tilting

        for method in work.methods:
            run = Tilting(method, require_planted(self.name, work.model), work.storage, 0, Team())
            run.sample(run.judges.exact, [], [1])

    def run_once(self, method: Method, setting: Setting, work: Work, team: Team) -> tuple[Run, str]:
        from unflip.estimators.importance.tilting import Tilting

        run = Tilting(method, setting, work.storage, work.first, team)
        logs = run.estimate(run.find_modes(), self.population)
        top = logs.max() if logs.max() > -math.inf else 0.0
        return make_run(np.exp(logs - top), top), ""

    def doubt(self, values: Sequence[float]) -> str:
        astray = sum(_ASTRAY * len(values) * value < sum(values) for value in values)
        missed = "some runs missed a way to fail" if 4 * astray > len(values) else ""
        return super().doubt(values) or missed

    def interval(self, values: Sequence[float]) -> tuple[float, float]:
        return skewed_runs_interval(values)

    def estimate(
        self, totals: Totals, n: int, method: Method | None, setting: Setting | None
    ) -> Summary:
        means = {error: self._mean(totals, error) for error in ERRORS}
        doubts = [
            _LONE * bool(setting and _has_lone_item(setting)),
            *(doubt for _, doubt in means.values()),
        ]
        sound = method and method.sound_estimator == self.name
        return Summary(
            {error: estimate for error, (estimate, _) in means.items()},
            next(filter(None, doubts), ""),
            "" if sound else "may miss a failure of the whole instance",
        )
