"""From a user's request to checked tracks of work. Nothing here runs a trial."""

import functools
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from unflip.analysis.measures import ERRORS, Measure
from unflip.checks import MAX_CELLS, listed, one_of
from unflip.estimators.base import Cost, Estimator, Work
from unflip.methods.base import Method
from unflip.methods.cuts.method import CutRule
from unflip.methods.table import find_methods
from unflip.models.base import Model
from unflip.parameters.choices import Choice
from unflip.parameters.formulas import uses
from unflip.relations.costs import STORAGES
from unflip.results.cells import Cell
from unflip.results.columns import check_columns, check_measures
from unflip.sweeps.stopping import Stopping


class Point(NamedTuple):
    """What was written for one cell."""

    model: Choice[Model]
    method: Choice[Method]
    seed: Any
    t_is_used: bool  # by any method of the request

    def make_model(self) -> Model:
        return self.model.kind.at(self.model.written, self.seed, self.t_is_used)

    def make_method(self, model: Model) -> Method:
        return self.method.kind.given(self.method.written, model.n, model.t)


class Task(NamedTuple):
    """One cell to run."""

    method: Method
    model: Model
    estimator: Estimator
    stopping: Stopping
    measures: tuple[Measure, ...] = ()  # beside those that are always kept
    generations: tuple[int, int] = 0, 0  # how often replay found the model, and the method, changed

    @property
    def cell(self) -> Cell:
        cell = Cell.of(self.method, self.model, self.estimator)
        if not any(self.generations):
            return cell
        model, method = (
            replace(spec, version=f"{spec.version}.{count}") if count else spec
            for spec, count in zip((cell.model, cell.method), self.generations, strict=True)
        )
        return replace(cell, model=model, method=method)


class Track(NamedTuple):
    """Cells that run together, on instances that are drawn once."""

    estimator: Estimator
    work: Work  # its first trial, for all the methods
    stopping: Stopping
    cost: Cost
    cells: tuple[Cell, ...]  # one for each method


def cross(models: Sequence[Choice[Model]], method: Any, seed: Any) -> list[list[Point]]:
    """For each combination of a model's lists, a point for each of the methods'."""
    given, grid = None if method is None else find_methods(method), list[list[Point]]()
    for model in models:
        choices = given or find_methods(model.kind.usual_method)
        methods = listed("method", (each for choice in choices for each in choice.crossed()))
        for choice in choices:
            check_columns(model, choice)
        t_is_used = any(uses(value, "t") for each in methods for value in each.written.values())
        for setting in model.crossed((MAX_CELLS - len(grid)) / len(methods)):
            grid.append([Point(setting, each, seed, t_is_used) for each in methods])
    return grid


@functools.lru_cache(maxsize=1024)
def _check_model(model: Model) -> None:
    model.check()


def asked_measures(measures: Iterable[Measure], grid: list[list[Point]]) -> tuple[Measure, ...]:
    """Without the errors, which every estimator gives."""
    asked = tuple(each for each in measures if each.name not in ERRORS)
    for point in (
        (point for points in grid for point in points) if any(x.code for x in asked) else ()
    ):
        check_measures(asked, point.model, point.method)
    return asked


def plan_tracks(tasks: Iterable[Task], storage: Any) -> list[Track]:
    """Check that every task can run, and size up the work."""
    storage = one_of("storage", storage, STORAGES)
    groups: dict[tuple[Any, ...], dict[Cell, Method]] = {}
    distinct: dict[Cell, Task] = {}  # where tasks share a cell, the first holds
    for task in tasks:
        distinct.setdefault(task.cell, task)
    for cell, (method, model, estimator, stopping, measures, _) in distinct.items():
        estimator.check(method, model)
        method.check_model(model)
        # A user's method has a track to itself, so that its crash or hang costs no other cell.
        apart = method if method.own or not estimator.counts_failures else None
        groups.setdefault((model, estimator, stopping, measures, apart), {})[cell] = method
    tracks = []
    for model in dict.fromkeys(task.model for task in distinct.values()):
        _check_model(model)
    for (model, estimator, stopping, measures, _), methods in groups.items():
        scored = any(isinstance(method, CutRule) for method in methods.values())
        work = Work(
            model, tuple(methods.values()), model.choose_storage(storage, scored), measures=measures
        )
        tracks.append(Track(estimator, work, stopping, estimator.cost(work), tuple(methods)))
    return tracks
