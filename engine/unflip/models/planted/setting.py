"""The parameters of the planted model, and what follows from them without drawing."""

import contextlib
import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, Self

from unflip.checks import chance, positive_number, whole_number
from unflip.models.base import Model, N, T
from unflip.models.planted.rates import Noise, make_noise
from unflip.models.planted.sizes import (
    DEFAULT_EPSILON,
    MAX_FIXED_CLASSES,
    Power,
    Sizes,
    check_epsilon_fits,
    check_two_classes_fit,
    format_shares,
    min_class_size,
    parse_power,
    parse_shares,
    scale_sizes,
)
from unflip.parameters.fields import Parameter

if TYPE_CHECKING:
    from unflip.arrays import Array

DEFAULT_P = "1/n"
RATES = ("p", "p_in", "p_out", "seen")


@dataclass(frozen=True, kw_only=True)
class Setting(Model):
    """`given` fills in the rates, epsilon and sizes. p is None with two rates."""

    name = "planted"
    usual_method = "bernstein"

    n: int = N.field()
    p: float | None = Parameter(
        "The flip probability, or a formula such as 2*log(n)/n. Default: 1/n.",
        "flip probability, p",
        chance,
        span=(1e-5, 0.499),
    ).field()
    p_in: float = Parameter(
        "In place of p: the chance of a link inside a class.",
        "chance of a link inside a class, p_in",
        chance,
    ).field()
    p_out: float = Parameter(
        "And the chance of a link across classes.", "chance of a link across classes, p_out", chance
    ).field()
    seen: float = Parameter(
        "The chance that a pair is seen at all. Default: 1.", "share of pairs seen", chance
    ).field(1.0)
    t: float | None = T.field(compare=False)
    classes: int | None = Parameter(
        "This many equal classes: a number, or a formula such as sqrt(n).",
        "number of classes, k",
        partial(whole_number, least=1, most=MAX_FIXED_CLASSES),
        whole=True,
    ).field()
    epsilon: float = Parameter(
        "The smallest class's share. Default: 0.3, or that of the fixed sizes.",
        "smallest class's share, ε",
        positive_number,
        formulas=False,
    ).field()
    sizes: str = Sizes(
        "Fixed class proportions, such as 3:7, or power(exponent, smallest, largest)."
    ).field("")

    def given(self, written: Mapping[str, Any], n: int, t: float | None = None) -> Self:
        if all(written.get(name) is None for name in RATES[:3]):
            written = {**written, "p": DEFAULT_P}
        bare = super().given(written, n, t)
        if bare.classes and bare.sizes:
            raise ValueError("give sizes or classes, not both")
        noise = make_noise(n, bare.p, bare.p_in, bare.p_out)
        shares, epsilon = (1,) * bare.classes if bare.classes else bare.shares, bare.epsilon
        if bare.power:
            epsilon = epsilon or whole_number("the smallest size", bare.power.smallest, 1, n) / n
        rates = {
            name: _as_written(written[name]) for name in RATES if written.get(name) is not None
        }
        return replace(
            bare,
            p_in=noise.p_in,
            p_out=noise.p_out,
            epsilon=epsilon if bare.power else _fit_epsilon(n, shares, epsilon),
            classes=len(shares) or None,
            sizes=bare.sizes or format_shares(shares),
            formulas=tuple((rates | dict(bare.formulas)).items()),
        )

    @cached_property
    def noise(self) -> Noise:
        return Noise(self.p_in, self.p_out, self.seen, self.p)

    @cached_property
    def shares(self) -> tuple[int, ...]:
        """The classes' proportions; empty for random partitions."""
        return () if self.power else parse_shares(self.sizes)

    @cached_property
    def power(self) -> Power | None:
        return parse_power(self.sizes)

    @property
    def told_p(self) -> float:
        """The flip probability that a method is told: with two rates, the larger."""
        return max(self.noise.missed, self.p_out)

    @cached_property
    def told(self) -> dict[str, Any]:
        return {
            "p": self.told_p,
            "epsilon": self.epsilon,
            "noise": self.noise,
            "sizes": self.shares,
        }

    @property
    def written(self) -> dict[str, Any]:
        """As `Spec.written`, but with None for what was only filled in."""
        given, shares = dict(self.formulas), self.shares
        derived = [name for name in RATES if name not in given]
        derived += ["epsilon"] * bool(self.power and self.epsilon == self.power.smallest / self.n)
        if shares:
            smallest = int(self.fixed_sizes.min()) / self.n, min(shares) / sum(shares)
            derived += ["epsilon"] * any(math.isclose(self.epsilon, each) for each in smallest)
        return self.spec.written | dict.fromkeys(derived)

    @cached_property
    def fixed_sizes(self) -> "Array":
        """Class sizes in items; empty for random partitions."""
        return scale_sizes(self.shares, self.n)

    @property
    def min_class_size(self) -> int:
        return self.power.smallest if self.power else min_class_size(self.n, self.epsilon)

    @property
    def max_classes(self) -> int:
        if self.power:  # the last is cut to fit
            return -(-self.n // self.power.smallest)
        return len(self.shares) or self.n // self.min_class_size

    @cached_property
    def inside_shares(self) -> tuple[float, float]:
        """The least and the largest share of pairs that a partition has inside its classes."""
        n, small, pairs = self.n, self.min_class_size, max(self.n * (self.n - 1), 1)
        if self.power:
            from unflip.models.planted.power import most_inside_pairs

            return 0.0, most_inside_pairs(self.power, n) / pairs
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

    @property
    def expected_links(self) -> float:
        inside = sum(self.inside_shares) / 2
        return self.n**2 / 2 * (inside * self.p_in + (1 - inside) * self.p_out) * self.seen

    @property
    def trial_work(self) -> float:
        n = self.n
        return min(n * n * (1 + n / 3000) / 80, n * (1 + (n * self.flip_share) ** 2 / 6))

    @property
    def complete(self) -> bool:
        return self.seen == 1

    def __str__(self) -> str:
        return f"n = {self.n:,}, {self.noise}"


def _as_written(value: Any) -> str:
    return "".join(value.split()) if isinstance(value, str) else repr(float(value) + 0.0)


def _fit_epsilon(n: int, shares: tuple[int, ...], epsilon: float | None) -> float:
    if not shares:
        check_two_classes_fit(n, epsilon := epsilon or DEFAULT_EPSILON)
        return epsilon
    if (smallest := int(scale_sizes(shares, n).min())) == 0:
        raise ValueError(f"n = {n} is too small for these sizes: a class would be empty")
    if epsilon is not None:
        check_epsilon_fits(shares, epsilon)
    return smallest / n if epsilon is None or min_class_size(n, epsilon) > smallest else epsilon


def make_setting(
    n: Any, p: Any = None, epsilon: Any = None, seed: Any = 0, **others: Any
) -> Setting:
    """From users' parameters."""
    return Setting().at({"n": n, "p": p, "epsilon": epsilon, **others}, seed)


def moved_setting(written: Mapping[str, Any], **moved: float) -> Setting | None:
    """The setting at other values of some parameters, if the rest make sense there."""
    whole = {name for name, each in Setting().parameters.items() if each.whole}
    there = {**written, **{name: round(x) if name in whole else x for name, x in moved.items()}}
    with contextlib.suppress(ValueError):
        return Setting().at(there, t_is_used=True)
    return None


def require_planted(user: str, model: Model) -> Setting:
    if not isinstance(model, Setting):
        raise ValueError(f"{user} works only with the planted model, and not with {model.name}")
    if model.power:
        raise ValueError(f"{user} needs fixed sizes or epsilon, and not {model.sizes}")
    return model
