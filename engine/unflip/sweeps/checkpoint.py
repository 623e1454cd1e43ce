"""The results file as a sweep's checkpoint: locked, checked, and replaced whole."""

import contextlib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from unflip.model.streams import STREAM_VERSION
from unflip.saving import replacing, writable_path
from unflip.sweeps.cells import Cell, Totals
from unflip.sweeps.estimates import make_result
from unflip.sweeps.results import HEADER, format_row, parse_results, read_text


class Checkpoint:
    """The cells of one file. Those that a sweep does not name are written back as they were."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.totals: dict[Cell, Totals] = {}
        self._lines: dict[Cell, str] = {}
        self._changed = False
        if path.exists() and path.stat().st_size:
            try:
                self._read()
            except ValueError as error:
                advice = "It is left as it is: restore it, or choose another --out"
                raise ValueError(f"{str(error).rstrip('.')}. {advice}".replace("?.", "?")) from None

    def _read(self) -> None:
        path = self.path
        alone, rows = parse_results(read_text(path), path)
        if not alone:
            raise ValueError(f"{path} has a title or a column of its own, which saving would lose")
        for line, cell, totals, stream, intact in rows:
            if stream != STREAM_VERSION:
                raise ValueError(
                    f"{path}, line {line} was drawn from random stream {stream}, "
                    f"and this unflip has stream {STREAM_VERSION}"
                )
            if not intact:
                raise ValueError(
                    f"{path}, line {line} has changed since unflip wrote it, as when a "
                    "spreadsheet rounds long numbers, so it cannot be resumed exactly"
                )
            if cell in self.totals:
                raise ValueError(f"{path}, line {line} repeats an earlier cell")
            self.totals[cell], self._lines[cell] = totals, format_row(make_result(cell, totals))

    def save(self, totals: Mapping[Cell, Totals]) -> None:
        """Write the file again, if any of these cells has new trials."""
        for cell, new in totals.items():
            if new.trials and new is not self.totals.get(cell):
                self._lines[cell], self._changed = format_row(make_result(cell, new)), True
                self.totals[cell] = new
            self._lines.setdefault(cell, "")  # holds its place
        if self._changed:
            with replacing(self.path) as file:
                file.write((HEADER + "".join(self._lines.values())).encode())
            self._changed = False


@contextlib.contextmanager
def open_checkpoint(out: Any) -> Iterator[Checkpoint | None]:
    """Hold the file against other writers. The system frees the lock if this process dies."""
    if out is None:
        yield None
        return
    path = writable_path(out)
    lock = FileLock(path.resolve().with_name(f".{path.resolve().name}.lock"), timeout=0)
    try:
        lock.acquire()
    except Timeout:
        raise ValueError(
            f"another sweep is writing {path}: wait, or choose another --out"
        ) from None
    try:
        yield Checkpoint(path)
    finally:
        lock.release()
