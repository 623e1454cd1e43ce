"""From a user's request to checked tracks of work. Nothing here runs a trial."""

import itertools
import math
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from unflip.checks import MAX_CELLS, listed
from unflip.estimators.base import Cost, Estimator, Work
from unflip.methods.table import Method, find_method, own_method
from unflip.models.planted.costs import choose_storage
from unflip.models.planted.setting import Setting, make_setting
from unflip.models.planted.sizes import sizes_listed
from unflip.results.cells import Cell
from unflip.sweeps.stopping import Stopping

_AXES = (
    "sizes",
    "epsilon",
    "classes",
    "t",
    "seen",
    "p_out",
    "p_in",
    "p",
    "n",
)  # the last is fastest


class Task(NamedTuple):
    """One cell to run."""

    method: Method
    setting: Setting
    estimator: Estimator
    stopping: Stopping

    @property
    def cell(self) -> Cell:
        return Cell.of(self.method, self.setting, self.estimator)


class Track(NamedTuple):
    """Cells that run together, on instances that are drawn once."""

    estimator: Estimator
    work: Work  # its first trial, for all the methods
    stopping: Stopping
    cost: Cost

    @property
    def own(self) -> Method | None:
        """A user's method has a track to itself, so that its crash or hang costs no other cell."""
        return None if self.work.methods[0].built_in else self.work.methods[0]


def find_methods(value: Any) -> tuple[Method, ...]:
    """Names, callables, and mappings from a name to a callable."""
    methods: dict[str, tuple[Any, Method]] = {}
    for entry in listed("method", value):
        for name, source in entry.items() if isinstance(entry, Mapping) else [(None, entry)]:
            method = find_method(source) if name is None else own_method(name, source)
            earlier = methods.setdefault(method.name, (source, method))[0]
            if callable(source) and callable(earlier) and source != earlier:
                raise ValueError(
                    f"two methods are both called {method.name}: name them, as in "
                    "method={'mine': function}"
                )
    if not methods:
        raise ValueError("method is an empty list")
    return tuple(method for _, method in methods.values())


def points(methods: int, **model: Any) -> list[dict[str, Any]]:
    """The keywords of every setting that the model's lists cross to."""
    model["sizes"] = sizes_listed(model.get("sizes"))
    axes = {name: listed(name, model.pop(name, None)) for name in _AXES}
    if (cells := methods * math.prod(map(len, axes.values()))) > MAX_CELLS:
        raise ValueError(f"{cells:,} cells is over the limit of {MAX_CELLS:,}")
    return [
        dict(zip(axes, each, strict=True)) | model for each in itertools.product(*axes.values())
    ]


def grid(methods: int, **model: Any) -> list[Setting]:
    """Those settings. One that two formulas give is listed for each."""
    settings = (make_setting(**point) for point in points(methods, **model))
    return list({(each, each.formulas, each.t): each for each in settings}.values())


def plan_tracks(tasks: Iterable[Task], storage: Any) -> list[Track]:
    """Check that every task can run, and size up the work."""
    groups: dict[tuple[Setting, Estimator, Stopping, str], list[Method]] = {}
    distinct: dict[Cell, Task] = {}  # where tasks share a cell, the first holds
    for task in tasks:
        distinct.setdefault(task.cell, task)
    for method, setting, estimator, stopping in distinct.values():
        estimator.check(method, setting)
        method.check(setting)
        apart = "" if method.built_in and estimator.counts_failures else method.name
        groups.setdefault((setting, estimator, stopping, apart), []).append(method)
    tracks = []
    for (setting, estimator, stopping, _), methods in groups.items():
        scored = any(method.cuts for method in methods)
        work = Work(setting, tuple(methods), choose_storage(setting, storage, scored))
        tracks.append(Track(estimator, work, stopping, estimator.cost(work)))
    return tracks
