"""The parameters of a user's callable, which may be any Python value."""

import contextlib
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

from unflip.checks import listed
from unflip.own.code import UserCode, plain
from unflip.own.versions import digest
from unflip.parameters.fields import Formulas, Parameter, Parameterized
from unflip.parameters.formulas import evaluate, is_formula, varies
from unflip.parameters.lists import is_bracketed, is_quoted, number, split, steps

_WORDS = {"true": True, "false": False, "none": None}
_RANGE = re.compile(r"[-+\d.e/]+(:|\.\.)[-+\d.e/]+:\d+")
_LONGEST_SHOWN = 40


class _Quoted(str):
    """Text that is never a formula."""


def _tidy(value: float) -> float:
    """A step or a formula's value is an int where it can be, as `range` and the like need."""
    return int(value) if abs(value) < 2**53 and value % 1 == 0 else value


@dataclass(frozen=True)
class AnyValue(Parameter):
    def _one(self, text: str, label: str) -> Any:
        if is_bracketed(text):
            return self.read(text[1:-1], label)
        if is_quoted(text):
            return _Quoted(text[1:-1])
        with contextlib.suppress(ValueError):
            return number(label, text)
        if is_formula(text) and not varies(text):
            return evaluate(text, 1, None, label)
        return _WORDS.get(text.lower(), text)

    def read(self, text: str, label: str) -> list[Any]:
        found: list[Any] = []
        for part in split(text):
            if _RANGE.fullmatch(part):
                found += [round(x) if self.whole else _tidy(x) for x in steps(label, part)]
            else:
                found.append(self._one(part, label))
        return found

    def listed(self, name: str, value: Any) -> list[Any]:
        """A matrix, a graph or the like is one value."""
        several = (
            isinstance(value, list | tuple | range | Iterator) or getattr(value, "ndim", 0) == 1
        )
        return listed(name, value) if several else [value]

    def is_formula(self, value: Any) -> bool:
        return type(value) is str and varies(value) and is_formula(value)

    def resolve(self, name: str, value: Any, n: int, t: float | None = None) -> Any:
        if self.is_formula(value):
            return _tidy(super().resolve(name, value, n, t))
        return value if plain(value) is None else plain(value)


def shown(value: Any) -> Any:
    """A value as its column has it. A digest stands for one that has no short and exact text."""
    if (simple := plain(value)) is not None:
        return (
            simple
            if str(simple).isprintable() and str(simple) == str(simple).strip() != ""
            else repr(simple)
        )
    items = value if isinstance(value, list | tuple) else [value]
    exact = all(type(each) in (bool, int, float, str, type(None)) for each in items)
    if exact and len(repr(value)) <= _LONGEST_SHOWN:
        return repr(value)
    return f"{getattr(value, '__name__', type(value).__name__)}#{digest(value)[:8]}"


@dataclass(frozen=True, kw_only=True)
class Own(Parameterized):
    """A model or a method whose parameters are those of a user's callable, beside any fields."""

    own = True

    code: UserCode
    bound: Mapping[str, Any] = field(default_factory=dict, compare=False)
    bound_shown: tuple[tuple[str, Any], ...] = ()

    @property
    def name(self) -> str:  # type: ignore[override]
        return self.code.name

    @property
    def version(self) -> str:  # type: ignore[override]
        return self.code.version

    @property
    def parameters(self) -> Mapping[str, Parameter]:
        declared, signature = super().parameters, self.code.signature
        names = (name for name in (*signature.wanted, *signature.defaults) if name != "rng")
        return {
            **declared,
            **{name: AnyValue(whole=name in signature.whole) for name in names},
            **declared,
        }

    def parameter(self, name: str) -> Parameter:
        unlisted = self.code.signature.takes_any and name not in self.parameters
        return AnyValue() if unlisted else super().parameter(name)

    @property
    def defaults(self) -> dict[str, Any]:
        """Those that are numbers or text are values like any other."""
        defaults = self.code.signature.defaults.items()
        return {name: shown(x) for name, x in defaults if x is not None and name != "rng"}

    @property
    def values(self) -> dict[str, Any]:
        declared = {name: getattr(self, name) for name in super().parameters}
        return {**declared, **self.defaults, **declared, **dict(self.bound_shown)}

    @property
    def arguments(self) -> dict[str, Any]:
        declared = {name: getattr(self, name) for name in super().parameters}
        return {name: x for name, x in declared.items() if x is not None} | dict(self.bound)

    def with_values(self, values: Mapping[str, Any], formulas: Formulas = ()) -> Self:
        declared = {name: x for name, x in values.items() if name in super(Own, self).parameters}
        bound = {name: x for name, x in values.items() if name not in declared}
        texts = tuple((name, shown(bound[name])) for name in reversed(bound))
        return replace(self, formulas=formulas, bound=bound, bound_shown=texts, **declared)
