"""A cell: one row of the results. It is plain data, so it needs none of the code that made it."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

from unflip.estimators.base import Estimator
from unflip.jit.streams import STREAM_VERSION
from unflip.methods.base import Method, method_column
from unflip.methods.cuts.method import Bernstein
from unflip.methods.table import METHODS
from unflip.models.base import Model, describe_model
from unflip.models.planted.setting import Setting
from unflip.models.table import MODELS
from unflip.parameters.fields import Parameter, Spec
from unflip.results.columns import by_column, parameter_in


@dataclass(frozen=True)
class Cell:
    """Trials are never added across versions of the model, the method or the estimator."""

    model: Spec
    method: Spec
    seed: int
    estimator: Estimator
    estimator_version: int
    stream: int

    @classmethod
    def of(cls, method: Method, model: Model, estimator: Estimator) -> Self:
        """As today's code runs it."""
        return cls(
            model.spec, method.spec, model.seed, estimator, estimator.version, STREAM_VERSION
        )

    def unversioned(self) -> Self:
        model, method = (replace(each, version="") for each in (self.model, self.method))
        return replace(self, model=model, method=method, estimator_version=0, stream=0)

    @cached_property
    def setting(self) -> Setting | None:
        """For theory and the rare estimators, if the model is planted."""
        if self.model.name != Setting.name:
            return None
        return Setting(seed=self.seed).with_values(self.model.values, self.model.formulas)

    @cached_property
    def known_method(self) -> Method | None:
        """If it is built in."""
        kind = METHODS.get(self.method.name)
        return kind and kind.with_values(self.method.values, self.method.formulas)

    @property
    def is_proved(self) -> bool:
        """Whether the theory of `bernstein` holds: it is told the model's own p and epsilon."""
        return bool(self.setting and not self.setting.power) and self.known_method == Bernstein()

    @cached_property
    def parameters(self) -> dict[str, Any]:
        """By column. A method that takes p or the like from the model shows what it is told."""
        method, setting = dict(self.method.values), self.setting
        if setting and self.known_method:
            told = {"classes": setting.classes, **setting.told}
            method |= {x: told[x] for x in self.known_method.told if method.get(x, 0) is None}
        return by_column(self.model.values, method)

    @cached_property
    def method_keys(self) -> list[str]:
        """The method's parameters that have a column."""
        free = self.parameters.keys() - self.model.values.keys()
        return [name for name in self.method.values if method_column(name) in free]

    @cached_property
    def written(self) -> dict[str, Any]:
        """By column, what the user gave: a formula if it varies, a value, or None."""
        return by_column((self.setting or self.model).written, self.method.written)

    def parameter(self, column: str) -> Parameter:
        """What is known of the parameter in this column."""
        return parameter_in(column, MODELS.get(self.model.name), METHODS.get(self.method.name))

    @property
    def place(self) -> str:
        return str(self.setting or describe_model(self.model))

    def __str__(self) -> str:
        return f"{self.method} at {self.place}"
