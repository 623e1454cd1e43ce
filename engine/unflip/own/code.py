"""A user's callable: its name and version, its parameters, its seeding, and how it travels."""

import collections
import contextlib
import functools
import inspect
import random
import sys
import threading
import uuid
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import cloudpickle
import numpy as np

from unflip.arrays import Array
from unflip.own.sources import is_library
from unflip.own.versions import digest, home_module

# Threads take turns with the global generators. The lock is one sweep's, as a trial that is
# abandoned never gives it back.
_generator_locks = collections.defaultdict[str, Any](threading.RLock)
_loaded = functools.lru_cache(maxsize=8)(cloudpickle.loads)  # only what `UserCode` packed
_GATHERING = (inspect.Parameter.VAR_POSITIONAL, inspect.Parameter.VAR_KEYWORD)


@contextlib.contextmanager
def keeping_global_generators() -> Iterator[None]:
    """Leave the caller's random numbers as they were, after users' code has seeded them."""
    states = random.getstate(), np.random.get_state()
    try:
        yield
    finally:
        random.setstate(states[0])
        np.random.set_state(states[1])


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
        {each.name: plain(each.default) for each in named if each.default is not each.empty},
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


def _name_for(function: Any) -> str:
    """module:name. Lambdas, closures and wrappers share names, so theirs get a digest too."""
    module = getattr(function, "__module__", "")
    name = getattr(function, "__qualname__", "callable")
    if inspect.isfunction(function) and getattr(sys.modules.get(module), name, None) is function:
        return f"{module}:{name}"
    return f"{module}:{name}#{_version(function)[1:9]}"


def _version(function: Any) -> str:
    """The letter keeps it text in a spreadsheet."""
    stated = getattr(function, "unflip_version", None)
    return f"x{digest(function)}" if stated is None else f"v{stated}"


class UserCode:
    """It travels as bytes and is loaded when called, so that a worker that cannot import it
    reports that as its error. `first` counts the arguments that it gets by place."""

    def __init__(self, function: Callable[..., Any], name: str | None, first: int) -> None:
        self._function: Any = function
        self._packed, self._token = b"", uuid.uuid4().hex
        self.name, self.version = name or _name_for(function), _version(function)
        self.states_version = getattr(function, "unflip_version", None) is not None
        self.signature = _signature(function, first)

    def pack(self, whole: bool) -> None:
        """Get ready to travel, or raise. `whole` takes along the state of the user's own module."""
        module = home_module(self._function)
        if whole and module and not is_library(module):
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
        function = _loaded(self._packed) if self._function is None else self._function
        keywords = dict(keywords)
        placed = [keywords.pop(name) for name in self.signature.by_place if name in keywords]
        if key is None:
            return function(*first, *placed, **keywords)
        with _generator_locks[self._token]:
            random.seed(int(key[0]))
            np.random.seed(int(key[1]) >> 32)
            return function(*first, *placed, **keywords)
