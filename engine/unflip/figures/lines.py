"""A figure against one parameter: a line for each curve, with intervals and theory.

Only estimates stand on the error axis. A bound from trials would rise where there were fewer of
them, so cells that saw no error, or cannot be trusted, are marked in a strip under it.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.lines import Line2D
from matplotlib.transforms import offset_copy

from unflip.analysis.measures import ERRORS, title_of
from unflip.figures.overlays import bound_line, genie_line, limit_places
from unflip.figures.scales import ErrorAxis, is_logarithmic, short_count, tick_plainly
from unflip.figures.style import COLOURS, GREY, LIMIT_STYLES, MARKERS, literal
from unflip.reports.curves import Curve, is_measured, name_curves
from unflip.results.rows import Result, format_log10

_STRIP_POINTS = 17  # the height of one curve's marks
_LABELS_ACROSS = 15
_MARKS: dict[str, dict[str, Any]] = {
    "rare": {"marker": "o", "mfc": "white", "ms": 5.5, "ls": "none"},
    "unseen": {"marker": "|", "ms": 5, "mew": 1.4, "ls": "none"},
    "unreliable": {"marker": "x", "ms": 5, "ls": "none"},
    "upper bound": {"marker": "v", "mfc": "white", "ms": 6, "ls": "none"},
    "proved bound": {"ls": "--", "lw": 1.1},
    "genie": {"ls": "-.", "lw": 1.1},
    "critical p": {"ls": (0, (1, 1)), "lw": 1.6},
    **LIMIT_STYLES,
}


class _Drawing:
    """Draws curves on one axes, and keeps what the legend and the limits need."""

    def __init__(self, ax: Any, curves: Sequence[Curve], error: str, scale: str | None) -> None:
        self.ax, self.error = ax, error
        self._several_bounded = sum(each.cell.is_proved for each in curves) > 1
        self.key: dict[str, str] = {}  # the kinds of mark that were used, with their labels
        self.bound_colour = GREY  # in the legend: that of its curve, if only one has a bound
        self.strips, self.theory_lowest, self._drawn = 0, 0.0, set[Any]()
        rows = [row for curve in curves for row in curve.best_rows(error) if not row.unreliable]
        rows = [
            row
            for row in rows
            if error in ERRORS and (is_measured(row, error) or row.failures is None)
        ]
        ends = np.array([self._figures(row) for row in rows], float).reshape(-1, 3)
        self.lowest = float(np.nanmin(ends[:, 1:], initial=0))
        self.highest = float(ends[:, 2].max()) if rows else 0.0
        self.axis = ErrorAxis(scale, self.lowest) if error in ERRORS else None

    def _figures(self, row: Result) -> tuple[float, ...]:
        """A row's value and interval; as logarithms for an error. NaN is not drawn."""
        if not is_measured(row, self.error):
            bounded = self.error in ERRORS and row.failures is None and not row.unreliable
            return math.nan, math.nan, row.log10(self.error)[2] if bounded else math.nan
        if self.error not in ERRORS:
            return row.estimate(self.error)
        value, low, high = row.log10(self.error)
        return value, max(low, value - 3), high

    def mark(self, kind: str, label: str, x: Any, y: Any, colour: str, **style: Any) -> None:
        if np.isfinite(y).any():
            self.ax.plot(x, y, color=colour, **_MARKS[kind] | style)
            self.key.setdefault(kind, label)

    def _strip(self, curve: Curve, rows: list[Result], colour: str) -> None:
        self.strips += 1
        drop: dict[str, Any] = {"y": 3 - _STRIP_POINTS * self.strips, "units": "points"}
        under = offset_copy(self.ax.get_xaxis_transform(), self.ax.figure, **drop)
        last = -math.inf
        if any(row.failures for row in rows):  # a wrong row need misplace no item
            self.key["unseen"] = "no error in this many trials"
        clean = [row for row in rows if not row.unreliable]
        doubted = [curve.place(row) for row in rows if row.unreliable]
        places, style = [*map(curve.place, clean)], {"transform": under, "clip_on": False}
        self.mark("unreliable", "unreliable", doubted, np.zeros(len(doubted)), colour, **style)
        label = "no failure in this many trials"
        self.mark("unseen", label, places, np.zeros(len(places)), colour, **style)
        points = np.column_stack([places, np.ones(len(clean))])
        shares = (self.ax.transScale + self.ax.transLimits).transform(points)[:, 0]
        for row, x, across in zip(clean, places, shares, strict=True):
            if across - last > 1 / _LABELS_ACROSS:
                place: dict[str, Any] = {
                    "xycoords": under,
                    "textcoords": "offset points",
                    "ha": "center",
                }
                self.ax.annotate(
                    short_count(row.trials), (x, 0), (0, 4), **place, color=colour, size=7
                )
                last = across

    def data(self, curve: Curve, colour: str, marker: str) -> Line2D:
        rows = curve.best_rows(self.error)
        x, figures = (
            np.array([curve.place(row) for row in rows]),
            np.array([*map(self._figures, rows)]),
        )
        value, low, high = self.axis.place(figures.T) if self.axis else figures.T
        plain = np.array([row.failures is not None for row in rows])
        self.ax.vlines(
            x, low, np.where(np.isnan(value), np.nan, high), color=colour, lw=0.8, alpha=0.55
        )
        style: dict[str, Any] = {"color": colour, "lw": 1.5, "marker": marker, "ms": 4.5}
        self.ax.plot(x, value, markevery=plain.tolist(), **style)
        self.mark("rare", "", x, np.where(plain, np.nan, value), colour, marker=marker)
        self.mark(
            "upper bound", "95% upper bound", x, np.where(np.isnan(value), high, np.nan), colour
        )
        if self.axis and (
            aside := [row for row, top in zip(rows, high, strict=True) if np.isnan(top)]
        ):
            self._strip(curve, aside, colour)
        return Line2D([], [], **style)

    def _theory_line(self, kind: str, label: str, line: Any, colour: str) -> None:
        if self.axis and line.size:
            self.mark(kind, label, line[0], self.axis.place(line[1]), colour)

    def theory(self, curve: Curve, colour: str) -> None:
        if self.axis and (line := bound_line(curve)).size:
            row, label = curve.rows[-1 if curve.x == "n" else 0], "proved bound on bernstein"
            label += ",\nfor the curve of its colour" * self._several_bounded
            self.key.pop("proved bound", None)
            if not self.theory_lowest:  # its value is quoted where it is the only one
                value = format_log10(row.log10_failure_bound or 0, up=True)
                label += f"\n({value} at {curve.where(row)})"
            self._theory_line("proved bound", label, line, colour)
            self.bound_colour = GREY if self.theory_lowest else colour
            self.theory_lowest = min(self.theory_lowest, np.nanmin(line[1]))
        if curve.x == "p" and (critical := curve.critical_p()) is not None:
            self.ax.axvline(critical, color=colour, **_MARKS["critical p"])
            self.key["critical p"] = "critical p"
        instances = tuple(
            text for part, text in curve.parts.items() if part not in ("method", "seed")
        )
        if instances not in self._drawn:
            self._drawn.add(instances)
            if self.error == "misclassification":
                self._theory_line("genie", "genie, exact", genie_line(curve), GREY)
            for name, place in limit_places(curve):
                self.ax.axvline(place, color=GREY, **_MARKS[name])
                self.key[name] = name

    def finish(self) -> None:
        if self.axis:
            lowest = min(self.lowest, max(self.theory_lowest, self.axis.room_under(self.lowest)))
            self.axis.apply(self.ax, lowest, self.highest)
        else:
            self.ax.set_ylim(max(min(self.ax.dataLim.y0, 0), -0.5) - 0.03, 1.03)
        if self.strips:
            self.ax.spines["bottom"].set_position(("outward", 3 + _STRIP_POINTS * self.strips))
            self.ax.plot(
                [0, 1], [0, 0], transform=self.ax.transAxes, color="black", lw=0.8, clip_on=False
            )
            middle = -4, -2 - _STRIP_POINTS * (self.strips + 0.4) / 2
            style = {"ha": "right", "va": "center", "color": GREY, "size": 8}
            self.ax.annotate("trials", (0, 0), middle, "axes fraction", "offset points", **style)


def _set_x_axis(ax: Any, curves: Sequence[Curve], scale: str | None) -> None:
    x = curves[0].x
    places = np.array([curve.place(row) for curve in curves for row in curve.rows], float)
    low, high = places.min(), places.max()
    if scale == "log" and low <= 0:
        raise ValueError(f"a logarithmic axis cannot show {x} = {low:g}")
    if scale == "log" or (scale is None and is_logarithmic(x, places)):
        margin = (high / low) ** 0.04 if high > low else 3
        ax.set(xscale="log", xlim=(low / margin, high * margin))
        tick_plainly(ax.xaxis)
    else:
        margin = 0.04 * (high - low) or 0.1 * abs(high) or 1
        ax.set_xlim(low - margin, high + margin)
        ax.locator_params("x", integer=not (places % 1).any())
    ax.set_xlabel(literal(curves[0].title(x)))


def _rare_label(curves: Sequence[Curve], error: str) -> str:
    rows = [row for curve in curves for row in curve.best_rows(error) if is_measured(row, error)]
    label = "by " + " or ".join(sorted({row.estimator for row in rows if row.failures is None}))
    doubted = sorted({row.method for row in rows if row.caveat})
    warning = f"\n(may miss a failure of the whole\ninstance: {literal(', '.join(doubted))})"
    return label + warning * bool(doubted)


def draw_lines(
    ax: Any,
    curves: Sequence[Curve],
    error: str,
    theory: bool,
    scales: tuple[str | None, str | None],
) -> str:
    """`scales` are those of x and of the error. Returns what the curves share, for a title."""
    drawing, handles = _Drawing(ax, curves, error, scales[1]), []
    _set_x_axis(ax, curves, scales[0])
    ax.set_autoscale_on(False)
    for index, curve in enumerate(curves):
        colour = COLOURS[index % len(COLOURS)]
        handles.append(drawing.data(curve, colour, MARKERS[index % len(MARKERS)]))
        if theory:
            drawing.theory(curve, colour)
    drawing.finish()
    stretched = drawing.axis is not None and drawing.axis.scale == "exponent"
    ax.set_ylabel(title_of(error) + " (exponent on a log scale)" * stretched)
    ax.grid(color="#e6e6e6", lw=0.6)
    ax.set_axisbelow(True)
    common, names = name_curves(curves)
    kinds = [kind for kind in _MARKS if kind in drawing.key]
    colours = {"proved bound": drawing.bound_colour}
    handles += [Line2D([], [], color=colours.get(kind, GREY), **_MARKS[kind]) for kind in kinds]
    labels = [
        *map(literal, names),
        *(drawing.key[kind] or _rare_label(curves, error) for kind in kinds),
    ]
    place = {"loc": "upper left", "bbox_to_anchor": (1.01, 1), "ncols": 1 + len(labels) // 24}
    ax.legend(handles, labels, **place, frameon=False, fontsize=9)
    return common
