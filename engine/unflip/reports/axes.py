"""Which parameters results can be drawn against."""

import math
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from unflip.methods.base import method_column
from unflip.results.columns import column_named, column_order
from unflip.results.rows import Result


def is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool) and math.isfinite(value)


def _possible_axes(rows: Sequence[Result], words: bool = False) -> list[str]:
    """The numbers, or `words` too, that all rows have. A method's parameter may be missing."""
    of_methods = {method_column(name) for row in rows for name in row.cell.method_keys} | {"t"}
    axes = []
    for name in column_order(row.cell.parameters for row in rows):
        values = [row.get(name) for row in rows]
        values = [x for x in values if x is not None or name not in of_methods]
        axes += [name] * bool(
            values and all(is_number(x) or (words and x is not None) for x in values)
        )
    return axes


def check_axis(rows: Sequence[Result], name: Any, words: bool = False) -> str:
    if (name := column_named(name, axes := _possible_axes(rows, words))) in axes:
        return name
    if any(name in row.cell.parameters for row in rows):
        raise ValueError(
            f"cannot plot against {name}: some rows have no value of it that is a number"
        )
    raise ValueError(f"unknown axis {name!r}: choose from {', '.join(axes)}")


def count_values(rows: Sequence[Any], name: str) -> int:
    """How many a parameter was given. One default beside another method's is no series."""
    values = defaultdict[str, set[Any]](set)
    for row in rows:
        own = name in map(method_column, row.cell.method_keys)
        values[row.method if own else ""] |= {row.cell.written.get(name)} - {None}
    return max(map(len, values.values()))


def rank_axes(rows: Sequence[Result]) -> list[str]:
    """From the one that was given most values."""
    return sorted(_possible_axes(rows), key=lambda name: -count_values(rows, name))
