"""`blocks`: the general block model, perhaps with uneven degrees."""

import contextlib
import functools
import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from unflip.arrays import Array
from unflip.checks import chance, listed, within
from unflip.models.base import MODELS
from unflip.models.block_links import draw_labels, draw_links, draw_weights, expected_links
from unflip.models.generated import Generated
from unflip.models.planted.sizes import Sizes, parse_power, parse_shares, scale_sizes
from unflip.parameters.fields import Parameter, show
from unflip.parameters.lists import is_bracketed, is_quoted, split
from unflip.relations.relation import Relation, from_pairs


def _cells(text: str) -> list[list[str]]:
    """Spaces part the cells, unless they are beside an operator or inside brackets."""
    tight = re.sub(r"\s*([*/^+]|-(?=\s))\s*|(\()\s+|\s+(\))|,\s+", lambda x: x[0].strip(), text)
    return [split(re.sub(r"\s+", ",", row)) for row in re.split(r"[;\n]", tight) if row.strip()]


@dataclass(frozen=True)
class Matrix(Parameter):
    """A symmetric matrix of chances, held as text. Its cells may be formulas."""

    def read(self, text: str, label: str) -> list[Any]:
        if is_quoted(text) and is_bracketed(inner := text[1:-1].strip()):
            text = inner[1:-1]
        if all(map(is_bracketed, parts := split(text))):
            return [";".join(part[1:-1] for part in parts)]
        return [part[1:-1] if is_quoted(part) else part for part in parts]

    def listed(self, name: str, value: Any) -> list[Any]:
        """Rows of values are one matrix."""
        values = listed(name, value)
        texts = ["; ".join(" ".join(map(str, row)) for row in each) for each in _matrices(values)]
        return texts or values

    def tidied(self, formula: str) -> str:
        return "; ".join(map(" ".join, _cells(formula)))

    def resolve(self, name: str, value: Any, n: int, t: float | None = None) -> str:
        cells = _cells(str(value))
        if not cells or any(len(row) != len(cells) for row in cells):
            raise ValueError(
                f'{name} must be a square matrix, such as "8/n 1/n; 1/n 5/n", not {show(value)}'
            )
        rate = functools.cache(
            lambda cell: Parameter(check=chance).resolve("each rate", cell, n, t)
        )
        rates = np.array([[rate(cell) for cell in row] for row in cells])
        for i, j in np.argwhere(~np.isclose(rates, rates.T, rtol=1e-12, atol=0))[:1]:
            raise ValueError(
                f"{name} must be symmetric, but row {i + 1} has {cells[i][j]} in column {j + 1}, "
                f"and row {j + 1} has {cells[j][i]} in column {i + 1}"
            )
        return "; ".join(" ".join(map(repr, row)) for row in np.maximum(rates, rates.T).tolist())


def _matrices(values: list[Any]) -> list[Any]:
    """Of nested lists or arrays: one, or several."""
    with contextlib.suppress(ValueError):
        return {2: [values], 3: values}.get(np.ndim(values), [])
    raise ValueError("rates must be a square matrix, and its rows differ in length")


@MODELS.add
class BlockModel(Generated):
    name = "blocks"

    rates: str = Matrix(required=True).field()
    sizes: str = Sizes().field("")
    degree_exponent: float | None = Parameter(
        title="exponent of the degrees", check=within(-20, 20)
    ).field()
    degree_ratio: float = Parameter(title="ratio of the degrees", check=within(1, 1e9)).field(10.0)

    def given(self, written: Mapping[str, Any], n: int, t: float | None = None) -> Self:
        model = super().given(written, n, t)
        classes = model.rates.count(";") + 1
        if (
            parse_power(model.sizes)
            or len(shares := parse_shares(model.sizes) or (1,) * classes) != classes
        ):
            raise ValueError(
                f"rates has {classes} classes, so sizes needs as many parts, not {model.sizes}"
            )
        if written.get("degree_ratio") is not None and model.degree_exponent is None:
            raise ValueError("degree_ratio needs a degree_exponent")
        if scale_sizes(shares, n).min() == 0:
            raise ValueError(f"n = {n} is too small for these sizes: a class would be empty")
        return model if len(set(shares)) > 1 else model.with_values({"sizes": ""}, model.formulas)

    @cached_property
    def _law(self) -> tuple[Array, Array]:
        """The rates, and the sizes of the classes."""
        rates = np.array([row.split() for row in self.rates.split(";")], float)
        return rates, scale_sizes(parse_shares(self.sizes) or (1,) * len(rates), self.n)

    @property
    def expected_links(self) -> float:
        return expected_links(*self._law)

    def draw(self, key: Array) -> tuple[Relation, Array]:
        rates, sizes = self._law
        labels, weights = draw_labels(key, sizes), None
        if self.degree_exponent is not None:
            weights = draw_weights(key, labels, self.degree_exponent, self.degree_ratio)
        return from_pairs(self.n, draw_links(key, labels, rates, weights), guess=False), labels
