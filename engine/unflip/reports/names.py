"""The words that tell one curve from another."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from unflip.methods.base import method_column
from unflip.models.planted.setting import RATES
from unflip.parameters.fields import Spec, notation, show
from unflip.parameters.formulas import uses
from unflip.results.rows import Result

_SIGNS = {"classes": "k", "epsilon": "ε"}


def describe(name: str, value: Any) -> str:
    """For example 'n = 1,000'."""
    return f"{_SIGNS.get(name, name)} = {show(value)}"


def _planted_parts(row: Result, hidden: set[str]) -> dict[str, str]:
    given, setting = row.cell.written, row.cell.setting
    hidden = hidden | ({"p"} if hidden & {"p_in", "p_out"} else set())
    parts = {
        name: "" if name in hidden or given[name] is None else describe(name, given[name])
        for name in (*RATES, "t", "n", "classes")
    }
    uneven = setting and len(set(setting.shares)) > 1
    if not isinstance(given["classes"], str) and ("classes" not in hidden or uneven):
        parts["classes"] = f"sizes {show(row.sizes)}" if row.sizes and "sizes" not in hidden else ""
    return parts


class Naming:
    """What sets a row's curve apart. A parameter at its default is named only if it also varies."""

    def __init__(self, rows: Sequence[Result], axes: tuple[str, ...]) -> None:
        self._axes, self._values = axes, defaultdict[tuple[str, str], set[Any]](set)
        for row in rows:
            for spec in (row.cell.model, row.cell.method):
                for name, value in [*spec.written.items(), ("", spec.version)]:
                    self._values[spec.name, name].add(value)
        self._several_seeds = len({row.seed for row in rows}) > 1
        self._several_models = len({row.model for row in rows}) > 1
        planted = (row for row in rows if row.cell.setting)
        self._chosen = {(x.sizes, x.epsilon) for x in planted if x.cell.written["epsilon"]}

    def epsilon(self, row: Result) -> float | None:
        """None where it follows the smallest class."""
        return (
            row.epsilon if row.cell.setting and (row.sizes, row.epsilon) in self._chosen else None
        )

    def _telling(self, spec: Spec) -> dict[str, Any]:
        varied = (name for name in spec.written if len(self._values[spec.name, name]) > 1)
        return {
            name: spec.written[name] for name in varied if spec.written[name] is not None
        } | spec.changed

    def _version(self, spec: Spec) -> str:
        return f" (version {spec.version})" * (len(self._values[spec.name, ""]) > 1)

    def parts(self, row: Result) -> dict[str, str]:
        model, method, hidden = row.cell.model, row.cell.method, set(self._axes)
        hidden |= {"t"} if any(uses(row.cell.written.get(x), "t") for x in hidden) else set()
        shown = {x: v for x, v in self._telling(method).items() if method_column(x) not in hidden}
        named = self._several_models or not row.cell.setting
        parts = {"method": notation(method.name, shown) + self._version(method)}
        if (held := vars(row).get("held")) and self._values[
            method.name, held.removeprefix("method_")
        ] - {None}:
            parts["method"] += f" (no {held})"  # it stands level beside the same method with it
        parts["model"] = (model.name + self._version(model)) * named
        if row.cell.setting:
            tight = "ε = smallest share" * bool(self._chosen)
            epsilon = describe("epsilon", x) if (x := self.epsilon(row)) else tight
            parts |= _planted_parts(row, hidden) | {"epsilon": epsilon * ("epsilon" not in hidden)}
        else:
            parts |= {
                x: f"{x} = {show(v)}" for x, v in self._telling(model).items() if x not in hidden
            }
        return parts | {"seed": f"seed {row.seed}" * self._several_seeds}
