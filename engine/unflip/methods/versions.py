"""The version of a user's method: a digest of all that can be seen to decide its answers."""

import functools
import inspect
import os
import sys
import sysconfig
import types
from pathlib import Path
from typing import Any

import joblib

_LIBRARIES = tuple(sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib"))
_CONSTANTS = (int, float, complex, str, bytes, tuple, frozenset, type(None))
_CODE = (types.ModuleType, types.FunctionType, type, functools.partial)


def is_library(module: types.ModuleType | None) -> bool:
    """Whether a module is installed, and not one of the user's own files."""
    if module is None or module.__name__ == "__main__":
        return False
    path = getattr(module, "__file__", None)
    return not path or path.startswith(_LIBRARIES) or module.__name__.split(".")[0] == "unflip"


def _source(module: types.ModuleType | None) -> bytes:
    path = Path(getattr(module, "__file__", None) or "")
    return path.read_bytes().replace(b"\r\n", b"\n") if path.is_file() else b""


def _names(code: types.CodeType) -> set[str]:
    inner = (_names(each) for each in code.co_consts if isinstance(each, types.CodeType))
    return set(code.co_names).union(*inner)


class _Outline:
    """Turns code, and the values that it holds, into plain data that can be hashed."""

    def __init__(self, home: types.ModuleType | None) -> None:
        self._home = home  # counts as the user's, even if it is installed
        self._met: dict[int, Any] = {}

    def _is_foreign(self, module: types.ModuleType | None) -> bool:
        return module is not self._home and is_library(module)

    def _function(self, function: Any) -> Any:
        """The code in memory counts beside the source, which may have been edited since."""
        module = sys.modules.get(function.__globals__.get("__name__"))
        held = [each.cell_contents for each in function.__closure__ or ()]
        if self._is_foreign(module):  # a library's decorator may hold the user's function
            return function.__qualname__, self(module), self([*filter(callable, held)])
        scope, has_source = function.__globals__, bool(_source(module))
        used = {
            name: scope[name]
            for name in sorted(_names(function.__code__) & scope.keys() - {"__file__", "__name__"})
            # A module's lists and dictionaries are in its source, and often serve as caches.
            if not has_source
            or isinstance(scope[name], _CONSTANTS)
            or callable(scope[name])
            or isinstance(scope[name], _CODE)
        }
        defaults = function.__defaults__, function.__kwdefaults__
        return self([module, function.__code__, held, defaults, used])

    def _describe(self, value: Any) -> Any:
        if isinstance(value, types.ModuleType):
            return value.__name__ if self._is_foreign(value) else _source(value)
        if isinstance(value, types.CodeType):
            return value.co_code, value.co_names, self(value.co_consts)
        if isinstance(value, types.FunctionType):
            return self._function(value)
        if isinstance(value, functools.partial):
            return self([value.func, value.args, value.keywords])
        if isinstance(value, types.MethodType):
            return self([value.__func__, value.__self__])
        if isinstance(value, type):
            module = sys.modules.get(value.__module__)
            own = [] if self._is_foreign(module) else [*vars(value).values()]
            kept = [
                each for each in own if inspect.isfunction(each) or isinstance(each, _CONSTANTS)
            ]
            return value.__qualname__, self([module, kept, value.__bases__])
        if isinstance(value, list | tuple):
            return [self(each) for each in value]
        if isinstance(value, dict):
            return [(self(key), self(each)) for key, each in value.items()]
        if callable(value) and hasattr(value, "__wrapped__"):  # compiled, or cached
            return self([type(value), value.__wrapped__])
        if hasattr(value, "__dict__") and not self._is_foreign(inspect.getmodule(type(value))):
            return self([type(value), vars(value)])
        try:
            return joblib.hash(value)
        except Exception:  # a lock, a connection or the like
            return self([type(value), getattr(value, "__dict__", None)])

    def __call__(self, value: Any) -> Any:
        if isinstance(value, int | float | str | bytes | None):
            return value
        if id(value) in self._met and not isinstance(value, tuple):
            return self._met[id(value)][0]
        self._met[id(value)] = len(self._met), value  # holding it keeps its id from being reused
        return self._describe(value)


def home_module(function: Any) -> types.ModuleType | None:
    """The module in which a callable's code was written."""
    while isinstance(function, functools.partial):
        function = function.func
    return inspect.getmodule(inspect.unwrap(function)) or inspect.getmodule(type(function))


def version_of(function: Any) -> str:
    """The callable's own `unflip_version`, if it has one. The letter keeps a digest text."""
    if (stated := getattr(function, "unflip_version", None)) is not None:
        return f"v{stated}"
    try:
        outline = repr(_Outline(home_module(function))(function))
    except Exception:  # then no saved result may pass for this method's
        outline = repr(os.urandom(16))
    return f"x{joblib.hash(outline)[:12]}"
