"""Results as a table for people."""

import math
from collections.abc import Sequence
from typing import TextIO

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from unflip.sweeps.estimates import ERRORS, Result
from unflip.sweeps.findings import format_power

_MOST_ROWS = 200
_LAYOUTS = (  # for ever narrower terminals
    "{value:.3g} ({low:.3g}, {high:.3g})",
    "{value:.3g}\n({low:.3g}, {high:.3g})",
    "{value:.3g}\n({low:.3g},\n {high:.3g})",
)
_HEADINGS = {
    "failure_rate": "failure\nrate",
    "pair_error": "pair\nerror",
    "misclassification": "misclassi-\nfication",
    "conversion": "conver-\nsion",
}


def _estimate(row: Result, error: str, layout: str) -> str:
    value, low, high = row.estimate(error)
    if row.unreliable:
        return f"{value:.2g}? unreliable" if value else "unreliable"
    if not value:
        return f"< {format_power(math.log10(high))}"
    return layout.format(value=value, low=low, high=high)


def _duration(seconds: float) -> str:
    unit, scale = (
        ("s", 1) if seconds >= 0.9995 else ("ms", 1e3) if seconds >= 9.995e-4 else ("µs", 1e6)
    )
    return f"{seconds * scale:.3g} {unit}"


def _columns(rows: Sequence[Result], layout: str) -> dict[str, list[str]]:
    plain = rows[0].estimator == "plain"
    columns = {"method": [row.method for row in rows], "n": [f"{row.n:,}" for row in rows]}
    if len({row.p_formula for row in rows}) > 1:
        columns["p"] = [row.p_formula for row in rows]
    if len({(row.n, row.epsilon) for row in rows}) > len({row.n for row in rows}):
        columns["ε"] = [f"{row.epsilon:.3g}" for row in rows]
    columns["trials" if plain else "runs"] = [f"{row.trials:,}" for row in rows]
    for error in reversed(ERRORS):
        columns[error] = [_estimate(row, error, layout) for row in rows]
    if {row.method for row in rows} - {"bernstein", "thesis"}:
        columns["time"] = [_duration(row.seconds / row.trials) for row in rows]
    if any(row.conversion_seconds for row in rows):
        columns["conversion"] = [
            _duration(row.conversion_seconds / row.trials) if row.conversion_seconds else ""
            for row in rows
        ]
    return columns


def print_table(rows: Sequence[Result], file: TextIO) -> None:
    """On a narrow terminal, intervals go under their estimates. No figure is ever cut short."""
    if not rows:
        return
    console, shown = Console(file=file), rows[:_MOST_ROWS]
    for layout in _LAYOUTS:
        columns = _columns(shown, layout)
        if layout == _LAYOUTS[-1]:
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
    console.print(table)
    more = (
        f" {len(rows) - len(shown):,} more cells are not shown." if len(rows) > len(shown) else ""
    )
    print(f"Brackets are 95% intervals, and < marks a 95% upper bound.{more}", file=file)
