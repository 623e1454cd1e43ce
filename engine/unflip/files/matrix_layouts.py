"""The readings that make a whole table a square matrix: with or without a header and row names."""

import itertools
import math
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from unflip.arrays import Array
from unflip.files.guesses import Cells, is_usual_header
from unflip.files.names import is_number, is_value, named_ends
from unflip.files.options import Options

TEXT = -math.inf  # stands for a cell that is no value
BLANK = math.inf  # and for an empty one


class Line(NamedTuple):
    number: int
    first: str
    values: Array  # without the empty cells at its end
    cells: int


class Layout(NamedTuple):
    header: list[str] | None
    named_rows: bool
    lines: list[Line]

    @property
    def rows(self) -> list[Array]:
        return [line.values[self.named_rows :] for line in self.lines]


def filled(cells: list[str]) -> list[str]:
    return cells[: max(index for index, cell in enumerate(cells) if cell) + 1]


def may_be_matrix(head: Sequence[Cells]) -> bool:
    """Whether the first rows leave it open."""
    cells = Counter(cell for row in head[len(head) // 2 :] for cell in row[1:100])
    width, listed = max(map(len, head)), len(head[0]) < 12 and is_usual_header(head[0], head[1:])
    if len(head) == width + 1 and set(itertools.chain(*head[1:])) <= {"0", "1"}:
        listed = listed and named_ends(head[0]) is not None  # letters such as i, j may be items
    binary = width > 3 or set(itertools.chain(*head)) <= {"0", "1"}
    return (
        not listed
        and len(head) <= width + 1 + 10 * binary
        and 2 * sum(count for cell, count in cells.items() if is_value(cell)) >= cells.total()
    )


def has_digits(head: Sequence[Cells]) -> bool:
    """Whether a matrix's values are numbers. Then a word such as 't' or 'no' in it is a name."""
    return any(
        is_number(cell) for row in head[len(head) > 1 :] for cell in row[len(row) > 1 :][:99]
    )


def _are_names(cells: Cells, options: Options) -> bool:
    """Distinct, and not just weights such as 0.5."""
    weights = options.weighted and all(map(is_number, cells)) and not all(map(str.isalnum, cells))
    return len(set(cells)) == len(cells) and all(cells) and not weights


def _layouts(first: list[str], lines: list[Line], options: Options) -> Iterator[Layout]:
    for headed in (False, True) if options.header is None else (options.header,):
        for named in (False, True):
            body, n = lines[headed:], len(lines) - headed
            layout = Layout(filled(first)[-n:] if headed else None, named, body)
            widths = [line.cells - named for line in body]
            staircase = set(np.diff(widths)) in ({1}, {-1}) and max(widths) >= n - headed
            if (
                not n
                or max(row.size for row in layout.rows) > n
                or not (staircase or min(widths) >= n)
            ):
                continue
            top = _are_names(layout.header or [], options) and len(filled(first)) in (n, n + named)
            left = [line.values[0] for line in body[1:] or body]
            if (top if headed else TEXT not in lines[0].values[1 + named :]) and (
                _are_names([line.first for line in body], options) if named else TEXT not in left
            ):
                yield layout


def _is_binary(layout: Layout) -> bool:
    """Off the diagonal, which may be anything."""
    rows = (np.delete(row, np.s_[x : x + 1]) for x, row in enumerate(layout.rows))
    return all(((row == 0) | (row == 1) | (row == BLANK) | (row != row)).all() for row in rows)


def _names_match(layout: Layout) -> bool:
    names = {line.first.casefold() for line in layout.lines if layout.named_rows}
    return names == {name.casefold() for name in layout.header or [""]}


def _pick(first: list[str], layouts: list[Layout], options: Options) -> Layout:
    """Several readings fit where names look like values."""
    layouts = [each for each in layouts if options.weighted or _is_binary(each)] or layouts
    named, plain = next(filter(_names_match, layouts), None), layouts[0]
    if named is None or named is plain or (is_number(first[0]) and not options.weighted):
        return plain
    counted = [str(i + (first[1] == "1")) for i in range(len(first) - 1)] == first[1:]
    if not is_number(first[0]) and (counted or first[0] or BLANK not in plain.rows[1]):
        return named
    raise ValueError("its first row may be names or values: give --header or --no-header")


def _is_tiny_matrix(first: list[str], layout: Layout, digits: bool, options: Options) -> bool:
    """A table of up to three columns may be an edge list as well."""
    n, values = len(layout.lines), np.concatenate(layout.rows)
    if len({line.cells for line in layout.lines}) > 1 or first == first[:1]:
        return bool(np.isin(values, (0, 1)).all())
    if layout.header and layout.named_rows:
        both = (
            _names_match(layout)
            and first[0]
            and (n == 1 or (is_value(first[-1]) and len(first) > n))
        )
        is_matrix: Any = _names_match(layout) or not first[0] or layout.header[0] == "V1"
    else:
        square = values.size == n * n and (values == values.reshape(n, n).T.ravel()).all()
        is_matrix = n > 1 and (
            np.isin(values, (0, 1, BLANK)).all() or (square and (values != values.round()).any())
        )
        both = is_matrix and not digits
        options.notes += [
            f"read as a {n} × {n} matrix; give --format edges if it lists links"
        ] * bool(is_matrix)
    if both:
        raise ValueError("it may be a matrix or an edge list: give --format matrix or edges")
    return bool(is_matrix)


def choose_layout(
    first: list[str], lines: list[Line], digits: bool, options: Options
) -> Layout | None:
    """The one reading that fits, or None for an edge list."""
    width, forced = max(line.values.size for line in lines), options.format == "matrix"
    if layouts := list(_layouts(first, lines, options)):
        layout = _pick(first, layouts, options)
        return (
            layout
            if width > 3 or forced or _is_tiny_matrix(first, layout, digits, options)
            else None
        )
    cells = np.concatenate([line.values for line in lines])
    listed = width <= 3 or len({line.cells for line in lines[1:]}) > 1
    if listed and not forced and not (cells.size >= 12 and np.isin(cells, (0, 1)).all()):
        return None
    extra = [name for name in first[1:] if name not in {line.first for line in lines}]
    column = f", and the column {extra[0]!r} has no row" if 0 < len(extra) < width / 2 else ""
    raise ValueError(
        f"the matrix is not square: it has {len(lines)} lines of up to {width} cells{column}. Give "
        "--skip or --footer for other lines, or --format edges if it lists links"
    )
