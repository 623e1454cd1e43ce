"""Options that commands share, and their text as values."""

import re
from pathlib import Path
from typing import Annotated, Any

import typer

from unflip.parameters.lists import number, split

_SECONDS = {"": 1, "s": 1, "m": 60, "min": 60, "h": 3600, "d": 86400}


def option(text: str, metavar: str | None = None, panel: str | None = None, *names: str) -> Any:
    return typer.Option(
        *names, help=text, metavar=metavar, rich_help_panel=panel, show_default=False
    )


_ASKED_FOR = "ami, precision, recall, f1, classes_found, seconds"
FIGURES = f"misclassification, pair_error, failure_rate, ari, nmi, overlap, {_ASKED_FOR} or yours"

Seed = Annotated[int, option("The same seed gives the same results. Default: 0.", "SEED")]
Trial = Annotated[int, option("Which trial of the sweep with this seed. Default: 0.", "I")]
Jobs = Annotated[int | None, option("Cores to use. Default: all.", "J")]
Storage = Annotated[str, option("auto (the default), dense or sparse.", "KIND")]
Methods = Annotated[
    list[str] | None,
    option(
        "bernstein (the default), thesis, likelihood, belief, editing, genie, pivot, leiden, "
        "leiden-modularity, louvain, modularity, infomap, components, spectral, bethe, or "
        "package.module:function. "
        "Parameters go in brackets: leiden(resolution=[0.3,0.4]).",
        "LIST",
    ),
]
Measures = Annotated[
    list[str] | None,
    option(f"More measures: {_ASKED_FOR}, or [name=]package.module:function.", "LIST"),
]
Axis = Annotated[
    str | None,
    option("A parameter, or seconds. Default: whichever has most values.", "AXIS", None, "--x"),
]
Bars = Annotated[
    str | None,
    option("interval, sd or none. Default: interval for an error, and else sd.", "KIND"),
]
Time = Annotated[
    str | None, option("A limit on the whole run: 90, 10m, 8h, 2d.", "DURATION", "Stopping")
]
Checkpoint = Annotated[
    Path | None, option("The results, as CSV. The same command resumes it.", "FILE")
]
Scheduler = Annotated[str | None, option("Run on the Dask cluster at this address.", "ADDRESS")]
Population = Annotated[
    int | None,
    option(
        "Instances in a run. Default: 1000 for splitting, 2000 for importance.",
        "SIZE",
        "Rare errors",
    ),
]
Mixing = Annotated[
    float | None,
    option("A factor on splitting's steps at each stage. Default: 1.", "FACTOR", "Rare errors"),
]


def named(texts: list[str] | None) -> list[str] | None:
    """The models or methods of an option that may be given several times."""
    return None if texts is None else split(",".join(texts))


def duration(text: str | None) -> float | None:
    """Seconds, from text such as 90, 10m, 8h or 2d."""
    if text is None:
        return None
    match = re.fullmatch(r"\s*([\d.e+-]+)\s*([a-z]*)\s*", text.lower())
    if match is None or match[2] not in _SECONDS:
        raise ValueError(f"--time takes a duration such as 90, 10m, 8h or 2d, not {text!r}")
    return number("--time", match[1]) * _SECONDS[match[2]]
