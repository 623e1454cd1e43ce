"""A figure over a grid of two parameters: the phase diagram."""

import math
from typing import Any

import numpy as np
from matplotlib.colors import ListedColormap, LogNorm, Normalize
from matplotlib.patheffects import withStroke

from unflip.analysis.measures import ERRORS, measure_named
from unflip.arrays import Array
from unflip.figures.overlays import limit_margins
from unflip.figures.scales import is_logarithmic
from unflip.figures.style import LIMIT_STYLES, literal
from unflip.reports.curves import Curve, is_measured
from unflip.results.rows import format_log10

_FINE = 40  # points each way, to trace a limit
_PALEST = 1e-300
_OUTLINE = [withStroke(linewidth=3.5, foreground="white")]


def _edges(centres: Array, logarithmic: bool) -> Array:
    values = np.log(centres) if logarithmic else centres
    steps = np.diff(values) if values.size > 1 else np.array([1 if logarithmic else 0.02])
    edges = np.r_[
        values[0] - steps[0] / 2, (values[1:] + values[:-1]) / 2, values[-1] + steps[-1] / 2
    ]
    return np.exp(edges) if logarithmic else edges


def colour_scale(curves: list[Curve], error: str, scale: str | None) -> Normalize:
    """One scale for all the panels."""
    if measure_named(error).raw:
        means = [row.estimate(error)[0] for curve in curves for row in curve.rows]
        logarithmic = min(means) > 0 and (scale == "log" or (not scale and error == "seconds"))
        return (LogNorm if logarithmic else Normalize)(min(means), max(means))
    if error not in ERRORS or scale == "linear":
        return Normalize(0, 1)
    values = [
        row.estimate(error)[0] for curve in curves for row in curve.rows if is_measured(row, error)
    ]
    return LogNorm(max(min([0.1, *values]), _PALEST), 1, clip=True)


def _draw_limits(ax: Any, curve: Curve, edges: list[Array], logarithmic: list[bool]) -> None:
    if (critical := curve.critical_p()) is not None and set(curve.axes) == {"n", "p"}:
        line = ax.axhline if curve.x == "n" else ax.axvline
        line(
            critical,
            color="black",
            ls="--",
            label=f"critical p = {critical:.3f}",
            path_effects=_OUTLINE,
        )
    if not (curve.cell.setting and curve.cell.setting.classes):
        return
    xs, ys = (
        (np.geomspace if log else np.linspace)(ends[0], ends[-1], _FINE)
        for ends, log in zip(edges, logarithmic, strict=True)
    )
    margins = np.array([[limit_margins(curve.setting_at(x, y)) for x in xs] for y in ys])
    for (name, style), margin in zip(LIMIT_STYLES.items(), np.moveaxis(margins, 2, 0), strict=True):
        if (margin > 0).any() and (margin < 0).any():
            lines = ax.contour(xs, ys, margin, [0], colors="black", linestyles=[style["ls"]])
            lines.set_path_effects(_OUTLINE)
            ax.plot([], [], color="black", label=name, **style)


def draw_heat_map(ax: Any, curve: Curve, error: str, scale: Normalize, theory: bool) -> None:
    """A cell with only an upper bound is marked, not coloured: a bound may be far too high."""
    centres = xs, ys = [
        np.unique([getattr(row, name) for row in curve.rows]) for name in curve.axes
    ]
    values, bounds = np.full((2, ys.size, xs.size), np.nan)
    for row in curve.best_rows(error):
        at = ys.searchsorted(getattr(row, curve.axes[1])), xs.searchsorted(curve.place(row))
        if is_measured(row, error):
            values[at] = row.estimate(error)[0] or (_PALEST if error in ERRORS else 0)
        elif error in ERRORS and not row.unreliable:
            bounds[at] = row.log10(error)[2]
    logarithmic = list(map(is_logarithmic, curve.axes, centres))
    edges = list(map(_edges, centres, logarithmic))
    ax.set_facecolor("#d9d9d9")  # cells that were not run
    ax.pcolormesh(*edges, bounds, cmap=ListedColormap(["white"]), rasterized=True)
    mesh = ax.pcolormesh(*edges, values, norm=scale, cmap="cividis", rasterized=True)
    for letter, name, ticks, log in zip("xy", curve.axes, centres, logarithmic, strict=True):
        ax.set(
            **{
                f"{letter}scale": "log" if log else "linear",
                f"{letter}label": literal(curve.title(name)),
            }
        )
        axis, ticks = (
            getattr(ax, f"{letter}axis"),
            ticks[:: 1 + ticks.size // (7 if letter == "x" else 12)],
        )
        axis.set_ticks(
            ticks, [f"{tick:,}" if ticks.dtype.kind == "i" else f"{tick:.3g}" for tick in ticks]
        )
        axis.set_ticks([], minor=True)
    if np.isfinite(bounds).any():
        down, across = np.nonzero(np.isfinite(bounds))
        label = f"95% upper bound only, at most {format_log10(np.nanmax(bounds), up=True)}"
        size = min(4.5, 45 / math.sqrt(bounds.size))
        ax.plot(xs[across], ys[down], "v", label=label, ms=size, mfc="white", mec="black", mew=0.4)
    ax.set(xlim=edges[0][[0, -1]], ylim=edges[1][[0, -1]])
    if theory:
        _draw_limits(ax, curve, edges, logarithmic)
    if ax.get_legend_handles_labels()[0]:
        ax.legend(
            loc="upper center", bbox_to_anchor=(0.5, -0.16), ncols=2, frameon=False, fontsize=9
        )
    if np.isfinite(values).any():
        ax.figure.colorbar(mesh, ax=ax, label=literal(measure_named(error).title))
