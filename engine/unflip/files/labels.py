"""Files of `item,class`: writing what was found, and reading what is known."""

import csv
import io
import unicodedata
from collections.abc import Sequence
from typing import Any

import pyarrow as pa

from unflip.arrays import Array
from unflip.files.delimited import Table
from unflip.files.edge_lists import Columns, number_names
from unflip.files.frames import as_id, parquet_frame
from unflip.files.names import plain_word
from unflip.files.options import Options
from unflip.files.reading import FilePath, decode, is_parquet, read_bytes
from unflip.saving import as_text, naming

_ITEM = ("item", "node", "vertex", "id", "name", "record")
_CLASS = ("class", "cluster", "community", "group", "label")


def format_labels(
    items: Sequence[Any], labels: Array, raw: bool = False, confidence: Array | None = None
) -> tuple[bytes, int]:
    """The CSV, and how many names got an apostrophe so that a spreadsheet would not run them."""
    names = items if raw or isinstance(items, range) else [as_text(name) for name in items]
    columns = {"item": names, "class": labels.tolist()}
    if confidence is not None:
        columns["confidence"] = confidence.round(3).tolist()
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(columns)
    writer.writerows(zip(*columns.values(), strict=True))
    guarded = 0 if names is items else sum(map(str.__ne__, names, items))
    return text.getvalue().encode(), guarded


def _find_columns(first: list[str], used: list[int], wanted: set[str]) -> tuple[bool, list[int]]:
    """Whether the first row is a header, and the columns of the item and its class."""
    words = [plain_word(cell) for cell in first]
    named = [next((words.index(x) for x in names if x in words), -1) for names in (_ITEM, _CLASS)]
    if min(named) >= 0 and (first[named[0]] not in wanted or words[named[0]] == _ITEM[0]):
        return True, named
    used = used[1:] if not first[0] and len(used) == 3 else used  # pandas' row numbers
    if len(used) != 2:
        raise ValueError(
            f"it has {len(used)} columns: call two of them item and class, in a header"
        )
    return first[used[0]].removeprefix("'") not in wanted, used


def _text_of(data: bytes, options: Options) -> str:
    """A Parquet table of classes becomes CSV, as its cells are names."""
    if not is_parquet(data):
        return decode(data, options.encoding)
    frame, text = parquet_frame(data, []), io.StringIO()
    options.delimiter, options.comments = ",", False
    columns = [[name, *map(as_id, frame.column(x).tolist())] for x, name in enumerate(frame.names)]
    unnamed = frame.names[0] == "" and len(columns) > 2
    csv.writer(text, lineterminator="\n").writerows(zip(*columns[unnamed:], strict=True))
    return text.getvalue()


def read_labels(
    path: FilePath, items: Sequence[Any], encoding: str = "utf-8-sig", others: bool = False
) -> tuple[Array, list[str]]:
    """Each item's known class, and notes on how the file was read.

    With `others`, the classes of any further items in the file follow.
    """
    names = [unicodedata.normalize("NFC", str(item)) for item in items]
    wanted, options = set(names), Options(comments=True, encoding=encoding)
    with naming(path):
        marks = "#%" if not any(name[:1] in "#%" for name in names) else "\0"
        if not (table := Table(_text_of(read_bytes(path), options), options, marks)).head:
            raise ValueError("it has no rows")
        first, columns = (
            table.head[0].cells,
            Columns(table, table.head[0].line, table.width, ragged=True),
        )
        cells = [each.to_pylist() for each in columns.cells]
        used = [index for index, each in enumerate(cells) if any(each)]
        header, (item, label) = _find_columns(first, used, wanted)
        header |= first == ["0", "1"] and "0" in cells[0][1:]  # pandas' names for unnamed columns
        if others and plain_word(first[item]) not in _ITEM:  # an item with no link may come first
            header &= first[label] not in cells[label][1:]
        known: dict[str, int] = {}
        classes, texts = number_names(
            [pa.chunked_array([cells[label][header:] or [""]])], "classes", options.notes
        )
        for row, (name, (number,)) in enumerate(
            zip(cells[item][header:], classes.tolist(), strict=False), header
        ):
            name = unicodedata.normalize("NFC", name)
            name = name if name in wanted else name.removeprefix("'")
            if others and name and name not in wanted:
                wanted.add(name)
                names.append(name)
            if name in wanted and cells[label][row] in ("", "NA", "NaN"):
                raise ValueError(f"the row {columns.place(row)} gives {name!r} no class")
            if known.setdefault(name, number) != number and name in wanted:
                raise ValueError(f"the row {columns.place(row)} gives {name!r} a second class")
        if missing := [name for name in names if name not in known]:
            raise ValueError(f"{len(missing):,} items have no class, such as {missing[0]!r}")
    if left := [first[index] for index in used if index not in (item, label) and first[index]]:
        options.notes.append(f"columns left out: {', '.join(left)}")
    if len(names) > len(items):
        options.notes.append(f"{len(names) - len(items):,} of its items have no link")
    elif len(known) > len(wanted):
        options.notes.append(f"its {len(known) - len(wanted):,} other items are left out")
    return texts.take([known[name] for name in names]).to_numpy(False), options.notes
