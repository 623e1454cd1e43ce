"""Subset simulation as an estimator: its settings, its limits and its cost."""

from dataclasses import dataclass

from unflip.checks import positive_number, whole_number
from unflip.estimators.base import Cost, Work
from unflip.estimators.runs import ByRuns, make_run
from unflip.estimators.totals import Run
from unflip.jit.team import Team
from unflip.memory import require_memory
from unflip.methods.base import Method
from unflip.methods.cuts.method import CutRule
from unflip.models.base import Model
from unflip.models.planted.noise import flip_capacity
from unflip.models.planted.setting import Setting, make_setting, require_planted

MAX_N = 2000


@dataclass(frozen=True)
class Splitting(ByRuns):
    """How hard each run works: its instances, and a factor on the steps at each stage."""

    population: int = 1000
    mixing: float = 1.0

    name = "splitting"
    version = 2
    usual_n = (40, 60, 80, 100)

    def __post_init__(self) -> None:
        object.__setattr__(
            self, "population", whole_number("population", self.population, 20, 10**7)
        )
        object.__setattr__(self, "mixing", positive_number("mixing", self.mixing))

    def _bytes(self, setting: Setting) -> float:
        return 4 * self.population * (8 * flip_capacity(setting) + 4 * setting.n) + setting.n**2

    def check(self, method: Method, model: Model) -> None:
        setting = require_planted(self.name, model)
        if not isinstance(method, CutRule):
            raise ValueError(f"splitting works for bernstein and thesis, not for {method.name}")
        if not setting.noise.is_symmetric:
            raise ValueError("splitting needs one flip probability, p, and not two rates")
        if setting.max_classes < 2:
            raise ValueError("splitting needs at least two classes")
        if setting.n > MAX_N:
            raise ValueError(f"splitting is limited to n = {MAX_N}, and n = {setting.n:,}")
        require_memory(self._bytes(setting), f"splitting at n = {setting.n}")

    def usual_trials(self, model: Model, methods: tuple[Method, ...]) -> int:
        return 16

    def cost(self, work: Work) -> Cost:
        seconds = 2e-9 * len(work.methods) * self.population * self.mixing * work.model.n**3
        return Cost(seconds, self._bytes(require_planted(self.name, work.model)), in_python=False)

    def warm_up(self, work: Work) -> None:
        Splitting(20).run(work._replace(model=make_setting(24, 0.3)), Team())

    def run_once(self, method: Method, setting: Setting, work: Work, team: Team) -> tuple[Run, str]:
        from unflip.estimators.splitting.descent import split

        assert isinstance(method, CutRule)
        found = split(method, setting, self.population, self.mixing, work.first, team)
        return make_run(found.errors), found.fault
