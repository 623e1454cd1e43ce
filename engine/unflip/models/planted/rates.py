"""The chances of a link, and what follows from them."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from unflip.checks import chance
from unflip.parameters.fields import Parameter

TIED = 1e-9  # votes (see `Noise.vote_weights`) that are this close are equal
_NEVER = 1e-300  # stands for a rate of 0


@dataclass(frozen=True)
class Noise:
    """The chance of a link inside a class and across, and the share of pairs that are seen."""

    p_in: float
    p_out: float
    seen: float = 1.0
    p: float | None = None  # if the rates were given as one flip probability

    @classmethod
    def flipping(cls, p: float, seen: float = 1.0) -> "Noise":
        return cls(1 - p, p, seen, p)

    @property
    def is_symmetric(self) -> bool:
        """Whether links are missed as often as they are invented, but for rounding."""
        return self.p is not None or (
            abs(1 - self.p_in - self.p_out) <= min(2.0**-52, 1e-6 * self.p_out)
        )

    @property
    def missed(self) -> float:
        """The chance that a pair inside a class has no link."""
        return self.p_out if self.is_symmetric else 1 - self.p_in

    @property
    def blocks(self) -> bool:
        """Whether flips are counted from the classes. If those are mostly empty, they are links."""
        return self.seen == 1 and (self.is_symmetric or self.p_in >= 0.5)

    @property
    def flip_rates(self) -> tuple[float, float]:
        """Inside a class, and across. Where pairs go unseen, these are for all that are stored."""
        if self.seen < 1:
            return self.seen, self.seen
        return self.missed if self.blocks else self.p_in, self.p_out

    @cached_property
    def vote_weights(self) -> tuple[float, float, float]:
        """An item's log likelihood for a class is, up to scale, link·(its links) - pair·(size) +
        gap·(its seen non-links). Only one of the last two is used: `gap` if pairs go unseen."""
        if self.p_in == self.p_out:
            return 0.0, 0.0, 0.0
        sign, pair = math.copysign(1, self.p_in - self.p_out), 0.5
        if not self.is_symmetric:
            inside, across, missed, right = (
                math.log(max(rate, _NEVER))
                for rate in (self.p_in, self.p_out, self.missed, 1 - self.p_out)
            )
            pair = (right - missed) / (inside - across + right - missed or 1)
        return (
            (sign, sign * pair, 0.0) if self.seen == 1 else (sign * (1 - pair), 0.0, -sign * pair)
        )

    @property
    def key(self) -> object:
        """What instances depend on."""
        rates = self.p_out if self.is_symmetric else (self.p_in, self.p_out)
        return rates if self.seen == 1 else (rates, "seen", self.seen)

    def __str__(self) -> str:
        seen = f", seen = {self.seen:g}" if self.seen < 1 else ""
        if self.p is not None:
            return f"p = {self.p:g}{seen}"
        return f"p_in = {self.p_in:g}, p_out = {self.p_out:g}{seen}"


def make_noise(n: int, p: Any = None, p_in: Any = None, p_out: Any = None, t: Any = None) -> Noise:
    """From numbers or formulas."""
    probability = Parameter(check=chance).resolve
    if p_in is None and p_out is None:
        return Noise.flipping(probability("p", p, n, t))
    if p is not None:
        raise ValueError("give p, or p_in and p_out, not both: p means p_in = 1 - p and p_out = p")
    if p_in is None or p_out is None:
        raise ValueError(
            f"give both p_in and p_out: {'p_in' if p_in is None else 'p_out'} is missing"
        )
    return Noise(probability("p_in", p_in, n, t), probability("p_out", p_out, n, t))
