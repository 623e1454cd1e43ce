"""An error against n or p: one line for each curve, with intervals, bounds and theory."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.lines import Line2D
from matplotlib.ticker import LogFormatter, LogLocator, NullFormatter

from unflip.figures.overlays import bound_line, genie_line
from unflip.figures.style import COLOURS, ERROR_NAMES, GREY, MARKERS, literal
from unflip.sweeps.curves import Curve, is_measured, name_curves
from unflip.sweeps.estimates import Result
from unflip.sweeps.findings import format_power

_LOWEST = 1e-300
_ROOM_FOR_BOUND = 1e-4  # how far under the data the axis goes to show the bound falling
_KEY: dict[str, dict[str, Any]] = {
    "splitting": {"marker": "D", "mfc": "white", "ms": 5.5, "ls": "none"},
    "unreliable": {"marker": "x", "ms": 7, "ls": "none"},
    "95% upper bound": {"marker": "v", "mfc": "white", "ms": 6.5, "ls": "none"},
    "proved bound": {"ls": "--", "lw": 1.3},
    "genie, exact": {"ls": "-.", "lw": 1.1},
    "critical p": {"ls": (0, (1, 1)), "lw": 1.6},
}


class _Drawing:
    """Draws curves on one axes, and keeps what the legend and the limits need."""

    def __init__(self, ax: Any, error: str) -> None:
        self.ax, self.error = ax, error
        self.key: dict[str, str] = {}  # the kinds of mark that were used, with their labels
        self.heights: list[float] = []
        self.bounds: list[float] = []  # log10 of the proved bounds that were drawn

    def mark(self, kind: str, x: Any, y: Any, colour: str, **style: Any) -> None:
        if np.isfinite(y).any():
            self.ax.plot(x, y, color=colour, **_KEY[kind] | style)
            self.key.setdefault(kind, kind)

    def _best_rows(self, curve: Curve) -> list[Result]:
        """At each place, the row that says most: an estimate, else the tightest bound."""
        best: dict[float, Result] = {}
        for row in sorted(curve.rows, key=self._vagueness, reverse=True):
            best[curve.place(row)] = row
        return [best[place] for place in sorted(best)]

    def _vagueness(self, row: Result) -> tuple[bool, float]:
        _, low, high = row.estimate(self.error)
        measured = is_measured(row, self.error)
        return not measured, high / max(low, _LOWEST) if measured else high

    def data(self, curve: Curve, colour: str, index: int) -> Line2D:
        rows = self._best_rows(curve)
        x, measured = (
            np.array([curve.place(row) for row in rows]),
            np.array([is_measured(row, self.error) for row in rows]),
        )
        value, low, high = np.array([row.estimate(self.error) for row in rows], float).T
        line, low = np.where(measured, value, np.nan), np.maximum(low, value / 1e3)
        plain = np.array([row.estimator == "plain" for row in rows])
        self.ax.fill_between(x, low, high, where=measured, color=colour, alpha=0.12, lw=0)
        self.ax.vlines(x[measured], low[measured], high[measured], color=colour, lw=0.9)
        style = {"color": colour, "lw": 1.4, "marker": MARKERS[index % len(MARKERS)], "ms": 4.5}
        self.ax.plot(x, line, markevery=plain.tolist(), **style)
        bounded = ~measured & np.array([not row.unreliable for row in rows])
        size = (9, 5.5, 3)[index % 3]  # equal bounds nest
        self.mark("95% upper bound", x, np.where(bounded, high, np.nan), colour, ms=size)
        self.heights += [*low[measured], *high[measured | bounded]]
        for row in curve.rows:
            if row.estimator != "plain" and (height := row.estimate(self.error)[0]):
                self.mark(
                    "unreliable" if row.unreliable else "splitting",
                    [curve.place(row)],
                    [height],
                    colour,
                )
                self.heights.append(height)
        return Line2D([], [], **style)  # type: ignore[arg-type]

    def theory(self, curve: Curve, colour: str, genies: set[tuple[str, ...]]) -> None:
        places, bounds = bound_line(curve)
        self.mark("proved bound", places, 10 ** np.maximum(bounds, np.log10(_LOWEST)), colour)
        self.bounds += bounds.tolist()
        if bounds.size:  # its value is quoted where it is the only one, as it may be off the axes
            row = curve.rows[-1 if curve.x == "n" else 0]
            value = f"\n({format_power(row.log10_failure_bound or 0)} at {curve.where(row)})"
            alone = len(self.bounds) == bounds.size
            self.key["proved bound"] = "proved bound on bernstein" + value * alone
        instances = (curve.parts["n"], curve.parts["p"], curve.parts["sizes"])
        if self.error == "misclassification" and instances not in genies:
            genies.add(instances)
            places, errors = genie_line(curve)
            self.mark("genie, exact", places, np.maximum(errors, _LOWEST), GREY)
        if curve.x == "p" and (critical := curve.critical_p()) is not None:
            self.ax.axvline(critical, color=colour, **_KEY["critical p"])
            self.key["critical p"] = "critical p"


def _count_axis(axis: Any) -> None:
    """Readable ticks on a logarithmic axis of n, also when it spans less than a decade or two."""
    low, high = axis.get_view_interval()
    if high < 60 * low:
        axis.set_major_locator(LogLocator(subs=(1, 2, 5) if high > 8 * low else range(1, 10)))
        axis.set_major_formatter(lambda value, _: f"{value:,.0f}")
        axis.set_minor_formatter(NullFormatter() if high > 2 * low else LogFormatter())


def draw_lines(ax: Any, curves: Sequence[Curve], error: str, theory: bool) -> str:
    """Returns what the curves have in common, for a title."""
    drawing, handles, genies = _Drawing(ax, error), [], set[tuple[str, ...]]()
    x, places = curves[0].x, [curve.place(row) for curve in curves for row in curve.rows]
    ax.set_yscale("log")
    ax.set_ylim(_LOWEST, 1)
    if x == "n" or max(places) > 30 * min(places) > 0:
        ax.set_xscale("log")
    for index, curve in enumerate(curves):
        colour = COLOURS[index % len(COLOURS)]
        handles.append(drawing.data(curve, colour, index))
        if theory:
            drawing.theory(curve, colour, genies)
    bottom = min(drawing.heights, default=1.0)
    floor = bottom * _ROOM_FOR_BOUND
    if drawing.bounds and 10 ** max(drawing.bounds) > floor:
        bottom = min(bottom, max(10 ** min(drawing.bounds), floor))
    bottom = min(max(bottom, _LOWEST * 1e20), 0.1)
    ax.set_ylim(bottom**1.04 / 1.5, 1.2 / bottom**0.03)
    if x == "n":
        if min(places) == max(places):
            ax.set_xlim(places[0] / 3, places[0] * 3)
        _count_axis(ax.xaxis)
    ax.set_xlabel("number of items, n" if x == "n" else "flip probability, p")
    ax.set_ylabel(ERROR_NAMES[error])
    ax.grid(color="#e6e6e6", lw=0.6)
    ax.set_axisbelow(True)
    common, names = name_curves(curves)
    handles += [Line2D([], [], color=GREY, **_KEY[kind]) for kind in _KEY if kind in drawing.key]
    labels = [*map(literal, names), *(drawing.key[kind] for kind in _KEY if kind in drawing.key)]
    columns = 1 + len(labels) // 24
    ax.legend(
        handles,
        labels,
        loc="upper left",
        bbox_to_anchor=(1.01, 1),
        frameon=False,
        fontsize=9,
        ncols=columns,
    )
    return common
