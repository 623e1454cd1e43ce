"""Edge lists in delimited text, parsed by Arrow."""

import functools
import itertools
import re
import unicodedata
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from unflip.arrays import Array
from unflip.files.columns import choose_columns
from unflip.files.delimited import Table
from unflip.files.guesses import check_first_link, check_last_link, has_header
from unflip.files.links import from_edges
from unflip.files.names import is_number, parse_value
from unflip.files.options import Options
from unflip.relations.inputs import NamedRelation
from unflip.relations.labels import renumber

_TENS = 10 ** np.arange(1, 10)


class Columns:
    """A table's cells as text, from one line on."""

    def __init__(
        self,
        table: Table,
        first_line: int,
        width: int,
        header: Sequence[str] = (),
        ragged: bool = False,
    ) -> None:
        """Rows that repeat the `header`, as in files put end to end, are left out."""
        self._table, self._first_line, self._header = table, first_line, list(header)
        names, data = [str(column) for column in range(width)], table.text.encode()
        blank = table.delimiter + '"'
        try:
            parsed = csv.read_csv(
                pa.py_buffer(data)[_offset(data, first_line) :],
                csv.ReadOptions(column_names=names, block_size=1 << 22),
                csv.ParseOptions(
                    delimiter=table.delimiter,
                    newlines_in_values='"' in table.text,
                    invalid_row_handler=lambda row: "error" if row.text.strip(blank) else "skip",
                ),
                csv.ConvertOptions(
                    column_types=dict.fromkeys(names, pa.string()), check_utf8=False
                ),
            )
        except pa.ArrowInvalid:
            parsed = self._pad_rows(width, ragged)
        if pc.min(pc.binary_length(parsed[0])).as_py() == 0:
            filled = sum(pc.binary_length(column).to_numpy() for column in parsed.columns) > 0
            parsed = parsed.filter(filled)
        if len(header) == parsed.num_columns and pc.index(parsed[-1], header[-1]).as_py() >= 0:
            differs = [pc.not_equal(*each) for each in zip(parsed.columns, header, strict=True)]
            parsed = parsed.filter(functools.reduce(pc.or_, differs))
        self.cells = parsed.columns
        if '"' in table.text and any(
            pc.any(pc.match_substring(each, "\n")).as_py() for each in self.cells
        ):
            for _ in self._rows():  # a quote that is never closed would swallow the rest
                pass

    def _pad_rows(self, width: int, ragged: bool) -> Any:
        for line, cells in self._rows():
            if not ragged and any(cells[width:] if len(cells) >= width else [True]):
                raise ValueError(
                    f"rows have different lengths: line {line} has {len(cells)} cells where most "
                    f"have {width}. An adjacency list cannot be read. In a list of links, quote "
                    "names that hold the delimiter, or give --skip for lines above it, --footer "
                    "for lines below, or --columns 1,2 if each row has one link"
                )
        columns = itertools.zip_longest(*(row.cells for row in self._rows()), fillvalue="")
        return pa.table({str(i): pa.array(each, pa.string()) for i, each in enumerate(columns)})

    def _rows(self) -> Any:
        rows = self._table.rows()
        return (row for row in rows if row.line >= self._first_line and row.cells != self._header)

    def place(self, index: int) -> str:
        return f"on line {next(itertools.islice(self._rows(), index, None)).line}"


def _offset(data: bytes, line: int) -> int:
    start = 0
    for _ in range(line - 1):
        start = data.index(b"\n", start) + 1
    return start


def whole_numbers(column: Any) -> Array | None:
    """The cells as numbers, if each is written as Python would write it: 7, but not 007."""
    if pa.types.is_integer(column.type):
        return column.to_numpy() if pc.min(column).as_py() >= 0 else None
    try:
        pc.cast(column[:100], pa.int32())
        numbers = pc.cast(column, pa.int32()).to_numpy()
    except pa.ArrowInvalid:
        return None
    # No spelling is shorter than the plain one (bar hexadecimal), so totals are enough.
    digits = numbers.size + sum(int(np.count_nonzero(numbers >= ten)) for ten in _TENS)
    plain = numbers.min(initial=0) >= 0 and digits == (
        pc.sum(pc.binary_length(column)).as_py() or 0
    )
    hexadecimal = (
        numbers.max(initial=0) >= 10**6 and not pc.all(pc.ascii_is_decimal(column)).as_py()
    )
    return numbers if plain and not hexadecimal else None


def number_items(first: Any, second: Any, notes: list[str]) -> tuple[Array, list[str]]:
    """Pairs of item numbers, and the items: in numeric order, or else as they first appear."""
    if (left := whole_numbers(first)) is not None and (right := whole_numbers(second)) is not None:
        kind: Any = np.int32 if max(left.max(), right.max()) < 2**31 else np.uint64
        pairs = np.stack([left, right], axis=1, dtype=kind, casting="unsafe")
        if (top := int(pairs.max())) > 8 * pairs.size:
            names, pairs = np.unique(pairs, return_inverse=True)
        else:
            present = np.zeros(top + 1, bool)
            present[left] = present[right] = True
            names, pairs = np.flatnonzero(present), (np.cumsum(present, dtype=np.int32) - 1)[pairs]
        return pairs, list(map(str, names.tolist()))
    numbers, names = number_names([first.cast("str"), second.cast("str")], "items", notes)
    return numbers, names.to_pylist()


def number_names(columns: Sequence[Any], kind: str, notes: list[str]) -> tuple[Array, Any]:
    """Each cell's number, in reading order, and the names. Those that look alike get a note."""
    with ThreadPoolExecutor() as threads:
        parts = list(threads.map(lambda x: pc.dictionary_encode(x).combine_chunks(), columns))
    coded = pa.chunked_array(parts).unify_dictionaries().chunks
    codes, names = np.column_stack([x.indices for x in coded]).ravel(), coded[0].dictionary
    if not pc.all(pc.string_is_ascii(names)).as_py():  # Unicode has two ways to write an accent
        composed = pa.array([unicodedata.normalize("NFC", name) for name in names.to_pylist()])
        codes = pc.index_in(composed, composed).to_numpy()[codes]
    numbers = renumber(codes)
    order = np.empty(numbers.max() + 1, np.int64)
    order[numbers] = codes
    _note_lookalikes(names := names.take(order), kind, notes)
    return numbers.reshape(-1, len(columns)), names


def _note_lookalikes(names: Any, kind: str, notes: list[str]) -> None:
    """Names are exact, but 'Ann' beside 'ann', or 7 beside 7.0, may be a slip."""
    plain = pc.utf8_rtrim(pc.utf8_lower(pc.utf8_normalize(names, "NFKC")), ".")
    plain = pc.if_else(pc.ends_with(plain, ".0"), pc.utf8_slice_codeunits(plain, 0, -2), plain)
    if not plain.equals(names):
        firsts = pc.index_in(plain, plain).to_numpy()
        for index in np.flatnonzero(firsts != np.arange(firsts.size))[:1]:
            first, second = names[int(firsts[index])].as_py(), names[int(index)].as_py()
            notes.append(f"{first!r} and {second!r} look alike, and are two {kind}")


def _values(column: Any, place: Callable[[int], str]) -> Array:
    try:
        pc.cast(column[:100], pa.float64())
        return pc.cast(column, pa.float64()).to_numpy()
    except pa.ArrowInvalid:
        coded = pc.dictionary_encode(column).combine_chunks()
    texts, codes = coded.dictionary.to_pylist(), coded.indices.to_numpy()
    values, commas = [parse_value(text) for text in texts], [x for x in texts if "," in x]
    if commas and all(re.fullmatch(r"[1-9]\d{0,2},\d{3}", text) for text in commas):
        raise ValueError(
            f"the comma in {commas[0]!r} may mark decimals or thousands: save it without"
        )
    if None in values:
        code = values.index(None)
        raise ValueError(
            f"{texts[code]!r} {place(int((codes == code).argmax()))} is not 0 or 1: "
            "give --columns A,B to read only the ends of each link"
        )
    return np.array(values)[codes]


def _appears_again(table: Table, name: str) -> bool:
    """Whether this is a whole cell more than once."""
    edges = ("\n", table.delimiter, '"')
    text, start, found = table.text, 0, 0
    while name and found < 2 and (at := text.find(name, start)) >= 0:
        start = at + len(name)
        found += (at == 0 or text[at - 1] in edges) and text[start] in edges
    return found > 1


def _starts_with_header(table: Table, options: Options) -> bool:
    if options.header is not None:
        return options.header
    if options.columns and not all(str(column).isdigit() for column in options.columns):
        return True
    first, *body = (row.cells for row in table.head)
    return has_header(table.head[0].line, first, body, functools.partial(_appears_again, table))


def read_edge_list(table: Table, options: Options) -> NamedRelation:
    rows, width, names = table.head, table.width, None
    header = rows[0].cells if _starts_with_header(table, options) else []
    options.describe("an edge list", table.delimiter, bool(header))
    if not (rows := rows[bool(header) :]):
        raise ValueError("it has a header and no links")
    repeated = () if rows[0].cells == header or all(map(is_number, header[:2])) else header
    columns = Columns(table, rows[0].line, width, repeated, ragged=options.columns is not None)
    if header:
        unnamed_first = [""] * (len(header) == width - 1)  # R's row numbers
        names = (unnamed_first + header + [""] * len(columns.cells))[: len(columns.cells)]
    used = [i for i, each in enumerate(columns.cells) if pc.max(pc.binary_length(each)).as_py()]
    chosen = choose_columns(names, used, rows[0].cells, options)
    for index in set(range(len(names or ()))) - set(used):
        if names and names[index]:
            options.notes.append(f"the column {names[index]!r} is empty, and left out")
    first, second, *value = (columns.cells[column] for column in chosen)
    for end in (first, second):
        if (index := pc.index(pc.binary_length(end), 0).as_py()) >= 0:
            raise ValueError(f"the link {columns.place(index)} lacks an item's name")
    pairs, items = number_items(first, second, options.notes)
    times = np.bincount(pairs.ravel())
    if not header and not value and options.header is None and times[pairs[0]].sum() == 2:
        check_first_link(*rows[0], len(pairs) - 1)
    if options.footer is None and len(pairs) > 1 and times[pairs[-1, 0]] == 1:
        check_last_link([items[end] for end in pairs[-1]], [items[x] for x in pairs[:-1][:50].flat])
    values = _values(value[0], columns.place) if value else None
    return from_edges(pairs, values, items, columns.place, options)
