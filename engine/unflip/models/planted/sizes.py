"""Class sizes: the smallest allowed, and fixed proportions."""

import itertools
import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import TYPE_CHECKING, Any, NamedTuple

from unflip.checks import positive_number, whole_number
from unflip.parameters.fields import Parameter
from unflip.parameters.lists import is_bracketed, is_quoted, number, split

if TYPE_CHECKING:
    from unflip.arrays import Array

DEFAULT_EPSILON = 0.3
MAX_FIXED_CLASSES = 10**6
_LARGEST_DRAWN = 10**7
_STEEPEST = 20


def min_class_size(n: int, epsilon: float) -> int:
    """ceil(epsilon * n), where 0.07 * 100 counts as 7."""
    return math.ceil(epsilon * n * (1 - 1e-12))


def check_two_classes_fit(n: int, epsilon: float) -> None:
    """Refuse an epsilon that leaves room for only one class."""
    if n < 2 * (size := min_class_size(n, epsilon)):
        raise ValueError(
            f"epsilon = {epsilon:g} is too large: two classes of at least {size} items "
            f"do not fit in n = {n}"
        )


def _is_list(value: Any) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str)


def proportions(sizes: Any) -> tuple[int, ...]:
    """Class proportions in lowest whole terms."""
    if isinstance(sizes, str) and re.fullmatch(r"\d+(x\d{1,6})?(:\d+(x\d{1,6})?){0,99}", sizes):
        sizes = parse_shares(sizes)
    if not _is_list(sizes) or not (sizes := list(sizes)) or any(map(_is_list, sizes)):
        raise ValueError(f"sizes must be a list of proportions, such as [3, 7], not {sizes!r}")
    whole_number("the number of sizes", len(sizes), 1, MAX_FIXED_CLASSES)
    exact = {
        size: Fraction(positive_number("each size", size)).limit_denominator(10**9)
        for size in dict.fromkeys(sizes)
    }
    scale = math.lcm(*(share.denominator for share in exact.values()))
    whole = {size: int(share * scale) for size, share in exact.items()}
    divisor = math.gcd(*whole.values()) or 1
    if min(whole.values()) == 0:
        raise ValueError(f"the size {min(sizes):g} is too small to be a proportion")
    return tuple(whole[size] // divisor for size in sizes)


def scale_sizes(shares: tuple[int, ...], n: int) -> "Array":
    """Class sizes in items, by largest remainder; ties go to the earlier class."""
    import numpy as np  # --help does without it

    total = sum(shares)
    scaled = np.array(shares, dtype=np.int64 if total < 2**32 else object) * n
    sizes = (scaled // total).astype(np.int32)
    sizes[np.argsort(-(scaled % total), kind="stable")[: n - sizes.sum()]] += 1
    return sizes


def check_epsilon_fits(shares: tuple[int, ...], epsilon: float) -> None:
    """Refuse an epsilon above the smallest proportion."""
    if epsilon > (smallest := min(shares) / sum(shares)) * (1 + 1e-12):
        raise ValueError(
            f"epsilon = {epsilon:g} is above the smallest class's proportion, {smallest:g}"
        )


def format_shares(shares: Sequence[int]) -> str:
    """For example '3:7', or '1x10' for ten equal classes."""
    runs = ((share, len(list(run))) for share, run in itertools.groupby(shares))
    return ":".join(
        f"{share}x{count}" if count > 3 else ":".join([str(share)] * count) for share, count in runs
    )


def parse_shares(text: str) -> tuple[int, ...]:
    """The inverse of `format_shares`."""
    runs = (part.partition("x") for part in text.split(":") if part)
    return tuple(int(share) for share, _, count in runs for _ in range(int(count or 1)))


class Power(NamedTuple):
    """Sizes are drawn with chance in proportion to size^-exponent, until the items are placed."""

    exponent: float
    smallest: int
    largest: int

    def __str__(self) -> str:
        return f"power({self.exponent!r}, {self.smallest}, {self.largest})".replace(".0,", ",")


def parse_power(text: Any) -> Power | None:
    """None if it is not power(...)."""
    match = isinstance(text, str) and re.fullmatch(r"power\s*\((.*)\)", text.strip().lower())
    if not match:
        return None
    parts = [part.rpartition("=") for part in split(match[1])]
    given = {
        key.strip() or name: x for name, (key, _, x) in zip(Power._fields, parts, strict=False)
    }
    if len(parts) != 3 or given.keys() != set(Power._fields):
        raise ValueError(f"write power(exponent, smallest, largest), not {text}")
    exponent, smallest, largest = (number(name, given[name]) for name in Power._fields)
    if not abs(exponent) <= _STEEPEST:
        raise ValueError(
            f"the exponent must lie between -{_STEEPEST} and {_STEEPEST}, not {exponent}"
        )
    smallest = whole_number("the smallest size", smallest, 1)
    largest = whole_number("the largest size", largest, smallest, _LARGEST_DRAWN)
    return Power(float(exponent), smallest, largest)


@dataclass(frozen=True)
class Sizes(Parameter):
    """Proportions, held as text. A flat list is one setting's, and colons make no range."""

    formulas: bool = False

    def read(self, text: str, label: str) -> list[Any]:
        parts = [":".join(split(x[1:-1])) if is_bracketed(x) else x for x in split(text)]
        parts = [part[1:-1] if is_quoted(part) else part for part in parts]
        if not any(whole := [bool({":", "(", "x"} & set(part)) for part in parts]):
            parts = [":".join(parts)]
        elif not all(whole):
            raise ValueError(
                f"{label} takes 3,7 for one setting or 1:1,1:3 for several, not {text}"
            )
        return [
            x if "(" in x or "x" in x else [number(label, size) for size in x.split(":")]
            for x in parts
        ]

    def listed(self, name: str, value: Any) -> list[Any]:
        if not _is_list(value):
            return [value]
        sizes = [list(each) if _is_list(each) else each for each in value]
        several = sizes and all(isinstance(each, list | str) for each in sizes)
        return sizes if several else [sizes]

    def resolve(self, name: str, value: Any, n: int, t: float | None = None) -> str:
        return str(power) if (power := parse_power(value)) else format_shares(proportions(value))
