"""Files of `item,class`: writing what was found, and reading what is known."""

import csv
import io
from collections.abc import Sequence
from typing import Any

import numpy as np

from unflip.arrays import Array
from unflip.files.delimited import TITLE_ROWS, Table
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
        for index, (line, cells) in enumerate(table.rows()):
            cells = [cell for cell in cells if cell]
            name = cells[0] if cells[0] in wanted else cells[0].removeprefix("'")
            if name not in wanted or (index == 0 and cells == ["item", "class"]):
                # A title, the header, or an item that has no link.
                others += bool(known) or index >= TITLE_ROWS
            elif len(cells) != 2:
                raise ValueError(f"line {line} must hold an item and its class")
            elif known.setdefault(name, cells[1]) != cells[1]:
                raise ValueError(f"line {line} gives {name!r} a second class")
        if missing := [name for name in names if name not in known]:
            raise ValueError(f"{len(missing):,} items have no class, such as {missing[0]!r}")
    return np.array([known[name] for name in names]), others
