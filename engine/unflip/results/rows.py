"""A cell's row of results. Every column is derived here, from the cell and its totals."""

import math
from collections.abc import Sequence
from typing import Any

from unflip.analysis.measures import ERRORS, FAILURE_RATE, MEASURES, figure_names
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
        """An error or a score such as `ari`, with the ends of its 95% interval."""
        name = one_of("error", error, figure_names())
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
    names = [*figure_names(), *(f"log10_{name}" for name in ERRORS)]
    columns = dict.fromkeys(
        [*(name + end for name in names for end in ENDS), "log10_failure_bound"]
    )
    for name, estimate in estimates.items():
        columns |= _with_ends(name, estimate.floats(), (0.0, 1.0) if doubt else ())
        if name in ERRORS:
            anywhere = (-math.inf, 0.0) if doubt else ()
            columns |= _with_ends(f"log10_{name}", estimate.log10(), anywhere)
    if cell.is_proved and setting and setting.noise.is_symmetric:
        bound = log_failure_bound(n, setting.told_p, setting.epsilon)
        columns["log10_failure_bound"] = bound / math.log(10)
    return columns | {"unreliable": doubt, "caveat": caveat}


def _formulas(cell: Cell) -> dict[str, str]:
    always = dict.fromkeys([*RATES, "classes"] if cell.setting else [], "")
    given = by_column(always | dict(cell.model.formulas), dict(cell.method.formulas))
    return {f"{name}_formula": text for name, text in given.items()}


def _bookkeeping(cell: Cell, totals: Totals) -> dict[str, Any]:
    """Sums of scores have too many digits for a spreadsheet, so each is text."""
    columns: dict[str, Any] = {"failed_trials": totals.failed_trials}
    for name in dict.fromkeys([*MEASURES, *totals.sums]):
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
        "made_by": MADE_BY.join(totals.made_by),
        "model_version": cell.model.version,
        "method_version": cell.method.version,
        "estimator_version": cell.estimator_version,
        "stream": cell.stream,
    }
