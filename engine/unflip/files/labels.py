"""Files of `item,class`: writing what was found, and reading what is known."""

import csv
import io
from collections.abc import Sequence
from typing import Any

import numpy as np

from unflip.arrays import Array
from unflip.files.columns import plain_word
from unflip.files.delimited import TITLE_ROWS, Row, Table
from unflip.files.options import Options
from unflip.files.reading import FilePath, decode, naming, read_bytes
from unflip.saving import as_text


def format_labels(items: Sequence[Any], labels: Array, raw: bool = False) -> tuple[bytes, int]:
    """The CSV, and how many names got an apostrophe so that a spreadsheet would not run them."""
    names = items if raw or isinstance(items, range) else [as_text(name) for name in items]
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(["item", "class"])
    writer.writerows(zip(names, labels.tolist(), strict=True))
    guarded = 0 if names is items else sum(map(str.__ne__, names, items))
    return text.getvalue().encode(), guarded


def _label_rows(table: Table) -> list[Row]:
    """Each row as (item, class), without a header that could pass for one."""
    rows, first = list(table.rows()), table.head[0].cells if table.head else [""]
    columns = [1, 2] if not first[0] and len(first) == 3 else [0, 1]  # pandas' row numbers
    words = [plain_word(cell) for cell in first]
    is_header = not first[0] or words[:2] in (["item", "class"], ["class", "item"])
    if words[:2] == ["class", "item"]:
        columns.reverse()
    is_header |= first == ["0", "1"] and any(row.cells[0] == "0" for row in rows[1:])
    if extra := next(
        (row for row in rows[TITLE_ROWS:] or rows[-1:] if any(row.cells[max(columns) + 1 :])), None
    ):
        raise ValueError(f"line {extra.line} must hold only an item and its class")
    return [Row(line, [[*cells, "", ""][i] for i in columns]) for line, cells in rows[is_header:]]


def read_labels(
    path: FilePath, items: Sequence[Any], encoding: str = "utf-8-sig"
) -> tuple[Array, int]:
    """Each item's known class, and how many other items the file has."""
    names = [str(item) for item in items]
    wanted = set(names)
    with naming(path):
        marks = "#%" if not any(name[:1] in "#%" for name in names) else "\0"
        table = Table(decode(read_bytes(path), encoding), Options(comments=True), marks)
        known: dict[str, str] = {}
        others = 0
        for index, (line, (name, label)) in enumerate(_label_rows(table)):
            name = name if name in wanted else name.removeprefix("'")
            if name not in wanted:  # a title, a header, or an item that has no link
                others += bool(known) or index >= TITLE_ROWS
            elif label in ("", "NA", "NaN"):
                raise ValueError(f"line {line} gives {name!r} no class")
            elif known.setdefault(name, label) != label:
                raise ValueError(f"line {line} gives {name!r} a second class")
        if missing := [name for name in names if name not in known]:
            raise ValueError(f"{len(missing):,} items have no class, such as {missing[0]!r}")
    return np.array([known[name] for name in names]), others
