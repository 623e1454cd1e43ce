"""Square matrices in delimited text, with or without names, whole or as one triangle."""

import itertools
import math
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from unflip.arrays import Array
from unflip.files.delimited import Table
from unflip.files.links import from_matrix
from unflip.files.matrix_layouts import (
    BLANK,
    TEXT,
    Layout,
    Line,
    choose_layout,
    filled,
    has_digits,
    may_be_matrix,
)
from unflip.files.names import is_number, parse_value
from unflip.files.options import Options
from unflip.memory import require_memory
from unflip.relations.inputs import NamedRelation


class _Values(dict[str, float]):
    def __init__(self, digits: bool) -> None:
        self.digits = digits

    def __missing__(self, text: str) -> float:
        value = parse_value(text) if text else BLANK
        is_name = self.digits and value in (0, 1) and not is_number(text)
        value = TEXT if value is None or is_name or (text and math.isinf(value)) else value
        if len(self) < 1 << 16:
            self[text] = value
        return value

    def row(self, cells: list[str]) -> Array:
        """The values of a row, up to its last cell that is not empty."""
        spaced = " ".join(cells[1:]).encode()
        digits = spaced[::2]
        if len(spaced) == 2 * len(cells) - 3 and digits.isdigit():  # a digit in every cell
            return np.append(self[cells[0]], np.frombuffer(digits, np.uint8) - ord("0"))
        return np.array(list(map(self.__getitem__, cells if cells[-1] else filled(cells))))


def match_columns(rows: Sequence[Any], columns: Sequence[Any]) -> list[int]:
    """For each row's item, the column of the same name."""
    rows, columns = (
        [unicodedata.normalize("NFC", str(name)) for name in each] for each in (rows, columns)
    )
    for names, kind in ((rows, "row"), (columns, "column")):
        name, count = Counter(names).most_common(1)[0]
        if count > 1 or "" in names:
            raise ValueError(
                f"two {kind}s are called {name!r}" if count > 1 else f"a {kind} has no name"
            )
    place = {name: index for index, name in enumerate(columns)}
    if place.keys() == set(rows):
        return [place[name] for name in rows]
    folded = {name.casefold(): index for name, index in place.items()}
    if len(folded) == len(rows) and folded.keys() == {name.casefold() for name in rows}:
        return [folded[name.casefold()] for name in rows]
    numbers = range(len(rows))
    as_r_writes = [re.sub(r"\W", ".", re.sub(r"^(?=\d)", "X", name)) for name in rows]
    unnamed = [
        [f"{prefix}{i + first}" for i in numbers]
        for prefix, first in (("", 0), ("", 1), ("V", 1), ("X", 1))
    ]
    if columns == as_r_writes or (
        not place.keys() & set(rows) and (columns in unnamed or rows in unnamed)
    ):
        return list(numbers)
    missing = next(name for name in rows if name not in place)
    raise ValueError(f"the row {missing!r} has no column of that name")


def _square(layout: Layout) -> Array:
    """The values. Rows that get shorter one by one are an upper triangle, and end at the right."""
    n, rows = len(layout.lines), layout.rows
    require_memory(14 * n * n, f"a matrix of {n:,} items")
    matrix = np.full((n, n), BLANK)
    upper = all(above.size == below.size + 1 for above, below in itertools.pairwise(rows))
    for x, row in enumerate(rows):
        start = n - row.size if upper else 0
        matrix[x, start : start + row.size] = row
    matrix[matrix == BLANK] = math.nan
    return matrix


def read_matrix(table: Table, options: Options) -> NamedRelation | None:
    """The table as a matrix, or None if it should be read as an edge list."""
    if options.format != "matrix" and not may_be_matrix([row.cells for row in table.head]):
        return None
    parser = _Values(has_digits([row.cells for row in table.head]))
    lines = [Line(line, cells[0], parser.row(cells), len(cells)) for line, cells in table.rows()]
    if (layout := choose_layout(table.head[0].cells, lines, parser.digits, options)) is None:
        return None
    options.describe("a matrix", table.delimiter, layout.header is not None)
    matrix, n, names = _square(layout), len(layout.lines), [line.first for line in layout.lines]
    items = names if layout.named_rows else layout.header or [str(x + 1) for x in range(n)]
    blank, lower = np.isnan(matrix), np.tri(n, k=-1, dtype=bool)
    is_triangle = n > 1 and (blank[lower].all() or blank[lower.T].all())
    if is_triangle and not layout.header and np.unique(matrix.diagonal()).size > 1:
        raise ValueError(
            "the triangle's diagonal is not all 0 or all 1, so it may have been left out: "
            "put it in, or put a header with every item's name above the triangle"
        )
    order = match_columns(items, layout.header or items)
    if order != list(range(n)) and is_triangle:
        raise ValueError("a triangle must have its rows and columns in the same order")
    matrix = matrix[:, order]
    np.fill_diagonal(matrix, 0)

    def place(x: int, y: int) -> str:
        return f"the cell on line {layout.lines[x].number} (row {items[x]}, column {items[y]})"

    for x, y in np.argwhere(matrix == TEXT)[:1]:
        raise ValueError(f"{place(x, y)} is text, not a value such as 0 or 1")
    return from_matrix(matrix, items, options, place)
