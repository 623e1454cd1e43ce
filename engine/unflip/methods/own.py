"""A user's callable as a method: what it asks to be told, its seeding, and how it travels."""

import collections
import contextlib
import functools
import inspect
import random
import sys
import threading
import uuid
from collections.abc import Callable, Iterator
from typing import Any

import cloudpickle
import numpy as np

from unflip.jit.streams import stream_key
from unflip.methods.hints import Hints
from unflip.methods.versions import home_module, is_library, version_of
from unflip.relations.relation import Relation

ASKABLE = ("classes", "p", "epsilon", "rng")
# Threads take turns with the global generators. The lock is one sweep's, as a trial that is
# abandoned never gives it back.
_generator_locks = collections.defaultdict[str, Any](threading.RLock)
_loaded = functools.lru_cache(maxsize=8)(cloudpickle.loads)  # only what `OwnMethod` packed


def name_for(function: Any) -> str:
    """module:name. Lambdas, closures and wrappers share names, so theirs get their version too."""
    module, name = (
        getattr(function, "__module__", ""),
        getattr(function, "__qualname__", "callable"),
    )
    if inspect.isfunction(function) and getattr(sys.modules.get(module), name, None) is function:
        return f"{module}:{name}"
    return f"{module}:{name}#{version_of(function)[1:9]}"


def _asked(name: str, function: Any) -> list[inspect.Parameter]:
    """The parameters after the relation that have neither a default nor a bound value."""
    try:
        parameters = inspect.signature(function, follow_wrapped=False).parameters.values()
    except (TypeError, ValueError):  # compiled code may not tell
        parameters = None
    gathering = (inspect.Parameter.VAR_POSITIONAL, inspect.Parameter.VAR_KEYWORD)
    own = [each for each in parameters or () if each.kind not in gathering]
    passes_on = parameters is None or any(each.kind is each.VAR_KEYWORD for each in parameters)
    if passes_on and len(own) < 2 and hasattr(function, "__wrapped__"):
        return [each for each in _asked(name, function.__wrapped__) if each.name in ASKABLE]
    asked = [each for each in own[1:] if each.default is each.empty]
    if unknown := [each.name for each in asked if each.name not in ASKABLE]:
        raise ValueError(
            f"the method {name} asks for {unknown[0]!r}: after the relation it can be told "
            f"{', '.join(ASKABLE)}, and any other parameter needs a default"
        )
    return asked


@contextlib.contextmanager
def keeping_global_generators() -> Iterator[None]:
    """Leave the caller's random numbers as they were, after methods have seeded them."""
    states = random.getstate(), np.random.get_state()
    try:
        yield
    finally:
        random.setstate(states[0])
        np.random.set_state(states[1])


class OwnMethod:
    """It travels as bytes and is loaded when called, so that a worker that cannot import it
    reports that as the method's error."""

    def __init__(self, name: str, function: Callable[..., Any]) -> None:
        self._function: Any = function
        self._packed, self._token = b"", uuid.uuid4().hex
        asked = _asked(name, function)
        self.asks = tuple(each.name for each in asked)
        self._by_place = sum(each.kind is each.POSITIONAL_ONLY for each in asked)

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

    def __call__(self, relation: Relation, hints: Hints) -> Any:
        function = _loaded(self._packed) if self._function is None else self._function
        key = stream_key(hints.seed, "own")
        told = {
            name: np.random.default_rng(key) if name == "rng" else getattr(hints, name)
            for name in self.asks
        }
        placed = [told.pop(name) for name in self.asks[: self._by_place]]
        if "rng" in self.asks:
            return function(relation, *placed, **told)
        with _generator_locks[self._token]:
            random.seed(int(key[0]))
            np.random.seed(int(key[1]) >> 32)
            return function(relation, *placed, **told)
