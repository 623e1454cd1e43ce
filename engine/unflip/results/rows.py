"""A cell's row of results. Every column is derived here, from the cell and its totals."""

import math
from collections.abc import Iterable, Sequence
from typing import Any
from urllib.parse import quote

from unflip.analysis.measures import (
    ERRORS,
    FAILURE_RATE,
    MEASURES,
    RAW_BITS,
    figure_names,
    measure_named,
    measures_for,
)
from unflip.checks import one_of
from unflip.estimators.totals import Moments, Totals
from unflip.models.planted.setting import RATES
from unflip.results.cells import Cell
from unflip.results.columns import CELL, ENDS, MADE_BY, PARTS, Record, by_column
from unflip.theory.bound import log_failure_bound


class Result(Record):
    """One cell of a sweep (docs/results.md). Its keys are the cell and its figures; the file's
    other columns are attributes only."""

    def __init__(self, cell: Cell, totals: Totals) -> None:
        """The cell must have at least one trial."""
        self.cell, self.totals, self.bookkeeping = cell, totals, _bookkeeping(cell, totals)
        self.update(method=cell.method.name, **cell.parameters)
        self.update(
            dict.fromkeys(CELL), model=cell.model.name, seed=cell.seed, trials=totals.trials
        )
        self.update(vars(cell.estimator), estimator=cell.estimator.name)
        self["failures"] = totals.failures if cell.estimator.counts_failures else None
        self.update(_figures(cell, totals), seconds=round(totals.seconds, 6))
        self.update(conversion_seconds=round(totals.conversion_seconds, 6), **_formulas(cell))

    def estimate(self, error: str) -> tuple[Any, Any, Any]:
        """The mean of an error or another measure, with the ends of its 95% interval."""
        name = figure_in([self], error)
        if name == "seconds":  # of one trial
            mean = self.get("seconds_mean") or self.seconds / self.trials
            return mean, self.get("seconds_low") or mean, self.get("seconds_high") or mean
        return self.get(name), self.get(f"{name}_low"), self.get(f"{name}_high")

    def log10(self, error: str) -> tuple[Any, Any, Any]:
        """The same for an error, as logarithms. They hold values that floats cannot."""
        name = f"log10_{one_of('error', error, ERRORS)}"
        return self[name], self[f"{name}_low"], self[f"{name}_high"]

    def __repr__(self) -> str:
        value, low, high = (format_log10(each, 3) for each in self.log10(FAILURE_RATE))
        unit = f"{self.cell.estimator.unit}s"
        return (
            f"<Result {self.cell}: failure_rate={value} ({low} to {high}) in {self.trials} {unit}>"
        )


def figure_in(rows: Iterable[Result], error: Any) -> str:
    """The name of a measure: one of ours in any letter case, or one that these rows have."""
    if error in MEASURES or error in ERRORS:
        return error
    theirs = dict.fromkeys(x[:-3] for row in rows for x in row if x.endswith("_sd"))
    return (
        error if error in theirs else one_of("error", error, dict.fromkeys(figure_names()) | theirs)
    )


def format_log10(log10: float, digits: int = 2, up: bool = False) -> str:
    """A number from its logarithm, however far below the floats it lies. Round a bound `up`."""
    if log10 == -math.inf:
        return "0"
    exponent, unit = math.floor(log10), 10 ** (digits - 1)
    scaled = 10 ** (log10 - exponent) * unit
    mantissa = (math.ceil(scaled - 1e-9) if up else round(scaled)) / unit
    mantissa, exponent = (1.0, exponent + 1) if mantissa >= 10 else (mantissa, exponent)
    if exponent > -4:
        return f"{mantissa * 10**exponent:.{digits}g}"
    return f"{mantissa:.{digits - 1}f}e{exponent:03}"


def _with_ends(name: str, figures: Sequence[Any], interval: Sequence[float]) -> dict[str, Any]:
    """The columns of a value and its ends, or of that value and this other interval."""
    value, *ends = figures
    return {name + end: x for end, x in zip(ENDS, (value, *(interval or ends)), strict=True)}


def _figures(cell: Cell, totals: Totals) -> dict[str, Any]:
    n, setting = cell.model.values["n"], cell.setting
    estimates, doubt, caveat = cell.estimator.estimate(totals, n, cell.known_method, setting)
    names = [
        name + end for name in (*figure_names(always=True), *estimates) for end in (*ENDS, "_sd")
    ]
    logs = [f"log10_{name}{end}" for name in ERRORS for end in ENDS]
    columns: dict[str, Any] = dict.fromkeys([*names, *logs, "log10_failure_bound"])
    failing = Moments(totals.failures, totals.failures, 1, totals.trials)
    columns[f"{FAILURE_RATE}_sd"] = failing.deviation(1) if totals.sums else None
    for name, sums in totals.sums.items():
        scale = 1 << RAW_BITS if (measure := measure_named(name)).raw else measure.scale(n)
        columns[f"{name}_sd"] = sums.deviation(scale)
        if sums.trials < totals.trials:
            columns[f"{name}_trials"] = sums.trials
    for name, estimate in estimates.items():
        columns |= _with_ends(name, estimate.floats(), (0.0, 1.0) if doubt else ())
        if name in ERRORS:
            anywhere = (-math.inf, 0.0) if doubt else ()
            columns |= _with_ends(f"log10_{name}", estimate.log10(), anywhere)
    if cell.is_proved and setting and setting.noise.is_symmetric:
        bound = log_failure_bound(n, setting.told_p, setting.epsilon)
        columns["log10_failure_bound"] = bound / math.log(10)
    columns = {f"{x}_mean" if x == "seconds" else x: value for x, value in columns.items()}
    return columns | {"unreliable": doubt, "caveat": caveat}


def _formulas(cell: Cell) -> dict[str, str]:
    always = dict.fromkeys([*RATES, "classes"] if cell.setting else [], "")
    given = by_column(always | dict(cell.model.formulas), dict(cell.method.formulas))
    return {f"{name}_formula": text for name, text in given.items()}


def _bookkeeping(cell: Cell, totals: Totals) -> dict[str, Any]:
    """Sums of scores have too many digits for a spreadsheet, so each is text."""
    columns: dict[str, Any] = {"failed_trials": totals.failed_trials}
    for name in dict.fromkeys([*(each.name for each in measures_for(0)), *totals.sums]):
        sums = totals.sums.get(name)
        if name in ERRORS:
            parts = zip(PARTS, sums or Moments(), strict=False)
            columns |= {f"{MEASURES[name].counted}_{part}": value for part, value in parts}
        else:
            numbers = sums[: 3 + (sums.trials < totals.trials)] if sums else ()
            columns[f"{name}_sums"] = " ".join(map(str, numbers))
    runs = ("/".join(str(run.get(error, "?")) for error in ERRORS) for run in totals.runs)
    return columns | {
        "runs": " ".join(runs),
        "run_rates": tuple(float(run[FAILURE_RATE]) for run in totals.runs),
        "run_fault": totals.fault,
        "fingerprints": " ".join(
            f"{trial}={x}" for trial, x in sorted(totals.fingerprints.items())
        ),
        "measure_versions": " ".join(f"{name}={quote(x)}" for name, x in totals.versions.items()),
        "made_by": MADE_BY.join(totals.made_by),
        "model_version": cell.model.version,
        "method_version": cell.method.version,
        "estimator_version": cell.estimator_version,
        "stream": cell.stream,
    }
