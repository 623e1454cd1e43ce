"""A user's callable: its name and version, its parameters, its seeding, and how it travels."""

import argparse
import collections
import contextlib
import functools
import importlib
import inspect
import pickle
import sys
import threading
import types
import uuid
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import cloudpickle
import numpy as np

from unflip.arrays import Array
from unflip.own.generators import seed_global_generators
from unflip.own.sources import is_library, source_files
from unflip.own.versions import digest, home_module

# Threads take turns with the global generators. The lock is one sweep's, as a trial that is
# abandoned never gives it back.
_generator_locks = collections.defaultdict[str, Any](threading.RLock)
_loaded = functools.lru_cache(maxsize=8)(cloudpickle.loads)  # only what `UserCode` packed
_GATHERING = (inspect.Parameter.VAR_POSITIONAL, inspect.Parameter.VAR_KEYWORD)


class Signature(NamedTuple):
    """What a callable takes, after the arguments that come first."""

    defaults: dict[str, Any]  # of the parameters that have one
    wanted: tuple[str, ...]  # and the others
    by_place: tuple[str, ...] = ()
    whole: tuple[str, ...] = ()  # annotated as int
    takes_any: bool = True
    wrapped: bool = False  # then its decorator may supply some that are wanted


def _signature(function: Any, first: int) -> Signature:
    try:
        every = list(inspect.signature(function, follow_wrapped=False).parameters.values())
    except (TypeError, ValueError):  # compiled code may not tell
        every = [inspect.Parameter("keywords", inspect.Parameter.VAR_KEYWORD)]
    named = [each for each in every if each.kind not in _GATHERING][first:]
    takes_any = any(each.kind is each.VAR_KEYWORD for each in every)
    if takes_any and not named and hasattr(function, "__wrapped__"):
        return _signature(function.__wrapped__, first)._replace(wrapped=True)
    return Signature(
        {each.name: each.default for each in named if each.default is not each.empty},
        tuple(each.name for each in named if each.default is each.empty),
        tuple(each.name for each in named if each.kind is each.POSITIONAL_ONLY),
        tuple(each.name for each in named if each.annotation in (int, "int")),
        takes_any,
    )


def plain(value: Any) -> Any:
    """A number or text as Python's own type, and anything else as None."""
    value = value.item() if isinstance(value, np.generic) else value
    if isinstance(value, str):
        return str(value)
    return value if isinstance(value, int | float) and value == value else None


def load(what: str, name: str) -> Any:
    """From package.module:function."""
    module, _, function = name.partition(":")
    try:
        return getattr(importlib.import_module(module), function)
    except (Exception, SystemExit) as error:  # importing runs the user's code
        advice = "; leave out .py" * module.endswith(".py")
        raise ValueError(f"cannot load the {what} {name}: {error}{advice}") from error


def _name_for(function: Any) -> str:
    """module:name. Lambdas, closures and wrappers share names, so theirs get a digest too."""
    inner = function.func if isinstance(function, functools.partial) else function
    module = getattr(inner, "__module__", "")
    name = getattr(inner, "__qualname__", type(inner).__qualname__)
    if inspect.isfunction(function) and getattr(sys.modules.get(module), name, None) is function:
        return f"{module}:{name}"
    return f"{module}:{name}#{_version(function)[1:9]}"


def _version(function: Any) -> str:
    """The letter keeps it text in a spreadsheet."""
    stated = getattr(function, "unflip_version", None)
    return f"x{digest(function)}" if stated is None else f"v{stated}"


def _variables(home: Any) -> bytes:
    """The settings in the user's other modules, which a script may have changed since import."""
    kinds = (int, float, str, tuple, list, dict, set, argparse.Namespace, types.SimpleNamespace)
    found = []
    for module in filter(None, map(sys.modules.get, source_files(home).keys() - {home.__name__})):
        for name, value in vars(module).items():
            if isinstance(value, kinds) and not name.startswith("_"):
                with contextlib.suppress(Exception):
                    found.append((module.__name__, name, pickle.dumps(value)))
    return pickle.dumps(sorted(found))


@functools.lru_cache(maxsize=1)
def _set_variables(packed: bytes) -> None:
    for module, name, value in pickle.loads(packed):
        with contextlib.suppress(Exception):  # what it holds may not be here
            setattr(importlib.import_module(module), name, pickle.loads(value))


class UserCode:
    """It travels as bytes and is loaded when called, so that a worker that cannot import it
    reports that as its error. `first` counts the arguments that it gets by place."""

    def __init__(self, function: Callable[..., Any], name: str | None, first: int) -> None:
        self._function: Any = function
        self._packed, self._token = b"", uuid.uuid4().hex
        self.name, self.version = name or _name_for(function), _version(function)
        self.states_version = getattr(function, "unflip_version", None) is not None
        self._first, self._variables = first, b""
        signature = _signature(function, first)  # its defaults may not be able to travel
        defaults = {name: plain(value) for name, value in signature.defaults.items()}
        self.signature = signature._replace(defaults=defaults)

    @property
    def function(self) -> Any:
        if self._function is None:
            if self._variables:
                _set_variables(self._variables)
            return _loaded(self._packed)
        return self._function

    def defaults(self) -> dict[str, Any]:
        return _signature(self.function, self._first).defaults

    def pack(self, whole: bool) -> None:
        """Get ready to travel, or raise. `whole` takes along the state of the user's modules."""
        module = home_module(self._function)
        if whole and module and not is_library(module):
            self._variables = _variables(module)
            with contextlib.suppress(Exception), contextlib.ExitStack() as stack:
                cloudpickle.register_pickle_by_value(module)
                stack.callback(cloudpickle.unregister_pickle_by_value, module)
                self._packed = cloudpickle.dumps(self._function)
                return
        self._packed = cloudpickle.dumps(self._function)

    @property
    def travels_as_bytecode(self) -> bool:
        """Whether it is sent whole, and not by its name. Only the same Python can load that."""
        return b"cloudpickle" in self.__getstate__()["_packed"]

    def __getstate__(self) -> dict[str, Any]:
        packed = self._packed or cloudpickle.dumps(self._function)
        return vars(self) | {"_function": None, "_packed": packed}

    def call(self, first: Sequence[Any], keywords: Mapping[str, Any], key: Array | None) -> Any:
        """With the global generators seeded by the key, if there is one."""
        function, keywords = self.function, dict(keywords)
        placed = [keywords.pop(name) for name in self.signature.by_place if name in keywords]
        if key is None:
            return function(*first, *placed, **keywords)
        with _generator_locks[self._token]:
            seed_global_generators(key)
            return function(*first, *placed, **keywords)
