"""What the engine asks of a model. It loads no NumPy, as the command's options come from here."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TYPE_CHECKING, Any, ClassVar, Self

from unflip.checks import MAX_ITEMS, whole_number
from unflip.parameters.fields import Parameter, Parameterized, Spec, Table, notation
from unflip.parameters.formulas import uses

if TYPE_CHECKING:
    from unflip.arrays import Array
    from unflip.relations.relation import Relation

MODELS = Table()
N = Parameter(
    "The number of items.",
    "number of items, n",
    partial(whole_number, least=1, most=MAX_ITEMS),
    whole=True,
    formulas=False,
    span=(10, 10**4),
)
T = Parameter("A free parameter, for use in the formulas.", formulas=False)
_USUAL_DEGREE = 20


@dataclass(frozen=True, kw_only=True)
class Model(Parameterized):
    """Everything that decides a sequence of instances.

    The members after `sample` size up the work. Only `trial_work` bears on any result, through
    the default number of trials.
    """

    usual_method: ClassVar[str] = "likelihood"
    measures: ClassVar[tuple[str, ...]] = ()  # that its results keep, beside the usual ones

    n: int = N.field()
    t: float | None = T.field(compare=False)
    seed: int = 0

    def at(self, written: Mapping[str, Any], seed: Any = 0, t_is_used: bool = False) -> Self:
        """With these parameters. `t_is_used` if a method's formula has it."""
        if written.get("n") is None:
            raise ValueError("give the number of items, n (--n)")
        n, t = N.check("n", written["n"]), written.get("t")
        model = self.given(written, n, None if t is None else T.check("t", t))
        if t is not None and not t_is_used and not any(uses(x, "t") for _, x in model.formulas):
            raise ValueError("t is given, but no formula uses it")
        return replace(model, seed=whole_number("seed", seed, 0, 2**128))

    @property
    def told(self) -> dict[str, Any]:
        """What built-in methods may be told, beside a trial's number of classes."""
        return {}

    def check(self) -> None:
        """Refuse, before any work, what cannot be drawn."""

    def sample(self, trial: int, storage: str) -> "tuple[Array, Relation]":
        """A trial's true labels, which count from 0, and its relation."""
        raise NotImplementedError

    def choose_storage(self, storage: str, scored: bool) -> str:
        """`scored` if a cut rule will run. Refuses what will not fit."""
        return storage

    def trial_seconds(self, storage: str) -> float:
        return 1e-6 * (self.n + self.expected_links)

    def trial_bytes(self, storage: str, scored: bool) -> float:
        return 50 * (self.n + self.expected_links)

    @property
    def expected_links(self) -> float:
        return _USUAL_DEGREE * self.n / 2

    @property
    def trial_work(self) -> float:
        """The work of a trial, as the rows that a cut rule would score in that time."""
        return 20 * max(self.expected_links, self.n)

    @property
    def max_classes(self) -> int:
        """Or 0, if only a trial can tell."""
        return 0

    @property
    def complete(self) -> bool:
        """Whether every pair is seen, as far as is known before a trial."""
        return True

    def __str__(self) -> str:
        return describe_model(self.spec)


def describe_model(spec: Spec) -> str:
    others = {key: spec.values[key] for key in spec.changed if key not in ("n", "t")}
    return f"n = {spec.values['n']:,}, {notation(spec.name, others)}"


@dataclass(frozen=True, eq=False)
class Instance:
    """One trial: true classes, noisy relation, and the p and epsilon that a rule is told, if any.

    It keeps its model and number, so `recover` can do with it just what a sweep did.
    """

    labels: "Array"
    relation: "Relation"
    p: float | None = None
    epsilon: float | None = None
    model: Model = field(default=Model(), repr=False)
    trial: int = 0

    @classmethod
    def of(cls, model: Model, trial: int, labels: "Array", relation: "Relation") -> Self:
        return cls(labels, relation, model.told.get("p"), model.told.get("epsilon"), model, trial)

    @property
    def n(self) -> int:
        return self.labels.size

    @property
    def seed(self) -> int:
        return self.model.seed

    @property
    def told(self) -> dict[str, Any]:
        rates = {"p": self.p, "epsilon": self.epsilon}
        return self.model.told | {name: x for name, x in rates.items() if x is not None}

    @property
    def arguments(self) -> dict[str, Any]:
        return self.model.arguments
