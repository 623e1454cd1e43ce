"""Options that commands share, and their text as numbers and lists."""

import re
from fractions import Fraction
from typing import Annotated, Any

import typer

_MOST_STEPS = 10**6
_SECONDS = {"": 1, "s": 1, "m": 60, "min": 60, "h": 3600, "d": 86400}


def option(text: str, metavar: str | None = None, panel: str | None = None, *names: str) -> Any:
    return typer.Option(
        *names, help=text, metavar=metavar, rich_help_panel=panel, show_default=False
    )


N = Annotated[str, option("The number of items.", "N", "Model", "--n")]
P = Annotated[
    str, option("The flip probability, or a formula in n. Default: 1/n.", "P", "Model", "--p")
]
Epsilon = Annotated[
    str | None,
    option(
        "The smallest class's share. Default: 0.3, or that of the fixed sizes.", "SHARE", "Model"
    ),
]
Sizes = Annotated[str | None, option("Fixed class proportions, such as 3,7.", "LIST", "Model")]
Classes = Annotated[int | None, option("This many equal classes.", "K", "Model")]
Seed = Annotated[int, option("The same seed gives the same results. Default: 0.", "SEED")]
Trial = Annotated[int, option("Which trial of the sweep with this seed. Default: 0.", "I")]
Jobs = Annotated[int | None, option("Cores to use. Default: all.", "J")]
Storage = Annotated[str, option("auto (the default), dense or sparse.", "KIND")]
Estimator = Annotated[
    str, option("plain (the default), or splitting for rare failures.", "KIND", "Rare failures")
]
Population = Annotated[
    int | None, option("Instances in a run of splitting. Default: 1000.", "SIZE", "Rare failures")
]
Mixing = Annotated[
    float | None,
    option("A factor on the steps at each level. Default: 1.", "FACTOR", "Rare failures"),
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


def numbers(name: str, text: str | None) -> Any:
    return None if text is None else [number(name, part) for part in items(text)]


def sizes(text: str | None) -> Any:
    return numbers("sizes", text and text.replace(":", ","))


def item_counts(text: str | None) -> Any:
    """A list in which FIRST:LAST:STEPS stands for geometric steps."""
    if text is None:
        return None
    counts = []
    for part in items(text):
        if ":" not in part:
            if re.fullmatch(r"0\d+", part):
                raise ValueError(f"--n takes a list, so write numbers without commas, not {text}")
            counts.append(number("n", part))
            continue
        ends = [number("n", end) for end in part.split(":")]
        if len(ends) != 3 or not (
            1 <= ends[0] <= ends[1] < 1e18 and ends[2] in range(2, _MOST_STEPS)
        ):
            raise ValueError(f"--n takes FIRST:LAST:STEPS, such as 20:1e6:12, not {part}")
        first, last, steps = ends[0], ends[1], int(ends[2])
        counts += [round(first * (last / first) ** (step / (steps - 1))) for step in range(steps)]
    return counts


def duration(text: str | None) -> float | None:
    """Seconds, from text such as 90, 10m, 8h or 2d."""
    if text is None:
        return None
    match = re.fullmatch(r"\s*([\d.e+-]+)\s*([a-z]*)\s*", text.lower())
    if match is None or match[2] not in _SECONDS:
        raise ValueError(f"--time takes a duration such as 90, 10m, 8h or 2d, not {text!r}")
    return number("time", match[1]) * _SECONDS[match[2]]
