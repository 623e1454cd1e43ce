"""The records file: a row for each trial and method (docs/results.md).

Rows are appended as trials finish, and reach the disk before the results that count them. So the
file may be ahead of the results, never behind. No whole row is ever dropped: a trial that is run
again is checked against its row. A sweep leaves each cell's rows together and in order.
"""

import contextlib
import csv
import itertools
import os
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

import numpy as np

from unflip.analysis.measures import FAILURE_RATE, FIGURES, MEASURES, measures_for
from unflip.estimators.totals import Outcome, Totals
from unflip.models.planted.setting import Formulas, Setting
from unflip.results.cells import Cell
from unflip.results.rows import SETTING_COLUMNS, setting_columns
from unflip.results.texts import Texts, csv_line
from unflip.saving import replacing

CELL_COLUMNS = ("method", *SETTING_COLUMNS, "method_version", "stream")
_HEADER = csv_line([*CELL_COLUMNS, "trial", *FIGURES]).encode()
_PIECE = 1 << 20

Key = tuple[str, Setting, str, int]  # a cell's method, setting, method version and stream


def parse_key(row: Texts) -> Key:
    setting = row.setting(Formulas())
    return row.text("method"), setting, row.text("method_version"), row.whole("stream")


def _key(cell: Cell) -> Key:
    return cell.method, cell.setting, cell.versions.method, cell.versions.stream


def _format_trials(cell: Cell, outcome: Outcome, span: range) -> Iterator[bytes]:
    """These of its trials, in pieces. Each distinct value is formatted once."""
    method, setting, *versions = _key(cell)
    values = map(setting_columns(setting).get, SETTING_COLUMNS)
    start = csv_line([method, *values, *versions])[:-1]
    columns = []  # of texts: for an exact trial, then for each failed one
    for name in FIGURES:
        if name in outcome.losses:
            losses, which = np.unique(np.r_[0, outcome.losses[name]], return_inverse=True)
            values = MEASURES[name].shown(losses / MEASURES[name].scale(setting.n))
            columns.append(np.array(list(map(repr, values.tolist())), object)[which])
        else:
            exact, failed = ("0", "1") if name == FAILURE_RATE else ("", "")
            columns.append(np.array([exact] + [failed] * outcome.failed.size, object))
    figures = np.array(list(map(",".join, zip(*columns, strict=True))), object)
    which = np.zeros(outcome.trials, int)
    which[outcome.failed] = 1 + np.arange(outcome.failed.size)
    step = _PIECE // 128
    for first in span[::step]:
        texts = figures[which[first : min(first + step, span.stop)]].tolist()
        some = enumerate(texts, outcome.first + first)
        yield "".join([f"{start},{trial},{text}\n" for trial, text in some]).encode()


class Records:
    """One file, and where in it each cell's rows lie."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._spans: dict[Key, list[list[int]]] = {}  # of [start, end]
        self._counts: dict[Key, int] = {}
        self._file: BinaryIO | None = None
        self._checked: dict[Key, tuple[int, int]] = {}  # a trial, and where its row starts
        if path.exists() and path.stat().st_size:
            with self._naming(), open(path, "rb") as file:
                self._scan(file)

    @contextlib.contextmanager
    def _naming(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise ValueError(f"cannot write {self.path}: {error.strerror}") from None

    def _note(self, key: Key, start: int, end: int, rows: int) -> None:
        spans, self._counts[key] = self._spans.setdefault(key, []), self._count(key) + rows
        if spans and spans[-1][1] == start:
            spans[-1][1] = end
        else:
            spans.append([start, end])

    def _count(self, key: Key) -> int:
        return self._counts.get(key, 0)

    def _scan(self, file: BinaryIO) -> None:
        advice = "It is left as it is: restore it, or choose another file for --records"
        if file.readline(_PIECE) != _HEADER:
            raise ValueError(f"{self.path} is not a records file as unflip wrote it. {advice}")
        place, keys, counts = len(_HEADER), dict[bytes, Key](), dict[bytes, int]()
        last, start, rows = b"", place, 0
        for number, line in enumerate(file, 2):
            if not line.endswith(b"\n"):  # cut short by a kill
                break
            try:
                cell, trial = line.rsplit(b",", len(FIGURES) + 1)[:2]
                if cell != last:
                    if rows:
                        self._note(keys[last], start, place, rows)
                    if cell not in keys:
                        texts = next(csv.reader([cell.decode()]))
                        keys[cell] = parse_key(Texts(zip(CELL_COLUMNS, texts, strict=True)))
                        counts[cell] = self._count(keys[cell])
                    counts[last] = counts.get(last, 0) + rows
                    last, start, rows = cell, place, 0
                if int(trial) != counts[cell] + rows:
                    raise ValueError("trials are out of order")
            except (ValueError, ArithmeticError):
                cause = f"{self.path}, line {number} has changed since unflip wrote it"
                raise ValueError(f"{cause}. {advice}") from None
            place, rows = place + len(line), rows + 1
        if rows:
            self._note(keys[last], start, place, rows)

    def check(self, cell: Cell, totals: Totals) -> None:
        """Refuse a cell whose rows would not match its results."""
        count, advice = self._count(_key(cell)), "choose another --out, or leave out --records"
        if totals.trials and len(totals.sums) < len(measures_for(cell.setting.max_classes)):
            raise ValueError(
                f"the trials of {cell} are from format 1, which has no records: {advice}"
            )
        if count < totals.trials:
            raise ValueError(
                f"{cell} has {totals.trials:,} trials, and {self.path} has records of "
                f"{count:,}: {advice}"
            )
        self._spans.setdefault(_key(cell), [])  # holds its place

    def tidy(self) -> None:
        """Put each cell's rows together, and drop a last line that a kill cut short."""
        with self._naming():
            self.close()
            spans = [(key, *span) for key, each in self._spans.items() for span in each]
            ends = [len(_HEADER), *(end for _, _, end in spans)]
            size = self.path.stat().st_size if self.path.exists() else 0
            if ends == [*(start for _, start, _ in spans), size]:
                return
            self._spans, self._checked = {key: [] for key in self._spans}, {}
            with replacing(self.path) as target, contextlib.ExitStack() as stack:
                source = stack.enter_context(open(self.path if spans else os.devnull, "rb"))
                target.write(_HEADER)
                for key, start, end in spans:
                    self._note(key, target.tell(), target.tell() + end - start, 0)
                    source.seek(start)
                    for place in range(start, end, _PIECE):
                        target.write(source.read(min(_PIECE, end - place)))

    def _check_again(self, cell: Cell, outcome: Outcome, count: int) -> None:
        """The first trials of this outcome have rows already, which they must repeat."""
        key = _key(cell)
        trial, place = self._checked.get(key, (0, self._spans[key][0][0]))
        with open(self.path, "rb") as file:
            file.seek(place)
            for _ in itertools.islice(file, outcome.first - trial):
                pass
            for piece in _format_trials(cell, outcome, range(count)):
                if file.read(len(piece)) != piece:
                    raise ValueError(
                        f"{self.path} has other figures for these trials of {cell}, so the method "
                        "has changed. It is left as it is: choose another file for --records"
                    )
            self._checked[key] = outcome.first + count, file.tell()

    def add(self, cell: Cell, outcome: Outcome) -> None:
        """A cell's next trials."""
        known = min(self._count(_key(cell)) - outcome.first, outcome.trials)
        with self._naming():
            if known:
                self._check_again(cell, outcome, known)
            if new := range(known, outcome.trials):
                self._file = self._file or open(self.path, "ab")  # noqa: SIM115
                start = self._file.tell()
                self._file.writelines(_format_trials(cell, outcome, new))
                self._note(_key(cell), start, self._file.tell(), len(new))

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
