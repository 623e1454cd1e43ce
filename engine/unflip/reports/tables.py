"""Results and comparisons as tables for people."""

import math
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, TextIO

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from unflip.analysis.measures import ERRORS, measure_named
from unflip.methods.base import method_column
from unflip.methods.cuts.method import CutRule
from unflip.parameters.fields import show
from unflip.reports.curves import is_measured
from unflip.results.columns import column_order
from unflip.results.rows import Result, format_log10

if TYPE_CHECKING:
    from unflip.results.compare import Comparison  # which would import Arrow

Columns = dict[str, list[str]]
_MOST_ROWS = 200
_LAYOUTS = ("{} ({}, {})", "{}\n({}, {})", "{}\n({},\n {})")  # for ever narrower terminals
_HEADINGS = {
    "failure_rate": "failure\nrate",
    "pair_error": "pair\nerror",
    "misclassification": "misclassi-\nfication",
    "conversion": "conver-\nsion",
}


def _estimate(row: Result, figure: str, layout: str) -> str:
    if row.unreliable:
        return "unreliable"
    if figure not in ERRORS:
        mean, spread = row.estimate(figure)[0], row.get(f"{figure}_sd")
        fewer = f" in {count:,}" if (count := row.get(f"{figure}_trials")) else ""
        return (
            ""
            if mean is None
            else f"{mean:.4g}{'' if spread is None else f' ± {spread:.2g}'}{fewer}"
        )
    if not is_measured(row, figure):
        return f"< {format_log10(row.log10(figure)[2], up=True)}"
    digits = 3 if row.failures else 2
    return layout.format(*(format_log10(each, digits) for each in row.log10(figure)))


def _duration(seconds: float) -> str:
    unit, scale = (
        ("s", 1) if seconds >= 0.9995 else ("ms", 1e3) if seconds >= 9.995e-4 else ("µs", 1e6)
    )
    return f"{seconds * scale:.3g} {unit}"


def _cell_columns(rows: Sequence[Any], values: Sequence[Mapping[str, Any]]) -> Columns:
    """The method, n, and whichever parameters tell more of a method's cells apart."""
    columns = {"method": [row.method for row in rows], "n": [f"{row.n:,}" for row in rows]}
    points: list[Any] = [(row.method, row.n) for row in rows]
    for name in ["model", "t", *column_order(values), "seed"]:
        some = [each.get(name, row.get(name)) for row, each in zip(rows, values, strict=True)]
        if len(set(finer := list(zip(points, some, strict=True)))) > len(set(points)):
            texts = (
                f"{x:.4g}" if isinstance(x, float) else "" if x is None else show(x) for x in some
            )
            columns[name], points = list(texts), finer
    return columns


def _result_columns(rows: Sequence[Result], scores: Sequence[str], layout: str) -> Columns:
    columns = _cell_columns(rows, [row.cell.written for row in rows])
    kinds = {row.failures is None for row in rows}
    columns["runs" if kinds == {True} else "trials"] = [
        f"{row.trials:,}"
        + " runs" * (len(kinds) > 1 and row.failures is None)
        + "*" * bool(row.caveat)
        for row in rows
    ]
    for figure in dict.fromkeys([*reversed(ERRORS), *scores]):
        columns[figure] = [_estimate(row, figure, layout) for row in rows]
    if not all(isinstance(row.cell.known_method, CutRule) for row in rows):
        columns["time"] = [_duration(row.seconds / row.trials) for row in rows]
    if any(row.conversion_seconds for row in rows):
        columns["conversion"] = [
            _duration(row.conversion_seconds / row.trials) if row.conversion_seconds else ""
            for row in rows
        ]
    return columns


def _render(choices: Sequence[Columns], file: TextIO) -> str:
    """The first choice that fits the terminal. No figure is ever cut short."""
    console = Console(file=file)
    for columns in choices:
        if columns is choices[-1]:
            columns = {_HEADINGS.get(name, name): cells for name, cells in columns.items()}
        width = sum(
            2 + max(map(len, "\n".join([name, *cells]).split("\n")))
            for name, cells in columns.items()
        )
        if width - 2 <= console.width or not console.is_terminal:
            break
    table = Table(
        *columns, box=box.SIMPLE_HEAD, show_edge=False, padding=(0, 1, 0, 0), pad_edge=False
    )
    for cells in zip(*columns.values(), strict=True):
        table.add_row(*map(Text, cells))
    console.width = max(console.width, width)
    with console.capture() as captured:
        console.print(table)
    return captured.get()


def _not_shown(rows: Sequence[Any]) -> str:
    more = len(rows) - _MOST_ROWS
    return f" {more:,} more cells are not shown." if more > 0 else ""


def results_table(rows: Sequence[Result], file: TextIO, scores: Sequence[str] = ()) -> str:
    """The three errors, and any other measures, laid out for this stream."""
    choices = [_result_columns(rows[:_MOST_ROWS], scores, layout) for layout in _LAYOUTS]
    notes = dict.fromkeys(f"\n* {row.estimator} {row.caveat}." for row in rows if row.caveat)
    key = "Brackets are 95% intervals, and < marks a 95% upper bound."
    key += " ± is one standard deviation over trials." * bool(set(scores) - set(ERRORS))
    return _render(choices, file) + key + _not_shown(rows) + "".join(notes)


def _verdict(row: "Comparison") -> str:
    if row.p_value >= 0.05:
        return "not told apart"
    return "wins more often" if row.wins > row.losses else "loses more often"


def comparison_columns(rows: Sequence["Comparison"], layout: str) -> Columns:
    cells = _cell_columns(rows, [row.cell.parameters for row in rows])
    of_methods = {method_column(name) for row in rows for name in row.cell.method_keys}
    cells = {name: texts for name, texts in cells.items() if name not in of_methods}
    cells["method"] = [str(row.cell.method) for row in rows]
    if len({(str(row.cell.method), row.method_version) for row in rows}) > len(
        set(cells["method"])
    ):
        cells["version"] = [row.method_version for row in rows]
    cells |= {name: [f"{row[name]:,}" for row in rows] for name in ("wins", "ties", "losses")}
    differences = [(row.difference, row.difference_low, row.difference_high) for row in rows]
    return cells | {
        "difference": [layout.format(*map("{:+.2g}".format, each)) for each in differences],
        "p-value": [
            f"{row.p_value:.2g}" if row.p_value > math.ulp(0) else "< 1e-300" for row in rows
        ],
        "verdict": [_verdict(row).replace(" ", "\n", layout != _LAYOUTS[0]) for row in rows],
    }


def comparisons_key(row: "Comparison") -> str:
    way = "better" if measure_named(row.error).better else "higher"
    return (
        f"A win is a trial with a {way} {row.error} than {row.baseline}'s. The difference is "
        f"the method's mean less {row.baseline}'s, with its 95% interval. The verdict is the "
        "sign test's, at 5% for each row."
    )


def comparisons_table(rows: Sequence["Comparison"], file: TextIO) -> str:
    choices = [comparison_columns(rows[:_MOST_ROWS], layout) for layout in _LAYOUTS]
    return _render(choices, file) + comparisons_key(rows[0]) + _not_shown(rows)


def thresholds_table(rows: Sequence[Any], file: TextIO) -> str:
    first, shown = rows[0], rows[:_MOST_ROWS]
    columns = {"method": [row.method for row in shown]}
    for name in ["model", *column_order(row.written for row in shown)]:
        texts = ["" if row.get(name) is None else str(row[name]) for row in shown]
        if len(set(texts)) > 1 or (name == "n" and texts[0]):
            columns[name] = texts
    parts = (
        [x and f"{name} = {x}" if name != "method" else x for x in cells]
        for name, cells in columns.items()
    )
    names = [", ".join(filter(None, each)) for each in zip(*parts, strict=True)]
    number = "{:,}".format if first.solve == "n" else "{:.4g}".format
    ends = [(row.value, row.low, row.high) for row in shown]
    found = [
        _LAYOUTS[0].format(*map(number, each)) if each[0] is not None else "none" for each in ends
    ]
    columns |= {first.solve: found, "trials": [f"{row.trials:,}" for row in shown]}
    if first.solve == "n":
        columns["tried up to"] = [f"{row.tried_to:,}" if row.tried_to else "" for row in shown]
    notes = [f"\n{name}: {row.note}." for name, row in zip(names, shown, strict=True) if row.note]
    where = (
        "from which size, of those tried, it was under"
        if first.solve == "n" and not measure_named(first.error).raw
        else "where it meets"
    )
    key = f"For {first.error}: {where} {first.target:g}, with 95% intervals.{_not_shown(rows)}"
    return _render([columns], file) + key + "".join(notes)
