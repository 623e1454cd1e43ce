"""`table`: one measure, with methods across and the varying parameters down."""

import itertools
from collections.abc import Sequence
from typing import Any

from unflip.analysis.measures import ERRORS, measure_named
from unflip.checks import one_of
from unflip.parameters.fields import show
from unflip.reports.axes import is_number
from unflip.reports.curves import is_measured, with_measure, worth
from unflip.reports.documents import BOLD, FORMATS, PLUS_MINUS, format_of, plain_text, typeset
from unflip.reports.names import Naming
from unflip.results.columns import column_order
from unflip.results.format import gather_results
from unflip.results.rows import Result, figure_in, format_log10
from unflip.results.texts import csv_lines
from unflip.saving import replacing, writable_path


def _varying(rows: Sequence[Result]) -> list[str]:
    """The model's parameters that tell rows apart. Of two that go together, the first is enough."""
    names: list[str] = []
    points: list[Any] = [()] * len(rows)
    for name in [
        "model",
        "t",
        *column_order(row.cell.model.values for row in rows),
        "seed",
        "model_version",
    ]:
        finer = [(*point, _given(row, name)) for point, row in zip(points, rows, strict=True)]
        if len(set(finer)) > len(set(points)):
            names, points = [*names, name], finer
    return names or ["n"]


def _given(row: Result, name: str) -> Any:
    return (
        row.cell.model.version
        if name == "model_version"
        else row.cell.written.get(name, row.get(name))
    )


def _texts(rows: Sequence[Result | None], error: str) -> list[str]:
    """One line's cells. All that look like the best are in bold."""
    measure = measure_named(error)
    sure = [
        row for row in rows if row and not row.unreliable and row.estimate(error)[0] is not None
    ]

    def size(row: Result) -> float:
        return row.log10(error)[0] if error in ERRORS else row.estimate(error)[0]

    def mean(row: Result) -> str:
        if error in ERRORS:
            return format_log10(size(row), 3)
        return f"{size(row):.4g}" if measure.raw else f"{size(row):.3f}".replace("-0.000", "0.000")

    def text(row: Result | None) -> str:
        if row is None or not any(row is each for each in sure):
            return "unreliable" if row and row.unreliable else ""
        shown = BOLD.format(mean(row)) if best and mean(row) == mean(best) else mean(row)
        if error in ERRORS and not is_measured(row, error):
            return f"{shown} (< {format_log10(row.log10(error)[2], up=True)})"
        if error in ERRORS and row.failures is None:
            return "{} ({}, {})".format(shown, *map(format_log10, row.log10(error)[1:]))
        if (spread := row.get(f"{error}_sd")) is None:
            return shown
        fewer = f" in {count:,} trials" if (count := row.get(f"{error}_trials")) else ""
        digits = ".2g" if measure.raw or error in ERRORS else ".3f"
        return f"{shown} {PLUS_MINUS} {spread:{digits}}{fewer}"

    ranked = measure.better and len(sure) > 1
    best = max(sure, key=lambda row: measure.better * size(row)) if ranked else None
    return list(map(text, rows))


def table(
    rows: Any, error: str = "misclassification", *, out: Any = None, format: str | None = None
) -> str:
    """Lay out one measure for a paper: methods across, and the parameters that vary down.

    Parameters
    ----------
    rows
        Results, the paths of results files, or a pandas frame of results.
    error
        Any measure that they have.
    out
        A file to write, whose name ends in .md, .tex or .csv.
    format
        'md', 'tex' or 'csv'. Default: by that name, or else 'md'.

    Returns
    -------
    The table as text: each mean with its standard deviation, and the best of a line in bold.

    Examples
    --------
    >>> rows = unflip.sweep(30, 0.1, method=["pivot", "genie"], trials=20)
    >>> "**1.000** ± 0.000" in unflip.table(rows, "ari")
    True
    """
    kind = one_of("format", format, FORMATS) if format else "md" if out is None else format_of(out)
    path, results = None if out is None else writable_path(out), gather_results(rows)
    results = with_measure(results, error := figure_in(results, error))
    naming, down = Naming(results, ()), _varying(results)
    spots = [(tuple(_given(row, x) for x in down), naming.parts(row)["method"]) for row in results]
    best = dict(sorted(zip(spots, results, strict=True), key=lambda x: worth(x[1], error)))
    points, methods = (list(dict.fromkeys(each)) for each in zip(*spots, strict=True))
    if all(is_number(x) for point in points for x in point):
        points.sort()
    lines = [[best.get((point, method)) for method in methods] for point in points]
    if kind == "csv":
        header = [*down, *(name + end for name in methods for end in ("", " sd"))]
        pairs = (
            [
                (x.estimate(error)[0], x.get(f"{error}_sd"))
                if x and not x.unreliable
                else (None, None)
                for x in line
            ]
            for line in lines
        )
        text = csv_lines(
            [header, *([*x, *itertools.chain(*y)] for x, y in zip(points, pairs, strict=True))]
        )
    else:
        body = [
            [
                *(plain_text(x if x is None or isinstance(x, str) else show(x)) for x in point),
                *_texts(line, error),
            ]
            for point, line in zip(points, lines, strict=True)
        ]
        spread = " and one standard deviation" * any(PLUS_MINUS in x for y in body for x in y)
        key = f"{measure_named(error).title}: the mean{spread} over trials."
        key += " Brackets hold a 95% interval or bound." * any(
            "(" in x for y in body for x in y[len(down) :]
        )
        text = typeset([*down, *map(plain_text, methods)], body, kind, key)
    if path:
        with replacing(path) as file:
            file.write(text.encode())
    return text
