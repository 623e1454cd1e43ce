"""The version of a user's callable: a digest of its source files, and of the values bound to it.

What this cannot see, such as a module's variables or a file that it reads, is found by replay
(`sweeps/replay.py`).
"""

import contextlib
import functools
import hashlib
import inspect
import sys
import uuid
from typing import Any

import numpy as np

from unflip.own.generators import keeping_global_generators
from unflip.own.sources import is_library, sources


def home_module(function: Any) -> Any:
    """The module in which a callable's code was written, or None."""
    while isinstance(function, functools.partial):
        function = function.func
    return inspect.getmodule(inspect.unwrap(function)) or inspect.getmodule(type(function))


def _is_users(module: Any) -> bool:
    return module is not None and not is_library(module)


def _written(code: Any) -> list[Any]:
    """The text of a function or a class: its files, or in a notebook its own lines."""
    if not _is_users(module := inspect.getmodule(code)):
        return [code.__qualname__]
    with contextlib.suppress(OSError, TypeError):
        return [code.__qualname__, sources(module) or inspect.getsource(code)]
    return [code.__qualname__]


def _outline(value: Any, met: tuple[int, ...] = ()) -> Any:
    """A value as plain data. `met` are those that hold it, and which it may hold in turn."""
    if isinstance(value, int | float | str | bytes | None) or id(value) in met:
        return None if id(value) in met else value

    def parts(*values: Any) -> list[Any]:
        return [_outline(each, (*met, id(value))) for each in values]

    if isinstance(value, list | tuple | dict):
        return parts(*value.items() if isinstance(value, dict) else value)
    if isinstance(value, set | frozenset):
        return sorted(parts(*value), key=repr)
    if isinstance(value, functools.partial):
        return parts(value.func, value.args, value.keywords)
    if inspect.ismethod(value):
        return parts(value.__func__, value.__self__)
    if inspect.isfunction(value):
        held = [cell.cell_contents for cell in value.__closure__ or ()]
        module = sys.modules.get(value.__globals__.get("__name__", ""))
        if module and is_library(module):
            return _written(value), parts(*filter(callable, held))  # a library's decorator
        place = list(value.__code__.co_positions())  # lambdas share a name, and may share a line
        return _written(value), place, parts(held, value.__defaults__, value.__kwdefaults__)
    if inspect.isclass(value):
        return [_written(each) for each in value.__mro__]
    if inspect.ismodule(value):
        return sources(value) if _is_users(value) else value.__name__
    if callable(value) and hasattr(value, "__wrapped__"):  # compiled, or cached
        return parts(type(value), value.__wrapped__)
    if not _is_users(inspect.getmodule(type(value))):
        import joblib

        with contextlib.suppress(Exception):  # unless it is a lock, a connection or the like
            return joblib.hash(value)
    state = value.__getstate__()
    if isinstance(state, dict):  # by custom, a name such as `labels_` holds what was fitted
        state = {name: x for name, x in state.items() if not str(name).endswith("_")}
    return parts(type(value), state or None)


def digest(value: Any) -> str:
    try:
        module = home_module(value) if callable(value) else None
        installed = sources(module) if module and not _is_users(module) else None
        with keeping_global_generators():  # SciPy's laws, for one, hold NumPy's
            np.random.seed(0)
            outline = repr((_outline(value), installed))
    except Exception:  # then no saved result may pass for this one's
        outline = uuid.uuid4().hex
    return hashlib.blake2b(outline.encode(), digest_size=6).hexdigest()
