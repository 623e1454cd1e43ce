"""A figure against one parameter, or against time: a line for each curve."""

import textwrap
from collections.abc import Sequence
from typing import Any

import numpy as np

from unflip.analysis.measures import ERRORS, measure_named
from unflip.figures.error_lines import ErrorDrawing
from unflip.figures.measure_lines import MeasureDrawing
from unflip.figures.scales import is_logarithmic, tick_plainly
from unflip.figures.style import family_looks, literal, look, short
from unflip.reports.curves import Curve, name_curves

_MOST_NAME = 44  # characters on a line of the legend


def _set_x_axis(ax: Any, curves: Sequence[Curve], scale: str | None) -> None:
    x, words = "seconds" if curves[0].timed else curves[0].x, curves[0].words
    places = np.array([curve.place(row) for curve in curves for row in curve.rows], float)
    low, high = places.min(), places.max()
    if scale == "log" and low <= 0:
        raise ValueError(f"a logarithmic axis cannot show {x} = {low:g}")
    if scale == "log" or (
        scale is None and (is_logarithmic(x, places) or (curves[0].timed and 0 < 5 * low < high))
    ):
        margin = (high / low) ** 0.04 if high > low else 3
        ax.set(xscale="log", xlim=(low / margin, high * margin))
        tick_plainly(ax.xaxis)
    else:
        margin = 0.04 * (high - low) or 0.1 * abs(high) or 1
        ax.set_xlim(low - margin, high + margin)
        ax.locator_params("x", integer=not (places % 1).any())
    if words and not curves[0].timed:
        ax.set_xticks(range(len(words)), [short(each, 18) for each in words])
    ax.set_xlabel(literal(measure_named(x).title if curves[0].timed else curves[0].title(x)))


def _looks(curves: Sequence[Curve], error: str) -> list[dict[str, Any]]:
    """Beside an error, dashes in a curve's colour are its theory."""
    if error in ERRORS:
        return [look(index) for index in range(len(curves))]
    parts = [list(curve.parts.values()) for curve in curves]
    return family_looks([(method, tuple(others)) for method, *others in parts])


def draw_lines(
    ax: Any,
    curves: Sequence[Curve],
    error: str,
    theory: bool,
    scales: tuple[str | None, str | None],
    bars: str,
) -> str:
    """`scales` are those of x and of the error. Returns what the curves share, for a title."""
    drawing = (
        ErrorDrawing(ax, curves, error, scales[1], bars, theory)
        if error in ERRORS
        else MeasureDrawing(ax, error, scales[1], bars)
    )
    _set_x_axis(ax, curves, scales[0])
    ax.set_autoscale_on(False)
    (common, names), handles, labels = name_curves(curves), [], []
    for curve, name, style in zip(curves, names, _looks(curves, error), strict=True):
        handle, remark = drawing.data(curve, style)
        handles.append(handle)
        labels.append(literal(textwrap.fill(name + remark, _MOST_NAME, break_on_hyphens=False)))
        if theory and not curve.timed and not curve.words:
            drawing.theory(curve, style["color"])
    key = drawing.finish()
    ax.grid(color="#e6e6e6", lw=0.6)
    ax.set_axisbelow(True)
    lines = sum(1 + text.count("\n") for text in [*labels, *key])
    place = {
        "loc": "upper left",
        "bbox_to_anchor": (1.01, 1),
        "handlelength": 3,
        "ncols": (columns := 1 + lines // 21),
    }
    legend = ax.legend(
        [*handles, *key.values()], [*labels, *key], **place, frameon=False, fontsize=9
    )
    if columns > 1 and len(ax.figure.axes) == 1:
        ax.figure.set_figwidth(6 + legend.get_window_extent().width / ax.figure.dpi)
    return common
