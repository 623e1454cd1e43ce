"""What a sweep asks of an estimator."""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any, ClassVar, NamedTuple, Self

from unflip.analysis.measures import MEASURES, Measure
from unflip.estimators.totals import Outcome, Totals
from unflip.jit.team import Team
from unflip.methods.base import Method
from unflip.methods.solvers import MOST_SOLVED
from unflip.models.base import Model
from unflip.models.planted.costs import choose_kernel
from unflip.models.planted.setting import Setting, make_setting
from unflip.own.code import UserCode
from unflip.own.parameters import Own

_SMALLEST = math.ulp(0.0)
_TINY = make_setting(24, 0.3, seen=0.9), make_setting(24, 0.3)


class Work(NamedTuple):
    """Trials first .. first + trials - 1 of some methods, on the same instances."""

    model: Model
    methods: tuple[Method, ...]
    storage: str
    first: int = 0
    trials: int = 1
    measures: tuple[Measure, ...] = ()  # beside those that are always kept

    @property
    def codes(self) -> list[UserCode]:
        """The users' code that it runs."""
        owns = [each.code for each in (self.model, *self.methods) if isinstance(each, Own)]
        return owns + [each.code for each in self.measures if each.code]

    @property
    def tiny(self) -> "Work":
        """Small trials that need the same kernels, of the built-in methods at their defaults."""
        model, kinds = self.model, (type(each) for each in self.methods if not each.own)
        storage = (
            choose_kernel(model, self.storage)[1] if isinstance(model, Setting) else self.storage
        )
        methods = tuple(kind() for kind in dict.fromkeys(kinds))
        ours = tuple(each for each in self.measures if not each.code)
        if model.n > MOST_SOLVED and any(type(x).solver is not Method.solver for x in methods):
            ours += (MEASURES["seconds"],)  # which no solver gives, so the whole method runs
        return Work(_TINY[model.complete], methods, storage, measures=ours)


class Cost(NamedTuple):
    """A guess at one trial of some methods. No result depends on it."""

    seconds: float
    bytes: float
    in_python: bool  # whether it holds the GIL, and so needs processes to run side by side
    shares_rows: bool = False  # whether several threads can work on one trial


class Estimate(NamedTuple):
    """A mean and the ends of its 95% interval, each to be multiplied by 10^power."""

    value: float | None
    low: float
    high: float
    power: int = 0

    def floats(self) -> tuple[float | None, float, float]:
        """What lies below the floats is 0, but an upper end is still an upper bound."""
        if not self.power:
            return self.value, self.low, self.high
        value, low, high = (x and float(f"{x:.20f}e{self.power}") for x in self[:3])
        return value, low or 0.0, max(high or 0.0, _SMALLEST)

    def log10(self) -> tuple[float | None, ...]:
        return tuple(
            None if x is None else math.log10(x) + self.power if x else -math.inf for x in self[:3]
        )


class Summary(NamedTuple):
    """What a cell's totals say."""

    estimates: Mapping[str, Estimate]  # by figure; some may be missing
    doubt: str = ""  # why they cannot be trusted; the row then has the interval 0 to 1
    caveat: str = ""  # what the estimator may not see for this method


@dataclass(frozen=True)
class Estimator(ABC):
    """Its fields are its settings. Rows that differ in them, or in `version`, are never added."""

    name: ClassVar[str]
    version: ClassVar[int]  # raise it when a seed gives other digits
    counts_failures: ClassVar[bool]  # whether a trial is one instance, and not a run of many
    usual_n: ClassVar[tuple[int, ...]]  # of a sweep that names none

    @property
    def unit(self) -> str:
        return "trial" if self.counts_failures else "run"

    @classmethod
    def given(cls, **settings: Any) -> Self:
        """With these settings. One that is None keeps its default."""
        given = {name: value for name, value in settings.items() if value is not None}
        if others := given.keys() - {each.name for each in fields(cls)}:
            raise ValueError(f"{min(others)} is not a setting of the estimator {cls.name}")
        return cls(**given)

    @abstractmethod
    def check(self, method: Method, model: Model) -> None:
        """Refuse, with the cause, what this estimator cannot do."""

    @abstractmethod
    def usual_trials(self, model: Model, methods: tuple[Method, ...]) -> int:
        """The default number of trials. It is the same on every machine."""

    @abstractmethod
    def cost(self, work: Work) -> Cost: ...

    @abstractmethod
    def warm_up(self, work: Work) -> None:
        """Run a piece of this tiny work, so that its kernels are compiled."""

    @abstractmethod
    def run(self, work: Work, team: Team) -> list[Outcome]:
        """An outcome for each method."""

    @abstractmethod
    def estimate(
        self, totals: Totals, n: int, method: Method | None, setting: Setting | None
    ) -> Summary:
        """The method is None unless it is built in, and the setting unless the model is planted."""

    @abstractmethod
    def is_precise(self, totals: Totals, precision: float) -> bool:
        """Whether both ends of the failure rate's interval are within this share of it."""

    def is_quick(self, method: Method, model: Model) -> bool:
        """Whether a cell of a rare estimator takes only seconds."""
        return False

    def trim(self, totals: Totals, outcome: Outcome, precision: float) -> Outcome:
        """The next trials, up to the first one that reaches this precision."""
        return outcome
