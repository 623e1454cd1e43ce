"""Rows of results, grouped into curves against the parameters that vary."""

import contextlib
import functools
import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

from unflip.analysis.measures import ERRORS, FAILURE_RATE
from unflip.checks import one_of
from unflip.models.planted.setting import Setting, make_setting
from unflip.parameters.formulas import evaluate, uses
from unflip.results.rows import Result
from unflip.theory.critical import critical_p

AXES = {  # each parameter that a figure can run against, and its title
    "n": "number of items, n",
    "p": "flip probability, p",
    "t": "t",
    "p_in": "chance of a link inside a class, p_in",
    "p_out": "chance of a link across classes, p_out",
    "seen": "share of pairs seen",
    "classes": "number of classes, k",
}
RATES = ("p", "p_in", "p_out", "seen")
_critical_p = functools.lru_cache(critical_p)  # a grid has a curve for each n, with the same one


def written(row: Result, name: str) -> Any:
    """What the user gave for a parameter: a formula if it varies, a number, or None."""
    formula = getattr(row, f"{name}_formula", "")
    if uses(formula, "n") or uses(formula, "t"):
        return formula
    return None if name in RATES and not formula else getattr(row, name)


def describe(name: str, value: Any) -> str:
    """For example 'n = 1,000'."""
    text = (
        f"{value:,}"
        if isinstance(value, int)
        else value
        if isinstance(value, str)
        else f"{value:g}"
    )
    return f"{'k' if name == 'classes' else name} = {text}"


@dataclass(frozen=True)
class Curve:
    """One method and setting, over one or two axes. All estimators are on the same curve."""

    axes: tuple[str, ...]
    rows: list[Result]
    parts: dict[str, str]  # what sets it apart, as {"method": "thesis", "p": "p = 1/n", ...}
    epsilon: float | None  # None where it follows the smallest class

    @property
    def x(self) -> str:
        return self.axes[0]

    @property
    def method(self) -> str:
        return self.rows[0].method

    @property
    def shares(self) -> tuple[int, ...]:
        """Empty if they are random, or change along the curve."""
        shares = {row._cell.setting.shares for row in self.rows}
        return shares.pop() if len(shares) == 1 else ()

    @property
    def constant_p(self) -> bool:
        """Whether there is one rate, which does not change with n."""
        return self.rows[0].p is not None and not uses(self.rows[0].p_formula, "n")

    def place(self, row: Result) -> float:
        return getattr(row, self.x)

    @property
    def name(self) -> str:
        return ", ".join(filter(None, self.parts.values()))

    def where(self, row: Result) -> str:
        """A row's place, in words."""
        return describe(self.x, self.place(row))

    def critical_p(self) -> float | None:
        """Where theory has one."""
        if self.method != "bernstein" or len(self.shares) < 2 or self.rows[0].p is None:
            return None
        return _critical_p(self.shares, self.epsilon)

    def setting_at(self, *places: float) -> Setting | None:
        """The setting at a point between the cells, if the formulas make sense there."""
        first, moved = self.rows[0], dict(zip(self.axes, places, strict=True))
        model = {name: written(first, name) for name in AXES}
        shares = first._cell.setting.shares
        if len(set(shares)) > 1:
            model |= {"classes": None, "sizes": shares}
        if first.p is not None and moved.keys() & {"p_in", "p_out"}:
            return None
        model |= {name: round(x) if name in ("n", "classes") else x for name, x in moved.items()}
        model["t"] = model["t"] if any(uses(each, "t") for each in model.values()) else None
        with contextlib.suppress(ValueError):
            return make_setting(epsilon=self.epsilon, **model)
        return None

    def best_rows(self, error: str) -> list[Result]:
        """At each point, the row that says most."""

        def worth(row: Result) -> tuple[Any, ...]:
            if not is_measured(row, error):
                high = row.log10(error)[2] if error in ERRORS else 0
                return False, bool(row.unreliable), -high
            _, low, high = row.log10(error) if error in ERRORS else row.estimate(error)
            current = row.estimator_version == row._cell.estimator.version
            return True, current, low - high

        ranked = sorted(self.rows, key=worth)
        best = {tuple(getattr(row, axis) for axis in self.axes): row for row in ranked}
        return [best[point] for point in sorted(best)]


def is_measured(row: Result, error: str = FAILURE_RATE) -> bool:
    """Whether the row has an estimate that can be trusted, rather than a bound or nothing."""
    value = row.log10(error)[0] if error in ERRORS else row.estimate(error)[0]
    return value not in (None, -math.inf) and not row.unreliable


def check_axis(rows: Sequence[Result], name: Any) -> str:
    name = one_of(
        "axis", "classes" if str(name).lower() == "k" else str(name).replace("-", "_"), AXES
    )
    if any(getattr(row, name) is None for row in rows):
        raise ValueError(f"cannot plot against {name}: some rows have no value of it")
    return name


def rank_axes(rows: Sequence[Result]) -> list[str]:
    """The parameters that all rows have, from the one that was given most values."""
    counts = {name: len({written(row, name) for row in rows} - {None}) for name in AXES}
    known = [name for name in AXES if all(getattr(row, name) is not None for row in rows)]
    return sorted(known, key=lambda name: -counts[name])


def _follows_smallest(row: Result) -> bool:
    if not (shares := (setting := row._cell.setting).shares):
        return False
    smallest = (int(setting.fixed_sizes.min()) / row.n, min(shares) / sum(shares))
    return any(math.isclose(row.epsilon, each) for each in smallest)


def _shared_cells(rows: Sequence[Result]) -> list[Result]:
    """Where two formulas give the same p there is one cell, which belongs on both curves."""
    formulas, present = {row.p_formula for row in rows}, {(row.n, row.p_formula) for row in rows}
    others = defaultdict(list)
    for n, formula in sorted(set(product({row.n for row in rows}, formulas)) - present):
        with contextlib.suppress(ValueError):
            others[n, evaluate(formula, n)].append(formula)
    return [replace(row, p_formula=formula) for row in rows for formula in others[row.n, row.p]]


def _model_parts(row: Result, axes: tuple[str, ...]) -> dict[str, str]:
    given = {
        name: written(row, name) for name in ("p", "p_in", "p_out", "seen", "t", "n", "classes")
    }
    hidden = set(axes) | ({"t"} if any(uses(given[axis], "t") for axis in axes) else set())
    hidden |= {"p"} if hidden & {"p_in", "p_out"} else set()
    parts = {
        name: "" if name in hidden or value is None else describe(name, value)
        for name, value in given.items()
    }
    if not isinstance(given["classes"], str) and (
        "classes" not in axes or len(set(row._cell.setting.shares)) > 1
    ):
        parts["classes"] = f"sizes {row.sizes}" if row.sizes else ""
    return parts


def group_curves(rows: Iterable[Result], *axes: str) -> list[Curve]:
    """Of the rows that one cell has in several files, the longest counts."""
    rows = list(rows)
    longest = {
        (row._cell, row._cell.setting.formulas, row.t): row
        for row in sorted(rows, key=lambda row: row.trials)
    }
    kept = set(map(id, longest.values()))
    rows = [row for row in rows if id(row) in kept]
    rows += _shared_cells(rows) if axes == ("n",) else []
    chosen = {(row.sizes, row.epsilon) for row in rows if not _follows_smallest(row)}
    tight = "ε = smallest share" if chosen else ""
    several_seeds = len({row.seed for row in rows}) > 1
    versions = defaultdict(set)
    for row in rows:
        versions[row.method].add(row.method_version)
    curves: dict[tuple[str, ...], Curve] = {}
    for row in rows:
        epsilon = row.epsilon if (row.sizes, row.epsilon) in chosen else None
        version = f" (version {row.method_version})" if len(versions[row.method]) > 1 else ""
        parts = {
            "method": row.method + version,
            **_model_parts(row, axes),
            "epsilon": tight if epsilon is None else f"ε = {epsilon:g}",
            "seed": f"seed {row.seed}" if several_seeds else "",
        }
        curves.setdefault(tuple(parts.values()), Curve(axes, [], parts, epsilon)).rows.append(row)
    for curve in curves.values():
        curve.rows.sort(key=curve.place)
    return list(curves.values())


def name_curves(curves: Sequence[Curve]) -> tuple[str, list[str]]:
    """What all the curves have in common, and a name for each from the rest."""
    differing = [
        key for key in curves[0].parts if len({curve.parts[key] for curve in curves}) > 1
    ] or ["method"]
    common = [text for key, text in curves[0].parts.items() if key not in differing and text]
    names = [", ".join(filter(None, map(curve.parts.get, differing))) for curve in curves]
    return ", ".join(common), names
