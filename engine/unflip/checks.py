"""Checks of users' values. Each returns the value in its plain form, or names the cause."""

import importlib.util
import itertools
import numbers
from collections.abc import Callable, Collection, Iterable, Mapping
from typing import Any

MAX_COUNT = 2**62
MAX_CELLS = 10**6
MAX_ITEMS = 2**29  # items, and four keys for each, are indexed in 32 bits
_LARGEST_NUMBER = 1e100


def whole_number(name: str, value: Any, least: int, most: int = MAX_COUNT) -> int:
    """`value` as an int; 1e6 is a whole number too."""
    is_number = isinstance(value, numbers.Real) and not isinstance(value, bool)
    if not is_number or value % 1 != 0:
        raise ValueError(f"{name} must be a whole number, not {value!r}")
    number = int(value)
    if number < least:
        raise ValueError(f"{name} must be at least {least}, not {number}")
    if number > most:
        raise ValueError(f"{name} must be at most {most:,}, not {number:,}")
    return number


def positive_number(name: str, value: Any) -> float:
    """`value` as a float above zero, small enough that its square is one too."""
    if not isinstance(value, numbers.Real) or value <= 0 or value != value:
        raise ValueError(f"{name} must be a number above 0, not {value!r}")
    if not value <= _LARGEST_NUMBER:
        raise ValueError(f"{name} is too large: it must be at most {_LARGEST_NUMBER:g}")
    return float(value)


def finite_number(name: str, value: Any) -> float:
    if not isinstance(value, numbers.Real) or not abs(float(value)) <= _LARGEST_NUMBER:
        raise ValueError(f"{name} must be a number, not {value!r}")
    return float(value) + 0.0  # not -0.0


def chance(name: str, value: Any) -> float:
    if not isinstance(value, numbers.Real):
        raise ValueError(f"{name} must be a number or a formula in n, not {value!r}")
    if not 0 <= float(value) <= 1:
        raise ValueError(f"{name} must lie between 0 and 1, not {value}")
    return float(value) + 0.0


def within(least: float, most: float) -> Callable[[str, Any], float]:
    """A check of a number's range."""

    def check(name: str, value: Any) -> float:
        if not least <= (value := finite_number(name, value)) <= most:
            raise ValueError(f"{name} must lie between {least:g} and {most:g}, not {value:g}")
        return value

    return check


def one_of(name: str, value: Any, choices: Collection[str]) -> str:
    """`value` as one of the choices, in any letter case."""
    if not isinstance(value, str) or value.strip().lower() not in choices:
        raise ValueError(f"unknown {name} {value!r}: choose from {', '.join(choices)}")
    return value.strip().lower()


def listed(name: str, value: Any) -> list[Any]:
    """One value or several, as a list."""
    single = isinstance(value, str | Mapping) or not isinstance(value, Iterable)
    values = [value] if single else list(itertools.islice(value, MAX_CELLS + 1))
    if not values:
        raise ValueError(f"{name} is an empty list")
    return values


def require_extra(user: str, library: str, extra: str) -> None:
    """Refuse what needs a library that is not installed."""
    if importlib.util.find_spec(library) is None:
        raise ValueError(
            f'{user} needs the extra "{extra}": in the unflip folder, run pip install ".[{extra}]"'
        )
