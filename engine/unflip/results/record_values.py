"""Reading one figure of every trial back from a records file."""

import functools
import itertools
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from unflip.analysis.measures import MEASURES
from unflip.arrays import Array
from unflip.checks import one_of
from unflip.results.cells import Cell
from unflip.results.record_cells import parse_record
from unflip.results.texts import HEAD_LINES, Texts, find_header

Trials = tuple[Array, Array]  # their numbers and their values


def _figure(error: str, figures: list[str]) -> str:
    if error.lower() in MEASURES and error.lower() not in figures:
        raise ValueError(f"it has no {error}: run the sweep again with --measures {error.lower()}")
    return error if error in figures else one_of("error", error, [*filter(None, figures)])


def _blocks(path: Path, error: str) -> Iterator[Any]:
    """The columns that matter, as text, a few thousand rows at a time."""
    with open(path, encoding="utf-8-sig") as file:
        head = list(itertools.islice(file, HEAD_LINES))
    if not (found := find_header(head, {"method", "stream", "trial"})):
        raise ValueError("it is not a records file: write one with unflip sweep --records FILE")
    index, separator, header = found
    cell, figures = header[: header.index("trial")], header[header.index("trial") + 1 :]
    wanted = [*filter(None, cell), "trial", _figure(error, figures)]
    with open(path, "rb") as raw:
        raw.seek(max(path.stat().st_size - (1 << 16), 0))
        unfinished = raw.read().rpartition(b"\n")[2].decode(errors="replace")

    def judge_short_row(row: Any) -> str:  # a sweep that is running or was killed leaves one
        return "skip" if row.text == unfinished or not row.text.strip(f" {separator}") else "error"

    if len(head) > index + 1:
        yield from csv.open_csv(
            path,
            csv.ReadOptions(skip_rows=index + 1, column_names=header),
            csv.ParseOptions(delimiter=separator, invalid_row_handler=judge_short_row),
            csv.ConvertOptions(
                column_types=dict.fromkeys(wanted, pa.string()), include_columns=wanted
            ),
        )


def _cell_codes(columns: list[Any]) -> tuple[Array, list[str]]:
    """Each row's cell, as a place in a list of texts. Only rows that start a run are looked at."""
    changes = functools.reduce(pc.or_, (pc.not_equal(each[1:], each[:-1]) for each in columns))
    starts = np.flatnonzero(np.r_[True, changes.to_numpy(zero_copy_only=False)])
    firsts = (pc.utf8_trim_whitespace(each.take(starts)) for each in columns)
    cells = pc.binary_join_element_wise(*firsts, "\n").dictionary_encode()
    lengths = np.diff(starts, append=len(columns[0]))
    return cells.indices.to_numpy().repeat(lengths), cells.dictionary.to_pylist()


def read_trials(path: Path, error: str) -> dict[Cell, Trials]:
    parts, keys = defaultdict(list), dict[str, Cell]()
    for block in _blocks(path, error):
        if not (filled := pc.not_equal(pc.utf8_trim_whitespace(block.columns[-1]), "")).true_count:
            continue
        *cell, trials, values = (block.filter(filled) if filled.false_count else block).columns
        trials = pc.utf8_trim_whitespace(trials).cast("int64").to_numpy()
        values = pc.replace_substring(pc.utf8_trim_whitespace(values), ",", ".")
        values, (codes, texts) = values.cast("float64").to_numpy(), _cell_codes(cell)
        for code, text in enumerate(texts):
            if text not in keys:
                keys[text] = parse_record(
                    Texts(zip(block.schema.names, text.split("\n"), strict=False))
                )
            parts[keys[text]].append((trials[codes == code], values[codes == code]))
    found = {}
    for key, some in parts.items():
        trials, values = map(np.concatenate, zip(*some, strict=True))
        if not np.diff(np.sort(trials)).all():
            raise ValueError(f"it lists a trial of {key} twice")
        found[key] = trials, values
    return found
