"""A results file: a header, and a CSV row for each cell (docs/results.md)."""

import csv
import io
import itertools
import os
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from unflip.results.columns import aligned, column_order
from unflip.results.frames import from_frame, is_frame
from unflip.results.rows import Result
from unflip.results.saved import LAST_COLUMNS, checksum, parse_row, saved_columns
from unflip.results.texts import Texts, csv_lines, find_header
from unflip.results.upgrade import upgrade_result
from unflip.saving import user_path

csv.field_size_limit(max(csv.field_size_limit(), 1 << 26))  # `runs` grows with the runs


class Saved(NamedTuple):
    """One row of a file."""

    line: int
    result: Result
    texts: Texts
    unnamed: str  # what it has in columns with no name

    @property
    def intact(self) -> bool:
        """Whether it still has the digits that were written."""
        check = checksum(self.texts["parameters"], self.result.cell, self.result.totals)
        return self.texts["check"] == check and not self.unnamed

    @property
    def alone(self) -> bool:
        """Whether it has nothing in a column of the user's own."""
        ours = {"", *self.result, *self.result.bookkeeping, *LAST_COLUMNS}
        return not any(text for name, text in self.texts.items() if name not in ours)


def format_rows(rows: Collection[Mapping[str, Any]]) -> str:
    """With a header that has all their columns."""
    order = column_order(rows)
    return csv_lines([order, *(map(row.get, order) for row in rows)]) if rows else ""


def format_results(results: Iterable[Result]) -> str:
    """A cell that several results share has one line."""
    return format_rows([*map(saved_columns, {each.cell: each for each in results}.values())])


def read_text(path: Path) -> str:
    try:
        return path.read_text("utf-8-sig")
    except UnicodeError:
        raise ValueError(f"{path} is not an unflip results file: it is not UTF-8 text") from None
    except OSError as error:
        raise ValueError(f"cannot read {path}: {error.strerror}") from None


def parse_results(text: str, path: Path) -> tuple[bool, list[Saved]]:
    """Whether the file has no title, and its rows."""
    lines = io.StringIO(text).readlines()
    if not (found := find_header(lines, {"method", "format", "check"})):
        raise ValueError(f"{path} is not an unflip results file: it has no header of ours")
    index, separator, header = found
    reader, rows = csv.reader(lines[index + 1 :], delimiter=separator), []
    for values in (values for values in reader if "".join(values).strip()):
        line = index + 1 + reader.line_num
        try:
            rows.append(_parse_line(line, header, values))
        except KeyError as error:
            raise ValueError(f"{path}, line {line}: the column {error} is missing") from None
        except (ValueError, TypeError, ArithmeticError, AttributeError) as error:
            cause = f"{path}, line {line} is not a row of results as unflip wrote it"
            raise ValueError(f"{cause}: {error}. Was it saved from a spreadsheet?") from None
    return not "".join(lines[:index]).strip(" \n,;\t"), rows


def _parse_line(line: int, header: list[str], values: list[str]) -> Saved:
    row = upgrade_result(Texts(zip(header, map(str.strip, values), strict=False)))
    row.check_format()
    unnamed = [value for name, value in itertools.zip_longest(header, values) if not name]
    return Saved(line, Result(*parse_row(row)), row, "".join(unnamed).strip())


def load_results(path: str | os.PathLike[str]) -> list[Result]:
    """Read a results file of this or any earlier release.

    Parameters
    ----------
    path
        The file that `sweep` wrote as `out`.

    Returns
    -------
    A `Result` for each row, with estimates and intervals worked out from its totals.

    Examples
    --------
    >>> rows = unflip.sweep(20, trials=10, out="results.csv")
    >>> unflip.load_results("results.csv") == rows
    True
    """
    path = user_path(path)
    return aligned([row.result for row in parse_results(read_text(path), path)[1]])


def gather_results(rows: Any) -> list[Result]:
    """Results from a `Result`, a file's path, a pandas frame, or any mix of them."""
    single = isinstance(rows, str | os.PathLike | Result) or is_frame(rows)
    if not single and not isinstance(rows, Iterable):
        raise ValueError(f"give the rows of a sweep or a results file, not a {type(rows).__name__}")
    gathered = []
    for each in [rows] if single else rows:
        read = from_frame if is_frame(each) else load_results
        gathered += [each] if isinstance(each, Result) else read(each)
    if not gathered:
        raise ValueError("there are no results")
    return gathered
