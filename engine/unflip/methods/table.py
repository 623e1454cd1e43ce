"""Every method by name, and users' own."""

import importlib
import importlib.util
import inspect
import os
import re
import zlib
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import cloudpickle
import numpy as np

from unflip.arrays import Array
from unflip.methods import peers
from unflip.parallel import Team
from unflip.relations.relation import Relation


@dataclass(frozen=True)
class Hints:
    """What a method may be told, beside the relation."""

    seed: object = 0
    team: Team = field(default_factory=Team)
    p: float | None = None
    classes: int | None = None  # for `spectral`
    truth: Array | None = None  # for `genie`
    effort: float = 1.0


@dataclass(frozen=True)
class Method:
    """A way to recover classes. The cut rules have no `find`: they give rows, not labels."""

    name: str
    find: Callable[[Any, Hints], Any] | None = None
    convert: Callable[[Relation], Any] | None = None  # into a library's own form; timed apart
    library: str = ""
    told: tuple[str, ...] = ()  # what a sweep tells it, of p, epsilon, classes and truth
    slowness: float = 1.0  # its time over a cut rule's, very roughly

    @property
    def cuts(self) -> bool:
        return self.find is None

    @property
    def built_in(self) -> bool:
        return self.name in METHODS

    def labels(self, converted: Any, n: int, hints: Hints) -> Array:
        """Run the method, and check that its answer is one label for each item."""
        assert self.find is not None
        labels = np.asarray(answer := self.find(converted, hints))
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
        return labels


# Imports wait until a method runs, so that a sweep pays only for those it uses.
def _likelihood(relation: Relation, hints: Hints) -> Array:
    from unflip.methods.likelihood import most_likely

    return most_likely(relation, hints.seed, hints.team, hints.p).partition.labels


def _editing(relation: Relation, hints: Hints) -> Array:
    from unflip.methods.editing import edit

    return edit(relation, hints.seed, hints.team, hints.effort).labels


def _genie(relation: Relation, hints: Hints) -> Array:
    from unflip.methods.yardsticks import genie

    if hints.truth is None:
        raise ValueError("genie is told the true classes, so it runs in sweeps only")
    return genie(relation, hints.truth, hints.seed, hints.team)


def _pivot(relation: Relation, hints: Hints) -> Array:
    from unflip.methods.yardsticks import pivot

    return pivot(relation)


def _spectral(matrix: Any, hints: Hints) -> Array:
    if hints.classes is None:
        raise ValueError("spectral must be told the number of classes: give classes (--classes)")
    return peers.spectral(matrix, hints.classes, hints.seed)


def _seed_only(function: Callable[[Any, object], Array], graph: Any, hints: Hints) -> Array:
    return function(graph, hints.seed)


class _Own:
    """A user's callable. It travels as bytes and is loaded when called, so that a scheduler need
    not import it, and a worker that cannot reports that as the method's error."""

    def __init__(self, function: Callable[[Relation], Any] | bytes) -> None:
        self._function = function

    def __call__(self, relation: Relation, hints: Hints) -> Any:
        if isinstance(self._function, bytes):  # made by `__reduce__`, never read from a file
            self._function = cloudpickle.loads(self._function)
        return self._function(relation)  # type: ignore[operator]

    def __reduce__(self) -> tuple[Any, ...]:
        packed = isinstance(self._function, bytes)
        return _Own, (self._function if packed else cloudpickle.dumps(self._function),)


METHODS = {
    method.name: method
    for method in (
        Method("bernstein", told=("p", "epsilon")),
        Method("thesis", told=("p", "epsilon")),
        Method("likelihood", _likelihood, slowness=10),
        Method("editing", _editing, slowness=1000),
        Method("genie", _genie, told=("p", "truth"), slowness=10),
        Method("pivot", _pivot, slowness=10),
        Method("spectral", _spectral, peers.to_matrix, "sklearn", ("classes",), 300),
        *(
            Method(peer.__name__, partial(_seed_only, peer), peers.to_graph, "igraph", slowness=300)
            for peer in (peers.leiden, peers.louvain, peers.modularity)
        ),
    )
}


def own_method(name: str, function: Any) -> Method:
    """A user's callable from a relation to labels."""
    if not callable(function):
        raise ValueError(f"the method {name!r} is not callable")
    if not isinstance(name, str) or name in METHODS or not re.fullmatch(r"[^\s'](.*\S)?", name):
        raise ValueError(f"{name!r} cannot be the name of your own method")
    return Method(name, _Own(function), slowness=300)


def _name_for(function: Any) -> str:
    """Lambdas, closures and the like share names, so theirs get a digest of what they hold."""
    name = f"{getattr(function, '__module__', '')}:{getattr(function, '__qualname__', 'callable')}"
    if inspect.isfunction(function) and "<" not in name:
        return name
    try:
        content = cloudpickle.dumps(function)
    except Exception:  # then no saved result may pass for this method's
        content = os.urandom(8)
    return f"{name}#{zlib.crc32(content):08x}"


def find_method(value: Any) -> Method:
    """A method from its name, from 'package.module:function', or from a callable."""
    if callable(value):
        return own_method(_name_for(value), value)
    name = str(value).strip()
    if ":" in name:
        module, _, function = name.partition(":")
        try:
            return own_method(name, getattr(importlib.import_module(module), function))
        except Exception as error:  # importing runs the user's code
            raise ValueError(f"cannot load the method {name}: {error}") from error
    if (method := METHODS.get(name.lower())) is None:
        raise ValueError(
            f"unknown method {value!r}: choose from {', '.join(METHODS)}, "
            "or give your own as package.module:function"
        )
    if method.library and importlib.util.find_spec(method.library) is None:
        raise ValueError(
            f'{method.name} needs the extra "peers": in the unflip folder, '
            'run pip install ".[peers]"'
        )
    return method
