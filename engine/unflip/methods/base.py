"""What the engine asks of a method, what a method is told, and what it answers."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar, NamedTuple

import numpy as np

from unflip.analysis.errors import Judged
from unflip.arrays import Array
from unflip.checks import chance, positive_number, whole_number
from unflip.jit.team import Team
from unflip.memory import BYTES_PER_ITEM
from unflip.models.base import Instance, Model
from unflip.models.planted.rates import Noise
from unflip.models.planted.setting import Setting
from unflip.parameters.fields import Parameter, Parameterized, Table
from unflip.relations.dense.packed import packed_bytes
from unflip.relations.relation import Relation

METHODS = Table()
BORROWED = ("p", "epsilon", "classes")  # a method's own values of these stand beside the model's

TOLD_P = Parameter(title="flip probability that the method is told", check=chance)
TOLD_EPSILON = Parameter(title="smallest share that the method is told", check=positive_number)
TOLD_CLASSES = Parameter(
    title="number of classes that the method is told",
    check=partial(whole_number, least=1),
    whole=True,
)
_HOW_TO_TELL = {
    "classes": "the number of classes (--classes)",
    "noise": "the true rates",
    "truth": "classes, so it runs in sweeps only, or on an Instance, of the planted model",
}


def method_column(name: str) -> str:
    """The column of a method's parameter."""
    return f"method_{name}" if name in BORROWED else name


class Context(NamedTuple):
    """All that a method gets beside the relation."""

    seed: object
    team: Team
    told: Mapping[str, Any]
    jobs: int | None = 1  # the threads that it may use, or None for as many as repay


class Found(NamedTuple):
    """What a method answers."""

    labels: Array
    evidence: float | None = None  # log odds against no classes, if not just those of the labels
    confidence: Callable[[], Array] | None = None
    thresholds: Array | None = None  # of a cut rule's rows, which need not form a partition
    judge: Callable[[Array], Judged] | None = None  # those rows, against the truth


@dataclass(frozen=True, kw_only=True)
class Method(Parameterized):
    """A way to recover classes."""

    told: ClassVar[tuple[str, ...]] = ()  # what it must know. A trial tells what it is not given
    slowness: ClassVar[float] = 1.0  # its time over a cut rule's, very roughly
    rare: ClassVar[tuple[str, ...]] = ()  # the rare estimators shown to be sound for it, best first
    stars: ClassVar[int] = 3  # the items that importance sampling must tilt to make it fail
    denser_inside: ClassVar[bool] = True  # whether it seeks only such classes
    by_name: ClassVar[bool] = False  # whether `recover` hands it named items in sorted order

    @staticmethod
    def convert(relation: Relation) -> Any:
        """Into a library's own form. That is timed apart, and shared by the methods of a trial."""
        return relation

    def find(self, converted: Any, context: Context) -> Found:
        raise NotImplementedError

    def solver(self, work: Any, noise: Noise) -> Any:
        """Its kernel over a search's `work`, or None. See `solvers`."""
        return None

    def extra_bytes(self, model: Model, storage: str) -> float:
        """What it needs beside the instance."""
        return BYTES_PER_ITEM * model.n + packed_bytes(model.n) * (storage == "dense")

    @property
    def sound_estimators(self) -> tuple[str, ...]:
        """`rare` were shown to be sound only at the defaults."""
        return () if self.spec.changed else self.rare

    def known(self, model: Model | Instance) -> Mapping[str, Any]:
        """What it may learn of a model."""
        return model.told

    def tell(self, model: Model | Instance | None, truth: Array | None) -> dict[str, Any]:
        """Its own arguments, and the rest of `told`. All else of a trial stays hidden."""
        known = dict(self.known(model)) if model else {}
        if truth is not None and "classes" in self.told:
            known["classes"] = int(np.count_nonzero(np.bincount(truth)))
        return {name: known[name] for name in self.told if name in known} | self.arguments

    def check(self, n: int, told: Mapping[str, Any], complete: bool) -> None:
        """Refuse what it cannot be told, or cannot work on."""
        if not told.keys() >= set(self.told):
            needs = " and ".join(_HOW_TO_TELL.get(name, name) for name in self.told)
            keys = ", ".join(f"{name}=..." for name in self.told if name in self.parameters)
            how = f", as in {self.name}({keys})" if keys else ""
            raise ValueError(
                f"{self.name} must be told {'both ' * (len(self.told) == 2)}{needs}{how}"
            )
        whole_number("classes", told.get("classes", 1), 1, n)
        if told.get("p", 0) >= 0.5:
            raise ValueError(f"{self.name} needs p below 1/2, and p = {told['p']:g} at n = {n}")

    def check_model(self, model: Model) -> None:
        """The same, as far as is known before any trial."""
        truth = np.arange(model.arguments.get("classes", 1) if isinstance(model, Setting) else 1)
        self.check(model.n, self.tell(model, truth), model.complete)
