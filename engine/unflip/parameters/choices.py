"""A model or a method as a user chooses it: NAME(key=value, ...) or `vary`, with lists."""

import itertools
import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Generic, Self, TypeVar

from unflip.checks import MAX_CELLS
from unflip.parameters.fields import Parameterized
from unflip.parameters.lists import Typed, is_bracketed, split

Kind = TypeVar("Kind", bound=Parameterized)


@dataclass(frozen=True)
class Varied:
    """A name or a callable, and values of its parameters."""

    thing: Any
    written: Mapping[str, Any]


def parse(thing: Any) -> Varied:
    """Text is only split here. Each parameter reads its own value."""
    if isinstance(thing, Varied) or not isinstance(thing, str):
        return thing if isinstance(thing, Varied) else Varied(thing, {})
    if not (match := re.fullmatch(r"\s*([^()]*?)\s*(?:\((.*)\))?\s*", thing, re.DOTALL)):
        raise ValueError(f"cannot read {thing!r}: write NAME or NAME(key=value, ...)")
    written = {}
    for part in split(match[2] or ""):
        key, _, value = map(str.strip, part.partition("="))
        if not key.isidentifier() or not value:
            raise ValueError(
                f"cannot read {part!r} in {thing}: write key=value, with a list in square brackets"
            )
        if key in written:
            raise ValueError(f"{key} is given twice in {thing}")
        written[key] = [Typed(value[1:-1] if is_bracketed(value) else value, key)]
    return Varied(match[1], written)


def merged(written: Mapping[str, Any], more: Mapping[str, Any]) -> dict[str, Any]:
    if twice := written.keys() & more.keys():
        raise ValueError(f"{min(twice)} is given twice")
    return {**written, **more}


def vary(thing: Any, /, **parameters: Any) -> Varied:
    """Set the parameters of a model or a method, as NAME(key=value, ...) does.

    Parameters
    ----------
    thing
        A name, or a callable of your own.
    **parameters
        Each is a value, a formula in n and t, or a list of those. Lists cross.

    Returns
    -------
    What `model` and `method` take.

    Examples
    --------
    >>> rows = unflip.sweep(30, 0.1, method=unflip.vary("editing", effort=[0.1, 0.2]), trials=2)
    >>> [row.effort for row in rows]
    [0.1, 0.2]
    """
    varied = parse(thing)
    return Varied(varied.thing, merged(varied.written, parameters))


@dataclass(frozen=True)
class Choice(Generic[Kind]):
    """A kind of model or method, and what was written for its parameters."""

    kind: Kind
    written: Mapping[str, Any]

    def adding(self, **keywords: Any) -> Self:
        """A keyword that is None is not given."""
        given = {name: value for name, value in keywords.items() if value is not None}
        return replace(self, written=merged(self.written, given))

    def crossed(self, most: float = MAX_CELLS) -> list[Self]:
        """A choice for each combination of the lists. The first parameter changes fastest."""
        lists = {
            name: self.kind.parameter(name).all_values(name, value)
            for name, value in self.written.items()
        }
        names = [name for name in {**self.kind.parameters, **lists} if name in lists][::-1]
        if math.prod(map(len, lists.values())) > most:
            raise ValueError(f"these lists give more cells than the limit of {MAX_CELLS:,}")
        combinations = itertools.product(*(lists[name] for name in names))
        return [replace(self, written=dict(zip(names, x, strict=True))) for x in combinations]


def only(what: str, choices: Sequence[Choice[Kind]]) -> Choice[Kind]:
    """Where one instance is drawn or recovered, there are no lists."""
    if len(choices) > 1:
        raise ValueError(f"give one {what} here, not a list")
    first, *others = choices[0].crossed()
    for name, value in first.written.items():
        if any(each.written[name] is not value for each in others):
            raise ValueError(f"{name} takes one value here: only a sweep or a search takes a list")
    return first
