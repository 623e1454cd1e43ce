"""Results from a pandas frame of them, which a user may have filtered or relabelled.

A frame has no totals, so these rows serve tables and figures, and cannot be resumed.
"""

import math
from dataclasses import replace
from pathlib import Path
from typing import Any

from unflip.analysis.measures import ERRORS
from unflip.estimators.table import SETTINGS, make_estimator
from unflip.estimators.totals import Totals
from unflip.methods.base import BORROWED, METHODS, method_column
from unflip.models.base import MODELS
from unflip.parameters.fields import Parameter, Spec, Table, show
from unflip.relations.inputs import is_instance
from unflip.results.cells import Cell
from unflip.results.columns import CELL, ENDS, is_reserved
from unflip.results.rows import Result


def is_frame(value: Any) -> bool:
    return is_instance(value, "pandas", "DataFrame")


def _spec(row: dict[str, Any], owner: str, table: Table, columns: dict[str, str]) -> Spec:
    """`columns` are those of its parameters, by name."""
    kind, values, formulas = table.get(row[owner]), {}, []
    for name, column in columns.items():
        if (value := row.get(column)) is not None:
            parameter = kind.parameters[name] if kind else Parameter()
            value = round(value) if parameter.whole or name == "n" else value
            values[name] = row[column] = (
                show(value) if name == "sizes" and type(value) is not str else value
            )
        if (formula := row.get(f"{column}_formula")) not in (None, ""):
            formulas.append((name, str(formula)))
    return table.stored(
        str(row[owner]), show(row.get(f"{owner}_version", "")), values, tuple(formulas)
    )


def _result(row: dict[str, Any], parameters: list[str], of_methods: set[str]) -> Result:
    model, method = MODELS.get(row["model"]), METHODS.get(row["method"])
    names = model.parameters if model else [x for x in parameters if x not in of_methods]
    model_spec = _spec(row, "model", MODELS, {name: name for name in names})
    others = [x.removeprefix("method_") for x in parameters if x not in names]
    keys = {name: method_column(name) for name in (method.parameters if method else others)}
    settings = {name: row.get(name) for name in SETTINGS}
    estimator = make_estimator(row["estimator"], **settings)
    cell = Cell(
        model_spec, Spec(row["method"], "", {}), row["seed"], estimator, estimator.version, 0
    )
    if setting := cell.setting:  # what it was told by the model is no parameter of its own
        told = {"classes": setting.classes, **setting.told}
        borrowed = (x for x in BORROWED if not method or x in method.told)
        same = {x for x in borrowed if math.isclose(row.get(method_column(x)) or 0, told[x] or 0)}
        keys = {name: column for name, column in keys.items() if name not in same}
    result = Result.__new__(Result)
    result.cell = replace(cell, method=_spec(row, "method", METHODS, keys))
    result.totals, result.bookkeeping = Totals(row["trials"]), {}
    texts = ["unreliable", "caveat", *(["sizes", "p_formula"] if setting else [])]
    result.update(row, **{name: row.get(name) or "" for name in texts})
    return result


def from_frame(frame: Any) -> list[Result]:
    needed = ["method", "n", *CELL, "seconds", *(f"log10_{x}{end}" for x in ERRORS for end in ENDS)]
    if missing := [name for name in needed if name not in frame.columns and name not in SETTINGS]:
        raise ValueError(
            f"the frame lacks the column {missing[0]}: give it all those of the results"
        )
    rows = frame.astype(object).where(frame.notna(), None).to_dict("records")
    columns = list(frame.columns)
    # Parameters stand before `model`. Where frames were joined, a later one is empty in some rows.
    placed = {*columns[: columns.index("model")], *frame.columns[frame.isna().any()]}
    parameters = [x for x in columns if x in placed and _is_parameter(x, columns)]
    of_methods = {x for x in parameters if _is_of_methods(x, rows)}
    return [_result(row, parameters, of_methods) for row in rows]


def write_records(frame: Any, error: str, path: Path) -> None:
    """As a records file. Joining frames puts any new parameter last, among the figures; unlike a
    figure, it does not change from one trial to the next."""
    columns = list(frame.columns)
    if "trial" in columns:
        place, following = columns.index("trial"), frame["trial"].diff() == 1
        same = ((frame == frame.shift()) | frame.isna())[following].all()
        late = [x for x in columns[place:] if same[x] and x != error and not is_reserved(str(x))]
        columns = list(dict.fromkeys([*columns[:place], *late, *columns[place:]]))
    frame[columns].to_csv(path, index=False)


def _is_parameter(name: Any, columns: list[Any]) -> bool:
    measure = any(f"{stem}_sd" in columns for stem in (name, str(name).rpartition("_")[0]))
    return isinstance(name, str) and not is_reserved(name) and not measure


def _is_of_methods(name: str, rows: list[dict[str, Any]]) -> bool:
    """Whether, under one model, some methods have this parameter and others do not."""
    having = {row["model"] for row in rows if row[name] is not None}
    return name.startswith("method_") or any(x[name] is None and x["model"] in having for x in rows)
