"""The names of columns: those that every file has, and those of parameters."""

import functools
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any, TypeVar

from unflip.analysis.measures import ERRORS, MEASURES, Measure, figure_names
from unflip.estimators.table import SETTINGS
from unflip.methods.base import Method, method_column
from unflip.models.base import Model
from unflip.parameters.choices import Choice
from unflip.parameters.fields import Parameter

CELL = ("model", "seed", "estimator", *SETTINGS, "trials", "failures")
ENDS = ("", "_low", "_high")
MADE_BY = " + "  # between releases
PARTS = ("total", "squares", "largest")  # of an error that is counted
_OTHERS = {
    *("method", "unreliable", "caveat", "seconds", "conversion_seconds", "trial", "method_keys"),
    *(
        "failed_trials",
        "runs",
        "run_rates",
        "run_fault",
        "fingerprints",
        "measure_versions",
        "seconds_mean",
        "made_by",
        "parameters",
    ),
    *("stream", "format", "check", "cell", "totals", "bookkeeping", "estimate", "log10"),
    *("baseline", "error", "wins", "ties", "losses", "p_value", "method_mean", "baseline_mean"),
    *(f"{owner}_version" for owner in ("model", "method", "estimator", "baseline")),
    "difference",
    *dir(dict),
}


@functools.lru_cache(4096)
def is_reserved(name: str) -> bool:
    """Whether a column or an attribute of results, records or comparisons has this name."""
    stem, _, end = name.removeprefix("log10_").rpartition("_")
    if end in ("low", "high", "sd", "sums", "trials", *PARTS) and stem and name not in _OTHERS:
        counted = (each.counted for each in MEASURES.values())
        return stem in ("difference", *figure_names(), *counted)
    taken = name in _OTHERS or name in CELL or name in MEASURES or name in ERRORS
    return taken or name.startswith("log10_") or end == "formula"


def by_column(model: Mapping[str, Any], method: Mapping[str, Any]) -> dict[str, Any]:
    """A default of a user's callable gets no column if its name is taken."""
    columns = {name: x for name, x in model.items() if not is_reserved(name)}
    ours = {method_column(name): x for name, x in method.items()}
    return columns | {
        name: x for name, x in ours.items() if name not in model and not is_reserved(name)
    }


def check_columns(model: Choice[Model], method: Choice[Method]) -> None:
    """Refuse a parameter whose column is taken."""
    for name in [*model.written, *map(method_column, method.written)]:
        if is_reserved(name):
            raise ValueError(
                f"the parameter {name} clashes with a column of the results: rename it"
            )
    for name in map(method_column, method.written):
        if name in model.written or name in model.kind.parameters:
            raise ValueError(
                f"the parameter {name} of {method.kind.name} clashes with that of "
                f"{model.kind.name}: rename it, or leave it out to be told the model's"
            )


def check_measures(
    measures: Iterable[Measure], model: Choice[Model], method: Choice[Method]
) -> None:
    """Refuse a user's measure whose columns are taken."""
    parameters = by_column(*({**each.kind.parameters, **each.written} for each in (model, method)))
    for name in (each.name for each in measures if each.code):
        if is_reserved(name.lower()) or any(name + end in parameters for end in (*ENDS, "_sd")):
            raise ValueError(f"the measure {name} clashes with a column of the results: rename it")


def column_named(name: Any, columns: Collection[str]) -> str:
    """A parameter's column, though it is typed in another case, with hyphens, or as k."""
    text = str(name).strip().replace("-", "_")
    return text if text in columns else {"k": "classes"}.get(text.lower(), text.lower())


def parameter_in(column: str, model: Model | None, method: Method | None) -> Parameter:
    """The parameter that has this column, or a plain one."""
    known = by_column(*(each.parameters if each else {} for each in (model, method)))
    return known.get(column, Parameter())


class Record(dict[str, Any]):
    """Columns, as keys and as attributes. pandas makes a frame of a list of these."""

    def __getattr__(self, name: str) -> Any:
        for columns in (self, vars(self).get("bookkeeping", ())):
            if name in columns:
                return columns[name]
        raise AttributeError(f"this {type(self).__name__} has no column {name!r}")

    def __setattr__(self, name: str, value: Any) -> None:
        if name in self:
            raise AttributeError(f"{name} cannot be set: edit a frame of the rows instead")
        super().__setattr__(name, value)

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self, *vars(self).get("bookkeeping", ())]

    def _given(self) -> dict[str, Any]:
        columns = {**self, **vars(self).get("bookkeeping", {})}
        return {name: value for name, value in columns.items() if value is not None}

    def __eq__(self, other: object) -> bool:
        """Empty columns do not count, as they depend on the other rows."""
        return isinstance(other, Record) and self._given() == other._given()

    def __ne__(self, other: object) -> bool:
        return not self == other

    def __hash__(self) -> int:  # type: ignore[override]
        return hash((self["method"], self["trials"]))


def column_order(rows: Iterable[Iterable[str]]) -> list[str]:
    """Every row's columns. One that an earlier row lacks comes before the next that it has."""
    order: list[str] = []
    for names in dict.fromkeys(map(tuple, rows)):
        place = len(order)
        for name in reversed(names):
            if name in order:
                place = order.index(name)
            else:
                order.insert(place, name)
    return order


Row = TypeVar("Row", bound=Record)


def aligned(rows: Sequence[Row]) -> list[Row]:
    """Give all rows the same columns, so that a frame keeps their order."""
    order = column_order(rows)
    for row in rows:
        if list(row) != order:
            columns = {name: row.get(name) for name in order}
            row.clear()
            row.update(columns)
    return list(rows)
