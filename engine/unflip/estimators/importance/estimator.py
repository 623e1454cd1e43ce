"""Importance sampling as an estimator: its settings, its limits, and when to doubt it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from unflip.analysis.intervals import skewed_runs_interval
from unflip.analysis.measures import ERRORS, FAILURE_RATE
from unflip.checks import whole_number
from unflip.estimators.base import Cost, Summary, Work
from unflip.estimators.plain.estimator import Plain
from unflip.estimators.runs import ByRuns, make_run, under_the_law
from unflip.estimators.totals import Run, Totals
from unflip.jit.team import Team
from unflip.memory import require_memory
from unflip.methods.base import Method
from unflip.methods.cuts.method import Thesis
from unflip.models.base import Model
from unflip.models.planted.setting import Setting, make_setting, require_planted
from unflip.theory.law import is_quiet_regime, law_parts, log_law

MAX_N = 10**5
MAX_CLASSES = 1000
_ASTRAY = 30  # a run that is this many times under the mean has missed what the others found
_TRIALS_A_RUN = 30_000  # its cost, very roughly, in plain trials
_LONE = "a class of one item fails together with others, which the stars do not cover"


def _has_lone_item(setting: Setting) -> bool:
    return int(setting.fixed_sizes.min() if setting.shares else setting.min_class_size) < 2


def _needs_stars(method: Method, setting: Setting) -> bool:
    """Unless quiet classes are so much likelier that no error could show them."""
    if not isinstance(method, Thesis) or log_law(method, setting) is None:
        return True
    stars, quiet = law_parts(method, setting)
    return stars > quiet - 10


@dataclass(frozen=True)
class Importance(ByRuns):
    """`population` is the number of weighted instances in a run, after its search for modes."""

    population: int = 2000

    name = "importance"
    version = 2
    usual_n = (60, 100, 200, 400)

    def __post_init__(self) -> None:
        object.__setattr__(
            self, "population", whole_number("population", self.population, 20, 10**6)
        )

    def check(self, method: Method, model: Model) -> None:
        setting = require_planted(self.name, model)
        if isinstance(method, Thesis) and (method.arguments or not is_quiet_regime(setting)):
            raise ValueError(
                "importance is sound for thesis only at one rate with "
                "0 < np ≤ 1, told the true p and epsilon. Elsewhere, use splitting"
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
        if setting.n > MAX_N and _needs_stars(method, setting):
            raise ValueError(f"importance is limited to n = {MAX_N:,}, and n = {setting.n:,}")
        require_memory(
            4 * setting.n * setting.max_classes + 400 * self.population, f"importance at {setting}"
        )

    def is_quick(self, method: Method, model: Model) -> bool:
        return model.n <= (
            400 if _needs_stars(method, require_planted(self.name, model)) else 10**4
        )

    def usual_trials(self, model: Model, methods: tuple[Method, ...]) -> int:
        return 8

    def cost(self, work: Work) -> Cost:
        trial, setting = Plain().cost(work), require_planted(self.name, work.model)
        searches = any(_needs_stars(method, setting) for method in work.methods)
        trials = _TRIALS_A_RUN if searches else 5 * self._quiet_draws(setting)
        need = trial.bytes + 4 * work.model.n * work.model.max_classes + 400 * self.population
        return Cost(trials * trial.seconds, need, trial.in_python)

    def warm_up(self, work: Work) -> None:
        from unflip.estimators.importance.quiet import Quiet
        from unflip.estimators.importance.tilting import Tilting

        for method in work.methods:
            if isinstance(method, Thesis):
                (run := Quiet(method, make_setting(20), 0, Team())).estimate_quiet(1)
                run.estimate_plainly(1)
            else:
                setting = require_planted(self.name, work.model)
                Tilting(method, setting, work.storage, 0, Team()).estimate_plainly(1)

    def _quiet_draws(self, setting: Setting) -> int:
        """Nearly all fail, with nearly the same weight, so few are needed."""
        return max(int(self.population / max(20, setting.n / 100)), self.population // 250, 2)

    def run_once(self, method: Method, setting: Setting, work: Work, team: Team) -> tuple[Run, str]:
        from unflip.estimators.importance.quiet import Quiet
        from unflip.estimators.importance.tilting import Tilting

        draws, logs = self._quiet_draws(setting), np.full(len(ERRORS), -np.inf)
        if isinstance(method, Thesis):
            run: Tilting = (quiet := Quiet(method, setting, work.first, team))
            logs = quiet.estimate_quiet(draws)
        else:
            run = Tilting(method, setting, work.storage, work.first, team)
        if _needs_stars(method, setting):
            logs = np.logaddexp(logs, run.estimate(run.find_modes(), self.population))
        else:
            logs = np.logaddexp(logs, run.estimate_plainly(draws // 4 + 1))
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
            under_the_law(means[FAILURE_RATE][0], method, setting),
        ]
        sound = method and self.name in method.sound_estimators
        return Summary(
            {error: estimate for error, (estimate, _) in means.items()},
            next(filter(None, doubts), ""),
            "" if sound else "may miss a failure of the whole instance",
        )
