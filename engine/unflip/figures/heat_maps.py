"""An error over a grid of n and p: the phase diagram."""

from typing import Any

import numpy as np
from matplotlib.colors import ListedColormap, LogNorm
from matplotlib.patheffects import withStroke

from unflip.arrays import Array
from unflip.figures.style import ERROR_NAMES
from unflip.sweeps.curves import Curve, is_measured
from unflip.sweeps.findings import format_power


def _edges(centres: Array, logarithmic: bool, lone_step: float) -> Array:
    values = np.log(centres) if logarithmic else centres
    steps = np.diff(values) if values.size > 1 else np.array([lone_step])
    edges = np.r_[
        values[0] - steps[0] / 2, (values[1:] + values[:-1]) / 2, values[-1] + steps[-1] / 2
    ]
    return np.exp(edges) if logarithmic else edges


def colour_scale(curves: list[Curve], error: str) -> LogNorm:
    """One scale for all the panels."""
    estimates = [row.estimate(error)[0] for curve in curves for row in curve.rows]
    return LogNorm(min([0.1, *filter(None, estimates)]), 1)


def draw_heat_map(ax: Any, curve: Curve, error: str, scale: LogNorm, theory: bool) -> None:
    """A cell with only an upper bound is marked, not coloured: a bound may be far too high."""
    ns, ps = (np.unique([getattr(row, name) for row in curve.rows]) for name in "np")
    values, bounds = np.full((2, ps.size, ns.size), np.nan)
    for row in sorted(curve.rows, key=lambda row: is_measured(row, error)):
        if not row.unreliable:
            at, (value, _, high) = (
                (ps.searchsorted(row.p), ns.searchsorted(row.n)),
                row.estimate(error),
            )
            values[at], bounds[at] = (value, np.nan) if value else (np.nan, high)
    logarithmic = ps[-1] > 30 * ps[0] > 0
    edges = _edges(ns, True, 1), _edges(ps, logarithmic, 0.02)
    ax.set_facecolor("#d9d9d9")  # cells that were not run
    ax.pcolormesh(*edges, bounds, cmap=ListedColormap(["white"]), rasterized=True)
    mesh = ax.pcolormesh(*edges, values, norm=scale, cmap="cividis", rasterized=True)
    ax.set(xscale="log", yscale="log" if logarithmic else "linear")
    ax.set(xlabel="number of items, n", ylabel="flip probability, p")
    for axis, ticks in ((ax.xaxis, ns), (ax.yaxis, ps)):
        ticks = ticks[:: 1 + ticks.size // (7 if axis is ax.xaxis else 12)]
        axis.set_ticks(ticks, [f"{tick:.3g}" if tick < 1 else f"{tick:,}" for tick in ticks])
        axis.set_ticks([], minor=True)
    if np.isfinite(bounds).any():
        down, across = np.nonzero(np.isfinite(bounds))
        label = f"95% upper bound only, at most {format_power(np.log10(np.nanmax(bounds)))}"
        marks = {"ms": 4.5, "mfc": "white", "mec": "black", "mew": 0.4}
        ax.plot(ns[across], ps[down], "v", label=label, **marks)
    if theory and (critical := curve.critical_p()) is not None:
        outline = [withStroke(linewidth=3.5, foreground="white")]
        label = f"critical p = {critical:.3f}"
        ax.axhline(critical, color="black", ls="--", label=label, path_effects=outline)
    if ax.get_legend_handles_labels()[0]:
        ax.legend(
            loc="upper center", bbox_to_anchor=(0.5, -0.16), ncols=2, frameon=False, fontsize=9
        )
    if np.isfinite(values).any():
        ax.figure.colorbar(mesh, ax=ax, label=ERROR_NAMES[error])
