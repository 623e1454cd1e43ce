"""The records file: a row for each trial and method (docs/results.md).

Rows are appended as trials finish, and reach the disk before the results that count them. So the
file may be ahead of the results, never behind. No whole row is ever dropped: a trial that is run
again is checked against its row. A sweep leaves each cell's rows together and in order.
"""

import contextlib
import csv
import itertools
import os
import re
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from unflip.analysis.measures import FAILURE_RATE, MEASURES, figure_names
from unflip.arrays import Array
from unflip.estimators.totals import Outcome, Totals
from unflip.results.cells import Cell
from unflip.results.columns import column_order
from unflip.results.record_cells import as_recorded, parse_record, record_columns
from unflip.results.texts import Texts, csv_lines
from unflip.results.upgrade import upgrade_record
from unflip.saving import replacing

_PIECE = 1 << 20


def _figure_texts(outcome: Outcome, n: int, figures: Sequence[str]) -> tuple[Array, Array]:
    """The ends of rows, and which of them each trial has. Each distinct loss is formatted once."""
    which = np.zeros(outcome.trials, int)
    which[outcome.failed] = 1 + np.arange(outcome.failed.size)
    each = which if outcome.values else slice(None)  # raw values make every trial's end its own
    columns = []
    for name in figures:
        if name in outcome.losses:  # texts for an exact trial, then for each failed one
            losses, places = np.unique(np.r_[0, outcome.losses[name]], return_inverse=True)
            values = MEASURES[name].shown(losses / MEASURES[name].scale(n))
            columns.append(np.array(list(map(repr, values.tolist())), object)[places][each])
        elif name in outcome.values:
            columns.append(np.array(list(map(repr, outcome.values[name].tolist())), object))
        else:
            exact, failed = ("0", "1") if name == FAILURE_RATE else ("", "")
            columns.append(np.array([exact] + [failed] * outcome.failed.size, object)[each])
    ends = np.array(list(map(",".join, zip(*columns, strict=True))), object)
    return ends, np.arange(outcome.trials) if outcome.values else which


def _start(cell: Cell, made_by: Sequence[str], columns: Sequence[str]) -> str:
    return csv_lines([map(record_columns(cell, made_by).get, columns)])[:-1]


def _copy(source: BinaryIO, start: int, end: int, target: BinaryIO) -> None:
    source.seek(start)
    for place in range(start, end, _PIECE):
        target.write(source.read(min(_PIECE, end - place)))


class Records:
    """One file, and where in it each cell's rows lie. A row is a cell, a trial, and figures."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._file: BinaryIO | None = None
        self._wanted: list[Cell] = []  # the cells that were taken up, and have no room yet
        self._patches: list[tuple[int, int, int]] = []  # start, end, and length in `_patched`
        self._patched: Any = None
        self._scan()

    @contextlib.contextmanager
    def _naming(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise ValueError(f"cannot write {self.path}: {error.strerror}") from None

    def _note(self, key: Cell, start: int, end: int, rows: int) -> None:
        spans, self._counts[key] = self._spans.setdefault(key, []), self._count(key) + rows
        if spans and spans[-1][1] == start:
            spans[-1][1] = end
        else:
            spans.append([start, end])

    def _count(self, key: Cell) -> int:
        return self._counts.get(key, 0)

    def _split(self, line: bytes) -> list[bytes]:
        return line.rsplit(b",", len(self._figures) + 1)

    def _texts(self, start: bytes) -> Texts:
        return Texts(zip(self._columns, next(csv.reader([start.decode()])), strict=True))

    def _scan(self) -> None:
        self._header, self._columns, self._figures = b"", list[str](), list[str]()
        self._spans: dict[Cell, list[list[int]]] = {}  # of [start, end]
        self._counts: dict[Cell, int] = {}
        self._checked: dict[Cell, tuple[int, int]] = {}  # a trial, and where its row starts
        if self.path.exists() and self.path.stat().st_size:
            with self._naming(), open(self.path, "rb") as file:
                self._scan_rows(file)

    def _scan_rows(self, file: BinaryIO) -> None:
        advice = "It is left as it is: restore it, or choose another file for --records"
        self._header = file.readline(_PIECE)
        if not (match := re.fullmatch(rb"(method,.*,stream.*),trial,(.*\w)\n", self._header)):
            raise ValueError(f"{self.path} is not a records file as unflip wrote it. {advice}")
        self._columns, self._figures = (
            x.decode(errors="replace").split(",") for x in match.groups()
        )
        place, keys, commas = len(self._header), dict[bytes, Cell](), len(self._figures) + 1
        last, start, rows, before = b"", place, 0, 0
        for number, line in enumerate(file, 2):
            if not line.endswith(b"\n"):  # cut short by a kill
                break
            try:
                cell, trial = line.rsplit(b",", commas)[:2]
                if cell != last:
                    if rows:
                        self._note(keys[last], start, place, rows)
                    if cell not in keys:
                        keys[cell] = parse_record(self._texts(cell))
                    last, start, rows, before = cell, place, 0, self._count(keys[cell])
                if int(trial) != before + rows:
                    raise ValueError("trials are out of order")
            except (ValueError, ArithmeticError, KeyError):
                cause = f"{self.path}, line {number} has changed since unflip wrote it"
                raise ValueError(f"{cause}. {advice}") from None
            place, rows = place + len(line), rows + 1
        if rows:
            self._note(keys[last], start, place, rows)

    def check(self, cell: Cell, totals: Totals) -> None:
        """Take up a cell. Refuse it if its rows would not match its results."""
        if (count := self._count(key := as_recorded(cell))) < totals.trials:
            raise ValueError(
                f"{cell} has {totals.trials:,} trials, and {self.path} has records of "
                f"{count:,}: choose another --out, or leave out --records"
            )
        self._wanted.append(key)

    def _widen(self, columns: list[str], figures: list[str]) -> None:
        """Write the file again with more columns. New figures are the last."""
        padding, starts = b"," * (len(figures) - len(self._figures)) + b"\n", dict[bytes, bytes]()
        with replacing(self.path) as target, contextlib.ExitStack() as stack:
            target.write(csv_lines([[*columns, "trial", *figures]]).encode())
            source = stack.enter_context(open(self.path if self._header else os.devnull, "rb"))
            for line in (x for x in itertools.islice(source, 1, None) if x.endswith(b"\n")):
                if (start := self._split(line)[0]) not in starts:
                    row = upgrade_record(self._texts(start))
                    starts[start] = _start(parse_record(row), [row["made_by"]], columns).encode()
                target.write(starts[start] + line[len(start) : -1] + padding)
        self._scan()

    def prepare(self, measures: Iterable[str]) -> None:
        """Make room for the cells that were taken up."""
        if not self._wanted:
            return
        self.close()
        columns = column_order([self._columns, *map(record_columns, [*self._spans, *self._wanted])])
        figures = list(dict.fromkeys([*self._figures, *figure_names(always=True), *measures]))
        if (columns, figures) != (self._columns, self._figures):
            with self._naming():
                self._widen(columns, figures)
        for key in self._wanted:
            self._spans.setdefault(key, [])  # holds its place
        self._wanted = []
        self.tidy()

    def tidy(self) -> None:
        """Put each cell's rows together, and drop a last line that a kill cut short."""
        with self._naming():
            self.close()
            if self._patches:
                self._apply_patches()
            spans = [(key, a, b) for key, each in self._spans.items() for a, b in each]
            ends = [len(self._header), *(end for _, _, end in spans)]
            size = self.path.stat().st_size if self.path.exists() else 0
            if ends == [*(start for _, start, _ in spans), size]:
                return
            self._spans, self._checked = {key: [] for key in self._spans}, {}
            with replacing(self.path) as target, open(self.path, "rb") as source:
                target.write(self._header)
                for key, start, end in spans:
                    self._note(key, target.tell(), target.tell() + end - start, 0)
                    _copy(source, start, end, target)

    def lacks(self, cell: Cell, measures: Iterable[str], trials: int) -> bool:
        """Whether any of these is empty in the cell's first rows, which lie together."""
        places = [2 + self._figures.index(name) for name in measures]
        if not places or not trials:
            return False
        with self._naming(), open(self.path, "rb") as file:
            file.seek(self._spans[as_recorded(cell)][0][0])
            rows = (self._split(line[:-1]) for line in itertools.islice(file, trials))
            return not all(row[place] for row in rows for place in places)

    def _apply_patches(self) -> None:
        ends = itertools.accumulate(length for _, _, length in self._patches)
        place, order = 0, list(self._spans)
        with replacing(self.path) as target, open(self.path, "rb") as source, self._patched:
            for (start, end, length), last in sorted(zip(self._patches, ends, strict=True)):
                _copy(source, place, start, target)
                _copy(self._patched, last - length, last, target)
                place = end
            _copy(source, place, self.path.stat().st_size, target)
        self._patches, self._patched = [], None
        self._scan()
        self._spans = {key: self._spans.get(key, []) for key in order}

    def _merged(self, line: bytes, end: str, cell: Cell) -> bytes:
        """A row, with any figures that it lacked. A user's measure may have been edited."""
        if line.endswith(f",{end}\n".encode()):
            return line
        start, trial, *olds = self._split(line[:-1])
        figures = []
        for name, old, new in zip(self._figures, olds, end.encode().split(b","), strict=True):
            if old and new and old != new and name != "seconds" and name in figure_names():
                raise ValueError(
                    f"{self.path} has other figures for these trials of {cell}, so the code has "
                    "changed. It is left as it is: choose another file for --records"
                )
            figures.append(old or new if name == "seconds" else new or old)
        return b",".join([start, trial, *figures]) + b"\n"

    def _check_again(self, cell: Cell, first: int, ends: Sequence[str]) -> None:
        """These trials have rows already, which they must repeat, and may add figures to."""
        key = as_recorded(cell)
        trial, place = (
            self._checked[key] if first and key in self._checked else (0, self._spans[key][0][0])
        )
        with open(self.path, "rb") as file:
            file.seek(place)
            skipped = sum(map(len, itertools.islice(file, first - trial)))
            olds = list(itertools.islice(file, len(ends)))
            self._checked[key] = first + len(ends), file.tell()
        news = [self._merged(line, end, cell) for line, end in zip(olds, ends, strict=True)]
        if news != olds:
            self._patched = self._patched or tempfile.TemporaryFile(dir=self.path.parent)  # noqa: SIM115
            length = self._patched.write(b"".join(news))
            self._patches.append((place + skipped, self._checked[key][1], length))

    def add(self, cell: Cell, outcome: Outcome) -> None:
        """A cell's next trials."""
        key, step = as_recorded(cell), _PIECE // 128
        known = min(self._count(key) - outcome.first, outcome.trials)
        ends, which = _figure_texts(outcome, cell.model.values["n"], self._figures)
        start = _start(cell, outcome.made_by, self._columns)
        with self._naming():
            if known:
                self._check_again(cell, outcome.first, ends[which[:known]].tolist())
            for first in range(known, outcome.trials, step):
                self._file = self._file or open(self.path, "ab")  # noqa: SIM115
                place, some = self._file.tell(), ends[which[first : first + step]].tolist()
                rows = enumerate(some, outcome.first + first)
                self._file.write("".join([f"{start},{i},{end}\n" for i, end in rows]).encode())
                self._note(key, place, self._file.tell(), len(some))

    def sync(self) -> None:
        if self._file:
            with self._naming():
                self._file.flush()
                os.fsync(self._file.fileno())

    def close(self) -> None:
        file, self._file = self._file, None
        if file:
            with self._naming():
                file.close()
