"""From a user's request to checked tracks of work. Nothing here runs a trial."""

import itertools
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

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
from unflip.results.columns import check_columns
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
    generation: int = 0  # how often users' code was found to have changed within one version

    @property
    def cell(self) -> Cell:
        cell = Cell.of(self.method, self.model, self.estimator)
        if not self.generation:
            return cell
        owner = "method" if self.method.own else "model"
        spec = getattr(cell, owner)
        return replace(cell, **{owner: replace(spec, version=f"{spec.version}.{self.generation}")})


class Track(NamedTuple):
    """Cells that run together, on instances that are drawn once."""

    estimator: Estimator
    work: Work  # its first trial, for all the methods
    stopping: Stopping
    cost: Cost
    cells: tuple[Cell, ...]  # one for each method


def cross(models: Sequence[Choice[Model]], method: Any, seed: Any) -> list[list[Point]]:
    """For each combination of a model's lists, a point for each of the methods'."""
    choices = find_methods(models[0].kind.usual_method if method is None else method)
    methods = listed("method", (each for choice in choices for each in choice.crossed()))
    settings = [each for x in models for each in x.crossed(MAX_CELLS / len(methods) / len(models))]
    for pair in itertools.product(models, choices):
        check_columns(*pair)
    t_is_used = any(uses(value, "t") for each in methods for value in each.written.values())
    return [[Point(setting, each, seed, t_is_used) for each in methods] for setting in settings]


def plan_tracks(tasks: Iterable[Task], storage: Any) -> list[Track]:
    """Check that every task can run, and size up the work."""
    storage = one_of("storage", storage, STORAGES)
    groups: dict[tuple[Model, Estimator, Stopping, Method | None], dict[Cell, Method]] = {}
    distinct: dict[Cell, Task] = {}  # where tasks share a cell, the first holds
    for task in tasks:
        distinct.setdefault(task.cell, task)
    for cell, (method, model, estimator, stopping, _) in distinct.items():
        estimator.check(method, model)
        method.check_model(model)
        # A user's method has a track to itself, so that its crash or hang costs no other cell.
        apart = method if method.own or not estimator.counts_failures else None
        groups.setdefault((model, estimator, stopping, apart), {})[cell] = method
    tracks = []
    for (model, estimator, stopping, _), methods in groups.items():
        scored = any(isinstance(method, CutRule) for method in methods.values())
        work = Work(model, tuple(methods.values()), model.choose_storage(storage, scored))
        tracks.append(Track(estimator, work, stopping, estimator.cost(work), tuple(methods)))
    return tracks
