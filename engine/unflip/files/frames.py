"""Tables with typed columns: pandas frames, and Parquet files or folders."""

import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from unflip.arrays import Array
from unflip.files.columns import VALUES, choose_columns
from unflip.files.links import from_edges, from_matrix
from unflip.files.matrices import match_columns
from unflip.files.names import named_ends, plain_word
from unflip.files.options import Options
from unflip.memory import require_memory
from unflip.relations.inputs import NamedRelation


class Frame(NamedTuple):
    """The first `levels` columns are the index. Each is fetched only if it is needed."""

    names: list[Any]
    levels: int
    height: int
    column: Callable[[int], Array]
    example: Callable[[int], Any]  # a cell that is not empty, or None
    number: Callable[[int, int], tuple[Array, list[Any]]]  # two columns, as pairs and items


def _numbers(values: Array) -> Array:
    try:
        return values if values.dtype.kind in "biuf" else values.astype(float)
    except (TypeError, ValueError) as error:
        raise ValueError(f"the table's values must be numbers such as 0 and 1: {error}") from None


def _is_matrix(frame: Frame, options: Options) -> bool:
    names = frame.names[frame.levels :]
    if frame.height != len(names) or frame.levels > 1 or named_ends(frame.names) or options.columns:
        return False
    if len(names) > 3:
        return True
    try:
        ends = np.array([_numbers(frame.column(1 + x)) for x in range(len(names))[:2]], float)
    except ValueError:  # the items' names
        return False
    alike = set(map(str, frame.column(0))) == set(map(str, names))
    if (
        alike
        and [*map(str, names)] == [*"012"[: len(names)]]
        and ends.max() > 1
        and not options.weighted
    ):
        raise ValueError(
            "it may be a matrix or a list of links: name its columns source and target"
        )
    return alike or bool((ends % 1).any() or ends.max() <= 1)  # else they are items' numbers


def from_frame(frame: Frame, options: Options) -> NamedRelation:
    """A square table of numbers is a matrix, whose columns go by name. Any other lists links."""
    names, own = frame.names, range(frame.levels, len(frame.names))
    if not frame.height or not own:
        raise ValueError("the table is empty")
    if options.format != "edges" and _is_matrix(frame, options):
        rows, names = frame.column(0).tolist(), names[1:]
        matrix = np.column_stack(
            [_numbers(frame.column(1 + x)) for x in match_columns(rows, names)]
        )
        unnamed = rows == list(range(frame.height)) and set(map(str, rows)) != set(map(str, names))
        return from_matrix(matrix, names if unnamed else rows, options)
    cells = [frame.example(index) for index in range(len(names))]
    used = [index for index in own if cells[index] is not None]
    spare = sum(plain_word(names[index]) not in VALUES for index in used)
    if (
        options.columns
        or min(named_ends(names) or own) < frame.levels
        or spare < 2
        or frame.levels > 1
    ):
        used = [x for x in range(frame.levels) if names[x] != "" or frame.levels > 1] + used
    if len(used) > 3 and not named_ends(names) and not options.columns:
        raise ValueError(
            "a table must be a square matrix of numbers or a list of links; "
            f"its shape is {frame.height, len(own)}"
        )
    skipped = frame.levels == 1 and 0 not in used  # so that columns count from 1
    chosen = choose_columns(names[skipped:], [x - skipped for x in used], cells[skipped:], options)
    first, second, *value = (index + skipped for index in chosen)
    pairs, items = frame.number(first, second)
    values = _numbers(frame.column(value[0])) if value else None
    return from_edges(pairs, values, items, lambda x: f"in row {frame.column(0)[x]}", options)


def as_id(item: Any) -> Any:
    """7, 7.0 and '7' are one id. Text is never turned into a number."""
    if not isinstance(item, int | float | np.integer | np.floating):
        return item
    return "" if item != item else str(int(item) if item % 1 == 0 else item)


def pandas_frame(frame: Any) -> Frame:
    levels, pandas = frame.index.nlevels, sys.modules["pandas"]

    def series(x: int) -> Any:
        return frame.index.get_level_values(x) if x < levels else frame.iloc[:, x - levels]

    def column(x: int) -> Array:
        values = series(x).to_numpy()
        return np.where(series(x).isna(), np.nan, values) if values.dtype == object else values

    def number(first: int, second: int) -> tuple[Array, list[Any]]:
        alike = series(first).dtype == series(second).dtype  # else large numbers would round
        ends = [series(x).to_numpy(None if alike else object) for x in (first, second)]
        codes, items = pandas.factorize(np.column_stack(ends).ravel())
        if (codes < 0).any():
            raise ValueError(f"row {frame.index[codes.argmin() // 2]} lacks an item's name")
        if pandas.api.types.infer_dtype(items).startswith("mixed"):
            same = pandas.factorize(np.fromiter(map(as_id, items), object))[0]
            codes, items = same[codes], items[np.unique(same, return_index=True)[1]]
        return codes.reshape(-1, 2), list(items)

    def example(x: int) -> Any:
        return next(iter(series(x)[:100].dropna().tolist() or series(x).dropna()), None)

    names = ["" if name is None else name for name in frame.index.names] + list(frame.columns)
    return Frame(names, levels, len(frame), column, example, number)


def parquet_frame(source: bytes | Path, notes: list[str]) -> Frame:
    """pandas keeps an evenly spaced index only in each part's metadata."""
    import pyarrow as pa
    from pyarrow import dataset

    from unflip.files.edge_lists import number_items

    kind = dataset.ParquetFileFormat()
    if isinstance(source, Path):
        table = dataset.dataset(source, format=kind, partitioning="hive")
    else:
        part = kind.make_fragment(pa.py_buffer(source))
        table = dataset.FileSystemDataset([part], part.physical_schema, kind)
    require_memory(48 * (height := table.count_rows()), "reading it")

    def index_of(schema: Any) -> Sequence[Any]:
        return (schema.pandas_metadata or {}).get("index_columns") or [{}]

    index = list(index_of(table.schema))
    fields = index + [name for name in table.schema.names if name not in index]
    if len(fields) == height + 2 and index[0] not in table.schema.names:  # R names rows in a column
        rows = table.to_table(fields[1:2])[0].to_pylist()
        fields = fields[set(map(str, rows)) == set(fields[2:]) :]

    def cells(x: int) -> Any:
        if isinstance(fields[x], str):
            return table.to_table(fields[x : x + 1])[0]
        spans = [index_of(part.physical_schema)[0] for part in table.get_fragments()]
        ranges = [np.arange(x["start"], x["stop"], x["step"]) for x in spans if "step" in x]
        return pa.chunked_array(ranges if sum(map(len, ranges)) == height else [np.arange(height)])

    def ids(x: int) -> Any:
        if (column := cells(x)).null_count:
            raise ValueError(f"the column {names[x]!r} lacks an item's name in some row")
        whole = pa.types.is_floating(column.type) and not (column.to_numpy() % 1).any()
        return (
            column if pa.types.is_integer(column.type) else column.cast("int64" if whole else "str")
        )

    def example(x: int) -> Any:
        if not isinstance(field := fields[x], str):
            return 0
        filled = ~dataset.field(field).is_null(nan_is_null=True)
        return next(iter(table.head(1, [field], filled, use_threads=False)[0].to_pylist()), None)

    names = [x if isinstance(x, str) else x.get("name") or "" for x in fields]
    names = ["" if str(name).startswith("__index_level") else name for name in names]
    return Frame(
        *(names, len(index), height, lambda x: cells(x).to_numpy(), example),
        lambda first, second: number_items(ids(first), ids(second), notes),
    )
