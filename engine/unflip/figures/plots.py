"""`plot`: results as curves or as a heat map."""

import os
from typing import Any

from unflip.figures.formats import figure_path
from unflip.figures.heat_maps import colour_scale, draw_heat_map
from unflip.figures.lines import draw_lines
from unflip.figures.style import literal, new_figure, save_figure
from unflip.model.parameters import one_of
from unflip.sweeps.curves import choose_axis, group_curves
from unflip.sweeps.estimates import ERRORS, Result
from unflip.sweeps.results import gather_results

_MOST_PANELS = 12
_PANELS_ACROSS = 3


def _heat_maps(rows: list[Result], error: str, theory: bool, ax: Any, for_file: bool) -> Any:
    curves, most = group_curves(rows, "np"), _MOST_PANELS if ax is None else 1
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
    scale = colour_scale(curves, error)
    for panel, curve in zip(panels, curves, strict=True):
        draw_heat_map(panel, curve, error, scale, theory)
        panel.set_title(literal(curve.name), fontsize=11)
    return panels[0]


def plot(
    rows: Any,
    ax: Any = None,
    *,
    error: str = "failure_rate",
    x: str | None = None,
    heatmap: bool = False,
    theory: bool = True,
    title: str | None = None,
    out: str | os.PathLike[str] | None = None,
) -> Any:
    """Draw results (rows of `sweep`, or paths of results files) and return the axes.

    `error` is one of the three errors, and `x` is 'n' or 'p' (by default, whichever has more
    values). `heatmap` draws over both. `theory` overlays the proved bound, the critical p and the
    genie's exact error where they apply. `out` saves the figure as PNG, SVG or PDF.
    """
    error = one_of("error", error, ERRORS)
    if ax is not None and not hasattr(ax, "figure"):
        raise ValueError(f"ax must be matplotlib axes, not {ax!r}: give a file's name as out=")
    if out is not None:
        figure_path(out)
    results = gather_results(rows)
    if heatmap:
        ax = _heat_maps(results, error, theory, ax, out is not None)
        if title is not None:
            ax.figure.suptitle(literal(title))
    else:
        curves = group_curves(
            results, choose_axis(results) if x is None else one_of("x", x, ("n", "p"))
        )
        ax = new_figure(8.6, 4.8, out is not None).add_subplot() if ax is None else ax
        common = draw_lines(ax, curves, error, theory)
        ax.set_title(literal(common if title is None else title), fontsize=11)
    if out is not None:
        save_figure(ax.figure, out)
    return ax
