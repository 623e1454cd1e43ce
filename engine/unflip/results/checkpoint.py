"""The results file as a sweep's checkpoint: checked, and replaced whole."""

import itertools
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from unflip.estimators.totals import Totals
from unflip.results.cells import Cell
from unflip.results.format import format_rows, parse_results, read_text
from unflip.results.rows import Result
from unflip.results.saved import saved_columns
from unflip.saving import FileInUse, replacing


class Checkpoint:
    """The cells of one file. Those that a sweep does not name are kept."""

    def __init__(self, path: Path, locked: bool = True) -> None:
        self.path, self._locked = path, locked
        self.totals: dict[Cell, Totals] = {}
        self._rows: dict[Cell, dict[str, Any]] = {}
        self._changed = False
        self._stamp = self._stamp_now()
        if path.exists() and path.stat().st_size:
            try:
                self._read()
            except ValueError as error:
                advice = "It is left as it is: restore it, or choose another --out"
                raise ValueError(f"{str(error).rstrip('.')}. {advice}".replace("?.", "?")) from None

    def _stamp_now(self) -> tuple[int, int] | None:
        status = self.path.stat() if self.path.exists() else None
        return (status.st_size, status.st_mtime_ns) if status else None

    def _read(self) -> None:
        path = self.path
        untitled, rows = parse_results(read_text(path), path)
        if not untitled or not all(row.alone for row in rows):
            raise ValueError(f"{path} has a title or a column of its own, which saving would lose")
        for row in rows:
            line, result = row.line, row.result
            if not row.intact:
                raise ValueError(
                    f"{path}, line {line} has changed since unflip wrote it, as when a "
                    "spreadsheet rounds long numbers, so it cannot be resumed exactly"
                )
            if (cell := result.cell) in self.totals:
                raise ValueError(f"{path}, line {line} repeats an earlier cell")
            self.totals[cell], self._rows[cell] = result.totals, saved_columns(result)

    def _write(self, path: Path) -> None:
        with replacing(path) as file:
            file.write(format_rows([*filter(None, self._rows.values())]).encode())

    def _rescue(self, cause: str) -> ValueError:
        names = (f"{self.path.stem}.rescued-{number}.csv" for number in itertools.count(1))
        spare = next(path for path in map(self.path.with_name, names) if not path.exists())
        self._write(spare)
        self._changed = False
        return ValueError(f"{cause}. The results are in {spare} instead")

    def save(self, totals: Mapping[Cell, Totals], last: bool) -> None:
        """Write the file again, if any cell has new trials. One that is in use waits for later."""
        for cell, new in totals.items():
            if new.trials and new is not self.totals.get(cell):
                self._rows[cell], self._changed = saved_columns(Result(cell, new)), True
                self.totals[cell] = new
            self._rows.setdefault(cell, {})  # holds its place
        if not self._changed:
            return
        if not self._locked and self._stamp_now() != self._stamp:
            raise self._rescue(f"another program has written {self.path}")
        try:
            self._write(self.path)
        except FileInUse as error:
            if last:
                raise self._rescue(str(error)) from None
        else:
            self._changed, self._stamp = False, self._stamp_now()
