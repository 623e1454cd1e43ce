"""The results format: a CSV row for each cell (docs/results.md)."""

import contextlib
import csv
import io
import os
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import replace
from decimal import Decimal
from fractions import Fraction
from pathlib import Path
from typing import Any, NamedTuple

from unflip.analysis.measures import ERRORS, SCORES, measures_for
from unflip.estimators.table import SETTINGS, make_estimator
from unflip.estimators.totals import Moments, Run, Totals
from unflip.methods.table import METHODS
from unflip.models.planted.rates import make_noise
from unflip.models.planted.setting import Formulas, Setting
from unflip.parameters.formulas import probability
from unflip.results.cells import Cell, Versions
from unflip.results.rows import COLUMNS, COUNTED, Result, make_result
from unflip.results.texts import Texts, csv_line, find_header
from unflip.saving import user_path

FORMAT_VERSION = 2
_ALL_COLUMNS = (*COLUMNS, "format", "check")
HEADER = csv_line(_ALL_COLUMNS)
csv.field_size_limit(max(csv.field_size_limit(), 1 << 26))  # `runs` grows with the runs


class Saved(NamedTuple):
    """One row of a file."""

    line: int
    cell: Cell
    totals: Totals
    intact: bool  # whether it still has the digits that were written


def _check(cell: Cell, totals: Totals, version: int = FORMAT_VERSION) -> str:
    """A checksum of all that resuming relies on. The letter keeps it text in a spreadsheet."""
    setting, noise = cell.setting, cell.setting.noise
    exact = [
        *(cell.method, setting.n, noise.p, setting.epsilon, setting.shares, setting.seed),
        *(cell.versions.stream, *vars(cell.estimator).values(), totals.trials, totals.failures),
        *(part for name in COUNTED for part in totals.sums.get(name, Moments())),
        *totals.failed_trials,
        *(float(run[ERRORS[-1]]) for run in totals.runs),
        totals.fault,
    ]
    if version > 1:
        exact += [cell.estimator.name, *cell.versions, noise.key, noise.seen]
        exact += [tuple(totals.sums[name]) for name in SCORES if name in totals.sums]
        exact += [str(run.get(error)) for run in totals.runs for error in ERRORS]
    return f"x{zlib.crc32(repr(tuple(exact)).encode()):08x}"


def _from_format_1(row: Texts) -> Texts:
    """It had one rate, no scores and no versions, and runs gave only the failure rate."""
    rates = row["run_rates"].replace(",", ".").split()
    new = {
        **dict.fromkeys(["t", *(f"{name}_formula" for name in Formulas._fields[1:])], ""),
        **{"seen": "1", "estimator_version": "1"},
        "method_version": "1" if row["method"] in METHODS else "unknown",
        "runs": " ".join(f"?/?/{rate}" for rate in rates),
    }
    return Texts(new | row)


def _parse_run(text: str) -> Run:
    parts = zip(ERRORS, text.split("/"), strict=True)
    return {error: Decimal(value) for error, value in parts if value != "?"}


def _parse_row(row: Texts) -> tuple[Cell, Totals]:
    setting = row.setting(Formulas(*(row.text(f"{name}_formula") for name in Formulas._fields)))
    settings = {name: row.number(name) for name in SETTINGS if row.get(name)}
    estimator = make_estimator(row["estimator"], **settings)
    versions = Versions(
        row.text("method_version"), row.whole("estimator_version"), row.whole("stream")
    )
    sums = {}
    for measure in measures_for(setting.max_classes) if estimator.counts_failures else ():
        if measure.counted:
            parts = (row.whole(f"{measure.counted}_{part}") for part in Moments._fields)
            sums[measure.name] = Moments(*parts)
        elif text := row.get(f"{measure.name}_sums"):
            sums[measure.name] = Moments._make(map(int, text.split()))
    totals = Totals(
        *(row.whole("trials"), row.whole("failures"), sums),
        tuple(map(int, row["failed_trials"].split())),
        tuple(map(_parse_run, row["runs"].split())),
        *(row["run_fault"], row.number("seconds"), row.number("conversion_seconds")),
    )
    if not 0 <= totals.failures <= totals.trials or totals.trials == 0:
        raise ValueError(f"it has {totals.failures} failures in {totals.trials} trials")
    if not estimator.counts_failures and len(totals.runs) != totals.trials:
        raise ValueError(f"it lists {len(totals.runs)} of its {totals.trials} runs")
    return Cell(row.text("method"), setting, estimator, versions), totals


def _unrounded(setting: Setting) -> Iterator[Setting]:
    """A setting as it was read, and as it may have been before a spreadsheet rounded it."""
    yield setting
    n, formulas = setting.n, setting.formulas
    with contextlib.suppress(ValueError):
        p, p_in, p_out = (each or None for each in formulas[:3])
        noise = make_noise(n, p, p_in, p_out, setting.t)
        noise = replace(noise, seen=probability("seen", formulas.seen or 1, n, setting.t))
        for epsilon in (
            setting.epsilon,
            float(Fraction(setting.epsilon).limit_denominator(max(n, 99))),
        ):
            yield replace(setting, noise=noise, epsilon=epsilon)


def format_row(cell: Cell, totals: Totals) -> str:
    """A cell's line in the file."""
    result = make_result(cell, totals)
    values = (getattr(result, name) for name in COLUMNS)
    return csv_line([*values, FORMAT_VERSION, _check(cell, totals)])


def format_results(results: Iterable[Result]) -> str:
    """A cell that several results share has one line."""
    cells = {each._cell: each._totals for each in results}
    return HEADER + "".join(format_row(*each) for each in cells.items())


def read_text(path: Path) -> str:
    try:
        return path.read_text("utf-8-sig")
    except UnicodeError:
        raise ValueError(f"{path} is not an unflip results file: it is not UTF-8 text") from None
    except OSError as error:
        raise ValueError(f"cannot read {path}: {error.strerror}") from None


def parse_results(text: str, path: Path) -> tuple[bool, list[Saved]]:
    """The rows, and whether the file holds nothing else: no title and no column of its own."""
    lines = io.StringIO(text).readlines()
    if not (found := find_header(lines, {"method", "format", "check"})):
        raise ValueError(f"{path} is not an unflip results file: it has no header of ours")
    index, separator, header = found
    rows = csv.reader(lines[index + 1 :], delimiter=separator)
    alone = not "".join(lines[:index]).strip(" \n,;\t") and set(header) <= {*_ALL_COLUMNS, ""}
    return alone, list(_parse_rows(header, rows, index + 1, path))


def _parse_rows(header: list[str], rows: Any, offset: int, path: Path) -> Iterator[Saved]:
    for values in rows:
        if not "".join(values).strip():
            continue
        line, row = offset + rows.line_num, Texts(zip(header, map(str.strip, values), strict=False))
        try:
            if (version := row.number("format")) not in (1, FORMAT_VERSION):
                raise ValueError(
                    f"it has format {row['format']!r}, and this unflip reads up to {FORMAT_VERSION}"
                )
            cell, totals = _parse_row(_from_format_1(row) if version == 1 else row)
            extra = [value for name, value in zip(header, values, strict=False) if not name]
            cells = (replace(cell, setting=each) for each in _unrounded(cell.setting))
            whole = next(
                (x for x in cells if row["check"] == _check(x, totals, int(version))), None
            )
            cell, intact = whole or cell, whole is not None
            intact &= not "".join(extra + values[len(header) :]).strip()
        except KeyError as error:
            raise ValueError(f"{path}, line {line}: the column {error} is missing") from None
        except (ValueError, TypeError, ArithmeticError) as error:
            cause = f"{path}, line {line} is not a row of results as unflip wrote it"
            raise ValueError(f"{cause}: {error}. Was it saved from a spreadsheet?") from None
        yield Saved(line, cell, totals, intact)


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
    return [make_result(row.cell, row.totals) for row in parse_results(read_text(path), path)[1]]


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
