"""Values as users type them: numbers, ranges and lists. Nothing is evaluated."""

import re
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

_MOST_STEPS = 10**6


@dataclass(frozen=True)
class Typed:
    """Text that its parameter will read. `label` is what messages call it, such as --p-in."""

    text: str
    label: str


def split(text: str) -> list[str]:
    """At the commas that are outside brackets and quotes."""
    parts, depth = [""], 0
    for piece in re.findall(r""" "[^"]*" | '[^']*' | . """, text, re.VERBOSE | re.DOTALL):
        depth += (piece in "([") - (piece in ")]")
        if piece == "," and depth == 0:
            parts.append("")
        else:
            parts[-1] += piece
    return [part.strip() for part in parts if part.strip()]


def is_bracketed(text: str) -> bool:
    return text.startswith("[") and text.endswith("]")


def is_quoted(text: str) -> bool:
    return len(text) > 1 and text[0] == text[-1] and text[0] in "\"'"


def number(label: str, text: str | None) -> Any:
    """An int or a float, from text such as 50, 1e6, 0.3 or 1/3. None stays None."""
    if text is None:
        return None
    try:
        if text.strip().removeprefix("-").isdecimal():
            return int(text)
        return float(Fraction(text) if "/" in text else text)
    except (ValueError, ArithmeticError):
        raise ValueError(f"{label} takes numbers, and {text!r} is not one") from None


def steps(label: str, text: str) -> list[float]:
    """FIRST:LAST:STEPS in equal ratios, or FIRST..LAST:STEPS in equal differences."""
    even, ends = ".." in text, [number(label, end) for end in re.split(r"\.\.|:", text)]
    if (
        len(ends) != 3
        or not (2 <= ends[2] < _MOST_STEPS and ends[2] % 1 == 0)
        or not (-1e18 < ends[0] <= ends[1] < 1e18 and (even or ends[0] > 0))
    ):
        raise ValueError(
            f"{label} takes FIRST:LAST:STEPS, such as 20:1e6:12, or FIRST..LAST:STEPS, such as "
            f"0.3..0.49:20, not {text}"
        )
    (first, last), shares = ends[:2], [step / (ends[2] - 1) for step in range(int(ends[2]))]
    places = (first + (last - first) * x if even else first * (last / first) ** x for x in shares)
    return [float(f"{x:.12g}") for x in places]  # the number that one would type
