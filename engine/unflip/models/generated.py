"""Models that draw each instance in Python: a user's generator, or a library's."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from unflip.arrays import Array
from unflip.files.objects import as_relation, is_by_item, labels_of
from unflip.files.options import Options
from unflip.jit.streams import stream_key
from unflip.memory import BYTES_PER_ITEM, require_memory
from unflip.models.base import Model
from unflip.own.code import UserCode
from unflip.own.parameters import Own
from unflip.relations.inputs import is_instance
from unflip.relations.relation import Relation
from unflip.relations.sparse.blocks import check_entries


def _in_order(labels: Any, source: Any, items: Sequence[Any]) -> Any:
    """A list of labels goes by the items' numbers, or by their order if they have names."""
    if is_by_item(labels) or isinstance(items, range) or list(items) == list(range(len(items))):
        return labels
    if set(items) != set(range(len(items))):
        return labels
    if is_instance(source, "pandas", "DataFrame") and np.shape(labels) == (len(items),):
        return np.asarray(labels)[list(items)]
    raise ValueError(
        "its items are numbered out of order, so a list of labels could go by either: "
        "return the labels as a mapping from each item"
    )


@dataclass(frozen=True, kw_only=True)
class Generated(Model):
    def draw(self, key: Array) -> Any:
        """A relation in any form that `recover` takes, and its labels. `key` seeds it."""
        raise NotImplementedError

    def check(self) -> None:
        need = self.trial_bytes("auto", False) + BYTES_PER_ITEM * self.n
        check_entries(2 * int(self.expected_links), f"a trial at {self}", 0)
        require_memory(need, f"a trial at {self}")

    def key(self, trial: int) -> Array:
        """It depends on the seed, the parameters and the trial alone. 2 and 2.0 are alike."""
        values = ((name, x) for name, x in sorted(self.values.items()) if name != "t")
        alike = [(name, float(x) if isinstance(x, int) else x) for name, x in values]
        return stream_key(self.seed, alike, trial)

    def sample(self, trial: int, storage: str) -> tuple[Array, Relation]:
        drawn = self.draw(self.key(trial))
        if not isinstance(drawn, tuple | list) or len(drawn) != 2:
            raise ValueError(
                f"a model must return a relation and its labels, not a {type(drawn).__name__}"
            )
        named = as_relation(drawn[0], Options(storage=storage))
        if named.relation.n != self.n:
            raise ValueError(f"its relation has {named.relation.n:,} items, not n = {self.n:,}")
        labels = labels_of(_in_order(drawn[1], drawn[0], named.items), named.items, "a model")
        if labels.dtype != np.int32 or not 0 == labels.min() <= labels.max() < self.n:
            labels = np.unique(labels, return_inverse=True)[1].astype(np.int32)
        return np.ascontiguousarray(labels), named.relation


@dataclass(frozen=True, kw_only=True)
class OwnModel(Own, Generated):
    """A callable (n, rng, **parameters)."""

    @classmethod
    def of(cls, function: Any, name: str | None) -> Self:
        return cls(code=UserCode(function, name, 2))

    @cached_property
    def arguments(self) -> dict[str, Any]:
        return self.code.defaults() | super().arguments

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "arguments"}

    def given(self, written: Mapping[str, Any], n: int, t: float | None = None) -> Self:
        signature = self.code.signature
        if not signature.wrapped and (missing := set(signature.wanted) - written.keys()):
            raise ValueError(f"{self.name} needs a value of {min(missing)}")
        return super().given(written, n, t)

    def draw(self, key: Array) -> Any:
        return self.code.call((self.n, np.random.default_rng(key)), self.bound, key)
