"""Every method by name, and users' own."""

import importlib
import math
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from unflip.arrays import Array
from unflip.checks import require_extra
from unflip.methods import peers
from unflip.methods.cuts.rules import check_told
from unflip.methods.hints import MAX_TOLD_CLASSES, Found, Hints
from unflip.methods.own import OwnMethod, name_for
from unflip.methods.versions import version_of
from unflip.models.planted.rates import Noise
from unflip.models.planted.setting import Setting
from unflip.relations.relation import Relation


@dataclass(frozen=True)
class Method:
    """A way to recover classes. The cut rules have no `find`: they give rows, not labels."""

    name: str
    version: str  # raise it when a seed gives other answers
    find: Callable[[Any, Hints], Any] | None = None
    convert: Callable[[Relation], Any] | None = None  # into a library's own form; timed apart
    library: str = ""
    told: tuple[str, ...] = ()  # the hints that a sweep gives it
    takes: tuple[str, ...] = ()  # more that it can use, if `recover` is given them
    slowness: float = 1.0  # its time over a cut rule's, very roughly
    rare: str = ""  # the estimator of rare errors that is shown to be sound for it
    stars: int = 3  # the items that importance sampling must tilt to make it fail
    solver: Callable[[Any, Noise], Any] | None = None  # from a search's `work`; see `solvers`
    most_classes: float = math.inf  # that it can be told

    @property
    def cuts(self) -> bool:
        return self.find is None

    @property
    def built_in(self) -> bool:
        return self.name in METHODS

    @property
    def denser_inside(self) -> bool:
        """Whether it is known to seek only classes with more links inside than across."""
        return self.built_in and "noise" not in self.told

    def check(self, setting: Setting) -> None:
        """Refuse a setting that it cannot be told."""
        if "p" in self.told or ("noise" in self.told and setting.noise.p is not None):
            check_told(self.name, setting.n, setting.p, setting.epsilon if self.cuts else None)
        self.check_classes(setting.max_classes)
        self.check_seen(setting.noise.seen == 1)

    def check_seen(self, complete: bool) -> None:
        if self.cuts and not complete:
            raise ValueError(
                f"{self.name} would take every unseen pair for a non-link, so it needs all pairs "
                "to be seen: use likelihood, belief or editing"
            )

    def check_classes(self, classes: int) -> None:
        if classes > self.most_classes:
            raise ValueError(
                f"{self.name} keeps a number for each item and class, so it is limited to "
                f"{self.most_classes} classes, not {classes:,}: use likelihood"
            )

    def run(self, converted: Any, n: int, hints: Hints) -> Found:
        """Run the method, and check that its answer is one label for each item."""
        assert self.find is not None
        if isinstance(answer := self.find(converted, hints), Found):
            return answer
        labels = np.asarray(answer)
        if labels.shape != (n,):
            shape = f"shape {labels.shape}" if labels.ndim else f"a {type(answer).__name__}"
            raise ValueError(f"a method must return one label for each of {n} items, not {shape}")
        if labels.dtype.kind == "O":
            labels = np.array(labels.tolist())
        whole = labels.dtype.kind == "f" and np.isfinite(labels).all() and not (labels % 1).any()
        if labels.dtype.kind not in "biuUS" and not whole:
            raise ValueError(
                "a method's labels must be whole numbers or strings, with none missing"
            )
        return Found(labels)


# Imports wait until a method runs, so that a sweep pays only for those it uses.
def _likelihood(relation: Relation, hints: Hints) -> Found:
    from unflip.methods.inference.belief import told_classes
    from unflip.methods.inference.likelihood import most_likely

    if hints.classes:
        return told_classes(relation, hints.classes, hints.seed, hints.team, hints.p)
    return most_likely(relation, hints.seed, hints.team, hints.p)


def _editing(relation: Relation, hints: Hints) -> Array:
    from unflip.methods.search.editing import edit

    return edit(relation, hints.seed, hints.team, hints.effort).labels


def _genie(relation: Relation, hints: Hints) -> Array:
    from unflip.methods.yardsticks import genie

    assert hints.truth is not None and hints.noise is not None
    return genie(relation, hints.truth, hints.noise, hints.seed, hints.team)


def _genie_solver(work: Any, noise: Noise) -> Any:
    from unflip.methods.yardsticks import Genie

    return Genie(work[0], work[1], noise.vote_weights)


def _likelihood_solver(work: Any, noise: Noise) -> Any:
    from unflip.methods.inference.climbing import FirstClimb

    return FirstClimb(*work)


def _pivot(relation: Relation, hints: Hints) -> Array:
    from unflip.methods.yardsticks import pivot

    return pivot(relation)


def _told_classes(
    function: Callable[[Any, int, object], Array], matrix: Any, hints: Hints
) -> Array:
    assert hints.classes is not None
    return function(matrix, hints.classes, hints.seed)


def _seed_only(function: Callable[[Any, object], Array], graph: Any, hints: Hints) -> Array:
    return function(graph, hints.seed)


_GRAPH_PEERS = (peers.leiden, peers.leiden_modularity, peers.louvain, peers.modularity)
_ONE_STAR: dict[str, Any] = {"slowness": 10, "rare": "importance", "stars": 1}
METHODS = {
    method.name: method
    for method in (
        Method("bernstein", "1", told=("p", "epsilon"), rare="importance"),
        Method("thesis", "1", told=("p", "epsilon"), rare="splitting"),
        Method(
            "likelihood",
            "3",
            _likelihood,
            takes=("classes",),
            solver=_likelihood_solver,
            **_ONE_STAR,
        ),
        Method(
            "belief",
            "2",
            _likelihood,
            told=("classes",),
            slowness=10,
            stars=1,
            most_classes=MAX_TOLD_CLASSES,
        ),
        Method("editing", "3", _editing, slowness=1000),
        Method("genie", "1", _genie, told=("noise", "truth"), solver=_genie_solver, **_ONE_STAR),
        Method("pivot", "1", _pivot, slowness=10),
        *(
            Method(
                peer.__name__,
                "2",
                partial(_told_classes, peer),
                peers.to_matrix,
                "sklearn",
                ("classes",),
                slowness=300,
            )
            for peer in (peers.spectral, peers.bethe)
        ),
        *(
            Method(
                peer.__name__.replace("_", "-"),
                "1",
                partial(_seed_only, peer),
                peers.to_graph,
                "igraph",
                slowness=300,
            )
            for peer in _GRAPH_PEERS
        ),
    )
}


def own_method(name: str, function: Any) -> Method:
    """A user's callable from a relation to labels."""
    if not callable(function):
        raise ValueError(f"the method {name!r} is not callable")
    if not isinstance(name, str) or name in METHODS or not re.fullmatch(r"[^\s'](.*\S)?", name):
        raise ValueError(f"{name!r} cannot be the name of your own method")
    own = OwnMethod(name, function)
    told = tuple(each for each in own.asks if each != "rng")
    return Method(name, version_of(function), own, told=told, slowness=300)


def find_method(value: Any) -> Method:
    """A method from its name, from 'package.module:function', or from a callable."""
    if callable(value):
        return own_method(name_for(value), value)
    name = str(value).strip()
    if ":" in name:
        module, _, function = name.partition(":")
        try:
            loaded = getattr(importlib.import_module(module), function)
        except (Exception, SystemExit) as error:  # importing runs the user's code
            advice = "; leave out .py" * module.endswith(".py")
            raise ValueError(f"cannot load the method {name}: {error}{advice}") from error
        return own_method(name, loaded)
    if (method := METHODS.get(name.lower())) is None:
        raise ValueError(
            f"unknown method {value!r}: choose from {', '.join(METHODS)}, "
            "or give your own as package.module:function"
        )
    if method.library:
        require_extra(method.name, method.library, "peers")
    return method
