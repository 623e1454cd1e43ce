"""Options that commands share, and their text as numbers and lists."""

import re
from fractions import Fraction
from pathlib import Path
from typing import Annotated, Any

import typer

_MOST_STEPS = 10**6
_SECONDS = {"": 1, "s": 1, "m": 60, "min": 60, "h": 3600, "d": 86400}


def option(text: str, metavar: str | None = None, panel: str | None = None, *names: str) -> Any:
    return typer.Option(
        *names, help=text, metavar=metavar, rich_help_panel=panel, show_default=False
    )


FIGURES = "misclassification, pair_error, failure_rate, ari, nmi or overlap"

Seed = Annotated[int, option("The same seed gives the same results. Default: 0.", "SEED")]
Trial = Annotated[int, option("Which trial of the sweep with this seed. Default: 0.", "I")]
Jobs = Annotated[int | None, option("Cores to use. Default: all.", "J")]
Storage = Annotated[str, option("auto (the default), dense or sparse.", "KIND")]
Methods = Annotated[
    list[str] | None,
    option(
        "bernstein (the default), thesis, likelihood, belief, editing, genie, pivot, leiden, "
        "leiden-modularity, louvain, modularity, spectral, bethe, or package.module:function.",
        "LIST",
    ),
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


def items(text: str) -> list[str]:
    """Split at the commas that are outside brackets."""
    parts, depth = [""], 0
    for character in text:
        depth += (character == "(") - (character == ")")
        if character == "," and depth == 0:
            parts.append("")
        else:
            parts[-1] += character
    return [part.strip() for part in parts if part.strip()]


def number(name: str, text: str | None) -> Any:
    """An int or a float, from text such as 50, 1e6, 0.3 or 1/3. None stays None."""
    if text is None:
        return None
    try:
        return (
            int(text)
            if text.strip().isdecimal()
            else float(Fraction(text) if "/" in text else text)
        )
    except (ValueError, ArithmeticError):
        raise ValueError(f"--{name} takes numbers, and {text!r} is not one") from None


def sizes(texts: list[str]) -> list[list[Any]]:
    """The proportions of each setting: 3,7 is one, and 1:1,1:3 is two."""
    settings = []
    for text in texts:
        parts = items(text) if ":" in text else [":".join(items(text))]
        if ":" in text and not all(":" in part for part in parts):
            raise ValueError(
                f"--sizes takes 3,7 for one setting or 1:1,1:3 for several, not {text}"
            )
        settings += [[number("sizes", size) for size in part.split(":")] for part in parts]
    return settings


def _steps(name: str, part: str) -> list[float]:
    """FIRST:LAST:STEPS in equal ratios, or FIRST..LAST:STEPS in equal differences."""
    even, ends = ".." in part, [number(name, end) for end in re.split(r"\.\.|:", part)]
    if (
        len(ends) != 3
        or not (2 <= ends[2] < _MOST_STEPS and ends[2] % 1 == 0)
        or not (-1e18 < ends[0] <= ends[1] < 1e18 and (even or ends[0] > 0))
    ):
        raise ValueError(
            f"--{name} takes FIRST:LAST:STEPS, such as 20:1e6:12, or FIRST..LAST:STEPS, such as "
            f"0.3..0.49:20, not {part}"
        )
    (first, last), shares = ends[:2], [step / (ends[2] - 1) for step in range(int(ends[2]))]
    return [first + (last - first) * x if even else first * (last / first) ** x for x in shares]


def listing(name: str, text: str, formulas: bool, whole: bool) -> list[Any]:
    """Numbers, ranges, and perhaps formulas, which stay text."""
    found: list[Any] = []
    for part in items(text):
        if whole and re.fullmatch(r"0\d+", part):
            raise ValueError(f"--{name} takes a list, so write numbers without commas, not {text}")
        if ":" in part or ".." in part:  # twelve digits make a step the number that one would type
            found += [round(x) if whole else float(f"{x:.12g}") for x in _steps(name, part)]
        else:
            found.append(part if formulas else number(name, part))
    return found


def duration(text: str | None) -> float | None:
    """Seconds, from text such as 90, 10m, 8h or 2d."""
    if text is None:
        return None
    match = re.fullmatch(r"\s*([\d.e+-]+)\s*([a-z]*)\s*", text.lower())
    if match is None or match[2] not in _SECONDS:
        raise ValueError(f"--time takes a duration such as 90, 10m, 8h or 2d, not {text!r}")
    return number("time", match[1]) * _SECONDS[match[2]]
