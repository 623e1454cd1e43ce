"""Models and methods are frozen dataclasses, whose fields are their parameters.

Options, grids, columns, pairing, searches and axes all derive from those fields.
"""

import dataclasses
import functools
import inspect
import math
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Any, ClassVar, Self, TypeVar

from unflip.checks import finite_number, listed
from unflip.parameters.formulas import describe_point, evaluate, varies
from unflip.parameters.lists import Typed, is_quoted, number, split, steps

Formulas = tuple[tuple[str, str], ...]  # what the user wrote, by parameter


_LONGEST_SHOWN = 40


class UnknownParameter(ValueError, TypeError):
    """It is bad input, and in Python also an unexpected keyword."""


@dataclass(frozen=True)
class Parameter:
    """What a field knows of its parameter. This kind takes numbers."""

    help: str = ""
    title: str = ""  # of an axis
    check: Callable[[str, Any], Any] = finite_number  # gives the plain value, or names the cause
    whole: bool = False
    formulas: bool = True  # whether it takes them
    required: bool = False
    span: tuple[float, float] | None = None  # where `threshold` seeks it by default

    def field(self, default: Any = None, compare: bool = True) -> Any:
        return dataclasses.field(default=default, compare=compare, metadata={"parameter": self})

    def read(self, text: str, label: str) -> list[Any]:
        """The values in typed text. Formulas stay text."""
        found: list[Any] = []
        for part in split(text):
            if self.whole and re.fullmatch(r"0\d+", part):
                raise ValueError(
                    f"{label} takes a list, so write numbers without commas, not {text}"
                )
            if ":" in part or ".." in part:
                found += [round(x) if self.whole else x for x in steps(label, part)]
            else:
                part = part[1:-1] if is_quoted(part) else part
                found.append(part if self.formulas else number(label, part))
        return found

    def listed(self, name: str, value: Any) -> list[Any]:
        """The values that a sweep takes in turn."""
        return listed(name, value)

    def all_values(self, name: str, value: Any) -> list[Any]:
        """Of a Python value, or of typed text, which may come in several pieces."""
        if isinstance(value, list) and value and isinstance(value[0], Typed):
            return listed(name, [x for each in value for x in self.read(each.text, each.label)])
        return self.listed(name, value)

    def is_formula(self, value: Any) -> bool:
        return self.formulas and isinstance(value, str)

    def tidied(self, formula: str) -> str:
        return "".join(formula.split())

    def resolve(self, name: str, value: Any, n: int, t: float | None = None) -> Any:
        """One value, worked out and checked."""
        if not self.is_formula(value):
            return self.check(name, value)
        result: Any = evaluate(value, n, t, name)
        if self.whole and varies(value) and math.isfinite(result):
            result = math.floor(result + 0.5)
        try:
            return self.check(name, result)
        except ValueError as error:
            source = f" ({value} at {describe_point(n, t)})" * varies(value)
            raise ValueError(f"{error}{source}") from None


@dataclass(frozen=True)
class Spec:
    """A model or a method as plain data, which is all that a file holds of it."""

    name: str
    version: str
    values: Mapping[str, Any] = field(compare=False)
    formulas: Formulas = field(default=(), compare=False)
    defaults: Mapping[str, Any] = field(default_factory=dict, compare=False)
    _identity: frozenset[tuple[str, Any]] = field(init=False, repr=False)

    def __post_init__(self) -> None:
        deciding = ((key, x) for key, x in self.values.items() if x is not None and key != "t")
        object.__setattr__(self, "_identity", frozenset(deciding))  # t acts only through formulas

    @property
    def written(self) -> dict[str, Any]:
        """The values, but the formula for each that varies."""
        return {**self.values, **{key: text for key, text in self.formulas if varies(text)}}

    @property
    def changed(self) -> dict[str, Any]:
        """Those of `written` that are not at their default."""
        return {key: x for key, x in self.written.items() if x != self.defaults.get(key)}

    def __str__(self) -> str:
        return notation(self.name, self.changed)


def show(value: Any) -> str:
    """A parameter's value, for people."""
    if isinstance(value, bool | str) or not isinstance(value, int | float):
        text = str(value)
        return text if len(text) <= _LONGEST_SHOWN else f"{text[:24]}…{text[-15:]}"
    return f"{value:,}" if isinstance(value, int) else f"{value:g}"


def notation(name: str, values: Mapping[str, Any]) -> str:
    """NAME(key=value, ...)."""
    inside = ", ".join(f"{key}={x if isinstance(x, int) else show(x)}" for key, x in values.items())
    return f"{name}({inside})" if inside else name


@functools.cache
def _declared(kind: Any) -> dict[str, Parameter]:
    """In the order of their last declaration, so that a subclass can place its base's."""
    found = {each.name: each.metadata.get("parameter") for each in fields(kind)}
    names = [name for each in kind.__mro__ for name in reversed(inspect.get_annotations(each))]
    return {name: each for name in reversed(dict.fromkeys(names)) if (each := found.get(name))}


@dataclass(frozen=True, kw_only=True)
class Parameterized:
    """A table holds each kind at its defaults, and `given` makes the one that a cell needs."""

    name: ClassVar[str]
    version: ClassVar[str] = "1"  # raise it when a seed gives other digits
    libraries: ClassVar[tuple[str, ...]] = ()  # of peers, whose releases can change its digits
    own: ClassVar[bool] = False  # whether it runs a user's code

    formulas: Formulas = field(default=(), compare=False, repr=False)

    @property
    def parameters(self) -> Mapping[str, Parameter]:
        return _declared(type(self))  # type: ignore[arg-type]

    def parameter(self, name: str) -> Parameter:
        if name not in self.parameters:
            has = ", ".join(self.parameters) or "none"
            raise UnknownParameter(f"{self.name} has no parameter called {name!r}: it has {has}")
        return self.parameters[name]

    @property
    def values(self) -> dict[str, Any]:
        """As its columns show them."""
        return {name: getattr(self, name) for name in self.parameters}

    @property
    def arguments(self) -> dict[str, Any]:
        """Those that are set, as code takes them."""
        return {name: value for name, value in self.values.items() if value is not None}

    @property
    def defaults(self) -> dict[str, Any]:
        return {name: getattr(type(self), name) for name in _declared(type(self))}  # type: ignore[arg-type]

    @cached_property
    def spec(self) -> Spec:
        return Spec(self.name, self.version, self.values, self.formulas, self.defaults)

    def given(self, written: Mapping[str, Any], n: int, t: float | None = None) -> Self:
        """With these values, or formulas. In a field, None stands for the default."""
        declared, values, formulas = _declared(type(self)), {}, []  # type: ignore[arg-type]
        for name, value in written.items():
            parameter = self.parameter(name)
            if value is not None or name not in declared:
                values[name] = parameter.resolve(name, value, n, t)
                if parameter.is_formula(value) and varies(value):
                    formulas.append((name, parameter.tidied(value)))
        for name, parameter in self.parameters.items():
            if parameter.required and name not in values:
                raise ValueError(f"{self.name} needs a value of {name}")
        return self.with_values(values, tuple(formulas))

    def with_values(self, values: Mapping[str, Any], formulas: Formulas = ()) -> Self:
        """With values that are checked already."""
        return replace(self, formulas=formulas, **values)


Kind = TypeVar("Kind", bound=type[Parameterized])


class Table(dict[str, Any]):
    """The built-in models, or methods, by name."""

    def add(self, kind: Kind) -> Kind:
        """Decorates a class: makes it a frozen dataclass, and lists it."""
        if inspect.get_annotations(kind):  # else it inherits all that it needs
            dataclass(frozen=True, kw_only=True)(kind)
        self[kind.name] = kind()
        return kind

    def stored(
        self, name: str, version: str, values: Mapping[str, Any], formulas: Formulas
    ) -> Spec:
        """What a file says. A parameter that was added since has its default."""
        defaults = self[name].defaults if name in self else {}
        return Spec(name, version, {**defaults, **values}, formulas, defaults)
