"""What all figures share: colours, making a figure, and saving it."""

import textwrap
from collections.abc import Sequence
from typing import Any

import matplotlib
from matplotlib.figure import Figure

from unflip.figures.formats import figure_path
from unflip.saving import replacing
from unflip.theory.limits import LIMITS

# Okabe and Ito's palette. Markers differ too, so that grey print is enough.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
MARKERS = "osP^*hp<"
_DASHES = ("-", (0, (4, 1.5)), (0, (1, 1)), (0, (5, 1, 1, 1)), (0, (2, 3)))
GREY = "#555555"
CRITICAL_STYLE: dict[str, Any] = {"ls": (0, (1, 1)), "lw": 1.6}
LIMIT_STYLES: dict[str, dict[str, Any]] = {
    name: {"ls": dashes, "lw": 1.3} for name, dashes in zip(LIMITS, (":", (0, (6, 2))), strict=True)
}


def look(index: int) -> dict[str, Any]:
    """Of a curve. No two are alike, as there are 7 colours, 8 markers and 5 dashes."""
    if index >= (most := len(COLOURS) * len(MARKERS) * len(_DASHES)):
        raise ValueError(f"more than {most} curves cannot be told apart: draw fewer")
    dashes = _DASHES[index // len(COLOURS) % len(_DASHES)]
    return {
        "color": COLOURS[index % len(COLOURS)],
        "marker": MARKERS[index % len(MARKERS)],
        "ls": dashes,
    }


def family_looks(pairs: Sequence[tuple[object, object]]) -> list[dict[str, Any]]:
    """For curves of (method, setting): a colour for each method, and dashes for each setting."""
    methods, settings = (list(dict.fromkeys(each)) for each in zip(*pairs, strict=True))
    if not 1 < len(methods) <= len(COLOURS) or len(settings) > len(_DASHES):
        return [look(index) for index in range(len(pairs))]
    return [look(methods.index(x)) | {"ls": _DASHES[settings.index(y)]} for x, y in pairs]


def short(text: str, width: int = 70) -> str:
    """On at most two lines, which do not part a name from its value."""
    lines = textwrap.fill(text.replace(" = ", "\0=\0"), width, max_lines=2, placeholder=" …")
    return literal(lines.replace("\0", " "))


def literal(text: object) -> str:
    """Text that matplotlib draws as it is, not as mathematics."""
    return str(text).replace("$", r"\$")


def new_figure(width: float, height: float, for_file: bool) -> Figure:
    """A figure for a file needs no display; any other is pyplot's, so that notebooks show it."""
    if for_file:
        return Figure((width, height), layout="constrained")
    from matplotlib import pyplot

    return pyplot.figure(figsize=(width, height), layout="constrained")


def save_figure(figure: Any, out: Any) -> None:
    """The same figure gives the same bytes. Text stays text, in fonts that journals accept."""
    path = figure_path(out)
    kind = path.suffix[1:].lower()
    undated = {"svg": {"Date": None}, "pdf": {"CreationDate": None}, "png": {"Software": None}}
    settings: Any = {"svg.fonttype": "none", "svg.hashsalt": "unflip", "pdf.fonttype": 42}
    with matplotlib.rc_context(settings), replacing(path) as file:
        figure.savefig(file, format=kind, dpi=150, metadata=undated[kind])
