"""`plot`: results as curves or as a heat map."""

import os
from dataclasses import replace
from typing import Any

from unflip.analysis.measures import ERRORS, measure_named
from unflip.checks import one_of
from unflip.figures.boundaries import draw_boundaries
from unflip.figures.formats import BARS, figure_path
from unflip.figures.heat_maps import colour_scale, draw_heat_map
from unflip.figures.lines import draw_lines
from unflip.figures.scales import SCALES
from unflip.figures.style import literal, new_figure, save_figure, short
from unflip.reports.axes import check_axis, rank_axes
from unflip.reports.curves import Curve, group_curves, with_measure
from unflip.results.columns import column_order
from unflip.results.format import gather_results
from unflip.results.rows import Result, figure_in
from unflip.thresholds.threshold import Threshold

_MOST_PANELS = 12
_PANELS_ACROSS = 3


def _heat_maps(
    curves: list[Curve], error: str, scale: str | None, theory: bool, ax: Any, for_file: bool
) -> Any:
    most = _MOST_PANELS if ax is None else 1
    if len(curves) > most:
        raise ValueError(
            f"each method and setting needs a panel: {len(curves)} do not fit in {most}"
        )
    if ax is None:
        across, down = min(len(curves), _PANELS_ACROSS), -(-len(curves) // _PANELS_ACROSS)
        figure = new_figure(5.6 * across, 4.6 * down, for_file)
        panels = [figure.add_subplot(down, across, index + 1) for index in range(len(curves))]
    else:
        panels = [ax]
    colours = colour_scale(curves, error, scale)
    for panel, curve in zip(panels, curves, strict=True):
        draw_heat_map(panel, curve, error, colours, theory)
        panel.set_title(short(curve.name, 50), fontsize=11)
    return panels[0]


def _heat_map_axes(rows: list[Result], x: str | None, y: str | None) -> list[str]:
    """Those that are not named are the ones with most values, in their usual order."""
    named = [check_axis(rows, name) if name else None for name in (x, y)]
    free = [name for name in rank_axes(rows) if name not in named][: named.count(None)]
    free.sort(key=column_order(rows).index)
    if len(free) < named.count(None):
        raise ValueError("a heat map needs two parameters that are numbers")
    if named[0] and named[0] == named[1]:
        raise ValueError(f"a heat map needs two different axes, not {named[0]} twice")
    return [name or free.pop(0) for name in named]


def _finish(ax: Any, title: str | None, out: Any, common: str = "") -> Any:
    if title is not None or common:
        ax.set_title(short(common) if title is None else literal(title), fontsize=11)
    if out is not None:
        save_figure(ax.figure, out)
    return ax


def plot(
    rows: Any,
    ax: Any = None,
    *,
    error: str = "failure_rate",
    x: str | None = None,
    y: str | None = None,
    heatmap: bool = False,
    bars: str | None = None,
    scale: str | None = None,
    x_scale: str | None = None,
    theory: bool = True,
    title: str | None = None,
    out: str | os.PathLike[str] | None = None,
) -> Any:
    """Draw results as curves or a heat map, or thresholds as a boundary.

    Parameters
    ----------
    rows
        Results, the paths of results files, a pandas frame of results, or the list
        that `threshold` returned.
    ax
        Matplotlib axes to draw on.
    error
        Any measure that the rows have. 'seconds' is the time of a trial.
    x, y, heatmap
        The parameter to draw against, of the model or of a method. Default: whichever has most
        values. A heat map has a second one. x='seconds' draws against time.
    bars
        'interval', 'sd' or 'none'. Default: the 95% interval for an error, and else one standard
        deviation.
    scale
        The error's axis: 'log', 'linear', or 'exponent', on which exp(-c·n) is straight, and
        which is the default once errors pass 1e-40. 'ratio' is -ln(error) over the genie's.
    x_scale
        'log' or 'linear'.
    theory
        Whether to add the law, the proved bound, the genie's exact error and the known limits.
    title
        In place of what the curves share.
    out
        A PNG, SVG or PDF file to save.

    Returns
    -------
    The matplotlib axes.

    Examples
    --------
    >>> unflip.plot(unflip.sweep([20, 30], trials=100), out="curve.png").get_ylabel()
    'failure rate'
    """
    scale = scale and one_of("scale", scale, SCALES)
    x_scale = x_scale and one_of("x_scale", x_scale, ("log", "linear"))
    if ax is not None and not hasattr(ax, "figure"):
        raise ValueError(f"ax must be matplotlib axes, not {ax!r}: give a file's name as out=")
    if out is not None:
        figure_path(out)
    if isinstance(rows, list) and rows and isinstance(rows[0], Threshold):
        ax = new_figure(8.6, 4.8, out is not None).add_subplot() if ax is None else ax
        common = draw_boundaries(ax, rows, x, theory)
        return _finish(ax, title, out, common)
    results = gather_results(rows)
    results = with_measure(results, error := figure_in(results, error))
    bars = one_of("bars", bars or ("interval" if error in ERRORS else "sd"), BARS)
    if error not in ERRORS and scale not in (None, "linear", "log" * measure_named(error).raw):
        raise ValueError(f"{error} cannot be drawn on the scale {scale}")
    if scale == "ratio" and (heatmap or y or str(x).strip().lower() == "seconds"):
        raise ValueError("the scale ratio is for curves against a parameter")
    if heatmap or y:
        curves = group_curves(results, *_heat_map_axes(results, x, y))
        ax = _heat_maps(curves, error, scale, theory, ax, out is not None)
        if title is not None:
            ax.figure.suptitle(literal(title))
    else:
        timed = str(x).strip().lower() == "seconds"
        axis = check_axis(results, x, words=True) if x and not timed else rank_axes(results)[0]
        curves = [replace(curve, timed=timed) for curve in group_curves(results, axis)]
        ax = new_figure(8.6, 4.8, out is not None).add_subplot() if ax is None else ax
        common = draw_lines(ax, curves, error, theory, (x_scale, scale), bars)
        alone = timed and len({row.get(axis) for row in results}) == 1
        return _finish(
            ax, title, out, ", ".join(filter(None, [common, curves[0].where(results[0]) * alone]))
        )
    return _finish(ax, None, out)
