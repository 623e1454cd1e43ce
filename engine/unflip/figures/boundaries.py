"""Thresholds against the parameter that varies, with the known limits beside them."""

import contextlib
import math
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np

from unflip.analysis.measures import measure_named
from unflip.figures.overlays import crossings
from unflip.figures.scales import is_logarithmic, tick_plainly
from unflip.figures.style import COLOURS, GREY, LIMIT_STYLES, literal, look
from unflip.methods.cuts.method import Bernstein
from unflip.models.planted.setting import Setting, moved_setting
from unflip.parameters.choices import Choice
from unflip.reports.names import describe
from unflip.results.columns import column_named, column_order, parameter_in
from unflip.theory.critical import critical_p
from unflip.thresholds.threshold import Threshold

_NO_LIMIT = 0.499  # a critical p that is only the end of the model
_FINE = 25  # points along a limit


def _number(value: Any) -> float:
    with contextlib.suppress(TypeError, ValueError):
        return float(value)
    return math.nan


def _setting(row: Threshold, **moved: float) -> Setting | None:
    kind, written = row.point.model.kind, row.point.model.written
    theirs = {name: x for name, x in moved.items() if name in kind.parameters}
    return moved_setting(written, **theirs) if isinstance(kind, Setting) else None


def _title(row: Threshold, name: str) -> str:
    return literal(parameter_in(name, row.point.model.kind, row.point.method.kind).title or name)


def _draw_limits(ax: Any, rows: list[Threshold], x: str, key: dict[str, Any]) -> None:
    first, values = rows[0], [row.value for row in rows if row.value is not None]
    spread: Any = np.geomspace if ax.get_xscale() == "log" else np.linspace
    across = np.unique(spread(*ax.get_xlim(), _FINE).round(0 if x in ("n", "classes") else 15))
    along = (
        np.linspace(0, 0.4999, 200)
        if first.solve == "p"
        else np.linspace(min(values) / 2, 2 * max(values), 200)
    )
    lines = defaultdict(list)
    for place in across.tolist() if first.get("classes") or first.get("sizes") else ():
        settings = [_setting(first, **{x: place, first.solve: each}) for each in along.tolist()]
        for name, value in dict(crossings(along, settings)).items():
            lines[name].append((place, value))
    for name, line in lines.items():
        (key[name],) = ax.plot(*np.transpose(line), color=GREY, **LIMIT_STYLES[name])


def _draw_critical_p(ax: Any, row: Threshold, colour: str, key: dict[str, Any]) -> None:
    proved = row.point.method == Choice(Bernstein(), {}) and row.solve == "p"
    setting = _setting(row, p=0.1) if proved else None
    if not setting or len(setting.shares) < 2:
        return
    if (critical := critical_p(setting.shares, row.epsilon)) < _NO_LIMIT:
        key["bernstein's limit as n grows"] = ax.axhline(critical, color=colour, ls="-.", lw=1.1)


def draw_boundaries(ax: Any, found: Sequence[Threshold], x: str | None, theory: bool) -> str:
    """Returns what the curves share, for a title."""
    first = found[0]
    names = column_order(row.written for row in found)
    axes = [name for name in names if all(_number(row.get(name)) > -math.inf for row in found)]
    x = x and column_named(x, axes)
    if not axes or (x and x not in axes) or all(row.value is None for row in found):
        raise ValueError(
            "a boundary needs thresholds that were found, and a number to draw them against"
        )
    x = x or max(axes, key=lambda name: len({getattr(row, name) for row in found}))
    given = [
        name for name in names if name != x and any(row.get(name) is not None for row in found)
    ]
    given += ["model"] * any(row.model != Setting.name for row in found)
    varied = [name for name in given if len({str(getattr(row, name)) for row in found}) > 1]

    def words(row: Threshold, names: list[str]) -> list[str]:
        return [describe(name, row[name]) for name in names if row.get(name) is not None]

    curves: dict[str, list[Threshold]] = defaultdict(list)
    key: dict[str, Any] = {}
    for row in sorted(found, key=lambda row: _number(getattr(row, x))):
        curves[", ".join([row.method, *words(row, varied)])].append(row)
    lost = [name for name, rows in curves.items() if all(row.value is None for row in rows)]
    curves = {name: rows for name, rows in curves.items() if name not in lost}
    for index, (name, rows) in enumerate(curves.items()):
        places = [_number(getattr(row, x)) for row in rows]
        value, low, high = np.array([(row.value, row.low, row.high) for row in rows], float).T
        bars = [value - low, high - value]
        key[literal(name)] = ax.errorbar(places, value, bars, ms=4.5, **look(index))
    if is_logarithmic(x, np.array([_number(getattr(row, x)) for row in found])):
        ax.set_xscale("log")
        tick_plainly(ax.xaxis)
    ax.set_xlim(ax.get_xlim())
    for index, rows in enumerate(curves.values() if theory else ()):
        if x == "n":
            _draw_critical_p(ax, rows[0], COLOURS[index % len(COLOURS)], key)
        if rows[0].method == first.method and any(row.value is not None for row in rows):
            _draw_limits(ax, rows, x, key)
    ax.set(xlabel=_title(first, x), ylabel=_title(first, first.solve))
    ax.grid(color="#e6e6e6", lw=0.6)
    ax.legend(
        key.values(), key, loc="upper left", bbox_to_anchor=(1.01, 1), frameon=False, fontsize=9
    )
    common = words(first, [name for name in given if name not in varied])
    return ", ".join(
        [f"where the {measure_named(first.error).title} is {first.target:g}", *common]
    ) + f"; none for {', '.join(lost)}" * bool(lost)
