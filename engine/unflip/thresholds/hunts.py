"""Answering the probes of searches with cells, side by side on a sweep's runner."""

import bisect
import contextlib
import math
from collections.abc import Sequence
from dataclasses import dataclass, field

from unflip.analysis.measures import ERRORS, FAILURE_RATE, Measure, measure_named
from unflip.estimators.base import Estimator
from unflip.estimators.plain.estimator import Plain, quick_trials
from unflip.methods.base import Method, method_column
from unflip.models.base import Model
from unflip.parameters.fields import Parameter, UnknownParameter
from unflip.results.cells import Cell
from unflip.results.columns import by_column, check_columns
from unflip.results.rows import Result
from unflip.sweeps.auto import COMMON, cross_check, rare_estimator
from unflip.sweeps.plan import Point, Task, plan_tracks
from unflip.sweeps.runner import Runner
from unflip.sweeps.stopping import Stopping
from unflip.thresholds.readings import Answer, Probe, Reading, Steps, loss_at, read_row

_FAILURES = 12  # at the target, for an effort of 1
_RARE = 1e-4  # the target under which a rare estimator is used, where there is one
_RAREST_PLAIN = 1e-9
_PILOT_TRIALS = 300
_MOST_RUNS = 100
_PATIENCE = 2  # for one probe, in units of a sweep's usual cell


@dataclass
class Hunt:
    """One search, and the cells that answer its probes."""

    point: Point
    solve: str  # a column
    error: str
    target: float
    measures: tuple[Measure, ...]
    steps: Steps = field(init=False)
    probes: list[Probe] = field(default_factory=list)
    answer: Answer = field(default_factory=Answer)
    rows: dict[Cell, Result] = field(default_factory=dict)
    done: bool = False

    def __post_init__(self) -> None:
        model, method = self.point.model, self.point.method
        keys = {method_column(name): name for name in method.kind.parameters}
        with contextlib.suppress(UnknownParameter):  # it may take any keyword
            method.kind.parameter(self.solve)
            keys.setdefault(method_column(self.solve), self.solve)
        of_method = self.solve in keys and self.solve not in model.kind.parameters
        self._owner, self._key = (
            ("method", keys[self.solve]) if of_method else ("model", self.solve)
        )
        choice = getattr(self.point, self._owner)
        try:
            self.parameter: Parameter = choice.kind.parameter(self._key)
        except UnknownParameter:
            known = by_column(model.kind.parameters, method.kind.parameters)
            raise ValueError(
                f"cannot solve for {self.solve!r}: with {method.kind.name}, choose from "
                + ", ".join(known)
            ) from None
        if self._key in choice.written:
            raise ValueError(
                f"{self.solve} is what is sought, so leave it out; between bounds the search"
            )

    def point_at(self, place: float) -> Point:
        choice = getattr(self.point, self._owner)
        moved = choice.adding(**{self._key: round(place) if self.parameter.whole else place})
        return self.point._replace(**{self._owner: moved})

    def at(self, place: float) -> tuple[Method, Model]:
        model = (point := self.point_at(place)).make_model()
        (method := point.make_method(model)).check_model(model)
        return method, model

    def _rare(self, task: Task) -> Estimator | None:
        wanted = self.error in ERRORS and self.target < _RARE
        return rare_estimator(task.method, task.model) if wanted else None

    def plain_task(self, probe: Probe) -> Task | None:
        """None where the model or the method has no such setting."""
        try:
            task = Task(*self.at(probe.place), Plain(), Stopping(1), self.measures)
        except ValueError:
            return None
        if measure_named(self.error).raw:
            return task._replace(stopping=Stopping(math.ceil(_FAILURES * probe.effort)))
        failures, rate = math.ceil(_FAILURES * probe.effort), loss_at(self.error, self.target)
        rate *= 1 if self.error == FAILURE_RATE else max(task.model.n / 10, 1)  # failures are small
        trials = math.ceil(3 * failures / min(rate, 1))
        if self._rare(task) or rate < _RAREST_PLAIN:
            trials = math.ceil(_PILOT_TRIALS * probe.effort)
        return task._replace(stopping=Stopping(trials, failures))

    def rare_task(self, probe: Probe, row: Result | None) -> Task | None:
        wanted = not self.done and row is not None and row.failure_rate_low <= COMMON
        if not (task := wanted and self.plain_task(probe)) or not (rare := self._rare(task)):
            return None
        runs = min(math.ceil(6 * probe.effort), _MOST_RUNS)
        return task._replace(estimator=rare, stopping=Stopping(runs))

    def _is_dear(self, n: int) -> bool:
        if (task := self.plain_task(Probe(n, 1))) is None:
            return False
        dear = task.stopping.trials > _PATIENCE * quick_trials(task.model, (task.method,))
        return dear or bool(
            (rare := self._rare(task)) and not rare.is_quick(task.method, task.model)
        )

    def affordable_size(self, first: int, last: int) -> int:
        """The largest n at which a probe that meets the target takes seconds."""
        dear = bisect.bisect(range(first, last + 1), False, key=self._is_dear)
        return last if first + dear > last else int(float(f"{first + dear:.2g}"))

    def advance(self, readings: list[Reading | None] | None) -> None:
        try:
            self.probes, self.answer = self.steps.send(readings)  # type: ignore[arg-type]
        except StopIteration as end:
            self.answer, self.done = end.value, True

    def check(self, places: Sequence[float], storage: str) -> None:
        """Refuse a search that could not run, before any file is touched."""
        if not (tasks := [*filter(None, (self.plain_task(Probe(x, 1)) for x in places))]):
            self.at(places[-1])
        check_columns(*self.point_at(places[-1])[:2])
        plan_tracks(tasks[:1], storage)
        raw = measure_named(self.error).raw
        if (
            not raw
            and loss_at(self.error, self.target) < _RAREST_PLAIN
            and not self._rare(tasks[0])
        ):
            raise ValueError(
                f"plain trials cannot see a target of {self.target:g}, and no rare estimator is "
                f"sound for {tasks[0].method.name} in this model"
            )


def _run(runner: Runner, asked: list[tuple[Hunt, Task | None]]) -> list[Result | None]:
    """A search ends if its method goes wrong, and the others go on."""
    rows = iter(runner.run([task for _, task in asked if task]))
    for hunt, task in asked:
        if task and runner.went_wrong(task):
            hunt.answer, hunt.done = Answer(note="the method went wrong"), True
    return [task and next(rows) for _, task in asked]


def run_round(runner: Runner, hunts: list[Hunt]) -> bool:
    """Answer the probes of these searches. Returns whether that was done in full."""
    asked = [(hunt, probe) for hunt in hunts for probe in hunt.probes]
    plain = _run(runner, [(hunt, hunt.plain_task(probe)) for hunt, probe in asked])
    seen = zip(asked, plain, strict=True)
    rare = _run(runner, [(hunt, hunt.rare_task(probe, row)) for (hunt, probe), row in seen])
    readings: dict[int, list[Reading | None]] = {id(hunt): [] for hunt in hunts}
    for (hunt, probe), trials, runs in zip(asked, plain, rare, strict=True):
        hunt.rows |= {row.cell: row for row in (trials, runs) if row}
        best = runs if trials and runs and cross_check(runner, trials, runs) else trials
        reading = read_row(best, probe.place, hunt.error, hunt.target) if best else None
        readings[id(hunt)].append(reading)
    if runner.halted or runner.out_of_time:
        return False
    for hunt in hunts:
        if not hunt.done:
            hunt.advance(readings[id(hunt)])
    return True
