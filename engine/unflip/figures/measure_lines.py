"""Curves of a score or a raw measure: the mean, and its spread."""

import math
from typing import Any

import numpy as np
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from unflip.analysis.measures import measure_named
from unflip.arrays import Array
from unflip.figures.overlays import limit_places
from unflip.figures.style import CRITICAL_STYLE, GREY, LIMIT_STYLES, literal
from unflip.reports.curves import Curve
from unflip.results.rows import Result

BAR_KEYS = {
    "sd": "mean ± one standard\ndeviation over trials",
    "interval": "95% interval of the mean",
}


def spread(row: Result, error: str, bars: str) -> tuple[float, float]:
    """The ends of a row's bar or band. NaN is not drawn."""
    mean, low, high = row.estimate(error)
    if bars == "sd":
        deviation = math.nan if (sd := row.get(f"{error}_sd")) is None else sd
        low, high = mean - deviation, mean + deviation
    drawn = bars != "none" and math.isfinite(high - low) and low < high
    return (low, high) if drawn else (math.nan, math.nan)


def name_ends(ax: Any, curve: Curve, rows: list[Result], heights: Array, colour: str) -> None:
    """Against time, say which way the parameter runs."""
    drawn = [(row, y) for row, y in zip(rows, heights, strict=True) if np.isfinite(y)]
    for row, y in drawn[:: len(drawn) - 1] if len(drawn) > 1 else ():
        style = {"textcoords": "offset points", "color": colour, "size": 7}
        ax.annotate(literal(curve.where(row)), (curve.place(row), y), (4, 4), **style)


class MeasureDrawing:
    """Markers are open and of several sizes, as scores often coincide at 0 or 1."""

    def __init__(self, ax: Any, error: str, scale: str | None, bars: str) -> None:
        self.ax, self.error, self._scale, self._bars = ax, error, scale, bars
        self._measure, self._heights, self._count = measure_named(error), list[float](), 0
        self._key: dict[str, Any] = {}

    def data(self, curve: Curve, style: dict[str, Any]) -> tuple[Line2D, str]:
        rows = curve.best_rows(self.error)
        x, mean = np.array(
            [(curve.place(row), row.estimate(self.error)[0]) for row in rows], float
        ).T
        low, high = np.array([spread(row, self.error, self._bars) for row in rows]).T
        high = high if self._measure.raw else np.minimum(high, 1)
        self._heights += [*mean, *low, *high]
        if (
            np.isfinite(low).any()
            and self._bars == "sd"
            and x.size > 1
            and not (curve.timed or curve.words)
        ):
            ends = (np.where(np.isnan(each), mean, each) for each in (low, high))
            self.ax.fill_between(x, *ends, color=style["color"], alpha=0.18, lw=0)
            self._key[BAR_KEYS[self._bars]] = Patch(color=GREY, alpha=0.25, lw=0)
        elif np.isfinite(low).any():
            self.ax.vlines(x, low, high, color=style["color"], lw=1)
            self._key.setdefault(
                BAR_KEYS[self._bars], Line2D([], [], color=GREY, marker="|", ms=10, ls="none")
            )
        style = style | {"lw": 1.5, "ms": 4.5 + 1.3 * (self._count % 4), "mfc": "none", "mew": 1.2}
        self._count += 1
        self.ax.plot(x, mean, **style)
        if curve.timed:
            name_ends(self.ax, curve, rows, mean, style["color"])
        return Line2D([], [], **style), ""

    def theory(self, curve: Curve, colour: str) -> None:
        if curve.x == "p" and (critical := curve.critical_p()) is not None:
            self._vertical("critical p", critical, colour, CRITICAL_STYLE)
        for name, place in limit_places(curve):
            self._vertical(name, place, GREY, LIMIT_STYLES[name])

    def _vertical(self, name: str, place: float, colour: str, style: dict[str, Any]) -> None:
        left, right = self.ax.get_xlim()
        if left <= place <= right:
            self._key[name] = self.ax.axvline(place, color=colour, **style)

    def finish(self) -> dict[str, Any]:
        """Set the axis, and give the legend's further entries."""
        heights = np.array(self._heights)
        low, high, positive = np.nanmin(heights), np.nanmax(heights), heights[heights > 0]
        timing = self.error == "seconds" and positive.size and high > 10 * positive.min()
        if self._scale == "log" or (self._scale is None and timing):
            if not positive.size:
                raise ValueError(
                    f"a logarithmic axis cannot show {self.error}, which is never above 0"
                )
            self.ax.set(yscale="log", ylim=(positive.min() / 1.5, high * 1.5))
        elif self._measure.raw:
            low = 0 if self.error == "seconds" else low
            margin = 0.05 * (high - low) or 0.1 * abs(high) or 1
            self.ax.set_ylim(low - margin, high + margin)
        else:
            self.ax.set_ylim(max(min(low, 0), -0.5) - 0.03, 1.03)
        self.ax.set_ylabel(literal(self._measure.title))
        return self._key
