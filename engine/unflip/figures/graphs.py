"""Pictures of one relation: graphs with classes on circles, and matrices in class order."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.collections import LineCollection
from matplotlib.lines import Line2D

from unflip.arrays import Array
from unflip.figures.style import COLOURS, literal, new_figure, save_figure
from unflip.relations.relation import Relation

_NUMBERED_ITEMS = 60
_PIXELS = 700
_MOST_LINES = 3000  # more only make a solid patch, slowly
_LINK: dict[str, Any] = {"color": "#b5b5b5", "lw": 0.6, "ls": "-"}
_FALSE: dict[str, Any] = {"color": COLOURS[1], "lw": 1.5, "ls": "-"}
_MISSED: dict[str, Any] = {"color": COLOURS[0], "lw": 1.5, "ls": (0, (2, 1.5))}


def _on_circle(count: int) -> Array:
    angles = np.pi - 2 * np.pi * np.arange(count) / count
    return np.column_stack([np.cos(angles), np.sin(angles)])


def _layout(labels: Array) -> Array:
    """Each class on a circle of its own, and those on a larger one."""
    classes, places = np.unique(labels), np.zeros((labels.size, 2))
    distance = 1.35 / np.sin(np.pi / classes.size) if classes.size > 1 else 0
    for label, centre in zip(classes, distance * _on_circle(classes.size), strict=True):
        members = labels == label
        places[members] = centre + _on_circle(int(members.sum()))
    return places


def _draw_graph(ax: Any, links: Array, truth: Array, title: str) -> None:
    """A pair is picked out if either of its rows gets it wrong."""
    places, same, n = _layout(truth), np.equal.outer(truth, truth), truth.size
    kinds = (same & links & links.T, ~same & (links | links.T), same & ~(links & links.T))
    for pairs, style in zip(kinds, (_LINK, _FALSE, _MISSED), strict=True):
        ends = np.argwhere(np.triu(pairs, 1))
        if len(ends) > _MOST_LINES:
            ends = ends[np.random.default_rng(0).choice(len(ends), _MOST_LINES, replace=False)]
            ax.set_xlabel(f"at most {_MOST_LINES:,} links of each kind are drawn", fontsize=8)
        alpha = min(1, max(0.05, (150 / max(len(ends), 1)) ** 0.7))
        ax.add_collection(LineCollection(list(places[ends]), alpha=alpha, **style))
    numbered = n <= _NUMBERED_ITEMS
    ax.scatter(
        *places.T,
        min(150, 5000 / n) if numbered else 8,
        "white",
        edgecolors="black",
        lw=0.6,
        zorder=3,
    )
    for item, place in enumerate(places if numbered else []):
        ax.text(*place, str(item), fontsize=6.5, ha="center", va="center_baseline")
    ax.set(aspect="equal", title=title)
    ax.margins(0.06)
    ax.set(xticks=[], yticks=[], adjustable="datalim")
    ax.spines[:].set_color("#cccccc")


def draw_walk_through(truth: Array, noisy: Array, recovered: Array, scores: Array, out: Any) -> Any:
    """The true, noisy and recovered graphs, and the scores in the true classes' order."""
    figure = new_figure(10, 9.4, out is not None)
    *graphs, heat = figure.subplots(2, 2).flat
    relations = {"true": np.equal.outer(truth, truth), "noisy": noisy, "recovered": recovered}
    for ax, (title, links) in zip(graphs, relations.items(), strict=True):
        _draw_graph(ax, links, truth, title)
    handles = [Line2D([], [], **style) for style in (_LINK, _FALSE, _MISSED)]
    figure.legend(
        handles,
        ["right link", "false link", "missed link"],
        loc="outside lower center",
        ncols=3,
        frameon=False,
    )
    order = np.argsort(truth, kind="stable")
    image = heat.imshow(scores[np.ix_(order, order)], cmap="cividis")
    figure.colorbar(image, ax=heat, label="common neighbours", shrink=0.8)
    _name_ticks(heat, order.tolist())
    heat.set_title("noisy scores, by true class")
    if out is not None:
        save_figure(figure, out)
    return figure


def _name_ticks(ax: Any, names: list[Any]) -> None:
    shown = list(map(literal, names)) if len(names) <= _NUMBERED_ITEMS else []
    size = min(9, 260 / len(names) + 1) if shown else 9
    ax.set_xticks(range(len(shown)), shown, rotation=90, fontsize=size)
    ax.set_yticks(range(len(shown)), shown, fontsize=size)


def draw_classes(relation: Relation, labels: Array, names: Sequence[Any], out: Any) -> Any:
    """The relation's matrix with the largest class first. A pixel may stand for many pairs."""
    sizes = np.bincount(labels)
    n, ranks = labels.size, np.argsort(np.argsort(-sizes, kind="stable"))
    order, side = np.argsort(ranks[labels], kind="stable"), min(n, _PIXELS)
    pixel = np.empty(n, np.int32)
    pixel[order] = np.arange(n) * side // n
    first, second = relation.pairs()
    links = np.bincount(pixel[first] * side + pixel[second], minlength=side**2).reshape(side, side)
    items = np.bincount(pixel)
    density = (links + links.T + np.diag(items)) / np.outer(items, items)
    figure = new_figure(7.4, 7, out is not None)
    ax = figure.add_subplot()
    ax.imshow(
        density**0.5 if n > side else density,
        cmap="Greys",
        vmin=0,
        extent=(-0.5, n - 0.5, n - 0.5, -0.5),
    )
    start = -0.5
    for size in np.sort(sizes)[::-1][:_PIXELS]:
        if size > max(1, n / 200):
            corners = start + size * np.array([[0, 1, 1, 0, 0], [0, 0, 1, 1, 0]])
            ax.plot(*corners, color=COLOURS[1], lw=1.2, clip_on=False)
        start += size
    _name_ticks(ax, [names[item] for item in order[: _NUMBERED_ITEMS + 1]])
    ax.set_title(f"{n:,} items in {sizes.size:,} class{'es' * (sizes.size > 1)}")
    if out is not None:
        save_figure(figure, out)
    return figure
