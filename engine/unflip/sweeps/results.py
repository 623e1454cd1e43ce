"""The results format: a CSV row for each cell (docs/results.md)."""

import csv
import dataclasses
import io
import os
import zlib
from collections.abc import Iterable, Iterator
from decimal import Decimal
from pathlib import Path
from typing import Any, NamedTuple

from unflip.model.parameters import make_setting
from unflip.rare.effort import make_splitting
from unflip.saving import as_text
from unflip.sweeps.cells import Cell, Moments, Totals
from unflip.sweeps.estimates import Result, make_result, parse_shares

FORMAT_VERSION = 1
_FIELDS = tuple(field.name for field in dataclasses.fields(Result))
COLUMNS = (*_FIELDS, "format", "check")
HEADER = ",".join(COLUMNS) + "\n"
csv.field_size_limit(max(csv.field_size_limit(), 1 << 26))  # `run_rates` grows with the runs


class Saved(NamedTuple):
    """One row of a file."""

    line: int
    cell: Cell
    totals: Totals
    stream: int
    intact: bool  # whether it still has the digits that were written


def _check(cell: Cell, totals: Totals, stream: int) -> str:
    """A checksum of all that resuming relies on. The letter keeps it text in a spreadsheet."""
    setting, splitting = cell.setting, cell.splitting
    exact = (
        *(cell.method, setting.n, setting.p, setting.epsilon, setting.shares, setting.seed, stream),
        *((splitting.population, splitting.mixing) if splitting else ()),
        *(totals.trials, totals.failures, *totals.misplaced, *totals.wrong_pairs),
        *(*totals.failed_trials, *totals.runs, totals.fault),
    )
    return f"x{zlib.crc32(repr(exact).encode()):08x}"


def _format(value: Any) -> Any:
    if isinstance(value, tuple):
        return " ".join(map(repr, value))
    return as_text(value) if isinstance(value, str) else value


def _from_row(row: dict[str, Any]) -> tuple[Cell, Totals, int]:
    """The cell, its totals and its stream version, from a row's values as text."""

    def number(name: str) -> Decimal:
        try:
            return Decimal(row[name].replace(",", ".") or 0)
        except ArithmeticError:
            raise ValueError(f"its {name} is {row[name]!r}, not a number") from None

    def moments(name: str) -> Moments:
        return Moments(*(int(number(f"{name}_{part}")) for part in Moments._fields))

    shares, p, epsilon = parse_shares(row["sizes"]), float(number("p")), float(number("epsilon"))
    setting = make_setting(
        int(number("n")), p, None if shares else epsilon, shares, int(number("seed"))
    )
    setting = dataclasses.replace(setting, epsilon=epsilon, formula=row["p_formula"].lstrip("'"))
    splitting = None
    if row["estimator"].lower() == "splitting":
        splitting = make_splitting(int(number("population")), float(number("mixing")))
    totals = Totals(
        *(int(number("trials")), int(number("failures"))),
        *(moments("misplaced"), moments("wrong_pairs")),
        tuple(map(int, row["failed_trials"].split())),
        tuple(map(float, row["run_rates"].replace(",", ".").split())),
        row["run_fault"],
        *(float(number("seconds")), float(number("conversion_seconds"))),
    )
    if not 0 <= totals.failures <= totals.trials or totals.trials == 0:
        raise ValueError(f"it has {totals.failures} failures in {totals.trials} trials")
    return Cell(row["method"].removeprefix("'"), setting, splitting), totals, int(number("stream"))


def format_row(result: Result) -> str:
    """A result's line in the file."""
    row = {name: _format(getattr(result, name)) for name in _FIELDS}
    texts = {name: "" if value is None else str(value) for name, value in row.items()}
    line = io.StringIO()
    check = _check(*_from_row(texts))
    csv.writer(line, lineterminator="\n").writerow([*texts.values(), FORMAT_VERSION, check])
    return line.getvalue()


def format_results(results: Iterable[Result]) -> str:
    return HEADER + "".join(map(format_row, results))


def read_text(path: Path) -> str:
    try:
        return path.read_text("utf-8-sig")
    except UnicodeError:
        raise ValueError(f"{path} is not an unflip results file: it is not UTF-8 text") from None
    except OSError as error:
        raise ValueError(f"cannot read {path}: {error.strerror}") from None


def parse_results(text: str, path: Path) -> tuple[bool, list[Saved]]:
    """The rows, and whether the file holds nothing else: no title and no column of its own."""
    lines = text.splitlines(keepends=True)
    for index, line in enumerate(lines[:50]):
        for separator in ",;\t|":
            header = [
                name.strip().lower() for name in next(csv.reader([line], delimiter=separator), [])
            ]
            if {"method", "format", "check"} <= set(header):
                rows = csv.reader(lines[index + 1 :], delimiter=separator)
                alone = not "".join(lines[:index]).strip(" \n,;\t") and set(header) <= {
                    *COLUMNS,
                    "",
                }
                return alone, list(_parse_rows(header, rows, index + 1, path))
    raise ValueError(f"{path} is not an unflip results file: it has no header of ours")


def _parse_rows(header: list[str], rows: Any, offset: int, path: Path) -> Iterator[Saved]:
    for values in rows:
        if not "".join(values).strip():
            continue
        line, row = offset + rows.line_num, dict(zip(header, map(str.strip, values), strict=False))
        try:
            if (version := row["format"]) not in (str(FORMAT_VERSION), f"{FORMAT_VERSION}.0"):
                raise ValueError(
                    f"it has format {version!r}, and this unflip reads {FORMAT_VERSION}"
                )
            cell, totals, stream = _from_row(row)
            extra = [value for name, value in zip(header, values, strict=False) if not name]
            intact = row["check"] == _check(cell, totals, stream)
            intact &= not "".join(extra + values[len(header) :]).strip()
        except KeyError as error:
            raise ValueError(f"{path}, line {line}: the column {error} is missing") from None
        except (ValueError, ArithmeticError) as error:
            cause = f"{path}, line {line} is not a row of results as unflip wrote it"
            raise ValueError(f"{cause}: {error}. Was it saved from a spreadsheet?") from None
        yield Saved(line, cell, totals, stream, intact)


def load_results(path: str | os.PathLike[str]) -> list[Result]:
    """The rows of a results file, with estimates and intervals worked out from their totals."""
    path = Path(path)
    saved = parse_results(read_text(path), path)[1]
    return [make_result(row.cell, row.totals, row.stream) for row in saved]


def gather_results(rows: Any) -> list[Result]:
    """Results from a `Result`, a file's path, or any mix of them."""
    single = isinstance(rows, str | os.PathLike | Result)
    if not single and (not isinstance(rows, Iterable) or hasattr(rows, "columns")):
        raise ValueError(f"give the rows of a sweep or a results file, not a {type(rows).__name__}")
    gathered = []
    for each in [rows] if single else rows:
        gathered += [each] if isinstance(each, Result) else load_results(each)
    if not gathered:
        raise ValueError("there are no results")
    return gathered
