"""Rows of results, grouped into curves against the parameters that vary."""

import contextlib
import copy
import functools
import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

from unflip.analysis.measures import ERRORS, FAILURE_RATE
from unflip.methods.cuts.method import CutRule, Thesis
from unflip.methods.cuts.rules import has_spare_cut
from unflip.models.planted.setting import Setting, moved_setting
from unflip.parameters.fields import show
from unflip.parameters.formulas import evaluate, uses
from unflip.reports.axes import is_number
from unflip.reports.names import Naming, describe
from unflip.results.cells import Cell
from unflip.results.columns import column_order
from unflip.results.rows import Result
from unflip.theory.critical import critical_p
from unflip.theory.law import log_law

_critical_p = functools.lru_cache(critical_p)  # a grid has a curve for each n, with the same one


@dataclass(frozen=True)
class Curve:
    """One method and setting, over one or two axes. All estimators are on the same curve."""

    axes: tuple[str, ...]
    rows: list[Result]
    parts: dict[str, str]  # what sets it apart, as {"method": "thesis", "p": "p = 1/n", ...}
    epsilon: float | None  # None where it follows the smallest class
    words: Sequence[str] = ()  # the values of an axis that are not numbers, in their order
    timed: bool = False  # whether its points stand at their seconds for a trial

    @property
    def x(self) -> str:
        return self.axes[0]

    @property
    def cell(self) -> Cell:
        return self.rows[0].cell

    def title(self, axis: str) -> str:
        return self.cell.parameter(axis).title or axis

    @property
    def shares(self) -> tuple[int, ...]:
        """Empty if they are random, or change along the curve."""
        shares = {row.cell.setting.shares if row.cell.setting else () for row in self.rows}
        return shares.pop() if len(shares) == 1 else ()

    @property
    def constant_p(self) -> bool:
        """Whether there is one rate, which does not change with n."""
        setting = self.cell.setting
        return bool(setting and setting.p is not None and not uses(setting.written["p"], "n"))

    def place(self, row: Result) -> float:
        if self.timed:
            return row.estimate("seconds")[0]
        return self.words.index(show(row[self.x])) if self.words else row[self.x]

    @property
    def name(self) -> str:
        return ", ".join(filter(None, self.parts.values()))

    def where(self, row: Result) -> str:
        """A row's place, in words."""
        return describe(self.x, row[self.x])

    def critical_p(self) -> float | None:
        """Where theory has one."""
        if not self.cell.is_proved or len(self.shares) < 2 or self.rows[0].p is None:
            return None
        return _critical_p(self.shares, self.epsilon)

    def setting_at(self, *places: float) -> Setting | None:
        """The setting at a point between the cells, if the formulas make sense there."""
        first, moved = self.cell.setting, dict(zip(self.axes, places, strict=True))
        if first is None or (first.p is not None and moved.keys() & {"p_in", "p_out"}):
            return None
        fixed = "classes" if len(set(first.shares)) > 1 else "sizes"  # which follows from the other
        written = first.written | {"epsilon": self.epsilon, fixed: None}
        return moved_setting(written, **{name: x for name, x in moved.items() if name in written})

    def law_at(self, n: float, error: str = FAILURE_RATE) -> tuple[int, float | None]:
        """Of a curve against n: the next size on the side of the sawtooth that the last row is on,
        and the law there as a natural logarithm, if there is one."""
        method, last = self.cell.known_method, self.rows[-1].cell.setting
        for size in range(round(n), round(n) + 100) if last and isinstance(method, CutRule) else ():
            if (setting := self.setting_at(size)) is None or last is None:
                break
            spare = (has_spare_cut(each.n, each.epsilon) for each in (setting, last))
            if method != Thesis() or len(set(spare)) == 1:
                return size, log_law(method, setting, error)
        return round(n), None

    def best_rows(self, error: str) -> list[Result]:
        """At each point, the row that says most."""

        ranked = sorted(self.rows, key=lambda row: worth(row, error))
        best = {tuple(row[axis] for axis in self.axes): row for row in ranked}
        return sorted(best.values(), key=replace(self, timed=False).place)


def worth(row: Result, error: str) -> tuple[Any, ...]:
    """Of rows for one point, the one with most says most."""
    if not is_measured(row, error):
        high = row.log10(error)[2] if error in ERRORS else 0
        return False, bool(row.unreliable), -high
    _, low, high = row.log10(error) if error in ERRORS else row.estimate(error)
    return True, row.cell.estimator_version == row.cell.estimator.version, low - high


def with_measure(rows: Sequence[Result], error: str) -> list[Result]:
    """Those that have it. Every row has the errors, if only as a bound."""
    if not (having := [row for row in rows if error in ERRORS or is_measured(row, error)]):
        raise ValueError(
            f"no row has a value of {error}: run the sweep with --measures {error}, in plain trials"
        )
    return having


def is_measured(row: Result, error: str = FAILURE_RATE) -> bool:
    """Whether the row has an estimate that can be trusted, rather than a bound or nothing."""
    value = row.log10(error)[0] if error in ERRORS else row.estimate(error)[0]
    return value not in (None, -math.inf) and not row.unreliable


def _shared_cells(rows: Sequence[Result]) -> list[Result]:
    """Where two formulas give the same p, a file has one cell, which belongs on both curves."""
    rows = [row for row in rows if row.cell.setting]
    formulas, present = {row.p_formula for row in rows}, {(row.n, row.p_formula) for row in rows}
    others = defaultdict(list)
    for n, formula in sorted(set(product({row.n for row in rows}, formulas)) - present):
        with contextlib.suppress(ValueError):
            others[n, evaluate(formula, n)].append(formula)
    shared = []
    for row in rows:
        for formula in others[row.n, row.p]:
            written = tuple((dict(row.cell.model.formulas) | {"p": formula}).items())
            cell = replace(row.cell, model=replace(row.cell.model, formulas=written))
            shared.append(Result(cell, row.totals))
    return shared


def _held_level(rows: Sequence[Result], axis: str) -> list[Result]:
    """A method that lacks the axis's parameter stands at each of its values."""
    places = dict.fromkeys(row[axis] for row in rows if row.get(axis) is not None)
    copies = [(copy.copy(row), x) for row in rows if row.get(axis) is None for x in places]
    for row, place in copies:
        row[axis], row.held = place, axis
    return [row for row in rows if row.get(axis) is not None] + [row for row, _ in copies]


def group_curves(rows: Iterable[Result], *axes: str) -> list[Curve]:
    """Of the rows that one cell has in several files, the longest counts."""
    rows = list(rows)
    longest = {
        (row.cell, row.cell.model.formulas, row.cell.method.formulas, row.get("t")): row
        for row in sorted(rows, key=lambda row: row.trials)
    }
    kept = set(map(id, longest.values()))
    rows = [row for row in rows if id(row) in kept]
    rows += _shared_cells(rows) if axes == ("n",) else []
    for axis in axes:
        rows = _held_level(rows, axis)
    naming, curves = Naming(rows, axes), dict[frozenset[Any], Curve]()
    numeric = all(is_number(row[axes[0]]) for row in rows)
    words = [] if numeric else list(dict.fromkeys(show(row[axes[0]]) for row in rows))
    for row in rows:
        curve = Curve(axes, [], parts := naming.parts(row), naming.epsilon(row), words)
        curves.setdefault(frozenset(parts.items()), curve).rows.append(row)
    for curve in curves.values():
        curve.rows.sort(key=curve.place)
    return list(curves.values())


def name_curves(curves: Sequence[Curve]) -> tuple[str, list[str]]:
    """What all the curves have in common, and a name for each from the rest."""
    keys = column_order(curve.parts for curve in curves)
    differing = [x for x in keys if len({curve.parts.get(x, "") for curve in curves}) > 1] or [
        "method"
    ]
    common = [text for key, text in curves[0].parts.items() if key not in differing and text]
    names = [", ".join(filter(None, map(curve.parts.get, differing))) for curve in curves]
    return ", ".join(common), [name or f"no {differing[0]}" for name in names]
