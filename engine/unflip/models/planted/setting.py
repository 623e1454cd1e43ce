"""A setting of the model, from users' parameters."""

import math
import numbers
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple, TypedDict

import numpy as np

from unflip.arrays import Array
from unflip.checks import MAX_ITEMS, positive_number, whole_number
from unflip.models.planted.rates import Noise, make_noise
from unflip.models.planted.sizes import (
    DEFAULT_EPSILON,
    MAX_FIXED_CLASSES,
    check_epsilon_fits,
    check_two_classes_fit,
    min_class_size,
    proportions,
    scale_sizes,
)
from unflip.parameters.formulas import evaluate, probability, uses

DEFAULT_P = "1/n"


class Model(TypedDict, total=False):
    """The keywords that describe a setting, beside n, p and epsilon."""

    sizes: Any
    classes: Any
    p_in: Any
    p_out: Any
    seen: Any
    t: Any
    seed: int


class Formulas(NamedTuple):
    """What the user wrote for each parameter, or '' for one that was not given."""

    p: str = ""
    p_in: str = ""
    p_out: str = ""
    seen: str = ""
    classes: str = ""


@dataclass(frozen=True)
class Setting:
    """Everything that decides a sequence of instances, and the epsilon that a rule is told."""

    n: int
    noise: Noise
    epsilon: float
    shares: tuple[int, ...]
    seed: int
    formulas: Formulas = field(default=Formulas(), compare=False)
    t: float | None = field(default=None, compare=False)

    @property
    def p(self) -> float:
        """The flip probability that a method is told: with two rates, the larger."""
        return max(self.noise.missed, self.noise.p_out)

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

    @cached_property
    def inside_shares(self) -> tuple[float, float]:
        """The least and the largest share of pairs that a partition has inside its classes."""
        n, small, pairs = self.n, self.min_class_size, max(self.n * (self.n - 1), 1)
        if self.shares:
            share = float(self.fixed_sizes @ (self.fixed_sizes - 1.0)) / pairs
            return share, share
        return (n / self.max_classes - 1) * n / pairs, 1 - 2 * small * (n - small) / pairs

    @cached_property
    def flip_share(self) -> float:
        """The expected share of pairs that are flips, for the partition that has most."""
        inside, across = self.noise.flip_rates
        if inside == across:
            return across
        return across + max(share * (inside - across) for share in self.inside_shares)

    @property
    def expected_flips(self) -> float:
        return self.flip_share * self.n * (self.n - 1) / 2

    def __str__(self) -> str:
        return f"n = {self.n:,}, {self.noise}"


def _make_shares(n: int, t: float | None, sizes: Any, classes: Any) -> tuple[int, ...]:
    if classes is None:
        return proportions(sizes)
    if sizes is not None:
        raise ValueError("give sizes or classes, not both")
    if isinstance(classes, str):
        varies, classes = (
            uses(classes, "n") or uses(classes, "t"),
            evaluate(classes, n, t, "classes"),
        )
        classes = math.floor(classes + 0.5) if varies and math.isfinite(classes) else classes
    return (1,) * whole_number("classes", classes, 1, MAX_FIXED_CLASSES)


def _as_written(value: Any) -> str:
    if value is None:
        return ""
    return "".join(value.split()) if isinstance(value, str) else repr(float(value) + 0.0)


def make_setting(
    n: Any,
    p: Any = None,
    epsilon: Any = None,
    *,
    sizes: Any = None,
    classes: Any = None,
    p_in: Any = None,
    p_out: Any = None,
    seen: Any = None,
    t: Any = None,
    seed: Any = 0,
    **unknown: Any,
) -> Setting:
    """Check users' parameters, work out their formulas, and fill in p and epsilon."""
    if unknown:
        raise TypeError(f"there is no parameter called {min(unknown)!r}")
    n = whole_number("n", n, 1, MAX_ITEMS)
    if t is not None:
        if not isinstance(t, numbers.Real) or not math.isfinite(t):
            raise ValueError(f"t must be a number, not {t!r}")
        if not any(uses(formula, "t") for formula in (p, p_in, p_out, seen, classes)):
            raise ValueError("t is given, but no formula uses it")
        t = float(t)
    p = DEFAULT_P if p is None and p_in is None and p_out is None else p
    noise, shares = make_noise(n, p, p_in, p_out, t), _make_shares(n, t, sizes, classes)
    if seen is not None:
        noise = replace(noise, seen=probability("seen", seen, n, t))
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
    varying = classes if uses(classes, "n") or uses(classes, "t") else None
    formulas = Formulas(*map(_as_written, (p, p_in, p_out, seen, varying)))
    return Setting(n, noise, epsilon, shares, whole_number("seed", seed, 0, 2**128), formulas, t)
