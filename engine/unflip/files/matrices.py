"""Square matrices in delimited text, with or without names, whole or as one triangle."""

import itertools
import math
import re
from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from unflip.arrays import Array
from unflip.files.columns import is_known_header
from unflip.files.delimited import TITLE_ROWS, Row, Table
from unflip.files.links import from_matrix, parse_value
from unflip.files.options import Options
from unflip.memory import require_memory
from unflip.relations.inputs import NamedRelation

_TEXT = -math.inf  # stands for a cell that is no value
_BLANK = math.inf  # and for an empty one


class _Values(dict[str, float]):
    def __missing__(self, text: str) -> float:
        value = parse_value(text) if text else _BLANK
        value = _TEXT if value is None or (text and math.isinf(value)) else value
        if len(self) < 1 << 16:
            self[text] = value
        return value

    def row(self, cells: list[str]) -> Array:
        """The values of a row, up to its last cell that is not empty."""
        spaced = " ".join(cells[1:]).encode()
        digits = spaced[::2]
        if len(spaced) == 2 * len(cells) - 3 and digits.isdigit():  # a digit in every cell
            return np.append(self[cells[0]], np.frombuffer(digits, np.uint8) - ord("0"))
        return np.array(list(map(self.__getitem__, cells if cells[-1] else _filled(cells))))


class _Line(NamedTuple):
    """A row without its empty cells at the end."""

    number: int
    first: str
    values: Array


class _Layout(NamedTuple):
    header: list[str] | None
    named_rows: bool
    lines: list[_Line]
    blank_corner: bool = False


def _filled(cells: list[str]) -> list[str]:
    return cells[: max(index for index, cell in enumerate(cells) if cell) + 1]


def _is_values(cells: Sequence[str]) -> bool:
    return None not in map(parse_value, cells)


def _have_names(lines: list[_Line]) -> tuple[bool, bool]:
    """Whether the first cells could be names, being distinct, and whether they must be."""
    distinct = len({line.first for line in lines}) == len(lines)
    return distinct, any(line.values[0] == _TEXT for line in lines)


def _is_header(cells: list[str], below: list[_Line]) -> bool:
    """Whether a row is a corner and then the names of the rows below it."""
    distinct, words = _have_names(below)
    same = cells[1:] == [line.first for line in below] and (words or not _is_values(cells[:1]))
    return (
        bool(below)
        and distinct
        and (same or (not cells[0] and all(cells[1:]) and "" not in {line.first for line in below}))
    )


def _without_header(cells: list[str], lines: list[_Line]) -> _Layout | None:
    n, width = len(lines), max(line.values.size for line in lines)
    distinct, words = _have_names(lines)
    numbered = n > 2 and all(line.values.size == n + 1 for line in lines)
    named = distinct and (words or numbered)
    square = width == n + named and (named or not words)
    return _Layout(None, named, lines) if square and not _is_header(cells, lines[1:]) else None


def _with_header(cells: list[str], lines: list[_Line]) -> _Layout | None:
    n = len(lines)
    if not n or len(cells) not in (n, n + 1) or len(set(cells[-n:])) < n:
        return None
    width = max(line.values.size for line in lines)
    distinct, words = _have_names(lines)
    named = len(cells) > n or width > n or (distinct and words)
    if named:  # a triangle with no diagonal leaves the last column empty
        square = width in (n, n + 1) and (distinct or words)
    else:
        square = width == n and not set(cells) <= {"0", "1"}
    return _Layout(cells[-n:], named, lines, not cells[0]) if square else None


def _find_layout(head: Sequence[Row], lines: list[_Line], options: Options) -> _Layout | None:
    """The first reading that makes the table square. Only text above it is taken for a title."""
    rows = [_filled(row.cells) for row in head[:TITLE_ROWS]]
    for start, cells in enumerate(rows):
        is_data = _is_values(cells[1:] or cells)
        below = rows[start + 1] if start + 1 < len(rows) else [""]
        if is_data and not options.header and (layout := _without_header(cells, lines[start:])):
            return layout
        above_header = not _is_values(below[1:]) or _is_header(below, lines[start + 2 :])
        if (
            options.header is not False
            and (is_data or not above_header)
            and (layout := _with_header(cells, lines[start + 1 :]))
        ):
            return layout
        if is_data:
            break
    return None


def _square(layout: _Layout) -> Array:
    """The values. Rows that get shorter one by one are an upper triangle, and end at the right."""
    n, rows = len(layout.lines), [line.values[layout.named_rows :] for line in layout.lines]
    require_memory(14 * n * n, f"a matrix of {n:,} items")
    matrix = np.full((n, n), _BLANK)
    upper = all(above.size == below.size + 1 for above, below in itertools.pairwise(rows))
    for x, row in enumerate(rows):
        start = n - row.size if upper else 0
        matrix[x, start : start + row.size] = row
    return matrix


def match_columns(rows: Sequence[Any], columns: Sequence[Any]) -> list[int]:
    """For each row's item, the column of the same name."""
    rows, columns = [str(name) for name in rows], [str(name) for name in columns]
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


def _may_be_matrix(table: Table) -> bool:
    """Whether the first rows leave it open."""
    head = table.head
    width = max(len(row.cells) for row in head)
    cells = [cell for row in head[len(head) // 2 :] for cell in row.cells[1:100]]
    values = sum(parse_value(cell) is not None for cell in cells)
    listed = any(
        is_known_header(row, head[i + 1 :]) for i, row in enumerate(head[:3]) if len(row.cells) < 12
    )
    return not listed and len(head) <= width + TITLE_ROWS and 2 * values >= len(cells)


def _small_table_is_matrix(layout: _Layout, matrix: Array, options: Options) -> bool:
    """A table of two or three columns may be an edge list as well."""
    names, n = [line.first for line in layout.lines], len(matrix)
    if layout.header and layout.named_rows:
        same = {name.casefold() for name in layout.header} == {name.casefold() for name in names}
        return same or layout.blank_corner or layout.header[0] == "V1"
    values = matrix[np.isfinite(matrix)]
    shares = (values % 1 != 0).any() and (matrix == matrix.T).all()
    if not (np.isin(values, (0, 1)).all() or shares) or (matrix == _TEXT).any():
        return False
    if n > 1:
        options.notes.append(f"read as a {n} × {n} matrix; give --format edges if it lists links")
    return n > 1 or not (layout.named_rows or layout.header)


def read_matrix(table: Table, options: Options) -> NamedRelation | None:
    """The table as a matrix, or None if it should be read as an edge list."""
    forced = options.format == "matrix"
    if not forced and not _may_be_matrix(table):
        return None
    parser = _Values()
    lines = [_Line(line, cells[0], parser.row(cells)) for line, cells in table.rows()]
    layout = _find_layout(table.head, lines, options)
    narrow = max(line.values.size for line in lines[len(lines) // 3 :]) <= 3
    if layout is None:
        cells = np.concatenate([line.values for line in lines])
        if narrow and not forced and not (cells.size >= 12 and np.isin(cells, (0, 1)).all()):
            return None
        if line := next((line for line in lines[1:] if (line.values[1:] == _TEXT).any()), None):
            raise ValueError(
                f"line {line.number} has text where a matrix has values: give --skip for lines "
                "above it, or --format edges if it lists links"
            )
        width = Counter(line.values.size for line in lines).most_common(1)[0][0]
        raise ValueError(
            f"the matrix is not square: it has {len(lines)} lines, mostly of {width} cells. Give "
            "--skip for lines above it, or --format edges if it lists links"
        )
    matrix, n = _square(layout), len(layout.lines)
    if (
        not forced
        and n + layout.named_rows <= 3
        and not _small_table_is_matrix(layout, matrix, options)
    ):
        return None
    if layout.lines[0].number != lines[layout.header is not None].number:
        options.notes.append("the text above the matrix is skipped as a title")
    return _from_cells(matrix, layout, options)


def _from_cells(matrix: Array, layout: _Layout, options: Options) -> NamedRelation:
    n, names = len(matrix), [line.first for line in layout.lines]
    items = names if layout.named_rows else layout.header or [str(x + 1) for x in range(n)]
    blank, lower = (matrix == _BLANK) | np.isnan(matrix), np.tri(n, k=-1, dtype=bool)
    is_triangle = n > 1 and (blank[lower].all() or blank[lower.T].all())
    if is_triangle and not layout.header and np.unique(matrix.diagonal()).size > 1:
        raise ValueError(
            "the triangle's diagonal is not all 0 or all 1, so it may have been left out: "
            "put it in, or put a header with every item's name above the triangle"
        )
    for triangle in (lower, lower.T):
        if blank[triangle].all():
            matrix[triangle] = matrix.T[triangle]
            break
    order = match_columns(items, layout.header or items)
    if order != list(range(n)) and is_triangle:
        raise ValueError("a triangle must have its rows and columns in the same order")
    matrix = matrix[:, order]
    np.fill_diagonal(matrix, 0)

    def place(x: int, y: int) -> str:
        return f"the cell on line {layout.lines[x].number} (row {items[x]}, column {items[y]})"

    for x, y in np.argwhere(matrix == _TEXT)[:1]:
        raise ValueError(f"{place(x, y)} is text, not a value such as 0 or 1")
    matrix[matrix == _BLANK] = math.nan
    return from_matrix(matrix, items, options, place)
