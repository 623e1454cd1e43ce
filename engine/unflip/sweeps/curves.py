"""Rows of results, grouped into curves against n or p."""

import contextlib
import functools
import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import product

from unflip.analysis.limits import critical_p
from unflip.model.formulas import evaluate
from unflip.model.parameters import scale_sizes
from unflip.sweeps.estimates import Result, parse_shares

_critical_p = functools.lru_cache(critical_p)  # a grid has a curve for each n, with the same one


@dataclass(frozen=True)
class Curve:
    """One method and setting. Plain trials and splitting are on the same curve."""

    x: str
    rows: list[Result]
    parts: dict[str, str]  # what sets it apart, as {"method": "thesis", "p": "p = 1/n", ...}
    epsilon: float | None  # None where it follows the smallest class

    @property
    def method(self) -> str:
        return self.rows[0].method

    @property
    def shares(self) -> tuple[int, ...]:
        return parse_shares(self.rows[0].sizes)

    @property
    def constant_p(self) -> bool:
        return _is_constant(self.rows[0].p_formula)

    def place(self, row: Result) -> float:
        return getattr(row, self.x)

    @property
    def name(self) -> str:
        return ", ".join(filter(None, self.parts.values()))

    def where(self, row: Result) -> str:
        """A row's place, in words."""
        return f"n = {row.n:,}" if self.x == "n" else f"p = {row.p:g}"

    def critical_p(self) -> float | None:
        """Where theory has one."""
        if self.method != "bernstein" or len(self.shares) < 2:
            return None
        return _critical_p(self.shares, self.epsilon)


def _is_constant(formula: str) -> bool:
    return "n" not in formula.lower().replace("ln", "").replace("min", "")


def is_measured(row: Result, error: str = "failure_rate") -> bool:
    """Whether the row has an estimate above zero that can be trusted, rather than a bound."""
    return bool(row.estimate(error)[0]) and not row.unreliable


def choose_axis(rows: Sequence[Result]) -> str:
    """n, unless there are more values of p."""
    return "p" if len({row.p_formula for row in rows}) > len({row.n for row in rows}) else "n"


def _follows_smallest(row: Result) -> bool:
    if not (shares := parse_shares(row.sizes)):
        return False
    smallest = (int(scale_sizes(shares, row.n).min()) / row.n, min(shares) / sum(shares))
    return any(math.isclose(row.epsilon, each) for each in smallest)


def _shared_cells(rows: Sequence[Result]) -> list[Result]:
    """Where two formulas give the same p there is one cell, which belongs on both curves."""
    formulas, present = {row.p_formula for row in rows}, {(row.n, row.p_formula) for row in rows}
    others = defaultdict(list)
    for n, formula in sorted(set(product({row.n for row in rows}, formulas)) - present):
        with contextlib.suppress(ValueError):
            others[n, evaluate(formula, n)].append(formula)
    return [replace(row, p_formula=formula) for row in rows for formula in others[row.n, row.p]]


def group_curves(rows: Iterable[Result], x: str) -> list[Curve]:
    """With x = 'np', a curve holds every n and p. Of a cell's rows, the longest counts."""
    cells = {}
    for row in sorted(rows := list(rows), key=lambda row: row.trials):
        cells[row.method, row.n, row.p, row.epsilon, row.sizes, row.seed, row.estimator] = row
    kept = {id(row) for row in cells.values()}
    rows = [row for row in rows if id(row) in kept]
    rows += _shared_cells(rows) if x == "n" else []
    chosen = {(row.sizes, row.epsilon) for row in rows if not _follows_smallest(row)}
    tight = "ε = smallest share" if chosen else ""
    several_seeds = len({row.seed for row in rows}) > 1
    curves: dict[tuple[str, ...], Curve] = {}
    for row in rows:
        epsilon = row.epsilon if (row.sizes, row.epsilon) in chosen else None
        rate = f"{row.p:g}" if _is_constant(row.p_formula) else row.p_formula
        parts = {
            "method": row.method,
            "p": "" if "p" in x else f"p = {rate}",
            "n": "" if "n" in x else f"n = {row.n:,}",
            "sizes": f"sizes {row.sizes}" if row.sizes else "",
            "epsilon": tight if epsilon is None else f"ε = {epsilon:g}",
            "seed": f"seed {row.seed}" if several_seeds else "",
        }
        curves.setdefault(tuple(parts.values()), Curve(x, [], parts, epsilon)).rows.append(row)
    for curve in curves.values():
        curve.rows.sort(key=lambda row: (row.n, row.p))
    return list(curves.values())


def name_curves(curves: Sequence[Curve]) -> tuple[str, list[str]]:
    """What all the curves have in common, and a name for each from the rest."""
    differing = [
        key for key in curves[0].parts if len({curve.parts[key] for curve in curves}) > 1
    ] or ["method"]
    common = [text for key, text in curves[0].parts.items() if key not in differing and text]
    names = [", ".join(filter(None, map(curve.parts.get, differing))) for curve in curves]
    return ", ".join(common), names
