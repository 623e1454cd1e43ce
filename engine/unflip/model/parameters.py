"""The model's parameters and their checks."""

import math
import numbers
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np

from unflip.arrays import Array
from unflip.model.formulas import evaluate

DEFAULT_EPSILON = 0.3
MAX_ITEMS = 2**29  # items, and four keys for each, are indexed in 32 bits
MAX_FIXED_CLASSES = 10**6
MAX_COUNT = 2**62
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


def one_of(name: str, value: Any, choices: Collection[str]) -> str:
    """`value` as one of the choices, in any letter case."""
    if not isinstance(value, str) or value.strip().lower() not in choices:
        raise ValueError(f"unknown {name} {value!r}: choose from {', '.join(choices)}")
    return value.strip().lower()


def flip_rate(p: Any, n: int) -> float:
    """p, given as a number or a formula in n."""
    if not isinstance(p, str | numbers.Real):
        raise ValueError(f"p must be a number or a formula in n, not {p!r}")
    value = evaluate(p, n) if isinstance(p, str) else float(p)
    if not 0 <= value <= 1:
        source = f" ({p} at n = {n})" if isinstance(p, str) and "n" in p.replace("nan", "") else ""
        raise ValueError(f"p must lie between 0 and 1, not {value:g}{source}")
    return value + 0.0  # not -0.0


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


def check_told(name: str, n: int, p: float, epsilon: float | None = None) -> None:
    """Refuse a p or an epsilon that this method cannot be told."""
    if p >= 0.5:
        raise ValueError(f"{name} needs p below 1/2, and p = {p:g} at n = {n}")
    if epsilon is None:
        return
    check_two_classes_fit(n, epsilon)
    if name == "bernstein" and (size := min_class_size(n, epsilon)) < 3:
        raise ValueError(
            f"epsilon = {epsilon:g} is too small for bernstein at n = {n}: it needs classes "
            f"of at least 3 items, and epsilon·n allows {size}"
        )


def proportions(sizes: Any, classes: Any = None) -> tuple[int, ...]:
    """Class proportions in lowest whole terms; empty for random partitions."""
    if sizes is not None and classes is not None:
        raise ValueError("give sizes or classes, not both")
    if classes is not None:
        return (1,) * whole_number("classes", classes, 1, MAX_FIXED_CLASSES)
    if sizes is None:
        return ()
    if isinstance(sizes, str) or not isinstance(sizes, Iterable) or not (sizes := list(sizes)):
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


def scale_sizes(shares: tuple[int, ...], n: int) -> Array:
    """Class sizes in items, by largest remainder; ties go to the earlier class."""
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


@dataclass(frozen=True)
class Setting:
    """Everything that decides a sequence of instances, and the epsilon that a rule is told."""

    n: int
    p: float
    epsilon: float
    shares: tuple[int, ...]
    seed: int
    formula: str = field(default="", compare=False)

    @cached_property
    def fixed_sizes(self) -> Array:
        """Class sizes in items; empty for random partitions."""
        return scale_sizes(self.shares, self.n) if self.shares else np.zeros(0, np.int32)

    @property
    def min_class_size(self) -> int:
        return min_class_size(self.n, self.epsilon)

    @property
    def max_classes(self) -> int:
        return len(self.shares) or self.n // self.min_class_size

    @property
    def expected_flips(self) -> float:
        return self.p * self.n * (self.n - 1) / 2


def make_setting(
    n: Any, p: Any, epsilon: Any = None, shares: tuple[int, ...] = (), seed: Any = 0
) -> Setting:
    """Check users' parameters and fill in epsilon."""
    n = whole_number("n", n, 1, MAX_ITEMS)
    rate = flip_rate(p, n)
    if epsilon is not None:
        epsilon = positive_number("epsilon", epsilon)
    if shares:
        smallest = int(scale_sizes(shares, n).min())
        if smallest == 0:
            raise ValueError(f"n = {n} is too small for these sizes: a class would be empty")
        if epsilon is not None:
            check_epsilon_fits(shares, epsilon)
        if epsilon is None or min_class_size(n, epsilon) > smallest:
            epsilon = smallest / n
    else:
        epsilon = DEFAULT_EPSILON if epsilon is None else epsilon
        check_two_classes_fit(n, epsilon)
    formula = "".join(p.split()) if isinstance(p, str) else repr(rate)
    return Setting(n, rate, epsilon, shares, whole_number("seed", seed, 0, 2**128), formula)
