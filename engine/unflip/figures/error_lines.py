"""Curves of an error, with intervals and theory.

Only estimates stand on the error axis. A bound from trials would rise where there were fewer of
them, so cells that saw no error, or cannot be trusted, are marked in a strip under it. Only if no
cell saw one does the axis show the bounds.
"""

import math
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.lines import Line2D
from matplotlib.transforms import offset_copy

from unflip.analysis.measures import measure_named
from unflip.figures.measure_lines import BAR_KEYS, name_ends, spread
from unflip.figures.overlays import bound_line, genie_line, genie_logs, law_line, limit_places
from unflip.figures.scales import ErrorAxis, short_count
from unflip.figures.style import CRITICAL_STYLE, GREY, LIMIT_STYLES, literal
from unflip.reports.curves import Curve, is_measured
from unflip.reports.decay import law_form
from unflip.results.rows import Result, format_log10

_STRIP_POINTS = 17  # the height of one curve's marks
_LABELS_ACROSS = 15
_MARKS: dict[str, dict[str, Any]] = {
    "rare": {"marker": "o", "mfc": "white", "ms": 5.5, "ls": "none"},
    "unseen": {"marker": "|", "ms": 5, "mew": 1.4, "ls": "none"},
    "unreliable": {"marker": "x", "ms": 5, "ls": "none"},
    "upper bound": {"marker": "v", "mfc": "white", "ms": 6, "ls": "none"},
    "law": {"ls": "-", "lw": 4, "alpha": 0.3, "solid_capstyle": "butt", "zorder": 1},
    "proved bound": {"ls": "--", "lw": 1.1},
    "genie": {"ls": "-.", "lw": 1.1},
    "critical p": CRITICAL_STYLE,
    **LIMIT_STYLES,
    "sd": {"marker": "|", "ms": 10, "ls": "none"},
    "interval": {"marker": "|", "ms": 10, "ls": "none"},
}


class ErrorDrawing:
    """Draws curves on one axes, and keeps what the legend and the limits need."""

    def __init__(
        self,
        ax: Any,
        curves: Sequence[Curve],
        error: str,
        scale: str | None,
        bars: str,
        theory: bool,
    ) -> None:
        self.ax, self.error, self._curves, self._bars = ax, error, curves, bars
        self._with_theory = theory
        self._several_bounded = sum(each.cell.is_proved for each in curves) > 1
        self.key: dict[str, str] = {}  # the kinds of mark that were used, with their labels
        self._theory_lines: list[tuple[str, Any]] = []
        self.bound_colour = GREY  # in the legend: that of its curve, if only one has a bound
        self.strips, self.theory_lowest, self._drawn = 0, 0.0, set[Any]()
        rows = [row for curve in curves for row in curve.best_rows(error) if not row.unreliable]
        self._only_bounds = not any(is_measured(row, error) for row in rows)
        ends = np.array([self._figures(row) for row in rows], float).reshape(-1, 3)
        self.lowest = float(np.nanmin(ends, initial=0))
        self.highest = float(np.nanmax(ends)) if np.isfinite(ends).any() else 0.0
        self.axis, self._law_lowest, self._genie = (
            ErrorAxis(scale, self.lowest),
            0.0,
            np.zeros((2, 0)),
        )

    def _figures(self, row: Result) -> tuple[float, ...]:
        """A row's value and the ends of its bar, as logarithms. NaN is not drawn."""
        value, low, high = row.log10(self.error)
        if not is_measured(row, self.error):
            bounded = (row.failures is None or self._only_bounds) and not row.unreliable
            return math.nan, math.nan, high if bounded else math.nan
        if self._bars != "interval":
            ends = spread(row, self.error, self._bars)
            low, high = (
                value if math.isnan(x) else math.log10(min(max(x, 1e-300), 1)) for x in ends
            )
        return value, max(low, value - 3), high

    def _place(self, x: Any, log10: Any) -> Any:
        """Of the curve that is being drawn."""
        places, logs = self._genie
        genie = np.interp(x, places, logs, np.nan, np.nan) if places.size else np.nan
        return self.axis.place(log10, genie)

    def mark(self, kind: str, label: str, x: Any, y: Any, colour: str, **style: Any) -> Any:
        if np.isfinite(y).any():
            self.key.setdefault(kind, label)
            return self.ax.plot(x, y, color=colour, **_MARKS[kind] | style)[0]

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

    def data(self, curve: Curve, style: dict[str, Any]) -> tuple[Line2D, str]:
        """Returns its mark in the legend, and any words for after its name."""
        rows, colour = curve.best_rows(self.error), style["color"]
        x = np.array([curve.place(row) for row in rows])
        self._genie = genie_logs(curve) if self.axis.scale == "ratio" else np.zeros((2, 0))
        value, low, high = self._place(x, np.array([*map(self._figures, rows)]).T)
        plain = np.array([row.failures is not None for row in rows])
        tops = np.where(np.isnan(value), np.nan, high)
        self.ax.vlines(x, low, tops, color=colour, lw=0.8, alpha=0.55)
        style = style | {"lw": 1.5, "ms": 4.5}
        self.ax.plot(x, value, markevery=plain.tolist(), **style)
        self.mark("rare", "", x, np.where(plain, np.nan, value), colour, marker=style["marker"])
        bounds = np.where(np.isnan(value), high, np.nan)
        self.mark("upper bound", "95% upper bound", x, bounds, colour)
        if (abs(tops - low) > 0).any():
            self.key[self._bars] = BAR_KEYS[self._bars]
        if aside := [row for row, top in zip(rows, high, strict=True) if np.isnan(top)]:
            self._strip(curve, aside, colour)
        if curve.timed:
            name_ends(self.ax, curve, rows, np.fmax(value, bounds), colour)
        if np.isfinite(value).any():
            form = law_form(curve) if curve.x == "n" and self._with_theory else ""
            return Line2D([], [], **style), f", law {form}" * bool(form)
        kind = (
            "upper bound"
            if np.isfinite(bounds).any()
            else "unreliable"
            if rows[0].unreliable
            else "unseen"
        )
        return Line2D([], [], color=colour, **_MARKS[kind]), " (no error seen)" * (kind == "unseen")

    def _theory_line(self, kind: str, label: str, line: Any, colour: str) -> None:
        if line.size and (drawn := self.mark(kind, label, line[0], self._place(*line), colour)):
            self._theory_lines.append((kind, drawn))

    def _vertical(self, kind: str, place: float, colour: str) -> None:
        left, right = self.ax.get_xlim()
        if left <= place <= right:
            self.ax.axvline(place, color=colour, **_MARKS[kind])
            self.key[kind] = kind

    def theory(self, curve: Curve, colour: str) -> None:
        if (line := law_line(curve, self.error)).size:
            self._theory_line("law", "its law, an estimate", line, colour)
            self._law_lowest = min(self._law_lowest, np.nanmin(line[1]) if curve.x == "n" else 0)
        if (line := bound_line(curve)).size:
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
            self._vertical("critical p", critical, colour)
        instances = tuple(
            text for part, text in curve.parts.items() if part not in ("method", "seed")
        )
        if instances not in self._drawn:
            self._drawn.add(instances)
            if self.error == "misclassification":
                self._theory_line("genie", "genie, exact", genie_line(curve), GREY)
            for name, place in limit_places(curve):
                self._vertical(name, place, GREY)

    def _legend(self) -> dict[str, Any]:
        """Without theory that lies wholly off the axis."""
        (low, high), seen = self.ax.get_ylim(), defaultdict[str, bool](bool)
        for kind, line in self._theory_lines:
            seen[kind] |= bool(((line.get_ydata() >= low) & (line.get_ydata() <= high)).any())
        colours = {"proved bound": self.bound_colour}
        return {
            self.key[kind] or _rare_label(self._curves, self.error): Line2D(
                [], [], color=colours.get(kind, GREY), **style
            )
            for kind, style in _MARKS.items()
            if kind in self.key and seen.get(kind, True)
        }

    def finish(self) -> dict[str, Any]:
        """Set the axis, and give the legend's further entries."""
        lowest = min(self.lowest, max(self.theory_lowest, self.axis.room_under(self.lowest)))
        lowest = min(lowest, self._law_lowest * (self.axis.scale == "exponent"))
        self.axis.apply(self.ax, lowest, self.highest)
        stretched = " (exponent on a log scale)" * (self.axis.scale == "exponent")
        title = measure_named(self.error).title + stretched
        self.ax.set_ylabel(
            f"exponent of the {title}, over the genie's" if self.axis.scale == "ratio" else title
        )
        if all(row.unreliable for curve in self._curves for row in curve.rows):
            self.ax.text(
                0.5, 0.5, "no estimate is reliable", ha="center", transform=self.ax.transAxes
            )
        if self.strips:
            self.ax.spines["bottom"].set_position(("outward", 3 + _STRIP_POINTS * self.strips))
            self.ax.plot(
                [0, 1], [0, 0], transform=self.ax.transAxes, color="black", lw=0.8, clip_on=False
            )
            middle = -4, -2 - _STRIP_POINTS * (self.strips + 0.4) / 2
            style = {"ha": "right", "va": "center", "color": GREY, "size": 8}
            self.ax.annotate("trials", (0, 0), middle, "axes fraction", "offset points", **style)
        return self._legend()


def _rare_label(curves: Sequence[Curve], error: str) -> str:
    rows = [row for curve in curves for row in curve.best_rows(error) if is_measured(row, error)]
    label = "by " + " or ".join(sorted({row.estimator for row in rows if row.failures is None}))
    doubted = sorted({row.method for row in rows if row.caveat})
    warning = f"\n(may miss a failure of the whole\ninstance: {literal(', '.join(doubted))})"
    return label + warning * bool(doubted)
