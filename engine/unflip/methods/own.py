"""A user's callable as a method: from a relation to one label for each item."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from unflip.jit.streams import stream_key
from unflip.methods.base import BORROWED, Context, Found, Method
from unflip.models.base import Instance, Model
from unflip.own.code import UserCode
from unflip.own.parameters import Own
from unflip.relations.labels import checked_labels
from unflip.relations.relation import Relation


@dataclass(frozen=True, kw_only=True)
class OwnMethod(Own, Method):
    """It is told each parameter that it names, unless that has a default or a value."""

    slowness = 300
    denser_inside = False

    @classmethod
    def of(cls, function: Any, name: str | None) -> Self:
        return cls(code=UserCode(function, name, 1))

    @property
    def told(self) -> tuple[str, ...]:  # type: ignore[override]
        return tuple(name for name in self.code.signature.wanted if name != "rng")

    def known(self, model: Model | Instance) -> Mapping[str, Any]:
        known = {
            **model.arguments,
            **{name: model.told[name] for name in model.told if name != "noise"},
        }
        return {name: x for name, x in known.items() if name != "truth"}  # which may name a file

    def check(self, n: int, told: Mapping[str, Any], complete: bool) -> None:
        for name in self.told:
            if name not in told and (name in BORROWED or not self.code.signature.wrapped):
                raise ValueError(
                    f"the method {self.name} asks for {name!r}: it can be told classes, rng and "
                    f"the model's parameters. Any other needs a default, or {name}=... in brackets"
                )

    def find(self, converted: Relation, context: Context) -> Found:
        key, told = stream_key(context.seed, "own"), dict(context.told)
        if has_rng := "rng" in self.code.signature.wanted:
            told["rng"] = np.random.default_rng(key)
        answer = self.code.call([converted], told, None if has_rng else key)
        return Found(checked_labels(answer, converted.n, "a method"))
