"""A cell's row of results. Every column is derived here, from the cell and its totals."""

import math
from collections.abc import Sequence
from dataclasses import InitVar, dataclass, field, make_dataclass
from typing import TYPE_CHECKING, Any

from unflip.analysis.measures import ERRORS, FAILURE_RATE, FIGURES, MEASURES, SCORES
from unflip.checks import one_of
from unflip.estimators.table import SETTINGS
from unflip.estimators.totals import Moments, Run, Totals
from unflip.models.planted.setting import Formulas, Setting
from unflip.models.planted.sizes import format_shares
from unflip.results.cells import Cell
from unflip.theory.bound import log_failure_bound

ENDS = ("", "_low", "_high")
COUNTED = {name: measure.counted for name, measure in MEASURES.items() if measure.counted}
_Number = float | None

_BASIC_SETTING = {"n": int, "p": _Number, "epsilon": float, "sizes": str, "seed": int}
_WIDER_SETTING = {"p_in": float, "p_out": float, "seen": float, "t": _Number, "classes": int | None}
SETTING_COLUMNS = (*_BASIC_SETTING, *_WIDER_SETTING)
COLUMNS: dict[str, Any] = {
    "method": str,
    **_BASIC_SETTING,
    **{"estimator": str, "trials": int, "failures": int | None},
    **{name + end: _Number for name in ERRORS for end in ENDS},
    **{"log10_failure_bound": _Number, "unreliable": str},
    **{"seconds": float, "conversion_seconds": float},
    **{"p_formula": str, "failed_trials": tuple[int, ...]},
    **{f"{name}_{part}": int for name in COUNTED.values() for part in Moments._fields},
    **{name: kind | None for name, kind in SETTINGS.items()},  # type: ignore[operator]
    **{"run_rates": tuple[float, ...], "run_fault": str, "stream": int},
    **_WIDER_SETTING,
    **{f"{name}_formula": str for name in Formulas._fields},
    **{name + end: _Number for name in SCORES for end in ENDS},
    **{f"log10_{name}{end}": _Number for name in ERRORS for end in ENDS},
    **{"caveat": str, "method_version": str, "estimator_version": int},
    **{f"{name}_sums": str for name in SCORES},
    "runs": str,
}


class _Row:
    """One cell of a sweep. The fields are the columns of the results file (docs/results.md)."""

    _cell: Cell
    _totals: Totals

    if TYPE_CHECKING:

        def __init__(self, **columns: Any) -> None: ...
        def __getattr__(self, column: str) -> Any: ...

    def __post_init__(self, cell: Cell, totals: Totals) -> None:
        vars(self).update(_cell=cell, _totals=totals)

    def estimate(self, error: str) -> tuple[Any, Any, Any]:
        """An error or a score such as `ari`, with the ends of its 95% interval."""
        name = one_of("error", error, FIGURES)
        return getattr(self, name), getattr(self, f"{name}_low"), getattr(self, f"{name}_high")

    def log10(self, error: str) -> tuple[Any, Any, Any]:
        """The same for an error, as logarithms. They hold values that floats cannot."""
        name = f"log10_{one_of('error', error, ERRORS)}"
        return getattr(self, name), getattr(self, f"{name}_low"), getattr(self, f"{name}_high")

    def __repr__(self) -> str:
        value, low, high = (format_log10(each, 3) for each in self.log10(FAILURE_RATE))
        unit = f"{self._cell.estimator.unit}s"
        return (
            f"<Result {self._cell}: failure_rate={value} ({low} to {high}) in {self.trials} {unit}>"
        )


if TYPE_CHECKING:

    @dataclass(frozen=True, init=False)
    class Result(_Row):
        p_formula: str

else:
    # The cell and its totals come along, so that nothing need parse the columns.
    _FIELDS = [
        *COLUMNS.items(),
        *((name, InitVar, field(default=None)) for name in ("_cell", "_totals")),
    ]
    _ABOUT = {"__doc__": _Row.__doc__}
    Result = make_dataclass(
        "Result", _FIELDS, bases=(_Row,), namespace=_ABOUT, frozen=True, repr=False
    )
    Result.__module__ = __name__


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


def setting_columns(setting: Setting) -> dict[str, Any]:
    noise, shares = setting.noise, setting.shares
    return {
        **{"n": setting.n, "epsilon": setting.epsilon, "seed": setting.seed, "t": setting.t},
        **{"p": noise.p, "p_in": noise.p_in, "p_out": noise.p_out, "seen": noise.seen},
        **{"sizes": format_shares(shares), "classes": len(shares) or None},
    }


def _format_run(run: Run) -> str:
    return "/".join(str(run.get(error, "?")) for error in ERRORS)


def _total_columns(totals: Totals) -> dict[str, Any]:
    """Sums of scores have too many digits for a spreadsheet, so each is text."""
    columns: dict[str, Any] = {
        f"{counted}_{part}": value
        for name, counted in COUNTED.items()
        for part, value in totals.sums.get(name, Moments())._asdict().items()
    }
    return columns | {
        **{f"{name}_sums": " ".join(map(str, totals.sums.get(name, ()))) for name in SCORES},
        "trials": totals.trials,
        "failed_trials": totals.failed_trials,
        "seconds": round(totals.seconds, 6),
        "conversion_seconds": round(totals.conversion_seconds, 6),
        "run_rates": tuple(float(run[FAILURE_RATE]) for run in totals.runs),
        "runs": " ".join(map(_format_run, totals.runs)),
        "run_fault": totals.fault,
    }


def _with_ends(name: str, figures: Sequence[Any], interval: Sequence[float]) -> dict[str, Any]:
    """The columns of a value and its ends, or of that value and this other interval."""
    value, *ends = figures
    return {name + end: x for end, x in zip(ENDS, (value, *(interval or ends)), strict=True)}


def make_result(cell: Cell, totals: Totals) -> Result:
    """The row of a cell that has at least one trial."""
    setting, estimator = cell.setting, cell.estimator
    estimates, doubt, caveat = estimator.estimate(cell.method, setting, totals)
    columns = dict.fromkeys(COLUMNS) | setting_columns(setting) | _total_columns(totals)
    for name, estimate in estimates.items():
        columns |= _with_ends(name, estimate.floats(), (0.0, 1.0) if doubt else ())
        if name in ERRORS:
            anywhere = (-math.inf, 0.0) if doubt else ()
            columns |= _with_ends(f"log10_{name}", estimate.log10(), anywhere)
    if cell.method == "bernstein" and setting.noise.is_symmetric:
        bound = log_failure_bound(setting.n, setting.p, setting.epsilon)
        columns["log10_failure_bound"] = bound / math.log(10)
    columns |= {f"{name}_formula": text for name, text in setting.formulas._asdict().items()}
    columns |= vars(estimator) | {
        "method": cell.method,
        "estimator": estimator.name,
        "failures": totals.failures if estimator.counts_failures else None,
        "unreliable": doubt,
        "caveat": caveat,
        "method_version": cell.versions.method,
        "estimator_version": cell.versions.estimator,
        "stream": cell.versions.stream,
    }
    return Result(**columns, _cell=cell, _totals=totals)
