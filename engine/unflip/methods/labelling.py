"""Our methods that answer with labels. Each is imported when it runs, as few sweeps need all."""

from collections.abc import Mapping
from typing import Any, ClassVar

from unflip.arrays import Array
from unflip.checks import positive_number
from unflip.methods.base import (
    METHODS,
    TOLD_CLASSES,
    TOLD_P,
    Context,
    Found,
    Method,
)
from unflip.models.base import Instance, Model
from unflip.models.planted.rates import Noise
from unflip.parameters.fields import Parameter
from unflip.relations.relation import Relation


@METHODS.add
class Likelihood(Method):
    name, version = "likelihood", "5"
    by_name = True
    slowness, stars = 10, 1
    rare: ClassVar[tuple[str, ...]] = ("importance",)

    p: float | None = TOLD_P.field()
    classes: int | None = TOLD_CLASSES.field()

    def find(self, converted: Relation, context: Context) -> Found:
        from unflip.methods.inference.answers import most_likely

        classes = context.told.get("classes", 0)
        return most_likely(converted, context.seed, context.team, self.p, classes)

    def solver(self, work: Any, noise: Noise) -> Any:
        from unflip.methods.inference.climbing import FirstClimb

        return None if self.told or self.arguments else FirstClimb(*work)


@METHODS.add
class Belief(Likelihood):
    name, version, told, rare = "belief", "4", ("classes",), ()


@METHODS.add
class Editing(Method):
    name, version, slowness = "editing", "3", 1000

    effort: float = Parameter(title="effort of editing", check=positive_number).field(1.0)

    def find(self, converted: Relation, context: Context) -> Found:
        from unflip.methods.search.editing import edit

        return Found(edit(converted, context.seed, context.team, self.effort).labels)


@METHODS.add
class Genie(Method):
    name, told, denser_inside = "genie", ("noise", "truth"), False
    slowness, stars, rare = 10, 1, ("importance",)

    def tell(self, model: Model | Instance | None, truth: Array | None) -> dict[str, Any]:
        """No other method is told the truth."""
        return super().tell(model, truth) | ({} if truth is None else {"truth": truth})

    def check(self, n: int, told: Mapping[str, Any], complete: bool) -> None:
        flip = told["noise"].p if "noise" in told else None
        super().check(n, {**told, "p": flip or 0}, complete)

    def find(self, converted: Relation, context: Context) -> Found:
        from unflip.methods.yardsticks import genie

        told = context.told
        return Found(genie(converted, told["truth"], told["noise"], context.seed, context.team))

    def solver(self, work: Any, noise: Noise) -> Any:
        from unflip.methods.yardsticks import GenieSolver

        return GenieSolver(work[0], work[1], noise.vote_weights)


@METHODS.add
class Pivot(Method):
    name, slowness = "pivot", 10

    def find(self, converted: Relation, context: Context) -> Found:
        from unflip.methods.yardsticks import pivot

        return Found(pivot(converted))
